"""A table of nodes: their coordinates, and the zones that they stand for."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np

from routelearn.io.ids import require_unique, to_id
from routelearn.io.lengths import looks_geographic
from routelearn.io.parts import LONGITUDE_LATITUDE, Coordinates
from routelearn.io.table import Table, has_columns, read_table

_NODE_ID = ("node_id", "node", "id", "name")
_X = ("x_coord", "x", "longitude", "lon", "lng")
_Y = ("y_coord", "y", "latitude", "lat")


@dataclass(frozen=True)
class Nodes:
    """What is known of the nodes. `zones` gives each zone's nodes; `centroids` are closed."""

    source: str | None = None
    coordinates: Coordinates = field(default_factory=dict)
    crs: str | None = None
    zones: Mapping[Hashable, Sequence[Hashable]] | None = None
    centroids: Sequence[Hashable] = ()
    notes: Sequence[str] = ()


def read_nodes(source: Any, crs: str | None) -> Nodes:
    """Read a CSV file or a DataFrame of nodes."""
    table = read_table(
        source, "nodes", lambda header: has_columns(header, _NODE_ID), "the column node_id"
    ).with_empty("NaN")
    ids = table.ids(_NODE_ID)
    require_unique(ids, "node", table.place)
    x, y = table.numbers(_X, np.nan).tolist(), table.numbers(_Y, np.nan).tolist()
    coordinates = dict(zip(ids, zip(x, y, strict=True), strict=True))
    if crs is None and looks_geographic(np.c_[x, y]):
        crs = LONGITUDE_LATITUDE

    marked = _marked_as_centroids(table, ids)
    members: dict[Hashable, list[Hashable]] = {}
    for node, cell in zip(ids, table.cells(["zone_id", "zone"]), strict=True):
        if cell:
            members.setdefault(to_id(cell), []).append(node)
    # Some tools write 0 or -1 for "in no zone".
    for none in (0, -1):
        if len(members.get(none, ())) > 1 and not marked.intersection(members[none]):
            del members[none]
    zones = {zone: [n for n in nodes if n in marked] or nodes for zone, nodes in members.items()}

    single = all(len(nodes) == 1 for nodes in zones.values())
    if not marked and single and len(zones) < len(ids):
        marked = {nodes[0] for nodes in zones.values()}
    if not single and 2 * sum(zone in nodes for zone, nodes in zones.items()) > len(zones):
        note = "Zones hold several nodes and are numbered after one, so demand ids are node ids."
        return Nodes(table.source, coordinates, crs, None, list(marked), [note])
    return Nodes(table.source, coordinates, crs, zones or None, list(marked))


def _marked_as_centroids(table: Table, ids: Sequence[Hashable]) -> set[Hashable]:
    kinds, flags = table.cells(["node_type"]), table.flags(["is_centroid", "centroid"])
    names = {kind: normalize("NFKC", kind).lower() for kind in set(kinds)}
    marks = {kind for kind, name in names.items() if "centroid" in name and name[:2] != "no"}
    rows = zip(ids, kinds, flags, strict=True)
    return {node for node, kind, flag in rows if kind in marks or flag == 1}
