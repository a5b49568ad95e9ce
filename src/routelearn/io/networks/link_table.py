"""A table of links, plain, GMNS or OSMnx's, with the tables that go with it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from routelearn.errors import InputError
from routelearn.io.files.folders import network_name, table_beside
from routelearn.io.files.kinds import has_layers, split_part
from routelearn.io.files.reading import Reading
from routelearn.io.networks import osm
from routelearn.io.networks.aequilibrae import uses_in, with_restrictions
from routelearn.io.networks.columns import LINKS
from routelearn.io.networks.dialects import AEQUILIBRAE, OPENSTREETMAP, PLAIN, Dialect, dialect_of
from routelearn.io.networks.directions import Ids, directed_links, directions_of
from routelearn.io.networks.geojson import crs_named
from routelearn.io.networks.lengths import Units
from routelearn.io.networks.nodes import NODES, Nodes, read_nodes
from routelearn.io.networks.roads import Setting, roads_of
from routelearn.io.networks.uses import ClassNames, Uses, uses_beside
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.tables.cells import text_of, texts_of
from routelearn.io.tables.ids import spelling_of
from routelearn.io.tables.margins import is_total
from routelearn.io.tables.read import part_named, read_grid, read_table, table_of
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import unit_named
from routelearn.io.taplite import period_hours
from routelearn.io.wording import listed, quoted

_SETTINGS = ("long_length", "speed", "crs", "dataset_name")
# The tables of GMNS that change which routes there are, or what they cost.
_NOT_READ = ("signal_controller", "segment", "link_tod", "movement_tod")
_CONFIG = Layout("links", list(map(Roles, _SETTINGS)), needs=_SETTINGS)


def read_link_table(source: Any, reading: Reading, chosen: Chosen, classes: ClassNames) -> Roads:
    """Read a text file, a workbook, a layer or a DataFrame of links, for these user `classes`."""
    path = split_part(source)[0] if isinstance(source, Path) else None
    table, dialect = _table(source, path, reading)
    tails, heads = table.ids("from_node"), table.ids("to_node")
    name, units, uses, node_source = "network", Units(), Uses(), chosen.take("nodes")
    crs = shapes.crs if (shapes := table.grid.shapes) else None
    unread: list[str] = []
    movements: Path | str | None = None
    hours = None
    if path:
        name = network_name(path)
        if node_source is None:
            node_source = part_named(path, NODES.sheet) or table_beside(path, "nodes?")
        if dialect is AEQUILIBRAE:
            units, uses = Units("metre", "km/h"), uses_in(path, reading)
        elif dialect not in (PLAIN, OPENSTREETMAP):
            unread = [beside.name for stem in _NOT_READ if (beside := table_beside(path, stem))]
            movements, hours = table_beside(path, "movements?"), period_hours(path, reading)
            if config := table_beside(path, "config"):
                units, stated = _read_config(config, reading)
                crs = crs or stated
        if has_layers(path):
            movements = part_named(path, "turns|movements?") or movements
        if dialect is not AEQUILIBRAE and (table.has("allowed_uses") or movements):
            uses = uses_beside(path, reading)
    nodes = _nodes(node_source, table, (tails, heads), crs, reading)
    if dialect is AEQUILIBRAE and len(nodes.closed) == len(nodes.coordinates):
        nodes = replace(nodes, closed=())  # Where all are centroids, routes must pass them.
    is_osm = dialect is OPENSTREETMAP
    direction = (osm.table_directions if is_osm else directions_of)(table, tails, heads)
    links = directed_links(table, tails, heads, direction)
    setting = Setting(name, dialect, nodes, units, replace(uses, classes=classes), hours=hours)
    roads = roads_of(table, links, setting, chosen)
    notes = [f"Not read: {listed(unread)}. Each link is as its own row says."] * bool(unread)
    roads = replace(roads, notes=[*roads.notes, *notes], movements=movements)
    return with_restrictions(roads, path, reading) if path and dialect is AEQUILIBRAE else roads


def _table(source: Any, path: Path | None, reading: Reading) -> tuple[Table, Dialect]:
    grid = read_grid(source, LINKS, reading)
    if path and path.suffix.lower() == ".sqlite" and {"a_node", "modes"} <= set(grid.header):
        header = ["facility_type" if name == "link_type" else name for name in grid.header]
        return Table(replace(grid, header=header), LINKS, reading), AEQUILIBRAE
    from_osm = osm.has_osm_tags(grid.header, are_edges=False)
    table = table_of(grid, osm.OSM_TABLE if from_osm else LINKS, reading)
    labels = table.grid.columns[0]
    are_ids = 0 in map(table.positions.get, ("link_id", "from_node", "to_node"))
    if are_ids and is_total(last := text_of(labels[-1])) and texts_of(labels).count(last) == 1:
        raise InputError(
            f"{table.place(len(table) - 1)}: this looks like a row of totals, but the rows above "
            "do not add up to it. Check that none is missing, and remove this one."
        )
    return table, OPENSTREETMAP if from_osm else dialect_of(table)


def _nodes(
    source: Any, links: Table, ends: tuple[Ids, Ids], crs: str | None, reading: Reading
) -> Nodes:
    if source is None:
        _require_one_spelling(links, *ends)
        return Nodes(crs=crs if links.grid.shapes else None)
    nodes = read_nodes(source, reading, crs)
    _require_listed(links, *ends, nodes)
    if (shapes := links.grid.shapes) and len(shapes.points) and nodes.crs != shapes.crs:
        # One map has one reference system, so the lines place the nodes.
        return replace(nodes, coordinates={}, crs=shapes.crs)
    return nodes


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
    has_text = str in {*map(type, tails), *map(type, heads)}
    for row, ends in enumerate(zip(tails, heads, strict=True) if has_text else ()):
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
