"""`stability`: at which rates traffic stops settling, and on which links that starts."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.equilibrium.choice_sets import EFFICIENT
from routelearn.errors import InputError, TargetMissed, require_positive
from routelearn.game.game import RoutingGame
from routelearn.game.labels import link_label
from routelearn.linear.linearisation import Linearisation
from routelearn.numerics.arrays import Floats
from routelearn.numerics.roots import upward_crossing
from routelearn.runtime.interrupts import interruptible

_MOST_LINKS, _NAMED_LINKS = 10, 4
# The digits of a critical rate by the shortcut, and by differences. A kink costs one more.
_MOST_DIGITS, _BY_DIFFERENCES = 6, 4
# Flows are off by about the root of the gap, and the critical rate by up to this many times more.
_ERROR_PER_FLOW_ERROR = 5.0
_ONSETS: dict[str | None, str] = {
    "flip": "The oscillation alternates by the day (a flip)",
    "neimark-sacker": "The oscillation is a wave of {:.4g} days (Neimark-Sacker)",
    "fold": "Traffic moves away without oscillating (a fold)",
}
# A mode that turns by less than this in a day, or by that much less than a flip, is real.
_REAL = 1e-3
_DRIFT = "If other route flows give the same link flows, it may drift to those and rest again. "


class LinkWeight(NamedTuple):
    """A link's part in the first oscillation.

    Attributes
    ----------
    link_id, from_node, to_node
        The link, in your ids.
    weight
        Its part. Those of all links add up to 1.
    """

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
        The lowest rate, per unit of cost, above which the rest point repels; or None, and why.
        It is 0 if the rest point is unstable at every rate.
    unstable_ranges
        All such rates, as pairs. The last ends in None if it has no end. With memory loss the
        rest point moves with the rate, and can become stable again.
    bifurcation, period
        How rest is lost there, and the period in days of what begins to grow: "flip" (2), a wave
        or "neimark-sacker" (above 2), or "fold" (None), where traffic moves away for good.
    weights, links
        Each link's part in the oscillation that starts there, adding up to 1; and the heaviest.
    route_set
        The routes that all this is true of, in words.
    relative_gap, digits
        The gap of the equilibrium behind it, and how many digits of the rates hold.
    rate, stable, critical_demand_scale
        For the `rate` that was given: whether the rest point attracts there (None if that cannot
        be decided), and the nearest factor on all trips, from 1e-4 to 1e4, at which that changes.
    named_links
        The heaviest few links and their parts, in words.
    may_drift
        Whether traffic that is repelled may rest again at other route flows with the same link
        flows, as under `REP` and `MWU`. For a rule of your own that cannot be ruled out.
    """

    critical_rate: float | None
    reason: str | None = None
    unstable_ranges: list[tuple[float, float | None]] = field(default_factory=list)
    links: list[LinkWeight] = field(default_factory=list, repr=False)
    weights: Floats | None = field(default=None, repr=False)
    route_set: str | None = None
    relative_gap: float | None = field(default=None, repr=False)
    digits: int = field(default=_MOST_DIGITS, repr=False)
    rate: float | None = None
    stable: bool | None = None
    critical_demand_scale: float | None = None
    named_links: list[str] = field(default_factory=list, repr=False)
    may_drift: bool = field(default=False, repr=False)
    bifurcation: str | None = None
    period: float | None = None

    @property
    def onset(self) -> str:
        """The `bifurcation` and its `period` in words, if there is one."""
        return _ONSETS.get(self.bifurcation, "").format(self.period)

    def sentences(self, cost_unit: str) -> list[str]:
        """The findings in plain words, for a game with that `cost_unit`."""
        if self.critical_rate is None:
            lines = [f"There is no critical rate. {self.reason}"]
        elif self.critical_rate == 0:
            end = self.unstable_ranges[0][1]
            reason = f"{self.reason} That ends at {self.rounded(end)}." if end else self.reason
            lines = [
                f"{reason} Traffic leaves it on {', '.join(self.named_links) or 'many links'}."
            ]
        else:
            lines = [
                f"The critical learning rate is {self.rounded(self.critical_rate)} per "
                f"{cost_unit}. Below it, traffic that starts near rest returns there; "
                f"{self._above()}. {_DRIFT * self.may_drift}Starts far away may end elsewhere.",
                f"{self.onset}{'. That' if self.bifurcation == 'fold' else ', and'} starts on "
                f"{', '.join(self.named_links) or 'many links at once'}.",
            ]
        if self.critical_rate and self.digits == _digits_of(self.relative_gap) < _MOST_DIGITS:
            lines.append(
                f"The equilibrium has a relative gap of {self.relative_gap:.2g}, so rates hold to "
                f"{self.digits} digit{'s' * (self.digits > 1)}."
            )
        if (self.route_set or "").startswith(EFFICIENT):
            lines.append(
                f"With memory loss every route keeps some flow, so this is true of "
                f"{self.route_set}. On an efficient route each link leads further from the origin."
            )
        if self.stable is not None:
            line = f"The rate {self.rate:.6g} is {'stable' if self.stable else 'unstable'}."
            if self.critical_demand_scale:
                scale = self.rounded(self.critical_demand_scale)
                line += f" It is critical at {scale} times the demand."
            lines.append(line)
        return lines

    def rounded(self, value: float) -> str:
        """A `value` that follows from the critical rate, with only the digits that hold."""
        return f"{float(f'{value:.{self.digits}g}'):g}"

    def _above(self) -> str:
        leaves = "it leaves that rest point" if self.may_drift else "it does not"
        if self.unstable_ranges[0][1] is None:
            return f"above it, {leaves}"
        spans = [
            f"from {self.rounded(low)} " + (f"to {self.rounded(high)}" if high else "on")
            for low, high in self.unstable_ranges
        ]
        return f"{leaves} {' and '.join(spans)}"


