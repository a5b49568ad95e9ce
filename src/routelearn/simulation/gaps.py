"""The figures that need shortest paths, which are taken on a few days only."""

from collections.abc import Mapping, Sequence

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.equilibrium.dual import ChoiceModel
from routelearn.equilibrium.gap import gap_of
from routelearn.equilibrium.stochastic import class_prices, logit_residual
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.routes.base import Loader
from routelearn.routes.loading import loader_for
from routelearn.simulation.cheapest import Cheapest
from routelearn.simulation.record import spread
from routelearn.simulation.regret import RegretSums


class Gaps(Observer):
    """The gap, the mean regret and its bound, by (figure, day, run), on up to `count` days."""

    def __init__(
        self,
        days: Days,
        first: int,
        length: int,
        count: int,
        runs: int,
        cheapest: Cheapest,
        regret: RegretSums | None,
    ) -> None:
        self._days, self._runs, self._cheapest, self._regret = days, runs, cheapest, regret
        self.check_days = spread(length, count)
        self._ends = range(first + self.check_days.start + 1, 2**62, self.check_days.step)
        self.figures = np.full((3, len(self.check_days), len(days.rates)), np.nan)
        self._loaded: tuple[object, list[Loader]] = None, []

    def due(self, day: int) -> int:
        return self._ends[max((day - self._ends.start) // self._ends.step + 1, 0)]

    def after(self, days: Days) -> None:
        if days.day not in self._ends:
            return
        row = self._ends.index(days.day)
        for run in range(self._runs):
            if not days.failure(run):
                self.figures[0, row, run] = self.gap(run)
                if self._regret:
                    self.figures[1:, row, run] = self._regret.means(run)

    def gap(self, run: int, within_routes: bool = False) -> float:
        """On the latest day: against the whole network, or only the run's own routes."""
        days = self._days
        if all(group.declared.logit_equilibrium for group in days.groups):
            return self._logit_gap(run)
        flows = [group.flow[:, run] for group in days.groups]
        return gap_of(*self.spent_and_least(flows, days.supply.today.cost[:, run], within_routes))

    def spent_and_least(
        self, flows: Sequence[Floats], cost: Floats, within_routes: bool = False
    ) -> tuple[float, float]:
        """What each group's `flows` cost in all, and what they would on the cheapest routes."""
        days, game = self._days, self._days.supply.tolled
        spent, least = 0.0, 0.0
        for layer, own_game in enumerate(game.layers):
            price = class_prices(game, own_game, cost)
            least_costs = [
                (g, flow) for g, flow in zip(days.groups, flows, strict=True) if g.layer == layer
            ]
            spent += sum(group.population.share * dot(flow, price) for group, flow in least_costs)
            if within_routes:
                cheapest = np.min(
                    [group.routes.cheapest(price) for group, _ in least_costs], axis=0
                )
                own_game = least_costs[0][0].routes.game
            else:
                cheapest = self._cheapest(own_game, price)
            least += dot(own_game.demand.volume, cheapest)
        return spent, least

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"figures": self.figures}

    def _logit_gap(self, run: int) -> float:
        days, level = self._days, self._days.supply.level[0, run]
        models = [
            ChoiceModel(loader, level * group.population.share, group.rate[run], np.zeros(1))
            for group, loader in zip(days.groups, self._loaders, strict=True)
        ]
        return logit_residual(days.supply.tolled, models, days.supply.today.flow[:, run])

    @property
    def _loaders(self) -> list[Loader]:
        groups, sets = self._days.groups, self._days.timeline.period.model.choice_sets
        if self._loaded[0] is not sets:
            self._loaded = (
                sets,
                [loader_for(sets.fixed(group.layer), keep=False) for group in groups],
            )
        return self._loaded[1]
