"""Exact expressions as functions of float64 arrays."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.numerics.arrays import Floats
from routelearn.symbolic.evaluation import evaluator
from routelearn.symbolic.expression import Expression

# Long arrays go through in pieces, so that the intermediate values stay in the cache.
_CHUNK = 8192


class _FloatArithmetic:
    def number(self, value: Fraction) -> np.float64:
        too_large = abs(value) > np.finfo(float).max
        return np.float64((np.inf if value > 0 else -np.inf) if too_large else value)

    def power(self, exponent: Fraction) -> Callable[[Any], Any]:
        if exponent == -2:
            return lambda base: np.square(1 / base)
        rounded = float(exponent)
        return lambda base: base**rounded

    def function(self, name: str) -> Callable[[Any], Any]:
        return (lambda _: np.float64(np.pi)) if name == "pi" else getattr(np, name)


@lru_cache(maxsize=256)
def float_function(expression: Expression) -> Callable[[ArrayLike], Floats]:
    """`expression` as an elementwise function, which is NaN where it is undefined."""
    evaluate = evaluator(expression, _FloatArithmetic())

    def function(x: ArrayLike) -> Floats:
        points = np.asarray(x, dtype=float).ravel()
        values = np.empty_like(points)
        with np.errstate(all="ignore"):
            for first in range(0, points.size, _CHUNK):
                values[first : first + _CHUNK] = evaluate(points[first : first + _CHUNK])
        return values.reshape(np.shape(x))

    return function
