"""Load a piece of bush that many origins share only once.

Beyond a bridge the choice starts afresh, so a node's splits depend only on the arcs between it and
the last bridge. Near an equilibrium many origins have the very same ones. Their nodes become one,
which has the trips of them all.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from routelearn.numerics.arrays import Ints, whole
from routelearn.numerics.random import hashed
from routelearn.routes.bushes.flat import ARC, HEAD, SLOT, TAIL, Layout, interleaved
from routelearn.runtime.program import zeros
from routelearn.runtime.steps import Runs, step


def merged(layouts: Sequence[Layout]) -> Layout:
    """One row with the flows of all those of the `layouts`, which must have no bridges."""
    nodes, width = 1 + sum(len(layout.volume) for layout in layouts), layouts[0].serves.shape[1]
    # Only the pages that are written take up memory.
    entries = np.empty((sum(len(layout.entries) for layout in layouts), 4), np.uint32)
    volume, counts = zeros(nodes, width), np.array([0, 1])
    table = np.zeros((2 << nodes.bit_length(), 2), np.int64)
    for layout in layouts:
        _merge(layout, table, np.zeros(len(layout.volume) + 1, np.int64), entries, volume, counts)()
    kept = zeros(counts[1], width)
    kept[:] = volume[: counts[1]]
    return layouts[0]._replace(
        entries=entries[: counts[0]].copy(),
        entry_start=np.array([0, counts[0]]),
        volume=kept,
        node_start=np.array([0, counts[1]]),
        pair_start=np.zeros((1, 2), np.int64),
        serves=zeros(1, width) + 1,
        fixed_flow=sum(layout.fixed_flow for layout in layouts),
    )


def in_parts(row: Layout, tail: Ints, count: int) -> list[Layout]:
    """A `merged` row in `count` parts, as short rows. `tail` is that of each arc."""
    # All ways to a node begin just beyond one bridge, so the nodes beyond each form a row.
    first = np.full(len(row.volume), -1)
    _find_first(row.entries, tail, first)()
    nodes = np.argsort(first, kind="stable")[1:]
    _, begins, of_node = np.unique(first[nodes], return_index=True, return_inverse=True)
    local, node_start = np.zeros_like(first), np.r_[begins, len(nodes)] + np.arange(len(begins) + 1)
    local[nodes] = np.arange(len(nodes)) - begins[of_node] + 1
    volume = zeros(node_start[-1], row.volume.shape[1])
    volume[node_start[of_node] + local[nodes]] = row.volume[nodes]
    entries = row.entries[np.argsort(first[row.entries[:, HEAD]], kind="stable")]
    entry_start = np.r_[np.flatnonzero(np.diff(first[entries[:, HEAD]], prepend=-1)), len(entries)]
    entries[:, [TAIL, HEAD]] = local[entries[:, [TAIL, HEAD]]]
    cuts = np.searchsorted(entry_start, np.arange(count + 1) * len(entries) // count)
    parts: list[Layout] = []
    for low, high in pairwise(cuts):
        part = row._replace(
            entries=entries[entry_start[low] : entry_start[high]],
            entry_start=entry_start[low : high + 1] - entry_start[low],
            volume=volume[node_start[low] : node_start[high]],
            node_start=node_start[low : high + 1] - node_start[low],
            pair_start=row.pair_start.repeat(high - low, axis=0),
            serves=row.serves.repeat(high - low, axis=0),
            fixed_flow=row.fixed_flow * (not parts),
        )
        parts.append(interleaved(part))
    return parts


@step
def _merge(
    layout: Layout, table: Ints, merged: Ints, entries: Ints, volume: Runs, counts: Ints
) -> None:
    """Add the nodes whose arcs and tails are not yet in the hash `table`, and the trips of all."""
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        while first < stop:
            head, last, mixed = layout.entries[first, HEAD], first, np.uint64(0)
            while last < stop and layout.entries[last, HEAD] == head:
                last_entry = layout.entries[last]
                mixed = hashed(mixed, whole(merged[last_entry[TAIL]] << 32 | last_entry[SLOT]))
                last += 1
            key = whole(mixed >> np.uint64(1)) | 1
            slot = (key >> 1) & (len(table) - 1)
            while table[slot, 0] != 0 and table[slot, 0] != key:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot, 0] == 0:
                table[slot, 0], table[slot, 1] = key, counts[1]
                for entry in range(first, last):
                    old, new = layout.entries[entry], entries[counts[0]]
                    new[TAIL], new[HEAD] = merged[old[TAIL]], counts[1]
                    new[ARC], new[SLOT] = old[ARC], old[SLOT]
                    counts[0] += 1
                counts[1] += 1
            merged[head], first = table[slot, 1], last
            trips = layout.volume[layout.node_start[row] + head]
            volume[merged[head]] += trips * layout.serves[row]


@step
def _find_first(entries: Ints, tail: Ints, first: Ints) -> None:
    for entry in range(len(entries)):
        row = entries[entry]
        first[row[HEAD]] = first[row[TAIL]] if row[TAIL] else tail[row[ARC]]
