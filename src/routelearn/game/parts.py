"""The parts of a game, and what follows from them. `RoutingGame` adds the ways to make one."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.classes import ClassPart, ClassResult
from routelearn.game.costs import LinkCosts
from routelearn.game.coupling import CostFunction
from routelearn.game.demand import Demand
from routelearn.game.junctions import compiled_network
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, frozen, resized

# Leaves room to add up costs over links, days and travellers without overflow.
_LARGEST_COST = 1e200


@dataclass(frozen=True, eq=False, repr=False)
class GameParts:
    """They are checked once, when built, and never change. See `RoutingGame` for the fields."""

    network: Network
    travel_costs: LinkCosts
    demand: Demand
    tolls: Floats = field(default_factory=lambda: np.zeros(1))
    name: str = "network"
    cost_unit: str = "cost unit"
    notes: tuple[str, ...] = ()
    classes: tuple[ClassPart, ...] = ()
    base: Any = None

    def __post_init__(self) -> None:
        links = self.network.links
        if len(self.travel_costs) != links or np.size(self.tolls) not in (1, links):
            raise InputError(f"The network has {links} links; give one cost and toll for each.")
        tolls = non_negative("toll", self.tolls, self.network.describe_link)
        object.__setattr__(self, "tolls", frozen(np.broadcast_to(tolls, links).copy()))
        total = self.demand.total
        with np.errstate(over="ignore", invalid="ignore"):
            # A user's function need not be defined at flows that cannot occur.
            is_function = isinstance(self.travel_costs.coupling, CostFunction)
            worst = self.costs(np.full(links, 0.0 if is_function else total)) * max(total, 1.0)
        for link in np.flatnonzero(~(worst < _LARGEST_COST))[:1]:
            raise InputError(
                f"The cost of {self.network.describe_link(link)} would overflow under "
                f"{total:g} trips. Check its capacity and power, and the demand."
            )
        if self.classes and not np.isclose(sum(layer.demand.total for layer in self.layers), total):
            raise InputError("Some of these trips belong to no class. Load the classes with them.")

    @property
    def work(self) -> int:
        """Origins × links, which time and memory grow with."""
        return sum(len(layer.demand.pairs.origins) for layer in self.layers) * self.network.links

    @cached_property
    def costs(self) -> LinkCosts:
        """The costs that travellers go by: travel cost plus toll."""
        return self.travel_costs.plus(self.tolls)

    @property
    def class_names(self) -> tuple[str | None, ...]:
        """The name of each of the `layers`."""
        return tuple(part.name for part in self.classes) or (None,)

    @property
    def class_pces(self) -> tuple[float, ...]:
        """The car equivalents of one vehicle in each of the `layers`."""
        return tuple(part.pce for part in self.classes) or (1.0,)

    @property
    def layers(self) -> tuple[Self, ...]:
        """The game as each user class sees it. All share the links' flows."""
        return self._layers or (self,)

    @property
    def compiled(self) -> Self:
        """For the engine: the game that kernels see, with an arc for each turn or strategy."""
        return self._compiled or self

    @property
    def shown(self) -> Self:
        """For the engine: the game on the user's own links, of which this may be the `compiled`."""
        return self._shown or self

    def held_at(self, flow: Floats) -> Self:
        """For the engine: a game with separable costs, which are the true ones at this `flow`."""
        if self.travel_costs.separable:
            return self
        return replace(self, travel_costs=self.travel_costs.held_at(flow), base=None)

    def with_arcs(self, flow: Floats) -> Floats:
        """For the engine: the user's link `flow` as one of the `compiled` game, for its cost."""
        network = self.compiled.network
        if flow.shape[-1] != network.roads or not network.compilation:
            return flow
        if network.compilation.turns.penalty.any():
            raise InputError(
                "Link flows do not say how many pay the penalties of turns. An equilibrium and a "
                "run have their own total cost and gap."
            )
        return resized(flow, network.links)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of everything that results depend on."""
        if self.compiled is not self:
            return self.compiled.fingerprint
        network = self.network
        digest = hashlib.sha256(repr((network.node_ids, network.link_ids)).encode())
        for array in (*network.graph, *self.travel_costs.table, self.tolls, *self.demand.pairs):
            digest.update(array.astype("<f8").tobytes())
        for array in network.strategies or ():
            digest.update(array.astype("<f8").tobytes())
        if coupling := self.travel_costs.coupling:
            digest.update(coupling.digest(self.demand.total))
        for part in self.classes:
            digest.update(repr((part.name, len(part.keys))).encode())
            for values in part[1:]:
                digest.update(np.asarray(values, "<f8").tobytes())
        return digest.hexdigest()

    def potential(self, flow: Floats) -> float:
        """Beckmann's potential Σ ∫ c, which the equilibrium minimises; NaN if there is none.

        Where classes differ in their costs, `flow` has a row of car equivalents for each.
        """
        if self.compiled is not self:
            return self.compiled.potential(self.with_arcs(np.asarray(flow, float)))
        total, extra = self._with_extra(flow, [layer.costs for layer in self.layers], self.costs)
        return float(self.costs.integral(total).sum()) + extra

    def total_cost(self, flow: Floats) -> float:
        """Σ flow × travel cost. Tolls only change hands, so they are not counted.

        Where classes differ in their travel costs, `flow` has a row of car equivalents for each.
        """
        if self.compiled is not self:
            return self.compiled.total_cost(self.with_arcs(np.asarray(flow, float)))
        class_costs = [layer.travel_costs for layer in self.layers]
        total, extra = self._with_extra(flow, class_costs, self.travel_costs)
        return float((total * self.travel_costs(total)).sum()) + extra

    def extra_costs(self, layer: "GameParts") -> Floats:
        """How much more than `costs` each link costs in one of the `layers`, at any flow."""
        return layer.costs.free - self.costs.free

    def class_results(
        self, class_flows: Floats, total_costs: Iterable[float] | None = None
    ) -> dict[str, ClassResult]:
        """By name, what each row of `class_flows` comes to in vehicles.

        The `total_costs` of the rows are given if they are not those at these flows.
        """
        rows = list(zip(self.classes, self.layers, class_flows, strict=False))
        if total_costs is None:
            total = class_flows.sum(axis=0)
            total_costs = [np.sum(flow * layer.travel_costs(total)) for _, layer, flow in rows]
        return {
            part.name: ClassResult(
                frozen(flow / part.pce),
                layer.demand.total / part.pce,
                part.pce,
                float(cost) / part.pce,
                float(np.sum(flow * layer.tolls)) / part.pce,
            )
            for (part, layer, flow), cost in zip(rows, total_costs, strict=False)
        }

    def class_index(self, name: str | None) -> int:
        """Which of the `layers` has that class `name`. None stands for the only one."""
        names = self.class_names
        if name in names or (name is None and len(names) == 1):
            return 0 if name is None else names.index(name)
        known = f"they are {', '.join(map(str, names))}" if names[0] else "give them by --classes"
        cause = "Name a class" if name is None else f"There is no class {name!r}"
        raise InputError(f"{cause}; {known}.")

    def scenario(self, **fields: Any) -> Self:
        """For the engine: this game with other `fields`, and the same `base`."""
        return replace(self, base=self.base or self, **fields)

    @cached_property
    def _compiled(self) -> Self | None:
        # A scenario has the arcs of its base, even if it has lost some pairs.
        pairs = (self.base or self).demand.pairs
        network = compiled_network(self.network, np.r_[pairs.origins, pairs.destination])
        if network is self.network or not network.compilation:
            return None
        costs = self.travel_costs.followed_by(network.compilation.turns.penalty)
        game = self._on(network, costs, self.base and self.base.compiled)
        vars(game)["_shown"] = self
        return game

    @cached_property
    def _shown(self) -> Self | None:
        if not self.network.compilation:
            return None
        links, coupling = np.arange(self.network.roads), self.travel_costs.coupling
        network = self.network.compilation.shown.with_blocked(self.network.blocked[links])
        costs = replace(self.travel_costs.of_links(links), coupling=coupling)
        game = self._on(network, costs, self.base and self.base.shown)
        vars(game)["_compiled"] = self
        return game

    def _on(self, network: Network, costs: LinkCosts, base: Any) -> Self:
        classes = tuple(part.resized(network.links) for part in self.classes)
        tolls = resized(self.tolls, network.links)
        return replace(
            self, network=network, travel_costs=costs, tolls=tolls, classes=classes, base=base
        )

    @cached_property
    def _layers(self) -> tuple[Self, ...]:
        return tuple(
            replace(
                self,
                network=(network := part.network_in(self.network)),
                travel_costs=self.travel_costs.plus(part.distance),
                demand=part.demand_in(self.demand, network),
                tolls=part.toll_factor * self.tolls + part.tolls,
                classes=(),
                base=self.base and self.base.layers[index],
            )
            for index, part in enumerate(self.classes)
        )

    def _with_extra(
        self, flow: Floats, class_costs: list[LinkCosts], common: LinkCosts
    ) -> tuple[Floats, float]:
        """The total flow, and what the classes' `class_costs` add to the `common` ones."""
        extra, rows = (
            np.array([costs.free - common.free for costs in class_costs]),
            np.atleast_2d(flow),
        )
        if len(rows) != len(extra) and (len(rows) > 1 or (extra != extra[0]).any()):
            raise InputError(
                "The classes pay different costs, so give a row of flows for each, in car "
                "equivalents, such as an equilibrium's class_flows."
            )
        total = rows.sum(axis=0)
        fits = extra.any() and total.shape == common.free.shape
        return total, float(np.sum(rows * extra[: len(rows)])) if fits else 0.0
