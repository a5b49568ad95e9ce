"""What both views are built from: work in the background, and plots that wrap on a phone."""

import contextvars
import threading
import time
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from bokeh.document import Document
from bokeh.models import Column, ColumnDataSource, Div, Row, SaveTool
from bokeh.plotting import figure

import routelearn as rl
from routelearn.plots.style import RED

_INK = "#1d2329"
_SECONDS_BETWEEN_REPORTS = 0.2


class _Superseded(Exception):
    """Newer work has been asked for."""


class Background:
    """Runs the latest request in a thread, and shows its progress or its error in `status`.

    After an error it calls `clear`, so that no result stays under settings that did not give it.
    """

    def __init__(self, document: Document, name: str, clear: Callable[[], object]) -> None:
        self._document, self._clear, self._turn = document, clear, threading.Lock()
        self._latest, self._reported = 0, 0.0
        self.status = words(name, min_height=20)

    def request(self, work: Callable[[], Any], show: Callable[[Any], str]) -> None:
        """Run `work`, dropping earlier requests. `show` draws its result and returns a caption."""
        self._latest += 1
        self._say(self._latest, "Working…")
        task = partial(self._run, self._latest, work, show)
        threading.Thread(target=contextvars.copy_context().run, args=[task], daemon=True).start()

    def cancel(self) -> None:
        """Drop all requests, and their caption."""
        self._latest += 1
        self._say(self._latest, "")

    def _run(self, number: int, work: Callable[[], Any], show: Callable[[Any], str]) -> None:
        with self._turn, rl.progress(partial(self._report, number)):
            try:
                if number == self._latest:
                    result = work()
                    self._soon(partial(self._finish, number, show, result))
            except _Superseded:
                pass
            except (rl.InputError, rl.TargetMissed) as error:
                self._soon(partial(self._fail, number, str(error)))
            except Exception as error:
                self._soon(partial(self._fail, number, f"Internal error: {error!r}"))
                raise

    def _finish(self, number: int, show: Callable[[Any], str], result: Any) -> None:
        if number == self._latest:
            self._say(number, show(result))

    def _fail(self, number: int, message: str) -> None:
        if number == self._latest:
            self._clear()
            self._say(number, message, RED)

    def _report(self, number: int, task: str, done: float, total: float) -> None:
        if number != self._latest:
            raise _Superseded
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._soon(
                partial(self._say, number, f"Working… {task}: {min(max(done / total, 0), 1):.0%}")
            )

    def _soon(self, change: Callable[[], object]) -> None:
        if self._document.session_context is not None:
            self._document.add_next_tick_callback(change)

    def _say(self, number: int, text: str, colour: str = _INK) -> None:
        if number == self._latest:
            self.status.update(text=text, styles={**self.status.styles, "color": colour})


def words(name: str, text: str = "", colour: str = _INK, **options: Any) -> Div:
    """Lines of text. They may quote what the user typed, so they are never markup or formulas."""
    return Div(
        text=text,
        render_as_text=True,
        disable_math=True,
        sizing_mode="stretch_width",
        css_classes=[name],
        styles={"color": colour, "white-space": "pre-line", "overflow-wrap": "anywhere"},
        **options,
    )


def note(text: str) -> Div:
    """An explanation, in a quieter colour."""
    return words("note", text, "#59616b")


def legend(*entries: tuple[str, str]) -> Div:
    """A line with each colour and what it stands for."""
    keys = (
        f'<span style="color: {colour}">■</span>&nbsp;{escape(text)}' for colour, text in entries
    )
    return Div(text=" &nbsp; ".join(keys), sizing_mode="stretch_width", css_classes=["legend"])


def steady(lines: int, *items: Any) -> Column:
    """Room for this many `lines` of text, so that plots below hold still while it is replaced."""
    rules = (
        f":host {{ min-height: {1.75 * lines}em; }}"
        f"@media (max-width: 700px) {{ :host {{ min-height: {2.6 * lines}em; }} }}"
    )
    return Column(children=list(items), sizing_mode="stretch_width", stylesheets=[rules])


def empty(*sources: ColumnDataSource) -> None:
    """Take all rows out of the `sources`."""
    for source in sources:
        source.data = {column: [] for column in source.data}


def plot(name: str, height: int, **options: Any) -> Any:
    """A figure that takes the width it is given."""
    options = {"tools": "", "toolbar_location": "below"} | options
    made = figure(
        name=name, height=height, sizing_mode="stretch_width", css_classes=[name], **options
    )
    made.add_tools(SaveTool(filename=name))
    made.toolbar.logo = None
    made.axis.axis_label_text_font_style = "normal"
    return made


def side_by_side(least_width: int, *items: Any) -> Row:
    """A row that wraps where its items would become narrower than `least_width` pixels."""
    rule = f":host {{ flex: 1 1 {least_width}px !important; min-width: 0; }}"
    for item in items:
        item.update(sizing_mode="stretch_width", stylesheets=[rule])
    return Row(children=list(items), sizing_mode="stretch_width", styles={"flex-wrap": "wrap"})
