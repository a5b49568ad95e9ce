"""The toll schemes side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.solve import system_optimum, user_equilibrium
from routelearn.errors import require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import find_threshold
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.runtime.progress import report_progress
from routelearn.simulation.run import Run
from routelearn.simulation.simulate import play
from routelearn.tolls.schemes import FixedTolls, MarginalTolls, OptimalTolls
from routelearn.tolls.stabilizing import StabilizingTolls


@dataclass(frozen=True, eq=False)
class SchemeResult:
    """One scheme at its equilibrium.

    Attributes
    ----------
    total_cost, price_of_anarchy
        Total travel cost without tolls, and that over the system optimum's.
    tolls, revenue
        The toll on each link, and their yield per day.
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


@dataclass(frozen=True, eq=False)
class TollComparison:
    """Each scheme's result by name, and the `rate` that the stabilising tolls are tuned for."""

    game: RoutingGame
    rate: float | None
    schemes: dict[str, SchemeResult]

    @property
    def price_of_anarchy(self) -> float:
        """The equilibrium's total travel cost over the system optimum's, with no scheme."""
        return self.schemes["none"].price_of_anarchy


def compare_tolls(
    game: RoutingGame,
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
    rate
        The travellers' rate. With it each scheme is also run for `days` days, by default from a
        "random" start. Without it the stabilising tolls are tuned for twice the critical rate.
    links, cap
        As for `StabilizingTolls`.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.compare_tolls(rl.load("pigou")).price_of_anarchy, 9)
    1.333333333
    """
    model = replace(Model.of(game, rule, "random", **options), tolls=TollScheme())
    if rate is None:
        limits = (find_threshold(replace(model, tolls=t)) for t in (TollScheme(), OptimalTolls()))
        design = next((2 * own.critical_rate for own in limits if own.critical_rate), None)
    else:
        design = require_positive("The learning rate", rate)
    schemes = [
        TollScheme(),
        *([FixedTolls(fixed)] if fixed else []),
        OptimalTolls(),
        MarginalTolls(),
    ]
    schemes += [
        StabilizingTolls(links, cap, base, design or 1.0) for base in (None, OptimalTolls())
    ]
    least, results = system_optimum(game).total_cost, {}
    for done, scheme in enumerate(schemes, start=1):
        own = replace(model, tolls=scheme)
        flow = user_equilibrium(own.tolled).flow
        tolls, total_cost = own.tolled.costs(flow) - game.costs(flow), game.total_cost(flow)
        results[scheme.name] = SchemeResult(
            find_threshold(own).critical_rate,
            total_cost,
            total_cost / least if least else 1.0,
            dot(tolls, flow),
            tolls,
            np.broadcast_to(scheme.feedback(own).gain, tolls.shape),
            None if rate is None else play(own, rate, days, keep=0, checks=1),
        )
        report_progress("Toll schemes", done, len(schemes))
    return TollComparison(game, design, results)
