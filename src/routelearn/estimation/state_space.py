"""The likelihood of daily counts, with and without learning, and the search for its maximum."""

from collections.abc import Collection
from copy import copy
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rest import RestPoints
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.estimation.analogues import analogues
from routelearn.estimation.filtering import Filter, Parameters, Start, Track
from routelearn.estimation.kalman import WILD
from routelearn.estimation.likelihood import Point, Surface
from routelearn.estimation.modes import rests
from routelearn.estimation.series import Series
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import WIDTH, per_run
from routelearn.runtime.progress import report_progress

NAMES = Parameters._fields
_LEARNING, _NO_LEARNING = NAMES[:7], ("score_noise", *NAMES[3:8])

# The first three are in units of the typical rate. With no memory loss or habit at all the engine
# would keep other routes or less state, so a fitted one stays just above 0.
_LOW = Parameters(1e-3, 1e-5, 1e-5, 1e-5, 1e-4, 1e-4, 1e-6, 0.0, 1e-6, 1e-6, 0.0)
_HIGH = Parameters(1e3, 30.0, 3.0, 0.5, 1.0, 0.5, 0.1, 1.0, 0.999, 0.95, 0.0)
_FIRST = Parameters(1.0, 0.1, 0.1, 0.04, 0.025, 0.01, 3e-4, 0.3, 0.05, 0.1, 0.0)
_STRIDE = Parameters(0.4, 1.2, 2.0, 1.2, 1.2, 2.5, 2.5, 0.4, 0.15, 0.2, 1.0)
# Noises are searched as logarithms. So is the rate, but below this it is taken as it is.
_LOGARITHMIC, _SMALL_RATE = slice(1, 7), 0.3
_DIFFERENCE, _PRECISION = 1e-6, 0.25

_SCANNED = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.65, 2.2, 3.0])
_OPENING_DAYS, _SCANNED_DAYS, _SCAN_ROUNDS, MOST_ROUNDS = 3, 24, 3, 5
_MOST_RESTARTS = 4
# Where costs are wrong and counters seem biased by more than this, other routes may be in use.
_MISFIT = 0.005
# Counts that swing by more than this make the likelihood rough, so these grids are scanned too.
_WILD_SWING, _SPACINGS = 0.15, (1.0, 1.1, 1.2)
# The standard deviation of a link's first score. With more, the first days are hard to linearise.
_DOUBT = 1.0
# A model whose log-likelihood stays this far behind needs no exact maximum.
_OUT_OF_REACH = 20.0


class Evaluation(NamedTuple):
    """The details of a `Point`: its parameters, the model with them, and what the filter found."""

    parameters: Parameters
    model: Model
    track: Track


