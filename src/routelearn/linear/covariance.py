"""The variance of each link's flow under small noise, by the linearised day at a stable rest.

There the day is z ← A z + noise, and the covariance of z solves Lyapunov's equation. It grows
without bound as an eigenvalue of A nears the unit circle.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.model import Model
from routelearn.linear.day import DayMap
from routelearn.numerics.arrays import Floats
from routelearn.routes.loading import loader_for
from routelearn.runtime.progress import report_progress

# A direction that is this much weaker than the strongest, in its square, is rounding.
_NEGLIGIBLE = 1e-14
# Flow wanders if a variance grows by this factor between the first two spans of days, given as
# powers of 2. It has no bound if it still nearly doubles with the days at the last.
_STILL_GROWS, _NEARLY_DOUBLES = 1.1, 1.9
_SEEN, _LONGER, _LONGEST = 11, 13, 20
# Below this part of the largest flow, a deviation is rounding.
_NO_DEVIATION = 1e-7


def flow_variance(model: Model, day: DayMap) -> Floats:
    """By link: NaN where the flow takes years to spread out, and infinite if that never ends."""
    step, to_flows = day.matrices()
    seen = _observable(step, to_flows)
    shocks, same_day = (np.array(part).T for part in zip(*_shocks(model, day), strict=True))
    step, to_flows, shocks = seen @ step @ seen.T, to_flows @ seen.T, seen @ shocks
    covariance, variances = shocks @ shocks.T, []
    for doubling in range(_LONGEST + 1):
        variances.append((to_flows @ covariance * to_flows).sum(axis=1).clip(0))
        covariance, step = covariance + step @ covariance @ step.T, step @ step
        report_progress("Deviations", doubling, _LONGEST)
    total = np.array(variances) + np.square(same_day).sum(axis=1)
    floor = (_NO_DEVIATION * day.flow.max()) ** 2
    wanders = total[_LONGER] > _STILL_GROWS * total[_SEEN] + floor
    endless = total[_LONGEST] > _NEARLY_DOUBLES * total[_LONGEST - 1]
    endless &= day.days.supply.slope[:, 0] == 0
    return np.where(wanders, np.where(endless, np.inf, np.nan), total[_LONGER])


def direct_variance(model: Model, day: DayMap) -> Floats:
    """By link, if nobody learnt from the noise. Habit carries a draw over to later days."""
    variance = (model.demand_noise * day.flow) ** 2
    for index, member in enumerate(model.members if model.travellers else ()):
        habit, rows = member.population.rule.habit, _draw_covariance(model, day, index)
        drawn = np.array([row[link] for link, row in enumerate(rows)]).clip(0)
        variance += member.population.share**2 * (1 - habit) / (1 + habit) * drawn
    return variance


def _shocks(model: Model, day: DayMap) -> Iterator[tuple[Floats, Floats]]:
    """What each independent source of variance 1 does to tomorrow's state, and to today's flows."""
    yield day(demand=model.demand_noise)
    for index, group in enumerate(day.days.groups):
        ours = np.zeros(day.size)
        ours[day.spans[f"group{index}"]] = 1.0
        costs = model.noise * model.tolled.layers[group.layer].costs(day.flow)
        for link in np.flatnonzero(costs):
            # Each population misjudges a cost on its own.
            tangent, flow = day(cost=costs * (np.arange(len(costs)) == link))
            yield ours * tangent, flow
        if model.travellers:
            covariance = np.array(list(_draw_covariance(model, day, index)))
            for size, direction in zip(*_strong_directions(covariance), strict=True):
                yield day.after_choice(index, np.sqrt(size) * direction)


def _draw_covariance(model: Model, day: DayMap, index: int) -> Iterator[Floats]:
    """The rows of the covariance of the link flows that one group's travellers draw.

    A multinomial's covariance is minus the derivative of logit choice at the same shares.
    """
    group = day.days.groups[index]
    routes, shares = group.routes, group.loader.shares[:, 0]
    loader: Any = loader_for(routes)
    travellers = model.travellers_by_pair(model.members[index], routes)
    loader.trips = routes.trips**2 / travellers[routes.pair]
    loader.load(SHANNON.scores(shares, routes.offsets))
    links = np.arange(len(loader.flow))
    return (-loader.change(1.0 * (links == link)) for link in links)


def _observable(step: Floats, to_flows: Floats) -> Floats:
    """Orthonormal rows that span the changes of state which ever move a flow."""
    basis, new = np.zeros((0, len(step))), to_flows / (np.linalg.norm(to_flows) or 1.0)
    while len(new) and len(basis) < len(step):
        for _ in range(2):
            new = new - new @ basis.T @ basis
        mixes = _strong_directions(new @ new.T, 1.0)[1]
        new = np.linalg.qr((mixes @ new).T)[0].T
        basis, new = np.vstack([basis, new]), new @ step
        new /= np.maximum(np.linalg.norm(new, axis=1, keepdims=True), 1.0)
    return basis


def _strong_directions(gram: Floats, scale: float | None = None) -> tuple[Floats, Floats]:
    """The eigenvalues of `gram` that are no rounding beside `scale`, and their vectors as rows."""
    sizes, directions = np.linalg.eigh(gram)
    strong = sizes > _NEGLIGIBLE * (sizes[-1] if scale is None else scale)
    return sizes[strong], directions.T[strong]
