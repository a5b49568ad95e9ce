"""The graph that the bushes lie in, compiled from the user's links.

Links that cost nothing and form a cycle are used in both directions for ever, which no order of
the nodes allows. So each node of such a cycle gets an entry and an exit copy, joined by the simple
paths inside the cycle. A closed zone gets the two copies with nothing between them.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from routelearn.errors import InputError
from routelearn.game.classes import pair_keys
from routelearn.game.demand import Demand, Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Ints, frozen
from routelearn.runtime.memo import remembered

NO_LINK = -1
_MOST_FREE_PATHS = 200_000


class Arcs(NamedTuple):
    """The arcs into node n are ``graph.in_start[n]:graph.in_start[n + 1]``."""

    graph: Graph
    pairs: Pairs
    link: Ints
    """The link that each arc drives along, or `NO_LINK`."""
    rank: Ints
    """For each node, a number that no route lowers: that of its strongly connected component."""
    junction: Ints | None = None
    """If any turns are arcs: for each node, the first node of its junction."""

    def of_links(self, values: np.ndarray) -> np.ndarray:
        """The `values` of the links, along the first axis, for each arc."""
        return np.concatenate([values, np.zeros_like(values[:1])])[self.link]

    def serving(self, usual: Demand, demand: Demand) -> tuple[Ints, "Arcs"]:
        """For a `demand` on some of the `usual` pairs: the origins that remain, and its arcs."""
        origins = np.searchsorted(usual.pairs.origins, demand.pairs.origins)
        remaining = np.searchsorted(pair_keys(usual), pair_keys(demand))
        pairs = demand.pairs._replace(
            origins=self.pairs.origins[origins], destination=self.pairs.destination[remaining]
        )
        return origins, self._replace(pairs=pairs)


@remembered
def arcs_of(game: RoutingGame) -> Arcs:
    """The arcs of `game`. None of its cycles is free."""
    graph, pairs, nodes = game.network.graph, game.demand.pairs, game.network.nodes
    links = np.sort(graph.out_link).astype(np.int64)
    tail, head = graph.tail[links], graph.head[links]
    free = (game.costs.free[links] == 0) & ~game.costs.rises[links]
    free &= graph.through[tail] & graph.through[head]
    label = _components(tail[free], head[free], nodes)[1]
    inside = free & (label[tail] == label[head])
    cyclic = np.isin(np.arange(nodes), tail[inside])
    doubled = cyclic | ~graph.through
    leaving = np.where(doubled, nodes + np.cumsum(doubled) - 1, np.arange(nodes))
    paths, count = _free_paths(game, links[inside], leaving, nodes + int(doubled.sum()))
    ordinary = np.column_stack([leaving[tail], head, links])[~inside]
    if game.network.strategies:
        ordinary, count = _chains(game, ordinary, count)
    table = np.concatenate([ordinary, paths])
    tail, head, link = table[np.argsort(table[:, 1], kind="stable")].T.astype(np.int32, order="C")

    # A route may begin and end anywhere in a free cycle, so it passes from an entry to an exit.
    sources, sinks = np.where(cyclic, np.arange(nodes), leaving), np.arange(nodes)
    sinks[cyclic] = leaving[cyclic]
    pairs = pairs._replace(
        origins=sources[pairs.origins].astype(np.int32),
        destination=sinks[pairs.destination].astype(np.int32),
    )
    compiled = Graph.of(tail, head, np.ones(count, bool), np.zeros(len(link), bool))
    junction = np.arange(count, dtype=np.int32)
    if not game.network.compilation or game.network.strategies:
        return Arcs(compiled, pairs, frozen(link), _ranks(tail, head, count))
    junction[:nodes] = game.network.compilation.junction
    rank = _ranks(junction[tail], junction[head], count)[junction]
    return Arcs(compiled, pairs, frozen(link), rank, junction)


@remembered
def is_acyclic(game: RoutingGame) -> bool:
    """Whether no route could come back to a node, so that every route is in the bushes."""
    network = game.shown.network
    graph = network.graph
    links = graph.out_link[graph.through[graph.tail[graph.out_link]]]
    return _components(graph.tail[links], graph.head[links], network.nodes)[0] == network.nodes


def _chains(game: RoutingGame, strategies: Ints, count: int) -> tuple[Ints, int]:
    """Each row (tail, head, link) of `strategies` as a chain of arcs, and the nodes in all."""
    assert game.network.strategies
    _, links, start = game.network.strategies
    arcs = []
    for tail, head, link in strategies.tolist():
        strategy = link - game.network.roads
        for resource in links[start[strategy] : start[strategy + 1]].tolist():
            arcs.append((tail, count, resource))
            tail, count = count, count + 1
        arcs.append((tail, head, link))
    return np.array(arcs, np.int64), count


def _free_paths(game: RoutingGame, links: Ints, leaving: Ints, count: int) -> tuple[Ints, int]:
    """The simple paths along free `links` as rows of (tail, head, link), and the nodes in all."""
    graph, onward = game.network.graph, defaultdict(list)
    for link in links.tolist():
        onward[int(graph.tail[link])].append((link, int(graph.head[link])))
    arcs: list[tuple[int, int, int]] = []
    waiting = [(node, node, frozenset([node])) for node in onward]
    while waiting:
        copy, node, visited = waiting.pop()
        arcs.append((copy, leaving[node], NO_LINK))
        for link, head in onward[node]:
            if head in visited:
                continue
            if any(beyond not in visited for _, beyond in onward[head]):
                arcs.append((copy, count, link))
                waiting.append((count, head, visited | {head}))
                count += 1
            else:
                arcs.append((copy, leaving[head], link))
        if len(arcs) > _MOST_FREE_PATHS:
            raise InputError(
                f"The links that cost nothing around node {game.network.node_ids[node]} can be "
                f"driven in over {_MOST_FREE_PATHS:,} ways. Give them a time, or merge their nodes."
            )
    return np.array(arcs, np.int64).reshape(-1, 3), count


def _components(tail: Ints, head: Ints, nodes: int) -> tuple[int, Ints]:
    adjacency = coo_array((np.ones(len(tail)), (tail, head)), shape=(nodes, nodes))
    return connected_components(adjacency, connection="strong")


def _ranks(tail: Ints, head: Ints, nodes: int) -> Ints:
    """Kahn's algorithm on the strongly connected components."""
    count, label = _components(tail, head, nodes)
    between = label[tail] != label[head]
    entering, following = np.bincount(label[head][between], minlength=count), defaultdict(list)
    for start, end in zip(
        label[tail][between].tolist(), label[head][between].tolist(), strict=True
    ):
        following[start].append(end)
    ready = np.flatnonzero(entering == 0).tolist()
    for component in ready:
        for end in following[component]:
            entering[end] -= 1
            if not entering[end]:
                ready.append(end)
    return np.argsort(ready).astype(np.int32)[label]
