"""The score map F(y) = y + a(Ψ⁻¹(y) - b) in ball arithmetic.

Shares are written x = 1/(1 + e^z), so that both x and 1 - x keep their digits however small they
are. Ψ must be known to be odd about ½ and decreasing in x, and so odd and increasing in z.
"""

from fractions import Fraction

from flint import arb

from routelearn.symbolic.balls import ball, ball_function
from routelearn.symbolic.expression import Expression, derivative, negate
from routelearn.twolink.proofs.certificate import Interval, Rejected

_BISECTIONS = 128


class BallMap:
    """Enclosures that hold for every a in an interval at once."""

    def __init__(self, r: Expression, a: Interval, b: Fraction) -> None:
        self.r = r
        self.a, self.b = ball(a[0]).union(ball(a[1])), ball(b)
        self.psi = ball_function(negate(derivative(r)))
        self.psi_slope = ball_function(negate(derivative(r, 2)))

    def iterate(self, y: arb, steps: int) -> tuple[list[arb], arb]:
        """Balls around y, F(y), …, Fⁿ(y), and around the derivative of Fⁿ, which may be NaN.

        Each iterate is held as base + drift·(a - a₀), so that the effects of a on successive
        steps can cancel. The mean value theorem carries this form through a step.
        """
        a0 = self.a.mid()
        orbit, base, drift, multiplier = [y], y, arb(0), arb(1)
        for _ in range(steps):
            low, high = self._beyond(y, -1), self._beyond(y, 1)
            slope = 1 + self.a / self.psi_slope(_share(abs(low.union(high))))
            middle = ((low + high) / 2).mid()
            centre, pull = self._score(middle), _share(middle) - self.b
            base = centre + a0 * pull + slope * (base - centre)
            drift = slope * drift + pull
            plain = y + self.a * (_share(low).union(_share(high)) - self.b)
            y = base + drift * (self.a - a0)
            if not (y.is_finite() and y.rad() < 2 * plain.rad()):
                y, base, drift = plain, plain, arb(0)
            orbit.append(y)
            multiplier *= slope
        return orbit, multiplier

    def _score(self, z: arb) -> arb:
        """Ψ at an exact z."""
        return self.psi(_share(z)) if z >= 0 else -self.psi(_share(-z))

    def _beyond(self, y: arb, side: int) -> arb:
        """An exact z whose score is certainly above (`side` 1) or below (-1) all of `y`."""
        reach = arb(1)
        while not self._score(reach) > abs(y):
            reach *= 2
            if reach > 2**50:
                raise Rejected("a score is too large to invert")
        beyond, other = side * reach, -side * reach
        for _ in range(_BISECTIONS):
            middle = ((beyond + other) / 2).mid()
            gap = side * (self._score(middle) - y)
            if not gap > 0:
                other = middle
                continue
            beyond = middle
            if gap.lower() < y.rad() / 256:
                break
        return beyond


def _share(z: arb) -> arb:
    return 1 / (1 + z.exp())
