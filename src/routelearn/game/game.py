"""The routing game: a network, its link costs, fixed tolls and the demand."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.costs import LinkCosts, polynomial
from routelearn.game.demand import Demand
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
    travel_costs
        The cost of each link as a function of its flow, without tolls.
    tolls
        A fixed charge per link, in the unit of cost. Travellers count it; total cost does not.
    cost_unit
        The unit of cost, in the singular. Learning rates are per this unit.
    notes
        What was assumed or left out when the game was read.
    """

    network: Network
    travel_costs: LinkCosts
    demand: Demand
    tolls: Floats = field(default_factory=lambda: np.zeros(1))
    name: str = "network"
    cost_unit: str = "cost unit"
    notes: tuple[str, ...] = ()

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

        A cost is `bpr(...)`, `polynomial(...)` or a number. Links are numbered from 1, unless
        they come as a dictionary keyed by their ids.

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
        if self.demand.within_zones:
            lines.append(f"{self.demand.within_zones:,.7g} more trips stay within a zone.")
        if self.demand.unreachable:
            lines.append(f"{self.demand.unreachable:,.7g} trips have no route and are left out.")
        return "\n".join(lines)

    @property
    def work(self) -> int:
        """Origins × links, which time and memory grow with."""
        return len(self.demand.pairs.origins) * self.network.links

    @cached_property
    def costs(self) -> LinkCosts:
        """The costs that travellers go by: travel cost plus toll."""
        return self.travel_costs.plus(self.tolls)

    @property
    def class_names(self) -> tuple[str | None, ...]:
        """The name of each of the `layers`."""
        return (None,)

    @property
    def layers(self) -> tuple["RoutingGame", ...]:
        """The game as each user class sees it. All share the links' flows."""
        return (self,)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of everything that results depend on."""
        network = self.network
        digest = hashlib.sha256(repr((network.node_ids, network.link_ids)).encode())
        for array in (*network.graph, *self.travel_costs.table, self.tolls, *self.demand.pairs):
            digest.update(array.astype("<f8").tobytes())
        return digest.hexdigest()

    def potential(self, flow: Floats) -> float:
        """Beckmann's potential Σ ∫ c, which the equilibrium minimises."""
        return float(self.costs.integral(flow).sum())

    def total_cost(self, flow: Floats) -> float:
        """Σ flow × travel cost. Tolls only change hands, so they are not counted."""
        return float((flow * self.travel_costs(flow)).sum())

    def with_demand_scale(self, factor: float) -> "RoutingGame":
        """This game with all trips multiplied by `factor`."""
        return self if factor == 1 else replace(self, demand=self.demand.scaled(factor))

    def with_tolls(self, tolls: Mapping[Any, float] | ArrayLike) -> "RoutingGame":
        """This game with further fixed tolls: ``{link id: toll}``, or one toll per link."""
        if isinstance(tolls, Mapping):
            added = np.zeros(self.network.links)
            added[self.network.find_links(tolls)] = list(tolls.values())
        else:
            added = np.asarray(tolls, dtype=np.float64)
            if added.shape != self.tolls.shape:
                raise InputError(f"There are {self.network.links} links but {added.size} tolls.")
        return replace(self, tolls=self.tolls + added)

    def with_only_tolls(self, tolls: Floats) -> "RoutingGame":
        """This game with these `tolls`, one per link, in place of its own."""
        return replace(self, tolls=tolls)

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
        return replace(self, travel_costs=self.travel_costs.marginal(), tolls=np.zeros(1))

    def _sizes(self) -> str:
        return (
            f"{self.network.nodes:,} nodes, {self.network.links:,} links, "
            f"{len(self.demand):,} pairs, {self.demand.total:,.7g} trips"
        )


def require_game(game: object) -> None:
    """Refuse what is not a game, such as its name."""
    if not isinstance(game, RoutingGame):
        raise InputError(f"A {type(game).__name__} is not a game; get one from load(...).")


def _as_costs(cost: LinkCosts | float, link: str) -> LinkCosts:
    return cost if isinstance(cost, LinkCosts) else polynomial(cost, place=lambda _: link)
