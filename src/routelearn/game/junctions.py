"""Turns and strategies, compiled into arcs of the graph that the kernels see.

At a junction with any penalty or ban, each link gets an end of its own, and an arc of constant cost
joins the two ends of each turn that is allowed. The user's links and nodes keep their positions.
"""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative, require_distinct_pairs
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Compilation, Graph, Network, Turns
from routelearn.numerics.arrays import Bools, Ints, frozen

_ZONE = -1


def checked_turns(
    network: Network, from_link: Ints, to_link: Ints, penalty: ArrayLike, place: Place
) -> Turns:
    """The turns between the links at these positions."""
    banned, graph = np.asarray(penalty) == np.inf, network.graph
    finite = non_negative("penalty of the turn", np.where(banned, 0.0, penalty), place)
    for row in np.flatnonzero(graph.head[from_link] != graph.tail[to_link])[:1]:
        raise InputError(
            f"{place(int(row))}: {network.describe_link(from_link[row])} does not end where "
            f"{network.describe_link(to_link[row])} begins, so there is no such turn."
        )
    require_distinct_pairs("turn", from_link, to_link, place)
    return Turns(from_link, to_link, np.where(banned, np.inf, finite))


def possible_turns(network: Network, junctions: Bools) -> tuple[Ints, Ints]:
    """Each link into one of these `junctions`, with each link out of it."""
    tail, head = network.graph.tail, network.graph.head
    entering, by_tail = np.flatnonzero(junctions[head]), np.argsort(tail, kind="stable")
    start = np.searchsorted(tail[by_tail], np.arange(network.nodes + 1))
    first, count = start[head[entering]], np.diff(start)[head[entering]]
    require_within_limit("turns", count.sum(), "Use a part of the network.")
    within = np.arange(count.sum()) - np.repeat(np.cumsum(count) - count, count)
    return np.repeat(entering, count), by_tail[np.repeat(first, count) + within]


def compiled_network(network: Network, zones: Ints) -> Network:
    """The `network` as kernels see it, if trips begin and end at these `zones`."""
    if network.compilation:
        return network
    if network.strategies:
        return _with_strategy_arcs(network)
    if (turns := network.turns) is None:
        return network
    graph, nodes = network.graph, network.nodes
    split = np.full(nodes, turns.everywhere)
    split[graph.head[turns.from_link[turns.penalty > 0]]] = True
    if not (split := split & graph.through).any():
        return network
    enters, leaves = split[graph.head], split[graph.tail]
    head = np.where(enters, nodes + np.cumsum(enters) - 1, graph.head)
    tail = np.where(leaves, nodes + enters.sum() + np.cumsum(leaves) - 1, graph.tail)
    junction = np.r_[np.arange(nodes), graph.head[enters], graph.tail[leaves]]

    before, after = possible_turns(network, split)
    penalty = np.zeros(len(before))
    ours, theirs = (
        first.astype(np.int64) * network.links + second
        for first, second, *_ in ((before, after), turns)
    )
    _, possible, listed = np.intersect1d(ours, theirs, return_indices=True)
    penalty[possible] = turns.penalty[listed]
    allowed = penalty < np.inf
    before, after, penalty = before[allowed], after[allowed], penalty[allowed]

    is_zone = split & np.isin(np.arange(nodes), zones)
    arriving, departing = (np.flatnonzero(is_zone[end]) for end in (graph.head, graph.tail))
    arcs = Turns(
        np.r_[before, arriving, np.full(len(departing), _ZONE)],
        np.r_[after, np.full(len(arriving), _ZONE), departing],
        np.r_[penalty, np.zeros(len(arriving) + len(departing))],
    )
    return _extended(
        network,
        Compilation(network, junction, arcs),
        np.r_[tail, head[before], head[arriving], graph.tail[departing]],
        np.r_[head, tail[after], graph.head[arriving], tail[departing]],
        np.r_[graph.through & ~split, np.ones(len(junction) - nodes, bool)],
    )


def turn_notes(network: Network) -> list[str]:
    """What the summary of a game says of its turns."""
    if (turns := network.turns) is None:
        return []
    banned, dear = np.isinf(turns.penalty).sum(), (turns.penalty > 0).sum()
    return [f"Turns: {banned:,} banned, and {dear - banned:,} with a penalty."]


def _with_strategy_arcs(network: Network) -> Network:
    """The resources are loops at the node where all strategies end."""
    assert network.strategies
    graph, origin = network.graph, network.strategies.origin
    no_link = np.full(len(origin), _ZONE)
    arcs = Turns(no_link, no_link, np.zeros(len(origin)))
    ends = np.r_[graph.tail, origin], np.r_[graph.head, np.full(len(origin), graph.head[0])]
    compilation = Compilation(network, np.arange(network.nodes), arcs)
    return _extended(network, compilation, *ends, graph.through)


def _extended(
    network: Network, compilation: Compilation, tail: Ints, head: Ints, through: Bools
) -> Network:
    compiled, added = copy(network), len(tail) - network.links
    compiled.compilation, compiled.link_ids = compilation, network.link_ids + (None,) * added
    compiled.node_ids = tuple(network.node_ids[node] for node in compilation.junction.tolist())
    compiled.blocked = frozen(np.r_[network.blocked, np.zeros(added, bool)])
    compiled.graph = Graph.of(
        tail.astype(np.int32), head.astype(np.int32), through, compiled.blocked
    )
    return compiled.with_blocked(compiled.blocked) if network.strategies else compiled
