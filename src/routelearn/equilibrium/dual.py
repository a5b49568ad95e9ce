"""Where smooth choice comes to rest: the flow x with x = choice(scale × cost(x)).

It is found by Newton's method on the convex dual, whose variables are link prices and whose
Hessian is the covariance Σ.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.fixed_point import Mixer
from routelearn.numerics.krylov import dot, length
from routelearn.routes.base import Loader
from routelearn.runtime.gradients import conjugate_gradients
from routelearn.runtime.progress import report_progress

# Errors are root mean squares of flow, relative, with each link weighted by its slope.
TOLERANCE = 1e-7
_TOLERANCE_IF_SLOW = 1e-5
_SLOW_AFTER_LOADINGS = 1500
_MOST_NEWTON_STEPS = 200
_MOST_LINEARISATIONS = 60
_MOST_MIXES, _FINEST_MIX = 300, 1e-13


class ChoiceModel(NamedTuple):
    """A part of the demand, and how it turns link prices into flow."""

    loader: Loader
    share: float
    scale: float
    """Its logit scale: scores per unit of cost."""
    anchor: Floats
    """Its scores at the first prices."""


class Solution(NamedTuple):
    """Each model's scores, and the link flows and prices. The loaders hold that loading."""

    scores: list[Floats]
    flow: Floats
    price: Floats
    shift: Floats
    """The link scores that were added to the anchor of the model with the largest scale."""


def responsive_links(models: Sequence[ChoiceModel]) -> Bools:
    """The links whose flow depends on the scores, at the models' anchors."""
    direction = np.random.default_rng(0).normal(size=len(models[0].loader.flow))
    flow = sum(model.loader.load(model.anchor) for model in models)
    return np.abs(sum(model.loader.change(direction) for model in models)) > 1e-10 * flow


def congestion(game: RoutingGame, flow: Floats, links: Bools | None = None) -> float:
    """The scale of the cost differences that matter: a trip's Σ flow × slope on such `links`.

    A link that nobody can avoid says nothing of them, however overloaded it is.
    """
    cost, slope = game.costs.with_slope(flow)
    counted = flow if links is None or not dot(flow * links, cost) else flow * links
    per_link = max(dot(counted, flow * slope), 0.1 * dot(counted, cost)) / counted.sum()
    return per_link * flow.sum() / game.demand.total or 1.0


