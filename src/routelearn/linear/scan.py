"""The search over rates, for a rest point or a gain that changes with the rate."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.numerics.arnoldi import NEUTRAL_RADIUS
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.numerics.roots import positive_ranges
from routelearn.runtime.progress import report_progress

NO_RESPONSE = -30.0
"""The `Growth.excess` where no flow answers at all."""

SMOOTH, BY_DIFFERENCES = 1e-7, 1e-5
"""The tolerances where derivatives are right to rounding, and where they are not."""

# Beyond this multiple of the usual rate, a rest point with memory loss cannot be resolved.
_HIGHEST = 1e7
# A rule of unknown response is tried from this factor below the usual rate to as far above.
_REACH = 300.0
# A rest point has arrived once the flows of its mode are this near to their limit.
_ARRIVED = 0.02
# The critical rate of a rule of unknown response is right to this part, or else undecided.
_ACCURACY = 1e-3
# A growth per radian below this is 0 but for rounding.
_NO_GROWTH = 1e-6
# At a kink, stable and unstable rates can alternate in ranges of about this logarithm.
_GRAIN_AT_KINK = 0.04


class Growth(NamedTuple):
    """At one rate: a logarithm that is positive where the rest point repels, and the mode."""

    excess: float
    weights: Floats
    flow: Floats
    exponent: complex = math.pi * 1j
    """The logarithm of the mode's multiplier."""
    has_kink: bool = False


class Scan:
    """Finds all ranges of rates at which the rest point repels.

    Parameters
    ----------
    growth_at
        From a rate, and a hint that it gave for a nearby one: the `Growth`, and a hint.
    usual
        A rate of the right size.
    exact
        Whether the excess is that of a declared response, and not a `Mode.growth`.
    tolerance
        The relative error that the ends of a range may have.
    limit
        The flows that the rest point tends to at high rates, if they are known.
    """

    def __init__(
        self,
        growth_at: Callable[[float, Any], tuple[Growth, Any]],
        usual: float,
        exact: bool,
        tolerance: float,
        limit: Floats | None,
    ) -> None:
        self._growth_at, self._usual, self._exact, self._limit = growth_at, usual, exact, limit
        self._tolerance = tolerance
        self._beyond = 0.0 if exact else 10 * tolerance if tolerance <= SMOOTH else _ACCURACY
        self._found: dict[float, Growth] = {}
        self._hints: dict[float, Any] = {}
        self._ceiling = usual * (_HIGHEST if exact else _REACH)
        self.highest = 0.0
        """The rate at which the scan ended."""

    def growth(self, rate: float) -> Growth:
        """The growth at that `rate`."""
        if rate not in self._found:
            # Only the nearest hints are worth their memory.
            near = sorted(self._hints, key=lambda known: abs(math.log(known / rate)))[:6]
            self._hints = {known: self._hints[known] for known in near}
            hint = self._hints[near[0]] if near and 0.1 < near[0] / rate < 10 else None
            self._found[rate], self._hints[rate] = self._growth_at(rate, hint)
            report_progress("Rates", len(self._found), len(self._found) + 5)
        return self._found[rate]

    def ranges(self, whole: bool = True) -> list[tuple[float, float | None]]:
        """The ranges, of which the last ends in None if it is open; or not `whole`, their start."""
        lowest = self._lowest()
        grain = _GRAIN_AT_KINK if self.growth(lowest).has_kink else math.inf
        search = partial(
            positive_ranges,
            lambda rate: self.growth(rate).excess,
            lowest,
            lambda rate, excess: self._is_last(rate, excess) or (excess > 0 and not whole),
            self._tolerance,
            grain,
        )
        try:
            found = search()
        except TargetMissed as error:
            # What holds up to the last rest point that could be found still holds.
            repelled = any(growth.excess > 0 for growth in self._found.values())
            if self.highest < self._usual and not repelled:
                raise
            if not (self._exact or repelled):
                # Part steps stop finding a rest point just before a slow wave leaves it.
                known = f"Below the rate {self.highest:.3g} the rest point attracts nearby days."
                raise TargetMissed(f"{known} {error}") from error
            self._ceiling = self.highest
            found = search()
        report_progress("Rates", 1, 1)
        return found

    def mode_of_every_rate(self, rate: float) -> Growth | None:
        """The mode that is first seen to grow at that `rate`, if it also grows at all lower ones.

        Such a mode changes in proportion to the rate, and its growth per radian tends to a limit.
        """
        if self._exact or abs(self.growth(rate * (1 + _ACCURACY)).exponent) > 2 * NEUTRAL_RADIUS:
            return None
        slow, faster = self.growth(3 * rate), self.growth(9 * rate)
        in_proportion = abs(faster.exponent - 3 * slow.exponent) < 0.01 * abs(faster.exponent)
        limit = (3 * slow.excess - faster.excess) / 2
        return slow if in_proportion and slow.excess > 0 and limit > -_NO_GROWTH else None

    def onset(self, rate: float) -> Growth:
        """The mode that begins to grow at that `rate`."""
        found = self.growth(rate * (1 + self._beyond))
        if abs(found.exponent) < 2 * NEUTRAL_RADIUS:
            # It has only now come out of the blur, and may have grown at much lower rates.
            raise TargetMissed(
                f"At rate {rate:.4g} the rest point repels, too slowly to tell where that begins."
            )
        return found

    def _lowest(self) -> float:
        """A rate below which nothing happens any more."""
        rate = self._usual / (8 if self._exact else _REACH)
        for _ in range(24):
            excess = self.growth(rate).excess
            if excess < 0 and (not self._exact or self._is_proportional(rate, excess)):
                return rate
            rate /= 6
        raise TargetMissed(f"The rest point repels at every rate tried, down to {rate:.3g}.")

    def _is_proportional(self, rate: float, excess: float) -> bool:
        """Whether the rest point stands still below `rate`, so that the gain is in proportion."""
        if excess <= NO_RESPONSE:
            return self.growth(rate / 1e9).excess <= NO_RESPONSE
        return excess < -1 and abs(excess - self.growth(rate / 6).excess - math.log(6)) < 0.3

    def _is_last(self, rate: float, excess: float) -> bool:
        self.highest = rate
        if excess >= -NO_RESPONSE or rate >= self._ceiling:
            return True
        below = max((known for known in self._found if known < rate * 0.9), default=None)
        if excess < 0.7 or below is None:
            return False
        # It repels for good once the rest point has arrived, and the gain only grows.
        now, before = self.growth(rate), self.growth(below)
        limit = before.flow if self._limit is None else self._limit
        moving = dot(now.weights, np.abs(now.flow - limit) / (now.flow + limit + 1e-300))
        rising = (excess - before.excess) / math.log(rate / below)
        return moving < _ARRIVED and rising > (0.8 if self._exact else 0.3)
