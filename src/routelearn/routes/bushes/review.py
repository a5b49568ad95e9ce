"""Bring a bush up to date: let in the arcs that are gaining, and turn those that are needed.

Each pass is a flat loop over arcs whose branches are rarely taken, since a wrong guess costs the
processor more than an arc does.
"""

from typing import NamedTuple

import numpy as np

from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.sorting import Sorting, sort_by_key
from routelearn.numerics.vectors import Lanes, lanes_where, maximum, minimum, where
from routelearn.routes.bushes.order import ABSENT, DETOUR, TIED
from routelearn.runtime.program import zeros
from routelearn.runtime.steps import Runs

# An absent arc enters once it is to come this near, which is a weight of 2e-9.
_ENTRY_LAG = 20.0
# Mean costs that differ by less than this part are tied but for rounding.
_GAINING = 1e-9
_UNREACHED = 2**30


class Outlook(NamedTuple):
    """What the bushes are laid out for."""

    scores: Runs
    drift: Runs
    """The change of the scores that is expected before the next layout."""
    margin: Runs
    """Routes that stay further behind than this are left out."""
    held: Runs
    """An arc keeps its direction until it is this far behind, lest turning it move flow."""
    penalties: Floats
    """What each status adds to an arc's score."""


class Review(NamedTuple):
    """By node: the best route's score, its drift, and the position. Then a list of arcs."""

    distance: Runs
    trend: Runs
    position: Ints
    arcs: Ints
    sorting: Sorting

    @classmethod
    def on(cls, graph: Graph, width: int) -> "Review":
        nodes = len(graph.through)
        lists = np.empty(nodes, np.int32), np.empty(len(graph.head) + 1, np.int32)
        return cls(zeros(nodes, width), zeros(nodes, width), *lists, Sorting.of(nodes))


@inlined
def reviewed(
    graph: Graph,
    order: Ints,
    status: Ints,
    lanes: int,
    outlook: Outlook,
    passes: int,
    review: Review,
) -> tuple[int, int]:
    """Change `order` and `status` up to `passes` times, for the runs in these `lanes`.

    Returns how many of ``review.arcs`` to keep, and the runs that need another order.
    """
    reached = len(order)
    while order[reached - 1] < 0:
        reached -= 1
    for node in range(len(order)):
        review.position[node] = _UNREACHED
    for index in range(reached):
        review.position[order[index]] = index
    while True:
        measured = changed = False
        while True:
            count = _list_members(graph, order, reached, status, review.arcs)
            if measured:
                break
            _measure(graph, order[0], status, count, outlook, review)
            measured, changed = True, passes > 0 and _let_in(graph, status, lanes, outlook, review)
            if not changed:
                break
        kept, failed, turning = _sift(graph, status, count, lanes, outlook, review)
        if turning and passes:
            sort_by_key(order, reached, 2 * reached, review.sorting)
            for index in range(reached):
                changed |= review.position[order[index]] != index
                review.position[order[index]] = index
        if not changed:
            return kept, failed
        passes -= 1


@inlined
def _list_members(graph: Graph, order: Ints, reached: int, status: Ints, arcs: Ints) -> int:
    """List the arcs that are not absent, in the order of their heads."""
    count = whole(0)
    for index in range(1, reached):
        for arc in range(graph.in_start[order[index]], graph.in_start[order[index] + 1]):
            arcs[count] = arc
            count += _kind(status, arc) != ABSENT
    return count


@inlined
def _measure(
    graph: Graph, source: int, status: Ints, count: int, outlook: Outlook, review: Review
) -> None:
    distance, trend = review.distance, review.trend
    for node in range(len(distance)):
        distance[node], trend[node] = np.inf, 0.0
    distance[source] = 0.0
    for index in range(count):
        arc = review.arcs[index]
        tail, head = graph.tail[arc], graph.head[arc]
        reach = distance[tail] + (outlook.scores[arc] + outlook.penalties[_kind(status, arc)])
        trend[head] = where(reach < distance[head], trend[tail] + outlook.drift[arc], trend[head])
        distance[head] = minimum(reach, distance[head])


@inlined
def _let_in(graph: Graph, status: Ints, lanes: int, outlook: Outlook, review: Review) -> bool:
    """Let in the absent arcs that are gaining on the best routes. Returns whether any."""
    changed = False
    for arc in range(len(status)):
        kind, head = status[arc], graph.head[arc]
        _, behind, closing = _lag_of(graph, arc, kind, outlook, review)
        coming = (behind + closing < _ENTRY_LAG) & (closing < -_GAINING * review.trend[head])
        enters = (lanes_where(coming) & lanes != 0) & (kind == ABSENT)
        if enters and 0 < review.position[head] < _UNREACHED:
            status[arc], changed = DETOUR, True
    return changed


@inlined
def _sift(
    graph: Graph, status: Ints, count: int, lanes: int, outlook: Outlook, review: Review
) -> tuple[int, int, bool]:
    """Keep the listed arcs that go forward and can matter, and give keys for a better order.

    Returns their number, the runs that the order fails, and whether any arc should be turned.
    """
    position, key, margin = review.position, review.sorting.key, outlook.margin
    for node in range(len(position)):
        key[node] = 2 * position[node]
    kept, failed, turning = whole(0), whole(0), False
    for index in range(count):
        arc = review.arcs[index]
        tail, head = graph.tail[arc], graph.head[arc]
        score, behind, closing = _lag_of(graph, arc, _kind(status, arc), outlook, review)
        soon, forward = behind + minimum(closing, 0.0), position[tail] < position[head]
        # Of an arc and its reverse, only one can be less than half its own score behind.
        length = maximum(score, outlook.scores[arc])
        # An arc that only one other leads into, as a link does into a turn, counts with that.
        only = graph.in_start[tail]
        if graph.in_start[tail + 1] == only + 1:
            length += outlook.scores[only]
        needed = soon <= minimum(margin, 0.5 * length)
        review.arcs[kept] = arc
        kept += forward & (lanes_where(soon <= margin) & lanes != 0)
        follows = forward & (lanes_where(needed | (behind <= outlook.held)) & lanes != 0)
        key[head] = max(key[head], key[tail] * follows)
        if lanes_where(needed) & lanes * (not forward) and position[tail] < _UNREACHED:
            failed |= lanes_where(needed & (soon < _ENTRY_LAG)) & lanes
            key[head], turning = max(key[head], 2 * position[tail] + 1), True
    return kept, failed, turning


@inlined
def _lag_of(
    graph: Graph, arc: int, kind: int, outlook: Outlook, review: Review
) -> tuple[Lanes, Lanes, Lanes]:
    """The arc's score, how far its best route is behind, and how that is expected to change."""
    tail, head = graph.tail[arc], graph.head[arc]
    score = outlook.scores[arc] + outlook.penalties[kind]
    behind = review.distance[tail] + score - review.distance[head]
    return score, behind, review.trend[tail] + outlook.drift[arc] - review.trend[head]


@inlined
def _kind(status: Ints, arc: int) -> int:
    return status[arc] if len(status) else TIED
