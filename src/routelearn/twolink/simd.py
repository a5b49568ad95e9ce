"""Many orbits of the score map at once.

One orbit is a chain of dependent operations. Stepping a tile of them together fills the vector
lanes instead. Every lane does the same arithmetic, so results do not depend on how orbits are
grouped.
"""

import math
from typing import Any, NamedTuple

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
from routelearn.twolink.curves import Curve, change, is_table
from routelearn.twolink.step import CompiledCosts, complete_step, inverted_at

LANES = 128
_HALF = LANES // 2
# A tile is one flat array of these rows. Constant offsets show the compiler that they are apart.
_Y, _A, _LOWEST, _RETAINED, _X, _FIRST, _SECOND = range(0, 7 * LANES, LANES)
_MANTISSA, _EXPONENT, _DIFFERENCE, _WEIGHTED, _COST, _TILE = range(7 * LANES, 13 * LANES, LANES)
# A product of this many slopes, each between 1e-17 and 1e17, stays within the range of floats.
_STEPS_PER_RESCALING = 16
# A multiple of the common periods: an orbit that is back after a round will be after every round.
_ROUND = 120
# Not a plain 1, for which Numba would compile the whole step a second time.
_ONE_STEP: Any = np.int64(1)


class Orbits(NamedTuple):
    """One value per orbit of a, g(0), 1 - m, and the score `y`, which is advanced in place."""

    a: Floats
    lowest: Floats
    retained: Floats
    y: Floats


@inlined
def _begin_step(
    kind: int, table: InverseTable, costs: CompiledCosts, tile: Floats, i: int, measure: bool
) -> None:
    first, second = begin_inverse(kind, table, inverted_at(costs.difference, tile[_Y + i]))
    tile[_FIRST + i] = first
    if measure or kind == SHANNON:
        tile[_SECOND + i] = second


@inlined
def _inverted(kind: int, costs: CompiledCosts, tile: Floats, i: int) -> tuple[float, float]:
    y = inverted_at(costs.difference, tile[_Y + i])
    return finish_inverse(kind, y, tile[_FIRST + i], tile[_SECOND + i])


@inlined
def _finish_step(kind: int, costs: CompiledCosts, tile: Floats, i: int, measure: bool) -> None:
    share, pull = _inverted(kind, costs, tile, i)
    _apply_costs(costs, tile, i, share, pull, measure)


@inlined
def _apply_costs(
    costs: CompiledCosts, tile: Floats, i: int, share: float, pull: float, measure: bool
) -> None:
    y, a, curve = tile[_Y + i], tile[_A + i], costs.difference
    tile[_Y + i], slope, x, difference = complete_step(
        curve, costs.span, tile[_LOWEST + i], a, tile[_RETAINED + i], y, share, pull
    )
    if measure:
        tile[_X + i] = x
        tile[_MANTISSA + i] *= slope
        tile[_DIFFERENCE + i] += difference
        tile[_WEIGHTED + i] = muladd(x, difference, tile[_WEIGHTED + i])
        _add_second_cost(costs.second, costs, tile, i, share, y < 0)


@inlined
def _add_second_cost(
    curve: Curve, costs: CompiledCosts, tile: Floats, i: int, small: float, far: bool
) -> None:
    if curve is not None:
        end = costs.second_empty if far else costs.second_full
        tile[_COST + i] += end + change(curve, small, far)[0]


@inlined
def _step_in_turn(
    kind: int, table: InverseTable, costs: CompiledCosts, tile: Floats, steps: int, measure: bool
) -> None:
    for _ in range(steps):
        for i in range(LANES):
            _begin_step(kind, table, costs, tile, i, measure)
        if is_table(costs.difference):  # a loop with a look-up is not spread over the lanes
            for i in range(LANES):
                tile[_FIRST + i], tile[_SECOND + i] = _inverted(kind, costs, tile, i)
            for i in range(LANES):
                _apply_costs(costs, tile, i, tile[_FIRST + i], tile[_SECOND + i], measure)
        else:
            for i in range(LANES):
                _finish_step(kind, costs, tile, i, measure)


@inlined
def _step_staggered(
    table: InverseTable, costs: CompiledCosts, tile: Floats, steps: int, measure: bool
) -> None:
    """For the log-barrier: half of the lanes wait on square roots while the others multiply."""
    for i in range(_HALF):
        _begin_step(LOG_BARRIER, table, costs, tile, i, measure)
    for _ in range(steps):
        for i in range(_HALF):
            _begin_step(LOG_BARRIER, table, costs, tile, _HALF + i, measure)
            _finish_step(LOG_BARRIER, costs, tile, i, measure)
        for i in range(_HALF):
            _begin_step(LOG_BARRIER, table, costs, tile, i, measure)
            _finish_step(LOG_BARRIER, costs, tile, _HALF + i, measure)


@inlined
def _step_by_kind(
    inverse: Inverse, costs: CompiledCosts, tile: Floats, steps: int, measure: bool
) -> None:
    # Each call is pasted in with a constant kind, so no lane branches on it.
    if inverse.kind == SHANNON:
        _step_in_turn(SHANNON, inverse.table, costs, tile, steps, measure)
    elif inverse.kind == LOG_BARRIER:
        _step_staggered(inverse.table, costs, tile, steps, measure)
    else:
        _step_in_turn(TABULATED, inverse.table, costs, tile, steps, measure)


@kernel
def _step(inverse: Inverse, costs: CompiledCosts, tile: Floats, steps: int) -> None:
    _step_by_kind(inverse, costs, tile, steps, False)


@kernel
def _step_and_measure(inverse: Inverse, costs: CompiledCosts, tile: Floats, steps: int) -> None:
    """Also keep the last share, the sums, and the product of F', which `_rescale` must follow."""
    _step_by_kind(inverse, costs, tile, steps, True)


