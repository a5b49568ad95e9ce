"""The main job: the equilibrium, the critical rate, and what happens on either side of it."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.errors import InputError, TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.scan import NO_RESPONSE
from routelearn.linear.sensitivity import promising_links
from routelearn.linear.stability import Stability, described, linearised
from routelearn.numerics.digits import plain
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.simulation.run import Run
from routelearn.simulation.runner import HUGE_WORK, Plan, require_days, run_together
from routelearn.simulation.simulate import advice, is_small
from routelearn.studies.batches import unstable_links, width_for
from routelearn.studies.logit_threshold import logit_threshold
from routelearn.studies.sweep import sweep_over
from routelearn.studies.verdict import Analysis

if TYPE_CHECKING:
    import xarray as xr

_MULTIPLES = (0.9, 1.1, 2.0)
_MOST_KEPT_FLOWS = 3_000_000


@interruptible()
def analyze(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float | None = None,
    days: int = 1000,
    **options: Unpack[Options],
) -> Analysis:
    """Will this network settle? `write_report` turns the answer into a page.

    Parameters
    ----------
    game, rule, days
        As for `simulate`.
    rate
        The travellers' learning rate, if it is known.
    **options
        See `Options`. By default the runs start at the rest point that the verdict is about.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import routelearn as rl
    >>> [run.outcome for run in rl.analyze(rl.load("two-links")).runs]
    ['converged', 'periodic', 'periodic']
    """
    days, linear = require_days(days), linearised(Model.of(game, rule, **options), rate)
    model, stability = linear.model, described(linear, rate)
    critical, weights, small = stability.critical_rate, stability.weights, is_small(model.game)
    links = (
        unstable_links(linear, 3) if weights is None else np.argsort(-weights, kind="stable")[:3]
    )
    rates = [multiple * critical for multiple in _MULTIPLES] if critical else []
    if rate is not None:
        rates.append(rate)
    elif not rates:
        rates.append(linear.hedge.threshold.critical_rate or 1.0)
    # A gap takes shortest paths from all origins, and the verdict needs only the last.
    checks = 200 if small else 2 if model.game.work > HUGE_WORK else 12
    plan = Plan(days, days, links, linear.threshold.start, checks)
    # Which links swing most is only known afterwards.
    roads = model.game.network.roads
    others = np.setdiff1d(np.arange(roads if roads * days <= _MOST_KEPT_FLOWS else 0), links)
    runs, refused = _runs(linear, rates, replace(plan, links=np.r_[links, others]), rate)
    sweep = _sweep(linear, plan, 76 if small else 14)
    at_rest = [linear.cost_at_rest(run.rate, run.rest_flow) for run in runs]
    widening = promising_links(linear, rate or rates[0])
    found = linear.rests.equilibrium.shown_in(model.game)
    logit, damping = logit_threshold(linear), _damping(linear, stability)
    return Analysis(
        model, found, stability, runs, at_rest, refused, sweep, widening, logit, damping
    )


def _runs(
    linear: Linearisation, rates: list[float], plan: Plan, given: float | None
) -> tuple[list[Run], list[str]]:
    """The runs at these `rates`, and why any but the first and the `given` one were refused."""
    width, runs, refused = width_for(linear.model, plan.start, len(rates)), [], []
    for first in range(0, len(rates), width):
        report_progress("Runs", first, len(rates))
        batch = rates[first : first + width]
        for rate, run in zip(batch, run_together(linear.rests, batch, plan, width), strict=True):
            if isinstance(run, Run):
                runs.append(run)
            elif rate in (rates[0], given):
                raise InputError(f"{run} {advice(linear.rests, rate, plan)}")
            else:
                refused.append(f"At rate {plain(rate, 4)} there is no run. {run}")
    report_progress("Runs", 1, 1)
    return runs, refused


def _sweep(linear: Linearisation, plan: Plan, points: int) -> "xr.Dataset | None":
    if not (critical := linear.threshold.critical_rate):
        return None
    axes = {"demand_scale": np.ones(1), "rate": critical * np.linspace(0.5, 3, points)}
    return sweep_over(linear, axes, max(plan.days // 2, 1), 64, plan.links, plan.start)


def _damping(linear: Linearisation, stability: Stability) -> tuple[float, float] | None:
    model, critical = linear.model, stability.critical_rate
    if not critical or model.tolls.reacts:
        return None
    rate = stability.rate if stability.rate and stability.stable is False else 2 * critical
    with suppress(TargetMissed):
        if math.exp(NO_RESPONSE) < (felt := linear.most_felt(rate) or 0.0) < 1:
            return rate, 1 - felt
    return None
