"""The costs of the two links, each a function of its own share."""

from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.symbolic.expression import (
    Expression,
    X,
    add,
    as_number,
    constant,
    derivative,
    mirror,
    multiply,
    negate,
)
from routelearn.symbolic.floats import float_function
from routelearn.twolink.curves import Sides, curve_of
from routelearn.twolink.limits import require_share
from routelearn.twolink.step import CompiledCosts

Cost = str | float


class Costs:
    """Two checked costs: c₁(x) on the first link and c₂(1 - x) on the second, which never fall.

    Their difference g(x) = c₁(x) - c₂(1 - x) is what moves the traffic.

    Attributes
    ----------
    parameters : dict
        What they were made from: ``b``, or ``cost1`` and ``cost2``.
    ends : tuple of float
        g(0) and g(1).

    Examples
    --------
    >>> from routelearn.twolink import TwoLinkMap
    >>> pigou = TwoLinkMap("shannon", a=1, cost1="x", cost2="1").costs
    >>> pigou.equilibrium, round(pigou.optimum, 6), float(pigou.difference(0.25))
    (1.0, 0.75, -0.75)
    """

    def __init__(
        self,
        parameters: dict[str, Any],
        links: Sides,
        sides: Sides,
        ends: tuple[float, float],
    ) -> None:
        self.parameters, self.ends = parameters, ends
        # The sides are g(s) and -g(1 - s), so that both rise with the smaller share s.
        self._links, self._sides = links, sides

    def __call__(self, x: ArrayLike) -> Floats:
        """c₁(x) and c₂(1 - x) along a first axis, where `x` is the first link's share."""
        x = np.asarray(x, dtype=float)
        return np.array([float_function(self._links[0])(x), float_function(self._links[1])(1 - x)])

    def difference(self, x: ArrayLike, order: int = 0) -> Floats:
        """g at the first link's share `x`, or its derivative of that `order`."""
        x = np.asarray(x, dtype=float)
        values = from_nearer_end(self._sides, np.minimum(x, 1 - x), x > 0.5, order)
        return (values if order % 2 else np.where(x > 0.5, -values, values))[()]

    def social_cost(self, x: ArrayLike) -> Floats:
        """The mean cost of a trip, x c₁(x) + (1 - x) c₂(1 - x), at the first link's share `x`."""
        x, (first, second) = np.asarray(x, dtype=float), self(x)
        return x * first + (1 - x) * second

    def potential(self, x: ArrayLike) -> Floats:
        """Beckmann's potential at the first link's share `x`: the integrals of both costs."""
        from scipy.integrate import tanhsinh

        x = np.asarray(x, dtype=float)
        first, second = (float_function(link) for link in self._links)
        return tanhsinh(first, 0, x).integral + tanhsinh(second, 0, 1 - x).integral

    @cached_property
    def equilibrium(self) -> float:
        """The first link's share at Wardrop's equilibrium: 0 or 1 if a link is always dearer."""
        if "b" in self.parameters:
            return self.parameters["b"]
        if self.dearer_link:
            return self.dearer_link - 1.0
        from scipy.optimize import brentq

        return brentq(self.difference, 0, 1, xtol=1e-300, rtol=1e-15, maxiter=2000)

    @cached_property
    def optimum(self) -> float:
        """The least social cost of any split."""
        if "b" in self.parameters:
            return self.equilibrium * (1 - self.equilibrium)
        low, high = 0.0, 1.0
        for _ in range(4):  # a grid, since the social cost need not be convex
            x = np.linspace(low, high, 4097)
            values = self.social_cost(x)
            low, high = x.take(values.argmin() + np.array([-1, 1]), mode="clip")
        return float(values.min())

    @property
    def dearer_link(self) -> int | None:
        """The link, 1 or 2, that is dearer at every split that uses both, if there is one."""
        return 1 if self.ends[0] >= 0 else 2 if self.ends[1] <= 0 else None

    @property
    def dominance(self) -> str:
        """What follows from a `dearer_link` without memory loss, in a sentence."""
        return (
            f"Link {self.dearer_link} is dearer at every split, so at every a the first link's "
            f"share tends to {self.equilibrium:g} from every start."
        )

    @property
    def size(self) -> float:
        """|g(0)| + |g(1)|, which bounds the difference. It is 1 for the costs of a share b."""
        return abs(self.ends[0]) + abs(self.ends[1])

    @cached_property
    def affine(self) -> bool:
        """Whether g is a straight line."""
        return as_number(self.slopes[0]) is not None

    @cached_property
    def symmetric(self) -> bool:
        """Whether g(1 - x) = -g(x), as for two equal links."""
        return self._sides[0] == self._sides[1]

    @cached_property
    def slopes(self) -> Sides:
        """g'(s) and g'(1 - s), as exact expressions."""
        return derivative(self._sides[0]), derivative(self._sides[1])

    def compiled(self, forgets: bool) -> CompiledCosts:
        """The costs in the form that kernels take, for a map that `forgets` or does not."""
        return self._curves if forgets or "b" not in self.parameters else _LINEAR

    @cached_property
    def _curves(self) -> CompiledCosts:
        second, (low, high) = self._links[1], self.ends
        ends = self(np.array([0.0, 1.0]))
        size = float(np.abs(ends).sum())
        return CompiledCosts(
            curve_of((self._sides[0], negate(self._sides[1])), size),
            1.0 if "b" in self.parameters else high - low,
            curve_of((mirror(second), second), size),
            *ends[1].tolist(),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Costs) and other.parameters == self.parameters

    def __hash__(self) -> int:
        return hash(tuple(self.parameters.values()))

    def __repr__(self) -> str:
        return f"<Costs: {self}>"

    def __str__(self) -> str:
        if "b" in self.parameters:
            return f"b = {self.equilibrium:.15g}"
        return "costs {cost1} and {cost2}".format(**self.parameters)


