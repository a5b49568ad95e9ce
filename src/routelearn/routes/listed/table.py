"""Listed routes as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from routelearn.numerics.arrays import Ints
from routelearn.runtime.steps import step


class RouteTable(NamedTuple):
    """Route r is ``links[start[r]:start[r + 1]]``; pair k has ``offsets[k]:offsets[k + 1]``."""

    links: Ints
    start: Ints
    offsets: Ints

    @classmethod
    def of(cls, routes: Sequence[ArrayLike], offsets: Ints | None = None) -> "RouteTable":
        """The table of these `routes`. By default each is the only one of its pair."""
        start = np.r_[0, np.cumsum(list(map(np.size, routes)))]
        offsets = np.arange(len(start)) if offsets is None else offsets
        return cls(np.concatenate(routes).astype(np.int32), start, offsets)

    def keys(self, links: int) -> Ints:
        """A 64-bit hash of each route, which is the same in every table on that many `links`."""
        of_links = np.random.default_rng(0).integers(-(2**63), 2**63, links)
        return np.add.reduceat(of_links[self.links], self.start[:-1])

    @classmethod
    def sorted_by_pair(cls, links: Ints, start: Ints, pair: Ints, pairs: int) -> "RouteTable":
        """The table of routes that come in any order, each with the position of its `pair`."""
        offsets = np.r_[0, np.cumsum(np.bincount(pair, minlength=pairs))]
        return cls(links, start, offsets).select(np.argsort(pair, kind="stable"), offsets)

    def select(self, routes: Ints, offsets: Ints) -> "RouteTable":
        """The table of those `routes`, in that order, divided among the pairs by `offsets`."""
        start = np.r_[0, np.cumsum(np.diff(self.start)[routes])]
        links = np.empty(start[-1], self.links.dtype)
        _gather(self.links, self.start[routes], links, start)()
        return RouteTable(links, start, offsets)

    def extended(self, more: "RouteTable", pair: Ints) -> tuple["RouteTable", Ints]:
        """This table with `more` routes, for these `pair`s, and where its own routes then lie."""
        pairs, own = len(self.offsets) - 1, len(self.start) - 1
        every = np.r_[np.repeat(np.arange(pairs), np.diff(self.offsets)), pair]
        start = np.r_[self.start, self.start[-1] + more.start[1:]]
        table = self.sorted_by_pair(np.concatenate([self.links, more.links]), start, every, pairs)
        return table, np.arange(own) + (table.offsets - self.offsets)[every[:own]]


@step
def _gather(source: Ints, first: Ints, links: Ints, start: Ints) -> None:
    """NumPy would need an index for each of tens of millions of links."""
    for route in range(len(first)):
        for slot in range(start[route], start[route + 1]):
            links[slot] = source[first[route] + slot - start[route]]
