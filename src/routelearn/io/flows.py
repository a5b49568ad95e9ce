"""A flow for each link: in a table, or as TNTP's from, to, volume and cost."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.game import RoutingGame
from routelearn.io.files.kinds import split_part
from routelearn.io.files.reading import ColumnNames, Reading, reading, report
from routelearn.io.tables.link_rows import ENDS, LINK_ID, link_values
from routelearn.io.tables.numbers import to_numbers
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.tntp import is_named_as_table, leading_columns, node_numbers
from routelearn.numerics.arrays import Floats

_FLOWS = Layout(
    "links",
    [LINK_ID, ENDS, Roles("flow", "flow|volume")],
    needs=["link_id flow", "from_node to_node flow"],
    sheet="flows?",
)


def flow_file(
    tails: Sequence[Hashable], heads: Sequence[Hashable], flow: list[float], cost: list[float]
) -> str:
    """The text of a TNTP flow file."""
    rows = zip(tails, heads, flow, cost, strict=True)
    return "From\tTo\tVolume\tCost\n" + "".join("{}\t{}\t{}\t{}\n".format(*row) for row in rows)


def read_flows(
    game: RoutingGame,
    path: str | Path,
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
) -> Floats:
    """The flow on each link of `game`, from a table or a TNTP flow file.

    Parameters
    ----------
    game
        The game whose links the file lists.
    path
        A ``.csv`` or ``.tsv`` file or a workbook with ``link_id`` (or ``from_node`` and
        ``to_node``) and ``flow``, such as `write_links` makes. Any other file is TNTP's. Rows may
        come in any order, except that parallel links keep theirs in TNTP.
    columns
        ``{ours: theirs}``, for a table's columns under other names.
    encoding
        That of the file, if it is not UTF-8.

    Returns
    -------
    numpy.ndarray
        The flows, in the game's order of links.
    """
    network, path = game.network, Path(path)
    read = _table_rows if is_named_as_table(split_part(path)[0]) else _tntp_rows
    with reading(columns, encoding) as files:
        links, volumes = read(game, path, files)
    flow = np.full(network.links, np.nan)
    flow[links] = volumes
    for missing in np.flatnonzero(np.isnan(flow))[:1]:
        raise InputError(
            f"{path} has no flow for {network.describe_link(missing)}. Check that the file is "
            "whole and belongs to this network."
        )
    return flow


def _table_rows(game: RoutingGame, path: Path, files: Reading) -> tuple[list[int], Floats]:
    table = read_table(path, _FLOWS, files)
    rows = link_values(game.network, table, "flow")
    report(table.notes("flows"))
    return rows


def _tntp_rows(game: RoutingGame, path: Path, files: Reading) -> tuple[list[int], Floats]:
    names = ("from node", "to node", "volume")
    (tails, heads, volumes), place = leading_columns(path, files.text(path), names)
    volume = non_negative("volume", to_numbers(volumes, "volume", place), place)
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for link in range(game.network.links):
        waiting[game.network.ends(link)].append(link)
    links = []
    ends = node_numbers(tails, "from node", place), node_numbers(heads, "to node", place)
    for row, pair in enumerate(zip(*ends, strict=True)):
        if not waiting[pair]:
            raise InputError(
                f"{place(row)}: {game.name} has no link from {pair[0]} to {pair[1]}, or it is "
                "listed once too often. Check that the file belongs to this network."
            )
        links.append(waiting[pair].popleft())
    return links, volume
