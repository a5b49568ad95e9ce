"""A run's state of an earlier format version, as this version would have stored it."""

import math

import numpy as np

from routelearn.routes.bushes.order import ABSENT, FIRST_PENALISED, INITIAL_PENALTY
from routelearn.runtime.state import Arrays, required

# In version 2: the statuses of an arc that was let in after an event, and of one not in its bush;
# and the first one's penalty, in halvings.
_ADMITTED, _ABSENT, _ADMITTED_PENALTY = 2, 3, 7


def from_version_2(stored: Arrays) -> dict[str, np.ndarray]:
    """Version 3 gave each bush a table of penalties, and its upkeep the day of the last event."""
    arrays = dict(stored)
    for name in stored:
        if name.endswith(".bushes.admitting"):
            bushes = name.removesuffix("admitting")
            status = required(arrays, f"{bushes}status")
            del arrays[name]
            admitted = status == _ADMITTED
            status = np.where(status == _ABSENT, ABSENT, status)
            if admitted.any():
                status = status.astype(np.int32)
                status[admitted] = FIRST_PENALISED + np.arange(admitted.sum())
            halvings = np.r_[
                0, INITIAL_PENALTY, INITIAL_PENALTY, np.full(admitted.sum(), _ADMITTED_PENALTY)
            ]
            arrays[f"{bushes}status"], arrays[f"{bushes}penalties"] = status, math.log(2) * halvings
            arrays[f"{bushes}penalised_arcs"] = np.nonzero(admitted)[1].astype(np.int32)
        elif name.endswith(".calm"):
            arrays[f"{name.removesuffix('calm')}since"] = np.zeros(1, np.int64)
    return arrays
