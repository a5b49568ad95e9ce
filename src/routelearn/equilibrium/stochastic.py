"""Where smooth choice comes to rest: the flow x with x = choice(sharpness × cost(x)).

A rule with memory loss rests at a finite sharpness. One without rests in the limit of infinite
sharpness: at the equilibrium route flow that minimises its regularizer, which for Hedge is the
one of maximum entropy. Both are found by Newton's method on the convex dual, whose variables
are link prices and whose Hessian is the covariance Σ.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import conjugate_gradients, dot
from routelearn.routes.base import Loading, RouteSet
from routelearn.routes.bushes.free import EVERY_ROUTE
from routelearn.runtime.progress import report_progress

# Errors are root mean squares of flow, relative, with each link weighted by its slope.
_TOLERANCE = 1e-7
_TOLERANCE_IF_SLOW = 1e-5
_SLOW_AFTER_LOADINGS = 1500
_MOST_NEWTON_STEPS = 200
_MOST_LINEARISATIONS = 60
_SHARPENING = 5.0
# In units of `_congestion`, the sharpness that stands for infinity, and the most by which the
# equilibrium's costs are multiplied: beyond that their rounding would rank tied routes.
_LIMIT, _TRUSTED = 1e10, 1e7
# Prices that only split equally cheap routes move no score by anything near this.
TIED_WITHIN = 100.0


class Chooser(NamedTuple):
    """A part of the demand, and how it turns link prices into flow."""

    routes: RouteSet
    load: Callable[[Floats, Floats | None], Loading]
    """From scores, and perhaps a direction to differentiate along."""
    share: float
    sharpness: float
    """Its scores per unit of cost; relative to the other such parts if it is `limiting`."""
    limiting: bool
    """Whether its sharpness tends to infinity."""
    prior: Floats | float = 0.0
    """Its scores when all prices are 0."""


def rest_scores(
    game: RoutingGame, choosers: Sequence[Chooser], flow: Floats, exact: bool
) -> list[Floats]:
    """Each chooser's scores at rest, as its route set has anchored them.

    `flow` is the equilibrium of the whole network. `exact` says that it is the limit itself,
    as when all choosers are limiting and have all the equilibrium routes.
    """
    price, congestion = game.costs(flow), _congestion(game, flow)
    slowest = min((c.sharpness for c in choosers if c.limiting), default=1.0)
    # Beside memory loss, route-free scores cannot be recentred, and must stay precise as they are.
    limit = _LIMIT if all(c.limiting for c in choosers) else _TRUSTED
    final = np.array(
        [c.sharpness * (limit / congestion / slowest if c.limiting else 1) for c in choosers]
    )
    if exact:
        anchors = _anchors(choosers, final * (_TRUSTED / _LIMIT), price, TIED_WITHIN)
        return _Dual(game, choosers, final, price, anchors).solve(flow)[0]

    # Sharpen step by step from a choice so blunt that Newton's method cannot fail.
    stages = max(int(np.ceil(np.log(final.max() * congestion) / np.log(_SHARPENING))), 0)
    earlier = None
    for stage in range(stages, -1, -1):
        sharpness = np.minimum(final, final.max() / _SHARPENING**stage)
        anchors = _anchors(choosers, sharpness, price, EVERY_ROUTE)
        scores, flow, reached = _Dual(game, choosers, sharpness, price, anchors).solve(flow)
        # Prices approach their limit like 1 / sharpness.
        price = reached if earlier is None else reached + (reached - earlier) / _SHARPENING
        earlier = reached
    return scores


def narrow_to_ties(routes: RouteSet, flow: Floats) -> Floats:
    """Anchor `routes` at scores that put all but the cheapest at the equilibrium far behind."""
    sharpness = _TRUSTED / _congestion(routes.game, flow)
    return routes.anchored(sharpness * routes.costs(routes.game.costs(flow)), TIED_WITHIN)


def cost_scale(game: RoutingGame, flow: Floats, least_part: float) -> float:
    """A trip's mean Σ flow × slope, or `least_part` of its mean cost if that is more."""
    cost, slope = game.costs.with_slope(flow)
    return max(dot(flow, flow * slope), least_part * dot(flow, cost)) / game.demand.total


def _congestion(game: RoutingGame, flow: Floats) -> float:
    """The scale of the cost differences that matter."""
    return cost_scale(game, flow, 0.1) or 1.0


