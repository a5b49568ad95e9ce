"""Serve the explorer on this computer only."""

import asyncio
from collections.abc import Callable

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.models import CustomJS, TabPanel, Tabs
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.settings import settings
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets

import routelearn as rl
from routelearn.explorer.form import kept
from routelearn.explorer.network_runs import Source
from routelearn.explorer.network_view import NetworkView
from routelearn.explorer.two_link_view import TwoLinkView

_LOOPBACK = "127.0.0.1"
# The address holds the settings, so a page that is loaded again goes on where this one was.
_WHEN_CUT_OFF = """
const notice = document.createElement("p")
notice.textContent = "The explorer has stopped. Start it on the same port, and this page returns."
notice.style = "font: 18px system-ui; text-align: center; padding: 3em"
document.body.replaceChildren(notice)
const ask = () => fetch("/static/js/bokeh.min.js", {method: "HEAD", cache: "no-store"})
    .then(() => location.reload(), () => setTimeout(ask, 1000))
setTimeout(ask, 1000)
"""


def serve(source: Source, port: int, announce: Callable[[str], object]) -> None:
    """Serve until interrupted, on `port` (0: any). `announce` gets the address once it is open."""
    asyncio.run(_serve(source, port, announce))


async def _serve(source: Source, port: int, announce: Callable[[str], object]) -> None:
    try:
        sockets = bind_sockets(port, _LOOPBACK)
    except OSError as error:
        raise rl.InputError(
            f"Port {port} cannot be used: {error.strerror}. Try --port 0."
        ) from None
    port = sockets[0].getsockname()[1]
    # The page takes its scripts from this server, whatever the environment says.
    settings.resources.set_value("server")
    application = BokehTornado(
        Application(FunctionHandler(lambda document: _fill(document, source))),
        extra_websocket_origins=[f"{_LOOPBACK}:{port}", f"localhost:{port}"],
    )
    http = HTTPServer(application)
    http.add_sockets(sockets)
    BaseServer(IOLoop.current(), application, http).start()
    announce(f"http://{_LOOPBACK}:{port}/")
    await asyncio.Event().wait()


def _fill(document: Document, source: Source) -> None:
    views: dict[str, TwoLinkView | NetworkView] = {
        "Two links": TwoLinkView(document),
        "Network": NetworkView(document, source),
    }
    tabs = Tabs(
        tabs=[TabPanel(title=title, child=view.layout) for title, view in views.items()],
        sizing_mode="stretch_width",
        styles={"max-width": "1200px", "margin": "0 auto"},
    )
    tabs.active = int(kept(document, "view", tabs, "active") == "1")
    # A view computes nothing until it is first looked at.
    unseen = dict(enumerate(views.values()))

    def look_at(index: int) -> None:
        if index in unseen:
            unseen.pop(index).refresh()

    tabs.on_change("active", lambda _, __, index: look_at(index))
    document.title = "routelearn"
    document.template = """
        {% block preamble %}
        <meta name="viewport" content="width=device-width, initial-scale=1">
        {% endblock %}
    """
    document.js_on_event("connection_lost", CustomJS(code=_WHEN_CUT_OFF))
    document.add_root(tabs)
    look_at(tabs.active)
