"""The likelihood of daily counts, with and without learning, from a given first state."""

from collections.abc import Callable, Collection
from itertools import count
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.estimation.filtering import Filter, Parameters, Start, Track
from routelearn.estimation.kalman import OUTLIER
from routelearn.estimation.likelihood import Point, Surface
from routelearn.estimation.modes import Rest, rests
from routelearn.estimation.series import Series
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.program import WIDTH
from routelearn.runtime.progress import report_progress

NAMES = Parameters._fields
SETTINGS = "memory_loss", "habit"
_NOISES = "score_noise", "demand_noise", "count_noise", "bias", "drift"

# The first three are in units of the typical rate. With no memory loss or habit at all the engine
# would keep other routes or less state, so a fitted one stays just above 0.
_LOW = Parameters(1e-3, 1e-5, 1e-5, 1e-5, 1e-4, 1e-4, 1e-6, 0.0, 0.0, 1e-6, 1e-6, 0.0)
HIGH = Parameters(1e3, 30.0, 3.0, 0.5, 1.0, 0.5, 0.1, 1.0, 25.0, 0.999, 0.95, 0.0)
FIRST = Parameters(1.0, 0.1, 0.03, 0.04, 0.025, 0.01, 3e-4, 0.3, 0.1, 0.05, 0.1, 0.0)
STRIDE = Parameters(0.4, 1.2, 2.0, 1.2, 1.2, 2.5, 2.5, 0.4, 1.0, 0.15, 0.2, 1.0)
# Noises are searched as logarithms. So is the rate, but below this it is taken as it is.
_LOGARITHMIC, SMALL_RATE = slice(1, 7), 0.3
# The variance of the noise on a pair's trips is searched in this unit.
_PAIR_VARIANCE = 0.05**2
_DIFFERENCE, _PRECISION = 1e-6, 0.25

MOST_ROUNDS = 5
"""How often a day may be linearised."""

Starter = Callable[[RestPoints, Parameters], Start]
"""Gives a start that depends on the model and its parameters."""


class Evaluation(NamedTuple):
    """The details of a `Point`: what it stands for, and what the filter found there."""

    parameters: Parameters
    model: Model
    rest: Rest
    track: Track
    daily: Floats
    """The log-likelihood of each day."""


class _Terms(NamedTuple):
    """By (day, run) the log-likelihood, and by (count, run) the error, log variance and weight."""

    daily: Floats
    error: Floats
    log_variance: Floats
    weight: Floats


