"""Compiled steps along one orbit of the score map, and the search for its periodic points.

Since Fⁿ(y) - y = a·Σ(g(xₖ) - m·yₖ/a), a periodic point is a root of that sum, called the excess
here. Each of its terms falls as yₖ grows.
"""

import math

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.simd import muladd
from routelearn.twolink.step import ScoreMap, end_difference, split_difference, step

_EPSILON = 2.0**-52
_TINY = 2.0**-1022
# Periodic points closer than this, relative to their scores, are not told apart.
_RESOLUTION = 1e-8


def trace(f: ScoreMap, y: float, steps: int) -> Floats:
    """The scores of the orbit of `y`, from `y` itself to its image after `steps` steps."""
    scores = np.empty(steps + 1)
    _fill_orbit(f, float(y), scores)
    return scores


def images_and_slopes(f: ScoreMap, scores: Floats) -> Floats:
    """F and F' at the flat array of `scores`, the latter to about 1e-12."""
    results = np.empty((2, scores.size))
    _fill_images(f, np.array(scores, dtype=float), results)
    return results


@kernel
def _fill_orbit(f: ScoreMap, y: float, scores: Floats) -> None:
    for n in range(scores.size):
        scores[n] = y
        y = step(f, y)[0]


@kernel
def _fill_images(f: ScoreMap, scores: Floats, results: Floats) -> None:
    for i in range(scores.size):
        results[0, i], results[1, i] = step(f, scores[i])


@inlined
def _term(f: ScoreMap, y: float) -> tuple[float, float, float, float]:
    """A term of the excess less g at the nearer end, the size of its parts, F(y) and dg/dy."""
    moved, pull = split_difference(f, y)
    lost = f.memory_loss * y
    image = muladd(f.a, end_difference(f, y) + moved, y - lost)
    if f.memory_loss == 0:
        return moved, abs(moved), image, pull
    return moved - lost / f.a, abs(moved) + abs(lost / f.a), image, pull


@inlined
def largest_step(f: ScoreMap) -> float:
    """A bound on what the costs add to a score in one step."""
    return f.a * (abs(f.lowest) + abs(f.lowest + f.costs.span))


@kernel
def excess(f: ScoreMap, y: float, steps: int) -> tuple[float, float, float]:
    """The excess over `steps` steps from `y`, the derivative of Fⁿ, and the sum's rounding error.

    The values of g at the ends are summed apart. When they cancel, as for equal links, the sum
    so keeps its sign and digits even at 1e-200.
    """
    whole, parts, size, multiplier, nearest = 0, 0.0, 0.0, 1.0, y
    for _ in range(steps):
        nearest = y if abs(y) < abs(nearest) else nearest
        part, magnitude, image, pull = _term(f, y)
        whole += y < 0
        parts += part
        size += magnitude - pull * (abs(y) + largest_step(f))
        multiplier *= muladd(f.a, pull, 1.0 - f.memory_loss)
        y = image
    if size == 0:  # all parts have underflowed, and the score nearest 0 has by far the largest
        parts = math.copysign(_TINY, nearest)
    return (whole * f.costs.span + steps * f.lowest) + parts, multiplier, 4 * _EPSILON * size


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
def fill_drift_limits(f: ScoreMap, scores: Floats, periods: Ints, limits: Floats) -> None:
    """Where orbits that almost repeat with these `periods` end up, or NaN if that is unclear.

    While F²ᵖ increases, an orbit creeps to the next root of the excess, however slowly.
    """
    for i in range(scores.size):
        near, steps = scores[i], 2 * periods[i]
        drift, multiplier, _ = excess(f, near, steps)
        stride = 1e-13 * (abs(near) + f.scale)
        limits[i] = near if drift == 0 else np.nan
        while drift != 0 and -1e-3 < multiplier < 1.05 and stride < largest_step(f):
            far = near + math.copysign(stride, drift)
            further, multiplier, _ = excess(f, far, steps)
            if (further > 0) != (drift > 0):
                limits[i] = bisect_excess(f, near, far, steps)
                break
            near, stride = far, 2 * stride


