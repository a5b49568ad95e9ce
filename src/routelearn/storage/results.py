"""Store a run or a sweep."""

from pathlib import Path

import xarray as xr

from routelearn.errors import InputError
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
    require_netcdf_name(path)
    if not isinstance(result, Run | xr.Dataset):
        raise InputError(f"A {type(result).__name__} cannot be stored; give a run or a sweep.")
    dataset = result if isinstance(result, xr.Dataset) else result.to_xarray()
    save_dataset(dataset, path, dataset.attrs.get("kind", "dataset"))


def require_netcdf_name(path: str | Path) -> None:
    """Refuse a name that would hide what the file is, or overwrite a file of another kind."""
    if Path(path).suffix.lower() != ".nc":
        raise InputError(f"{path}: results are stored as NetCDF; give a name that ends in .nc.")
