"""Linear algebra on operators that are only known by what they do to a vector."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

_MOST_GRADIENT_STEPS = 300
_MOST_LANCZOS_STEPS = 500
_MOST_ARNOLDI_STEPS = 700
_LEAST_EFFECT = 1e-3
# Without symmetry, an estimate can be off by many times its residual.
_DOUBT_PER_RESIDUAL = 10
# An operator that is known by differences is no more accurate than this.
_NOISE = 1e-5
# Directions that move no flow have the eigenvalue 1, and differences blur that a little.
_GROWS = 1 + 1e-4


def dot(first: Floats, second: Floats) -> float:
    """The inner product. Unlike BLAS, it rounds the same way on any number of threads."""
    return float(np.einsum("i,i", first, second))


def conjugate_gradients(
    operator: Operator,
    target: Floats,
    diagonal: Floats,
    weight: Floats,
    enough: float,
    steps: int = _MOST_GRADIENT_STEPS,
) -> Floats:
    """Solve ``operator(x) = target`` until Σ weight × residual² is below `enough`².

    The operator is positive definite, and `diagonal` is roughly its diagonal.
    """
    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / diagonal
    size = dot(residual, direction)
    for _ in range(steps):
        image = operator(direction)
        curvature = dot(direction, image)
        if curvature <= 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        scaled = residual / diagonal
        size, previous = dot(residual, scaled), size
        if dot(residual, weight * residual) <= enough**2:
            break
        direction = scaled + size / previous * direction
    return solution


def top_eigenpair(operator: Operator, start: Floats) -> tuple[float, Floats]:
    """The largest eigenvalue of a symmetric operator, and its unit vector, by Lanczos' method.

    ARPACK would do, but for its failure on operators of low rank, which small networks have.
    """
    basis = [start / np.sqrt(dot(start, start))]
    diagonal: list[float] = []
    beside: list[float] = []
    for step in range(_MOST_LANCZOS_STEPS):
        image = operator(basis[-1])
        diagonal.append(dot(basis[-1], image))
        for vector in reversed(basis):
            image -= dot(vector, image) * vector
        length = np.sqrt(dot(image, image))
        values, mixes = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
        if length * abs(mixes[-1, -1]) <= 1e-7 * abs(values[-1]) or step + 1 == len(start):
            return float(values[-1]), np.einsum("k,kn->n", mixes[:, -1], basis)
        beside.append(length)
        basis.append(image / length)
    raise TargetMissed("The largest eigenvalue did not converge.")


class Mode(NamedTuple):
    """An eigenvalue's modulus, and the effect of its vector."""

    modulus: float
    effect: Floats


def dominant_mode(operator: Callable[[Floats], tuple[Floats, Floats]], start: Floats) -> Mode:
    """The mode that grows fastest, by Arnoldi's method; or if none does, the nearest to that.

    The operator returns a vector's image and its effect. Modes without an effect are passed over,
    and so are those beside 1 that do not grow, of which a network has very many.
    """
    most = min(_MOST_ARNOLDI_STEPS, len(start))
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
        exhausted = length <= _NOISE or size == len(start)
        if exhausted or size in (check, most):
            values, vectors = np.linalg.eig(projected[:size, :size])
            moved = np.abs(vectors.T @ np.array(effects))
            strength = np.linalg.norm(moved, axis=1)
            matters = strength > _LEAST_EFFECT * np.linalg.norm(effects, axis=1).max()
            doubt = _DOUBT_PER_RESIDUAL * length * np.abs(vectors[-1]) * (not exhausted)
            modulus, slow = np.abs(values), (values.real > 0.8) & (np.abs(values.imag) < 0.02)
            grows = matters & (modulus - doubt > _GROWS)
            ranked = np.where(grows | (matters & ~slow), modulus, 0.0)
            top, clear = ranked.argmax(), (modulus + doubt < 1) | (slow & (modulus < _GROWS))
            if grows[top] and doubt[top] < _NOISE * modulus[top]:
                return Mode(float(ranked[top]), moved[top])
            nothing_outside = size == most and (modulus < _GROWS)[matters].all()
            if exhausted or nothing_outside or (size > 40 and clear[matters].all()):
                return Mode(float(ranked[top]), moved[top])
            check = check * 3 // 2
        basis[size] = image / length
    raise TargetMissed("The leading eigenvalues did not converge.")
