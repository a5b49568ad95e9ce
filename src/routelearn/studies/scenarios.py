"""`compare`: a scenario's rest point and critical rate, beside those of its base."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.equilibrium.solve import Equilibrium, equilibrium_at
from routelearn.errors import InputError
from routelearn.game.changes import Changes
from routelearn.game.game import RoutingGame
from routelearn.game.labels import route_set_label
from routelearn.game.network import Network
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.stability import Stability, described, linearised
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.digits import plain
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.interrupts import interruptible

# Smaller differences, as parts of the largest flow or of a trip's cost, are the solver's error.
_SAME_FLOW, _SAME_COST = 1e-6, 1e-7


class Side(NamedTuple):
    """The base or the scenario.

    Attributes
    ----------
    model, equilibrium, stability
        The model, the flows and costs where its travellers rest, and what `stability` finds.
    """

    model: Model
    equilibrium: Equilibrium
    stability: Stability

    @property
    def game(self) -> RoutingGame:
        """The game, without the toll scheme."""
        return self.model.game.shown

    @property
    def total_cost(self) -> float:
        """Σ flow × travel cost, without tolls."""
        return self.equilibrium.total_cost

    @property
    def critical_rate(self) -> float | None:
        """That of `stability`."""
        return self.stability.critical_rate


class LinkDifference(NamedTuple):
    """One link in the base and in the scenario.

    Attributes
    ----------
    link_id, from_node, to_node
        The link, in the scenario's ids.
    base_flow, scenario_flow, flow_change, base_cost, scenario_cost
        Where it is closed or does not exist, it has no flow and an infinite cost.
    """

    link_id: Hashable
    from_node: Hashable
    to_node: Hashable
    base_flow: float
    scenario_flow: float
    flow_change: float
    base_cost: float
    scenario_cost: float


class PairDifference(NamedTuple):
    """One pair that travels in both the base and the scenario.

    Attributes
    ----------
    origin, destination, user_class
        The pair, in your ids, and its class if the game has several.
    trips, base_cost, scenario_cost
        Its trips in the scenario, and what its cheapest route costs, with tolls.
    extra_cost
        Trips × the difference. It is negative for a pair that gains.
    """

    origin: Hashable
    destination: Hashable
    user_class: str | None
    trips: float
    base_cost: float
    scenario_cost: float
    extra_cost: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    base, scenario
        See `Side`.
    rate
        The rate of both rest points, or None if they are the same at all.
    network
        The scenario's links, and after them any that only the base has.
    columns
        For each of those: the five figures of a `LinkDifference`, under their names.
    losers, winners
        The 100 pairs that lose most and that gain most, in all: see `PairDifference`.
    losing, gaining
        How many pairs lose, and how many gain.
    changed
        The positions of the links that the scenario closes, adds, or gives another cost.
    """

    base: Side
    scenario: Side
    rate: float | None
    network: Network = field(repr=False)
    columns: dict[str, Floats] = field(repr=False)
    losers: list[PairDifference] = field(repr=False)
    winners: list[PairDifference] = field(repr=False)
    losing: int
    gaining: int
    changed: Ints = field(repr=False)

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def links(self, most: int | None = None) -> list[LinkDifference]:
        """The `most` links whose flow changes most."""
        network, size = self.network, np.abs(self.columns["flow_change"])
        return [
            LinkDifference(
                network.link_ids[link],
                *network.ends(link),
                *(float(column[link]) for column in self.columns.values()),
            )
            for link in np.argsort(-size, kind="stable")[:most]
            if size[link] > _SAME_FLOW * self.columns["base_flow"].max()
        ]

    def scenario_lines(self) -> list[str]:
        """What the scenario's summary says beyond the base's."""
        known = self.base.game.summary().splitlines()
        sizes, *notes = self.scenario.game.summary().splitlines()
        return [f"Scenario {sizes}"] * (sizes not in known) + [n for n in notes if n not in known]

    def sentences(self) -> list[str]:
        """The findings in plain words."""
        base, new, unit = self.base, self.scenario, self.base.game.cost_unit
        changed = ", ".join(map(self.network.describe_link, self.changed[:4].tolist()))
        changed += f", and {len(self.changed) - 4:,} more" * (len(self.changed) > 4)
        lines = [f"The scenario changes {changed}."] * bool(changed)
        lines += [f"Total travel cost, in trip-{unit}s: {_moved(base.total_cost, new.total_cost)}."]
        trips = base.game.demand.total, new.game.demand.total
        if abs(trips[1] - trips[0]) > 1e-9 * trips[0]:
            means = _moved(base.total_cost / trips[0], new.total_cost / trips[1], 4)
            lines.append(f"The trips differ: {_moved(*trips)}. The mean trip costs {means}.")
        rates = _moved(base.critical_rate, new.critical_rate, 4)
        lines.append(f"The critical rate, per {unit}: {rates}.")
        if self.rate:
            lines.append(
                f"Flows and costs are those at rest at the rate {self.rate:.4g}, on "
                f"{route_set_label(new.equilibrium.route_set)}."
            )
        links = [
            f"{link.from_node} → {link.to_node} (link {link.link_id}, "
            f"{plain(link.flow_change, 4, '+')})"
            for link in self.links(4)
        ]
        lines.append(f"Flow changes most on {', '.join(links)}." if links else "No flow changes.")
        lines.append(f"Pairs of zones that lose: {self.losing:,}. That gain: {self.gaining:,}.")
        for verb, pairs in (("lose", self.losers), ("gain", self.winners)):
            named = [
                f"from {pair.origin} to {pair.destination}"
                f"{f' by {pair.user_class}' * bool(pair.user_class)} "
                f"({plain(pair.extra_cost, 4, '+')}; "
                f"{pair.scenario_cost - pair.base_cost:+.3g} a trip)"
                for pair in pairs[:3]
            ]
            if named:
                lines.append(f"The pairs that {verb} most, in {unit}s: {', '.join(named)}.")
        return lines


