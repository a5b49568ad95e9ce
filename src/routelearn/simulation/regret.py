"""Regret: what a pair's travellers paid beyond the best single route in hindsight."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.group import Group
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.numerics.vectors import maximum
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs, step
from routelearn.simulation.cheapest import Cheapest

# Where a pair has one route, regret and bound are both 0 but for the rounding in their sums.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Regret:
    """Regret per day, in the unit of cost.

    Each array has a value per pair or, where that was not kept, just their mean over trips. With
    several user classes, one's values follow the other's.

    Attributes
    ----------
    plain
        (Σ μ·ℓ - min Σ ℓ) / days.
    discounted
        (Σ η μ·ℓ - min Σ η ℓ) / Σ η, with η the rate of each day.
    bound
        What the rule guarantees for `discounted`, or NaN.

    Notes
    -----
    With the start μ₀, and ρ the spread of a pair's route costs on each day, `bound` × Σ η is:

    - for Hedge, ln(1/μ₀) + Σ η²ρ²/8. Route-free, each change of the subgraphs adds its own jump;
    - for `REP`, ln(1/μ₀) + Σ η²ρ², while ηρ ≤ ½;
    - for `Exp3`, in expectation and while no cost is negative, ln(1/μ₀) + Σ (η²/2 Σ (c + δ)² + η
      max δ). The inner sum and the maximum run over the routes, with c a route's cost and δ what
      one more traveller would add to it.

    Other rules, memory loss, optimism, habit and lists that have gained routes have no bound.
    """

    plain: Floats
    discounted: Floats
    bound: Floats

    def __repr__(self) -> str:
        return f"<Regret of {len(self.plain):,} pairs: at most {self.discounted.max():.4g} a day>"


class RegretSums(Observer):
    """Every group's sums. Without `bounded`, only the mean regret is kept, and no bound."""

    def __init__(self, days: Days, bounded: bool, mean_only: bool, cheapest: Cheapest) -> None:
        by_pair = bounded and not any(group.rule.habit for group in days.groups)
        self._days, self._mean_only = days, mean_only
        self.sums = {
            group: GroupRegret(group, days.model.schedule.constant, by_pair, cheapest)
            for group in days.groups
        }

    def stages(self, days: Days) -> list[Stage]:
        return [stage for sums in self.sums.values() for stage in sums.stages()]

    @contextmanager
    def rerouting(self, group: Group) -> Iterator[None]:
        with self.sums[group].rerouting():
            yield

    def regret(self, run: int) -> Regret:
        """The mean over the populations of each class."""
        return Regret(*np.concatenate([regret for regret, _ in self._by_layer(run)], axis=1))

    def means(self, run: int) -> tuple[float, float]:
        """The discounted regret and its bound, as means over trips."""
        layers = self._by_layer(run)
        total = sum(trips.sum() for _, trips in layers)
        regret, bound = (sum(dot(rows[row], trips) for rows, trips in layers) for row in (1, 2))
        return regret / total, bound / total

    def parts(self) -> Mapping[str, Stateful]:
        return {f"group{index}": sums for index, sums in enumerate(self.sums.values())}

    def _by_layer(self, run: int) -> list[tuple[Floats, Floats]]:
        layers = []
        for layer, game in enumerate(self._days.model.tolled.layers):
            of_layer = [
                (g.population.share, sums) for g, sums in self.sums.items() if g.layer == layer
            ]
            figures = np.sum(
                [share * sums.figures(run) for share, sums in of_layer if share], axis=0
            )
            trips = game.demand.volume if figures.shape[1] > 1 else np.array([game.demand.total])
            if self._mean_only:
                figures, trips = figures @ trips[:, None] / trips.sum(), trips.sum(keepdims=True)
            layers.append((figures, trips))
        return layers


