"""What every route set offers, whether it lists its routes or not."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats
from routelearn.runtime.program import Program, Stage, zeros
from routelearn.runtime.steps import Runs

Tangent = tuple[Runs, Runs]
"""A direction of the scores, and the array for the derivative of the link flows along it."""


class RouteSet(ABC):
    """The routes that travellers choose from.

    Scores are kept per *option*: per route in a listed set, and per link in the route-free one,
    where a route's score is the sum over its links.
    """

    game: RoutingGame

    @property
    @abstractmethod
    def description(self) -> str:
        """The kind of set, in words."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of options."""

    @abstractmethod
    def costs(self, link_cost: Floats) -> Floats:
        """The cost of each option."""


class Loader(ABC):
    """The steps that take a route set from scores to link flows, and their arrays."""

    def __init__(self, routes: RouteSet, width: int) -> None:
        self.routes = routes
        self.flow = zeros(routes.game.network.links, width)

    @abstractmethod
    def loading(self, scores: Runs, tangents: Sequence[Tangent] = ()) -> list[Stage]:
        """The stages that fill `flow`, and the derivatives."""

    @abstractmethod
    def differentiating(self, tangent: Tangent) -> list[Stage]:
        """The stages that differentiate the latest loading."""

    @abstractmethod
    def costing(self, link_cost: Runs) -> tuple[list[Stage], Runs]:
        """The stages that give the cost of each option, and the array that they fill."""

    @abstractmethod
    def summarising(self, cost: Runs, mean: Runs, spread: Runs) -> list[Stage]:
        """The stages that give each pair's mean option `cost`, and its dearest less cheapest."""

    @abstractmethod
    def passing(self, links: Bools, trips: Runs) -> tuple[Runs, Runs]:
        """Split each pair's `trips` as in the latest loading, and follow those over any of `links`.

        Returns their link flows, and their share of each pair.
        """

    def load(self, scores: Floats) -> Floats:
        """The link flows of one run."""
        inputs, program = self._load
        inputs[:, 0] = scores
        program.run()
        return self.flow[:, 0].copy()

    def change(self, link_scores: Floats) -> Floats:
        """For the latest `load`, the derivative of the link flows along these `link_scores`."""
        inputs, program, change = self._change
        inputs[:, 0] = link_scores
        program.run()
        return change[:, 0].copy()

    @cached_property
    def _load(self) -> tuple[Floats, Program]:
        scores = zeros(self.routes.size, 1)
        return scores, Program(self.loading(scores))

    @cached_property
    def _change(self) -> tuple[Floats, Program, Floats]:
        link_scores, change = np.zeros_like(self.flow), np.zeros_like(self.flow)
        stages, direction = self.costing(link_scores)
        return link_scores, Program(stages + self.differentiating((direction, change))), change
