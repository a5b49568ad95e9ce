"""Open Matrix (OMX) demand: an HDF5 file with matrices in /data and zone ids in /lookup."""

from collections.abc import Hashable
from pathlib import Path

import h5py
import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.limits import require_within_limit
from routelearn.io.files.kinds import refuse_other_kinds
from routelearn.io.parts import Trips
from routelearn.io.tables.ids import require_unique, to_ids
from routelearn.io.wording import listed, quoted
from routelearn.numerics.arrays import Bools, Floats, Ints

_CELLS_AT_ONCE = 4_000_000


def read_omx(path: Path, matrix: str | None, lookup: str | None) -> Trips:
    """Read one matrix. `matrix` and `lookup` may be None where the file leaves no choice."""
    try:
        with h5py.File(path, "r") as file:
            matrices = _datasets(file, "data")
            if not matrices:
                raise InputError(f"{path} has no matrix under /data. Export it again as OMX.")
            name = _chosen(path, matrices, matrix, "matrix")
            _require_square(path, name, matrices[name])
            _require_known_compression(path, matrices[name])
            zones, zones_note = _zones(path, _datasets(file, "lookup"), lookup, len(matrices[name]))
            origin, destination, volume = _filled_cells(path, matrices[name])
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        refuse_other_kinds(path, but="an HDF5 file")
        raise InputError(
            f"{path} is damaged or is not an OMX file ({error}). Export or copy it again."
        ) from None

    def place(row: int) -> str:
        return (
            f"{path}, matrix {quoted(name)}, from {zones[origin[row]]} to {zones[destination[row]]}"
        )

    ids = np.array(zones, object)
    return Trips(
        str(path),
        ids[origin].tolist(),
        ids[destination].tolist(),
        non_negative("number of trips", volume, place),
        place,
        notes=[f"Demand is the matrix {quoted(name)}, {zones_note}."],
        zones=ids.tolist(),
    )


def _datasets(file: h5py.File, group: str) -> dict[str, h5py.Dataset]:
    members = file.get(group)
    items = members.items() if isinstance(members, h5py.Group) else ()
    return {str(name): item for name, item in items if isinstance(item, h5py.Dataset)}


def _chosen(path: Path, datasets: dict[str, h5py.Dataset], wanted: str | None, what: str) -> str:
    names = [name for name in datasets if wanted is None or name.lower() == wanted.lower()]
    if wanted in datasets or len(names) == 1:
        return wanted if wanted in datasets else names[0]
    cause = f"more than one {what}" if wanted is None else f"no {what} {quoted(wanted)}"
    raise InputError(
        f"{path} has {cause}; it holds {listed(datasets, 50) or 'none'}. "
        f"Choose one with --{what} NAME."
    )


def _require_square(path: Path, name: str, matrix: h5py.Dataset) -> None:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"{path}: the matrix {quoted(name)} has shape {matrix.shape} and type {matrix.dtype}. "
            "Give a square matrix of numbers."
        )
    require_within_limit("matrix cells", matrix.shape[0] ** 2, "Merge zones.", path)


def _require_known_compression(path: Path, matrix: h5py.Dataset) -> None:
    storage = matrix.id.get_create_plist()
    for code, *_, name in map(storage.get_filter, range(storage.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"{path} is compressed with {name.decode(errors='replace') or f'filter {code}'}, "
                "which h5py cannot unpack. Export it with zlib, which is OMX's standard, or in "
                "Python install and import hdf5plugin first."
            )


def _zones(
    path: Path, lookups: dict[str, h5py.Dataset], wanted: str | None, size: int
) -> tuple[list[Hashable], str]:
    """The zone of each row and column, and a few words on where that came from."""
    if not lookups and wanted is None:
        return list(range(1, size + 1)), "with zones numbered from 1 as there is no lookup"
    name = _chosen(path, lookups, wanted, "lookup")
    lookup = lookups[name]
    if lookup.shape != (size,):
        raise InputError(
            f"{path}: the lookup {quoted(name)} has shape {lookup.shape}, but the matrix has "
            f"{size:,} rows. Export the file again."
        )

    def place(row: int) -> str:
        return f"{path}, entry {row + 1} of the lookup {quoted(name)}"

    values = lookup.asstr("utf-8") if h5py.check_string_dtype(lookup.dtype) else lookup
    zones = to_ids(values[()].tolist(), "zone", place)
    require_unique(zones, "zone", place)
    return zones, f"with zones from the lookup {quoted(name)}"


def _is_no_data(values: Floats, marker: object) -> Bools:
    """Where `values` hold the number that the matrix's NA attribute sets aside for "no data"."""
    markers = np.ravel(np.asarray(marker))
    if markers.size != 1 or markers.dtype.kind not in "fiu":
        return np.zeros(values.shape, bool)
    return np.isnan(values) if np.isnan(markers[0]) else values == markers[0].item()


def _filled_cells(path: Path, matrix: h5py.Dataset) -> tuple[Ints, Ints, Floats]:
    """The row, column and value of each cell with trips, read a band of rows at a time."""
    size = len(matrix)
    band = max(_CELLS_AT_ONCE // max(size, 1), 1)
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    pairs = 0
    for first in range(0, size, band):
        values = matrix[first : first + band]
        row, column = np.nonzero((values != 0) & ~_is_no_data(values, matrix.attrs.get("NA")))
        pairs += len(row)
        require_within_limit("pairs", pairs, "Merge zones.", path)
        parts.append((first + row, column, values[row, column]))
    origin, destination, volume = map(np.concatenate, zip(*parts, strict=True))
    return origin, destination, volume
