"""Everything that defines the day-to-day dynamics, but for the rate."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypedDict, Unpack

from routelearn.dynamics.population import Population, Start
from routelearn.dynamics.route_sets import RouteSpec, list_routes
from routelearn.dynamics.rule import Rule, described
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.dynamics.schedules import Schedule
from routelearn.dynamics.scores import ScoreRule
from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.errors import InputError, require_count
from routelearn.game.game import RoutingGame, require_game
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.free import RouteFree
from routelearn.routes.bushes.order import free_flow_order
from routelearn.routes.listed.growing import GrowingRoutes
from routelearn.routes.listed.listing import routes_through_free_cycles
from routelearn.routes.listed.routes import ListedRoutes

Learners = Rule | Sequence[Population] | None
"""One rule for everybody (None: Hedge), or several populations."""


class Options(TypedDict, total=False):
    """The options that `simulate`, `stability`, `sweep`, `attractors` and `analyze` share."""

    routes: RouteSpec
    """"route-free", "growing", or what `list_routes` takes. "auto" is route-free if it can be."""
    start: Start
    """"free-flow", "uniform", "equilibrium", "random", or a share for each listed route."""
    schedule: str | Schedule | Callable[[int], float]
    """"constant", "harmonic", "power:P", or a function of the day that multiplies the rate."""
    tolls: TollScheme | None
    """A toll scheme, such as `StabilizingTolls`."""
    noise: float
    """The relative standard deviation of the link costs that a population sees."""
    travellers: int | None
    """About this many travellers draw their routes. None is a continuum."""
    seed: int
    """For all that is random."""


@dataclass(frozen=True, eq=False)
class Model:
    """A game, and who learns in it how. Build one with `Model.of`."""

    game: RoutingGame
    populations: tuple[Population, ...]
    routes: RouteSpec = "auto"
    schedule: Schedule = field(default_factory=Schedule)
    tolls: TollScheme = field(default_factory=TollScheme)
    noise: float = 0.0
    travellers: int | None = None
    seed: int = 0
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        game: RoutingGame,
        rule: Learners = None,
        default_start: str = "free-flow",
        **options: Unpack[Options],
    ) -> "Model":
        """Check the public functions' arguments, and put them in one form."""
        require_game(game)
        if unknown := options.keys() - Options.__annotations__.keys():
            raise InputError(
                f"There is no option {min(unknown)}; they are "
                f"{', '.join(Options.__annotations__)}. "
                "A rule's own settings go in the rule, as in Hedge(memory_loss=0.1)."
            )
        if not isinstance(rule, Sequence) or isinstance(rule, str):
            rule = [Population(1.0, Hedge() if rule is None else rule)]
        if not all(isinstance(population, Population) for population in rule):
            raise InputError("To mix rules, give each as Population(share, rule).")
        given: dict[str, Any] = dict(options)
        start = given.pop("start", default_start)
        return cls(
            game,
            tuple(replace(p, start=start) if p.start is None else p for p in rule),
            schedule=Schedule.of(given.pop("schedule", "constant")),
            tolls=given.pop("tolls", None) or TollScheme(),
            **given,
        )

    def __post_init__(self) -> None:
        total = sum(population.share for population in self.populations)
        if abs(total - 1) > 1e-9:
            raise InputError(f"The populations' shares add up to {total:.10g}; make that 1.")
        if not (math.isfinite(self.noise) and 0 <= self.noise <= 100):
            raise InputError(f"The noise is {self.noise:g}; give a number from 0 to 100.")
        if self.travellers is not None:
            require_count("The number of travellers", self.travellers, 1, 10**15)
        require_count("The seed", self.seed, 0, 2**63)
        if not isinstance(self.tolls, TollScheme):
            raise InputError(f"{self.tolls!r} is no toll scheme; give one such as OptimalTolls().")
        if self.routes == "route-free" and (need := self._needs_list()):
            raise InputError(
                f"{need} needs listed routes; only Hedge adds up over links. Choose the route "
                "set auto, all, equilibrium, shortest:K or growing."
            )

    @cached_property
    def tolled(self) -> RoutingGame:
        """The game whose costs travellers feel at rest."""
        return self.tolls.tolled(self.game)

    @property
    def route_free(self) -> bool:
        """Whether scores are kept per link."""
        if self.routes == "auto" and not self._needs_list():
            return routes_through_free_cycles(self.tolled) is None
        return self.routes == "route-free"

    @property
    def forgets(self) -> bool:
        """Whether any population has memory loss."""
        return any(isinstance(p.rule, ScoreRule) and p.rule.memory_loss for p in self.populations)

    @property
    def random(self) -> bool:
        """Whether chance enters every day."""
        return bool(self.noise or self.travellers) or any(p.rule.random for p in self.populations)

    def with_demand_scale(self, factor: float) -> "Model":
        """This model with all trips multiplied by `factor`."""
        return self if factor == 1 else replace(self, game=self.game.with_demand_scale(factor))

    def as_hedge(self) -> "Model":
        """Plain Hedge on the tolled game: this very model, and its rest point, if it is that."""
        learners = [(p.share, repr(p.rule), p.relative_rate) for p in self.populations]
        everybody_hedges = learners == [(1, repr(Hedge()), 1)] and self.route_free
        undisturbed = self.schedule.constant and not self.noise and self.tolls.name == "none"
        return self if everybody_hedges and undisturbed else Model.of(self.tolled)

    def new_routes(self, at_rest: bool, by_pair: bool = False) -> RouteSet:
        """A route set for one population, which begins `at_rest` or on the empty network."""
        game = self.tolled
        if self.route_free:
            # With memory loss no link's weight ever becomes negligible, so none may be turned.
            settled = at_rest or self.forgets
            order = user_equilibrium(game).order if settled else free_flow_order(game)
            return RouteFree(game, order, adapts=not self.forgets, settled=settled, by_pair=by_pair)
        if self.routes == "growing":
            first = list_routes(game, "equilibrium" if at_rest else "shortest:1")
            return GrowingRoutes(game, first.table)
        return self._listed

    def settings(self) -> dict[str, Any]:
        """What tells this model from any other, in JSON's types."""
        routes = self.routes
        if not isinstance(routes, str):
            table = b"".join(array.astype("<i8").tobytes() for array in self._listed.table)
            routes = f"own:{hashlib.sha256(table).hexdigest()[:16]}"
        return {
            "populations": [
                {
                    "share": population.share,
                    "rule": repr(population.rule),
                    "relative_rate": population.relative_rate,
                    "start": described(population.start).strip("'"),
                }
                for population in self.populations
            ],
            "routes": routes,
            "schedule": str(self.schedule),
            "first_factors": [self.schedule(day) for day in range(3)],
            "tolls": repr(self.tolls),
            "noise": self.noise,
            "travellers": self.travellers,
            "seed": self.seed,
        }

    @cached_property
    def _listed(self) -> ListedRoutes:
        return list_routes(self.tolled, self.routes)

    def _needs_list(self) -> str | None:
        for population in self.populations:
            if not population.rule.route_free:
                return repr(population.rule)
            if population.start_shares is not None:
                return "A start given as shares"
        return "A finite number of travellers" if self.travellers else None
