"""Two links: the cobweb, the orbit, and a bifurcation diagram that is redrawn on every zoom."""

from functools import partial
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.events import RangesUpdate, Tap
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Range1d, Select, Slider, Span, TextInput
from bokeh.palettes import Blues256

import routelearn as rl
from routelearn.explorer.parts import Background, plot, side_by_side
from routelearn.plots.style import BLUE, GREEN, GREY, RED

_CHOICES = ["shannon", "tsallis:0.5", "renyi:0.5", "log-barrier", "perturbed:0.4167"]
_COLUMNS, _ROWS = 1000, 360
_KEPT_STEPS, _MOST_KEPT_STEPS = 300, 4000
_SHOWN_DAYS = 80
# The first view reaches this many times the threshold.
_REACH = 8


class TwoLinkView:
    """The controls and plots of the interval map."""

    def __init__(self, document: Document) -> None:
        self._orbit_work = Background(document, "orbit-status")
        self._diagram_work = Background(document, "diagram-status")
        choice = Select(title="Choose a regularizer", options=_CHOICES, value=_CHOICES[0])
        self._spec = TextInput(title="or type r(x)", value=_CHOICES[0], css_classes=["formula"])
        self._a = Slider(
            title="a", start=1, end=70, value=30, step=0.1, format="0.0[00000]", css_classes=["a"]
        )
        self._b = Slider(title="b", start=0.01, end=0.99, value=0.61, step=0.01)
        self._graph, self._web, self._days = (
            ColumnDataSource({"x": [], "y": []}) for _ in range(3)
        )
        self._image = ColumnDataSource({"image": [], "x": [], "y": [], "dw": [], "dh": []})
        self._mark = Span(dimension="height", line_color=RED)
        self._rest = Span(dimension="width", line_color=GREEN, line_dash="dashed")
        self._diagram = self._diagram_plot()
        self.layout = column(
            side_by_side(220, choice, self._spec, self._a, self._b),
            self._orbit_work.status,
            side_by_side(320, self._cobweb_plot(), self._orbit_plot()),
            self._diagram,
            self._diagram_work.status,
            sizing_mode="stretch_width",
        )
        choice.on_change("value", lambda _, __, spec: self._spec.update(value=spec))
        self._spec.on_change("value", lambda _, __, ___: self._new_regularizer())
        for slider in (self._a, self._b):
            slider.on_change("value", lambda _, __, ___: self._draw_orbit())
        self._b.on_change("value_throttled", lambda _, __, ___: self._draw_diagram())
        self._diagram.on_event(RangesUpdate, self._zoomed)
        self._diagram.on_event(Tap, lambda event: self._a.update(value=max(event.x, self._a.start)))
        self._window = (1.0, 70.0, 0.0, 1.0)
        self._new_regularizer()

    def _cobweb_plot(self) -> Any:
        labels = {"x_axis_label": "share today", "y_axis_label": "share tomorrow"}
        cobweb = plot("cobweb", 300, x_range=(0, 1), y_range=(0, 1), **labels)
        cobweb.line([0, 1], [0, 1], color=GREY)
        cobweb.line(source=self._web, color=BLUE, alpha=0.6)
        cobweb.line(source=self._graph, color="black", line_width=2)
        return cobweb

    def _orbit_plot(self) -> Any:
        orbit = plot("orbit", 300, y_range=(0, 1), x_axis_label="day", y_axis_label="share")
        orbit.line(source=self._days, color=BLUE, alpha=0.4)
        orbit.scatter(source=self._days, color=BLUE, size=4)
        orbit.add_layout(self._rest)
        return orbit

    def _diagram_plot(self) -> Any:
        diagram = plot(
            "diagram",
            _ROWS + 70,
            tools="box_zoom,wheel_zoom,pan,reset",
            active_drag="box_zoom",
            toolbar_location="above",
            x_range=Range1d(1, 70),
            y_range=Range1d(0, 1),
            x_axis_label="a (drag to zoom, click to choose)",
            y_axis_label="share",
        )
        diagram.image(source=self._image, palette=["white", *Blues256[150::-1]])
        diagram.add_layout(self._mark)
        return diagram

    def _new_regularizer(self) -> None:
        spec, b = self._spec.value, self._b.value

        def show(threshold: float) -> str:
            low, high = 0.5 * threshold, _REACH * threshold
            self._diagram.x_range.update(start=low, end=high, reset_start=low, reset_end=high)
            self._diagram.y_range.update(start=0, end=1)
            self._look_at(low, high, 0.0, 1.0)
            self._draw_orbit()
            return "Working…"

        self._orbit_work.request(lambda: rl.twolink.TwoLinkMap(spec, 1.0, b).threshold, show)

    def _zoomed(self, event: Any) -> None:
        if event.x1 > 0 and event.y0 < 1 and event.y1 > 0:
            self._look_at(
                max(event.x0, 1e-6 * event.x1), event.x1, max(event.y0, 0), min(event.y1, 1)
            )

    def _look_at(self, low: float, high: float, bottom: float, top: float) -> None:
        """Show that window, and let the slider run across it."""
        self._window = low, high, bottom, top
        a = self._a.value if low <= self._a.value <= high else (low + high) / 2
        self._a.update(start=low, end=high, step=(high - low) / _COLUMNS, value=a)
        self._draw_diagram()

    def _draw_orbit(self) -> None:
        self._mark.location, self._rest.location = self._a.value, self._b.value
        work = partial(_orbit, self._spec.value, self._a.value, self._b.value)

        def show(result: tuple[dict, dict, dict, str]) -> str:
            self._graph.data, self._web.data, self._days.data, caption = result
            return caption

        self._orbit_work.request(work, show)

    def _draw_diagram(self) -> None:
        low, high, bottom, top = window = self._window

        def show(image: np.ndarray) -> str:
            place = {"x": [low], "y": [bottom], "dw": [high - low], "dh": [top - bottom]}
            self._image.data = {"image": [image], **place}
            return f"{_COLUMNS} values of a from {low:.6g} to {high:.6g}."

        self._diagram_work.request(partial(_density, self._spec.value, self._b.value, window), show)


