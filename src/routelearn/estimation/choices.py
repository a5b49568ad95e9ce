"""`fit_choices`: which way of learning explains the choices of a panel, and at what rate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from routelearn.dynamics.rules.hedge import Hedge
from routelearn.estimation.likelihood import Point, Surface
from routelearn.estimation.panel import SETTINGS, Panel
from routelearn.estimation.wording import Interval, beside_critical, with_interval
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import stability
from routelearn.numerics.arrays import Floats
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress

if TYPE_CHECKING:
    import pandas as pd

_MODELS = {
    "no learning": (),
    "habit only": ("habit",),
    "Hedge": ("rate",),
    "Hedge with habit": ("rate", "habit"),
    "Hedge with memory loss": ("rate", "memory_loss"),
    "Hedge with memory loss and habit": ("rate", "memory_loss", "habit"),
}
# With memory loss the likelihood can have a second maximum, so the search also begins here.
_SHORT_MEMORY = 0.5


@dataclass(frozen=True)
class ChoiceModelFit:
    """One model of the choices, at its maximum of the likelihood.

    Attributes
    ----------
    name, log_likelihood, bic
        The model, its log-likelihood, and the Bayesian information criterion: less is better.
    rate, memory_loss, habit
        The estimates. Those that the model lacks are 0.
    standard_errors
        Of those that it has, by name, if all choices were independent.
    intervals
        Their 95% intervals, which allow the choices within a group to depend on each other.
    """

    name: str
    log_likelihood: float
    bic: float
    rate: float
    memory_loss: float
    habit: float
    standard_errors: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True, repr=False)
class ChoiceFit:
    """What `fit_choices` found.

    Attributes
    ----------
    models, best
        Every model, and the one with the least BIC.
    rate, interval, reason
        The rate of that one, per unit of cost, and its 95% interval; or None for both, and why.
    memory_loss, habit, log_likelihood
        Those of the best model.
    critical_rate
        With a game: its critical rate at that memory loss and habit.
    choices
        The number of choices that the likelihood is of: all but each traveller's first.
    """

    models: list[ChoiceModelFit]
    best: ChoiceModelFit
    rate: float | None
    interval: Interval | None
    reason: str | None
    memory_loss: float
    habit: float
    log_likelihood: float
    critical_rate: float | None
    choices: int

    def __repr__(self) -> str:
        return self.verdict()

    def verdict(self) -> str:
        """The comparison of the models, and the findings in plain words."""
        lines = [
            f"{'Model':32} {'log-likelihood':>14} {'rate':>9} {'memory loss':>11} {'habit':>9}"
        ]
        for model in self.models:
            rate, loss, habit = (
                f"{getattr(model, name):.4g}" if name in model.intervals else ""
                for name in SETTINGS
            )
            line = f"{model.name:32} {model.log_likelihood:14.3f} {rate:>9} {loss:>11} {habit:>9}"
            lines.append(line.rstrip())
        intervals = self.best.intervals
        lines += [
            f"\nThe best model of these {self.choices:,} choices, by BIC, is: {self.best.name}.",
            *with_interval("learning rate", self.rate, self.interval, " per unit of cost"),
            *with_interval("memory loss", self.memory_loss, intervals.get("memory_loss")),
            *with_interval("habit", self.habit, intervals.get("habit")),
        ]
        if self.rate and self.interval:
            return "\n".join(lines + beside_critical(self.rate, self.interval, self.critical_rate))
        return "\n".join([*lines, f"They do not identify a learning rate. {self.reason}"])


@interruptible()
def fit_choices(choices: "pd.DataFrame", game: RoutingGame | None = None) -> ChoiceFit:
    """Compare no learning, Hedge, memory loss and habit as models of people's route choices.

    A traveller repeats their last route with probability h, and otherwise draws one in proportion
    to exp(-score). After each day, score ← (1 - memory loss) × score + rate × cost. The first
    scores are fitted, and are the same for everybody.

    Parameters
    ----------
    choices
        As `read_choices` checks and returns them.
    game
        The game that was played, in the same unit of cost, for its critical rate.

    Returns
    -------
    ChoiceFit

    Notes
    -----
    The intervals are cluster-robust by group, with Student's t, and never narrower than for
    independent choices. With fewer than three groups, the clusters are the travellers.

    Examples
    --------
    >>> import numpy as np, pandas as pd, routelearn as rl
    >>> day, traveller = np.divmod(np.arange(400), 20)
    >>> rows = {"day": day, "traveller": traveller, "route": traveller % 2}
    >>> choices = rl.read_choices(pd.DataFrame(rows | {"cost_0": day % 3, "cost_1": 1}))
    >>> rl.fit_choices(choices).best.name
    'habit only'
    """
    panel = Panel(choices)
    models: list[ChoiceModelFit] = []
    points: dict[tuple[str, ...], Point] = {}
    for name, settings in _MODELS.items():
        report_progress("Models", len(models), len(_MODELS))
        surface = panel.surface(settings)
        within = [point for fewer, point in points.items() if set(fewer) < set(settings)]
        starts = [max(within, key=lambda point: point.value).at if within else 0 * surface.low]
        if "memory_loss" in settings:
            starts.append(np.r_[starts[0][0], _SHORT_MEMORY, starts[0][2:]])
        points[settings] = max(map(surface.maximum, starts), key=lambda point: point.value)
        models.append(_described(name, settings, panel, surface, points[settings]))
    best = min(models, key=lambda model: model.bic)
    interval, reason = best.intervals.get("rate"), None
    if not interval:
        reason = "The routes' costs explain too little of them."
    elif interval[0] <= 0:
        reason = f"Its interval reaches from 0 to {interval[1]:.3g}."
    elif interval[1] >= panel.surface(SETTINGS).high[0]:
        reason = "Any higher rate fits as well."
    rule = Hedge(memory_loss=best.memory_loss, habit=best.habit)
    critical = None if game is None else stability(game, rule).critical_rate
    figures = best.memory_loss, best.habit, best.log_likelihood, critical, panel.size
    if reason:
        return ChoiceFit(models, best, None, None, reason, *figures)
    return ChoiceFit(models, best, best.rate, interval, None, *figures)


def _described(
    name: str, settings: tuple[str, ...], panel: Panel, surface: Surface, point: Point
) -> ChoiceModelFit:
    free = np.flatnonzero(surface.low < surface.high)
    # The ridge makes what the choices say nothing about as uncertain as it can be.
    ridge = np.diag(1e-12 / surface.stride[free] ** 2)
    covariance = np.linalg.inv(point.information[np.ix_(free, free)] + ridge)
    errors = np.sqrt(np.abs(np.diag(covariance)))
    widths = _half_widths(panel, point.parts[:, free] @ covariance, errors)
    ends = np.clip(
        point.at[free] + np.outer([-1, 1], widths), surface.low[free], surface.high[free]
    ).T.tolist()
    rate, memory_loss, habit = point.at[:3].tolist()
    return ChoiceModelFit(
        name,
        point.value,
        float(len(free) * np.log(panel.size) - 2 * point.value),
        rate,
        memory_loss,
        habit,
        dict(zip(settings, errors.tolist(), strict=False)),
        dict(zip(settings, map(tuple, ends), strict=False)),
    )


def _half_widths(panel: Panel, influences: Floats, errors: Floats) -> Floats:
    """Of the 95% intervals, by the sandwich over clusters, but never less than by `errors`."""
    clusters, cluster = np.unique(panel.cluster, return_inverse=True)
    if (count := len(clusters)) < 3:
        return stdtrit(max(panel.size - 1, 1), 0.975) * errors
    sums = np.array([np.bincount(cluster, influence) for influence in influences.T])
    return stdtrit(count - 1, 0.975) * np.maximum(np.sqrt(count * sums.var(axis=1, ddof=1)), errors)
