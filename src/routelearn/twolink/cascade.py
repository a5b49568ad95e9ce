"""The route to chaos as a grows: period doubling, its limit, and the birth of period 3."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from routelearn.choice import Regularizer
from routelearn.errors import InputError, TargetMissed
from routelearn.twolink.costs import Cost, parse_costs
from routelearn.twolink.cycles import Cycle, cycle_through, periodic_scores
from routelearn.twolink.limits import MAX_A
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Estimate
from routelearn.twolink.scalar import (
    bisect_excess,
    excess,
    fill_two_cycles,
    images_and_slopes,
    largest_step,
    trace,
)
from routelearn.twolink.shape import monotone_limit
from routelearn.twolink.step import ScoreMap

_DEEPEST_PERIOD = 1024
_FEIGENBAUM = 4.6692
_MAX_CONTINUATION_STEPS = 20_000
_TIGHT = {"xtol": 1e-300, "rtol": 1e-15}


@dataclass(frozen=True)
class Cascade:
    """The period-doubling cascade of the first 2-cycle to lose its stability.

    Attributes
    ----------
    flips : dict
        For each period 1, 2, 4, …, the a at which that cycle's multiplier passes -1.
    accumulation : Estimate
        Their limit, past which the map is chaotic. A second attractor may get there earlier.
    fold : float or None
        Where the 2-cycle of the cascade is born, if it does not branch off the equilibrium.
        The equilibrium may then outlast the whole cascade.
    """

    flips: dict[int, float]
    accumulation: Estimate
    fold: float | None


class _Point(NamedTuple):
    """A periodic point at one value of a."""

    a: float
    score: float
    period: int
    multiplier: float


def period_doubling(
    regularizer: str | Regularizer,
    b: float | None = None,
    *,
    cost1: Cost | None = None,
    cost2: Cost | None = None,
    memory_loss: float = 0.0,
) -> Cascade:
    """Follow the stable cycle through its doublings as a grows, and extrapolate to their limit.

    Parameters
    ----------
    regularizer, b, cost1, cost2, memory_loss
        As for `TwoLinkMap`.

    Returns
    -------
    Cascade
        The values of a at which the period doubles, and their limit.

    Raises
    ------
    TargetMissed
        If the cycle is lost before the cascade has shown Feigenbaum's ratio: it may end in a fold,
        or with memory loss undo its doublings.

    Notes
    -----
    A second attractor may turn chaotic first. For Shannon at b = 0.4 the cascade ends at
    a = 21.644, and the entropy is already positive at a = 21.

    Examples
    --------
    >>> cascade = period_doubling("shannon", b=0.3)
    >>> round(cascade.flips[2], 6), round(cascade.accumulation.value, 6)
    (12.906015, 14.219727)
    """
    f = _family(regularizer, b, cost1, cost2, memory_loss)
    point, fold = _first_flip_of_period_two(f)
    flips = ({1: f.threshold} if f.unstable_ranges else {}) | {2: point.a}
    loss = _lost(point)
    try:
        while point.period < _DEEPEST_PERIOD:
            point = _next_flip(f.compiled, point)
            flips = {p: a for p, a in flips.items() if p < point.period} | {point.period: point.a}
    except TargetMissed as failure:
        loss = failure  # the deepest cycles are often beyond float64, and not needed for the limit
    values = np.array(list(flips.values()))
    gaps = np.diff(values)
    with np.errstate(all="ignore"):
        regular = np.abs(gaps[:-1] / gaps[1:] - _FEIGENBAUM) < 0.3
        limits = values[2:] + gaps[1:] ** 2 / (gaps[:-1] - gaps[1:])  # Aitken's extrapolation
        errors = np.where(regular[1:] & regular[:-1], np.abs(np.diff(limits)), np.inf)
    if not np.isfinite(errors).any():
        raise loss
    best = int(errors.argmin())
    limit = float(limits[best + 1])
    trusted = dict(list(flips.items())[: best + 4])
    return Cascade(trusted, Estimate(limit, float(errors[best]) + 1e-13 * limit), fold)


def first_period_three(
    regularizer: str | Regularizer,
    b: float | None = None,
    *,
    cost1: Cost | None = None,
    cost2: Cost | None = None,
    memory_loss: float = 0.0,
) -> tuple[float, Cycle]:
    """The first a with an orbit of period 3 (Theorem 7.1), and that orbit.

    Values of a are scanned in steps of 1%, so a shorter spell of period 3 could be missed.

    Parameters
    ----------
    regularizer, b, cost1, cost2, memory_loss
        As for `TwoLinkMap`.

    Returns
    -------
    a : float
        Where period 3 is born, in a fold.
    cycle : Cycle
        The orbit there, whose multiplier is 1.

    Raises
    ------
    TargetMissed
        If none is found up to the largest a.

    Examples
    --------
    >>> a, cycle = first_period_three("shannon", b=0.61)
    >>> round(a, 6), round(cycle.multiplier, 6)
    (24.728285, 1.0)
    """
    f = _family(regularizer, b, cost1, cost2, memory_loss)

    def points(a: float) -> np.ndarray:
        return periodic_scores(f.with_a(a), 3)

    low = high = (1 - f.memory_loss) * monotone_limit(f.regularizer, f.costs)
    most = MAX_A / f.costs.size / 1.01
    while 0 < high <= most and points(high).size == 1:
        low, high = high, 1.01 * high
    if not 0 < high <= most:
        raise TargetMissed(f"No period 3 was found up to a = {most:.0e}, in steps of 1%.")
    while high - low > 1e-7 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if points(middle).size == 1 else (low, middle)

    # Just past the fold its two orbits enclose the point where the excess has its extremum.
    twins = points(high * (1 + 1e-7))
    closest = np.diff(twins).argmin()
    compiled = f.compiled

    def extremum(a: float) -> float:
        at = compiled._replace(a=a)
        return brentq(lambda y: excess(at, y, 3)[1] - 1, *twins[closest : closest + 2], **_TIGHT)

    bracket = low * (1 - 1e-7), high * (1 + 1e-7)
    try:
        a = brentq(lambda a: excess(compiled._replace(a=a), extremum(a), 3)[0], *bracket, **_TIGHT)
    except ValueError:
        raise TargetMissed(
            f"Period 3 appears near a = {high:.7g}, but float64 does not resolve its orbit."
        ) from None
    scores = trace(compiled._replace(a=a), extremum(a), 2)
    return a, cycle_through(f.with_a(a), scores)


def _family(
    regularizer: str | Regularizer,
    b: float | None,
    cost1: Cost | None,
    cost2: Cost | None,
    memory_loss: float,
) -> TwoLinkMap:
    """One of the maps, at a moderate a, unless theory says that they have no cascade."""
    a = 1 / parse_costs(b, cost1, cost2).size
    f = TwoLinkMap(regularizer, a, b, cost1=cost1, cost2=cost2, memory_loss=memory_loss)
    if f.abandoned_link:
        raise InputError(f"{f.costs.dominance} There is no cycle.")
    if f.costs.affine and f.costs.symmetric and not f.memory_loss:
        raise InputError(
            "This is the map of b = 0.5, where no period exceeds 2 (Theorem 7.3). Give another b, "
            "or unequal costs."
        )
    return f


def _first_flip_of_period_two(f: TwoLinkMap) -> tuple[_Point, float | None]:
    """The first flip of a 2-cycle, and its fold if it has one before the rest point flips.

    The distance of its two scores fixes a 2-cycle and its a, so they lie on one curve.
    """

    def cycles(widths: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each width the larger score, a, and the multiplier."""
        scores, a = np.empty((2, np.size(widths)))
        fill_two_cycles(f.compiled, np.atleast_1d(widths), scores, a)
        slopes = 1 - f.memory_loss + a * f.difference_slope(np.array([scores, scores - widths]))
        return scores, a, slopes.prod(axis=0)

    widths = np.geomspace(1e-3 * f.score_scale, MAX_A, 8000)
    with np.errstate(all="ignore"):
        _, a, multipliers = cycles(widths)
        crossings = np.flatnonzero((multipliers[1:] + 1) * (multipliers[:-1] + 1) < 0)
        for cell in crossings[np.argsort(a[crossings])]:
            width = brentq(lambda w: cycles(w)[2][0] + 1, *widths[cell : cell + 2], **_TIGHT)
            [score], [flip], [multiplier] = cycles(width)
            if abs(multiplier + 1) < 1e-6:  # and not a jump to another 2-cycle of that width
                break
        else:
            raise TargetMissed(
                "No cascade was found: no 2-cycle that could be followed doubles its period."
            )
        lowest, fold = int(np.nanargmin(a[: cell + 2])), None
    if lowest and a[lowest] < f.threshold * (1 - 1e-9):
        bounds, options = widths[[lowest - 1, lowest + 1]], {"xatol": 1e-12}
        fold = float(minimize_scalar(lambda w: cycles(w)[1][0], bounds=bounds, options=options).fun)
    return _reduced(f.compiled, _Point(float(flip), float(score), 2, -1.0)), fold


