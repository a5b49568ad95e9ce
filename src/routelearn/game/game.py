"""The routing game: a network, its link costs, fixed tolls and the demand."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.changes import Changes, checked, refuse_dated
from routelearn.game.checks import Place
from routelearn.game.costs import LinkCosts
from routelearn.game.coupling import Interactions
from routelearn.game.delay_functions import polynomial
from routelearn.game.demand import Demand
from routelearn.game.editing import edited
from routelearn.game.junctions import checked_turns, turn_notes
from routelearn.game.network import Network
from routelearn.game.parts import GameParts
from routelearn.game.strategies import network_of_strategies
from routelearn.numerics.arrays import Floats, Ints

Link = tuple[Hashable, Hashable, LinkCosts | float]

_MAY_HAVE_OTHERS = "need not be unique; `attractors` looks for others."


class RoutingGame(GameParts):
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

    base: "RoutingGame | None"

    @classmethod
    def from_links(
        cls,
        links: Iterable[Link] | Mapping[Any, Link],
        demand: Mapping[Any, float],
        *,
        closed_zones: Iterable[Hashable] = (),
        coordinates: Mapping[Any, tuple[float, float]] | None = None,
        turns: Mapping[tuple[Any, Any], float] | None = None,
        interactions: Mapping[tuple[Any, Any], float] | None = None,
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
        turns
            ``{(from link, to link): penalty}``, in the unit of cost. Infinity bans the turn.
        interactions
            ``{(link, other link): weight}``. A link's delay is taken at its own flow plus the
            weighted flows of the others.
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
        if turns:
            network = network.with_turns(checked_turns(network, *_rows(network, turns, "Turn")))
        coupling = Interactions.of(*_rows(network, interactions, "Links")) if interactions else None
        pairs = list(demand)
        trips = Demand.between(
            network,
            [origin for origin, _ in pairs],
            [destination for _, destination in pairs],
            list(demand.values()),
            drop_unreachable=drop_unreachable,
            place=lambda row: f"Pair {pairs[row]}",
        )
        joined = replace(LinkCosts.joined(costs), coupling=coupling)
        return cls(network, joined, trips, name=name, cost_unit=cost_unit)

    @classmethod
    def from_strategies(
        cls,
        costs: Mapping[Any, LinkCosts | float],
        strategies: Mapping[Any, Iterable[Iterable[Hashable]]],
        demand: Mapping[Any, float],
        *,
        name: str = "game",
        cost_unit: str = "cost unit",
    ) -> "RoutingGame":
        """Build a congestion game that need be no network.

        In all results, its links are the resources, and its routes are the strategies.

        Parameters
        ----------
        costs
            ``{resource: cost}``, each as for `from_links`.
        strategies
            ``{population: [[resource, ...], ...]}``.
        demand
            ``{population: mass}``.
        name, cost_unit
            What the game is called, and the unit of its costs in the singular.

        Returns
        -------
        RoutingGame

        Examples
        --------
        >>> import routelearn as rl
        >>> costs = dict.fromkeys("abc", polynomial(0, 1))
        >>> pairs = {"all": [["a", "b"], ["b", "c"], ["c", "a"]]}
        >>> rl.user_equilibrium(RoutingGame.from_strategies(costs, pairs, {"all": 3})).flow.round(6)
        array([2., 2., 2.])
        """
        for odd in sorted(map(repr, strategies.keys() ^ demand.keys()))[:1]:
            raise InputError(f"The population {odd} needs both strategies and a mass.")
        network = network_of_strategies(list(costs), strategies)
        *populations, end = network.node_ids
        masses = Demand.between(
            network,
            populations,
            [end] * len(populations),
            [demand[population] for population in populations],
            place=lambda row: f"The population {populations[row]!r}",
        )
        each = [_as_costs(cost, f"The resource {resource!r}") for resource, cost in costs.items()]
        return cls(network, LinkCosts.joined(each), masses, name=name, cost_unit=cost_unit)

    def __repr__(self) -> str:
        return f"<RoutingGame {self.name}: {self._sizes()}>"

    def summary(self) -> str:
        """The game's size and units, and what was assumed or left out, in a few lines."""
        lines = [f"{self.name}: {self._sizes()}. Cost unit: {self.cost_unit}.", *self.notes]
        lines += turn_notes(self.network)
        if not self.travel_costs.separable:
            lines.append(
                "Links delay each other, so there is no potential. The equilibrium "
                + ("is unique." if self.travel_costs.monotone else _MAY_HAVE_OTHERS)
            )
        for part, layer in zip(self.classes, self.layers, strict=False):
            bans = f"; banned from {part.banned.sum():,} of the links" if part.banned.any() else ""
            trips = layer.demand.total / part.pce
            lines.append(
                f"Class {part.name}: {trips:,.7g} trips, with a pce of {part.pce:g}{bans}."
            )
        if self.demand.within_zones:
            lines.append(f"{self.demand.within_zones:,.7g} more trips stay within a zone.")
        if self.demand.unreachable:
            lines.append(f"{self.demand.unreachable:,.7g} trips have no route and are left out.")
        return "\n".join(lines)

    def with_changes(self, changes: Changes, drop_unreachable: bool = False) -> "RoutingGame":
        """This game under these `changes`: a `Change` or a list of them, without days.

        A closure that cuts a pair off is refused, or with `drop_unreachable` leaves its trips out.
        """
        refuse_dated(listed := checked(self, changes))
        return edited(self, listed, drop_unreachable)

    def with_costs(
        self,
        function: Callable[[Floats], ArrayLike],
        jacobian: Callable[[Floats], Any] | None = None,
    ) -> "RoutingGame":
        """This game with any travel costs in place of its own. Tolls and turns stay.

        Parameters
        ----------
        function
            From the flows of all links, in input order, to their costs. None may be negative. If
            a change gives a link k times the capacity, the function gets 1/k of its flow.
        jacobian
            From the same flows to the matrix of derivatives, dense or sparse, with a row for each
            cost. By default differences are taken.

        Returns
        -------
        RoutingGame

        Examples
        --------
        >>> import routelearn as rl
        >>> game = rl.load("two-links").with_costs(lambda x: [2 * x[0] + x[1], 1 + x[1]])
        >>> rl.user_equilibrium(game).flow.round(6)
        array([0.5, 0.5])
        """
        if not callable(function) or not (jacobian is None or callable(jacobian)):
            raise InputError("Give the costs, and any Jacobian, as functions of the link flows.")
        network = self.network
        costs = LinkCosts.of_function(function, jacobian, network.links, network.describe_link)
        return replace(self, travel_costs=costs, base=None)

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
        classes = tuple(part.with_common_tolls() for part in self.classes)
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

    def _sizes(self) -> str:
        network = self.shown.network
        if network.strategies:
            return (
                f"{network.links:,} resources, {len(network.strategies.origin):,} strategies, "
                f"{len(self.demand):,} populations, a mass of {self.demand.total:,.7g}"
            )
        return (
            f"{network.nodes:,} nodes, {network.links:,} links, "
            f"{len(self.demand):,} pairs, {self.demand.total:,.7g} trips"
            + " in car equivalents"
            * any(part.pce != 1 for part in self.classes)
        )


def require_game(game: object) -> None:
    """Refuse what is not a game, such as its name."""
    if not isinstance(game, RoutingGame):
        raise InputError(f"A {type(game).__name__} is not a game; get one from load(...).")


def _as_costs(cost: LinkCosts | float, link: str) -> LinkCosts:
    return cost if isinstance(cost, LinkCosts) else polynomial(cost, place=lambda _: link)


def _rows(
    network: Network, values: Mapping[tuple[Any, Any], float], name: str
) -> tuple[Ints, Ints, list[float], Place]:
    """The `values` of pairs of links as columns, and a function that names a row."""
    pairs = list(values)
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise InputError("Give turns and interactions as {(link id, link id): value}.")
    first, second = map(network.find_links, zip(*pairs, strict=True))
    return first, second, list(values.values()), lambda row: f"{name} {pairs[row]}"
