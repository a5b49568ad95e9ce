"""Where a model's rest point repels.

Near rest, a change δ of the scores becomes (I - rate · C Σ) δ the next day, with C the slopes of
the costs and Σ the covariance of the chosen route's links. It first grows by flipping its sign
each day, at the rate 2 / λ_max(C^½ Σ C^½). Memory loss, optimism, habit, a mix of populations and
a stabilising toll only change the gain with which such a flip comes back.
"""

import math
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.model import Model
from routelearn.dynamics.rest import RestPoint, RestPoints
from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.dual import congestion
from routelearn.errors import TargetMissed
from routelearn.linear.jacobian import DayMap
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot, top_eigenpair
from routelearn.numerics.roots import positive_ranges
from routelearn.runtime.progress import report_progress

NO_CHOICE = (
    "At rest, no pair has a choice between routes whose costs measurably depend on flow, so "
    "the equilibrium attracts nearby days at every rate."
)

# In units of the mode's own costs. Higher thresholds come from ties that nobody takes up, whose
# routes keep a trace of flow only because the rest point is not exact.
_HIGHEST_RATE = 1e6
# In units of the congestion, the logit scale beyond which a rest point cannot be resolved.
_HIGHEST_SCALE = 1e7
# A rule of unknown response is tried from this factor below Hedge's threshold to as far above.
_REACH = 300.0
_NOTHING = -30.0


class Growth(NamedTuple):
    """At one rate: a logarithm that is positive where the rest point repels, and the mode."""

    excess: float
    weights: Floats
    flow: Floats


class Threshold(NamedTuple):
    """The `ranges` of rates at which the rest point repels, or if there are none, the `reason`."""

    ranges: list[tuple[float, float | None]]
    weights: Floats | None = None
    reason: str | None = None
    start: str = "equilibrium"
    """The start that lies at that rest point."""

    @property
    def critical_rate(self) -> float | None:
        return self.ranges[0][0] if self.ranges else None


def flip_mode(
    rest: RestPoint, rate: float = 0.0, felt: Floats | float = 1.0
) -> tuple[float, Floats]:
    """The largest gain per unit of `rate` with which a flip comes back, and its links' weights.

    `felt` is the part of each link's alternating cost that travellers feel.
    """
    used = rest.flow > 1e-12 * rest.flow.max()
    if not rest.model.forgets and rest.model.choice_sets.whole:
        used = rest.equilibrium_flow > 0
    root, response = np.sqrt(rest.slope * felt) * used, rest.flip_response(rate)
    if not all(np.isfinite(getattr(loader, "trips", 0.0)).all() for _, loader in response.terms):
        return math.inf, 0 * root
    start = np.random.default_rng(0).normal(size=len(root))
    value, mode = top_eigenpair(lambda v: root * response(root * v), start)
    return max(value, 0.0), mode**2


