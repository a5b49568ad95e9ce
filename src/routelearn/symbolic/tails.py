"""Rigorous bounds on an expression over all of 0 < x ≤ δ, where balls alone give ∞.

A value is held as xᵖ·Lᵐ·B, with L = -log x, exact p and m, and a ball B that encloses the
remaining factor for every such x. Whatever cannot be bounded in this form gets B = NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from flint import arb

from routelearn.symbolic.balls import ball
from routelearn.symbolic.evaluation import evaluator
from routelearn.symbolic.expression import Expression

_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Growth:
    """xᵖ·Lᵐ·`factor` on the tail L ≥ `depth`, where `depth` is at least e."""

    p: Fraction
    m: Fraction
    factor: arb
    depth: arb

    @property
    def unbounded(self) -> bool:
        """Whether xᵖLᵐ tends to ∞ as x → 0."""
        return self.p < 0 or (self.p == 0 and self.m > 0)

    def range(self) -> arb:
        """A ball that contains the value throughout the tail."""
        if self.p == self.m == 0:
            return self.factor
        # e^(-pL)·Lᵐ falls from its value at `depth` towards 0 if p ≥ 0 and p·depth > m.
        p, m = ball(self.p), ball(self.m)
        if self.p >= 0 and p * self.depth > m:
            return self.factor * ((-p * self.depth).exp() * self.depth**m).union(0)
        return arb("nan")

    def __mul__(self, other: "Growth") -> "Growth":
        return Growth(self.p + other.p, self.m + other.m, self.factor * other.factor, self.depth)

    def __add__(self, other: "Growth") -> "Growth":
        large, small = sorted((self, other), key=lambda term: (term.p, -term.m))
        ratio = Growth(small.p - large.p, small.m - large.m, small.factor, self.depth)
        return Growth(large.p, large.m, large.factor + ratio.range(), self.depth)


def growth_near_zero(expression: Expression, depth: int) -> Growth:
    """`expression` on 0 < x ≤ e^-depth, for a `depth` of at least 3."""
    x = Growth(_ONE, _ZERO, arb(1), arb(depth))
    return evaluator(expression, _TailArithmetic(arb(depth)))(x)


class _TailArithmetic:
    def __init__(self, depth: arb) -> None:
        self._depth = depth

    def number(self, value: Fraction) -> Growth:
        return self._bounded(ball(value))

    def power(self, exponent: Fraction) -> Callable[[Growth], Growth]:
        return lambda u: Growth(u.p * exponent, u.m * exponent, u.factor ** ball(exponent), u.depth)

    def function(self, name: str) -> Callable[[Growth], Growth]:
        return {
            "pi": lambda _: self._bounded(arb.pi()),
            "log": self._log,
            "log1p": lambda u: self._log(self.number(_ONE) + u),
            "exp": lambda u: self._bounded(u.range().exp()),
            "sin": lambda u: u * self._bounded(u.range().sinc()),
            "cos": lambda u: self._bounded(u.range().cos()),
        }[name]

    def _bounded(self, value: arb) -> Growth:
        return Growth(_ZERO, _ZERO, value, self._depth)

    def _log(self, u: Growth) -> Growth:
        if u.p == u.m == 0:
            return self._bounded(u.factor.log())
        # log(xᵖLᵐB) = L·(-p + m·log(L)/L + log(B)/L), and both quotients fall for L ≥ e.
        depth = self._depth
        rest = ball(u.m) * (depth.log() / depth).union(0) + u.factor.log() * (1 / depth).union(0)
        return Growth(_ZERO, _ONE, rest - ball(u.p), depth)
