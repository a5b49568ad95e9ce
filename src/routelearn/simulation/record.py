"""What is kept of a run as it goes. Only the flows that the user asks for grow with its length."""

import math

import numpy as np

from routelearn.dynamics.days import Day, Days
from routelearn.dynamics.model import Model
from routelearn.dynamics.regret import Regret
from routelearn.equilibrium.gap import gap_against
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.krylov import dot
from routelearn.routes.shortest import ShortestTrees
from routelearn.runtime.snapshot import Resumable

_MOST_SAMPLES = 10_000
_MOST_TRACED_DAYS = 4096
_PROJECTIONS = 4


class Record(Resumable):
    """The history of a run of `days` days, with the flows of `links` on the last `keep`.

    The gap and the regret need shortest paths, so they are taken on `checks` days only.
    """

    changing = ("kept", "trace", "samples", "checked", "sums", "tolls", "last_but_one")

    def __init__(self, model: Model, days: int, keep: int, links: Ints, checks: int) -> None:
        require_within_limit("kept flows", keep * len(links), "Keep fewer days or links.")
        self._model, self._days, self._links = model, days, links
        count = model.game.network.links
        self._projection = np.random.default_rng(0).normal(size=(_PROJECTIONS, count))
        self._trees = ShortestTrees(model.game)
        self.sample_days = _spread(days, _MOST_SAMPLES)
        self.check_days = _spread(days, checks)
        self.kept = np.zeros((keep, len(links)))
        self.trace = np.zeros((min(days - days // 2, _MOST_TRACED_DAYS), _PROJECTIONS))
        """Random projections of the last days' flows, which repeat exactly when the flows do."""
        self.samples = np.zeros((4, len(self.sample_days)))
        """The rate, potential, total cost and largest toll on each of `sample_days`."""
        self.checked = np.full((3, len(self.check_days)), np.nan)
        """The gap, mean regret and its bound on each of `check_days`."""
        self.sums = np.zeros((2, count + 1))
        """Σ flow and Σ rate × flow, each with the sum of its weights appended."""
        self.tolls = np.zeros(2)
        """The largest toll so far, and the revenue."""
        self.last_but_one = np.zeros(count)
        self.regret: Regret | None = None

    def observe(self, days: Days, day: Day) -> None:
        """Take in a day that has just been played."""
        game, left = self._model.game, self._days - day.number
        _add_up(self.sums, day.flow, day.rate)
        if left == 2:
            self.last_but_one = day.flow
        if left <= len(self.kept):
            self.kept[-left] = day.flow[self._links]
        if left <= len(self.trace):
            _project(self._projection, day.flow, self.trace[-left])
        largest_toll = 0.0
        if self._model.tolls.name != "none":
            toll = day.cost - game.costs(day.flow)
            largest_toll = float(np.abs(toll).max())
            self.tolls[:] = max(self.tolls[0], largest_toll), self.tolls[1] + dot(toll, day.flow)
        if (row := _row(self.sample_days, day.number)) is not None:
            potential = self._model.tolled.potential(day.flow)
            self.samples[:, row] = day.rate, potential, game.total_cost(day.flow), largest_toll
        if (row := _row(self.check_days, day.number)) is not None:
            self._check(days, day, row)

    def _check(self, days: Days, day: Day, row: int) -> None:
        game = self._model.tolled
        cost = game.costs(day.flow)
        self.checked[0, row] = gap_against(game, day.flow, cost, self._trees.update(cost))
        parts = [own.ledger.regret(own.state) for own in days.learners if own.ledger]
        if parts:
            self.regret = Regret.mixed(parts, [p.share for p in self._model.populations])
            weights = game.demand.volume if len(self.regret.bound) > 1 else None
            both = [self.regret.discounted, self.regret.bound]
            self.checked[1:, row] = np.average(both, axis=1, weights=weights)


def _spread(days: int, most: int) -> range:
    """At most that many days, ending with the last. The stride is odd, to see both phases."""
    stride = math.ceil(days / most) | 1
    return range((days - 1) % stride, days, stride)


def _row(days: range, day: int) -> int | None:
    return days.index(day) if day in days else None


@kernel
def _add_up(sums: Floats, flow: Floats, rate: float) -> None:
    for link in range(flow.size):
        sums[0, link] += flow[link]
        sums[1, link] += rate * flow[link]
    sums[0, -1] += 1.0
    sums[1, -1] += rate


@kernel
def _project(projection: Floats, flow: Floats, result: Floats) -> None:
    for row in range(result.size):
        total = 0.0
        for link in range(flow.size):
            total += projection[row, link] * flow[link]
        result[row] = total
