"""The replicator dynamics in continuous time."""

from scipy.integrate import solve_ivp

from routelearn.errors import TargetMissed, require_positive
from routelearn.learning.rule import Today
from routelearn.learning.scores import ScoreRule
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed import ListedRoutes


class Replicator(ScoreRule):
    """dμ/dt = μ (mean cost - cost), followed for a time of `rate` each day.

    It is the limit of Hedge and REP as the rate falls. It is integrated in scores, -ln μ, whose
    derivative is just the cost. Tolls and other populations stand still within a day.

    Parameters
    ----------
    method, tolerance
        The integrator of `scipy.integrate.solve_ivp`, and its tolerance on the scores.
    """

    # An adaptive integrator's error is not a smooth function of its start.
    differentiable = False

    def __init__(self, method: str = "DOP853", tolerance: float = 1e-11) -> None:
        self.method, self.tolerance = method, require_positive("The tolerance", tolerance)

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        def velocity(_time: float, scores: Floats) -> Floats:
            return routes.recentred(today.cost_at(self.shares(routes, scores[None])))

        span, accuracy = (0, today.rate), {"rtol": self.tolerance, "atol": self.tolerance}
        solution = solve_ivp(velocity, span, state[0], self.method, [today.rate], **accuracy)
        if not solution.success:
            raise TargetMissed(f"The integrator failed on day {today.day}: {solution.message}")
        return routes.recentred(solution.y[:, -1])[None]

    def why_no_critical_rate(self) -> str:
        return "In continuous time the potential always falls, so no rate is too high."
