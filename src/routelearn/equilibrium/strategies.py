"""The equilibrium of a game that is given by strategies, where there are no paths to search.

Each round takes a logit step from the shares of the round before, at the costs that the step itself
causes. That is the proximal point method with the entropy for a distance.
"""

import numpy as np

from routelearn.equilibrium.dual import ChoiceModel, congestion
from routelearn.equilibrium.gap import gap_of
from routelearn.equilibrium.stochastic import stochastic_rest
from routelearn.game.game import RoutingGame
from routelearn.game.limits import LIMITS
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.routes.listed.listing import simple_routes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.loading import loader_for

# The logit scale of each round, in units of the congestion.
_SCALES = [1e2, 1e3, 1e4, 1e5, *[1e6] * 20]
_FINEST = 1e-14
# A share that is so far behind can still come back within one round.
_LONGEST_LAG = 700.0


def solve_strategies(game: RoutingGame, target: float) -> tuple[Floats, float]:
    """Each class's flows, and their relative gap, which is below `target` unless it stalls."""
    lists = []
    for layer in game.layers:
        table = simple_routes(layer, LIMITS["listed routes"])
        assert table
        lists.append(ListedRoutes(layer, table, "all strategies"))
    loaders, scores = list(map(loader_for, lists)), [np.zeros(routes.size) for routes in lists]
    flow = sum(loader.load(zeros) for loader, zeros in zip(loaders, scores, strict=True))
    unit, solution, gap = congestion(game, np.asarray(flow)), None, 1.0
    for scale in _SCALES:
        anchors = zip(loaders, scores, strict=True)
        models = [ChoiceModel(loader, 1.0, scale / unit, anchor) for loader, anchor in anchors]
        flow = np.asarray(flow)
        accuracy = float(np.clip(1e-5 * gap, _FINEST, 1e-7))
        solution = stochastic_rest(game, models, flow, 0 * flow, solution, accuracy)
        flow, rows = solution.flow, np.array([loader.flow[:, 0] for loader in loaders])
        spent = least = 0.0
        for index, routes in enumerate(lists):
            cost = routes.game.costs(flow)
            spent += dot(rows[index], cost)
            least += dot(routes.game.demand.volume, routes.cheapest(cost))
            scores[index] = np.minimum(routes.recentred(solution.scores[index]), _LONGEST_LAG)
        if (gap := gap_of(spent, least)) <= target:
            break
    return np.where(rows > _FINEST**2 * rows.max(), rows, 0.0), gap