class _Terms(NamedTuple):
    """Each run's log-likelihood; and by (count, run), its error, log variance and weight."""

    value: Floats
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
    """

    def __init__(
        self, model: Model, series: Series, scale: float, level: float, settings: Collection[str]
    ) -> None:
        self.model, self._series, self._scale, self._level = model, series, scale, level
        self._free, self._rests = (*_LEARNING, *settings), RestPoints(model)
        self._unit = scale * cost_weight(model)
        self._rest, self._young = rests(
            varied(model.replace(changes=None), "demand_scale", level), self._unit
        )
        self._from_empty = self._analogous = False
        self._spacing, self._persistence, self._passes = 1.0, 0.2, count(1)

    @cached_property
    def may_begin_empty(self) -> bool:
        """Whether the first days look like those after an empty network."""
        empty = self._with(_from_empty=True)
        return empty._try(_SCANNED, _OPENING_DAYS)[0] > self._try(_SCANNED, _OPENING_DAYS)[0]

    def learning(self) -> tuple["StateSpace", Surface, Point]:
        """With the start that suits best: this space, its likelihood, and the maximum of that."""
        found = [(self, *self._learning())]
        own = found[0][2].details.parameters
        rivals = [self._with(_from_empty=True)] if self.may_begin_empty else []
        if own.score_bias and own.bias > _MISFIT:
            rivals.append(self._with(_rest=self._young))
        if isinstance(self._rest.routes, ListedRoutes) and self._series.swing > _WILD_SWING:
            rivals += [self._with(_analogous=True, _spacing=own) for own in _SPACINGS]
        found += [(rival, *rival._learning()) for rival in rivals]
        return max(found, key=lambda own: own[2].value)

    def _with(self, **attributes: object) -> "StateSpace":
        """A changed copy, since a surface goes on using the space that made it."""
        twin = copy(self)
        vars(twin).update(attributes)
        return twin

    def _learning(self) -> tuple[Surface, Point]:
        at, start, bias = self._scan(), None, NAMES.index("score_bias")
        for restart in range(_MOST_RESTARTS):
            if self._analogous:
                start = self._analogue(at)
            rough = self._surface(self._free, _SCAN_ROUNDS, start)
            point = rough.evaluate(at)
            at = rough.next_after(point)
            at[bias] = max(at[bias], point.at[bias])
            self._persistence = self._series.persistence(point.details.track.demand[:, 0])
            # The days themselves show best which routes are in use, and which costs are wrong.
            if not (self._from_empty or self._analogous):
                start = self._typical(point)
            enough = restart or self._rest is not self._young
            if enough and abs(at[0] - point.at[0]) < _STRIDE.rate / 2:
                break
        free = self._free
        best = self._surface(free, MOST_ROUNDS, start).maximum(at)
        # The errors of the costs were shaped by these very counts, which gains up to half a unit
        # for each mode by chance. Unless they gain more, the costs are taken to be right.
        rival = best.value - len(self._rest.modes.scores) / 2
        fewer = tuple(name for name in free if name != "score_bias")
        plain = self._surface(fewer, MOST_ROUNDS, start).maximum(best.at, rival=rival, hope=2)
        if plain.value > rival:
            free, best = fewer, plain
        # With each day's rounds fixed the likelihood is smooth, as its profile needs.
        return self._surface(free, best.details.track.rounds, start), best

    def without_learning(self, learning: Point) -> Point:
        """The best that can be done if route choice wavers, but pays no heed to costs."""
        surface = self._surface(_NO_LEARNING, _SCAN_ROUNDS, self._typical(learning))
        first, reversion = _coordinates(_FIRST), NAMES.index("reversion")
        at = np.maximum(learning.at, first - 1)
        at[reversion] = first[reversion]
        return surface.maximum(at, rival=learning.value - _OUT_OF_REACH)

    def parameters(self, at: Floats, free: Collection[str] = NAMES) -> Parameters:
        """What coordinates stand for. Those that are not `free` give 0."""
        values = at.copy()
        values[..., 0] = _SMALL_RATE * np.sinh(at[..., 0]) * self._scale
        values[..., _LOGARITHMIC] = np.exp(at[..., _LOGARITHMIC])
        values[..., 1:3] *= self._unit
        values *= [name in free for name in NAMES]
        values[..., -1] = self._persistence
        return Parameters(*np.ascontiguousarray(values.T))

    def _scan(self) -> Floats:
        """Where to begin. Much noise smooths the likelihood, which is rough in chaos."""
        rates, found = _SCANNED * self._spacing, []
        while rates[-1] < _HIGH.rate:
            found.append(self._try(rates, _SCANNED_DAYS))
            _, rate, at = max(found, key=lambda own: own[0])
            if rate < rates[-1]:
                break
            rates = rates[-1] * 1.25 ** np.arange(1, 1 + WIDTH)
        return at

    def _try(self, rates: Floats, days: int) -> tuple[float, float, Floats]:
        noise = np.clip(self._series.scatter, _FIRST.count_noise, 10 * _FIRST.count_noise)
        rows, noise = [], _FIRST.count_noise if self._analogous else noise
        for rate in rates:
            own = max(rate, _SMALL_RATE)
            noises = {
                "score_noise": own * _FIRST.score_noise,
                "score_bias": own * _FIRST.score_bias,
            }
            rows.append(_coordinates(_FIRST._replace(rate=rate, count_noise=noise, **noises)))
        stop = int(self._series.rows[:days][-1]) + 1
        track = self._pass(np.array(rows), self._free, _SCAN_ROUNDS, days=stop)[1]
        values = self._terms(track).value
        best = int(values.argmax())
        return values[best], rates[best], rows[best]

    def _surface(
        self, free: Collection[str], rounds: int | Ints, start: Start | None = None
    ) -> Surface:
        moves = np.isin(NAMES, list(free))
        # The runs that go side by side share a rule, so each of its settings takes another pass.
        beside, apart = np.split(np.flatnonzero(moves), [moves[: NAMES.index("memory_loss")].sum()])

        def evaluate(point: Floats) -> Point:
            at = np.tile(point, (WIDTH, 1))
            at[1 + np.arange(len(beside)), beside] += _DIFFERENCE
            model, track = self._pass(at, free, rounds, start)
            terms = [[own[..., : 1 + len(beside)] for own in self._terms(track)]]
            for shift in _DIFFERENCE * np.eye(len(NAMES))[apart]:
                other = self._pass(at + shift, free, track.rounds, start)[1]
                terms.append([own[..., :1] for own in self._terms(other)])
            joined = _Terms(*(np.concatenate(own, axis=-1) for own in zip(*terms, strict=True)))
            gradient, information = np.zeros(len(NAMES)), np.zeros((len(NAMES), len(NAMES)))
            details = Evaluation(self.parameters(point, free), model, track)
            if not np.isfinite(joined.value).all():
                return Point(point, -np.inf, gradient, information, details)
            gradient[moves], information[np.ix_(moves, moves)] = _derivatives(joined)
            return Point(point, float(joined.value[0]), gradient, information, details)

        low, high = _coordinates(_LOW), _coordinates(_HIGH)
        return Surface(evaluate, low, np.where(moves, high, low), np.array(_STRIDE), _PRECISION, 25)

    def _pass(
        self,
        at: Floats,
        free: Collection[str],
        rounds: int | Ints,
        start: Start | None = None,
        days: int | None = None,
    ) -> tuple[Model, Track]:
        done = next(self._passes)
        report_progress("Fit", done, max(done + 3, 20))
        own = self.parameters(at, free)
        rests = self._solver(own, free)
        model = rests.model
        start = start or self._start(model, own)
        # A run that loses track of the counts may overflow. Its likelihood is then 0.
        with np.errstate(all="ignore"):
            kalman = Filter(rests, self._series, self._rest, start, own)
            return model, kalman.run(days or self._series.span, rounds)

    def _solver(self, own: Parameters, free: Collection[str]) -> RestPoints:
        """That of the model with these settings, or without learning."""
        model = self.model if "rate" in free else self.model.replace(rule=Hedge())
        if "habit" in free:
            model = varied(model, "habit", np.ravel(own.habit)[0])
        if "memory_loss" in free:
            name = "smoothing" if "smoothing" in vars(model.populations[0].rule) else "memory_loss"
            model = varied(model, name, np.ravel(own.memory_loss)[0])
        if model.forgets != self._rests.model.forgets:
            self._rests = RestPoints(model)
        return self._rests.sharing(model)

    def _start(self, model: Model, own: Parameters) -> Start:
        costs = self._rest.routes.costs
        if self._from_empty or self._analogous:
            scores = np.outer(costs(model.tolled.costs(np.zeros_like(self._rest.cost))), own.rate)
            if self._from_empty:
                return Start(scores, 0.0, 1.0)
            arguments = self._rests.sharing(model), self._series, self._rest, own.rate, scores
            return Start(analogues(*arguments)[0], _DOUBT, 1.0)
        # Those who forget never get beyond their logit scale.
        kept = model.members[0].declared.logit_scale or np.inf
        age = 1 / (1 / self._rest.logit_scale + 1 / (own.rate * kept))
        return Start(np.outer(costs(self._rest.cost), age), _DOUBT, self._level)

    def _analogue(self, at: Floats) -> Start:
        """The one start that suits best, from runs at rates near that of `at`."""
        own = self.parameters(at, self._free)
        rates = own.rate * np.linspace(0.98, 1.02, WIDTH)
        cost = self._rest.routes.costs(self.model.tolled.costs(np.zeros_like(self._rest.cost)))
        rests = self._solver(own, self._free)
        scores, misfit = analogues(rests, self._series, self._rest, rates, np.outer(cost, rates))
        return Start(per_run(scores[:, misfit.argmin()], WIDTH), _DOUBT, 1.0)

    def _typical(self, point: Point) -> Start:
        """A start at the mean of the scores that were found."""
        scores = point.details.track.mean_scores[:, 0]
        if not np.isfinite(scores).all():
            scores = self._rest.logit_scale * self._rest.routes.costs(self._rest.cost)
        trends = np.nan_to_num(point.details.track.trends[..., 0], posinf=0.0, neginf=0.0)
        return Start(per_run(scores, WIDTH), _DOUBT, self._level, trends)

    def _terms(self, track: Track) -> _Terms:
        present = self._series.present[: len(track.error)] > 0
        error, variance = track.error[present], track.variance[present]
        with np.errstate(all="ignore"):
            square, log_variance = error**2 / variance, np.log(variance)
            # Beyond WILD the density falls as a power, so that a wild count has little pull.
            excess = np.maximum(square / WILD**2, 1.0)
            loss = square / excess + WILD**2 * np.log(excess) + log_variance + np.log(2 * np.pi)
            value = np.nan_to_num(-loss.sum(axis=0) / 2, nan=-np.inf, neginf=-np.inf)
            return _Terms(value, error, log_variance, 1 / (variance * excess))


def cost_weight(model: Model) -> float:
    """What a score gains from a day's cost, per unit of rate: 1 for Hedge, β for Logit."""
    response = model.members[0].declared.response
    assert response
    return 2 / (1 / response.flip_gain + 1 / (response.logit_scale or np.inf))


def _derivatives(terms: _Terms) -> tuple[Floats, Floats]:
    """The gradient and the information, from a first run and one beside it for each coordinate."""
    value, error, log_variance = ((own[..., 1:] - own[..., :1]) / _DIFFERENCE for own in terms[:3])
    return value, (error * terms.weight[:, :1]).T @ error + log_variance.T @ log_variance / 2


def _coordinates(values: Parameters) -> Floats:
    at = np.array(values, float)
    at[0], at[_LOGARITHMIC] = np.arcsinh(at[0] / _SMALL_RATE), np.log(at[_LOGARITHMIC])
    return at
