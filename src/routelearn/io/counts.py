"""Daily link flows, ``day,link_id,flow``: written by a run, or counted on the street."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.game import RoutingGame
from routelearn.io.ids import as_spreadsheet_text, to_id
from routelearn.io.link_rows import link_positions, names_links
from routelearn.io.links import require_not_an_input
from routelearn.io.table import Table, has_columns, read_table
from routelearn.io.text import quoted
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.atomic import written_whole

_DAY = ("day", "date")
_FLOW = ("flow", "count", "volume")
_LATEST_DAY = 10**9


@contextmanager
def write_daily_flows(
    game: RoutingGame, path: str | Path
) -> Iterator[Callable[[int, Floats], None]]:
    """Yield ``write(day, flow)``, which adds one day's rows to a CSV file.

    The file appears, whole, when the block ends without an error.
    """
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"{path}: daily flows are written as CSV; give a name that ends in .csv.")
    require_not_an_input(game, path)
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


def read_counts(game: RoutingGame, source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """Read daily link counts, and check them against `game`.

    Parameters
    ----------
    source
        A CSV file or a DataFrame with ``day`` (whole numbers or ISO dates), ``link_id`` (or
        ``from_node`` and ``to_node``) and ``flow``. An empty flow means "not counted".

    Returns
    -------
    pandas.DataFrame
        ``day`` (from 0 on the first day), ``link_id`` (the game's own ids) and ``flow``, sorted
        by day and then in the game's order of links.
    """

    def is_header(header: Sequence[str]) -> bool:
        return names_links(header) and has_columns(header, _DAY, _FLOW)

    table = read_table(source, "counts", is_header, "the columns day, link_id and flow")
    day = _days(table)
    link = link_positions(game.network, table)
    flow = table.numbers(_FLOW, np.nan)
    non_negative("count", np.where(np.isnan(flow), 0.0, flow), table.place)

    rows = np.lexsort((link, day))
    for n in np.flatnonzero((np.diff(day[rows]) == 0) & (np.diff(link[rows]) == 0))[:1]:
        first, second = rows[n], rows[n + 1]
        raise InputError(
            f"{table.place(second)}: a duplicate of {table.place(first)}, the count of "
            f"{game.network.describe_link(link[first])} on day {table.cells(_DAY)[first]}. "
            "Keep one row for each link and day."
        )
    rows = rows[~np.isnan(flow[rows])]
    if len(np.unique(day[rows])) < 2:
        raise InputError(
            f"{table.source} has too few days: a change from day to day needs counts on at "
            "least 2. Add more days."
        )
    ids = pd.Series(list(game.network.link_ids)).to_numpy()
    return pd.DataFrame(
        {"day": day[rows] - day[rows[0]], "link_id": ids[link[rows]], "flow": flow[rows]}
    )


def _days(table: Table) -> Ints:
    """The day of each row, from an arbitrary origin."""
    cells = table.cells(_DAY)
    dates = {cell: _date_number(cell) for cell in dict.fromkeys(cells)}
    are_dates = dates[cells[0]] is not None
    days = dates if are_dates else {cell: to_id(re.sub(r"^0+(?=\d)", "", cell)) for cell in dates}
    for cell, day in days.items():
        if not isinstance(day, int) or abs(day) > _LATEST_DAY or (are_dates != bool(dates[cell])):
            raise InputError(
                f"{table.place(cells.index(cell))}: the day is {quoted(cell)}. Write all days as "
                "whole numbers, or all as ISO dates such as 2024-03-31."
            )
    return np.array([days[cell] for cell in cells], np.int64)


def _date_number(cell: str) -> int | None:
    """The ordinal of an ISO date, also of one like 20240331, which must not pass for a number."""
    try:
        is_date = re.match(r"\d{4}-|(19|20)\d{6}$", cell)
        return datetime.fromisoformat(cell).toordinal() if is_date else None
    except ValueError:
        return None