class StateSpace:
    """The counts in `series`, as `model` would make them.

    Parameters
    ----------
    scale
        A typical rate, such as the critical one.
    level
        A first guess at the demand, as a multiple of the model's.
    settings
        Which of "memory_loss" and "habit" are fitted too.

    Attributes
    ----------
    free, free_without_learning
        The names of the parameters of the fullest model with learning, and of that without.
    uncertain_habit
        As for `FilterDay`, for the surfaces that are made from now on.
    persistence
        That of the demand, for the surfaces that are made from now on.
    """

    def __init__(
        self, model: Model, series: Series, scale: float, level: float, settings: Collection[str]
    ) -> None:
        self.model, self.level, self.uncertain_habit = model, level, True
        self._scale, self._unit = scale, scale * _cost_weight(model)
        usual = varied(model.replace(changes=None), "demand_scale", level)
        self.rests = rests(usual, self._unit, model.forgets or "memory_loss" in settings)
        noises = (*_NOISES, "pair_variance")[
            : len(_NOISES) + bool(len(self.rests.usual.pair_effects))
        ]
        self.free = "rate", "score_bias", *noises, *settings
        self.free_without_learning = "reversion", *noises
        self.series = series.most_informative(self.rests.reach)
        self.persistence, self._solver, self._passes = 0.2, RestPoints(model), count(1)

    def parameters(self, at: Floats, free: Collection[str] = NAMES) -> Parameters:
        """What coordinates stand for. Those that are not `free` give 0."""
        values = at.copy()
        values[..., 0] = SMALL_RATE * np.sinh(at[..., 0]) * self._scale
        values[..., _LOGARITHMIC] = np.exp(at[..., _LOGARITHMIC])
        values[..., 1:3] *= self._unit
        values[..., NAMES.index("pair_variance")] *= _PAIR_VARIANCE
        values *= [name in free for name in NAMES]
        values[..., -1] = self.persistence
        return Parameters(*np.ascontiguousarray(values.T))

    def values(self, rest: Rest, start: Starter, at: Floats, rounds: int, days: int) -> Floats:
        """The log-likelihood of the first `days`, for each of `WIDTH` rows of coordinates."""
        track = self._pass(rest, start, at, self.free, rounds, days, self.uncertain_habit)[1]
        return self._terms(track).daily.sum(axis=0)

    def surface(
        self,
        rest: Rest,
        start: Start | Starter,
        free: Collection[str],
        rounds: int | Ints,
        days: int | None = None,
    ) -> Surface:
        """The log-likelihood of all days or the first few, along the modes of that `rest`."""
        moves = np.isin(NAMES, list(free))
        uncertain_habit, is_setting = self.uncertain_habit, np.isin(NAMES, SETTINGS)
        # One run is at the point itself, and the others beside it give a derivative each. They
        # share a rule, so each of its settings takes a pass of its own.
        beside = np.flatnonzero(moves & ~is_setting)
        first, *others = np.split(beside, range(WIDTH - 1, len(beside), WIDTH - 1))

        def evaluate(point: Floats) -> Point:
            def shifted(indices: Ints) -> Floats:
                at = np.tile(point, (WIDTH, 1))
                at[1 + np.arange(len(indices)), indices] += _DIFFERENCE
                return at

            def filtered(at: Floats, rounds: int | Ints) -> tuple[Model, Track]:
                return self._pass(rest, start, at, free, rounds, days, uncertain_habit)

            model, track = filtered(shifted(first), rounds)
            terms = [[term[..., : 1 + len(first)] for term in self._terms(track)]]
            for indices in others:
                other = filtered(shifted(indices), track.rounds)[1]
                terms.append([term[..., 1 : 1 + len(indices)] for term in self._terms(other)])
            for shift in _DIFFERENCE * np.eye(len(NAMES))[moves & is_setting]:
                other = filtered(shifted(first) + shift, track.rounds)[1]
                terms.append([term[..., :1] for term in self._terms(other)])
            joined = _Terms(
                *(np.concatenate(pieces, axis=-1) for pieces in zip(*terms, strict=True))
            )
            daily = joined.daily[:, 0]
            slopes, information = np.zeros((len(daily), len(NAMES))), np.zeros((len(NAMES),) * 2)
            details = Evaluation(self.parameters(point, free), model, rest, track, daily)
            value = float(daily.sum()) if np.isfinite(joined.daily).all() else -np.inf
            if value > -np.inf:
                slopes[:, moves], information[np.ix_(moves, moves)] = _derivatives(joined)
            return Point(point, value, slopes.sum(axis=0), information, slopes, details)

        low, high = coordinates(_LOW), coordinates(HIGH)
        return Surface(evaluate, low, np.where(moves, high, low), np.array(STRIDE), _PRECISION, 25)

    def solver(self, parameters: Parameters, free: Collection[str]) -> RestPoints:
        """That of the model with these settings, or without learning."""
        model = self.model if "rate" in free else self.model.replace(rule=Hedge())
        if "habit" in free:
            model = varied(model, "habit", np.ravel(parameters.habit)[0])
        if "memory_loss" in free:
            name = "smoothing" if "smoothing" in vars(model.populations[0].rule) else "memory_loss"
            model = varied(model, name, np.ravel(parameters.memory_loss)[0])
        if model.forgets != self._solver.model.forgets:
            self._solver = RestPoints(model)
        return self._solver.sharing(model)

    def _pass(
        self,
        rest: Rest,
        start: Start | Starter,
        at: Floats,
        free: Collection[str],
        rounds: int | Ints,
        days: int | None,
        uncertain_habit: bool,
    ) -> tuple[Model, Track]:
        done = next(self._passes)
        report_progress("Fit", done, max(done + 3, 30))
        parameters = self.parameters(at, free)
        solver = self.solver(parameters, free)
        start = start if isinstance(start, Start) else start(solver, parameters)
        # A run that loses track of the counts may overflow. Its likelihood is then 0.
        with np.errstate(all="ignore"):
            kalman = Filter(solver, self.series, rest, start, parameters, uncertain_habit)
            return solver.model, kalman.run(days or self.series.span, rounds)

    def _terms(self, track: Track) -> _Terms:
        present = self.series.present[: len(track.error)] > 0
        with np.errstate(all="ignore"):
            square, log_variance = track.error**2 / track.variance, np.log(track.variance)
            # Beyond WILD the density falls as a power, so that a wild count has little pull.
            excess = np.maximum(square / OUTLIER**2, 1.0)
            loss = square / excess + OUTLIER**2 * np.log(excess) + log_variance + np.log(2 * np.pi)
            daily = -loss.sum(axis=1, where=present[..., None]) / 2
            by_count = track.error, log_variance, 1 / (track.variance * excess)
        daily = np.nan_to_num(daily, nan=-np.inf, neginf=-np.inf)
        return _Terms(daily, *(term[present] for term in by_count))


def cost_noise(model: Model, parameters: Parameters) -> float:
    """The relative noise on the costs that travellers see."""
    return float(parameters.score_noise / (parameters.rate * _cost_weight(model)))


def coordinates(values: Parameters) -> Floats:
    """Those in which the search goes, for `values` in units of the typical rate."""
    at = np.array(values, float)
    at[0], at[_LOGARITHMIC] = np.arcsinh(at[0] / SMALL_RATE), np.log(at[_LOGARITHMIC])
    return at


def _cost_weight(model: Model) -> float:
    """What a score gains from a day's cost, per unit of rate: 1 for Hedge, β for Logit."""
    response = model.members[0].declared.response
    if not response:
        # Gawron's rule, which is Hedge at this rate on two routes of the mean cost.
        return model.game.demand.total / (2 * best_equilibrium(model.tolled, model.gap).total_cost)
    return 2 / (1 / response.flip_gain + 1 / (response.logit_scale or np.inf))


def _derivatives(terms: _Terms) -> tuple[Floats, Floats]:
    """Each day's gradient, and the information, from a first run and one for each coordinate."""
    daily, error, log_variance = (
        (term[..., 1:] - term[..., :1]) / _DIFFERENCE for term in terms[:3]
    )
    return daily, (error * terms.weight[:, :1]).T @ error + log_variance.T @ log_variance / 2
