"""From the name of a route set to its routes."""

import re
from collections.abc import Mapping

import numpy as np

from routelearn.equilibrium.entropy import equilibrium_routes
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.game.limits import LIMITS
from routelearn.routes.listed.k_shortest import k_shortest_routes
from routelearn.routes.listed.listing import (
    FEW_ROUTES,
    FEWER_ROUTES,
    OwnRoutes,
    own_routes,
    simple_routes,
)
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible

RouteSpec = str | OwnRoutes | ListedRoutes


@interruptible()
def list_routes(game: RoutingGame, routes: RouteSpec = "auto") -> ListedRoutes:
    """List the routes of each pair.

    Parameters
    ----------
    routes
        "all" simple routes; those that are cheapest at the "equilibrium"; "shortest:K" on the
        empty network; or your own, as ``{(origin, destination): [link ids of each route]}``.
        "auto" is "all" up to 10,000 routes, and otherwise "equilibrium".

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.list_routes(rl.load("braess")).by_pair()
    {(1, 4): [[1, 3], [1, 5, 4], [2, 4]]}
    """
    if isinstance(routes, ListedRoutes):
        if routes.game is game:
            return routes
        routes = routes.by_pair()
    if isinstance(routes, Mapping):
        return ListedRoutes(game, own_routes(game, routes), "your own routes")
    if routes in ("auto", "all"):
        most = FEW_ROUTES if routes == "auto" else LIMITS["listed routes"]
        if table := simple_routes(game, most):
            return ListedRoutes(game, table, "all simple routes", holds_equilibrium=True)
        if routes == "all":
            raise InputError(f"There are too many simple routes: over {most:,}. {FEWER_ROUTES}")
    if routes in ("auto", "equilibrium"):
        return equilibrium_routes(game)
    if count := re.fullmatch(r"shortest:([1-9]\d{0,11})", str(routes)):
        empty = game.costs(np.zeros(game.network.links))
        table = k_shortest_routes(game, empty, int(count[1]))
        return ListedRoutes(game, table, f"the {count[1]} shortest routes of each pair")
    raise InputError(
        f"The route set is {routes!r}; give auto, route-free, all, equilibrium, shortest:K "
        "or growing."
    )
