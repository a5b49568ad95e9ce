"""NetworkX graphs: those of OSMnx by their OpenStreetMap tags, others as a table of links."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from routelearn.errors import InputError, require_extra
from routelearn.game.limits import require_within_limit
from routelearn.io.files.folders import network_name
from routelearn.io.files.kinds import refuse_other_kinds
from routelearn.io.files.reading import Reading
from routelearn.io.networks import osm
from routelearn.io.networks.columns import LINK_PROPERTIES
from routelearn.io.networks.dialects import OPENSTREETMAP, PLAIN
from routelearn.io.networks.directions import BOTH, FORWARD, directed_links, directions_of
from routelearn.io.networks.geojson import crs_named
from routelearn.io.networks.nodes import Nodes, read_nodes
from routelearn.io.networks.roads import Setting, roads_of
from routelearn.io.networks.uses import ClassNames, Uses
from routelearn.io.options import Chosen
from routelearn.io.parts import Coordinates, Roads
from routelearn.io.tables.cells import Cells, Grid, cell_of
from routelearn.io.tables.ids import to_id
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table

_EDGES = Layout("links", [Roles("link_id", "link_id", "link|edge_id"), *LINK_PROPERTIES], [""])


def is_graph(source: object) -> bool:
    """Whether `source` is a NetworkX graph; NetworkX is not imported for those who bring none."""
    return hasattr(source, "is_directed") and hasattr(source, "edges")


def read_graphml(path: Path, reading: Reading, chosen: Chosen, classes: ClassNames) -> Roads:
    """Read a GraphML file, such as OSMnx saves. As XML, it names its own encoding."""
    require_extra("networkx", "graphs")
    import networkx

    size = reading.file(path).stat().st_size
    require_within_limit("bytes of text", size, "Use a part of it.", path)
    try:
        with path.open("rb") as file:
            graph = networkx.read_graphml(file, node_type=to_id)
    except (
        ParseError,
        networkx.NetworkXException,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        refuse_other_kinds(path, but="GraphML")
        raise InputError(f"{path} is damaged or is not GraphML ({error}). Save it again.") from None
    return replace(read_graph(graph, reading, chosen, classes, str(path)), name=network_name(path))


def read_graph(
    graph: Any, reading: Reading, chosen: Chosen, classes: ClassNames, source: str = "The graph"
) -> Roads:
    """The roads of a graph. An undirected edge gives a link in each direction."""
    edges = list(graph.edges(data=True))
    require_within_limit("links", len(edges), "Use a part of the graph.", source)
    if not edges:
        raise InputError(f"{source} has no edges. Add some.")
    tails, heads, attributes = zip(*edges, strict=True)
    # GraphML's edge ids are the keys of parallel edges, which repeat from pair to pair.
    names = [name for name in {name: None for edge in attributes for name in edge} if name != "id"]
    if not names:
        raise InputError(
            f"{source}: the edges have no attributes. Add free_flow_time and capacity."
        )
    grid = Grid(
        source,
        list(map(str, names)),
        [_column([edge.get(name, "") for edge in attributes]) for name in names],
        lambda row: f"{source}, edge {tails[row]} → {heads[row]}",
    )
    from_osm = osm.has_osm_tags(grid.header, are_edges=True)
    table = Table(grid, osm.OSM_EDGES if from_osm else _EDGES, reading)
    if graph.is_directed():
        direction = np.full(len(table), float(FORWARD))
        direction = direction if from_osm else directions_of(table, tails, heads)
    elif from_osm and osm.one_way_streets(table, default=False).any():
        raise InputError(
            f"{source} is undirected, so its one-way streets have lost their direction. "
            "Give the directed graph."
        )
    else:
        direction = np.full(len(table), float(BOTH))
    crs = crs_named(graph.graph.get("crs"))
    given = chosen.take("nodes")
    setting = Setting(
        str(graph.graph.get("name") or "network"),
        OPENSTREETMAP if from_osm else PLAIN,
        Nodes(source, _places(graph), crs) if given is None else read_nodes(given, reading, crs),
        uses=Uses(classes=classes),
        is_oriented=graph.is_directed(),
    )
    return roads_of(table, directed_links(table, tails, heads, direction), setting, chosen)


def _column(values: list[Any]) -> Cells:
    kinds = set(map(type, values))
    if kinds == {float}:
        return np.array(values)
    return values if kinds <= {str, int, bool, list} else list(map(cell_of, values))


def _places(graph: Any) -> Coordinates:
    places = {}
    for node, values in graph.nodes(data=True):
        try:
            x, y = values["pos"] if "pos" in values else (values["x"], values["y"])
            places[node] = float(x), float(y)
        except (KeyError, TypeError, ValueError):
            continue  # a node may lack a place, which only maps need
    return places
