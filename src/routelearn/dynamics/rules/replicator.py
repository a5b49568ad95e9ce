"""The replicator dynamics in continuous time."""

from typing import Any

import numpy as np

from routelearn.dynamics.declaration import Declaration, UpdateInputs
from routelearn.dynamics.rule import Today
from routelearn.dynamics.rules import python_rules
from routelearn.dynamics.rules.scores import ScoreRule, recentring
from routelearn.errors import TargetMissed, require_positive
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.loading import loader_for
from routelearn.runtime.program import Stage, add, zeros
from routelearn.runtime.runge_kutta import integrating

# Long days are stiff, but a stiff method keeps a matrix of routes × routes.
_MOST_ROUTES_IF_STIFF = 2000
# An explicit method takes about rate × a trip's cost steps a day, once traffic is at rest.
_MOST_EXPLICIT_STEPS = 300


class Replicator(ScoreRule):
    """dμ/dt = μ (mean cost - cost), followed for a time of `rate` each day.

    It is the limit of Hedge and REP as the rate falls. It is integrated in scores, -ln μ, whose
    derivative is just the cost. Tolls and other populations stand still within a day.

    Parameters
    ----------
    method, tolerance
        An integrator of `scipy.integrate.solve_ivp`, and the tolerance on the scores. The default
        is a compiled DOP853, or for very long days LSODA on up to 2,000 routes.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("braess"), rl.Replicator(), rate=5, days=20).outcome
    'converged'
    """

    # An adaptive integrator's error is not a smooth function of its start.
    differentiable = False

    def __init__(self, method: str | None = None, tolerance: float = 1e-12) -> None:
        self.method, self.tolerance = method, require_positive("The tolerance", tolerance)

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        from scipy.integrate import solve_ivp

        def velocity(_time: float, scores: Floats) -> Floats:
            shares = self.shares(routes, scores[None])
            cost = routes.recentred(today.cost_at(shares))
            return cost - routes.pair_sum(shares * cost)

        method = self.method or ("LSODA" if routes.size <= _MOST_ROUTES_IF_STIFF else "DOP853")
        span, accuracy = (0, today.rate), {"rtol": self.tolerance, "atol": self.tolerance}
        solution = solve_ivp(velocity, span, state[0], method, [today.rate], **accuracy)
        if not solution.success:
            raise TargetMissed(f"The integrator failed on day {today.day}: {solution.message}")
        return routes.recentred(solution.y[:, -1])[None]

    def declare(self) -> Declaration:
        reason = "In continuous time the potential always falls, so no rate is too high."
        return Declaration(self._learning, self.form, no_threshold=reason, descends_potential=True)

    def _learning(self, inputs: UpdateInputs) -> list[Stage]:
        routes: Any = inputs.loader.routes
        game, uniform = routes.game, 1 / routes.pair_sum(np.ones(routes.size))
        steps = inputs.rate[0] * game.total_cost(routes.arc_flow(uniform)) / game.demand.total
        if self.method or (steps > _MOST_EXPLICIT_STEPS and routes.size <= _MOST_ROUTES_IF_STIFF):
            return python_rules.learning(self, inputs)

        # Within a day a route's score moves by a sum over its links, so only those are followed.
        loader = loader_for(routes, self.form, keep=False)
        moved, scores = zeros(*loader.flow.shape), zeros(routes.size, 1)
        summing, along_routes = loader.costing(moved)
        reacting, velocity = inputs.counterfactual.stages(loader.flow)
        field = [*summing, add(inputs.state[0], along_routes, scores), *loader.loading(scores)]
        return [
            integrating(field + reacting, moved, velocity, inputs.rate, self.tolerance),
            *summing,
            add(inputs.state[0], along_routes, inputs.state[0]),
            *recentring(inputs, inputs.state),
        ]
