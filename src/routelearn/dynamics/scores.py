"""Rules whose state is a score per route. Scores stay exact where shares round to 0 or 1."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from routelearn.choice.simplex import SimplexForm
from routelearn.dynamics.rule import NEWCOMER_SHARE, Rule, Today
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loading, RouteSet
from routelearn.routes.listed.routes import SHANNON, ListedRoutes


class ScoreRule(Rule):
    """Row 0 of the state holds the scores, and the shares minimise score · shares + R."""

    _form: SimplexForm = SHANNON
    memory_loss: float = 0.0
    optimism: float = 0.0

    @property
    def flip_gain(self) -> float:
        """The swing of the scores per unit of rate and of a cost that alternates by the day."""
        return 1 / (2 - self.memory_loss) + self.optimism

    def from_scores(self, scores: Floats, last_step: Floats | float = 0.0) -> Floats:
        """The state with these scores, whose latest rate × cost was `last_step`."""
        if self.optimism:
            return np.stack([scores, np.broadcast_to(last_step, scores.shape)])
        return scores[None].copy()

    def choose(self, routes: Any, scores: Floats, direction: Floats | None) -> Loading:
        """The link flows of `scores`, and their derivative along `direction`."""
        if self._form is SHANNON:
            return routes.logit(scores, direction)
        return routes.choose(self._form, scores, direction)

    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        if shares.min() <= 0:
            raise InputError(
                f"A route starts with share 0, which {type(self).__name__} would never leave. "
                "Give it a small share, such as 1e-9, or leave the route out."
            )
        return self.from_scores(self._form.scores(shares, routes.offsets))

    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        return self._form.shares(state[0], routes.offsets)

    def load(self, routes: RouteSet, state: Floats, direction: Floats | None) -> Loading:
        return self.choose(routes, state[0], None if direction is None else direction[0])

    def admit(
        self, before: ListedRoutes, state: Floats, routes: ListedRoutes, places: Ints
    ) -> Floats:
        two = np.array([NEWCOMER_SHARE, 1 - NEWCOMER_SHARE])
        behind, ahead = self._form.scores(two, np.array([0, 2]))
        grown = np.full((len(state), routes.size), np.inf)
        grown[:, places] = state
        for index, row in enumerate(grown):
            entry = routes.pair_min(row) + (behind - ahead if index == 0 else 0)
            np.copyto(row, entry, where=np.isinf(row))
        return grown


class CumulativeRule(ScoreRule):
    """A score is the sum of rate × cost over the past days.

    Parameters
    ----------
    memory_loss
        The part of each score that is forgotten each day, from 0 to 1, as in experience-weighted
        attraction.
    optimism
        How many times more the latest day counts, for one day. 1 is the optimistic method.
    """

    def __init__(self, *, memory_loss: float = 0.0, optimism: float = 0.0) -> None:
        if not 0 <= memory_loss <= 1:
            raise InputError(f"The memory loss is {memory_loss:g}; give one from 0 to 1.")
        if not (math.isfinite(optimism) and optimism >= 0):
            raise InputError(f"The optimism is {optimism:g}; give a finite number, 0 or more.")
        self.memory_loss, self.optimism = float(memory_loss), float(optimism)

    def step(self, routes: RouteSet, state: Floats, today: Today) -> Floats:
        step = today.rate * today.cost
        kept = state[0] - self.optimism * state[1] if self.optimism else state[0]
        if self.memory_loss:
            kept = (1 - self.memory_loss) * kept
        if self.optimism:
            return np.stack([routes.recentred(kept + (1 + self.optimism) * step), step])
        return routes.recentred(kept + step)[None]

    def step_change(
        self, routes: RouteSet, state: Floats, today: Today, direction: Floats, cost_change: Floats
    ) -> Floats:
        return self.step(routes, direction, replace(today, cost=cost_change))
