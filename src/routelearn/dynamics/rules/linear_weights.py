"""Rules that multiply a route's share by 1 + rate × its advantage. The state holds -ln share."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from routelearn.choice.simplex import least
from routelearn.dynamics.declaration import Declaration, Response, TangentInputs, UpdateInputs
from routelearn.dynamics.rules.scores import ScoreRule, recentring
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.random import hashed, random_key, uniform
from routelearn.numerics.simd import log1p
from routelearn.numerics.vectors import lanes_where, maximum, where
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step


class REP(ScoreRule):
    """μ ← μ + rate · μ (mean cost - cost) + rate · U, for each pair.

    After Krichene, Drighes and Bayen, *On convergence of online learning in routing games*,
    whose γ/ρ is our rate.

    Parameters
    ----------
    perturbation
        U, in the unit of cost. A function of the day and the shares returns it, adding up to 0
        for each pair. A number σ makes it random with mean 0: each cost is misjudged by up to σ.
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("braess"), rl.REP(), rate=0.02).outcome
    'converged'
    """

    def __init__(
        self, perturbation: float | Callable[[int, Floats], Floats] = 0.0, *, habit: float = 0.0
    ) -> None:
        if not (callable(perturbation) or (math.isfinite(perturbation) and perturbation >= 0)):
            raise InputError(f"The perturbation is {perturbation:g}; give a number, 0 or more.")
        self.perturbation = perturbation
        super().__init__(habit=habit)

    @property
    def random(self) -> bool:  # type: ignore[override]
        """Whether the perturbation is."""
        return not callable(self.perturbation) and self.perturbation > 0

    def declare(self) -> Declaration:
        compiled, plain = not callable(self.perturbation), not self.perturbation
        return Declaration(
            learn=lambda inputs: _learning(inputs, *self._advantage(inputs)),
            vary=partial(_varying, self._advantage, True) if compiled else None,
            form=self.form,
            side_by_side=compiled,
            response=Response(drifts=True),
            no_threshold=None if plain else "Perturbed REP never comes to rest.",
            regret_factor=1.0 if plain else None,
            regret_limit=0.5,
            failure=partial(_failure, "REP", "more than its pair's mean"),
        )

    def _advantage(self, inputs: UpdateInputs) -> tuple[list[Stage], Runs, Runs]:
        """The stages that give the costs as they are judged, and each route's advantage."""
        loader: Any = inputs.loader
        cost, advantage, push = (
            zeros(*inputs.cost.shape),
            zeros(*inputs.cost.shape),
            self.perturbation,
        )
        size, key = 0.0 if callable(push) else push, random_key(*inputs.seed)
        arrays = loader.routes.offsets, loader.shares, inputs.cost, cost, advantage
        stages: list[Stage] = [_against_the_mean(*arrays, size, key)]
        if callable(push):

            def perturb(day: int) -> None:
                shares = loader.shares[:, 0].copy()
                advantage[:, 0] += _per_share(loader.routes, push(day, shares), shares)

            stages.append(perturb)
        return stages, cost, advantage


class MWU(ScoreRule):
    """Linear multiplicative weights: each day, multiply a route's weight by 1 - rate × its cost.

    So rate × cost must stay below 1, and unlike for Hedge the level of the costs matters.

    Parameters
    ----------
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("two-links"), rl.MWU()).critical_rate, 5)
    2.8023
    """

    def declare(self) -> Declaration:
        return Declaration(
            learn=lambda inputs: _learning(inputs, *_minus_cost(inputs)),
            vary=partial(_varying, _minus_cost, False),
            form=self.form,
            side_by_side=True,
            response=Response(route_gain=_steepening, drifts=True),
            failure=partial(_failure, "MWU", "in all"),
        )