@kernel
def _enclose(
    f: ScoreMap, turns: Floats, bends: Floats, low: float, high: float, steps: int
) -> tuple[bool, bool, bool]:
    """Whether on [low, high] the excess may vanish, is monotone, and is resolved to the limit.

    F is monotone between its `turns` and F' between its `bends`, so their ranges are known.
    """
    least, most, flattest, steepest, spread, noise = 0.0, 0.0, 1.0, 1.0, 0.0, 0.0
    least_whole, most_whole, retained = 0, 0, 1.0 - f.memory_loss
    for _ in range(steps):
        spread = max(spread, (high - low) / (abs(low) + f.scale))
        part_low, size_low, image_low, pull_low = _term(f, low)
        part_high, size_high, image_high, pull_high = _term(f, high)
        most_whole, most = most_whole + (low < 0), most + part_low
        least_whole, least = least_whole + (high < 0), least + part_high
        noise += 4 * _EPSILON * (size_low + size_high)
        pull_low, pull_high = min(pull_low, pull_high), max(pull_low, pull_high)
        for bend in bends:
            if low < bend < high:
                pull = _term(f, bend)[3]
                pull_low, pull_high = min(pull_low, pull), max(pull_high, pull)
        down, up = retained + f.a * pull_low, retained + f.a * pull_high
        products = (flattest * down, flattest * up, steepest * down, steepest * up)
        flattest, steepest = min(products), max(products)
        bottom, top = min(image_low, image_high), max(image_low, image_high)
        for turn in turns:
            if low < turn < high:
                value = _term(f, turn)[2]
                bottom, top = min(bottom, value), max(top, value)
        low, high = bottom, top
    least += least_whole * f.costs.span + steps * f.lowest
    most += most_whole * f.costs.span + steps * f.lowest
    return least <= noise and most >= -noise, flattest > 1 or steepest < 1, spread < _RESOLUTION


@kernel
def fill_excess_roots(
    f: ScoreMap, turns: Floats, bends: Floats, low: float, high: float, steps: int, roots: Floats
) -> int:
    """Write all roots of the excess in [low, high], ascending, and return their number.

    At most as many boxes are tried as `roots` has room for. If that is too few, return -1.
    """
    count = 0
    ends = [high]  # of the boxes still to do; each begins where the one before it ends
    for _ in range(roots.size):
        high, middle = ends[-1], (low + ends[-1]) / 2
        possible, monotone, resolved = _enclose(f, turns, bends, low, high, steps)
        if possible and not (monotone or resolved) and low < middle < high:
            ends.append(middle)
            continue
        if possible and (excess(f, low, steps)[0] > 0) != (excess(f, high, steps)[0] > 0):
            roots[count] = bisect_excess(f, low, high, steps)
            count += 1
        low = ends.pop()
        if len(ends) == 0:
            return count
    return -1


@inlined
def _imbalance(f: ScoreMap, centre: float, width: float) -> tuple[float, float]:
    """What vanishes if the scores `centre` ± `width`/2 are a 2-cycle, and the a at which they are.

    The difference of the two steps gives a, and their sum must then hold too.
    """
    high, low = centre + width / 2, centre - width / 2
    upper, lower = split_difference(f, high)[0], split_difference(f, low)[0]
    total = (end_difference(f, low) + end_difference(f, high)) + (lower + upper)
    apart = (end_difference(f, low) - end_difference(f, high)) + (lower - upper)
    pull = (2 - f.memory_loss) * width
    return pull * total - 2 * f.memory_loss * centre * apart, pull / apart


@inlined
def _two_cycle_of_width(f: ScoreMap, width: float) -> tuple[float, float]:
    """The larger score and the a of a 2-cycle whose scores are `width` apart, or NaN.

    Without memory loss there is exactly one. With it, this is the one whose centre is nearest 0.
    """
    near, far, stride = 0.0, 0.0, (f.scale + width) / 16
    sign = np.sign(_imbalance(f, near, width)[0])
    while sign * _imbalance(f, far, width)[0] > 0:
        near, far, stride = far, far + sign * stride, 1.2 * stride
        if stride > 1e15:
            return np.nan, np.nan
    while abs(far - near) > _EPSILON * max(abs(far), f.scale / 64):
        middle = (near + far) / 2
        near, far = (middle, far) if sign * _imbalance(f, middle, width)[0] > 0 else (near, middle)
    return far + width / 2, _imbalance(f, far, width)[1]


@kernel
def fill_two_cycles(f: ScoreMap, widths: Floats, scores: Floats, a: Floats) -> None:
    """Write the larger score and the a of a 2-cycle for each of the `widths`, or NaN."""
    for i in range(widths.size):
        scores[i], a[i] = _two_cycle_of_width(f, widths[i])
