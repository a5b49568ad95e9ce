"""Roads and trips become a game: zones find their nodes, and tolls and lengths their weights."""

from collections.abc import Hashable
from itertools import chain

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.demand import Demand
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.io.ids import KnownIds
from routelearn.io.parts import Roads, Trips
from routelearn.io.text import counted, listed, quoted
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
    toll_weight = roads.toll_weight if toll_weight is None else toll_weight
    distance_weight = roads.distance_weight if distance_weight is None else distance_weight
    tolls = _weighted(roads, roads.toll, "toll", toll_weight, "--toll-weight")
    distance = _weighted(roads, roads.length, "length", distance_weight, "--distance-weight")

    node_of = _nodes_of_zones(roads, trips)
    network = roads.network
    if through_zones is not None:
        already = (network.node_ids[node] for node in np.flatnonzero(~network.graph.through))
        closed = chain(already, node_of.values())
        network = network.with_closed_zones(() if through_zones else closed)
    try:
        demand = Demand.between(
            network,
            list(map(node_of.get, trips.origins)),
            list(map(node_of.get, trips.destinations)),
            trips.volume,
            drop_unreachable=drop_unreachable,
            place=trips.place,
        )
    except InputError as error:
        raise InputError(_explained(str(error), trips, network)) from None
    notes = (
        *roads.notes,
        *_weight_notes(roads, toll_weight, distance_weight),
        *_closure_notes(network),
        *trips.notes,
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


def _nodes_of_zones(roads: Roads, trips: Trips) -> dict[Hashable, Hashable]:
    """The node for each id in `trips`. A zone with trips must have exactly one."""
    zones = None if trips.between_nodes else roads.zones
    known = KnownIds(roads.network.node_ids if zones is None else zones)
    node_of: dict[Hashable, Hashable] = {}
    faults: dict[Hashable, str] = {}
    for zone in {*trips.origins, *trips.destinations}:
        id_ = known.find(zone)
        if id_ is None:
            faults[zone] = (
                f"is {'not an end of any link' if zones is None else 'the zone_id of no node'}. "
                "Correct it, and check that the demand belongs to this network."
            )
        elif zones is not None and len(zones[id_]) > 1:
            faults[zone] = (
                f"has the nodes {listed(zones[id_], 4)}, so it is unclear where its trips start. "
                "Give one of them the node_type centroid, or give the demand by o_node_id and "
                "d_node_id."
            )
        else:
            node_of[zone] = id_ if zones is None else zones[id_][0]
    for row in np.flatnonzero(trips.volume).tolist() if faults else ():
        for zone in (trips.origins[row], trips.destinations[row]):
            if zone in faults:
                raise InputError(f"{trips.place(row)}: zone {quoted(zone)} {faults[zone]}")
    return node_of


def _explained(message: str, trips: Trips, network: Network) -> str:
    """`message` with the file's name and, for a missing route, what routes may not use."""
    if not message.startswith(trips.source):
        message = f"{trips.source}: {message}"
    return " ".join([message, *(_closure_notes(network) if "no route" in message else ())])


def _weight_notes(roads: Roads, toll_weight: float, distance_weight: float) -> list[str]:
    notes = []
    tolled = int(np.count_nonzero(roads.toll))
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
