"""The values of any parameter at which a given rate stops being stable."""

from functools import cache
from itertools import pairwise
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.parameters import varied
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import linearised
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress


@interruptible()
def critical_values(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float,
    parameter: str,
    values: ArrayLike,
    **options: Unpack[Options],
) -> list[float]:
    """The values of a parameter at which the rest point gains or loses its stability at `rate`.

    Parameters
    ----------
    game, rule, **options
        As for `stability`.
    rate
        The travellers' learning rate.
    parameter
        "demand_scale", or a name that `sweep` takes in ``over``.
    values
        Where to look: a change between two neighbours is found. The two ends of a range will do,
        unless stability changes more than once.

    Returns
    -------
    list of float
        In rising order. It is empty if nothing changes, or if the model has no threshold.

    Raises
    ------
    TargetMissed
        If the rest point is not found at some value.

    Examples
    --------
    >>> import routelearn as rl
    >>> mix = [rl.Population(0.5, relative_rate=5), rl.Population(0.5)]
    >>> game = rl.load("braess")
    >>> found = rl.critical_values(game, mix, rate=0.1, parameter="share", values=[0, 1])
    >>> [round(share, 6) for share in found]
    [0.25]
    """
    from scipy.optimize import brentq

    model, points = Model.of(game, rule, **options), np.unique(np.asarray(values, dtype=float))
    if len(points) < 2 or not np.isfinite(points).all():
        raise InputError("Give at least two different values to look between, and all finite.")

    @cache
    def excess(value: float) -> float:
        linear = linearised(varied(model, parameter, value), rate)
        return np.nan if linear.why_none() else linear.growth(rate).excess

    found = []
    for done, (low, high) in enumerate(pairwise(points.tolist()), start=1):
        if excess(low) < 0 <= excess(high) or excess(high) < 0 <= excess(low):
            found.append(float(brentq(excess, low, high, xtol=1e-8 * (high - low))))
        report_progress("Critical values", done, len(points) - 1)
    return found
