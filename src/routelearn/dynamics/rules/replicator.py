"""The replicator dynamics in continuous time."""

from scipy.integrate import solve_ivp

from routelearn.dynamics.rule import Today
from routelearn.dynamics.scores import ScoreRule
from routelearn.errors import TargetMissed, require_positive
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes

# Long days are stiff, but a stiff method keeps a matrix of routes × routes.
_MOST_ROUTES_IF_STIFF = 2000


class Replicator(ScoreRule):
    """dμ/dt = μ (mean cost - cost), followed for a time of `rate` each day.

    It is the limit of Hedge and REP as the rate falls. It is integrated in scores, -ln μ, whose
    derivative is just the cost. Tolls and other populations stand still within a day.

    Parameters
    ----------
    method, tolerance
        The integrator of `scipy.integrate.solve_ivp`, and its tolerance on the scores. The
        default is LSODA, or DOP853 above 2,000 routes.
    """

    # An adaptive integrator's error is not a smooth function of its start.
    differentiable = False

    def __init__(self, method: str | None = None, tolerance: float = 1e-12) -> None:
        self.method, self.tolerance = method, require_positive("The tolerance", tolerance)

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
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

    def why_no_critical_rate(self) -> str:
        return "In continuous time the potential always falls, so no rate is too high."
