"""Stable sorts of whole numbers by their keys, for use inside steps."""

from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, inlined


class Sorting(NamedTuple):
    """Scratch. To sort the items 0 to n - 1, each `key` must be below 2n + 2."""

    key: Ints
    counts: Ints
    spare: Ints

    @classmethod
    def of(cls, items: int) -> "Sorting":
        return cls(*np.empty((3, 2 * items + 3), np.int32))


@inlined
def sort_by_key(items: Ints, count: int, keys: int, sorting: Sorting) -> None:
    """Sort ``items[:count]`` in place by ``sorting.key[item]``, which is below `keys`."""
    key, counts, spare = sorting
    for slot in range(keys + 1):
        counts[slot] = 0
    for index in range(count):
        spare[index] = items[index]
        counts[key[items[index]] + 1] += 1
    for slot in range(keys):
        counts[slot + 1] += counts[slot]
    for index in range(count):
        items[counts[key[spare[index]]]] = spare[index]
        counts[key[spare[index]]] += 1


@inlined
def sort_by_value(items: Ints, count: int, values: Floats, sorting: Sorting) -> None:
    """The same by ``values[item]``, none of which is negative: a radix sort of their bits."""
    bits = 1
    while bits < 11 and 2 << bits <= 2 * len(values):
        bits += 1
    for shift in range(0, 63, bits):
        for item in range(len(values)):
            sorting.key[item] = bits_from_float(values[item]) >> shift & (1 << bits) - 1
        sort_by_key(items, count, 1 << bits, sorting)
