"""Regularizers on any number of routes: from scores to shares, back, and the derivative."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.inverse_table import InverseTable, look_up, tabulate_inverse
from routelearn.symbolic.expression import Expression, X, derivative, multiply
from routelearn.symbolic.floats import float_function

_MAX_ITERATIONS = 200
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

    @abstractmethod
    def shares(self, scores: Floats, offsets: Ints) -> Floats:
        """The minimiser μ of score·μ + R(μ) for each pair, accurate relative to each share."""

    @abstractmethod
    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        """Scores that give these shares: -∇R up to a constant per pair, and ∞ for a share of 0."""

    @abstractmethod
    def response(self, shares: Floats, offsets: Ints, direction: Floats) -> Floats:
        """Minus the derivative of the shares along a change `direction` of the scores."""


class ShannonForm(SimplexForm):
    """R = Σ μ log μ, which gives Hedge."""

    def shares(self, scores: Floats, offsets: Ints) -> Floats:
        return _softmin(scores, offsets)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        with np.errstate(divide="ignore"):
            return -np.log(shares)

    def response(self, shares: Floats, offsets: Ints, direction: Floats) -> Floats:
        return _covariance(shares, offsets, direction)


class ArimotoForm(SimplexForm):
    """R = -Σ η(μ) for a strictly concave η, as for Tsallis and log-barrier."""

    def __init__(self, eta: Expression) -> None:
        self._eta = eta
        self._slope = float_function(derivative(eta))
        self._log_curvature = float_function(multiply(X, derivative(eta, 2)))
        at_one = self._slope(1.0)
        self._table = tabulate_inverse(lambda x: self._slope(x) - at_one, self._log_curvature, 1.0)

    def shares(self, scores: Floats, offsets: Ints) -> Floats:
        return _separable_shares(self._table, scores, offsets)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        return np.where(shares == 0, np.inf, self._slope(shares))

    def response(self, shares: Floats, offsets: Ints, direction: Floats) -> Floats:
        weights = np.zeros(shares.size)
        np.divide(shares, -self._log_curvature(shares), out=weights, where=shares != 0)
        return _covariance(weights, offsets, direction)

    def __reduce__(self) -> tuple[Any, ...]:
        return ArimotoForm, (self._eta,)


class RenyiForm(SimplexForm):
    """R = log(Σ μ^q) / (q - 1), which is not a sum over routes."""

    def __init__(self, q: float) -> None:
        self._q = q

    def shares(self, scores: Floats, offsets: Ints) -> Floats:
        return _renyi_shares(self._q, scores, offsets)

    def scores(self, shares: Floats, offsets: Ints) -> Floats:
        return _renyi_scores(self._q, shares, offsets)

    def response(self, shares: Floats, offsets: Ints, direction: Floats) -> Floats:
        return _renyi_response(self._q, shares, offsets, direction)


@inlined
def _least(values: Floats, first: int, stop: int) -> float:
    least = math.inf
    for p in range(first, stop):
        least = min(least, values[p])
    return least


@inlined
def _divide(values: Floats, first: int, stop: int, divisor: float) -> None:
    for p in range(first, stop):
        values[p] /= divisor


@inlined
def _within(proposal: float, low: float, high: float) -> float:
    """Newton's `proposal`, or the middle of the bracket if it leaves that."""
    return proposal if low <= proposal <= high else (low + high) / 2


@kernel
def _softmin(scores: Floats, offsets: Ints) -> Floats:
    shares = np.empty(scores.size)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        least, total = _least(scores, first, stop), 0.0
        for p in range(first, stop):
            shares[p] = 1.0 if scores[p] == least else math.exp(least - scores[p])
            total += shares[p]
        _divide(shares, first, stop, total)
    return shares


