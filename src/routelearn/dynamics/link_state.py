"""The links' flows and costs on a day, and what they would have been under another choice."""

from typing import NamedTuple

import numpy as np

from routelearn.game.delay import CostTable, link_cost
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step


class LinkState(NamedTuple):
    """By link, for the day or for one tangent vector."""

    flow: Runs
    cost: Runs
    """With the tolls that are fixed, or follow the flow."""
    paid: Runs
    """With all tolls."""


class Counterfactual(NamedTuple):
    """What a population would have seen if it alone had chosen otherwise."""

    game: RoutingGame
    links: LinkState
    share: float
    level: Runs
    """The day's factor on all trips."""
    flow: Runs
    """Its link flows, were it everybody."""
    seen: Runs
    displacement: "tuple[Counterfactual, Runs] | None" = None
    """For a difference quotient: a tangent vector of all this, and how far to go along it."""

    def link_costs(self, flow: Floats) -> Floats:
        """For one run, had its link flows been `flow`."""
        tangent, length = self.displacement or (self, 0.0)
        total, actual, seen = (self._columns() + length * tangent._columns())[..., 0]
        moved = total + self.share * self.level[0] * (flow - actual)
        return seen + (self.game.costs(moved) - self.game.costs(total))

    def stages(self, flow: Runs) -> tuple[list[Stage], Runs]:
        """The compiled `link_costs`, and the array that they fill."""
        seen, closed = zeros(*flow.shape), self.game.network.blocked.astype(np.uint8)
        moved, costs = zeros(*flow.shape), self.game.costs
        moving = _move(self.links.flow, self.share, self.level, self.flow, flow, moved)
        loading, load = costs.loading(moved)
        reacting = _react(costs.table, closed, load, self.links.cost, self.seen, seen)
        return [moving, *loading, reacting], seen

    def _columns(self) -> Floats:
        return np.array([self.links.flow, self.flow, self.seen])


@step
def _move(total: Runs, share: float, level: Runs, actual: Runs, instead: Runs, moved: Runs) -> None:
    for link in range(len(moved)):
        moved[link] = total[link] + share * level * (instead[link] - actual[link])


@step
def _react(
    table: CostTable, closed: Ints, load: Runs, cost: Runs, seen: Runs, would_see: Runs
) -> None:
    for link in range(len(load)):
        change = link_cost(table, link, load[link])[0] - cost[link]
        would_see[link] = seen[link] if closed[link] else seen[link] + change
