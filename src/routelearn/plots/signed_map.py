"""A map on which each link is as wide as a figure of its own, red above 0 and blue below."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, Ints
from routelearn.plots.layout import link_paths, middles, node_places
from routelearn.plots.network import ALL_NODES_NAMED, name_nodes
from routelearn.plots.style import BLUE, GREY, RED

# A link with less than this part of the largest figure would be thinner than the plain road.
_SHOWN_FROM = 0.01
_THINNEST = 0.5
# From this many links on, the map shows only the part in which something happens.
_CROPPED_FROM = 1000


def draw_signed_map(
    axes: Axes,
    network: Network,
    values: Floats,
    words: tuple[str, str],
    marked: Ints | None = None,
    mark: str = "closed",
) -> None:
    """Draw the `values`, with the `words` for each sign, and a cross on the `marked` links."""
    places = node_places(network)
    paths, size = link_paths(network, places), np.abs(values)
    largest, thickest = size.max(), float(np.clip(120 / np.sqrt(network.links), 4, 7))

    def width(value: Floats) -> Floats:
        return _THINNEST + (thickest - _THINNEST) * value / largest

    axes.add_collection(LineCollection(list(paths), linewidths=_THINNEST, colors=GREY, alpha=0.6))
    shown = np.flatnonzero(size > _SHOWN_FROM * largest)
    shown, handles = shown[np.argsort(-size[shown])], []
    if shown.size:
        colours = [RED if value > 0 else BLUE for value in values[shown]]
        lines = LineCollection(list(paths[shown]), linewidths=width(size[shown]), colors=colours)
        axes.add_collection(lines).set_alpha(0.9)
    for sign, colour, word in zip((1, -1), (RED, BLUE), words, strict=True):
        most = (sign * values[shown]).max(initial=0.0)
        for value in (float(f"{size:.2g}") for size in (most, most / 4) if size):
            number = f"{value:,.12f}".rstrip("0").rstrip(".")
            label = f"{number}{'' if word.startswith('%') else ' '}{word}"
            look: dict[str, Any] = {
                "color": colour,
                "linewidth": width(np.array(value)),
                "label": label,
            }
            handles.append(Line2D([], [], solid_capstyle="butt", **look))
    if marked is not None and len(marked):
        x, y = middles(paths[marked]).T
        look = {"color": "black", "markeredgecolor": "white", "markeredgewidth": 0.6, "label": mark}
        handles += axes.plot(x, y, "X", markersize=10 if len(marked) <= 10 else 5, zorder=4, **look)
    if network.nodes <= ALL_NODES_NAMED:
        name_nodes(axes, network, places, range(network.nodes))
    axes.margins(0.08)
    axes.autoscale()
    if network.links > _CROPPED_FROM and shown.size:
        _crop(axes, places, paths[size > 5 * _SHOWN_FROM * largest].reshape(-1, 2))
    axes.set_aspect("equal")
    axes.set_axis_off()
    if handles:
        place: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "ncols": (len(handles) + 1) // 2,
        }
        axes.legend(handles=handles, frameon=False, fontsize=9, **place)


def _crop(axes: Axes, places: Floats, points: Floats) -> None:
    """Show a square around the `points`, with enough of the network to find one's way."""
    if np.isfinite(points).any():
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        whole = (np.nanmax(places, axis=0) - np.nanmin(places, axis=0)).max()
        reach = max(0.58 * (high - low).max(), 0.05 * whole)
        if reach < 0.4 * whole:
            x, y = (low + high) / 2
            axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))
            note = {"color": GREY, "fontsize": 9, "backgroundcolor": "white", "va": "bottom"}
            axes.text(0.01, 0.01, "part of the network", note, transform=axes.transAxes)
