"""The one day loop, which every rule, population and toll scheme goes through."""

from typing import NamedTuple

import numpy as np

from routelearn.dynamics.learner import Learner
from routelearn.dynamics.model import Model
from routelearn.dynamics.starts import first_states
from routelearn.errors import InputError, require_positive
from routelearn.numerics.arrays import Floats
from routelearn.runtime.snapshot import Resumable

# Beyond this a float64 score no longer resolves the difference between two routes at all.
_LARGEST_RATE = 1e30


class Day(NamedTuple):
    """What happened on one day."""

    number: int
    rate: float
    flow: Floats
    cost: Floats
    """What travellers paid on each link, all tolls included."""
    change: Floats | None
    """The effect on `flow` of the small change that is being followed."""


class Days(Resumable):
    """The dynamics of `model` at `rate`. Each call of `advance` plays one day.

    `regret` is None to keep no ledger, and otherwise says whether to keep it by pair.
    """

    changing = ("number", "learners", "toll_state", "toll_direction")

    def __init__(
        self, model: Model, rate: float, regret: bool | None = None, start_seed: int | None = None
    ) -> None:
        self.model, self._rate = model, require_positive("The learning rate", rate)
        if rate > _LARGEST_RATE:
            raise InputError(f"The learning rate is {rate:g}; give one up to {_LARGEST_RATE:g}.")
        self._feedback = model.tolls.for_rate(rate).feedback(model)
        seed = model.seed if start_seed is None else start_seed
        self.learners = [
            Learner(model, index, routes, state, regret is not None)
            for index, (routes, state) in enumerate(first_states(model, rate, bool(regret), seed))
        ]
        self.number = 0
        self.toll_state = self._feedback.start()
        self.toll_direction: Floats | None = None

    def advance(self, kick: Floats | None = None) -> Day:
        """Play the next day. A `kick` is a small change of its link costs, to follow from now."""
        costs, learners = self.model.tolled.costs, self.learners
        first, *others = (learner.travel(self.number) for learner in learners)
        flow = sum(others, first)
        untolled, slope = costs.with_slope(flow)

        change = cost_change = None
        if kick is not None:
            cost_change, self.toll_direction = kick, np.zeros_like(self.toll_state)
            for learner in learners:
                learner.direction = np.zeros_like(learner.state)
        elif self.toll_direction is not None:
            parts = [own.population.share * np.asarray(own.loading.change) for own in learners]
            change = sum(parts[1:], parts[0])
            toll_change, self.toll_direction = self._feedback.step_change(
                self.toll_state, untolled, self.toll_direction, slope * change
            )
            cost_change = slope * change + toll_change

        toll, self.toll_state = self._feedback.step(self.toll_state, untolled)
        rate, cost = self._rate * self.model.schedule(self.number), untolled + toll
        for learner in learners:
            learner.learn(
                self.number, rate, cost, cost_change, lambda shift: costs(flow + shift) - untolled
            )
        self.number += 1
        return Day(self.number - 1, rate, flow, cost, change)

    @property
    def directions(self) -> list[Floats]:
        """The parts of the small change that is being followed. They may be changed in place."""
        parts = [learner.direction for learner in self.learners] + [self.toll_direction]
        return [part for part in parts if part is not None]
