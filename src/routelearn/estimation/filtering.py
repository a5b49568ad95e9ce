"""An iterated extended Kalman filter, whose model of a day is the engine's own."""

import math
from typing import Any, NamedTuple

import numpy as np

from routelearn.dynamics.rests.solver import RestPoints
from routelearn.estimation.day import HABIT_UNIT, FilterDay
from routelearn.estimation.kalman import WEEK, Kalman, product
from routelearn.estimation.modes import Rest
from routelearn.estimation.series import Series
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.program import WIDTH, Program, per_run, zeros
from routelearn.runtime.steps import Runs, step

# What is assumed before any count is seen, as standard deviations of logarithms.
_LEVEL_PRIOR_SD, _WEEKDAY_PRIOR_SD = 0.2, 0.2
# Over more than this change of a score, a linearised day says little.
_LONGEST_STEP = 1.5
# Costs rise so steeply that a change of the log demand bends them like this many units of score.
_SCORE_PER_DEMAND = 12.0
# The errors of the model's costs wander: so much of one is left on the next day.
_KEPT_BIAS = 0.98
# The part of them that is spread over all modes, beside those where an earlier pass found them.
_EVEN = 0.1
# The first days begin far from their counts, and may take this many times the rounds of others.
_FIRST_DAYS, _MORE_ROUNDS = 2, 3


class Parameters(NamedTuple):
    """Of the state-space model. Noises are standard deviations."""

    rate: Any
    score_noise: Any
    """What a link's score gains by chance in a day, per unit of its cost."""
    score_bias: Any
    """What it gains every day beyond the model's cost, per unit of that cost."""
    demand_noise: Any
    count_noise: Any
    bias: Any
    drift: Any
    """The daily change of a counter's bias."""
    reversion: Any
    """Without learning: the part of their way back that the scores go in a day."""
    pair_variance: Any
    """That of the relative noise on each pair's trips, beyond what all pairs share."""
    memory_loss: Any
    habit: Any
    persistence: Any
    """The part of a day's unusual demand that is left on the next."""


class Start(NamedTuple):
    """What is believed of the first day's scores, by (option, run), and of the usual demand."""

    scores: Floats
    prior_sd: float
    """The standard deviation of each link's score."""
    level: float
    trends: Floats | None = None
    """By (day, mode), the errors of the costs that an earlier pass found."""
    rate: float = 0.0
    """If the scores are the sum of a past at this rate, they grow in proportion to it."""


class Track(NamedTuple):
    """What the filter found. Each array but `rounds` has a last axis of runs.

    Attributes
    ----------
    error, variance
        By (day, counter): the error of each count's prediction, and the variance expected of it.
    fitted
        By (day, counter): the compressed count that is expected once the day's have been seen.
    mean_scores
        By option, the mean of the scores over the days before any event.
    smoothed_scores
        By option, the first scores with all the corrections that the counts went on to make.
    trends
        By (day, mode): what the scores gain beyond the model's costs.
    demand, level, level_variance
        The logarithm of each day's demand, and that of the usual demand.
    biases
        By counter, its relative bias at the end.
    rounds
        How often each day was linearised.
    """

    error: Floats
    variance: Floats
    fitted: Floats
    mean_scores: Floats
    smoothed_scores: Floats
    trends: Floats
    demand: Floats
    level: Floats
    level_variance: Floats
    biases: Floats
    rounds: Ints


