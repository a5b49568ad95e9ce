"""Stable sorts in linear time, for use inside kernels."""

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, kernel

_DIGIT_BITS = 11
_FEW = 100


@kernel
def grouped(members: Ints, group: Ints, groups: int) -> tuple[Ints, Ints]:
    """Counting sort by ``group[i]``, the group of ``members[i]``: (sorted, each group's start)."""
    start = np.zeros(groups + 2, np.int32)
    for index in range(members.size):
        start[np.uint32(group[index] + 2)] += 1
    for index in range(2, start.size):
        start[index] += start[index - 1]
    result = np.empty_like(members)
    for index in range(members.size):
        slot = np.uint32(group[index] + 1)
        result[np.uint32(start[slot])] = members[index]
        start[slot] += 1
    return result, start[:-1]


@kernel
def sorted_by(members: Ints, key: Floats) -> Ints:
    """`members` in the order of ``key[member]``, with ties left as they are."""
    # Two radix passes on the leading bits leave little for the insertion sort to do.
    digit = np.empty(members.size, np.int32)
    for shift in range(41, 63 if members.size > _FEW else 0, _DIGIT_BITS):
        for index in range(members.size):
            bits = max(bits_from_float(key[np.uint32(members[index])]), 0)
            digit[index] = (bits >> shift) & ((1 << _DIGIT_BITS) - 1)
        members = grouped(members, digit, 1 << _DIGIT_BITS)[0]
    for index in range(1, members.size):
        member, slot = members[index], index
        while slot > 0 and key[np.uint32(members[slot - 1])] > key[np.uint32(member)]:
            members[slot] = members[slot - 1]
            slot -= 1
        members[slot] = member
    return members
