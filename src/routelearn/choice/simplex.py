"""Regularizers on any number of routes: from scores to shares, back, and the derivative."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.inverse_table import InverseTable, look_up, tabulate_inverse
from routelearn.numerics.simd import exp_minus
from routelearn.numerics.vectors import Lanes, lanes_where, maximum, minimum, where
from routelearn.runtime.steps import Runs, Step, step
from routelearn.symbolic.expression import Expression, X, derivative, multiply
from routelearn.symbolic.floats import float_function

_MAX_ITERATIONS, _MANY_ROUTES = 200, 16
# Newton's method squares the error, so one step from here reaches rounding.
_ALMOST = 1e-9


class SimplexForm(ABC):
    """A regularizer R on the simplex of each pair's routes.

    The routes of all pairs lie in one flat array; pair k has ``offsets[k]:offsets[k + 1]``.

    Examples
    --------
    >>> from routelearn.choice import parse_regularizer
    >>> form = parse_regularizer("log-barrier").on_simplex()
    >>> form.shares(np.array([2.0, 4.0, 4.0, 7.0]), np.array([0, 3, 4])).round(12)
    array([0.5 , 0.25, 0.25, 1.  ])
    """

    side_by_side = False
    """Whether its steps take several runs at once."""

    @abstractmethod
    def choosing(self, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> Step:
        """The step that fills `shares`, and the `weights` 1/R'' that the derivative needs."""

    @abstractmethod
    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        """Scores that give these shares: -∇R up to a constant per pair. They may be infinite."""

    def differentiating(
        self, shares: Runs, weights: Runs, offsets: Ints, direction: Runs, change: Runs
    ) -> Step:
        """The step that fills `change`: the shares' derivative along a `direction` of scores."""
        return _minus_covariance(weights, offsets, direction, change)

    def shares(self, scores: Floats, offsets: Ints) -> Floats:
        """The minimiser μ of score·μ + R(μ) for each pair, accurate relative to each share."""
        return self._chosen(scores, offsets)[0][:, 0]

    def response(self, scores: Floats, offsets: Ints, direction: Floats) -> Floats:
        """Minus the derivative of the shares along a change `direction` of the `scores`."""
        change = np.empty((len(scores), 1))
        self.differentiating(*self._chosen(scores, offsets), offsets, _one(direction), change)()
        return -change[:, 0]

    def score_gap(self, share: float) -> float:
        """How far the score of a route with this `share` lies behind that of the only other."""
        behind, ahead = self.scores(np.array([share, 1 - share]), np.array([0, 2]))
        return float(behind - ahead)

    def _chosen(self, scores: Floats, offsets: Ints) -> tuple[Floats, Floats]:
        shares, weights = np.empty((2, len(scores), 1))
        self.choosing(_one(scores), offsets, shares, weights)()
        return shares, weights


