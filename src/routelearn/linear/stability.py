"""The critical rate: where the rest point stops attracting nearby days.

Near rest, a change δ of the scores becomes (I - rate · C Σ) δ the next day, with C the slopes
of the costs and Σ the covariance of the chosen route's links. It first grows by flipping its
sign each day, at the rate 2 / λ_max(C^½ Σ C^½). Memory loss, optimism, a mix of populations and
a stabilising toll only change the gain with which such a flip comes back.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rest import RestPoint, rest_point
from routelearn.dynamics.rules.forel import FoReL
from routelearn.dynamics.scores import ScoreRule
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.errors import TargetMissed, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.own_rules import linearised_critical_rate
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import top_eigenpair
from routelearn.numerics.roots import upward_crossing
from routelearn.runtime.interrupts import interruptible

NO_CHOICE = (
    "At rest, no pair has a choice between routes whose costs measurably depend on flow, so "
    "the equilibrium attracts nearby days at every rate."
)

# In units of the cost scale. Higher thresholds come from ties that nobody takes up, whose routes
# keep a trace of flow only because the rest point is not exact.
_HIGHEST_RATE = 1e6
_MOST_LINKS = 10


class LinkWeight(NamedTuple):
    """A link's part in the first oscillation."""

    link_id: Hashable
    from_node: Hashable
    to_node: Hashable
    weight: float


@dataclass(frozen=True, eq=False)
class Stability:
    """What `stability` found. It is local: it speaks of starts near the rest point only.

    Attributes
    ----------
    critical_rate, reason
        The rate, per unit of cost, above which the rest point repels; or None, and why.
    weights, links
        Each link's part in the oscillation that then starts, adding up to 1; and the heaviest.
    stable, critical_demand_scale
        For the `rate` that was given: whether it is below the critical rate, and the nearest
        factor on all trips at which it is critical, if there is one between 1e-4 and 1e4.
    """

    critical_rate: float | None
    reason: str | None = None
    links: list[LinkWeight] = field(default_factory=list, repr=False)
    weights: Floats | None = field(default=None, repr=False)
    route_set: str | None = None
    rate: float | None = None
    stable: bool | None = None
    critical_demand_scale: float | None = None

    def sentences(self, cost_unit: str) -> list[str]:
        """The findings in plain words."""
        if self.critical_rate is None:
            lines = [f"There is no critical rate. {self.reason}"]
        else:
            links = [
                f"{x.from_node} → {x.to_node} ({x.weight:.0%})"
                for x in self.links[:4]
                if x.weight >= 0.005
            ]
            lines = [
                f"The critical learning rate is {self.critical_rate:.6g} per {cost_unit}. "
                "Below it, traffic that starts near rest returns there; above it, it does not. "
                "Starts far away may end elsewhere.",
                f"The oscillation starts on {', '.join(links) or 'many links at once'}.",
            ]
        if self.stable is not None:
            line = f"The rate {self.rate:.6g} is {'stable' if self.stable else 'unstable'}."
            if self.critical_demand_scale:
                line += f" It is critical at {self.critical_demand_scale:.6g} times the demand."
            lines.append(line)
        return lines


def stability(
    game: RoutingGame,
    rule: Learners = None,
    *,
    rate: float | None = None,
    **options: Unpack[Options],
) -> Stability:
    """The learning rate above which traffic stops settling, and the links where that starts.

    Parameters
    ----------
    rule
        A `Rule` (by default `Hedge`), or a list of `Population`.
    rate
        A rate to judge, and to find the critical demand for. A stabilising toll is tuned for it.
    **options
        The route set and tolls: see `Options`.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("braess")).critical_rate, 6)
    0.2
    """
    return judge_rate(Model.of(game, rule, **options), rate)


