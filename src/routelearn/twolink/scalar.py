"""Compiled steps along one orbit of the score map, and the search for its periodic points.

Since Fⁿ(y) - y = a·Σ(xₖ - b), a periodic point is a root of that sum, called the excess here.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.choice.inverse import Inverse, share_and_slope
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.simd import muladd
from routelearn.twolink.map import TwoLinkMap

_EPSILON = 2.0**-52
_TINY = 2.0**-1022
# Periodic points closer than this, relative to their scores, are not told apart.
_RESOLUTION = 1e-8


class ScoreMap(NamedTuple):
    """A `TwoLinkMap` in the form that kernels take."""

    inverse: Inverse
    a: float
    b: float
    scale: float


def for_kernels(f: TwoLinkMap) -> ScoreMap:
    """The data of `f` that the kernels need."""
    return ScoreMap(f.regularizer.inverse, f.a, f.b, f.score_scale)


@kernel
def trace(f: ScoreMap, y: float, steps: int) -> Floats:
    """The scores of the orbit of `y`, from `y` itself to its image after `steps` steps."""
    scores = np.empty(steps + 1)
    for n in range(steps + 1):
        scores[n] = y
        y = muladd(f.a, share_and_slope(f.inverse, y)[0] - f.b, y)
    return scores


@kernel
def slopes(f: ScoreMap, scores: Floats) -> Floats:
    """F' at each of the `scores`, to an absolute accuracy of about 1e-12."""
    return np.array([muladd(f.a, share_and_slope(f.inverse, y)[1], 1.0) for y in scores])


@kernel
def excess(f: ScoreMap, y: float, steps: int) -> tuple[float, float, float]:
    """Σ(xₖ - b) over `steps` steps from `y`, the derivative of Fⁿ, and the sum's rounding error.

    Shares near 1 count as 1 less the other link's share. When the whole parts cancel, as at
    b = ½, the sum so keeps its sign and digits even at 1e-200.
    """
    whole, parts, size, multiplier, nearest = 0, 0.0, 0.0, 1.0, y
    for _ in range(steps):
        nearest = y if abs(y) < abs(nearest) else nearest
        small, slope = share_and_slope(f.inverse, abs(y))
        whole += y < 0
        parts += -small if y < 0 else small
        size += small - slope * (abs(y) + f.a)
        multiplier *= muladd(f.a, slope, 1.0)
        y = muladd(f.a, (1 - small if y < 0 else small) - f.b, y)
    if size == 0:  # all parts have underflowed, and the score nearest 0 has by far the largest
        parts = math.copysign(_TINY, nearest)
    return (whole - steps * f.b) + parts, multiplier, 4 * _EPSILON * size


@kernel
def bisect_excess(f: ScoreMap, near: float, far: float, steps: int) -> float:
    """A root of the excess between two scores at which it has different signs."""
    positive = excess(f, near, steps)[0] > 0
    while abs(far - near) > _EPSILON * max(abs(near), abs(far), f.scale / 64):
        middle = (near + far) / 2
        if (excess(f, middle, steps)[0] > 0) == positive:
            near = middle
        else:
            far = middle
    return (near + far) / 2


@kernel
def drift_limits(f: ScoreMap, scores: Floats, periods: Ints) -> Floats:
    """Where orbits that almost repeat with these `periods` end up, or NaN if that is unclear.

    While F²ᵖ increases, an orbit creeps to the next root of the excess, however slowly.
    """
    limits = np.full(scores.size, np.nan)
    for i in range(scores.size):
        near, steps = scores[i], 2 * periods[i]
        drift, multiplier, _ = excess(f, near, steps)
        stride = 1e-13 * (abs(near) + f.scale)
        if drift == 0:
            limits[i] = near
        while drift != 0 and -1e-3 < multiplier < 1.05 and stride < f.a:
            far = near + math.copysign(stride, drift)
            further, multiplier, _ = excess(f, far, steps)
            if (further > 0) != (drift > 0):
                limits[i] = bisect_excess(f, near, far, steps)
                break
            near, stride = far, 2 * stride
    return limits


@kernel
def _enclose(
    f: ScoreMap, turns: Floats, bends: Floats, low: float, high: float, steps: int
) -> tuple[bool, bool, bool]:
    """Whether on [low, high] the excess may vanish, is monotone, and is resolved to the limit.

    F is monotone between its `turns` and F' between its `bends`, so their ranges are known.
    """
    least, most, flattest, steepest, spread, noise = 0.0, 0.0, 1.0, 1.0, 0.0, 0.0
    least_whole, most_whole = 0, 0
    for _ in range(steps):
        spread = max(spread, (high - low) / (abs(low) + f.scale))
        small_low, slope_low = share_and_slope(f.inverse, abs(low))
        small_high, slope_high = share_and_slope(f.inverse, abs(high))
        most_whole, most = most_whole + (low < 0), most + (-small_low if low < 0 else small_low)
        least_whole += high < 0
        least += -small_high if high < 0 else small_high
        noise += 4 * _EPSILON * (small_low + small_high)
        slope_low, slope_high = min(slope_low, slope_high), max(slope_low, slope_high)
        for bend in bends:
            if low < bend < high:
                slope = share_and_slope(f.inverse, bend)[1]
                slope_low, slope_high = min(slope_low, slope), max(slope_high, slope)
        down, up = 1 + f.a * slope_low, 1 + f.a * slope_high
        products = (flattest * down, flattest * up, steepest * down, steepest * up)
        flattest, steepest = min(products), max(products)
        ends = (
            muladd(f.a, (1 - small_low if low < 0 else small_low) - f.b, low),
            muladd(f.a, (1 - small_high if high < 0 else small_high) - f.b, high),
        )
        bottom, top = min(ends), max(ends)
        for turn in turns:
            if low < turn < high:
                value = muladd(f.a, share_and_slope(f.inverse, turn)[0] - f.b, turn)
                bottom, top = min(bottom, value), max(top, value)
        low, high = bottom, top
    least, most = (least_whole - steps * f.b) + least, (most_whole - steps * f.b) + most
    return least <= noise and most >= -noise, flattest > 1 or steepest < 1, spread < _RESOLUTION


@kernel
def excess_roots(
    f: ScoreMap, turns: Floats, bends: Floats, low: float, high: float, steps: int, budget: int
) -> tuple[Floats, bool]:
    """All roots of the excess in [low, high], ascending, and whether `budget` boxes sufficed."""
    roots = [low][:0]
    ends = [high]  # of the boxes still to do; each begins where the one before it ends
    for _ in range(budget):
        high, middle = ends[-1], (low + ends[-1]) / 2
        possible, monotone, resolved = _enclose(f, turns, bends, low, high, steps)
        if possible and not (monotone or resolved) and low < middle < high:
            ends.append(middle)
            continue
        if possible and (excess(f, low, steps)[0] > 0) != (excess(f, high, steps)[0] > 0):
            roots.append(bisect_excess(f, low, high, steps))
        low = ends.pop()
        if len(ends) == 0:
            break
    return np.array(roots), len(ends) == 0
