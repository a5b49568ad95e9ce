"""Newton's method for a cycle of the engine's own day, without any matrix.

Many changes of a state move no traffic, and under Hedge the scores never repeat at all. So what
must repeat is the link flows, and corrections are sought in a Krylov space that begins with the
second difference of the state from cycle to cycle, in which a steady drift has cancelled.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from routelearn.linear.day import DayMap
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import length

# Flows repeat to rounding below the first part of their size for each link, and
# may do so below the second.
_ROUNDING, _NEARLY = 1e-15, 1e-11
# Each correction is to leave this part of the mismatch. A step may raise the error by that factor,
# up to that size, and the search ends after that many steps without a gain.
_ACCURACY, _LEEWAY, _LINEAR, _PATIENCE = 0.01, 1e3, 1e-3, 6
_MOST_STEPS, _MOST_HALVINGS, _MOST_VECTORS, _VECTORS_FOR_MODES = 60, 6, 300, 80
# With habit or optimism, it takes the flows of a few days to show all of a state.
_FEWEST_DAYS_SEEN = 2
_RATE_STEP = 1e-6
# A mode is left out if it moves less than this part of the flow that others do, or if its
# multiplier is not known to this.
_LEAST_EFFECT, _UNRESOLVED, _MOST_MULTIPLIERS = 1e-6, 1e-2, 20


class Point(NamedTuple):
    """A state, at the rate exp(`log_rate`), with the `flows` of the days that follow it."""

    state: Floats
    log_rate: float
    flows: Floats
    mismatch: Floats
    """How those flows differ one period later."""
    bend: Floats
    """The second difference of the state."""

    @property
    def error(self) -> float:
        return length(self.mismatch) / length(self.flows.ravel())


class _Krylov:
    """Arnoldi's basis for the derivative of a period, and each vector's effect on the flows."""

    def __init__(self, shooting: "Shooting", point: Point, start: Floats, most: int) -> None:
        self._shooting, self._states = shooting, shooting.states(point)
        most = min(most, len(start))
        self.basis, self.projected = np.zeros((most + 1, len(start))), np.zeros((most + 1, most))
        self.effects, self.size = np.zeros((most + 1, point.flows.size)), 0
        self.basis[0] = start / (length(start) or 1.0)
        self._image, self.effects[0] = shooting.derivative(self._states, self.basis[0])

    def grow(self) -> bool:
        """Take one step, and say whether another is possible."""
        known, image = self.basis[: self.size + 1], self._image
        for _ in range(2):
            overlaps = known @ image
            self.projected[: self.size + 1, self.size] += overlaps
            image = image - overlaps @ known
        self.size += 1
        if (left := length(image)) <= 1e-12 * length(self._image):
            return False
        self.projected[self.size, self.size - 1], self.basis[self.size] = left, image / left
        self._image, self.effects[self.size] = self._shooting.derivative(self._states, image / left)
        return self.size < self.projected.shape[1]


class Shooting:
    """For cycles of that `period` of a `day`, which has one run."""

    def __init__(self, day: DayMap, period: int) -> None:
        self.day, self.period, self._seen = day, period, max(period, _FEWEST_DAYS_SEEN)

    def point(self, state: Floats, log_rate: float) -> Point:
        """Run the days from that `state`."""
        self._set_rate(log_rate)
        states, flows, period = [state], [], self.period
        for _ in range(period + self._seen):
            self.day.point = states[-1]
            states.append(self.day.tomorrow())
            flows.append(self.day.flow)
        mismatch = np.subtract(flows[period:], flows[:-period]).ravel()
        bend = states[2 * period] - 2 * states[period] + state
        return Point(state, log_rate, np.array(flows[:-period]), mismatch, bend)

    def solved(self, point: Point, across: tuple[Floats, float] | None = None) -> Point | None:
        """The cycle near that `point`, at its rate; or in the plane `across` flows and log rate."""
        best, stalled, rounding = point, 0, min(_ROUNDING * point.flows.shape[1], _NEARLY)
        for _ in range(_MOST_STEPS):
            if not best.error > rounding or stalled > _PATIENCE * (best.error > _NEARLY):
                break
            accuracy = max(_ACCURACY, 0.3 * rounding / point.error)
            change, effect = self._correction(point, point.mismatch, point.bend, accuracy)
            shift = 0.0
            if across:
                by_rate, moved = self.by_rate(point)
                shift = -float(across[0] @ effect / (across[0] @ moved + across[1]))
                change = change + shift * by_rate
            # A dying route needs long steps, after which the others are off for a while.
            allowed = max(best.error, min(_LEEWAY * best.error, _LINEAR))
            parts = 0.5 ** np.arange(_MOST_HALVINGS)
            tries = (
                self.point(point.state + p * change, point.log_rate + p * shift) for p in parts
            )
            if not (tried := next((one for one in tries if one.error < allowed), None)):
                break
            point, stalled = tried, 0 if tried.error < 0.8 * best.error else stalled + 1
            best = min(best, point, key=lambda one: one.error)
        return best if best.error <= _NEARLY else None

    def by_rate(self, point: Point) -> tuple[Floats, Floats]:
        """How the state and the flows of a cycle change with the logarithm of the rate."""
        higher, lower = (
            self.point(point.state, point.log_rate + step) for step in (_RATE_STEP, -_RATE_STEP)
        )
        direct, mismatch, bend = (
            (a - b) / (2 * _RATE_STEP) for a, b in zip(higher[2:], lower[2:], strict=True)
        )
        change, effect = self._correction(point, mismatch, bend, 1e-6)
        return change, effect + direct.ravel()

    def multipliers(self, point: Point) -> NDArray[np.complex128]:
        """The leading ones of the modes that move any traffic, the largest first."""
        self._set_rate(point.log_rate)
        self.day.point = point.state
        start = self.day(cost=np.random.default_rng(0).normal(size=point.flows.shape[1]))[0]
        for state in self.states(point)[1 : self.period]:
            self.day.point = state
            start = self.day(start)[0]
        krylov = _Krylov(self, point, start, _VECTORS_FOR_MODES)
        while krylov.grow():
            pass
        size = krylov.size
        values, vectors = np.linalg.eig(krylov.projected[:size, :size])
        strength = np.linalg.norm(vectors.T @ krylov.effects[:size], axis=1)
        kept = strength > _LEAST_EFFECT * np.linalg.norm(krylov.effects, axis=1).max()
        kept &= krylov.projected[size, size - 1] * np.abs(vectors[-1]) < _UNRESOLVED
        values = values[kept].astype(complex)
        return values[np.lexsort((-values.imag, -np.abs(values).round(12)))][:_MOST_MULTIPLIERS]

    def states(self, point: Point) -> list[Floats]:
        """Those of the days whose flows the `point` has."""
        self._set_rate(point.log_rate)
        states = [point.state]
        for _ in range(self._seen - 1):
            self.day.point = states[-1]
            states.append(self.day.tomorrow())
        return states

    def derivative(self, states: list[Floats], tangent: Floats) -> tuple[Floats, Floats]:
        """What a period makes of a `tangent` to the first of the `states`; and the flows' part."""
        tangents, flows = [tangent], []
        for state in states:
            self.day.point = state
            tangent, flow = self.day(tangent)
            tangents.append(tangent)
            flows.append(flow)
        return tangents[self.period], np.concatenate(flows)

    def _correction(
        self, point: Point, mismatch: Floats, start: Floats, accuracy: float
    ) -> tuple[Floats, Floats]:
        """The change of the state that undoes a `mismatch` to that part, and that of the flows."""
        krylov, check, goes_on = _Krylov(self, point, start, _MOST_VECTORS), 2, True
        while True:
            while goes_on and krylov.size < check:
                goes_on = krylov.grow()
            size, check = krylov.size, check + 1 + check // 4
            change = krylov.projected[: size + 1, :size] - np.eye(size + 1, size)
            effects = krylov.effects[: size + 1].T
            mix = np.linalg.lstsq(effects @ change, -mismatch, rcond=1e-11)[0]
            if not goes_on or length(effects @ (change @ mix) + mismatch) <= accuracy * length(
                mismatch
            ):
                return mix @ krylov.basis[:size], effects[:, :size] @ mix

    def _set_rate(self, log_rate: float) -> None:
        for group in self.day.days.groups:
            group.rate[:] = np.exp(log_rate) * group.population.relative_rate
