"""Each vehicle's short list of routes, what it has learnt of them, and the one that it drives."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from routelearn.dynamics.population import Population
from routelearn.dynamics.rule import Rule, Today
from routelearn.errors import InputError
from routelearn.game.delay_functions import polynomial
from routelearn.game.demand import Demand, Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.listed.table import RouteTable
from routelearn.sumo.day import Day
from routelearn.sumo.roads import durations, knock_on

_MOST_ROUTES = 6
# Nobody drives a route with a smaller share than this.
_LEAST_SHARE = 1e-3
# An edge's count may stray by about this many vehicles before anybody moves to mend it.
_LEEWAY = 1.0
# Losses beyond this part of a trip come from jams and not from noise, so they weigh more.
_LARGE_LOSS = 0.15
# The vehicles learn in this many groups, in the order of their departures.
_GROUPS = 60


class Choices:
    """Of vehicles that begin on these `routes`, on a network of that many `edges`.

    To the rules, each vehicle is a pair with one trip.
    """

    def __init__(self, routes: RouteTable, edges: int, populations: Sequence[Population]) -> None:
        self._table, self._edges, self._populations = routes, edges, populations
        count = len(routes.offsets) - 1
        self._driven: Ints = np.arange(count)
        self._shares = np.ones((len(populations), count))
        listed = _without_edges(routes.offsets)
        self._states = [population.rule.init(listed, np.ones(count)) for population in populations]

    @property
    def driven(self) -> RouteTable:
        """The route of each vehicle."""
        return self._table.select(self._driven, np.arange(len(self._driven) + 1))

    def learn(self, day: Day, number: int, seed: int, rate: float, is_relative: bool) -> None:
        """Learn from that `day`, at a `rate` per second, or per trip if it `is_relative`.

        In that case each vehicle also allows for what the moves of earlier ones do to the queues.
        Without that, all who met one queue would leave it together.
        """
        self._take_in(day.quickest)
        table, departure, added = self._table, day.trips.departure, np.zeros(self._edges)
        size = -(-len(departure) // (_GROUPS if is_relative else 1))
        for first in range(0, len(departure), size):
            offsets, leaving = table.offsets[first : first + size + 1], departure[first:][:size]
            routes, span = _without_edges(offsets - offsets[0]), slice(offsets[0], offsets[-1])
            group = RouteTable(table.links, table.start[span.start : span.stop + 1], routes.offsets)
            cost, before = durations(group, leaving, day.times), self._mixed_shares(span)
            if is_relative:
                expected = cost + knock_on(group, leaving, day.times, added)
                loss = routes.recentred(expected) / np.maximum(routes.pair_min(cost), 1.0)
                cost = loss * (1 + loss / _LARGE_LOSS)
            for index, population in enumerate(self._populations):
                rule, own_rate = population.rule, rate * population.relative_rate
                today = Today(number, own_rate, cost, _no_other_day, (seed, index, first))
                state = rule.step(routes, self._states[index][..., span].copy(), today)
                self._states[index][..., span] = state
                self._shares[index, span] *= rule.habit
                self._shares[index, span] += (1 - rule.habit) * rule.shares(routes, state)
            moved = np.repeat(self._mixed_shares(span) - before, np.diff(group.start))
            added += np.bincount(table.links[group.start[0] : group.start[-1]], moved, self._edges)
        _round(table, self._mixed_shares(slice(None)), np.zeros(self._edges), self._driven)

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""
        states = {f"state{index}": state for index, state in enumerate(self._states)}
        return self._table._asdict() | states | {"driven": self._driven, "shares": self._shares}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Go on from those `arrays`."""
        self._table = RouteTable(*(arrays[name] for name in RouteTable._fields))
        self._states = [arrays[f"state{index}"] for index in range(len(self._states))]
        self._driven, self._shares = arrays["driven"], arrays["shares"]

    def _mixed_shares(self, routes: slice) -> Floats:
        sizes = [population.share for population in self._populations]
        return np.einsum("p,pr->r", sizes, self._shares[:, routes])

    def _take_in(self, found: RouteTable) -> None:
        """List each vehicle's `found` route, if need be in the place of its least used."""
        old, keys = _without_edges(self._table.offsets), self._table.keys(self._edges)
        known = np.logical_or.reduceat(keys == found.keys(self._edges)[old.pair], old.offsets[:-1])
        use = self._mixed_shares(slice(None))
        use[self._driven] = np.inf
        least_used = np.lexsort((use, old.pair))[old.offsets[:-1]]
        is_full = ~known & (np.diff(old.offsets) >= _MOST_ROUTES)
        kept = np.delete(np.arange(old.size), least_used[is_full])
        shorter = self._table.select(kept, old.offsets - np.r_[0, np.cumsum(is_full)])
        gaining = np.flatnonzero(~known)
        self._table, places = shorter.extended(found.select(gaining, found.offsets), gaining)
        routes = _without_edges(self._table.offsets)
        source = old.offsets[routes.pair]
        source[places], is_new = kept, ~np.isin(np.arange(routes.size), places)
        self._driven = places[np.searchsorted(kept, self._driven)]
        self._shares = self._shares[:, source] * ~is_new
        for index, population in enumerate(self._populations):
            rule, state = population.rule, self._states[index]
            shares = np.maximum(rule.shares(old, state)[source] * ~is_new, np.finfo(float).tiny)
            shares /= routes.pair_sum(shares)
            state = np.where(is_full[routes.pair], rule.init(routes, shares), state[..., source])
            self._states[index] = rule.admit(routes, state, shares, is_new)