class Filter:
    """One pass over the counts, for `WIDTH` sets of `parameters` that share their rule."""

    def __init__(
        self,
        rests: RestPoints,
        series: Series,
        rest: Rest,
        start: Start,
        parameters: Parameters,
        uncertain_habit: bool,
    ) -> None:
        self._series, self._parameters, self._modes = series, parameters, len(rest.modes.scores)
        scores = start.scores * parameters.rate / start.rate if start.rate else start.scores
        self._day = FilterDay(
            rests, rest, parameters.rate, scores, not start.prior_sd, uncertain_habit
        )
        trends = self._modes * bool(parameters.score_bias.any())
        self._kalman = Kalman(self._day.inputs, len(series.links), trends, _KEPT_BIAS)
        self._shift, self._offset = zeros(*self._kalman.mean.shape), zeros(self._modes, WIDTH)
        """From the predicted state to where the day is linearised; and the sum of the scores'."""
        self._set_prior(start, rest.cost)
        self._bind()

    def run(self, days: int, rounds: int | Ints) -> Track:
        """Filter the first `days`, each in up to that many `rounds`, or in those given for it."""
        series, kalman, shift = self._series, self._kalman, self._shift
        error, variance, fitted = zeros(3, days, len(series.links), WIDTH)
        trends, demands = zeros(days, len(kalman.trend_shocks), WIDTH), zeros(days, WIDTH)
        used, total, demand = np.zeros(days, np.int64), 0 * self._day.first_scores(), kalman.demand
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (days, kalman.inputs))
        level = kalman.mean[demand] - series.trend[0]
        self._day.turn_to(series.first)
        first, corrections = self._day.first_scores(), zeros(kalman.inputs, WIDTH)
        calm = min(days, self._day.days.timeline.next_event - series.first)
        for day in range(days):
            self._day.turn_to(series.first + day)
            kalman.present[:] = series.present[day, :, None]
            self._counts[:], kalman.signs[:] = series.compressed[day, :, None], signs[day]
            spread = 2.5 * np.sqrt(kalman.covariance[demand, demand])
            guess = level + series.trend[day] - kalman.mean[demand]
            shift[:], shift[demand] = 0.0, np.minimum(np.maximum(guess, -spread), spread)
            if isinstance(rounds, int):
                used[day] = self._iterate(rounds * (_MORE_ROUNDS if day < _FIRST_DAYS else 1), True)
            else:
                used[day] = self._iterate(rounds[day], False)
            last = self._conclude()
            error[day], variance[day] = kalman.innovation, kalman.variance
            fitted[day] = self._expected + kalman.mean[kalman.biases]
            fitted[day] += np.einsum("cir,ir->cr", kalman.response[: len(series.links)], last)
            trends[day], demands[day] = kalman.mean[kalman.trends], kalman.mean[demand]
            level = demands[day] - series.trend[day]
            total += self._day.first_scores() * (day < calm)
            corrections += shift[: kalman.inputs]
            self._predict(day, last)
        week, weights = slice(kalman.inputs, kalman.inputs + WEEK), series.weekdays
        usual = weights @ kalman.mean[week]
        level_variance = np.einsum("i,j,ijr->r", weights, weights, kalman.covariance[week, week])
        corrections[: trends.shape[1]] += trends.sum(axis=0)
        scores = total / calm, first + self._day.as_scores(corrections)
        ends = usual, level_variance, kalman.mean[kalman.biases]
        return Track(error, variance, fitted, *scores, trends, demands, *ends, used)

    def _iterate(self, rounds: int, may_stop: bool) -> int:
        """Linearise the day ever nearer to where its counts put it. Returns the rounds taken."""
        # A score that is off by this much bends the flows by a third of the counts' noise.
        tolerance, used = np.sqrt(3 * self._parameters.count_noise), 0
        while True:
            self._day.linearise(self._inputs())
            self._correct.run()
            used += 1
            step, size = self._within(self._kalman.correction - self._shift, _LONGEST_STEP)
            size = np.maximum(size, _SCORE_PER_DEMAND * np.abs(step[self._kalman.demand]))
            if used == rounds or (may_stop and not (size > tolerance).any()):
                return used
            self._shift += step

    def _conclude(self) -> Floats:
        """Take in the day's counts. Returns the inputs' last step, from where it was linearised."""
        kalman = self._kalman
        # The day is not linear, so its mean outcome is not that of its mean state. Leaving out the
        # difference would put the rate too low, by several standard errors where flows swing.
        self._sample.run()
        self._day.average(self._inputs(), self._within(kalman.sample, 3 * _LONGEST_STEP)[0])
        self._correct.run()
        step = self._within(kalman.correction - self._shift, _LONGEST_STEP)[0]
        self._shift += step
        kalman.mean[kalman.demand :] += self._shift[kalman.demand :]
        self._condition.run()
        return step[: kalman.inputs]

    def _predict(self, day: int, last_step: Floats) -> None:
        kalman, reversion = self._kalman, self._parameters.reversion
        kalman.transition[:] = self._day.transition()
        onward = np.einsum("ijr,jr->ir", kalman.transition, last_step)
        onward[: len(kalman.trend_shocks)] += kalman.mean[kalman.trends]
        kalman.mean[kalman.trends] *= _KEPT_BIAS
        if reversion.any():
            self._offset += self._shift[: self._modes]
            onward[: self._modes] -= reversion * self._offset
            self._offset *= 1 - reversion
            kalman.transition[: self._modes] *= 1 - reversion
        kalman.transition[kalman.demand, kalman.demand] = 1.0
        self._day.move_on(onward)
        self._advance.run(day, day + 1)

    def _inputs(self) -> Floats:
        inputs = self._shift[: self._kalman.inputs].copy()
        inputs[-1] += self._kalman.mean[self._kalman.demand]
        return inputs

    def _within(self, step: Floats, longest: float) -> tuple[Floats, Floats]:
        """`step`, cut so that no link's score changes by more than `longest`; and its old size."""
        size = np.abs(self._day.scores.T @ step[: self._kalman.inputs]).max(axis=0)
        return step * (longest / np.maximum(size, longest)), size

    def _set_prior(self, start: Start, cost: Floats) -> None:
        kalman, parameters, flows = self._kalman, self._parameters, self._day.flows
        covariance, demand = kalman.covariance, kalman.demand
        covariance[: demand + 1, : demand + 1] = start.prior_sd**2 * (flows @ flows.T)[..., None]
        if self._day.habit and start.prior_sd:
            # Yesterday's flows differ from today's choice only by the traffic's own swing. A prior
            # that left them free would count against habit, by up to ten units of log-likelihood.
            self._day.turn_to(self._series.first)
            inputs, habits = slice(kalman.inputs), np.arange(self._modes, 2 * self._modes)
            tied = np.eye(kalman.inputs)[..., None] + self._day.habit_by_scores()
            moved = np.einsum("ijr,jkr->ikr", tied, covariance[inputs, inputs])
            covariance[inputs, inputs] = np.einsum("ikr,lkr->ilr", moved, tied)
            covariance[habits, habits] += min(self._series.swing / HABIT_UNIT, 1.0) ** 2
        covariance[self._day.pairs, self._day.pairs] = parameters.pair_variance
        week = _LEVEL_PRIOR_SD**2 + _WEEKDAY_PRIOR_SD**2 * np.eye(WEEK)
        both, weekday = slice(demand, demand + 1 + WEEK), [0, *range(WEEK)]
        covariance[both, both] = week[np.ix_(weekday, weekday)][..., None]
        covariance[demand, demand] += parameters.demand_noise**2
        kalman.mean[both] = np.log(start.level)
        biases = np.arange(kalman.biases.start, kalman.biases.stop)
        covariance[biases, biases] = parameters.bias**2
        pushes = flows[: len(kalman.trend_shocks)] * cost
        shape = pushes @ pushes.T
        if start.trends is not None and len(shape):
            # Costs are mostly wrong in a few directions, such as a route that is shunned.
            found = start.trends.T @ start.trends
            size = np.trace(np.linalg.lstsq(shape, found)[0]) / len(shape)
            shape = _EVEN * shape + found / (size or 1.0)
        covariance[kalman.trends, kalman.trends] = shape[..., None] * parameters.score_bias**2
        kalman.trend_shocks[:] = covariance[kalman.trends, kalman.trends] * (1 - _KEPT_BIAS**2)
        kalman.noise[:] = parameters.count_noise**2

    def _bind(self) -> None:
        kalman, parameters, supply = self._kalman, self._parameters, self._day.supply
        self._counts, self._expected = zeros(2, len(self._series.links), WIDTH)
        counters = _Counters(self._counts, kalman.present, kalman.mean[kalman.biases])
        seen = _Seen(self._expected, kalman.innovation, kalman.response)
        arrays = supply.today.flow, supply.flow_tangent, self._shift[: kalman.inputs]
        observe = _observe(self._series.links, self._series.floor, counters, *arrays, seen)
        self._correct, self._sample = Program([observe, *kalman.correct]), Program(kalman.draw)
        self._condition = Program(kalman.condition)
        flows = per_run(self._day.flows, WIDTH)
        (inputs, links), pairs = flows.shape[:2], self._day.pairs
        noise_factor = zeros(inputs, links + len(pairs), WIDTH)
        noise_factor[pairs, links + np.arange(len(pairs))] = np.sqrt(parameters.pair_variance)
        shock = parameters.demand_noise**2 * (1 - parameters.persistence**2)
        self._advance = Program(
            [
                _process_noise(flows, parameters.score_noise, supply.today.paid, noise_factor),
                product(noise_factor, noise_factor, kalman.shocks, symmetric=True),
                *kalman.predict,
                kalman.next_weekday(parameters.persistence, shock, parameters.drift**2),
            ]
        )


class _Counters(NamedTuple):
    count: Runs
    present: Runs
    bias: Runs


class _Seen(NamedTuple):
    expected: Runs
    innovation: Runs
    response: Runs


@step
def _observe(
    links: Ints,
    floor: float,
    counters: _Counters,
    flow: Runs,
    flow_tangent: Runs,
    shift: Runs,
    seen: _Seen,
) -> None:
    for counter in range(len(links)):
        trips, present = flow[links[counter]], counters.present[counter]
        root = math.sqrt(trips * trips + floor * floor)
        seen.expected[counter], slope = math.log((trips + root) / floor), 1.0 / root
        innovation = counters.count[counter] - seen.expected[counter] - counters.bias[counter]
        for k in range(len(shift)):
            response = present * slope * flow_tangent[k, links[counter]]
            seen.response[counter, k] = response
            innovation += response * shift[k]
        seen.innovation[counter] = present * innovation


@step
def _process_noise(flows: Runs, noise: Runs, cost: Runs, noise_factor: Runs) -> None:
    for mode in range(len(flows)):
        for link in range(len(cost)):
            noise_factor[mode, link] = flows[mode, link] * (noise * cost[link])
