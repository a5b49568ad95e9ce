"""Small searches in one origin's part of a graph, where weights may be negative or infinite."""

import numpy as np

from routelearn.game.network import Graph
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.numerics.compiled import kernel

# Labels that differ by a smaller part than this are equal but for rounding.
_ROUNDING = 1e-13
# A cycle of negative weight would keep a search going for ever, so a node has only this many turns.
_MOST_TURNS = 200


@kernel
def lower_labels(graph: Graph, origin: int, weight: Floats, label: Floats, fixed: Bools) -> Ints:
    """Lower each node's `label` to the least sum of `weight` from any node's, unless it is `fixed`.

    This is Bellman and Ford's search with a queue. Returns the link into each node, or -1.
    """
    nodes = len(label)
    via, turns = np.full(nodes, -1, np.int32), np.zeros(nodes, np.int32)
    queue, queued, first, size = np.empty(nodes, np.int32), np.zeros(nodes, np.bool_), 0, 0
    for node in range(nodes):
        if label[node] < np.inf:
            queue[size], queued[node], size = node, True, size + 1
    while size:
        node = queue[first]
        first, size, queued[node] = (first + 1) % nodes, size - 1, False
        turns[node] += 1
        if not (graph.through[node] or node == origin):
            continue
        for slot in range(graph.out_start[node], graph.out_start[node + 1]):
            link = graph.out_link[slot]
            head, reach = graph.head[link], label[node] + weight[link]
            if reach + _ROUNDING * abs(reach) < label[head] and not fixed[head] and head != origin:
                label[head], via[head] = reach, link
                if not queued[head] and turns[head] < _MOST_TURNS:
                    queue[(first + size) % nodes], queued[head], size = head, True, size + 1
    return via


@kernel
def best_ways(graph: Graph, origin: int, weight: Floats, usable: Bools) -> tuple[Floats, Ints]:
    """The least sum of `weight` to each node over `usable` links, and the link into it or -1."""
    label, cost = np.full(len(graph.through), np.inf), weight.copy()
    label[origin] = 0.0
    for link in range(len(cost)):
        if not usable[link]:
            cost[link] = np.inf
    return label, lower_labels(graph, origin, cost, label, np.zeros(len(label), np.bool_))


@kernel
def links_towards(graph: Graph, origin: int, usable: Bools, targets: Bools, stops: Bools) -> Bools:
    """The `usable` links that lead to the `targets`, followed backwards as far as the `stops`."""
    found, seen = np.zeros(len(usable), np.bool_), targets.copy()
    stack, size = np.empty(len(targets), np.int32), 0
    for node in range(len(targets)):
        if targets[node]:
            stack[size], size = node, size + 1
    while size:
        size -= 1
        node = stack[size]
        for slot in range(graph.in_start[node], graph.in_start[node + 1]):
            link = graph.in_link[slot]
            tail = graph.tail[link]
            if usable[link] and (graph.through[tail] or tail == origin):
                found[link] = True
                if not (seen[tail] or stops[tail] or tail == origin):
                    stack[size], seen[tail], size = tail, True, size + 1
    return found


@kernel
def order_by_score(graph: Graph, origin: int, score: Floats, order: Ints) -> None:
    """Rearrange `order` so that the arcs of finite `score` go forward.

    Where they form a cycle, the arcs that are furthest behind the best way go backward.
    """
    usable = np.zeros(len(score), np.bool_)
    for arc in graph.out_link:
        usable[arc] = score[arc] < np.inf
    least, via = best_ways(graph, origin, score, usable)
    placed, blocking = np.zeros(len(least), np.bool_), np.zeros(len(least), np.int32)
    for arc in range(len(score)):
        tail, head = graph.tail[arc], graph.head[arc]
        passable = graph.through[tail] or tail == origin
        usable[arc] &= passable and least[tail] < np.inf and head != origin
        blocking[head] += usable[arc]
    before, done, count = order.copy(), 0, 1
    order[0], placed[origin] = origin, True
    while done < count:
        for slot in range(graph.out_start[order[done]], graph.out_start[order[done] + 1]):
            head = graph.head[graph.out_link[slot]]
            blocking[head] -= usable[graph.out_link[slot]]
            if usable[graph.out_link[slot]] and not blocking[head] and not placed[head]:
                order[count], placed[head], count = head, True, count + 1
        done += 1
        best, least_loss = -1, -np.inf
        for node in range(len(least) if done == count else 0):
            if placed[node] or least[node] == np.inf:
                continue
            reached, behind = False, np.inf
            for arc in graph.in_link[graph.in_start[node] : graph.in_start[node + 1]]:
                tail = graph.tail[arc]
                reached |= usable[arc] and placed[tail]
                if usable[arc] and not placed[tail]:
                    behind = min(
                        behind, -1.0 if arc == via[node] else least[tail] + score[arc] - least[node]
                    )
            if reached and behind > least_loss:
                best, least_loss = node, behind
        if best >= 0:
            order[count], placed[best], count = best, True, count + 1
    for node in before:
        if node >= 0 and not placed[node]:
            order[count], count = node, count + 1
