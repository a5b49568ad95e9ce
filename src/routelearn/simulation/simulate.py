"""`simulate`: one run in its own right."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.starts.continuation import Continuation
from routelearn.errors import InputError, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints, frozen
from routelearn.routes.listed.listing import FEW_ROUTES, simple_routes
from routelearn.runtime.program import Stage
from routelearn.runtime.progress import progress
from routelearn.runtime.state import CheckpointStore
from routelearn.simulation.events import WatchedEvents
from routelearn.simulation.run import Run
from routelearn.simulation.runner import MOST_DAYS, Plan, StepFailed, require_days, run_together
from routelearn.simulation.shares import ShareHistory

_KEPT_DAYS, _KEPT_FLOWS = 200, 2_000_000
_SMALL_NETWORK = 100_000
_MOST_EXPONENTS = 64
# A rate is only advised if this many, each half the one before, have gone through.
_TRIALS, _MOST_TRIAL_DAYS = 3, 20_000


def simulate(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float,
    days: int = 1000,
    keep: int | Literal["all"] | None = None,
    links: Sequence[Hashable] | None = None,
    regret_by_pair: bool | None = None,
    spectrum: int = 1,
    shares: bool = False,
    checkpoint: CheckpointStore | None = None,
    on_day: Callable[[int, Floats], object] | None = None,
    observers: Sequence[Observer] = (),
    **options: Unpack[Options],
) -> Run:
    """Let the travellers learn, day after day.

    Parameters
    ----------
    game
        From `load`; or a `Model`, which has the rule and the options too.
    rule
        A `Rule` (by default `Hedge`), or a list of `Population`.
    rate
        The learning rate, per unit of cost.
    days
        The length of the run. Its outcome is judged from the second half.
    keep, links
        Keep the flows of the last `keep` days (by default up to 200) on these links (all).
    regret_by_pair
        Whether to keep regret per pair, or only its mean under a looser bound. By default it is
        kept with listed routes, and up to 100,000 origins × links.
    spectrum
        The number of leading Lyapunov exponents to estimate.
    shares
        Whether to keep each population's shares too, for those days and links: `Run.link_shares`.
    checkpoint
        A `Checkpoint`, to store the state as the run goes and to resume from.
    on_day
        Called with each day's number and link flows.
    observers
        Compiled observers of your own: see the manual's page on the architecture.
    **options
        The route set, start, schedule, tolls, chance and changes: see `Options`. The start is by
        default "free-flow", and with events "equilibrium".

    Returns
    -------
    Run

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("two-links"), rate=10, days=500)
    <Run on two-links at rate 10: periodic, with period 2>
    """
    model = Model.with_events(game, rule, **options)
    if require_count("The number of exponents", spectrum, 1, _MOST_EXPONENTS) > 1:
        model = listed_if_few(model)
    game, days = model.game, require_days(days)
    if regret_by_pair and model.changes:
        raise InputError("Regret has no meaning across changes. Leave out regret_by_pair.")
    chosen = np.arange(game.network.roads) if links is None else game.network.find_links(links)
    if keep is None:
        keep = min(_KEPT_DAYS, max(_KEPT_FLOWS // max(len(chosen), 1), 2))
    kept = days if keep == "all" else min(require_count("keep", keep, 0, MOST_DAYS), days)
    history = ShareHistory(model, days, kept, chosen) if shares else None
    plan = replace(
        plan_for(model, days, kept, chosen, "equilibrium" if model.changes else "free-flow"),
        # Checks are to stay a small part of the work: one costs as much as twenty days.
        checks=max(min(2_000_000 // (game.work + 10 * len(game.demand)), 100), 1),
        whole=True,
        by_pair=not model.changes
        and (is_small(game) if regret_by_pair is None else regret_by_pair),
        mean_only=regret_by_pair is False,
        spectrum=int(spectrum),
        observers={f"observer{index}": observer for index, observer in enumerate(observers)}
        | ({"on_day": _Callback(on_day)} if on_day else {})
        | ({"shares": history} if history else {}),
    )
    run = run_alone(
        RestPoints(model), require_positive("The learning rate", rate), plan, checkpoint
    )
    return replace(run, link_shares=history.shares) if history else run


def plan_for(model: Model, days: int, keep: int, links: Ints, start: str) -> Plan:
    """That of a run with its regret, or if it has events, with what those come to."""
    for change in (change for change in model.changes if change.span[0] >= days):
        raise InputError(
            f"{change.where} begins on day {change.first_day}, but the run's last day is "
            f"{days - 1}. Run more days (--days), or remove it."
        )
    # A route that was closed could not have been taken, even in hindsight.
    watcher = WatchedEvents if model.changes else None
    return Plan(days, keep, links, start, regret=not model.changes, watcher=watcher)


def listed_if_few(model: Model) -> Model:
    """Scores per link can shift without moving a trip, which soon drowns a shrinking direction."""
    free = model.routes == "auto" and model.choice_sets.route_free
    if free and not isinstance(model.start, Continuation):
        few = all(simple_routes(layer, FEW_ROUTES) for layer in model.game.layers)
        return model.replace(routes="all") if few else model
    return model


def is_small(game: RoutingGame) -> bool:
    """Whether shortest paths and equilibria cost next to nothing on this network."""
    return game.work <= _SMALL_NETWORK


def run_alone(
    rests: RestPoints, rate: float, plan: Plan, checkpoint: CheckpointStore | None = None
) -> Run:
    """One run. If its rule cannot take a step, the error names a rate at which it can."""
    (run,) = run_together(rests, [rate], plan, checkpoint=checkpoint)
    if isinstance(run, StepFailed):
        raise InputError(f"{run} {advice(rests, rate, plan)}")
    return run


def advice(rests: RestPoints, rate: float, plan: Plan) -> str:
    """What to do about a run at `rate` that failed, found by trying lower rates."""
    days, passed, advised = min(plan.days, _MOST_TRIAL_DAYS), 0, 0.0
    trial = replace(plan, days=days, keep=0, checks=1, regret=False, whole=False, observers={})
    trial = replace(trial, watcher=None)
    with progress(None):
        for _ in range(200):
            rate = float(f"{rate / 2:.2g}")
            (run,) = run_together(rests, [rate], trial)
            passed = 0 if isinstance(run, StepFailed) else passed + 1
            # The first that goes through may have done so by luck.
            advised = rate if passed == 2 else advised
            if passed == _TRIALS:
                return f"Use a rate below {advised:g}, or Hedge."
    return "Use a lower rate, or Hedge."


class _Callback(Observer):
    def __init__(self, on_day: Callable[[int, Floats], object]) -> None:
        self._on_day = on_day

    def stages(self, days: Days) -> list[Stage]:
        def call(day: int) -> None:
            flow = days.supply.today.flow[: days.model.game.network.roads, 0]
            self._on_day(day - days.first_day, frozen(flow.copy()))

        return [call]
