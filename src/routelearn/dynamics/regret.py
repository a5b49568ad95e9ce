"""Regret: what a pair's travellers paid beyond the best single route in hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from routelearn.dynamics.rule import Rule
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import Loading, RouteSet
from routelearn.runtime.snapshot import Resumable

# Where a pair has one route, regret and bound are both 0 but for the rounding in their sums.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Regret:
    """Regret per day, in the unit of cost.

    Each array has a value per pair or, where that was not kept, just their mean over trips.

    Attributes
    ----------
    plain
        (Σ μ·ℓ - min Σ ℓ) / days.
    discounted
        (Σ η μ·ℓ - min Σ η ℓ) / Σ η, with η the rate of each day.
    bound
        What the rule guarantees for `discounted`; NaN if nothing. For Hedge it is
        (ln(1/μ₀) + Σ η²ρ²/8) / Σ η, with ρ the spread of the route costs on each day.
    """

    plain: Floats
    discounted: Floats
    bound: Floats

    @classmethod
    def mixed(cls, parts: Sequence["Regret"], shares: Sequence[float]) -> "Regret":
        """The mean over populations."""
        rows = [[part.plain, part.discounted, part.bound] for part in parts]
        return cls(*np.average(rows, axis=0, weights=shares))


class Ledger(Resumable):
    """The sums that one population's regret is made of."""

    changing = ("_days", "_rates", "_paid", "_link_costs", "_squares", "_constant")

    def __init__(self, rule: Rule, routes: RouteSet, first: Loading) -> None:
        self._rule, self._routes, self._first = rule, routes, first
        self._days, self._rates, self._constant = 0, 0.0, True
        # Row 0 is plain, and row 1 is weighted by the rate.
        self._paid = np.zeros((2, 1))
        self._link_costs = np.zeros((2, routes.game.network.links))
        self._squares = np.zeros(1)

    def enter(self, loading: Loading, link_cost: Floats, rate: float) -> None:
        """Add a day on which the population chose `loading` and saw `link_cost`."""
        mean, spread = self._routes.mean_and_spread(loading, link_cost)
        weights = np.array([[1.0], [rate]])
        self._constant &= not self._days or abs(rate * self._days / self._rates - 1) < 1e-9
        self._days += 1
        self._rates += rate
        self._paid = self._paid + weights * mean
        self._link_costs += weights * link_cost
        term = self._rule.regret_term(rate * spread)
        self._squares = self._squares + (np.nan if term is None else term)

    def regret(self, state: Floats) -> Regret:
        """The regret so far, when the rule has reached `state`."""
        best = self._best(self._link_costs[1])
        discounted = plain = (self._paid[1] - best) / self._rates
        if not self._constant:
            plain = (self._paid[0] - self._best(self._link_costs[0])) / self._days
        bound = np.full_like(discounted, np.nan)
        if not np.isnan(self._squares).any():
            start = self._routes.head_start(self._first, state[0], self._link_costs[1], best)
            bound = (start + self._squares + _ROUNDING * np.abs(best)) / self._rates
        return Regret(plain, discounted, bound)

    def _best(self, link_cost: Floats) -> Floats:
        best = self._routes.cheapest(link_cost)
        if len(best) == self._paid.shape[1]:
            return best
        return np.average(best, weights=self._routes.game.demand.volume, keepdims=True)
