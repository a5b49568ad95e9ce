"""What a learning rule is: a state, the shares that it gives, and a step from day to day."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from routelearn.dynamics.declaration import Declaration
from routelearn.dynamics.settings import described
from routelearn.errors import InputError
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.listed.routes import ListedRoutes

NEWCOMER_SHARE = 0.01
"""The share with which a route enters once it has been found cheaper than those in use."""


@dataclass(frozen=True)
class Today:
    """What a population knows at the end of a day.

    Attributes
    ----------
    day
        Counted from 0.
    rate
        Its learning rate on this day, per unit of cost.
    cost
        The cost that it saw on each route, tolls included.
    cost_at
        A function of shares: what the routes would have cost if it had chosen those.
    seed
        What `random` is seeded by, beside the day.
    """

    day: int
    rate: float
    cost: Floats
    cost_at: Callable[[Floats], Floats]
    seed: tuple[int, ...]

    @cached_property
    def random(self) -> np.random.Generator:
        """Random numbers that depend on the run's seed, the population and the day alone."""
        return np.random.default_rng((*self.seed, self.day))


class Rule(ABC):
    """A learning rule. To write your own, define `init`, `shares` and `step`.

    The state is one float array whose last axis runs over the routes. The methods return new
    arrays and change nothing, since they are also called on nearby states for derivatives.

    Attributes
    ----------
    differentiable
        Whether small changes have proportionate effects, as exponents and thresholds presume.
    random
        Whether the rule draws from `Today.random`, a seeded generator.
    habit
        The part of the travellers who keep yesterday's route, whatever the shares say.
    """

    differentiable: ClassVar[bool] = True
    random: bool = False
    habit: float = 0.0

    @abstractmethod
    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        """The state that gives these `shares` of the `routes`."""

    @abstractmethod
    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        """Each of the `routes`' share of its pair's trips, in this `state`."""

    @abstractmethod
    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        """Tomorrow's state on these `routes`, from this `state` and what was seen `today`."""

    def admit(self, routes: ListedRoutes, state: Floats, shares: Floats, entering: Bools) -> Floats:
        """The state in which the `entering` routes have a small share, beside these `shares`."""
        in_use = routes.pair_sum(np.where(routes.opened(shares) < np.inf, shares, 0.0))
        weights = np.where(entering, in_use * NEWCOMER_SHARE / (1 - NEWCOMER_SHARE), shares)
        weights = np.maximum(weights, np.finfo(float).tiny)
        afresh = self.init(routes, weights / routes.pair_sum(weights))
        return np.where(routes.pair_sum(entering.astype(float)) > 0, afresh, state)

    def check(self) -> None:
        """Refuse settings that make no sense. Each population calls this."""
        if not 0 <= self.habit < 1:
            raise InputError(
                f"The habit is {self.habit:g}; give one from 0 up to, but not including, 1. With "
                "1 nobody would ever change route."
            )

    def declare(self) -> Declaration | None:
        """What a compiled rule can do. A subclass that overrides a method withdraws it."""
        return None

    def __repr__(self) -> str:
        settings = [
            f"{name}={described(value)}"
            for name, value in vars(self).items()
            if not name.startswith("_") and not (isinstance(value, float) and value == 0)
        ]
        return f"{type(self).__name__}({', '.join(settings)})"
