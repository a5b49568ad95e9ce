"""Where each population drives, day by day."""

from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Model
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step


class ShareHistory(Observer):
    """The part of each member's trips on the `links`, on the last `keep` of `length` days.

    It goes by links, because those stay the same while routes are unlisted, added or closed.
    """

    def __init__(self, model: Model, length: int, keep: int, links: Ints) -> None:
        shape = len(model.members), keep, len(links)
        require_within_limit("kept flows", int(np.prod(shape)), "Keep fewer days or links.")
        self._length, self._links, self._kept = length, np.array(links, np.int64), zeros(*shape, 1)

    @property
    def shares(self) -> Floats:
        """By (day, member, link)."""
        return self._kept[..., 0].transpose(1, 0, 2)

    def stages(self, days: Days) -> list[Stage]:
        stop = days.first_day + self._length
        return [
            _keep(stop, group.flow, float(group.routes.game.demand.total) or 1.0, self._links, kept)
            for group, kept in zip(days.groups, self._kept, strict=True)
        ]

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"kept": self._kept}


def member_names(model: Model) -> list[str]:
    """Each population's number, from 1, and its class if the game has classes."""
    classes = model.game.class_names
    return [
        f"population {number}" + (f", {name}" if name else "")
        for name in classes
        for number, population in enumerate(model.populations, start=1)
        if population.user_class in (None, name)
    ]


@step
def _keep(day: int, stop: int, flow: Runs, trips: float, links: Ints, kept: Runs) -> None:
    left = stop - day
    if left <= len(kept):
        for column in range(len(links)):
            kept[len(kept) - left, column] = flow[links[column]] / trips
