"""Watch a run with events: each period between them is judged as a run of its own.

What the events cost, and when traffic has recovered, is measured against the run without them.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.events.periods import Period, with_all_pairs
from routelearn.equilibrium.stochastic import class_prices
from routelearn.game.changes import demand_factor
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.program import Stage
from routelearn.runtime.state import Arrays, Stateful, required
from routelearn.simulation.baseline import Baseline, RecentDays
from routelearn.simulation.disruption import (
    RECOVERED,
    SMALL_FLOW,
    Disruption,
    PeriodResult,
)
from routelearn.simulation.losses import pair_losses, population_losses
from routelearn.simulation.outcome import STORED_OUTCOMES, Outcome
from routelearn.simulation.run import Run
from routelearn.simulation.runner import Plan, WatchedDays, rest_repels

# A smaller loss than this part of a trip's cost is the nudge of a start at rest.
_NOTICEABLE = 1e-5
# One day near rest may be the middle of a swing.
_LEAST_STAY = 2
# Two runs whose flows differ by a smaller part than this are the same run.
_SAME_RUN = 1e-9
# A link with less than this part of the busiest link's flow is not in use.
_IN_USE = 1e-6

# A period's figures. Days count from the run's first. Each "from" is the first day of a stay.
SPENT, PEAK, PEAK_DAY, BASELINE_SPENT, OVERSHOOT, OVERSHOOT_DAY = range(6)
AT_REST_FROM, RECOVERED_FROM, SAME_FROM, OUTCOME, CYCLE, GAP = range(6, 12)


class WatchedEvents(WatchedDays):
    """One run with events. Its outcome and exponents are those of its last period."""

    def __init__(self, days: Days, plan: Plan, runs: int) -> None:
        super().__init__(days, plan, runs)
        # Both are about one network that never changes.
        self.lyapunov = self.density = None
        self._periods = _Periods(days, plan)
        kept = {
            n: observer
            for n, observer in self.observers.items()
            if n not in ("lyapunov", "density")
        }
        self.observers = kept | {"periods": self._periods}

    def conclude(self, run: int) -> Run:
        names = "period", "exponents", "classes"
        late = "late_total_cost", "late_mean_flow", "flow_deviation"
        last: dict[str, Any] = {name: getattr(self._periods.latest, name) for name in names + late}
        found = self._periods.disruption()
        outcome = found.periods[-1].outcome
        return replace(super().conclude(run), disruption=found, outcome=outcome, **last)


class _Periods(Observer):
    """Hands each day to the observers of its period, and keeps what the periods came to."""

    latest: Run

    def __init__(self, days: Days, plan: Plan) -> None:
        self._days, self._plan, self._timeline, game = days, plan, days.timeline, days.model.game
        self._periods = [period for period in days.timeline.periods if period.first_day < plan.days]
        self._starts = [*(period.first_day for period in self._periods), plan.days]
        self._baseline = Baseline(days, plan)
        self._recent = RecentDays(days, self._baseline.watched.record)
        self._figures = np.zeros((len(self._periods), GAP + 1))
        self._flows = np.zeros((len(self._periods), game.network.roads))
        self._link_recovered_from = np.zeros(game.network.roads)
        self._baseline_strays = np.zeros(1)
        """The furthest that the baseline has been from rest, as a part of all flow."""
        self._losses = [np.zeros((2, len(layer.demand))) for layer in game.layers]
        """For each class and pair: its extra cost so far, and the highest for one trip."""
        self._repels = cache(lambda model: rest_repels(days, model))
        self._index = np.zeros(1, np.int64)
        self._begin()

    def stages(self, days: Days) -> list[Stage]:
        return [stage for observer in self._observers for stage in observer.stages(days)]

    def due(self, day: int) -> int:
        return min(observer.due(day) for observer in self._observers)

    def before(self, days: Days) -> None:
        for observer in self._observers:
            observer.before(days)

    def after(self, days: Days) -> None:
        for observer in self._observers:
            observer.after(days)
        if days.failure(0):
            return
        self._compare(self._baseline.days.day, days.day)
        if days.day == self._watched.record.calendar.stop:
            self._conclude()
            if self._index[0] + 1 < len(self._periods):
                self._index += 1
                self._begin()

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        parts: dict[str, Any] = {
            "index": self._index,
            "figures": self._figures,
            "flows": self._flows,
        }
        parts |= {"links": self._link_recovered_from, "strays": self._baseline_strays}
        parts |= {"baseline": self._baseline, "diary": self._recent}
        parts |= {f"losses{layer}": losses for layer, losses in enumerate(self._losses)}
        return parts | self._watched.observers

    def restore(self, arrays: Arrays) -> None:
        self._index[:] = np.clip(required(arrays, "index"), 0, len(self._periods) - 1)
        self._begin()
        super().restore(arrays)

    def disruption(self) -> Disruption:
        """What the periods came to, once the last has ended."""
        model, last, figures = self._days.model, self._periods[-1], self._figures[-1]
        periods = [self._result(index) for index in range(len(self._periods))]
        at_rest = self._timeline.class_flows_at_rest(model)
        found = Disruption(periods, self._rest_flow(), model.game.total_cost(at_rest))
        if reason := self._why_no_figures():
            return replace(found, reason=reason)
        affected = periods[not periods[0].changes :]
        extra = sum(
            period.days * (period.mean_total_cost - period.baseline_total_cost)
            for period in affected
        )
        spent = (self._recent.spent - self._baseline.recent.spent).ravel()
        losses, groups = pair_losses(model.game, self._losses), population_losses(model, spent)
        found = replace(found, extra_cost=extra, losses=losses, populations=groups)
        all_ended = all((change.last_day or 0) + 1 < self._plan.days for change in model.changes)
        if not (all_ended and periods[1:] and set(periods[-2].changes) - set(last.changes)):
            return found
        if not last.changes:
            overshoot, day = float(figures[OVERSHOOT]), int(figures[OVERSHOOT_DAY])
            days = self._stay(len(periods) - 1, figures[RECOVERED_FROM])
        elif model.random:
            return found
        else:
            # Some change holds for good, so the way leads to that network's rest.
            overshoot = periods[-1].peak_total_cost / (periods[-1].rest_total_cost or 1.0) - 1
            day, days = periods[-1].peak_day, periods[-1].settling_days
        found = replace(found, overshoot=max(overshoot, 0.0), overshoot_day=day, recovery_days=days)
        slowest = int(np.argmax(links := self._link_recovered_from))
        if links[slowest] <= last.first_day:
            return replace(found, link_recovery_days=None if days is None else 0)
        link_days = None if days is None else self._stay(len(periods) - 1, links[slowest])
        link_id = model.game.network.link_ids[slowest]
        return replace(found, link_recovery_days=link_days, slowest_link=link_id)

    @property
    def _observers(self) -> list[Observer]:
        return [*self._watched.observers.values(), self._recent]

    def _begin(self) -> None:
        index = int(self._index[0])
        first, stop = self._starts[index : index + 2]
        plan = Plan(stop - first, 0, np.zeros(0, int), spectrum=self._plan.spectrum, after=first)
        self._watched = WatchedDays(self._days, plan, 1)
        self._recent.record = self._watched.record
        self._recent.paid[:] = self._baseline.recent.paid[:] = 0.0
        days = [PEAK_DAY, OVERSHOOT_DAY, AT_REST_FROM, RECOVERED_FROM, SAME_FROM]
        self._figures[index, days] = self._link_recovered_from[:] = first
        for tangent in self._days.tangent_parts().values() if self._watched.lyapunov else ():
            tangent[:] = 0.0

    def _rest_flow(self, period: Period | None = None) -> Floats:
        model = period.model if period else self._days.model
        return self._timeline.class_flows_at_rest(model).sum(axis=0)[: model.game.network.roads]

    def _compare(self, first: int, stop: int) -> None:
        """Add the days from `first`, which all lie in one period, to its figures."""
        period, figures = self._periods[int(self._index[0])], self._figures[int(self._index[0])]
        flows, totals = self._recent.latest(first, stop)
        usual_flows, usual_totals = self._baseline.catch_up(stop)
        days = np.arange(first, stop) - self._days.first_day
        # Day by day, so that the sums do not depend on the length of the blocks.
        for row, values in ((SPENT, totals), (BASELINE_SPENT, usual_totals)):
            figures[row] = np.cumsum(np.r_[figures[row], values])[-1]
        excess = totals / np.where(usual_totals, usual_totals, 1.0) - 1
        for row, values in ((PEAK, totals), (OVERSHOOT, excess)):
            if values.max() > figures[row]:
                figures[row : row + 2] = values.max(), days[values.argmax()]
        rest, apart = self._rest_flow(period), _distance(flows, usual_flows)
        for row, away in (
            (AT_REST_FROM, _distance(flows, rest) > RECOVERED),
            (RECOVERED_FROM, apart > RECOVERED),
            (SAME_FROM, apart > _SAME_RUN),
        ):
            figures[row] = np.max(days + 1, where=away, initial=figures[row])
        away = _links_away(flows, rest if period.changes else usual_flows, self._rest_flow())
        latest = np.where(away, days[:, None] + 1, 0).max(axis=0)
        np.maximum(self._link_recovered_from, latest, out=self._link_recovered_from)
        strays = _distance(usual_flows, self._rest_flow()).max()
        np.maximum(self._baseline_strays, strays, out=self._baseline_strays)

    def _conclude(self) -> None:
        index, base = int(self._index[0]), self._days.model
        period, run = self._periods[index], self._watched.conclude(0)
        outcome = run.outcome
        # A short period can end before a small swing has grown enough to be seen.
        if outcome.settles and not self._is_stable(period, run):
            outcome = Outcome.UNDECIDED
        figures = STORED_OUTCOMES.index(outcome), run.period or 0, run.relative_gap
        self._figures[index, OUTCOME:] = figures
        self._flows[index], self.latest = run.mean_flow, run
        if not (index or period.changes):
            return
        tolled, paid = period.model.tolled, (self._recent.paid, self._baseline.recent.paid)
        now, usual = (total[:, 0] / run.days for total in paid)
        layers = zip(base.tolled.layers, tolled.layers, self._losses, strict=True)
        for before, layer, losses in layers:
            game, kept = with_all_pairs(layer, before)
            least = shortest_costs(before, class_prices(base.tolled, before, usual).clip(0))
            cost = shortest_costs(game, class_prices(tolled, layer, now).clip(0))
            extra = np.where(kept, cost - least, 0.0)
            losses[0] += run.days * game.demand.volume * extra
            losses[1] = np.maximum(losses[1], np.where(extra > _NOTICEABLE * least, extra, 0.0))

    def _is_stable(self, period: Period, run: Run) -> bool:
        """Whether the rest point of that `period` attracts, or its `run` has found another."""
        drifts = any(member.may_drift for member in period.model.members)
        moved_on = drifts and run.outcome == Outcome.CONVERGED and run.lyapunov is not None
        return moved_on or not (self._repels(period.model) or run.unstable)

    def _why_no_figures(self) -> str | None:
        if self._plan.days - self._figures[-1, SAME_FROM] >= _LEAST_STAY:
            return None
        if failure := self._baseline.days.failure(0):
            return f"Without the events the run fails. {failure}"
        usual = self._baseline.watched.conclude(0)
        if not usual.outcome.swings and self._is_stable(Period(0, (), self._days.model), usual):
            return None
        how = usual.verdict() if usual.outcome.swings else "its rest point is unstable"
        return (
            f"Traffic does not settle without the events either ({how}), so their cost cannot be "
            "told apart from that of the swings, and there is no rest to recover to."
        )

    def _stay(self, index: int, since: float) -> int | None:
        """The days of that period before a stay that began then, if the stay is long enough."""
        (first, stop), model = self._starts[index : index + 2], self._days.model
        # Those who draw their routes draw differently in the two runs, so a stay may be luck.
        draws = model.travellers or any(population.rule.random for population in model.populations)
        enough = max(_LEAST_STAY, (stop - first) / 2 if draws else 0)
        return int(since) - first if stop - since >= enough else None

    def _settling_days(self, index: int, outcome: Outcome) -> int | None:
        period, figures = self._periods[index], self._figures[index]
        if not outcome.settles and (outcome.swings or self._repels(period.model)):
            return None
        if self._days.model.random and self._baseline_strays[0] > RECOVERED / 2:
            # Chance alone takes the flows about that far from rest.
            return None if period.changes else self._stay(index, figures[RECOVERED_FROM])
        return self._stay(index, figures[AT_REST_FROM])

    def _result(self, index: int) -> PeriodResult:
        (first, changes, model), figures = self._periods[index], self._figures[index].tolist()
        stop, base = self._starts[index + 1], self._days.model.game
        lost = model.game.demand.unreachable - base.demand.unreachable * demand_factor(changes)
        outcome = Outcome(STORED_OUTCOMES[int(figures[OUTCOME])])
        return PeriodResult(
            first_day=first,
            last_day=stop - 1,
            changes=changes,
            outcome=outcome,
            period=int(figures[CYCLE]) or None,
            relative_gap=figures[GAP],
            mean_total_cost=figures[SPENT] / (stop - first),
            baseline_total_cost=figures[BASELINE_SPENT] / (stop - first),
            peak_total_cost=figures[PEAK],
            peak_day=int(figures[PEAK_DAY]),
            rest_total_cost=model.game.total_cost(self._timeline.class_flows_at_rest(model)),
            settling_days=self._settling_days(index, outcome),
            dropped_trips=max(lost, 0.0),
            mean_flow=self._flows[index],
        )


def _distance(flows: Floats, reference: Floats) -> Floats:
    """For each day: Σ |flow - reference| / Σ reference."""
    return np.abs(flows - reference).sum(axis=1) / reference.sum(axis=-1)


def _links_away(flows: Floats, reference: Floats, rest: Floats) -> Bools:
    """By (day, link), whether the flow has not recovered."""
    small = SMALL_FLOW * rest[rest > _IN_USE * rest.max()].mean()
    return np.abs(flows - reference) > RECOVERED * np.maximum(reference, small)
