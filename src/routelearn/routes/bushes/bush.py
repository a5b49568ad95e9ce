"""The subgraphs of several origins, laid out flat for the daily loading.

What cannot matter is left out: links whose best route is far behind, nodes that lead to no
destination and, where no figures per pair are wanted, the bridges, whose flow is fixed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined, kernel
from routelearn.routes.bushes.order import lowest_arrival, reached


class Bushes(NamedTuple):
    """Origin o has the entries ``entry_start[o]:entry_start[o + 1]``, sorted by head.

    Each origin numbers its own nodes in topological order, with its source as 0, and has their
    trips at ``volume[node_start[o]:node_start[o + 1]]``. Beyond a bridge the choice starts
    afresh, so the node there counts as the source too.
    """

    tail: Ints
    head: Ints
    link: Ints
    entry_start: Ints
    volume: Floats
    node_start: Ints
    sink: Ints
    """Each pair's destination, in its origin's numbering. It holds only while bridges are kept."""
    pair_start: Ints
    fixed_flow: Floats
    depth: int
    """The most links that any route has."""


def joined(parts: Sequence[Bushes]) -> Bushes:
    """The bushes of consecutive ranges of origins, as one."""

    def whole(field: str) -> np.ndarray:
        arrays = [getattr(part, field) for part in parts]
        if field.endswith("_start"):
            return np.r_[0, np.cumsum(np.concatenate([np.diff(start) for start in arrays]))]
        return np.concatenate(arrays)

    if len(parts) == 1:
        return parts[0]
    fixed_flow = sum((part.fixed_flow for part in parts[1:]), parts[0].fixed_flow)
    arrays = {field: whole(field) for field in Bushes._fields[:-2]}
    return Bushes(**arrays, fixed_flow=fixed_flow, depth=max(part.depth for part in parts))


@kernel
def lay_out(
    graph: Graph,
    pairs: Pairs,
    order: Ints,
    scores: Floats,
    margin: float,
    drop_bridges: bool,
    first: int,
    stop: int,
) -> Bushes:
    """The bushes of the origins ``first:stop``, holding all routes within `margin` of the best."""
    nodes, origins = graph.through.size, stop - first
    entries = np.empty((3, origins * graph.out_link.size), np.uint32)
    volume = np.empty(origins * nodes)
    entry_start, node_start = np.zeros(origins + 1, np.int64), np.zeros(origins + 1, np.int64)
    pair_start = pairs.start[first : stop + 1] - pairs.start[first]
    sink = np.empty(pair_start[-1], np.uint32)
    fixed_flow = np.zeros(graph.tail.size)
    depth = 0
    for index in range(origins):
        own = slice(pairs.start[first + index], pairs.start[first + index + 1])
        trips = np.zeros(nodes)
        trips[pairs.destination[own]] = pairs.volume[own]
        links = _links_within(graph, reached(order[first + index]), scores, margin)
        links, longest = _leading_to_trips(graph, links, trips)
        depth = max(depth, longest)
        if drop_bridges:
            links = _without_bridges(graph, links, trips, fixed_flow)

        local = np.zeros(nodes, np.uint32)
        entry, count = entry_start[index], 1
        volume[node_start[index]] = 0.0
        for link in links:
            head = np.uint32(graph.head[link])
            count += local[head] == 0
            local[head] = count - 1
            volume[node_start[index] + count - 1] = trips[head]
            entries[0, entry], entries[1, entry] = local[np.uint32(graph.tail[link])], count - 1
            entries[2, entry] = link
            entry += 1
        entry_start[index + 1], node_start[index + 1] = entry, node_start[index] + count
        sink[pair_start[index] : pair_start[index + 1]] = local[pairs.destination[own]]
    used = entries[:, : entry_start[-1]]
    return Bushes(
        used[0].copy(),
        used[1].copy(),
        used[2].copy(),
        entry_start,
        volume[: node_start[-1]].copy(),
        node_start,
        sink,
        pair_start,
        fixed_flow,
        depth,
    )


@kernel
def _links_within(graph: Graph, nodes: Ints, scores: Floats, margin: float) -> Ints:
    """The forward links that reach their head within `margin` of the best way, sorted by head."""
    distance = np.full(graph.through.size, np.inf)
    distance[nodes[0]] = 0.0
    links = np.empty(graph.out_link.size + 1, np.uint32)
    count = np.uint32(0)
    for node in nodes[1:]:
        best = lowest_arrival(graph, scores, distance, node)
        for slot in range(graph.in_start[node], graph.in_start[node + 1]):
            link = np.uint32(graph.in_link[slot])
            links[count] = link
            count += distance[np.uint32(graph.tail[link])] + scores[link] <= best + margin
        if graph.through[node]:
            distance[node] = best
    return links[:count]


@kernel
def _leading_to_trips(graph: Graph, links: Ints, trips: Floats) -> tuple[Ints, int]:
    """Those of `links` that lie on a route to a destination, and the longest route's length."""
    # Links from a node to the farthest destination, plus one; 0 where none can be reached.
    height = (trips > 0).astype(np.int32)
    kept = links.size
    for index in range(links.size - 1, -1, -1):
        link = links[index]
        tail, above = np.uint32(graph.tail[link]), height[np.uint32(graph.head[link])]
        useful = above > 0
        height[tail] = max(height[tail], above + useful)
        links[kept - 1] = link
        kept -= useful
    return links[kept:], height.max() - 1


@kernel
def _without_bridges(graph: Graph, links: Ints, trips: Floats, fixed_flow: Floats) -> Ints:
    """Drop the bridges, add their flow to `fixed_flow`, and move their `trips` to their tails.

    The first link into each node forms a tree. Every other link marks both its ends with a
    hash, and a tree link is a bridge if the marks below it cancel.
    """
    marks = np.zeros(trips.size, np.uint64)
    below = trips.copy()
    kept = links.size
    for index in range(links.size - 1, -1, -1):
        link = links[index]
        tail, head = np.uint32(graph.tail[link]), np.uint32(graph.head[link])
        if index > 0 and graph.head[links[index - 1]] == head:
            mark = _hashed(link)
            marks[head] ^= mark
            marks[tail] ^= mark
        else:
            marks[tail] ^= marks[head]
            below[tail] += below[head]
            if marks[head] == 0:
                fixed_flow[link] += below[head]
                trips[tail] += below[head]
                continue
        kept -= 1
        links[kept] = link
    return links[kept:]


@inlined
def _hashed(number: int) -> np.uint64:
    mixed = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
