"""Where runs from many starts end: the check on a verdict that is only local."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.errors import require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.executors import Failure, results
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.runner import Plan, StepFailed, require_days, run_together
from routelearn.studies.batches import MOST_POINTS, spread_for, unstable_links, width_for

_LINKS = 8
_MOST_KEPT_DAYS = 2000
# How far the extremes and the spread of two runs may differ, as a part of their swing.
_SAME_CYCLE, _SAME_CHAOS = 0.02, 0.2


@dataclass(frozen=True, eq=False)
class Attractor:
    """A group of runs that end alike.

    Attributes
    ----------
    game, share
        The game, and its part of the starts.
    outcome, period, lyapunov, flows
        Those of its first run; `flows` has a row for each of the last days, on the links at the
        positions `links`. Runs that are undecided or still settling form one group each.
    starts, first_flows
        Its starts, as the seeds with which `simulate` repeats them, and their flows on day 0.
    """

    share: float
    outcome: Outcome
    period: int | None
    lyapunov: float | None
    flows: Floats = field(repr=False)
    links: Ints = field(repr=False)
    starts: list[int] = field(repr=False)
    first_flows: Floats = field(repr=False)
    game: RoutingGame = field(repr=False)


@interruptible()
def attractors(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float,
    starts: int = 20,
    days: int = 2000,
    client: Any = None,
    **options: Unpack[Options],
) -> list[Attractor]:
    """Run from several seeded random starts, and group the runs by where they end.

    An attractor that none of the starts reaches is missed.

    Parameters
    ----------
    game, rule, rate, days
        As for `simulate`.
    starts
        The number of runs.
    client
        A Dask client, to run on its cluster rather than on the local cores.
    **options
        See `Options`. The start is "random" by default.

    Returns
    -------
    list of Attractor
        The largest group first.

    Examples
    --------
    >>> import routelearn as rl
    >>> [(a.outcome, a.share) for a in rl.attractors(rl.load("two-links"), rate=6, starts=5)]
    [('converged', 1.0)]
    """
    rate, days = require_positive("The learning rate", rate), require_days(days)
    require_count("The number of starts", starts, 1, MOST_POINTS)
    linear = linearised(Model.of(game, rule, **options), rate)
    plan = Plan(days, min(days // 4 + 1, _MOST_KEPT_DAYS), unstable_links(linear, _LINKS), "random")
    width = width_for(linear.model, plan.start, starts)
    job = partial(_from_starts, linear.rests, rate, plan, starts, width)
    ends: dict[int, Attractor] = {}
    batches = results(job, range(0, starts, width), client, spread_for(linear.model))
    with closing(batches):
        for first, found in batches:
            if isinstance(found, Failure):
                raise found.as_error()
            ends |= dict(enumerate(found, start=first))
            report_progress("Starts", len(ends), starts)
    groups: list[list[Attractor]] = []
    for _, end in sorted(ends.items()):
        home = next((group for group in groups if _alike(group[0], end)), None)
        if home is None:
            groups.append([end])
        else:
            home.append(end)
    groups.sort(key=len, reverse=True)
    return [
        replace(
            group[0],
            share=len(group) / starts,
            starts=[end.starts[0] for end in group],
            first_flows=np.vstack([end.first_flows for end in group]),
        )
        for group in groups
    ]


def _from_starts(
    rests: RestPoints, rate: float, plan: Plan, starts: int, width: int, first: int
) -> list[Attractor]:
    seeds = [
        rests.model.seed * starts + start for start in range(first, min(first + width, starts))
    ]
    ends, first_days = (
        [],
        run_together(rests, [rate] * len(seeds), replace(plan, days=1, keep=1), width, seeds),
    )
    for seed, first_day, run in zip(
        seeds, first_days, run_together(rests, [rate] * len(seeds), plan, width, seeds), strict=True
    ):
        if isinstance(run, StepFailed) or isinstance(first_day, StepFailed):
            raise StepFailed(str(run))
        end = run.outcome, run.period, run.lyapunov, run.flows, run.links
        ends.append(Attractor(1 / starts, *end, [seed], first_day.flows, run.game))
    return ends


def _alike(first: Attractor, second: Attractor) -> bool:
    if (first.outcome, first.period) != (second.outcome, second.period):
        return False
    if first.outcome in (Outcome.STATIONARY, Outcome.CONVERGED):
        return np.allclose(first.flows[-1], second.flows[-1], atol=1e-4 * first.flows.max())
    if first.outcome not in (Outcome.PERIODIC, Outcome.QUASI_PERIODIC, Outcome.CHAOTIC):
        return True
    tolerance = _SAME_CYCLE if first.period else _SAME_CHAOS
    difference = np.abs(_shape(first.flows) - _shape(second.flows)).max()
    return bool(difference <= tolerance * np.ptp(first.flows, axis=0).max())


def _shape(flows: Floats) -> Floats:
    # Not the mean: with affine costs every attractor has the same one.
    return np.array([flows.min(axis=0), flows.max(axis=0), 2 * flows.std(axis=0)])
