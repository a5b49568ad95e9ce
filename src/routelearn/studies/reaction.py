"""What a learning rate means on the road: how many drivers a delay moves."""

import math

import numpy as np

from routelearn.dynamics.member import Member
from routelearn.dynamics.model import Model
from routelearn.dynamics.rule import Today
from routelearn.equilibrium.choice_sets import list_routes
from routelearn.game.game import RoutingGame


def moved_by(model: Model, rate: float, delay: float, trip: float) -> float:
    """The part of a route's drivers that one day's `delay` moves to an equally used route.

    Both cost `trip` otherwise, which matters only to rules that go by the ratio of costs.
    """
    parts = [
        member.population.share
        * model.game.layers[member.layer].demand.total
        * _moved(member, rate * member.population.relative_rate, delay, trip)
        for member in model.members
    ]
    return sum(parts) / sum(layer.demand.total for layer in model.game.layers)


def _moved(member: Member, rate: float, delay: float, trip: float) -> float:
    rule = member.population.rule
    if member.is_hedge:
        # The default rule needs no list of routes, which a first run would have to compile for.
        return math.tanh(rate * delay / 2)
    routes = list_routes(RoutingGame.from_links([(1, 2, 1), (1, 2, 1)], {(1, 2): 1}), "all")
    cost = np.array([trip + delay, trip])
    today = Today(0, rate, cost, lambda _: cost, (0,))
    state = rule.step(routes, rule.init(routes, np.full(2, 0.5)), today)
    return float((1 - rule.habit) * (1 - 2 * rule.shares(routes, state)[0]))
