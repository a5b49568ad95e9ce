"""Roads and trips become a game: zones find their nodes, and tolls and lengths their weights."""

from itertools import chain

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.demand import Demand, Unreachable, loss_advice
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.io.demand.zones import Centroid, attach_zones, closed_zones
from routelearn.io.parts import Roads, Trips
from routelearn.io.wording import counted
from routelearn.numerics.arrays import Floats


def assemble(
    roads: Roads,
    trips: Trips,
    *,
    toll_weight: float | None,
    distance_weight: float | None,
    through_zones: bool | None,
    drop_unreachable: bool,
) -> RoutingGame:
    """The game of `trips` on `roads`. An option that is None leaves the choice to the files."""
    roads, node_of = attach_zones(roads, trips)
    if toll_weight is not None:
        non_negative("weight", toll_weight, lambda _: "--toll-weight")
    if toll_weight and roads.toll is None:
        raise InputError(f"--toll-weight has no effect: {roads.name} has no tolls. Leave it out.")
    toll = np.zeros(roads.network.links) if roads.toll is None else roads.toll
    toll_weight = roads.toll_weight if toll_weight is None else toll_weight
    distance_weight = roads.distance_weight if distance_weight is None else distance_weight
    tolls = _weighted(roads, toll, "toll", toll_weight, "--toll-weight")
    distance = _weighted(roads, roads.length, "length", distance_weight, "--distance-weight")

    network = roads.network
    if through_zones:
        added = [zone for zone in closed_zones(network) if isinstance(zone, Centroid)]
        network = network.with_closed_zones(added)
    elif through_zones is not None:
        zones = chain(closed_zones(network), node_of.values())
        network = network.with_closed_zones([z for z in zones if z in network.node_index])
    ends = trips.origins, trips.destinations
    if any(zone != node for zone, node in node_of.items()):
        ends = list(map(node_of.get, ends[0])), list(map(node_of.get, ends[1]))
    try:
        demand = Demand.between(
            network,
            *ends,
            trips.volume,
            drop_unreachable=drop_unreachable,
            place=trips.place,
            source=trips.source,
        )
    except Unreachable as error:
        raise Unreachable(" ".join([str(error), *_closure_notes(network)])) from None
    notes = (
        *roads.notes,
        *_weight_notes(toll, toll_weight, distance_weight),
        *_closure_notes(network),
        *trips.notes,
        *loss_advice(demand.unreachable, demand.total),
    )
    return RoutingGame(
        network, roads.costs.plus(distance), demand, tolls, roads.name, roads.cost_unit, notes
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


def _weight_notes(toll: Floats, toll_weight: float, distance_weight: float) -> list[str]:
    notes = []
    tolled = int(np.count_nonzero(toll))
    if distance_weight or (toll_weight and tolled):
        notes.append(f"Cost is time + {toll_weight:g} × toll + {distance_weight:g} × length.")
    if tolled and not toll_weight:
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
