"""Shortest trees for costs that change little from one search to the next.

Each origin scans its nodes in the order of their last distances. A node that is improved after
its turn goes on a heap, so only that surprise costs what Dijkstra's search does. At an
equilibrium tied routes keep changing places, which is no surprise to the order.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.numerics.vectors import minimum
from routelearn.routes.shortest import THREADED_WORK
from routelearn.runtime.steps import step
from routelearn.runtime.threads import split_over_threads

# Sorting costs about as much as this many surprises per node.
_SURPRISES_WORTH_A_SORT = 0.04


class _Stars(NamedTuple):
    """The links out of node n are in the slots ``start[n]:start[n + 1]``."""

    start: Ints
    link: Ints
    head: Ints
    cost: Floats
    through: Bools


class _Scratch(NamedTuple):
    distance: Floats
    scanned: Bools
    keys: Floats
    nodes: Ints
    buckets: Ints


class OrderedTrees:
    """One tree per origin: ``via[origin, node]`` is the link into the node, or -1.

    `order` is that of an earlier search on the same nodes, and `cheapest` each pair's cost.
    """

    def __init__(self, game: RoutingGame, order: Ints | None = None) -> None:
        self._graph, self._pairs = game.network.graph, game.demand.pairs
        origins, self._passable = len(self._pairs.origins), np.flatnonzero(self._graph.through)
        self.via = np.empty((origins, game.network.nodes), np.int32)
        self.order = (
            np.tile(self._passable.astype(np.int32), (origins, 1))
            if order is None
            else order.copy()
        )
        self.cheapest = np.empty(len(self._pairs.volume))
        self._sorted = np.full(origins, order is not None)
        self._heads = self._graph.head[self._graph.out_link]

    def update(self, cost: Floats, origins: range) -> None:
        """Make the trees of these `origins` shortest under `cost`."""
        graph, nodes = self._graph, len(self._graph.through)
        stars = _Stars(
            graph.out_start, graph.out_link, self._heads, cost[graph.out_link], graph.through
        )
        kept = self.via, self.order, self._sorted, self.cheapest
        room = 4 * len(graph.out_link) + nodes + 2

        def search(first: int, stop: int) -> None:
            heap = np.empty(room), np.empty(room, np.int32)
            scratch = _Scratch(
                np.empty(nodes), np.empty(nodes, bool), *heap, np.empty(nodes + 2, np.int32)
            )
            _search(
                stars, self._pairs, *kept, scratch, origins.start + first, origins.start + stop
            )()

        if len(origins) * len(cost) < THREADED_WORK:
            search(0, len(origins))
        else:
            split_over_threads(search, len(origins))


@step
def _search(
    stars: _Stars,
    pairs: Pairs,
    trees: Ints,
    orders: Ints,
    is_sorted: Bools,
    cheapest: Floats,
    scratch: _Scratch,
    first: int,
    stop: int,
) -> None:
    distance, scanned, keys, nodes, _ = scratch
    turns = orders.shape[1]
    for origin in range(first, stop):
        via, order, afresh = trees[origin], orders[origin], not is_sorted[origin]
        for node in range(len(via)):
            distance[node], via[node], scanned[node] = np.inf, -1, afresh & stars.through[node]
        source = pairs.origins[origin]
        distance[source], keys[0], nodes[0] = 0.0, 0.0, source
        size, turn, surprises = whole(1), turns * afresh, 0
        while size or turn < turns:
            # After many surprises the heap waits for the end, which bounds the work.
            if size and (
                turn == turns or (surprises < len(stars.link) and keys[0] <= distance[order[turn]])
            ):
                key, node = keys[0], nodes[0]
                size = heap_drop_first(keys, nodes, size)
                if key > distance[node]:
                    continue
            else:
                node = order[turn]
                scanned[node] = True
                turn += 1
            here = distance[node]
            for slot in range(stars.start[node], stars.start[node + 1]):
                head, reach = stars.head[slot], here + stars.cost[slot]
                better = reach < distance[head]
                # No branch here: which way it went could not be predicted.
                via[head] += (stars.link[slot] - via[head]) & -np.int64(better)
                distance[head] = minimum(reach, distance[head])
                if better & scanned[head]:
                    size = heap_push(keys, nodes, size, reach, head)
                    surprises += 1
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            cheapest[pair] = distance[pairs.destination[pair]]
        if surprises > _SURPRISES_WORTH_A_SORT * turns:
            _sort_roughly(order, scratch)
        is_sorted[origin] = True


@inlined
def _sort_roughly(order: Ints, scratch: _Scratch) -> None:
    """A stable counting sort by distance, with as many buckets as nodes."""
    distance, _, keys, nodes, buckets = scratch
    count, nearest, farthest = len(order), np.inf, 0.0
    for turn in range(count):
        nodes[turn], keys[turn], buckets[turn + 1] = order[turn], distance[order[turn]], 0
        if keys[turn] < np.inf:
            nearest, farthest = minimum(nearest, keys[turn]), max(farthest, keys[turn])
    if farthest <= nearest:
        return
    buckets[0], per_cost = 0, count / (farthest - nearest)
    for turn in range(count):
        place = (keys[turn] - nearest) * per_cost
        keys[turn] = place if place < count - 1.0 else count - 1.0
        buckets[int(keys[turn]) + 1] += 1
    for turn in range(count):
        buckets[turn + 1] += buckets[turn]
    for turn in range(count):
        order[buckets[int(keys[turn])]] = nodes[turn]
        buckets[int(keys[turn])] += 1
