"""The derivatives of the critical rate and of total cost, by each link's capacity and time.

In general each takes a rest point of its own. Under the flip shortcut a few linear solves serve all
links. Costs that change by ∂c move the scores by some s and the flows by -S s, where S is the
covariance weighted by the logit scales. With memory loss, s = ∂c - C S s. Without, the routes in
use stay tied, which leaves 0 = ∂c - C S s within the range of S. So a figure that changes by b · s
changes by p · ∂c, where p solves the transpose of that equation.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rests.point import RestPoint
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.errors import TargetMissed
from routelearn.game.costs import LinkCosts
from routelearn.linear.flip import flip_gains, root_slope, symmetric_mode
from routelearn.linear.linearisation import Linearisation
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import length
from routelearn.runtime.gradients import conjugate_gradients
from routelearn.runtime.progress import report_progress

# The residual and the most steps of a solve: for figures, and for ranking the best few links.
# Rounding outside the range of S takes over at about 1e-12.
_ACCURATE, _ROUGH = (1e-10, 20_000), (1e-6, 150)
# Differences: in scores, in the logarithm of a capacity for one link's cost, and in that of a
# capacity, a time or the rate for a whole rest point.
_SCORE_STEP, _CAPACITY_STEP, _REST_STEP = 1e-3, 1e-5, 1e-3
# Two searches for the leading mode that overlap by less have found two modes.
_SAME_MODE = 1 - 1e-6
# A link with less than this part of the largest flow has only a trace left by learning.
_TRACE = 1e-6
# The toll schemes that are not designed anew for a wider network.
_UNTUNED_TOLLS = "none", "fixed", "marginal", "stabilizing"
_REPEATED = (
    "Several oscillations start at the same rate, so the critical rate has no derivative: one "
    "wider link does not raise it."
)


class Elasticities(NamedTuple):
    """By link, those of the critical rate and of total cost to capacity, and of cost to time."""

    of_rate: Floats
    of_cost: Floats
    of_cost_to_time: Floats
    reason: str | None
    """Why the first are NaN, if they are."""


def has_adjoint(linear: Linearisation) -> bool:
    """Whether all links can be served at once."""
    model, scheme = linear.model, linear.model.tolls.name.split("+")[0]
    alike = all(member.forgets for member in model.members) or not model.forgets
    plain_gain = linear.has_shortcut and not linear.gain_varies
    return plain_gain and alike and not linear.rests.is_mixed and scheme in _UNTUNED_TOLLS


def by_adjoint(linear: Linearisation, rate: float, rough: bool = False) -> Elasticities:
    """With total cost at that `rate`. If `rough`, they only rank links, and say nothing of time."""
    game, critical, reason = (
        linear.model.game,
        linear.threshold.critical_rate,
        linear.threshold.reason,
    )
    of_rate = np.full(game.network.links, np.nan)
    with linear.rests.lock:
        if critical:
            of_rate, reason = _Adjoint(linear, critical, rough).of_critical_rate()
        if critical and linear.model.forgets:
            # The rest point moves with the rate, and the gain with that.
            of_rate *= (
                2
                * _REST_STEP
                / np.diff(
                    [
                        linear.growth(critical * math.exp(side * _REST_STEP)).excess
                        for side in (-1, 1)
                    ]
                )
            )
        return Elasticities(of_rate, *_Adjoint(linear, rate, rough).of_total_cost(), reason)


def by_differences(linear: Linearisation, rate: float) -> Elasticities:
    """With total cost at that `rate`, from each link in use a little wider, and a little faster."""
    game, critical = linear.model.game, linear.threshold.critical_rate
    class_flows, found = linear.class_flows_at_rest(rate), np.zeros((3, game.network.links))
    cost, flow = game.total_cost(class_flows) or 1.0, class_flows.sum(axis=0)
    if critical:
        flow = np.maximum(flow, linear.growth(critical).flow)
    # At a kink the critical rate is known less well, and needs a longer step.
    step = _REST_STEP * (10 if (onset := linear.threshold.onset) and onset.has_kink else 1)
    used = np.flatnonzero(flow[: game.network.roads] > _TRACE * flow.max()).tolist()
    for done, link in enumerate(used):
        report_progress("Links", done, len(used))
        faster = with_factor(linear, "time", link, math.exp(-step))
        found[2, link] = -math.log(faster.cost_at_rest(rate) / cost or 1.0)
        if game.costs.rises[link]:
            wider = with_factor(linear, "capacity", link, math.exp(step))
            found[1, link] = math.log(wider.cost_at_rest(rate) / cost or 1.0)
            if critical:
                found[0, link] = math.log(rate_ratio(wider, linear, step))
    found[0] += 0.0 if critical else np.nan
    of_rate, of_cost, of_time = found / step
    return Elasticities(of_rate, of_cost, of_time, linear.threshold.reason)


def rate_ratio(changed: Linearisation, base: Linearisation, likely: float) -> float:
    """The critical rate after a change over that before, or NaN. It moves by about `likely`."""
    rate = base.threshold.critical_rate
    before, after = (
        rate and one.critical_rate_near(rate, 1 + 2 * likely) for one in (base, changed)
    )
    return after / before if before and after else math.nan


def with_factor(linear: Linearisation, kind: str, link: int, factor: float) -> Linearisation:
    """The solver for that `kind` of change to one `link`, under tolls that are not tuned anew."""
    model = varied(linear.model, f"{kind}:{linear.model.game.network.link_ids[link]}", factor)
    return linear.on(RestPoints(model, near=linear.model.tolled))


class _Adjoint:
    """Solves for q = C^½ p at the rest point of one rate.

    Conjugate gradients without a preconditioner stay in the range of C^½ S C^½, as q must.
    """

    def __init__(self, linear: Linearisation, rate: float, rough: bool) -> None:
        self._linear, self._rate, self._rough = linear, rate, rough
        self._model = model = linear.model
        self._rest = rest = linear.rests.at(rate)
        self._flow, self._root = rest.exact_flow, root_slope(rest)
        self._inverse = np.divide(1, self._root, out=0 * self._root, where=self._root > 0)
        self._scales = np.array([member.logit_scale(rate) or 1.0 for member in model.members])
        self._weights = self._scales * [member.population.share for member in model.members]
        self._moved = partial(rest.covariance, weights=self._weights)
        self._norm = symmetric_mode(self._root, self._moved)[0]

    def of_critical_rate(self) -> tuple[Floats, str | None]:
        """The elasticities, were the gain in proportion to the rate; or NaN and why."""
        gains, costs = np.array(flip_gains(self._model)), self._model.tolled.costs
        root = root_slope(self._rest, self._linear.felt)
        response = partial(self._rest.covariance, weights=gains)
        (value, mode), other = (symmetric_mode(root, response, seed) for seed in range(2))
        if abs(mode @ other[1]) < _SAME_MODE:
            return np.full(len(mode), np.nan), _REPEATED
        # The scores change the covariance, and the flows that they move steepen the costs.
        per_slope, swing = (mode * self._inverse) ** 2, root * mode
        skewness = _skewness(self._rest, swing, self._scales * gains / value)
        by_scores = skewness - self._moved(per_slope * costs.curvature(self._flow))
        size = self._norm * np.abs(self._root * mode).max() / value
        adjoint = self._solve(self._root * by_scores, size) * self._inverse
        cost_change, slope_change = _per_capacity(costs, self._flow)
        return -(per_slope * slope_change + adjoint * cost_change), None

    def of_total_cost(self) -> tuple[Floats, Floats]:
        """The elasticities to capacity, and to time."""
        game, tolled, flow = self._model.game, self._model.tolled, self._flow
        slope, by_scores = game.travel_costs.with_slope(flow)[1], np.zeros_like(flow)
        for index, member in enumerate(self._model.members):
            marginal = game.layers[member.layer].travel_costs(flow) + flow * slope
            if not self._model.forgets:
                # What travellers pay is tied between their routes, and adds only rounding.
                marginal -= tolled.layers[member.layer].costs(flow)
            by_scores += self._weights[index] * self._rest.parts[index].loader.change(marginal)
        scaled = self._solve(self._root * by_scores, self._norm * length(flow * self._root))
        adjoint = scaled * self._inverse
        to_capacity = flow * _per_capacity(game.travel_costs, flow)[0]
        to_capacity += adjoint * _per_capacity(tolled.costs, flow)[0]
        time, felt_time = (
            one.travel_costs(flow) - one.travel_costs.untimed for one in (game, tolled)
        )
        to_time = flow * time + self._on_all_links(scaled, by_scores) * felt_time
        total = self._linear.cost_at_rest(self._rate, flow) or 1.0
        return to_capacity / total, to_time / total

    def _on_all_links(self, scaled: Floats, by_scores: Floats) -> Floats:
        """The p of that q, also on links of constant cost."""
        if self._model.forgets:
            return by_scores - self._moved(self._root * scaled)
        if self._rough:
            return np.full(len(scaled), np.nan)
        scores = self._root * self._solve(scaled, length(scaled), slack=1e4)
        steep = self._root > 1e-3 * self._root.max()
        return np.where(steep, scaled * self._inverse, self._moved(scores))

    def _solve(self, target: Floats, size: float, slack: float = 1.0) -> Floats:
        def operator(vector: Floats) -> Floats:
            return self._model.forgets * vector + self._root * self._moved(self._root * vector)

        (accuracy, steps), ones = _ROUGH if self._rough else _ACCURATE, np.ones(len(target))
        enough = slack * accuracy * max(size, length(target))
        if self._norm <= 0 or length(target) <= enough:
            return 0 * target
        found = conjugate_gradients(operator, target, ones, ones, enough, steps)
        if not (self._rough or length(operator(found) - target) <= 100 * enough):
            raise TargetMissed("The elasticities did not converge.")
        return found


def _skewness(rest: RestPoint, swing: Floats, weights: Floats) -> Floats:
    """The derivative of Σ · `swing` as the scores move along `swing`, by the members' `weights`."""
    step, sides = _SCORE_STEP / np.abs(swing).max(), []
    for distance in (step, -step, 0.0):
        for part in rest.parts:
            part.load(distance * swing)
        sides.append(rest.covariance(swing, weights))
    return (sides[0] - sides[1]) / (2 * step)


def _per_capacity(costs: LinkCosts, flow: Floats) -> Floats:
    """The derivatives of each link's cost and slope, by the logarithm of its capacity."""
    ones = np.ones(len(flow))
    wider, narrower = (
        np.array(costs.scaled(ones, ones * np.exp(step)).with_slope(flow))
        for step in (_CAPACITY_STEP, -_CAPACITY_STEP)
    )
    return (wider - narrower) / (2 * _CAPACITY_STEP)
