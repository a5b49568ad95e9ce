"""A first state for traffic that is far from rest: the most similar day of the model's own runs.

While nobody takes a route, a small change of its score moves no flow. A filter that begins with the
wrong routes in use then has no slope to follow.
"""

from typing import NamedTuple

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.estimation.series import Series
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.simd import LN2
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

_RUN_DAYS, _COMPARED_DAYS = 500, 4
# The means over this many days show which routes are in use. They count as this many single days.
_AVERAGED_DAYS, _MEAN_WEIGHT = 60, 8.0


class Analogue(NamedTuple):
    """The squared errors on the first days, and the scores and rate that give them."""

    misfit: float
    scores: Floats
    rate: float


def analogue(rests: RestPoints, series: Series, rate: float, demand: Floats | None) -> Analogue:
    """The day most like the first, in a run at that `rate` from the empty network.

    If the logarithm of each day's `demand` is known, the flows are calm enough to compare means.
    """
    days = Days(rests.sharing(rests.model.replace(changes=None)), [rate])
    history = _History(days, series.links)
    days.observers.append(history)
    while days.day < _RUN_DAYS:
        days.advance(_RUN_DAYS)
    span = min(series.span, _COMPARED_DAYS if demand is None else _AVERAGED_DAYS)
    counts, present = series.floor * np.sinh(series.compressed[:span]), series.present[:span]
    counts /= 1.0 if demand is None else np.exp(demand[:span, None])
    ours, theirs = (np.arcsinh(flows / series.floor) for flows in (history.flows[..., 0], counts))
    misfit, total = np.zeros(_RUN_DAYS - span), np.zeros((_RUN_DAYS - span, len(series.links)))
    for lag in range(span):
        errors = present[lag] * (ours[lag : lag - span] - theirs[lag])
        misfit += (errors**2).sum(axis=1) * (lag < _COMPARED_DAYS)
        total += errors / span
    misfit += _MEAN_WEIGHT * (total**2).sum(axis=1) * (demand is not None)
    best = np.nan_to_num(misfit, nan=np.inf).argmin()
    return Analogue(
        misfit[best], np.concatenate([scores[best, :, 0] for scores in history.scores]), rate
    )


class _History(Observer):
    """The scores with which each day begins, and the flows of a usual day on the `links`."""

    def __init__(self, days: Days, links: Ints) -> None:
        self._links, self.flows = links, zeros(_RUN_DAYS, len(links), 1)
        firsts = [group.memory[0] for group in days.groups]
        self._halvings = [
            getattr(group.routes, "halvings", 0 * group.memory[0]) for group in days.groups
        ]
        self.scores = [zeros(_RUN_DAYS + 1, *first.shape) for first in firsts]
        for scores, halvings, first in zip(self.scores, self._halvings, firsts, strict=True):
            scores[0] = LN2 * halvings + first

    def stages(self, days: Days) -> list[Stage]:
        return [
            _keep(group.memory[0], halvings, group.flow, self._links, scores, self.flows)
            for group, halvings, scores in zip(
                days.groups, self._halvings, self.scores, strict=True
            )
        ]


@step
def _keep(
    day: int, today: Runs, halvings: Runs, flow: Runs, links: Ints, scores: Runs, flows: Runs
) -> None:
    for option in range(len(today)):
        scores[day + 1, option] = LN2 * halvings[option] + today[option]
    for counter in range(len(links)):
        flows[day, counter] += flow[links[counter]]
