"""The map of a network, with the links that oscillate first."""

from collections.abc import Iterable
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from routelearn.game.game import RoutingGame
from routelearn.game.labels import link_label
from routelearn.game.network import Network
from routelearn.linear.stability import Stability
from routelearn.numerics.arrays import Floats
from routelearn.plots.layout import link_paths, middles, node_places
from routelearn.plots.style import GREY, ORANGE, RED, GivenAxes, literal, panels

_MARKED_ABOVE = 0.01
ALL_NODES_NAMED = 40
# A link shorter than this part of the map is a speck, and gets a ring around it.
_SPECK = 0.03


def map_figure(
    game: RoutingGame,
    flow: Floats,
    stability: Stability | None = None,
    ax: GivenAxes = None,
    *,
    swing: Floats | None = None,
) -> Figure:
    """Links as wide as their flow, and in red those with 1% or more of the first oscillation.

    Parameters
    ----------
    game, flow
        From `load`, and a flow for each link.
    stability
        From `stability`. The links that its sentences name are labelled above the map.
    ax
        A Matplotlib Axes to draw on. By default a new figure.
    swing
        A run's ``flow_deviation``. The links with half of the largest or more get an orange edge.

    Returns
    -------
    Figure
    """
    figure, (axes,) = panels(ax, (7, 6.2))
    network = game.network
    if network.strategies:
        # Resources lie nowhere, so the busiest are shown as bars.
        busiest = np.argsort(-flow, kind="stable")[:ALL_NODES_NAMED][::-1]
        axes.barh(
            [literal(link_label(network, link)) for link in busiest], flow[busiest], color=GREY
        )
        axes.set_xlabel("flow")
        return figure
    places = node_places(network)
    paths = link_paths(network, places)
    thickest = np.clip(60 / np.sqrt(network.links), 1.6, 5)
    widths = thickest * (0.08 + flow / (flow.max() or 1.0))
    if swing is not None:
        worst = list(paths[swing >= swing.max() / 2])
        axes.add_collection(LineCollection(worst, linewidths=thickest + 5, colors=ORANGE))
    axes.add_collection(LineCollection(list(paths), linewidths=widths, colors=GREY, alpha=0.8))
    if stability is not None and stability.weights is not None:
        weights = stability.weights
        marked = np.flatnonzero(weights >= min(_MARKED_ABOVE, weights.max()))
        strength = np.sqrt(weights[marked] / weights.max())
        lines = LineCollection(list(paths[marked]), linewidths=1.5 + 4 * strength, colors=RED)
        axes.add_collection(lines).set_alpha(0.35 + 0.65 * strength)
        named = stability.named_links
        heaviest = network.find_links(link.link_id for link in stability.links[: len(named)])
        extent = (np.nanmax(places, axis=0) - np.nanmin(places, axis=0)).max()
        _call_out(axes, paths[heaviest], named, _SPECK * extent)
    if network.nodes <= ALL_NODES_NAMED:
        name_nodes(axes, network, places, range(network.nodes))
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    return figure


def name_nodes(axes: Axes, network: Network, places: Floats, named: Iterable[int]) -> None:
    """Write the ids of the nodes at those positions on a map."""
    halo = [withStroke(linewidth=3, foreground="white")]
    for node in named:
        if np.isfinite(places[node]).all():
            name = literal(str(network.node_ids[node])[:24])
            x, y = places[node]
            axes.text(x, y, name, ha="center", va="center", path_effects=halo)


def _call_out(axes: Axes, paths: Floats, labels: list[str], speck: float) -> None:
    """Put the `labels` in a row above the map, where they hide nothing, with a line to each."""
    centres = middles(paths)
    order = [n for n in np.argsort(centres[:, 0], kind="stable") if np.isfinite(centres[n]).all()]
    for slot, index in enumerate(order):
        ringed = bool(np.hypot(*(paths[index, -1] - paths[index, 0])) < speck)
        if ringed:
            x, y = centres[index]
            axes.scatter(x, y, s=400, facecolors="none", edgecolors=RED, linewidths=0.8)
        line = {"arrowstyle": "-", "color": "black", "linewidth": 0.5, "relpos": (0.5, 0)}
        name, _, part = labels[index].rpartition(" ")
        axes.annotate(
            literal(f"{fill(name, 13, max_lines=5, placeholder='…')}\n{part}"),
            centres[index],
            ((slot + 0.5) / len(order), 1.02),
            textcoords="axes fraction",
            arrowprops=line | {"shrinkB": 10 if ringed else 3},
            color=RED,
            fontsize=13,
            ha="center",
            va="bottom",
        )
