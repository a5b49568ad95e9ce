"""Listed routes as a tree, in which a beginning or an ending that many share is walked only once.

Where ties multiply, as on a grid, the halves of the routes are far fewer than the routes.
"""

from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats, Ints, whole
from routelearn.routes.listed.table import RouteTable
from routelearn.runtime.steps import Runs, step


class RouteTree(NamedTuple):
    """Node n is its `parent`'s route and then one `link`; node 0 is the empty route.

    Parents come before their children. Route r is the node ``halves[r, 0]``, and then the node
    ``halves[r, 1]`` backwards.
    """

    parent: Ints
    link: Ints
    halves: Ints

    @classmethod
    def of(cls, table: RouteTable, links: int) -> "RouteTree":
        # Only the pages that are written take up memory.
        parent, link, child, sibling = (np.empty(len(table.links) + 1, np.int32) for _ in range(4))
        tree = cls(parent, link, np.empty((len(table.start) - 1, 2), np.int32))
        count = _grow(table, tree, np.zeros(links, np.int32), child, sibling)()
        return cls(parent[:count].copy(), link[:count].copy(), tree.halves)


@step
def link_flows(tree: RouteTree, trips: Floats, shares: Runs, below: Runs, flow: Runs) -> None:
    """The link flows when each route has its share of its pair's `trips`. `below` is scratch."""
    for link in range(len(flow)):
        flow[link] = 0.0
    for node in range(len(below)):
        below[node] = 0.0
    for route in range(len(shares)):
        amount = trips[route] * shares[route]
        below[tree.halves[route, 0]] += amount
        below[tree.halves[route, 1]] += amount
    for node in range(len(below) - 1, 0, -1):
        flow[tree.link[node]] += below[node]
        below[tree.parent[node]] += below[node]


@step
def route_costs(tree: RouteTree, link_cost: Runs, so_far: Runs, cost: Runs) -> None:
    """The sum of `link_cost` along each route. `so_far` is scratch."""
    so_far[0] = 0.0
    for node in range(1, len(so_far)):
        so_far[node] = so_far[tree.parent[node]] + link_cost[tree.link[node]]
    for route in range(len(cost)):
        cost[route] = so_far[tree.halves[route, 0]] + so_far[tree.halves[route, 1]]


@step
def _grow(table: RouteTable, tree: RouteTree, first: Ints, child: Ints, sibling: Ints) -> int:
    """A node's children are a chain along `sibling`. The root's are too many: `first` has them."""
    count = whole(1)
    for half in range(2 * len(tree.halves)):
        route, back, node = half >> 1, half & 1, whole(0)
        start, stop = table.start[route], table.start[route + 1]
        for turn in range((stop - start + 1 - back) >> 1):
            link = table.links[stop - 1 - turn if back else start + turn]
            onward = latest = whole(child[node] if node else first[link])
            while onward and tree.link[onward] != link:
                onward = sibling[onward]
            if not onward:
                onward, count = count, count + 1
                tree.parent[onward], tree.link[onward] = node, link
                child[onward], sibling[onward] = 0, latest
                if node:
                    child[node] = onward
                else:
                    first[link] = onward
            node = onward
        tree.halves[route, back] = node
    return count
