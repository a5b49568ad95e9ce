"""Refuse a cost that does not parse, is undefined or falls, with a point where it fails.

These are numerical checks of input. A certificate proves the same conditions afresh.
"""

import numpy as np
from flint import arb

from routelearn.errors import InputError
from routelearn.symbolic.balls import ball_function, precision
from routelearn.symbolic.domain import violated_condition
from routelearn.symbolic.expression import Expression, derivative, mirror
from routelearn.symbolic.floats import float_function
from routelearn.symbolic.formula import parse_formula
from routelearn.symbolic.signs import failing_point
from routelearn.twolink.limits import SMALLEST_SHARE

# Sums of costs over the steps of a sweep must stay within floats.
_LARGEST_COST = 1e100
# Of a cost's whole rise: what may lie closer to an end than the shares that floats can follow.
_UNSEEN_RISE = 1e-14


def checked_cost(name: str, text: str) -> Expression:
    """The expression of the cost `text`, which is defined on [0, 1] and never falls."""
    try:
        cost, conditions = parse_formula(text)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    name = f"{name} is {text!r}, which"
    if violated := violated_condition(conditions, closed=True):
        condition, point = violated
        raise InputError(
            f"{name} is undefined or not smooth at x = {point}, because of {condition.part}. "
            "Give a cost whose every part is defined on all of [0, 1]."
        )
    x = np.linspace(0, 1, 2**18 + 1)
    values = float_function(cost)(x)
    if not (usable := np.abs(values) < _LARGEST_COST).all():
        raise InputError(
            f"{name} has no value below {_LARGEST_COST:g} at x = {x[usable.argmin()]:.6g}. "
            "Give a smaller cost."
        )
    with precision(128):
        falls = failing_point(derivative(cost), strict=False) or _sampled_fall(cost, x, values)
    if falls:
        raise InputError(
            f"{name} falls at x = {falls}. Give a cost that is constant or rises with its own "
            "link's share x."
        )
    for end, half in enumerate((cost, mirror(cost))):
        unseen = np.ptp(float_function(half)([0, SMALLEST_SHARE]))
        if unseen > _UNSEEN_RISE * np.ptp(values):
            raise InputError(
                f"{name} rises too steeply at x = {end} for floats to follow. Give one that is "
                "no steeper than x^0.1 is at 0."
            )
    return cost


def value_at_zero(expression: Expression) -> float:
    """The value at x = 0, rounded once, and exactly 0 where its terms cancel."""
    with precision(512):
        value = ball_function(expression)(arb(0))
        return 0.0 if value.contains(0) else float(value)


def _sampled_fall(cost: Expression, x: np.ndarray, values: np.ndarray) -> str | None:
    steps = np.diff(values)
    left, right = (ball_function(cost)(arb(end)) for end in x[steps.argmin() :][:2])
    return f"{x[steps.argmin()]:.6g}" if right < left else None
