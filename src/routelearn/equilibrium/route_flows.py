"""The most likely route flows of an equilibrium: those of maximum entropy."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import entr

from routelearn.choice.simplex import SHANNON
from routelearn.equilibrium.dual import Solution
from routelearn.equilibrium.solve import Equilibrium, best_equilibrium
from routelearn.equilibrium.ties import most_likely, split_ties
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.listing import bush_routes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible


@dataclass(frozen=True, eq=False)
class RouteFlows:
    """What `route_flows` found.

    Attributes
    ----------
    routes, flow
        The routes that are cheapest at the equilibrium, and the trips on each.
    entropy
        -Σ flow × ln share.
    """

    routes: ListedRoutes
    flow: Floats = field(repr=False)
    entropy: float


@interruptible()
def route_flows(game: RoutingGame, user_class: str | None = None) -> RouteFlows:
    """Split the equilibrium's link flows into route flows with maximum entropy.

    Link flows do not fix route flows. These are the ones that Hedge settles on.

    Parameters
    ----------
    game
        From `load`.
    user_class
        The class whose routes are wanted, if there are several. Its flows are in vehicles.

    Returns
    -------
    RouteFlows

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.route_flows(rl.load("braess"))
    >>> found.routes.by_pair(), found.flow.round(2)
    ({(1, 4): [[1, 3], [2, 4], [1, 5, 4]]}, array([1000., 1000., 2000.]))
    """
    require_game(game)
    game, index = game.compiled, game.class_index(user_class)
    loaders, solution = maximum_entropy(game, best_equilibrium(game), by_pair=True)
    routes = listed_ties(loaders[index].routes)
    shares = SHANNON.shares(routes.costs(solution.scores[index]), routes.offsets)
    trips = routes.trips / game.class_pces[index]
    return RouteFlows(routes, trips * shares, float(np.sum(trips * entr(shares))))


def maximum_entropy(
    game: RoutingGame, equilibrium: Equilibrium, by_pair: bool = False
) -> tuple[list[Any], Solution]:
    """The loader of each class's cheapest routes, and the link scores that split its trips."""
    flow, gap = equilibrium.flow, equilibrium.relative_gap
    models, solution = split_ties(game, most_likely(game, flow, by_pair), flow, gap, 0 * flow)
    return [model.loader for model in models], solution


def listed_ties(bushes: Bushes) -> ListedRoutes:
    """The routes of the `bushes` of an equilibrium's ties."""
    return ListedRoutes(bushes.game, bush_routes(bushes), "the equilibrium's routes", True)
