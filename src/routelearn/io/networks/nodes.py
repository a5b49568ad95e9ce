"""The nodes: their coordinates, and the zones that they stand for."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from routelearn.game.network import Network
from routelearn.io.files.reading import Reading
from routelearn.io.networks.geojson import read_points
from routelearn.io.networks.lengths import looks_geographic
from routelearn.io.parts import LONGITUDE_LATITUDE, Coordinates
from routelearn.io.tables.ids import require_unique, to_id
from routelearn.io.tables.numbers import decimal_marks, to_numbers
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.tables.tntp import leading_columns, node_numbers
from routelearn.numerics.arrays import Bools, Floats

NODES = Layout(
    "nodes",
    [
        Roles("node_id", "node_id", "node", "id|osmid", "name"),
        Roles("x y", "x_coord y_coord", "x y", "longitude|long|lon|lng latitude|lat"),
        Roles("zone_id", "zone_id", "zone"),
        Roles("node_type"),
        Roles("is_centroid", "is_centroid|centroid"),
    ],
    needs=["node_id"],
    sheet="nodes?",
)


@dataclass(frozen=True)
class Nodes:
    """What is known of the nodes. `zones` gives each zone's nodes; `closed` are centroids."""

    source: str | None = None
    coordinates: Coordinates = field(default_factory=dict)
    crs: str | None = None
    zones: Mapping[Hashable, Sequence[Hashable]] | None = None
    closed: Sequence[Hashable] = ()
    notes: Sequence[str] = ()

    def places(self, nodes: Sequence[Hashable]) -> Floats:
        """One (x, y) for each of `nodes`, NaN where it is not known."""
        if not self.coordinates:
            return np.full((len(nodes), 2), np.nan)
        points = (self.coordinates.get(node, (np.nan, np.nan)) for node in nodes)
        return np.fromiter(chain.from_iterable(points), np.float64).reshape(-1, 2)

    def network(
        self,
        tails: Sequence[Hashable],
        heads: Sequence[Hashable],
        blocked: Bools,
        link_ids: Iterable[Hashable] | None = None,
    ) -> Network:
        """The network of these links between these nodes."""
        return Network(
            tails,
            heads,
            link_ids=link_ids,
            closed_zones=set(self.closed).intersection(chain(tails, heads)) if self.closed else (),
            blocked=blocked,
            coordinates=self.coordinates,
            crs=self.crs,
        )


def read_nodes(source: Any, reading: Reading, crs: str | None = None) -> Nodes:
    """Read a table of nodes, a TNTP node file, or GeoJSON points."""
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    if suffix == ".geojson":
        return Nodes(str(source), *read_points(reading.file(Path(source))))
    if suffix == ".tntp":
        return read_tntp_nodes(Path(source), reading)
    table = read_table(source, NODES, reading)
    ids = table.ids("node_id")
    require_unique(ids, "node", table.place)
    if (shapes := table.grid.shapes) and len(shapes.points):
        (x, y), crs = shapes.ends[:, 0].T, shapes.crs
    else:
        x, y = table.numbers("x", np.nan), table.numbers("y", np.nan)
    coordinates = dict(zip(ids, zip(x.tolist(), y.tolist(), strict=True), strict=True))
    if crs is None and looks_geographic(np.c_[x, y]):
        crs = LONGITUDE_LATITUDE
    zones, centroids, notes = _zones(table, ids)
    notes += table.notes("nodes")
    return Nodes(table.source, coordinates, crs, zones or None, list(centroids), notes)


def read_tntp_nodes(path: Path, reading: Reading) -> Nodes:
    """Read lines of a node and its two coordinates."""
    (ids, *axes), place = leading_columns(path, reading.text(path), ("node", "X", "Y"))
    x, y = (
        to_numbers(axis, "coordinate", place, marks_elsewhere=lambda: decimal_marks(chain(*axes)))
        for axis in axes
    )
    points = zip(x.tolist(), y.tolist(), strict=True)
    return Nodes(str(path), dict(zip(node_numbers(ids, "node", place), points, strict=True)))


def _zones(
    table: Table, ids: Sequence[Hashable]
) -> tuple[dict[Hashable, list[Hashable]], set[Hashable], list[str]]:
    """The nodes at which each zone's trips start and end, the centroids, and notes."""
    marked = _marked_as_centroids(table, ids)
    if not table.has("zone_id"):
        return {}, marked, []
    members: dict[Hashable, list[Hashable]] = {}
    for node, text in zip(ids, table.texts("zone_id"), strict=True):
        if text and text.lower() != "nan":
            members.setdefault(to_id(text), []).append(node)
    # Some tools write 0 or -1 for "in no zone", and R writes NA.
    for none in (0, -1, "NA"):
        if len(members.get(none, ())) > 1 and not marked.intersection(members[none]):
            del members[none]
    zones = {zone: [n for n in nodes if n in marked] or nodes for zone, nodes in members.items()}

    single = all(len(nodes) == 1 for nodes in zones.values())
    if not marked and single and len(zones) < len(ids):
        marked = {nodes[0] for nodes in zones.values()}
    if not single and 2 * sum(zone in nodes for zone, nodes in zones.items()) > len(zones):
        note = "Zones hold several nodes and are numbered after one, so demand ids are node ids."
        return {}, marked, [note]
    return zones, marked, []


def _marked_as_centroids(table: Table, ids: Sequence[Hashable]) -> set[Hashable]:
    kinds, flags = table.texts("node_type"), table.flags("is_centroid").tolist()
    names = {kind: normalize("NFKC", kind).lower() for kind in set(kinds)}
    marks = {kind for kind, name in names.items() if "centroid" in name and name[:2] != "no"}
    rows = zip(ids, kinds, flags, strict=True)
    return {node for node, kind, flag in rows if kind in marks or flag == 1}
