"""The algebra of a Kalman filter, for `WIDTH` models side by side.

A state has four parts, in this order: the `inputs`, on which a day depends (the last of them is
the logarithm of the day's demand); the usual value of that on each weekday; each counter's
bias; and the `trends`, which the first inputs gain each day. Matrices are padded to whole tiles.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import inlined
from routelearn.numerics.vectors import Lanes, maximum, muladd
from routelearn.runtime.program import WIDTH, zeros
from routelearn.runtime.steps import Runs, Step, step

WEEK = 7
TILE = 4

OUTLIER = 4.0
"""Standard deviations beyond which a count loses weight. Noise gets there once in 16,000."""

_Four = tuple[Lanes, Lanes, Lanes, Lanes]


def padded(size: int) -> int:
    """`size`, rounded up to whole tiles."""
    return -(-size // TILE) * TILE


class Kalman:
    """A state's mean and covariance, and the steps that carry them through a day.

    Attributes
    ----------
    present, response, innovation, noise
        To be filled for `correct`, by counter: 1 if it counted; its derivative by the inputs; the
        count less its prediction; and the variance of its noise.
    correction, innovation, variance
        From `correct`: what the counts add to the mean; and each count's error, given those before
        it, with its variance.
    signs, sample
        For `draw`: ±1 at random; and from it, a deviation of the corrected inputs from their mean.
    transition, shocks
        To be filled for `predict`: tomorrow's inputs by today's, and the covariance that they gain.
    """

    def __init__(self, inputs: int, counters: int, trends: int, kept: float) -> None:
        size, rows = padded(inputs + WEEK + counters + trends), padded(counters)
        self.inputs, self.biases = inputs, slice(inputs + WEEK, inputs + WEEK + counters)
        self.trends = slice(self.biases.stop, self.biases.stop + trends)
        self.trend_shocks = zeros(trends, trends, WIDTH)
        self.demand, self.signs, self.sample = inputs - 1, np.ones(inputs), zeros(inputs, WIDTH)
        self.mean, self.correction = zeros(2, size, WIDTH)
        self.covariance = covariance = zeros(size, size, WIDTH)
        self.transition, self.shocks = zeros(2, inputs, inputs, WIDTH)
        self.response = zeros(rows, inputs, WIDTH)
        self.present, self.innovation, self.noise = zeros(3, counters, WIDTH)
        self.residual, self.variance = zeros(2, counters, WIDTH)

        cross, gain = zeros(rows, size, WIDTH), zeros(size, rows, WIDTH)
        factor, moved = zeros(rows, rows, WIDTH), zeros(inputs, size, WIDTH)
        inverse, weighted = zeros(2, counters, WIDTH)
        counts = _Counts(self.present, self.innovation, self.noise, self.residual, self.variance)
        self.correct = [
            product(self.response, covariance, cross),
            _add_biases(self.present, covariance, self.biases.start, cross),
            product(self.response, cross, factor, symmetric=True),
            _factorise(counts, cross, self.biases.start, factor, inverse),
            _solve(factor, inverse, self.residual, cross, weighted, self.correction),
        ]
        explained = zeros(inputs, inputs, WIDTH)
        self.draw = [
            _whiten(factor, inverse, cross, gain[:inputs]),
            product(gain[:inputs], gain[:inputs], explained, symmetric=True),
            _draw(covariance, explained, self.signs, self.sample),
        ]
        self.condition = [
            _whiten(factor, inverse, cross, gain),
            product(gain, gain, covariance, keep=1.0, sign=-1.0, symmetric=True),
        ]
        self.predict = [
            product(self.transition, covariance, moved),
            product(self.transition, moved, self.shocks, keep=1.0, symmetric=True),
            _move_inputs(moved, self.shocks, covariance),
            _add_trends(self.trends.start, kept, self.trend_shocks, covariance),
        ]

    def next_weekday(self, persistence: Runs, shock: Runs, drift: Runs) -> Step:
        """The step that draws the demand towards the next weekday's, and lets the biases wander."""
        places = self.inputs - 1, self.biases.stop
        return _next_weekday(self.mean, self.covariance, *places, persistence, shock, drift)


class _Counts(NamedTuple):
    present: Runs
    innovation: Runs
    noise: Runs
    residual: Runs
    variance: Runs


def product(
    left: Runs, right: Runs, out: Runs, keep: float = 0, sign: float = 1, symmetric: bool = False
) -> Step:
    """The step for out ← keep · out + sign · left rightᵀ, over the columns that `left` has."""
    return _product(left, right, out, keep, sign, symmetric)


@inlined
def _column(matrix: Runs, row: int, column: int) -> _Four:
    return (
        matrix[row, column],
        matrix[row + 1, column],
        matrix[row + 2, column],
        matrix[row + 3, column],
    )


@inlined
def _added(sums: _Four, factor: Lanes, values: _Four) -> _Four:
    return (
        muladd(factor, values[0], sums[0]),
        muladd(factor, values[1], sums[1]),
        muladd(factor, values[2], sums[2]),
        muladd(factor, values[3], sums[3]),
    )


@inlined
def _store(out: Runs, first: int, keep: float, sign: float, sums: _Four) -> None:
    for offset in range(TILE):
        out[first + offset] = sign * sums[offset] + (keep * out[first + offset] if keep else 0.0)


