"""TNTP net files."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit
from routelearn.io.catalogue import asymmetric_notes, recognise
from routelearn.io.files.folders import TNTP_ENDING, beside, network_name
from routelearn.io.files.reading import Reading
from routelearn.io.networks.columns import BPR, CAPACITY, LENGTH, SPEED, TIME, TOLL
from routelearn.io.networks.delays import Link, delay_costs, link_functions
from routelearn.io.networks.nodes import Nodes, read_nodes, read_tntp_nodes
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.tables.cells import Grid
from routelearn.io.tables.link_rows import ENDS
from routelearn.io.tables.roles import Layout
from routelearn.io.tables.table import Table
from routelearn.io.tables.tntp import (
    TntpFile,
    node_numbers,
    numbered_rows,
    require_declared_count,
    without_heading,
)
from routelearn.io.wording import listed

_FIELDS = ("init_node", "term_node", "capacity", "length", "free_flow_time", "b", "power")
_USUAL_FIELDS = (*_FIELDS, "speed", "toll", "link_type")
_NET = Layout(
    "links",
    [ENDS, CAPACITY, LENGTH, TIME, BPR, SPEED, TOLL],
    needs=["from_node to_node capacity free_flow_time b power"],
)


def read_net(path: Path, reading: Reading, chosen: Chosen) -> Roads:
    """Read a net file, with the coordinates that lie beside it."""
    file = TntpFile.read(path, reading)
    table = _link_table(file, reading)
    place = table.place
    tails, heads = (
        node_numbers(list(table.cells(end)), name, place)
        for end, name in zip(ENDS.names, ("init node", "term node"), strict=True)
    )
    time, length = table.numbers("free_flow_time"), table.numbers("length", np.nan)
    toll = table.numbers("toll", 0.0) if table.has("toll") else None
    ids = require_declared_count(file, "NODES", tails, heads, place)
    public = recognise(tails, heads, length, time)
    unit, delays = chosen.take("time_unit") or public.cost_unit, list[str]()
    capacity, b, power = map(table.numbers, ("capacity", "b", "power"))
    link = Link(time, capacity, b, power, np.full(len(time), np.nan))
    costs, blocked = delay_costs(table, link_functions(table, chosen), link, unit, delays)
    given = chosen.take("nodes")
    nodes = _nodes_beside(path, reading) if given is None else read_nodes(given, reading)
    first_through = file.number_or("FIRST THRU NODE", 0)
    closed = [*nodes.closed, *(node for node in ids if node < first_through)]
    nodes = replace(nodes, closed=closed, crs=nodes.crs or public.crs)
    toll_weight = file.number_or("TOLL FACTOR", public.toll_weight)
    distance_weight = file.number_or("DISTANCE FACTOR", public.distance_weight)
    notes = [*public.notes(), *table.notes("links"), *file.notes("links"), *nodes.notes]
    sizes = (file.number_or(f"NUMBER OF {what}", 0) for what in ("ZONES", "NODES"))
    notes += asymmetric_notes(next(sizes), next(sizes), len(tails))
    if not file.tags:
        notes.append("The net file has no tags, so nothing says that it is whole, or closes zones.")
    return Roads(
        name=network_name(path),
        network=nodes.network(tails, heads, blocked),
        costs=costs,
        cost_unit=unit,
        place=place,
        length=length,
        toll=toll,
        toll_weight=toll_weight,
        distance_weight=distance_weight,
        zones=nodes.zones,
        notes=[*notes, *delays],
    )


def _link_table(file: TntpFile, reading: Reading) -> Table:
    """The links, after checking that no link is missing or incomplete."""
    declared = file.number("NUMBER OF LINKS")
    require_within_limit("links", declared or 0, "Use a part of the network.", file.path)
    numbers, lines = without_heading(*numbered_rows(file.body, file.first_line))
    require_within_limit("links", len(lines), "Use a part of the network.", file.path)

    def place(row: int) -> str:
        return f"{file.path}, line {numbers[row]}"

    if not lines or "TOTAL OD FLOW" in file.tags or ":" in lines[0]:
        raise InputError(
            f"{file.path} holds no links, as lines of numbers between tabs or spaces. "
            "Give the whole net file as the network."
        )
    headings = _headings(file.body.split("\n", numbers[0] - file.first_line)[:-1])
    spelt_as_usual = (names for names in headings if set(map(str.lower, names)) >= set(_FIELDS))
    fields = next(spelt_as_usual, list(_USUAL_FIELDS))
    rows = [_fields_of(line, len(fields)) for line in lines]
    width = max(Counter(map(len, rows)).most_common(1)[0][0], len(_FIELDS))
    for row, cells in enumerate(rows):
        if len(cells) != width:
            raise InputError(
                f"{place(row)}: there are {len(cells)} values where a link needs {width} "
                f"({', '.join(fields[:width])}). The line is cut off or malformed; correct it."
            )
    if declared is not None and declared != len(rows):
        cause = "is cut off" if len(rows) < declared else "has lines too many"
        raise InputError(
            f"{file.path} has {len(rows):,} links, but <NUMBER OF LINKS> says {declared:,.0f}. "
            f"The file {cause}, or the tag is out of date; restore the file or correct the tag."
        )
    cells = list(chain.from_iterable(rows))
    columns = [cells[index::width] for index in range(width)]

    def table(names: list[str]) -> Table:
        header = [*names, *[""] * width][:width]
        return Table(Grid(str(file.path), header, list(columns), place), _NET, reading)

    usual = table(fields)
    for names in (n for n in reversed(headings) if len(n) == width and n != fields):
        named, lacking = table(names), _NET.lacks(names, reading)
        if not lacking:
            return named
        # Names that we do not know stand for the usual fields, unless the others are reordered.
        if len(named.positions) > 2 and not named.positions.items() <= usual.positions.items():
            options = " ".join(f"--column {role}=NAME" for role in lacking)
            raise InputError(
                f"{file.path} has the fields {listed(names)}, which are not in TNTP's order. Say "
                f"which is which with {options}."
            )
    return usual


def _headings(lines: list[str]) -> list[list[str]]:
    """The names on each line above the links: between tabs, or else between spaces."""
    lines = [line.replace(";", "\t").replace("~", "").strip() for line in lines]
    return [re.split(r"\s*\t\s*" if "\t" in line else r"\s+", line) for line in lines]


def _fields_of(line: str, expected: int) -> list[str]:
    """The values on a link's line. Between tabs, a value may be empty."""
    values = line.split()
    if len(values) < expected:
        tabbed = [cell.strip() for cell in line.lstrip().split("\t")][:expected]
        if len(tabbed) == expected and [cell for cell in tabbed if cell] == values:
            return tabbed
    return values


def _nodes_beside(net: Path, reading: Reading) -> Nodes:
    for path in beside(net, f"nodes?{TNTP_ENDING}"):
        return read_tntp_nodes(path, reading)
    for path in beside(net, r"nodes?\.geojson"):
        return read_nodes(path, reading)
    return Nodes()
