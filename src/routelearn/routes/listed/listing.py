"""Ways to list routes: all simple ones, those of the bushes, the trees', or the user's own."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from routelearn.errors import InputError
from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph, Network
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.routes.bushes.arcs import NO_LINK
from routelearn.routes.bushes.flat import ARC, HEAD, TAIL, Layout
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.table import RouteTable
from routelearn.runtime.memo import remembered
from routelearn.runtime.steps import step

OwnRoutes = Mapping[Any, Sequence[Sequence[Hashable]]]

FEWER_ROUTES = (
    "Use the equilibrium's routes (--routes equilibrium), the k shortest (--routes shortest:K), "
    "routes found as the run goes (--routes growing), or Hedge, which needs no list."
)

FEW_ROUTES = 10_000
"""Up to this many simple routes, every rule runs on all of them."""

# The search may look at this many links per route that it is allowed to find.
_WORK_PER_ROUTE = 5_000


class _Loops(NamedTuple):
    """Arcs from `first_turn` on are turns. `so_far` is scratch for sums of the `free` costs."""

    first_turn: int
    free: Floats
    so_far: Floats


@remembered
def simple_routes(game: RoutingGame, most: int) -> RouteTable | None:
    """Every route without a needless loop, or None if there are more than `most`.

    A route passes a junction twice only if the loop may be cheaper than the direct turn.
    """
    game = game.compiled
    graph, pairs, sizes = game.network.graph, game.demand.pairs, np.zeros(2, np.int64)
    if len(game.demand) > most:
        return None

    def walk(links: Ints, routes: Ints) -> int:
        scratch = np.zeros((6, game.network.nodes + 1), np.int64)
        loops = _Loops(game.network.roads, game.costs.free, np.zeros(game.network.nodes + 1))
        return _walk_simple(graph, pairs, most, loops, scratch, sizes, links, routes)()

    if walk(np.empty(0, np.int32), np.empty((2, 0), np.int64)):
        return None
    links, routes = np.empty(sizes[1], np.int32), np.empty((2, sizes[0]), np.int64)
    walk(links, routes)
    table = RouteTable.sorted_by_pair(links, np.r_[0, routes[0]], routes[1], len(game.demand))
    if game.network.strategies:
        return RouteTable.of(
            [_of_strategy(game.network, arc) for arc in table.links], table.offsets
        )
    return table


def bush_routes(bushes: Bushes) -> RouteTable:
    """Every route of bushes that kept their bridges."""
    sizes = np.zeros((2, len(bushes.game.demand)))
    for layout in bushes.layouts:
        _count_routes(layout, np.empty((2, layout.longest_row[1])), sizes)()
    require_within_limit("listed routes", sizes[0].sum(), FEWER_ROUTES)
    offsets = np.r_[0, np.cumsum(sizes[0], dtype=np.int64)]
    links, start = np.empty(int(sizes[1].sum()), np.int32), np.zeros(offsets[-1] + 1, np.int64)
    for layout in bushes.layouts:
        scratch = np.empty((2, layout.longest_row[1] + 1), np.int64)
        _walk_bushes(layout, bushes.arcs.link, scratch, RouteTable(links, start, offsets))()
    return RouteTable(links[: start[-1]], start, offsets)


def tree_routes(game: RoutingGame, via: Ints, pairs: Ints) -> RouteTable:
    """The one route of each of these `pairs` in the trees `via`."""
    graph, demand = game.network.graph, game.demand
    origin = np.searchsorted(demand.pairs.start, pairs, "right") - 1
    steps = [via[origin, demand.destination[pairs]]]
    while (steps[-1] >= 0).any():
        steps.append(np.where(steps[-1] >= 0, via[origin, graph.tail[steps[-1]]], -1))
    links = np.column_stack(steps[::-1])
    start = np.r_[0, np.cumsum((links >= 0).sum(axis=1))]
    return RouteTable(links[links >= 0], start, np.arange(len(start)))


def given_routes(game: RoutingGame, routes: OwnRoutes) -> RouteTable:
    """Check ``{(origin, destination): [link ids of each route]}`` and put it in a table."""
    found, offsets = [], [0]
    for pair in game.pair_ids():
        listed = [_checked_route(game, pair, route) for route in routes.get(pair, ())]
        if not listed:
            raise InputError(f"Pair {pair} has trips but no route; give it at least one.")
        if len({route.tobytes() for route in listed}) < len(listed):
            raise InputError(f"Pair {pair} has the same route twice; list each once.")
        found += listed
        offsets.append(len(found))
        require_within_limit("listed routes", len(found), FEWER_ROUTES)
    return RouteTable.of(found, np.array(offsets))


def _of_strategy(network: Network, arc: int) -> Ints:
    """The resources of the strategy with that `arc`, and last the arc itself."""
    assert network.strategies
    _, links, start = network.strategies
    return np.r_[links[start[arc - network.roads] : start[arc - network.roads + 1]], arc]


def _checked_route(game: RoutingGame, pair: tuple[Any, Any], route: Sequence[Hashable]) -> Ints:
    network, graph = game.network, game.network.graph
    links = network.find_links(route)
    origin, destination = network.find_nodes(pair)
    if network.strategies:
        for arc in graph.out_link[graph.out_start[origin] : graph.out_start[origin + 1]]:
            if np.array_equal((strategy := _of_strategy(network, arc))[:-1], np.sort(links)):
                return strategy
        raise InputError(f"The population {pair[0]!r} has no open strategy {list(route)}.")
    links = _with_turns(network, origin, destination, links)
    nodes = [origin, *graph.head[links]]
    fault = None
    if nodes[-1] != destination or not np.array_equal(graph.tail[links], nodes[:-1]):
        fault = "is not a chain of links from the origin to the destination"
        fault += ", or takes a banned turn" * bool(network.turns)
    elif any(before == after for before, after in pairwise(sorted(nodes))):
        fault = "visits a node twice"
    elif not graph.through[nodes[1:-1]].all() or network.blocked[links].any():
        fault = "passes a zone or a link that is closed to through traffic"
    if fault:
        raise InputError(f"Pair {pair}: the route of links {list(route)} {fault}.")
    return links


def _with_turns(network: Network, origin: int, destination: int, links: Ints) -> Ints:
    """The user's `links`, with the arcs of the turns between them."""
    if not network.compilation:
        return links
    graph, arcs = network.graph, []
    gaps = zip([origin, *graph.head[links]], [*graph.tail[links], destination], strict=True)
    for index, (start, end) in enumerate(gaps):
        onward = graph.out_link[graph.out_start[start] : graph.out_start[start + 1]]
        arcs += [*onward[(onward >= network.roads) & (graph.head[onward] == end)]]
        arcs += [*links[index : index + 1]]
    return np.array(arcs, np.int32)


