"""What every route set offers, whether it lists its routes or not."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.snapshot import Resumable


class Loading(NamedTuple):
    """Where the whole demand goes under one choice."""

    flow: Floats
    change: Floats | None = None
    """The derivative of `flow`, if one was asked for."""
    shares: Floats | None = None
    """Each route's share of its pair, if the routes are listed."""


class RouteSet(Resumable, ABC):
    """The routes that travellers choose from.

    Scores are kept per *option*: per route in a listed set, and per link in the route-free one,
    where a route's score is the sum over its links.
    """

    game: RoutingGame
    description: str
    holds_equilibrium: bool = False
    """Whether every route that is cheapest at the equilibrium is known to be in the set."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of options."""

    @abstractmethod
    def costs(self, link_cost: Floats) -> Floats:
        """The cost of each option."""

    @abstractmethod
    def logit(self, scores: Floats, direction: Floats | None = None) -> Loading:
        """Split each pair in proportion to exp(-score); differentiate along `direction`."""

    @abstractmethod
    def cheapest(self, link_cost: Floats) -> Floats:
        """The cost of each pair's cheapest route that is, or may come to be, in this set."""

    @abstractmethod
    def mean_and_spread(self, loading: Loading, link_cost: Floats) -> tuple[Floats, Floats]:
        """For the latest `loading`: each pair's mean cost, and its dearest less its cheapest."""

    @abstractmethod
    def head_start(self, first: Loading, scores: Floats, losses: Floats, best: Floats) -> Floats:
        """The term ln(1/μ₀) of the regret bound, for the `best` routes under link `losses`."""

    @abstractmethod
    def anchored(self, scores: Floats, margin: float) -> Floats:
        """Small scores that stand for `scores` from now on, for use while they move little.

        Routes that are more than `margin` behind may be ignored until the next `keep_up`.
        """

    def absolute(self, scores: Floats) -> Floats:
        """The scores that `scores` stand for, as a fresh set of this kind takes them."""
        return scores

    def recentred(self, scores: Floats) -> Floats:
        """Equivalent scores of smaller size, where such can be had without changing the set."""
        return scores

    def keep_up(
        self, state: Floats, link_cost: Floats, rate: float
    ) -> "tuple[RouteSet, Ints] | None":
        """Adapt the set before a day, perhaps replacing the scores in `state` by equivalent ones.

        If routes were added, returns the set as it was and where its routes now lie.
        """
        return None
