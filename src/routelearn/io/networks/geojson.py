"""GeoJSON: points that place the nodes, and lines that carry link results."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.io.parts import LONGITUDE_LATITUDE, Coordinates
from routelearn.io.tables.ids import to_id
from routelearn.io.tables.numbers import values_of
from routelearn.numerics.arrays import Floats


def crs_named(text: object) -> str | None:
    """A coordinate reference system's name, as "EPSG:n" where it has such a code."""
    name = str(text or "").strip()
    if re.fullmatch(r"(.*:)?(CRS|WGS)[ :_-]?84", name, re.I):
        return LONGITUDE_LATITUDE
    numbers = values_of(re.sub(r"^.*EPSG[:\s]+", "", name, flags=re.I))
    codes = [int(n) for n in numbers if 1000 <= n < 1_000_000 and n.is_integer()]
    return f"EPSG:{codes[0]}" if codes else name or None


def read_points(path: Path) -> tuple[Coordinates, str | None]:
    """The place of each node in a collection of points, and their reference system."""
    try:
        collection = json.loads(path.read_bytes())
        points = {}
        for feature in collection["features"]:
            names = {key.lower(): value for key, value in (feature["properties"] or {}).items()}
            node = next((names[key] for key in ("node_id", "node", "id") if key in names), None)
            if feature["geometry"] is not None:
                x, y, *_ = feature["geometry"]["coordinates"]
                points[to_id(feature["id"] if node is None else node)] = float(x), float(y)
        crs = collection.get("crs")
        return points, crs_named(crs["properties"]["name"]) if crs else LONGITUDE_LATITUDE
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(
            f"{path} is not a GeoJSON collection of points that each have an id ({error}). "
            "Correct it, or move it away: it only serves maps."
        ) from None


def link_collection(lines: Sequence[Floats], columns: Mapping[str, Sequence[Any]]) -> str:
    """A feature for each link, without geometry where a point of its line has no place."""
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    # A GIS gives each field one type, so ids that are partly text are all written as text.
    columns = {
        name: list(map(str, values)) if {int, str} <= set(map(type, values)) else values
        for name, values in columns.items()
    }
    collection["features"] = [
        {
            "type": "Feature",
            "properties": {name: _json_value(values[link]) for name, values in columns.items()},
            "geometry": {"type": "LineString", "coordinates": line.tolist()}
            if np.isfinite(line).all()
            else None,
        }
        for link, line in enumerate(lines)
    ]
    return json.dumps(collection, allow_nan=False) + "\n"


def _json_value(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
