"""The stability of a rule that declares no linear response, from its own day and its Jacobian."""

from typing import Any

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.rest import RestPoints
from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import Mode, dominant_mode
from routelearn.runtime.progress import report_progress

_MOST_DAYS = 6000
# At rest no share that matters, or that grows, changes by more than this part in a whole day.
_AT_REST = 1e-6
# A rule with a delay can stand still for a while before it moves.
_QUIET_DAYS = 12
_LEAST_DAMPING = 2e-3


class DayMap:
    """A model's day at one rate, with its state at the rest point.

    It begins at the `start`, or at the state of a day map `near` by.
    """

    def __init__(
        self, rests: RestPoints, rate: float, start: str, near: "DayMap | None" = None
    ) -> None:
        self._days = Days(rests, [rate], start, tangents=1, nudged=False)
        self._live = [own for own in self._days.state().values() if own.flags.writeable]
        self._damping: float = min(2 * near._damping, 0.5) if near else 0.5
        self._rest: list[np.ndarray] = near._rest if near else [own.copy() for own in self._live]
        while not self._relax():
            self._damping /= 4
            if self._damping < _LEAST_DAMPING:
                raise TargetMissed(f"At rate {rate:.4g} no rest point of the rule was found.")
        self.flow: Floats = self._days.supply.today.flow[:, 0].copy()
        self.class_flows = rests.model.class_flows([own.flow[:, 0] for own in self._days.groups])

    def dominant_mode(self) -> Mode:
        """The mode that grows fastest, with its effect on the link flows."""
        days, supply = self._days, self._days.supply
        parts = [part[0, :, 0] for part in days.tangent_parts().values()]
        days.follow(1)
        supply.perturbation[0, :, 0] = np.random.default_rng(0).normal(size=len(self.flow))
        self._advance()
        start = np.concatenate(parts)
        if not start.any():
            return Mode(0.0, 0 * self.flow)
        units = self._units(parts, start)
        cuts = np.cumsum([part.size for part in parts])[:-1]

        def apply(vector: Floats) -> tuple[Floats, Floats]:
            for part, values in zip(parts, np.split(units * vector, cuts), strict=True):
                part[:] = values
            self._advance()
            return np.concatenate(parts) / units, supply.changes[0, :, 0].copy()

        # In directions that move no flow a rule need not even be differentiable.
        return dominant_mode(apply, start / units)

    def _units(self, parts: list[Floats], start: Floats) -> Floats:
        """The size of a change in each row of the state, since those may be in different units."""
        largest = np.abs(start)
        for _ in range(4):
            self._advance()
            largest = np.maximum(
                largest, np.abs(np.concatenate(parts)) / self._growth(parts, start)
            )
        sizes = [
            group.routes.size
            for group in self._days.groups
            for _ in np.ndindex(group.memory.shape[:-2])
        ]
        rows = np.split(largest, np.cumsum(sizes))
        return np.concatenate([np.full(len(row), row.max(initial=0.0) or 1.0) for row in rows])

    def _growth(self, parts: list[Floats], start: Floats) -> float:
        return max(np.abs(np.concatenate(parts)).max() / np.abs(start).max(), 1.0)

    def _advance(self) -> None:
        """One day from the rest point."""
        for live, rest in zip(self._live, self._rest, strict=True):
            live[...] = rest
        self._days.advance(1)
        report_progress("Linearising", 0, 0)

    def _relax(self) -> bool:
        """Come to rest by part steps, which settle where whole ones would overshoot."""
        first, self._rest = self._rest, [own.copy() for own in self._rest]
        logs: Any = None
        best, since, quiet = np.inf, 0, 0
        for _ in range(_MOST_DAYS):
            self._advance()
            for live, rest in zip(self._live, self._rest, strict=True):
                if live.dtype.kind == "f":
                    rest += self._damping * (live - rest)
            shares = np.concatenate([group.loader.shares[:, 0] for group in self._days.groups])
            earlier, logs = logs, np.log(np.maximum(shares, 1e-300))
            if earlier is None:
                continue
            change = (logs - earlier) / self._damping
            error = np.maximum(change, -change * shares).max()
            quiet = quiet + 1 if error <= _AT_REST else 0
            if quiet == _QUIET_DAYS:
                return True
            best, since = (error, 0) if error < 0.9 * best or quiet else (best, since + 1)
            if since > 100 + 20 / self._damping:
                break
        self._rest = first
        return False
