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
from routelearn.game.demand import Demand
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, frozen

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
            worst = self.costs(np.full(links, total)) * max(total, 1.0)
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
    def layers(self) -> tuple[Self, ...]:
        """The game as each user class sees it. All share the links' flows."""
        return self._layers or (self,)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of everything that results depend on."""
        network = self.network
        digest = hashlib.sha256(repr((network.node_ids, network.link_ids)).encode())
        for array in (*network.graph, *self.travel_costs.table, self.tolls, *self.demand.pairs):
            digest.update(array.astype("<f8").tobytes())
        for part in self.classes:
            digest.update(repr((part.name, len(part.keys))).encode())
            for values in part[1:]:
                digest.update(np.asarray(values, "<f8").tobytes())
        return digest.hexdigest()

    def potential(self, flow: Floats) -> float:
        """Beckmann's potential Σ ∫ c, which the equilibrium minimises.

        Where classes differ in their costs, `flow` has a row of car equivalents for each.
        """
        total, extra = self._with_extra(flow, [layer.costs for layer in self.layers], self.costs)
        return float(self.costs.integral(total).sum()) + extra

    def total_cost(self, flow: Floats) -> float:
        """Σ flow × travel cost. Tolls only change hands, so they are not counted.

        Where classes differ in their travel costs, `flow` has a row of car equivalents for each.
        """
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
