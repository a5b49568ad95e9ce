"""From the name of a route set to its routes."""

import re
from collections.abc import Mapping
from copy import copy

import numpy as np

from routelearn.equilibrium.route_flows import listed_ties
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.equilibrium.ties import tie_tolerance, ties_at
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame, require_game
from routelearn.game.limits import LIMITS
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.arcs import is_acyclic
from routelearn.routes.bushes.order import Ordering, order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.k_shortest import k_shortest_routes
from routelearn.routes.listed.listing import (
    FEW_ROUTES,
    FEWER_ROUTES,
    OwnRoutes,
    bush_routes,
    own_routes,
    simple_routes,
)
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible

RouteSpec = str | OwnRoutes | ListedRoutes

EFFICIENT = "the efficient routes at the equilibrium"


@interruptible()
def list_routes(game: RoutingGame, routes: RouteSpec = "auto") -> ListedRoutes:
    """List the routes of each pair.

    Parameters
    ----------
    game
        From `load`, with one user class.
    routes
        "all" simple routes; those that are cheapest at the "equilibrium"; those that are
        "efficient" there, since each link leads further from the origin; "shortest:K" on the
        empty network; or your own, as ``{(origin, destination): [link ids of each route]}``.
        "auto" is "all" up to 10,000 routes, and otherwise "equilibrium".

    Returns
    -------
    ListedRoutes

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.list_routes(rl.load("braess")).by_pair()
    {(1, 4): [[1, 3], [1, 5, 4], [2, 4]]}
    """
    require_game(game)
    if len(game.layers) > 1:
        raise InputError("Each class has routes of its own. List those of one of game.layers.")
    if routes in ("route-free", "growing"):
        raise InputError(f"The route set {routes} is no fixed list.")
    return ChoiceSets(game, routes).listed(0)


class ChoiceSets:
    """The routes that `spec` stands for in each class of `game`.

    Attributes
    ----------
    route_free
        Whether scores are kept per link.
    whole
        Whether the set stands for all routes of the network, and takes in any that are needed.
    """

    def __init__(
        self,
        game: RoutingGame,
        spec: RouteSpec,
        needs_list: bool = True,
        forgets: bool = False,
        gap: float | None = None,
    ) -> None:
        self._game, self._gap = game, gap
        self.whole = isinstance(spec, str) and spec in ("auto", "all", "route-free")
        self.unlisted = (
            EFFICIENT if forgets and not all(map(is_acyclic, game.layers)) else "route-free"
        )
        """What the bushes of those with memory loss hold, in words."""
        if spec == "auto" and not needs_list and all(map(is_acyclic, game.layers)):
            spec = "route-free"
        if spec == "auto":
            if all(simple_routes(layer, FEW_ROUTES) for layer in game.layers):
                spec = "few"
            else:
                spec = "route-free" if not needs_list else "efficient" if forgets else "equilibrium"
        self.spec, self.route_free = spec, spec == "route-free"
        self.grows = self.whole and spec in ("efficient", "equilibrium")
        self._listed: dict[int, ListedRoutes] = {}
        self._efficient: dict[int, Bushes] = {}

    @property
    def description(self) -> str:
        """The set in words; that of the first class, if it is listed."""
        return self.unlisted if self.route_free else self.listed(0).description

    def listed(self, layer: int) -> ListedRoutes:
        """The list of that class."""
        if layer not in self._listed:
            self._listed[layer] = self._list(layer)
        return self._listed[layer]

    def fixed(self, layer: int) -> RouteSet:
        """The set of travellers with memory loss, ready to load one run."""
        if not self.route_free:
            return self.listed(layer)
        if layer not in self._efficient:
            game = self._game.layers[layer]
            self._efficient[layer] = Bushes(game, self.efficient_order(layer)).lay_out()
        twin = copy(self._efficient[layer])
        twin.halvings = np.zeros_like(twin.halvings)
        return twin

    def efficient_order(self, layer: int, flow: Floats | None = None) -> Ordering:
        """The order by distance at the equilibrium, or at this `flow`."""
        if flow is None and layer in self._efficient:
            return Ordering(self._efficient[layer].rows.order, self._efficient[layer].status)
        game, found = self._game.layers[layer], best_equilibrium(self._game, self._gap)
        flow = found.flow if flow is None else flow
        tolerance = tie_tolerance(self._game, flow, found.relative_gap)
        return order_by_distance(game, game.costs(flow), tolerance)

    def _list(self, layer: int) -> ListedRoutes:
        game, spec = self._game.layers[layer], self.spec
        if isinstance(spec, ListedRoutes):
            if spec.game is game:
                return spec
            spec = spec.by_pair()
        if isinstance(spec, Mapping):
            return ListedRoutes(game, own_routes(game, spec), "your own routes")
        if spec in ("few", "all"):
            most = FEW_ROUTES if spec == "few" else LIMITS["listed routes"]
            if table := simple_routes(game, most):
                return ListedRoutes(game, table, "all simple routes", holds_equilibrium=True)
            raise InputError(f"There are too many simple routes: over {most:,}. {FEWER_ROUTES}")
        if spec in ("equilibrium", "growing"):
            found = best_equilibrium(self._game, self._gap)
            return listed_ties(ties_at(self._game, found.flow, found.relative_gap)[layer])
        if spec == "efficient":
            bushes = Bushes(game, self.efficient_order(layer), by_pair=True).lay_out()
            return ListedRoutes(game, bush_routes(bushes), EFFICIENT, holds_equilibrium=True)
        if count := re.fullmatch(r"shortest:([1-9]\d{0,11})", str(spec)):
            empty = game.costs(np.zeros(game.network.links))
            table = k_shortest_routes(game, empty, int(count[1]))
            return ListedRoutes(game, table, f"the {count[1]} shortest routes of each pair")
        raise InputError(
            f"The route set is {spec!r}; give auto, route-free, all, equilibrium, efficient, "
            "shortest:K or growing."
        )
