"""What long work asks of whoever keeps its state safe."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

Arrays = Mapping[str, np.ndarray]


class Keeper(Protocol):
    """Stores the state of one computation. `routelearn.Checkpoint` is one."""

    def begin(self, provenance: Mapping[str, str]) -> Arrays | None:
        """The state to go on from, if one was stored for this very game and these settings."""

    def offer(self, state: Callable[[], Arrays], urgent: bool = False) -> None:
        """Store ``state()`` if enough time has passed, or if it is `urgent`."""
