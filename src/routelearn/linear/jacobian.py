"""The linearised day at a rest point, and its leading mode."""

import math
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.errors import TargetMissed
from routelearn.linear.day import DayMap
from routelearn.numerics.arnoldi import DAMPED, Mode, dominant_mode
from routelearn.numerics.arrays import Floats
from routelearn.numerics.homogeneous import iterated_mode
from routelearn.runtime.memo import solved_once
from routelearn.runtime.progress import report_progress

_MOST_DAYS = 6000
# At rest no share that matters, or that grows, changes by more than this part in a whole day.
_AT_REST = 1e-6
_QUIET_DAYS = 12
_LEAST_DAMPING = 2e-3
# Rows are in proportion once twice the days change none of them by this part.
_STEADY = 0.3
# A change of about 1 in the costs is growing once it has come back this many times over.
_GROWN = 300.0
# One-sided derivatives that differ by a smaller part than this are equal but for rounding.
_KINK = 1e-3
# At a kink, a third of the starts or fewer may lead to the motion that grows.
_KINK_STARTS = 13


class RestingDay(DayMap):
    """The linearised day of a model at one rate, at its rest point.

    A rule that declares no response is brought to rest from the `start`, or from a day `near` by.
    """

    def __init__(
        self, rests: RestPoints, rate: float, start: str, near: "RestingDay | None" = None
    ) -> None:
        days = Days(rests, [rate], start, tangents=1, nudged=False)
        self._felt = days.supply.felt = np.ones_like(days.supply.slope)
        super().__init__(days)
        self._random_costs = np.random.default_rng(0).normal(size=rests.model.game.network.links)
        self._damping: float = min(2 * near._damping, 0.5) if near else 0.5
        if not all(member.declared.response for member in rests.model.members):
            self.point = near.point if near else self.point
            # A rule with a long memory or a delay can stand still for that long before it moves.
            while not self._relax(max(self._row_scales_and_memory[1], _QUIET_DAYS)):
                self._damping /= 4
                if self._damping < _LEAST_DAMPING:
                    raise TargetMissed(f"At rate {rate:.4g} no rest point of the rule was found.")
        self.tomorrow()

    def dominant_mode(self, likely: Floats, felt: Floats | float = 1.0) -> Mode:
        """A mode that grows, or else the nearest to that, with its effect on the link flows.

        It is first sought from the `likely` change of the link costs. If that is Hedge's mode, a
        rule that treats all routes alike never leaves it, and its slowest wave is found exactly.
        Travellers feel that part of each link's change of cost.
        """
        self._felt[:, 0], units = felt, self._row_scales_and_memory[0]

        def in_units(vector: Floats) -> tuple[Floats, Floats]:
            tangent, flow = self(units * vector)
            return tangent / units, flow

        costs = [likely, self._random_costs]
        if self.has_kink:
            costs += [-likely, *np.random.default_rng(1).normal(size=(_KINK_STARTS, len(likely)))]
        # In directions that move no flow a rule need not even be differentiable.
        starts = [start / units for cost in costs if (start := self(cost=cost)[0]).any()]
        if self.has_kink:
            return iterated_mode(in_units, starts)
        found = Mode(DAMPED, complex(-math.inf), 0 * self.flow)
        for start in (start for start in starts if found.growth <= 0):
            found = max(dominant_mode(in_units, start), found, key=lambda mode: mode.growth)
        return found

    @solved_once
    def has_kink(self) -> bool:
        """Whether opposite changes of the costs have effects on the flows that are not opposite."""
        effects = np.zeros((2, min(self._row_scales_and_memory[1], _QUIET_DAYS), len(self.flow)))
        for sign, side in zip((1, -1), effects, strict=True):
            tangent = self(cost=sign * self._random_costs)[0]
            for flow in side:
                tangent, flow[:] = self(tangent)
        return bool(np.abs(effects.sum(axis=0)).max() > _KINK * np.abs(effects).max())

    @solved_once
    def _row_scales_and_memory(self) -> tuple[Floats, int]:
        """The size of a change in each row of the state, and the days that it takes to fill them.

        Rows may be in different units, and in the wrong proportion they magnify the noise of the
        differences.
        """
        tangent, groups = self(cost=self._random_costs)[0], self.days.groups
        cuts = np.cumsum([g.routes.size for g in groups for _ in np.ndindex(g.memory.shape[:-2])])
        largest, earlier, response = np.abs(tangent), np.zeros(1), 0.0
        for day in range(1, _MOST_DAYS):
            tangent = self(tangent)[0]
            largest = np.maximum(largest, np.abs(tangent))
            response += np.abs(self.days.supply.tangent_states[0].paid).max()
            grown = (day >= 4 and response > _GROWN) or largest.max() > 1e100
            if grown or day.bit_count() == 1:
                rows = np.split(largest / (largest.max() or 1.0), cuts)
                now = np.array([row.max(initial=0.0) for row in rows])
                if grown or (day >= 4 and np.allclose(earlier, now, _STEADY, 0)):
                    break
                earlier = now
        return np.repeat(np.where(now, now, 1.0), [len(row) for row in rows]), day

    def _relax(self, quiet_days: int) -> bool:
        """Come to rest by part steps, which settle where whole ones would overshoot."""
        first = self.point
        logs: Any = None
        best, since, quiet = np.inf, 0, 0
        for day in range(_MOST_DAYS + 16 * quiet_days):
            self.point = self.point + self._damping * (self.tomorrow() - self.point)
            report_progress("Linearising", 1, 1)
            shares = np.concatenate([group.loader.shares[:, 0] for group in self.days.groups])
            earlier, logs = logs, np.log(np.maximum(shares, 1e-300))
            if earlier is None:
                continue
            tangent = (logs - earlier) / self._damping
            error = np.maximum(tangent, -tangent * shares).max()
            quiet = quiet + 1 if error <= _AT_REST else 0
            if quiet == quiet_days:
                return True
            gains = error < 0.9 * best or quiet or day * self._damping < quiet_days
            best, since = (error, 0) if gains else (best, since + 1)
            if since > 100 + max(20, quiet_days) / self._damping:
                break
        self.point = first
        return False
