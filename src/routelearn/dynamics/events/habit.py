"""Habit on the day of a closure: only those whose route is closed choose afresh.

A group keeps its habits as link flows, which do not say who is displaced. So on the days before a
closure, the habitual trips over the links that will close are followed beside them.
"""

import math
from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.game.classes import pair_keys
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools
from routelearn.runtime.program import per_run
from routelearn.runtime.state import Arrays, Stateful
from routelearn.runtime.steps import Runs

# A smaller part of a flow than this is rounding.
_NEGLIGIBLE = 1e-13


class Displaced(Stateful):
    """A stage of the day, between the group's choosing and its habit.

    `game` is the group's with no event, and `closures` has the links that close on each day. On a
    day when trips that were cut off come back, that may be none.
    """

    def __init__(self, game: RoutingGame, group: Group) -> None:
        self._game, self._group = game, group
        self.closures: dict[int, Bools] = {}
        self._reach = math.log(_NEGLIGIBLE) / math.log(group.rule.habit)
        self._followed: dict[int, Runs] = {}
        """For each closure to come: the link flows of those who will have been displaced by then,
        and after them their share of each pair. A day may be run twice, so there are two of each,
        for even and odd days."""

    def __call__(self, day: int) -> None:
        group, habit, links = self._group, self._group.rule.habit, len(self._group.flow)
        coming = [closure for closure in self.closures if day <= closure <= day + self._reach]
        self._followed = {
            closure: self._followed[closure] for closure in coming if closure in self._followed
        }
        for closure in (closure for closure in coming if closure not in self._followed):
            first = self._at_first(self._closing(day, closure))
            self._followed[closure] = np.stack([first, first])
        leaving = self._followed[day][(day + 1) % 2] if day in coming else None
        for closure in (closure for closure in coming if closure > day):
            closing, before = (
                self._closing(day + 1, closure),
                self._followed[closure][(day + 1) % 2],
            )
            if leaving is not None:
                before = before - leaving + self._passing(closing, leaving[links:])
            self._followed[closure][day % 2] = habit * before + (1 - habit) * self._passing(closing)
        if leaving is not None:
            chosen = self._passing(np.ones(links, bool), leaving[links:])
            flow = np.maximum(group.flow - leaving[:links], 0.0) + chosen[:links]
            group.flow[:] = flow * ~group.routes.game.network.blocked[:, None]

    def scale(self, factor: float) -> None:
        """The demand has been multiplied by this `factor`."""
        for followed in self._followed.values():
            followed[:, : len(self._group.flow)] *= factor

    def parts(self) -> Mapping[str, np.ndarray]:
        return {str(day): followed for day, followed in self._followed.items()}

    def restore(self, arrays: Arrays) -> None:
        self._followed = {int(day): followed.copy() for day, followed in arrays.items()}

    def _closing(self, first_day: int, last_day: int) -> Bools:
        closures = (links for day, links in self.closures.items() if first_day <= day <= last_day)
        return np.logical_or.reduce(list(closures))

    def _passing(self, links: Bools, part: Runs | None = None) -> Runs:
        """Of that `part` of each pair, choosing as today: the flows over `links`, then shares."""
        demand, width = self._group.routes.game.demand, len(self._group.rate)
        pairs = np.searchsorted(pair_keys(self._game.demand), pair_keys(demand))
        part = np.ones((len(self._game.demand), width)) if part is None else part
        trips = per_run(demand.volume, width)
        trips *= part[pairs]
        flow, share = self._group.loader.passing(links, trips)
        # Trips that are cut off have no route to keep.
        shares = np.ones_like(part)
        shares[pairs] = np.where(demand.volume[:, None] > 0, share, 1.0)
        return np.vstack([flow, shares * part])

    def _at_first(self, links: Bools) -> Runs:
        """The same for the habits that were there before anything was followed.

        As many as can be are taken to be like today's choices: all, on the first day or at rest.
        If any of the others use those links, they all count as displaced.
        """
        habitual, chosen = self._group.flow, self._group.loader.flow
        rounding = _NEGLIGIBLE * chosen.max()
        alike = ((habitual + rounding) / (chosen + rounding)).min(axis=0).clip(0, 1)
        others = np.maximum(habitual - alike * chosen, 0.0)
        displaced = (others[links] > 10 * rounding).any(axis=0)
        shares = np.broadcast_to(1 - alike, (len(self._game.demand), len(alike)))
        found = alike * self._passing(links) + displaced * np.vstack([others, shares])
        return np.maximum(found, self._passing(np.zeros_like(links)))
