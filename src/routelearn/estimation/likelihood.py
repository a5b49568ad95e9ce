"""Maximise a likelihood within bounds by Fisher's scoring, and follow its profile."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from routelearn.numerics.arrays import Bools, Floats

DROP_95 = 1.920729410347062
"""Half the 95% point of χ² with one degree of freedom."""

_MOST_PROFILE_STEPS = 6
# A climb that has gained next to nothing in this many steps is on rough ground at the top.
_PATIENCE = 4
# The root of the drop is near linear, so within this of its target the end is interpolated.
_NEAR_ENOUGH = 0.15


class Point(NamedTuple):
    """The log-likelihood `at` some coordinates, with its gradient and Fisher's information."""

    at: Floats
    value: float
    gradient: Floats
    information: Floats
    parts: Floats
    """The gradient of each independent part of the data, as rows."""
    details: Any = None


class Surface(NamedTuple):
    """A log-likelihood over a box.

    Attributes
    ----------
    stride
        The longest step along each coordinate.
    precision
        Differences of the log-likelihood below this are not worth another step.
    """

    evaluate: Callable[[Floats], Point]
    low: Floats
    high: Floats
    stride: Floats
    precision: float
    most_steps: int = 40

    def maximum(
        self, start: Floats, free: Bools | None = None, rival: float = -np.inf, patience: float = 5
    ) -> Point:
        """Climb from `start` along the `free` coordinates.

        It gives up if `patience` more steps like the latest would not reach the value of a `rival`.
        """
        best, reach = self.evaluate(np.clip(start, self.low, self.high)), 1.0
        free = self.low < self.high if free is None else free
        gained, values = 0.0, [best.value]
        for _ in range(self.most_steps):
            step, promised = self._step(best, free, reach)
            if promised < self.precision or best.value + patience * max(promised, gained) < rival:
                break
            trial = self.evaluate(best.at + step)
            if trial.value > best.value:
                best, gained = trial, trial.value - best.value
                reach = min(2 * reach, 1.0) if gained > promised / 4 else reach / 2
            elif promised < 3 * self.precision or reach < 1e-3:
                break
            else:
                reach = np.abs(step / self.stride).max() / 4
            values.append(best.value)
            if len(values) > _PATIENCE and best.value - values[-1 - _PATIENCE] < 2 * self.precision:
                break
        return best

    def next_after(self, point: Point) -> Floats:
        """Where one more step would lead."""
        return point.at + self._step(point, self.low < self.high, 1.0)[0]

    def interval_end(self, best: Point, index: int, side: int) -> float:
        """Where the profile along that coordinate leaves the 95% interval, or else its bound.

        If the gradient scatters more than the model says, the profile must fall that much further.
        """
        direction = self._with_others(best, index)
        # On a rough surface the climb stops short, and the step that is left counts as scatter too.
        score_terms = best.parts @ direction
        scatter = len(score_terms) * np.var(score_terms) + score_terms.sum() ** 2
        drop = DROP_95 * max(1.0, scatter / direction[index])
        free = self.low < self.high
        free[index] = False
        limit = abs((self.high if side > 0 else self.low)[index] - best.at[index])
        target, inside, outside, near = np.sqrt(drop), (0.0, 0.0), None, best
        top = self._extrapolated_maximum(best, self.low < self.high)
        distance = by_curvature = np.sqrt(2 * drop * direction[index])
        for _ in range(_MOST_PROFILE_STEPS):
            distance = min(distance, limit, inside[0] + 2 * self.stride[index])
            if distance <= inside[0]:
                break
            place = best.at[index] + side * distance
            near, value = self._profile(near, index, place, free)
            root = np.sqrt(max(top - value, 0.0))
            if root < target:
                inside = distance, root
            else:
                outside = distance, root
            if abs(root / target - 1) < _NEAR_ENOUGH:
                return float(best.at[index] + side * min(distance * target / root, limit))
            if outside:
                part = (target - inside[1]) / (outside[1] - inside[1])
                distance = inside[0] + np.clip(part, 0.1, 0.9) * (outside[0] - inside[0])
            else:
                distance *= target / max(root, target / 4)
        # A profile that is too rough to be followed must not narrow the interval.
        distance = max(outside[0], by_curvature) if outside else limit
        return float(best.at[index] + side * min(distance, limit))

    def variance(self, point: Point, index: int) -> float:
        """Of that coordinate, by the curvature."""
        return float(self._with_others(point, index)[index])

    def _with_others(self, point: Point, index: int) -> Floats:
        """The covariances of that coordinate. No other is taken to move by more than a stride."""
        free, column = self.low < self.high, np.zeros_like(point.at)
        matrix = point.information + np.diag(self.stride**-2.0)
        column[free] = np.linalg.solve(matrix[np.ix_(free, free)], np.flatnonzero(free) == index)
        return column

    def _profile(self, near: Point, index: int, place: float, free: Bools) -> tuple[Point, float]:
        """The best point with that coordinate in its `place`, and the value to be had there."""
        moved = np.zeros_like(near.at)
        moved[index] = place - near.at[index]
        guess = near._replace(at=near.at + moved, gradient=near.gradient - near.information @ moved)
        start = guess.at + self._step(guess, free, 1.0)[0]
        brief = self._replace(precision=2 * self.precision, most_steps=self.most_steps // 10)
        found = brief.maximum(start, free)
        return found, self._extrapolated_maximum(found, free)

    def _extrapolated_maximum(self, point: Point, free: Bools) -> float:
        """The last part of a climb is short enough to be read off the curvature."""
        return point.value + min(self._step(point, free, 1.0)[1], 2 * self.precision)

    def _step(self, point: Point, free: Bools, reach: float) -> tuple[Floats, float]:
        """The best step within the box by the quadratic model, and the gain that it promises."""
        step, stride = np.zeros_like(point.at), self.stride[free]
        if not (free.any() and np.isfinite(point.value)):
            return step, 0.0
        matrix = point.information[np.ix_(free, free)] * np.outer(stride, stride)
        ridge = 1e-10 * np.diag(matrix) + 1e-3 * self.precision
        root = np.linalg.cholesky(matrix + np.diag(ridge))
        low, high = ((bound - point.at)[free] / stride for bound in (self.low, self.high))
        bounds = np.maximum(low, -reach) - 1e-14, np.minimum(high, reach) + 1e-14
        target = np.linalg.solve(root, point.gradient[free] * stride)
        step[free] = lsq_linear(root.T, target, bounds, method="bvls").x * stride
        step = np.clip(point.at + step, self.low, self.high) - point.at
        return step, float(step @ (point.gradient - point.information @ step / 2))
