"""A set of orbits that are advanced together, in vector lanes and on threads."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice.inverse import Inverse
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.progress import report_progress
from routelearn.runtime.threads import split_over_threads, thread_count
from routelearn.twolink import simd
from routelearn.twolink.step import CompiledCosts, ScoreMap

_LARGEST_CHUNK = 32 * simd.LANES
_STEPS_PER_REPORT = 500_000_000
_NO_SUMS = np.empty((0, 4))


class Ensemble:
    """Orbits with their own a, g(0), memory loss and present score, in flat arrays."""

    def __init__(
        self,
        inverse: Inverse,
        costs: CompiledCosts,
        a: ArrayLike,
        lowest: ArrayLike,
        memory_loss: ArrayLike,
        scores: ArrayLike,
    ) -> None:
        self._inverse, self._costs = inverse, costs
        given = np.broadcast_arrays(a, lowest, np.subtract(1, memory_loss), scores)
        self._orbits = simd.Orbits(*(np.array(values, dtype=float).ravel() for values in given))
        self.scores = self._orbits.y
        self.sums = np.zeros((self.scores.size, 4))  # of log|F'|, g, xg and c₂, where measured
        self.computed_steps = 0

    @classmethod
    def of(cls, f: ScoreMap, scores: ArrayLike) -> Self:
        """Orbits of one map."""
        return cls(f.inverse, f.costs, f.a, f.lowest, f.memory_loss, scores)

    def load_kernels(self) -> None:
        """Compile or load the kernels now, so that a time taken afterwards is that of the steps."""
        nothing = self._arguments(slice(0))
        simd.advance(*nothing, 1, _NO_SUMS)
        simd.record(*nothing, np.empty((0, 0)), 0, _NO_SUMS)

    def advance(self, steps: int, *, measure: bool = False) -> None:
        """Take `steps` steps, and add them to `sums` if they are to be measured."""
        computed = []

        def work(part: slice) -> None:
            sums = self.sums[part] if measure else _NO_SUMS
            computed.append(simd.advance(*self._arguments(part), steps, sums))

        self._share_out(work, steps)
        self.computed_steps += sum(computed)

    def record(self, steps: int) -> Floats:
        """Take `steps` measured steps, and return the share before each, by step and orbit."""
        shares = np.empty((steps, self.scores.size))
        self._share_out(
            lambda part: simd.record(*self._arguments(part), shares, part.start, self.sums[part]),
            steps,
        )
        self.computed_steps += shares.size
        return shares

    def first_returns(self, longest: int, tolerance: float, scale: float) -> Ints:
        """When each orbit first comes back within `tolerance` · (|score| + `scale`), or 0."""
        returns = np.zeros(self.scores.size, np.int64)
        within = tolerance * (np.abs(self.scores) + scale)

        def work(part: slice) -> None:
            simd.fill_first_returns(*self._arguments(part), longest, within[part], returns[part])

        self._share_out(work, longest)
        return returns

    def _arguments(self, part: slice) -> tuple[Inverse, CompiledCosts, simd.Orbits]:
        return self._inverse, self._costs, simd.Orbits(*(values[part] for values in self._orbits))

    def _share_out(self, work: Callable[[slice], None], steps: int) -> None:
        """Call `work` on chunks of orbits. Periodic ones cost less, so threads take the next."""
        size, threads = self.scores.size, thread_count()
        if not (size and steps):
            return
        even_share = size if threads == 1 else size // (4 * threads)
        chunk = min(_LARGEST_CHUNK, even_share, _STEPS_PER_REPORT // steps)
        chunk = max(1, -(-chunk // simd.LANES)) * simd.LANES
        slab = chunk * max(threads, _STEPS_PER_REPORT // (chunk * steps))

        def take_chunks(firsts: Iterator[int], *_: int) -> None:
            for first in firsts:
                work(slice(first, first + chunk))

        for start in range(0, size, slab):
            stop = min(start + slab, size)
            firsts = list(range(start, stop, chunk))
            split_over_threads(partial(take_chunks, iter(firsts)), len(firsts))
            report_progress("Following orbits", stop, size)
