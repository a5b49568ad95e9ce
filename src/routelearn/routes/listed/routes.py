"""Routes that are listed one by one."""

from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from routelearn.choice.simplex import ShannonForm, SimplexForm
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loading, RouteSet

SHANNON = ShannonForm()


class RouteTable(NamedTuple):
    """Route r is ``links[start[r]:start[r + 1]]``; pair k has ``offsets[k]:offsets[k + 1]``."""

    links: Ints
    start: Ints
    offsets: Ints

    def select(self, routes: Ints, offsets: Ints) -> "RouteTable":
        """The table of those `routes`, in that order, divided among the pairs by `offsets`."""
        lengths = np.diff(self.start)[routes]
        start = np.r_[0, np.cumsum(lengths)]
        source = np.repeat(self.start[routes] - start[:-1], lengths) + np.arange(start[-1])
        return RouteTable(self.links[source], start, offsets)


class ListedRoutes(RouteSet):
    """A list of routes for each pair. Get one from `list_routes`.

    A value per route is one flat array, in which pair k has ``offsets[k]:offsets[k + 1]``.
    """

    def __init__(
        self,
        game: RoutingGame,
        table: RouteTable,
        description: str,
        holds_equilibrium: bool = False,
    ) -> None:
        self.game, self.holds_equilibrium = game, holds_equilibrium
        self._kind = description
        self._adopt(table)

    def __repr__(self) -> str:
        return f"<ListedRoutes: {self.description}>"

    @property
    def size(self) -> int:
        return len(self.table.start) - 1

    @property
    def offsets(self) -> Ints:
        """Where each pair's routes begin, and last the number of routes."""
        return self.table.offsets

    def by_pair(self) -> dict[tuple[Hashable, Hashable], list[list[Hashable]]]:
        """``{(origin, destination): [link ids of each route]}``, in the order of the arrays."""
        ids = [self.game.network.link_ids[link] for link in self.table.links.tolist()]
        routes = [ids[first:stop] for first, stop in pairwise(self.table.start)]
        spans = zip(self.game.pair_ids(), pairwise(self.offsets), strict=True)
        return {pair: routes[first:stop] for pair, (first, stop) in spans}

    def pair_sum(self, values: Floats) -> Floats:
        """For each route, the sum of `values` over the routes of its pair."""
        return np.add.reduceat(values, self.offsets[:-1])[self.pair]

    def pair_min(self, values: Floats) -> Floats:
        """For each route, the least of `values` over the routes of its pair."""
        return np.minimum.reduceat(values, self.offsets[:-1])[self.pair]

    def link_flow(self, shares: Floats) -> Floats:
        """The link flows when each pair's trips are split by `shares`."""
        return self._routes_by_link @ (self.trips * shares)

    def costs(self, link_cost: Floats) -> Floats:
        return self._links_by_route @ link_cost

    def choose(self, form: SimplexForm, scores: Floats, direction: Floats | None) -> Loading:
        """Split each pair to minimise score · shares + R; differentiate along `direction`."""
        shares = form.shares(scores, self.offsets)
        if direction is None:
            return Loading(self.link_flow(shares), None, shares)
        change = -self.link_flow(form.response(shares, self.offsets, direction))
        return Loading(self.link_flow(shares), change, shares)

    def logit(self, scores: Floats, direction: Floats | None = None) -> Loading:
        return self.choose(SHANNON, scores, direction)

    def cheapest(self, link_cost: Floats) -> Floats:
        return np.minimum.reduceat(self.costs(link_cost), self.offsets[:-1])

    def mean_and_spread(self, loading: Loading, link_cost: Floats) -> tuple[Floats, Floats]:
        assert loading.shares is not None
        cost, first = self.costs(link_cost), self.offsets[:-1]
        spread = np.maximum.reduceat(cost, first) - np.minimum.reduceat(cost, first)
        return np.add.reduceat(cost * loading.shares, first), spread

    def head_start(self, first: Loading, scores: Floats, losses: Floats, best: Floats) -> Floats:
        loss = self.costs(losses)
        assert first.shares is not None
        shares = np.where(loss == best[self.pair], first.shares, 0.0)
        return SHANNON.scores(np.maximum.reduceat(shares, self.offsets[:-1]), self.offsets)

    def anchored(self, scores: Floats, margin: float) -> Floats:
        # Under a regularizer with heavy tails, a route is negligible only very far behind.
        scores = self.recentred(scores)
        return np.where(scores > margin, 1e6 * scores, scores)

    def recentred(self, scores: Floats) -> Floats:
        return scores - self.pair_min(scores)

    def _adopt(self, table: RouteTable) -> None:
        self.table = table
        self.description = f"{self._kind} ({self.size:,} listed)"
        self.pair: Ints = np.repeat(np.arange(len(table.offsets) - 1), np.diff(table.offsets))
        self.trips: Floats = self.game.demand.volume[self.pair]
        entries = np.ones(len(table.links)), table.links, table.start
        self._links_by_route = csr_array(entries, (self.size, self.game.network.links))
        self._routes_by_link = self._links_by_route.T
