"""Bring each bush's order up to date, and lay the bush out flat for the daily loading.

What cannot matter is left out: arcs whose best route is far behind, nodes that lead to no
destination and, where no figures per pair are wanted, the bridges, whose flow is fixed.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.random import hashed
from routelearn.numerics.simd import LN2
from routelearn.numerics.vectors import lanes_where, minimum, where
from routelearn.routes.bushes.arcs import Arcs
from routelearn.routes.bushes.flat import ARC, HEAD, SLOT, TAIL, Layout
from routelearn.routes.bushes.order import ABSENT, ADMITTED, DETOUR, TIED
from routelearn.runtime.program import zeros
from routelearn.runtime.steps import Runs, step

HANDICAP = 36
"""In halvings of its weight, how far each arc that is not `TIED` begins behind: 1.5e-11."""
ENTRY = 7
"""What is left of that for an arc that is `ADMITTED`: a weight of about 1%."""

# An absent arc enters once it is to come this near, which is a weight of 2e-9.
_IN_SIGHT = 20.0
# Mean costs that differ by less than this part are tied but for rounding.
_GAINING = 1e-9
# To be admitted, an arc must save this part of the cost of the way to its head.
_SAVING = 1e-4
# A nearer arc would take over at once if it were admitted, and soon gets in by itself.
_FAR = (HANDICAP - ENTRY + 3) * LN2
_UNREACHED = 2**30


class Rows(NamedTuple):
    """A row is the bush of one `origin`, for the runs whose bits are set in `lanes`."""

    origin: Ints
    lanes: Ints
    order: Ints


class Outlook(NamedTuple):
    """What the bushes are laid out for."""

    scores: Runs
    drift: Runs
    """The change of the scores that is expected before the next layout."""
    margin: Runs
    """Routes that stay further behind than this are left out."""
    held: Runs
    """An arc keeps its direction until it is this far behind, lest turning it move flow."""
    admitting: Ints
    """Holds 1 if arcs that have become cheaper than those in use are to be `ADMITTED`."""


class _Scratch(NamedTuple):
    distance: Runs
    trend: Runs
    position: Ints
    key: Ints
    counts: Ints
    kept: Ints
    trips: Floats
    below: Floats
    marks: Ints


def lay_out(
    arcs: Arcs, rows: Rows, status: Ints, outlook: Outlook, passes: int, sink: Ints
) -> tuple[Layout, Ints, int]:
    """The layout of `rows`, each row's runs that need another order, and the longest route.

    Up to `passes` times, arcs are turned and admitted, in `rows.order` and `status`. Bridges are
    kept if there is an array `sink` to fill.
    """
    (count, nodes), size, width = rows.order.shape, len(arcs.link), len(outlook.margin)
    serves = zeros(count, width)
    serves[:] = rows.lanes[:, None] >> np.arange(width) & 1
    layout = Layout(
        np.empty((count * size, 4), np.uint32),
        np.zeros(count + 1, np.int64),
        np.empty((count * nodes, 1)),
        np.zeros(count + 1, np.int64),
        sink,
        arcs.pairs.start[rows.origin[:, None] + np.arange(2)],
        serves,
        zeros(size, width),
    )
    lists = np.empty((4, max(2 * nodes, size) + 2), np.int32)
    scratch = _Scratch._make(
        [*zeros(2, nodes, width), *lists, *np.empty((2, nodes)), np.empty(nodes, np.uint64)]
    )
    conflicts = np.zeros(count, np.int64)
    inputs = arcs.graph, arcs.pairs, rows, status, outlook, passes
    depth = _lay_out(*inputs, layout, conflicts, scratch)()
    entries, volume = (
        layout.entries[: layout.entry_start[-1]],
        layout.volume[: layout.node_start[-1]],
    )
    layout = layout._replace(entries=entries.copy(), volume=volume.copy())
    return layout, conflicts, depth


@step
def _lay_out(
    graph: Graph,
    pairs: Pairs,
    rows: Rows,
    status: Ints,
    outlook: Outlook,
    passes: int,
    layout: Layout,
    conflicts: Ints,
    scratch: _Scratch,
) -> int:
    depth, trips, local, kept = 0, scratch.trips, scratch.key, scratch.kept
    for row in range(len(rows.origin)):
        origin, order = rows.origin[row], rows.order[row]
        own, reached = status[origin], len(order)
        while order[reached - 1] < 0:
            reached -= 1
        for left in range(passes, -1, -1):
            stop, changed, conflicts[row] = _review(
                graph, order, reached, own, rows.lanes[row], outlook, left > 0, scratch
            )
            if not changed:
                break
            _sort_by_key(order, reached, scratch)
        for node in range(len(order)):
            trips[node] = 0.0
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            trips[pairs.destination[pair]] = pairs.volume[pair]
        first, longest = _leading_to_trips(graph, stop, scratch)
        depth = max(depth, longest)
        if not len(layout.sink):
            first = _without_bridges(graph, first, stop, layout.serves[row], layout, scratch)

        for node in range(len(order)):
            local[node] = 0
        entry, start, count = layout.entry_start[row], layout.node_start[row], 1
        layout.volume[start] = 0.0
        for index in range(first, stop):
            arc = kept[index]
            head = graph.head[arc]
            count += local[head] == 0
            local[head] = count - 1
            layout.volume[start + count - 1] = trips[head]
            fields = layout.entries[entry]
            fields[TAIL], fields[HEAD], fields[ARC] = local[graph.tail[arc]], count - 1, arc
            fields[SLOT] = arc + len(own) * own[arc] if len(own) else arc
            entry += 1
        layout.entry_start[row + 1], layout.node_start[row + 1] = entry, start + count
        if len(layout.sink):
            for pair in range(pairs.start[origin], pairs.start[origin + 1]):
                layout.sink[pair] = local[pairs.destination[pair]]
    return depth


@inlined
def _review(
    graph: Graph,
    order: Ints,
    reached: int,
    status: Ints,
    lanes: int,
    outlook: Outlook,
    may_change: bool,
    scratch: _Scratch,
) -> tuple[int, bool, int]:
    """List the arcs to keep, and give the nodes keys for a better order.

    Returns their number, whether the bush has changed, and the runs that it fails.
    """
    distance, trend, position, key = scratch.distance, scratch.trend, scratch.position, scratch.key
    scores, drift, margin, held, admitting = outlook
    for node in range(len(order)):
        position[node], distance[node], trend[node] = _UNREACHED, np.inf, 0.0
    for index in range(reached):
        position[order[index]], key[order[index]] = index, 2 * index
    distance[order[0]] = 0.0
    for index in range(1, reached):
        node, best, along = order[index], np.inf, 0.0
        for arc in range(graph.in_start[node], graph.in_start[node + 1]):
            kind, tail = status[arc] if len(status) else TIED, graph.tail[arc]
            if kind != ABSENT:
                reach = distance[tail] + (scores[arc] + _handicap(kind))
                along = where(reach < best, trend[tail] + drift[arc], along)
                best = minimum(reach, best)
        distance[node], trend[node] = best, along

    count, changed, failed = 0, False, 0
    for index in range(1, reached):
        node = order[index]
        for arc in range(graph.in_start[node], graph.in_start[node + 1]):
            kind, tail = status[arc] if len(status) else TIED, graph.tail[arc]
            own = scores[arc] + _handicap(kind)
            behind = distance[tail] + own - distance[node]
            closing = trend[tail] + drift[arc] - trend[node]
            soon = behind + minimum(closing, 0.0)
            if admitting[0] and may_change and kind != TIED and kind != ADMITTED:
                saves = (closing < -_SAVING * trend[node]) & (behind > _FAR) & (behind < np.inf)
                if lanes_where(saves) & lanes == lanes:
                    kind = status[arc] = ADMITTED
                    changed = True
            if kind == ABSENT:
                coming = (soon < _IN_SIGHT) & (closing < -_GAINING * trend[node])
                if not (may_change and lanes_where(coming) & lanes):
                    continue
                status[arc], changed = DETOUR, True
            # Of an arc and its reverse, only one can be less than half its own score behind.
            needed = soon <= minimum(margin, 0.5 * own)
            if position[tail] < index:
                scratch.kept[count] = arc
                count += (lanes_where(soon <= margin) & lanes) != 0
                if lanes_where(needed | (behind <= held)) & lanes:
                    key[node] = max(key[node], key[tail])
            elif position[tail] < _UNREACHED and lanes_where(needed) & lanes:
                failed |= lanes_where(needed & (soon < _IN_SIGHT)) & lanes
                key[node], changed = max(key[node], 2 * position[tail] + 1), may_change
    return count, changed, failed


@inlined
def _handicap(kind: int) -> float:
    return 0.0 if kind == TIED else ENTRY * LN2 if kind == ADMITTED else HANDICAP * LN2


@inlined
def _sort_by_key(order: Ints, reached: int, scratch: _Scratch) -> None:
    """A stable counting sort, in place."""
    key, counts, earlier = scratch.key, scratch.counts, scratch.position
    for slot in range(2 * reached + 1):
        counts[slot] = 0
    for index in range(reached):
        earlier[index] = order[index]
        counts[key[order[index]] + 1] += 1
    for slot in range(2 * reached):
        counts[slot + 1] += counts[slot]
    for index in range(reached):
        order[counts[key[earlier[index]]]] = earlier[index]
        counts[key[earlier[index]]] += 1


@inlined
def _leading_to_trips(graph: Graph, stop: int, scratch: _Scratch) -> tuple[int, int]:
    """Keep the arcs that lead to a destination. Returns their start, and the longest route."""
    # Arcs from a node to the farthest destination, plus one; 0 where none can be reached.
    height, kept = scratch.counts, scratch.kept
    for node in range(len(scratch.trips)):
        height[node] = scratch.trips[node] > 0
    first, longest = stop, 0
    for index in range(stop - 1, -1, -1):
        arc = kept[index]
        tail, above = graph.tail[arc], height[graph.head[arc]]
        height[tail], longest = max(height[tail], above + (above > 0)), max(longest, above)
        kept[first - 1] = arc
        first -= above > 0
    return first, longest


@inlined
def _without_bridges(
    graph: Graph, first: int, stop: int, serves: Runs, layout: Layout, scratch: _Scratch
) -> int:
    """Drop the bridges, add their flow to the fixed flow, and move their trips to their tails.

    The first arc into each node forms a tree. Every other arc marks both its ends with a hash,
    and a tree arc is a bridge if the marks below it cancel.
    """
    kept, trips, below, marks = scratch.kept, scratch.trips, scratch.below, scratch.marks
    for node in range(len(trips)):
        marks[node], below[node] = 0, trips[node]
    start = stop
    for index in range(stop - 1, first - 1, -1):
        arc = kept[index]
        tail, head = graph.tail[arc], graph.head[arc]
        if index > first and graph.head[kept[index - 1]] == head:
            mark = hashed(0, arc)
            marks[head] ^= mark
            marks[tail] ^= mark
        else:
            marks[tail] ^= marks[head]
            below[tail] += below[head]
            if marks[head] == 0:
                layout.fixed_flow[arc] += below[head] * serves
                trips[tail] += below[head]
                continue
        start -= 1
        kept[start] = arc
    return start
