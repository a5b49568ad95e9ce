"""How a toll scheme plugs into the day. The schemes themselves are in `routelearn.tolls`."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs

if TYPE_CHECKING:
    from routelearn.dynamics.rest import RestPoints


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


class TollScheme:
    """The base of all toll schemes, which itself charges nothing.

    A scheme changes the costs that travellers feel at rest, reacts to the days so far, or both.

    Attributes
    ----------
    name
        As `compare_tolls` and the command line call it.
    reacts
        Whether it reacts to the days so far.
    """

    name = "none"
    reacts = False

    def __repr__(self) -> str:
        return self.name

    def tolled(self, game: RoutingGame) -> RoutingGame:
        """The game whose costs travellers feel at rest, in place of `game`."""
        return game

    def for_rate(self, rate: float | None) -> "TollScheme":
        """This scheme with its tuning fixed, for `rate` unless it was fixed before."""
        return self

    def held(self, rests: "RestPoints") -> "TollScheme":
        """For the engine: this scheme with the gains that it has there, whatever the game."""
        return self

    def feedback(self, rests: "RestPoints", rates: Floats, tangents: int) -> Feedback | None:
        """For the engine: the part with a memory, in runs at these `rates`."""
        return None

    def gain(self, rests: "RestPoints") -> Floats | float:
        """For the engine: the part of a sudden change of each link's cost that it makes up for."""
        return 0.0

    def flip_gain(self, rests: "RestPoints") -> Floats | float:
        """For the engine: the part of a cost that alternates by the day which is still felt."""
        return 1.0
