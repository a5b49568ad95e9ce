"""Stored results: xarray datasets in NetCDF files that carry a format version."""

import hashlib
import io
from pathlib import Path

import xarray as xr

from routelearn.errors import InputError
from routelearn.runtime.atomic import written_whole

FORMAT_VERSION = 3

# From version 2 on, this mark and a digest of the file follow its end, where HDF5 does not look.
_SEAL = b"routelearn sha256 "
_DIGEST_BYTES = 32


def save_dataset(dataset: xr.Dataset, path: str | Path, kind: str) -> None:
    """Write `dataset`, whole or not at all, labelled with what `kind` of result it is."""
    # How a dataset was laid out in the file that it came from need not fit its selection.
    labelled = dataset.drop_encoding().assign_attrs(kind=kind, format_version=FORMAT_VERSION)
    # HDF5 can crash the process when a disk fills under it, so it only writes to memory.
    content = bytes(labelled.to_netcdf(engine="h5netcdf"))
    with written_whole(path) as scratch:
        scratch.write_bytes(content + _SEAL + hashlib.sha256(content).digest())


def open_dataset(path: str | Path) -> xr.Dataset:
    """Read a result that routelearn stored. Plain ``xarray.open_dataset`` reads it too.

    Parameters
    ----------
    path
        A run or a sweep, of this or any earlier format version.

    Returns
    -------
    xarray.Dataset
        A run can be the `start` of another.

    Raises
    ------
    InputError
        If the file is damaged, or is of a later version.

    Notes
    -----
    A run has these variables, by dimension:

    - `day`, `link`: `flow` on the last 200 days (`keep`, or ``--keep``; fewer above 10,000 links),
      and `mean_flow`.
    - `sample_day`, which is every day up to 10,000 and then evenly spaced: `rate`, `potential`,
      `total_cost`, `max_toll`.
    - `check_day`, up to 100 and fewer on large networks: `relative_gap`, `regret`, `regret_bound`.
    - `pair`: `pair_regret_plain`, `pair_regret_discounted`, `pair_regret_bound`.
    - None: `outcome`, `period` (0 if none), `lyapunov`, `lyapunov_error`, `late_total_cost`.
    - `exponent`, with a `spectrum`: `lyapunov_spectrum`, `lyapunov_spectrum_error`.
    - `population`, with `shares`: `link_share`, by `day` and `link` too.
    - `user_class`, with classes: `class_flow`, by `link` too, and `class_total_cost`.

    A sweep's dimensions are its further parameters (capacities are `capacity`, `capacity_2`, …),
    `demand_scale` and `rate`. It has `outcome`, `reason`, `period`, `lyapunov`, `lyapunov_error`,
    `relative_gap`, `cost_ratio` (mean total cost over that at rest), `critical_rate` and `regret`.
    By `day` and `link` too it has the `flow` on the last 64 days, on the 3 most unstable links
    unless you choose others (``--link``).
    """
    damaged = InputError(f"{path} is missing, damaged or not a NetCDF file.")
    try:
        content = Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise damaged from error
    body, digest = content[: -len(_SEAL) - _DIGEST_BYTES], content[-_DIGEST_BYTES:]
    sealed = content.startswith(_SEAL, len(body))
    if sealed and hashlib.sha256(body).digest() != digest:
        raise damaged
    try:
        dataset = xr.load_dataset(io.BytesIO(content), engine="h5netcdf", decode_timedelta=False)
    except Exception as error:  # HDF5 has many ways to say that it cannot make sense of a file.
        raise damaged from error
    version = dataset.attrs.get("format_version")
    if version is None:
        raise InputError(f"{path} has no format version, so routelearn did not write it.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this routelearn reads up to version "
            f"{FORMAT_VERSION}. Upgrade routelearn."
        )
    # Users may edit a result and save it again, but nobody edits a checkpoint.
    if version > 1 and not sealed and dataset.attrs.get("kind") == "checkpoint":
        raise damaged
    return dataset