_LINEAR = CompiledCosts(None, 1.0, None, 0.0, 0.0)


def from_nearer_end(sides: Sides, small: Floats, far: ArrayLike, order: int = 0) -> Floats:
    """The first of the `sides` at `small`, or the second where `far`; or their derivative."""
    near_side, far_side = (float_function(derivative(side, order)) for side in sides)
    values = near_side(small)
    return values if far_side is near_side else np.where(far, far_side(small), values)


def against_optimum(social_cost: ArrayLike, optimum: ArrayLike) -> Floats:
    """Their ratio, which means nothing unless the `optimum` is above 0."""
    return np.divide(social_cost, np.where(np.greater(optimum, 0), optimum, np.nan))


def parse_costs(b: float | None, cost1: Cost | None, cost2: Cost | None) -> Costs:
    """The costs (1 - b)x and bx, or those that two formulas spell."""
    if b is not None and cost1 is None and cost2 is None:
        return _proportional(require_share("b", b))
    if b is not None or cost1 is None or cost2 is None:
        raise InputError("Give either b, or both cost1 and cost2.")
    return _from_formulas(_text("cost1", cost1), _text("cost2", cost2))


def _text(name: str, cost: Cost) -> str:
    if not isinstance(cost, str | Real):
        raise InputError(f"{name} is a {type(cost).__name__}; give a formula in x as text.")
    return " ".join(str(cost).split())


@lru_cache(maxsize=64)
def _proportional(b: float) -> Costs:
    first, other = constant(Fraction(b)), constant(Fraction(1 - b))
    links = multiply(other, X), multiply(first, X)
    return Costs({"b": b}, links, (add(X, negate(first)), add(X, negate(other))), (-b, 1 - b))


@lru_cache(maxsize=8)  # each may hold tables of some megabytes
def _from_formulas(cost1: str, cost2: str) -> Costs:
    from routelearn.twolink.cost_conditions import checked_cost, value_at_zero

    first, second = checked_cost("cost1", cost1), checked_cost("cost2", cost2)
    sides = _less_mirrored(first, second), _less_mirrored(second, first)
    ends = value_at_zero(sides[0]), -value_at_zero(sides[1])
    if ends == (0, 0):
        raise InputError(
            "Both links cost the same at every split, so every split is an equilibrium. "
            "Let one of the costs rise."
        )
    costs = Costs({"cost1": cost1, "cost2": cost2}, (first, second), sides, ends)
    costs.compiled(forgets=True)  # which refuses what floats cannot follow
    return costs


def _less_mirrored(first: Expression, other: Expression) -> Expression:
    return add(first, negate(mirror(other)))
