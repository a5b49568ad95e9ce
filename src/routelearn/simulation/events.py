"""Watch a run with events: each period between them is watched and judged as a run of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Model
from routelearn.dynamics.periods import with_all_pairs
from routelearn.dynamics.rest import RestPoints
from routelearn.dynamics.supply import Market
from routelearn.equilibrium.stochastic import own_prices
from routelearn.game.changes import demand_factor
from routelearn.numerics.arrays import Floats
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Arrays, Stateful, required
from routelearn.runtime.steps import Runs, step
from routelearn.simulation import record as rows
from routelearn.simulation.disruption import RECOVERED, Disruption, PairLoss, PeriodResult
from routelearn.simulation.outcome import STORED_OUTCOMES, Outcome
from routelearn.simulation.run import Run
from routelearn.simulation.runner import Plan, WatchedDays

_MOST_PAIRS = 10
# A smaller loss than this part of a trip's cost is the nudge of a start at rest.
_NOTICEABLE = 1e-5
# One day near rest may be the middle of a swing.
_LEAST_STAY = 2

# A period's figures. The first four are gathered day by day.
SPENT, PEAK, PEAK_DAY, SETTLED_FROM, AT_REST, OUTCOME, CYCLE, GAP = range(8)


class WatchedEvents(WatchedDays):
    """One run with events. Its outcome and exponents are those of its last period."""

    def __init__(self, days: Days, plan: Plan, runs: int) -> None:
        super().__init__(days, plan, runs)
        # Both are about one network that never changes.
        self.lyapunov = self.density = None
        self._periods = _Periods(days, plan)
        kept = {n: own for n, own in self.observers.items() if n not in ("lyapunov", "density")}
        self.observers = kept | {"periods": self._periods}

    def conclude(self, run: int) -> Run:
        names = "outcome", "period", "exponents", "classes"
        late = "late_total_cost", "late_mean_flow", "flow_deviation"
        last: dict[str, Any] = {name: getattr(self._periods.latest, name) for name in names + late}
        return replace(super().conclude(run), disruption=self._periods.disruption(), **last)


class _Periods(Observer):
    """Hands each day to the observers of its period, and keeps what the periods came to."""

    latest: Run

    def __init__(self, days: Days, plan: Plan) -> None:
        self._days, self._plan, model = days, plan, days.model
        self._periods = [own for own in days.timeline.periods if own.first_day < plan.days]
        self._starts = [*(own.first_day for own in self._periods), plan.days]
        self._rests: dict[Model, tuple[Floats, float]] = {}
        self._figures = np.zeros((len(self._periods), GAP + 1))
        self._flows = np.zeros((len(self._periods), model.game.network.links))
        self._paid = zeros(model.game.network.links, 1)
        self._losses = [np.zeros((2, len(own.demand))) for own in model.game.layers]
        """For each class and pair: its extra cost so far, and the highest for one trip."""
        self._index = np.zeros(1, np.int64)
        self._begin()

    def stages(self, days: Days) -> list[Stage]:
        stages = [stage for own in self._observers for stage in own.stages(days)]
        index, supply = int(self._index[0]), days.supply
        rest, total = self._rest(self._periods[index].model)[0], self._watched.record.totals
        arrays = supply.level[0], total[rows.TOTAL_COST], self._figures[index], self._paid
        limit = RECOVERED * float(rest.sum())
        return [*stages, _follow(days.first_day, supply.today, rest.copy(), limit, *arrays)]

    def due(self, day: int) -> int:
        return min(own.due(day) for own in self._observers)

    def before(self, days: Days) -> None:
        for own in self._observers:
            own.before(days)

    def after(self, days: Days) -> None:
        for own in self._observers:
            own.after(days)
        if days.day == self._watched.record.calendar.stop and not days.failure(0):
            self._conclude()
            if self._index[0] + 1 < len(self._periods):
                self._index += 1
                self._begin()

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        own: dict[str, Any] = {"index": self._index, "figures": self._figures}
        own |= {"flows": self._flows, "paid": self._paid}
        own |= {f"losses{layer}": losses for layer, losses in enumerate(self._losses)}
        return own | self._watched.observers

    def restore(self, arrays: Arrays) -> None:
        self._index[:] = np.clip(required(arrays, "index"), 0, len(self._periods) - 1)
        self._begin()
        super().restore(arrays)

    def disruption(self) -> Disruption:
        """What the periods came to, once the last has ended."""
        model = self._days.model
        ends = [own.last_day for own in model.changes if own.last_day is not None]
        return Disruption(
            [self._result(index) for index in range(len(self._periods))],
            self._losers(),
            *self._rest(model),
            all(day + 1 < self._plan.days for day in ends),
        )

    @property
    def _observers(self) -> list[Observer]:
        return list(self._watched.observers.values())

    def _begin(self) -> None:
        index = int(self._index[0])
        first, stop = self._starts[index : index + 2]
        plan = Plan(stop - first, 0, np.zeros(0, int), spectrum=self._plan.spectrum, after=first)
        self._watched, self._paid[:] = WatchedDays(self._days, plan, 1), 0.0
        self._figures[index, [PEAK_DAY, SETTLED_FROM]] = first
        for tangent in self._days.tangent_parts().values() if self._watched.lyapunov else ():
            tangent[:] = 0.0

    def _rest(self, model: Model) -> tuple[Floats, float]:
        """The link flows and the total cost at which a period's `model` rests."""
        if model not in self._rests:
            days = self._days
            rests = days.rests if model is days.model else RestPoints(model, near=days.model.tolled)
            with rests.lock:
                rest = rests.at(days.rates[0])
            self._rests[model] = rest.flow, model.game.total_cost(rest.class_flows)
        return self._rests[model]

    def _conclude(self) -> None:
        index, base = int(self._index[0]), self._days.model
        period, run = self._periods[index], self._watched.conclude(0)
        at_rest = self._rest(period.model)[1]
        outcome = STORED_OUTCOMES.index(run.outcome)
        self._figures[index, AT_REST:] = at_rest, outcome, run.period or 0, run.relative_gap
        self._flows[index], self.latest = run.mean_flow, run
        if not (index or period.changes):
            return
        tolled, usual = period.model.tolled, self._rest(base)[0]
        layers = zip(base.tolled.layers, tolled.layers, self._losses, strict=True)
        for before, layer, losses in layers:
            game, kept = with_all_pairs(layer, before)
            paid = own_prices(tolled, layer, self._paid[:, 0] / run.days).clip(0)
            least = shortest_costs(before, before.costs(usual))
            extra = np.where(kept, shortest_costs(game, paid) - least, 0.0)
            losses[0] += run.days * game.demand.volume * extra
            losses[1] = np.maximum(losses[1], np.where(extra > _NOTICEABLE * least, extra, 0.0))

    def _result(self, index: int) -> PeriodResult:
        (first, changes, model), figures = self._periods[index], self._figures[index].tolist()
        stop, base = self._starts[index + 1], self._days.model.game
        settled = int(figures[SETTLED_FROM])
        lost = model.game.demand.unreachable - base.demand.unreachable * demand_factor(changes)
        return PeriodResult(
            first_day=first,
            last_day=stop - 1,
            changes=changes,
            outcome=Outcome(STORED_OUTCOMES[int(figures[OUTCOME])]),
            period=int(figures[CYCLE]) or None,
            relative_gap=figures[GAP],
            mean_total_cost=figures[SPENT] / (stop - first),
            peak_total_cost=figures[PEAK],
            peak_day=int(figures[PEAK_DAY]),
            rest_total_cost=figures[AT_REST],
            settling_days=settled - first if stop - settled >= _LEAST_STAY else None,
            dropped_trips=max(lost, 0.0),
            mean_flow=self._flows[index],
        )

    def _losers(self) -> list[PairLoss]:
        game, found = self._days.model.game, []
        for name, layer, (lost, most) in zip(
            game.class_names, game.layers, self._losses, strict=True
        ):
            ids, ends = layer.network.node_ids, (layer.demand.origin, layer.demand.destination)
            found += [
                PairLoss(ids[ends[0][n]], ids[ends[1][n]], name, float(lost[n]), float(most[n]))
                for n in np.argsort(-lost, kind="stable")[:_MOST_PAIRS]
                if lost[n] > 0 and most[n] > 0
            ]
        return sorted(found, key=lambda own: -own.extra_cost)[:_MOST_PAIRS]


@step
def _follow(
    day: int,
    first: int,
    today: Market,
    rest: Floats,
    limit: float,
    level: Runs,
    total: Runs,
    figures: Floats,
    paid: Runs,
) -> None:
    away = 0.0
    for link in range(len(rest)):
        # A day's noise in the demand is no departure from rest.
        away += abs(today.flow[link] / level - rest[link])
        paid[link] += today.paid[link]
    figures[SPENT] += total
    if total > figures[PEAK]:
        figures[PEAK], figures[PEAK_DAY] = total, day - first
    if away > limit:
        figures[SETTLED_FROM] = day + 1 - first
