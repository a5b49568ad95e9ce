"""The result of a fit to counts, and its wording."""

from collections.abc import Hashable
from dataclasses import dataclass

from routelearn.estimation.wording import beside_critical, with_interval
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` found.

    Attributes
    ----------
    rate, interval, reason
        The estimate per unit of cost, and its 95% interval; or None for both, and why.
    upper_bound
        Without an estimate: the upper end of that interval, if the counts give one.
    memory_loss, memory_loss_interval, habit, habit_interval
        The same for the rule's settings, if they were asked for and there is a rate.
    critical_rate
        The network's without events, at the estimated settings and `demand_level`.
    demand_level
        The usual demand as a multiple of the game's. It is 1 unless the counts say otherwise.
    noise, demand_noise, cost_noise
        The relative standard deviations of a count, of a day's demand beyond its weekly pattern,
        and, if there is a rate, of a link's cost as travellers see it.
    evidence
        The log-likelihood with learning, less that without.
    allows_for_habit
        Whether the interval or the bound also holds for any habit that the counts do not rule out.
    jump_day, jump_link
        Where the counts jump as if the network had changed, if they do. Only the days before that
        are fitted.
    days, links, counts, fitted
        The days that were fitted, the positions of the counted links, and both flows by (day,
        link). A fitted flow is the one expected from the counts up to that day.
    """

    game: RoutingGame
    days: Ints
    links: Ints
    counts: Floats
    fitted: Floats
    critical_rate: float | None
    noise: float = 0.0
    rate: float | None = None
    interval: tuple[float, float] | None = None
    upper_bound: float | None = None
    memory_loss: float | None = None
    memory_loss_interval: tuple[float, float] | None = None
    habit: float | None = None
    habit_interval: tuple[float, float] | None = None
    demand_level: float = 1.0
    demand_noise: float | None = None
    cost_noise: float | None = None
    evidence: float | None = None
    reason: str | None = None
    allows_for_habit: bool = False
    jump_day: int | None = None
    jump_link: Hashable | None = None

    def __repr__(self) -> str:
        return self.verdict()

    def verdict(self) -> str:
        """The findings in plain words."""
        unit, critical = self.game.cost_unit, self.critical_rate
        if self.rate is None or self.interval is None:
            lines = [f"These counts do not identify the learning rate. {self.reason}"]
            if bound := self.upper_bound:
                times = f", or {bound / critical:.2g} times the critical rate" if critical else ""
                lines.append(
                    f"If travellers learn, their rate is below {bound:.3g} per {unit}{times}."
                )
        else:
            lines = [
                *with_interval("learning rate", self.rate, self.interval, f" per {unit}"),
                *with_interval("memory loss", self.memory_loss, self.memory_loss_interval),
                *with_interval("habit", self.habit, self.habit_interval),
                *beside_critical(self.rate, self.interval, critical),
                f"The noise is {self.noise:.1%} on a count, {self.demand_noise:.1%} on a day's "
                f"demand, and {self.cost_noise:.1%} on the costs that travellers see.",
            ]
        if self.allows_for_habit and (self.rate or self.upper_bound):
            lines.append(
                "That allows for a habit, which the counts do not call for but cannot rule out. "
                "With one, the critical rate would be higher too."
            )
        if self.jump_day is not None:
            lines.append(
                f"The counts jump on about day {self.jump_day}, most of all on link "
                f"{self.jump_link}, as if the network had changed. Only the days before that are "
                "fitted; give the change (--changes) to fit them all."
            )
        if self.demand_level != 1:
            lines.append(
                f"The counts put the demand at {self.demand_level:.3g} times the network's, and "
                "the critical rate is for that demand."
            )
        return "\n".join(lines)
