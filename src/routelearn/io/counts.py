"""Daily link flows, ``day,link_id,flow``: written by a run, or counted on the street."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.game import RoutingGame
from routelearn.io.files.reading import ColumnNames, reading, report
from routelearn.io.geopackage import daily_layer
from routelearn.io.links import check_table_path, require_not_an_input
from routelearn.io.tables.ids import as_spreadsheet_text
from routelearn.io.tables.link_rows import ENDS, LINK_ID, link_positions
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.numerics.arrays import Floats
from routelearn.runtime.atomic import written_whole

_COUNTS = Layout(
    "counts",
    [Roles("day", "day|date"), LINK_ID, ENDS, Roles("flow", "flow|count|volume")],
    needs=["day link_id flow", "day from_node to_node flow"],
    sheet="counts?",
)
# Dates are read as days since the year 1, so this is in 1643.
_FIRST_DATE = 600_000


@contextmanager
def write_daily_flows(
    game: RoutingGame, path: str | Path
) -> Iterator[Callable[[int, Floats], None]]:
    """Yield ``write(day, flow)``, which adds one day's rows to a CSV file or a GeoPackage.

    The file appears, whole, when the block ends without an error.
    """
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".gpkg"):
        raise InputError(f"{path}: for daily flows, give a name that ends in .csv or .gpkg.")
    require_not_an_input(game, path)
    if suffix == ".gpkg":
        check_table_path(game.network, path, game.name)
        with daily_layer(game.network, path) as add_day:
            yield add_day
        return
    # Formatting a whole day in one operation is several times faster than a row at a time.
    row_ends = ["", *(_row_after_day(link) for link in game.network.link_ids)]
    with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write("day,link_id,flow\n")

        def write(day: int, flow: Floats) -> None:
            file.write(str(day).join(row_ends) % tuple(flow.tolist()))

        yield write


def _row_after_day(link: object) -> str:
    row = io.StringIO()
    cell = as_spreadsheet_text(link).replace("%", "%%")
    csv.writer(row, lineterminator="\n").writerow(["", cell, "%r"])
    return row.getvalue()


def read_counts(
    game: RoutingGame,
    source: str | Path | pd.DataFrame,
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read daily link counts, and check them against `game`.

    Parameters
    ----------
    game
        The game whose links were counted.
    source
        A CSV file, a workbook or a DataFrame with ``day`` (whole numbers or dates), ``link_id``
        (or ``from_node`` and ``to_node``) and ``flow``. A flow that is empty or ``NA`` was not
        counted. Columns that are not used are logged.
    columns
        ``{ours: theirs}``, for columns under other names.
    encoding
        That of the text file, if it is not UTF-8.

    Returns
    -------
    pandas.DataFrame
        ``day`` (from 0 on the first day), ``link_id`` (the game's own ids) and ``flow``, sorted
        by day and then in the game's order of links. If the days were whole numbers,
        ``attrs["first_day"]`` keeps the first, for `fit` to place dated changes by.

    Examples
    --------
    >>> from routelearn import load
    >>> counted = pd.DataFrame({"date": ["2024/03/01", "2024/03/04"], "link_id": 1, "cars": 9})
    >>> read_counts(load("braess"), counted, columns={"flow": "cars"}).day.tolist()
    [0, 3]
    """
    with reading(columns, encoding) as files:
        table = read_table(source, _COUNTS, files)
    day = table.days("day")
    link = link_positions(game.network, table)
    flow = table.numbers("flow", np.nan)
    non_negative("count", np.where(np.isnan(flow), 0.0, flow), table.place)

    rows = np.lexsort((link, day))
    for n in np.flatnonzero((np.diff(day[rows]) == 0) & (np.diff(link[rows]) == 0))[:1]:
        first, second = rows[n], rows[n + 1]
        raise InputError(
            f"{table.place(second)}: a duplicate of {table.place(first)}, the count of "
            f"{game.network.describe_link(link[first])} on day {table.texts('day')[first]}. "
            "Keep one row for each link and day."
        )
    rows = rows[~np.isnan(flow[rows])]
    if len(np.unique(day[rows])) < 2:
        raise InputError(
            f"{table.source} has too few days: a change from day to day needs counts on at "
            "least 2. Add more days."
        )
    report(table.notes("counts"))
    ids = pd.Series(list(game.network.link_ids)).to_numpy()
    counts = pd.DataFrame(
        {"day": day[rows] - day[rows[0]], "link_id": ids[link[rows]], "flow": flow[rows]}
    )
    counts.attrs["first_day"] = int(day[rows[0]]) if day[rows[0]] < _FIRST_DATE else 0
    return counts
