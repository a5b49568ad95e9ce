"""Listed routes as flat arrays."""

from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Ints


class RouteTable(NamedTuple):
    """Route r is ``links[start[r]:start[r + 1]]``; pair k has ``offsets[k]:offsets[k + 1]``."""

    links: Ints
    start: Ints
    offsets: Ints

    @classmethod
    def sorted_by_pair(cls, links: Ints, start: Ints, pair: Ints, pairs: int) -> "RouteTable":
        """The table of routes that come in any order, each with the position of its `pair`."""
        offsets = np.r_[0, np.cumsum(np.bincount(pair, minlength=pairs))]
        return cls(links, start, offsets).select(np.argsort(pair, kind="stable"), offsets)

    def select(self, routes: Ints, offsets: Ints) -> "RouteTable":
        """The table of those `routes`, in that order, divided among the pairs by `offsets`."""
        lengths = np.diff(self.start)[routes]
        start = np.r_[0, np.cumsum(lengths)]
        source = np.repeat(self.start[routes] - start[:-1], lengths) + np.arange(start[-1])
        return RouteTable(self.links[source], start, offsets)

    def extended(self, more: "RouteTable", pair: Ints) -> tuple["RouteTable", Ints]:
        """This table with `more` routes, for these `pair`s, and where its own routes then lie."""
        pairs = len(self.offsets) - 1
        every = np.r_[np.repeat(np.arange(pairs), np.diff(self.offsets)), pair]
        start = np.r_[self.start, self.start[-1] + more.start[1:]]
        table = self.sorted_by_pair(np.r_[self.links, more.links], start, every, pairs)
        return table, np.argsort(np.argsort(every, kind="stable"))[: len(self.start) - 1]
