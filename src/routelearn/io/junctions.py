"""Tables of turns, plain or GMNS's movements, and of the links that delay each other."""

from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.coupling import Interactions
from routelearn.game.junctions import checked_turns, possible_turns
from routelearn.game.network import Network, Turns
from routelearn.io.files.reading import Reading
from routelearn.io.networks.uses import closed_to_all
from routelearn.io.parts import Roads
from routelearn.io.tables.ids import KnownIds
from routelearn.io.tables.link_rows import LINK_ID, links_named
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import SIZE, unit_named
from routelearn.numerics.arrays import Floats, Ints

_TURNS = Layout(
    "turns",
    [
        Roles("from_link to_link", "from_link|from_link_id to_link|to_link_id", "from to"),
        Roles("ib_link_id ob_link_id"),
        *map(Roles, ("penalty", "node_id", "allowed_uses")),
    ],
    needs=["from_link to_link penalty", "ib_link_id ob_link_id"],
    sheet="turns?|movements?",
)
_INTERACTIONS = Layout(
    "interactions",
    [LINK_ID, Roles("other_link_id", "other_link_id|other_link|other"), Roles("weight")],
    needs=["link_id other_link_id weight"],
    sheet="interactions?",
)


def read_turns(source: Any, roads: Roads, reading: Reading) -> tuple[Turns, list[str]]:
    """The turns on these `roads`, and what was assumed of them."""
    table, network = read_table(source, _TURNS, reading), roads.network
    if table.has("ib_link_id"):
        return _movements(table, roads)
    before, after = (links_named(network, table, role) for role in ("from_link", "to_link"))
    unit = unit_named("time", table.unit("penalty"), table.source)
    penalty = _in_cost_unit(table.numbers("penalty"), unit, table, roads)
    return checked_turns(network, before, after, penalty, table.place), table.notes("turns")


def read_interactions(
    source: Any, network: Network, reading: Reading
) -> tuple[Interactions | None, list[str]]:
    """How the links of the `network` delay each other, and what was left out of the table."""
    table = read_table(source, _INTERACTIONS, reading)
    links, others = (links_named(network, table, role) for role in ("link_id", "other_link_id"))
    found = Interactions.of(links, others, table.numbers("weight"), table.place)
    return found, table.notes("interactions")


def _movements(table: Table, roads: Roads) -> tuple[Turns, list[str]]:
    """GMNS lists what is allowed, in seconds, and may have a row for each lane of a turn."""
    network = roads.network
    before, after = _directed(network, table)
    unit = unit_named("time", table.unit("penalty"), table.source) or "second"
    penalty = non_negative("penalty", table.numbers("penalty", 0.0), table.place)
    penalty = _in_cost_unit(penalty, unit, table, roads)
    penalty[closed_to_all(table, roads.uses)] = np.inf
    has_rows = np.zeros(network.nodes, bool)
    has_rows[network.graph.head[before]] = True
    others = possible_turns(network, has_rows)
    before, after = np.r_[before, others[0]], np.r_[after, others[1]]
    penalty = np.r_[penalty, np.full(len(others[0]), np.inf)]
    rows = np.lexsort((penalty, after, before))
    rows = rows[np.r_[True, (np.diff(before[rows]) != 0) | (np.diff(after[rows]) != 0)]]
    turns = checked_turns(
        network, before[rows], after[rows], penalty[rows], lambda row: table.place(rows[row])
    )
    note = (
        f"Turns are from {table.source}: at a node that has rows there, those that are not listed "
        "are banned (see --no-turns)."
    )
    return turns, [note, *table.notes("movements")]


def _directed(network: Network, table: Table) -> tuple[Ints, Ints]:
    """The links of each movement. Of a two-way row, it is the direction that meets the node."""
    graph, found = network.graph, []
    nodes = None
    if table.has("node_id"):
        nodes = network.find_nodes(map(KnownIds(network.node_ids).find, table.ids("node_id")))
    for role, end in (("ib_link_id", graph.head), ("ob_link_id", graph.tail)):
        links = links_named(network, table, role)
        for row in np.flatnonzero(end[links] != nodes).tolist() if nodes is not None else ():
            reverse = network.link_index.get(f"{network.link_ids[links[row]]}:reverse")
            if nodes is None or reverse is None or end[reverse] != nodes[row]:
                verb = "end" if end is graph.head else "begin"
                raise InputError(
                    f"{table.place(row)}: {network.describe_link(links[row])} does not {verb} at "
                    f"node {table.texts('node_id')[row]}, so there is no such turn."
                )
            links[row] = reverse
        found.append(links)
    return found[0], found[1]


def _in_cost_unit(penalty: Floats, unit: str | None, table: Table, roads: Roads) -> Floats:
    if unit is None or not penalty[np.isfinite(penalty)].any():
        return penalty
    if roads.cost_unit not in SIZE:
        raise InputError(
            f"The penalties of {table.source} are in {unit}s, but the unit of the network's costs "
            "is not known. Give it with --time-unit."
        )
    return penalty * (SIZE[unit] / SIZE[roads.cost_unit])
