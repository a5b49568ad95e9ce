"""The map of a network, with the links that oscillate first."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.linear.stability import Stability
from routelearn.numerics.arrays import Floats
from routelearn.plots.layout import link_paths, node_places
from routelearn.plots.style import GREY, RED, literal, new_figure

_MARKED_ABOVE = 0.01
_NAMED_LINKS, ALL_NODES_NAMED = 4, 40


def map_figure(game: RoutingGame, flow: Floats, stability: Stability | None = None) -> Figure:
    """Links as wide as their `flow`, and in red those with 1% or more of the first oscillation."""
    network, figure = game.network, new_figure(7, 6)
    axes, places = figure.subplots(), node_places(network)
    paths = link_paths(network, places)
    thickest = np.clip(60 / np.sqrt(network.links), 1.6, 5)
    widths = thickest * (0.08 + flow / (flow.max() or 1.0))
    axes.add_collection(LineCollection(list(paths), linewidths=widths, colors=GREY, alpha=0.8))
    named = set(range(network.nodes)) if network.nodes <= ALL_NODES_NAMED else set()
    if stability is not None and stability.weights is not None:
        weights = stability.weights
        marked = np.flatnonzero(weights >= min(_MARKED_ABOVE, weights.max()))
        strength = np.sqrt(weights[marked] / weights.max())
        lines = LineCollection(list(paths[marked]), linewidths=1.5 + 4 * strength, colors=RED)
        axes.add_collection(lines).set_alpha(0.35 + 0.65 * strength)
        heaviest = network.find_links(link.link_id for link in stability.links[:_NAMED_LINKS])
        if network.links > 1000:
            # On a large map a short link is a speck, and its nodes' names would cover it.
            x, y = paths[heaviest].mean(axis=1).T
            axes.scatter(x, y, s=500, facecolors="none", edgecolors=RED, linewidths=1.2)
        else:
            named |= {*network.graph.tail[heaviest], *network.graph.head[heaviest]}
    name_nodes(axes, network, places, named)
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
