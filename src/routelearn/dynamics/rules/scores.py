"""Rules whose state is a score per route. Scores stay exact where shares round to 0 or 1."""

from abc import abstractmethod
from typing import Any, cast

import numpy as np

from routelearn.choice.simplex import SHANNON, SimplexForm, least
from routelearn.dynamics.declaration import Declaration, Response, UpdateInputs
from routelearn.dynamics.rule import NEWCOMER_SHARE, Rule, Today
from routelearn.errors import InputError, require_non_negative
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.loading import loader_for
from routelearn.runtime.program import Program, Stage, per_run, zeros
from routelearn.runtime.steps import Runs, step


class ScoreRule(Rule):
    """Row 0 of the state holds the scores, and the shares minimise score · shares + regularizer.

    A subclass only has to `declare` its stages. The Python methods run those same stages.
    """

    def __init__(self, *, habit: float = 0.0) -> None:
        self.habit = float(habit)
        self.check()

    @property
    def form(self) -> SimplexForm:
        """The regularizer."""
        return SHANNON

    @abstractmethod
    def declare(self) -> Declaration: ...

    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        scores = self.form.scores(shares, routes.offsets)
        if np.isinf(scores).any():
            raise InputError(
                f"A route starts with share 0, which {type(self).__name__} would never leave. "
                "Give it a small share, such as 1e-9, or leave the route out."
            )
        return self.declare().from_scores(scores, np.zeros_like(scores))

    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        return self.form.shares(routes.opened(state[0]), routes.offsets)

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        return stepped(self.declare(), routes, state, today)

    def admit(self, routes: ListedRoutes, state: Floats, shares: Floats, entering: Bools) -> Floats:
        # An entering route takes over the state of its pair's best, a little behind in its score.
        rivals = routes.opened(np.where(entering, np.inf, state[0]))
        leading = np.flatnonzero(~(rivals > routes.pair_min(rivals)))
        best = leading[np.searchsorted(leading, routes.offsets[:-1])]
        entry = state[:, best[routes.pair]]
        entry[0] += self.form.score_gap(NEWCOMER_SHARE)
        return np.where(entering, entry, state)


class CumulativeRule(ScoreRule):
    """A score is the sum of rate × cost over the past days."""

    memory_loss: float = 0.0
    optimism: float = 0.0

    def __init__(
        self, *, memory_loss: float = 0.0, optimism: float = 0.0, habit: float = 0.0
    ) -> None:
        self.memory_loss, self.optimism = float(memory_loss), float(optimism)
        super().__init__(habit=habit)

    def check(self) -> None:
        super().check()
        if not 0 <= self.memory_loss <= 1:
            raise InputError(f"The memory loss is {self.memory_loss:g}; give one from 0 to 1.")
        require_non_negative("The optimism", self.optimism)

    def declare(self) -> Declaration:
        return cumulative(self.form, self.memory_loss, self.optimism)


def cumulative(
    form: SimplexForm, memory_loss: float, optimism: float = 0.0, weight: float = 1.0
) -> Declaration:
    """score ← (1 - memory loss) score + `weight` × rate × cost.

    Optimists choose as if the latest step were to come again, `optimism` times over.
    """

    def adding(inputs: UpdateInputs, state: Runs, cost: Runs) -> list[Stage]:
        add = accumulate(state, cost, inputs.rate, weight, 1 - memory_loss, optimism)
        return [add, *recentring(inputs, state)]

    def from_scores(scores: Floats, last_step: Floats) -> Floats:
        return np.stack([scores, last_step] if optimism else [scores])

    return Declaration(
        learn=lambda inputs: adding(inputs, inputs.state, inputs.cost),
        # The step is linear, so it is its own derivative.
        vary=lambda inputs, tangent_inputs: adding(
            inputs, tangent_inputs.state, tangent_inputs.cost
        ),
        form=form,
        from_scores=from_scores,
        additive=form is SHANNON,
        side_by_side=form.side_by_side,
        # How far the scores move under a cost that alternates in sign, and under a lasting one.
        response=Response(
            weight * (1 / (2 - memory_loss) + optimism),
            weight * (1 / memory_loss + optimism) if memory_loss else None,
            memory_loss=memory_loss,
            optimism=optimism,
            weight=weight,
        ),
        # By Hoeffding's lemma, a day adds at most (rate × range of costs)² / 8 to the bound.
        regret_factor=1 / 8 if form is SHANNON and not (memory_loss or optimism) else None,
    )


def recentring(inputs: UpdateInputs, state: Runs) -> list[Stage]:
    """The stage that keeps listed scores small, by taking off each pair's least."""
    routes = inputs.loader.routes
    return [_recentre(state[0], routes.offsets)] if isinstance(routes, ListedRoutes) else []


def stepped(declared: Declaration, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
    """One day of a compiled rule, for its Python `step`."""
    loader = loader_for(routes, declared.form, keep=False)
    arrays = per_run(state, 1), per_run(today.cost, 1), np.array([today.rate], float)
    failure, no_counterfactual = zeros(2, 1), cast(Any, None)
    inputs = UpdateInputs(loader, *arrays, today.seed, failure, no_counterfactual)
    Program(declared.choosing(inputs) + declared.learn(inputs)).run(today.day, today.day + 1)
    if declared.failure and inputs.failure[0, 0]:
        raise InputError(declared.failure(today.day, inputs.failure[1, 0], today.rate))
    return inputs.state[..., 0]


@step
def accumulate(
    state: Runs, cost: Runs, rate: Runs, weight: float, kept: float, optimism: float
) -> None:
    """One day of `cumulative`. With optimism, row 1 of the `state` holds the latest step."""
    scores, weighted_rate = state[0], weight * rate
    if len(state) == 1:
        for option in range(len(cost)):
            scores[option] = kept * scores[option] + weighted_rate * cost[option]
        return
    for option in range(len(cost)):
        latest = weighted_rate * cost[option]
        earlier = scores[option] - optimism * state[1, option]
        scores[option], state[1, option] = kept * earlier + (1.0 + optimism) * latest, latest


@step
def _recentre(scores: Runs, offsets: Ints) -> None:
    for pair in range(len(offsets) - 1):
        best = least(scores, offsets[pair], offsets[pair + 1])
        for route in range(offsets[pair], offsets[pair + 1]):
            scores[route] -= best
