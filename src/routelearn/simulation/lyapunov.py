"""The largest Lyapunov exponent of a run, from the growth of a small change of flow.

Changes of score that move no flow neither grow nor shrink, so the change is measured in flows.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.days import Day, Days
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.runtime.snapshot import Resumable

_MOST_DAYS = 20_000
_BATCHES = 12
# A change of flow this far below the change of state that carries it is lost in rounding.
_LOG_RESOLUTION = math.log(1e-7)
# So is one below this part of the trips, per unit of state, if it is all that there is.
_ROUNDING = 1e-14


class Exponent(NamedTuple):
    """An estimate per day, its standard error, and the number of days behind it."""

    value: float
    error: float
    days: int

    @property
    def positive(self) -> bool:
        """Whether the growth is beyond doubt: three errors above 0, and a thousandfold in all."""
        return self.value > 3 * self.error and self.value * self.days > math.log(1000)

    @property
    def repels(self) -> bool:
        """Whether the growth is as steady as it is beside an unstable rest point or cycle."""
        return self.value > 10 * self.error and self.value * self.days > 0.1


class Stretch(Resumable):
    """Follows a small change through the second half of a run of `days` days."""

    changing = ("_logs", "_log_scale")

    def __init__(self, days: int, links: int, trips: float, seed: int) -> None:
        self._rounding = math.log(_ROUNDING * trips)
        self._kick_day = max(days // 2 - 1, days - _MOST_DAYS - 1, 0)
        self._kick = np.random.default_rng(seed).normal(size=links)
        # The log of the change's size on each day: in flows, and in the state.
        self._logs = np.full((2, days - self._kick_day - 1), -np.inf)
        self._log_scale = 0.0

    def kick(self, day: int) -> Floats | None:
        """The change of link costs to start on that day, if any."""
        return self._kick if day == self._kick_day else None

    def observe(self, days: Days, day: Day) -> None:
        """Record the change's size, and keep it within the range of floats."""
        if day.change is None:
            return
        directions = days.directions
        state = max(float(np.abs(part).max(initial=0.0)) for part in directions)
        for row, size in enumerate((math.sqrt(dot(day.change, day.change)), state)):
            if 0 < size < math.inf:
                self._logs[row, day.number - self._kick_day - 1] = self._log_scale + math.log(size)
        if 0 < state < math.inf and not 1e-10 < state < 1e10:
            self._log_scale += math.log(state)
            for part in directions:
                part /= state

    def exponent(self, period: int = 1) -> Exponent | None:
        """The estimate, or None if no change of flow could be seen for long enough."""
        flow, state = self._logs
        seen = np.isfinite(state) & (flow > state + self._rounding)
        if not seen.any():
            return None
        visibility = np.subtract(flow, state, out=np.full_like(flow, -np.inf), where=seen)
        usable = np.flatnonzero(visibility > visibility.max() + _LOG_RESOLUTION)[-1] + 1
        # Flow may be all but frozen for days on end, so compare the peaks of whole batches.
        length = max(usable // _BATCHES // period, 1) * period
        first = usable % length
        batches = flow[first:usable].reshape(-1, length)
        days = np.arange(first, usable, length) + batches.argmax(axis=1)
        days = days[len(days) // 6 :]
        days = days[seen[days]]
        if len(days) < 2:
            return None
        span = int(days[-1] - days[0])
        value = float(flow[days[-1]] - flow[days[0]]) / span
        misfit = np.diff(flow[days]) - value * np.diff(days)
        error = math.sqrt(dot(misfit, misfit) * len(misfit) / max(len(misfit) - 1, 1)) / span
        return Exponent(value, error if len(misfit) > 1 else math.inf, span)
