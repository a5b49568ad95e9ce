"""Whether repeating an operator makes any vector grow, by Arnoldi's method.

Modes are judged by their growth per radian, and not per step. A slow wave then stands as clear of
the many modes that creep towards rest as a quick one does, though all have moduli beside 1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot

Effective = Callable[[Floats], tuple[Floats, Floats]]
"""An operator that returns a vector's image, and its effect on what is observed."""

NEUTRAL_RADIUS = 1e-4
"""Neutral directions have the eigenvalue 1, which differences blur by up to this much."""

DAMPED = -1.2
"""The `Mode.growth` of all modes that die down too fast to be worth telling apart."""

_MOST_STEPS = 700
# Short of exhausting the space, fewer steps than this may not have met the leading mode yet.
_FEWEST_STEPS = 40
_LEAST_EFFECT = 1e-3
# Without symmetry, an estimate can be off by many times its residual.
_ERROR_PER_RESIDUAL = 10
# An operator that is known by differences is no more accurate than this part of a mode's pace.
_NOISE = 1e-5


class Mode(NamedTuple):
    """An eigenvalue exp(s), and the `effect` of its vector."""

    growth: float
    """π Re s / |s|, which for a flip is about the growth per step, and at least `DAMPED`."""
    exponent: complex
    """s, whose imaginary part is the angle by which it turns in a step: π for a flip."""
    effect: Floats


def dominant_mode(operator: Effective, start: Floats) -> Mode:
    """A mode that grows; or if none does, the nearest to that.

    Modes without an effect are passed over, and so are those within `NEUTRAL_RADIUS` of 1.
    """
    most = min(_MOST_STEPS, len(start))
    basis, projected, effects = np.zeros((most + 1, len(start))), np.zeros((most + 1, most)), []
    basis[0], check = start / np.sqrt(dot(start, start)), 20
    for size in range(1, most + 1):
        image, effect = operator(basis[size - 1])
        effects.append(effect)
        for _ in range(2):
            overlaps = basis[:size] @ image
            projected[:size, size - 1] += overlaps
            image = image - overlaps @ basis[:size]
        length = projected[size, size - 1] = np.sqrt(dot(image, image))
        # What is left is small beside the change that a step makes, however slow the operator is.
        change = np.linalg.norm(projected[:size, size - 1] - np.eye(1, size, size - 1))
        exhausted = length <= _NOISE * np.clip(change, NEUTRAL_RADIUS, 1) or size == len(start)
        if exhausted or size in (check, most):
            values, vectors = np.linalg.eig(projected[:size, :size])
            moved = np.abs(vectors.T @ np.array(effects))
            strength = np.linalg.norm(moved, axis=1)
            logs = np.log(np.where(values, values, 1e-300).astype(complex))
            distance = np.abs(logs)
            matters = strength > _LEAST_EFFECT * np.linalg.norm(effects, axis=1).max()
            matters &= distance > NEUTRAL_RADIUS
            growth = np.where(
                matters, math.pi * logs.real / np.maximum(distance, NEUTRAL_RADIUS), -math.pi
            )
            error_bound = _ERROR_PER_RESIDUAL * length * np.abs(vectors[-1]) * (not exhausted)
            modulus, top = np.abs(values), growth.argmax()
            grows = growth[top] > 0 and error_bound[top] < _NOISE * modulus[top] * min(
                distance[top], 1
            )
            # Modes that creep towards rest with hardly a turn are too many to resolve.
            decays_slowly = (
                (growth < 2 * DAMPED) & (values.real > 0.8) & (np.abs(values.imag) < 0.02)
            )
            decided = (modulus + error_bound < 1) | decays_slowly | ~matters
            nothing_outside = size == most and growth[top] < 0
            if exhausted or grows or nothing_outside or (size > _FEWEST_STEPS and decided.all()):
                return Mode(max(float(growth[top]), DAMPED), complex(logs[top]), moved[top])
            check = check * 3 // 2
        basis[size] = image / length
    raise TargetMissed("The leading eigenvalues did not converge.")
