"""Refuse a regularizer that is not steep, symmetric and convex, with a point where it fails.

These are numerical checks of input. A certificate proves the same conditions afresh.
"""

import numpy as np

from routelearn.choice.definitions import Definition
from routelearn.errors import InputError
from routelearn.symbolic.expression import (
    Expression,
    X,
    derivative,
    is_symmetric,
    multiply,
    negate,
)
from routelearn.symbolic.floats import float_function

_TYPED = ("formula", "arimoto")


def require_regularizer(definition: Definition) -> None:
    """Refuse `definition` unless r is defined, symmetric, convex and steep on (0, 1)."""
    r, name = definition.r, f"The regularizer {definition.spec!r}"
    x = np.linspace(0.5, 0.01, 197)
    left, right = float_function(r)(x), float_function(r)(1 - x)
    undefined = np.concatenate([x[~np.isfinite(left)], 1 - x[~np.isfinite(right)]])
    if undefined.size:
        raise InputError(
            f"{name} has no finite value at x = {undefined[0]:g}. It needs one on all of (0, 1)."
        )
    excess = np.abs(left - right) - 1e-11 * (np.abs(left) + np.ptp(left))
    if definition.family == "formula" and excess.max() > 0 and not is_symmetric(r):
        worst = excess.argmax()
        raise InputError(
            f"{name} is not symmetric: r({x[worst]:g}) = {left[worst]:.12g}, but "
            f"r({1 - x[worst]:g}) = {right[worst]:.12g}. Write it as g(x) + g(1 - x)."
        )
    if (point := _where_not_convex(r, 0.5)) is not None:
        raise InputError(
            f"{name} is not strictly convex: r''({point:.6g}) = "
            f"{float_function(derivative(r, 2))(point):.3g}. It must be above 0 on all of (0, 1)."
        )
    if definition.family in _TYPED:
        _require_no_pole(r, name)
        _require_convex_between_samples(r, name)
        _require_steep(r, name)
        _require_every_part_defined(definition, name)


def require_concave(eta: Expression, spec: str) -> None:
    """Refuse an Arimoto entropy whose sum over several routes would not be strictly concave."""
    if (point := _where_not_convex(negate(eta), 1.0)) is not None:
        raise InputError(
            f"The regularizer {spec!r} is defined on two links only: for more routes η'' must be "
            f"finite and below 0 on (0, 1], and at x = {point:.6g} it is not. Choose another one."
        )


def _where_not_convex(function: Expression, top: float) -> float | None:
    x = np.concatenate([np.linspace(top, 0.01, 4000), np.geomspace(0.01, 1e-100, 4000)])
    curvature = float_function(multiply(X, derivative(function, 2)))(x)
    # Towards 0 a steep function or one of its terms overflows, and floats can say no more.
    beyond_floats = (x < 1e-30) | (np.maximum.accumulate(curvature > 1e200) & (x < 0.01))
    failing = (curvature < 0) | ~((np.isfinite(curvature) & (curvature > 0)) | beyond_floats)
    return float(x[failing.argmax()]) if failing.any() else None


def _require_every_part_defined(definition: Definition, name: str) -> None:
    from routelearn.symbolic.domain import violated_condition

    if violated := violated_condition(definition.conditions, closed=False):
        condition, point = violated
        raise InputError(
            f"{name} holds {condition.part}, which is undefined or not smooth at x = {point}. "
            "Every part must be defined on all of (0, 1), even one that cancels."
        )


def _require_no_pole(r: Expression, name: str) -> None:
    x = np.linspace(0.01, 0.5, 4000)
    slope = float_function(derivative(r))(x)
    if (falls := slope[1:] < slope[:-1]).any():
        raise InputError(
            f"{name} is not convex: r' falls next to x = {x[falls.argmax()]:.4g}. "
            "It must rise on all of (0, 1)."
        )


def _require_convex_between_samples(r: Expression, name: str) -> None:
    from flint import arb

    from routelearn.symbolic.balls import ball_function, precision
    from routelearn.symbolic.signs import doubtful_piece

    with precision(128):
        curvature = ball_function(derivative(r, 2))
        piece = doubtful_piece(lambda u, v: curvature(u.union(v)) > 0, arb(0.001), arb(0.5), 3000)
        # A wide piece only means that the search ran out of time, which is no fault of r.
        if piece is not None and piece.rad() < 1e-9:
            raise InputError(
                f"{name} is not smooth and strictly convex next to x = {float(piece):.6g}. "
                "r'' must be finite and above 0 on all of (0, 1)."
            )


def _require_steep(r: Expression, name: str) -> None:
    from flint import arb

    from routelearn.symbolic.balls import ball_function, precision

    # Floats end too soon to tell x^0.001 from a logarithm; balls have unbounded exponents.
    with precision(256):
        slope = ball_function(derivative(r))
        near, nearer = (slope(arb(2) ** -(2**k)) for k in (60, 120))
        if near - nearer < 1e-12 * abs(slope(arb(0.25))):
            raise InputError(
                f"{name} is not steep: r'(x) tends to {float(nearer):.6g} as x → 0, where it "
                "must tend to -∞. Add a barrier such as x*log(x) + (1-x)*log(1-x)."
            )
