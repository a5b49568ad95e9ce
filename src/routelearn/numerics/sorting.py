"""A stable sort in linear time, for use inside kernels."""

import numpy as np

from routelearn.numerics.arrays import Ints
from routelearn.numerics.compiled import kernel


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
