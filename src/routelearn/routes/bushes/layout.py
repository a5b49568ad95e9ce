"""Lay each bush out flat for the daily loading, after its review.

What cannot matter is left out: arcs whose best route is far behind, nodes that lead to no
destination and, where no figures per pair are wanted, the bridges, whose flow is fixed.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.random import hashed
from routelearn.routes.bushes.arcs import Arcs
from routelearn.routes.bushes.flat import ARC, HEAD, SLOT, TAIL, Layout, slot_of
from routelearn.routes.bushes.review import Outlook, Review, reviewed
from routelearn.runtime.program import zeros
from routelearn.runtime.steps import Runs, step


class Rows(NamedTuple):
    """A row is the bush of one `origin`, for the runs whose bits are set in `lanes`."""

    origin: Ints
    lanes: Ints
    order: Ints


class _Scratch(NamedTuple):
    """By node."""

    trips: Floats
    below: Floats
    marks: Ints
    number: Ints


def lay_out(
    arcs: Arcs,
    rows: Rows,
    chosen: Ints,
    status: Ints,
    outlook: Outlook,
    passes: int,
    dividing: bool,
    sink: Ints,
) -> tuple[Layout, Ints, int]:
    """The layout of the `chosen` rows, the runs that each fails, and the longest route.

    Up to `passes` times, arcs are turned and admitted, in `rows.order` and `status`. If
    `dividing`, a row of several runs that still fails some is left empty. Bridges are kept if there
    is a `sink` to fill.
    """
    count, nodes, size = len(chosen), rows.order.shape[1], len(arcs.link)
    width = len(outlook.margin)
    serves = zeros(count, width)
    serves[:] = rows.lanes[chosen, None] >> np.arange(width) & 1
    # Only the pages that are written take up memory.
    layout = Layout(
        np.empty((count * size, 4), np.uint32),
        np.zeros(count + 1, np.int64),
        np.empty((count * nodes, 1)),
        np.zeros(count + 1, np.int64),
        sink,
        arcs.pairs.start[rows.origin[chosen, None] + np.arange(2)],
        serves,
        zeros(size, width),
    )
    scratch = _Scratch._make(
        [*np.empty((2, nodes)), np.empty(nodes, np.uint64), np.empty(nodes, np.int32)]
    )
    conflicts, review = np.zeros(count, np.int64), Review.on(arcs.graph, width)
    inputs = arcs.graph, arcs.pairs, rows, chosen, status, outlook, passes, dividing
    depth = _lay_out(*inputs, layout, conflicts, review, scratch)()
    entries = layout.entries[: layout.entry_start[-1]]
    volume = layout.volume[: layout.node_start[-1]]
    return layout._replace(entries=entries, volume=volume), conflicts, depth


@step
def _lay_out(
    graph: Graph,
    pairs: Pairs,
    rows: Rows,
    chosen: Ints,
    status: Ints,
    outlook: Outlook,
    passes: int,
    dividing: int,
    layout: Layout,
    conflicts: Ints,
    review: Review,
    scratch: _Scratch,
) -> int:
    depth, trips, local, kept = 0, scratch.trips, scratch.number, review.arcs
    for row in range(len(chosen)):
        origin, lanes = rows.origin[chosen[row]], rows.lanes[chosen[row]]
        order, of_origin = rows.order[chosen[row]], status[origin]
        stop, failed = reviewed(graph, order, of_origin, lanes, outlook, passes, review)
        if dividing and passes and failed and lanes & (lanes - 1):
            stop, conflicts[row] = 0, failed
        for node in range(len(trips)):
            trips[node] = 0.0
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            trips[pairs.destination[pair]] = pairs.volume[pair]
        first, longest = _leading_to_trips(graph, kept, stop, scratch)
        depth = max(depth, longest)
        if not len(layout.sink):
            first = _without_bridges(graph, kept, first, stop, layout.serves[row], layout, scratch)

        for node in range(len(local)):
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
            fields[SLOT] = slot_of(arc, of_origin[arc], len(of_origin)) if len(of_origin) else arc
            entry += 1
        layout.entry_start[row + 1], layout.node_start[row + 1] = entry, start + count
        if len(layout.sink):
            for pair in range(pairs.start[origin], pairs.start[origin + 1]):
                layout.sink[pair] = local[pairs.destination[pair]]
    return depth


@inlined
def _leading_to_trips(graph: Graph, kept: Ints, stop: int, scratch: _Scratch) -> tuple[int, int]:
    """Keep the arcs that lead to a destination. Returns their start, and the longest route."""
    # Arcs from a node to the farthest destination, plus one; 0 where none can be reached.
    height = scratch.number
    for node in range(len(height)):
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
    graph: Graph, kept: Ints, first: int, stop: int, serves: Runs, layout: Layout, scratch: _Scratch
) -> int:
    """Drop the bridges, add their flow to the fixed flow, and move their trips to their tails.

    The first arc into each node forms a tree. Every other arc marks both its ends with a hash,
    and a tree arc is a bridge if the marks below it cancel.
    """
    trips, below, marks, _ = scratch
    for node in range(len(trips)):
        marks[node], below[node] = 0, trips[node]
    start = whole(stop)
    for index in range(stop - 1, first - 1, -1):
        arc, bridge = kept[index], False
        tail, head = graph.tail[arc], graph.head[arc]
        if index > first and graph.head[kept[index - 1]] == head:
            mark = hashed(0, arc)
            marks[head] ^= mark
            marks[tail] ^= mark
        else:
            # No branch on whether it is a bridge, which could not be predicted.
            bridge = marks[head] == 0
            marks[tail] ^= marks[head]
            below[tail] += below[head]
            layout.fixed_flow[arc] += below[head] * bridge * serves
            trips[tail] += below[head] * bridge
        kept[start - 1] = arc
        start -= not bridge
    return start