class GroupRegret(Stateful):
    """The sums that one group's regret is made of. If the rate changes, row 1 is weighted by it."""

    def __init__(self, group: Group, constant: bool, by_pair: bool, cheapest: Cheapest) -> None:
        self._group, self._cheapest, routes = group, cheapest, group.routes
        (links, width), rows = group.flow.shape, 1 if constant or not group.rate[0] else 2
        self._free = isinstance(routes, Bushes)
        self._by_pair = by_pair and (routes.by_pair if self._free else True)
        self._factor = group.declared.regret_factor if by_pair and group.rate[0] else None
        pairs = len(routes.game.demand) if self._by_pair else 1
        self._weights, self._paid = zeros(rows, width), zeros(rows, pairs, width)
        self._link_costs, self._squares = zeros(rows, links, width), zeros(pairs, width)
        self._largest_step = zeros(int(group.declared.regret_limit < np.inf), width)
        # Hedge's proof telescopes -ln Σ weight, so each change of the bushes adds its jump in that.
        self._jumps = np.zeros(pairs)
        self._first_shares = np.zeros(0)
        if self._factor and self._free:
            self._jumps -= self._minima()[0]
        elif self._factor and group.crowd:
            self._first_shares = group.crowd.typical_shares()
        elif self._factor and (form := group.declared.form):
            self._first_shares = form.shares(group.memory[0, :, 0], routes.offsets)

    def stages(self) -> list[Stage]:
        group, game = self._group, self._group.routes.game
        vars(self).pop("_minima", None)  # The group may have other arrays by now.
        mean, spread = zeros(2, *self._squares.shape)
        if self._by_pair:
            stages = group.loader.summarising(group.cost, mean, spread)
            if group.crowd and self._factor:
                today = group.inputs().counterfactual
                stages += group.crowd.bounding(today, group.cost, group.rate, spread)
        else:
            # No route has more links than the deepest, and most of them cost less than this.
            depth = min(group.routes.depth, len(group.seen)) if self._factor else 1
            usual = np.partition(game.costs.free, -depth)[-depth]
            stages = [
                _mean_cost(group.flow, group.seen, game.demand.total, depth, usual, mean, spread)
            ]
        sums = self._weights, self._link_costs, self._paid, self._squares, self._largest_step
        return [*stages, _enter(group.rate, group.seen, mean, spread, *sums)]

    @contextmanager
    def rerouting(self) -> Iterator[None]:
        group = self._group
        if self._factor and self._free:
            self._jumps += self._minima()[0]
            yield
            self._jumps -= self._minima()[0]
            return
        before = group.memory.copy()
        yield
        if not np.array_equal(before, group.memory):
            self._jumps[:] = np.nan  # The bound is for a fixed list.

    def figures(self, run: int) -> Floats:
        """The plain and the discounted regret, and the bound, as three rows."""
        weights, totals = self._weights[:, run], self._link_costs[..., run]
        best = [self._best(total) for total in totals]
        regret = (self._paid[..., run] - best) / weights[:, None]
        bound = np.full_like(best[0], np.nan)
        limit, jumps = self._group.declared.regret_limit, self._jumps
        if self._factor and (self._largest_step <= limit).all() and not np.isnan(jumps).any():
            rate = self._group.rate[run] if len(weights) == 1 else 1.0
            start = self._head_start(totals[-1], best[-1], rate) + _ROUNDING * rate * np.abs(
                best[-1]
            )
            bound = (start + self._factor * self._squares[:, run]) / (rate * weights[-1])
        return np.array([regret[0], regret[-1], bound])

    def parts(self) -> Mapping[str, np.ndarray]:
        sums = {"weights": self._weights, "paid": self._paid, "link_costs": self._link_costs}
        return sums | {
            "squares": self._squares,
            "largest": self._largest_step,
            "jumps": self._jumps,
        }

    def _best(self, link_cost: Floats) -> Floats:
        routes, whole = self._group.routes, self._group.takes_any_route
        best = self._cheapest(routes.game, link_cost) if whole else routes.cheapest(link_cost)
        demand = routes.game.demand
        return best if self._by_pair else np.array([dot(best, demand.volume) / demand.total])

    def _head_start(self, losses: Floats, best: Floats, rate: float) -> Floats:
        """The term ln(1/μ₀) of the bound, for the `best` routes under link `losses`."""
        routes = self._group.routes
        if self._free:
            least = self._minima()[1]
            return self._jumps + least - rate * best + 1e-14 * np.abs(least)
        cost = routes.costs(losses)
        shares = np.where(cost == routes.pair_min(cost), self._first_shares, 0.0)
        with np.errstate(divide="ignore"):
            start = -np.log(np.maximum.reduceat(shares, routes.offsets[:-1]))
        return start + rate * (routes.cheapest(losses) - best)

    @cached_property
    def _minima(self) -> Callable[[], Floats]:
        return self._group.loader.minima(self._group.memory[0])


@step
def _mean_cost(
    flow: Runs, cost: Runs, trips: float, depth: int, usual: float, mean: Runs, spread: Runs
) -> None:
    """The mean trip's cost, and a bound on any route's."""
    spent, dearest = 0.0, depth * usual
    for link in range(len(flow)):
        spent += flow[link] * cost[link]
        dearest += maximum(cost[link] - usual, 0.0)
    mean[0], spread[0] = spent / trips, dearest


@step
def _enter(
    rate: Runs,
    link_cost: Runs,
    mean: Runs,
    spread: Runs,
    weights: Runs,
    link_costs: Runs,
    paid: Runs,
    squares: Runs,
    largest: Runs,
) -> None:
    for row in range(len(weights)):
        weight, own_links, own_pairs = rate if row else 1.0, link_costs[row], paid[row]
        weights[row] += weight
        for link in range(len(link_cost)):
            own_links[link] += weight * link_cost[link]
        for pair in range(len(mean)):
            own_pairs[pair] += weight * mean[pair]
    for pair in range(len(mean)):
        squares[pair] += (rate * spread[pair]) * (rate * spread[pair])
    for pair in range(len(mean) if len(largest) else 0):
        largest[0] = maximum(largest[0], rate * spread[pair])
