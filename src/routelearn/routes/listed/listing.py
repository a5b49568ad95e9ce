"""Ways to list routes: all simple ones, those of the bushes, the trees', or the user's own."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.sorting import grouped
from routelearn.routes.bushes.bush import Bushes
from routelearn.routes.bushes.order import strong_components, through_links
from routelearn.routes.listed.routes import RouteTable

OwnRoutes = Mapping[Any, Sequence[Sequence[Hashable]]]

FEWER_ROUTES = (
    "Use the k shortest routes (--routes shortest:K), routes found as the run goes "
    "(--routes growing), or Hedge, which needs no list (--routes route-free)."
)

FEW_ROUTES = 10_000

# The search may wander this far per route that it is allowed to find.
_STEPS_PER_ROUTE = 50


def simple_routes(game: RoutingGame, most: int) -> RouteTable | None:
    """Every route that visits no node twice, or None if there seem to be more than `most`."""
    graph, pairs = game.network.graph, game.demand.pairs
    if _walk_simple(graph, pairs, most, False)[0] > most:
        return None
    _, links, start, pair = _walk_simple(graph, pairs, most, True)
    return sorted_by_pair(links, start, pair, len(game.demand))


def routes_through_free_cycles(game: RoutingGame) -> RouteTable | None:
    """All simple routes, if they are few and some links that cost nothing form a cycle.

    Such a cycle is used in both directions for ever, which no order of the nodes allows.
    """

    def compute() -> RouteTable | None:
        links, costs = through_links(game.network.graph), game.costs
        links = links[(costs.free[links] == 0) & ~costs.weight[links].any(axis=1)]
        count, _ = strong_components(game.network, links)
        return simple_routes(game, FEW_ROUTES) if count < game.network.nodes else None

    return game.derived("routes through free cycles", compute)


def bush_routes(bushes: Bushes) -> RouteTable:
    """Every route of bushes that kept their bridges."""
    require_within_limit("listed routes", _count_routes(bushes), FEWER_ROUTES)
    links, lengths, counts = _walk_bushes(bushes)
    return RouteTable(links, np.r_[0, np.cumsum(lengths)], np.r_[0, np.cumsum(counts)])


def tree_routes(game: RoutingGame, via: Ints) -> RouteTable:
    """Each pair's one route in the trees `via`."""
    links, start = _walk_trees(game.network.graph, game.demand.pairs, via)
    return RouteTable(links, start, np.arange(len(start)))


def own_routes(game: RoutingGame, routes: OwnRoutes) -> RouteTable:
    """Check ``{(origin, destination): [link ids of each route]}`` and put it in a table."""
    found, offsets = [], [0]
    for pair in game.pair_ids():
        own = [_checked_route(game, pair, route) for route in routes.get(pair, ())]
        if not own:
            raise InputError(f"Pair {pair} has trips but no route; give it at least one.")
        if len({route.tobytes() for route in own}) < len(own):
            raise InputError(f"Pair {pair} has the same route twice; list each once.")
        found += own
        offsets.append(len(found))
        require_within_limit("listed routes", len(found), FEWER_ROUTES)
    start = np.r_[0, np.cumsum([len(route) for route in found])]
    return RouteTable(np.concatenate(found), start, np.array(offsets))


def sorted_by_pair(links: Ints, start: Ints, pair: Ints, pairs: int) -> RouteTable:
    """The table of routes that come in any order, each with the position of its `pair`."""
    routes, offsets = grouped(np.arange(len(pair)), pair, pairs)
    return RouteTable(links, start, offsets).select(routes, offsets.astype(np.int64))


def _checked_route(game: RoutingGame, pair: tuple[Any, Any], route: Sequence[Hashable]) -> Ints:
    network = game.network
    links = network.find_links(route)
    origin, destination = network.find_nodes(pair)
    nodes = [origin, *network.graph.head[links]]
    fault = None
    if nodes[-1] != destination or not np.array_equal(network.graph.tail[links], nodes[:-1]):
        fault = "is not a chain of links from the origin to the destination"
    elif any(before == after for before, after in pairwise(sorted(nodes))):
        fault = "visits a node twice"
    elif not network.graph.through[nodes[1:-1]].all() or network.blocked[links].any():
        fault = "passes a zone or a link that is closed to through traffic"
    if fault:
        raise InputError(f"Pair {pair}: the route of links {list(route)} {fault}.")
    return links


