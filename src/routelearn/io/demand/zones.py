"""Where each zone's trips enter and leave the network."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from routelearn.errors import InputError
from routelearn.game.costs import LinkCosts
from routelearn.game.delay_functions import polynomial
from routelearn.game.network import Network
from routelearn.io.parts import Roads, Trips
from routelearn.io.tables.ids import KnownIds
from routelearn.io.wording import counted, listed, quoted

NodeOf = dict[Hashable, Hashable]


class Centroid(str):
    """The id of a node that we added for a zone. A route through it would jump across the zone."""

    __slots__ = ()


def closed_zones(network: Network) -> list[Hashable]:
    """The nodes that carry no through traffic."""
    return [network.node_ids[node] for node in np.flatnonzero(~network.graph.through)]


def attach_zones(roads: Roads, tables: Sequence[Trips], drop: bool) -> tuple[Roads, list[NodeOf]]:
    """`roads` with a centroid for each zone of many nodes, and the nodes of each table's ids.

    With `drop`, a zone that no link touches is let through, for its trips to be left out.
    """
    found = [_nodes_of(roads, trips, drop) for trips in tables]
    members = {centroid: nodes for _, nodes_of in found for centroid, nodes in nodes_of.items()}
    if members:
        roads = _with_connectors(roads, {c: members[c] for c in sorted(members, key=_by_number)})
    return roads, [node_of for node_of, _ in found]


def _nodes_of(
    roads: Roads, trips: Trips, drop: bool
) -> tuple[NodeOf, dict[Hashable, list[Hashable]]]:
    """The node for each id in `trips`, and the members of each centroid that they need."""
    zones = None if trips.between_nodes else roads.zones
    known = KnownIds(roads.network.node_ids if zones is None else zones)
    closed = set(closed_zones(roads.network))
    node_of: dict[Hashable, Hashable] = {}
    members: dict[Hashable, list[Hashable]] = {}
    faults: dict[Hashable, str] = {}
    for zone in {*trips.origins, *trips.destinations, *trips.zones}:
        id_ = known.find(zone)
        if id_ is None and zones is None:
            node_of[zone] = zone
            if drop:
                continue
        if id_ is None:
            faults[zone] = (
                f"is {'not an end of any link' if zones is None else 'the zone_id of no node'}. "
                "Correct it, and check that the demand belongs to this network."
                + " Or leave its trips out with --drop-unreachable."
                * (zones is None)
            )
            continue
        nodes = [id_] if zones is None else zones[id_]
        linked = [node for node in nodes if node in roads.network.node_index]
        if len(linked) < 2:
            node_of[zone] = (linked or nodes)[0]
        elif closed.isdisjoint(linked):
            node_of[zone] = Centroid(f"zone:{id_}")
            members[node_of[zone]] = linked
        else:
            faults[zone] = (
                f"has the centroids {listed(linked, 4)}, so it is unclear where its trips start. "
                "Leave it one, or give the demand by o_node_id and d_node_id."
            )
    if faults or members:
        rows = np.flatnonzero(trips.volume).tolist()
        used = {zone: row for row in rows[::-1] for zone in trips.pair(row)}
        for zone in sorted(used.keys() & faults.keys(), key=used.__getitem__)[:1]:
            raise InputError(f"{trips.place(used[zone])}: zone {quoted(zone)} {faults[zone]}")
        members = {c: members[c] for c in {node_of[zone] for zone in used} & members.keys()}
    return node_of, members


def _by_number(centroid: Hashable) -> tuple[int, str]:
    return len(str(centroid)), str(centroid)


def _with_connectors(roads: Roads, members: Mapping[Hashable, Sequence[Hashable]]) -> Roads:
    """`roads` with a free link each way between every centroid and each node of its zone."""
    old = roads.network
    if taken := members.keys() & old.node_index.keys():
        raise InputError(f"The node id {listed(taken, 1)} is kept for that zone. Rename the node.")
    added = [
        ends
        for centroid, nodes in members.items()
        for node in nodes
        for ends in ((centroid, node), (node, centroid))
    ]
    places = {}
    if old.coordinates is not None:
        places = dict(zip(old.node_ids, old.coordinates.tolist(), strict=True))
        for centroid, nodes in members.items():
            places[centroid] = old.coordinates[old.find_nodes(nodes)].mean(axis=0).tolist()
    tails, heads = zip(*map(old.ends, range(old.links)), *added, strict=True)
    zeros = np.zeros(len(added))
    network = Network(
        tails,
        heads,
        link_ids=[*old.link_ids, *(f"{tail}>{head}" for tail, head in added)],
        closed_zones=[*closed_zones(old), *members],
        blocked=np.r_[old.blocked, zeros.astype(bool)],
        coordinates=places,
        crs=old.crs,
    ).with_rows(old.rows)
    note = (
        f"Zones of several nodes: {len(members):,}. Their trips start and end at whichever of "
        f"these is cheapest, by way of {counted(len(added), 'free connector')} to nodes zone:ID."
    )
    return replace(
        roads,
        network=network,
        costs=LinkCosts.joined([roads.costs, polynomial(zeros)]),
        length=np.r_[roads.length, zeros],
        toll=None if roads.toll is None else np.r_[roads.toll, zeros],
        notes=[*roads.notes, note],
    )
