"""From the name of a route set to its routes.

A choice set belongs to the base network. Built anew for a scenario it would jump, by more than
many a change does. So a scenario keeps the base's open routes, and gains only those that have
become the cheapest, which include the detours around a closure.
"""

import re
from collections.abc import Mapping
from copy import copy
from functools import cached_property

import numpy as np

from routelearn.equilibrium.route_flows import listed_ties
from routelearn.equilibrium.solve import Equilibrium, best_equilibrium
from routelearn.equilibrium.ties import tie_tolerance, ties_at
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame, require_game
from routelearn.game.limits import LIMITS
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.arcs import Arcs, arcs_of, is_acyclic
from routelearn.routes.bushes.order import TIED, Ordering, order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.bushes.union import forward_arcs, united
from routelearn.routes.listed.k_shortest import k_shortest_routes
from routelearn.routes.listed.listing import (
    FEW_ROUTES,
    FEWER_ROUTES,
    OwnRoutes,
    bush_routes,
    given_routes,
    simple_routes,
)
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible

RouteSpec = str | OwnRoutes | ListedRoutes

EFFICIENT = "the efficient routes at the equilibrium"
OF_BASE = " of the base network, and any that have become the cheapest"
_ROUNDING = 1e-12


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
    return ChoiceSets(game.compiled, routes).listed(0)


