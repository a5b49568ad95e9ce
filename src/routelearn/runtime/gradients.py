"""Conjugate gradients, with the work between two images in one step."""

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import Operator, dot
from routelearn.runtime.steps import step

_MOST_STEPS = 300


def conjugate_gradients(
    operator: Operator,
    target: Floats,
    diagonal: Floats,
    weight: Floats,
    enough: float,
    steps: int = _MOST_STEPS,
) -> Floats:
    """Solve ``operator(x) = target`` until Σ weight × residual² is below `enough`².

    The operator is positive definite, and `diagonal` is roughly its diagonal.
    """
    solution, residual, direction, image = vectors = np.zeros((4, len(target)))
    residual[:], direction[:] = target, target / diagonal
    scales = np.array([1 / diagonal, weight])
    advance = _advance(vectors, scales, np.array([dot(residual, direction)]), enough**2)
    for _ in range(steps):
        image[:] = operator(direction)
        if advance():
            break
    return solution


@step
def _advance(vectors: Floats, scales: Floats, size: Floats, enough: float) -> int:
    """Go along the direction whose image is given, and find the next. Returns 1 when done."""
    solution, residual, direction, image = vectors[0], vectors[1], vectors[2], vectors[3]
    curvature = now = left = 0.0
    for index in range(len(image)):
        curvature += direction[index] * image[index]
    if curvature <= 0.0:
        return 1
    for index in range(len(image)):
        solution[index] += size[0] / curvature * direction[index]
        residual[index] -= size[0] / curvature * image[index]
        now += residual[index] * residual[index] * scales[0, index]
        left += residual[index] * residual[index] * scales[1, index]
    for index in range(len(image)):
        direction[index] = residual[index] * scales[0, index] + now / size[0] * direction[index]
    size[0] = now
    return int(left <= enough)
