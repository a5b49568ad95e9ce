"""Load one set of bushes day after day, on threads, with results that do not depend on them."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loading
from routelearn.routes.bushes import dial as logit
from routelearn.routes.bushes.bush import Bushes
from routelearn.routes.shortest import THREADED_WORK
from routelearn.runtime.threads import split_over_threads

Span = tuple[int, int]

_MOST_SPANS = 64
# In halvings of a node's weight: when to weigh afresh, and when a loading is no longer exact.
# Floats end at 1022, which leaves 60 for a factor, 80 for growth and 53 for precision.
_WORN, _SPOILT = 560, 800
_LARGEST_FACTOR = 2.0**60


class Loader:
    """The logit loading of `bushes`, with link weights ``2^-halvings · exp(-scores)``."""

    def __init__(self, bushes: Bushes, halvings: Floats) -> None:
        self.bushes, self._halvings = bushes, halvings
        # Each span adds into its own row of flows, which has to be worth clearing and summing.
        self._spans = even_spans(bushes.entry_start, THREADED_WORK + 8 * len(halvings))
        self._parts, self._soft = np.empty(len(bushes.tail)), np.empty(len(bushes.volume))
        self.weighed_at = self._factor = np.zeros_like(halvings)
        self.worn = True

    def weigh(self, scores: Floats) -> Floats:
        """Take `scores` as the reference. Returns -ln Σ weight for the routes into each node."""
        weights, spans = logit.in_powers_of_two(self._halvings, scores), self._spans
        on_threads(
            lambda n: logit.weigh(self.bushes, weights, spans[n], self._parts, self._soft),
            len(spans),
        )
        if not np.isfinite(self._soft).all():
            raise InputError(
                "The route weights overflow: a pair has over 1e300 routes in use, or rate × cost "
                "exceeds that. Use a lower rate, or list the routes (--routes shortest:K)."
            )
        self.weighed_at, self._factor, self.worn = scores.copy(), np.ones_like(scores), False
        return self._soft

    def load(self, scores: Floats, direction: Floats | None) -> Loading:
        """The link flows under `scores`, and their derivative along `direction`."""
        if not self.worn:
            self._factor, largest = logit.factors(self.weighed_at, scores)
            if largest < _LARGEST_FACTOR:
                loading, shrunk = self._load(direction)
                self.worn = shrunk > _WORN
                if shrunk <= _SPOILT:
                    return loading
        self.weigh(scores)
        return self._load(direction)[0]

    def changes(self, directions: Floats) -> Floats:
        """For the latest loading, the derivative of the flows along each column."""
        return logit.load_changes(self.bushes, self._parts, self._factor, directions)

    def summarise(self, link_cost: Floats) -> Floats:
        """For the latest loading, the mean, lowest and highest cost into each node."""
        return logit.summarise(self.bushes, self._parts, self._factor, link_cost)

    def _load(self, direction: Floats | None) -> tuple[Loading, float]:
        inputs, spans = (self.bushes, self._parts, self._factor), self._spans
        sums = np.zeros((len(spans), 1 if direction is None else 2, len(self._factor)))
        sums[0, 0] = self.bushes.fixed_flow
        shrunk = [0.0] * len(spans)

        def load(n: int) -> None:
            if direction is None:
                shrunk[n] = logit.load(*inputs, spans[n], sums[n, 0])
            else:
                shrunk[n] = logit.load_with_change(*inputs, spans[n], direction, *sums[n])

        on_threads(load, len(spans))
        for row in sums[1:] if max(shrunk) <= _SPOILT else ():
            sums[0] += row
        return Loading(*(sums[0] if len(spans) == 1 else sums[0].copy())), max(shrunk)


def even_spans(work_before: Ints, least_work: int) -> list[Span]:
    """Ranges of origins with equal work. They ignore the thread count, and so do the sums."""
    count = 1
    while 2 * count <= min(_MOST_SPANS, work_before[-1] // least_work):
        count *= 2
    if count == 1:
        return [(0, len(work_before) - 1)]
    cuts = np.searchsorted(work_before, np.arange(count) * work_before[-1] // count)
    return list(pairwise(np.unique(np.r_[cuts, len(work_before) - 1]).tolist()))


def on_threads(work: Callable[[int], object], count: int) -> None:
    """Call ``work(n)`` for each n below `count`."""
    if count == 1:
        work(0)
    else:
        split_over_threads(lambda first, stop: [work(n) for n in range(first, stop)], count)
