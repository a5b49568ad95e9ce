"""Points and lines in well-known binary, as GDAL gives and takes them: plane and little-endian."""

import struct
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from routelearn.game.shapes import Shapes

_POINT, _LINE, _LINES = 1, 2, 5
# A byte for the order of bytes and four for the kind; a line has four more for its length.
_POINT_HEAD, _LINE_HEAD, _POINT_BYTES = 5, 9, 16


def shapes_of(geometries: Sequence[bytes | None], crs: str | None) -> Shapes:
    """The points of each geometry. The parts of a line are joined, and an area has none."""
    parts = [wkb[_LINE_HEAD:] if wkb and wkb[1] == _LINE else _points_of(wkb) for wkb in geometries]
    sizes = np.fromiter(map(len, parts), np.int64, len(parts)) // _POINT_BYTES
    points = np.frombuffer(b"".join(parts), "<f8").reshape(-1, 2)
    return Shapes(points, np.r_[0, np.cumsum(sizes)], crs)


def as_wkb(shapes: Shapes) -> np.ndarray:
    """Each shape as a point or a line, or None if it has no place."""
    data, found = shapes.points.astype("<f8").tobytes(), np.empty(len(shapes.start) - 1, object)
    unknown = np.r_[0, np.cumsum(np.isnan(shapes.points[:, 0]))].tolist()
    for row, (first, stop) in enumerate(pairwise(shapes.start.tolist())):
        if first < stop and unknown[first] == unknown[stop]:
            size = stop - first
            head = (
                struct.pack("<BII", 1, _LINE, size) if size > 1 else struct.pack("<BI", 1, _POINT)
            )
            found[row] = head + data[first * _POINT_BYTES : stop * _POINT_BYTES]
    return found


def _points_of(wkb: bytes | None) -> bytes:
    if wkb and wkb[1] == _POINT:
        return wkb[_POINT_HEAD:]
    lines, at = [], _LINE_HEAD
    while wkb and wkb[1] == _LINES and at < len(wkb):
        size = _POINT_BYTES * struct.unpack_from("<I", wkb, at + _POINT_HEAD)[0]
        at += _LINE_HEAD + size
        lines.append(wkb[at - size : at])
    return b"".join(lines)
