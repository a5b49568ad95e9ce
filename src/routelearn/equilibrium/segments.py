"""A list of pairs of alternative segments, and how flow moves between the two of a pair."""

from typing import NamedTuple

import numpy as np

from routelearn.game.delay import CostTable, link_cost
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.numerics.vectors import minimum

# A step that turns more than this part of a cost difference round is taken back in part.
_OVERSHOOT = 0.25
_MOST_RETREATS = 60
# For a change of flow below this part, the slope gives the new cost until it is next worked out.
_LINEAR = 1e-3


PAIRS, USERS, SKIPPED = range(3)
"""The entries of `SegmentPairs.counts`."""


class Loads(NamedTuple):
    """The flow by (origin, link), with a row for each class's origins, and each link's totals."""

    table: CostTable
    by_origin: Floats
    flow: Floats
    cost: Floats
    slope: Floats


class SegmentPairs(NamedTuple):
    """Pair p has the segments ``links[cuts[2p]:cuts[2p + 1]]`` and ``[cuts[2p + 1]:cuts[2p + 2]]``.

    Its class pays `offset` more on the first than the links' costs say. The origins that use it
    are a chain: ``row[user]``, from ``user = first_user[p]`` along `next_user` to -1. `keys` and
    `pair_of_key` are a hash table of the pairs.
    """

    links: Ints
    cuts: Ints
    offset: Floats
    first_user: Ints
    next_user: Ints
    row: Ints
    keys: Ints
    pair_of_key: Ints
    counts: Ints

    @classmethod
    def with_room(cls, size: int, nodes: int) -> "SegmentPairs":
        """An empty list for up to `size` pairs, which is a power of 2."""
        links, next_user, row = np.empty((3, 64 * size + 4 * nodes), np.int32)
        cuts, keys = np.zeros((2, 2 * size), np.int64)
        first_user, pair_of_key = np.empty((2, 2 * size), np.int32)
        counts = np.zeros(3, np.int64)
        return cls(
            links, cuts, np.empty(size), first_user, next_user, row, keys, pair_of_key, counts
        )


@inlined
def excess_of(loads: Loads, segments: SegmentPairs, pair: int) -> float:
    """How much more the pair's first segment costs than its second."""
    links, cuts = segments.links, segments.cuts
    first = total(loads.cost, links, cuts[2 * pair], cuts[2 * pair + 1])
    second = total(loads.cost, links, cuts[2 * pair + 1], cuts[2 * pair + 2])
    return first - second + segments.offset[pair]


@inlined
def move(loads: Loads, segments: SegmentPairs, pair: int, wanted: float) -> float:
    """Move up to `wanted` from the first segment to the second, or back. Returns how much moved."""
    links, cuts, back = segments.links, segments.cuts, int(wanted < 0.0)
    first, middle, end = cuts[2 * pair], cuts[2 * pair + 1], cuts[2 * pair + 2]
    sign, left, moved, user = 1.0 - 2.0 * back, abs(wanted), 0.0, segments.first_user[pair]
    while user >= 0 and left > 0.0:
        origin_flow = loads.by_origin[segments.row[user]]
        amount = minimum(
            left, least(origin_flow, links, cuts[2 * pair + back], cuts[2 * pair + back + 1])
        )
        if amount > 0.0:
            for index in range(first, end):
                origin_flow[links[index]] += -sign * amount if index < middle else sign * amount
            left -= amount
            moved += sign * amount
        user = segments.next_user[user]
    if moved != 0.0:
        for index in range(first, end):
            _add_flow(loads, links[index], -moved if index < middle else moved)
    return moved if left > 0.0 else wanted


@inlined
def total(values: Floats, links: Ints, first: int, stop: int) -> float:
    """The sum of `values` on ``links[first:stop]``."""
    result = 0.0
    for index in range(first, stop):
        result += values[links[index]]
    return result


@inlined
def least(values: Floats, links: Ints, first: int, stop: int) -> float:
    """The least of `values`, none of which is negative, on ``links[first:stop]``."""
    result = np.inf
    for index in range(first, stop):
        result = minimum(result, values[links[index]])
        if result == 0.0:
            break
    return result


@inlined
def level(loads: Loads, segments: SegmentPairs, pair: int, excess: float) -> float:
    """A Newton step. Returns how much moved, and the negative of that if the dear side ran dry.

    A delay that is flat below capacity and steep above it would send plain steps to and fro. So
    one that overshoots is followed by more, within the bracket of the root.
    """
    first, end = segments.cuts[2 * pair], segments.cuts[2 * pair + 2]
    sign = 1.0 if excess > 0.0 else -1.0
    moved, short, far, now, dry = 0.0, 0.0, np.inf, abs(excess), False
    for attempt in range(_MOST_RETREATS):
        aim = moved + now / total(loads.slope, segments.links, first, end)
        if attempt and not short < aim < far:
            aim = 0.5 * (short + far)
        wanted = sign * (aim - moved)
        change = move(loads, segments, pair, wanted)
        moved, dry = moved + sign * change, change != wanted
        if change == 0.0:
            break
        before, now = now, sign * excess_of(loads, segments, pair)
        if now == before or (
            now >= -_OVERSHOOT * abs(excess) and (attempt == 0 or now <= 0.5 * abs(excess))
        ):
            break
        short, far = (moved, far) if now > 0.0 else (short, moved)
    return -moved if dry else moved


@inlined
def _add_flow(loads: Loads, link: int, amount: float) -> None:
    loads.flow[link] += amount
    if abs(amount) < _LINEAR * loads.flow[link]:
        loads.cost[link] += loads.slope[link] * amount
    else:
        loads.cost[link], loads.slope[link], _, _ = link_cost(
            loads.table, whole(link), loads.flow[link]
        )


@inlined
def remove(loads: Loads, origin_flow: Floats, links: Ints, first: int, stop: int) -> None:
    """Take as much as there is of the `origin_flow` off ``links[first:stop]``."""
    amount = least(origin_flow, links, first, stop)
    for index in range(first, stop):
        origin_flow[links[index]] -= amount
        _add_flow(loads, links[index], -amount)


@inlined
def enter(segments: SegmentPairs, key: int, nodes: int) -> None:
    """List the pair and the user that stand in the next places, if there is room for more."""
    keys, counts = segments.keys, segments.counts
    pair, user, slot = counts[PAIRS], counts[USERS], (key >> 1) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    full = pair + 2 >= len(segments.offset) or segments.cuts[2 * pair + 2] + 2 * nodes > len(
        segments.links
    )
    if user + 1 == len(segments.row) or (full and keys[slot] == 0):
        counts[SKIPPED] += 1
        return
    if keys[slot] == 0:
        keys[slot], segments.pair_of_key[slot] = key, pair
        counts[PAIRS] += 1
    else:
        known = segments.pair_of_key[slot]
        segments.next_user[user], segments.first_user[known] = segments.first_user[known], user
    counts[USERS] += 1