def _orbit(spec: str, a: float, b: float) -> tuple[dict, dict, dict, str]:
    f = rl.twolink.TwoLinkMap(spec, a, b)
    tail = np.geomspace(1e-12, 0.01, 200)
    x, start = np.unique(np.r_[np.linspace(0, 1, 600), tail, 1 - tail]), b / 2
    run = rl.twolink.orbit(f, start, _SHOWN_DAYS)
    exponent = rl.twolink.lyapunov_exponent(f, start, steps=20_000, transient=2000)
    caption = (
        f"At a = {a:.6g} the equilibrium {'attracts' if a < f.threshold else 'repels'} (threshold "
        f"{f.threshold:.5g}). Lyapunov exponent of this orbit: {exponent.value:.3f}."
    )
    days = {"x": np.arange(_SHOWN_DAYS + 1), "y": run.shares}
    return {"x": x, "y": f(x)}, dict(zip("xy", run.cobweb, strict=True)), days, caption


def _density(spec: str, b: float, window: tuple[float, float, float, float]) -> np.ndarray:
    """How often the orbits visit each pixel of the window, on a scale from 0 to 1."""
    low, high, bottom, top = window
    a = low + (np.arange(_COLUMNS) + 0.5) * (high - low) / _COLUMNS
    # A thin strip catches few points, so it needs longer orbits to fill in.
    keep = int(min(_KEPT_STEPS / (top - bottom), _MOST_KEPT_STEPS))
    share = rl.twolink.bifurcation_diagram(spec, b, a, keep=keep).share.values
    inside = (share >= bottom) & (share <= top)
    row = np.minimum((share[inside] - bottom) / (top - bottom) * _ROWS, _ROWS - 1).astype(int)
    pixel = row * _COLUMNS + np.nonzero(inside)[1]
    visits = np.bincount(pixel, minlength=_ROWS * _COLUMNS).reshape(_ROWS, _COLUMNS)
    return np.sqrt(np.minimum(visits / 20, 1), dtype=np.float32)
