"""What the events of a run came to: the peak, the recovery, each period, and who lost."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from routelearn.game.changes import Change, in_words
from routelearn.numerics.arrays import Floats
from routelearn.numerics.digits import plain
from routelearn.simulation.datasets import labelled
from routelearn.simulation.outcome import Outcome

RECOVERED = 0.01
"""Flows count as back at rest while Σ |flow - rest| / Σ rest is at most this."""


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
    rest_total_cost
        The total travel cost where that network comes to rest.
    settling_days
        The days from its first until the flows stay within 1% of that rest; None if they do not.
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

    def sentence(self) -> str:
        """The findings in plain words."""
        days = (
            f"Days {self.first_day} to {self.last_day}" if self.days > 1 else f"Day {self.last_day}"
        )
        outcome = f"period {self.period}" if self.period else self.outcome
        dropped = f"; {plain(self.dropped_trips)} trips a day cut off" if self.dropped_trips else ""
        return (
            f"{days} ({in_words(self.changes) or 'no change'}): {outcome}; mean total cost "
            f"{plain(self.mean_total_cost)}{dropped}."
        )


class PairLoss(NamedTuple):
    """What the events cost one pair, by its cheapest route at each period's mean link costs.

    Attributes
    ----------
    origin, destination, user_class
        The pair, in your ids, and its class if the game has several.
    extra_cost
        Trips × the cost beyond that at rest, over all days from the first event. Tolls count.
    extra_per_trip
        That cost for one trip, in the period in which it was highest.
    """

    origin: Hashable
    destination: Hashable
    user_class: str | None
    extra_cost: float
    extra_per_trip: float


@dataclass(frozen=True, eq=False)
class Disruption:
    """What the events of a run came to. Days count from the run's first.

    Attributes
    ----------
    periods
        The days between one event and the next: see `PeriodResult`.
    pairs
        The ten that lost most: see `PairLoss`.
    rest_flow, rest_total_cost
        The link flows and total travel cost at rest, without the events.
    all_ended
        Whether every change that has a last day had it before the run's.
    """

    periods: list[PeriodResult]
    pairs: list[PairLoss]
    rest_flow: Floats = field(repr=False)
    rest_total_cost: float
    all_ended: bool = field(repr=False)

    @property
    def peak_day(self) -> int:
        """The day with the highest total cost, from the first event on."""
        return self._peak.peak_day

    @property
    def peak_total_cost(self) -> float:
        """The total travel cost on `peak_day`."""
        return self._peak.peak_total_cost

    @property
    def extra_cost(self) -> float:
        """The total travel cost beyond `rest_total_cost`, over all days from the first event."""
        return sum(
            own.days * (own.mean_total_cost - self.rest_total_cost) for own in self._affected
        )

    @property
    def dropped_trips(self) -> float:
        """The trips that were cut off, over all days. They are in no total cost."""
        return sum(own.days * own.dropped_trips for own in self.periods)

    @property
    def overshoot_day(self) -> int | None:
        """The day with the highest total cost after the last change has ended, if it has."""
        return self._recovery.peak_day if self._recovery else None

    @property
    def overshoot(self) -> float | None:
        """By what part the total cost on `overshoot_day` is above that at rest."""
        own = self._recovery
        return max(own.peak_total_cost / (own.rest_total_cost or 1.0) - 1, 0.0) if own else None

    @property
    def recovery_days(self) -> int | None:
        """From the day after the last change ends until the flows stay within 1% of their rest."""
        return self._recovery.settling_days if self._recovery else None

    @property
    def worst_period(self) -> PeriodResult:
        """The one under changes in which the mean flows are furthest from rest."""
        changed = [own for own in self.periods if own.changes]
        return max(changed, key=lambda own: np.abs(own.mean_flow - self.rest_flow).sum())

    def sentences(self, cost_unit: str) -> list[str]:
        """The findings in plain words, for a game with that `cost_unit`."""
        unit, rest, last = f"trip-{cost_unit}s", self.rest_total_cost, self.periods[-1]
        shown = self.periods if len(self.periods) <= 12 else [*self.periods[:6], *self.periods[-6:]]
        lines = [own.sentence() for own in shown]
        if len(shown) < len(self.periods):
            lines.insert(6, f"… and {len(self.periods) - len(shown):,} periods more …")
        balance = "saving" if self.extra_cost < 0 else "extra cost"
        lines.append(
            f"Total cost peaks on day {self.peak_day} at {plain(self.peak_total_cost)} {unit}, "
            f"against {plain(rest)} at rest. The {balance} in all is {plain(abs(self.extra_cost))}."
        )
        if self.overshoot is not None and round(self.overshoot, 3) > 0:
            lines.append(
                f"After the last change ends, total cost is up to {self.overshoot:.1%} above rest "
                f"(day {self.overshoot_day})."
            )
        which = "their rest" if not last.changes else "the changed network's rest"
        lines.append(
            f"The flows do not stay within 1% of {which} by the last day."
            if last.settling_days is None
            else f"The flows stay within 1% of {which} from day "
            f"{last.first_day + last.settling_days}, after {last.settling_days:,} days."
        )
        if self.dropped_trips:
            lines.append(f"{plain(self.dropped_trips)} trips are cut off in all, and in no cost.")
        if self.pairs:
            pairs = (
                f"{own.origin} → {own.destination}{f' by {own.user_class}' * bool(own.user_class)} "
                f"({plain(own.extra_cost)}; up to {own.extra_per_trip:.3g} a trip)"
                for own in self.pairs[:3]
            )
            lines.append(f"The pairs that lose most, in {cost_unit}s: {', '.join(pairs)}.")
        return lines

    def variables(self, cost_unit: str) -> dict[str, Any]:
        """The figures as variables of a run's dataset, with NaN for None."""
        total = f"trip {cost_unit}"
        variables: dict[str, Any] = {}
        for name in _OF_RUNS:
            value, units = getattr(self, name), _units(name, total)
            variables[name] = (), np.array(value, float), labelled(name.replace("_", " "), units)
        for name in _OF_PERIODS:
            values = np.array([getattr(own, name) for own in self.periods], float)
            attributes = labelled(name.replace("_", " "), _units(name, total))
            variables[f"period_{name}"] = "event_period", values, attributes
        outcomes = np.array([str(own.outcome) for own in self.periods], object)
        return variables | {"period_outcome": ("event_period", outcomes)}

    @property
    def _affected(self) -> list[PeriodResult]:
        return self.periods[not self.periods[0].changes :]

    @property
    def _peak(self) -> PeriodResult:
        return max(self._affected, key=lambda own: own.peak_total_cost)

    @property
    def _recovery(self) -> PeriodResult | None:
        """The last period, if it begins with the end of a change and no other is still to end."""
        *earlier, last = self.periods
        ended = earlier and set(earlier[-1].changes) - set(last.changes)
        return last if ended and self.all_ended else None


_OF_RUNS = (
    *("rest_total_cost", "peak_day", "peak_total_cost", "extra_cost"),
    *("overshoot", "overshoot_day", "recovery_days", "dropped_trips"),
)
_OF_PERIODS = (
    *("first_day", "last_day", "mean_total_cost", "peak_total_cost", "peak_day"),
    *("rest_total_cost", "relative_gap", "settling_days", "dropped_trips"),
)


def _units(name: str, of_cost: str) -> str:
    kind = name.rpartition("_")[2].removesuffix("s")
    return {"cost": of_cost, "day": "day", "trip": "trip"}.get(kind, "1")
