"""TNTP flow files: from, to, volume and cost for each link."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.game import RoutingGame
from routelearn.io.files.reading import reading
from routelearn.io.tables.numbers import to_numbers
from routelearn.io.tables.tntp import leading_columns, node_numbers
from routelearn.numerics.arrays import Floats


def flow_file(
    tails: Sequence[Hashable], heads: Sequence[Hashable], flow: list[float], cost: list[float]
) -> str:
    """The text of a flow file."""
    rows = zip(tails, heads, flow, cost, strict=True)
    return "From\tTo\tVolume\tCost\n" + "".join("{}\t{}\t{}\t{}\n".format(*row) for row in rows)


def read_flows(game: RoutingGame, path: str | Path, *, encoding: str | None = None) -> Floats:
    """The flow on each link of `game`, from a TNTP flow file.

    Rows may come in any order, except that parallel links keep theirs.

    Parameters
    ----------
    game
        The game whose links the file lists.
    path
        The flow file.
    encoding
        That of the file, if it is not UTF-8.

    Returns
    -------
    numpy.ndarray
        The flows, in the game's order of links.
    """
    network, path = game.network, Path(path)
    with reading(encoding=encoding) as files:
        text = files.text(path)
    (tails, heads, volumes), place = leading_columns(path, text, ("from node", "to node", "volume"))
    volume = non_negative("volume", to_numbers(volumes, "volume", place), place)
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for link in range(network.links):
        waiting[network.ends(link)].append(link)
    flow = np.full(network.links, np.nan)
    ends = node_numbers(tails, "from node", place), node_numbers(heads, "to node", place)
    for row, pair in enumerate(zip(*ends, strict=True)):
        if not waiting[pair]:
            raise InputError(
                f"{place(row)}: {game.name} has no link from {pair[0]} to {pair[1]}, or it is "
                "listed once too often. Check that the file belongs to this network."
            )
        flow[waiting[pair].popleft()] = volume[row]
    for missing in np.flatnonzero(np.isnan(flow))[:1]:
        raise InputError(
            f"{path} has no flow for {network.describe_link(missing)}. Check that the file is "
            "whole and belongs to this network."
        )
    return flow
