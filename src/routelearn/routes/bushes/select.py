"""The part of a loading that passes over certain links."""

from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.dial import Splits
from routelearn.routes.bushes.flat import ARC, HEAD, TAIL, Layout
from routelearn.runtime.steps import Runs, step


@step
def select(
    layout: Layout, splits: Splits, marked: Floats, trips: Runs, flow: Runs, shares: Runs
) -> None:
    """Split each pair's `trips` as the kept `splits` do, and follow those over a `marked` arc.

    They add to each arc's `flow`, and to their pair's `shares`. The layout must have its bridges.
    """
    entries, split = layout.entries, splits.split
    # By node: the part of its flow that has passed a marked arc; all its flow; and the flow that
    # has a marked arc ahead.
    passed, through, heading = splits.scratch[0], splits.scratch[1], splits.scratch[2]
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        for node in range(layout.node_start[row + 1] - layout.node_start[row]):
            passed[node] = through[node] = heading[node] = 0.0
        for entry in range(first, stop):
            tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
            passed[head] += split[entry] if marked[arc] else split[entry] * passed[tail]
        for pair in range(layout.pair_start[row, 0], layout.pair_start[row, 1]):
            through[layout.sink[pair]] += trips[pair] * layout.serves[row]
            shares[pair] += passed[layout.sink[pair]] * layout.serves[row]
        for entry in range(stop - 1, first - 1, -1):
            tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
            on_arc = split[entry] * through[head]
            onward = on_arc if marked[arc] else split[entry] * heading[head]
            through[tail] += on_arc
            heading[tail] += onward
            flow[arc] += onward + (on_arc - onward) * passed[tail]