def needs_rate(rule: Rule) -> bool:
    """Whether more matters to the `rule` than the rate times the differences of the costs."""
    routes = _without_edges(np.array([0, 2]))
    first, shares = rule.init(routes, np.array([0.5, 0.5])), []
    for rate, cost in ((1.0, [0.0, 0.1]), (0.01, [10.0, 20.0])):
        state = rule.step(routes, first, Today(0, rate, np.array(cost), _no_other_day, (0,)))
        shares.append(rule.shares(routes, state))
    declared = rule.declare()
    return not np.allclose(shares[0], shares[1]) or bool(declared and declared.logit_equilibrium)


def _no_other_day(shares: Floats) -> Floats:
    raise InputError("This rule asks what other choices would have cost, which SUMO cannot say.")


@lru_cache(maxsize=4)
def _one_trip_each(count: int) -> RoutingGame:
    pairs = Pairs(
        np.zeros(1, np.int32), np.array([0, count]), np.ones(count, np.int32), np.ones(count)
    )
    return RoutingGame(Network([0], [1]), polynomial(1.0), Demand(pairs, 0.0, 0.0))


def _without_edges(offsets: Ints) -> ListedRoutes:
    """Lists of these lengths, as the rules see them."""
    table = RouteTable(np.zeros(offsets[-1], np.int32), np.arange(offsets[-1] + 1), offsets)
    return ListedRoutes(_one_trip_each(len(offsets) - 1), table, "each vehicle's own")


@kernel
def _round(table: RouteTable, shares: Floats, lacking: Floats, driven: Ints) -> None:
    """Move as few vehicles as will keep each edge's count, over time, near that of the `shares`.

    Independent draws would add noise of their own, and a queue passes that on to all who follow.
    """
    links, start, on_route = table.links, table.start, np.zeros(len(lacking), np.int64)
    for vehicle in range(len(driven)):
        routes = range(table.offsets[vehicle], table.offsets[vehicle + 1])
        for route in routes:
            for slot in range(start[route], start[route + 1]):
                lacking[links[slot]] += shares[route]
        old, best = driven[vehicle], -np.inf
        for slot in range(start[old], start[old + 1]):
            on_route[links[slot]] = vehicle + 1
        for route in routes:
            # Half the fall of the sum of squares, less a reluctance for each edge that changes.
            gain = 0.0
            for slot in range(start[route], start[route + 1]):
                stays = on_route[links[slot]] == vehicle + 1
                gain += lacking[links[slot]] - 0.5 + (_LEEWAY if stays else -_LEEWAY)
            if gain > best and shares[route] >= _LEAST_SHARE:
                driven[vehicle], best = route, gain
        for slot in range(start[driven[vehicle]], start[driven[vehicle] + 1]):
            lacking[links[slot]] -= 1.0
