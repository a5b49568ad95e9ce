"""One population in the course of a run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.regret import Ledger
from routelearn.dynamics.rule import Today
from routelearn.dynamics.scores import ScoreRule
from routelearn.dynamics.travellers import drawn_shares, seen_costs
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet
from routelearn.runtime.snapshot import Resumable

# Independent streams of random numbers. Stream 0 is for the start.
_DRAWS, _NOISE, _RULE = 1, 2, 3


class Learner(Resumable):
    """A population's rule, routes and state. Each day it first travels and then learns.

    `direction`, once it is set, is a small change of the state that is carried along.
    """

    changing = ("routes", "state", "direction", "ledger")

    def __init__(
        self, model: Model, index: int, routes: RouteSet, state: Floats, regret: bool
    ) -> None:
        self._model, self._index = model, index
        self.population = model.populations[index]
        self.rule = self.population.rule
        self.routes: Any = routes
        self.state = state
        self.direction: Floats | None = None
        self.loading = self.rule.load(routes, state, None)
        self.ledger = Ledger(self.rule, routes, self.loading) if regret else None
        self._yesterday = state

    def travel(self, day: int) -> Floats:
        """Choose the day's routes, and return this population's link flows."""
        self.loading = self.rule.load(self.routes, self.state, self.direction)
        share, flow = self.population.share, self.loading.flow
        if self._model.travellers and self.loading.shares is not None:
            count, random = share * self._model.travellers, self._random(_DRAWS, day)
            shares = drawn_shares(self.routes, self.loading.shares, count, random)
            flow = self.routes.link_flow(shares)
        return flow if share == 1 else share * flow

    def learn(
        self,
        day: int,
        rate: float,
        link_cost: Floats,
        cost_change: Floats | None,
        cost_after: Callable[[Floats], Floats],
    ) -> None:
        """Step to tomorrow. `cost_after` gives the link costs after a shift of the day's flows."""
        routes, rule = self.routes, self.rule
        rate *= self.population.relative_rate
        if self._model.noise:
            link_cost = seen_costs(link_cost, self._model.noise, self._random(_NOISE, day))
        if self.ledger:
            self.ledger.enter(self.loading, link_cost, rate)

        def cost_at(shares: Floats) -> Floats:
            shift = self.population.share * (routes.link_flow(shares) - self.loading.flow)
            return routes.costs(link_cost + cost_after(shift))

        seed = self._model.seed, _RULE, self._index
        today = Today(day, rate, routes.costs(link_cost), cost_at, seed)
        if self.direction is not None and cost_change is not None:
            change = routes.costs(cost_change)
            self.direction = rule.step_change(routes, self.state, today, self.direction, change)
        self._yesterday, self.state = self.state, rule.step(routes, self.state, today)
        self._keep_up(link_cost, rate)

    def is_still(self) -> bool:
        """Whether the state has come to rest. Scores that forget nothing only ever creep."""
        if isinstance(self.rule, ScoreRule) and not self.rule.memory_loss:
            return False
        same_routes = self.state.shape == self._yesterday.shape
        return same_routes and np.allclose(self.state, self._yesterday, rtol=1e-9, atol=1e-9)

    def _keep_up(self, link_cost: Floats, rate: float) -> None:
        growth = self.routes.keep_up(self.state, link_cost, rate)
        if growth is None:
            return
        before, places = growth
        self.state = self.rule.admit(before, self.state, self.routes, places)
        if self.direction is not None:
            direction, self.direction = self.direction, np.zeros_like(self.state)
            self.direction[..., places] = direction

    def _random(self, stream: int, day: int) -> np.random.Generator:
        return np.random.default_rng((self._model.seed, stream, self._index, day))
