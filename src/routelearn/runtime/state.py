"""The changing state of a computation as named arrays, so that it can be stored and resumed."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from routelearn.errors import InputError

Arrays = Mapping[str, np.ndarray]


class Stateful:
    """An object that can be put back into an earlier state."""

    def parts(self) -> "Mapping[str, np.ndarray | Stateful]":
        """The live arrays and objects that make up the state, under their stored names.

        The names are part of the file format. All else must follow from how it was built.
        """
        return {}

    def state(self) -> dict[str, np.ndarray]:
        """The state, under dotted names. The arrays are not copies."""
        arrays: dict[str, np.ndarray] = {}
        for name, part in self.parts().items():
            if isinstance(part, Stateful):
                arrays |= {f"{name}.{key}": array for key, array in part.state().items()}
            else:
                arrays[name] = part
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Take on exactly the state that `state` gave. Override it to resize arrays first."""
        parts = self.parts()
        for name in sorted({key.partition(".")[0] for key in arrays} - parts.keys()):
            raise misfit(f"it has an unknown part {name!r}")
        for name, part in parts.items():
            if isinstance(part, Stateful):
                part.restore(within(arrays, name))
            elif (stored := required(arrays, name)).shape != part.shape:
                raise misfit(f"its part {name!r} has the shape {stored.shape}, not {part.shape}")
            else:
                part[...] = stored


class CheckpointStore(Protocol):
    """Stores the state of one computation. `routelearn.Checkpoint` is one."""

    def begin(self, provenance: Mapping[str, str], work: Stateful) -> None:
        """Put `work` into the state stored for this very game and these settings, if any."""

    def offer(self, state: Callable[[], Arrays], urgent: bool = False) -> None:
        """Store ``state()`` if enough time has passed, or if it is `urgent`."""


def within(arrays: Arrays, name: str) -> dict[str, np.ndarray]:
    """The state of the part of that `name`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}


def required(arrays: Arrays, name: str) -> np.ndarray:
    """The array of that `name`, which must be there."""
    if name not in arrays:
        raise misfit(f"it lacks the part {name!r}")
    return arrays[name]


def misfit(cause: str) -> InputError:
    """The error for a stored state that cannot be taken on."""
    return InputError(f"The stored state is damaged, or is of another model: {cause}.")
