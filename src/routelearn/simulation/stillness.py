"""Whether learning has stopped. Flows can stand still for years while the scores creep on."""

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.dynamics.rules.python_rules import tomorrow
from routelearn.numerics.krylov import dot
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.shortest import shortest_costs
from routelearn.simulation.outcome import CONVERGED_GAP


def has_stopped(group: Group, run: int, day: int) -> bool:
    """Whether `group` uses only the cheapest of its routes, or its state stands still."""
    routes, seen, declared = group.routes, group.seen[:, run], group.declared
    if not group.rate[run]:
        return True
    if declared.logit_scale:
        target = group.rate[run] * declared.logit_scale * group.cost[:, run]
        left = group.memory[0, :, run] - target
        left = routes.recentred(left) if isinstance(routes, ListedRoutes) else left
        return bool(np.abs(left).max() <= 1e-6 * (1 + target.max()))
    cheapest = shortest_costs(routes.game, seen) if group.takes_any_route else routes.cheapest(seen)
    trips = routes.game.demand.volume
    least, spent = dot(trips, np.where(trips > 0, cheapest, 0.0)), dot(group.flow[:, run], seen)
    if declared.form or least >= (1 - CONVERGED_GAP) * spent:
        return least >= (1 - CONVERGED_GAP) * spent
    state = group.memory[..., run]
    return np.allclose(tomorrow(group.rule, group.inputs(), day), state, rtol=1e-9, atol=1e-9)
