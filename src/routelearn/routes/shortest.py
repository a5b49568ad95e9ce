"""Shortest-path trees from every origin, repaired rather than regrown when the costs change."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.runtime.steps import Step, step
from routelearn.runtime.threads import split_over_threads

# Below this many origins × links, starting a thread costs more than it saves.
THREADED_WORK = 50_000


class Search(NamedTuple):
    """The arrays of one search: each node's distance, and the heap."""

    distance: Floats
    keys: Floats
    nodes: Ints

    @classmethod
    def on(cls, graph: Graph) -> "Search":
        room = 2 * len(graph.out_link) + len(graph.through) + 2
        return cls(np.empty(len(graph.through)), np.empty(room), np.empty(room, np.int32))


class ShortestTrees:
    """One tree per origin: ``via[origin, node]`` is the link into the node, or -1.

    `via` may be changed, but only in place.
    """

    def __init__(self, game: RoutingGame) -> None:
        self._game, self._graph, self._pairs = game, game.network.graph, game.demand.pairs
        self.via = np.full((len(self._pairs.origins), game.network.nodes), -1, np.int32)
        self._cost, self._cheapest = np.empty(game.network.links), np.empty(len(game.demand))
        self._steps: dict[tuple[int, int], Step] = {}

    def update(self, cost: Floats, distances: Floats | None = None) -> Floats:
        """Make the trees shortest under `cost`, and return each pair's cheapest cost.

        If an array of `distances` by (origin, node) is given, it is filled.
        """
        self._cost[:] = cost

        def repair(first: int, stop: int) -> None:
            if distances is not None:
                self._bound(first, stop, distances)()
                return
            if (first, stop) not in self._steps:
                self._steps[first, stop] = self._bound(first, stop, np.empty((0, 0)))
            self._steps[first, stop]()

        over_origins(self._game, repair)
        return self._cheapest.copy()

    def _bound(self, first: int, stop: int, distances: Floats) -> Step:
        arrays = self._cost, self.via, self._cheapest, distances, Search.on(self._graph)
        return _repair_trees(self._graph, self._pairs, *arrays, first, stop)


def over_origins(game: RoutingGame, work: Callable[[int, int], object]) -> None:
    """Call ``work(first, stop)`` on ranges that cover the origins, on threads if that pays."""
    origins = len(game.demand.pairs.origins)
    if game.work < THREADED_WORK:
        work(0, origins)
    else:
        split_over_threads(work, origins)


def shortest_costs(game: RoutingGame, cost: Floats) -> Floats:
    """The cost of each pair's cheapest route, when the links cost `cost`."""
    return ShortestTrees(game).update(cost)


@step
def _repair_trees(
    graph: Graph,
    pairs: Pairs,
    cost: Floats,
    via: Ints,
    cheapest: Floats,
    distances: Floats,
    search: Search,
    first: int,
    stop: int,
) -> None:
    for origin in range(first, stop):
        repair_tree(graph, cost, pairs.origins[origin], via[origin], search)
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            cheapest[pair] = search.distance[pairs.destination[pair]]
        for node in range(distances.shape[1]):
            distances[origin, node] = search.distance[node]


@inlined
def repair_tree(graph: Graph, cost: Floats, source: int, via: Ints, search: Search) -> None:
    """Turn any tree `via` (or none: all -1) into a shortest one, and fill the distances.

    Dijkstra's search starts only from the nodes that the old tree no longer serves best.
    """
    distance, keys, nodes = search
    for node in range(len(via)):
        distance[node] = np.inf
    distance[source] = 0.0
    for start in range(len(via)):
        node, count = start, 0
        while distance[node] == np.inf and via[node] >= 0:
            nodes[count] = node
            count += 1
            node = graph.tail[via[node]]
        reach = distance[node]
        for index in range(count - 1, -1, -1):
            reach += cost[via[nodes[index]]]
            distance[nodes[index]] = reach
    size = 0
    for slot in range(len(graph.out_link)):
        link = graph.out_link[slot]
        tail, head = graph.tail[link], graph.head[link]
        reach = distance[tail] + cost[link]
        if reach < distance[head] and (graph.through[tail] or tail == source):
            distance[head], via[head] = reach, link
            if graph.through[head]:
                size = heap_push(keys, nodes, size, reach, head)
    while size:
        settled, node = keys[0], nodes[0]
        size = heap_drop_first(keys, nodes, size)
        if settled > distance[node]:
            continue
        for slot in range(graph.out_start[node], graph.out_start[node + 1]):
            link = graph.out_link[slot]
            head = graph.head[link]
            reach = settled + cost[link]
            if reach < distance[head]:
                distance[head], via[head] = reach, link
                if graph.through[head]:
                    size = heap_push(keys, nodes, size, reach, head)
