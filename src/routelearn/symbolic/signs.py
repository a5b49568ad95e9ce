"""Prove that something holds on a whole interval, by cutting it until balls can tell."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from flint import arb

from routelearn.symbolic.balls import ball_function
from routelearn.symbolic.expression import Expression, derivative, mirror
from routelearn.symbolic.tails import growth_near_zero

_TAIL_DEPTHS = [3 * 2**k for k in range(10)]
_SAMPLES = [arb(k) / 64 for k in range(32, 0, -1)] + [arb(2) ** -(2**k) for k in range(3, 13)]


def is_positive(value: arb) -> bool:
    """Whether all of the ball is finite and above 0."""
    return value.is_finite() and value > 0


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


def failing_point(expression: Expression, *, strict: bool) -> str | None:
    """An x in (0, 1), as text, where `expression` is below 0, or not above it if `strict`.

    This is for refusing input. None means that no such point was found, which is no proof.
    """
    for far, half in enumerate((expression, mirror(expression))):
        point = _failing_on_left_half(half, strict)
        if point is not None and point < 1e-5:
            return "1 - " * far + point.mid().str(3, radius=False)
        if point is not None:
            return f"{float(1 - point if far else point):.6g}"
    return None


def _failing_on_left_half(expression: Expression, strict: bool) -> arb | None:
    function = ball_function(expression)
    for x in _SAMPLES:
        if function(x) <= 0 if strict else function(x) < 0:
            return x
    for x in _local_minima(expression):  # where it only touches 0, subdivision would not end
        if not function(x) > 0 if strict else function(x) < 0:
            return x
    slack = 0 if strict else 1e-9 * abs(function(arb(0.4))).upper() + 1e-300
    piece = doubtful_piece(lambda u, v: function(u.union(v)) > -slack, arb(1e-9), arb(0.5), 3000)
    # A wide piece only means that the search ran out of time.
    return piece if piece is not None and piece.rad() < 1e-12 * piece.mid() else None


def _local_minima(expression: Expression) -> Iterator[arb]:
    """Narrow balls in (0, ½] in which the derivative turns positive, as far as samples show."""
    slope = ball_function(derivative(expression))
    for low, high in pairwise(sorted(_SAMPLES)):
        if slope(low) < 0 and not slope(high) < 0:
            for _ in range(100):
                middle = ((low + high) / 2).mid()
                low, high = (middle, high) if slope(middle) < 0 else (low, middle)
            yield low.union(high)
