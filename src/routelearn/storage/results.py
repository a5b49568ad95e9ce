"""Store a run or a sweep."""

from pathlib import Path

import xarray as xr

from routelearn.errors import InputError
from routelearn.runtime.atomic import require_ending
from routelearn.simulation.run import Run
from routelearn.storage.netcdf import save_dataset


def save(result: Run | xr.Dataset, path: str | Path) -> None:
    """Write a result as NetCDF, whole or not at all. `open_dataset` reads it back.

    Parameters
    ----------
    result
        A run or a sweep.
    path
        A name that ends in ``.nc``.
    """
    require_ending(path, ".nc")
    if not isinstance(result, Run | xr.Dataset):
        raise InputError(f"A {type(result).__name__} cannot be stored; give a run or a sweep.")
    dataset = result if isinstance(result, xr.Dataset) else result.to_xarray()
    save_dataset(dataset, path, dataset.attrs.get("kind", "dataset"))