def _next_flip(f: ScoreMap, flipped: _Point) -> _Point:
    """Continue the cycle that takes over from the one that has just `flipped`, to its own flip."""
    stride = 0.01 * flipped.a / flipped.period**2.3
    point = _take_over(f, flipped, stride)
    for _ in range(_MAX_CONTINUATION_STEPS):
        ahead = _solve(f, point, point.a + stride)
        if ahead is None or abs(ahead.multiplier - point.multiplier) > 0.2 or ahead.multiplier > 1:
            stride /= 2
            if stride < 1e-13 * point.a:  # the cycle has ended in a fold
                stride = 1e-4 * point.a / point.period**2.3
                point = _take_over(f, point, stride)
        elif ahead.multiplier < -1:
            if flip := _locate_flip(f, point, ahead.a):
                return flip
            if (stride := stride / 2) < 1e-13 * point.a:
                break
        elif largest_step(f._replace(a=ahead.a)) > MAX_A:
            break
        else:
            point, stride = _reduced(f, ahead), min(1.5 * stride, 0.002 * point.a)
    raise _lost(point)


def _locate_flip(f: ScoreMap, stable: _Point, beyond: float) -> _Point | None:
    def past_flip(a: float) -> float:
        point = _solve(f, stable, a)
        return np.nan if point is None else point.multiplier + 1

    try:
        return _solve(f, stable, brentq(past_flip, stable.a, beyond, **_TIGHT))
    except ValueError:  # a NaN, or rounding has moved an end across the flip
        return None


