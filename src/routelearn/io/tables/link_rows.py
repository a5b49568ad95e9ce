"""Which link of the network each row of a table is about."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.network import Network
from routelearn.io.tables.ids import KnownIds, require_unique
from routelearn.io.tables.roles import Roles
from routelearn.io.tables.table import Table
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Floats, Ints

LINK_ID = Roles("link_id", "link_id", "link|edge_id", "id")
ENDS = Roles(
    "from_node to_node",
    "from_node_id to_node_id",
    "from_node to_node, init_node term_node, a_node b_node, start_node end_node, "
    "source_node target_node, tail_node head_node, origin_node destination_node|dest_node, "
    "node_a node_b, node_from node_to, f_node t_node",
    "from to, source|src target|destination|dest|dst, tail head, u v, start end, "
    "origin|orig destination|dest",
    "from_node_id|from_node|from to_node_id|to_node|to, from_id to_id",
    "a b",
)


def link_positions(network: Network, table: Table) -> Ints:
    """The link that each row of `table` is about: by its id, or else by its two ends."""
    ends = None
    if table.has("from_node") and table.has("to_node"):
        nodes = KnownIds(network.node_ids)
        tails, heads = (map(nodes.find, table.ids(end)) for end in ENDS.names)
        ends = list(zip(tails, heads, strict=True))
        if not table.has("link_id"):
            return _positions_by_ends(network, table, ends)
    positions = links_named(network, table, "link_id")
    for row, pair in enumerate(ends or ()):
        if pair != network.ends(positions[row]):
            raise InputError(
                f"{table.place(row)}: the ends are not those of "
                f"{network.describe_link(positions[row])}. Check that the table belongs to this "
                "network."
            )
    return positions


def links_named(network: Network, table: Table, role: str) -> Ints:
    """The position of the link whose id each row has in the column of that `role`."""
    ids = table.ids(role)
    known = KnownIds(network.link_ids)
    found = {id_: known.find(id_) for id_ in dict.fromkeys(ids)}
    for id_ in (id_ for id_, link in found.items() if link is None):
        raise InputError(
            f"{table.place(ids.index(id_))}: the network has no link {quoted(id_)}; its ids look "
            f"like {quoted(network.link_ids[0])}. Correct the id, or remove the row."
        )
    return network.find_links(map(found.get, ids))


def link_values(network: Network, table: Table, column: str) -> tuple[list[int], Floats]:
    """The link of each row, which no other row may name, and its amount in `column`."""
    links = link_positions(network, table).tolist()
    require_unique([network.link_ids[link] for link in links], f"{column} on link", table.place)
    return links, non_negative(column, table.numbers(column), table.place)


def _positions_by_ends(network: Network, table: Table, ends: list[Any]) -> Ints:
    between: dict[Hashable, list[int]] = {}
    for link in range(network.links):
        between.setdefault(network.ends(link), []).append(link)
    for row, pair in enumerate(ends):
        if (links := len(between.get(pair, ()))) != 1:
            raise InputError(
                f"{table.place(row)}: {links} links lead from {table.texts('from_node')[row]} to "
                f"{table.texts('to_node')[row]}. Correct the nodes, or name links by link_id."
            )
    return np.array([between[pair][0] for pair in ends], np.int32)