@inlined
def _ends_needless_loop(graph: Graph, loops: _Loops, visited: Ints, arc: int, cost: float) -> bool:
    """Whether a turn from earlier on the way leads to the head of `arc` for at most that `cost`."""
    for slot in range(graph.in_start[graph.head[arc]], graph.in_start[graph.head[arc] + 1]):
        turn = graph.in_link[slot]
        place = visited[graph.tail[turn]]
        if place and graph.tail[turn] != graph.tail[arc]:
            loop = cost - loops.so_far[place - 1]
            if turn >= loops.first_turn and loops.free[turn] <= loop:
                return True
    return False


@step
def _walk_simple(
    graph: Graph,
    pairs: Pairs,
    most: int,
    loops: _Loops,
    scratch: Ints,
    sizes: Ints,
    links: Ints,
    routes: Ints,
) -> int:
    """Depth-first search. Returns 1 if it gives up, and else fills the `sizes` of its output.

    If there is room, it also writes all `links`, and the end and the pair of each of the `routes`.
    """
    path, slot, visited = scratch[0], scratch[1], scratch[2]
    pair_at, seen, queue = scratch[3], scratch[4], scratch[5]
    count = length = work = 0
    for origin in range(len(pairs.origins)):
        for node in range(len(pair_at)):
            pair_at[node] = -1
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            pair_at[pairs.destination[pair]] = pair
        source = pairs.origins[origin]
        depth, slot[0], visited[source] = 0, graph.out_start[source], 1
        while depth >= 0:
            node = graph.head[path[depth - 1]] if depth else source
            if slot[depth] == graph.out_start[node + 1] or (depth and not graph.through[node]):
                visited[node] = 0
                depth -= 1
                continue
            path[depth] = graph.out_link[slot[depth]]
            slot[depth] += 1
            head = graph.head[path[depth]]
            cost = loops.so_far[depth] + loops.free[path[depth]]
            if visited[head] or (
                path[depth] >= loops.first_turn
                and _ends_needless_loop(graph, loops, visited, path[depth], cost)
            ):
                continue
            # Go on only where a destination can still be reached, so that no step is wasted.
            work += 1
            mark, waiting, leads = work, 1, pair_at[head] >= 0
            queue[0], seen[head] = head, mark
            while waiting and not leads:
                waiting -= 1
                near = queue[waiting]
                for out in range(graph.out_start[near], graph.out_start[near + 1]):
                    far = graph.head[graph.out_link[out]]
                    work += 1
                    if graph.through[near] and not visited[far] and seen[far] != mark:
                        queue[waiting], seen[far] = far, mark
                        waiting += 1
                        leads |= pair_at[far] >= 0
            if count + (pair_at[head] >= 0) > most or work > _WORK_PER_ROUTE * most:
                return 1
            if not leads:
                continue
            depth += 1
            slot[depth], visited[head], loops.so_far[depth] = graph.out_start[head], depth + 1, cost
            if pair_at[head] >= 0:
                if len(links):
                    for index in range(depth):
                        links[length + index] = path[index]
                    routes[0, count], routes[1, count] = length + depth, pair_at[head]
                count += 1
                length += depth
    sizes[0], sizes[1] = count, length
    return 0