def stability(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float | None = None,
    **options: Unpack[Options],
) -> Stability:
    """The learning rate above which traffic stops settling, and the links where that starts.

    Parameters
    ----------
    game
        From `load`; or a `Model`, which has the rule and the options too.
    rule
        A `Rule` (by default `Hedge`), or a list of `Population`.
    rate
        A rate to judge, and to find the critical demand for. A stabilising toll is tuned for it.
    **options
        The route set and tolls: see `Options`. A mix of populations rests elsewhere from the start
        "free-flow" than from "equilibrium". Without a start, the lower threshold counts.

    Returns
    -------
    Stability

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("braess")).critical_rate, 6)
    0.2
    """
    return described(linearised(Model.of(game, rule, **options), rate), rate)


def linearised(model: Model, rate: float | None) -> Linearisation:
    """The solver for `model`, whose tolls are tuned for `rate` if one is given."""
    if rate is not None:
        model = model.replace(
            tolls=model.tolls.for_rate(require_positive("The learning rate", rate))
        )
    return Linearisation(RestPoints(model))


@interruptible()
def described(linear: Linearisation, rate: float | None = None) -> Stability:
    """`stability`, from a solver that is already there."""
    model, threshold = linear.model, linear.threshold
    found = Stability(threshold.critical_rate, threshold.reason, threshold.ranges, rate=rate)
    if linear.why_none():
        return found
    gap, network, weights = (
        linear.rests.equilibrium.relative_gap,
        model.game.shown.network,
        threshold.weights,
    )
    weights = None if weights is None else weights[: network.links]
    if (onset := threshold.onset) and threshold.critical_rate:
        angle = abs(onset.exponent.imag)
        kind = "fold" if angle < _REAL else "flip" if angle > math.pi - _REAL else "neimark-sacker"
        period = {"fold": None, "flip": 2.0}.get(kind, 2 * math.pi / (angle or 1.0))
        digits = _MOST_DIGITS if linear.is_declared else _BY_DIFFERENCES - onset.has_kink
        found = replace(found, bifurcation=kind, period=period, digits=digits)
    links = [
        LinkWeight(network.link_ids[link], *network.ends(link), float(weights[link]))
        for link in (
            np.argsort(-weights, kind="stable")[:_MOST_LINKS] if weights is not None else ()
        )
        if weights is not None and weights[link] > 1e-6
    ]
    found = replace(
        found,
        links=links,
        named_links=[
            f"{link_label(network, network.link_index[link.link_id])} ({link.weight:.0%})"
            for link in links[:_NAMED_LINKS]
            if link.weight >= 0.005
        ],
        weights=weights,
        route_set=model.choice_sets.description,
        relative_gap=gap,
        may_drift=any(member.may_drift for member in model.members),
        digits=min(found.digits, _digits_of(gap)),
    )
    if rate is None:
        return found
    try:
        stable = linear.growth(rate).excess < 0
        if threshold.undecided:
            # A mode that is too slow to be seen may grow all the same.
            return found if stable else replace(found, stable=False)
        found = replace(found, stable=stable)
        scale = upward_crossing(partial(_excess_at_demand, linear, rate), 1.0, 1e4, 1e-7)
    except (TargetMissed, InputError):
        # The rest point was not found: at this rate, or at a demand too extreme to be resolved.
        return found
    return replace(found, critical_demand_scale=scale)


def _digits_of(gap: float | None) -> int:
    if not gap or gap <= 1e-12:
        return _MOST_DIGITS
    return max(int(-math.log10(_ERROR_PER_FLOW_ERROR * math.sqrt(gap))), 1)


def _excess_at_demand(linear: Linearisation, rate: float, scale: float) -> float:
    """Positive if `rate` is unstable at that demand, under the toll's present gains."""
    model = varied(linear.model, "demand_scale", scale)
    return (linear if model is linear.model else linear.on(RestPoints(model))).growth(rate).excess
