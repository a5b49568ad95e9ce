"""Run the days under their observers, and say what each run came to."""

import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.errors import InputError, TargetMissed, require_count
from routelearn.linear.linearisation import without_chance
from routelearn.numerics.arrays import Ints
from routelearn.numerics.krylov import dot
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.runtime.state import CheckpointStore, Stateful
from routelearn.simulation import record as rows
from routelearn.simulation.cheapest import Cheapest
from routelearn.simulation.datasets import provenance
from routelearn.simulation.density import Density
from routelearn.simulation.gaps import Gaps
from routelearn.simulation.lyapunov import Lyapunov
from routelearn.simulation.outcome import (
    CONVERGED_GAP,
    STILL,
    Outcome,
    Trace,
    find_period,
    judge,
    judge_chance,
)
from routelearn.simulation.record import MOST_SAMPLES, PROJECTIONS, Record
from routelearn.simulation.regret import RegretSums
from routelearn.simulation.run import Checks, History, Run
from routelearn.simulation.stillness import has_stopped

MOST_DAYS = 10**9
HUGE_WORK = 5_000_000
"""Above this many origins × links, a run keeps the cores busy itself, and takes much memory."""

# Blocks of days grow until one takes this long, so that progress is shown and Ctrl-C is heard.
_BLOCK_SECONDS = 0.1
# An oscillation is not final while routes that are cheaper on average could save this part of
# what the swing itself costs.
_UNFINISHED = 0.25
# A link's flow that changes by this part in a day is far beyond the nudge of a start at rest.
_CLEAR_SWING = 0.01
_OSCILLATIONS = (Outcome.PERIODIC, Outcome.QUASI_PERIODIC, Outcome.CHAOTIC)


@dataclass(frozen=True)
class Plan:
    """How long to run, and what to keep.

    Attributes
    ----------
    keep, links
        Keep the flows of the last this many days, on the links at these positions.
    start
        The start of those who have no other.
    checks
        On how many days the gap is taken.
    regret
        Whether to keep the mean regret.
    whole
        Whether it is one run in its own right: with its history, its last state, and its regret's
        bound. Otherwise it is part of a study, and has a history only if there are several checks.
    by_pair, mean_only
        Whether a whole route-free run keeps its regret per pair, and whether no run is to.
    spectrum
        The number of Lyapunov exponents.
    after
        This many days of the run pass before these, if they are a period between events.
    watcher
        What watches the days, if not `WatchedDays`.
    """

    days: int
    keep: int
    links: Ints
    start: str = "free-flow"
    checks: int = 1
    regret: bool = False
    whole: bool = False
    by_pair: bool = False
    mean_only: bool = False
    spectrum: int = 1
    after: int = 0
    watcher: "type[WatchedDays] | None" = None
    observers: Mapping[str, Observer] = field(default_factory=dict)


class StepFailed(InputError):
    """A rule could not take a step at this rate."""


def require_days(days: int) -> int:
    """Refuse a length of run that cannot be run."""
    return require_count("The number of days", days, 1, MOST_DAYS)


@interruptible()
def run_together(
    rests: RestPoints,
    rates: Sequence[float],
    plan: Plan,
    width: int = 1,
    seeds: Sequence[int] | None = None,
    checkpoint: CheckpointStore | None = None,
) -> list[Run | StepFailed]:
    """Up to `width` runs side by side, at these `rates` and from starts with these `seeds`."""
    runs, model = len(rates), rests.model
    if model.game.work > HUGE_WORK:
        gc.collect()  # The parts of an earlier run refer to each other.
    spare = width - runs
    tangents = plan.spectrum * all(
        population.rule.differentiable for population in model.populations
    )
    seeds = seeds and [*seeds, *[seeds[-1]] * spare]
    days = Days(rests, [*rates, *[rates[-1]] * spare], plan.start, seeds, tangents, plan.by_pair)
    watched = (plan.watcher or WatchedDays)(days, plan, runs)
    days.observers += watched.observers.values()
    if checkpoint:
        checkpoint.begin(provenance(model.game, watched.settings(0)), watched)
    block, stop = 1, days.first_day + plan.days
    while days.day < stop and not all(days.failure(run) for run in range(runs)):
        started, first = time.perf_counter(), days.day
        days.advance(min(first + block, stop))
        seconds_per_day = (time.perf_counter() - started) / (days.day - first)
        block = max(1, min(16 * block, int(_BLOCK_SECONDS / (seconds_per_day or 1e-9))))
        if checkpoint and days.day < stop and not days.failure(0):
            checkpoint.offer(watched.state)
        report_progress("Days", days.day - days.first_day, plan.days)
    failures = [days.failure(run) for run in range(runs)]
    return [
        StepFailed(failure) if failure else watched.conclude(run)
        for run, failure in enumerate(failures)
    ]


