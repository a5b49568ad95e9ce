"""Follow a cycle along the rate, by pseudo-arclength, and locate where its stability changes."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import length
from routelearn.orbits.shooting import Point, Shooting
from routelearn.runtime.progress import report_progress

# Steps are measured in the logarithm of the rate and in the relative change of the flows.
_LONGEST_STEP, _SHORTEST_STEP, _MOST_STEPS = 0.03, 1e-6, 1000
# A multiplier is real below this angle, and outside the unit circle beyond this distance.
_REAL, _OUTSIDE = 1e-4, 1e-9
_STRAIGHT = 0.9


class Bifurcation(NamedTuple):
    """Where a cycle gains or loses an unstable direction.

    Attributes
    ----------
    rate, kind
        "flip" for a doubling or halving of the period, "fold" where two cycles meet, or
        "neimark-sacker" for a torus.
    """

    rate: float
    kind: str


class Step(NamedTuple):
    point: Point
    multipliers: NDArray[np.complex128]

    @property
    def unstable(self) -> int:
        return int((np.abs(self.multipliers) > 1 + _OUTSIDE).sum())


class _Lost(Exception):
    pass


def followed(shooting: Shooting, first: Point, to: float) -> tuple[list[Step], list[Bifurcation]]:
    """The steps until the branch reaches the rate `to`, turns back past its `first`, or ends."""
    steps, found = [Step(first, shooting.multipliers(first))], list[Bifurcation]()
    goal, scale = math.log(to), length(first.flows.ravel())
    low, high = sorted((first.log_rate, goal))
    size, direction = _LONGEST_STEP / 4, np.r_[0 * first.flows.ravel(), goal - first.log_rate]
    while low < high and len(steps) < _MOST_STEPS and size > _SHORTEST_STEP:
        last = steps[-1]
        report_progress("Branch", abs(last.point.log_rate - first.log_rate), high - low)
        by_state, by_flows = shooting.by_rate(last.point)
        tangent = np.r_[by_flows / scale, 1.0]
        speed = math.copysign(1 / length(tangent), tangent @ direction)
        direction = speed * tangent

        @cache
        def ahead(
            distance: float, last: Step = last, way: tuple = (speed * by_state, direction)
        ) -> Step:
            state, log_rate = last.point.state, last.point.log_rate
            guess = shooting.point(state + distance * way[0], log_rate + distance * way[1][-1])
            if not (point := shooting.solved(guess, (way[1][:-1] / scale, way[1][-1]))):
                raise _Lost
            return Step(point, shooting.multipliers(point))

        try:
            while True:
                new = ahead(size)
                chord = np.r_[(new.point.flows - last.point.flows).ravel() / scale, 0.0]
                chord[-1] = new.point.log_rate - last.point.log_rate
                if chord @ direction > _STRAIGHT * length(chord) and _is_plain(last, new):
                    break
                if (size := size / 2) < _SHORTEST_STEP:
                    raise _Lost
            if _doubling(shooting, last.point) @ _doubling(shooting, new.point) < 0:
                return steps, found + _birth(shooting, last.point, new.point, direction[-1])
            if new.unstable != last.unstable:
                crossing = _crossing(ahead, size, last, new)
                found += [crossing] * bool(low <= math.log(crossing.rate) <= high)
        except _Lost:
            size /= 4
            continue
        if not low <= new.point.log_rate <= high:
            end = min(max(new.point.log_rate, low), high)
            part = (end - last.point.log_rate) / (new.point.log_rate - last.point.log_rate)
            state = last.point.state + part * (new.point.state - last.point.state)
            point = shooting.solved(shooting.point(state, end))
            return steps + ([Step(point, shooting.multipliers(point))] if point else []), found
        steps.append(new)
        size = min(1.5 * size, _LONGEST_STEP)
    return steps, found


def _is_plain(last: Step, new: Step) -> bool:
    """Whether at most one mode has crossed. Modes that cross together for good are let through."""
    close = abs(new.point.log_rate - last.point.log_rate) < 100 * _SHORTEST_STEP
    count = abs(new.unstable - last.unstable)
    crossed = max(last, new, key=lambda step: step.unstable)
    return (
        close
        or count < 2
        or (count == 2 and abs(crossed.multipliers[crossed.unstable - 1].imag) > 0)
    )


def _crossing(ahead: Callable[[float], Step], size: float, last: Step, new: Step) -> Bifurcation:
    from scipy.optimize import brentq

    index = min(last.unstable, new.unstable)

    def multiplier(distance: float) -> complex:
        return complex(np.r_[(ahead(distance) if distance else last).multipliers, 0.0][index])

    distance = brentq(lambda at: abs(multiplier(at)) - 1 - _OUTSIDE, 0, size, xtol=1e-11)
    angle = abs(np.angle(multiplier(distance)))
    kind = "fold" if angle < _REAL else "flip" if angle > math.pi - _REAL else "neimark-sacker"
    return Bifurcation(math.exp((ahead(distance) if distance else last).point.log_rate), kind)


def _doubling(shooting: Shooting, point: Point) -> Floats:
    """What sets a cycle apart from one of half its period. It changes sign where they meet."""
    if shooting.period % 2:
        return np.ones(1)
    return np.subtract(*np.split(point.flows, 2)).ravel()


def _birth(shooting: Shooting, before: Point, after: Point, heading: float) -> list[Bifurcation]:
    """The flip of the cycle of half the period, through which the branch has just passed."""
    half, back = Shooting(shooting.day, shooting.period // 2), math.copysign(1e-3, heading)
    start = half.solved(half.point((before.state + after.state) / 2, before.log_rate - back))
    if start is None:
        return []
    beyond = math.exp(before.log_rate + math.copysign(_LONGEST_STEP, heading))
    return [one for one in followed(half, start, beyond)[1] if one.kind == "flip"][:1]
