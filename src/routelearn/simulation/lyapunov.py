"""Lyapunov exponents, from the growth of tangent vectors.

Changes of score that move no flow neither grow nor shrink, so a vector is measured in flows.
"""

import math
from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.upkeep.base import NEVER
from routelearn.numerics.arrays import Floats
from routelearn.numerics.exponent import Exponent
from routelearn.numerics.krylov import dot
from routelearn.numerics.vectors import lanes_where, maximum, power_of_two, where
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

_MOST_DAYS = 20_000
_BATCHES = 12
# A change of flow this far below the change of state that carries it is lost in rounding.
_LOG_RESOLUTION = math.log(1e-7)
# So is one below this part of the trips, per unit of state, if it is all that there is.
_ROUNDING = 1e-14
# A vector is rescaled by this many halvings once it has grown or shrunk by as many.
_HALVINGS = 32.0
# To take more than this multiple of one vector from another would cost too many digits.
_LARGEST_MULTIPLE = 1e4
# A later vector that has been out of sight for this many days comes back only by rounding.
_LOST_DAYS = 500
# A dimension with a larger standard error says nothing about the attractor.
_DIMENSION_ERROR = 0.1


class Lyapunov(Observer):
    """Follows the tangent vectors of `days` through the later half of `length` from the `first`."""

    def __init__(self, days: Days, first: int, length: int) -> None:
        self._days, (count, _, width) = days, days.supply.flow_tangent.shape
        begin = max(length // 2 - 1, length - _MOST_DAYS - 1, 0)
        self._perturbed_on = first + begin
        # On each day: the squared size in flows, the size in the state, and the halvings so far.
        self.sizes = zeros(length - begin - 1, 3, count, width)
        self._halvings = zeros(count, width)

    def due(self, day: int) -> int:
        return self._perturbed_on if day < self._perturbed_on else NEVER

    def before(self, days: Days) -> None:
        count, links, _ = days.supply.perturbation.shape
        days.follow(count if days.day >= self._perturbed_on else 0)
        if days.day == self._perturbed_on:
            random = np.random.default_rng(days.model.seed)
            days.supply.perturbation[:] = random.normal(size=(count, links, 1))

    def stages(self, days: Days) -> list[Stage]:
        if not days.followed:
            return []
        flow_tangent, parts = days.supply.flow_tangent, days.tangent_parts().values()
        count, _, width = flow_tangent.shape
        extents, mixing = zeros(count, width), zeros(count, count, width)
        arrays = flow_tangent, extents, mixing, self._halvings, self.sizes
        return [
            *(_extend(part, extents) for part in parts),
            _measure(self._perturbed_on + 1, *arrays),
            *(_mix(mixing, part) for part in parts),
        ]

    def exponent(self, run: int, period: int = 1, vector: int = 0) -> Exponent | None:
        """The estimate, or None if no change of flow could be seen for long enough."""
        square, extent, halvings = self.sizes[:, :, vector, run].T
        rounding = _ROUNDING * self._days.model.game.demand.total
        seen = (extent > 0) & (square < np.inf) & (np.sqrt(square) > rounding * extent)
        if not seen.any():
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.where(seen, 0.5 * np.log(square), -np.inf)
            visibility = np.where(seen, size - np.log(extent), -np.inf)
        visible = np.flatnonzero(visibility > visibility.max() + _LOG_RESOLUTION)
        lost = visible[:-1][np.diff(visible) > _LOST_DAYS]
        usable = (lost[0] if vector and lost.size else visible[-1]) + 1
        return _growth(size[:usable] + math.log(2) * halvings[:usable], period)

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"sizes": self.sizes, "halvings": self._halvings} | self._days.tangent_parts()


def kaplan_yorke(spectrum: Floats, errors: Floats) -> float | None:
    """The attractor's dimension by its leading exponents; None if too few or too uncertain."""
    sums = np.cumsum(spectrum)
    for whole in np.flatnonzero(sums < 0)[:1]:
        if not whole:
            return 0.0
        part = sums[whole - 1] / -spectrum[whole]
        error = math.hypot(*errors[:whole], part * errors[whole]) / -spectrum[whole]
        return float(whole + part) if error <= _DIMENSION_ERROR else None
    return None


def _growth(logs: Floats, period: int) -> Exponent | None:
    # Flow may be all but frozen for days on end, so compare the peaks of whole batches.
    length = max(len(logs) // _BATCHES // period, 1) * period
    first = len(logs) % length
    days = np.arange(first, len(logs), length) + logs[first:].reshape(-1, length).argmax(axis=1)
    days = days[len(days) // 6 :]
    days = days[logs[days] > -np.inf]
    if len(days) < 2:
        return None
    span, peaks = int(days[-1] - days[0]), logs[days]
    value = float(peaks[-1] - peaks[0]) / span
    misfit = peaks[1:] - peaks[:-1] - value * (days[1:] - days[:-1])
    error = math.sqrt(dot(misfit, misfit) * len(misfit) / max(len(misfit) - 1, 1)) / span
    return Exponent(value, error if len(misfit) > 1 else math.inf, span)


@step
def _extend(part: Runs, extents: Runs) -> None:
    """Raise each vector's extent to its largest entry in this `part`."""
    for vector in range(len(part)):
        largest = extents[vector]
        for entry in range(part.shape[1]):
            largest = maximum(abs(part[vector, entry]), largest)
        extents[vector] = largest


@step
def _measure(
    day: int,
    first: int,
    flow_tangent: Runs,
    extents: Runs,
    mixing: Runs,
    halvings: Runs,
    sizes: Runs,
) -> None:
    """Gram and Schmidt's method on the changes of flow. `mixing` is to do the same to the state."""
    today = sizes[max(day - first, 0)]
    for vector in range(len(flow_tangent) if len(sizes) else 0):
        flows, square = flow_tangent[vector], 0.0
        for earlier in range(vector):
            overlap = 0.0
            for link in range(len(flows)):
                overlap += flows[link] * flow_tangent[earlier, link]
            multiple = where(today[0, earlier] > 0.0, overlap / today[0, earlier], 0.0)
            for link in range(len(flows)):
                flows[link] -= multiple * flow_tangent[earlier, link]
            safe = abs(multiple) * today[1, earlier] < _LARGEST_MULTIPLE * extents[vector]
            mixing[vector, earlier] = where(safe, multiple / mixing[earlier, earlier], 0.0)
        for link in range(len(flows)):
            square += flows[link] * flows[link]
        extent = extents[vector]
        today[0, vector], today[1, vector], today[2, vector] = square, extent, halvings[vector]
        small = (extent < 2.0**-_HALVINGS) & (extent > 0.0)
        shift = where(extent > 2.0**_HALVINGS, _HALVINGS, where(small, -_HALVINGS, 0.0))
        shift = where(extent > 2.0 ** (4 * _HALVINGS), 4 * _HALVINGS, shift)
        mixing[vector, vector], extents[vector] = power_of_two(-shift), 0.0
        halvings[vector] += shift


@step
def _mix(mixing: Runs, part: Runs) -> None:
    for vector in range(len(part)):
        entries = part[vector]
        for earlier in range(vector):
            for entry in range(len(entries)):
                entries[entry] -= mixing[vector, earlier] * part[earlier, entry]
        if lanes_where(abs(mixing[vector, vector] - 1.0) > 0.0):
            for entry in range(len(entries)):
                entries[entry] *= mixing[vector, vector]
