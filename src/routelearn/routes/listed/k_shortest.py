"""Each pair's k shortest simple routes, by Yen's method with A* searches.

Routes are built backwards from the destination, so that one tree of distances from the origin
guides every search.
"""

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.routes.listed.table import RouteTable
from routelearn.routes.shortest import trees_from
from routelearn.runtime.progress import report_progress


def k_shortest_routes(game: RoutingGame, cost: Floats, k: int) -> RouteTable:
    """Up to `k` routes for each pair, cheapest first, when the links cost `cost`."""
    require_within_limit("listed routes", k * len(game.demand), "Ask for fewer routes per pair.")
    graph, pairs = game.network.graph, game.demand.pairs
    parts = []
    for origin, source in enumerate(pairs.origins):
        destinations = pairs.destination[pairs.start[origin] : pairs.start[origin + 1]]
        (distance,) = trees_from(graph, cost, pairs.origins[origin : origin + 1]).distance
        parts.append(_from_origin(graph, cost, source, destinations, k, distance))
        report_progress("Listing routes", origin + 1, len(pairs.origins))
    links, lengths, counts = map(np.concatenate, zip(*parts, strict=True))
    return RouteTable(links, np.r_[0, np.cumsum(lengths)], np.r_[0, np.cumsum(counts)])


@kernel
def _from_origin(
    graph: Graph, cost: Floats, source: int, destinations: Ints, k: int, distance: Floats
) -> tuple[Ints, Ints, Ints]:
    """All links, each route's length and each destination's number of routes."""
    nodes = graph.through.size
    search = np.full(nodes, np.inf), np.empty(nodes, np.int32), np.empty(graph.tail.size + 2)
    links, lengths = [np.int32(0)][:0], [0][:0]
    counts = np.zeros(destinations.size, np.int64)
    none: Ints = np.empty(0, np.int32)
    for index, end in enumerate(destinations):
        # A candidate is the best route that shares its last `fixed` links and avoids `banned`.
        routes = [_best_route(graph, cost, distance, source, end, none, none, search)]
        prices, fixed, banned = [0.0], [0], [none]
        while counts[index] < k and min(prices) < np.inf:
            best = prices.index(min(prices))
            route, shared, avoided = routes[best], fixed[best], banned[best]
            prices[best] = np.inf
            for link in route[::-1]:
                links.append(link)
            lengths.append(route.size)
            counts[index] += 1
            for spur in range(shared, route.size if counts[index] < k else 0):
                ban = np.append(avoided if spur == shared else none, route[spur : spur + 1])
                other = _best_route(graph, cost, distance, source, end, route[:spur], ban, search)
                if other.size:
                    routes.append(other)
                    prices.append(cost[other].sum())
                    fixed.append(spur)
                    banned.append(ban)
    return np.array(links), np.array(lengths), counts


@kernel
def _best_route(
    graph: Graph,
    cost: Floats,
    distance: Floats,
    source: int,
    destination: int,
    ending: Ints,
    banned: Ints,
    search: tuple[Floats, Ints, Floats],
) -> Ints:
    """The cheapest simple route with that `ending`, last link first; empty if there is none.

    `search` is scratch space, whose first array is infinite before and after.
    """
    remaining, onward, keys = search
    spur = graph.tail[ending[-1]] if ending.size else destination
    touched = [np.int32(spur)]
    for link in ending:
        remaining[graph.head[link]] = -np.inf
        touched.append(graph.head[link])
    remaining[spur] = 0.0
    queue = np.empty(keys.size, np.int32)
    size = heap_push(keys, queue, 0, distance[spur], spur)
    while size and queue[0] != source:
        node = queue[0]
        size = heap_drop_first(keys, queue, size)
        so_far, remaining[node] = remaining[node], -np.inf
        for link in graph.in_link[graph.in_start[node] : graph.in_start[node + 1]]:
            tail = graph.tail[link]
            usable = (graph.through[tail] or tail == source) and distance[tail] < np.inf
            if usable and -np.inf < so_far + cost[link] < remaining[tail] and link not in banned:
                remaining[tail], onward[tail] = so_far + cost[link], link
                touched.append(tail)
                size = heap_push(keys, queue, size, remaining[tail] + distance[tail], tail)
    for node in touched:
        remaining[node] = np.inf
    if not size:
        return np.empty(0, np.int32)
    beginning = [onward[source]]
    while graph.head[beginning[-1]] != spur:
        beginning.append(onward[graph.head[beginning[-1]]])
    return np.append(ending, np.array(beginning)[::-1])
