"""A large GeoPackage, beside pyogrio's own reading of it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio
from measure import Row, best_seconds

import routelearn as rl
from routelearn.game.shapes import Shapes
from routelearn.io.tables.layers import write_layer
from routelearn.io.tables.wkb import as_wkb

_SIDE, _POINTS = 159, 6


def write_grid(path: Path) -> int:
    """One-way rows of a grid of streets, with bends. Returns their number."""
    node, random = np.arange(_SIDE**2).reshape(_SIDE, _SIDE), np.random.default_rng(0)
    one, other = np.r_[node[:-1].flat, node.T[:-1].flat], np.r_[node[1:].flat, node.T[1:].flat]
    tail, head = np.r_[one, other], np.r_[other, one]
    start, end = (200.0 * np.stack(np.divmod(nodes, _SIDE), axis=1) for nodes in (tail, head))
    points = np.linspace(start, end, _POINTS, axis=1)
    points[:, 1:-1] += random.normal(0, 5, points[:, 1:-1].shape)
    shapes = Shapes(points.reshape(-1, 2), _POINTS * np.arange(len(tail) + 1), "EPSG:32633")
    columns = {"link_id": 1 + np.arange(len(tail)), "from_node": tail, "to_node": head}
    columns |= {name: random.uniform(1, 9, len(tail)) for name in ("time", "capacity", "length")}
    write_layer(path, "links", columns, shapes, as_wkb(shapes))
    return len(tail)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        links = write_grid(path := Path(folder, "grid.gpkg"))
        floor = best_seconds(lambda: pyogrio.raw.read(path), 5)[0]
        ours = best_seconds(lambda: rl.load(path, demand={(0, 5): 1}), 5)[0]
    measured = f"{ours / floor:.1f} × pyogrio's reading of it into arrays ({ours:.2f} s)"
    yield f"Loading a GeoPackage of {links:,} links", measured
