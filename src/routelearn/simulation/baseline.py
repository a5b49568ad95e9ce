"""The same run without its events: from the same state, and with the same random numbers."""

from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.link_state import LinkState
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs, step
from routelearn.simulation.record import TOTAL_COST, Record
from routelearn.simulation.runner import Plan, WatchedDays

_MOST_DAYS, _MOST_FLOWS = 256, 500_000


class RecentDays(Observer):
    """The flows and total cost of the latest block of days, for Python to compare.

    Attributes
    ----------
    record
        Where the day's total cost is found.
    paid
        By link, the sum of what was paid since it was last cleared.
    spent
        What each group has paid on all days, in car equivalents.
    """

    def __init__(self, days: Days, record: Record) -> None:
        network, self.spent = days.model.game.network, zeros(len(days.groups), 1, 1)
        links, self._roads = network.links, network.roads
        length = int(np.clip(_MOST_FLOWS // links, 1, _MOST_DAYS))
        self._flows, self._totals = zeros(length, links, 1), zeros(length, 1)
        self.record, self.paid = record, zeros(links, 1)

    def stages(self, days: Days) -> list[Stage]:
        today = days.supply.today, days.supply.level[0], self.record.totals[TOTAL_COST]
        stages: list[Stage] = [_note(*today, self._flows, self._totals, self.paid)]
        game = days.supply.tolled
        for group, spent in zip(days.groups, self.spent, strict=True):
            extra = game.extra_costs(game.layers[group.layer])
            stages.append(_spend(*today[:2], group.flow, group.population.share, extra, spent))
        return stages

    def due(self, day: int) -> int:
        return day + len(self._totals)

    def latest(self, first: int, stop: int) -> tuple[Floats, Floats]:
        """On those days: the flows, as if the demand had had no noise, and the total cost."""
        rows = np.arange(first, stop) % len(self._totals)
        return self._flows[rows, : self._roads, 0], self._totals[rows, 0]

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"paid": self.paid, "spent": self.spent}


class Baseline(Stateful):
    """It goes through the days just behind the run with the events."""

    def __init__(self, run: Days, plan: Plan) -> None:
        rests = run.rests.sharing(run.model.replace(changes=None))
        self._run, tangents = run, min(len(run.supply.flow_tangent), 1)
        self.days = Days(rests, run.rates, plan.start, None, tangents, run.by_pair)
        self.watched = WatchedDays(self.days, Plan(plan.days, 0, np.zeros(0, int), plan.start), 1)
        self.recent = RecentDays(self.days, self.watched.record)
        self.days.observers += [*self.watched.observers.values(), self.recent]

    def catch_up(self, stop: int) -> tuple[Floats, Floats]:
        """Run the days before `stop`, and return what `RecentDays.latest` has of them."""
        first = self.days.day
        for group, admission in enumerate(self._run.timeline.admissions):
            # Under the rule of entry chance alone lets routes in, which is not the event's doing.
            if self.days.model.random and admission.has_begun and admission.clock[0] == first:
                self.days.open_routes(group)
        while self.days.day < stop:
            self.days.advance(stop)
        return self.recent.latest(first, stop)

    def parts(self) -> Mapping[str, Stateful]:
        return {"run": self.watched, "diary": self.recent}


@step
def _note(
    day: int, today: LinkState, level: Runs, total: Runs, flows: Runs, totals: Runs, paid: Runs
) -> None:
    row = np.uint64(day) % np.uint64(len(totals))
    totals[row] = total
    for link in range(len(paid)):
        flows[row, link] = today.flow[link] / level
        paid[link] += today.paid[link]


@step
def _spend(
    today: LinkState, level: Runs, flow: Runs, share: float, extra: Floats, spent: Runs
) -> None:
    paid = 0.0
    for link in range(len(flow)):
        paid += flow[link] * (today.paid[link] + extra[link])
    spent[0] += share * level * paid
