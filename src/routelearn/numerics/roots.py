"""Find where a costly function of a positive number changes sign."""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise

# Steps of a scan, in the logarithm: a range that is narrower still shows as a peak.
_SHORTEST_STEP, _LONGEST_STEP = 0.25, 1.6


def upward_crossing(
    function: Callable[[float], float],
    start: float,
    reach: float,
    tolerance: float,
    first_factor: float = 1.2,
) -> float | None:
    """Where `function` rises through 0, searching outwards from `start` on a log scale.

    Returns None if there is no crossing within a factor of `reach`. `tolerance` is relative.
    """
    from scipy.optimize import brentq  # It takes a while to import.

    at = cache(lambda log: function(start * math.exp(log)))
    below = at(0.0) < 0
    near, step = 0.0, math.log(first_factor) * (1 if below else -1)
    while abs(near) < math.log(reach):
        if (at(near + step) < 0) != below:
            return start * math.exp(brentq(at, near, near + step, xtol=tolerance))
        near += step
        step = math.copysign(min(1.5 * abs(step), math.log(4)), step)
    return None


def positive_ranges(
    function: Callable[[float], float],
    lowest: float,
    is_last: Callable[[float, float], bool],
    tolerance: float,
    grain: float = math.inf,
) -> list[tuple[float, float | None]]:
    """The ranges above `lowest` on which `function`, a smooth logarithm, is positive.

    The scan ends at the first point where ``is_last(point, value)``. A range that is still open
    there has the end None. One that is not smooth is tried at every `grain` where its sign changes.
    """
    from scipy.optimize import brentq, minimize_scalar

    at = cache(lambda log: function(math.exp(log)))
    logs = [math.log(lowest)]
    while not is_last(math.exp(logs[-1]), at(logs[-1])):
        logs.append(logs[-1] + min(max(abs(at(logs[-1])) / 2.5, _SHORTEST_STEP), _LONGEST_STEP))
    for before, middle, after in list(zip(logs, logs[1:], logs[2:], strict=False)):
        sign = math.copysign(1.0, at(middle))
        size, neighbours = sign * at(middle), sorted((sign * at(before), sign * at(after)))
        if size < neighbours[0] and size < neighbours[1] - size:
            bounds, options = (before, after), {"xatol": 1e-3}
            nearest = minimize_scalar(
                lambda log, sign=sign: sign * at(log), None, bounds, options=options
            )
            logs.append(float(nearest.x))
    for low, high in list(pairwise(sorted(logs))):
        if (at(low) > 0) != (at(high) > 0):
            logs += [low + grain * step for step in range(1, int((high - low) / grain))]
    ends: list[float | None] = [lowest] if at(logs[0]) > 0 else []
    for low, high in pairwise(sorted(logs)):
        if (at(low) > 0) != (at(high) > 0):
            ends.append(math.exp(brentq(at, low, high, xtol=tolerance)))
    return list(zip(ends[::2], [*ends[1::2], None], strict=False))  # type: ignore[arg-type]
