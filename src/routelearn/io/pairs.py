"""Results per pair of zones, as CSV or OMX."""

import io
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from routelearn.io.tables.ids import as_spreadsheet_text
from routelearn.io.tables.writing import write_csv
from routelearn.numerics.arrays import Floats
from routelearn.runtime.atomic import require_writable, written_whole


class Matrices(Protocol):
    """What `routelearn.skims` gives."""

    @property
    def zones(self) -> Sequence[Hashable]: ...

    @property
    def by_class(self) -> Mapping[str | None, Floats]: ...


def write_skims(skims: Matrices, path: str | Path) -> None:
    """Write the cost between every two zones, which is ``inf`` where no route leads.

    Parameters
    ----------
    skims
        From `skims`.
    path
        A ``.csv`` file has ``origin,destination,cost``. An ``.omx`` file has the matrix ``cost``
        and the lookup ``zone``. With user classes there is a ``cost_CLASS`` for each.

    Examples
    --------
    >>> import routelearn as rl, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rl.write_skims(rl.skims(rl.load("city")), f"{folder}/skims.omx")
    """
    require_writable(path, ".csv", ".omx")
    matrices = {
        f"cost_{name}" if name else "cost": matrix for name, matrix in skims.by_class.items()
    }
    if Path(path).suffix.lower() == ".omx":
        _write_omx(path, skims.zones, matrices)
        return
    zones = list(map(as_spreadsheet_text, skims.zones))
    rows = (
        row
        for n, origin in enumerate(zones)
        for row in zip(
            [origin] * len(zones),
            zones,
            *(matrix[n].tolist() for matrix in matrices.values()),
            strict=True,
        )
    )
    write_csv(path, ["origin", "destination", *matrices], rows)


def write_pairs(path: str | Path, names: Sequence[str], cells: Iterable[Iterable[Any]]) -> None:
    """Write rows of ids and figures as CSV, under those `names`."""
    rows = (
        [cell if type(cell) is float else as_spreadsheet_text(cell) for cell in row]
        for row in cells
    )
    write_csv(path, names, rows)


def _write_omx(path: str | Path, zones: Sequence[Any], matrices: Mapping[str, Floats]) -> None:
    import h5py

    if all(isinstance(zone, int) and abs(zone) < 2**63 for zone in zones):
        lookup = np.array(zones, np.int32 if max(map(abs, zones)) < 2**31 else np.int64)
    else:
        lookup = np.array([str(zone).encode() for zone in zones])
    # HDF5 can crash the process when a disk fills under it, so it only writes to memory.
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.attrs["OMX_VERSION"] = np.bytes_("0.2")
        file.attrs["SHAPE"] = np.array([len(zones)] * 2, np.int32)
        file["lookup/zone"] = lookup
        for name, matrix in matrices.items():
            # OMX's readers list only chunked matrices, and zlib is its standard.
            place = f"data/{name.replace('/', '_')}"
            file.create_dataset(place, data=matrix, compression="gzip", compression_opts=1)
    with written_whole(path) as scratch:
        scratch.write_bytes(content.getbuffer())
