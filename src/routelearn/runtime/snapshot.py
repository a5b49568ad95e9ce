"""The changing state of a computation as named arrays, so that it can be stored and resumed."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np


class Resumable:
    """An object that can be put back into an earlier state.

    `changing` names the attributes that make up the state: numbers, arrays, other `Resumable`
    objects, or lists of those. All else must follow from how the object was built.
    """

    changing: ClassVar[tuple[str, ...]] = ()

    def snapshot(self, prefix: str = "") -> dict[str, np.ndarray]:
        """The state. The arrays are not copies."""
        arrays = {}
        for name, value in self._parts():
            if isinstance(value, Resumable):
                arrays.update(value.snapshot(f"{prefix}{name}."))
            elif value is not None:
                arrays[prefix + name] = np.asarray(value)
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        """Take on the state that `snapshot` gave."""
        for name, value in self._parts():
            if isinstance(value, Resumable):
                value.restore(arrays, f"{prefix}{name}.")
            elif (stored := arrays.get(prefix + name)) is not None:
                setattr(self, name, stored.copy() if stored.ndim else stored.item())

    def _parts(self) -> Iterator[tuple[str, Any]]:
        for name in self.changing:
            value = getattr(self, name)
            if isinstance(value, list):
                yield from ((f"{name}{index}", item) for index, item in enumerate(value))
            else:
                yield name, value
