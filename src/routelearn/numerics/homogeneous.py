"""Whether repeating an operator makes a vector grow, if it is homogeneous but not linear.

Such an operator has H(t v) = t H(v) for t > 0 only, so it has no eigenvalues to ask for.
"""

import math
from collections.abc import Callable

import numpy as np

from routelearn.numerics.arnoldi import DAMPED, Mode
from routelearn.numerics.arrays import Floats

_FEWEST_STEPS, _MOST_STEPS = 32, 4096
# A vector can grow steadily for a while, and then turn to a direction in which it shrinks.
_LONGEST_BURST = 512
# The growth is known once twice the steps change it by less than this part, or than this much.
_CONVERGED, _NEUTRAL = 0.05, 1e-7
# A change that has shrunk by this logarithm is lost in the error of differences.
_DIED_OUT = -10.0


def iterated_mode(operator: Callable[[Floats], tuple[Floats, Floats]], vector: Floats) -> Mode:
    """The motion that repeating the `operator` on that `vector` tends to.

    The operator returns a vector's image and its effect. It is the step-to-step change of the
    effect that is measured, in which slowly decaying modes hardly show.
    """
    log_sizes, directions, log_scale, earlier = [], [], 0.0, math.nan
    vector, effect = operator(vector / np.linalg.norm(vector))
    for steps in range(1, _MOST_STEPS + 1):
        length = np.linalg.norm(vector) or 1.0
        before, log_scale = effect / length, log_scale + math.log(length)
        vector, effect = operator(vector / length)
        size = np.linalg.norm(effect - before) or 1e-300
        log_sizes.append(log_scale + math.log(size))
        directions.append((effect - before) / size)
        if steps < _FEWEST_STEPS // 2 or steps.bit_count() > 1:
            continue
        first, second, _, last = np.reshape(log_sizes, (4, -1)).max(axis=1)
        if last - first < _DIED_OUT:
            return Mode(DAMPED, complex(-math.inf), 0 * effect)
        growth = (last - second) / (steps / 2)
        power = np.square(np.abs(np.fft.rfft(directions[steps // 2 :], axis=0)))
        angle = math.pi * _strongest(power.sum(axis=1)) / (len(power) - 1)
        converged = abs(growth - earlier) < _CONVERGED * abs(growth) + _NEUTRAL
        converged &= growth < 0 or steps >= _LONGEST_BURST
        creeping_back = not angle and max(growth, earlier) < 0 and steps > 2 * _FEWEST_STEPS
        if converged or creeping_back:
            break
        earlier = growth
    exponent = complex(growth, angle)
    # Growth in one direction that never became exponential is the start of a slow wave.
    per_radian = math.pi * growth / (abs(exponent) or 1.0) if converged or angle else DAMPED
    return Mode(max(per_radian, DAMPED), exponent, np.abs(directions[steps // 2 :]).mean(axis=0))


def _strongest(power: Floats) -> int:
    """The leading frequency. A kink turns part of any oscillation into a steady drift."""
    oscillation = 1 + int(power[1:].argmax())
    return oscillation if power[oscillation] > _CONVERGED * power[0] else 0
