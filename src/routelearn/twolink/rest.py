"""The rest point, where a·g(x) = m·Ψ(x), and the values of a at which it is unstable."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer
from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import kernel
from routelearn.twolink.costs import Costs
from routelearn.twolink.limits import MAX_A
from routelearn.twolink.shape import monotone_limit, score_scale
from routelearn.twolink.step import ScoreMap, end_difference, split_difference

_TRIAL_VALUES = 2000


def rest_points(
    regularizer: Regularizer, costs: Costs, a: ArrayLike, b: ArrayLike, memory_loss: ArrayLike
) -> tuple[Floats, Floats]:
    """The score of the rest point and F' there, for arrays that broadcast.

    `b` is the equilibrium's share. It may vary if the `costs` are those of a share b.
    """
    a, b, memory_loss = (np.asarray(value, dtype=float) for value in (a, b, memory_loss))
    shape = np.broadcast_shapes(a.shape, b.shape, memory_loss.shape)
    scores, slopes = np.empty(shape), np.empty(shape)
    if costs.dearer_link:
        scores[...], slopes[...] = np.inf if costs.dearer_link == 1 else -np.inf, 1.0
    else:
        scores[...], slopes[...] = regularizer.psi(b), 1 - 2 * a / flip_at(regularizer, costs, b)
    if memory_loss.any():
        lowest, scale = lowest_difference(costs, b), score_scale(regularizer)
        f = ScoreMap(regularizer.inverse, costs.compiled(True), 1.0, 0.0, 0.0, scale)
        flat = [np.broadcast_to(value, shape).flatten() for value in (a, lowest, memory_loss)]
        _solve(f, flat[0], flat[1], flat[2], scores.reshape(-1), slopes.reshape(-1))
    return scores, slopes


def lowest_difference(costs: Costs, b: Floats) -> Floats:
    """g(0), which for the costs of a share `b` is -b."""
    return -b if "b" in costs.parameters else np.asarray(costs.ends[0])


def flip_at(regularizer: Regularizer, costs: Costs, b: ArrayLike) -> Floats:
    """-2Ψ'(b)/g'(b): without memory loss, the a at which the equilibrium `b` flips."""
    with np.errstate(divide="ignore", over="ignore"):
        return -2 * regularizer.psi(b, 1) / np.abs(costs.difference(b, 1))


@lru_cache(maxsize=64)
def unstable_ranges(
    regularizer: Regularizer, costs: Costs, memory_loss: float
) -> tuple[tuple[float, float], ...]:
    """The ranges of a in which the rest point repels. Memory loss moves it, so they can end."""
    b = costs.equilibrium
    if memory_loss == 0:
        flip = math.inf if costs.dearer_link else float(flip_at(regularizer, costs, b))
        return ((flip, math.inf),) if flip < math.inf else ()
    from scipy.optimize import brentq, minimize_scalar

    def margin(a: ArrayLike) -> Floats:
        return 1 + rest_points(regularizer, costs, a, b, memory_loss)[1][()]

    least, most = 0.99 * monotone_limit(regularizer, costs), MAX_A / costs.size
    if not least < most:
        return ()
    a = np.geomspace(least, most, _TRIAL_VALUES)
    sizes = np.abs(margin(a))
    # A window that is narrower than the grid shows as a dip of the margin towards 0.
    for i in np.flatnonzero((sizes[:-2] > sizes[1:-1]) & (sizes[1:-1] < sizes[2:].clip(max=0.5))):
        sign, options = np.sign(margin(a[i + 1])), {"xatol": 1e-12 * a[i]}
        dip = minimize_scalar(
            lambda a, s=sign: s * margin(a), bounds=a[[i, i + 2]], options=options
        )
        a = np.append(a, dip.x)
    a.sort()
    cells = np.flatnonzero(np.diff(margin(a) < 0))
    ends = [brentq(margin, a[i], a[i + 1], xtol=1e-300, rtol=1e-14) for i in cells]
    return tuple(zip(ends[::2], [*ends[1::2], math.inf], strict=False))


@kernel
def _solve(
    f: ScoreMap, a: Floats, lowest: Floats, memory_loss: Floats, scores: Floats, slopes: Floats
) -> None:
    """Newton's method from the last solution, within a bracket, wherever there is memory loss."""
    y = 0.0
    for i in range(a.size):
        m = memory_loss[i]
        if m == 0:
            continue
        at = ScoreMap(f.inverse, f.costs, a[i], lowest[i], m, f.scale)
        low, high = a[i] * lowest[i] / m, a[i] * (lowest[i] + f.costs.span) / m
        low, high, last = max(low, -1e300), min(high, 1e300), np.inf
        y = min(max(y, low), high)
        for _ in range(4400):  # enough to halve the range of floats down to nothing, twice
            moved, pull = split_difference(at, y)
            residual = a[i] * (end_difference(at, y) + moved) - m * y
            low, high = (y, high) if residual > 0 else (low, y)
            change = residual / (m - a[i] * pull)
            if min(abs(change), high - low) <= 1e-14 * (abs(y) + f.scale):
                break
            if not (low <= y + change <= high and abs(change) < last / 2):
                change = (low + high) / 2 - y
            y, last = y + change, abs(change)
        scores[i], slopes[i] = min(max(y + change, low), high), 1 - m + a[i] * pull
