"""The greedy limit."""

from routelearn.dynamics.rule import Rule, Today
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes


class Greedy(Rule):
    """Everybody takes yesterday's cheapest route, and ties split evenly.

    This is the limit of a Hedge step as the rate grows, so the rate has no effect.
    """

    differentiable = False

    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        return shares.copy()

    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        return state

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        cheapest = (today.cost == routes.pair_min(today.cost)).astype(float)
        return cheapest / routes.pair_sum(cheapest)

    def why_no_critical_rate(self) -> str:
        return "The greedy rule has no rate: it overshoots wherever the equilibrium splits a pair."
