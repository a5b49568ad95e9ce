"""Shortest paths from every origin, for costs that change little from one search to the next.

Each origin scans its nodes in the order of their last distances. A node that is improved after
its turn goes on a heap, so only that correction costs what Dijkstra's search does. At an
equilibrium tied routes keep changing places, which needs no correction.

The order decides between tied trees, but never changes a distance. So where only distances are
wanted, the search begins from the order that the game's equilibrium has left, if there is one.
"""

from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Bools, Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.numerics.sorting import Sorting, sort_by_key
from routelearn.numerics.vectors import minimum
from routelearn.runtime.steps import Step, step
from routelearn.runtime.threads import on_threads, split_over_threads

# Below this many origins × links, starting a thread costs more than it saves.
THREADED_WORK = 50_000
# Sorting costs about as much as this many labels per node that have to be corrected.
_CORRECTIONS_WORTH_A_SORT = 0.04
_ORIGINS_AT_ONCE = 64
# In a run of this many origins, each one's first search begins from the order of the one before.
_RUN = 8

known_orders: WeakKeyDictionary[RoutingGame, Ints] = WeakKeyDictionary()
"""By origin, a game's passable nodes in about the order of their distances at equilibrium."""


class Trees(NamedTuple):
    """By (origin, node): its distance, and the link into it or -1."""

    distance: Floats
    via: Ints


class _Stars(NamedTuple):
    """The links out of node n are in the slots ``start[n]:start[n + 1]``.

    A route can go `through` a node that is no zone and no dead end.
    """

    start: Ints
    link: Ints
    head: Ints
    cost: Floats
    through: Bools

    @classmethod
    def of(cls, graph: Graph, cost: Floats) -> "_Stars":
        ends, others = np.hstack([graph.tail, graph.head]), np.hstack([graph.head, graph.tail])
        neighbour, branches = np.zeros_like(graph.through, np.int32), np.zeros_like(graph.through)
        neighbour[ends] = others
        branches[ends[neighbour[ends] != others]] = True
        # A lone link is listed twice, since the processor then guesses better where a star ends.
        degree = graph.out_start[1:] - graph.out_start[:-1]
        link = graph.out_link.repeat(1 + (degree == 1)[graph.tail[graph.out_link]])
        start = graph.out_start.astype(np.uint32)
        start[1:] += (degree == 1).cumsum(dtype=np.uint32)
        return cls(start, link, graph.head[link], cost[link], graph.through & branches)


class _Found(NamedTuple):
    """By origin. An array with a single row is scratch for them all."""

    via: Ints
    distance: Floats
    order: Ints
    is_sorted: Bools
    cheapest: Floats


class _Scratch(NamedTuple):
    bar: Floats
    """The distance below which a node must be scanned again: -∞ until its turn."""
    keys: Floats
    nodes: Ints
    sorting: Sorting


