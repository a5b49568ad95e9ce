"""Events in a run: on the day that changes begin or end, everybody moves to that day's network."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from routelearn.dynamics.events.admission import Admission
from routelearn.dynamics.events.habit import Displaced
from routelearn.dynamics.events.periods import Period, periods_of
from routelearn.dynamics.events.rerouting import order_around_closures, reroute
from routelearn.dynamics.group import Group
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.supply import Supply
from routelearn.dynamics.upkeep.base import NEVER, Upkeep
from routelearn.errors import InputError
from routelearn.game.changes import demand_factor
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.state import Arrays, Stateful, misfit, required

# An event moves traffic if it changes some link's flow at rest by this part.
_MOVES = 1e-3
# A flow below this part of the busiest link's is the error of a rest point, or a trace of learning.
_TRACE = 1e-6


class Timeline(Stateful):
    """The `periods` of a run, the one that it is in, and each group's `admissions`."""

    def __init__(
        self,
        rests: RestPoints,
        rate: float,
        supply: Supply,
        groups: list[Group],
        upkeeps: list[Upkeep],
    ) -> None:
        self._model, self._rate, self._supply = rests.model, rate, supply
        self._groups, self._upkeeps, self._rests = groups, upkeeps, {rests.model: rests}
        self._class_flows: dict[Model, Floats] = {}
        self.periods, layers = periods_of(rests.model), rests.model.tolled.layers
        self._index, self._changed = np.full(1, -1), np.zeros(1, np.int64)
        self.admissions = [
            Admission(layers[group.layer], group, upkeep)
            for group, upkeep in zip(groups, upkeeps, strict=True)
        ]
        self.displaced = {
            group: Displaced(layers[group.layer], group)
            for group in groups
            if group.rule.habit and rests.model.closes_links
        }
        self.begin_on(0)

    def begin_on(self, first_day: int) -> None:
        """Count the days of the events from this one."""
        self._first_day = first_day
        for group, displaced in self.displaced.items():
            displaced.closures.clear()
            models = [self._model, *(period.model for period in self.periods)]
            games = pairwise(model.game.layers[group.layer] for model in models)
            for period, (old, new) in zip(self.periods, games, strict=True):
                closing = new.network.blocked & ~old.network.blocked
                if closing.any() or len(new.demand) != len(old.demand):
                    displaced.closures[first_day + period.first_day] = closing

    @property
    def period(self) -> Period:
        """That of the latest day."""
        index = int(self._index[0])
        return self.periods[index] if index >= 0 else Period(0, (), self._model)

    @property
    def next_event(self) -> int:
        """The day on which the next period begins."""
        index = int(self._index[0]) + 1
        known = index < len(self.periods)
        return self._first_day + self.periods[index].first_day if known else NEVER

    @property
    def due(self) -> int:
        """The next day before which `move_on` has something to do."""
        return int(min(self.next_event, *(admission.clock[1] for admission in self.admissions)))

    def rests(self, model: Model) -> RestPoints:
        """The solver for a period's `model`."""
        if model not in self._rests:
            self._rests[model] = RestPoints(model, near=self._model.tolled)
        return self._rests[model]

    def class_flows_at_rest(self, model: Model) -> Floats:
        """Each class's link flows where a period's `model` rests."""
        if model not in self._class_flows:
            self._class_flows[model] = self.rests(model).class_flows(self._rate)
        return self._class_flows[model]

    def move_on(self, day: int) -> bool:
        """Do what is due before that `day`. Returns whether any group's arrays have moved."""
        before = self.period
        self._index += day >= self.next_event
        if begins := self.period.model is not before.model:
            self._begin_period(day, before)
        entered = [
            admission.review(day, self._paid(group)[:, 0])
            for group, admission in zip(self._groups, self.admissions, strict=True)
            if day >= admission.clock[1]
        ]
        return begins or any(entered)

    def open_routes(self, day: int, index: int, before: Model, new: Bools | None = None) -> None:
        """From that `day`, the rule of entry holds for that group, which was used to `before`."""
        group = self._groups[index]
        game = before.tolled.layers[group.layer]
        self._upkeeps[index].restart(day, self._paid(group))
        usual_cost = game.costs(self.class_flows_at_rest(before).sum(axis=0))
        self.admissions[index].event(day, usual_cost, game.network.blocked, new)

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        habits = {f"displaced{n}": displaced for n, displaced in enumerate(self.displaced.values())}
        return {"period": self._index, "changes": self._changed} | habits

    def prepare(self, arrays: Arrays) -> None:
        """Give the groups the network of a stored state's period, to restore their routes on."""
        before = self.period
        self._index[:] = required(arrays, "period")
        if not -1 <= self._index[0] < len(self.periods):
            raise misfit("it is in a period that these changes do not have")
        if self.period.model is not before.model or self.period.first_day:
            self._supply.move_to(self.period.model)
            for group in self._groups:
                reroute(group, self._model, self.period.model, self._paid(group))

    def _paid(self, group: Group) -> Floats:
        """What that group paid on each link the day before, by run."""
        game = self._supply.tolled
        return self._supply.today.cost + game.extra_costs(game.layers[group.layer])[:, None]

    def _begin_period(self, day: int, before: Period) -> None:
        period, names = self.period, self._model.game.class_names
        self._supply.move_to(period.model)
        self._changed[:] = len(period.changes)
        for group, upkeep, admission in zip(
            self._groups, self._upkeeps, self.admissions, strict=True
        ):
            growth = demand_factor(period.changes, names[group.layer])
            growth /= demand_factor(before.changes, names[group.layer])
            group.flow *= growth
            group.flow_tangent *= growth
            if group in self.displaced:
                self.displaced[group].scale(growth)
            self._reroute(day, before.model, group, upkeep, admission)

    def _reroute(
        self, day: int, before: Model, group: Group, upkeep: Upkeep, admission: Admission
    ) -> None:
        """An event that does not concern the group leaves its run just as it would have been."""
        now, game = self.period.model, before.tolled.layers[group.layer]
        new = reroute(group, self._model, now, self._paid(group))
        upkeep.fit_routes(new)
        if group.forgets:
            return
        closed_before, closed = game.network.blocked, group.routes.game.network.blocked
        # Before the first day nobody has driven, so any link may be wanted.
        driven = (group.flow > 0).any(axis=1) | ~group.flow.any()
        displaces = (driven & closed & ~closed_before).any()
        if upkeep.holds_back or admission.has_begun or new is not None:
            # A route that is held back has a trace of flow.
            in_use = self.class_flows_at_rest(before)[group.layer] > 0
            in_use |= group.flow[:, 0] > _TRACE * group.flow.max()
            displaces = (in_use & closed & ~closed_before).any()
            if displaces or new is not None or self._moves_traffic(before, now):
                self.open_routes(day, self._groups.index(group), before, new)
                return
        elif isinstance(group.routes, Bushes) and (displaces or (closed_before & ~closed).any()):
            order_around_closures(group, self._model.tolled.layers[group.layer])
            upkeep.restart(day, self._paid(group))
        upkeep.lay_out_again()

    def _moves_traffic(self, before: Model, now: Model) -> bool:
        old, new = self.class_flows_at_rest(before), self.class_flows_at_rest(now)
        return bool((np.abs(new - old) > _MOVES * old + _TRACE * old.max()).any())


def without_timeline(earlier: Arrays) -> dict[str, np.ndarray]:
    """The state of an earlier run, for one that has a timeline of its own or none."""
    if np.any(earlier.get("timeline.changes", 0)):
        raise InputError(
            "The earlier run ended while changes were in force, so its state is of another "
            "network. Give all the changes to one longer run."
        )
    return {name: array for name, array in earlier.items() if not name.startswith("timeline.")}