class Linearisation:
    """The solver of one model's thresholds, under `tolls` whose tuning is fixed."""

    def __init__(self, rests: RestPoints, tolls: TollScheme | None = None) -> None:
        self.rests, self.model, self._tolls = rests, rests.model, tolls or rests.model.tolls
        self._declared = all(member.declared.response for member in self.model.members)
        responses = (member.declared.response for member in self.model.members)
        self._gain_varies = any(own and own.route_gain for own in responses)
        self._modes: dict[str, tuple[float, Floats, RestPoint]] = {}

    @cached_property
    def threshold(self) -> Threshold:
        """Over all the rest points that the model's starts lead to."""
        if reason := self.why_none():
            return Threshold([], reason=reason)
        with self.rests.lock:
            found = [self._threshold(start) for start in self._starts]
        lowest = min(found, key=lambda own: own.critical_rate or math.inf)
        ranges = sorted((own for one in found for own in one.ranges), key=lambda own: own[0])
        joined = ranges[:1]
        for low, high in ranges[1:]:
            first, last = joined[-1]
            if last is not None and last < low:
                joined.append((low, high))
            else:
                joined[-1] = first, high and last and max(high, last)
        return lowest._replace(ranges=joined)

    def for_model(self, model: Model) -> "Linearisation":
        """The solver of a varied `model`, under the tolls as they are tuned for this one."""
        other = Linearisation(RestPoints(model), self._tolls)
        other._felt = self._felt
        return other

    def growth(self, rate: float) -> Growth:
        """At that very `rate`, for the rest point that is nearest to repelling."""
        with self.rests.lock:
            return max(
                (self._growth(rate, start)[0] for start in self._starts), key=lambda own: own.excess
            )

    def tuned_for(self, rate: float) -> "Linearisation":
        """This solver, with tolls that are not yet tuned tuned for `rate`."""
        tolls = self._tolls.for_rate(rate)
        return self if repr(tolls) == repr(self._tolls) else Linearisation(self.rests, tolls)

    def cost_at_rest(self, rate: float, known: Floats | None = None) -> float:
        """The total travel cost where the rule rests at that `rate`, or else at the equilibrium.

        With memory loss, the flows there may be `known` already.
        """
        game = self.model.game
        if not (self._declared or self.why_none()):
            with suppress(TargetMissed):
                return game.total_cost(self._day_map(rate, "equilibrium").flow)
        if not self.model.forgets:
            return self.rests.equilibrium.cost_in(game)
        with self.rests.lock:
            return game.total_cost(self.rests.at(rate).flow if known is None else known)

    def why_none(self) -> str | None:
        """The reason, if the model is of a kind that has no threshold."""
        model = self.model
        for population, declared, *_ in model.members:
            if declared.no_threshold:
                return declared.no_threshold
            if not population.rule.differentiable:
                return f"{population.rule!r} is not differentiable, so it cannot be linearised."
        if model.random:
            return "With chance in every day, traffic never comes to rest."
        if not model.schedule.constant:
            return (
                "A critical rate is for a constant schedule. A rate that tends to 0 falls below "
                "any threshold in the end."
            )
        if model.routes == "growing":
            return "Where a growing route set rests depends on the routes that the run has found."
        return None

    @cached_property
    def hedge(self) -> "Linearisation":
        """That of plain Hedge on the tolled game, which sets the scale of all rates."""
        model = self.model
        (first, *others), plain = (
            model.members,
            model.tolls.name == "none" and model.routes == "auto",
        )
        if plain and not (others or self.why_none()) and repr(first.population.rule) == "Hedge()":
            return self
        return Linearisation(RestPoints(Model(model.tolled, gap=model.gap)))

    @cached_property
    def _starts(self) -> list[str]:
        """A mix rests elsewhere if it learnt from the empty network than if it began at rest."""
        given = {
            str(self.model.start_of(own, "either"))
            for own in self.model.populations
            if own.relative_rate
        }
        if not self.rests.is_mixed or given <= {"equilibrium", "random"}:
            return ["equilibrium"]
        return (
            ["equilibrium", "settled"]
            if given & {"either", "equilibrium", "random"}
            else ["settled"]
        )

    @cached_property
    def _felt(self) -> Floats | float:
        return self._tolls.flip_gain(self.rests)

    def _growth(self, rate: float, start: str, near: Any = None) -> tuple[Growth, Any]:
        """The growth, and where the search at a nearby rate can begin."""
        if not self._declared:
            day = self._day_map(rate, start, near)
            modulus, effect = day.dominant_mode()
            weights = self.model.tolled.costs.with_slope(day.flow)[1] * effect**2
            return Growth(
                math.log(max(modulus, 0.3)), weights / (weights.sum() or 1.0), day.flow
            ), day
        if start in self._modes:
            value, weights, rest = self._modes[start]
        else:
            rest = self.rests.at(rate, start == "settled", near)
            value, weights = flip_mode(rest, rate, self._felt)
            if not self.model.forgets and not self._is_resolved(rest, value, weights):
                value = 0.0
            if not (self.model.forgets or self._gain_varies):
                self._modes[start] = value, weights, rest
        excess = min(max(math.log(rate * value), _NOTHING), -_NOTHING) if value else _NOTHING
        return Growth(excess, weights, rest.flow), rest

    def _day_map(self, rate: float, start: str, near: DayMap | None = None) -> DayMap:
        model = self.model.replace(tolls=self._tolls).without_starts()
        return DayMap(self.rests.sharing(model), rate, start, near)

    def _is_resolved(self, rest: RestPoint, value: float, weights: Floats) -> bool:
        """Whether a flip gain of `value` comes from a real choice."""
        cost = self.model.tolled.costs(rest.flow)
        scale = dot(weights, np.maximum(rest.flow * rest.slope, 1e-3 * cost))
        if value * _HIGHEST_RATE > scale:
            return True
        # Under a regularizer with heavy tails, a small share reacts only like its square.
        heavy_tails = any(own.declared.form is not SHANNON for own in self.model.members)
        return (
            heavy_tails and value * _HIGHEST_RATE**2 > scale and bool(self.hedge.threshold.ranges)
        )

    def _threshold(self, start: str) -> Threshold:
        if self._declared and not (self.model.forgets or self._gain_varies):
            self._growth(1.0, start)
            value, weights, _ = self._modes[start]
            return (
                Threshold([(1 / value, None)], weights, start=start)
                if value
                else Threshold([], reason=NO_CHOICE)
            )
        scan = _Scan(self, start)
        try:
            ranges = scan.ranges()
        except TargetMissed as error:
            return Threshold([], reason=f"It could not be decided. {error}")
        if not ranges:
            reason = f"The rest point attracts nearby days at every rate up to {scan.highest:.3g}."
            return Threshold([], reason=reason)
        at_onset = scan.growth(ranges[0][0] * (1 + 1e-4 * (not self._declared)))
        if self._gain_varies and abs(at_onset.excess) > 1e-3:
            reason = (
                f"From the rate {ranges[0][0]:.4g} on, the rule's step would make a share negative."
            )
            return Threshold([], reason=reason)
        return Threshold(ranges, at_onset.weights, start=start)


