"""Newton steps on pairs of alternative segments.

A link that carries an origin's flow but is not in its shortest tree ends a detour. Following
the flow back to the tree gives two segments with the same ends, and flow moves to the cheaper
one. Many origins share the same few pairs, so balancing them again and again costs far less
than one round of shortest paths. After Bar-Gera, *Traffic assignment by paired alternative
segments*, and Xie and Xie, *New insights and improvements of using paired alternative segments
for traffic assignment*.
"""

from typing import NamedTuple

import numpy as np

from routelearn.equilibrium.segments import (
    PAIRS,
    USERS,
    Loads,
    SegmentPairs,
    enter,
    excess_of,
    least,
    level,
    remove,
    total,
)
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.random import hashed
from routelearn.numerics.vectors import minimum
from routelearn.runtime.steps import step

_SHIFTS_PER_DETOUR = 8
# Users are sought for this many times the flow that a Newton step would move.
_RESERVE = 4.0


class Travellers(NamedTuple):
    """A class: its open links, trees, `extra` cost per link, and first row of `Loads.by_origin`."""

    graph: Graph
    via: Ints
    extra: Floats
    first_row: int


class OriginSearch(NamedTuple):
    """For `find_origins`: segments, the flow that is sought on each, and scratch.

    The `probes` of a segment are its emptiest link and its two ends.
    """

    sides: Ints
    needed: Floats
    probes: Ints
    likely: Ints

    @classmethod
    def among(cls, pairs: int) -> "OriginSearch":
        sides, likely = np.empty((2, pairs + 1), np.int32)
        return cls(sides, np.empty(pairs), np.empty((pairs, 3), np.uint32), likely)


@step
def shift_detours(
    loads: Loads,
    segments: SegmentPairs,
    travellers: Travellers,
    marks: Ints,
    lost: Floats,
    first: int,
    stop: int,
) -> None:
    """Move flow from each detour of the origins ``first:stop`` to the tree, and list the pairs.

    Adds to ``lost[0]`` what the detours cost over the trees. `marks` is scratch, of 3 × nodes.
    """
    graph, links, cuts, counts = travellers.graph, segments.links, segments.cuts, segments.counts
    for node in range(marks.shape[1]):
        marks[0, node] = 0
    visit = 0
    for origin in range(first, stop):
        row = travellers.first_row + origin
        origin_flow, via = loads.by_origin[row], travellers.via[origin]
        for link in range(len(origin_flow)):
            if (origin_flow[link] == 0.0) | (via[graph.head[link]] == link):
                continue
            for _ in range(_SHIFTS_PER_DETOUR):
                visit += 2
                pair, user = counts[PAIRS], counts[USERS]
                if _trace(graph, loads, segments, origin_flow, via, link, marks, visit):
                    key, offset = hashed(0, -2 - travellers.first_row), 0.0
                    for index in range(cuts[2 * pair], cuts[2 * pair + 2]):
                        side = 1.0 if index < cuts[2 * pair + 1] else -1.0
                        offset += side * travellers.extra[links[index]]
                        key ^= hashed(0, whole(links[index]))
                    segments.offset[pair], segments.first_user[pair] = offset, user
                    segments.row[user], segments.next_user[user] = row, -1
                    excess = excess_of(loads, segments, pair)
                    lost[0] += origin_flow[link] * max(excess, 0.0)
                    ran_dry = excess > 0.0 and level(loads, segments, pair, excess) < 0.0
                    enter(segments, whole(key >> np.uint64(1)) | 1, marks.shape[1])
                    if not ran_dry:
                        break
                if origin_flow[link] == 0.0:
                    break


@step
def balance(loads: Loads, segments: SegmentPairs, busy: Ints, sweeps: int, enough: float) -> int:
    """Sweep Newton steps over the `busy` pairs, until no difference above `enough` can be cut.

    Returns how many are still busy, which come first: the others are empty on the dear side.
    It is 0 once they are level.
    """
    count = len(busy)
    for _ in range(sweeps):
        kept, largest = 0, 0.0
        for turn in range(count):
            pair = busy[turn]
            excess = excess_of(loads, segments, pair)
            if abs(excess) > 0.1 * enough:
                if level(loads, segments, pair, excess) == 0.0:
                    continue
                largest = max(largest, abs(excess))
            busy[kept] = pair
            kept += 1
        count = kept
        if largest <= enough:
            return 0
    return count


