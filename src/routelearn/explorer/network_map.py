"""The map of a network, with one day's flows on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.events import Tap
from bokeh.models import ColumnDataSource, HoverTool, LabelSet
from bokeh.transform import linear_cmap

import routelearn as rl
from routelearn.explorer.parts import empty, plot
from routelearn.plots.layout import link_paths, node_places
from routelearn.plots.style import BLUE, RED

_COLOURS = [BLUE, "#5585bf", "#8ba9cf", "#b4b9c0", "#d99a96", "#d2665f", RED]
# With more nodes their names would hide the map, and the pointer gives them.
_MOST_NAMES = 150
_TOOLTIPS = [("", "@name"), ("flow today", "@flow{0,0.[00]}"), ("usual flow", "@usual{0,0.[00]}")]


class NetworkMap:
    """The plot. `clicked` is called with the position of the link that is nearest to a click."""

    def __init__(self, network: rl.Network, clicked: Callable[[int], object]) -> None:
        self._network, self._clicked = network, clicked
        self._paths = np.empty((0, 4, 2))
        columns = ("xs", "ys", "name", "usual", "flow", "width", "swing")
        self._links = ColumnDataSource({name: [] for name in columns})
        self._chosen, self._closed = (ColumnDataSource({"x": [], "y": []}) for _ in range(2))
        tools = {"tools": "pan,wheel_zoom,reset", "toolbar_location": "below"}
        self.plot = plan = plot("map", 460, match_aspect=True, **tools)
        plan.axis.visible = plan.grid.visible = False
        plan.line(source=self._chosen, color="#ffd84d", line_width=14, line_cap="round")
        plan.line(source=self._closed, color="black", line_width=7, line_dash=[4, 3], name="closed")
        colour = linear_cmap("swing", _COLOURS, -1, 1)
        links = plan.multi_line(source=self._links, line_width="width", line_color=colour)
        plan.add_tools(
            HoverTool(renderers=[links], tooltips=_TOOLTIPS, line_policy="interp", visible=False)
        )
        self._nodes = ColumnDataSource({"x": [], "y": [], "text": []}, name="node-names")
        look = {"text_font_size": "10px", "text_color": "#59616b", "x_offset": 3, "y_offset": 2}
        plan.add_layout(LabelSet(source=self._nodes, x="x", y="y", text="text", **look))
        plan.on_event(Tap, self._tapped)

    def lay_out(self) -> None:
        """Draw the links without traffic, unless they are there."""
        if not len(self._paths):
            places = node_places(self._network)
            self._paths = link_paths(self._network, places)
            if len(places) <= _MOST_NAMES:
                # A dollar sign would begin a formula.
                ids = [str(node).replace("$", "＄") for node in self._network.node_ids]
                self._nodes.data = {"x": places[:, 0], "y": places[:, 1], "text": ids}
            xs, ys = self._paths.transpose(2, 0, 1).tolist()
            names = [self._network.describe_link(link) for link in range(len(xs))]
            self._links.data = {"xs": xs, "ys": ys, "name": names, **self._without_traffic()}

    def clear(self) -> None:
        """Take the traffic off. The links stay, so that another can be clicked."""
        self._links.data.update(self._without_traffic())
        empty(self._chosen, self._closed)

    def show(self, flow: np.ndarray, usual: np.ndarray, swing: float, closed: int | None) -> None:
        """One day's `flow`, in full colour where it is a `swing` from the `usual` one."""
        thickest = np.clip(90 / np.sqrt(len(flow)), 2, 8)
        width = thickest * (0.1 + np.minimum(flow / usual.max(), 2))
        self._links.data.update(flow=flow, usual=usual, width=width, swing=(flow - usual) / swing)
        self._trace(self._closed, closed)

    def mark(self, link: int | None) -> None:
        """Highlight that link."""
        self._trace(self._chosen, link)

    def _trace(self, source: ColumnDataSource, link: int | None) -> None:
        points = np.empty((0, 2)) if link is None else self._paths[link]
        source.data = dict(zip("xy", points.T, strict=True))

    def _without_traffic(self) -> dict[str, Any]:
        count = len(self._paths)
        unknown = np.full(count, np.nan)
        return {
            "flow": unknown,
            "usual": unknown,
            "width": np.ones(count),
            "swing": np.zeros(count),
        }

    def _tapped(self, event: Any) -> None:
        if len(self._paths):
            start, along = self._paths[:, :-1], np.diff(self._paths, axis=1)
            offset = np.array([event.x, event.y]) - start
            part = np.sum(offset * along, axis=2) / np.maximum(np.sum(along**2, axis=2), 1e-300)
            distance = np.linalg.norm(offset - part.clip(0, 1)[..., None] * along, axis=2)
            self._clicked(int(np.nanargmin(distance.min(axis=1))))
