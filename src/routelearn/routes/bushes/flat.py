"""Bushes as flat arrays, in the order in which the daily loading is quickest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Ints
from routelearn.numerics.compiled import inlined
from routelearn.routes.bushes.order import FIRST_PENALISED
from routelearn.runtime.steps import Runs, step

# The loading of about this many entries of one run stays in the fastest cache.
_CACHED_ENTRIES = 2048

TAIL, HEAD, ARC, SLOT = range(4)


class Layout(NamedTuple):
    """Row r has ``entries[entry_start[r]:entry_start[r + 1]]``, grouped by head.

    Each row numbers its own nodes in topological order, with its source as 0, and has their
    trips at ``volume[node_start[r]:node_start[r + 1]]``. Beyond a bridge the choice starts
    afresh, so the node there counts as the source too.
    """

    entries: Ints
    """`TAIL`, `HEAD`, `ARC`, and the `SLOT` of its weight."""
    entry_start: Ints
    volume: Runs
    """Its last axis is 1 if all the runs that a row serves have the same."""
    node_start: Ints
    sink: Ints
    """Each pair's destination, in its row's numbering, if bridges are kept."""
    pair_start: Ints
    """Where each row's pairs begin among all, and where they end."""
    serves: Runs
    """1 for each row's own runs, and 0 for the others."""
    fixed_flow: Runs

    @property
    def longest_row(self) -> tuple[int, int]:
        """The most entries that a row has, and the most nodes."""
        entries, nodes = np.diff(self.entry_start), np.diff(self.node_start)
        return int(entries.max(initial=0)), int(nodes.max(initial=0))


@inlined
def slot_of(arc: int, status: int, arcs: int) -> int:
    """Each arc has a weight as `TIED`, then each as a `DETOUR`, then each further status one."""
    return arc + arcs * status if status < FIRST_PENALISED else 2 * arcs + status - FIRST_PENALISED


def joined(layouts: Sequence[Layout]) -> Layout:
    """The rows of all `layouts`, in arrays of their own."""

    def stacked(name: str) -> np.ndarray:
        return np.concatenate([getattr(layout, name) for layout in layouts])

    def starts(name: str) -> Ints:
        return np.concatenate(
            [[0], *(np.diff(getattr(layout, name)) for layout in layouts)]
        ).cumsum()

    return layouts[0]._replace(
        **{name: stacked(name) for name in ("entries", "volume", "pair_start", "serves")},
        **{name: starts(name) for name in ("entry_start", "node_start")},
        fixed_flow=sum(layout.fixed_flow for layout in layouts),
    )


def interleaved(layout: Layout) -> Layout:
    """`layout` with its short rows joined into longer ones, in which their nodes take turns.

    Each step along a short row has to wait for the one before. Those of several rows can overlap.
    """
    entries, entry_start, _, node_start, sink, pair_start, serves, _ = layout
    block = entry_start[:-1] * serves.shape[1] // _CACHED_ENTRIES
    begins = np.ones(len(serves) + 1, bool)
    begins[1:-1] = (block[1:] != block[:-1]) | (serves[1:] != serves[:-1]).any(axis=1)
    bounds = np.flatnonzero(begins)
    if 2 * (len(bounds) - 1) > len(serves):
        return layout
    longer = layout._replace(
        entries=np.empty_like(entries),
        entry_start=entry_start[bounds],
        node_start=node_start[bounds],
        pair_start=np.column_stack([pair_start[bounds[:-1], 0], pair_start[bounds[1:] - 1, 1]]),
        serves=serves[bounds[:-1]],
    )
    arrays = entries, entry_start, node_start, pair_start, sink, bounds, entry_start.copy()
    _take_turns(*arrays, longer.entries)()
    return longer


@step
def _take_turns(
    entries: Ints,
    entry_start: Ints,
    node_start: Ints,
    pair_start: Ints,
    sink: Ints,
    bounds: Ints,
    unread: Ints,
    joined: Ints,
) -> None:
    """All rows between two `bounds` share the first one's source, and keep their other nodes."""
    for block in range(len(bounds) - 1):
        first, stop = bounds[block], bounds[block + 1]
        place, node = entry_start[first], 0
        while place < entry_start[stop]:
            node += 1
            for row in range(first, stop):
                shift = node_start[row] - node_start[first]
                while unread[row] < entry_start[row + 1] and entries[unread[row], HEAD] == node:
                    old, new = entries[unread[row]], joined[place]
                    new[TAIL], new[HEAD] = old[TAIL] + shift if old[TAIL] else 0, node + shift
                    new[ARC], new[SLOT] = old[ARC], old[SLOT]
                    unread[row] += 1
                    place += 1
        for row in range(first, stop if len(sink) else first):
            for pair in range(pair_start[row, 0], pair_start[row, 1]):
                sink[pair] += node_start[row] - node_start[first]
