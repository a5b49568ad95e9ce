"""Skims: the cost of the cheapest route between every two zones."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from routelearn.equilibrium.solve import best_equilibrium
from routelearn.game.game import RoutingGame, require_game
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph, in_natural_order
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.shortest import in_blocks, trees_from
from routelearn.runtime.interrupts import interruptible


@dataclass(frozen=True, eq=False)
class Skims:
    """What `skims` found.

    Attributes
    ----------
    zones
        The ids of the rows, which are the origins, and of the columns.
    by_class
        Each user class's matrix, under its name. Without classes that is None.
    """

    zones: list[Hashable] = field(repr=False)
    by_class: dict[str | None, Floats] = field(repr=False)

    @property
    def cost(self) -> Floats:
        """The first class's matrix: 0 within a zone, and infinite where no route leads."""
        return next(iter(self.by_class.values()))


@interruptible()
def skims(game: RoutingGame, flow: ArrayLike | None = None) -> Skims:
    """The cost of the cheapest route between every two zones, with tolls.

    A zone is a node that the demand names, or one that is closed to through traffic.

    Parameters
    ----------
    game
        From `load`.
    flow
        The link flows that set the costs. By default they are the equilibrium's.

    Returns
    -------
    Skims

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.skims(rl.load("braess"))
    >>> found.zones, found.cost.round(6).tolist()
    ([1, 4], [[0.0, 75.0], [inf, 0.0]])
    """
    require_game(game)
    ends = [pair for layer in game.layers for pair in layer.demand.pairs[::2]]
    closed = np.flatnonzero(~game.network.graph.through)
    network = game.network
    used = (network.node_ids[node] for node in np.unique(np.concatenate([*ends, closed])))
    ids = in_natural_order({*used, *network.zone_ids})
    zones = network.find_nodes(ids)
    require_within_limit("skim cells", len(zones) ** 2, "Merge zones.")
    flow = best_equilibrium(game).flow if flow is None else np.array(flow, float, ndmin=1)
    matrices = {}
    for name, shown, layer in zip(game.class_names, game.layers, game.compiled.layers, strict=True):
        cost = np.r_[shown.costs(flow), layer.costs.free[layer.network.roads :]]
        matrices[name] = _matrix(layer.network.graph, layer.network.along_arcs(cost), zones)
    return Skims(list(ids), matrices)


def _matrix(graph: Graph, cost: Floats, zones: Ints) -> Floats:
    """A zone that no link touches is -1."""
    matrix, linked = np.full((len(zones), len(zones)), np.inf), np.flatnonzero(zones >= 0)

    def fill(block: slice) -> None:
        trees = trees_from(graph, cost, zones[linked[block]])
        matrix[np.ix_(linked[block], linked)] = trees.distance[:, zones[linked]]

    in_blocks(fill, len(linked))
    np.fill_diagonal(matrix, 0.0)
    return matrix
