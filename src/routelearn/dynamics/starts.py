"""The state in which each population begins."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.population import Population
from routelearn.dynamics.rest import RestPoint, checked_shares, rest_point, score_rule
from routelearn.dynamics.rule import Today
from routelearn.dynamics.scores import ScoreRule
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet

NUDGE = 1e-4
"""The most by which the start "equilibrium" moves a link's score."""

_RANDOM_SPREAD = 2.0


def first_states(
    model: Model, rate: float, by_pair: bool, seed: int
) -> list[tuple[RouteSet, Floats]]:
    """Each population's route set and state on day 0."""
    rest = cache(lambda: rest_point(model, rate))
    return [
        _first_state(model, index, rate, by_pair, rest, seed)
        for index in range(len(model.populations))
    ]


def _first_state(
    model: Model, index: int, rate: float, by_pair: bool, rest: Callable[[], RestPoint], seed: int
) -> tuple[RouteSet, Floats]:
    population, game = model.populations[index], model.tolled
    start = population.start if isinstance(population.start, str) else None
    at_rest = start in ("equilibrium", "random")
    routes: Any = model.new_routes(at_rest, by_pair)
    rule, own_rate = population.rule, rate * population.relative_rate
    link_cost = game.costs(rest().flow if at_rest else np.zeros(game.network.links))
    cost, zeros = routes.costs(link_cost), np.zeros(routes.size)

    if (shares := population.start_shares) is not None:
        state = rule.init(routes, checked_shares(routes, shares))
    elif at_rest:
        random = np.random.default_rng((seed, 0, index))
        push = _nudge(rest(), random) if start == "equilibrium" else _shove(rest(), random)
        scores = rest().choosers[index].routes.absolute(rest().scores[index])
        state = _with_scores(population, routes, scores + routes.costs(push), own_rate * cost)
    elif start == "uniform":
        state = _with_scores(population, routes, zeros, zeros)
    elif isinstance(rule, ScoreRule):
        state = rule.from_scores(routes.recentred(own_rate * cost))
    else:
        today = Today(0, own_rate, cost, lambda _: cost, (seed, 0, index))
        state = rule.step(routes, _with_scores(population, routes, zeros, zeros), today)
    state = np.array(state, dtype=np.float64)
    routes.keep_up(state, link_cost, own_rate)
    return routes, state


def _with_scores(population: Population, routes: Any, scores: Floats, last_step: Floats) -> Floats:
    if isinstance(population.rule, ScoreRule):
        return population.rule.from_scores(scores, last_step)
    shares = score_rule(population).shares(routes, scores[None])
    # A rule may take logarithms, and these shares are 0 only because they underflow.
    return population.rule.init(routes, np.maximum(shares, np.finfo(float).tiny))


def _nudge(rest: RestPoint, random: np.random.Generator) -> Floats:
    """The cost of a small random shift of flow, which leaves the slowest modes nearly alone."""
    push = rest.slope * rest.flip_response(random.normal(size=len(rest.flow)))
    return NUDGE * push / (np.abs(push).max() or 1.0)


def _shove(rest: RestPoint, random: np.random.Generator) -> Floats:
    """A large random change. Scores on links of constant cost would never be unlearnt."""
    return (rest.slope > 0) * random.normal(0, _RANDOM_SPREAD, len(rest.flow))
