"""The score map F(y) = (1 - m)y + a·g(Ψ⁻¹(y)) in ball arithmetic.

Shares are written x = 1/(1 + e^z), so that both x and 1 - x keep their digits however small they
are. Ψ must be known to be odd about ½ and decreasing in x, and so odd and increasing in z.
"""

from collections.abc import Callable
from functools import cached_property

from flint import arb

from routelearn.symbolic.balls import ball, ball_function
from routelearn.symbolic.expression import as_number, derivative, mirror, negate
from routelearn.symbolic.statements import Rejected
from routelearn.twolink.proofs.certificate import Interval
from routelearn.twolink.proofs.premises import ExactMap, require

_MOST_TRIALS, _LEAST_MARGIN = 256, 2.0**-160


class BallMap:
    """Enclosures that hold for every a in an interval at once."""

    def __init__(self, exact: ExactMap, a: Interval) -> None:
        self.exact, self._ends_of_a = exact, (ball(a[0]), ball(a[1]))
        self.a, self.memory_loss = arb.union(*self._ends_of_a), ball(exact.memory_loss)
        self.psi = ball_function(negate(derivative(exact.r)))
        self.psi_slope = ball_function(negate(derivative(exact.r, 2)))
        # Each of these is a function of x, and the same as a function of 1 - x.
        self._g, self._g_slope = (
            (ball_function(one), ball_function(mirror(one)))
            for one in (exact.g, derivative(exact.g))
        )
        self.ends = self._g[0](arb(0)), self._g[1](arb(0))  # g(0) and g(1)

    def iterate(self, y: arb, steps: int) -> tuple[list[arb], arb]:
        """Balls around y, F(y), …, Fⁿ(y), and around the derivative of Fⁿ, which may be NaN.

        Each iterate is held as base + drift·(a - a₀), so that the effects of a on successive
        steps can cancel. The mean value theorem carries this form through a step.
        """
        a0, retained = self.a.mid(), 1 - self.memory_loss
        orbit, base, drift, multiplier = [y], y, arb(0), arb(1)
        for _ in range(steps):
            low, high = (_beyond(self.score, y, side) for side in (-1, 1))
            slope = self.slope(low.union(high))
            middle = ((low + high) / 2).mid()
            centre, pull = self.score(middle), _at(self._g, middle)
            base = retained * centre + a0 * pull + slope * (base - centre)
            drift = slope * drift + pull
            plain = retained * y + self.a * _at(self._g, low).union(_at(self._g, high))
            y = base + drift * (self.a - a0)
            if not (y.is_finite() and y.rad() < 2 * plain.rad()):
                y, base, drift = plain, plain, arb(0)
            orbit.append(y)
            multiplier *= slope
        return orbit, multiplier

    def score(self, z: arb) -> arb:
        """Ψ at an exact z."""
        return self.psi(share(z)) if z >= 0 else -self.psi(share(-z))

    def slope(self, z: arb) -> arb:
        """F' on a ball of z."""
        pull = self.a * _at(self._g_slope, z) / self.psi_slope(share(abs(z)))
        return 1 - self.memory_loss + pull

    @cached_property
    def rest(self) -> tuple[arb, arb]:
        """Exact z on both sides of the rest point, for every a.

        m·Ψ - a·g rises strictly with z, so it has one root at most, and it is linear in a.
        """
        crossing = self.ends[0] < 0 < self.ends[1]
        require(self.exact.memory_loss > 0 or crossing, "there is a rest point in (0, 1)")

        def rising(a: arb) -> Callable[[arb], arb]:
            return lambda z: self.memory_loss * self.score(z) - a * _at(self._g, z)

        low, high = (
            [_beyond(rising(a), arb(0), side) for a in self._ends_of_a] for side in (-1, 1)
        )
        return min(low), max(high)

    @cached_property
    def linear(self) -> tuple[arb, arb] | None:
        """(a·s, b) if this is the paper's map: g(x) = s(x - b) with 0 < b < 1, and m = 0."""
        slope = as_number(derivative(self.exact.g))
        if self.exact.memory_loss or not slope or not (self.ends[0] < 0 < self.ends[1]):
            return None
        return self.a * ball(slope), -self.ends[0] / ball(slope)


def share(z: arb) -> arb:
    """The first link's share x."""
    return 1 / (1 + z.exp())


def _at(forms: tuple[Callable[[arb], arb], Callable[[arb], arb]], z: arb) -> arb:
    """A function of the share, in the form that keeps its digits at `z`. Both are valid."""
    return forms[0](share(z)) if z.mid() >= 0 else forms[1](share(-z))


def _beyond(rising: Callable[[arb], arb], y: arb, side: int) -> arb:
    """An exact z at which `rising` is certainly above (`side` 1) or below (-1) all of `y`."""
    reach = arb(1)
    while not rising(-reach) < y < rising(reach):
        reach *= 2
        if reach > 2**50:
            raise Rejected("a score is too large to invert")
    beyond, other, edge = side * reach, -side * reach, y.upper() if side > 0 else y.lower()
    # Secants only propose. A z is kept when its own ball lies beyond the edge.
    z, stride, tried = arb(0), 2 * reach, list[tuple[arb, arb]]()
    for _ in range(_MOST_TRIALS):
        gap = side * (rising(z) - edge)
        margin = y.rad() / 2**20 + 4 * gap.rad() + _LEAST_MARGIN
        if gap > 0 and gap < 2 * margin:
            return z
        beyond, other = (z, other) if gap > 0 else (beyond, z)
        tried = sorted([*tried[:2], ((gap - margin).mid(), z)], key=lambda one: abs(one[0]))
        (miss, near), (far_miss, far) = tried[0], tried[:2][-1]
        z = (near - miss * (near - far) / (miss - far_miss)).mid()
        if side * other < side * z < side * beyond and abs(z - near) < stride / 2:
            stride = abs(z - near)
        else:
            z, stride = ((beyond + other) / 2).mid(), abs(beyond - other)
    return beyond
