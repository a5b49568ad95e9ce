"""How near to the equilibrium the days of a long run were: a histogram of their potential."""

import math
from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage
from routelearn.runtime.steps import Runs, step

# The bins end at every number of three digits, over these powers of ten.
_LOWEST, _HIGHEST, _PER_DECADE = -16, 4, 900


def bin_ends() -> Floats:
    """The upper end of each bin. The last is infinite."""
    decades = 10.0 ** np.arange(_LOWEST - 2, _HIGHEST - 2)
    return np.r_[np.outer(decades, np.arange(100, 1000)).ravel() * (1 - 1e-12), np.inf]


class Density(Observer):
    """Sums the rates of one run's days by how far the potential was above its least."""

    def __init__(self, days: Days) -> None:
        self._least, self._rate = days.rests.equilibrium.potential, np.ones(1)
        self.weights = np.zeros(len(bin_ends()))

    def stages(self, days: Days) -> list[Stage]:
        count = _count(days.supply.potential[0], self._least, self._rate, self.weights)
        return [*days.model.schedule.scaling(np.ones(1), self._rate), count]

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"weights": self.weights}


@step
def _count(potential: Runs, least: float, rate: Runs, weights: Floats) -> None:
    gap = (potential - least) / (least if least else 1.0)
    decade, power, index = 0, 10.0**_HIGHEST, len(weights) - 1
    if gap < power:
        for decade in range(_HIGHEST - _LOWEST - 1, -1, -1):  # noqa: B007
            power *= 0.1
            if gap >= power:
                break
        index = max(_PER_DECADE * decade + math.ceil(100 * gap / power) - 100, 0)
    weights[index] += rate
