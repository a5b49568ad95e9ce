"""Exact expressions in Arb's ball arithmetic, where every result encloses the true value."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from threading import RLock

from flint import arb, ctx, fmpq

from routelearn.symbolic.evaluation import evaluator
from routelearn.symbolic.expression import Expression

_precision_lock = RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Compute with `bits` bits. Arb's precision is global, so threads take turns."""
    with _precision_lock:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def ball(value: Fraction | int) -> arb:
    """A ball that contains the rational `value`."""
    return arb(fmpq(value.numerator, value.denominator))


class BallArithmetic:
    """Outside a function's domain the result is NaN, with which no comparison holds."""

    number = staticmethod(ball)

    def power(self, exponent: Fraction) -> Callable[[arb], arb]:
        """The function that raises a ball to `exponent`."""
        enclosed = ball(exponent)
        return lambda base: base**enclosed

    def function(self, name: str) -> Callable[[arb], arb]:
        """Arb's function of that name."""
        return (lambda _: arb.pi()) if name == "pi" else getattr(arb, name)


def ball_function(expression: Expression) -> Callable[[arb], arb]:
    """`expression` as a function of balls, with constants at the present precision."""
    return evaluator(expression, BallArithmetic())
