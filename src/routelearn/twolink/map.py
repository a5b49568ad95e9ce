"""The map f(x) = Ψ⁻¹(Ψ(x) + a(x - b)), and what follows from it without iterating."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer, parse_regularizer
from routelearn.errors import InputError, require_positive
from routelearn.numerics.arrays import Floats, frozen
from routelearn.twolink.limits import require_a, require_share
from routelearn.twolink.shape import turning_shares


@dataclass(frozen=True, init=False)
class TwoLinkMap:
    """Follow the Regularized Leader on two parallel links with linear costs.

    Today's share x of the first link gives tomorrow's, f(x) = Ψ⁻¹(Ψ(x) + a(x - b)). Orbits are
    followed in the score y = Ψ(x), because a share rounds to exactly 1 and stays there.

    Parameters
    ----------
    regularizer
        A `Regularizer` or its text, such as ``"tsallis:0.5"``.
    a
        Demand times learning rate, above 0.
    b
        The first link's share at the equilibrium, strictly between 0 and 1.

    Examples
    --------
    >>> f = TwoLinkMap("shannon", a=10, b=0.5)
    >>> f.threshold, f.critical_points.round(4)
    (8.0, array([0.1127, 0.8873]))
    >>> float(f(0.5)), float(f.derivative(0.5))
    (0.5, -1.5)
    """

    regularizer: Regularizer
    a: float
    b: float

    def __init__(self, regularizer: str | Regularizer, a: float, b: float) -> None:
        object.__setattr__(self, "a", require_a(a))
        object.__setattr__(self, "b", require_share("b", b))
        object.__setattr__(self, "regularizer", parse_regularizer(regularizer))
        if not np.isfinite(self.threshold):
            raise InputError(f"b is {b:g}, too close to 0 for this regularizer; give a larger one.")

    @classmethod
    def from_game(
        cls, regularizer: str | Regularizer, alpha: float, beta: float, demand: float, rate: float
    ) -> Self:
        """The map for link costs α·flow and β·flow, total `demand` N and learning `rate` ε.

        Then a = (α + β)Nε and b = β/(α + β).

        Examples
        --------
        >>> TwoLinkMap.from_game("shannon", alpha=1, beta=3, demand=50, rate=0.1)
        TwoLinkMap(regularizer=Regularizer('shannon'), a=20.0, b=0.75)
        """
        slopes = require_positive("alpha", alpha) + require_positive("beta", beta)
        a = slopes * require_positive("The demand", demand) * require_positive("The rate", rate)
        return cls(regularizer, a, beta / slopes)

    def __call__(self, x: ArrayLike) -> Floats:
        """f(x), for 0 ≤ x ≤ 1."""
        return self.regularizer.share(self._next_score(x))

    def step(self, score: ArrayLike) -> Floats:
        """The same map in scores: F(y) = y + a(Ψ⁻¹(y) - b)."""
        return np.asarray(score) + self.a * (self.regularizer.share(score) - self.b)

    def slope(self, score: ArrayLike) -> Floats:
        """F'(y) = 1 + a/Ψ'(x). Around a cycle its product is the multiplier."""
        return 1 + self.a * self.regularizer.share_slope(score)

    def derivative(self, x: ArrayLike) -> Floats:
        """f'(x) = (Ψ'(x) + a)/Ψ'(f(x)), for 0 < x < 1."""
        inner = self.regularizer.psi(_shares(x), 1) + self.a
        return inner * self.regularizer.share_slope(self._next_score(x))

    def schwarzian(self, x: ArrayLike) -> Floats:
        """The Schwarzian derivative Sf(x) = S(Ψ + ax)(x) - f'(x)² SΨ(f(x)), for 0 < x < 1."""
        # SΨ is symmetric, so it is taken at the smaller share, which has not lost its digits.
        image = self.regularizer.share(np.abs(self._next_score(x)))
        with np.errstate(all="ignore"):
            outer = self._schwarzian_of_psi(image, 0.0)
            return self._schwarzian_of_psi(x, self.a) - self.derivative(x) ** 2 * outer

    def potential(self, x: ArrayLike) -> Floats:
        """Φ(x) = a((1 - b)x² + b(1 - x)²)/2, whose gradient is the map's step a(x - b)."""
        return self.a / 2 * self.social_cost(x)

    def social_cost(self, x: ArrayLike) -> Floats:
        """The total cost (1 - b)x² + b(1 - x)², in units of (α + β)N². It is least at x = b."""
        x = _shares(x)
        return (1 - self.b) * x**2 + self.b * (1 - x) ** 2

    @cached_property
    def threshold(self) -> float:
        """-2Ψ'(b): the equilibrium attracts nearby starts for a below it, and repels above."""
        return float(-2 * self.regularizer.psi(self.b, 1))

    def critical_demand(self, rate: float, total_slope: float = 1.0) -> float:
        """The demand N₀ at which a reaches the threshold, for this `rate` and α + β."""
        scale = require_positive("The rate", rate) * require_positive("α + β", total_slope)
        return self.threshold / scale

    @cached_property
    def critical_points(self) -> Floats:
        """Every share at which f turns, ascending. There may be none, two, four or more."""
        return frozen(self.regularizer.share(self.critical_scores[::-1]))

    @cached_property
    def critical_scores(self) -> Floats:
        """The scores of the critical points, ascending."""
        shares = turning_shares(self.regularizer, np.array([self.a])).ravel()
        scores = self.regularizer.psi(shares[~np.isnan(shares)])
        return frozen(np.concatenate([-scores, scores[::-1]]))

    @cached_property
    def absorbing_scores(self) -> tuple[float, float]:
        """An invariant interval of scores. Every orbit enters it or converges to b."""
        rest = float(self.regularizer.psi(self.b))
        turns, values = self.critical_scores, self.step(self.critical_scores)
        return values[turns > rest].min(initial=rest), values[turns < rest].max(initial=rest)

    @property
    def absorbing_interval(self) -> tuple[float, float]:
        """The same interval in shares."""
        high, low = self.regularizer.share(self.absorbing_scores)
        return float(low), float(high)

    @cached_property
    def score_scale(self) -> float:
        """A typical size of a score, against which differences of scores are judged."""
        return float(self.regularizer.psi(0.25))

    def _next_score(self, x: ArrayLike) -> Floats:
        x = _shares(x)
        score = np.select([x == 0, x == 1], [np.inf, -np.inf], self.regularizer.psi(x))
        return score + self.a * (x - self.b)

    def _schwarzian_of_psi(self, x: ArrayLike, added_slope: float) -> Floats:
        first, second, third = (self.regularizer.psi(x, order) for order in (1, 2, 3))
        return third / (first + added_slope) - 1.5 * (second / (first + added_slope)) ** 2


def _shares(x: ArrayLike) -> Floats:
    shares = np.asarray(x, dtype=float)
    outside = ~((shares >= 0) & (shares <= 1))
    if outside.any():
        raise InputError(f"x is {shares[outside][0]:g}; give a share from 0 to 1.")
    return shares
