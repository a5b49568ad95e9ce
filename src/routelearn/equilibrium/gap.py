"""How far a flow is from equilibrium."""

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.interrupts import interruptible


@interruptible()
def relative_gap(game: RoutingGame, flow: ArrayLike) -> float:
    """1 - (demand × shortest cost) / (flow × cost), over the whole network."""
    flow = np.asarray(flow, dtype=np.float64)
    cost = game.costs(flow)
    cheapest = shortest_costs(game, cost)
    if np.sum(flow * cost) < 0.999 * np.sum(game.demand.volume * cheapest):
        raise InputError(
            "These flows cannot carry the demand: they cost less than its cheapest routes."
        )
    return gap_against(game, flow, cost, cheapest)


def gap_against(game: RoutingGame, flow: Floats, cost: Floats, cheapest: Floats) -> float:
    """The relative gap when each pair could travel at its `cheapest` cost."""
    spent = np.sum(flow * cost)
    if spent == 0:
        return 0.0
    return max(0.0, float(1 - np.sum(game.demand.volume * cheapest) / spent))


def gap_of(spent: float, least: float) -> float:
    """The relative gap of trips that cost `spent`, and at best would cost `least`."""
    return max(0.0, float(1 - least / spent)) if spent else 0.0
