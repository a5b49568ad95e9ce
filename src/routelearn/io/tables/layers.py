"""Layers of a GeoPackage, a shapefile or a SpatiaLite database, through pyogrio."""

import sqlite3
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError, require_extra
from routelearn.game.limits import require_within_limit
from routelearn.game.shapes import Shapes
from routelearn.io.tables.cells import Cells, Grid, cell_of
from routelearn.io.tables.delimited import IsHeader
from routelearn.io.tables.wkb import shapes_of

# GDAL goes by a file's contents, and some formats that it knows open other files or addresses.
_STARTS = b"SQLite format 3", b"\x00\x00\x27\x0a"
# A shapefile cuts names to ten letters. These would change the result if they went unread.
_CUT = ("from_node_id", "allowed_uses", "facility_type", "capacity_ab", "capacity_ba")
_WHOLE_NAMES = {name[:10]: name for name in (*_CUT, "delay_function", "conical_alpha")}
# Else GDAL hides the tables without geometry in an SQLite database.
_ALL_TABLES = "SQLITE_LIST_ALL_TABLES"
_CLIPPED = 2**31 - 1


def layer_names(path: Path) -> list[str]:
    """The layers and the tables in that file."""
    with path.open("rb") as file:
        if not file.read(16).startswith(_STARTS):
            raise InputError(f"{path} is damaged, or is not what its name says. Export it again.")
    with _gdal(path) as pyogrio:
        return pyogrio.list_layers(path)[:, 0].tolist()


def read_layer(path: Path, name: str, what: str, is_header: IsHeader) -> Grid | None:
    """That layer's features, if its fields are such a header. Points give coordinates too."""
    source = f"{path}, layer '{name}'"
    with _gdal(path) as pyogrio:
        info = pyogrio.read_info(path, layer=name)
        header = info["fields"].tolist()
        if info["driver"] == "ESRI Shapefile":
            header = [_WHOLE_NAMES.get(field.lower(), field) for field in header]
        # A layer's key is no field to GDAL, though it may be the user's id.
        key = [info["fid_column"]] * (
            info["fid_column"].lower() not in ("", "fid", "ogc_fid", "rowid")
        )
        header += [field for field in key if field not in header]
        if not is_header(header):
            return None
        require_within_limit(what, info["features"], "Use a part of the layer.", source)
        _, keys, geometry, fields = pyogrio.raw.read(
            path, layer=name, force_2d=True, return_fids=True, datetime_as_string=True
        )
    shapes = shapes_of([None] * len(keys) if geometry is None else geometry.tolist(), info["crs"])
    columns = list(map(_cells, [*fields, keys][: len(header)]))
    for n, field in enumerate(fields if info["driver"] == "SQLite" else ()):
        if field.dtype.kind in "if" and (field == _CLIPPED).any():
            columns[n] = _unclipped(path, name, header[n])
    return Grid(
        source, header, columns, lambda row: f"{source}, feature {keys[row]}", shapes=shapes
    )


def write_layer(
    path: Path,
    name: str,
    columns: Mapping[str, np.ndarray],
    shapes: Shapes | None = None,
    geometry: np.ndarray | None = None,
    **options: Any,
) -> None:
    """Add a layer with the `geometry` of these `shapes` to a file, or without them a table."""
    if shapes is not None:
        kind = "Point" if np.diff(shapes.start).max() == 1 else "LineString"
        options |= {"geometry_type": kind, "crs": shapes.crs}
    with _gdal(path) as pyogrio:
        pyogrio.raw.write(
            str(path), geometry, list(columns.values()), list(columns), layer=name, **options
        )


@contextmanager
def _gdal(path: Path) -> Iterator[Any]:
    require_extra("pyogrio", "gis")
    import pyogrio.errors

    before = {_ALL_TABLES: pyogrio.get_gdal_config_option(_ALL_TABLES)}
    pyogrio.set_gdal_config_options({_ALL_TABLES: True})
    try:
        with warnings.catch_warnings(action="ignore"):
            yield pyogrio
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"GDAL cannot read or write {path}: {error}") from None
    finally:
        pyogrio.set_gdal_config_options(before)


def _unclipped(path: Path, table: str, column: str) -> Cells:
    """GDAL cuts SQLite's whole numbers off at 32 bits, which OpenStreetMap's ids exceed."""
    table, column = (name.replace('"', '""') for name in (table, column))
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        rows = database.execute(f'select "{column}" from "{table}" order by rowid')
        return [cell_of(value) for (value,) in rows]


def _cells(field: np.ndarray) -> Cells:
    if field.dtype.kind in "iuf":
        return field
    return ["" if cell is None else cell for cell in field.tolist()]
