"""What a learning rule is: a state, the shares that it gives, and a step from day to day."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loading
from routelearn.routes.listed.routes import ListedRoutes

NEWCOMER_SHARE = 0.01
"""The share with which a newly found route enters."""

# The step of central differences, near the cube root of the rounding error.
_SMALL = 1e-5


@dataclass(frozen=True)
class Today:
    """What a population knows at the end of a day."""

    day: int
    """Counted from 0."""
    rate: float
    """Its learning rate on this day, per unit of cost."""
    cost: Floats
    """The cost that it saw on each route, tolls included."""
    cost_at: Callable[[Floats], Floats]
    """What the routes would have cost if it had chosen these shares."""
    seed: tuple[int, ...]

    @cached_property
    def random(self) -> np.random.Generator:
        """Random numbers that depend on the run's seed, the population and the day alone."""
        return np.random.default_rng((*self.seed, self.day))


class Rule(ABC):
    """A learning rule. To write your own, define `init`, `shares` and `step`.

    The state is one float array whose last axis runs over the routes. The methods return new
    arrays and change nothing, since they are also called on nearby states for derivatives.
    """

    route_free: ClassVar[bool] = False
    """Whether the rule works with a score per link, and so needs no list of routes."""
    differentiable: ClassVar[bool] = True
    """Whether small changes have proportionate effects, as a Lyapunov exponent presumes."""

    @abstractmethod
    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        """The state that gives these shares."""

    @abstractmethod
    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        """Each route's share of its pair's trips."""

    @abstractmethod
    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        """Tomorrow's state."""

    def __repr__(self) -> str:
        settings = [
            f"{name}={described(value)}"
            for name, value in vars(self).items()
            if not name.startswith("_") and not (isinstance(value, float) and value == 0)
        ]
        return f"{type(self).__name__}({', '.join(settings)})"

    @property
    def random(self) -> bool:
        """Whether the rule draws random numbers."""
        return False

    def why_no_critical_rate(self) -> str | None:
        """The reason, if the rule has no rate at which it stops settling."""
        return None

    def regret_term(self, step: Floats) -> Floats | None:
        """What a day adds to the regret bound, given rate × spread of costs; None if unknown."""
        return None

    def load(self, routes: Any, state: Floats, direction: Floats | None) -> Loading:
        """The link flows of `state`, and their derivative along `direction`."""
        shares = np.asarray(self.shares(routes, state), dtype=np.float64)
        if shares.shape != (routes.size,) or not (
            shares.min() >= 0 and np.abs(routes.pair_sum(shares) - 1).max() < 1e-6
        ):
            raise InputError(
                f"{self!r} gave shares that are negative or do not add up to 1 for each pair. "
                "Divide its weights by routes.pair_sum(weights), or lower the rate."
            )
        if direction is None:
            return Loading(routes.link_flow(shares), None, shares)
        change = _derivative(lambda h: self.shares(routes, state + h * direction), direction)
        return Loading(routes.link_flow(shares), routes.link_flow(change), shares)

    def step_change(
        self, routes: Any, state: Floats, today: Today, direction: Floats, cost_change: Floats
    ) -> Floats:
        """The derivative of `step` along a `direction` of the state and a change of the costs."""

        def stepped(h: float) -> Floats:
            nearby = replace(today, cost=today.cost + h * cost_change)
            return self.step(routes, state + h * direction, nearby)

        return _derivative(stepped, direction, today.rate * cost_change)

    def admit(
        self, before: ListedRoutes, state: Floats, routes: ListedRoutes, places: Ints
    ) -> Floats:
        """The state on grown `routes`, in which those from `before` lie at `places`."""
        weights = np.full(routes.size, NEWCOMER_SHARE / (1 - NEWCOMER_SHARE))
        weights[places] = np.maximum(self.shares(before, state), np.finfo(float).tiny)
        return self.init(routes, weights / routes.pair_sum(weights))


def described(value: object) -> str:
    """Text for a setting, the same in every process."""
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    return getattr(value, "__qualname__", None) or repr(value)


def _derivative(function: Callable[[float], Floats], *directions: Floats) -> Floats:
    h = _SMALL / (max(np.abs(direction).max() for direction in directions) or 1.0)
    return (function(h) - function(-h)) / (2 * h)
