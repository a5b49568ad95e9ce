"""The ``explore`` command."""

from dataclasses import dataclass
from typing import Annotated

import typer

from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.shell import AsJson, show
from routelearn.errors import require_extra


@dataclass(frozen=True)
class _CityByDefault(NetworkOptions):
    network: Annotated[str, typer.Argument(metavar="[NETWORK]", help="As for analyze.")] = "city"


def explore(
    source: _CityByDefault,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    as_json: AsJson = False,
) -> None:
    """Move sliders on two links and on a network, in the browser. Ctrl-C ends it."""
    require_extra("bokeh", "explorer")
    from routelearn.explorer.network_runs import Source
    from routelearn.explorer.server import serve

    def announce(address: str) -> None:
        show({"address": address}, f"The explorer is at {address} (Ctrl-C ends it).", as_json)
        if browser:
            typer.launch(address)

    serve(Source(source.load(), source.as_python(), source.drop_unreachable), port, announce)
