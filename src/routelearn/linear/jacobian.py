"""The stability of a rule that declares no linear response, from its own day and its Jacobian."""

import math
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.rest import RestPoints
from routelearn.errors import TargetMissed
from routelearn.numerics.arnoldi import DAMPED, Mode, dominant_mode
from routelearn.numerics.arrays import Floats
from routelearn.runtime.progress import report_progress

_MOST_DAYS = 6000
# At rest no share that matters, or that grows, changes by more than this part in a whole day.
_AT_REST = 1e-6
_QUIET_DAYS = 12
_LEAST_DAMPING = 2e-3
# Rows are in proportion once twice the days change none of them by this part.
_STEADY = 0.3
# A change of about 1 in the costs is growing once it has come back this many times over.
_LOUD = 300.0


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
        self._anywhere = np.random.default_rng(0).normal(size=rests.model.game.network.links)
        self._units, memory = self._follow_a_change()
        self._days.follow(0)
        # A rule with a long memory or a delay can stand still for that long before it moves.
        while not self._relax(max(memory, _QUIET_DAYS)):
            self._damping /= 4
            if self._damping < _LEAST_DAMPING:
                raise TargetMissed(f"At rate {rate:.4g} no rest point of the rule was found.")
        self.flow: Floats = self._days.supply.today.flow[:, 0].copy()
        self.class_flows = rests.model.class_flows([own.flow[:, 0] for own in self._days.groups])

    def dominant_mode(self, likely: Floats) -> Mode:
        """A mode that grows, or else the nearest to that, with its effect on the link flows.

        It is first sought from the `likely` change of the link costs. If that is Hedge's mode, a
        rule that treats all routes alike never leaves it, and its slowest wave is found exactly.
        """
        found = self._mode_from(likely)
        if found.growth > 0:
            return found
        return max(found, self._mode_from(self._anywhere), key=lambda own: own.growth)

    def _mode_from(self, costs: Floats) -> Mode:
        parts, units = self._perturbed(costs), self._units
        start, cuts = np.concatenate(parts), np.cumsum([part.size for part in parts])[:-1]
        if not start.any():
            return Mode(DAMPED, math.inf, 0 * self.flow)

        def apply(vector: Floats) -> tuple[Floats, Floats]:
            for part, values in zip(parts, np.split(units * vector, cuts), strict=True):
                part[:] = values
            self._advance()
            return np.concatenate(parts) / units, self._days.supply.changes[0, :, 0].copy()

        # In directions that move no flow a rule need not even be differentiable.
        return dominant_mode(apply, start / units)

    def _perturbed(self, costs: Floats) -> list[Floats]:
        """The parts of the tangent vector, after a day with that change of the link `costs`."""
        self._days.follow(1)
        parts = [part[0, :, 0] for part in self._days.tangent_parts().values()]
        for part in parts:
            part[:] = 0.0
        self._days.supply.perturbation[0, :, 0] = costs
        self._advance()
        return parts

    def _follow_a_change(self) -> tuple[Floats, int]:
        """The size of a change in each row of the state, and the days that it takes to fill them.

        Rows may be in different units, and in the wrong proportion they magnify the noise of the
        differences.
        """
        parts, supply = self._perturbed(self._anywhere), self._days.supply
        cuts = np.cumsum(
            [
                own.routes.size
                for own in self._days.groups
                for _ in np.ndindex(own.memory.shape[:-2])
            ]
        )
        largest, earlier, echo = np.abs(np.concatenate(parts)), np.zeros(1), 0.0
        for day in range(1, _MOST_DAYS):
            self._advance()
            largest = np.maximum(largest, np.abs(np.concatenate(parts)))
            echo += np.abs(supply.variations[0].paid).max()
            grown = (day >= 4 and echo > _LOUD) or largest.max() > 1e100
            if grown or day.bit_count() == 1:
                rows = np.split(largest / (largest.max() or 1.0), cuts)
                now = np.array([row.max(initial=0.0) for row in rows])
                if grown or (day >= 4 and np.allclose(earlier, now, _STEADY, 0)):
                    break
                earlier = now
        return np.repeat(np.where(now, now, 1.0), [len(row) for row in rows]), day

    def _advance(self) -> None:
        """One day from the rest point."""
        for live, rest in zip(self._live, self._rest, strict=True):
            live[...] = rest
        self._days.advance(1)
        report_progress("Linearising", 0, 0)

    def _relax(self, quiet_days: int) -> bool:
        """Come to rest by part steps, which settle where whole ones would overshoot."""
        first, self._rest = self._rest, [own.copy() for own in self._rest]
        logs: Any = None
        best, since, quiet = np.inf, 0, 0
        for day in range(_MOST_DAYS + 16 * quiet_days):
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
            if quiet == quiet_days:
                return True
            gains = error < 0.9 * best or quiet or day * self._damping < quiet_days
            best, since = (error, 0) if gains else (best, since + 1)
            if since > 100 + max(20, quiet_days) / self._damping:
                break
        self._rest = first
        return False
