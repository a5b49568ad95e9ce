"""A first state for traffic that swings wildly: the most similar day of the model's own runs.

While everybody takes one route, a small change of the scores moves no flow. A filter that begins on
the wrong one then has no slope to follow.
"""

import numpy as np

from routelearn.dynamics.rest import RestPoints
from routelearn.estimation.day import Day
from routelearn.estimation.modes import Rest
from routelearn.estimation.series import Series
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import WIDTH, zeros

_RUN_DAYS, _COMPARED_DAYS = 400, 4


def analogues(
    rests: RestPoints, series: Series, rest: Rest, rates: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """For runs from these `scores`: those of the day most like the first, and its misfit."""
    rests = rests.sharing(rests.model.replace(changes=None))
    day, states, flows = Day(rests, rest, rates, scores), [], []
    for today in range(_RUN_DAYS):
        day.turn_to(today)
        day.linearise(zeros(day.inputs, WIDTH))
        states.append(day.first_scores())
        flows.append(day.supply.today.flow[series.links])
    compressed, compared = np.arcsinh(np.array(flows) / series.floor), _COMPARED_DAYS
    misfit = np.zeros((_RUN_DAYS - compared, WIDTH))
    for lag in range(compared):
        errors = compressed[lag : lag - compared] - series.compressed[lag, :, None]
        misfit += np.einsum("c,dcr->dr", series.present[lag], errors**2)
    best = np.nan_to_num(misfit, nan=np.inf).argmin(axis=0)
    return np.array(states)[best, :, np.arange(WIDTH)].T, misfit.min(axis=0)