def rest_repels(days: Days, period: Model, run: int = 0) -> bool | None:
    """Whether the rest point of that `period` of the `days` repels; None if that is undecided."""
    rate = float(days.rates[run])
    linear = without_chance(days.rests, rate)
    if linear.why_none():
        return False
    try:
        if period is not days.model:
            linear = linear.on(without_chance(days.timeline.rests(period), rate).rests)
        return linear.growth(rate).excess > 0
    except TargetMissed:
        return None


class WatchedDays(Stateful):
    """The days, and all that observes them."""

    def __init__(self, days: Days, plan: Plan, runs: int) -> None:
        self.days, self._plan, cheapest = days, plan, Cheapest()
        samples = MOST_SAMPLES if plan.whole or plan.checks > 1 else 0
        first = days.first_day + plan.after
        self.record = Record(days, first, plan.days, plan.keep, plan.links, samples)
        self.regret = (
            RegretSums(days, plan.whole, plan.mean_only, cheapest) if plan.regret else None
        )
        self.gaps = Gaps(days, first, plan.days, plan.checks, runs, cheapest, self.regret)
        self.lyapunov = Lyapunov(days, first, plan.days) if len(days.supply.flow_tangent) else None
        is_long = plan.whole and plan.days > MOST_SAMPLES
        self.density = Density(days) if is_long and days.model.tolled.costs.separable else None
        standard: dict[str, Observer | None] = {
            "record": self.record,
            "regret": self.regret,
            "lyapunov": self.lyapunov,
        }
        standard |= {"gaps": self.gaps, "density": self.density}
        self.observers = {name: one for name, one in standard.items() if one} | dict(plan.observers)
        self._settings = days.model.settings(plan.start)

    def parts(self) -> Mapping[str, Stateful]:
        return {"days": self.days} | self.observers

    def settings(self, run: int) -> dict[str, Any]:
        plan, everywhere = self._plan, len(self._plan.links) == self.days.model.game.network.roads
        return self._settings | {
            "rate": float(self.days.rates[run]),
            "days": int(plan.days),
            "keep": plan.keep,
            "links": "all" if everywhere and (np.diff(plan.links) == 1).all() else plan.links,
            "regret": plan.by_pair if plan.whole else None,
            "spectrum": plan.spectrum,
        }

    def conclude(self, run: int) -> Run:
        days, record, plan, model = self.days, self.record, self._plan, self.days.model
        listed, trace = not model.choice_sets.route_free, self._trace(run)
        gap = float(self.gaps.figures[0, -1, run])
        period = None if model.random else find_period(trace)
        spectrum = [
            self.lyapunov.exponent(run, period or 1, vector) if self.lyapunov else None
            for vector in range(plan.spectrum)
        ]
        if model.random:
            outcome = judge_chance(trace, spectrum[0])
            if outcome == Outcome.FLUCTUATING:
                outcome = self._around_rest(run)
        else:
            stopped = trace.still and gap > CONVERGED_GAP
            stopped = stopped and all(has_stopped(group, run, days.day) for group in days.groups)
            outcome = judge(trace, gap, stopped, period, spectrum[0])
            if outcome in _OSCILLATIONS and self._is_unfinished(run):
                outcome = Outcome.UNDECIDED
            # A burst in the midst of chaos dies down too, but not to a rest point that repels.
            swings = days.rest_flow is not None and trace.link_swing > _CLEAR_SWING
            if outcome == Outcome.SETTLING and swings:
                repels = self._around_rest(run) != Outcome.FLUCTUATING
                outcome = Outcome.UNDECIDED if repels else outcome
        period = period if outcome == Outcome.PERIODIC else None
        roads, totals = model.game.network.roads, record.totals[:, run]
        flow, rated, late, square, _ = (sums[:roads] for sums in record.sums)
        classes = record.classes.results(days.supply.tolled, run, totals[rows.LATE_DAYS])
        history = History(np.array(record.sample_days, int), *record.samples[..., run].T.copy())
        if not model.tolled.costs.separable:
            history.potential[:] = np.nan
        late_mean = late[:, run] / totals[rows.LINK_DAYS]
        variance = square[:, run] / totals[rows.LINK_DAYS] - late_mean**2
        return Run(
            model=model,
            settings=self.settings(run),
            route_set=days.groups[0].routes.description,
            routes=[group.routes for group in days.groups] if listed else [],
            outcome=outcome,
            period=period,
            exponents=spectrum,
            gap_within_routes=self.gaps.gap(run, within_routes=True) if listed else gap,
            flow=record.last_two[1, :roads, run].copy(),
            shares=[g.loader.shares[:, run].copy() for g in days.groups] if listed else [],
            flows=np.ascontiguousarray(record.kept[..., run]),
            links=plan.links,
            mean_flow=flow[:, run] / plan.days,
            discounted_mean_flow=rated[:, run] / totals[rows.RATES],
            late_mean_flow=late_mean,
            flow_deviation=np.sqrt(np.maximum(variance, 0.0)),
            late_total_cost=record.late_total_cost(run, period or 1),
            classes={name: result.on_first(roads) for name, result in classes.items()},
            history=history,
            checks=Checks(np.array(self.gaps.check_days), *self.gaps.figures[..., run].copy()),
            regrets=self.regret.regret(run) if self.regret and plan.whole else None,
            peak_toll=float(totals[rows.PEAK_TOLL]),
            revenue=float(totals[rows.REVENUE]),
            rest_flow=None if days.rest_flow is None else days.rest_flow[:roads, run],
            potential_histogram=self.density.weights if self.density else None,
            last_state=days.state() if plan.whole else {},
        )

    def _trace(self, run: int) -> Trace:
        days, trace = self.days, self.record.trace[..., run]
        before, last = self.record.last_two[..., run]
        both = before + last
        swing = float((np.abs(last - before) / (both + 1e-6 * both.max())).max())
        largest_step = max(group.rate[run] * group.cost[:, run].max() for group in days.groups)
        # A listed route's cost includes links that all routes share, and those may be very dear.
        rounding = max(STILL, min(30 * np.finfo(float).eps * largest_step, 1e-6))
        flows = trace[:, :PROJECTIONS] / np.sqrt(dot(last, last))
        return Trace(flows, trace[:, PROJECTIONS], swing, rounding)

    def _around_rest(self, run: int) -> Outcome:
        """Noise can blur a cycle until it has no rhythm or exponent, so ask the rest point too."""
        repels = rest_repels(self.days, self.days.timeline.period.model, run)
        if repels is None:
            return Outcome.UNDECIDED
        return Outcome.OSCILLATING if repels else Outcome.FLUCTUATING

    def _is_unfinished(self, run: int) -> bool:
        """Whether some route is still so much cheaper on average that the traffic will move on."""
        days, record = self.days, self.record
        model, game = days.model, days.supply.tolled
        no_regret = all(
            member.declared.response and not member.declared.logit_scale for member in model.members
        )
        learns = all(member.population.relative_rate for member in model.members)
        if not (model.choice_sets.whole and no_regret and learns):
            return False
        count = record.totals[rows.LINK_DAYS, run]
        flow, cost = record.sums.late_flow[:, run] / count, record.sums.late_paid[:, run] / count
        class_flows = record.classes.flow[..., run] / count if game.classes else [flow]
        spent, least = self.gaps.spent_and_least([class_flows[g.layer] for g in days.groups], cost)
        swing = record.totals[rows.LATE_PAID, run] / count - dot(flow, cost)
        return spent - least > _UNFINISHED * swing