@kernel
def _separable_shares(table: InverseTable, scores: Floats, offsets: Ints) -> Floats:
    """Solve Σ μ = 1 for λ ≥ 0, where η'(μ) - η'(1) = score - least score + λ."""
    shares = np.ones(scores.size)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        if stop - first < 2:
            continue
        least = _least(scores, first, stop)
        level, low, high, total, last = 0.0, 0.0, math.inf, 1.0, False
        for _ in range(_MAX_ITERATIONS):
            total, slope = 0.0, 0.0
            for p in range(first, stop):
                shares[p], change = look_up(table, scores[p] - least + level)
                total += shares[p]
                slope += change
            if last or total == 1:
                break
            low, high = (level, high) if total > 1 else (low, level)
            # Newton on 1/Σμ, which is close to linear in λ for tails like a power.
            level = _within(level - total * (total - 1) / slope, low, high)
            last = abs(total - 1) < _ALMOST
        _divide(shares, first, stop, total)
    return shares


@kernel
def _renyi_shares(q: float, scores: Floats, offsets: Ints) -> Floats:
    """With u = score - least score + λ and κ = q/(1 - q): μ ∝ u^-(κ+1), and Σ μu = κ fixes λ."""
    kappa = q / (1 - q)
    shares = np.ones(scores.size)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        if stop - first < 2:
            continue
        least = _least(scores, first, stop)
        level, low, high, total, last = kappa, 0.0, kappa, 1.0, False
        for _ in range(_MAX_ITERATIONS):
            above, total, below = 0.0, 0.0, 0.0
            for p in range(first, stop):
                ratio = level / (scores[p] - least + level)
                weight = 1.0 if ratio == 1 else ratio**kappa
                shares[p] = weight * ratio
                above += weight
                total += shares[p]
                below += shares[p] * ratio
            excess = level * above / total - kappa
            if last or excess == 0:
                break
            low, high = (low, level) if excess > 0 else (level, high)
            step = excess / ((kappa + 1) * above * below / total**2 - kappa)
            level = _within(level - step, max(low, level / 16), high)
            last = abs(step) < _ALMOST * level
        _divide(shares, first, stop, total)
    return shares


@kernel
def _renyi_scores(q: float, shares: Floats, offsets: Ints) -> Floats:
    scores = np.empty(shares.size)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        total = 0.0
        for p in range(first, stop):
            raised = shares[p] ** q
            scores[p] = math.inf if shares[p] == 0 else raised / shares[p]
            total += raised
        _divide(scores, first, stop, total * (1 - q) / q)
    return scores


@inlined
def _centre(weights: Floats, direction: Floats, first: int, stop: int, centred: Floats) -> float:
    """Write `direction` less its weighted mean into `centred`, and return the total weight."""
    heaviest, total, moment = first, 0.0, 0.0
    for p in range(first, stop):
        heaviest = p if weights[p] > weights[heaviest] else heaviest
    # Measured from the heaviest route, the mean keeps its digits when that route has almost all.
    for p in range(first, stop):
        total += weights[p]
        moment += weights[p] * (direction[p] - direction[heaviest])
    for p in range(first, stop):
        centred[p] = direction[p] - direction[heaviest] - (moment / total if total else 0.0)
    return total


@kernel
def _covariance(weights: Floats, offsets: Ints, direction: Floats) -> Floats:
    """(diag(w) - w wᵀ/Σw) · direction for each pair."""
    result = np.empty(weights.size)
    for pair in range(offsets.size - 1):
        _centre(weights, direction, offsets[pair], offsets[pair + 1], result)
    result *= weights
    return result


@kernel
def _renyi_response(q: float, shares: Floats, offsets: Ints, direction: Floats) -> Floats:
    """The Hessian is diag(1/w) plus rank one, with w = μ^(2-q) Σμ^q / q.

    By Sherman and Morrison the covariance of w loses z zᵀ/(1 - 1/Σw), where z = μ - w/Σw.
    """
    weights, result = np.empty(shares.size), np.empty(shares.size)
    for pair in range(offsets.size - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        power_sum, along = 0.0, 0.0
        for p in range(first, stop):
            raised = shares[p] ** q
            weights[p] = 0.0 if shares[p] == 0 else shares[p] * (shares[p] / raised)
            power_sum += raised
        _divide(weights, first, stop, q / power_sum)
        total = _centre(weights, direction, first, stop, result)
        for p in range(first, stop):
            along += shares[p] * result[p]
        for p in range(first, stop):
            z = shares[p] - weights[p] / total
            result[p] = weights[p] * result[p] - z * along / (1 - 1 / total)
    return result
