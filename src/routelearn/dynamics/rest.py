"""Where a model comes to rest."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.population import Population
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.dynamics.scores import ScoreRule
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.equilibrium.stochastic import Chooser, cost_scale, rest_scores
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet
from routelearn.routes.listed.routes import ListedRoutes


@dataclass(frozen=True, eq=False)
class RestPoint:
    """Each population's scores at rest, and the link flows and slopes there."""

    populations: tuple[Population, ...]
    choosers: list[Chooser]
    scores: list[Floats]
    flow: Floats
    slope: Floats
    cost_scale: float
    """A trip's mean Σ flow × slope, or a thousandth of its cost if that is more."""

    def flip_response(self, cost_swing: Floats) -> Floats:
        """The swing of the flows, per unit of rate, that a cost alternating by the day causes.

        The sign is turned, so that for Hedge this is Σ/2.
        """
        total = np.zeros_like(cost_swing)
        for population, chooser, scores in zip(
            self.populations, self.choosers, self.scores, strict=True
        ):
            gain = population.share * population.relative_rate * score_rule(population).flip_gain
            change = chooser.load(scores, chooser.routes.costs(cost_swing)).change
            total -= gain * np.asarray(change)
        return total


def rest_point(model: Model, rate: float) -> RestPoint:
    """Where `model` rests when learning at `rate`, which matters only with memory loss."""
    if model.forgets:
        return _find(model, rate)
    if "rest" not in model.memo:
        model.memo["rest"] = _find(model, rate)
    return model.memo["rest"]


def score_rule(population: Population) -> ScoreRule:
    """The population's rule if it has scores. Otherwise Hedge stands in to say where it rests."""
    return population.rule if isinstance(population.rule, ScoreRule) else Hedge()


def checked_shares(routes: RouteSet, shares: Floats) -> Floats:
    """A start that is given as shares, if it fits `routes`."""
    assert isinstance(routes, ListedRoutes)
    if shares.shape != (routes.size,):
        raise InputError(
            f"The start has {shares.size} shares but there are {routes.size} routes; "
            "list_routes(game).by_pair() shows their order."
        )
    wrong = ~((shares >= 0) & (np.abs(routes.pair_sum(shares) - 1) <= 1e-9))
    if wrong.any():
        pair = routes.game.pair_ids()[routes.pair[wrong.argmax()]]
        raise InputError(f"The start's shares of pair {pair} must be 0 or more and add up to 1.")
    return shares


def _find(model: Model, rate: float) -> RestPoint:
    game = model.tolled
    choosers = [_chooser(model, population, rate) for population in model.populations]
    exact = not model.forgets and choosers[0].routes.holds_equilibrium
    scores = rest_scores(game, choosers, user_equilibrium(game).flow, exact)
    flows = [c.share * c.load(own, None).flow for c, own in zip(choosers, scores, strict=True)]
    flow = np.sum(flows, axis=0)
    slope, scale = game.costs.with_slope(flow)[1], cost_scale(game, flow, 1e-3)
    return RestPoint(model.populations, choosers, scores, flow, slope, scale)


def _chooser(model: Model, population: Population, rate: float) -> Chooser:
    rule, routes = score_rule(population), model.new_routes(at_rest=True)
    load, share, own = partial(rule.choose, routes), population.share, population.relative_rate
    if rule.memory_loss:
        sharpness = rate * own * (1 / rule.memory_loss + rule.optimism)
        return Chooser(routes, load, share, sharpness, limiting=False)
    prior: Floats | float = 0.0
    if (shares := population.start_shares) is not None and isinstance(routes, ListedRoutes):
        prior = rule.init(routes, checked_shares(routes, shares))[0]
    return Chooser(routes, load, share, own, limiting=True, prior=prior)
