"""What a run adds up for each user class, and what the classes add to the day's totals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.game.classes import ClassResult
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

EXTRA_COST, EXTRA_REVENUE = range(2)


class _Extra(NamedTuple):
    """By link, how much more a class has than the game: travel cost, the scheme's toll, and all."""

    travel: Floats
    toll: Floats
    paid: Floats


class ClassSums:
    """Each class's flow by link and its total cost, summed over the second half.

    The day's `extra` holds what the classes' own weights add to the total cost and the revenue.
    """

    def __init__(self, classes: int, links: int, width: int) -> None:
        self.flow, self.cost = zeros(classes, links, width), zeros(classes, 1, width)
        self.extra = zeros(2, width)

    def stages(self, days: Days, late: int, travel: Runs) -> list[Stage]:
        """The stages that add the day, from day `late` on, and complete its potential."""
        supply, stages = days.supply, list[Stage]()
        game, tolled = supply.game, supply.tolled
        for group in days.groups if game.classes else ():
            layer, tolled_layer = game.layers[group.layer], tolled.layers[group.layer]
            extra = _Extra(
                layer.travel_costs.free - game.travel_costs.free,
                (tolled_layer.tolls - layer.tolls) - (tolled.tolls - game.tolls),
                tolled.extra_costs(tolled_layer),
            )
            travelling = group.flow, group.population.share, supply.level[0]
            sums = self.flow[group.layer], self.cost[group.layer], self.extra, supply.potential
            stages.append(_add_group(late, *travelling, travel, extra, not stages, *sums))
        return stages

    def results(self, game: RoutingGame, run: int, days: float) -> dict[str, ClassResult]:
        """The means over this many `days`."""
        return game.class_results(self.flow[..., run] / days, self.cost[:, 0, run] / days)

    def parts(self) -> Mapping[str, np.ndarray]:
        """What a checkpoint holds."""
        return {"class_flow": self.flow, "class_cost": self.cost} if len(self.flow) else {}


@step
def _add_group(
    day: int,
    late: int,
    flow: Runs,
    share: float,
    level: Runs,
    travel: Runs,
    extra: _Extra,
    first: int,
    late_flow: Runs,
    late_cost: Runs,
    totals: Runs,
    potential: Runs,
) -> None:
    cost, more, revenue, paid = 0.0, 0.0, 0.0, 0.0
    for link in range(len(flow)):
        trips = share * level * flow[link]
        cost += trips * travel[link]
        more += trips * extra.travel[link]
        revenue += trips * extra.toll[link]
        paid += trips * extra.paid[link]
        if day >= late:
            late_flow[link] += trips
    if day >= late:
        late_cost[0] += cost + more
    totals[EXTRA_COST] = more if first else totals[EXTRA_COST] + more
    totals[EXTRA_REVENUE] = revenue if first else totals[EXTRA_REVENUE] + revenue
    potential[0] += paid