@step
def _product(left: Runs, right: Runs, out: Runs, keep: float, sign: float, symmetric: int) -> None:
    zero = 0.0 * left[0, 0]
    for row in range(0, len(out), TILE):
        for column in range(0, row + 1 if symmetric else out.shape[1], TILE):
            a = b = c = d = (zero, zero, zero, zero)
            for k in range(left.shape[1]):
                values = _column(right, column, k)
                a, b = _added(a, left[row, k], values), _added(b, left[row + 1, k], values)
                c, d = _added(c, left[row + 2, k], values), _added(d, left[row + 3, k], values)
            _store(out[row], column, keep, sign, a)
            _store(out[row + 1], column, keep, sign, b)
            _store(out[row + 2], column, keep, sign, c)
            _store(out[row + 3], column, keep, sign, d)
    for row in range(len(out) if symmetric else 0):
        for column in range(row):
            out[column, row] = out[row, column]


@step
def _add_biases(present: Runs, covariance: Runs, first: int, cross: Runs) -> None:
    for counter in range(len(present)):
        for state in range(len(covariance)):
            cross[counter, state] += present[counter] * covariance[first + counter, state]


@inlined
def _eliminate(factor: Runs, j: int, sign: float) -> None:
    """Add to column `j` the products of the columns before it, as Cholesky's method needs."""
    for i in range(j // TILE * TILE, len(factor), TILE):
        sums = _column(factor, i, j)
        for k in range(j):
            sums = _added(sums, sign * factor[j, k], _column(factor, i, k))
        factor[i, j], factor[i + 1, j], factor[i + 2, j], factor[i + 3, j] = sums


@step
def _factorise(counts: _Counts, cross: Runs, first: int, factor: Runs, inverse: Runs) -> None:
    """Cholesky's method, in place, which takes the counts one at a time and so spots outliers."""
    present, residual = counts.present, counts.residual
    for j in range(len(present)):
        for i in range(j, len(present)):
            factor[i, j] += present[i] * cross[j, first + i]
        _eliminate(factor, j, -1.0)
        error = counts.innovation[j]
        for k in range(j):
            error -= factor[j, k] * residual[k]
        variance = maximum(factor[j, j], 0.0) + counts.noise[j]
        inverse[j] = 1.0 / math.sqrt(maximum(variance, error * error / OUTLIER**2))
        counts.variance[j], counts.innovation[j], residual[j] = variance, error, error * inverse[j]
        for i in range(j + 1, len(present)):
            factor[i, j] *= inverse[j]


@step
def _solve(
    factor: Runs, inverse: Runs, residual: Runs, cross: Runs, weighted: Runs, correction: Runs
) -> None:
    for j in range(len(residual)):
        weighted[j] = residual[j]
    for state in range(len(correction)):
        correction[state] = 0.0
    for j in range(len(residual) - 1, -1, -1):
        weight = weighted[j] * inverse[j]
        for k in range(j):
            weighted[k] -= factor[j, k] * weight
        for state in range(len(correction)):
            correction[state] += cross[j, state] * weight


@step
def _whiten(factor: Runs, inverse: Runs, cross: Runs, gain: Runs) -> None:
    for i in range(0, len(gain), TILE):
        for j in range(len(inverse)):
            sums = cross[j, i], cross[j, i + 1], cross[j, i + 2], cross[j, i + 3]
            for k in range(j):
                sums = _added(sums, -factor[j, k], _column(gain, i, k))
            for offset in range(TILE):
                gain[i + offset, j] = sums[offset] * inverse[j]


@step
def _draw(covariance: Runs, factor: Runs, signs: Floats, sample: Runs) -> None:
    """Multiply `signs` by the Cholesky factor of the covariance, less what `factor` holds."""
    for i in range(len(sample)):
        sample[i] = 0.0
    for j in range(len(sample)):
        _eliminate(factor, j, 1.0)
        # The ridge keeps the directions that have no variance from dividing rounding errors.
        inverse = 1.0 / math.sqrt(maximum(covariance[j, j] - factor[j, j], 0.0) + 1e-12)
        for i in range(j, len(sample)):
            factor[i, j] = (covariance[i, j] - factor[i, j]) * inverse
            sample[i] += factor[i, j] * signs[j]


@step
def _move_inputs(moved: Runs, among: Runs, covariance: Runs) -> None:
    for i in range(len(moved)):
        for j in range(len(among)):
            covariance[i, j] = among[i, j]
        for j in range(len(among), len(covariance)):
            covariance[i, j] = covariance[j, i] = moved[i, j]


@step
def _add_trends(first: int, kept: float, shocks: Runs, covariance: Runs) -> None:
    for i in range(len(shocks)):
        for j in range(len(covariance)):
            covariance[i, j] += covariance[first + i, j]
            covariance[first + i, j] *= kept
    for i in range(len(covariance)):
        for j in range(len(shocks)):
            covariance[i, j] += covariance[i, first + j]
            covariance[i, first + j] *= kept
    for i in range(len(shocks)):
        for j in range(len(shocks)):
            covariance[first + i, first + j] += shocks[i, j]


@step
def _next_weekday(
    day: int,
    mean: Runs,
    covariance: Runs,
    demand: int,
    stop: int,
    kept: Runs,
    shock: Runs,
    drift: Runs,
) -> None:
    today, tomorrow = demand + 1 + day % WEEK, demand + 1 + (day + 1) % WEEK
    mean[demand] = kept * (mean[demand] - mean[today]) + mean[tomorrow]
    row = covariance[demand]
    for state in range(len(mean)):
        row[state] = kept * (row[state] - covariance[today, state]) + covariance[tomorrow, state]
    row[demand] = kept * (row[demand] - row[today]) + row[tomorrow] + shock
    for state in range(len(mean)):
        covariance[state, demand] = row[state]
    for state in range(demand + 1 + WEEK, stop):
        covariance[state, state] += drift
