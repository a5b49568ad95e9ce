"""An order of the nodes for each origin. The links that go forward in it form its subgraph.

Row o of an order lists the nodes that origin o reaches, the origin first, padded with -1.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph, Network
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.sorting import grouped, sorted_by
from routelearn.routes.shortest import ShortestTrees, over_origins, tree_distances

# A link keeps its direction until its best route is this far behind (a weight of 1e-13).
# Turning it sooner would move flow at a stroke, and so cause an oscillation of our own making.
_KEPT_WITHIN = 30.0


def free_flow_order(game: RoutingGame) -> Ints:
    """The order by distance on the empty network."""
    empty = np.zeros(game.network.links)
    return game.derived("free-flow order", lambda: order_by_distance(game, game.costs(empty)))


def order_by_distance(game: RoutingGame, cost: Floats) -> Ints:
    """The order by distance under `cost`, which may not be negative."""
    trees = ShortestTrees(game)
    trees.update(cost)
    return order_along(game, cost, trees.via, np.zeros((1, len(cost))))


def holding_margin(scores: Floats) -> float:
    """How far behind a link must be before it may be turned.

    While all scores are small, every link has weight, and holding them all would shut out
    better routes. So the margin grows with the scores, and holds only links that are nearly free.
    """
    positive = scores[scores > 0]
    return min(_KEPT_WITHIN, 0.1 * float(np.median(positive))) if positive.size else 0.0


def order_along(game: RoutingGame, cost: Floats, via: Ints, by_origin: Floats) -> Ints:
    """The order by distance in the trees `via`, bent so that all flow goes forward.

    Cycles are removed from `by_origin`, the flow by (origin, link), in place. One row of zeros
    stands for no flow.
    """
    graph, rank, origins = game.network.graph, component_ranks(game), game.demand.pairs.origins
    order = np.full(via.shape, -1, np.int32)

    def place(first: int, stop: int) -> None:
        _order_along(graph, rank, origins, cost, via, by_origin, order, first, stop)

    over_origins(game, place)
    return order


def component_ranks(game: RoutingGame) -> Ints:
    """Number the strongly connected components so that no route goes to a lower one.

    Ordering by this first keeps every link that lies on no cycle in the subgraph for good.
    """

    def compute() -> Ints:
        graph = game.network.graph
        links = through_links(graph)
        ends = graph.tail[links], graph.head[links]
        count, label = strong_components(game.network, links)
        return _topological_ranks(label[ends[0]], label[ends[1]], count)[label]

    return game.derived("component ranks", compute)


def through_links(graph: Graph) -> Ints:
    """The open links that leave no closed zone. Only these can lie on a cycle of routes."""
    return graph.out_link[graph.through[graph.tail[graph.out_link]]]


def strong_components(network: Network, links: Ints) -> tuple[int, Ints]:
    """The number of strongly connected components that `links` form, and each node's."""
    ends = network.graph.tail[links], network.graph.head[links]
    adjacency = coo_array((np.ones(len(links)), ends), shape=(network.nodes,) * 2)
    return connected_components(adjacency, connection="strong")


@kernel
def reorder(graph: Graph, rank: Ints, scores: Floats, held: float, orders: Ints) -> None:
    """Sort each row of `orders`, in place, by distance under `scores`.

    No link is turned that reaches its head within `held` of the best way.
    """
    for origin in range(orders.shape[0]):
        _reorder_one(graph, rank, scores, held, orders[origin])


@kernel
def _reorder_one(graph: Graph, rank: Ints, scores: Floats, held: float, order: Ints) -> None:
    nodes = reached(order)
    distance = np.full(rank.size, np.inf)
    key = np.zeros(rank.size)
    distance[nodes[0]] = 0.0
    for node in nodes[1:]:
        best = lowest_arrival(graph, scores, distance, node)
        lifted = best
        for slot in range(graph.in_start[node], graph.in_start[node + 1]):
            link = np.uint32(graph.in_link[slot])
            tail = np.uint32(graph.tail[link])
            kept = distance[tail] + scores[link] <= best + held
            lifted = max(lifted, key[tail] if kept else best)
        key[node] = lifted
        if graph.through[node]:
            distance[node] = best
    nodes[1:] = _by_rank_and_key(nodes[1:], rank, key)


