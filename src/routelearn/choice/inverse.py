"""Ψ⁻¹ inside kernels: the first link's share x, and dx/dy, at a score y.

The work comes in two halves. A sweep runs each half over many orbits in turn, which keeps the
chains of dependent operations short enough for the processor to overlap them.
"""

import math
from typing import NamedTuple

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.inverse_table import InverseTable, look_up
from routelearn.numerics.simd import logistic, muladd, reciprocal, split_exponential

SHANNON, LOG_BARRIER, TABULATED = range(3)
LARGEST_SCORE = 1e307  # from here on a share counts as exactly 0 or 1


class Inverse(NamedTuple):
    """Ψ⁻¹ as data, so that one compiled kernel serves every regularizer."""

    kind: int
    table: InverseTable


@inlined
def begin_inverse(kind: int, table: InverseTable, y: float) -> tuple[float, float]:
    """The two numbers that `finish_inverse` needs beside `y`."""
    if kind == SHANNON:
        return split_exponential(y)
    if kind == LOG_BARRIER:
        # The smaller root of |y|x² - (|y| + 2)x + 1, in the form that does not cancel.
        size = abs(y)
        root = math.sqrt(muladd(y, y, 4.0))
        root = root if size < 1e150 else size
        return muladd(0.5, size + root, 1.0), root
    return look_up(table, abs(y))


@inlined
def finish_inverse(kind: int, y: float, first: float, second: float) -> tuple[float, float]:
    """x and dx/dy."""
    if kind == SHANNON:
        x = logistic(first, second)
        return x, muladd(x, x, -x)
    if kind == LOG_BARRIER:
        small = reciprocal(first)
        slope = muladd(small, small, -small) / second
    else:
        small, slope = first, second
    return (small if y > 0 else 1.0 - small), slope


@inlined
def share_and_slope(inverse: Inverse, y: float) -> tuple[float, float]:
    """x = Ψ⁻¹(y) and dx/dy. The share 1 - x is the value at -y."""
    first, second = begin_inverse(inverse.kind, inverse.table, y)
    return finish_inverse(inverse.kind, y, first, second)


@kernel
def fill_shares(inverse: Inverse, scores: Floats, shares: Floats) -> None:
    """Write Ψ⁻¹ of the flat array `scores` into `shares`."""
    for i in range(scores.size):
        y = scores[i]
        if abs(y) < LARGEST_SCORE:
            shares[i] = share_and_slope(inverse, y)[0]
        else:
            shares[i] = y if math.isnan(y) else 1.0 * (y < 0)
