"""Two links: the cobweb, the orbit and what becomes of it, and the bifurcation diagram."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from bokeh.document import Document
from bokeh.events import Tap
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Select, Span

import routelearn as rl
from routelearn.explorer.diagram import EDGES, Diagram, Window, window_for
from routelearn.explorer.fate import fate_in_words, rest_in_words
from routelearn.explorer.form import Form, number, to_resolution
from routelearn.explorer.parts import Background, empty, legend, note, plot, side_by_side, steady
from routelearn.explorer.takeaway import Takeaway
from routelearn.plots.style import BLUE, GREEN, GREY
from routelearn.twolink import Orbit, TwoLinkMap

_NAMED = ["shannon", "tsallis:0.5", "renyi:0.5", "log-barrier", "perturbed:0.4167"]
_TYPED, _EXAMPLE = "as typed", "-sqrt(x) - sqrt(1 - x)"
_PROPORTIONAL, _OWN = "proportional to flow", "your own"
_SHOWN_DAYS, _LATEST_FIRST_DAY = 80, 200_000
_EXPLANATION = (
    "Each day travellers split between two links, and shift towards the one that has been cheaper. "
    "The share is the part on link 1. a is how hard they react: the learning rate, which with "
    "proportional costs is multiplied by the demand and the sum of the two slopes. b is the share "
    "at which both links cost the same. The regularizer turns past costs into shares; shannon is "
    "logit choice. Memory loss is the part of past costs that is forgotten each day."
)


class _Shown(NamedTuple):
    orbit: Orbit
    start: float
    first_day: int
    graph: dict[str, Any]
    window: Window
    caption: str
    program: list[str]


class TwoLinkView:
    """The controls and plots of the interval map."""

    def __init__(self, document: Document) -> None:
        self._form = form = Form(document, self._changed)
        self._work = Background(document, "orbit-status", self._clear)
        self._fate = Background(document, "fate", lambda: None)
        self._diagram = Diagram(document, form, self._changed)
        # The window stays while only a and the start move, lest a's slider change under the hand.
        self._held: Window | None = None
        self._own_formula = _EXAMPLE
        self._choice = Select(
            title="Regularizer", options=[*_NAMED, _TYPED], css_classes=["regularizer"]
        )
        self._choice.on_change("value", lambda _, __, name: self._chosen(name))
        self._b = form.slider("b", "b: equilibrium share", "0.61", (0.01, 0.99, 0.01), live=True)
        self._costs = [
            form.text("cost1", "Link 1, at its share x", "x^2"),
            form.text("cost2", "Link 2, at its share x", "3*x^2"),
        ]
        self._graph, self._web, self._days = (
            ColumnDataSource({"x": [], "y": []}) for _ in range(3)
        )
        self._rest = Span(dimension="width", line_color=GREEN, line_dash="dashed")
        self._takeaway = Takeaway(self._days, "share")
        self.layout = column(
            note(_EXPLANATION),
            side_by_side(
                150,
                self._choice,
                form.text("formula", "or type r(x)", _NAMED[0]),
                form.choice("costs", "Costs", [_PROPORTIONAL, _OWN]),
                *self._costs,
            ),
            side_by_side(
                150,
                form.slider("a", "a: strength of reaction", "30", (1, 70, 0.1), live=True),
                self._b,
                form.slider("memory_loss", "Memory loss", "0", (0, 1, 0.01), live=True),
                form.slider("start", "Share on day 0", "0.3", (0.001, 0.999, 0.001), live=True),
                form.text("first_day", "First day shown", "0"),
            ),
            steady(6, self._work.status, self._fate.status),
            legend(
                ("black", "tomorrow's share"),
                (GREY, "no change"),
                (BLUE, "the orbit"),
                (GREEN, "the rest point"),
            ),
            side_by_side(320, self._cobweb_plot(), self._orbit_plot()),
            self._diagram.layout,
            self._takeaway.layout,
            sizing_mode="stretch_width",
        )

    def refresh(self) -> None:
        """Draw what the settings say."""
        form = self._form
        if form["formula"] not in _NAMED:
            self._own_formula = form["formula"]
        self._choice.value = form["formula"] if form["formula"] in _NAMED else _TYPED
        self._b.visible = form["costs"] == _PROPORTIONAL
        for field in self._costs:
            field.visible = not self._b.visible
        self._fate.cancel()
        self._work.request(partial(_computed, form.values(), self._held), self._show)

    def _cobweb_plot(self) -> Any:
        labels = {"x_axis_label": "share today (click to start)", "y_axis_label": "share tomorrow"}
        cobweb = plot("cobweb", 300, x_range=(0, 1), y_range=(0, 1), **labels)
        cobweb.line([0, 1], [0, 1], color=GREY)
        cobweb.line(source=self._web, color=BLUE, alpha=0.6)
        cobweb.line(source=self._graph, color="black", line_width=2)
        cobweb.on_event(Tap, self._start_at)
        return cobweb

    def _orbit_plot(self) -> Any:
        orbit = plot("orbit", 300, y_range=(0, 1), x_axis_label="day", y_axis_label="share")
        orbit.line(source=self._days, color=BLUE, alpha=0.4)
        orbit.scatter(source=self._days, color=BLUE, size=4)
        orbit.add_layout(self._rest)
        return orbit

    def _chosen(self, name: str) -> None:
        formula = self._form["formula"]
        if name != (formula if formula in _NAMED else _TYPED):
            self._form.set(formula=self._own_formula if name == _TYPED else name)
            self._changed("formula")

    def _start_at(self, event: Any) -> None:
        if 0.001 <= event.x <= 0.999:
            self._form.set(start=to_resolution(event.x, 0.001))
            self.refresh()

    def _changed(self, name: str) -> None:
        moves_on_map = name in ("a", "start", "first_day")
        if not moves_on_map or (name == "a" and self._form.is_typing):
            self._held = None
        if name in EDGES:
            self._free_other_edge(name)
            self._bring_a_into_view()
        elif not moves_on_map:
            # Another map has other thresholds, which the old zoom could hide.
            self._form.set(**dict.fromkeys(EDGES, ""))
        self.refresh()

    def _free_other_edge(self, name: str) -> None:
        """An edge that is typed past the other one lets that go."""
        pair = [edge for edge in EDGES if edge.partition("_")[0] == name.partition("_")[0]]
        with suppress(rl.InputError):
            low, high = (number(edge, self._form[edge]) for edge in pair)
            if low >= high:
                self._form.set(**{edge: "" for edge in pair if edge != name})

    def _bring_a_into_view(self) -> None:
        try:
            low, a, high = (number(name, self._form[name]) for name in ("a_from", "a", "a_to"))
        except rl.InputError:
            return  # an edge is automatic, or the error is about to be shown
        if 0 <= low < high and not low <= a <= high:
            self._form.set(a=to_resolution((low + high) / 2, (high - low) / 100))

    def _show(self, shown: _Shown) -> str:
        orbit, (low, high, _, _) = shown.orbit, shown.window
        self._held, self._graph.data = shown.window, shown.graph
        self._web.data = dict(zip("xy", orbit.cobweb, strict=True))
        self._days.data = {"x": shown.first_day + np.arange(_SHOWN_DAYS + 1), "y": orbit.shares}
        self._rest.location = orbit.map.rest_point
        self._form.span("a", low or high / 1000, high)
        self._diagram.show(orbit.map, shown.window, shown.first_day)
        self._fate.request(partial(fate_in_words, orbit.map, shown.start, orbit.shares), str)
        self._takeaway.show(*shown.program)
        return shown.caption

    def _clear(self) -> None:
        empty(self._graph, self._web, self._days)
        self._rest.location = None
        self._diagram.clear()
        self._takeaway.show()


def _computed(settings: dict[str, str], held: Window | None) -> _Shown:
    costs: dict[str, Any] = (
        {"b": number("b", settings["b"])}
        if settings["costs"] == _PROPORTIONAL
        else {name: settings[name] for name in ("cost1", "cost2")}
    )
    a, start = number("a", settings["a"]), number("The start", settings["start"])
    memory_loss = number("The memory loss", settings["memory_loss"])
    f = TwoLinkMap(settings["formula"], a, memory_loss=memory_loss, **costs)
    tail = np.geomspace(1e-12, 0.01, 200)
    x = np.unique(np.r_[np.linspace(0, 1, 600), tail, 1 - tail])
    first = int(number("The first day", settings["first_day"] or "0"))
    if not 0 <= first <= _LATEST_FIRST_DAY:
        raise rl.InputError(f"Give a first day from 0 to {_LATEST_FIRST_DAY:,}.")
    orbit = rl.twolink.orbit(f, start, first + _SHOWN_DAYS)
    orbit = replace(orbit, scores=orbit.scores[first:])
    given = ", ".join(f"{name}={value!r}" for name, value in costs.items())
    program = [
        f"f = rl.twolink.TwoLinkMap({settings['formula']!r}, {a}, {given}, {memory_loss=})",
        f"shares = rl.twolink.orbit(f, {start}, {first + _SHOWN_DAYS}).shares[{first}:]",
    ]
    window = held if held and held.holds(a) else window_for(f, settings)
    return _Shown(orbit, start, first, {"x": x, "y": f(x)}, window, rest_in_words(f), program)
