"""The routing game: a network, its link costs, fixed tolls and the demand."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.changes import Changes, checked, refuse_dated
from routelearn.game.checks import non_negative
from routelearn.game.classes import ClassPart, ClassResult
from routelearn.game.costs import LinkCosts, polynomial
from routelearn.game.demand import Demand
from routelearn.game.editing import edited
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats, frozen

Link = tuple[Hashable, Hashable, LinkCosts | float]

# Leaves room to add up costs over links, days and travellers without overflow.
_LARGEST_COST = 1e200


@dataclass(frozen=True, eq=False, repr=False)
class RoutingGame:
    """What is played. It is checked once, when built, and never changes.

    Attributes
    ----------
    name, network, demand
        What it is called, its `Network`, and its `Demand`.
    travel_costs
        The cost of each link as a function of its flow, without tolls.
    tolls
        A fixed charge per link, in the unit of cost. Travellers count it; total cost does not.
    cost_unit
        The unit of cost, in the singular. Learning rates are per this unit.
    notes
        What was assumed or left out when the game was read.
    classes
        Its user classes, if it was loaded with any. Demand and flows are then in car equivalents.
    base
        The game that it was made from by changes, tolls or a factor on demand, if it was. Its
        choice sets are those of the base, with only the further routes that it needs.
    """

    network: Network
    travel_costs: LinkCosts
    demand: Demand
    tolls: Floats = field(default_factory=lambda: np.zeros(1))
    name: str = "network"
    cost_unit: str = "cost unit"
    notes: tuple[str, ...] = ()
    classes: tuple[ClassPart, ...] = ()
    base: "RoutingGame | None" = None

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
        if self.classes and not np.isclose(sum(own.demand.total for own in self.layers), total):
            raise InputError("Some of these trips belong to no class. Load the classes with them.")

    @classmethod
    def from_links(
        cls,
        links: Iterable[Link] | Mapping[Any, Link],
        demand: Mapping[Any, float],
        *,
        closed_zones: Iterable[Hashable] = (),
        coordinates: Mapping[Any, tuple[float, float]] | None = None,
        drop_unreachable: bool = False,
        name: str = "network",
        cost_unit: str = "cost unit",
    ) -> "RoutingGame":
        """Build a game from ``(from_node, to_node, cost)`` and ``{(origin, destination): trips}``.

        Parameters
        ----------
        links
            A cost is `bpr`, `polynomial`, `conical`, `akcelik` or a number. Links are numbered
            from 1, unless they come as a dictionary keyed by their ids.
        demand
            The trips of each pair.
        closed_zones
            Nodes that routes may begin or end at, but not pass through.
        coordinates
            ``{node: (x, y)}``, for maps.
        drop_unreachable
            Whether pairs without a route are left out, and not refused.
        name, cost_unit
            What the game is called, and the unit of its costs in the singular.

        Returns
        -------
        RoutingGame

        Examples
        --------
        >>> links = [("home", "work", polynomial(0, 1)), ("home", "work", 1)]
        >>> RoutingGame.from_links(links, {("home", "work"): 1})
        <RoutingGame network: 2 nodes, 2 links, 1 pairs, 1 trips>
        """
        rows = list(links.values() if isinstance(links, Mapping) else links)
        if any(len(row) != 3 for row in rows):
            raise InputError("Give each link as (from_node, to_node, cost).")
        network = Network(
            [row[0] for row in rows],
            [row[1] for row in rows],
            link_ids=list(links) if isinstance(links, Mapping) else None,
            closed_zones=closed_zones,
            coordinates=coordinates,
        )
        costs = [_as_costs(row[2], network.describe_link(n)) for n, row in enumerate(rows)]
        pairs = list(demand)
        trips = Demand.between(
            network,
            [origin for origin, _ in pairs],
            [destination for _, destination in pairs],
            list(demand.values()),
            drop_unreachable=drop_unreachable,
            place=lambda row: f"Pair {pairs[row]}",
        )
        return cls(network, LinkCosts.joined(costs), trips, name=name, cost_unit=cost_unit)

    def __repr__(self) -> str:
        return f"<RoutingGame {self.name}: {self._sizes()}>"

    def summary(self) -> str:
        """The game's size and units, and what was assumed or left out, in a few lines."""
        lines = [f"{self.name}: {self._sizes()}. Cost unit: {self.cost_unit}.", *self.notes]
        for own, layer in zip(self.classes, self.layers, strict=False):
            bans = f"; banned from {own.banned.sum():,} of the links" if own.banned.any() else ""
            trips = layer.demand.total / own.pce
            lines.append(f"Class {own.name}: {trips:,.7g} trips, with a pce of {own.pce:g}{bans}.")
        if self.demand.within_zones:
            lines.append(f"{self.demand.within_zones:,.7g} more trips stay within a zone.")
        if self.demand.unreachable:
            lines.append(f"{self.demand.unreachable:,.7g} trips have no route and are left out.")
        return "\n".join(lines)

    @property
    def work(self) -> int:
        """Origins × links, which time and memory grow with."""
        return sum(len(own.demand.pairs.origins) for own in self.layers) * self.network.links

    @cached_property
    def costs(self) -> LinkCosts:
        """The costs that travellers go by: travel cost plus toll."""
        return self.travel_costs.plus(self.tolls)

    @property
    def class_names(self) -> tuple[str | None, ...]:
        """The name of each of the `layers`."""
        return tuple(own.name for own in self.classes) or (None,)

    @property
    def layers(self) -> tuple["RoutingGame", ...]:
        """The game as each user class sees it. All share the links' flows."""
        return self._layers or (self,)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of everything that results depend on."""
        network = self.network
        digest = hashlib.sha256(repr((network.node_ids, network.link_ids)).encode())
        for array in (*network.graph, *self.travel_costs.table, self.tolls, *self.demand.pairs):
            digest.update(array.astype("<f8").tobytes())
        for own in self.classes:
            digest.update(repr((own.name, len(own.keys))).encode())
            for values in own[1:]:
                digest.update(np.asarray(values, "<f8").tobytes())
        return digest.hexdigest()

    def potential(self, flow: Floats) -> float:
        """Beckmann's potential Σ ∫ c, which the equilibrium minimises.

        Where classes differ in their costs, `flow` has a row of car equivalents for each.
        """
        total, extra = self._with_extra(flow, [own.costs for own in self.layers], self.costs)
        return float(self.costs.integral(total).sum()) + extra

    def total_cost(self, flow: Floats) -> float:
        """Σ flow × travel cost. Tolls only change hands, so they are not counted.

        Where classes differ in their travel costs, `flow` has a row of car equivalents for each.
        """
        own_costs = [own.travel_costs for own in self.layers]
        total, extra = self._with_extra(flow, own_costs, self.travel_costs)
        return float((total * self.travel_costs(total)).sum()) + extra

    def extra_costs(self, layer: "RoutingGame") -> Floats:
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
            own.name: ClassResult(
                frozen(flow / own.pce),
                layer.demand.total / own.pce,
                own.pce,
                float(cost) / own.pce,
                float(np.sum(flow * layer.tolls)) / own.pce,
            )
            for (own, layer, flow), cost in zip(rows, total_costs, strict=False)
        }

    def class_index(self, name: str | None) -> int:
        """Which of the `layers` has that class `name`. None stands for the only one."""
        names = self.class_names
        if name in names or (name is None and len(names) == 1):
            return 0 if name is None else names.index(name)
        known = f"they are {', '.join(map(str, names))}" if names[0] else "give them by --classes"
        cause = "Name a class" if name is None else f"There is no class {name!r}"
        raise InputError(f"{cause}; {known}.")

    def scenario(self, **fields: Any) -> "RoutingGame":
        """For the engine: this game with other `fields`, and the same `base`."""
        return replace(self, base=self.base or self, **fields)

    def with_changes(self, changes: Changes, drop_unreachable: bool = False) -> "RoutingGame":
        """This game under these `changes`: a `Change` or a list of them, without days.

        A closure that cuts a pair off is refused, or with `drop_unreachable` leaves its trips out.
        """
        refuse_dated(listed := checked(self, changes))
        return edited(self, listed, drop_unreachable)

    def with_demand_scale(self, factor: float) -> "RoutingGame":
        """This game with all trips multiplied by `factor`."""
        return self if factor == 1 else self.scenario(demand=self.demand.scaled(factor))

    def with_tolls(self, tolls: Mapping[Any, float] | ArrayLike) -> "RoutingGame":
        """This game with further fixed tolls: ``{link id: toll}``, or one toll per link."""
        if isinstance(tolls, Mapping):
            added = np.zeros(self.network.links)
            added[self.network.find_links(tolls)] = list(tolls.values())
        else:
            added = np.asarray(tolls, dtype=np.float64)
            if added.shape != self.tolls.shape:
                raise InputError(f"There are {self.network.links} links but {added.size} tolls.")
        return self.scenario(tolls=self.tolls + added)

    def with_only_tolls(self, tolls: Floats) -> "RoutingGame":
        """This game with these `tolls`, one per link and felt alike by all, in place of its own."""
        classes = tuple(own.with_common_tolls() for own in self.classes)
        return self.scenario(tolls=tolls, classes=classes)

    def marginal(self) -> "RoutingGame":
        """The game of marginal travel costs, whose equilibrium is this game's system optimum."""
        return self._marginal

    def pair_ids(self) -> list[tuple[Hashable, Hashable]]:
        """The (origin, destination) ids of each pair."""
        ids = self.network.node_ids
        ends = zip(self.demand.origin.tolist(), self.demand.destination.tolist(), strict=True)
        return [(ids[origin], ids[destination]) for origin, destination in ends]

    @cached_property
    def _marginal(self) -> "RoutingGame":
        return replace(self.with_only_tolls(np.zeros(1)), travel_costs=self.travel_costs.marginal())

    @cached_property
    def _layers(self) -> tuple["RoutingGame", ...]:
        return tuple(
            replace(
                self,
                network=(network := own.network_in(self.network)),
                travel_costs=self.travel_costs.plus(own.distance),
                demand=own.demand_in(self.demand, network),
                tolls=own.toll_factor * self.tolls + own.tolls,
                classes=(),
                base=self.base and self.base.layers[index],
            )
            for index, own in enumerate(self.classes)
        )

    def _with_extra(
        self, flow: Floats, own_costs: list[LinkCosts], common: LinkCosts
    ) -> tuple[Floats, float]:
        """The total flow, and what the classes' `own_costs` add to the `common` ones."""
        extra, rows = np.array([own.free - common.free for own in own_costs]), np.atleast_2d(flow)
        if len(rows) != len(extra) and (len(rows) > 1 or (extra != extra[0]).any()):
            raise InputError(
                "The classes pay different costs, so give a row of flows for each, in car "
                "equivalents, such as an equilibrium's class_flows."
            )
        total = rows.sum(axis=0)
        fits = extra.any() and total.shape == common.free.shape
        return total, float(np.sum(rows * extra[: len(rows)])) if fits else 0.0

    def _sizes(self) -> str:
        return (
            f"{self.network.nodes:,} nodes, {self.network.links:,} links, "
            f"{len(self.demand):,} pairs, {self.demand.total:,.7g} trips"
            + " in car equivalents"
            * any(own.pce != 1 for own in self.classes)
        )


def require_game(game: object) -> None:
    """Refuse what is not a game, such as its name."""
    if not isinstance(game, RoutingGame):
        raise InputError(f"A {type(game).__name__} is not a game; get one from load(...).")


def _as_costs(cost: LinkCosts | float, link: str) -> LinkCosts:
    return cost if isinstance(cost, LinkCosts) else polynomial(cost, place=lambda _: link)
