"""An order of the nodes for each origin. The arcs that go forward in it form its subgraph.

Row o of an order lists the nodes that origin o reaches, the origin first, padded with -1.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, float_from_bits
from routelearn.routes.bushes.arcs import arcs_of
from routelearn.routes.shortest import Search, over_origins, repair_tree
from routelearn.runtime.steps import step

TIED, DETOUR, ADMITTED, ABSENT = range(4)
"""An origin's arc lies on a cheapest route at rest; is dearer there; was, but has been let in after
an event; or is dearer, and not yet in its bush."""

_ORIGINS_AT_ONCE = 64
# Only a cycle of nearly free arcs needs more rounds than it has arcs in a row, and never ends.
_MOST_LIFTS = 64


class Ordering(NamedTuple):
    """An order, and if ties were asked for, the status of each (origin, arc)."""

    order: Ints
    status: Ints


def order_by_distance(
    game: RoutingGame, link_cost: Floats, tolerance: float, ties: bool = False
) -> Ordering:
    """The order by distance, bent so that arcs within `tolerance` of the best way go forward.

    Every arc that lies on no cycle goes forward too.
    """
    arcs = arcs_of(game)
    graph, origins, cost = arcs.graph, arcs.pairs.origins, arcs.of_links(link_cost)
    order = np.empty((len(origins), len(graph.through)), np.int32)
    status = np.empty((len(origins), len(cost) * ties), np.uint8)

    def place(first: int, stop: int) -> None:
        scratch = Search.on(graph), np.empty(order.shape[1], np.int32)
        for start in range(first, stop, _ORIGINS_AT_ONCE):
            own = slice(start, min(start + _ORIGINS_AT_ONCE, stop))
            keys = np.empty(order[own].shape)
            _distances(graph, cost, origins[own], tolerance, keys, status[own], *scratch)()
            rows = np.lexsort((keys, np.where(keys < np.inf, arcs.rank, len(arcs.rank))))
            order[own] = np.where(np.take_along_axis(keys, rows, 1) < np.inf, rows, -1)

    over_origins(game, place)
    return Ordering(order, status)


@step
def _distances(
    graph: Graph,
    cost: Floats,
    origins: Ints,
    tolerance: float,
    keys: Floats,
    status: Ints,
    search: Search,
    via: Ints,
) -> None:
    """Fill `keys` with the distances, each raised by the last bit or so above its tied tails."""
    distance, flat = search.distance, search.nodes
    for origin in range(len(origins)):
        key, count = keys[origin], 0
        for node in range(len(via)):
            via[node] = -1
        repair_tree(graph, cost, origins[origin], via, search)
        for node in range(len(via)):
            key[node] = distance[node]
        for arc in range(len(cost)):
            start, end = distance[graph.tail[arc]], distance[graph.head[arc]]
            tied = start + cost[arc] - end <= tolerance and graph.head[arc] != origins[origin]
            if status.shape[1]:
                status[origin, arc] = TIED if tied else ABSENT
            flat[count] = arc
            count += tied and cost[arc] <= 4 * tolerance + 1e-12 * end
        rounds, lifted = 0, True
        while lifted:
            rounds, lifted = rounds + 1, False
            for index in range(count):
                tail, head = graph.tail[flat[index]], graph.head[flat[index]]
                if key[head] <= key[tail] and (rounds < _MOST_LIFTS or via[head] == flat[index]):
                    key[head], lifted = float_from_bits(bits_from_float(key[tail]) + 1), True
