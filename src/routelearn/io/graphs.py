"""NetworkX graphs: those of OSMnx by their OpenStreetMap tags, others as a table of links."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from routelearn.errors import InputError, require_extra
from routelearn.game.limits import require_within_limit
from routelearn.io.folders import network_name
from routelearn.io.geojson import crs_named
from routelearn.io.ids import to_id
from routelearn.io.link_table import roads_of
from routelearn.io.node_table import Nodes
from routelearn.io.parts import Roads
from routelearn.io.table import table_of
from routelearn.io.text import read_text
from routelearn.io.units import SIZE, Units

_OSM_TAGS = {"highway", "osmid", "maxspeed", "speed_kph"}
_NOT_FOR_CARS = frozenset(
    ("footway", "path", "cycleway", "pedestrian", "steps", "bridleway", "corridor", "busway")
)


def is_graph(source: object) -> bool:
    """Whether `source` is a NetworkX graph; NetworkX is not imported for those who bring none."""
    return hasattr(source, "is_directed") and hasattr(source, "edges")


def read_graphml(path: Path, chosen: Units) -> Roads:
    """Read a GraphML file, such as OSMnx saves."""
    require_extra("networkx", "graphs")
    import networkx

    text = read_text(path)
    try:
        graph = networkx.parse_graphml(text, node_type=to_id)
    except (
        ParseError,
        networkx.NetworkXException,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(f"{path} is damaged or is not GraphML ({error}). Save it again.") from None
    return replace(read_graph(graph, chosen, str(path)), name=network_name(path))


def read_graph(graph: Any, chosen: Units, source: str = "The graph") -> Roads:
    """The roads of a graph. An undirected edge gives a link in each direction."""
    require_within_limit("links", graph.number_of_edges(), "Use a part of the graph.", source)
    edges = list(graph.edges(data=True))
    if not edges:
        raise InputError(f"{source} has no edges. Add some.")
    tails, heads, attributes = zip(*edges, strict=True)
    names = {name for edge in attributes for name in edge}
    from_osm = bool(_OSM_TAGS & names) or names == {"length"}
    stated, notes = Units(), []
    if from_osm:
        if not graph.is_directed() and any(map(_is_one_way, attributes)):
            raise InputError(
                f"{source} is undirected, so its one-way streets have lost their direction. "
                "Give the directed graph."
            )
        stated, chosen = Units(length="metre"), replace(chosen, speed="km/h")
        seconds = SIZE[chosen.time or "minute"]
        attributes = tuple(_as_gmns(edge, graph.is_directed(), seconds) for edge in attributes)
        if "travel_time" in names:
            notes.append("OSMnx's travel_time, converted from seconds, serves as free_flow_time.")
    elif not graph.is_directed():
        attributes = tuple({**edge, "directed": False} for edge in attributes)
    # GraphML's edge ids are the keys of parallel edges, which repeat from pair to pair.
    used = dict.fromkeys(name for edge in attributes for name in edge if name != "id")
    if not used:
        raise InputError(
            f"{source}: the edges have no attributes. Add free_flow_time and capacity."
        )
    columns = {str(name): [edge.get(name) for edge in attributes] for name in used}
    table = table_of(source, columns, lambda row: f"{source}, edge {tails[row]} → {heads[row]}")
    nodes = Nodes(source, _coordinates(graph), crs_named(graph.graph.get("crs")), notes=notes)
    name = str(graph.graph.get("name") or "network")
    return roads_of(table, tails, heads, nodes, name, chosen, stated, gmns=from_osm)


def _coordinates(graph: Any) -> dict[Hashable, tuple[float, float]]:
    places = {}
    for node, values in graph.nodes(data=True):
        try:
            x, y = values["pos"] if "pos" in values else (values["x"], values["y"])
            places[node] = float(x), float(y)
        except (KeyError, TypeError, ValueError):
            continue  # a node may lack a place, which only maps need
    return places


def _as_gmns(edge: Mapping[str, Any], directed: bool, unit_seconds: float) -> dict[str, Any]:
    """An OSMnx edge as a GMNS row. Where ways were merged, a tag is a list of their values."""
    kinds = re.findall(r"\w+", str(edge.get("highway", "")))
    lanes = min(map(float, re.findall(r"\d+(?:\.\d+)?", str(edge.get("lanes")))), default=None)
    if lanes and not _is_one_way(edge, directed):
        lanes = max(lanes / 2, 1.0)  # OpenStreetMap counts the lanes of both directions
    return {
        "directed": directed,
        "facility_type": min(kinds, default=None),
        "allowed_uses": "none" if _NOT_FOR_CARS.intersection(kinds) else None,
        "length": edge.get("length"),
        "free_flow_time": edge.get(
            "free_flow_time", _divided(edge.get("travel_time"), unit_seconds)
        ),
        "free_speed": edge.get("speed_kph", _km_per_hour(edge.get("maxspeed"))),
        "lanes": lanes,
        "link_capacity": edge.get("capacity"),
        "b": edge.get("b"),
        "power": edge.get("power"),
    }


def _is_one_way(edge: Mapping[str, Any], default: bool = False) -> bool:
    return str(edge.get("oneway", default)).lower() in ("true", "yes", "1", "-1")


def _divided(value: Any, divisor: float) -> Any:
    try:
        return float(value) / divisor
    except (TypeError, ValueError):
        return value  # missing, or for the table to refuse by name


def _km_per_hour(maxspeed: Any) -> float | None:
    """The mean of the limits in a tag such as "50", "30 mph" or ["50", "60"]."""
    limits = [
        float(number) * (SIZE["mph"] / SIZE["km/h"] if mph else 1.0)
        for number, mph in re.findall(r"(\d+(?:\.\d+)?)\s*(mph)?", str(maxspeed), re.I)
        if float(number) > 0
    ]
    return float(np.mean(limits)) if limits else None
