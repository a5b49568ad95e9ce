"""The outcome of a few days on which each vehicle's route is known.

Such a series is too short for an exponent. But vehicles that change route each on their own give a
count a variance that is known, so any more than that shows that they move together.
"""

from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.simulation.outcome import COHERENT, Outcome, Trace, find_period

FEWEST_DAYS = 4
# Vehicles move together if a count has this many times the variance of independent choices.
_TOGETHER = 4.0
# A count that moves by fewer vehicles, or by a smaller part of itself, is of no account.
_FEWEST_VEHICLES, _LEAST_PART = 3.0, 0.02
# Of many counts, a few move together by chance. They matter from this part of all variance on.
_LEAST_VARIANCE = 0.1
# A motion is a drift if a smooth trend has this part of its variance.
_DRIFT = 0.8


class Judged(NamedTuple):
    """The `period` is in days. `swing` is each count's deviation, if its vehicles move as one."""

    outcome: Outcome
    period: int | None
    swing: Floats


def judge_counts(counts: Floats, independent: Floats) -> Judged:
    """From `counts` by (day, place), and each one's variance were all vehicles `independent`."""
    days, none = len(counts), np.zeros(counts.shape[1])
    if days < FEWEST_DAYS:
        return Judged(Outcome.UNDECIDED, None, none)
    if not independent.any():
        return Judged(Outcome.CONVERGED, None, none)
    variance, mean = counts.var(axis=0), counts.mean(axis=0)
    # With few days, a variance is itself uncertain.
    together = variance > _TOGETHER * (1 + FEWEST_DAYS / days) * independent
    together &= variance > np.maximum(_FEWEST_VEHICLES, _LEAST_PART * mean) ** 2
    if variance[together].sum() <= _LEAST_VARIANCE * variance.sum():
        return Judged(Outcome.FLUCTUATING, None, none)
    motion, swing = (counts - mean)[:, together], np.sqrt(variance * together)
    trend = np.polynomial.legendre.legvander(np.linspace(-1, 1, days), 1)
    left = motion - trend @ np.linalg.lstsq(trend, motion)[0]
    if np.sum(left**2) < (1 - _DRIFT) * np.sum(motion**2) + days * independent[together].sum():
        return Judged(Outcome.SETTLING, None, swing)
    if period := find_period(Trace(motion / mean.max(), np.zeros(days), 1.0)):
        return Judged(Outcome.PERIODIC, period, swing)
    # Under noise, a cycle shows in the lag after which the days are most alike.
    for lag in range(2, days // 2 + 1):
        if np.mean(left[lag:] * left[:-lag]) > COHERENT * np.mean(left**2) and any(
            np.mean(left[part:] * left[:-part]) < 0 for part in range(1, lag)
        ):
            return Judged(Outcome.OSCILLATING, lag, swing)
    return Judged(Outcome.OSCILLATING, None, swing)