class ShannonForm(SimplexForm):
    """R = Σ μ log μ, which gives Hedge."""

    side_by_side = True

    def choosing(self, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> Step:
        return _softmin(scores, offsets, shares, weights)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log(shares)

    def __reduce__(self) -> str:
        return "SHANNON"


class EuclideanForm(SimplexForm):
    """R = Σ μ², which gives projected gradient descent. A share can be exactly 0."""

    side_by_side = True

    def choosing(self, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> Step:
        return _project(scores, offsets, shares, weights)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        return -2.0 * shares


class ArimotoForm(SimplexForm):
    """R = -Σ η(μ) for a strictly concave η, as for Tsallis and log-barrier."""

    def __init__(self, eta: Expression) -> None:
        self._eta = eta
        self._slope = float_function(derivative(eta))
        log_curvature = float_function(multiply(X, derivative(eta, 2)))
        at_one = self._slope(1.0)
        self._table = tabulate_inverse(lambda x: self._slope(x) - at_one, log_curvature, 1.0)

    def choosing(self, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> Step:
        scratch = np.empty((len(offsets), 8)), np.empty(len(offsets), np.int64)
        return _separable_shares(self._table, scores, offsets, shares, weights, *scratch)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        return np.where(shares == 0, np.inf, self._slope(shares))

    def __reduce__(self) -> tuple[Any, ...]:
        return ArimotoForm, (self._eta,)


class RenyiForm(SimplexForm):
    """R = log(Σ μ^q) / (q - 1), which is not a sum over routes."""

    def __init__(self, q: float) -> None:
        self._q = q

    def choosing(self, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> Step:
        return _renyi_shares(self._q, scores, offsets, shares, weights)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        q = self._q
        total = np.repeat(np.add.reduceat(shares**q, offsets[:-1]), np.diff(offsets))
        with np.errstate(divide="ignore"):
            return shares ** (q - 1) * (q / (1 - q) / total)

    def differentiating(
        self, shares: Runs, weights: Runs, offsets: Ints, direction: Runs, change: Runs
    ) -> Step:
        return _renyi_change(shares, weights, offsets, direction, change)


SHANNON, EUCLIDEAN = ShannonForm(), EuclideanForm()


def _one(values: Floats) -> Floats:
    return np.array(values, dtype=np.float64)[:, None]


@inlined
def least(values: Runs, first: int, stop: int) -> Lanes:
    """The least of ``values[first:stop]``."""
    found = values[first]
    for p in range(first + 1, stop):
        found = minimum(found, values[p])
    return found


@inlined
def _within(proposal: float, low: float, high: float) -> float:
    """Newton's `proposal`, or the middle of the bracket if it leaves that."""
    return where((low <= proposal) & (proposal <= high), proposal, (low + high) / 2)


@step
def _softmin(scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        if stop - first == 1:
            shares[first] = weights[first] = 1.0
            continue
        best, total = least(scores, first, stop), 0.0
        for p in range(first, stop):
            shares[p] = exp_minus(scores[p] - best)
            total += shares[p]
        for p in range(first, stop):
            shares[p] = weights[p] = shares[p] / total


@step
def _project(scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> None:
    """μ = max(λ - score, 0) / 2. Newton's method from above finds λ in finitely many steps."""
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        best, level, before = least(scores, first, stop), 2.0, 0.0
        for _ in range(first, stop):
            used, total = 0.0, 2.0
            for p in range(first, stop):
                used += where(scores[p] - best < level, 1.0, 0.0)
                total += where(scores[p] - best < level, scores[p] - best, 0.0)
            if not lanes_where(abs(used - before) > 0.5):
                break
            level, before = total / used, used
        for p in range(first, stop):
            shares[p] = maximum(0.5 * (level - (scores[p] - best)), 0.0)
            weights[p] = where(shares[p] > 0.0, 0.5, 0.0)


@step
def _separable_shares(
    table: InverseTable,
    scores: Runs,
    offsets: Ints,
    shares: Runs,
    weights: Runs,
    search: Floats,
    waiting: Ints,
) -> None:
    """Solve Σ μ = 1 for λ ≥ 0, where η'(μ) - η'(1) = score - least score + λ.

    All pairs take each Newton step in turn, so that the processor can overlap them.
    """
    count = 0
    for pair in range(len(offsets) - 1):
        first, stop, row = offsets[pair], offsets[pair + 1], search[pair]
        shares[first] = weights[first] = 1.0
        row[0], row[1], row[2], row[3], row[4] = least(scores, first, stop), 0.0, 0.0, math.inf, 0.0
        waiting[count] = pair
        count += stop - first > 1
    for iteration in range(_MAX_ITERATIONS):
        left = 0
        for index in range(count):
            pair = waiting[index]
            first, stop, row = offsets[pair], offsets[pair + 1], search[pair]
            best, level, low, high, last = row[0], row[1], row[2], row[3], row[4]
            total, slope = 0.0, 0.0
            for p in range(first, stop):
                shares[p], change = look_up(table, scores[p] - best + level)
                weights[p] = -change
                total += shares[p]
                slope += change
            low, high = where(total > 1, level, low), where(total > 1, high, level)
            # Newton on 1/Σμ, which is close to linear in λ for tails like a power.
            reach, rise = -total / slope, total - 1
            if stop - first > _MANY_ROUTES and iteration and abs(rise) > 1e-4:
                # Here a pass is dear enough to find that power, from the last two.
                root = (reach - row[7]) / (level - row[6])
                rise = (total**root - 1) / root if 0.01 < root < 2 else rise
            row[1], row[6], row[7] = _within(level + reach * rise, low, high), level, reach
            row[2], row[3], row[4], row[5] = low, high, abs(total - 1) < _ALMOST, total
            waiting[left] = pair
            left += (last == 0.0) & (total != 1)
        count = left
        if not count:
            break
    for pair in range(len(offsets) - 1):
        for p in range(
            offsets[pair], offsets[pair + 1] if offsets[pair + 1] - offsets[pair] > 1 else 0
        ):
            shares[p] /= search[pair, 5]


@step
def _renyi_shares(q: float, scores: Runs, offsets: Ints, shares: Runs, weights: Runs) -> None:
    """With u = score - least score + λ and κ = q/(1 - q): μ ∝ u^-(κ+1), and Σ μu = κ fixes λ.

    The Hessian is diag(1/w) plus rank one, with w = μ^(2-q) Σμ^q / q, which is (κ + 1) μ / u.
    """
    kappa = q / (1 - q)
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        best = least(scores, first, stop)
        level, low, high, total, last = kappa, 0.0, kappa, 1.0, False
        for _ in range(_MAX_ITERATIONS):
            above, total, below = 0.0, 0.0, 0.0
            for p in range(first, stop):
                ratio = level / (scores[p] - best + level)
                weight = 1.0 if ratio == 1 else ratio**kappa
                shares[p] = weight * ratio
                above += weight
                total += shares[p]
                below += shares[p] * ratio
            excess = level * above / total - kappa
            if last or excess == 0:
                break
            low, high = (low, level) if excess > 0 else (level, high)
            move = excess / ((kappa + 1) * above * below / total**2 - kappa)
            level = _within(level - move, max(low, level / 16), high)
            last = abs(move) < _ALMOST * level
        for p in range(first, stop):
            shares[p] /= total
            weights[p] = (kappa + 1) * shares[p] / (scores[p] - best + level)


@inlined
def _centre(weights: Runs, direction: Runs, first: int, stop: int, centred: Runs) -> Lanes:
    """Write `direction` less its weighted mean into `centred`, and return the total weight."""
    heaviest, reference = weights[first], direction[first]
    for p in range(first + 1, stop):
        reference = where(weights[p] > heaviest, direction[p], reference)
        heaviest = maximum(weights[p], heaviest)
    # Measured from the heaviest route, the mean keeps its digits when that route has almost all.
    total, moment = 0.0, 0.0
    for p in range(first, stop):
        total += weights[p]
        moment += weights[p] * (direction[p] - reference)
    mean = where(total > 0.0, moment / total, 0.0)
    for p in range(first, stop):
        centred[p] = direction[p] - reference - mean
    return total


@step
def _minus_covariance(weights: Runs, offsets: Ints, direction: Runs, change: Runs) -> None:
    """-(diag(w) - w wᵀ/Σw) · direction for each pair."""
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        if stop - first == 1:
            change[first] = 0.0
            continue
        _centre(weights, direction, first, stop, change)
        for p in range(first, stop):
            change[p] *= -weights[p]


@step
def _renyi_change(
    shares: Runs, weights: Runs, offsets: Ints, direction: Runs, change: Runs
) -> None:
    """By Sherman and Morrison the covariance of w loses z zᵀ/(1 - 1/Σw), where z = μ - w/Σw."""
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        total, along = _centre(weights, direction, first, stop, change), 0.0
        for p in range(first, stop):
            along += shares[p] * change[p]
        for p in range(first, stop):
            z = shares[p] - weights[p] / total
            change[p] = z * along / (1 - 1 / total) - weights[p] * change[p]
