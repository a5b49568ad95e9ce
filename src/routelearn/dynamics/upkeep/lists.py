"""The upkeep of listed routes: let in those that have become cheaper than the ones in use."""

from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.dynamics.rules.python_rules import checked_shares
from routelearn.dynamics.upkeep.base import NEVER, Upkeep
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.listed.listing import FEWER_ROUTES, tree_routes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.shortest import ShortestTrees
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Arrays, required
from routelearn.runtime.steps import Runs, step

_DAYS_BETWEEN_SEARCHES = 10
_CLEARLY_CHEAPER = 1e-10
# Over two spans of days, a route's mean cost must be lower by this part of the day-to-day change.
_CHEAPER_ON_AVERAGE = 1e-3
_SHORTEST_SPAN = 24
# A route with a smaller share than this is not in use.
UNUSED = 1e-4


class Growing(Upkeep):
    """Every ten days, each pair gains the day's shortest route if that beats all that it has."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        self.clock[1] = _DAYS_BETWEEN_SEARCHES
        self._seen = zeros(2, *group.flow.shape)

    def watching(self) -> list[Stage]:
        return [_add_up(self._group.seen, self._seen)]

    def review(self, day: int) -> bool:
        self.clock[:], cost = (day, day + _DAYS_BETWEEN_SEARCHES), self._seen[1, :, 0].clip(0)
        bar = (1 - _CLEARLY_CHEAPER) * self._group.routes.cheapest(cost)
        return bool(_grow(self._group, [cost], [bar]).any())

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"clock": self.clock, "seen": self._seen}


class Newcomers(Upkeep):
    """Lets a route in once it is cheaper, on average over the days, than those in use.

    That is any route of the network if the set `grows`, and else one of the list that a start at
    rest has put behind. An oscillation raises the mean cost of the routes in use, so it can
    bring back those that are dear at rest.
    """

    def __init__(self, group: Group, held_back: Bools | bool, grows: bool) -> None:
        super().__init__(group)
        self._grows = grows
        self.clock[1] = _SHORTEST_SPAN if np.any(held_back) or grows else NEVER
        self._seen = zeros(2, *group.flow.shape)
        self._earlier = zeros(*group.flow.shape)
        """The mean link costs of the span before."""
        self._shares = zeros(2, group.routes.size, len(group.rate))
        self._waiting = np.zeros(self._shares[0].shape, np.uint8)
        self._waiting.T[:] = held_back

    def watching(self) -> list[Stage]:
        if self.clock[1] == NEVER:
            return []
        group = self._group
        return [_add_up(group.seen, self._seen), _add_up(group.loader.shares, self._shares)]

    def review(self, day: int) -> bool:
        group, days, changed = self._group, day - self.clock[0], False
        means, shares = self._seen[0] / days, self._shares[0] / days
        self._waiting &= shares < UNUSED
        for run in range(len(group.rate) if self._earlier.any() else 0):
            routes, spans = group.routes, [mean[:, run].clip(0) for mean in (self._earlier, means)]
            costs = [routes.costs(cost) for cost in spans]
            in_use = [routes.pair_sum(shares[:, run] * cost) for cost in costs]
            swing = routes.pair_sum(
                shares[:, run] * routes.costs(abs(self._seen[1] - means)[:, run])
            )
            bars = [mean * (1 - _CLEARLY_CHEAPER) - _CHEAPER_ON_AVERAGE * swing for mean in in_use]
            entering = (costs[0] < bars[0]) & (costs[1] < bars[1]) & (self._waiting[:, run] > 0)
            if entering.any():
                _admit(group, run, current_shares(group, run), entering)
                self._waiting[entering, run], changed = 0, True
            if self._grows:
                first = routes.offsets[:-1]
                bars = [
                    np.minimum(bar, routes.pair_min(routes.opened(cost)))[first]
                    for bar, cost in zip(bars, costs, strict=True)
                ]
                if (
                    new := _grow(group, spans, [bar * (1 - _CLEARLY_CHEAPER) for bar in bars])
                ).any():
                    self.fit_routes(new)
                    changed = True
        self._earlier[:], self._seen[0], self._shares[0] = means, 0.0, 0.0
        busy = self._grows or self._waiting.any()
        span = max(_SHORTEST_SPAN, day // 8 * 2)
        self.clock[:] = day, day + span if busy else NEVER
        return changed

    @property
    def holds_back(self) -> bool:
        return bool(self._waiting.any())

    def fit_routes(self, new: Bools | None) -> None:
        if new is not None:
            waiting, shares, width = self._waiting, self._shares, len(self._group.rate)
            self._waiting = np.zeros((len(new), width), np.uint8)
            self._shares = zeros(2, len(new), width)
            self._waiting[~new], self._shares[:, ~new] = waiting, shares

    def hold_back(self, waiting: Bools, day: int) -> None:
        self._waiting[:] = waiting[:, None]
        if day >= self.clock[1] or (self.clock[1] == NEVER and waiting.any()):
            self._seen[0], self._shares[0], self.clock[:] = 0.0, 0.0, (day, day + _SHORTEST_SPAN)

    def parts(self) -> Mapping[str, np.ndarray]:
        sums = {"seen": self._seen, "earlier": self._earlier, "shares": self._shares}
        return {"clock": self.clock, "waiting": self._waiting} | sums

    def restore(self, arrays: Arrays) -> None:
        self._waiting = np.empty_like(required(arrays, "waiting"))
        self._shares = zeros(2, self._group.routes.size, len(self._group.rate))
        super().restore(arrays)


def _grow(group: Group, link_costs: list[Floats], bars: list[Floats]) -> Bools:
    """Add the shortest routes under the last `link_costs` that pass the pairs' `bars` under all.

    Returns which routes of the group's set are new.
    """
    old = group.routes
    trees, new = ShortestTrees(old.game), np.zeros(old.size, bool)
    pairs = np.flatnonzero(trees.update(link_costs[-1]) < bars[-1])
    if not len(pairs):
        return new
    found = tree_routes(old.game, trees.via, pairs)
    kept = np.flatnonzero(
        np.add.reduceat(link_costs[0][found.links], found.start[:-1]) < bars[0][pairs]
    )
    if not len(kept):
        return new
    require_within_limit("listed routes", old.size + len(kept), FEWER_ROUTES)
    table, places = old.table.extended(found.select(kept, old.offsets), pairs[kept])
    routes = old.on(old.game, table)
    shares, source, tangent = np.zeros(routes.size), old.offsets[routes.pair], group.tangent
    shares[places], source[places] = current_shares(group, 0), np.arange(old.size)
    group.adopt(routes, group.memory[..., source, :])
    group.tangent[..., places, :] = tangent
    new = np.ones(routes.size, bool)
    new[places] = False
    _admit(group, 0, shares, new)
    return new


def current_shares(group: Group, run: int, routes: ListedRoutes | None = None) -> Floats:
    """The shares that the group's state gives in that `run`, on its own or on these `routes`."""
    state, routes = group.memory[..., run], routes or group.routes
    if form := group.declared.form:
        return form.shares(routes.opened(state[0]), routes.offsets)
    return checked_shares(group.rule, routes, state.copy())


def _admit(group: Group, run: int, shares: Floats, entering: Bools) -> None:
    state = group.memory[..., run]
    state[...] = group.rule.admit(group.routes, state.copy(), shares, entering)


@step
def _add_up(values: Runs, sums: Runs) -> None:
    """Row 0 gains the `values`, and row 1 becomes them."""
    for index in range(len(values)):
        sums[0, index], sums[1, index] = sums[0, index] + values[index], values[index]
