"""The shortcut for rules that declare their response, where each link's cost is its own flow's.

Near rest, a change δ of the scores becomes (I - rate · C Σ) δ the next day, with C the slopes of
the costs and Σ the covariance of the chosen route's links. It first grows by flipping its sign
each day, at the rate 2 / λ_max(C^½ Σ C^½). Memory loss, optimism, habit, a mix of populations and
a stabilising toll only change the gain with which such a flip comes back.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.point import RestPoint
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import RESIDUAL, Operator, top_eigenpair
from routelearn.routes.loading import loader_for

# A link with less than this part of the largest flow has only rounding.
_NO_FLOW = 1e-12


def flip_gains(model: Model) -> list[float]:
    """For each member, the swing of its scores per unit of rate and of an alternating cost."""
    return [
        population.share
        * population.relative_rate
        * declared.response.flip_gain
        * (1 - population.rule.habit)
        / (1 + population.rule.habit)
        for population, declared, *_ in model.members
        if declared.response
    ]


def flip_mode(
    rest: RestPoint, rate: float, felt: Floats | float, residual: float = RESIDUAL
) -> tuple[float, Floats]:
    """The largest gain per unit of `rate` with which a flip comes back, and its unit vector.

    `felt` is the part of each link's alternating cost that travellers feel. The vector's squares
    are the links' weights.
    """
    parts = list(rest.parts)
    for index, (population, declared, *_) in enumerate(rest.model.members):
        if declared.response and declared.response.route_gain:
            routes: Any = parts[index].loader.routes
            cost = routes.costs(routes.game.costs(rest.flow))
            loader = loader_for(routes, declared.form)
            gain = declared.response.route_gain(rate * population.relative_rate, cost)
            if np.isinf(gain).any():
                return math.inf, 0 * rest.flow
            loader.trips = routes.trips * gain
            parts[index] = parts[index]._replace(loader=loader)
            parts[index].load(0 * rest.flow)
    response = partial(replace(rest, parts=parts).covariance, weights=flip_gains(rest.model))
    return symmetric_mode(root_slope(rest, felt), response, residual=residual)


def root_slope(rest: RestPoint, felt: Floats | float = 1.0) -> Floats:
    """C^½, as it is `felt`, on the links that are in use."""
    return np.sqrt(rest.slope * felt) * (rest.exact_flow > _NO_FLOW * rest.flow.max())


def symmetric_mode(
    root: Floats, response: Operator, seed: int = 0, residual: float = RESIDUAL
) -> tuple[float, Floats]:
    """The top eigenvalue of `root` · `response` · `root`, and its unit vector."""
    start = np.random.default_rng(seed).normal(size=len(root))
    value, mode = top_eigenpair(lambda vector: root * response(root * vector), start, residual)
    return max(value, 0.0), mode
