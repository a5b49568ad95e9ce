"""The part of a loading that passes over one link."""

from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.bushes.dial import Splits
from routelearn.routes.bushes.flat import ARC, HEAD, TAIL, Layout
from routelearn.runtime.steps import step


@step
def select(
    layout: Layout, splits: Splits, link: Ints, chosen: int, flow: Floats, shares: Floats
) -> None:
    """For the kept splits: add to each arc the `flow` that also uses the `chosen` link.

    `shares` gets the part of each pair's trips that does. The layout must have its bridges.
    """
    entries, split = layout.entries, splits.split
    # For each node: the part of its flow that has passed the link, and the flow that is still to.
    passed, heading = splits.scratch[0], splits.scratch[1]
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        start = layout.node_start[row]
        for node in range(layout.node_start[row + 1] - start):
            passed[node] = heading[node] = 0.0
        for entry in range(first, stop):
            tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
            passed[head] += split[entry] * (1.0 if link[arc] == chosen else passed[tail])
        for entry in range(stop - 1, first - 1, -1):
            tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
            whole = split[entry] * splits.through[start + head]
            onward = whole if link[arc] == chosen else split[entry] * heading[head]
            heading[tail] += onward
            flow[arc] += onward + whole * passed[tail]
        for pair in range(layout.pair_start[row, 0], layout.pair_start[row, 1]):
            shares[pair] = passed[layout.sink[pair]]
