"""Tables of changes: a row for each closure, factor or toll, with its days."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from routelearn.errors import InputError
from routelearn.game.changes import Change, checked
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.io.files.reading import ColumnNames, reading, report
from routelearn.io.tables.cells import taken
from routelearn.io.tables.link_rows import ENDS, LINK_ID, link_positions
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.wording import listed

_CHANGES = Layout(
    "changes",
    [
        Roles("change", "change", "kind|type|action"),
        Roles("value", "value", "factor|amount"),
        Roles("first_day", "first_day", "start_day|from_day|first"),
        Roles("last_day", "last_day", "end_day|to_day|last"),
        Roles("class", "class|user_class|class_name", "mode|vehicle_class|vehicle_type"),
        LINK_ID,
        ENDS,
    ],
    needs=["change"],
    sheet="changes?|events?|scenario",
)
_SPELLINGS = {"closed": "close", "closure": "close"}


def read_changes(
    game: RoutingGame,
    source: str | Path | pd.DataFrame,
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
) -> list[Change]:
    """Read a table of changes.

    Parameters
    ----------
    game
        The game whose links they name.
    source
        A CSV file, a workbook or a DataFrame with ``link_id`` (or ``from_node`` and ``to_node``),
        ``change``, ``value``, ``first_day``, ``last_day`` and ``class``. A column that no row needs
        may be left out. Columns that are not used are logged.
    columns
        ``{ours: theirs}``, for columns under other names.
    encoding
        That of the text file, if it is not UTF-8.

    Returns
    -------
    list of Change
        As `RoutingGame.with_changes` and the option ``changes`` take it.

    Examples
    --------
    >>> from routelearn import load
    >>> table = pd.DataFrame({"from": [2], "to": [3], "change": ["close"], "first_day": [10]})
    >>> print(*read_changes(load("braess"), table))
    link 5 closed from day 10
    """
    with reading(columns, encoding) as files:
        table = read_table(source, _CHANGES, files)
    kinds = [_SPELLINGS.get(text, text) for text in map(str.casefold, table.texts("change"))]
    links = _links(game.network, table)
    values, first_days, last_days = (
        [None if np.isnan(day) else int(day) if day.is_integer() else day for day in column]
        for role in ("value", "first_day", "last_day")
        for column in [table.numbers(role, np.nan).tolist()]
    )
    _require_days_understood(table)
    rows = zip(kinds, links, values, first_days, last_days, strict=True)
    classes = _classes(game, table)
    changes = [Change(*row, table.place(n), classes[n]) for n, row in enumerate(rows)]
    report(table.notes("changes"))
    return list(checked(game, changes))


def _classes(game: RoutingGame, table: Table) -> list[str | None]:
    """The class of each row that names one, as the game spells it."""
    known = {"": None, "all": None} | {name.casefold(): name for name in game.class_names if name}
    return [
        text if text in game.class_names else known.get(text.casefold(), text)
        for text in table.texts("class")
    ]


def _links(network: Network, table: Table) -> list[Hashable | None]:
    """The link of each row that names one."""
    cells = zip(*map(table.texts, ["link_id", *ENDS.names]), strict=True)
    rows = np.flatnonzero([any(cell) for cell in cells])
    links: list[Hashable | None] = [None] * len(table)
    if rows.size:
        columns = [taken(column, rows) for column in table.grid.columns]
        grid = replace(table.grid, columns=columns, place=lambda row: table.place(rows[row]))
        named = Table(grid, table.layout, table.reading)
        for row, link in zip(rows, link_positions(network, named), strict=True):
            links[row] = network.link_ids[link]
    return links


def _require_days_understood(table: Table) -> None:
    """Days under a name that is not known would turn an event into a change for good."""
    lacking = [role for role in ("first_day", "last_day") if not table.has(role)]
    words = "day", "date", "start", "begin", "end", "until", "first", "last"
    suspects = [name for name in table.unused() if any(word in name.lower() for word in words)]
    if lacking and suspects:
        options = " ".join(f"--column {role}=NAME" for role in lacking)
        raise InputError(
            f"{table.source} has no column {' or '.join(lacking)}, but has {listed(suspects)}. "
            f"If that holds days, say so with {options}; if not, remove it."
        )
