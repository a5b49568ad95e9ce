"""What the events of a run came to: the peak, the recovery, each period, and who lost."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routelearn.game.changes import Change, in_words
from routelearn.numerics.arrays import Floats
from routelearn.numerics.digits import plain
from routelearn.simulation.datasets import labelled
from routelearn.simulation.losses import PairLoss, PopulationLoss
from routelearn.simulation.outcome import Outcome

RECOVERED = 0.01
"""Flows count as recovered while Σ |flow - reference| / Σ reference is at most this."""

SMALL_FLOW = 0.1
"""A single link must be as near, though never nearer than one with this part of the mean flow."""


@dataclass(frozen=True, eq=False)
class PeriodResult:
    """The days between two events.

    Attributes
    ----------
    first_day, last_day, changes
        Its days, both included, and the changes that hold on them.
    outcome, period, relative_gap
        As for a `Run` of just these days, on the network as it then is.
    mean_total_cost, peak_total_cost, peak_day
        The total travel cost: its mean, its highest, and the day of that.
    baseline_total_cost
        Its mean on the same days of the run without the events.
    rest_total_cost
        The total travel cost where that network comes to rest.
    settling_days
        The days from its first until the flows, summed over the links, stay within 1% of that
        rest. None if they do not, if that rest is unstable, or if chance alone moves the flows of
        a changed network by 0.5%.
    dropped_trips
        The trips that are cut off on each of its days.
    mean_flow
        Each link's mean flow.
    """

    first_day: int
    last_day: int
    changes: tuple[Change, ...]
    outcome: Outcome
    period: int | None
    relative_gap: float
    mean_total_cost: float
    baseline_total_cost: float
    peak_total_cost: float
    peak_day: int
    rest_total_cost: float
    settling_days: int | None
    dropped_trips: float
    mean_flow: Floats = field(repr=False)

    @property
    def days(self) -> int:
        """Its length."""
        return self.last_day + 1 - self.first_day

    def sentence(self, with_baseline: bool = False) -> str:
        """The findings in plain words, if wanted `with_baseline` cost."""
        usual = f", against {plain(self.baseline_total_cost)} without the events" * with_baseline
        days = (
            f"Days {self.first_day} to {self.last_day}" if self.days > 1 else f"Day {self.last_day}"
        )
        outcome = f"period {self.period}" if self.period else self.outcome
        dropped = f"; {plain(self.dropped_trips)} trips a day cut off" if self.dropped_trips else ""
        return (
            f"{days} ({in_words(self.changes) or 'no change'}): {outcome}; mean total cost "
            f"{plain(self.mean_total_cost)}{usual}{dropped}."
        )


@dataclass(frozen=True, eq=False)
class Disruption:
    """What the events of a run came to, against the same run without them, its *baseline*.

    Days count from the run's first.

    Attributes
    ----------
    periods
        The days between one event and the next: see `PeriodResult`.
    rest_flow, rest_total_cost
        The link flows and total travel cost at rest, without the events.
    extra_cost
        The total travel cost beyond the baseline's, over all days.
    losses, pairs
        Columns with every pair's vehicles and `PairLoss`, for a DataFrame; and the worst ten. A
        pair is costed by its cheapest route at each period's mean link costs, with tolls.
    populations
        What each lost in each class: see `PopulationLoss`.
    overshoot, overshoot_day
        After the last change has ended: the largest part by which total cost is above the
        baseline's, and the day of that.
    recovery_days
        From the day after the last change ends until the flows, summed over the links, stay within
        1% of the baseline's. If another change holds for good, its rest takes the baseline's place.
    link_recovery_days, slowest_link
        The same until every single link is within 1% of its own flow, or of a tenth of the mean
        flow if that is more; and the id of the last to get there.
    reason
        Why there are none of these figures from `extra_cost` on, if the baseline swings too.
    """

    periods: list[PeriodResult]
    rest_flow: Floats = field(repr=False)
    rest_total_cost: float
    extra_cost: float | None = None
    losses: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    populations: list[PopulationLoss] = field(default_factory=list)
    overshoot: float | None = None
    overshoot_day: int | None = None
    recovery_days: int | None = None
    link_recovery_days: int | None = None
    slowest_link: Hashable | None = None
    reason: str | None = None

    @property
    def pairs(self) -> list[PairLoss]:
        """The ten that lost most."""
        if not (losses := self.losses):
            return []
        lost = losses["extra_cost"] * (losses["extra_per_trip"] > 0)
        rows = np.argsort(-lost, kind="stable")[:10]
        columns = (losses[name][rows[lost[rows] > 0]].tolist() for name in PairLoss._fields)
        return list(map(PairLoss, *columns))

    @property
    def peak_day(self) -> int:
        """The day with the highest total cost, from the first event on."""
        return self._peak.peak_day

    @property
    def peak_total_cost(self) -> float:
        """The total travel cost on `peak_day`."""
        return self._peak.peak_total_cost

    @property
    def dropped_trips(self) -> float:
        """The trips that were cut off, over all days. They are in no total cost."""
        return sum(period.days * period.dropped_trips for period in self.periods)

    @property
    def worst_period(self) -> PeriodResult:
        """The one under changes in which the mean flows are furthest from rest."""
        changed = [period for period in self.periods if period.changes]
        return max(changed, key=lambda period: np.abs(period.mean_flow - self.rest_flow).sum())

    def sentences(self, cost_unit: str) -> list[str]:
        """The findings in plain words, for a game with that `cost_unit`."""
        shown = self.periods if len(self.periods) <= 12 else [*self.periods[:6], *self.periods[-6:]]
        lines = [
            period.sentence(bool(self.reason) and period in self._affected) for period in shown
        ]
        if len(shown) < len(self.periods):
            lines.insert(6, f"… and {len(self.periods) - len(shown):,} periods more …")
        lines += self.findings(cost_unit)
        if self.pairs:
            pairs = (
                f"from {pair.origin} to {pair.destination}"
                f"{f' by {pair.user_class}' * bool(pair.user_class)} "
                f"({plain(pair.extra_cost)}; up to {pair.extra_per_trip:.3g} a trip)"
                for pair in self.pairs[:3]
            )
            lines.append(f"The pairs that lose most, in {cost_unit}s: {', '.join(pairs)}.")
        return lines

    def findings(self, cost_unit: str) -> list[str]:
        """Those of the `sentences` that are about the whole run."""
        lines = [
            f"Total cost peaks on day {self.peak_day} at {plain(self.peak_total_cost)} "
            f"trip-{cost_unit}s, against {plain(self.rest_total_cost)} at rest."
        ]
        if self.extra_cost is None:
            lines.append(str(self.reason))
        else:
            balance = "saving" if round(self.extra_cost, 9) < 0 else "extra cost"
            until = "in all" if self.recovery_days is not None else "up to the last day"
            lines[-1] += f" The {balance} {until} is {plain(abs(self.extra_cost))}."
            lines += self._recovery()
        if self.dropped_trips:
            lines.append(f"{plain(self.dropped_trips)} trips are cut off in all, and in no cost.")
        return lines

    def variables(self, cost_unit: str) -> dict[str, Any]:
        """The figures as variables of a run's dataset, with NaN for None."""
        total = f"trip {cost_unit}"
        variables: dict[str, Any] = {}
        for name in _OF_RUNS:
            value, units = getattr(self, name), _units(name, total)
            variables[name] = (), np.array(value, float), labelled(name.replace("_", " "), units)
        for name in _OF_PERIODS:
            values = np.array([getattr(period, name) for period in self.periods], float)
            attributes = labelled(name.replace("_", " "), _units(name, total))
            variables[f"period_{name}"] = "event_period", values, attributes
        outcomes = np.array([str(period.outcome) for period in self.periods], object)
        slowest = "" if self.slowest_link is None else str(self.slowest_link)
        variables |= {"slowest_link": ((), slowest), "reason": ((), self.reason or "")}
        return variables | {"period_outcome": ("event_period", outcomes)}

    @property
    def _affected(self) -> list[PeriodResult]:
        return self.periods[not self.periods[0].changes :]

    @property
    def _peak(self) -> PeriodResult:
        return max(self._affected, key=lambda period: period.peak_total_cost)

    def _recovery(self) -> list[str]:
        last, lines = self.periods[-1], []
        usual = "the changed network's rest" if last.changes else "the run without the events"
        if self.overshoot is not None and round(self.overshoot, 3) > 0:
            lines.append(
                f"After the last change ends, total cost is up to {self.overshoot:.1%} above "
                f"{usual} (day {self.overshoot_day})."
            )
        days = last.settling_days if last.changes else self.recovery_days
        if days is None:
            return [*lines, f"The flows are not seen to stay within 1% of {usual}."]
        lines.append(
            f"Summed over the links, the flows stay within 1% of {usual} from day "
            f"{last.first_day + days}, after {_days(days)}."
        )
        if self.slowest_link is not None:
            link_days = self.link_recovery_days
            takes = "is not there yet" if link_days is None else f"takes {_days(link_days)}"
            lines[-1] += f" The slowest link, {self.slowest_link}, {takes}."
        return lines


_OF_RUNS = (
    *("rest_total_cost", "peak_day", "peak_total_cost", "extra_cost"),
    *("overshoot", "overshoot_day", "recovery_days", "link_recovery_days", "dropped_trips"),
)
_OF_PERIODS = (
    *("first_day", "last_day", "mean_total_cost", "peak_total_cost", "peak_day"),
    *("baseline_total_cost", "rest_total_cost", "relative_gap", "settling_days", "dropped_trips"),
)


def _units(name: str, of_cost: str) -> str:
    kind = name.rpartition("_")[2].removesuffix("s")
    return {"cost": of_cost, "day": "day", "trip": "trip"}.get(kind, "1")


def _days(count: int) -> str:
    return f"{count:,} day{'s' * (count != 1)}"