def _take_over(f: ScoreMap, old: _Point, stride: float) -> _Point:
    """The stable cycle that orbits near `old` reach once it has lost its stability."""
    scale = abs(old.score) + f.scale
    for shift in stride / 4.0 ** np.arange(12):
        at = f._replace(a=old.a + shift)
        y = trace(at, old.score + 1e-9 * scale, 200 * old.period)[-1]
        for period in (2 * old.period, old.period):
            # Near a flip that takes very long, so walk to the root that the orbit drifts to.
            start = _solve(f, old, at.a) if period > old.period else None
            near = y if start is None else start.score + 1e-7 * scale / old.period
            drift, reach = excess(at, near, period)[0], 1e-8 * scale / old.period
            side, most = np.sign(drift), largest_step(at)
            while reach < most and excess(at, near + side * reach, period)[0] * drift > 0:
                reach *= 1.5
            root = bisect_excess(at, near, near + side * reach, period)
            point = _solve(f, _Point(at.a, root, period, 0.0), at.a)
            if point is not None and abs(point.multiplier) < 1:
                return _reduced(f, point)
    raise _lost(old)


def _solve(f: ScoreMap, near: _Point, a: float) -> _Point | None:
    """Newton's method for the periodic point at `a` that continues `near`."""
    at, y, last = f._replace(a=a), near.score, np.inf
    for _ in range(30):
        value, multiplier, _ = excess(at, y, near.period)
        step = a * value / (1 - multiplier) if multiplier != 1 else np.inf
        if not abs(step) < last / 1.5:
            converged = last < 1e-9 * (abs(y) + f.scale)
            return _Point(a, y, near.period, multiplier) if converged else None
        y, last = y + step, abs(step)
    return None


def _reduced(f: ScoreMap, point: _Point) -> _Point:
    """`point` with its least period, at the place on its cycle where a small error is largest.

    The neighbouring cycles are furthest away there, so Newton's method has the most room.
    """
    at = f._replace(a=point.a)
    scores = trace(at, point.score, point.period - 1)
    with np.errstate(divide="ignore"):
        stretch = np.cumsum(np.log(np.abs(images_and_slopes(at, scores[:-1])[1])))
    y = scores[np.argmax(np.append(0.0, stretch))]
    half = point.period // 2
    value, multiplier, _ = excess(at, y, half)
    if half > 1 and abs(point.a * value) < 1e-11 * (abs(y) + f.scale):
        return _Point(point.a, y, half, multiplier)
    return point._replace(score=y)


def _lost(point: _Point) -> TargetMissed:
    return TargetMissed(
        f"No complete cascade was found: the stable cycle of period {point.period} has no "
        f"successor that could be followed past a = {point.a:.9g}. It may end in a fold there, "
        "which a bifurcation diagram would show."
    )