@kernel
def _rescale(tile: Floats) -> None:
    """Hold the product of F' as mantissa · 2^exponent, which needs no logarithms."""
    for i in range(LANES):
        biased = (bits_from_float(tile[_MANTISSA + i]) >> 52) & 2047
        tile[_MANTISSA + i] *= float_from_bits((2046 - biased) << 52)
        tile[_EXPONENT + i] += np.int32(biased - 1023)


@kernel
def _steps_per_rescaling(orbits: Orbits) -> int:
    return _STEPS_PER_RESCALING if orbits.retained.all() else 1  # with no memory F' has no floor


@kernel
def _new_tile() -> Floats:
    spare = np.zeros(_TILE + 8)
    first = np.int64(-spare.ctypes.data % 64) // 8  # so that no vector straddles a cache line
    return spare[first : first + _TILE]


@kernel
def _load(tile: Floats, orbits: Orbits, chosen: Ints) -> None:
    """Fill the lanes with the `chosen` orbits, and any spare lanes with the last of them."""
    for i in range(LANES):
        orbit = np.uint64(chosen[min(i, chosen.size - 1)])
        tile[_Y + i], tile[_A + i] = orbits.y[orbit], orbits.a[orbit]
        tile[_LOWEST + i], tile[_RETAINED + i] = orbits.lowest[orbit], orbits.retained[orbit]


@inlined
def _clear_sums(tile: Floats) -> None:
    for i in range(LANES):
        tile[_MANTISSA + i], tile[_EXPONENT + i] = 1.0, 0.0
        tile[_DIFFERENCE + i] = tile[_WEIGHTED + i] = tile[_COST + i] = 0.0


@inlined
def _add_sums(tile: Floats, lane: int, sums: Floats, orbit: int, copies: int) -> None:
    growth = math.log(abs(tile[_MANTISSA + lane])) + math.log(2) * tile[_EXPONENT + lane]
    sums[orbit, 0] += copies * growth
    sums[orbit, 1] += copies * tile[_DIFFERENCE + lane]
    sums[orbit, 2] += copies * tile[_WEIGHTED + lane]
    sums[orbit, 3] += copies * tile[_COST + lane]


@kernel
def advance(
    inverse: Inverse, costs: CompiledCosts, orbits: Orbits, steps: int, sums: Floats
) -> int:
    """Take `steps` steps. Unless `sums` is empty, add log|F'|, g, xg and c₂ to each orbit's row.

    An orbit that comes back to the very same float repeats for ever, so its remaining rounds are
    skipped with no change to the result. Returns the number of steps that were computed.
    """
    y = orbits.y
    tile, moving = _new_tile(), np.arange(y.size)
    count, computed, stride = y.size, 0, _steps_per_rescaling(orbits)
    for rounds_left in range((steps - 1) // _ROUND, -1, -1):
        length = min(_ROUND, steps - rounds_left * _ROUND)
        computed += count * length
        still = 0
        for first in range(0, count, LANES):
            chosen = moving[first : min(first + LANES, count)]
            _load(tile, orbits, chosen)
            if sums.size:
                _clear_sums(tile)
                for done in range(0, length, stride):
                    _step_and_measure(inverse, costs, tile, min(stride, length - done))
                    _rescale(tile)
            else:
                _step(inverse, costs, tile, length)
            for lane in range(chosen.size):
                orbit = chosen[lane]
                repeats = length == _ROUND and y[orbit] == tile[_Y + lane]
                y[orbit] = tile[_Y + lane]
                if sums.size:
                    _add_sums(tile, lane, sums, orbit, 1 + rounds_left * repeats)
                moving[still] = orbit
                still += not repeats
        count = still
    return computed


@kernel
def record(
    inverse: Inverse,
    costs: CompiledCosts,
    orbits: Orbits,
    shares: Floats,
    column: int,
    sums: Floats,
) -> None:
    """Take a step per row of `shares`, and write the share before it from `column` on.

    Adds to `sums` as `advance` does.
    """
    tile, y, stride = _new_tile(), orbits.y, _steps_per_rescaling(orbits)
    for first in range(0, y.size, LANES):
        count = min(LANES, y.size - first)
        _load(tile, orbits, np.arange(first, first + count))
        _clear_sums(tile)
        for step in range(shares.shape[0]):
            _step_and_measure(inverse, costs, tile, _ONE_STEP)
            if (shares.shape[0] - 1 - step) % stride == 0:
                _rescale(tile)
            row = shares[step, column + first :]
            for lane in range(count):
                row[lane] = tile[_X + lane]
        for lane in range(count):
            y[first + lane] = tile[_Y + lane]
            _add_sums(tile, lane, sums, first + lane, _ONE_STEP)


@kernel
def fill_first_returns(
    inverse: Inverse,
    costs: CompiledCosts,
    orbits: Orbits,
    longest: int,
    tolerance: Floats,
    returns: Ints,
) -> None:
    """Write over zeros the first step, up to `longest`, that is back within the `tolerance`."""
    tile, y = _new_tile(), orbits.y
    for first in range(0, y.size, LANES):
        count = min(LANES, y.size - first)
        _load(tile, orbits, np.arange(first, first + count))
        start, within, found = y[first:], tolerance[first:], returns[first:]
        for step in range(1, longest + 1):
            _step(inverse, costs, tile, _ONE_STEP)
            waiting = 0
            for lane in range(count):
                back = abs(tile[_Y + lane] - start[lane]) <= within[lane]
                found[lane] = step if back & (found[lane] == 0) else found[lane]
                waiting += found[lane] == 0
            if not waiting:
                break
