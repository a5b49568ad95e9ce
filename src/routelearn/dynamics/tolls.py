"""How a toll scheme plugs into the day loop. The schemes themselves are in `routelearn.tolls`."""

from typing import TYPE_CHECKING

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats

if TYPE_CHECKING:
    from routelearn.dynamics.model import Model


class Feedback:
    """A toll that reacts to the costs so far, and is 0 at rest. This one is always 0."""

    gain: Floats | float = 0.0
    """The part of a sudden change of each link's cost that the toll makes up for."""

    def start(self) -> Floats:
        """The state before the first day."""
        return np.zeros(0)

    def step(self, state: Floats, cost: Floats) -> tuple[Floats | float, Floats]:
        """Today's tolls, and tomorrow's state."""
        return 0.0, state

    def step_change(
        self, state: Floats, cost: Floats, direction: Floats, cost_change: Floats
    ) -> tuple[Floats | float, Floats]:
        """The derivative of `step`."""
        return 0.0, direction

    @property
    def flip_gain(self) -> Floats | float:
        """The part of a cost that alternates by the day which travellers still feel."""
        return 1.0


class TollScheme:
    """Tolls that are a function of the flow, and tolls with a memory. This one has neither."""

    name = "none"

    def __repr__(self) -> str:
        return self.name

    def tolled(self, game: RoutingGame) -> RoutingGame:
        """The game whose costs travellers feel at rest."""
        return game

    def for_rate(self, rate: float | None) -> "TollScheme":
        """This scheme with its tuning fixed, for `rate` unless it was fixed before."""
        return self

    def feedback(self, model: "Model") -> Feedback:
        """The part with a memory."""
        return Feedback()
