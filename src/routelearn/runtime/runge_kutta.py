"""A step that integrates a differential equation whose right side is a list of other steps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.steps import Step, addresses, call, step

_call = call.inline


def integrating(
    field: Sequence[Any], point: Floats, velocity: Floats, time: Floats, tolerance: float
) -> Step:
    """The step that leaves in `point` the solution after ``time[0]``, begun at 0.

    The steps of `field` turn `point` into its `velocity`. It is Dormand and Prince's method of
    order 8, with SciPy's coefficients.
    """
    from scipy.integrate import DOP853

    stages = DOP853.n_stages
    weights = np.array([*DOP853.A, DOP853.B, DOP853.E5[:stages], DOP853.E3[:stages]])
    arrays = point.reshape(-1), velocity.reshape(-1), np.zeros((stages + 1, point.size))
    return _integrate(addresses(field), weights, *arrays, time, tolerance).keeping(field)


@step
def _integrate(
    day: int,
    field: Ints,
    weights: Floats,
    point: Floats,
    velocity: Floats,
    slopes: Floats,
    time: Floats,
    tolerance: float,
) -> None:
    stages, size = weights.shape[1], len(point)
    reached, left, length, fresh = slopes[stages], time[0], time[0], True
    for index in range(size):
        reached[index] = 0.0
    while left > 0.0:
        length = min(length, left)
        for stage in range(0 if fresh else 1, stages + 1):
            for index in range(size):
                point[index] = reached[index]
            for earlier in range(stage):
                factor, slope = length * weights[stage, earlier], slopes[earlier]
                for index in range(size):
                    point[index] += factor * slope[index]
            if stage < stages:
                _call(day, field)
                for index in range(size):
                    slopes[stage, index] = velocity[index]
        fifth = third = 0.0
        for index in range(size):
            high = low = 0.0
            for stage in range(stages):
                high += weights[stages + 1, stage] * (slopes[stage, index] - slopes[0, index])
                low += weights[stages + 2, stage] * (slopes[stage, index] - slopes[0, index])
            allowed = tolerance * (1.0 + abs(point[index]))
            fifth, third = fifth + (high / allowed) ** 2, third + (low / allowed) ** 2
        error = length * fifth / math.sqrt((fifth + 0.01 * third) * size) if fifth else 0.0
        fresh = not error > 1.0
        if fresh:
            left -= length
            for index in range(size):
                reached[index] = point[index]
        length *= min(max(0.9 * error**-0.125, 0.2), 10.0) if error > 0.0 else 10.0
