"""Roads and trips become a game: zones find their nodes, and tolls and lengths their weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.classes import ClassPart, UserClass, pair_keys, summed
from routelearn.game.demand import Demand, Unreachable, loss_advice
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Network
from routelearn.io.classes import banned_links
from routelearn.io.demand.zones import Centroid, NodeOf, attach_zones, closed_zones
from routelearn.io.parts import Roads, Trips
from routelearn.io.wording import counted
from routelearn.numerics.arrays import Floats, resized

_Weights = tuple[str, float, float]
"""Whose they are, in words, and the weights of toll and distance."""


def assemble(
    roads: Roads,
    trips: Sequence[Trips],
    classes: Sequence[UserClass],
    *,
    toll_weight: float | None,
    distance_weight: float | None,
    through_zones: bool | None,
    drop_unreachable: bool,
) -> RoutingGame:
    """The game on `roads`, with the `trips` of each of the `classes`, or of everybody.

    An option that is None leaves the choice to the files.
    """
    roads, nodes_of = attach_zones(roads, trips, drop_unreachable)
    roads, classes = _with_stated_weights(roads, trips, classes, toll_weight, distance_weight)
    if toll_weight is not None:
        non_negative("weight", toll_weight, lambda _: "--toll-weight")
    if toll_weight and roads.toll is None:
        raise InputError(f"--toll-weight has no effect: {roads.name} has no tolls. Leave it out.")
    toll = np.zeros(roads.network.links) if roads.toll is None else roads.toll
    toll_weight = roads.toll_weight if toll_weight is None else toll_weight
    distance_weight = roads.distance_weight if distance_weight is None else distance_weight
    tolls = _weighted(roads, toll, "toll", toll_weight, "--toll-weight")
    distance = _weighted(roads, roads.length, "length", distance_weight, "--distance-weight")

    # The centroid of a zone without trips was never added.
    named = (node for nodes in nodes_of for node in nodes.values() if type(node) is not Centroid)
    network = roads.network.with_turns(roads.turns).with_zones(named)
    if through_zones:
        added = [zone for zone in closed_zones(network) if isinstance(zone, Centroid)]
        network = network.with_closed_zones(added)
    elif through_zones is not None:
        zones = chain(closed_zones(network), *(nodes.values() for nodes in nodes_of))
        network = network.with_closed_zones([z for z in zones if z in network.node_index])
    if classes:
        closed = (roads.closed_to.get(part.name, np.zeros(0, bool)) for part in classes)
        bans = [
            banned_links(part, network) | resized(own, network.links)
            for part, own in zip(classes, closed, strict=True)
        ]
        demands = [
            _class_demand(user_class, network.with_blocked(banned), *given, drop_unreachable)
            for user_class, banned, *given in zip(classes, bans, trips, nodes_of, strict=True)
        ]
        work = sum(len(demand.pairs.origins) for demand in demands) * network.links
        require_within_limit("origins × links", work, "Merge zones or classes.")
        demand, fractions = summed(demands)
        distances = [_class_distance(part, roads, distance) for part in classes]
        distance = np.min(distances, axis=0)
        parts = tuple(
            ClassPart(
                user_class.name,
                float(user_class.pce),
                pair_keys(demands[n]),
                fractions[n],
                bans[n],
                distances[n] - distance,
                *_class_tolls(user_class, roads, toll, toll_weight),
            )
            for n, user_class in enumerate(classes)
        )
    else:
        demand, parts = _demand(network, trips[0], nodes_of[0], drop_unreachable), ()
    weights = [_weights(part, toll_weight, distance_weight) for part in classes]
    notes = (
        *roads.notes,
        *_weight_notes(toll, weights or [("", toll_weight, distance_weight)]),
        *_closure_notes(network),
        *dict.fromkeys(note for table in trips for note in table.notes),
        *loss_advice(demand.unreachable, demand.total),
    )
    costs = replace(roads.costs.plus(distance), coupling=roads.interactions or roads.costs.coupling)
    return RoutingGame(network, costs, demand, tolls, roads.name, roads.cost_unit, notes, parts)


def _with_stated_weights(
    roads: Roads,
    trips: Sequence[Trips],
    classes: Sequence[UserClass],
    toll_weight: float | None,
    distance_weight: float | None,
) -> tuple[Roads, list[UserClass]]:
    """A file of trips may state its travellers' weights. What the user says comes first."""

    def stated(table: Trips, user_class: UserClass | None = None) -> dict[str, Any]:
        options = {"toll_weight": toll_weight, "distance_weight": distance_weight}
        return {
            name: getattr(table, name)
            for name, option in options.items()
            if option is None is getattr(user_class, name, None)
            and getattr(table, name) is not None
        }

    if not classes:
        return replace(roads, **stated(trips[0])), []
    return roads, [
        replace(own, **stated(table, own)) for own, table in zip(classes, trips, strict=True)
    ]


