"""The upkeep of bushes: leave out the arcs that are too far behind to carry any flow."""

from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.dynamics.starts.beginnings import Beginning
from routelearn.dynamics.upkeep.base import Upkeep
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.vectors import lanes_where, maximum, where
from routelearn.routes.bushes.routes import EVERY_ROUTE
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

# A route this far behind weighs 4e-18, which no sum of float64 can see.
_NEGLIGIBLE_LAG = 40.0
# An arc keeps its direction until its best route is this far behind, a weight of 1e-13.
_TURNING_LAG = 30.0
# The links' scores may always stray this far from their expected course, as a Euclidean length.
_LEAST_ALLOWANCE = 15.0
# Within this length of their course, scores count as still at rest.
_CALM = 0.3
# Two routes can differ by about this many times that length.
_ROUTES_PER_LENGTH = 3.0
# Up to this many origins × links a review is cheap, so the fast early changes are followed closely.
_CHEAP = 20_000
# The next allowance is this many times the last stray. Bushes that began as ties hold so few arcs
# that a wide margin costs nothing, while a review of them costs as much as a hundred days.
_GROWTH, _GROWTH_IF_DEAR = 2.5, 10.0
# A new order must suit the scores at once. Passes end as soon as nothing changes.
_PASSES_AFTER_EVENT = 50


class BushUpkeep(Upkeep):
    """Lays the bushes out for where the scores are heading, and again when they stray."""

    def __init__(self, group: Group, first: Beginning) -> None:
        super().__init__(group)
        scores, self._since = group.memory[0], np.zeros(1, np.int64)
        """The day of the latest event that moved traffic."""
        self._course = zeros(2, *scores.shape)
        """The scores at the last review, and their expected daily change."""
        self._strayed = zeros(2, len(group.rate))
        """The squared length by which they may leave that course, and the most that they have."""
        self._calm = zeros(2, len(group.rate))
        """The days that a start at rest has stayed there, and 1 while it still does."""
        self._course[1] = self._at_rest = group.rate * first.link_cost
        self._calm[1] = first.at_rest
        self._lay_out(0, _LEAST_ALLOWANCE if first.at_rest else EVERY_ROUTE**0.25, passes=0)

    def watching(self) -> list[Stage]:
        arrays = self._course, self._strayed, self._calm, self.clock
        return [_track_deviation(self._group.memory[0], *arrays)]

    def review(self, day: int) -> bool:
        if day > self.clock[0]:
            self._course[1] = (self._group.memory[0] - self._course[0]) / (day - self.clock[0])
        elif day == self._since[0]:
            self._lay_out(day, _LEAST_ALLOWANCE, 0 if self.holds_back else _PASSES_AFTER_EVENT)
            self.clock[1] = day + 1
            return False
        self._discount_days_at_rest()
        bushes = self._group.routes
        growth = _GROWTH_IF_DEAR if bushes.status.size and bushes.game.work > _CHEAP else _GROWTH
        allowance = np.maximum(growth * np.sqrt(self._strayed[1]), _LEAST_ALLOWANCE)
        self._lay_out(day, allowance, passes=6 if bushes.divides else 2)
        return False

    @property
    def holds_back(self) -> bool:
        return self._group.routes.status.size > 0

    def restart(self, day: int, link_cost: Floats) -> None:
        self._since[0], self._calm[1], self._course[1] = day, 0.0, self._group.rate * link_cost
        self._discount_days_at_rest()
        self._course[0], self.clock[:] = self._group.memory[0], (day, day)

    def parts(self) -> Mapping[str, np.ndarray]:
        course = {"course": self._course, "strayed": self._strayed, "since": self._since}
        return course | {"clock": self.clock, "calm": self._calm, "at_rest": self._at_rest}

    def _discount_days_at_rest(self) -> None:
        # The days at rest only put the dearer routes further behind, so once it is left they are
        # struck off. That changes nothing among the routes that were in use.
        left = self._calm[0] * (1 - self._calm[1])
        self._group.memory[0] -= left * self._at_rest
        self._calm[0] -= left

    def _lay_out(self, day: int, allowance: np.ndarray | float, passes: int) -> None:
        bushes, scores, age = self._group.routes, self._group.memory[0], day - self._since[0]
        if rested := bushes.status.size > 0:
            days = max(16, min(2 * age, 256), age // 2)
        else:
            days = 1 + age // 2 if bushes.game.work <= _CHEAP else max(4, min(age // 2, 256))
        days = min(days, 4096)
        bushes.anchor(scores)
        outlook = bushes.outlook
        outlook.scores[:], outlook.drift[:] = bushes.absolute(scores), 1.5 * days * self._course[1]
        outlook.margin[:] = _NEGLIGIBLE_LAG + _ROUTES_PER_LENGTH * allowance
        # While all scores are small every arc has weight, so holding all would shut out the best.
        outlook.held[:] = _TURNING_LAG
        if not rested and (positive := np.sort(outlook.scores[outlook.scores > 0])).size:
            outlook.held[:] = min(_TURNING_LAG, 0.1 * positive[len(positive) // 2])
        bushes.lay_out(passes)
        self._course[0], self._strayed[0], self._strayed[1] = scores, allowance**2, 0.0
        self.clock[:] = day, day + days


@step
def _track_deviation(
    day: int, scores: Runs, course: Runs, strayed: Runs, calm: Runs, clock: Ints
) -> int:
    days, square = day + 1.0 - clock[0], 0.0
    for link in range(len(scores)):
        off = scores[link] - course[0, link] - days * course[1, link]
        square += off * off
    strayed[1] = maximum(square, strayed[1])
    calm[1] = where(square < _CALM**2, calm[1], 0.0)
    calm[0] += calm[1]
    if lanes_where(square > strayed[0]):
        clock[1] = day + 1
        return 1
    return 0