@interruptible()
def compare(
    base: RoutingGame | Model,
    scenario: RoutingGame | Changes,
    rule: Learners = None,
    *,
    rate: float | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Compare a scenario with its base. `write_comparison` turns the answer into a page.

    Parameters
    ----------
    base, rule, **options
        As for `stability`.
    scenario
        A list of `Change` without days, or another game. Its links are matched with the base's by
        their ends, and parallel ones by their ids.
    rate
        The travellers' rate, if their rest point depends on it. By default the base's critical one.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.compare(rl.load("braess"), [rl.Change("close", 5)])
    >>> round(found.base.total_cost), round(found.scenario.total_cost)
    (300000, 260000)
    """
    linear = linearised(Model.of(base, rule, **options), rate)
    base, model = linear.model.game.shown, linear.model
    if not isinstance(scenario, RoutingGame):
        scenario = base.with_changes(scenario, model.drop_unreachable)
    if base.cost_unit != scenario.cost_unit:
        raise InputError(
            f"The base's costs are in {base.cost_unit}s, but the scenario's in "
            f"{scenario.cost_unit}s. Give both in one unit."
        )
    network, positions = _united(base.network, scenario.network)
    changed = Linearisation(RestPoints(model.replace(scenario), near=model.tolled))
    rate = linear.resting_rate(rate)
    sides = [_side(solver, rate) for solver in (linear, changed)]
    flows, costs = (
        [
            np.r_[getattr(side.equilibrium, name), absent][places]
            for side, places in zip(sides, positions, strict=True)
        ]
        for name, absent in (("flow", 0.0), ("cost", np.inf))
    )
    figures = *flows, flows[1] - flows[0], *costs
    columns = dict(zip(LinkDifference._fields[3:], figures, strict=True))
    pairs = _pairs(sides[0], sides[1])
    return Comparison(
        sides[0], sides[1], rate, network, columns, *pairs, _changed(base, scenario, positions)
    )


def _changed(base: RoutingGame, new: RoutingGame, positions: list[Ints]) -> Ints:
    """The links whose costs differ when all carry the same flow."""
    flow, costs = base.demand.total / base.network.links, []
    for game, places in zip((base, new), positions, strict=True):
        cost = game.costs(np.full(game.network.links, flow))
        costs.append(np.r_[np.where(game.network.blocked, np.inf, cost), np.inf][places])
    return np.flatnonzero(~np.isclose(costs[0], costs[1], rtol=1e-14, atol=0))


def _side(linear: Linearisation, rate: float | None) -> Side:
    model, wardrop = linear.model, linear.rests.equilibrium
    class_flows = linear.class_flows_at_rest(rate or 1.0)
    rest = equilibrium_at(model.tolled, class_flows, wardrop.relative_gap, wardrop.solve_seconds)
    total, route_set = model.game.total_cost(class_flows), model.choice_sets.description
    rest = replace(rest, total_cost=total, route_set=route_set).shown_in(model.game)
    return Side(model, rest, described(linear))


def _united(base: Network, new: Network) -> tuple[Network, list[Ints]]:
    """The links of both, and where each lies in the `base` and in the `new` network, or -1."""
    if (base.link_ids, base.node_ids) == (new.link_ids, new.node_ids) and all(
        map(np.array_equal, base.graph[:2], new.graph[:2])
    ):
        return new, [np.arange(new.links)] * 2
    if set(base.node_ids).isdisjoint(new.node_ids):
        raise InputError("The two networks have no node in common. Give them the same node ids.")
    # Ids that are only row numbers shift when a link is added, so the ends decide.
    between: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for link in range(base.links):
        between[base.ends(link)][base.link_ids[link]] = link
    ends = [new.ends(link) for link in range(new.links)]
    keys = zip(ends, new.link_ids, strict=True)
    renumbered = any(id_ in base.link_index and id_ not in between[pair] for pair, id_ in keys)
    match = np.full(new.links, -1)
    for link in range(0 if renumbered else new.links):
        match[link] = between[ends[link]].pop(new.link_ids[link], -1)
    for link in np.flatnonzero(match < 0).tolist():
        if rivals := between[ends[link]]:
            match[link] = rivals.pop(next(iter(rivals)))
    gone = np.setdiff1d(np.arange(base.links), match)
    ids = [base.link_ids[link] for link in gone]
    places: dict[Any, Any] = {}
    for side in (side for side in (base, new) if side.coordinates is not None):
        places |= zip(side.node_ids, side.coordinates, strict=True)  # type: ignore[arg-type]
    network = Network(
        *zip(*ends, *map(base.ends, gone), strict=True),
        link_ids=[
            *new.link_ids,
            *(f"{id_} (base)" if id_ in new.link_index else id_ for id_ in ids),
        ],
        coordinates=places,
        crs=new.crs or base.crs,
    ).with_rows(new.rows)
    return network, [np.r_[match, gone], np.r_[np.arange(new.links), np.full(len(gone), -1)]]


def _pairs(
    base: Side, new: Side, most: int = 100
) -> tuple[list[PairDifference], list[PairDifference], int, int]:
    """The pairs that lose most, those that gain most, and how many lose and gain."""
    found, network, losing, gaining = [], new.game.network, 0, 0
    earlier = dict(zip(base.game.class_names, base.model.tolled.layers, strict=True))
    moved = network.find_nodes(base.game.network.node_ids).astype(np.int64)
    for name, layer in zip(new.game.class_names, new.model.tolled.layers, strict=True):
        if name not in earlier:
            continue
        old, demand = earlier[name].demand, layer.demand
        start, end = moved[old.origin], moved[old.destination]
        keys = np.where((start < 0) | (end < 0), -1, start * network.nodes + end)
        origin, destination = demand.origin, demand.destination
        scenario_keys = origin.astype(np.int64) * network.nodes + destination
        _, rows, old_rows = np.intersect1d(scenario_keys, keys, return_indices=True)
        before, after = (
            shortest_costs(game, game.costs(side.equilibrium.compiled.flow))[kept]
            for game, side, kept in ((earlier[name], base, old_rows), (layer, new, rows))
        )
        trips = demand.volume[rows]
        extra = trips * (after - before) * (np.abs(after - before) > _SAME_COST * before)
        losing, gaining = losing + int((extra > 0).sum()), gaining + int((extra < 0).sum())
        order = np.argsort(extra, kind="stable")
        for n in np.union1d(order[:most], order[-most:]):
            ids = (network.node_ids[end[rows[n]]] for end in (origin, destination))
            figures = (float(values[n]) for values in (trips, before, after, extra))
            found.append(PairDifference(*ids, name, *figures))  # type: ignore[call-arg]
    found.sort(key=lambda pair: -abs(pair.extra_cost))
    losers, winners = ([p for p in found if sign * p.extra_cost > 0][:most] for sign in (1, -1))
    return losers, winners, losing, gaining


def _moved(before: float | None, after: float | None, digits: int = 7) -> str:
    first, second = ("none" if value is None else plain(value, digits) for value in (before, after))
    by = f" ({after / before - 1:+z.2%})" if before and after is not None else ""
    return f"{first} in the base, {second} in the scenario{by}"