class ShortestTrees:
    """One tree per origin: ``via[origin, node]`` is the link into the node, or -1.

    `order` is that of an earlier search on the same nodes, and `cheapest` each pair's cost.
    Without `routes`, the trees themselves are not kept.
    """

    def __init__(self, game: RoutingGame, order: Ints | None = None, routes: bool = True) -> None:
        graph, self._pairs = game.network.graph, game.demand.pairs
        origins, self._network = len(self._pairs.origins), game.network
        order = known_orders.get(game) if order is None and not routes else order
        self._stars, self._routes = _Stars.of(graph, np.zeros(len(graph.head))), routes
        self._links = self._stars.link.astype(np.intp)
        self.via = np.empty((origins * routes, game.network.nodes), np.int32)
        passable = np.flatnonzero(self._stars.through).astype(np.int32)
        self.order = np.tile(passable, (origins, 1)) if order is None else order.copy()
        self.cheapest = np.empty(len(self._pairs.volume))
        self._sorted = np.full(origins, order is not None)
        self._steps: dict[tuple[int, int], Step] = {}

    def update(self, cost: Floats, origins: range | None = None) -> Floats:
        """Make the trees of these `origins`, or of all, shortest. Returns `cheapest`."""
        origins = range(len(self.order)) if origins is None else origins
        self._stars.cost[:] = self._network.along_arcs(cost)[self._links]

        def search(first: int, stop: int) -> None:
            part = origins[first * _RUN : stop * _RUN]
            if (span := (part.start, part.stop)) not in self._steps:
                distance = np.empty((1, self.via.shape[1]))
                via = self.via if self._routes else np.empty(distance.shape, np.int32)
                found = _Found(via, distance, self.order, self._sorted, self.cheapest)
                self._steps[span] = _searching(self._stars, self._pairs, found, *span)
            self._steps[span]()

        if len(origins) * len(cost) < THREADED_WORK:
            search(0, len(origins))
        else:
            split_over_threads(search, -(-len(origins) // _RUN))
        return self.cheapest


def shortest_costs(game: RoutingGame, cost: Floats) -> Floats:
    """The cost of each pair's cheapest route, when the links cost `cost`."""
    return ShortestTrees(game, routes=False).update(cost)


def trees_from(graph: Graph, cost: Floats, origins: Ints, order: Ints | None = None) -> Trees:
    """One search. Each row of `order` has some of the passable nodes, the nearest first."""
    count, nodes, stars = len(origins), len(graph.through), _Stars.of(graph, cost)
    rows = np.empty((count, 0), np.int32)
    if order is not None:
        others = np.setdiff1d(np.flatnonzero(stars.through), order[0]).astype(np.int32)
        rows = np.hstack([order, np.tile(others, (count, 1))])
    via, distance = np.empty((count, nodes), np.int32), np.empty((count, nodes))
    found = _Found(via, distance, rows, np.full(count, order is not None), np.empty(0))
    pairs = Pairs(origins, np.zeros(count + 1, np.int64), origins[:0], np.empty(0))
    _searching(stars, pairs, found, 0, count)()
    return Trees(distance, via)


def in_blocks(work: Callable[[slice], object], origins: int) -> None:
    """Call `work` on blocks of the origins that are small enough for `trees_from`."""
    blocks = [
        slice(first, first + _ORIGINS_AT_ONCE) for first in range(0, origins, _ORIGINS_AT_ONCE)
    ]
    on_threads(work, blocks)


def _searching(stars: _Stars, pairs: Pairs, found: _Found, first: int, stop: int) -> Step:
    nodes = len(stars.through)
    room = 4 * len(stars.link) + nodes + 2
    heap = np.empty(room), np.empty(room, np.int32)
    scratch = _Scratch(np.empty(nodes), *heap, Sorting.of(nodes))
    return _search(stars, pairs, found, scratch, first, stop)


@step
def _search(
    stars: _Stars, pairs: Pairs, found: _Found, scratch: _Scratch, first: int, stop: int
) -> None:
    bar, keys, nodes, sorting = scratch
    turns = found.order.shape[1]
    for origin in range(first, stop):
        via = found.via[min(origin, len(found.via) - 1)]
        distance = found.distance[min(origin, len(found.distance) - 1)]
        order, afresh = found.order[origin], not found.is_sorted[origin]
        if afresh and turns and (origin - first) % _RUN:
            # Zones with neighbouring numbers mostly lie near each other.
            afresh = False
            for turn in range(turns):
                order[turn] = found.order[origin - 1, turn]
        for node in range(len(via)):
            distance[node], via[node] = np.inf, -1
            bar[node] = np.inf if afresh & stars.through[node] else -np.inf
        source = pairs.origins[origin]
        distance[source], bar[source], keys[0], nodes[0] = 0.0, 0.0, 0.0, source
        size, turn, corrections = whole(1), turns * afresh, 0
        while size or turn < turns:
            # After many corrections the heap waits for the end, which bounds the work.
            if size and (
                turn == turns
                or (corrections < len(stars.link) and keys[0] <= distance[order[turn]])
            ):
                key, node = keys[0], nodes[0]
                size = heap_drop_first(keys, nodes, size)
                if key > distance[node]:
                    continue
            else:
                node = order[turn]
                bar[node] = distance[node]
                turn += 1
            here = distance[node]
            for slot in range(stars.start[node], stars.start[node + 1]):
                head, reach = stars.head[slot], here + stars.cost[slot]
                better = reach < distance[head]
                # No branch here: which way it went could not be predicted.
                via[head] += (stars.link[slot] - via[head]) & -np.int64(better)
                distance[head] = minimum(reach, distance[head])
                if reach < bar[head]:
                    bar[head] = reach
                    size = heap_push(keys, nodes, size, reach, head)
                    corrections += 1
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            found.cheapest[pair] = distance[pairs.destination[pair]]
        if corrections > _CORRECTIONS_WORTH_A_SORT * turns:
            _sort_roughly(order, distance, sorting)
        found.is_sorted[origin] = True


@inlined
def _sort_roughly(order: Ints, distance: Floats, sorting: Sorting) -> None:
    """Sort by distance into as many buckets as there are nodes."""
    count, nearest, farthest = len(order), np.inf, 0.0
    for turn in range(count):
        value = distance[order[turn]]
        if value < np.inf:
            nearest, farthest = minimum(nearest, value), max(farthest, value)
    if farthest > nearest:
        per_cost = count / (farthest - nearest)
        for node in range(len(distance)):
            sorting.key[node] = int(minimum((distance[node] - nearest) * per_cost, count - 1.0))
        sort_by_key(order, count, count, sorting)
