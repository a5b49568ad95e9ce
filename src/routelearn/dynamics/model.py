"""Everything that defines the day-to-day dynamics, but for the rate."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypedDict, Unpack

import numpy as np

from routelearn.dynamics.member import Member
from routelearn.dynamics.population import Population, Start, start_shares
from routelearn.dynamics.rule import Rule
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.dynamics.rules.python_rules import declaration_of
from routelearn.dynamics.schedules import Schedule
from routelearn.dynamics.settings import described, digest
from routelearn.dynamics.starts.continuation import Continuation
from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.choice_sets import ChoiceSets, RouteSpec
from routelearn.equilibrium.solve import ROUGHEST_GAP
from routelearn.errors import InputError, require_count, require_non_negative, require_positive
from routelearn.game.changes import Changes, checked, in_force, refuse_dated
from routelearn.game.editing import edited
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet

Learners = Rule | Sequence[Population] | None
"""One rule for everybody (None: Hedge), or several populations."""


class Options(TypedDict, total=False):
    """The options of a `Model`. Every function that takes a model takes them too.

    Attributes
    ----------
    routes
        "route-free", "growing", or what `list_routes` takes. "auto" stands for all routes.
    start
        "free-flow", "uniform", "equilibrium", "settled", "random", a share for each listed route,
        or an earlier `Run`, also a stored one. Each function has its own default.
    schedule
        "constant", "harmonic", "power:P", or a function of the day that multiplies the rate.
    tolls
        A toll scheme, such as `StabilizingTolls`.
    noise
        The relative standard deviation of the link costs that a population sees.
    demand_noise
        The standard deviation of a daily factor on all trips.
    travellers
        About this many travellers draw their routes. None is a continuum.
    seed
        For all that is random.
    gap
        The relative gap that the equilibrium must reach, of which 1e-6 is always asked. By
        default the solver aims at 1e-12, and results go by what it reaches.
    changes
        A list of `Change`. Those without days edit the game, and those with days are the events
        of a run. A function that follows no single run refuses events.
    drop_unreachable
        Whether trips that a closure cuts off are left out while it lasts, and not refused.
    """

    routes: RouteSpec
    start: Start
    schedule: str | Schedule | Callable[[int], float]
    tolls: TollScheme | None
    noise: float
    demand_noise: float
    travellers: int | None
    seed: int
    gap: float | None
    changes: Changes
    drop_unreachable: bool


class Model:
    """A game, and who learns in it how. It never changes.

    `simulate`, `stability`, `sweep`, `attractors`, `analyze` and `compare_tolls` take one in place
    of the game, the rule and the options.

    Parameters
    ----------
    game
        From `load`.
    rule
        A `Rule` (by default `Hedge`), or a list of `Population`.
    **options
        See `Options`. Each becomes an attribute, as do `game` and `populations`.

    Examples
    --------
    >>> import routelearn as rl
    >>> model = rl.Model(rl.load("braess"), rl.Hedge(optimism=1), start="equilibrium")
    >>> rl.simulate(model, rate=0.9 * rl.stability(model).critical_rate).outcome
    'converged'
    """

    def __init__(
        self, game: RoutingGame, rule: Learners = None, **options: Unpack[Options]
    ) -> None:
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
        changes = checked(game, options.get("changes"))
        self.drop_unreachable = drop = options.get("drop_unreachable", False)
        self.changes = options["changes"] = tuple(change for change in changes if change.dated)
        game = edited(game, [change for change in changes if not change.dated], drop).compiled
        for holding in in_force(self.changes).values():
            edited(game, holding, drop)  # Refuses what no day could be run on.
        self.game, self.populations, self._options = game, tuple(rule), options
        self.routes = options.get("routes", "auto")
        self.start: Any = Continuation.of(options.get("start")) or options.get("start")
        self.schedule = Schedule.of(options.get("schedule", "constant"))
        self.tolls = options.get("tolls") or TollScheme()
        self.noise = require_non_negative("The noise", options.get("noise", 0.0), 100)
        self.demand_noise = require_non_negative(
            "The demand noise", options.get("demand_noise", 0.0), 1
        )
        self.travellers, self.gap = options.get("travellers"), options.get("gap")
        self.seed = require_count("The seed", options.get("seed", 0), 0, 2**63)
        self._check()

    @classmethod
    def of(
        cls, subject: "RoutingGame | Model", rule: Learners = None, **options: Unpack[Options]
    ) -> "Model":
        """As `with_events`, for a function that has no days for events to happen on."""
        model = cls.with_events(subject, rule, **options)
        refuse_dated(model.changes)
        return model

    @classmethod
    def with_events(
        cls, subject: "RoutingGame | Model", rule: Learners = None, **options: Unpack[Options]
    ) -> "Model":
        """The model of a game, a `rule` and `options`. The `subject` may already be a model."""
        if not isinstance(subject, Model):
            return cls(subject, rule, **options)
        return subject.replace(rule=rule, **options) if rule is not None or options else subject

    def replace(
        self, game: RoutingGame | None = None, rule: Learners = None, **options: Unpack[Options]
    ) -> "Model":
        """This model with another `game`, `rule` or `options`."""
        learners = self.populations if rule is None else rule
        return Model(game or self.game, learners, **self._options | options)

    def without_starts(self) -> "Model":
        """This model with no start of its own, for all or for any population."""
        return self.replace(
            rule=[replace(population, start=None) for population in self.populations], start=None
        )

    def __repr__(self) -> str:
        rules = ", ".join(repr(population.rule) for population in self.populations)
        return f"<Model of {rules} on {self.game.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.game, self.populations, self._options | {"start": self.start})

    @cached_property
    def tolled(self) -> RoutingGame:
        """The game whose costs travellers feel at rest."""
        return self.tolls.tolled(self.game)

    @cached_property
    def members(self) -> list[Member]:
        """For the engine: each population in each class, with what its rule declares."""
        return [
            Member(population, declaration_of(population.rule), layer, index + layer * 1000)
            for layer, name in enumerate(self.game.class_names)
            for index, population in enumerate(self.populations)
            if population.user_class in (None, name)
        ]

    @cached_property
    def choice_sets(self) -> ChoiceSets:
        """For the engine: the routes that `routes` stands for."""
        needs_list = self._what_needs_list() is not None
        goes_on_free = isinstance(self.start, Continuation) and not needs_list
        routes = "route-free" if goes_on_free and self.routes == "auto" else self.routes
        return ChoiceSets(self.tolled, routes, needs_list, self.forgets, self.gap)

    @property
    def forgets(self) -> bool:
        """Whether any population that learns is known to have memory loss."""
        return any(member.forgets for member in self.members)

    @property
    def closes_links(self) -> bool:
        """Whether any of its events is a closure."""
        return any(change.kind == "close" for change in self.changes)

    @property
    def random(self) -> bool:
        """Whether chance enters every day."""
        chance = self.noise or self.demand_noise or self.travellers
        return bool(chance) or any(population.rule.random for population in self.populations)

    def class_flows(self, flows: Sequence[Floats]) -> Floats:
        """A row of link flows for each class, from each member's `flows` were it everybody."""
        rows = np.zeros((len(self.game.layers), self.game.network.links))
        for member, flow in zip(self.members, flows, strict=True):
            rows[member.layer] += member.population.share * flow
        return rows

    def travellers_by_pair(self, member: Member, routes: RouteSet) -> Floats:
        """For the engine: the `member`'s travellers, by its trips, and at least one to a pair."""
        demand = routes.game.demand
        part = member.population.share * demand.total / self.game.demand.total
        return np.maximum(np.rint(part * (self.travellers or 0) * demand.volume / demand.total), 1)

    def start_of(self, population: Population, default: str) -> Start:
        """Where that `population` begins, if the function's own start is `default`."""
        if not population.relative_rate:
            return "equilibrium"
        return next(start for start in (population.start, self.start, default) if start is not None)

    def settings(self, default_start: str) -> dict[str, Any]:
        """What tells this model from any other, in JSON's types."""
        routes = self.routes
        if not isinstance(routes, str):
            table = b"".join(
                array.astype("<i8").tobytes() for array in self.choice_sets.listed(0).table
            )
            routes = f"own:{hashlib.sha256(table).hexdigest()[:16]}"
        return {
            "populations": [
                {
                    "share": population.share,
                    "rule": repr(population.rule),
                    "relative_rate": population.relative_rate,
                    "start": described(self.start_of(population, default_start)).strip("'"),
                }
                | ({"class": population.user_class} if population.user_class else {})
                for population in self.populations
            ],
            "private": digest(
                [[population.rule for population in self.populations], self.schedule]
            ),
            "routes": routes,
            "schedule": str(self.schedule),
            "first_factors": [self.schedule(day) for day in range(3)],
            "tolls": repr(self.tolls),
            "noise": self.noise,
            "demand_noise": self.demand_noise,
            "travellers": self.travellers,
            "seed": self.seed,
            "gap": self.gap,
            "changes": [
                [change.kind, str(change.link), change.value, change.first_day, change.last_day]
                + [change.user_class] * bool(change.user_class)
                for change in self.changes
            ]
            or None,
        }

    def _check(self) -> None:
        names = self.game.class_names
        for name in {population.user_class for population in self.populations} - {None}:
            self.game.class_index(name)
        for layer, name in enumerate(names):
            total = sum(member.population.share for member in self.members if member.layer == layer)
            if abs(total - 1) > 1e-9:
                where = f" in the class {name}" if name else ""
                raise InputError(
                    f"The populations' shares{where} add up to {total:.10g}; make that 1."
                )
        if self.travellers is not None:
            require_count("The number of travellers", self.travellers, 1, 10**15)
        for rule in (member.population.rule for member in self.members if member.declared.crowd):
            if self.travellers is None:
                raise InputError(
                    f"Under {rule!r} each traveller learns alone; give their number (--travellers)."
                )
            if self.routes == "growing" or self.changes:
                raise InputError(
                    f"Under {rule!r} each traveller keeps scores for one fixed list of routes, so "
                    "it goes with neither growing routes nor changes that have days."
                )
        if self.gap is not None:
            self.gap = min(require_positive("The gap", self.gap), ROUGHEST_GAP)
        if not isinstance(self.tolls, TollScheme):
            raise InputError(f"{self.tolls!r} is no toll scheme; give one such as OptimalTolls().")
        if not isinstance(self.start, Continuation):
            start_shares(self.start)
        elif self.start.rules != [repr(population.rule) for population in self.populations]:
            raise InputError(
                f"The earlier run had {', '.join(self.start.rules)}. Give the same to go on."
            )
        elif any(population.start is not None for population in self.populations):
            raise InputError("An earlier run is the start of all populations; give them no other.")
        if self.routes == "route-free" and (need := self._what_needs_list()):
            raise InputError(
                f"{need} needs listed routes; only Hedge and Logit add up over links. Choose the "
                "route set auto, all, equilibrium, shortest:K or growing."
            )

    def _what_needs_list(self) -> str | None:
        for population, declared, *_ in self.members:
            if not declared.additive:
                return repr(population.rule)
            start = self.start_of(population, "uniform")
            if isinstance(start, Continuation):
                if start.is_listed:
                    return "The earlier run"
            elif start_shares(start) is not None:
                return "A start given as shares"
        return "A finite number of travellers" if self.travellers else None


def _rebuilt(game: RoutingGame, populations: Learners, options: Any) -> Model:
    return Model(game, populations, **options)