@step
def _count_routes(layout: Layout, scratch: Floats, sizes: Floats) -> None:
    """Fill `sizes` with each pair's number of routes, and of their arcs."""
    ways, arcs, entries = scratch[0], scratch[1], layout.entries
    for row in range(len(layout.serves)):
        for node in range(len(ways)):
            ways[node] = arcs[node] = 0.0
        ways[0] = 1.0
        for entry in range(layout.entry_start[row], layout.entry_start[row + 1]):
            tail, head = entries[entry, TAIL], entries[entry, HEAD]
            ways[head] += ways[tail]
            arcs[head] += arcs[tail] + ways[tail]
        for pair in range(layout.pair_start[row, 0], layout.pair_start[row, 1]):
            sizes[0, pair], sizes[1, pair] = ways[layout.sink[pair]], arcs[layout.sink[pair]]


@step
def _walk_bushes(layout: Layout, link: Ints, scratch: Ints, table: RouteTable) -> None:
    """Search back from each destination, and fill in the `table`, whose offsets are known."""
    path, first_into, entries = scratch[0], scratch[1], layout.entries
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        for entry in range(stop - 1, first - 1, -1):
            first_into[entries[entry, HEAD]] = entry
        for pair in range(layout.pair_start[row, 0], layout.pair_start[row, 1]):
            depth, path[0] = 0, first_into[layout.sink[pair]]
            for route in range(table.offsets[pair], table.offsets[pair + 1]):
                while entries[path[depth], TAIL] != 0:
                    path[depth + 1] = first_into[entries[path[depth], TAIL]]
                    depth += 1
                end = table.start[route]
                for index in range(depth, -1, -1):
                    if link[entries[path[index], ARC]] != NO_LINK:
                        table.links[end] = link[entries[path[index], ARC]]
                        end += 1
                table.start[route + 1] = end
                while depth > 0 and (
                    path[depth] + 1 == stop
                    or entries[path[depth] + 1, HEAD] != entries[path[depth], HEAD]
                ):
                    depth -= 1
                path[depth] += 1
