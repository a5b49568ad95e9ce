"""The routes that are cheapest at an equilibrium, and how a regularizer splits the trips on them.

Link flows do not fix route flows. A rule without memory loss rests at those that minimise its
regularizer, which for Hedge are the ones of maximum entropy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.equilibrium.dual import ChoiceModel, Dual, Solution, congestion, responsive_links
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.loader import ListedLoader
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.loading import loader_for
from routelearn.routes.shortest import known_orders, trees_from

# Routes are tied if they differ by less than this part of the congestion.
_TIED = 1e-6
# Single routes in use can be this many times further from the cheapest than the gap says.
_ERROR_PER_GAP = 1e3
# Above this gap a solver was still on its way, and small flows can lie much further off.
_EXACT = 1e-11
_SCORES_PER_TIE = 30.0
_LONG_LIST = 10_000
# In units of the congestion, the logit scale that stands for infinity.
_LIMIT = 1e10

OnTies = Callable[[float], Sequence[ChoiceModel]]
"""Gives the models on the routes that are tied to within a tolerance."""


def tie_tolerance(game: RoutingGame, flow: Floats, gap: float, scale: float | None = None) -> float:
    """The largest difference of cost that is a tie, at a `flow` that has this relative `gap`."""
    mean_cost = dot(flow, game.costs(flow)) / game.demand.total
    error = _ERROR_PER_GAP * max(gap, float(np.finfo(float).eps))
    error = mean_cost * (max(error, np.sqrt(gap)) if gap > _EXACT else error)
    return max(_TIED * (scale or congestion(game, flow)), min(error, 0.01 * mean_cost))


def tied_bushes(game: RoutingGame, flow: Floats, tolerance: float, by_pair: bool = False) -> Bushes:
    """The bushes of the routes that are cheapest at `flow`."""
    ordering = order_by_distance(game, game.costs(flow), tolerance, ties=True)
    return Bushes(game, ordering, by_pair=by_pair).lay_out()


def detours(routes: ListedRoutes, flow: Floats, tolerance: float) -> Floats:
    """For each route, how often it leaves the cheapest ways at `flow`: 0 if it is a cheapest."""
    game, (links, start, _) = routes.game, routes.steps
    cost = game.network.along_arcs(game.costs(flow))
    dear = routes.recentred(routes.costs(cost)) > tolerance
    if not dear.any():
        return np.zeros(routes.size)
    graph, pairs = game.network.graph, game.demand.pairs
    distance = trees_from(graph, cost, pairs.origins, known_orders.get(game)).distance
    origin = routes.origins_and_links()[0]
    lost = distance[origin, graph.tail[links]] + cost[links] - distance[origin, graph.head[links]]
    return np.where(dear, np.maximum(np.add.reduceat(1.0 * (lost > tolerance), start[:-1]), 1), 0.0)


def split_ties(
    game: RoutingGame, on_ties: OnTies, flow: Floats, gap: float, background: Floats
) -> tuple[Sequence[ChoiceModel], Solution]:
    """The scores at which choice among tied routes gives `flow`, less the `background`.

    The scales of the models count only in proportion to each other.
    """
    models, scale = _narrowed(game, on_ties, flow, gap)
    # The ties of a rough equilibrium cannot carry quite its flows, so those must give a little.
    tolerance = tie_tolerance(game, flow, gap, scale)
    limit = _LIMIT / scale if tolerance <= 10 * _TIED * scale else _SCORES_PER_TIE / tolerance
    slowest = min(model.scale for model in models)
    sharp = [model._replace(scale=model.scale / slowest * limit) for model in models]
    guess = None
    if _bushes_are_quicker(game, models) and not background.any():
        guess = split_ties(game, most_likely(game, flow, False), flow, gap, background)[1].shift
    return models, Dual(game.held_at(flow), sharp, game.costs(flow), background).solve(flow, guess)


def _bushes_are_quicker(game: RoutingGame, models: Sequence[ChoiceModel]) -> bool:
    """Ties can multiply into a long list, on which logit choice is the same as on their bushes."""
    first = models[0].loader
    if len(models) > 1 or not isinstance(first, ListedLoader) or first.form is not SHANNON:
        return False
    return first.routes.holds_equilibrium and first.routes.size > max(game.work, _LONG_LIST)


def most_likely(game: RoutingGame, flow: Floats, by_pair: bool) -> OnTies:
    """Logit choice among each class's routes that are cheapest at `flow`."""

    def on_ties(tolerance: float) -> list[ChoiceModel]:
        bushes = (tied_bushes(layer, flow, tolerance, by_pair) for layer in game.layers)
        return [ChoiceModel(loader_for(bush), 1.0, 1.0, 0 * flow) for bush in bushes]

    return on_ties


def ties_at(game: RoutingGame, flow: Floats, gap: float) -> list[Any]:
    """Each class's bushes of the routes that are cheapest at `flow`, with their bridges."""
    models, _ = _narrowed(game, most_likely(game, flow, by_pair=True), flow, gap)
    return [model.loader.routes for model in models]


def _narrowed(
    game: RoutingGame, on_ties: OnTies, flow: Floats, gap: float
) -> tuple[Sequence[ChoiceModel], float]:
    """The models on the ties, by the congestion of the links that those leave a choice of."""
    scale = congestion(game, flow)
    while True:
        models = on_ties(tie_tolerance(game, flow, gap, scale))
        before, scale = scale, congestion(game, flow, responsive_links(models))
        if scale > before / 30:
            return models, scale
