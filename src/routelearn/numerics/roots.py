"""Find where a costly function of a positive number changes sign."""

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq


def upward_crossing(
    function: Callable[[float], float], start: float, reach: float, tolerance: float
) -> float | None:
    """Where `function` rises through 0, searching outwards from `start` on a log scale.

    Returns None if there is no crossing within a factor of `reach`. `tolerance` is relative.
    """
    at = cache(lambda log: function(start * math.exp(log)))
    below = at(0.0) < 0
    near, step = 0.0, math.log(1.2) * (1 if below else -1)
    while abs(near) < math.log(reach):
        if (at(near + step) < 0) != below:
            return start * math.exp(brentq(at, near, near + step, xtol=tolerance))
        near += step
        step = math.copysign(min(1.5 * abs(step), math.log(4)), step)
    return None