class _Scan:
    """The search over rates for a rest point that moves with the rate, or a gain that does."""

    def __init__(self, linear: Linearisation, start: str) -> None:
        self._linear, self._start = linear, start
        self._found: dict[float, tuple[Growth, Any]] = {}
        model, self._limit = linear.model, linear.rests.equilibrium.flow
        self._usual = linear.hedge.threshold.critical_rate or 1 / congestion(
            model.tolled, self._limit
        )
        self._scale = max(own.declared.logit_scale or 1.0 for own in model.members)
        self.highest = 0.0

    def growth(self, rate: float) -> Growth:
        if rate not in self._found:
            nearest = min(self._found, key=lambda own: abs(math.log(own / rate)), default=None)
            near = self._found[nearest][1] if nearest and 0.1 < nearest / rate < 10 else None
            self._found[rate] = self._linear._growth(rate, self._start, near)
            report_progress("Rates", len(self._found), len(self._found) + 5)
            for far in [own for own in self._found if not 1e-2 < own / rate < 1e2]:
                self._found[far] = self._found[far][0], None
        return self._found[rate][0]

    def ranges(self) -> list[tuple[float, float | None]]:
        declared = self._linear._declared
        tolerance = 1e-7 if declared else 1e-5
        found = positive_ranges(
            lambda rate: self.growth(rate).excess, self._lowest(), self._is_last, tolerance
        )
        report_progress("Rates", 1, 1)
        return found

    def _lowest(self) -> float:
        """A rate below which nothing happens any more."""
        rate = self._usual / (self._scale * 8 if self._linear._declared else _REACH)
        for _ in range(14):
            here = self.growth(rate).excess
            if here < 0 and (not self._linear._declared or self._is_blunt(rate, here)):
                return rate
            rate /= 6
        raise TargetMissed(f"The rest point repels at every rate tried, down to {rate:.3g}.")

    def _is_blunt(self, rate: float, excess: float) -> bool:
        """Whether the rest point stands still below `rate`, so that the gain is in proportion."""
        if excess <= _NOTHING:
            return self.growth(rate / 1e4).excess <= _NOTHING
        return excess < -1 and abs(excess - self.growth(rate / 6).excess - math.log(6)) < 0.3

    def _is_last(self, rate: float, excess: float) -> bool:
        self.highest, linear = rate, self._linear
        below = max((own for own in self._found if own < rate * 0.9), default=None)
        if excess >= -_NOTHING or rate > self._usual * (
            _HIGHEST_SCALE / self._scale if linear._declared else _REACH
        ):
            return True
        if excess < 0.7 or below is None:
            return False
        # It repels for good once the rest point has arrived, and the gain only grows.
        now, before = self.growth(rate), self.growth(below)
        settled = (
            self._limit if linear.model.choice_sets.whole and linear._declared else before.flow
        )
        moving = dot(now.weights, np.abs(now.flow - settled) / (now.flow + settled + 1e-300))
        rising = (excess - before.excess) / math.log(rate / below)
        return moving < 0.02 and rising > (0.8 if linear._declared else 0.3)
