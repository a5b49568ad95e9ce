"""What is kept of a run as it goes. Only the flows that the user asks for grow with its length.

Every statistic is summed day by day. The samples, which a long run thins out, are only for show.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.link_state import LinkState
from routelearn.game.delay import CostTable, link_cost
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.vectors import maximum
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step
from routelearn.simulation.class_sums import EXTRA_COST, EXTRA_REVENUE, ClassSums
from routelearn.simulation.outcome import LONGEST_PERIOD

MOST_SAMPLES = 10_000
PROJECTIONS = 4
_MOST_TRACED_DAYS = 4096

# The rows of `Record.totals`.
TOTAL_COST, LARGEST_TOLL, PEAK_TOLL, REVENUE, RATES, LATE_DAYS, LATE_COST = range(7)
LINK_DAYS, LATE_PAID = 7, 8  # The days in the late sums by link, and all that was paid on them.


class Calendar(NamedTuple):
    """The run's first day, the first of its second half, and the day after its last."""

    first: int
    late: int
    stop: int


class Sums(NamedTuple):
    """By link. The late ones are over the second half."""

    flow: Runs
    rated_flow: Runs
    late_flow: Runs
    late_square: Runs
    late_paid: Runs


class Record(Observer):
    """The history of `length` days from the `first`, with the flows of `links` on the last `keep`.

    Attributes
    ----------
    trace
        For the last days: random projections of the flows, which repeat exactly when the flows
        do, and last the potential.
    samples
        The rate, potential, total cost and largest toll on each of `sample_days`.
    opening
        The total cost on the first days of the second half, to cut that to whole periods.
    """

    def __init__(
        self, days: Days, first: int, length: int, keep: int, links: Ints, samples: int
    ) -> None:
        require_within_limit("kept flows", keep * len(links), "Keep fewer days or links.")
        count, width = days.supply.slope.shape
        self.calendar = Calendar(first, first + length // 2, first + length)
        self._links = np.array(links, np.int64)
        self._projection = np.random.default_rng(0).normal(size=(PROJECTIONS, count)).T.copy()
        self.sample_days = spread(length, samples) if samples else range(0)
        self.kept = zeros(keep, len(links), width)
        self.trace = zeros(min(length - length // 2, _MOST_TRACED_DAYS), PROJECTIONS + 1, width)
        self.last_two = zeros(2, count, width)
        self.samples = zeros(len(self.sample_days), 4, width)
        self.sums, self.totals = Sums(*zeros(5, count, width)), zeros(9, width)
        self.opening = zeros(LONGEST_PERIOD, width)
        self.classes = ClassSums(len(days.model.game.classes), count, width)
        self._base, self._rate = days.rates.copy(), days.rates.copy()

    def stages(self, days: Days) -> list[Stage]:
        supply, game, calendar = days.supply, days.supply.game, self.calendar
        today, travel = supply.today, supply.today.cost
        stages: list[Stage] = []
        if supply.tolled is not game or game.tolls.any():
            travel = zeros(*travel.shape)
            loading, load = game.travel_costs.loading(today.flow)
            stages += [*loading, _travel_costs(game.travel_costs.table, load, travel)]
        tolls = game.tolls if days.model.tolls.name != "none" else np.zeros(0)
        sums = self.classes.extra, self.sums, self.totals, self.opening
        stages += self.classes.stages(days, calendar.late, travel)
        stages += days.model.schedule.scaling(self._base, self._rate)
        stages.append(_add_up(calendar, today, travel, tolls, self._rate, *sums))
        level, potential = supply.level[0], supply.potential[0]
        ends = self._links, self.kept, self._projection, self.trace, self.last_two
        stages.append(_keep_the_end(calendar.stop, today.flow, level, potential, *ends))
        if sampled := self.sample_days:
            first = calendar.first + sampled.start
            stages.append(
                _sample(first, sampled.step, self._rate, potential, self.totals, self.samples)
            )
        return stages

    def late_total_cost(self, run: int, period: int) -> float:
        """The mean over the second half, in whole periods."""
        days, total = self.totals[[LATE_DAYS, LATE_COST], run]
        spare = int(days) % period if days > period else 0
        return float((total - self.opening[:spare, run].sum()) / (days - spare))

    def parts(self) -> Mapping[str, np.ndarray]:
        ends = {"kept": self.kept, "trace": self.trace, "last_two": self.last_two}
        sums = {"samples": self.samples, "totals": self.totals, "opening": self.opening}
        return ends | sums | self.sums._asdict() | dict(self.classes.parts())


def spread(days: int, most: int) -> range:
    """At most that many days, ending with the last. The stride is odd, to see both phases."""
    stride = math.ceil(days / most) | 1
    return range((days - 1) % stride, days, stride)


@step
def _travel_costs(table: CostTable, flow: Runs, cost: Runs) -> None:
    for link in range(len(flow)):
        cost[link] = link_cost(table, link, flow[link])[0]


@step
def _add_up(
    day: int,
    calendar: Calendar,
    today: LinkState,
    travel: Runs,
    tolls: Floats,
    rate: Runs,
    extra: Runs,
    sums: Sums,
    totals: Runs,
    opening: Runs,
) -> None:
    total, largest, revenue, paid = extra[EXTRA_COST], 0.0, extra[EXTRA_REVENUE], 0.0
    for link in range(len(travel)):
        flow = today.flow[link]
        total += flow * travel[link]
        sums.flow[link] += flow
        sums.rated_flow[link] += rate * flow
    for link in range(len(tolls)):
        toll = today.paid[link] - (travel[link] + tolls[link])
        largest, revenue = maximum(largest, abs(toll)), revenue + toll * today.flow[link]
    totals[TOTAL_COST], totals[LARGEST_TOLL] = total, largest
    totals[PEAK_TOLL] = maximum(totals[PEAK_TOLL], largest)
    totals[REVENUE] += revenue
    totals[RATES] += rate
    if day < calendar.late:
        return
    for link in range(len(travel)):
        flow = today.flow[link]
        paid += flow * today.paid[link]
        sums.late_flow[link] += flow
        sums.late_square[link] += flow * flow
        sums.late_paid[link] += today.paid[link]
    if day - calendar.late < len(opening):
        opening[day - calendar.late] = total
    totals[LATE_DAYS] += 1.0
    totals[LATE_COST] += total
    totals[LINK_DAYS] += 1.0
    totals[LATE_PAID] += paid


@step
def _keep_the_end(
    day: int,
    stop: int,
    flow: Runs,
    level: Runs,
    potential: Runs,
    links: Ints,
    kept: Runs,
    projection: Floats,
    trace: Runs,
    last_two: Runs,
) -> None:
    left = stop - day
    if left <= len(kept):
        for column in range(len(links)):
            kept[len(kept) - left, column] = flow[links[column]]
    if left <= len(trace):
        first, second, third, fourth = 0.0, 0.0, 0.0, 0.0
        for link in range(len(flow)):
            first, second = (
                first + projection[link, 0] * flow[link],
                second + projection[link, 1] * flow[link],
            )
            third, fourth = (
                third + projection[link, 2] * flow[link],
                fourth + projection[link, 3] * flow[link],
            )
        # A day's demand is no choice of route, and would drown those out.
        row = trace[len(trace) - left]
        row[0], row[1], row[2], row[3] = (
            first / level,
            second / level,
            third / level,
            fourth / level,
        )
        row[PROJECTIONS] = potential
    if left <= 2:
        for link in range(len(flow)):
            last_two[2 - left, link] = flow[link]


@step
def _sample(
    day: int, first: int, stride: int, rate: Runs, potential: Runs, totals: Runs, samples: Runs
) -> None:
    if day >= first and np.uint64(day - first) % np.uint64(stride) == 0:
        row = samples[np.uint64(day - first) // np.uint64(stride)]
        row[0], row[1], row[2], row[3] = rate, potential, totals[TOTAL_COST], totals[LARGEST_TOLL]
