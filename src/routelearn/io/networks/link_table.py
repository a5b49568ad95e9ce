"""A table of links, plain, GMNS or OSMnx's, with the tables that go with it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from routelearn.errors import InputError
from routelearn.io.files.folders import network_name, table_beside
from routelearn.io.files.kinds import is_workbook, split_part
from routelearn.io.files.reading import Reading
from routelearn.io.networks import osm
from routelearn.io.networks.columns import LINKS
from routelearn.io.networks.dialects import OPENSTREETMAP, PLAIN, dialect_of
from routelearn.io.networks.directions import Ids, directed_links, directions_of
from routelearn.io.networks.geojson import crs_named
from routelearn.io.networks.lengths import Units
from routelearn.io.networks.nodes import NODES, Nodes, read_nodes
from routelearn.io.networks.roads import Setting, roads_of
from routelearn.io.networks.uses import Uses, uses_beside
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.tables.cells import texts_of
from routelearn.io.tables.ids import spelling_of
from routelearn.io.tables.margins import is_total
from routelearn.io.tables.read import read_grid, read_table, table_of
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import unit_named
from routelearn.io.tables.workbooks import sheet_named
from routelearn.io.wording import listed, quoted

_SETTINGS = ("long_length", "speed", "crs", "dataset_name")
# The tables of GMNS that change which routes there are, or what they cost.
_NOT_READ = ("signal_controller", "segment", "link_tod", "movement_tod")
_CONFIG = Layout("links", list(map(Roles, _SETTINGS)), needs=_SETTINGS)


def read_link_table(source: Any, reading: Reading, chosen: Chosen) -> Roads:
    """Read a text file, a workbook or a DataFrame of links."""
    grid = read_grid(source, LINKS, reading)
    from_osm = osm.has_osm_tags(grid.header, are_edges=False)
    table = table_of(grid, osm.OSM_TABLE if from_osm else LINKS, reading)
    labels = texts_of(table.grid.columns[0])
    are_ids = 0 in map(table.positions.get, ("link_id", "from_node", "to_node"))
    if are_ids and is_total(labels[-1]) and labels.count(labels[-1]) == 1:
        raise InputError(
            f"{table.place(len(table) - 1)}: this looks like a row of totals, but the rows above "
            "do not add up to it. Check that none is missing, and remove this one."
        )
    dialect = OPENSTREETMAP if from_osm else dialect_of(table)
    tails, heads = table.ids("from_node"), table.ids("to_node")

    name, units, crs, uses, node_source = "network", Units(), None, Uses(), chosen.take("nodes")
    unread: list[str] = []
    movements = None
    if isinstance(source, Path):
        path = split_part(source)[0]
        name = network_name(path)
        if node_source is None and is_workbook(path):
            node_source = sheet_named(path, NODES.sheet)
        if node_source is None:
            node_source = table_beside(path, "nodes?")
        if dialect not in (PLAIN, OPENSTREETMAP):
            unread = [beside.name for stem in _NOT_READ if (beside := table_beside(path, stem))]
            movements = table_beside(path, "movements?")
            if config := table_beside(path, "config"):
                units, crs = _read_config(config, reading)
        if table.has("allowed_uses") or movements:
            uses = uses_beside(path, reading)
    if node_source is None:
        nodes = Nodes()
        _require_one_spelling(table, tails, heads)
    else:
        nodes = read_nodes(node_source, reading, crs)
        _require_listed(table, tails, heads, nodes)
    direction = (osm.table_directions if from_osm else directions_of)(table, tails, heads)
    links = directed_links(table, tails, heads, direction)
    roads = roads_of(table, links, Setting(name, dialect, nodes, units, uses), chosen)
    notes = [f"Not read: {listed(unread)}. Each link is as its own row says."] * bool(unread)
    return replace(roads, notes=[*roads.notes, *notes], uses=uses, movements=movements)


def _read_config(path: Path, reading: Reading) -> tuple[Units, str | None]:
    """The units and the coordinate reference system in a GMNS config.csv."""
    table = read_table(path, _CONFIG, reading)
    if len(table) > 1:
        raise InputError(f"{table.place(1)}: a config file has one row of values. Remove the rest.")
    texts = (table.texts(role)[0] for role in _SETTINGS[:3])
    length, speed, crs = ("" if text.lower() == "nan" else text for text in texts)
    place = table.place(0)
    return Units(unit_named("length", length, place), unit_named("speed", speed, place)), crs_named(
        crs
    )


def _require_listed(table: Table, tails: Ids, heads: Ids, nodes: Nodes) -> None:
    unknown = {*tails, *heads}.difference(nodes.coordinates)
    for row, ends in enumerate(zip(tails, heads, strict=True) if unknown else ()):
        for node in unknown.intersection(ends):
            raise InputError(
                f"{table.place(row)}: node {quoted(node)} is not in {nodes.source}. "
                "Correct the id, or add the node there."
            )


def _require_one_spelling(table: Table, tails: Ids, heads: Ids) -> None:
    """Refuse "Home" beside "home", which would silently be two nodes."""
    spellings: dict[str, str] = {}
    for row, ends in enumerate(zip(tails, heads, strict=True)):
        for node in ends:
            if not isinstance(node, str):
                continue
            other = spellings.setdefault(spelling_of(node).rstrip("."), node)
            if other != node:
                raise InputError(
                    f"{table.place(row)}: the nodes {quoted(node)} and {quoted(other)} differ "
                    "only in letter case or punctuation. Spell them alike or, if they are two "
                    "nodes, list both in a table of nodes."
                )
