"""What every upkeep of a route set offers."""

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.program import Stage
from routelearn.runtime.state import Stateful

NEVER = 2**62


class Upkeep(Stateful):
    """That of a set which changes only at events.

    Attributes
    ----------
    holds_back
        Whether a start at rest has put the routes that are dearer there out of sight.
    """

    def __init__(self, group: Group, holds_back: bool = False) -> None:
        self._group, self._holds_back = group, holds_back
        self.clock = np.array([0, NEVER])
        """The day of the last review, and the day before which the next is due."""

    @property
    def holds_back(self) -> bool:
        return self._holds_back

    def watching(self) -> list[Stage]:
        """The stages that gather what a review needs, at the end of each day."""
        return []

    def review(self, day: int) -> bool:
        """Bring the set up to date before that `day`. Returns whether its arrays have moved."""
        return False

    def restart(self, day: int, link_cost: Floats) -> None:
        """Traffic is about to move, from the `day` of an event, having paid this `link_cost`."""

    def fit_routes(self, new: Bools | None) -> None:
        """The group's list has been replaced, and these routes of it are `new`."""

    def hold_back(self, waiting: Bools, day: int) -> None:
        """From that `day`, let in these listed routes once they are cheaper on average."""

    def lay_out_again(self) -> None:
        """The group's bushes have other arcs or trips than they were laid out for."""
        if isinstance(self._group.routes, Bushes):
            self._group.routes.lay_out()
