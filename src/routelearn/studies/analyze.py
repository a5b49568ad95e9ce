"""The main job: the equilibrium, the critical rate, and what happens on either side of it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.equilibrium.solve import Equilibrium, user_equilibrium
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import Stability, find_threshold, judge_rate
from routelearn.runtime.progress import report_progress
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.run import Run
from routelearn.simulation.simulate import is_small, play, require_days
from routelearn.studies.sweep import sweep_model, telling_links

if TYPE_CHECKING:
    import xarray as xr

_MULTIPLES = (0.9, 1.1, 2.0)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyze` found.

    Attributes
    ----------
    runs
        At 0.9, 1.1 and 2 times the critical rate, and last at the rate that was given.
    refused
        Why any of those runs could not be made, as when a step of REP leaves the simplex.
    sweep
        From 0.5 to 3 times the critical rate, if there is one.
    """

    game: RoutingGame
    equilibrium: Equilibrium
    stability: Stability
    runs: list[Run]
    refused: list[str]
    sweep: "xr.Dataset | None"

    def __repr__(self) -> str:
        return self.verdict()

    def verdict(self) -> str:
        """The findings in plain words, a sentence or two to a line."""
        unit, equilibrium = self.game.cost_unit, self.equilibrium
        mean = equilibrium.total_cost / self.game.demand.total
        lines = [f"At equilibrium the mean trip costs {mean:.4g} {unit}s."]
        lines += self.stability.sentences(unit)
        lines += [self._sentence(run) for run in self.runs]
        return "\n".join(lines + self.refused)

    def extra_cost(self, run: Run) -> float:
        """How much more `run` costs in total travel than the equilibrium, as a fraction."""
        return run.late_total_cost / (self.equilibrium.total_cost or 1.0) - 1

    def _sentence(self, run: Run) -> str:
        critical = self.stability.critical_rate
        where = f" ({run.rate / critical:.3g} × critical)" if critical else ""
        sentence = f"At rate {run.rate:.4g}{where}: {run.verdict()}"
        if run.outcome in (Outcome.CONVERGED, Outcome.SETTLING):
            return f"{sentence}."
        extra = self.extra_cost(run)
        percent = f"{abs(extra):.{0 if abs(extra) >= 1 else 2 if abs(extra) >= 1e-3 else 4}%}"
        side = "more" if extra >= 0 else "less"
        return f"{sentence}; travel costs {percent} {side} than at equilibrium."


def analyze(
    game: RoutingGame,
    rule: Learners = None,
    *,
    rate: float | None = None,
    days: int = 1000,
    **options: Unpack[Options],
) -> Analysis:
    """Will this network settle? `write_report` turns the answer into a page.

    Parameters
    ----------
    rate
        The travellers' learning rate, if it is known.
    **options
        See `Options`. The start is "equilibrium" by default.
    """
    require_days(days)
    model = Model.of(game, rule, "equilibrium", **options)
    if rate is not None:
        model = replace(
            model, tolls=model.tolls.for_rate(require_positive("The learning rate", rate))
        )
    stability = judge_rate(model, rate)
    critical, links = stability.critical_rate, telling_links(model, 3, stability.weights)
    rates = [multiple * critical for multiple in _MULTIPLES] if critical else []
    if rate is not None:
        rates.append(rate)
    elif not rates:
        rates.append(find_threshold(model.as_hedge()).critical_rate or 1.0)
    runs, refused = [], []
    for done, own in enumerate(rates):
        report_progress("Runs", done, len(rates))
        try:
            runs.append(play(model, own, days, keep="all", links=links, checks=_checks(game)))
        except InputError as error:
            if own == rates[0] or own == rate:
                raise
            refused.append(f"At rate {own:.4g} there is no run. {error}")
    report_progress("Runs", 1, 1)
    sweep = None
    if critical:
        multiples = np.linspace(0.5, 3, 76 if is_small(game) else 14)
        sweep = sweep_model(model, critical * multiples, 1.0, max(days // 2, 1), 64, links)
    return Analysis(game, user_equilibrium(model.tolled), stability, runs, refused, sweep)


def _checks(game: RoutingGame) -> int:
    return 200 if is_small(game) else 12
