"""What all studies share: runs go side by side in batches, and batches over the cores."""

import numpy as np

from routelearn.dynamics.days import batch_width
from routelearn.dynamics.model import Model
from routelearn.errors import require_count
from routelearn.linear.linearisation import Linearisation
from routelearn.numerics.arrays import Ints
from routelearn.runtime.executors import Spread
from routelearn.simulation.runner import HUGE_WORK

MOST_POINTS = 1_000_000

# A batch takes about as long as two single runs, however full it is.
_FEWEST_SIDE_BY_SIDE = 3


def require_points(points: int) -> int:
    """Refuse a study with no points or too many."""
    return require_count("The number of points", points, 1, MOST_POINTS)


def width_for(model: Model, start: str, runs: int) -> int:
    """How many of this many `runs` go side by side. It never depends on the cores."""
    return batch_width(model, start) if runs >= _FEWEST_SIDE_BY_SIDE else 1


def spread_for(model: Model) -> Spread:
    """How batches of `model` are best spread over the local cores."""
    if model.game.work > HUGE_WORK:
        return "in turn"
    compiled = all(member.declared.form or member.declared.side_by_side for member in model.members)
    return "threads" if compiled and not model.schedule.function else "processes"


def unstable_links(linear: Linearisation, count: int) -> Ints:
    """The heaviest links of Hedge's first oscillation, or else by flow × slope."""
    weights, flow = linear.hedge.threshold.weights, linear.rests.equilibrium.flow
    if weights is None:
        weights = flow * linear.model.tolled.costs.with_slope(flow)[1]
    weights, flow = (values[: linear.model.game.network.roads] for values in (weights, flow))
    # Links whose weights differ only by rounding go by their flow.
    return np.lexsort([-np.round(values / (values.max() or 1.0), 9) for values in (flow, weights)])[
        :count
    ]
