"""REP, the replicator dynamics in steps of a day."""

import math
from collections.abc import Callable

import numpy as np

from routelearn.dynamics.rule import Today
from routelearn.dynamics.scores import ScoreRule
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes


class REP(ScoreRule):
    """μ ← μ + rate · μ (mean cost - cost) + rate · U, for each pair.

    After Krichene, Drighes and Bayen, *On convergence of online learning in routing games*,
    whose γ/ρ is our rate. The state holds -ln μ.

    Parameters
    ----------
    perturbation
        U, in the unit of cost. A function of the day and the shares returns it, adding up to 0
        for each pair. A number σ makes it random with mean 0: each cost is misjudged by up to σ.
    """

    def __init__(self, perturbation: float | Callable[[int, Floats], Floats] = 0.0) -> None:
        if not (callable(perturbation) or (math.isfinite(perturbation) and perturbation >= 0)):
            raise InputError(f"The perturbation is {perturbation:g}; give a number, 0 or more.")
        self.perturbation = perturbation

    @property
    def random(self) -> bool:
        return not callable(self.perturbation) and self.perturbation > 0

    def why_no_critical_rate(self) -> str | None:
        return "Perturbed REP never comes to rest." if self.perturbation else None

    def regret_term(self, step: Floats) -> Floats | None:
        return None if self.perturbation or step.max() > 0.5 else step**2

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        shares, cost = self.shares(routes, state), routes.recentred(today.cost)
        if self.perturbation and not callable(self.perturbation):
            cost = cost + self.perturbation * today.random.uniform(-1, 1, routes.size)
        advantage = routes.pair_sum(shares * cost) - cost
        if callable(self.perturbation):
            advantage += _per_share(routes, self.perturbation(today.day, shares), shares)
        # A share that has underflowed to 0 has no step to take that could leave the simplex.
        leaves = today.rate * advantage <= -1
        if (leaves & (shares > 0)).any():
            worst = -advantage[shares > 0].min()
            raise InputError(
                f"On day {today.day} a route costs {worst:.4g} more than its pair's mean, so "
                f"REP's step at rate {today.rate:.4g} would make its share negative. Use a rate "
                f"below {1 / worst:.4g}, a start nearer the equilibrium, or Hedge."
            )
        return routes.recentred(state[0] - np.log1p(today.rate * advantage * ~leaves))[None]


def _per_share(routes: ListedRoutes, push: Floats, shares: Floats) -> Floats:
    push = np.asarray(push, dtype=np.float64)
    if push.shape != shares.shape or not (
        np.abs(routes.pair_sum(push)).max() <= 1e-9 * max(np.abs(push).max(), 1e-6)
    ):
        raise InputError("REP's perturbation must give a number per route, with sum 0 per pair.")
    return np.divide(push, shares, out=np.zeros_like(push), where=shares > 0)
