"""The state of unfinished work, in a NetCDF file beside its result."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType

import xarray as xr
from filelock import FileLock, Timeout

from routelearn.errors import InputError
from routelearn.runtime.atomic import require_ending, require_writable
from routelearn.runtime.state import Arrays, Stateful
from routelearn.simulation.datasets import as_variables
from routelearn.storage import migrations
from routelearn.storage.netcdf import open_dataset, save_dataset

# Checkpoints come at most this often, and take at most a twentieth of the time.
_LEAST_SECONDS, _WORK_PER_WRITE = 1.0, 20


class Checkpoint:
    """Keeps the work on the result file `result` safe, in ``<result>.checkpoint``.

    Use it in a ``with`` block that also saves the result. A checkpoint that holds any work is
    deleted only when the block ends without an error.

    Parameters
    ----------
    result
        The name of the result file. While the block lasts, no other process can take it.
    resume
        Go on from the checkpoint if there is one. Without this, one that exists is refused
        rather than overwritten.
    """

    def __init__(self, result: str | Path, resume: bool = False) -> None:
        require_ending(result, ".nc")
        self._result, self._resume = Path(result), resume
        self.path = Path(f"{result}.checkpoint")
        self._provenance: Mapping[str, str] | None = None
        self._due, self._holds_work = 0.0, False
        self._lock = FileLock(f"{self._result.resolve()}.lock", blocking=False, thread_local=False)
        if self._result.is_dir():
            raise InputError(f"{result} is a folder; give the name of a file to write.")
        self._require_no_work()

    def __enter__(self) -> "Checkpoint":
        require_writable(self._result)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing {self._result} just now. Choose another name."
            ) from None
        return self

    def __exit__(self, kind: type | None, _error: object, _trace: TracebackType | None) -> None:
        if self._provenance is not None and (kind is None or not self._holds_work):
            self.path.unlink(missing_ok=True)
        # Windows cannot remove a file that is open, and there the lock removes its own.
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    def begin(self, provenance: Mapping[str, str], work: Stateful) -> None:
        """For the engine: put `work` into the stored state of this game and these settings."""
        self._require_no_work()
        arrays = {}
        if self._resume and self.path.exists():
            try:
                stored = open_dataset(self.path)
            except InputError as error:
                raise InputError(f"Cannot resume: {error} Delete it to start afresh.") from error
            _require_same(self.path, stored.attrs, provenance)
            arrays = {str(name): variable.values for name, variable in stored.items()}
            if arrays:
                migrations.restore(work, arrays, stored.attrs["format_version"])
        elif self._resume and self._result.exists():
            _require_same(self._result, open_dataset(self._result).attrs, provenance)
        self._provenance, self._holds_work = provenance, bool(arrays)
        if not arrays:
            # An empty checkpoint shows what is under way, and at once if the place is unwritable.
            self.offer(dict, urgent=True)
            self._due = time.monotonic() + _LEAST_SECONDS

    def _require_no_work(self) -> None:
        if self.path.exists() and not self._resume:
            raise InputError(
                f"{self.path} holds unfinished work, or that of a run which is still going. "
                "Finish it with --resume (resume=True), or delete that file to start afresh."
            )

    def offer(self, state: Callable[[], Arrays], urgent: bool = False) -> None:
        """Store ``state()`` if enough time has passed, or if it is `urgent`."""
        started = time.monotonic()
        if started < self._due and not urgent:
            return
        variables = as_variables(state())
        save_dataset(xr.Dataset(variables, attrs=self._provenance), self.path, "checkpoint")
        self._holds_work = bool(variables)
        ended = time.monotonic()
        self._due = ended + max(_LEAST_SECONDS, _WORK_PER_WRITE * min(ended - started, 10.0))


def _require_same(path: Path, stored: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    if stored.get("fingerprint") != wanted["fingerprint"]:
        difference = "another network or demand"
    else:
        before, now = json.loads(stored.get("settings", "{}")), json.loads(wanted["settings"])
        before = migrations.settings(before, now, int(stored["format_version"]))
        changed = sorted(key for key in before | now if before.get(key) != now.get(key))
        if not changed:
            return
        difference = f"other settings ({', '.join(changed)})"
    raise InputError(
        f"Cannot resume: {path} was made with {difference}. Repeat the first command, or choose "
        "another output file."
    )
