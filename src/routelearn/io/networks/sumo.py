"""A SUMO network as roads: its edges are links, and its connections the turns that are allowed."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.junctions import possible_turns
from routelearn.game.network import Turns
from routelearn.game.shapes import Shapes
from routelearn.io.files.reading import Reading
from routelearn.io.networks.columns import LINKS
from routelearn.io.networks.dialects import PLAIN
from routelearn.io.networks.directions import FORWARD, directed_links
from routelearn.io.networks.nodes import Nodes
from routelearn.io.networks.roads import Setting, roads_of
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.sumo import read_net
from routelearn.io.tables.cells import Grid
from routelearn.io.tables.ids import to_id
from routelearn.io.tables.table import Table

_LANE_CAPACITY = 1800.0
_CARS = "passenger"


def read_sumo_net(path: Path, reading: Reading, chosen: Chosen) -> Roads:
    """Read a ``.net.xml`` file, for passenger cars."""
    net = read_net(reading.file(path), with_signals=True)
    edges, offset = net.getEdges(), np.array(net.getLocationOffset())
    lanes = [[lane for lane in edge.getLanes() if lane.allows(_CARS)] for edge in edges]
    if not any(lanes):
        raise InputError(f"{path} has no lane for passenger cars. Give a network of roads.")
    columns = {
        "link_id": [edge.getID() for edge in edges],
        "from_node": [edge.getFromNode().getID() for edge in edges],
        "to_node": [edge.getToNode().getID() for edge in edges],
        "free_flow_time (min)": np.array(list(map(_minutes, lanes))),
        "capacity (veh/h)": np.array([sum(_capacity(net, lane) for lane in own) for own in lanes]),
        "length": np.array([edge.getLength() for edge in edges]),
    }
    crs = net._location["projParameter"] if net.hasGeoProj() else None
    lines = [np.array(edge.getShape(includeJunctions=True)) - offset for edge in edges]
    shapes = Shapes(np.concatenate(lines), np.cumsum([0, *map(len, lines)]), crs)
    grid = Grid(
        str(path),
        list(columns),
        list(columns.values()),  # type: ignore[arg-type]
        lambda row: f"{path}, edge {edges[row].getID()}",
        shapes=shapes,
    )
    table = Table(grid, LINKS, reading)
    ends = table.ids("from_node"), table.ids("to_node")
    links = directed_links(table, *ends, np.full(len(edges), FORWARD))
    places = {to_id(node.getID()): tuple(node.getCoord() - offset) for node in net.getNodes()}
    name = path.name.lower().partition(".net.")[0]
    name = path.resolve().parent.name if name == "net" else path.name[: len(name)]
    roads = roads_of(table, links, Setting(name, PLAIN, Nodes(str(path), places, crs)), chosen)
    before, after = possible_turns(roads.network, np.ones(roads.network.nodes, bool))
    banned = np.array([not _leads(edges[a], edges[b]) for a, b in zip(before, after, strict=True)])
    turns = Turns(before[banned], after[banned], np.full(int(banned.sum()), np.inf))
    note = (
        f"A time is the edge's length over its speed limit. Capacity is assumed: "
        f"{_LANE_CAPACITY:,g} vehicles an hour for each lane that cars may use, times its share of "
        "green at a signal. Turns without a connection are banned."
    )
    return replace(roads, turns=turns if banned.any() else None, notes=[note, *roads.notes])


def _minutes(lanes: list[Any]) -> float:
    return min((lane.getLength() / lane.getSpeed() / 60 for lane in lanes), default=np.inf)


def _capacity(net: Any, lane: Any) -> float:
    """A lane moves while any of its connections has green, in the program that SUMO would run."""
    connections = lane.getOutgoing()
    signals = {connection.getTLSID() for connection in connections}
    if len(signals) != 1 or not (signal := signals.pop()):
        return _LANE_CAPACITY
    programs = list(net.getTLS(signal).getPrograms().values())
    phases = programs[-1].getPhases() if programs else []
    indices = [connection.getTLLinkIndex() for connection in connections]
    green = sum(p.duration for p in phases if any(p.state[n] in "GgOos" for n in indices))
    return _LANE_CAPACITY * (green / sum(p.duration for p in phases) if phases else 1.0)


def _leads(edge: Any, following: Any) -> bool:
    return following in edge.getAllowedOutgoing(_CARS)
