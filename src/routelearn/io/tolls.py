"""Toll files: a fixed toll for each of some links."""

from collections.abc import Hashable
from pathlib import Path

import pandas as pd

from routelearn.game.game import RoutingGame
from routelearn.io.files.reading import ColumnNames, reading, report
from routelearn.io.tables.link_rows import ENDS, LINK_ID, link_values
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles

_TOLLS = Layout(
    "links",
    [LINK_ID, ENDS, Roles("toll")],
    needs=["link_id toll", "from_node to_node toll"],
    sheet="tolls?",
)


def read_tolls(
    game: RoutingGame,
    source: str | Path | pd.DataFrame,
    column: str = "toll",
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
) -> dict[Hashable, float]:
    """Read a fixed toll for each of some links.

    Parameters
    ----------
    game
        The game whose links are tolled.
    source
        A CSV file, a workbook or a DataFrame with ``link_id`` (or ``from_node`` and ``to_node``)
        and `column`. Columns that are not used are logged.
    column
        The column of tolls, in the game's unit of cost.
    columns
        ``{ours: theirs}``, for columns under other names.
    encoding
        That of the text file, if it is not UTF-8.

    Returns
    -------
    dict
        ``{link id: toll}``, as `RoutingGame.with_tolls` takes it.

    Examples
    --------
    >>> from routelearn import load
    >>> read_tolls(load("braess"), pd.DataFrame({"from": [2], "to": [3], "toll": [4]}))
    {5: 4.0}
    """
    if column != "toll":
        columns = {**(columns or {}), "toll": column}
    with reading(columns, encoding) as files:
        table = read_table(source, _TOLLS, files)
    links, tolls = link_values(game.network, table, "toll")
    report(table.notes("tolls"))
    ids = [game.network.link_ids[link] for link in links]
    return dict(zip(ids, tolls.tolist(), strict=True))
