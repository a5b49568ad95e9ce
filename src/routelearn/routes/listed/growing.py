"""A listed set that gains routes as the run goes."""

from collections.abc import Mapping

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loading
from routelearn.routes.listed.listing import FEWER_ROUTES, sorted_by_pair, tree_routes
from routelearn.routes.listed.routes import ListedRoutes, RouteTable
from routelearn.routes.shortest import ShortestTrees

_DAYS_BETWEEN_SEARCHES = 10
_CLEARLY_CHEAPER = 1 - 1e-10


class GrowingRoutes(ListedRoutes):
    """Every ten days, each pair gains the day's shortest route if that beats all that it has."""

    changing = ("_day",)

    def __init__(self, game: RoutingGame, table: RouteTable) -> None:
        super().__init__(game, table, "routes found as the run goes")
        self._day = -1

    def keep_up(
        self, state: Floats, link_cost: Floats, rate: float
    ) -> tuple[ListedRoutes, Ints] | None:
        self._day += 1
        if self._day == 0 or self._day % _DAYS_BETWEEN_SEARCHES:
            return None
        trees = ShortestTrees(self.game)
        gains = trees.update(link_cost) < _CLEARLY_CHEAPER * self.cheapest(link_cost)
        if not gains.any():
            return None
        gaining, old = np.flatnonzero(gains), self.table
        require_within_limit("listed routes", self.size + len(gaining), FEWER_ROUTES)
        new = tree_routes(self.game, trees.via).select(gaining, old.offsets)
        positions = np.arange(self.size) + (np.cumsum(gains) - gains)[self.pair]
        links, start = np.r_[old.links, new.links], np.r_[old.start, old.start[-1] + new.start[1:]]
        self._adopt(sorted_by_pair(links, start, np.r_[self.pair, gaining], len(gains)))
        return ListedRoutes(self.game, old, self.description), positions

    def head_start(self, first: Loading, scores: Floats, losses: Floats, best: Floats) -> Floats:
        # The bound is for a fixed set.
        return np.full_like(best, np.nan)

    def snapshot(self, prefix: str = "") -> dict[str, np.ndarray]:
        table = {prefix + name: array for name, array in self.table._asdict().items()}
        return super().snapshot(prefix) | table

    def restore(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        super().restore(arrays, prefix)
        self._adopt(RouteTable(*(arrays[prefix + name] for name in RouteTable._fields)))