def _steepening(rate: float, cost: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 1 / np.maximum(1 - rate * cost, 0.0)


def _minus_cost(inputs: UpdateInputs) -> tuple[list[Stage], Runs, Runs]:
    advantage = zeros(*inputs.cost.shape)
    return [_negate(inputs.cost, advantage)], inputs.cost, advantage


def _learning(
    inputs: UpdateInputs, stages: list[Stage], _cost: Runs, advantage: Runs
) -> list[Stage]:
    loader: Any = inputs.loader
    multiply = _multiply(inputs.state[0], loader.shares, advantage, inputs.rate, inputs.failure)
    return [*stages, multiply, *recentring(inputs, inputs.state)]


def _varying(
    judge: Callable, centred: bool, inputs: UpdateInputs, tangent_inputs: TangentInputs
) -> list[Stage]:
    loader: Any = inputs.loader
    stages, *judged = judge(inputs)
    arrays = (
        loader.routes.offsets,
        loader.shares,
        *judged,
        tangent_inputs.state[0],
        tangent_inputs.cost,
    )
    return [
        *stages,
        _vary(*arrays, inputs.rate, centred),
        *recentring(inputs, tangent_inputs.state),
    ]


def _failure(name: str, measure: str, day: int, cost: float, rate: float) -> str:
    return (
        f"On day {day} a route costs {cost:.4g} {measure}, so {name}'s step at rate {rate:.4g} "
        "would make its share negative."
    )


def _per_share(routes: Any, push: Floats, shares: Floats) -> Floats:
    push = np.asarray(push, dtype=np.float64)
    if push.shape != shares.shape or not (
        np.abs(routes.pair_sum(push)).max() <= 1e-9 * max(np.abs(push).max(), 1e-6)
    ):
        raise InputError("REP's perturbation must give a number per route, with sum 0 per pair.")
    return np.divide(push, shares, out=np.zeros_like(push), where=shares > 0)


@step
def _against_the_mean(
    day: int,
    offsets: Ints,
    shares: Runs,
    cost: Runs,
    judged: Runs,
    advantage: Runs,
    error: float,
    key: int,
) -> None:
    today = hashed(key, day)
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        best, mean = least(cost, first, stop), 0.0
        for route in range(first, stop):
            judged[route] = cost[route] - best
            if error:
                judged[route] += error * (2.0 * uniform(today, route) - 1.0)
            mean += shares[route] * judged[route]
        for route in range(first, stop):
            advantage[route] = mean - judged[route]


@step
def _negate(values: Runs, negated: Runs) -> None:
    for index in range(len(values)):
        negated[index] = -values[index]


@step
def _multiply(
    day: int, scores: Runs, shares: Runs, advantage: Runs, rate: Runs, failure: Runs
) -> int:
    worst = 0.0
    for route in range(len(scores)):
        gain = rate * advantage[route]
        if lanes_where(abs(gain) > 0.0):
            # A share that has underflowed to 0 has no step to take that could leave the simplex.
            scores[route] -= log1p(where(gain > -1.0, gain, 0.0))
            worst = maximum(worst, where(shares[route] > 0.0, -advantage[route], 0.0))
    fails = (rate * worst >= 1.0) & (failure[0] == 0.0)
    failure[0], failure[1] = where(fails, day + 1.0, failure[0]), where(fails, worst, failure[1])
    return lanes_where(fails)


@step
def _vary(
    offsets: Ints,
    shares: Runs,
    cost: Runs,
    advantage: Runs,
    scores: Runs,
    change: Runs,
    rate: Runs,
    centred: int,
) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        mean_score, mean_change = 0.0, 0.0
        for route in range(first, stop if centred else first):
            mean_score += shares[route] * scores[route]
        for route in range(first, stop if centred else first):
            moved = (scores[route] - mean_score) * cost[route]
            mean_change += shares[route] * (change[route] - moved)
        for route in range(first, stop):
            factor = 1.0 + rate * advantage[route]
            scores[route] -= where(factor > 0.0, rate * (mean_change - change[route]) / factor, 0.0)
