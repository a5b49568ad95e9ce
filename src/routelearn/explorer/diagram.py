"""The bifurcation diagram, which is computed anew for every window."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from bokeh.document import Document
from bokeh.events import DoubleTap, RangesUpdate, Tap
from bokeh.layouts import column
from bokeh.models import BoxZoomTool, Button, ColumnDataSource, Range1d, Span, WheelZoomTool
from matplotlib.colors import to_rgb

import routelearn as rl
from routelearn.explorer.form import Form, number, to_resolution
from routelearn.explorer.parts import Background, empty, legend, note, plot, side_by_side
from routelearn.plots.style import BLUE, GREY, RED
from routelearn.twolink import TwoLinkMap

EDGES = {"a_from": "a from", "a_to": "a to", "share_from": "Share from", "share_to": "Share to"}
_COLUMNS, _ROWS = 1000, 360
_KEPT_STEPS, _MOST_KEPT_STEPS = 300, 4000
# The whole view reaches this many times the threshold.
_REACH = 8
_FULL_INK_VISITS = 8
# Near a threshold orbits creep, so a narrower window waits longer before it looks.
_LEAST_WAIT, _WAIT_PER_ZOOM, _MOST_WAIT = 4000, 200, 40_000
_SECONDS_OF_DOUBLE_CLICK = 0.6
_STARTS = (
    ("right", BLUE, "from the map's right turning point"),
    ("left", RED, "from its left one"),
    ("near", GREY, "from beside the rest point"),
)


class Window(NamedTuple):
    """The range of a, and that of the shares."""

    low: float
    high: float
    bottom: float
    top: float

    def holds(self, a: float) -> bool:
        """Whether `a` is inside, or as near as a slider's rounding leaves it at either end."""
        slack = (self.high - self.low) / _COLUMNS
        return self.low - slack <= a <= self.high + slack


def window_for(f: TwoLinkMap, settings: dict[str, str]) -> Window:
    """The edges that are typed or zoomed to. The others take in every threshold, and f's own a."""
    edges = [edge for span in f.unstable_ranges for edge in span if np.isfinite(edge)]
    edges = edges or [8 / (f.costs.size or 1)]  # the threshold of two equal links of that size
    low, high = edges[0] / 2, max(_REACH * edges[0], 1.5 * edges[-1])
    low, high = low if f.a >= low else f.a / 2, high if f.a <= high else 2 * f.a
    typed = {name: number(f"“{EDGES[name]}”", settings[name]) for name in EDGES if settings[name]}
    if typed.get("a_from", 0) >= high:
        high = 2 * typed["a_from"]
    if typed.get("a_to", np.inf) <= low:
        low = typed["a_to"] / 2
    defaults = zip(EDGES, (low, high, 0, 1), strict=True)
    window = Window(*(typed.get(name, float(default)) for name, default in defaults))
    if not (0 <= window.low < window.high and 0 <= window.bottom < window.top <= 1):
        raise rl.InputError(
            "The diagram runs over a from {:g} to {:g} and shares from {:g} to {:g}. Give rising "
            "ranges, with a from 0 and shares from 0 to 1, or reset the zoom.".format(*window)
        )
    return window


