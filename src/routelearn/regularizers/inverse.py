"""Ψ⁻¹ inside kernels: the first link's share x, and dx/dy, at a score y.

The work comes in two halves. A sweep runs each half over many orbits in turn, which keeps the
chains of dependent operations short enough for the processor to overlap them.
"""

import math
from typing import NamedTuple

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import kernel
from routelearn.numerics.inverse_table import InverseTable, look_up
from routelearn.numerics.lanes import (
    logistic,
    muladd,
    refined_roots,
    rough_reciprocal_root,
    split_exponential,
)

SHANNON, LOG_BARRIER, TABULATED = range(3)


class Inverse(NamedTuple):
    """Ψ⁻¹ as data, so that one compiled kernel serves every regularizer."""

    kind: int
    table: InverseTable


@kernel
def begin_inverse(kind: int, table: InverseTable, y: float) -> tuple[float, float]:
    """The two numbers that `finish_inverse` needs beside `y`."""
    if kind == SHANNON:
        return split_exponential(y)
    if kind == LOG_BARRIER:
        square = muladd(y, y, 4.0)
        square = square if square < 1e300 else 1e300
        return rough_reciprocal_root(square), square
    return look_up(table, abs(y))


@kernel
def finish_inverse(kind: int, y: float, first: float, second: float) -> tuple[float, float]:
    """x and dx/dy."""
    if kind == SHANNON:
        x = logistic(first, second)
        return x, muladd(x, x, -x)
    if kind == LOG_BARRIER:
        # The smaller root of |y|x² - (|y| + 2)x + 1, in the form that does not cancel.
        size = abs(y)
        root, reciprocal = refined_roots(second, first)
        small = 2.0 / (2.0 + size + (root if root > size else size))
        slope = muladd(small, small, -small) * reciprocal
    else:
        small, slope = first, second
    return (small if y > 0 else 1.0 - small), slope


@kernel
def share_and_slope(inverse: Inverse, y: float) -> tuple[float, float]:
    """x = Ψ⁻¹(y) and dx/dy. The share 1 - x is the value at -y."""
    first, second = begin_inverse(inverse.kind, inverse.table, y)
    return finish_inverse(inverse.kind, y, first, second)


@kernel
def fill_shares(inverse: Inverse, scores: Floats, shares: Floats) -> None:
    """Write Ψ⁻¹ of the flat array `scores` into `shares`."""
    for i in range(scores.size):
        y = scores[i]
        shares[i] = y if math.isnan(y) else share_and_slope(inverse, y)[0]
