"""The linearised day: what one day makes of a small change, by the engine's tangent steps."""

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.days import Days
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Program
from routelearn.runtime.progress import report_progress


class LinearDay:
    """One of the `days`, which can be run again and again, with or without its tangent vectors.

    Attributes
    ----------
    states, tangents
        The engine's own arrays, by the names of `Days.tangent_parts`: the rules' states, the flows
        of habit, and the memory of a toll. An event replaces them.
    """

    def __init__(self, days: Days) -> None:
        self.days, self._day = days, days.day
        self._plain = self._with_tangents = Program([])
        self.states, self.tangents = days.state_parts(), days.tangent_parts()

    def turn_to(self, day: int) -> bool:
        """Make that `day` the one to be run. Returns whether the arrays may have been replaced."""
        days, self._day = self.days, day
        days.turn_to(day)
        while day >= days.timeline.next_event:
            days.prepare()
        if is_new := days.prepare() is not self._plain:
            days.follow(len(days.supply.flow_tangent))
            self._with_tangents = days.prepare()
            days.follow(0)
            self._plain = days.prepare()
            self.states, self.tangents = days.state_parts(), days.tangent_parts()
        elif any(upkeep.clock[0] == day for upkeep in days.upkeeps):
            self._with_tangents.link()
        return is_new

    def run(self, with_tangents: bool) -> None:
        """Take the `states` to tomorrow's, and if wanted the `tangents`."""
        (self._with_tangents if with_tangents else self._plain).run(self._day, self._day + 1)


class DayMap(LinearDay):
    """The day of one run as a map between flat vectors, and its derivative at one `point`.

    Attributes
    ----------
    point
        The state that the day begins in. It may be set, as along an orbit.
    size, spans
        The length of a vector, and where each part of the state lies in it.
    """

    def __init__(self, days: Days) -> None:
        super().__init__(days)
        for group in days.groups:
            group.choice_perturbation = np.zeros_like(group.flow_tangent[:1])
        days.supply.demand_tangent[0] = 1.0  # A stage that could only add 0 would be left out.
        self.turn_to(days.day)
        self._states = [part[:, 0] for part in self.states.values()]
        self._tangents = [part[0, :, 0] for part in self.tangents.values()]
        ends = np.cumsum([len(part) for part in self._states]).tolist()
        spans = map(slice, [0, *ends], ends)
        self.spans, self.size = dict(zip(self.states, spans, strict=False)), ends[-1]
        self.point = np.concatenate(self._states)

    @property
    def flow(self) -> Floats:
        """The link flows of the day that was last run."""
        return self.days.supply.today.flow[:, 0].copy()

    @property
    def class_flows(self) -> Floats:
        """The same, with a row for each class."""
        return self.days.model.class_flows([group.flow[:, 0] for group in self.days.groups])

    def tomorrow(self) -> Floats:
        """The state that follows the `point`."""
        self._spread(self.point, self._states)
        self.run(False)
        return np.concatenate(self._states)

    def __call__(
        self, tangent: ArrayLike = 0.0, cost: ArrayLike = 0.0, demand: float = 0.0
    ) -> tuple[Floats, Floats]:
        """Tomorrow's change of the state, and today's of the link flows.

        They are those under a `tangent` of today's state, of the `cost` that is paid on each link,
        and of the logarithm of the `demand`.
        """
        supply = self.days.supply
        self._spread(self.point, self._states)
        self._spread(np.broadcast_to(tangent, self.size), self._tangents)
        supply.perturbation[0, :, 0], supply.demand_tangent[0] = cost, demand
        self.run(True)
        report_progress("Linearising", 1, 1)
        return np.concatenate(self._tangents), supply.flow_tangent[0, :, 0].copy()

    def after_choice(self, group: int, flow: Floats) -> tuple[Floats, Floats]:
        """The same, under a change of the link `flow` that this `group` chooses today."""
        self.days.groups[group].choice_perturbation[0, :, 0] = flow
        try:
            return self()
        finally:
            self.days.groups[group].choice_perturbation[:] = 0.0

    def matrices(self) -> tuple[Floats, Floats]:
        """The derivatives of tomorrow's state, and of today's link flows, by today's state."""
        states, flows = zip(*map(self, np.eye(self.size)), strict=True)
        return np.array(states).T, np.array(flows).T

    def _spread(self, vector: Floats, parts: list[Floats]) -> None:
        for part, span in zip(parts, self.spans.values(), strict=True):
            part[:] = vector[span]
