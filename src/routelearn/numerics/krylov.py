"""Linear algebra on operators that are only known by what they do to a vector."""

from collections.abc import Callable

import numpy as np

from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

RESIDUAL = 1e-7
"""About the error of an eigenvector. That of its eigenvalue is about the square."""

_MOST_LANCZOS_STEPS = 500


def dot(first: Floats, second: Floats) -> float:
    """The inner product. Unlike BLAS, it rounds the same way on any number of threads."""
    return float(np.einsum("i,i", first, second))


def length(vector: Floats) -> float:
    """The Euclidean norm, by `dot`."""
    return dot(vector, vector) ** 0.5


def top_eigenpair(
    operator: Operator, start: Floats, residual: float = RESIDUAL
) -> tuple[float, Floats]:
    """The largest eigenvalue of a symmetric operator, and its unit vector, by Lanczos' method.

    ARPACK would do, but for its failure on operators of low rank, which small networks have.
    """
    basis = [start / length(start)]
    diagonal: list[float] = []
    beside: list[float] = []
    for step in range(_MOST_LANCZOS_STEPS):
        image = operator(basis[-1])
        diagonal.append(dot(basis[-1], image))
        for vector in reversed(basis):
            image -= dot(vector, image) * vector
        left = length(image)
        values, mixes = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
        if left * abs(mixes[-1, -1]) <= residual * abs(values[-1]) or step + 1 == len(start):
            return float(values[-1]), np.einsum("k,kn->n", mixes[:, -1], basis)
        beside.append(left)
        basis.append(image / left)
    raise TargetMissed("The largest eigenvalue did not converge.")
