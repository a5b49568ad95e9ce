"""The greedy limit."""

from dataclasses import replace

from routelearn.choice.simplex import least
from routelearn.dynamics.declaration import Declaration
from routelearn.dynamics.rules.share_rule import ShareRule
from routelearn.numerics.arrays import Ints
from routelearn.numerics.vectors import where
from routelearn.runtime.program import Stage
from routelearn.runtime.steps import Runs, step


class Greedy(ShareRule):
    """Everybody takes yesterday's cheapest route, and ties split evenly.

    This is the limit of a Hedge step as the rate grows, so the rate has no effect.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("two-links"), rl.Greedy(), rate=1).period
    2
    """

    differentiable = False

    def __init__(self) -> None:
        pass

    def declare(self) -> Declaration:
        reason = (
            "The greedy rule has no rate: it overshoots wherever the equilibrium splits a pair."
        )
        return replace(super().declare(), no_threshold=reason)

    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        return [_cheapest(cost, offsets, moved)]


@step
def _cheapest(cost: Runs, offsets: Ints, shares: Runs) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        best, ties = least(cost, first, stop), 0.0
        for route in range(first, stop):
            ties += where(cost[route] == best, 1.0, 0.0)
        for route in range(first, stop):
            shares[route] = where(cost[route] == best, 1.0 / ties, 0.0)
