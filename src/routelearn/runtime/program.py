"""Run a list of steps for a block of days."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.steps import Runs, Step, addresses, call, step
from routelearn.runtime.threads import split_over_threads, thread_count

WIDTH = 8
"""This many runs go side by side: one AVX-512 register, or two of AVX2."""

Stage = Callable[[int], int | None]
"""A bound `Step`, a `Parallel` group of them, or any Python function of the day."""

_CACHE_LINE = 64
_call = call.inline


def zeros(*shape: int) -> Floats:
    """An array of zeros in which no vector straddles two cache lines."""
    size = math.prod(shape)
    if shape[-1] == 1:
        return np.zeros(shape)
    room = np.zeros(size + _CACHE_LINE // 8)
    first = -room.ctypes.data % _CACHE_LINE // 8
    return room[first : first + size].reshape(shape)


def per_run(values: Floats, width: int) -> Floats:
    """A copy of `values` for each of `width` runs, along a new last axis."""
    copies = zeros(*np.shape(values), width)
    copies[...] = np.asarray(values)[..., None]
    return copies


class Parallel:
    """Steps that write to separate arrays, and so may run on several threads at once.

    They are bound afresh whenever the `version` of their arrays has changed.
    """

    def __init__(self, bind: Callable[[], Sequence[Step]], version: Callable[[], int]) -> None:
        self._bind, self._version, self._bound = bind, version, -1
        self._steps: Sequence[Step] = ()

    @property
    def steps(self) -> Sequence[Step]:
        """The steps of the present version."""
        if self._bound != self._version():
            self._steps = ()  # The old arrays and the new need not fit in memory together.
            self._steps, self._bound = self._bind(), self._version()
        return self._steps

    def __call__(self, day: int = 0) -> int:
        steps = self.steps
        statuses = [0] * len(steps)

        def work(first: int, stop: int) -> None:
            statuses[first:stop] = [bound(day) for bound in steps[first:stop]]

        split_over_threads(work, len(steps))
        return max(statuses)


class Program:
    """The stages of a day, in order.

    If all are compiled, a whole block of days is one call. Otherwise Python goes through the days,
    and calls the same steps between its own. A stage whose status is not 0 makes that day the
    block's last.
    """

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._given = stages
        self.link()

    def link(self) -> None:
        """Take up the present version of each `Parallel` stage."""
        self._stages: list[Stage] = []
        for stage in self._given:
            if isinstance(stage, Parallel) and min(len(stage.steps), thread_count()) == 1:
                self._stages += stage.steps
            else:
                self._stages.append(stage)
        self._calls: list[Stage] = []
        self._stop, self._loop = np.zeros(1, np.int64), None
        for compiled, run in groupby(self._stages, lambda stage: isinstance(stage, Step)):
            bound: list = list(run)
            if compiled and len(bound) == len(self._stages):
                self._loop = _repeat(addresses(bound), self._stop)
            else:
                self._calls += [call(addresses(bound))] if compiled else bound

    def run(self, first: int = 0, stop: int = 1) -> int:
        """Run the days ``first:stop``, and return the first day that was not run."""
        if self._loop:
            self._stop[0] = stop
            return self._loop(first)
        for day in range(first, stop):
            statuses = [stage(day) for stage in self._calls]
            if any(statuses):
                return day + 1
        return stop


@step
def _repeat(day: int, steps: Ints, stop: Ints) -> int:
    for today in range(day, stop[0]):
        status = _call(today, steps)
        if status:
            return today + 1 if status > 0 else status
    return stop[0]


@step
def copy(source: Runs, target: Runs) -> None:
    """Copy one vector of values."""
    for index in range(len(source)):
        target[index] = source[index]


@step
def add(first: Runs, second: Runs, sums: Runs) -> None:
    """Add two vectors of values."""
    for index in range(len(sums)):
        sums[index] = first[index] + second[index]
