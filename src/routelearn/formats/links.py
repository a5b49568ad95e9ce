"""Tables with a row per link: results on their way out, and the links that a table means."""

import csv
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.formats.atomic import written_whole
from routelearn.formats.geojson import link_collection
from routelearn.formats.ids import KnownIds, as_spreadsheet_text
from routelearn.formats.table import Table, has_columns
from routelearn.formats.text import quoted
from routelearn.formats.tntp_flows import flow_file
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.numerics.arrays import Ints

LINK_ID = ("link_id", "link", "edge_id", "id")
FROM_NODE = ("from_node", "from_node_id", "from", "init_node", "tail", "a_node", "source", "u")
TO_NODE = ("to_node", "to_node_id", "to", "term_node", "head", "b_node", "target", "v")


def require_not_an_input(game: RoutingGame, path: str | Path) -> None:
    """Refuse to write over a file that `game` was read from."""
    if Path(path).resolve() in game.network.sources:
        raise InputError(
            f"{path} is one of the files that {game.name} was read from. Choose another name."
        )


def check_links_path(game: RoutingGame, path: str | Path) -> None:
    """Refuse a `path` that `write_links` could not write, before the results are worked out."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".geojson", ".tntp"):
        raise InputError(f"{path}: give a name that ends in .csv, .geojson or .tntp.")
    require_not_an_input(game, path)
    if suffix == ".geojson" and game.network.coordinates is None:
        raise InputError(
            f"{path}: GeoJSON needs coordinates, and {game.name} has none. Put a node file "
            "beside the network, or write a .csv file."
        )
    if suffix == ".tntp":
        for node in game.network.node_ids:
            if not isinstance(node, int):
                raise InputError(
                    f"{path}: TNTP needs whole numbers as node ids, and {game.name} has "
                    f"{quoted(node)}. Write a .csv file."
                )
    try:
        # A trial write, abandoned before it replaces anything.
        with written_whole(path) as scratch:
            scratch.touch()
            raise _TrialOver
    except _TrialOver:
        pass


class _TrialOver(Exception):
    pass


def write_links(game: RoutingGame, path: str | Path, **columns: ArrayLike) -> None:
    """Write results per link, in the links' input order and at full precision.

    Parameters
    ----------
    path
        A ``.csv`` file starts with ``link_id,from_node,to_node``. A ``.geojson`` file has the
        same as properties of lines. A ``.tntp`` flow file holds `flow` and `cost` only.
    **columns
        One value per link under each name. The `cost` of a blocked link is written as infinite.
    """
    check_links_path(game, path)
    network = game.network
    results = {name: np.asarray(values).tolist() for name, values in columns.items()}
    for name, values in results.items():
        if np.shape(values) != (network.links,):
            raise InputError(f"There are {network.links} links; give one {name} for each.")
    suffix = Path(path).suffix.lower()
    if suffix == ".tntp":
        if "flow" not in results:
            raise InputError(f"{path}: a TNTP flow file holds flows only. Write a .csv file.")
        results.setdefault("cost", game.costs(np.array(results["flow"], float)).tolist())
    if "cost" in results:
        results["cost"] = np.where(network.blocked, np.inf, results["cost"]).tolist()
    tails, heads = ([network.node_ids[n] for n in end.tolist()] for end in network.graph[:2])
    ids = {"link_id": list(network.link_ids), "from_node": tails, "to_node": heads}
    with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if suffix == ".csv":
            _write_csv(file, ids, results)
        elif suffix == ".geojson":
            file.write(link_collection(network, ids | results))
        else:
            file.write(flow_file(tails, heads, results["flow"], results["cost"]))


def _write_csv(file: Any, ids: Mapping[str, list[Any]], results: Mapping[str, list[Any]]) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return as_spreadsheet_text(value)
        return "" if value != value else value

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_spreadsheet_text, [*ids, *results]))
    writer.writerows(
        zip(
            *(map(as_spreadsheet_text, values) for values in ids.values()),
            *(map(cell, values) for values in results.values()),
            strict=True,
        )
    )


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