def _anchors(
    choosers: Sequence[Chooser], sharpness: Floats, price: Floats, margin: float
) -> list[Floats]:
    return [
        chooser.routes.anchored(chooser.prior + own * chooser.routes.costs(price), margin)
        for chooser, own in zip(choosers, sharpness, strict=True)
    ]


class _Dual:
    """The dual problem in `shift`: link prices are ``price + shift / largest sharpness``."""

    def __init__(
        self,
        game: RoutingGame,
        choosers: Sequence[Chooser],
        sharpness: Floats,
        price: Floats,
        anchors: Sequence[Floats],
    ) -> None:
        self._game, self._choosers, self._price, self._anchors = game, choosers, price, anchors
        self._sharpest = sharpness.max()
        self._gains = sharpness / self._sharpest
        self._loadings = 0

    def solve(self, flow: Floats) -> tuple[list[Floats], Floats, Floats]:
        """The scores, flows and prices at rest, from a guess of the flows."""
        shift = np.zeros_like(flow)
        for round_ in range(_MOST_LINEARISATIONS):
            shift, flow, steps = self._newton(shift, flow)
            if steps == 0 and round_ > 0:
                report_progress("Rest point", 1, 1)
                return self._scores(shift), flow, self._price + shift / self._sharpest
        raise TargetMissed("The point where the learning rule comes to rest was not found.")

    def _newton(self, shift: Floats, around: Floats) -> tuple[Floats, Floats, int]:
        """Solve with the costs linearised `around` a flow: (shift, flow, steps taken)."""
        scale = around + 1e-9 * self._game.demand.total
        slope = self._game.costs.with_slope(scale)[1]
        softness = 1 / np.maximum(self._sharpest * slope, 1e-100)
        cost = self._game.costs(around)
        at_cost = self._sharpest * (cost - self._price)
        # With hardly any congestion, the rounding of the costs sets the accuracy.
        stiffness = max(dot(slope, scale**2), 1e-6 * dot(cost, around)) or 1.0
        weight = slope / (1 + softness / scale) / stiffness
        # Flow bounds Σ's diagonal. The second term steers the search away from flat links.
        diagonal = scale + 0.01 * stiffness / scale.sum() * self._sharpest * softness

        def excess(shift: Floats) -> tuple[Floats, Floats]:
            flow = self._load(self._scores(shift), None)
            return (slope > 0) * (flow - around - softness * (shift - at_cost)), flow

        (residual, flow), caution = excess(shift), 1.0
        for step in range(_MOST_NEWTON_STEPS):
            error = np.sqrt(dot(residual, weight * residual))
            slow = self._loadings > _SLOW_AFTER_LOADINGS
            if error <= (_TOLERANCE_IF_SLOW if slow else _TOLERANCE):
                return shift, flow, step
            report_progress("Rest point", -np.log(error), -np.log(_TOLERANCE))
            # Σ is singular, so damp the step, and the less the closer the solution is.
            ridge = softness + caution * min(error, 1.0) * diagonal
            hessian = partial(self._hessian, self._scores(shift), ridge)
            enough = max(0.1 * error, 0.5 * _TOLERANCE)
            move = conjugate_gradients(hessian, residual, diagonal + ridge, weight, enough)
            descent, length = dot(residual, move), 1.0
            residual, flow = excess(shift + move)
            while dot(residual, move) < -0.5 * descent and length > 1e-18:
                length /= 2
                residual, flow = excess(shift + length * move)
            shift = shift + length * move
            if length < 1:
                caution = min(10 * caution, 1.0)
            elif dot(residual, move) > 0.5 * descent:
                # The step fell far short, so the damping is well above the true curvature.
                caution /= 10
        raise TargetMissed(f"The route flows at rest were found only to {error:.1g}.")

    def _hessian(self, scores: Sequence[Floats], ridge: Floats, direction: Floats) -> Floats:
        return ridge * direction - self._load(scores, direction)

    def _scores(self, shift: Floats) -> list[Floats]:
        parts = zip(self._choosers, self._anchors, self._gains, strict=True)
        return [anchor + gain * chooser.routes.costs(shift) for chooser, anchor, gain in parts]

    def _load(self, scores: Sequence[Floats], direction: Floats | None) -> Floats:
        """The link flows, or their derivative along a `direction` of the shift."""
        self._loadings += 1
        total = np.zeros_like(self._price)
        for chooser, own, gain in zip(self._choosers, scores, self._gains, strict=True):
            if direction is None:
                total += chooser.share * chooser.load(own, None).flow
            else:
                change = chooser.load(own, gain * chooser.routes.costs(direction)).change
                total += chooser.share * np.asarray(change)
        return total
