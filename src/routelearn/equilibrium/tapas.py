"""Kernels of the equilibrium solver: Newton steps on pairs of alternative segments.

A link that carries an origin's flow but is not in its shortest tree ends a detour. Following
the flow back to the tree gives two segments with the same ends, and flow moves to the cheaper
one. Many origins share the same few pairs, so balancing them again and again costs far less
than one round of shortest paths. After Bar-Gera, *Traffic assignment by paired alternative
segments*, and Xie and Xie, *New insights and improvements of using paired alternative segments
for traffic assignment*.
"""

from typing import Any, NamedTuple

import numpy as np

from routelearn.game.delay import CostTable, link_cost
from routelearn.game.demand import Pairs
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.sorting import grouped

_SHIFTS_PER_DETOUR = 8


class Loads(NamedTuple):
    """The solver's state: flow by (origin, link), and each link's flow, cost and slope."""

    by_origin: Floats
    flow: Floats
    cost: Floats
    slope: Floats


class SegmentPairs(NamedTuple):
    """Pair p has the segments ``links[cuts[2p]:cuts[2p + 1]]`` and ``[cuts[2p + 1]:cuts[2p + 2]]``.

    The origins that use it are ``users[user_start[p]:user_start[p + 1]]``.
    """

    links: Ints
    cuts: Ints
    users: Ints
    user_start: Ints


@kernel
def load_trees(graph: Graph, pairs: Pairs, via: Ints) -> Floats:
    """The flow by (origin, link) when all trips follow the trees."""
    by_origin = np.zeros((via.shape[0], graph.tail.size))
    for origin in range(via.shape[0]):
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            link = via[origin, pairs.destination[pair]]
            while link >= 0:
                by_origin[origin, link] += pairs.volume[pair]
                link = via[origin, graph.tail[link]]
    return by_origin


