"""`orbit`: a cycle of the days, to rounding, with its multipliers and its branch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Learners, Model, Options
from routelearn.equilibrium.gap import gap_of
from routelearn.errors import InputError, TargetMissed, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.day import DayMap
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.krylov import dot
from routelearn.orbits.branches import Bifurcation, followed
from routelearn.orbits.shooting import Point, Shooting
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.program import Stage
from routelearn.runtime.progress import report_progress
from routelearn.simulation.outcome import LONGEST_PERIOD, Trace, find_period
from routelearn.simulation.record import PROJECTIONS
from routelearn.simulation.simulate import listed_if_few

# The run in which a cycle is sought is looked at after each of these numbers of days.
_LOOKS = (200, 600, 4000)
_RETURNS = 8
# Flows that differ by less than this part are the same, and a smaller gap is none.
_SAME = 1e-7


class Branch(NamedTuple):
    """A cycle along the rate.

    Attributes
    ----------
    rates, flows, stable
        For each step: its rate, its flows by (day, link), and whether it attracts.
    """

    rates: Floats
    flows: Floats
    stable: Bools


@dataclass(frozen=True, eq=False, repr=False)
class Orbit:
    """What `orbit` found.

    Attributes
    ----------
    game, rate, route_set
        What it is a cycle of.
    period, flows, error
        Its least period, its flows by (day, link), and the part by which they fail to repeat.
    multipliers, stable
        The leading factors by which a period changes a small disturbance, the largest first; and
        whether the cycle attracts. It does not if a route that nobody uses is cheaper on average.
    branch, bifurcations
        With `to`: see `Branch` and `Bifurcation`. The branch stops short where the cycle ends.
    """

    game: RoutingGame
    rate: float
    route_set: str
    period: int
    flows: Floats
    error: float
    multipliers: NDArray[np.complex128]
    stable: bool
    branch: Branch
    bifurcations: list[Bifurcation] = field(default_factory=list)

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def sentences(self) -> list[str]:
        """The findings in plain words."""
        leading = (
            f"{one.real:.6g}" + f" ± {one.imag:.6g}i" * bool(one.imag)
            for one in self.multipliers[self.multipliers.imag >= 0][:3]
        )
        effect = "attracts" if self.stable else "repels"
        what = "a rest point" if self.period == 1 else f"a cycle of {self.period} days"
        lines = [
            f"At rate {self.rate:.6g} there is {what}, which {effect}.",
            f"Its leading multipliers are {', '.join(leading) or 'none'}.",
        ]
        if len(self.branch.rates) > 1:
            lines.append(f"It was followed to the rate {self.branch.rates[-1]:.6g}.")
        return lines + [f"  At {one.rate:.10g}: {one.kind}." for one in self.bifurcations]


@interruptible()
def orbit(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float,
    period: int | None = None,
    to: float | None = None,
    **options: Unpack[Options],
) -> Orbit:
    """Find a cycle of the days by Newton's method, whether it is stable or not.

    Parameters
    ----------
    game, rule, rate
        As for `simulate`.
    period
        From 1, the rest point, to 64. By default it is that of the attractor.
    to
        Follow the cycle up or down to this rate, and locate its bifurcations on the way.
    **options
        See `Options`. The search runs from the start, by default next to the rest point.

    Returns
    -------
    Orbit

    Raises
    ------
    TargetMissed
        If no such cycle is found. There may be one all the same.

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.orbit(rl.load("two-links"), rate=10, to=7)
    >>> found.period, found.stable, round(found.bifurcations[0].rate, 6)
    (2, True, 8.406894)
    """
    rate = require_positive("The learning rate", rate)
    to = rate if to is None else require_positive("The rate to follow it to", to)
    if period is not None:
        require_count("The period", period, 1, LONGEST_PERIOD)
    linear = linearised(listed_if_few(Model.of(game, rule, **options)), rate)
    if reason := linear.why_none():
        raise InputError(f"A cycle needs a day with a derivative, and no chance. {reason}")
    shooting, point = _found(linear, rate, period)
    steps, bifurcations = followed(shooting, point, to)
    model, days = linear.model, shooting.period
    flows = np.array([step.point.flows[:days, : model.game.network.roads] for step in steps])
    stable = np.array([not (step.unstable or _is_invaded(shooting, step.point)) for step in steps])
    branch = Branch(np.exp([step.point.log_rate for step in steps]), flows, stable)
    found = days, flows[0], point.error, steps[0].multipliers, bool(stable[0]), branch, bifurcations
    return Orbit(model.game.shown, rate, model.choice_sets.description, *found)


def _found(linear: Linearisation, rate: float, period: int | None) -> tuple[Shooting, Point]:
    if period is None and linear.model.start is None and linear.growth(rate).excess < 0:
        period = 1
    invaded = None
    for days, lag in [(None, 1)] if period == 1 else _near_returns(linear, rate, period):
        day = DayMap(days) if days else linear.resting_day(rate, linear.starts[0])
        shooting = Shooting(day, lag)
        point = shooting.solved(shooting.point(day.point, math.log(rate)))
        if point and _has_least_period(point.flows[:lag]):
            # A long step may have shut out a route with a small share, which a later day shows.
            if not _is_invaded(shooting, point):
                return shooting, point
            invaded = invaded or (shooting, point)
    if invaded:
        return invaded
    if period == 2 and 0 < (critical := linear.threshold.critical_rate or 0.0) < rate / 1.1:
        # Far from the attractor, the 2-cycle is still the one that was born at the critical rate.
        shooting, point = _found(linear, 1.05 * critical, 2)
        point = followed(shooting, point, rate)[0][-1].point
        if point.log_rate == math.log(rate):
            return shooting, point
    raise TargetMissed(
        f"No cycle of {period} days was found."
        if period
        else "The days do not come to repeat. Give a --period, to look for an unstable cycle."
    )


def _near_returns(
    linear: Linearisation, rate: float, period: int | None
) -> Iterator[tuple[Days, int]]:
    """Runs that stand just before a day that nearly comes again, and after how many days."""
    for look in _LOOKS:
        days, trace = _run(linear, rate, look)
        late = trace[look // 2 :]
        cycle = find_period(Trace(late, np.zeros(len(late)), 1.0))
        if cycle and period in (None, cycle):
            yield days, cycle
    if period is None:
        yield from [(days, 1)] * bool(np.ptp(late[-LONGEST_PERIOD:], axis=0).max() < _SAME)
        return
    apart = {
        lag: np.linalg.norm(trace[lag:] - trace[:-lag], axis=1)[: len(trace) - period]
        for lag in range(1, period + 1)
        if period % lag == 0
    }
    nearness = apart.pop(period) / (np.min(list(apart.values()), axis=0) + _SAME**2)
    spans = np.split(
        np.arange(len(nearness)), np.geomspace(20, len(nearness) / 1.2, _RETURNS).astype(int)
    )
    for first in sorted(
        (span[nearness[span].argmin()] for span in spans), key=nearness.__getitem__
    ):
        yield _run(linear, rate, int(first))[0], period


def _run(linear: Linearisation, rate: float, length: int) -> tuple[Days, Floats]:
    """The days after that many, and a few projections of the flows on each."""
    days = Days(linear.rests, [rate], linear.starts[0], tangents=1)
    days.observers.append(trace := _Projections())
    while days.day < length:
        report_progress("Days", days.day, length)
        days.advance(min(days.day + 100, length))
        if failure := days.failure(0):
            raise InputError(failure)
    report_progress("Days", 1, 1)
    days.observers.clear()
    return days, np.array(trace.rows)


class _Projections(Observer):
    def __init__(self) -> None:
        self.rows: list[Floats] = []

    def stages(self, days: Days) -> list[Stage]:
        flow = days.supply.today.flow[:, 0]
        onto = (
            np.random.default_rng(0).normal(size=(PROJECTIONS, len(flow)))
            / days.model.game.demand.total
        )
        return [lambda day: self.rows.append(onto @ flow)]


def _has_least_period(flows: Floats) -> bool:
    return all(np.abs(flow - flows[0]).max() > _SAME * flows.max() for flow in flows[1:])


def _is_invaded(shooting: Shooting, point: Point) -> bool:
    """Without memory loss, whether a route that nobody uses is cheaper over the whole cycle."""
    days = shooting.day.days
    model, spent, least = days.model, 0.0, 0.0
    if not (model.choice_sets.whole and all(member.declared.additive for member in model.members)):
        return False
    cost = np.mean([model.tolled.costs(flow) for flow in point.flows[: shooting.period]], 0)
    shooting.point(point.state, point.log_rate)
    for group in (
        group for group in days.groups if group.population.relative_rate and not group.forgets
    ):
        layer = model.tolled.layers[group.layer]
        paid = cost + model.tolled.extra_costs(layer)
        spent += dot(group.flow[:, 0], paid)
        least += dot(layer.demand.volume, shortest_costs(layer, paid))
    return gap_of(spent, least) > _SAME