class Diagram:
    """The plot and its zoom, which is kept in `form`.

    `changed` gets the name of a setting that it has altered, or "zoom" to have the zoom reset.
    """

    def __init__(self, document: Document, form: Form, changed: Callable[[str], object]) -> None:
        self._form, self._changed = form, changed
        self._image = ColumnDataSource({"image": [], "x": [], "y": [], "dw": [], "dh": []})
        self._work = Background(document, "diagram-status", partial(empty, self._image))
        self._mark = Span(dimension="height", line_color="black")
        self._window: Window | None = None
        self._map: object = None
        self._clicked_at, self._before_click = 0.0, dict[str, str]()
        box, wheel = (
            BoxZoomTool(dimensions="auto"),
            WheelZoomTool(maintain_focus=False, modifiers={"ctrl": True}),
        )
        self._plot = plot(
            "diagram",
            _ROWS + 50,
            tools=[box, wheel],
            active_drag=box,
            active_scroll=wheel,
            x_range=Range1d(1, 70, bounds=(0, None)),
            y_range=Range1d(0, 1, bounds=(0, 1)),
            x_axis_label="a",
            y_axis_label="share in the long run",
        )
        self._plot.image_rgba(source=self._image)
        self._plot.add_layout(self._mark)
        self._plot.on_event(RangesUpdate, self._zoomed)
        self._plot.on_event(Tap, self._clicked)
        self._plot.on_event(DoubleTap, self._double_clicked)
        reset = Button(label="Reset the zoom", align="end")
        reset.on_click(self._reset)
        self._edges = [form.text(name, title) for name, title in EDGES.items()]
        self.layout = column(
            legend(*((colour, text) for _, colour, text in _STARTS), ("black", "your a")),
            self._plot,
            side_by_side(130, *self._edges, reset),
            self._work.status,
            note(
                "Drag, or scroll with Ctrl, to zoom, and double-click to zoom out. Click to choose "
                "a and the start. The two colours are dark where they meet, and apart where two "
                "attractors coexist."
            ),
            sizing_mode="stretch_width",
        )

    def show(self, f: TwoLinkMap, window: Window, first_day: int) -> None:
        """Mark f's a, and draw the `window` from that day or a later one, unless it is there."""
        zoom = window.high / (window.high - window.low)
        wait = max(first_day, int(np.clip(_WAIT_PER_ZOOM * zoom, _LEAST_WAIT, _MOST_WAIT)))
        self._mark.location = f.a
        self._plot.x_range.update(start=window.low, end=window.high)
        self._plot.y_range.update(start=window.bottom, end=window.top)
        family = (
            f.regularizer.spec,
            f.costs.parameters,
            f.memory_loss,
            first_day > _LEAST_WAIT and wait,
        )
        if (family, window) == (self._map, self._window):
            return
        if family != self._map:
            empty(self._image)
        self._map, self._window = family, window
        for field, edge in zip(self._edges, window, strict=True):
            field.placeholder = f"{edge:.6g}"
        self._work.request(partial(_picture, f, window, wait), partial(self._draw, window, wait))

    def clear(self) -> None:
        """Show nothing."""
        self._work.cancel()
        self._map = self._window = self._mark.location = None
        empty(self._image)

    def _draw(self, window: Window, wait: int, image: np.ndarray) -> str:
        low, high, bottom, top = window
        place = {"x": [low], "y": [bottom], "dw": [high - low], "dh": [top - bottom]}
        self._image.data = {"image": [image], **place}
        days = f"It shows the days after the first {wait:,}."
        return f"{_COLUMNS} values of a from {low:.8g} to {high:.8g}. {days}"

    def _zoomed(self, event: Any) -> None:
        seen = max(event.x0, 0), event.x1, max(event.y0, 0), min(event.y1, 1)
        width, height = seen[1] - seen[0], seen[3] - seen[2]
        if seen != self._window and width > 0 and height > 0:
            steps = [width / _COLUMNS] * 2 + [height / _ROWS] * 2
            self._form.set(**dict(zip(EDGES, map(to_resolution, seen, steps), strict=True)))
            self._changed("a_from")

    def _clicked(self, event: Any) -> None:
        window = self._window
        if time.monotonic() - self._clicked_at > _SECONDS_OF_DOUBLE_CLICK:
            self._before_click = {name: self._form[name] for name in ("a", "start")}
        self._clicked_at = time.monotonic()
        if window and window.low < event.x < window.high and window.bottom < event.y < window.top:
            self._form.set(
                a=to_resolution(event.x, (window.high - window.low) / _COLUMNS),
                start=to_resolution(event.y, (window.top - window.bottom) / _ROWS / 10),
            )
            self._changed("a")

    def _double_clicked(self, event: Any) -> None:
        """Its first half has arrived as a click."""
        if time.monotonic() - self._clicked_at <= _SECONDS_OF_DOUBLE_CLICK:
            self._form.set(**self._before_click)
        self._reset(event)

    def _reset(self, _event: Any) -> None:
        self._changed("zoom")


def _picture(f: TwoLinkMap, window: Window, wait: int) -> np.ndarray:
    """The orbits in the window as RGBA pixels: the more visits, the more of that start's ink."""
    low, high, bottom, top = window
    a = low + (np.arange(_COLUMNS) + 0.5) * (high - low) / _COLUMNS
    # A thin strip catches few points, so it needs longer orbits to fill in.
    keep = int(min(_KEPT_STEPS / (top - bottom), _MOST_KEPT_STEPS))
    costs: dict[str, Any] = f.costs.parameters
    shares = rl.twolink.bifurcation_diagram(
        f.regularizer, a=a, memory_loss=f.memory_loss, transient=wait, keep=keep, **costs
    ).share
    light = np.ones((_ROWS, _COLUMNS, 4), np.float32)
    for side, colour, _ in _STARTS:
        share = shares.values[[name.startswith(side) for name in shares.start.values]]
        inside = (share >= bottom) & (share <= top)
        # The frame covers the outermost rows, and a line of one pixel can be lost in scaling.
        row = np.clip((share[inside] - bottom) / (top - bottom) * _ROWS, 2, _ROWS - 4).astype(int)
        visits = np.bincount(row * _COLUMNS + np.nonzero(inside)[1], minlength=_ROWS * _COLUMNS)
        visits = np.maximum(visits, np.roll(visits, _COLUMNS))
        ink = np.sqrt(np.minimum(visits / _FULL_INK_VISITS, 1)).reshape(_ROWS, _COLUMNS, 1)
        if side == "near":
            ink *= light[..., :1] * light[..., 2:3] == 1  # it only adds what the others miss
        light[..., :3] *= 1 - ink * (1 - np.array(to_rgb(colour)))
    return (255 * light).astype(np.uint8).view(np.uint32)[..., 0]