@kernel
def _walk_simple(graph: Graph, pairs: Pairs, most: int, keep: bool) -> tuple[int, Ints, Ints, Ints]:
    """Depth-first search: the count (over `most` if given up) and, with `keep`, the routes."""
    nodes = graph.through.size
    links, start, pair_of_route = [np.int32(0)][:0], [0], [0][:0]
    path, slot = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    visited = np.zeros(nodes, np.bool_)
    count = steps = 0
    for origin in range(pairs.origins.size):
        pair_at = np.full(nodes, -1)
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            pair_at[pairs.destination[pair]] = pair
        source = pairs.origins[origin]
        depth, slot[0], visited[source] = 0, graph.out_start[source], True
        while depth >= 0 and count <= most:
            node = graph.head[path[depth - 1]] if depth else source
            if slot[depth] == graph.out_start[node + 1] or (depth and not graph.through[node]):
                visited[node] = False
                depth -= 1
                continue
            path[depth] = graph.out_link[slot[depth]]
            slot[depth] += 1
            head = graph.head[path[depth]]
            if visited[head]:
                continue
            depth += 1
            slot[depth], visited[head] = graph.out_start[head], True
            steps += 1
            count += (pair_at[head] >= 0) + most * (steps > _STEPS_PER_ROUTE * most)
            if keep and pair_at[head] >= 0:
                for link in path[:depth]:
                    links.append(link)
                start.append(len(links))
                pair_of_route.append(pair_at[head])
    return count, np.array(links), np.array(start), np.array(pair_of_route)


@kernel
def _count_routes(bushes: Bushes) -> float:
    total = 0.0
    for origin in range(bushes.entry_start.size - 1):
        ways: Floats = np.zeros(bushes.node_start[origin + 1] - bushes.node_start[origin])
        ways[0] = 1.0
        for entry in range(bushes.entry_start[origin], bushes.entry_start[origin + 1]):
            ways[bushes.head[entry]] += ways[bushes.tail[entry]]
        for pair in range(bushes.pair_start[origin], bushes.pair_start[origin + 1]):
            total += ways[bushes.sink[pair]]
    return total


@kernel
def _walk_bushes(bushes: Bushes) -> tuple[Ints, Ints, Ints]:
    """Search back from each destination: all links, each route's length, each pair's count."""
    links, lengths = [np.int32(0)][:0], [0][:0]
    counts = np.zeros(bushes.sink.size, np.int64)
    path = np.empty(bushes.depth + 1, np.int64)
    for origin in range(bushes.entry_start.size - 1):
        own = slice(bushes.entry_start[origin], bushes.entry_start[origin + 1])
        tail, head, link = bushes.tail[own], bushes.head[own], bushes.link[own]
        first_into = np.zeros(head[-1] + 1, np.int64)
        for entry in range(head.size - 1, -1, -1):
            first_into[head[entry]] = entry
        for pair in range(bushes.pair_start[origin], bushes.pair_start[origin + 1]):
            depth, path[0] = 0, first_into[bushes.sink[pair]]
            while depth >= 0:
                while tail[path[depth]] != 0:
                    path[depth + 1] = first_into[tail[path[depth]]]
                    depth += 1
                for step in range(depth, -1, -1):
                    links.append(np.int32(link[path[step]]))
                lengths.append(depth + 1)
                counts[pair] += 1
                while depth >= 0 and (
                    path[depth] + 1 == head.size or head[path[depth] + 1] != head[path[depth]]
                ):
                    depth -= 1
                path[depth] += 1
    return np.array(links), np.array(lengths), counts


@kernel
def _walk_trees(graph: Graph, pairs: Pairs, via: Ints) -> tuple[Ints, Ints]:
    links, start = [np.int32(0)][:0], [0]
    path = np.empty(graph.through.size, np.int32)
    for origin in range(pairs.origins.size):
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            link, depth = via[origin, pairs.destination[pair]], 0
            while link >= 0:
                path[depth] = link
                depth += 1
                link = via[origin, graph.tail[link]]
            for step in range(depth - 1, -1, -1):
                links.append(path[step])
            start.append(len(links))
    return np.array(links), np.array(start)