@step
def find_origins(
    loads: Loads,
    segments: SegmentPairs,
    search: OriginSearch,
    enough: float,
    rows: Ints,
    free: Ints,
    halves: int,
) -> None:
    """Find more origins for the pairs of segments whose listed ones have left the dear side.

    Each class has the rows ``rows[c]:rows[c + 1]``. The even pairs and the odd ones each have
    their next `free` place for a user, so they can be done apart: `halves` has a bit for each.
    """
    links, cuts, counts = segments.links, segments.cuts, segments.counts
    sides, needed, probes, likely = search
    last_free = len(segments.row) - counts[PAIRS] - 3  # Beyond it a row's users may not all fit.
    for index in range(len(rows) - 1):
        count = 0
        for pair in range(counts[PAIRS]):
            if not halves >> (pair & 1) & 1:
                continue
            user, excess = segments.first_user[pair], excess_of(loads, segments, pair)
            if abs(excess) <= enough or not rows[index] <= segments.row[user] < rows[index + 1]:
                continue
            side = 2 * pair + (excess < 0.0)
            first, stop = cuts[side], cuts[side + 1]
            while (
                user >= 0 and least(loads.by_origin[segments.row[user]], links, first, stop) == 0.0
            ):
                user = segments.next_user[user]
            probe = links[first]
            for place in range(first, stop):
                probe = links[place] if loads.flow[links[place]] < loads.flow[probe] else probe
            if user < 0 and loads.flow[probe] > 0.0:
                slope = total(loads.slope, links, cuts[2 * pair], cuts[2 * pair + 2])
                sides[count], needed[count] = side, _RESERVE * abs(excess) / slope
                probes[count, 0], probes[count, 1] = probe, links[first]
                probes[count, 2] = links[stop - 1]
                count += 1
        for row in range(rows[index], rows[index + 1]):
            origin_flow, found = loads.by_origin[row], whole(0)
            with_room = (free[0] < last_free) + 2 * (free[1] < last_free)
            for turn in range(count):  # No branch here: it could not be predicted.
                likely[found], ends = turn, origin_flow[probes[turn, 1]]
                ends = minimum(ends, origin_flow[probes[turn, 2]])
                found += minimum(ends, origin_flow[probes[turn, 0]]) > 0.0
            for place in range(found - 1, -1, -1):
                turn = likely[place]
                side = sides[turn]
                there = least(origin_flow, links, cuts[side], cuts[side + 1])
                pair = side >> 1
                if there > 0.0 and with_room >> (pair & 1) & 1:
                    user = free[pair & 1]
                    segments.row[user], free[pair & 1] = row, user + 2
                    segments.next_user[user] = segments.first_user[pair]
                    segments.first_user[pair] = user
                    needed[turn] -= there
                if needed[turn] <= 0.0:
                    count -= 1
                    sides[turn], needed[turn] = sides[count], needed[count]
                    for probe in range(3):
                        probes[turn, probe] = probes[count, probe]


@inlined
def _trace(
    graph: Graph,
    loads: Loads,
    segments: SegmentPairs,
    origin_flow: Floats,
    via: Ints,
    link: int,
    marks: Ints,
    visit: int,
) -> bool:
    """Write the detour that ends in `link`, and the tree's way, in the place of the next pair.

    Both are followed back in turn until they meet. False if a cycle of flow, or a crumb that
    rounding has left, was met and removed instead.
    """
    links, cuts, pair = segments.links, segments.cuts, segments.counts[PAIRS]
    mark, place, branch = marks[0], marks[1], marks[2]
    first = cuts[2 * pair]
    on_tree = on_flow = graph.head[link]
    mark[on_flow], place[on_flow] = visit, 0
    along_flow, along_tree = 0, 0
    while True:
        if link >= 0:
            links[first + along_flow] = link
            along_flow += 1
            on_flow = graph.tail[link]
            if mark[on_flow] == visit + 1:
                along_tree = place[on_flow]
                break
            if mark[on_flow] == visit:
                remove(loads, origin_flow, links, first + place[on_flow], first + along_flow)
                return False
            mark[on_flow], place[on_flow] = visit, along_flow
            link, most = -1, 0.0
            for slot in range(graph.in_start[on_flow], graph.in_start[on_flow + 1]):
                if origin_flow[graph.in_link[slot]] > most:
                    link, most = graph.in_link[slot], origin_flow[graph.in_link[slot]]
        if via[on_tree] >= 0:
            branch[along_tree] = via[on_tree]
            along_tree += 1
            on_tree = graph.tail[via[on_tree]]
            if mark[on_tree] == visit:
                along_flow = place[on_tree]
                break
            mark[on_tree], place[on_tree] = visit + 1, along_tree
        elif link < 0:
            remove(loads, origin_flow, links, first + along_flow - 1, first + along_flow)
            return False
    for index in range(along_tree):
        links[first + along_flow + index] = branch[index]
    cuts[2 * pair + 1], cuts[2 * pair + 2] = first + along_flow, first + along_flow + along_tree
    return True