def few_routes(game: RoutingGame, most: int) -> ListedRoutes:
    """All routes of the game's one pair if they are at `most` that many, and otherwise more."""
    return list_routes(game, "all" if game.network.strategies else f"shortest:{most + 1}")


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
        self._game, self._gap, base = game, gap, game.base or game
        if game.network.strategies and isinstance(spec, str):
            if spec not in ("auto", "all"):
                raise InputError(f"The route set {spec} is for networks; this game has strategies.")
            spec = "all"
        self.whole = isinstance(spec, str) and spec in ("auto", "all", "route-free")
        acyclic = all(map(is_acyclic, base.layers))
        self._efficient_kind = EFFICIENT + OF_BASE * bool(game.base)
        self.unlisted = self._efficient_kind if forgets and not acyclic else "route-free"
        """What the bushes of those with memory loss hold, in words."""
        if spec == "auto" and not needs_list and acyclic:
            spec = "route-free"
        if spec == "auto":
            if all(simple_routes(layer, FEW_ROUTES) for layer in base.layers):
                spec = "few"
            else:
                spec = "route-free" if not needs_list else "efficient" if forgets else "equilibrium"
        self.spec, self.route_free = spec, spec == "route-free"
        self.grows = self.whole and spec in ("efficient", "equilibrium")
        self._listed: dict[int, ListedRoutes] = {}
        self._efficient: dict[int, tuple[Arcs, Ordering]] = {}
        self._laid_out: dict[int, Bushes] = {}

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
        if layer not in self._laid_out:
            self._laid_out[layer] = self.efficient(layer).lay_out()
        twin = copy(self._laid_out[layer])
        twin.halvings = np.zeros_like(twin.halvings)
        return twin

    def efficient(self, layer: int, width: int = 1, by_pair: bool = False) -> Bushes:
        """The bushes of that class's efficient routes, not yet laid out."""
        if layer not in self._efficient:
            self._efficient[layer] = self._efficient_order(layer)
        arcs, ordering = self._efficient[layer]
        return Bushes(self._game.layers[layer], ordering, self.unlisted, width, by_pair, arcs)

    def order_at(self, layer: int, flow: Floats) -> Ordering:
        """That class's order by distance, at the costs of this `flow`."""
        game, gap = self._game.layers[layer], self.equilibrium.relative_gap
        return order_by_distance(game, game.costs(flow), tie_tolerance(self._game, flow, gap))

    @property
    def equilibrium(self) -> Equilibrium:
        """The Wardrop equilibrium that the set goes by."""
        return best_equilibrium(self._game, self._gap, self._game.base)

    @cached_property
    def _of_base(self) -> "ChoiceSets":
        return ChoiceSets(self._game.base or self._game, self.spec, gap=self._gap)

    def _efficient_order(self, layer: int) -> tuple[Arcs, Ordering]:
        game, found = self._game.layers[layer], self.equilibrium
        if game.base is None:
            return arcs_of(game), self.order_at(layer, found.flow)
        arcs, (order, _) = self._of_base._efficient_order(layer)
        cost = np.where(game.network.blocked, np.inf, game.costs(found.flow))
        tolerance = tie_tolerance(self._game, found.flow, found.relative_gap)
        ties = order_by_distance(game.base, cost, tolerance, ties=True)
        origins, arcs = arcs.serving(game.base.demand, game.demand)
        order, tied_order = order[origins], ties.order[origins]
        still_open = forward_arcs(arcs.graph, order) & ~arcs.of_links(game.network.blocked)
        cheapest = forward_arcs(arcs.graph, tied_order) & (ties.status[origins] == TIED)
        return united(arcs, order, still_open, tied_order, cheapest)

    def _list(self, layer: int) -> ListedRoutes:
        game, spec = self._game.layers[layer], self.spec
        if isinstance(spec, ListedRoutes):
            if spec.game is game:
                return spec
            spec = spec.by_pair()
        if isinstance(spec, Mapping):
            return ListedRoutes(
                game, given_routes(game, _still_open(game, spec)), "your own routes"
            )
        if spec in ("few", "all"):
            most = FEW_ROUTES if spec == "few" else LIMITS["listed routes"]
            if table := simple_routes(game, most):
                kind = "all strategies" if game.network.strategies else "all simple routes"
                return ListedRoutes(game, table, kind, holds_equilibrium=True)
            raise InputError(f"There are too many simple routes: over {most:,}. {FEWER_ROUTES}")
        if spec == "efficient":
            table = bush_routes(self.efficient(layer, by_pair=True).lay_out())
            return ListedRoutes(game, table, self._efficient_kind, holds_equilibrium=True)
        cheapest = self._cheapest(layer)
        if game.base is None or spec == "growing":
            return cheapest
        routes = self._of_base.listed(layer).open_in(game, OF_BASE)
        if spec == "equilibrium":
            return routes.with_routes_of(cheapest)[0]
        empty = game.costs(np.zeros(game.network.links))
        beaten = cheapest.cheapest(empty) < (1 - _ROUNDING) * routes.cheapest(empty)
        return routes.with_routes_of(cheapest, beaten[cheapest.pair])[0]

    def _cheapest(self, layer: int) -> ListedRoutes:
        """The routes that are cheapest at the equilibrium, or on the empty network."""
        game, spec = self._game.layers[layer], self.spec
        if spec in ("equilibrium", "growing"):
            found = self.equilibrium
            return listed_ties(ties_at(self._game, found.flow, found.relative_gap)[layer])
        if count := re.fullmatch(r"shortest:([1-9]\d{0,11})", str(spec)):
            empty = game.costs(np.zeros(game.network.links))
            table = k_shortest_routes(game, empty, int(count[1]))
            return ListedRoutes(game, table, f"the {count[1]} shortest routes of each pair")
        raise InputError(
            f"The route set is {spec!r}; give auto, route-free, all, equilibrium, efficient, "
            "shortest:K or growing."
        )


def _still_open(game: RoutingGame, routes: OwnRoutes) -> OwnRoutes:
    """The user's own `routes`, without those that the changes of a scenario have closed."""
    network = game.network
    blocked = (network.blocked & ~(game.base or game).network.blocked)[: network.roads]
    if not (closed := {network.link_ids[link] for link in np.flatnonzero(blocked)}):
        return routes
    kept = {pair: [route for route in routes[pair] if closed.isdisjoint(route)] for pair in routes}
    for pair in (pair for pair in game.pair_ids() if routes.get(pair) and not kept[pair]):
        link = next(link for link in routes[pair][0] if link in closed)
        raise InputError(
            f"With link {link} closed, every route that you list for the pair {pair} is closed. "
            "List a detour, or use the route set auto."
        )
    return kept
