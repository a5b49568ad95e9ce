"""Which link of the network each row of a table is about."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.network import Network
from routelearn.io.ids import KnownIds
from routelearn.io.table import Table, has_columns
from routelearn.io.text import quoted
from routelearn.numerics.arrays import Ints

LINK_ID = ("link_id", "link", "edge_id", "id")
FROM_NODE = ("from_node", "from_node_id", "from", "init_node", "tail", "a_node", "source", "u")
TO_NODE = ("to_node", "to_node_id", "to", "term_node", "head", "b_node", "target", "v")


def link_positions(network: Network, table: Table) -> Ints:
    """The link that each row of `table` is about: by its id, or else by its two ends."""
    ends = None
    if table.has(FROM_NODE) and table.has(TO_NODE):
        nodes = KnownIds(network.node_ids)
        tails, heads = (map(nodes.find, table.ids(end)) for end in (FROM_NODE, TO_NODE))
        ends = list(zip(tails, heads, strict=True))
        if not table.has(LINK_ID):
            return _positions_by_ends(network, table, ends)
    ids = table.ids(LINK_ID)
    known = KnownIds(network.link_ids)
    found = {id_: known.find(id_) for id_ in dict.fromkeys(ids)}
    for id_ in (id_ for id_, link in found.items() if link is None):
        raise InputError(
            f"{table.place(ids.index(id_))}: the network has no link {quoted(id_)}; its ids look "
            f"like {quoted(network.link_ids[0])}. Correct the id, or remove the row."
        )
    positions = network.find_links(map(found.get, ids))
    for row, pair in enumerate(ends or ()):
        if pair != network.ends(positions[row]):
            raise InputError(
                f"{table.place(row)}: the ends are not those of "
                f"{network.describe_link(positions[row])}. Check that the table belongs to this "
                "network."
            )
    return positions


def _positions_by_ends(network: Network, table: Table, ends: list[Any]) -> Ints:
    between: dict[Hashable, list[int]] = {}
    for link in range(network.links):
        between.setdefault(network.ends(link), []).append(link)
    for row, pair in enumerate(ends):
        if (links := len(between.get(pair, ()))) != 1:
            raise InputError(
                f"{table.place(row)}: {links} links lead from {table.cells(FROM_NODE)[row]} to "
                f"{table.cells(TO_NODE)[row]}. Correct the nodes, or name links by link_id."
            )
    return np.array([between[pair][0] for pair in ends], np.int32)


def names_links(header: Sequence[str]) -> bool:
    """Whether `header` has the columns that `link_positions` needs."""
    return has_columns(header, LINK_ID) or has_columns(header, FROM_NODE, TO_NODE)
