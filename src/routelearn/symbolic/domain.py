"""Where a typed formula is defined: every logarithm, root and quotient in it, as it was written.

Collecting terms loses them, since 0·log(-1) and log(x - 2) - log(x - 2) both collect to 0.
"""

from collections.abc import Iterable

from flint import arb

from routelearn.symbolic.balls import ball_function, precision
from routelearn.symbolic.expression import Expression, mirror, negate
from routelearn.symbolic.formula import Condition
from routelearn.symbolic.signs import failing_point, holds_on_left_half, is_positive


def unproved_condition(conditions: Iterable[Condition], *, closed: bool) -> Condition | None:
    """None if all `conditions` are proved on (0, 1), or on [0, 1] if `closed`; else the first not.

    The formula is then continuous on that interval, and analytic inside it.
    """
    for condition in conditions:
        operand = _positive_operand(condition)
        for half in (operand, mirror(operand)):
            at_end = not closed or condition.kind == "root" or ball_function(half)(arb(0)) > 0
            if not (at_end and holds_on_left_half(half, is_positive)):
                return condition
    return None


def violated_condition(
    conditions: Iterable[Condition], *, closed: bool
) -> tuple[Condition, str] | None:
    """The first of the `conditions` that is seen to fail, and an x where it does. Not a proof."""
    with precision(128):
        for condition in conditions:
            operand = _positive_operand(condition)
            for end in (0, 1) if closed else ():
                value = ball_function(mirror(operand) if end else operand)(arb(0))
                if value < 0 or (condition.kind != "root" and not value > 0):
                    return condition, str(end)
            if point := failing_point(operand, strict=True):
                return condition, point
    return None


def _positive_operand(condition: Condition) -> Expression:
    """What must be above 0 throughout. A divisor must keep the sign that it has at ½."""
    negative = condition.kind == "divisor" and ball_function(condition.operand)(arb(0.5)) < 0
    return negate(condition.operand) if negative else condition.operand
