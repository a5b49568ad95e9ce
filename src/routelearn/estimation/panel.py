"""The likelihood of each traveller's sequence of route choices."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

from routelearn.errors import InputError
from routelearn.estimation.likelihood import Point, Surface
from routelearn.numerics.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

SETTINGS = ("rate", "memory_loss", "habit")
"""The first coordinates. The others are the first scores of all routes but one."""

FEWEST_DAYS = 3
MOST_CELLS = 50_000_000

# A route that is this far behind is never taken.
_FURTHEST_SCORE = 30.0


class Panel:
    """`choices` by (traveller, turn), where a traveller's turns are the days that they travelled.

    Attributes
    ----------
    size
        The number of choices that follow an earlier one, which are those that the likelihood is of.
    cluster
        For each of them: its group or, if there are fewer than three groups, its traveller.
    spread
        The typical difference between the routes' costs on a day.
    """

    def __init__(self, choices: "pd.DataFrame") -> None:
        columns = [str(name) for name in getattr(choices, "columns", ())]
        names = [name for name in columns if name.startswith("cost_")]
        if not {"group", "day", "traveller", "route"} <= set(columns) or len(names) < 2:
            raise InputError(
                "The choices must be a DataFrame with group, day, traveller, route and a "
                "cost_ROUTE for each route. Get one from read_choices(source)."
            )
        choices = choices.sort_values("day", kind="stable")
        people = choices.groupby(["group", "traveller"], sort=False, dropna=False)
        person, turn = people.ngroup().to_numpy(), people.cumcount().to_numpy()
        places = {name.removeprefix("cost_"): place for place, name in enumerate(names)}
        route = choices["route"].astype(str).map(places).to_numpy(np.float64)
        costs = choices[names].to_numpy(np.float64)
        twice = choices.duplicated(["group", "traveller", "day"]).any()
        if twice or not (np.isfinite(route).all() and np.isfinite(costs).all()):
            raise InputError(
                "A choice is given twice, or lacks its route or a cost; read_choices names its row."
            )
        if (turns := turn.max(initial=-1) + 1) < FEWEST_DAYS:
            raise InputError(
                f"There are too few days: nobody has more than {turns}, and a fit needs "
                f"{FEWEST_DAYS} or more."
            )
        shape = person.max() + 1, turns, len(names)
        if np.prod(shape, dtype=float) * (len(names) + len(SETTINGS)) > MOST_CELLS:
            raise InputError(
                f"{shape[0]:,} travellers, {turns:,} days and {len(names)} routes are more than a "
                "fit takes. Fit a sample of the groups."
            )
        self._costs, self._taken = np.zeros(shape), np.full(shape[:2], -1)
        self._costs[person, turn] = costs - costs.mean(axis=1, keepdims=True)
        self._taken[person, turn] = route
        self._later = (self._taken >= 0) & (np.arange(turns) > 0)
        self.size, self.routes = int(self._later.sum()), len(names)
        self.spread = float(costs.std(axis=1).mean()) or 1.0
        group = np.zeros(shape[0], np.int64)
        group[person] = choices.groupby("group", sort=False, dropna=False).ngroup()
        self.cluster = (group if group.max() > 1 else np.arange(shape[0]))[self._later.nonzero()[0]]

    def surface(self, settings: tuple[str, ...]) -> Surface:
        """The likelihood, in which all `SETTINGS` but these are 0."""
        scores, unit = np.full(self.routes - 1, _FURTHEST_SCORE), 1 / self.spread
        high = np.array([1e3 * unit, 1.0, 0.999]) * np.isin(SETTINGS, settings)
        stride = np.r_[unit, 0.25, 0.25, 0 * scores + 2]
        return Surface(self.at, np.r_[0, 0, 0, -scores], np.r_[high, scores], stride, 1e-9, 300)

    def at(self, point: Floats) -> Point:
        """The log-likelihood there. Its parts are the choices."""
        rate, memory_loss, habit, *first = point
        later, routes = self._later, np.arange(self.routes)

        def remembered(values: Floats) -> Floats:
            """For each turn, the sum of what is left of the `values` of the turns before."""
            return lfilter([0.0, 1.0], [1.0, memory_loss - 1], values, axis=1)

        left = (1 - memory_loss) ** np.arange(later.shape[1])[None, :, None]
        past = remembered(self._costs)
        scores = left * np.r_[0.0, first] + rate * past
        changes = [past, -remembered(scores), 0 * past]
        changes += [np.broadcast_to(left * (routes == route), past.shape) for route in routes[1:]]
        by_scores = np.stack([change[later] for change in changes], axis=-1)

        shares = softmax(-scores[later], axis=1)
        repeats = np.roll(self._taken, 1, axis=1)[later][:, None] == routes
        chance = np.maximum(habit * repeats + (1 - habit) * shares, np.finfo(float).tiny)
        mean = np.einsum("nr,nrk->nk", shares, by_scores)[:, None]
        slope = (1 - habit) * shares[..., None] * (mean - by_scores)
        slope[..., SETTINGS.index("habit")] = repeats - shares
        taken = np.arange(self.size), self._taken[later]
        # A choice that was all but impossible would make the slope by the habit overflow.
        relative = slope / np.maximum(chance, 1e-100)[..., None]
        information = np.tensordot(relative, slope, ((0, 1), (0, 1)))
        value, parts = float(np.log(chance[taken]).sum()), relative[taken]
        return Point(point, value, parts.sum(axis=0), information, parts)