@inlined
def reached(order: Ints) -> Ints:
    """One origin's order without its padding."""
    count = order.size
    while order[count - 1] < 0:
        count -= 1
    return order[:count]


@inlined
def lowest_arrival(graph: Graph, scores: Floats, distance: Floats, node: int) -> float:
    """The least ``distance[tail] + score`` over the links into `node`."""
    best = np.inf
    for slot in range(graph.in_start[node], graph.in_start[node + 1]):
        link = np.uint32(graph.in_link[slot])
        best = min(best, distance[np.uint32(graph.tail[link])] + scores[link])
    return best


@kernel
def _by_rank_and_key(nodes: Ints, rank: Ints, key: Floats) -> Ints:
    nodes = sorted_by(nodes, key)
    return grouped(nodes, rank[nodes], rank.size)[0]


@kernel
def _order_along(
    graph: Graph,
    rank: Ints,
    origins: Ints,
    cost: Floats,
    via: Ints,
    by_origin: Floats,
    order: Ints,
    first: int,
    stop: int,
) -> None:
    distance = np.empty(rank.size)
    for origin in range(first, stop):
        tree_distances(graph, cost, origins[origin], via[origin], distance)
        nodes = _by_rank_and_key(np.flatnonzero(via[origin] >= 0).astype(np.int32), rank, distance)
        flow = by_origin[origin % by_origin.shape[0]]
        order[origin, 0] = origins[origin]
        _place_after_feeders(graph, nodes, via[origin], flow, order[origin])


@kernel
def _place_after_feeders(graph: Graph, nodes: Ints, via: Ints, flow: Floats, order: Ints) -> None:
    """Append `nodes` to ``order[:1]``, each after those that feed it, by depth-first search."""
    waiting, placed = 1, 2
    status = np.zeros(via.size, np.int8)
    status[order[0]] = placed
    path, feeder = np.empty(via.size, np.int32), np.empty(via.size, np.int32)
    count = 1
    for start in nodes:
        depth = 0 if status[start] != placed else -1
        path[0] = start
        while depth >= 0:
            node = path[depth]
            status[node] = waiting
            link = _unplaced_feeder(graph, via, flow, status, placed, node)
            feeder[depth] = link
            if link < 0:
                status[node], order[count] = placed, node
                count += 1
                depth -= 1
            elif status[graph.tail[link]] != waiting:
                depth += 1
                path[depth] = graph.tail[link]
            else:
                top = depth
                while path[depth] != graph.tail[link]:
                    status[path[depth]] = 0
                    depth -= 1
                _cancel_cycle(flow, feeder[depth : top + 1])


@inlined
def _unplaced_feeder(
    graph: Graph, via: Ints, flow: Floats, status: Ints, placed: int, node: int
) -> int:
    """A link with flow into `node` from a node not yet placed; its tree link if none has flow."""
    fed = False
    for slot in range(graph.in_start[node], graph.in_start[node + 1]):
        link = graph.in_link[slot]
        if flow[link] > 0.0:
            if status[graph.tail[link]] != placed:
                return link
            fed = True
    return -1 if fed or status[graph.tail[via[node]]] == placed else via[node]


@inlined
def _cancel_cycle(flow: Floats, links: Ints) -> None:
    # A link without flow is here as a tree link: then the others hold only a crumb of rounding.
    least = np.inf
    for link in links:
        if flow[link] > 0.0:
            least = min(least, flow[link])
    for link in links:
        flow[link] = max(flow[link] - least, 0.0)


@kernel
def _topological_ranks(tail: Ints, head: Ints, count: int) -> Ints:
    """Kahn's algorithm on an acyclic graph, whose self-loops are ignored."""
    heads, start = grouped(head, tail, count)
    entering = np.zeros(count, np.int32)
    for link in range(tail.size):
        entering[head[link]] += tail[link] != head[link]
    rank = np.empty(count, np.int32)
    ready = [np.int64(node) for node in range(count) if entering[node] == 0]
    for position in range(count):
        node = ready.pop()
        rank[node] = position
        for following in heads[start[node] : start[node + 1]]:
            entering[following] -= 1
            if entering[following] == 0:
                ready.append(np.int64(following))
    return rank
