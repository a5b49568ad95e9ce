"""Ψ⁻¹ inside kernels: the first link's share x, and dx/dy, at a score y."""

import math
from typing import NamedTuple

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.inverse_table import InverseTable, look_up
from routelearn.numerics.lanes import logistic, muladd

SHANNON, LOG_BARRIER, TABULATED = range(3)


class Inverse(NamedTuple):
    """Ψ⁻¹ as data, so that one compiled kernel serves every regularizer."""

    kind: int
    table: InverseTable


@inlined
def shannon_share(y: float) -> tuple[float, float]:
    """Invert Ψ(x) = log((1 - x)/x)."""
    x = logistic(y)
    return x, muladd(x, x, -x)


@inlined
def barrier_share(y: float) -> tuple[float, float]:
    """Invert Ψ(x) = 1/x - 1/(1 - x)."""
    size = abs(y)
    bounded = size if size < 1e150 else 1e150
    root = math.sqrt(muladd(bounded, bounded, 4.0))
    root = root if root > size else size
    small = 2.0 / (2.0 + size + root)
    return (small if y > 0 else 1.0 - small), muladd(small, small, -small) / root


@inlined
def tabulated_share(table: InverseTable, y: float) -> tuple[float, float]:
    """Invert any Ψ, from its table for y ≥ 0 and its symmetry."""
    small, slope = look_up(table, abs(y))
    # Arithmetic, not a choice: on a chaotic orbit no branch predictor can guess the sign.
    sign = math.copysign(1.0, y)
    return muladd(sign, small, muladd(sign, -0.5, 0.5)), slope


@inlined
def share_and_slope(inverse: Inverse, y: float) -> tuple[float, float]:
    """x = Ψ⁻¹(y) and dx/dy. The share 1 - x is the value at -y."""
    if inverse.kind == SHANNON:
        return shannon_share(y)
    if inverse.kind == LOG_BARRIER:
        return barrier_share(y)
    return tabulated_share(inverse.table, y)


@kernel
def fill_shares(inverse: Inverse, scores: Floats, shares: Floats) -> None:
    """Write Ψ⁻¹ of the flat array `scores` into `shares`."""
    for i in range(scores.size):
        y = scores[i]
        shares[i] = y if math.isnan(y) else share_and_slope(inverse, y)[0]
