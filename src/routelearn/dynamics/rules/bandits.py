"""Travellers who each keep scores of their own, and see only the cost of the route they drove."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from routelearn.dynamics.link_state import Counterfactual, LinkState
from routelearn.errors import InputError
from routelearn.game.delay import CostTable, link_cost
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.random import hashed, uniform
from routelearn.routes.listed.loader import ListedLoader
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Arrays, Stateful
from routelearn.runtime.steps import Runs, step

# Each takes 16 bytes of memory, and 8 in every checkpoint.
_MOST_SCORES = 50_000_000
# A traveller's weights are rescaled once their sum is this far from 1, long before they underflow.
_RANGE = 1e100


class _Crowd(NamedTuple):
    """Scores and weights run over pairs, their travellers, and then their routes."""

    counts: Ints
    offsets: Ints
    scores: Floats
    weights: Floats
    driven: Ints
    """By traveller, today's route among those of the pair."""
    importance_weight: Floats
    """By traveller, 1 over the chance of that route."""


class Bandits(Stateful):
    """The travellers of each pair, `counts` in number, who all begin with the same `scores`."""

    def __init__(self, loader: ListedLoader, counts: Floats, scores: Floats, key: int) -> None:
        routes, self._loader, self._key = loader.routes, loader, key
        if (size := counts @ np.diff(routes.offsets)) > _MOST_SCORES:
            raise InputError(
                f"The travellers would keep {size:,.0f} scores, one for each of their routes, and "
                f"the limit is {_MOST_SCORES:,}. Give fewer travellers, or fewer routes."
            )
        whole, first = counts.astype(np.int64), routes.recentred(routes.opened(scores))
        spans = zip(pairwise(routes.offsets), whole, strict=True)
        by_traveller = np.concatenate(
            [np.tile(first[low:high], count) for (low, high), count in spans]
        )
        today = np.zeros(whole.sum(), np.int64), np.zeros(whole.sum())
        self._crowd = _Crowd(
            whole, routes.offsets, by_traveller, np.empty_like(by_traveller), *today
        )
        _weigh(self._crowd)()

    def choosing(self) -> list[Stage]:
        """The stages that fill the loader with the shares that are driven, and their flows."""
        loader = self._loader
        draw = _draw(self._key, self._crowd, loader.shares)
        return [draw, loader.driving(loader.shares, loader.flow)]

    def learning(self, cost: Runs, rate: Runs) -> list[Stage]:
        """The stages in which each learns from the `cost` of the route that they drove."""
        return [_learn(self._crowd, cost, rate)]

    def bounding(self, today: Counterfactual, cost: Runs, rate: Runs, size: Runs) -> list[Stage]:
        """The stages that fill `size`: a day adds (rate × size)² / 2 to each pair's regret bound.

        A traveller's estimates are unbiased for what a route costs with them on it, whereas regret
        goes by what it did cost. So the bound also has the most that one traveller adds to a route.
        """
        routes = self._loader.routes
        if not today.game.costs.separable:
            size[:] = np.nan  # One traveller's effect through other links has no known bound.
            return []
        heaviest = today.share * (routes.game.demand.volume / self._crowd.counts).max()
        added, table = zeros(*today.seen.shape), today.game.costs.table
        summing, along = self._loader.costing(added)
        return [
            _one_more(table, today.links, today.seen, heaviest, today.level, added),
            *summing,
            _size(routes.offsets, cost, along, rate, size),
        ]

    def typical_shares(self) -> Floats:
        """For each route, the geometric mean over its pair's travellers of its chance."""
        counts, offsets, scores, *_ = self._crowd
        cuts, logs = np.cumsum(counts * np.diff(offsets))[:-1], []
        for count, of_pair in zip(counts, np.split(scores, cuts), strict=True):
            by_traveller = of_pair.reshape(count, -1)
            logs.append(by_traveller.mean(axis=0) + logsumexp(-by_traveller, axis=1).mean())
        return np.exp(-np.concatenate(logs))

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"scores": self._crowd.scores}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        _weigh(self._crowd)()


@step
def _weigh(crowd: _Crowd) -> None:
    for slot in range(len(crowd.scores)):
        crowd.weights[slot] = math.exp(-crowd.scores[slot])


@inlined
def _rescaled(crowd: _Crowd, first: int, stop: int) -> float:
    """Take the least off one traveller's scores, and return the sum of their weights."""
    best, total = math.inf, 0.0
    for slot in range(first, stop):
        best = min(best, crowd.scores[slot])
    for slot in range(first, stop):
        crowd.scores[slot] -= best
        crowd.weights[slot] = math.exp(-crowd.scores[slot])
        total += crowd.weights[slot]
    return total


@step
def _draw(day: int, key: int, crowd: _Crowd, shares: Runs) -> None:
    today, weights, slot, traveller = hashed(key, day), crowd.weights, 0, 0
    for pair in range(len(crowd.counts)):
        first = crowd.offsets[pair]
        routes = crowd.offsets[pair + 1] - first
        for route in range(routes):
            shares[first + route] = 0.0
        for _ in range(crowd.counts[pair]):
            total = 0.0
            for route in range(routes):
                total += weights[slot + route]
            if not 1.0 / _RANGE < total < _RANGE:
                total = _rescaled(crowd, slot, slot + routes)
            # Counting has no branch to mispredict, and never ends on a route of weight 0.
            mark, so_far, driven = uniform(today, traveller) * total, 0.0, 0
            for route in range(routes - 1):
                so_far += weights[slot + route]
                driven += so_far <= mark
            crowd.driven[traveller] = driven
            crowd.importance_weight[traveller] = total / weights[slot + driven]
            shares[first + driven] += 1.0
            slot, traveller = slot + routes, traveller + 1
        for route in range(routes):
            shares[first + route] /= crowd.counts[pair]


@step
def _learn(crowd: _Crowd, cost: Runs, rate: Runs) -> None:
    slot, traveller = 0, 0
    for pair in range(len(crowd.counts)):
        first = crowd.offsets[pair]
        routes = crowd.offsets[pair + 1] - first
        for _ in range(crowd.counts[pair]):
            driven = crowd.driven[traveller]
            place = slot + driven
            crowd.scores[place] += rate * cost[first + driven] * crowd.importance_weight[traveller]
            crowd.weights[place] = math.exp(-crowd.scores[place])
            slot, traveller = slot + routes, traveller + 1


@step
def _one_more(
    table: CostTable, links: LinkState, seen: Runs, trips: float, level: Runs, added: Runs
) -> None:
    """What this many further `trips` add to each link's cost, at most, as it is seen."""
    for link in range(len(added)):
        more = link_cost(table, link, links.flow[link] + level * trips)[0] - links.cost[link]
        paid = links.paid[link]
        added[link] = more * seen[link] / paid if seen[link] > paid > 0.0 else more


@step
def _size(offsets: Ints, cost: Runs, added: Runs, rate: Runs, size: Runs) -> None:
    """See `Bandits.bounding`. By route, `added` is the most that one traveller adds to its cost."""
    for pair in range(len(size)):
        squares, most = 0.0, 0.0
        for route in range(offsets[pair], offsets[pair + 1]):
            dearer = cost[route] + added[route]
            # The proof needs costs that are not negative.
            squares += dearer * dearer if cost[route] >= 0.0 else math.nan
            most = max(most, added[route])
        size[pair] = math.sqrt(squares + 2.0 * most / rate) if rate > 0.0 else 0.0
