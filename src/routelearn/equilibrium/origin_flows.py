"""One class's flows by origin: load them, keep how they split, and clear them of cycles."""

from typing import NamedTuple

import numpy as np

from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.numerics.compiled import inlined
from routelearn.routes.shortest import ShortestTrees
from routelearn.runtime.steps import step

# Shares that add up to this much have lost nothing but rounding.
_WHOLE = 1 - 1e-9


class Splits(NamedTuple):
    """Each origin's routes, whatever its demand: its tree `via`, but for nodes where flows merge.

    The links into those are ``link[start[origin]:start[origin + 1]]``, each with its `share` of
    the flow that arrives.
    """

    via: Ints
    start: Ints
    link: Ints
    share: Floats


class _Walk(NamedTuple):
    """A depth-first search against the flow. `seen` is 1 on its path, and 2 when done."""

    seen: Ints
    slot: Ints
    path: Ints
    done: Ints


class OriginFlows:
    """The trees of one class, and its flow `by_origin` and link. `left` is yet to be loaded."""

    def __init__(self, layer: RoutingGame, by_origin: Floats, order: Ints | None) -> None:
        self.layer, self.by_origin, self.trees = layer, by_origin, ShortestTrees(layer, order)
        self.origins, self.left = range(len(by_origin)), layer.demand.volume.copy()
        nodes = layer.network.nodes
        self._walk = _Walk(*np.zeros((4, nodes + 1), np.int32))
        self._scratch = np.zeros(layer.network.links), np.zeros(nodes), np.zeros(nodes)

    def has_left(self, origins: range) -> bool:
        """Whether some trips from these `origins` are not yet loaded."""
        start = self.layer.demand.pairs.start
        return bool(self.left[start[origins.start] : start[origins.stop]].any())

    def load(self, origins: range, flow: Floats, splits: Splits | None = None) -> None:
        """Load the trips that are left onto `splits` or the trees, and add them to `flow`.

        Those whose route is closed stay left.
        """
        if splits is None:
            none = np.zeros(len(self.origins) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
            splits = Splits(self.trees.via, *none)
        graph, pairs = self.layer.network.graph, self.layer.demand.pairs._replace(volume=self.left)
        scratch = self._walk, *self._scratch
        _load(graph, pairs, splits, self.by_origin, flow, *scratch, origins.start, origins.stop)()

    def finish(self) -> tuple[Splits, bool]:
        """Remove flow that goes round in circles. Returns the splits, and whether there was any."""
        start, room = np.zeros(len(self.origins) + 1, np.int64), self.by_origin.size
        # Only the pages that are written take up memory.
        splits = Splits(self.trees.via, start, np.empty(room, np.int32), np.empty(room))
        cycles = _split(self.layer.network.graph, self.by_origin, splits, self._walk)()
        used = slice(start[-1])
        return splits._replace(
            link=splits.link[used].copy(), share=splits.share[used].copy()
        ), cycles > 0


@step
def _load(
    graph: Graph,
    pairs: Pairs,
    splits: Splits,
    by_origin: Floats,
    flow: Floats,
    walk: _Walk,
    share: Floats,
    intact: Floats,
    passing: Floats,
    first: int,
    stop: int,
) -> None:
    for origin in range(first, stop):
        via, count = splits.via[origin], whole(0)
        for node in range(len(via)):
            if via[node] >= 0:
                share[via[node]] = 1.0
        for index in range(splits.start[origin], splits.start[origin + 1]):
            share[via[graph.head[splits.link[index]]]] = 0.0
        for index in range(splits.start[origin], splits.start[origin + 1]):
            share[splits.link[index]] = splits.share[index]
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            if pairs.volume[pair] > 0.0:
                count, _ = _upstream(graph, share, pairs.destination[pair], walk, count)
        # The part of a node's routes that no closed link cuts.
        for turn in range(count):
            node = walk.done[turn]
            total = 1.0 * (node == pairs.origins[origin])
            for slot in range(graph.in_start[node], graph.in_start[node + 1]):
                link = graph.in_link[slot]
                share[link] *= intact[graph.tail[link]]
                total += share[link]
            intact[node], passing[node], walk.seen[node] = total, 0.0, 0
        for pair in range(pairs.start[origin], pairs.start[origin + 1]):
            node, trips = pairs.destination[pair], pairs.volume[pair]
            passing[node] = trips if intact[node] > _WHOLE else trips * intact[node]
            pairs.volume[pair] -= passing[node]
        for turn in range(count - 1, -1, -1):
            node = walk.done[turn]
            for slot in range(graph.in_start[node], graph.in_start[node + 1]):
                link = graph.in_link[slot]
                if share[link] > 0.0:
                    amount = passing[node] * (share[link] / intact[node])
                    by_origin[origin, link] += amount
                    flow[link] += amount
                    passing[graph.tail[link]] += amount
        for link in range(len(share)):
            share[link] = 0.0


@step
def _split(graph: Graph, by_origin: Floats, splits: Splits, walk: _Walk) -> int:
    size, cycles = 0, 0
    for origin in range(len(by_origin)):
        origin_flow, via, count = by_origin[origin], splits.via[origin], whole(0)
        # A tree has no cycle, so each passes through a link outside it.
        for link in range(len(origin_flow)):
            if (origin_flow[link] > 0.0) & (via[graph.head[link]] != link):
                count, found = _upstream(graph, origin_flow, graph.head[link], walk, count)
                cycles += found
        for turn in range(count):
            node, total = walk.done[turn], 0.0
            walk.seen[node] = 0
            for slot in range(graph.in_start[node], graph.in_start[node + 1]):
                total += origin_flow[graph.in_link[slot]]
            if via[node] >= 0 and total > origin_flow[via[node]]:
                for slot in range(graph.in_start[node], graph.in_start[node + 1]):
                    link = graph.in_link[slot]
                    if origin_flow[link] > 0.0:
                        splits.link[size], splits.share[size] = link, origin_flow[link] / total
                        size += 1
        splits.start[origin + 1] = size
    return cycles


@inlined
def _upstream(
    graph: Graph, origin_flow: Floats, root: int, walk: _Walk, count: int
) -> tuple[int, int]:
    """Add to ``walk.done[:count]`` the nodes whose flow reaches `root`, each after its own such.

    Cycles are taken out of the `origin_flow`. Returns the new count, and how many there were.
    """
    seen, slots, path, done = walk
    depth, cycles = 0 if seen[root] == 0 else -1, 0
    path[0], slots[0] = root, graph.in_start[root]
    while depth >= 0:
        node, slot = path[depth], slots[depth]
        seen[node] = 1
        while slot < graph.in_start[node + 1] and (
            origin_flow[graph.in_link[slot]] == 0.0 or seen[graph.tail[graph.in_link[slot]]] == 2
        ):
            slot += 1
        if slot == graph.in_start[node + 1]:
            seen[node], done[count] = 2, node
            count += 1
            depth -= 1
            continue
        slots[depth], tail = slot, graph.tail[graph.in_link[slot]]
        if seen[tail] == 0:
            depth += 1
            path[depth], slots[depth] = tail, graph.in_start[tail]
            continue
        last, least = depth, origin_flow[graph.in_link[slot]]
        while path[depth] != tail:
            depth -= 1
            least = min(least, origin_flow[graph.in_link[slots[depth]]])
        for level in range(depth, last + 1):
            origin_flow[graph.in_link[slots[level]]] -= least
            seen[path[level]] = 0
        cycles += 1
    return count, cycles