@interruptible()
def judge_rate(model: Model, rate: float | None) -> Stability:
    """`stability`, for a model that is already built."""
    if rate is None:
        return find_threshold(model)
    found = replace(find_threshold(model, require_positive("The learning rate", rate)), rate=rate)
    if found.critical_rate is None and found.reason != NO_CHOICE:
        return found
    gain = model.tolls.for_rate(rate).feedback(model).flip_gain

    def excess(scale: float) -> float:
        if scale == 1:
            limit = found.critical_rate
        else:
            limit = _threshold(model.with_demand_scale(scale), gain).critical_rate
        return math.log(rate / limit) if limit else -30.0

    try:
        scale = upward_crossing(excess, 1.0, 1e4, 1e-7)
    except TargetMissed:
        # The search has reached a demand so extreme that its equilibrium cannot be resolved.
        scale = None
    return replace(found, stable=excess(1) < 0, critical_demand_scale=scale)


@interruptible()
def find_threshold(model: Model, design_rate: float | None = None) -> Stability:
    """The critical rate and its links, with the tolls tuned for `design_rate`."""
    reason = _why_none(model)
    if reason:
        return Stability(None, reason)
    tolls = model.tolls.for_rate(design_rate)
    key = f"threshold under {tolls!r}"
    if key not in model.memo:
        model.memo[key] = _threshold(model, tolls.feedback(model).flip_gain)
    return model.memo[key]


def flip_mode(rest: RestPoint, gain: Floats | float = 1.0) -> tuple[float, Floats]:
    """The largest gain per unit of rate with which a flip comes back, and its links' weights.

    `gain` is the part of each link's alternating cost that travellers feel.
    """
    root = np.sqrt(rest.slope * gain)
    start = np.random.default_rng(0).normal(size=len(root))
    value, mode = top_eigenpair(lambda v: root * rest.flip_response(root * v), start)
    return max(value, 0.0), mode**2


def _why_none(model: Model) -> str | None:
    for population in model.populations:
        if reason := population.rule.why_no_critical_rate():
            return reason
    if model.random:
        return "With chance in every day, traffic never comes to rest."
    if not model.schedule.constant:
        return (
            "A critical rate is for a constant schedule. A rate that tends to 0 falls below any "
            "threshold in the end."
        )
    if model.routes == "growing":
        return "Where a growing route set rests depends on the routes that the run has found."
    return None


def _is_resolved(model: Model, rest: RestPoint, value: float) -> bool:
    """Whether a flip gain of `value` comes from a real choice."""
    if value * _HIGHEST_RATE > rest.cost_scale:
        return True
    # Under a regularizer with heavy tails, a small share reacts only like its square.
    heavy_tails = any(isinstance(population.rule, FoReL) for population in model.populations)
    if not (heavy_tails and value * _HIGHEST_RATE**2 > rest.cost_scale):
        return False
    return find_threshold(model.as_hedge()).critical_rate is not None


def _threshold(model: Model, gain: Floats | float) -> Stability:
    rate = 1.0
    if not (model.forgets or user_equilibrium(model.tolled).potential):
        return Stability(None, NO_CHOICE)
    if model.forgets:
        # The rest point moves with the rate, so the critical rate is a root.
        free_flow = model.tolled.costs(np.zeros(model.game.network.links))
        guess = find_threshold(model.as_hedge()).critical_rate or 1 / (free_flow.mean() or 1.0)
        found = upward_crossing(
            lambda rate: math.log(rate * flip_mode(rest_point(model, rate), gain)[0] + 1e-13),
            guess,
            1e6,
            1e-7,
        )
        if found is None:
            return Stability(None, NO_CHOICE)
        rate = found
    rest = rest_point(model, rate)
    value, weights = flip_mode(rest, gain)
    route_set = rest.choosers[0].routes.description
    if not _is_resolved(model, rest, value):
        return Stability(None, NO_CHOICE, route_set=route_set)
    critical: float | None = 1 / value
    if not all(isinstance(p.rule, ScoreRule) for p in model.populations):
        critical = linearised_critical_rate(model, 1 / value)
        if critical is None:
            reason = "No rate was found at which this rule both comes to rest and loses it."
            return Stability(None, reason, route_set=route_set)
    network = model.game.network
    links = [
        LinkWeight(network.link_ids[link], *network.ends(link), float(weights[link]))
        for link in np.argsort(-weights, kind="stable")[:_MOST_LINKS]
        if weights[link] > 1e-6
    ]
    return Stability(critical, None, links, weights, route_set)
