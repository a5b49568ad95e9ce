"""The most likely route flows of an equilibrium: those of maximum entropy."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import entr

from routelearn.equilibrium.solve import user_equilibrium
from routelearn.equilibrium.stochastic import TIED_WITHIN, Chooser, narrow_to_ties, rest_scores
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.free import RouteFree
from routelearn.routes.listed.listing import bush_routes, routes_through_free_cycles
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible


@dataclass(frozen=True, eq=False)
class RouteFlows:
    """The `flow` on each of the equilibrium's `routes`, and the entropy -Σ flow × ln share."""

    routes: ListedRoutes
    flow: Floats = field(repr=False)
    entropy: float


@interruptible()
def route_flows(game: RoutingGame) -> RouteFlows:
    """Split the equilibrium's link flows into route flows with maximum entropy.

    Link flows do not fix route flows. These are the ones that Hedge settles on.

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.route_flows(rl.load("braess"))
    >>> found.routes.by_pair(), found.flow.round(2)
    ({(1, 4): [[1, 3], [2, 4], [1, 5, 4]]}, array([1000., 1000., 2000.]))
    """
    routes = equilibrium_routes(game)
    everybody = Chooser(routes, routes.logit, 1.0, 1.0, limiting=True)
    (scores,) = rest_scores(game, [everybody], user_equilibrium(game).flow, exact=True)
    shares = np.asarray(routes.logit(scores).shares)
    return RouteFlows(routes, routes.trips * shares, float(np.sum(routes.trips * entr(shares))))


def equilibrium_routes(game: RoutingGame) -> ListedRoutes:
    """The routes that are cheapest at the equilibrium."""
    equilibrium = user_equilibrium(game)
    if table := routes_through_free_cycles(game):
        every = ListedRoutes(game, table, "all simple routes")
        kept = np.flatnonzero(narrow_to_ties(every, equilibrium.flow) <= TIED_WITHIN)
        table = table.select(kept, np.searchsorted(kept, table.offsets))
    else:
        tied = RouteFree(game, equilibrium.order, adapts=False, by_pair=True)
        narrow_to_ties(tied, equilibrium.flow)
        table = bush_routes(tied.bushes)
    return ListedRoutes(game, table, "the equilibrium's routes", holds_equilibrium=True)
