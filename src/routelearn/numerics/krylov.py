"""Linear algebra on operators that are only known by what they do to a vector."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

_MOST_GRADIENT_STEPS = 300
_MOST_LANCZOS_STEPS = 1000
_ARNOLDI_STEPS = 120
_LEAST_EFFECT = 1e-2
# Without symmetry, an estimate can be off by many times its residual.
_DOUBT_PER_RESIDUAL = 100


def dot(first: Floats, second: Floats) -> float:
    """The inner product. Unlike BLAS, it rounds the same way on any number of threads."""
    return float(np.einsum("i,i", first, second))


def conjugate_gradients(
    operator: Operator, target: Floats, diagonal: Floats, weight: Floats, enough: float
) -> Floats:
    """Solve ``operator(x) = target`` until Σ weight × residual² is below `enough`².

    The operator is positive definite, and `diagonal` is roughly its diagonal.
    """
    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / diagonal
    size = dot(residual, direction)
    for _ in range(_MOST_GRADIENT_STEPS):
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
        (value,), mix = eigh_tridiagonal(diagonal, beside, select="i", select_range=(step, step))
        if length * abs(mix[-1, 0]) <= 1e-7 * abs(value) or step + 1 == len(start):
            return float(value), np.einsum("k,kn->n", mix[:, 0], basis)
        beside.append(length)
        basis.append(image / length)
    raise TargetMissed("The largest eigenvalue did not converge.")


def spectral_radius(operator: Callable[[Floats], tuple[Floats, Floats]], start: Floats) -> float:
    """The largest modulus among the eigenvalues whose modes have an effect, by Arnoldi's method.

    The operator returns a vector's image and its effect. Each modulus counts less its doubt.
    """
    effects = []
    basis = [start / np.sqrt(dot(start, start))]
    steps = min(_ARNOLDI_STEPS, len(start))
    projected = np.zeros((steps + 1, steps))
    for step in range(steps):
        image, effect = operator(basis[-1])
        effects.append(effect)
        for row, vector in [*enumerate(basis)] * 2:
            overlap = dot(vector, image)
            projected[row, step] += overlap
            image -= overlap * vector
        length = projected[step + 1, step] = np.sqrt(dot(image, image))
        if length <= 1e-7:
            break
        basis.append(image / length)
    values, vectors = np.linalg.eig(projected[: step + 1, : step + 1])
    sizes = np.linalg.norm(vectors.T @ np.array(effects), axis=1)
    matters = sizes > _LEAST_EFFECT * np.linalg.norm(effects, axis=1).max()
    doubt = _DOUBT_PER_RESIDUAL * length * np.abs(vectors[-1])
    return float(np.max(np.abs(values) - doubt, where=matters, initial=0.0))
