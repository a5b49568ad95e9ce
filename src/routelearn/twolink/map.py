"""The two-link map, and what follows from it without iterating."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer, parse_regularizer
from routelearn.errors import InputError, require_positive
from routelearn.numerics.arrays import Floats, frozen
from routelearn.twolink.costs import Cost, Costs, from_nearer_end, parse_costs
from routelearn.twolink.limits import require_a, require_memory_loss
from routelearn.twolink.rest import rest_points, unstable_ranges
from routelearn.twolink.scalar import images_and_slopes
from routelearn.twolink.shape import score_scale, turning_scores
from routelearn.twolink.step import ScoreMap

if TYPE_CHECKING:
    from routelearn.game.game import RoutingGame


@dataclass(frozen=True, init=False, repr=False)
class TwoLinkMap:
    """Follow the Regularized Leader on two parallel links.

    Today's share x of the first link gives tomorrow's, f(x) = Ψ⁻¹((1 - m)Ψ(x) + a·g(x)), where
    g(x) = c₁(x) - c₂(1 - x) is the difference of the costs and m the memory loss. Orbits are
    followed in the score y = Ψ(x), because a share rounds to exactly 1 and stays there.

    Parameters
    ----------
    regularizer
        A `Regularizer` or its text, such as ``"tsallis:0.5"``.
    a
        The learning rate per unit of cost, above 0. With `b`, it is demand times rate.
    b
        The first link's share at the equilibrium, strictly between 0 and 1. It stands for the
        costs (1 - b)x and bx, so that g(x) = x - b.
    cost1, cost2
        In place of `b`: each link's cost as a number, or as a formula in its own share x. It
        must be defined on [0, 1] and never fall.
    memory_loss
        The part m of the score that is forgotten each day, from 0 to 1.

    Attributes
    ----------
    regularizer : Regularizer
        It has ``r(x)``, ``psi(x, order)`` and ``share(y)``.
    costs : Costs
        The two costs, with their equilibrium and optimum.
    a, memory_loss : float
        As given.

    Examples
    --------
    >>> f = TwoLinkMap("shannon", a=10, b=0.5)
    >>> f.threshold, f.critical_points.round(4)
    (8.0, array([0.1127, 0.8873]))
    >>> float(f(0.5)), float(f.derivative(0.5))
    (0.5, -1.5)
    >>> round(TwoLinkMap("shannon", a=6, cost1="x^2", cost2="3*x^2").threshold, 6)
    2.488034
    """

    regularizer: Regularizer
    a: float
    costs: Costs
    memory_loss: float

    def __init__(
        self,
        regularizer: str | Regularizer,
        a: float,
        b: float | None = None,
        *,
        cost1: Cost | None = None,
        cost2: Cost | None = None,
        memory_loss: float = 0.0,
    ) -> None:
        object.__setattr__(self, "costs", parse_costs(b, cost1, cost2))
        object.__setattr__(self, "a", require_a(a, self.costs.size))
        object.__setattr__(self, "memory_loss", require_memory_loss(memory_loss))
        object.__setattr__(self, "regularizer", parse_regularizer(regularizer))
        if not (self.costs.dearer_link or np.isfinite(self.regularizer.psi(self.b, 1))):
            raise InputError(
                f"The equilibrium share b is {self.b:g}, too close to {round(self.b)} for this "
                "regularizer; move it inwards."
            )

    @classmethod
    def from_game(
        cls, regularizer: str | Regularizer, alpha: float, beta: float, demand: float, rate: float
    ) -> Self:
        """The map of two links whose costs are proportional to their flows.

        Parameters
        ----------
        regularizer
            As for `TwoLinkMap`.
        alpha, beta
            The links cost α·flow and β·flow.
        demand, rate
            The total flow N, and the learning rate ε.

        Returns
        -------
        TwoLinkMap
            With a = (α + β)Nε and b = β/(α + β).

        Examples
        --------
        >>> TwoLinkMap.from_game("shannon", alpha=1, beta=3, demand=50, rate=0.1)
        TwoLinkMap(regularizer=Regularizer('shannon'), a=20.0, b=0.75)
        """
        slopes = require_positive("alpha", alpha) + require_positive("beta", beta)
        a = slopes * require_positive("The demand", demand) * require_positive("The rate", rate)
        return cls(regularizer, a, beta / slopes)

    @classmethod
    def from_network(
        cls,
        regularizer: str | Regularizer,
        game: "RoutingGame",
        rate: float,
        *,
        memory_loss: float = 0.0,
    ) -> Self:
        """The map of any game that has one pair with two routes.

        Parameters
        ----------
        regularizer, memory_loss
            As for `TwoLinkMap`.
        game
            The routes may have several links, and share some. Fixed tolls count as cost.
        rate
            The learning rate per unit of the game's cost, which becomes a.

        Returns
        -------
        TwoLinkMap
            Its first link is the first route of ``list_routes(game)``. The coefficients of its
            cost formulas are rounded to 15 digits.

        Examples
        --------
        >>> import routelearn as rl
        >>> TwoLinkMap.from_network("shannon", rl.load("pigou"), rate=2).costs
        <Costs: costs x and 1>
        """
        from routelearn.twolink.games import route_formulas

        first, second = route_formulas(game)
        a = require_positive("The rate", rate)
        return cls(regularizer, a, cost1=first, cost2=second, memory_loss=memory_loss)

    def with_a(self, a: float) -> Self:
        """The same map at another `a`."""
        parameters = self.costs.parameters
        return type(self)(self.regularizer, a, memory_loss=self.memory_loss, **parameters)

    def __call__(self, x: ArrayLike) -> Floats:
        """f(x), for shares 0 ≤ x ≤ 1."""
        return self.regularizer.share(self._next_score(x))

    def step(self, score: ArrayLike) -> Floats:
        """The same map at any `score` y: F(y) = (1 - m)y + a·g(Ψ⁻¹(y))."""
        scores = np.asarray(score, dtype=float)
        return images_and_slopes(self.compiled, scores.ravel())[0].reshape(scores.shape)[()]

    def slope(self, score: ArrayLike) -> Floats:
        """F' = 1 - m + a·g'(x)/Ψ'(x) at a `score`. Around a cycle its product is the multiplier."""
        return 1 - self.memory_loss + self.a * self.difference_slope(score)

    def difference_slope(self, score: ArrayLike) -> Floats:
        """dg/dy = g'(x)/Ψ'(x) at a `score` y, accurate relative to its value in both tails."""
        small = self.regularizer.share(np.abs(score))
        steepness = from_nearer_end(self.costs.slopes, small, np.less(score, 0))
        return np.where(small == 0, 0.0, steepness) * self.regularizer.share_slope(score)

    def derivative(self, x: ArrayLike) -> Floats:
        """f'(x) = ((1 - m)Ψ'(x) + a·g'(x))/Ψ'(f(x)), for shares 0 < x < 1."""
        return self._inner(_shares(x), 1) * self.regularizer.share_slope(self._next_score(x))

    def schwarzian(self, x: ArrayLike) -> Floats:
        """The Schwarzian derivative Sf = S((1 - m)Ψ + ag) - f'² SΨ(f), for shares 0 < x < 1."""
        # SΨ is symmetric, so it is taken at the smaller share, which has not lost its digits.
        image = self.regularizer.share(np.abs(self._next_score(x)))
        with np.errstate(all="ignore"):
            outer = _schwarzian(*(self.regularizer.psi(image, order) for order in (1, 2, 3)))
            inner = _schwarzian(*(self._inner(x, order) for order in (1, 2, 3)))
            return inner - self.derivative(x) ** 2 * outer

    def potential(self, x: ArrayLike) -> Floats:
        """Φ = a × Beckmann's potential + m·r, for shares 0 < x < 1. Its gradient is F(y) - y."""
        x = _shares(x)
        value = self.a * self.costs.potential(x)
        return value + self.memory_loss * self.regularizer.r(x) if self.memory_loss else value

    def social_cost(self, x: ArrayLike) -> Floats:
        """x c₁(x) + (1 - x) c₂(1 - x) at shares `x`. With b, its unit is (α + β)N²."""
        return self.costs.social_cost(_shares(x))

    @property
    def b(self) -> float:
        """The first link's share at Wardrop's equilibrium: 0 or 1 if a link is always dearer."""
        return self.costs.equilibrium

    @property
    def rest_point(self) -> float:
        """The share that f keeps. It is b without memory loss, which pulls it towards ½."""
        return float(self.regularizer.share(self.rest_score)) if self.memory_loss else self.b

    @property
    def rest_score(self) -> float:
        """The score of the rest point. It is infinite if that is 0 or 1."""
        return self._rest[0]

    @property
    def rest_multiplier(self) -> float:
        """F' at the rest point, which attracts nearby starts above -1 and repels below."""
        return self._rest[1]

    @property
    def abandoned_link(self) -> int | None:
        """The link, 1 or 2, that all leave for good: it is always dearer, and nobody forgets."""
        return None if self.memory_loss else self.costs.dearer_link

    @property
    def threshold(self) -> float:
        """The first a at which the rest point repels, or ∞. With b and m = 0 it is -2Ψ'(b)."""
        return self.unstable_ranges[0][0] if self.unstable_ranges else np.inf

    @property
    def unstable_ranges(self) -> tuple[tuple[float, float], ...]:
        """The ranges of a in which the rest point repels. Only with memory loss can one end."""
        return unstable_ranges(self.regularizer, self.costs, self.memory_loss)

    def critical_demand(self, rate: float, total_slope: float = 1.0) -> float:
        """The demand N₀ at which a reaches the threshold, for costs proportional to the flow.

        Parameters
        ----------
        rate
            The learning rate ε.
        total_slope
            α + β, the sum of the links' costs per unit of flow.

        Returns
        -------
        float
            The threshold over (α + β)ε.
        """
        if "b" not in self.costs.parameters:
            raise InputError(
                "Cost formulas are in shares, so they hold for one demand only. For the critical "
                "demand of a game, use routelearn.stability(game, rate=...)."
            )
        scale = require_positive("The rate", rate) * require_positive("α + β", total_slope)
        return self.threshold / scale

    @cached_property
    def critical_points(self) -> Floats:
        """Every share at which f turns, ascending. There may be none, two, four or more."""
        return frozen(self.regularizer.share(self.critical_scores[::-1]))

    @cached_property
    def critical_scores(self) -> Floats:
        """The scores of the critical points, ascending."""
        scores = turning_scores(self.regularizer, self.costs, self.a, 1 - self.memory_loss)
        return frozen(scores[~np.isnan(scores)])

    @cached_property
    def absorbing_scores(self) -> tuple[float, float]:
        """An invariant interval of scores. Every orbit enters it or converges to the rest point."""
        rest = self.rest_score
        if self.abandoned_link:
            return rest, rest
        if self.memory_loss == 1:
            return self.a * self.costs.ends[0], self.a * self.costs.ends[1]
        turns, values = self.critical_scores, self.step(self.critical_scores)
        return values[turns > rest].min(initial=rest), values[turns < rest].max(initial=rest)

    @property
    def absorbing_interval(self) -> tuple[float, float]:
        """The same interval in shares."""
        high, low = self.regularizer.share(self.absorbing_scores)
        return float(low), float(high)

    @property
    def score_scale(self) -> float:
        """A typical size of a score, against which differences of scores are judged."""
        return score_scale(self.regularizer)

    @cached_property
    def compiled(self) -> ScoreMap:
        """The map in the form that kernels take."""
        costs, m = self.costs.compiled(self.memory_loss > 0), self.memory_loss
        inverse = self.regularizer.inverse
        return ScoreMap(inverse, costs, self.a, self.costs.ends[0], m, self.score_scale)

    def __repr__(self) -> str:
        given = {"regularizer": self.regularizer, "a": self.a, **self.costs.parameters}
        given |= {"memory_loss": self.memory_loss} if self.memory_loss else {}
        return f"TwoLinkMap({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    @cached_property
    def _rest(self) -> tuple[float, float]:
        score, slope = rest_points(self.regularizer, self.costs, self.a, self.b, self.memory_loss)
        return float(score), float(slope)

    def _next_score(self, x: ArrayLike) -> Floats:
        x = _shares(x)
        if self.memory_loss == 1:
            return self.a * self.costs.difference(x)
        return np.select([x == 0, x == 1], [np.inf, -np.inf], self._inner(x, 0))

    def _inner(self, x: ArrayLike, order: int) -> Floats:
        """A derivative of (1 - m)Ψ + ag."""
        remembered = (1 - self.memory_loss) * self.regularizer.psi(x, order)
        return remembered + self.a * self.costs.difference(x, order)


def _schwarzian(first: Floats, second: Floats, third: Floats) -> Floats:
    return third / first - 1.5 * (second / first) ** 2


def _shares(x: ArrayLike) -> Floats:
    shares = np.asarray(x, dtype=float)
    outside = ~((shares >= 0) & (shares <= 1))
    if outside.any():
        raise InputError(f"x is {shares[outside][0]:g}; give a share from 0 to 1.")
    return shares
