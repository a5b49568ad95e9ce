"""The inverse of a decreasing function as piecewise polynomials, accurate relative to its value.

For ψ falling from ∞ at 0 to 0 at `top`, the table holds x = ψ⁻¹(y) for y ≥ 0. Each octave of
y + unit is cut into 2^k equal pieces, so the exponent and leading mantissa bits of that float
name the piece, with no search and no branch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, inlined
from routelearn.numerics.simd import muladd

Function = Callable[[Floats], Floats]

SMALLEST = 1e-305  # smaller values of x underflow to 0
_DEGREE = 7
_ROW = _DEGREE + 3
_NODES = chebyshev.chebpts1(_DEGREE + 3)
_FIRST_LEVEL, _LAST_LEVEL = 5, 16
_EPSILON = np.finfo(float).eps


class InverseTable(NamedTuple):
    """What `look_up` needs."""

    unit: float
    limit: float  # a y at which x is 0
    octaves: Ints  # flat, by float exponent: shift, offset; piece = (bits >> shift) + offset
    pieces: Floats  # flat, by piece: centre, 1 / half-width, 8 coefficients


NO_TABLE = InverseTable(1.0, 0.0, np.zeros(0, np.int64), np.zeros(0))


@inlined
def look_up(table: InverseTable, y: float) -> tuple[float, float]:
    """x and dx/dy at `y` ≥ 0. A kernel that ignores the slope does not pay for it."""
    y = y if y < table.limit else table.limit
    bits = bits_from_float(y + table.unit)
    octave = 2 * (bits >> 52)
    shift, offset = _at(table.octaves, octave), _at(table.octaves, octave + 1)
    row = _ROW * ((bits >> (shift & 63)) + offset)
    scale = _at(table.pieces, row + 1)
    t = (y - _at(table.pieces, row)) * scale
    x, slope = _at(table.pieces, row + _ROW - 1), 0.0
    for column in range(_ROW - 2, 1, -1):
        slope = muladd(slope, t, x)
        x = muladd(x, t, _at(table.pieces, row + column))
    return x, slope * scale


@inlined
def _at(array: Any, index: int) -> Any:
    return array[np.uint64(index)]  # unsigned, which spares the test for counting from the end


def tabulate_inverse(psi: Function, log_slope: Function, top: float) -> InverseTable:
    """Tabulate the inverse of `psi` on (0, `top`], given also x·ψ'(x).

    Pieces are halved until the fit is as good as the rounding of ψ allows.
    """
    solve, largest = _solver(psi, log_slope, top)
    unit = 2.0 ** float(np.floor(np.log2(psi(np.array(top / 2)))))
    starts = np.ldexp(unit, np.arange(int(np.log2(largest + unit) - np.log2(unit)) + 1))
    octaves = np.zeros((2048, 2), np.int64)
    last_error = np.full(starts.size, np.inf)
    # Every y past the last octave is sent to piece 0, where x is 0.
    limit, blocks = 4 * float(starts[-1]), [np.zeros((1, _ROW))]
    octaves[:, 0] = 63
    for level in range(_FIRST_LEVEL, _LAST_LEVEL + 1):
        half_width = np.repeat(starts / 2 ** (level + 1), 2**level)
        odd = np.tile(2 * np.arange(2**level) + 1, starts.size)
        centre = np.repeat(starts - unit, 2**level) + half_width * odd
        rows = np.zeros((centre.size, _ROW))
        errors = np.zeros(centre.size)
        # The piece that crosses `largest` is fitted too; the solver reaches a little beyond it.
        used = centre - half_width <= largest
        rows[used], errors[used] = _fit(solve, log_slope, centre[used], half_width[used], unit)
        error = errors.reshape(starts.size, -1).max(axis=1)
        # Halving divides a truncation error by 256. What it leaves is the noise of ψ itself.
        done = (error <= 2) | ((error > last_error / 4) & (error < 1e5))
        bits, shift = starts[done].view(np.int64), 52 - level
        first = sum(map(len, blocks)) + 2**level * np.arange(bits.size)
        octaves[bits >> 52, 0], octaves[bits >> 52, 1] = shift, first - (bits >> shift)
        blocks.append(rows[np.repeat(done, 2**level)])
        starts, last_error = starts[~done], error[~done]
        if not starts.size:
            return InverseTable(unit, limit, octaves.ravel(), np.concatenate(blocks).ravel())
        if starts.size * 2**level > 2**17:
            break
    point = solve(starts[:1] - unit)[0]
    raise InputError(
        f"The regularizer cannot be inverted to full accuracy below x = {point:.3g}: it is "
        "almost flat there, or its formula cancels in floating point. Change or rewrite it."
    )


def _solver(psi: Function, log_slope: Function, top: float) -> tuple[Function, float]:
    """A vectorised Newton solver of ψ(x) = y, and the largest y to tabulate."""
    grid = np.concatenate(
        [np.linspace(top, top / 64, 8192, endpoint=False), np.geomspace(top / 64, 3e-308, 24000)]
    )
    values = psi(grid)
    usable = np.logical_and.accumulate((values < 1e305) & np.isfinite(log_slope(grid)))
    grid, values = grid[usable], np.maximum.accumulate(values[usable])
    largest = min(float(values[grid >= SMALLEST][-1]), 1e300)
    scale = psi(np.array(top / 2))
    levels, logs = np.log(values + scale), np.log(grid)

    def solve(y: Floats) -> Floats:
        x = np.exp(np.interp(np.log(y + scale), levels, logs))
        for _ in range(8):
            step = np.clip((y - psi(x)) / log_slope(x), -0.03, 0.03)
            x += x * step
            if not np.abs(step).max() > 1e-9:
                break
        return x

    return solve, largest


def _fit(
    solve: Function, log_slope: Function, centre: Floats, half_width: Floats, unit: float
) -> tuple[Floats, Floats]:
    """Least-squares rows for these pieces, and their errors in units of the rounding of ψ."""
    y = centre[:, None] + half_width[:, None] * _NODES
    with np.errstate(all="ignore"):
        x = solve(y)
        middle = x[:, _NODES.size // 2, None]
        # Fitting the small change across a piece keeps the fit's own rounding negligible.
        change = (x - middle) / middle
        powers = polynomial.polyvander(_NODES, _DEGREE)
        coefficients = change @ np.linalg.pinv(powers).T
        residual = np.abs(coefficients @ powers.T - change).max(axis=1)
        rounding = _EPSILON * (1 + (centre + unit) / np.abs(log_slope(middle[:, 0])))
        coefficients *= middle
        coefficients[:, :1] += middle
        errors = np.nan_to_num(residual / rounding, nan=np.inf)
    return np.column_stack([centre, 1 / half_width, coefficients]), errors
