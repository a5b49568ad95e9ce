"""The tables of an AequilibraE project that say who may use its links, and how they may turn."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.junctions import checked_turns, possible_turns
from routelearn.io.files.reading import Reading
from routelearn.io.networks.uses import Uses, closed_to_all
from routelearn.io.parts import Roads
from routelearn.io.tables.read import NoRows, part_named, read_table
from routelearn.io.tables.roles import Layout, Roles

_MODES = Layout("classes", [Roles("mode_id"), Roles("mode_name")], needs=["mode_id mode_name"])
_NODES = "from_node", "via_node", "to_node"
_TURNS = Layout(
    "turns",
    [*map(Roles, (*_NODES, "penalty")), Roles("allowed_uses", "modes")],
    needs=[" ".join(_NODES)],
)


def uses_in(project: Path, reading: Reading) -> Uses:
    """The mode for each letter."""
    table = read_table(f"{project}#modes", _MODES, reading)
    names = [name.lower() for name in table.texts("mode_name")]
    letters = dict(zip(table.texts("mode_id"), names, strict=True))
    return Uses(defined=frozenset(names), modes=letters)


def with_restrictions(roads: Roads, project: Path, reading: Reading) -> Roads:
    """The `roads` with the project's turns, which name three nodes. An empty penalty is a ban."""
    try:
        if not (source := part_named(project, "turn_restrictions")):
            return roads
        table, network = read_table(source, _TURNS, reading), roads.network
    except NoRows:
        return roads
    applies, penalty = ~closed_to_all(table, roads.uses), table.numbers("penalty", np.inf)
    rows = {
        nodes: row
        for row, nodes in enumerate(zip(*map(table.ids, _NODES), strict=True))
        if applies[row]
    }
    if len(rows) < applies.sum():
        raise InputError(f"{table.source} has a turn twice for the same vehicles. Keep one row.")
    before, after = possible_turns(network, np.ones(network.nodes, bool))
    turns = zip(map(network.ends, before), map(network.ends, after), strict=True)
    row = np.array([rows.get((*into, out[1]), -1) for into, out in turns])
    for lost in np.setdiff1d(list(rows.values()), row)[:1]:
        raise InputError(f"{table.place(int(lost))}: no links make this turn. Correct its nodes.")
    before, after, row = (values[row >= 0] for values in (before, after, row))
    found = checked_turns(network, before, after, penalty[row], lambda n: table.place(row[n]))
    return replace(roads, turns=found, notes=[*roads.notes, f"Turns are from {table.source}."])
