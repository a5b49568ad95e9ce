"""An order of the nodes for each origin. The arcs that go forward in it form its subgraph.

Row o of an order lists the nodes that origin o reaches, the origin first, padded with -1.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import bits_from_float, float_from_bits, inlined
from routelearn.numerics.sorting import Sorting, sort_by_key, sort_by_value
from routelearn.routes.bushes.arcs import arcs_of
from routelearn.routes.shortest import Trees, in_blocks, known_orders, trees_from
from routelearn.runtime.steps import step

TIED, DETOUR, ABSENT, FIRST_PENALISED = range(4)
"""An origin's arc lies on a cheapest route at rest; is dearer there; or is not in its bush. Each
higher status belongs to one arc of one origin, which has a penalty of its own."""

INITIAL_PENALTY = 36
"""In halvings of its weight, how far a `DETOUR` begins behind: 1.5e-11."""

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

    known = known_orders.get(game)

    def place(rows: slice) -> None:
        found = trees_from(graph, cost, origins[rows], None if known is None else known[rows])
        scratch = np.empty(order.shape[1]), np.empty(len(cost) + 1, np.int32)
        inputs = graph, arcs.rank, cost, origins[rows], tolerance, found
        sorting = Sorting.of(order.shape[1])
        _place(*inputs, Ordering(order[rows], status[rows]), *scratch, sorting)()
        if arcs.junction is not None:
            inputs = graph, arcs.rank, cost, arcs.junction, tolerance, found
            _by_junction(*inputs, order[rows], *np.empty((2, order.shape[1])), sorting)()

    in_blocks(place, len(origins))
    return Ordering(order, status)


@step
def _place(
    graph: Graph,
    rank: Ints,
    cost: Floats,
    origins: Ints,
    tolerance: float,
    found: Trees,
    ordering: Ordering,
    key: Floats,
    flat: Ints,
    sorting: Sorting,
) -> None:
    """Sort by `rank`, and then by the distances, each raised by a last bit above its tied tails."""
    for origin in range(len(origins)):
        distance, via = found.distance[origin], found.via[origin]
        order, count = ordering.order[origin], whole(0)
        for node in range(len(key)):
            key[node], order[node] = distance[node], -1
        for arc in range(len(cost)):
            start, end = distance[graph.tail[arc]], distance[graph.head[arc]]
            tied = (start + cost[arc] - end <= tolerance) & (graph.head[arc] != origins[origin])
            if ordering.status.shape[1]:
                ordering.status[origin, arc] = TIED if tied else ABSENT
            flat[count] = arc
            count += tied & (cost[arc] <= 4 * tolerance + 1e-12 * end)
        rounds, lifted = 0, True
        while lifted:
            rounds, lifted = rounds + 1, False
            for index in range(count):
                tail, head = graph.tail[flat[index]], graph.head[flat[index]]
                if key[head] <= key[tail] and (rounds < _MOST_LIFTS or via[head] == flat[index]):
                    key[head], lifted = _above(key[tail]), True
        count = whole(0)
        for node in range(len(key)):
            if key[node] < np.inf:
                order[count] = node
                count += 1
        _sort(order, count, rank, key, sorting)


@step
def _by_junction(
    graph: Graph,
    rank: Ints,
    cost: Floats,
    junction: Ints,
    tolerance: float,
    found: Trees,
    orders: Ints,
    nearest: Floats,
    key: Floats,
    sorting: Sorting,
) -> None:
    """Sort again by the distance of each node's whole junction, as far as tied arcs allow.

    By their own distances, only one turn into each link would go forward.
    """
    for origin in range(len(orders)):
        distance, order, count = found.distance[origin], orders[origin], whole(0)
        for node in range(len(key)):
            nearest[node], key[node] = np.inf, -1.0
        for node in range(len(key)):
            nearest[junction[node]] = min(nearest[junction[node]], distance[node])
        while count < len(order) and order[count] >= 0:
            node, count = order[count], count + 1
            place = nearest[junction[node]]
            for arc in range(graph.in_start[node], graph.in_start[node + 1]):
                tail = graph.tail[arc]
                if junction[tail] == junction[node]:
                    place = max(place, _above(nearest[junction[node]]))
                tied = distance[tail] + cost[arc] - distance[node] <= tolerance
                if tied and rank[tail] == rank[node] and key[tail] >= 0.0:
                    place = max(place, _above(key[tail]))
            key[node] = place
        _sort(order, count, rank, key, sorting)


@inlined
def _above(value: float) -> float:
    return float_from_bits(bits_from_float(value) + 1)


@inlined
def _sort(order: Ints, count: int, rank: Ints, key: Floats, sorting: Sorting) -> None:
    sort_by_value(order, count, key, sorting)
    for node in range(len(key)):
        sorting.key[node] = rank[node]
    sort_by_key(order, count, len(key), sorting)
