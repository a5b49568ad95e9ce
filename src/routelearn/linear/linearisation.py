"""Where a model's rest point repels: by the flip shortcut, or else by the linearised day."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.feedback import ReactingTolls
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.point import RestPoint
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.tolls import TollScheme
from routelearn.errors import InputError, TargetMissed
from routelearn.linear.flip import flip_mode, root_slope, symmetric_mode
from routelearn.linear.jacobian import RestingDay
from routelearn.linear.scan import BY_DIFFERENCES, NO_RESPONSE, SMOOTH, Growth, Scan
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.numerics.roots import upward_crossing
from routelearn.runtime.memo import remembered, solved_once

NO_CHOICE = (
    "At rest, no pair has a choice between routes whose costs measurably depend on flow, so "
    "the equilibrium attracts nearby days at every rate."
)
_AT_EVERY_RATE = "The rest point is unstable at every rate, however slowly travellers learn."
UNDECIDED = "It could not be decided."

# In units of the mode's own costs. Higher thresholds come from ties that nobody takes up, whose
# routes keep a trace of flow only because the rest point is not exact.
_HIGHEST_RATE = 1e6


class Threshold(NamedTuple):
    """The `ranges` of rates at which the rest point repels, or if there are none, the `reason`."""

    ranges: list[tuple[float, float | None]]
    onset: Growth | None = None
    """The mode that begins to grow at the lowest of them."""
    reason: str | None = None
    start: str = "equilibrium"
    """The start that lies at that rest point."""

    @property
    def critical_rate(self) -> float | None:
        return self.ranges[0][0] if self.ranges else None

    @property
    def weights(self) -> Floats | None:
        return self.onset.weights if self.onset else None

    @property
    def undecided(self) -> bool:
        return (self.reason or "").startswith(UNDECIDED)


def without_chance(rests: RestPoints, rate: float) -> "Linearisation":
    """The solver for that model on the same routes with no noise, and tolls tuned for `rate`."""
    model = rests.model
    # Those who learn alone have no continuum, and no threshold either.
    travellers = (
        model.travellers if any(member.declared.crowd for member in model.members) else None
    )
    quiet = model.replace(noise=0.0, demand_noise=0.0, travellers=travellers, changes=())
    return Linearisation(rests.sharing(quiet), model.tolls.for_rate(rate))


class Linearisation:
    """The solver of one model's thresholds, under `tolls` whose tuning is fixed."""

    def __init__(self, rests: RestPoints, tolls: TollScheme | None = None) -> None:
        self.rests, self.model, self._tolls = rests, rests.model, tolls or rests.model.tolls
        self.is_declared = all(member.declared.response for member in self.model.members)
        """Whether the rest point follows from what the rules declare."""
        self._separable = self.model.tolled.costs.separable
        self.has_shortcut = self.is_declared and self._separable
        """Whether its threshold does too."""
        responses = (member.declared.response for member in self.model.members)
        self.gain_varies = any(response and response.route_gain for response in responses)
        self._is_proportional = self.has_shortcut and not (self.model.forgets or self.gain_varies)
        self._modes: dict[str, tuple[float, Floats, RestPoint]] = {}

    @property
    def threshold(self) -> Threshold:
        """Over all the rest points that the model's starts lead to."""
        if reason := self.why_none():
            return Threshold([], reason=reason)
        with self.rests.lock:
            found = [self._threshold(start) for start in self.starts]
        for undecided in (threshold for threshold in found if threshold.undecided):
            return undecided
        lowest = min(found, key=lambda one: one.ranges[0][0] if one.ranges else math.inf)
        ranges = sorted((span for one in found for span in one.ranges), key=lambda span: span[0])
        joined = ranges[:1]
        for low, high in ranges[1:]:
            first, last = joined[-1]
            if last is not None and last < low:
                joined.append((low, high))
            else:
                joined[-1] = first, high and last and max(high, last)
        return lowest._replace(ranges=joined)

    def on(self, rests: RestPoints) -> "Linearisation":
        """The solver of a varied model, under the tolls as they are tuned for this one."""
        return Linearisation(rests, self._held_tolls)

    def growth(self, rate: float, felt: Floats | float | None = None) -> Growth:
        """At that very `rate`, for the rest point that is nearest to repelling.

        Travellers may be given to feel only a part of each link's quick changes of cost.
        """
        with self.rests.lock:
            found = (self._growth(rate, start, None, felt)[0] for start in self.starts)
            return max(found, key=lambda growth: growth.excess)

    def most_felt(self, rate: float) -> float | None:
        """The factor on quick changes of cost above which the rest point repels at that `rate`.

        It is None if that happens however little of them is felt.
        """
        excess = self.growth(rate).excess
        if self.has_shortcut:
            return math.exp(-excess)
        found = upward_crossing(lambda felt: self.growth(rate, felt).excess, 1.0, 1e4, 1e-4)
        return found or (math.inf if excess < 0 else None)

    @remembered
    def critical_rate_near(self, rate: float, factor: float) -> float | None:
        """The critical rate, if it is known to lie within about that `factor` of that `rate`."""
        if self._is_proportional or len(self.starts) > 1:
            return self.threshold.critical_rate
        scan = self._scan(self.starts[0], rate)
        return upward_crossing(lambda nearby: scan.growth(nearby).excess, rate, 4.0, 1e-7, factor)

    def tuned_for(self, rate: float) -> "Linearisation":
        """This solver, with tolls that are not yet tuned tuned for `rate`."""
        tolls = self._tolls.for_rate(rate)
        return self if repr(tolls) == repr(self._tolls) else Linearisation(self.rests, tolls)

    def resting_rate(self, rate: float | None) -> float | None:
        """That `rate`, or else the critical one; but None if the rest point is the same at all."""
        if not self.model.forgets and (self.is_declared or self.why_none()):
            return None
        if rate := rate or self.threshold.critical_rate:
            return rate
        raise InputError("Where these travellers rest may depend on their rate; give it (--rate).")

    @remembered
    def class_flows_at_rest(self, rate: float) -> Floats:
        """Each class's link flows where the rule rests at that `rate`, if that is found."""
        if not (self.is_declared or self.why_none()):
            with suppress(TargetMissed):
                return self.resting_day(rate, "equilibrium").class_flows
        return self.rests.class_flows(rate)

    def cost_at_rest(self, rate: float, known: Floats | None = None) -> float:
        """The total travel cost there. With memory loss, the flows may be `known` already."""
        game = self.model.game
        in_parts = len(game.layers) > 1 or game.network.compilation
        if known is None or in_parts or not (self.is_declared and self.model.forgets):
            known = self.class_flows_at_rest(rate)
        return game.total_cost(known)

    def why_none(self) -> str | None:
        """The reason, if the model is of a kind that has no threshold."""
        model = self.model
        for population, declared, *_ in model.members:
            if declared.descends_potential and not self._separable:
                return (
                    "In continuous time the rate only sets the speed. Without a potential, rest "
                    "may repel all the same: it does if Hedge is unstable at every rate."
                )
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

    @solved_once
    def hedge(self) -> "Linearisation":
        """That of plain Hedge on the tolled game, which sets the scale of all rates.

        Links that delay each other are taken apart for it, so it is no answer in itself.
        """
        model, (first, *others) = self.model, self.model.members
        if not self._separable:
            held = model.tolled.held_at(self.rests.equilibrium.flow)
            return Linearisation(RestPoints(Model(held, gap=model.gap)))
        alone = first.is_hedge and first.population.relative_rate == 1 and not others
        if alone and model.tolls.name == "none" and model.routes == "auto" and not self.why_none():
            return self
        return Linearisation(RestPoints(Model(model.tolled, gap=model.gap)))

    @solved_once
    def starts(self) -> list[str]:
        """A mix rests elsewhere if it learnt from the empty network than if it began at rest."""
        given = {
            str(self.model.start_of(population, "either"))
            for population in self.model.populations
            if population.relative_rate
        }
        if not self.rests.is_mixed or given <= {"equilibrium", "random"}:
            return ["equilibrium"]
        return (
            ["equilibrium", "settled"]
            if given & {"either", "equilibrium", "random"}
            else ["settled"]
        )

    @solved_once
    def _held_tolls(self) -> TollScheme:
        return (
            self._tolls.held(self.rests) if isinstance(self._tolls, ReactingTolls) else self._tolls
        )

    @solved_once
    def felt(self) -> Floats | float:
        """The part of each link's alternating cost that is felt in spite of the tolls."""
        tolls = self._held_tolls
        return tolls.flip_gain(self.rests) if isinstance(tolls, ReactingTolls) else 1.0

    @solved_once
    def _likely_mode(self) -> Floats:
        """The change of the link costs in the first oscillation, were every rule like Hedge."""
        rest = self.rests.at(self.hedge.threshold.critical_rate or 1.0)
        return np.sqrt(rest.slope) * symmetric_mode(root_slope(rest), rest.response)[1]

    def _growth(
        self, rate: float, start: str, near: Any = None, felt: Floats | float | None = None
    ) -> tuple[Growth, Any]:
        """The growth, and where the search at a nearby rate can begin."""
        is_kept, felt = felt is None and self._is_proportional, 1.0 if felt is None else felt
        if not self.has_shortcut:
            day = self.resting_day(rate, start, near)
            growth, exponent, effect = day.dominant_mode(self._likely_mode, felt)
            weights = self.model.tolled.costs.with_slope(day.flow)[1] * effect**2
            weights /= weights.sum() or 1.0
            return Growth(growth, weights, day.flow, exponent, day.has_kink), day
        if is_kept and start in self._modes:
            value, weights, rest = self._modes[start]
        else:
            rest = self.rests.at(rate, start == "settled", near)
            value, mode = flip_mode(rest, rate, felt * self.felt)
            weights = mode**2
            if not self.model.forgets and not self._is_resolved(rest, value, weights):
                value = 0.0
            if is_kept:
                self._modes[start] = value, weights, rest
        excess = (
            min(max(math.log(rate * value), NO_RESPONSE), -NO_RESPONSE) if value else NO_RESPONSE
        )
        return Growth(excess, weights, rest.flow), rest.solution

    def resting_day(self, rate: float, start: str, near: RestingDay | None = None) -> RestingDay:
        """The linearised day at that `rate`, at the rest point of that `start`."""
        model = self.model.replace(tolls=self._held_tolls).without_starts()
        return RestingDay(self.rests.sharing(model), rate, start, near)

    def _is_resolved(self, rest: RestPoint, value: float, weights: Floats) -> bool:
        """Whether a flip gain of `value` comes from a real choice."""
        cost = self.model.tolled.costs(rest.flow)
        scale = dot(weights, np.maximum(rest.flow * rest.slope, 1e-3 * cost))
        if value * _HIGHEST_RATE > scale:
            return True
        # Under a regularizer with heavy tails, a small share reacts only like its square.
        heavy_tails = any(member.declared.form is not SHANNON for member in self.model.members)
        return (
            heavy_tails and value * _HIGHEST_RATE**2 > scale and bool(self.hedge.threshold.ranges)
        )

    def _scan(self, start: str, usual: float) -> Scan:
        whole = self.model.choice_sets.whole and self.has_shortcut
        limit = self.rests.equilibrium.flow if whole else None
        exact = self.has_shortcut, SMOOTH if self.is_declared else BY_DIFFERENCES
        return Scan(lambda rate, near: self._growth(rate, start, near), usual, *exact, limit)

    @remembered
    def _threshold(self, start: str) -> Threshold:
        if self._is_proportional:
            onset, value = self._growth(1.0, start)[0], self._modes[start][0]
            if not value:
                return Threshold([], reason=NO_CHOICE)
            return Threshold([(1 / value, None)], onset, start=start)
        model, limit = self.model, self.rests.equilibrium.flow
        cost = model.tolled.costs(limit + 1e-3 * limit.max())
        # The lower median, which a few overloaded links do not move.
        typical = np.quantile(cost[cost > 0], 0.5, method="lower") if cost.any() else 1.0
        usual = self.hedge.threshold.critical_rate or 1 / typical
        scan = self._scan(
            start, usual / max(member.declared.logit_scale or 1.0 for member in model.members)
        )
        try:
            ranges = scan.ranges()
            if ranges and (slow := scan.mode_of_every_rate(ranges[0][0])):
                return Threshold([(0.0, ranges[0][1]), *ranges[1:]], slow, _AT_EVERY_RATE, start)
            at_onset = scan.onset(ranges[0][0]) if ranges else None
        except TargetMissed as error:
            return Threshold([], reason=f"{UNDECIDED} {error}")
        if at_onset is None:
            reason = f"The rest point attracts nearby days at every rate up to {scan.highest:.3g}."
            return Threshold([], reason=reason)
        if self.gain_varies and self.has_shortcut and abs(at_onset.excess) > 1e-3:
            reason = (
                f"From the rate {ranges[0][0]:.4g} on, the rule's step would make a share negative."
            )
            return Threshold([], reason=reason)
        return Threshold(ranges, at_onset, start=start)
