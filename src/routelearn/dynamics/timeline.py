"""Events in a run: on the day that changes begin or end, everybody moves to that day's network."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from routelearn.dynamics.detours import rerouted_bushes, rerouted_list, restated
from routelearn.dynamics.periods import Period, periods_of
from routelearn.dynamics.upkeep import NEVER
from routelearn.errors import InputError
from routelearn.game.changes import demand_factor
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.state import Arrays, Stateful, misfit, required

if TYPE_CHECKING:
    from routelearn.dynamics.days import Days


class Timeline(Stateful):
    """The `periods` of a run, and the one that it is in."""

    def __init__(self, days: "Days") -> None:
        self._days, self.periods = days, periods_of(days.model)
        self._index, self._changed = np.full(1, -1), np.zeros(1, np.int64)

    @property
    def period(self) -> Period:
        """That of the latest day."""
        index = int(self._index[0])
        return self.periods[index] if index >= 0 else Period(0, (), self._days.model)

    @property
    def due(self) -> int:
        """The day on which the next period begins."""
        index = int(self._index[0]) + 1
        known = index < len(self.periods)
        return self._days.first_day + self.periods[index].first_day if known else NEVER

    def move_on(self) -> bool:
        """Begin the next period, if it is due. Returns whether the network has changed."""
        days, before = self._days, self.period
        if days.day < self.due:
            return False
        self._index += 1
        if (period := self.period).model is before.model:
            return False
        if not period.first_day and days.rest_flow is not None:
            # The last open day of a link that is closed from the start was one at rest.
            for run, flow in enumerate(days.rest_flow.T):
                days.supply.today.cost[:, run] = days.model.tolled.costs(flow)
        self._reroute()
        old, new = before.model.game, period.model.game
        closes = (new.network.blocked & ~old.network.blocked).any()
        # Trips that were cut off have no route to keep.
        pairs = zip(old.layers, new.layers, strict=True)
        returns = any(len(one.demand) != len(other.demand) for one, other in pairs)
        growth = demand_factor(period.changes) / demand_factor(before.changes)
        for group in days.groups:
            group.flow *= growth
            group.changes *= growth
            if closes or returns:
                group.choose_afresh(days.day, days.followed)
        return True

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"period": self._index, "changes": self._changed}

    def prepare(self, arrays: Arrays) -> None:
        """Give the groups the routes of a stored state's period, for them to restore theirs on."""
        before = self.period
        self._index[:] = required(arrays, "period")
        if not -1 <= self._index[0] < len(self.periods):
            raise misfit("it is in a period that these changes do not have")
        if self.period.model is not before.model or self.period.first_day:
            self._reroute()

    def _reroute(self) -> None:
        days, period = self._days, self.period
        supply, began = days.supply, days.first_day + period.first_day
        supply.game, supply.tolled = period.model.game, period.model.tolled
        self._changed[:] = len(period.changes)
        for group, upkeep in zip(days.groups, days.upkeeps, strict=True):
            memory, tangent, waiting = group.memory, group.tangent, None
            fixed = supply.tolled.extra_costs(supply.tolled.layers[group.layer])
            cost = supply.today.cost + fixed[:, None]
            if isinstance(group.routes, Bushes):
                group.adopt(rerouted_bushes(days, group, period.model), memory)
                group.tangent[:] = tangent
            else:
                routes, source = rerouted_list(days.model, group, period.model)
                state, waiting = restated(group, routes, source, upkeep, cost)
                group.adopt(routes, state)
                group.tangent[:] = tangent[..., source, :] * (source >= 0)[:, None]
            upkeep.restart(began, cost, waiting)
            if isinstance(group.routes, Bushes) and not group.routes.layouts:
                group.routes.lay_out()


def without_timeline(earlier: Arrays) -> dict[str, np.ndarray]:
    """The state of an earlier run, for one that has a timeline of its own or none."""
    if np.any(earlier.get("timeline.changes", 0)):
        raise InputError(
            "The earlier run ended while changes were in force, so its state is of another "
            "network. Give all the changes to one longer run."
        )
    return {name: own for name, own in earlier.items() if not name.startswith("timeline.")}
