"""An earlier run as the start of another."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from routelearn.dynamics.starts.state_versions import from_version_2
from routelearn.errors import InputError
from routelearn.runtime.state import Arrays, within

STATE = "state"
"""The prefix of the variables of a stored run that hold its last state."""


@dataclass(frozen=True, eq=False, repr=False)
class Continuation:
    """The state in which a run ended, and the rules that it had."""

    arrays: Arrays
    rules: list[str]

    @classmethod
    def of(cls, start: Any) -> "Continuation | None":
        """From a `Run`, or a stored one; None if `start` is something else."""
        if isinstance(start, Continuation):
            return start
        if hasattr(start, "data_vars"):
            arrays = within(
                {name: variable.values for name, variable in start.data_vars.items()}, STATE
            )
            arrays = from_version_2(arrays) if start.attrs.get("format_version") == 2 else arrays
            settings = json.loads(start.attrs.get("settings", "{}"))
        elif hasattr(start, "last_state"):
            arrays, settings = start.last_state, start.settings
        else:
            return None
        if not arrays:
            raise InputError(
                "This result holds no state to go on from: it is a sweep, a run of a study, or a "
                "run of format version 1. Simulate it again."
            )
        return cls(arrays, [population["rule"] for population in settings["populations"]])

    @property
    def is_listed(self) -> bool:
        """Whether its routes were listed."""
        return "group0.table.links" in self.arrays

    def __repr__(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.arrays):
            digest.update(np.asarray(self.arrays[name], "<f8").tobytes())
        return f"an earlier run ({digest.hexdigest()[:16]})"
