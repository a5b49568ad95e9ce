"""The toll schemes side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rests.optimum import least_total_cost, times_optimum
from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.solve import NoOptimum
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.linearisation import without_chance
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.runtime.progress import report_progress
from routelearn.simulation.run import Run
from routelearn.simulation.runner import Plan, require_days
from routelearn.simulation.simulate import run_alone
from routelearn.tolls.schemes import FixedTolls, MarginalTolls, OptimalTolls
from routelearn.tolls.stabilizing import CannotStabilize, StabilizingTolls


@dataclass(frozen=True, eq=False)
class SchemeResult:
    """One scheme, where the travellers rest under it.

    Attributes
    ----------
    critical_rate
        As from `stability`.
    total_cost, price_of_anarchy
        Total travel cost without tolls, and that over the system optimum's, or NaN if that is
        not known.
    tolls, revenue
        The toll on each link, and their yield per day, at each user class's own weight.
    gain
        The stabilising gain κ on each link.
    run
        If a rate was given, a run at that rate, with its `peak_toll` and `revenue` on the way.
    """

    critical_rate: float | None
    total_cost: float
    price_of_anarchy: float
    revenue: float
    tolls: Floats = field(repr=False)
    gain: Floats = field(repr=False)
    run: Run | None


@dataclass(frozen=True, eq=False, repr=False)
class TollComparison:
    """What `compare_tolls` found.

    Attributes
    ----------
    game, rate
        The game, and the rate that the stabilising tolls are tuned for. With memory loss, the rest
        points are those of that rate.
    route_set
        The routes that the travellers have, in words.
    schemes, refused
        By its name, each scheme's `SchemeResult`, or why it has none.
    """

    game: RoutingGame
    rate: float | None
    schemes: dict[str, SchemeResult]
    route_set: str
    refused: dict[str, str]

    def __repr__(self) -> str:
        return f"<TollComparison on {self.game.name}: {', '.join(self.schemes)}>"

    @property
    def price_of_anarchy(self) -> float:
        """The total travel cost at rest over the system optimum's, with no scheme."""
        return self.schemes["none"].price_of_anarchy


def compare_tolls(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float | None = None,
    days: int = 2000,
    fixed: Mapping[Any, float] | None = None,
    links: int | None = None,
    cap: float | None = None,
    **options: Unpack[Options],
) -> TollComparison:
    """Compare no tolls with optimal, marginal and stabilising tolls, and your own `fixed` ones.

    Parameters
    ----------
    game, rule, **options
        As for `simulate`, but with no `tolls`.
    rate, days
        The travellers' rate. With it each scheme is also run for this many days, by default from a
        "random" start. Without it the stabilising tolls are tuned for twice the critical rate.
    fixed
        Tolls of your own to compare too, as ``{link id: toll}``.
    links, cap
        As for `StabilizingTolls`.

    Returns
    -------
    TollComparison

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.compare_tolls(rl.load("pigou")).price_of_anarchy, 9)
    1.333333333
    """
    model = Model.of(game, rule, **options)
    if model.tolls.name != "none":
        raise InputError(
            "compare_tolls tries each scheme, so it takes no tolls=. Give your own as fixed=."
        )
    game, days = model.game, require_days(days)
    refused: dict[str, str] = {}
    optimal: list[TollScheme] = [OptimalTolls()]
    try:
        least = least_total_cost(model)
    except NoOptimum as error:
        optimal, least, refused["optimal"] = [], np.nan, str(error)
    if rate is None:
        limits = (linearised(model.replace(tolls=tolls), None) for tolls in (None, *optimal))
        design = next((2 * r for linear in limits if (r := linear.threshold.critical_rate)), None)
    else:
        design = require_positive("The learning rate", rate)
    if design is None and model.forgets:
        raise InputError("Where these travellers rest depends on their rate; give it (--rate).")
    schemes = [
        TollScheme(),
        *([FixedTolls(fixed)] if fixed else []),
        *optimal,
        MarginalTolls(),
    ]
    schemes += [StabilizingTolls(links, cap, base, design or 1.0) for base in (None, *optimal)]
    results, roads = {}, game.network.roads
    plan = Plan(days, 0, np.arange(roads), "random", whole=True)
    for done, scheme in enumerate(schemes, start=1):
        linear = linearised(model.replace(tolls=scheme), None)
        tolled, gain = linear.model.tolled, np.zeros(game.network.links)
        try:
            gain = scheme.gain(linear.rests) if isinstance(scheme, StabilizingTolls) else gain
        except CannotStabilize as error:
            refused[scheme.name] = str(error)
            continue
        class_flows = without_chance(linear.rests, design or 1.0).class_flows_at_rest(design or 1.0)
        flow, total_cost = class_flows.sum(axis=0), game.total_cost(class_flows)
        tolls = tolled.costs(flow) - game.costs(flow)
        layers = zip(tolled.layers, game.layers, class_flows, strict=True)
        revenue = sum(
            dot(new.costs(flow) - old.costs(flow), class_flow) for new, old, class_flow in layers
        )
        results[scheme.name] = SchemeResult(
            linear.threshold.critical_rate,
            total_cost,
            times_optimum(total_cost, least),
            revenue,
            tolls[:roads],
            gain[:roads],
            None if rate is None else run_alone(linear.rests, rate, plan),
        )
        report_progress("Toll schemes", done, len(schemes))
    route_set = linear.model.choice_sets.description
    return TollComparison(game.shown, design, results, route_set, refused)
