"""When an estimated Lyapunov exponent counts as positive, on networks and on two links alike."""

import math
from typing import NamedTuple

# Chaos needs an exponent this many standard errors above 0, which has stretched a change so far.
_ERRORS_FOR_CHAOS, _LEAST_STRETCH = 3, 1000
# Beside a repelling orbit growth is this steady, and shows before it has stretched that far.
_ERRORS_IF_STEADY = 10
# Growth per day below this is within the drift of a network's slowest modes.
_SLOWEST_GROWTH = 1e-3


class Exponent(NamedTuple):
    """An estimate per day, its standard error, and the number of days behind it."""

    value: float
    error: float
    days: int

    @property
    def positive(self) -> bool:
        """Whether the growth is clear enough to call a steady motion chaotic."""
        stretches = self.value * self.days > math.log(_LEAST_STRETCH)
        return stretches and self.value > _ERRORS_FOR_CHAOS * self.error

    @property
    def unstable(self) -> bool:
        """Whether small changes grow, as in chaos or as beside a repelling orbit."""
        return self.positive or self.value > _ERRORS_IF_STEADY * self.error + _SLOWEST_GROWTH
