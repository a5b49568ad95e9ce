"""Run the days, and say what they came to."""

from collections.abc import Callable, Hashable, Sequence
from typing import Literal, Unpack

import numpy as np

from routelearn.dynamics.days import Day, Days
from routelearn.dynamics.learner import Learner
from routelearn.dynamics.model import Learners, Model, Options
from routelearn.equilibrium.gap import gap_against
from routelearn.errors import require_count
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.runtime.snapshot import Resumable
from routelearn.simulation.datasets import provenance
from routelearn.simulation.keeper import Keeper
from routelearn.simulation.lyapunov import Stretch
from routelearn.simulation.outcome import CONVERGED_GAP, Outcome, find_period, is_still, judge
from routelearn.simulation.record import Record
from routelearn.simulation.run import Checks, History, Run

MOST_DAYS = 10**9

_KEPT_DAYS, _KEPT_FLOWS = 200, 2_000_000
_SMALL_NETWORK = 100_000


def simulate(
    game: RoutingGame,
    rule: Learners = None,
    *,
    rate: float,
    days: int = 1000,
    keep: int | Literal["all"] | None = None,
    links: Sequence[Hashable] | None = None,
    regret_by_pair: bool | None = None,
    checkpoint: Keeper | None = None,
    on_day: Callable[[int, Floats], object] | None = None,
    **options: Unpack[Options],
) -> Run:
    """Let the travellers learn, day after day.

    Parameters
    ----------
    rule
        A `Rule` (by default `Hedge`), or a list of `Population`.
    rate
        The learning rate, per unit of cost.
    keep, links
        Keep the flows of the last `keep` days (by default up to 200) on these links (all).
    regret_by_pair
        Whether to keep regret per pair, or only its mean under a looser bound. By default it is
        kept with listed routes, and up to 100,000 origins × links.
    checkpoint
        A `Checkpoint`, to store the state as the run goes and to resume from.
    on_day
        Called with each day's number and link flows.
    **options
        The route set, start (by default "free-flow"), schedule, tolls and chance: see `Options`.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("two-links"), rate=10, days=500)
    <Run on two-links at rate 10: periodic, with period 2>
    """
    model = Model.of(game, rule, **options)
    chosen = None if links is None else game.network.find_links(links)
    by_pair = is_small(game) if regret_by_pair is None else regret_by_pair
    return play(
        model,
        rate,
        days,
        keep=keep,
        links=chosen,
        regret=by_pair,
        checkpoint=checkpoint,
        on_day=on_day,
    )


def is_small(game: RoutingGame) -> bool:
    """Whether shortest paths and equilibria cost next to nothing on this network."""
    return game.work <= _SMALL_NETWORK


def require_days(days: int) -> None:
    """Refuse a length of run that cannot be played."""
    require_count("The number of days", days, 1, MOST_DAYS)


@interruptible()
def play(
    model: Model,
    rate: float,
    days: int,
    *,
    keep: int | Literal["all"] | None = None,
    links: Ints | None = None,
    regret: bool | None = None,
    checks: int | None = None,
    start_seed: int | None = None,
    checkpoint: Keeper | None = None,
    on_day: Callable[[int, Floats], object] | None = None,
) -> Run:
    """`simulate`, for a model that is already built. `regret` is as for `Days`."""
    require_days(days)
    game = model.game
    links = np.arange(game.network.links) if links is None else links
    if keep is None:
        keep = min(_KEPT_DAYS, max(_KEPT_FLOWS // max(len(links), 1), 2))
    keep = days if keep == "all" else min(require_count("keep", keep, 0, MOST_DAYS), days)
    if checks is None:
        # Checks are to stay a small part of the work: one costs as much as twenty days.
        checks = max(min(2_000_000 // (game.work + 10 * len(game.demand)), 100), 1)
    record = Record(model, days, keep, links, checks)
    watched = _Watched(Days(model, rate, regret, start_seed), record, days)
    settings = model.settings() | {"rate": float(rate), "days": int(days), "keep": keep}
    settings |= {"links": links if len(links) < game.network.links else "all", "regret": regret}
    if checkpoint and (stored := checkpoint.begin(provenance(game, settings))):
        watched.restore(stored)
    while True:
        last = watched.advance()
        if on_day:
            on_day(last.number, last.flow)
        report_progress("Days", last.number + 1, days)
        if last.number + 1 == days:
            return _conclude(watched, last, settings, links)
        if checkpoint:
            checkpoint.offer(watched.snapshot)


class _Watched(Resumable):
    """The days, and all that watches them."""

    changing = ("days", "record", "stretch")

    def __init__(self, days: Days, record: Record, length: int) -> None:
        self.days, self.record, model = days, record, days.model
        self.stretch = None
        if not model.random and all(p.rule.differentiable for p in model.populations):
            self.stretch = Stretch(
                length, model.game.network.links, model.game.demand.total, model.seed
            )

    def advance(self) -> Day:
        day = self.days.advance(self.stretch.kick(self.days.number) if self.stretch else None)
        self.record.observe(self.days, day)
        if self.stretch:
            self.stretch.observe(self.days, day)
        return day


def _has_stopped(learner: Learner, last: Day) -> bool:
    """Whether its state stands still, or it uses only the cheapest of its routes."""
    routes, cost = learner.routes, last.cost
    own_gap = gap_against(routes.game, learner.loading.flow, cost, routes.cheapest(cost))
    return own_gap <= CONVERGED_GAP or learner.is_still()


def _conclude(watched: _Watched, last: Day, settings: dict, links: Ints) -> Run:
    model, learners, record = watched.days.model, watched.days.learners, watched.record
    routes = [learner.routes for learner in learners]
    listed = isinstance(routes[0], ListedRoutes)
    gap = within = float(record.checked[0, -1])
    if listed:
        cost = model.tolled.costs(last.flow)
        cheapest = np.min([own.cheapest(cost) for own in routes], axis=0)
        within = gap_against(model.tolled, last.flow, cost, cheapest)
    trace = record.trace / np.sqrt(np.sum(last.flow**2))
    both = last.flow + record.last_but_one
    swing = np.abs(last.flow - record.last_but_one) / (both + 1e-6 * both.max())
    period = None if model.random else find_period(trace, float(swing.max()))
    exponent = watched.stretch.exponent(period or 1) if watched.stretch else None
    history = History(np.array(record.sample_days), *record.samples)
    still = is_still(trace) and not model.random
    stopped = still and gap > CONVERGED_GAP and all(_has_stopped(own, last) for own in learners)
    late_potential = history.potential[len(history.day) // 2 :]
    outcome = judge(trace, late_potential, gap, stopped, period, exponent)
    mean_flow, discounted_mean_flow = record.sums[:, :-1] / record.sums[:, -1:]
    return Run(
        game=model.game,
        tolled_game=model.tolled,
        settings=settings,
        routes=routes if listed else [],
        route_set=routes[0].description,
        outcome=outcome,
        period=period if outcome == Outcome.PERIODIC else None,
        lyapunov=None if exponent is None else exponent.value,
        lyapunov_error=None if exponent is None else exponent.error,
        gap_within_routes=within,
        flow=last.flow,
        shares=[np.asarray(learner.loading.shares) for learner in learners] if listed else [],
        flows=record.kept,
        links=links,
        mean_flow=mean_flow,
        discounted_mean_flow=discounted_mean_flow,
        history=history,
        checks=Checks(np.array(record.check_days), *record.checked),
        regrets=record.regret,
        peak_toll=float(record.tolls[0]),
        revenue=float(record.tolls[1]),
    )
