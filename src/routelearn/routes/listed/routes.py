"""Routes that are listed one by one."""

from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.classes import pair_keys
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Bools, Floats, Ints, frozen
from routelearn.routes.base import RouteSet
from routelearn.routes.listed.listing import FEWER_ROUTES
from routelearn.routes.listed.table import RouteTable
from routelearn.routes.listed.tree import RouteTree, link_flows, route_costs


class ListedRoutes(RouteSet):
    """A list of routes for each pair. Get one from `list_routes`.

    A value per route is one flat array, in which pair k has ``offsets[k]:offsets[k + 1]``.

    Attributes
    ----------
    game, table, kind
        Whose routes they are, their links as flat arrays, and which they are in words.
    pair, trips
        For each route, the position of its pair in `RoutingGame.pair_ids`, and that pair's trips.
    holds_equilibrium
        Whether every route that is cheapest at the equilibrium is known to be in the set.
    barred
        If some routes cannot be taken just now: infinity for those, and 0 for the others. They
        are those over a closed link, and those whose `keys` are not among the `offered`, if given.
    """

    def __init__(
        self,
        game: RoutingGame,
        table: RouteTable,
        kind: str,
        holds_equilibrium: bool = False,
        offered: Ints | None = None,
    ) -> None:
        self.game, self.kind, self.holds_equilibrium = game, kind, holds_equilibrium
        types = np.int32, np.int64, np.int64
        self.table = RouteTable(
            *(frozen(np.ascontiguousarray(*typed)) for typed in zip(table, types, strict=True))
        )
        self.pair: Ints = frozen(np.repeat(np.arange(len(game.demand)), np.diff(table.offsets)))
        self.trips: Floats = frozen(game.demand.volume[self.pair])
        self._offered, self.barred = offered, self._barred(offered)

    def __repr__(self) -> str:
        return f"<ListedRoutes: {self.description}>"

    @property
    def description(self) -> str:
        """The kind of set and its size, in words."""
        return f"{self.kind} ({self.size:,} listed)"

    @property
    def size(self) -> int:
        """The number of routes."""
        return len(self.table.start) - 1

    @property
    def offsets(self) -> Ints:
        """Where each pair's routes begin, and last the number of routes."""
        return self.table.offsets

    @cached_property
    def keys(self) -> Ints:
        """A 64-bit hash of each route, which is the same in every list on these links."""
        return self.table.keys(self.game.network.links)

    @cached_property
    def tree(self) -> RouteTree:
        """For the engine: the routes with their common beginnings and endings merged."""
        return RouteTree.of(self.table, self.game.network.links)

    def on(self, game: RoutingGame, table: RouteTable | None = None) -> "ListedRoutes":
        """A set of this kind in a changed `game`, or with another `table`."""
        table = self.table if table is None else table
        return ListedRoutes(game, table, self.kind, self.holds_equilibrium, self._offered)

    def offering(self, keys: Ints) -> "ListedRoutes":
        """For the engine: this list, with all routes barred but those that have these `keys`."""
        return ListedRoutes(self.game, self.table, self.kind, self.holds_equilibrium, keys)

    def open_in(self, game: RoutingGame, more_words: str = "") -> "ListedRoutes":
        """For the engine: those that are open in that `game`. A pair may be left with none."""
        ours, theirs = pair_keys(self.game.demand)[self.pair], pair_keys(game.demand)
        kept = np.flatnonzero((self.costs(game.network.blocked) == 0) & np.isin(ours, theirs))
        offsets = np.r_[np.searchsorted(ours[kept], theirs), len(kept)]
        table = self.table.select(kept, offsets)
        return ListedRoutes(game, table, self.kind + more_words, self.holds_equilibrium)

    def with_routes_of(
        self, other: "ListedRoutes", wanted: Bools | bool = True
    ) -> tuple["ListedRoutes", Ints]:
        """For the engine: this list with the `wanted` routes of the `other` that it lacks.

        Also returns where each route was in this list, or -1.
        """
        lacking = np.flatnonzero(wanted & ~np.isin(other.keys, self.keys))
        require_within_limit("listed routes", self.size + len(lacking), FEWER_ROUTES)
        pair = np.searchsorted(pair_keys(self.game.demand), pair_keys(other.game.demand))
        more = other.table.select(lacking, other.offsets)
        table, places = self.table.extended(more, pair[other.pair[lacking]])
        source = np.full(self.size + len(lacking), -1)
        source[places] = np.arange(self.size)
        return self.on(self.game, table) if len(lacking) else self, source

    @cached_property
    def steps(self) -> RouteTable:
        """For the engine: each route as a way through the graph, on which a strategy is one arc."""
        if not self.game.network.strategies:
            return self.table
        arcs = self.table.links[self.table.start[1:] - 1]
        return RouteTable(arcs, np.arange(self.size + 1), self.offsets)

    def origins_and_links(self) -> tuple[Ints, Ints]:
        """For the engine: the origin, by its position, and the link of each of the `steps`."""
        origin = np.searchsorted(self.game.demand.pairs.start, self.pair, "right") - 1
        return np.repeat(origin, np.diff(self.steps.start)), self.steps.links

    def opened(self, values: Floats) -> Floats:
        """`values`, but infinite for the routes that are barred."""
        return values if self.barred is None else values + self.barred

    def by_pair(self) -> dict[tuple[Hashable, Hashable], list[list[Hashable]]]:
        """``{(origin, destination): [link ids of each route]}``, in the order of the arrays."""
        ids = [self.game.network.link_ids[link] for link in self.table.links.tolist()]
        routes = [
            [link for link in ids[first:stop] if link is not None]
            for first, stop in pairwise(self.table.start)
        ]
        spans = zip(self.game.pair_ids(), pairwise(self.offsets), strict=True)
        return {pair: routes[first:stop] for pair, (first, stop) in spans}

    def pair_sum(self, values: Floats) -> Floats:
        """For each route, the sum of `values` over the routes of its pair."""
        return np.add.reduceat(values, self.offsets[:-1])[self.pair]

    def pair_min(self, values: Floats) -> Floats:
        """For each route, the least of `values` over the routes of its pair."""
        return np.minimum.reduceat(values, self.offsets[:-1])[self.pair]

    def recentred(self, values: Floats) -> Floats:
        """`values` less the least of each pair."""
        return values - self.pair_min(values)

    def link_flow(self, shares: ArrayLike) -> Floats:
        """The link flows when each pair's trips are split by `shares`."""
        return self.arc_flow(shares)[: self.game.network.roads]

    def arc_flow(self, shares: ArrayLike) -> Floats:
        """For the engine: the same, followed by the flows on the arcs of turns."""
        flow, scratch = np.empty((self.game.network.links, 1)), np.empty((len(self.tree.link), 1))
        link_flows(self.tree, self.trips, _column(shares, self.size, "routes"), scratch, flow)()
        return flow[:, 0]

    def costs(self, link_cost: ArrayLike) -> Floats:
        """The cost of each route, when the links cost `link_cost`."""
        cost, scratch = np.empty((self.size, 1)), np.empty((len(self.tree.link), 1))
        network = self.game.network
        if network.compilation and np.shape(link_cost) == (network.roads,):
            link_cost = np.r_[link_cost, network.compilation.turns.penalty]
        route_costs(
            self.tree, _column(link_cost, self.game.network.links, "links"), scratch, cost
        )()
        return cost[:, 0]

    def cheapest(self, link_cost: Floats) -> Floats:
        """The cost of each pair's cheapest route in this set, at this `link_cost`."""
        cost = np.r_[self.opened(self.costs(link_cost)), np.inf]
        least = np.minimum.reduceat(cost, self.offsets[:-1])
        return np.where(np.diff(self.offsets) > 0, least, np.inf)

    def _barred(self, offered: Ints | None) -> Floats | None:
        blocked, (links, start, _) = self.game.network.blocked, self.table
        barred = np.zeros(self.size, bool) if offered is None else ~np.isin(self.keys, offered)
        if blocked.any():
            barred |= np.logical_or.reduceat(blocked[links], start[:-1])
        # A pair that is cut off has no trips, but must still have shares.
        barred &= self.trips > 0
        return frozen(np.where(barred, np.inf, 0.0)) if barred.any() else None


def _column(values: ArrayLike, size: int, what: str) -> Floats:
    column = np.array(values, dtype=np.float64)
    if column.shape != (size,):
        raise InputError(f"There are {size} {what}; give one value for each.")
    return column[:, None]
