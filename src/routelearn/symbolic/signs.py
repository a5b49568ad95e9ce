"""Prove that something holds on a whole interval, by cutting it until balls can tell."""

from collections.abc import Callable

from flint import arb

from routelearn.symbolic.balls import ball_function
from routelearn.symbolic.expression import Expression
from routelearn.symbolic.tails import growth_near_zero

_TAIL_DEPTHS = [3 * 2**k for k in range(10)]


def doubtful_piece(
    holds: Callable[[arb, arb], bool], low: arb, high: arb, budget: int = 30_000
) -> arb | None:
    """None if ``holds(left, right)`` for pieces that cover [low, high], else where it gave up."""
    pieces = [(low.lower(), high.upper())]
    for _ in range(budget):
        left, right = pieces.pop()
        if not holds(left, right):
            if right - left < 1e-12 * (right if left > 0 else high):
                return left.union(right)
            middle = ((left * right).sqrt() if 0 < 4 * left < right else (left + right) / 2).mid()
            pieces += [(middle, right), (left, middle)]
        if not pieces:
            return None
    return pieces[-1][0].union(high)


def holds_on_left_half(expression: Expression, test: Callable[[arb], bool]) -> bool:
    """Whether `expression` passes `test` on all of (0, ½].

    The `test` must not care about a positive factor: being positive, say, or being finite.
    """
    function = ball_function(expression)
    for depth in _TAIL_DEPTHS:
        if test(growth_near_zero(expression, depth).factor):
            start = arb(-depth).exp()
            return doubtful_piece(lambda u, v: test(function(u.union(v))), start, arb(0.5)) is None
    return False
