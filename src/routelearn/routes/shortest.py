"""Shortest-path trees from every origin, repaired rather than regrown when the costs change."""

from collections.abc import Callable

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.runtime.threads import split_over_threads

# Below this many origins × links, starting a thread costs more than it saves.
THREADED_WORK = 50_000


class ShortestTrees:
    """One tree per origin: ``via[origin, node]`` is the link into the node, or -1."""

    def __init__(self, game: RoutingGame) -> None:
        self._game, self._graph, self._pairs = game, game.network.graph, game.demand.pairs
        self.via = np.full((len(self._pairs.origins), game.network.nodes), -1, np.int32)

    def update(self, cost: Floats) -> Floats:
        """Make the trees shortest under `cost`, and return each pair's cheapest cost."""
        cheapest = np.empty(len(self._pairs.volume))

        def repair(first: int, stop: int) -> None:
            _repair_trees(self._graph, self._pairs, cost, self.via, cheapest, first, stop)

        over_origins(self._game, repair)
        return cheapest


def over_origins(game: RoutingGame, work: Callable[[int, int], object]) -> None:
    """Call ``work(first, stop)`` on ranges that cover the origins, on threads if that pays."""
    origins = len(game.demand.pairs.origins)
    if game.work < THREADED_WORK:
        work(0, origins)
    else:
        split_over_threads(work, origins)


def shortest_costs(game: RoutingGame, cost: Floats) -> Floats:
    """The cost of each pair's cheapest route, when the links cost `cost`."""
    return ShortestTrees(game).update(np.array(cost, dtype=np.float64))


@kernel
def _repair_trees(
    graph: Graph, pairs: Pairs, cost: Floats, via: Ints, cheapest: Floats, first: int, stop: int
) -> None:
    """Repair `via` and fill `cheapest` for the origins ``first:stop``."""
    distance = np.empty(graph.through.size)
    for origin in range(first, stop):
        repair_tree(graph, cost, pairs.origins[origin], via[origin], distance)
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            cheapest[pair] = distance[pairs.destination[pair]]


@kernel
def repair_tree(graph: Graph, cost: Floats, source: int, via: Ints, distance: Floats) -> None:
    """Turn any tree `via` (or none: all -1) into a shortest one, and fill `distance`.

    Dijkstra's search starts only from the nodes that the old tree no longer serves best.
    """
    tree_distances(graph, cost, source, via, distance)
    keys = np.empty(2 * graph.out_link.size + 2)
    nodes = np.empty(keys.size, np.int32)
    size = 0
    for link in graph.out_link:
        tail, head = graph.tail[np.uint32(link)], graph.head[np.uint32(link)]
        reach = distance[np.uint32(tail)] + cost[np.uint32(link)]
        if reach < distance[np.uint32(head)] and (graph.through[tail] or tail == source):
            distance[head], via[head] = reach, link
            if graph.through[head]:
                size = heap_push(keys, nodes, size, reach, head)
    while size:
        settled, node = keys[0], nodes[0]
        size = heap_drop_first(keys, nodes, size)
        if settled > distance[node]:
            continue
        for slot in range(graph.out_start[node], graph.out_start[node + 1]):
            link = np.uint32(graph.out_link[slot])
            head = np.uint32(graph.head[link])
            reach = settled + cost[link]
            if reach < distance[head]:
                distance[head], via[head] = reach, link
                if graph.through[head]:
                    size = heap_push(keys, nodes, size, reach, graph.head[link])


@kernel
def tree_distances(graph: Graph, cost: Floats, source: int, via: Ints, distance: Floats) -> None:
    """Fill `distance` with the cost of the tree's path to each node, or infinity."""
    pending = np.empty(via.size, np.uint32)
    distance[:] = np.inf
    distance[source] = 0.0
    for start in range(via.size):
        node, count = np.uint32(start), 0
        while distance[node] == np.inf and via[node] >= 0:
            pending[count] = node
            count += 1
            node = np.uint32(graph.tail[np.uint32(via[node])])
        reach = distance[node]
        for index in range(count - 1, -1, -1):
            node = pending[index]
            reach += cost[np.uint32(via[node])]
            distance[node] = reach
