"""A table of links, plain or GMNS, with the tables of nodes and settings that go with it."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.costs import LinkCosts
from routelearn.game.network import Network
from routelearn.io.folders import TABLE_ENDING, beside, network_name
from routelearn.io.geojson import crs_named
from routelearn.io.ids import require_unique
from routelearn.io.lengths import UnitClues
from routelearn.io.link_costs import CAPACITY, LENGTH, SPEED, TIME, read_costs
from routelearn.io.link_rows import FROM_NODE, LINK_ID, TO_NODE
from routelearn.io.node_table import Nodes, read_nodes
from routelearn.io.parts import Roads
from routelearn.io.table import TOTALS, Table, has_columns, read_table
from routelearn.io.text import counted, listed, quoted
from routelearn.io.units import Units, unit_named
from routelearn.numerics.arrays import Bools

_FROM = (*FROM_NODE, "start_node", "start", "origin")
_TO = (*TO_NODE, "end_node", "end", "destination")
_SETTINGS = ("long_length", "speed", "crs", "dataset_name")


def read_link_table(source: Any, node_source: Any, chosen: Units) -> Roads:
    """Read a CSV file or a DataFrame of links. The column from_node_id marks it as GMNS."""
    table = read_table(
        source,
        "links",
        lambda header: has_columns(header, _FROM, _TO),
        "the columns from_node and to_node",
    )
    gmns = table.has(["from_node_id"])
    name, stated, crs = "network", Units(), None
    if isinstance(source, Path):
        name = network_name(source)
        if node_source is None:
            node_source = next(iter(beside(source, f"nodes?{TABLE_ENDING}")), None)
        if gmns and (settings := beside(source, f"config{TABLE_ENDING}")):
            stated, crs = _read_settings(settings[0])
    labels = table.columns[0]
    if labels[-1].lower() in TOTALS and labels.count(labels[-1]) == 1:
        raise InputError(f"{table.place(len(table) - 1)}: a row of totals is no link. Remove it.")
    if gmns:
        table = table.with_empty("NaN", but=(TIME, LENGTH, SPEED, CAPACITY))
    tails, heads = table.ids(_FROM), table.ids(_TO)
    if node_source is None:
        nodes = Nodes()
        _require_one_spelling(table, tails, heads)
    else:
        nodes = read_nodes(node_source, crs)
        _require_listed(table, tails, heads, nodes)
    return roads_of(table, tails, heads, nodes, name, chosen, stated, gmns=gmns)


def roads_of(
    table: Table,
    tails: Sequence[Hashable],
    heads: Sequence[Hashable],
    nodes: Nodes,
    name: str,
    chosen: Units,
    stated: Units,
    *,
    gmns: bool,
) -> Roads:
    """The roads in `table`. A two-way row gives a second link, right after the first."""
    nowhere = (np.nan, np.nan)
    ends = np.array(
        [[nodes.coordinates.get(node, nowhere) for node in end] for end in (tails, heads)]
    ).swapaxes(0, 1)
    read = read_costs(table, UnitClues(chosen, stated, ends, nodes.crs), gmns=gmns)
    length, toll = table.numbers(LENGTH, np.nan), table.numbers(["toll", "vdf_toll"], 0.0)
    ids = table.ids(LINK_ID) if table.has(LINK_ID) else range(1, len(table) + 1)
    require_unique(ids, "link id", table.place)

    two_way = _two_way(table, tails, heads)
    rows = np.repeat(np.arange(len(table)), 1 + two_way)
    links = [
        (f"{ids[row]}:reverse", heads[row], tails[row])
        if back
        else (ids[row], tails[row], heads[row])
        for row, back in zip(rows.tolist(), np.r_[False, np.diff(rows) == 0], strict=True)
    ]
    link_ids, from_node, to_node = zip(*links, strict=True)
    network = Network(
        from_node,
        to_node,
        link_ids=link_ids,
        closed_zones=nodes.centroids,
        blocked=read.blocked[rows],
        coordinates=nodes.coordinates,
        crs=nodes.crs,
    )
    notes = [*read.notes, *nodes.notes]
    if two_way.any():
        notes.append(
            f"Two-way: {counted(int(two_way.sum()), 'row')}. Each gives a link in both "
            "directions, with the whole capacity in each."
        )
    if not gmns and (unused := table.unused()):
        notes.append(f"Columns not used: {listed(unused)}.")
    return Roads(
        name=name,
        network=network,
        costs=LinkCosts(*(array[rows] for array in read.costs.table)),
        cost_unit=read.cost_unit,
        place=lambda link: table.place(rows[link]),
        length=length[rows],
        toll=toll[rows],
        # GMNS tolls are money, whose worth in time only the user knows.
        toll_weight=0.0 if gmns else 1.0,
        zones=nodes.zones,
        notes=notes,
    )


def _read_settings(path: Path) -> tuple[Units, str | None]:
    """The units and the coordinate reference system in a GMNS config.csv."""
    table = read_table(
        path, "links", lambda header: has_columns(header, _SETTINGS), "long_length and speed"
    ).with_empty("NaN")
    if len(table) > 1:
        raise InputError(f"{table.place(1)}: a config file has one row of values. Remove the rest.")
    length, speed, crs = (table.cells([name])[0] for name in _SETTINGS[:3])
    units = Units(
        length=unit_named("length", length, table.place(0)),
        speed=unit_named("speed", speed, table.place(0)),
    )
    return units, crs_named(crs)


def _two_way(table: Table, tails: Sequence[Hashable], heads: Sequence[Hashable]) -> Bools:
    one_way = table.flags(["directed", "one_way"])
    one_way = np.where(np.isnan(one_way), 1 - table.flags(["two_way", "bidirectional"]), one_way)
    # GMNS's dir_flag is about geometry, but some tools mark a two-way link with 0 or 2 there.
    flag = table.numbers(["dir_flag"], np.nan)
    doubtful = np.flatnonzero(np.isnan(one_way) & ((flag == 0) | (flag == 2)))
    listed_ends = set(zip(tails, heads, strict=True)) if doubtful.size else set()
    for row in doubtful.tolist():
        if (heads[row], tails[row]) not in listed_ends:
            raise InputError(
                f"{table.place(row)}: dir_flag is {flag[row]:g}, which may or may not mean a "
                "two-way link. Add a column 'directed' with true or false."
            )
    return one_way == 0


def _require_listed(
    table: Table, tails: Sequence[Hashable], heads: Sequence[Hashable], nodes: Nodes
) -> None:
    for row, ends in enumerate(zip(tails, heads, strict=True)):
        for node in ends:
            if node not in nodes.coordinates:
                raise InputError(
                    f"{table.place(row)}: node {quoted(node)} is not in {nodes.source}. "
                    "Correct the id, or add the node there."
                )


def _require_one_spelling(
    table: Table, tails: Sequence[Hashable], heads: Sequence[Hashable]
) -> None:
    """Refuse "Home" beside "home", which would silently be two nodes."""
    spellings: dict[str, str] = {}
    for row, ends in enumerate(zip(tails, heads, strict=True)):
        for node in ends:
            if isinstance(node, str) and spellings.setdefault(node.casefold(), node) != node:
                raise InputError(
                    f"{table.place(row)}: the nodes {quoted(node)} and "
                    f"{quoted(spellings[node.casefold()])} differ only in letter case. Spell them "
                    "alike or, if they are two nodes, list both in a table of nodes."
                )