@kernel
def shift_detours(
    graph: Graph, table: CostTable, via: Ints, loads: Loads, link_keys: Ints
) -> SegmentPairs:
    """Move flow from every detour towards the trees, and return the segment pairs met.

    `loads` changes in place. `link_keys` holds a random number per link, to recognise pairs.
    """
    mark = np.zeros(graph.through.size, np.int64)
    found = np.empty(2 * graph.through.size + 2, np.int32)
    known = {np.int64(-1): 0}
    links, cuts = [np.int32(0)][:0], [0]
    users, pair_of_user = [0][:0], [0][:0]
    visit = 0
    for origin in range(via.shape[0]):
        own, tree = loads.by_origin[origin], via[origin]
        for link in range(own.size):
            if (own[link] == 0.0) | (tree[np.uint32(graph.head[link])] == link):
                continue
            for _ in range(_SHIFTS_PER_DETOUR):
                visit += 2
                middle, end = _trace_detour(
                    graph, table, loads, own, tree, link, mark, visit, found
                )
                if end > 0:
                    key = abs(
                        _total(link_keys, found, 0, middle) - _total(link_keys, found, middle, end)
                    )
                    if key not in known:
                        known[key] = len(cuts) // 2
                        cuts.append(len(links) + middle)
                        cuts.append(len(links) + end)
                        for index in range(end):
                            links.append(found[index])
                    users.append(origin)
                    pair_of_user.append(known[key])
                    if not _shift_origin(table, loads, own, found, middle, end):
                        break
                if own[link] == 0.0:
                    break
    by_pair, user_start = grouped(np.array(users), np.array(pair_of_user), len(cuts) // 2)
    return SegmentPairs(np.array(links), np.array(cuts), by_pair, user_start)


@kernel
def balance(
    table: CostTable, loads: Loads, segments: SegmentPairs, sweeps: int, enough: float
) -> int:
    """Sweep Newton steps over the pairs until no cost difference above `enough` can be cut.

    `loads` changes in place. Returns the number of sweeps made.
    """
    links, cuts, users, user_start = segments
    pairs = user_start.size - 1
    busy = np.arange(pairs)
    count = pairs
    for sweep in range(sweeps):
        # Most pairs are empty on the dear side or long since level: look at all only now and then.
        everything = sweep % 8 == 0
        if everything:
            busy, count = np.arange(pairs), pairs
        kept, largest = 0, 0.0
        for pair in busy[:count]:
            dear, middle, end = cuts[2 * pair], cuts[2 * pair + 1], cuts[2 * pair + 2]
            dear_end, cheap, cheap_end = middle, middle, end
            excess = _total(loads.cost, links, dear, middle) - _total(
                loads.cost, links, middle, end
            )
            if excess < 0:
                dear, dear_end, cheap, cheap_end, excess = middle, end, dear, middle, -excess
            moved = 0.0
            if excess > 0.1 * enough:
                wanted = excess / _total(loads.slope, links, cuts[2 * pair], end)
                for user in range(user_start[pair], user_start[pair + 1]):
                    own = loads.by_origin[users[user]]
                    amount = min(wanted - moved, _least(own, links, dear, dear_end))
                    if amount > 0.0:
                        _add(own, links, dear, dear_end, -amount)
                        _add(own, links, cheap, cheap_end, amount)
                        moved += amount
                        if moved >= wanted:
                            break
                if moved == 0.0:
                    continue
                _add_flow(table, loads, links, dear, dear_end, -moved)
                _add_flow(table, loads, links, cheap, cheap_end, moved)
                largest = max(largest, excess)
            busy[kept] = pair
            kept += 1
        count = kept
        if everything and largest <= enough:
            return sweep + 1
    return sweeps


@kernel
def _trace_detour(
    graph: Graph,
    table: CostTable,
    loads: Loads,
    own: Floats,
    tree: Ints,
    link: int,
    mark: Ints,
    visit: int,
    found: Ints,
) -> tuple[int, int]:
    """Write the detour that ends in `link` to ``found[:middle]``, the tree's to ``[middle:end]``.

    Returns (middle, end), or (0, 0) after removing a cycle of flow or a crumb of rounding.
    """
    meeting = graph.head[link]
    node = meeting
    while tree[node] >= 0:
        node = graph.tail[tree[node]]
        mark[node] = visit
    mark[meeting] = visit + 1
    middle = 0
    while True:
        found[middle] = link
        middle += 1
        node = graph.tail[link]
        if mark[node] == visit:
            break
        link = _fullest_link_into(graph, own, node)
        if mark[node] == visit + 1 or link < 0:
            first = 0
            while first < middle - 1 and graph.head[found[first]] != node:
                first += 1
            amount = _least(own, found, first, middle)
            _add(own, found, first, middle, -amount)
            _add_flow(table, loads, found, first, middle, -amount)
            return 0, 0
        mark[node] = visit + 1
    end = middle
    while meeting != node:
        found[end] = tree[meeting]
        meeting = graph.tail[tree[meeting]]
        end += 1
    return middle, end


@kernel
def _shift_origin(
    table: CostTable, loads: Loads, own: Floats, found: Ints, middle: int, end: int
) -> bool:
    """One origin's Newton step from the detour to the tree. True if the detour ran dry."""
    excess = _total(loads.cost, found, 0, middle) - _total(loads.cost, found, middle, end)
    if excess <= 0.0:
        return False
    there = _least(own, found, 0, middle)
    amount = min(there, excess / _total(loads.slope, found, 0, end))
    _add(own, found, 0, middle, -amount)
    _add(own, found, middle, end, amount)
    _add_flow(table, loads, found, 0, middle, -amount)
    _add_flow(table, loads, found, middle, end, amount)
    return amount == there


@inlined
def _fullest_link_into(graph: Graph, own: Floats, node: int) -> int:
    fullest, most = -1, 0.0
    for slot in range(graph.in_start[node], graph.in_start[node + 1]):
        link = graph.in_link[slot]
        if own[link] > most:
            fullest, most = link, own[link]
    return fullest


@inlined
def _total(values: np.ndarray, links: Ints, first: int, stop: int) -> Any:
    total = values[np.uint32(links[first])]
    for index in range(np.uint64(first + 1), np.uint64(stop)):
        total += values[np.uint32(links[index])]
    return total


@inlined
def _least(values: Floats, links: Ints, first: int, stop: int) -> float:
    least = np.inf
    for index in range(first, stop):
        least = min(least, values[np.uint32(links[index])])
        if least == 0.0:
            break
    return least


@inlined
def _add(values: Floats, links: Ints, first: int, stop: int, amount: float) -> None:
    for index in range(np.uint64(first), np.uint64(stop)):
        values[np.uint32(links[index])] += amount


@inlined
def _add_flow(
    table: CostTable, loads: Loads, links: Ints, first: int, stop: int, amount: float
) -> None:
    for index in range(np.uint64(first), np.uint64(stop)):
        link = links[index]
        loads.flow[link] += amount
        loads.cost[link], loads.slope[link], _, _ = link_cost(table, link, loads.flow[link])