class Dual:
    """The problem in `shift`: link prices are ``price + shift / largest scale``.

    The `background` flow is on the links whatever the prices are.
    """

    def __init__(
        self,
        game: RoutingGame,
        models: Sequence[ChoiceModel],
        price: Floats,
        background: Floats,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._game, self._models, self._price, self._background = game, models, price, background
        self._scale, self._tolerance = max(model.scale for model in models), tolerance
        self._responsive = responsive_links(models)
        self._loadings = 0

    def solve(self, flow: Floats, shift: Floats | None = None) -> Solution:
        """The rest point, from a guess of the flows and perhaps of the `shift`."""
        shift = np.zeros_like(flow) if shift is None else shift
        if not self._game.costs.separable:
            return self._mixed(shift, flow)
        for round_ in range(_MOST_LINEARISATIONS):
            shift, flow, steps = self._newton(shift, flow)
            if steps == 0 and round_ > 0:
                return self._solution(shift, flow)
        raise TargetMissed("The point where the learning rule comes to rest was not found.")

    def _mixed(self, shift: Floats, around: Floats) -> Solution:
        """Where links delay each other, a linearisation holds the others' part of each cost."""
        coupling, goal = self._game.costs.coupling, max(self._tolerance, _FINEST_MIX)
        assert coupling
        self._tolerance, first = goal / 30, (shift, around)
        # Steeper costs keep each guess near the last, which is slower but surer.
        for stiffness in (np.ones(len(around)), coupling.stiffness(len(around))):
            mixer, (shift, around) = Mixer(), first
            for _ in range(_MOST_MIXES):
                self._loadings = 0
                shift, flow, _ = self._newton(shift, around, stiffness)
                if (error := length(flow - around) / length(flow)) <= goal:
                    return self._solution(shift, flow)
                around = mixer.next(around, flow)
        raise TargetMissed(f"The flows at rest were found only to {error:.1g}.")

    def _solution(self, shift: Floats, flow: Floats) -> Solution:
        report_progress("Rest point", 1, 1)
        return Solution(self._scores(shift), flow, self._price + shift / self._scale, shift)

    def _newton(
        self, shift: Floats, around: Floats, stiffness: Floats | float = 1.0
    ) -> tuple[Floats, Floats, int]:
        """Solve with the costs linearised `around` a flow: (shift, flow, steps taken)."""
        size = around + 1e-9 * self._game.demand.total
        slope = self._game.costs.with_slope(size)[1] * stiffness
        softness = 1 / np.maximum(self._scale * slope, 1e-100)
        cost = self._game.costs(around)
        at_cost = self._scale * (cost - self._price)
        responsive = size * self._responsive if dot(self._responsive * size, cost) else size
        # With hardly any congestion, the rounding of the costs sets the accuracy.
        unit = (
            max(dot(slope, responsive**2), 1e-6 * dot(cost, responsive), 1e-14 * dot(cost, size))
            or 1.0
        )
        weight = slope / (1 + softness / size) / unit
        # Flow bounds Σ's diagonal. The second term steers the search away from flat links.
        diagonal = size + 0.01 * unit / size.sum() * self._scale * softness

        def excess(shift: Floats) -> tuple[Floats, Floats]:
            flow = self._load(shift)
            return (slope > 0) * (flow - around - softness * (shift - at_cost)), flow

        (residual, flow), caution = excess(shift), 1.0
        for step in range(_MOST_NEWTON_STEPS):
            error = np.sqrt(dot(residual, weight * residual))
            if not step:
                # The linearised costs are off by about the square of the first error anyway.
                goal = max(self._tolerance, min(error**2, TOLERANCE))
            slow = self._loadings > _SLOW_AFTER_LOADINGS
            if error <= (_TOLERANCE_IF_SLOW if slow else goal):
                return shift, flow, step
            report_progress("Rest point", -np.log(error), -np.log(self._tolerance))
            # Σ is singular, so damp the step, and the less the closer the solution is.
            ridge = softness + caution * min(error, 1.0) * diagonal
            enough = max(0.1 * error, 0.5 * goal)
            hessian = partial(self._hessian, ridge)
            move = conjugate_gradients(hessian, residual, diagonal + ridge, weight, enough)
            descent, part = dot(residual, move), 1.0
            residual, flow = excess(shift + move)
            while dot(residual, move) < -0.5 * descent and part > 1e-18:
                part /= 2
                residual, flow = excess(shift + part * move)
            shift = shift + part * move
            if part < 1:
                caution = min(10 * caution, 1.0)
            elif dot(residual, move) > 0.5 * descent:
                # The step fell far short, so the damping is well above the true curvature.
                caution /= 10
        raise TargetMissed(f"The route flows at rest were found only to {error:.1g}.")

    def _hessian(self, ridge: Floats, direction: Floats) -> Floats:
        self._loadings += 1
        image = ridge * direction
        for model in self._models:
            image -= model.share * model.scale / self._scale * model.loader.change(direction)
        return image

    def _scores(self, shift: Floats) -> list[Floats]:
        return [
            model.anchor + model.scale / self._scale * model.loader.routes.costs(shift)
            for model in self._models
        ]

    def _load(self, shift: Floats) -> Floats:
        self._loadings += 1
        parts = zip(self._models, self._scores(shift), strict=True)
        return sum(
            (model.share * model.loader.load(scores) for model, scores in parts), self._background
        )
