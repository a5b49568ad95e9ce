"""The state of unfinished work, in a NetCDF file beside its result."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import TracebackType

import xarray as xr

from routelearn.errors import InputError
from routelearn.simulation.keeper import Arrays
from routelearn.storage.netcdf import open_dataset, save_dataset
from routelearn.storage.results import require_netcdf_name

# Checkpoints come at most this often, and take at most a twentieth of the time.
_LEAST_SECONDS, _WORK_PER_WRITE = 1.0, 20


class Checkpoint:
    """Keeps the work on the result file `result` safe, in ``<result>.checkpoint``.

    Use it in a ``with`` block that also saves the result. A checkpoint that holds any work is
    deleted only when the block ends without an error.

    Parameters
    ----------
    resume
        Go on from the checkpoint if there is one. Without this, one that exists is refused
        rather than overwritten.
    """

    def __init__(self, result: str | Path, resume: bool = False) -> None:
        require_netcdf_name(result)
        self._result, self._resume = Path(result), resume
        self.path = Path(f"{result}.checkpoint")
        self._provenance: Mapping[str, str] | None = None
        self._due, self._holds_work = 0.0, False
        if self._result.is_dir():
            raise InputError(f"{result} is a folder; give the name of a file to write.")
        if self.path.exists() and not resume:
            raise InputError(
                f"{self.path} holds unfinished work. Finish it with --resume (resume=True), or "
                "delete that file to start afresh."
            )

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, kind: type | None, _error: object, _trace: TracebackType | None) -> None:
        if self._provenance is not None and (kind is None or not self._holds_work):
            self.path.unlink(missing_ok=True)

    def begin(self, provenance: Mapping[str, str]) -> Arrays | None:
        """The state to go on from, if one was stored for this very game and these settings."""
        arrays = None
        if self._resume and self.path.exists():
            stored = open_dataset(self.path)
            _require_same(self.path, stored.attrs, provenance)
            arrays = {str(name): variable.values for name, variable in stored.items()}
        elif self._resume and self._result.exists():
            _require_same(self._result, open_dataset(self._result).attrs, provenance)
        self._provenance = provenance
        self._holds_work = bool(arrays)
        if not arrays:
            # An empty checkpoint claims the name, and shows at once if the place is unwritable.
            self.offer(dict, urgent=True)
            self._due = time.monotonic() + _LEAST_SECONDS
        return arrays or None

    def offer(self, state: Callable[[], Arrays], urgent: bool = False) -> None:
        """Store ``state()`` if enough time has passed, or if it is `urgent`."""
        started = time.monotonic()
        if started < self._due and not urgent:
            return
        variables = {
            name: ([f"{name}.axis{axis}" for axis in range(array.ndim)], array)
            for name, array in state().items()
        }
        save_dataset(xr.Dataset(variables, attrs=self._provenance), self.path, "checkpoint")
        self._holds_work = bool(variables)
        ended = time.monotonic()
        self._due = ended + max(_LEAST_SECONDS, _WORK_PER_WRITE * min(ended - started, 10.0))


def _require_same(path: Path, stored: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    if stored.get("fingerprint") != wanted["fingerprint"]:
        difference = "another network or demand"
    else:
        before, now = json.loads(stored.get("settings", "{}")), json.loads(wanted["settings"])
        changed = sorted(key for key in before | now if before.get(key) != now.get(key))
        if not changed:
            return
        difference = f"other settings ({', '.join(changed)})"
    raise InputError(
        f"Cannot resume: {path} was made with {difference}. Repeat the first command, or choose "
        "another output file."
    )
