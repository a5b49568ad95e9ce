"""Put the state of an earlier run that was route-free onto listed routes."""

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.dynamics.upkeep.lists import UNUSED, current_shares
from routelearn.routes.bushes.order import Ordering
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.state import Arrays, required, within


def take_over_link_scores(group: Group, earlier: Arrays) -> np.ndarray:
    """Give the `group` that `earlier` state. Returns the routes that its penalties hold back."""
    routes, state = group.routes, required(earlier, "state").copy()
    penalty = np.zeros(routes.size)
    if stored := within(earlier, "bushes"):
        bushes = Bushes(routes.game, Ordering(stored["order"], stored["status"]))
        bushes.restore(stored)
        state[0] = bushes.absolute(state[0])
        if bushes.status.size:
            along = bushes.penalties()[routes.origins_and_links()]
            penalty = np.add.reduceat(along, routes.table.start[:-1])
    group.memory[..., 0] = [routes.costs(row) for row in state[..., 0]]
    group.memory[0, :, 0] = routes.recentred(group.memory[0, :, 0] + penalty)
    group.flow[:] = required(earlier, "flow")
    return (penalty != 0) & (current_shares(group, 0) < UNUSED)
