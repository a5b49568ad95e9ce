"""What a run came to, judged from its second half."""

from enum import StrEnum

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.simulation.lyapunov import Exponent

CONVERGED_GAP = 1e-8
LONGEST_PERIOD = 64

# Daily movement below this, relative to the flows, is rounding.
_STILL = 1e-10
_REPEATS_WITHIN = 1e-3
_FEWEST_DAYS_OF_CHAOS = 100


class Outcome(StrEnum):
    """What a run came to. It compares equal to its name."""

    CONVERGED = "converged"
    """The whole network's relative gap is at most 1e-8, and no small change is growing."""
    STATIONARY = "stationary"
    """At rest away from the equilibrium, as with memory loss or too few routes."""
    SETTLING = "settling"
    """Still on its way: the daily changes shrink, or the potential falls without oscillation."""
    PERIODIC = "periodic"
    """The flows repeat after 2 to 64 days, with a steady amplitude."""
    CHAOTIC = "chaotic"
    """A steady oscillation whose Lyapunov exponent is positive beyond its error bar."""
    UNDECIDED = "undecided"
    """None of these is clear. A longer run may tell."""

    def __repr__(self) -> str:
        return repr(self.value)


def is_still(trace: Floats) -> bool:
    """Whether the flows of `trace`, a row per day in units of their size, have stopped moving."""
    return _mismatch(trace[-2:], 1) <= _STILL


def find_period(trace: Floats, link_swing: float) -> int | None:
    """The period of the end of `trace`, if it has one.

    `link_swing` is the largest relative change of any link's flow on the last day.
    """
    tail = trace[len(trace) // 2 :]
    swing = _mismatch(tail, 1)
    if swing <= _STILL:
        return None
    for period in range(2, min(LONGEST_PERIOD, len(tail) // 4) + 1):
        if _mismatch(tail, period) > _REPEATS_WITHIN * swing:
            continue
        # What sets this period apart from its divisors must not be dying away, or growing.
        divisor = min(
            (d for d in range(1, period) if period % d == 0), key=lambda d: _mismatch(tail, d)
        )
        # Motion on a torus comes close to repeating too, if the period may be long.
        if period * _mismatch(tail, period) > 0.02 * _mismatch(tail, divisor):
            continue
        whole = len(tail) // 2 // period * period - period + divisor
        early, late = _mismatch(tail[:whole], divisor), _mismatch(tail[-whole:], divisor)
        # At the threshold itself an oscillation dies as slowly as the square of its size.
        return period if abs(late - early) <= min(0.01, link_swing**2) * late else None
    return None


def judge(
    trace: Floats,
    potential: Floats,
    gap: float,
    has_stopped_learning: bool,
    period: int | None,
    exponent: Exponent | None,
) -> Outcome:
    """The outcome, from the second half's `trace` and `potential` and the last day's `gap`.

    `has_stopped_learning` tells rest from a slow passage, on which the scores still move.
    """
    if len(trace) < 6:
        return Outcome.CONVERGED if gap <= CONVERGED_GAP else Outcome.UNDECIDED
    first, second, third = (_mismatch(part, 1) for part in np.array_split(trace, 3))
    still = is_still(trace)
    # On a smooth path two days go twice as far as one; in an oscillation they come back.
    smooth = _mismatch(trace, 2) > 1.5 * _mismatch(trace, 1)
    if gap <= CONVERGED_GAP and (still or smooth or third <= second):
        # A symmetric start can lead right onto an equilibrium that repels.
        return Outcome.UNDECIDED if exponent is not None and exponent.repels else Outcome.CONVERGED
    if still and has_stopped_learning:
        return Outcome.STATIONARY
    grows = exponent is not None and exponent.positive
    if period is not None:
        return Outcome.PERIODIC
    if grows and not smooth and len(trace) >= _FEWEST_DAYS_OF_CHAOS:
        steady = max(first, second, third) < 3 * min(first, second, third)
        return Outcome.CHAOTIC if steady else Outcome.UNDECIDED
    # The way down to a cycle shrinks too, but ever more slowly.
    shrinks = (
        0 < third < 0.95 * second and third / second < (second / max(first, second)) ** 0.6 < 1
    )
    descends = smooth and potential[-1] < potential[0] - 1e-14 * abs(potential[0])
    return Outcome.SETTLING if shrinks or descends else Outcome.UNDECIDED


def _mismatch(trace: Floats, lag: int) -> float:
    """The root mean square of the change over `lag` days."""
    if len(trace) <= lag:
        return 0.0
    return float(np.sqrt(np.mean((trace[lag:] - trace[:-lag]) ** 2)))
