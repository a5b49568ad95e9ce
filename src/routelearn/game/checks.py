"""Checks on columns of numbers that name the first row at fault."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints

Place = Callable[[int], str]
"""Says where row i came from, such as "net.tntp, line 12"."""


def non_negative(name: str, values: ArrayLike, place: Place) -> Floats:
    """A fresh float array of `values`, all of which must be finite and at least 0."""
    try:
        column = np.array(values, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be given as numbers ({error}).") from error
    bad = np.flatnonzero(~(np.isfinite(column) & (column >= 0)))
    if bad.size:
        raise InputError(
            f"{place(int(bad[0]))}: the {name} is {column[bad[0]]:g}; "
            "it must be a finite number, 0 or more."
        )
    return column


def require_distinct_pairs(name: str, first: Ints, second: Ints, place: Place) -> None:
    """Refuse a row that has the same two links as an earlier one."""
    keys = (first.astype(np.int64) << 32) + second
    _, earliest, same = np.unique(keys, return_index=True, return_inverse=True)
    for row in np.flatnonzero(earliest[same] != np.arange(len(keys)))[:1]:
        raise InputError(
            f"{place(int(row))}: the same {name} as in {place(int(earliest[same[row]]))}. "
            "Remove or correct one of the two."
        )
