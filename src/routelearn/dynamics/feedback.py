"""How a toll that reacts to the days so far plugs into the day."""

from abc import ABC, abstractmethod

from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.tolls import TollScheme
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs


class Feedback(Stateful, ABC):
    """A toll that reacts to the costs so far, and is 0 at rest."""

    memory: Runs
    """Its state, by link."""
    tangent: Runs
    """That state's part in each tangent vector, by (vector, link)."""

    @abstractmethod
    def charging(self, cost: Runs, paid: Runs) -> list[Stage]:
        """The stages that add today's tolls to `paid`, and take the state to tomorrow's."""

    @abstractmethod
    def varying(self, cost: Runs, vector: int, change: Runs, paid: Runs) -> list[Stage]:
        """The derivative of `charging` along one tangent `vector`. It runs before that."""


class ReactingTolls(TollScheme, ABC):
    """A scheme with a `Feedback`."""

    reacts = True

    @abstractmethod
    def held(self, rests: RestPoints) -> "ReactingTolls":
        """For the engine: this scheme with the gains that it has there, whatever the game."""

    @abstractmethod
    def feedback(self, rests: RestPoints, rates: Floats, tangents: int) -> Feedback:
        """For the engine: the part with a memory, in runs at these `rates`."""

    @abstractmethod
    def flip_gain(self, rests: RestPoints) -> Floats:
        """For the engine: the part of a cost that alternates by the day which is still felt."""
