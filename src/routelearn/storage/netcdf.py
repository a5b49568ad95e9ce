"""Stored results: xarray datasets in NetCDF files that carry a format version."""

from pathlib import Path

import xarray as xr

from routelearn.errors import InputError
from routelearn.runtime.atomic import written_whole

FORMAT_VERSION = 1


def save_dataset(dataset: xr.Dataset, path: str | Path, kind: str) -> None:
    """Write `dataset`, whole or not at all, labelled with what `kind` of result it is."""
    labelled = dataset.assign_attrs(kind=kind, format_version=FORMAT_VERSION)
    # HDF5 can crash the process when a disk fills under it, so it only writes to memory.
    content = labelled.to_netcdf(engine="h5netcdf")
    with written_whole(path) as scratch:
        scratch.write_bytes(content)


def open_dataset(path: str | Path) -> xr.Dataset:
    """Read a result that routelearn stored. Plain ``xarray.open_dataset`` reads it too."""
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf", decode_timedelta=False)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing, damaged or not a NetCDF file.") from error
    version = dataset.attrs.get("format_version")
    if version is None:
        raise InputError(f"{path} has no format version, so routelearn did not write it.")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this routelearn reads version "
            f"{FORMAT_VERSION}. Upgrade routelearn."
        )
    return dataset
