"""Many orbits of the score map F(y) = y + a(Ψ⁻¹(y) - b) at once.

One orbit is a chain of dependent operations. Stepping a tile of them together fills the vector
lanes instead. `a`, `b` and `y` hold one value per orbit, and `y` is advanced in place. Every lane
does the same arithmetic, so results do not depend on how orbits are grouped.
"""

import math
from typing import Any

import numpy as np

from routelearn.choice.inverse import (
    LOG_BARRIER,
    SHANNON,
    TABULATED,
    Inverse,
    begin_inverse,
    finish_inverse,
)
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, float_from_bits, inlined, kernel
from routelearn.numerics.inverse_table import InverseTable
from routelearn.numerics.simd import muladd

LANES = 128
_HALF = LANES // 2
# A tile is one flat array of these rows. Constant offsets show the compiler that they are apart.
_Y, _A, _B, _X, _FIRST, _SECOND, _MANTISSA, _EXPONENT, _TILE = range(0, 9 * LANES, LANES)
# A product of this many slopes, each between 1e-17 and 1e17, stays within the range of floats.
_STEPS_PER_RESCALING = 16
# A multiple of the common periods: an orbit that is back after a round will be after every round.
_ROUND = 120
# Not a plain 1, for which Numba would compile the whole step a second time.
_ONE_STEP: Any = np.int64(1)


@inlined
def _begin_step(kind: int, table: InverseTable, tile: Floats, i: int, measure: bool) -> None:
    first, second = begin_inverse(kind, table, tile[_Y + i])
    tile[_FIRST + i] = first
    if measure or kind == SHANNON:
        tile[_SECOND + i] = second


@inlined
def _finish_step(kind: int, tile: Floats, i: int, measure: bool) -> None:
    y, a = tile[_Y + i], tile[_A + i]
    x, slope = finish_inverse(kind, y, tile[_FIRST + i], tile[_SECOND + i])
    tile[_Y + i] = muladd(a, x - tile[_B + i], y)
    if measure:
        tile[_X + i] = x
        tile[_MANTISSA + i] *= muladd(a, slope, 1.0)


@inlined
def _step_in_turn(kind: int, table: InverseTable, tile: Floats, steps: int, measure: bool) -> None:
    for _ in range(steps):
        for i in range(LANES):
            _begin_step(kind, table, tile, i, measure)
        for i in range(LANES):
            _finish_step(kind, tile, i, measure)


@inlined
def _step_staggered(table: InverseTable, tile: Floats, steps: int, measure: bool) -> None:
    """For the log-barrier: half of the lanes wait on square roots while the others multiply."""
    for i in range(_HALF):
        _begin_step(LOG_BARRIER, table, tile, i, measure)
    for _ in range(steps):
        for i in range(_HALF):
            _begin_step(LOG_BARRIER, table, tile, _HALF + i, measure)
            _finish_step(LOG_BARRIER, tile, i, measure)
        for i in range(_HALF):
            _begin_step(LOG_BARRIER, table, tile, i, measure)
            _finish_step(LOG_BARRIER, tile, _HALF + i, measure)


@inlined
def _step_by_kind(inverse: Inverse, tile: Floats, steps: int, measure: bool) -> None:
    # Each call is pasted in with a constant kind, so no lane branches on it.
    if inverse.kind == SHANNON:
        _step_in_turn(SHANNON, inverse.table, tile, steps, measure)
    elif inverse.kind == LOG_BARRIER:
        _step_staggered(inverse.table, tile, steps, measure)
    else:
        _step_in_turn(TABULATED, inverse.table, tile, steps, measure)


@kernel
def _step(inverse: Inverse, tile: Floats, steps: int) -> None:
    _step_by_kind(inverse, tile, steps, False)


@kernel
def _step_and_measure(inverse: Inverse, tile: Floats, steps: int) -> None:
    """Also keep the last share, and the product of F' as mantissa · 2^exponent: no logarithms."""
    for done in range(0, steps, _STEPS_PER_RESCALING):
        _step_by_kind(inverse, tile, min(_STEPS_PER_RESCALING, steps - done), True)
        for i in range(LANES):
            biased = (bits_from_float(tile[_MANTISSA + i]) >> 52) & 2047
            tile[_MANTISSA + i] *= float_from_bits((2046 - biased) << 52)
            tile[_EXPONENT + i] += np.int32(biased - 1023)