def _demand(network: Network, trips: Trips, node_of: NodeOf, drop_unreachable: bool) -> Demand:
    ends = trips.origins, trips.destinations
    if any(zone != node for zone, node in node_of.items()):
        ends = list(map(node_of.get, ends[0])), list(map(node_of.get, ends[1]))
    try:
        return Demand.between(
            network,
            *ends,
            trips.volume,
            drop_unreachable=drop_unreachable,
            place=trips.place,
            source=trips.source,
        )
    except Unreachable as error:
        raise Unreachable(" ".join([str(error), *_closure_notes(network)])) from None


def _class_demand(user_class: UserClass, network: Network, *given: Any) -> Demand:
    """In car equivalents."""
    try:
        return _demand(network, *given).scaled(user_class.share * user_class.pce)
    except Unreachable as error:
        cause = str(error).replace("for want of", "by a ban or for want of")
        raise Unreachable(f"{user_class.where} cannot make all its trips. {cause}") from None


def _class_distance(user_class: UserClass, roads: Roads, usual: Floats) -> Floats:
    if user_class.distance_weight is None:
        return usual
    option = f"the distance_weight of the class {user_class.name}"
    return _weighted(roads, roads.length, "length", user_class.distance_weight, option)


def _class_tolls(
    user_class: UserClass, roads: Roads, toll: Floats, usual: float
) -> tuple[Floats, float]:
    """The class's `ClassPart.tolls` and `toll_factor`. The game's tolls have the `usual` weight."""
    weight = usual if user_class.toll_weight is None else user_class.toll_weight
    own = resized(roads.tolls_of.get(user_class.name, np.zeros(0)), len(toll))
    weighted = _weighted(roads, own if usual else own + toll, "toll", weight, user_class.where)
    return weighted, 1.0 if user_class.toll_weight is None else weight / (usual or 1.0)


def _weights(user_class: UserClass, toll_weight: float, distance_weight: float) -> _Weights:
    return (
        f" for the class {user_class.name}",
        toll_weight if user_class.toll_weight is None else user_class.toll_weight,
        distance_weight if user_class.distance_weight is None else user_class.distance_weight,
    )


def _weighted(roads: Roads, column: Floats, name: str, weight: float, option: str) -> Floats:
    non_negative("weight", weight, lambda _: option)
    if weight == 0:
        return np.zeros(len(column))
    column = np.where(roads.network.blocked, 0.0, column)
    for row in np.flatnonzero(np.isnan(column))[:1]:
        raise InputError(f"{roads.place(row)} has no {name}. Add it, or leave out {option}.")
    with np.errstate(over="ignore"):
        weighted = weight * non_negative(name, column, roads.place)
    return non_negative(f"weighted {name}", weighted, roads.place)


def _weight_notes(toll: Floats, weights: Sequence[_Weights]) -> list[str]:
    tolled = int(np.count_nonzero(toll))
    notes = [
        f"Cost{whose} is time + {toll_weight:g} × toll + {distance_weight:g} × length."
        for whose, toll_weight, distance_weight in weights
        if distance_weight or (toll_weight and tolled)
    ]
    if tolled and not any(toll_weight for _, toll_weight, _ in weights):
        notes.append(
            f"The tolls on {counted(tolled, 'link')} are not counted; --toll-weight gives the "
            "cost of one unit of toll."
        )
    return notes


def _closure_notes(network: Network) -> list[str]:
    notes = []
    if closed := int(np.count_nonzero(~network.graph.through)):
        notes.append(f"Closed to through traffic: {counted(closed, 'zone')} (see --through-zones).")
    if (blocked := np.flatnonzero(network.blocked)).size:
        notes.append(
            "Blocked, for want of capacity, a finite time or access by car: "
            f"{counted(blocked.size, 'link')}, the first being {network.describe_link(blocked[0])}."
        )
    return notes
