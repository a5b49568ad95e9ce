"""What a run came to, judged from its second half."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.exponent import Exponent

CONVERGED_GAP = 1e-8
LONGEST_PERIOD = 64

# Daily movement below this, relative to the flows, is rounding.
STILL = 1e-10
# With more movement than this, a small gap only shows that some unavoidable link is very dear.
_CALM = 1e-5
# The potential moves by less than this part through rounding alone.
_POTENTIAL_ROUNDING = 1e-14
# Three spans of two days are the least in which a trend can be seen.
_FEWEST_FOR_TREND = 6
# On a smooth path two days go twice as far as one, and where days alternate they come back.
_SMOOTH_TWO_DAYS = 1.5
# A motion dies down if it falls to this part from the second third of the days to the last.
_SHRINKS = 0.95
# On the way to rest each such ratio equals the one before; on the way to a cycle it nears 1. The
# later must be below this power of the earlier.
_KEEPS_SHRINKING = 0.6
# A cycle repeats to this part of its swing. Lags that do so on the last day to that factor more are
# worth trying.
_REPEATS_WITHIN, _CANDIDATE_LAG = 1e-3, 10
# Motion on a torus nearly repeats too. A cycle's mismatch, times its period, is below this part of
# the mismatch after any divisor of the period.
_BETTER_THAN_DIVISORS = 0.02
# A cycle keeps its size to this part: routes that it has made attractive come in only slowly.
_STEADY_CYCLE = 0.05
# Motion that never repeats has only its steady size to tell it from a transient.
_STEADY_TORUS = 0.01
# Irregular motion is steady if its size changes by less than these factors: in chaos, and under
# chance or in what is left of a torus after each near return.
_STEADY_CHAOS, _STEADY_NOISE = 3.0, 2.0
# Irregular motion needs this many days to be told from a transient.
_FEWEST_DAYS = 100
# On a torus a small change neither grows nor shrinks by more than this factor.
_BOUNDED = 30.0
# Noise around a stable rest point forgets the phase of its alternation within this many days.
_PHASE_DAYS = 100
# An alternation that keeps its phase has more than this part of the variance; noise has less.
COHERENT = 0.5


class Outcome(StrEnum):
    """What a run came to. It compares equal to its name."""

    CONVERGED = "converged"
    """The whole network's relative gap is at most 1e-8, and no small change is growing."""
    STATIONARY = "stationary"
    """At rest away from the equilibrium, as with memory loss or too few routes."""
    SETTLING = "settling"
    """Still on its way: the daily changes shrink, or the potential moves steadily one way."""
    PERIODIC = "periodic"
    """The flows repeat after 2 to 64 days, with a steady amplitude."""
    QUASI_PERIODIC = "quasi-periodic"
    """A steady oscillation that never quite repeats, and neither spreads nor damps a change."""
    CHAOTIC = "chaotic"
    """A steady oscillation whose Lyapunov exponent is positive beyond its error bar."""
    FLUCTUATING = "fluctuating"
    """With chance: noise around a stable rest point."""
    OSCILLATING = "oscillating"
    """With chance: an oscillation of the traffic's own, which would go on without the noise."""
    UNDECIDED = "undecided"
    """None of these is clear. A longer run may tell."""

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def settles(self) -> bool:
        """Whether the traffic is at rest, or on its way there."""
        return self in (Outcome.CONVERGED, Outcome.STATIONARY, Outcome.SETTLING)

    @property
    def swings(self) -> bool:
        """Whether the traffic oscillates for good, of its own accord."""
        return not self.settles and self not in (Outcome.FLUCTUATING, Outcome.UNDECIDED)


STORED_OUTCOMES = (
    *("converged", "stationary", "settling", "periodic", "chaotic", "undecided", "failed"),
    *("quasi-periodic", "fluctuating", "oscillating"),
)
"""Checkpoints hold positions in this list, so add to its end only. A sweep's point can fail."""


class Trace(NamedTuple):
    """The second half of a run, or its end.

    Attributes
    ----------
    flows, potential
        A row per day of projections of the flows, in units of their size; and the potential.
    link_swing
        The largest relative change of any link's flow on the last day.
    rounding
        The daily movement that rounding alone can cause.
    """

    flows: Floats
    potential: Floats
    link_swing: float
    rounding: float = STILL

    @property
    def still(self) -> bool:
        """Whether the flows have stopped moving."""
        return _mismatch(self.flows[-2:], 1) <= self.rounding

    def steady(self, early: float, late: float, within: float) -> bool:
        """Whether two sizes of an oscillation agree to `within` that part."""
        # At the threshold itself an oscillation dies as slowly as the square of its size.
        return abs(late - early) <= min(within, self.link_swing**2) * late


