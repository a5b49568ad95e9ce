"""The least total cost that a model's travellers could have."""

import math

from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.equilibrium.solve import best_equilibrium, game_of_optimum


def least_total_cost(model: Model) -> float:
    """That of the system optimum. Routes of the user's own define the game, so it is on those."""
    game, marginal = model.game, game_of_optimum(model.game)
    if isinstance(model.routes, str):
        return best_equilibrium(marginal, model.gap).cost_in(game)
    rests = RestPoints(Model(marginal, routes=model.routes, gap=model.gap))
    return game.total_cost(rests.at(1.0).class_flows)


def times_optimum(total_cost: float, least: float) -> float:
    """`total_cost` as a multiple of the `least`, which may be 0."""
    return total_cost / least if least else math.inf if total_cost else 1.0
