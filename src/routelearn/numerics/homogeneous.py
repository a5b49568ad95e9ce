"""Whether repeating an operator makes a vector grow, if it is homogeneous but not linear.

Such an operator has H(t v) = t H(v) for t > 0 only, so it has no eigenvalues to ask for.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from routelearn.numerics.arnoldi import DAMPED, Effective, Mode
from routelearn.numerics.arrays import Floats

_FEWEST_STEPS, _MOST_STEPS, _FINALISTS = 32, 4096, 2
# A vector can grow steadily for a while, and then turn to a direction in which it shrinks.
_LONGEST_BURST = 512
# The growth is known once twice the steps change it by less than this part, or than this much.
_CONVERGED, _NEUTRAL = 0.05, 1e-7
# A change that has shrunk by this logarithm is lost in the error of differences.
_DIED_OUT = -10.0


def iterated_mode(operator: Effective, starts: Sequence[Floats]) -> Mode:
    """The fastest growing motion that repeating the `operator` on any of the `starts` tends to.

    Different starts can lead to different motions. Each time the steps double, the half of them
    that grow least are dropped.
    """
    motions = [_motion(operator, start) for start in starts]
    while True:
        ranked = sorted(
            ((next(motion), motion) for motion in motions), key=lambda one: -one[0][0].exponent.real
        )
        mode, is_final = ranked[0][0]
        if is_final and (mode.growth > 0 or len(motions) <= _FINALISTS):
            return mode
        motions = [motion for _, motion in ranked[: max(len(ranked) // 2, _FINALISTS)]]


def _motion(operator: Effective, vector: Floats) -> Iterator[tuple[Mode, bool]]:
    """After twice the steps each time: the mode so far, and whether that is final.

    It is the step-to-step change of the effect that is measured, in which slow modes hardly show.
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
        if steps < _FEWEST_STEPS or steps.bit_count() > 1:
            continue
        first, second, _, last = np.reshape(log_sizes, (4, -1)).max(axis=1)
        if last - first < _DIED_OUT:
            mode = Mode(DAMPED, complex(-math.inf), 0 * effect)
            break
        growth, late = (last - second) / (steps / 2), np.array(directions[steps // 2 :])
        power = np.square(np.abs(np.fft.rfft(late, axis=0))).sum(axis=1)
        exponent = complex(growth, math.pi * _strongest(power) / (len(power) - 1))
        converged = abs(growth - earlier) < _CONVERGED * abs(growth) + _NEUTRAL
        converged &= growth < 0 or steps >= _LONGEST_BURST
        # Growth in one direction that is not exponential is the start of a slow wave.
        counts = converged or exponent.imag
        per_radian = math.pi * growth / (abs(exponent) or 1.0) if counts else DAMPED
        mode = Mode(max(per_radian, DAMPED), exponent, np.abs(late).mean(axis=0))
        if converged or (
            not exponent.imag and max(earlier, growth) < 0 and steps > 2 * _FEWEST_STEPS
        ):
            break
        earlier = growth
        yield mode, False
    yield from repeat((mode, True))


def _strongest(power: Floats) -> int:
    """The leading frequency. A kink turns part of any oscillation into a steady drift."""
    oscillation = 1 + int(power[1:].argmax())
    return oscillation if power[oscillation] > _CONVERGED * power[0] else 0
