"""The routes of two sets of bushes together, each route once.

Their arcs together could form cycles, and would combine into routes that neither set has. So the
graph is copied: once for the first set's routes, and twice for the others, before and after the
first arc that the first set lacks. A last copy of the nodes collects the trips from both.
"""

import numpy as np

from routelearn.game.network import Graph
from routelearn.numerics.arrays import Bools, Ints, frozen
from routelearn.routes.bushes.arcs import NO_LINK, Arcs
from routelearn.routes.bushes.order import ABSENT, TIED, Ordering

_BEFORE, _FIRST_SET, _AFTER, _ARRIVED = range(4)


def forward_arcs(graph: Graph, order: Ints) -> Bools:
    """By (origin, arc), whether the arc goes forward in that origin's `order`."""
    position, nodes = _positions(order), order.shape[1]
    tail, head = position[:, graph.tail], position[:, graph.head]
    return (tail < head) & (head < nodes)


def united(
    arcs: Arcs, order: Ints, allowed: Bools, other_order: Ints, other_allowed: Bools
) -> tuple[Arcs, Ordering]:
    """The bushes of all routes that keep to either set's allowed arcs, by (origin, arc).

    Each set's arcs go forward in its order.
    """
    if not (lacking := other_allowed & ~allowed).any():
        return arcs, Ordering(order, _status(allowed))
    graph, pairs, nodes = arcs.graph, arcs.pairs, order.shape[1]
    is_origin = pairs.origins[:, None] == np.arange(nodes)
    along_links = graph.tail, graph.head, arcs.link
    in_place = np.arange(nodes), np.arange(nodes), np.full(nodes, NO_LINK)
    # From which copy to which, along which arcs, and by (origin, arc) who may use them.
    joins = [
        (_FIRST_SET, _FIRST_SET, along_links, allowed),
        (_BEFORE, _BEFORE, along_links, other_allowed & allowed),
        (_BEFORE, _AFTER, along_links, lacking),
        (_AFTER, _AFTER, along_links, other_allowed),
        (_BEFORE, _FIRST_SET, in_place, is_origin),
        (_FIRST_SET, _ARRIVED, in_place, np.ones_like(is_origin)),
        (_AFTER, _ARRIVED, in_place, np.ones_like(is_origin)),
    ]
    tail, head, link = np.hstack(
        [
            [tails + start * nodes, heads + end * nodes, links]
            for start, end, (tails, heads, links), _ in joins
        ]
    ).astype(np.int32)
    present = np.hstack([mask for *_, mask in joins])
    kept = np.flatnonzero(present.any(axis=0))
    kept = kept[np.argsort(head[kept], kind="stable")]
    through, blocked = np.ones(4 * nodes, bool), np.zeros(len(kept), bool)
    copied = Graph.of(tail[kept], head[kept], through, blocked)
    # No arc joins two nodes of the last copy, so any order of those that are reached will do.
    reached = (_positions(order) < nodes) | (_positions(other_order) < nodes)
    orders = (
        other_order,
        order,
        other_order,
        np.where(reached, np.arange(nodes, dtype=np.int32), -1),
    )
    joined = np.hstack(
        [np.where(of_copy < 0, -1, of_copy + copy * nodes) for copy, of_copy in enumerate(orders)]
    )
    joined = np.take_along_axis(joined, np.argsort(joined < 0, axis=1, kind="stable"), axis=1)
    pairs = pairs._replace(destination=(pairs.destination + _ARRIVED * nodes).astype(np.int32))
    together = Arcs(copied, pairs, frozen(link[kept]), np.repeat(np.arange(4), nodes))
    return together, Ordering(joined, _status(present[:, kept]))


def _positions(order: Ints) -> Ints:
    """By (origin, node), its place in the `order`; the count of nodes for one that is not there."""
    count, nodes = order.shape
    position = np.full((count, nodes + 1), nodes, np.int32)
    np.put_along_axis(position, order, np.arange(nodes, dtype=np.int32)[None], axis=1)
    return position[:, :nodes]


def _status(allowed: Bools) -> Ints:
    return np.ascontiguousarray(np.where(allowed, np.uint8(TIED), np.uint8(ABSENT)))
