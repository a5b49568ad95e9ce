"""The greedy limit."""

from typing import Any

from routelearn.choice.simplex import least
from routelearn.dynamics.declaration import Declaration, Lesson
from routelearn.dynamics.rule import Rule, Today
from routelearn.dynamics.rules.scores import stepped
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.vectors import where
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import Stage, copy
from routelearn.runtime.steps import Runs, step


class Greedy(Rule):
    """Everybody takes yesterday's cheapest route, and ties split evenly.

    This is the limit of a Hedge step as the rate grows, so the rate has no effect.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("two-links"), rl.Greedy(), rate=1).period
    2
    """

    differentiable = False

    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        return shares.copy()

    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        return state

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        return stepped(self.declare(), routes, state, today)

    def declare(self) -> Declaration:
        reason = (
            "The greedy rule has no rate: it overshoots wherever the equilibrium splits a pair."
        )
        return Declaration(_learning, choose=_choosing, no_threshold=reason)


def _choosing(lesson: Lesson) -> list[Stage]:
    loader: Any = lesson.loader
    return [copy(lesson.state, loader.shares)]


def _learning(lesson: Lesson) -> list[Stage]:
    routes: Any = lesson.loader.routes
    return [_cheapest(lesson.cost, routes.offsets, lesson.state)]


@step
def _cheapest(cost: Runs, offsets: Ints, shares: Runs) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        best, ties = least(cost, first, stop), 0.0
        for route in range(first, stop):
            ties += where(cost[route] == best, 1.0, 0.0)
        for route in range(first, stop):
            shares[route] = where(cost[route] == best, 1.0 / ties, 0.0)