def find_period(trace: Trace) -> int | None:
    """The period of the end of `trace`, if it has one."""
    tail = trace.flows[len(trace.flows) // 2 :]
    swing = _mismatch(tail, 1)
    if swing <= trace.rounding:
        return None
    for period in _returns(tail, min(LONGEST_PERIOD, len(tail) // 4), swing):
        # What sets this period apart from its divisors must not be dying away, or growing.
        apart, divisor = min((_mismatch(tail, d), d) for d in range(1, period) if period % d == 0)
        if period * _mismatch(tail, period) > _BETTER_THAN_DIVISORS * apart:
            continue
        whole = len(tail) // 2 // period * period - period + divisor
        early, late = _mismatch(tail[:whole], divisor), _mismatch(tail[-whole:], divisor)
        return period if trace.steady(early, late, _STEADY_CYCLE) else None
    return None


def judge(
    trace: Trace, gap: float, stopped: bool, period: int | None, exponent: Exponent | None
) -> Outcome:
    """The outcome of a run without chance, from its `trace` and the last day's `gap`.

    Whether learning has `stopped` tells rest from a slow passage, on which the scores still move.
    """
    flows = trace.flows
    if len(flows) < _FEWEST_FOR_TREND:
        return Outcome.CONVERGED if gap <= CONVERGED_GAP else Outcome.UNDECIDED
    part = len(flows) // 3
    first, second, third = (_mismatch(flows[n * part : (n + 1) * part], 1) for n in range(3))
    smooth = _mismatch(flows, 2) > _SMOOTH_TWO_DAYS * _mismatch(flows, 1)
    unstable = exponent is not None and exponent.unstable
    calm = trace.still or (_mismatch(flows[-3:], 1) <= _CALM and (smooth or third <= second))
    # A symmetric start can lead right onto a rest point that repels.
    if gap <= CONVERGED_GAP and calm:
        return Outcome.UNDECIDED if unstable else Outcome.CONVERGED
    if trace.still and stopped:
        return Outcome.UNDECIDED if unstable else Outcome.STATIONARY
    if period is not None:
        return Outcome.PERIODIC
    rises, noise = np.diff(trace.potential), _POTENTIAL_ROUNDING * abs(trace.potential[0])
    one_way = smooth and abs(rises.sum()) > noise and min(rises.max(), -rises.min()) <= noise
    if len(flows) >= _FEWEST_DAYS and not one_way and third > trace.rounding:
        if exponent is not None and exponent.positive:
            steady = max(first, second, third) < _STEADY_CHAOS * min(first, second, third)
            # Beside a kink, a motion can be irregular at every scale on its way to rest.
            steady &= trace.link_swing > _CALM
            return Outcome.CHAOTIC if steady else Outcome.UNDECIDED
        if exponent is not None and _is_torus(trace, exponent):
            return Outcome.QUASI_PERIODIC
    return (
        Outcome.SETTLING if one_way or _decays_to_rest(first, second, third) else Outcome.UNDECIDED
    )


def _decays_to_rest(first: float, second: float, third: float) -> bool:
    """Whether these three sizes of a motion fall geometrically, and not towards that of a cycle."""
    if not 0 < third < _SHRINKS * second < _SHRINKS * first:
        return False
    return third / second < (second / first) ** _KEEPS_SHRINKING


def judge_chance(trace: Trace, exponent: Exponent | None) -> Outcome:
    """The outcome of a run with chance, by the exponent along its own noise and its alternation."""
    steps = np.diff(trace.flows, axis=0)
    blocks = len(steps) // _PHASE_DAYS
    if blocks < 2:
        return Outcome.UNDECIDED
    if exponent is not None and exponent.unstable:
        return Outcome.OSCILLATING
    early, late = (_mismatch(half, 1) for half in np.array_split(trace.flows, 2))
    if max(early, late) > _STEADY_NOISE * min(early, late):
        return Outcome.SETTLING if late < early else Outcome.UNDECIDED
    # The strongest single frequency of each block. Noise spreads its variance over many.
    power = np.abs(
        np.fft.fft(steps[-blocks * _PHASE_DAYS :].reshape(blocks, _PHASE_DAYS, -1), axis=1)
    )
    power = np.square(power).sum(axis=2)
    power = power + np.roll(power[:, ::-1], 1, axis=1) * (
        np.arange(_PHASE_DAYS) % (_PHASE_DAYS // 2) > 0
    )
    total = power[:, : _PHASE_DAYS // 2 + 1].mean(axis=0)
    return Outcome.OSCILLATING if total.max() > COHERENT * total.sum() else Outcome.FLUCTUATING


def _is_torus(trace: Trace, exponent: Exponent) -> bool:
    flows = trace.flows
    if abs(exponent.value) * exponent.days > math.log(_BOUNDED):
        return False
    if _returns(flows, len(flows) // 2, _REPEATS_WITHIN * _mismatch(flows, 1)):
        return False
    if not trace.steady(*_sizes(np.diff(flows, axis=0)), _STEADY_TORUS):
        return False
    # Near a cycle, what is left after each return must go round too, and not fade. Its
    # daily change leaves out the slow drift of a large network.
    lag = min(
        range(2, min(LONGEST_PERIOD, len(flows) // 8) + 1), key=lambda days: _mismatch(flows, days)
    )
    left = np.diff(flows[lag:] - flows[:-lag], axis=0)
    early, late = _sizes(left)
    is_steady = max(early, late) < _STEADY_NOISE * min(early, late)
    return is_steady and _STEADY_NOISE * late > _REPEATS_WITHIN * _mismatch(flows, 1)


def _sizes(values: Floats) -> tuple[float, float]:
    """The root mean square of each half, under a window that hides where it was cut."""
    half = len(values) // 2
    window, squares = np.hanning(half), np.mean(values**2, axis=1)
    early, late = (
        math.sqrt(values @ window / window.sum()) for values in (squares[:half], squares[-half:])
    )
    return early, late


def _returns(flows: Floats, longest: int, swing: float) -> list[int]:
    """The lags from 2 to `longest` after which `flows` repeat, for a motion of that `swing`."""
    apart = np.abs(flows[-1 - longest : -2] - flows[-1]).max(axis=1, initial=0.0)[::-1]
    lags = (2 + np.flatnonzero(apart <= _CANDIDATE_LAG * _REPEATS_WITHIN * swing)).tolist()
    return [lag for lag in lags if _mismatch(flows, lag) <= _REPEATS_WITHIN * swing]


def _mismatch(flows: Floats, lag: int) -> float:
    """The root mean square of the change over `lag` days."""
    if len(flows) <= lag:
        return 0.0
    change = flows[lag:] - flows[:-lag]
    return math.sqrt(np.einsum("ij,ij", change, change) / change.size)