@kernel
def _new_tile() -> Floats:
    spare = np.zeros(_TILE + 8)
    first = np.int64(-spare.ctypes.data % 64) // 8  # so that no vector straddles a cache line
    return spare[first : first + _TILE]


@kernel
def _load(tile: Floats, a: Floats, b: Floats, y: Floats, orbits: Ints) -> None:
    """Fill the lanes with these `orbits`, and any spare lanes with the last of them."""
    for i in range(LANES):
        orbit = orbits[min(i, orbits.size - 1)]
        tile[_Y + i], tile[_A + i], tile[_B + i] = y[orbit], a[orbit], b[orbit]
        tile[_MANTISSA + i], tile[_EXPONENT + i] = 1.0, 0.0


@inlined
def _log_growth(tile: Floats, lane: int) -> float:
    return math.log(abs(tile[_MANTISSA + lane])) + math.log(2) * tile[_EXPONENT + lane]


@kernel
def advance(inverse: Inverse, a: Floats, b: Floats, y: Floats, steps: int, growth: Floats) -> int:
    """Take `steps` steps, and add Σ log|F'| to `growth` unless that is empty.

    An orbit that comes back to the very same float repeats for ever, so its remaining rounds are
    skipped with no change to the result. Returns the number of steps that were computed.
    """
    tile, moving = _new_tile(), np.arange(y.size)
    count, computed = y.size, 0
    for rounds_left in range((steps - 1) // _ROUND, -1, -1):
        length = min(_ROUND, steps - rounds_left * _ROUND)
        computed += count * length
        still = 0
        for first in range(0, count, LANES):
            orbits = moving[first : min(first + LANES, count)]
            _load(tile, a, b, y, orbits)
            if growth.size:
                _step_and_measure(inverse, tile, length)
            else:
                _step(inverse, tile, length)
            for lane in range(orbits.size):
                orbit = orbits[lane]
                repeats = length == _ROUND and y[orbit] == tile[_Y + lane]
                y[orbit] = tile[_Y + lane]
                if growth.size:
                    growth[orbit] += _log_growth(tile, lane) * (1 + rounds_left * repeats)
                moving[still] = orbit
                still += not repeats
        count = still
    return computed


@kernel
def record(
    inverse: Inverse, a: Floats, b: Floats, y: Floats, shares: Floats, column: int, growth: Floats
) -> None:
    """Take a step per row of `shares`, and write the share before it from `column` on.

    Adds Σ log|F'| to `growth`.
    """
    tile = _new_tile()
    for first in range(0, y.size, LANES):
        count = min(LANES, y.size - first)
        _load(tile, a, b, y, np.arange(first, first + count))
        for step in range(shares.shape[0]):
            _step_and_measure(inverse, tile, _ONE_STEP)
            row = shares[step, column + first :]
            for lane in range(count):
                row[lane] = tile[_X + lane]
        for lane in range(count):
            y[first + lane] = tile[_Y + lane]
            growth[first + lane] += _log_growth(tile, lane)


@kernel
def first_returns(
    inverse: Inverse, a: Floats, b: Floats, y: Floats, longest: int, tolerance: Floats
) -> Ints:
    """The first step, up to `longest`, at which each orbit is back within its `tolerance`, or 0."""
    tile, returns = _new_tile(), np.zeros(y.size, np.int64)
    for first in range(0, y.size, LANES):
        count = min(LANES, y.size - first)
        _load(tile, a, b, y, np.arange(first, first + count))
        start, within, found = y[first:], tolerance[first:], returns[first:]
        for step in range(1, longest + 1):
            _step(inverse, tile, _ONE_STEP)
            waiting = 0
            for lane in range(count):
                back = abs(tile[_Y + lane] - start[lane]) <= within[lane]
                found[lane] = step if back & (found[lane] == 0) else found[lane]
                waiting += found[lane] == 0
            if not waiting:
                break
    return returns
