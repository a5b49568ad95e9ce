"""One member in the course of a run: the first and the third step of its day."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from routelearn.dynamics.declaration import TangentInputs, UpdateInputs
from routelearn.dynamics.link_state import Counterfactual
from routelearn.dynamics.member import Member
from routelearn.dynamics.model import Model
from routelearn.dynamics.rules import differences
from routelearn.dynamics.starts.beginnings import Beginning
from routelearn.dynamics.supply import Supply
from routelearn.dynamics.travellers import draw_routes
from routelearn.numerics.arrays import Floats
from routelearn.numerics.random import hashed, lognormal, random_key
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.listed.table import RouteTable
from routelearn.routes.loading import loader_for
from routelearn.runtime.program import Program, Stage, add, zeros
from routelearn.runtime.state import Arrays, Stateful, required
from routelearn.runtime.steps import Runs, step

# Independent streams of random numbers. Stream 0 is for the start.
_DRAWS, _NOISE, _RULE = 1, 2, 3


class Group(Stateful):
    """A member's routes and state, and the stages in which it chooses and learns.

    Attributes
    ----------
    memory, tangent
        The rule's state, and its part in each tangent vector.
    flow, flow_tangent
        Its link flows, were it everybody on a usual day, and their part in each tangent vector.
    choice_perturbation
        What the chosen flows of the first few tangent vectors gain every day; at first of none.
    seen, cost
        What it saw today: on each link, and on each option.
    """

    def __init__(
        self, model: Model, member: Member, first: Beginning, rates: Floats, supply: Supply
    ) -> None:
        self._model, self._supply, self._seed = model, supply, member.seed
        self.population, self.declared, self.layer = member[:3]
        self.rule, self.forgets = self.population.rule, member.forgets
        self._base_rate = rates * self.population.relative_rate
        self.rate, self.failure = self._base_rate.copy(), zeros(2, len(rates))
        self.flow, self.flow_tangent = zeros(*supply.slope.shape), zeros(*supply.flow_tangent.shape)
        self.seen = self.cost = supply.today.paid
        self.choice_perturbation = zeros(0, *self.flow.shape)
        self.adopt(first.routes, first.state)
        self.crowd = None
        self._counts = partial(model.travellers_by_pair, member)
        if crowd := self.declared.crowd:
            counts, scores = self._counts(self.routes), self.memory[0, :, 0]
            self.crowd = crowd(self.loader, counts, scores, self._key(_DRAWS))

    @property
    def takes_any_route(self) -> bool:
        """Whether its set stands for more routes than it holds just now."""
        sets = self._model.choice_sets
        return sets.route_free or (sets.grows and not self.crowd)

    def adopt(self, routes: RouteSet, memory: Floats) -> None:
        """Take on other `routes`, and the state on them. The tangent vectors begin at 0."""
        self.routes: Any = routes
        self.memory, self.tangent = (
            zeros(*memory.shape),
            zeros(len(self.flow_tangent), *memory.shape),
        )
        self.memory[:] = memory
        keep = isinstance(routes, Bushes) and routes.by_pair
        self.loader: Any = loader_for(routes, self.declared.form, len(self.rate), keep)

    def choosing(self, tangents: int, first: bool, displacing: Stage | None) -> list[Stage]:
        """The stages that add its flows to the day's, or begin them if it is the `first`.

        `displacing` runs once today's choice is known, and before habit has had its say.
        """
        chosen = zeros(tangents, *self.flow.shape)
        stages, supply = self._loading(chosen), self._supply
        stages += [add(a, b, a) for a, b in zip(chosen, self.choice_perturbation, strict=False)]
        stages += [displacing] if displacing else []
        triples = [(self.loader.flow, self.flow, supply.today.flow)]
        triples += zip(chosen, self.flow_tangent, supply.flow_tangent, strict=False)
        settings = self.rule.habit, self.population.share, supply.level[0], first
        return stages + [_travel(*arrays, *settings) for arrays in triples]

    def form_habit(self) -> None:
        """Make what the state now chooses the habit, as on the first day."""
        if self.rule.habit:
            Program(self._loading(self.flow_tangent[:0])).run()
            self.flow[:] = self.loader.flow

    def seeing(self) -> list[Stage]:
        """The stages that fill `seen` and `cost`."""
        perceiving, self.seen = self._perceiving(self._supply.today.paid, fixed=True)
        costing, self.cost = self.loader.costing(self.seen)
        return self._model.schedule.scaling(self._base_rate, self.rate) + perceiving + costing

    def learning(self, tangents: int) -> list[Stage]:
        """The stages that take the tangent vectors, and then the state, to tomorrow's."""
        inputs, stages = self.inputs(), []
        vary = self.declared.vary or partial(differences.of_learning, self.declared)
        for vector, links in enumerate(self._supply.tangent_states[:tangents]):
            perceiving, seen = self._perceiving(links.paid, fixed=False)
            costing, cost = self.loader.costing(seen)
            nearby = inputs.counterfactual._replace(
                links=links, flow=self.flow_tangent[vector], seen=seen
            )
            stages += perceiving + costing
            stages += vary(inputs, TangentInputs(self.tangent[vector], cost, nearby))
        if not self.population.relative_rate:
            return []
        if self.crowd:
            return self.crowd.learning(self.cost, self.rate)
        return stages + self.declared.learn(inputs)

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        parts: dict = {"state": self.memory, "flow": self.flow}
        parts |= {"travellers": self.crowd} if self.crowd else {}
        if isinstance(self.routes, Bushes):
            return parts | {"bushes": self.routes}
        return parts | {"table": _Table(self.routes.table)}

    def restore(self, arrays: Arrays) -> None:
        if isinstance(old := self.routes, ListedRoutes):
            table = RouteTable(*(required(arrays, f"table.{name}") for name in RouteTable._fields))
            if not all(map(np.array_equal, table, old.table)):
                grown = old.on(old.game, table)
                self.adopt(grown, np.zeros((*self.memory.shape[:-2], grown.size, len(self.rate))))
        super().restore(arrays)

    def _loading(self, chosen: Runs) -> list[Stage]:
        if self.crowd:
            return self.crowd.choosing()
        loader, directions = self.loader, self.tangent[: len(chosen)]
        if self.declared.choose is None:
            tangents = list(zip(directions[:, 0], chosen, strict=True))
            stages = loader.loading(self.memory[0], tangents)
        else:
            inputs = self.inputs()
            stages = [*self.declared.choosing(inputs), loader.driving(loader.shares, loader.flow)]
            for direction, change in zip(directions, chosen, strict=True):
                varying, moved = differences.of_choice(self.declared, inputs, direction)
                stages += [*varying, loader.driving(moved, change)]
        if self._model.travellers:
            routes, drawn = self.routes, zeros(*loader.shares.shape)
            counts = self._counts(routes)
            draw = draw_routes(self._key(_DRAWS), counts, routes.offsets, loader.shares, drawn)
            stages += [draw, loader.driving(drawn, loader.flow)]
            loader.driven = drawn
        return stages

    def _perceiving(self, paid: Runs, fixed: bool) -> tuple[list[Stage], Runs]:
        game, noise = self._supply.tolled, self._model.noise
        extra = game.extra_costs(game.layers[self.layer]) * fixed
        if not (noise or extra.any()):
            return [], paid
        seen = zeros(*paid.shape)
        return [_perceive(paid, extra, noise, self._key(_NOISE), seen)], seen

    def inputs(self) -> UpdateInputs:
        """The arrays that its rule works on."""
        supply, seed = self._supply, (self._model.seed, _RULE, self._seed)
        today = supply.today, self.population.share, supply.level[0], self.flow, self.seen
        instead = Counterfactual(supply.tolled, *today)
        return UpdateInputs(
            self.loader, self.memory, self.cost, self.rate, seed, self.failure, instead
        )

    def _key(self, stream: int) -> int:
        return random_key(self._model.seed, stream, self._seed)


class _Table(Stateful):
    """A list of routes, which is restored by building its group anew."""

    def __init__(self, table: RouteTable) -> None:
        self._table = table

    def parts(self) -> Mapping[str, np.ndarray]:
        return self._table._asdict()

    def restore(self, arrays: Arrays) -> None:
        pass


@step
def _travel(
    chosen: Runs, flow: Runs, total: Runs, habit: float, share: float, level: Runs, first: int
) -> None:
    weight = share * level
    for link in range(len(flow)):
        flow[link] = habit * flow[link] + (1.0 - habit) * chosen[link] if habit else chosen[link]
        total[link] = weight * flow[link] if first else total[link] + weight * flow[link]


@step
def _perceive(day: int, paid: Runs, extra: Floats, noise: float, key: int, seen: Runs) -> None:
    today = hashed(key, day)
    for link in range(len(paid)):
        seen[link] = (paid[link] + extra[link]) * (lognormal(today, link, noise) if noise else 1.0)
