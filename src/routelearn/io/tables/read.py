"""`read_table`: from a text file, a workbook or a DataFrame to a `Table`.

A new kind of table needs only a `Layout`, and a function that asks the table for its columns.
"""

import os
from collections.abc import Sequence
from typing import Any

from routelearn.errors import InputError
from routelearn.io.files.kinds import is_workbook, split_part
from routelearn.io.files.reading import Reading
from routelearn.io.tables.cells import Grid
from routelearn.io.tables.delimited import IsHeader, read_delimited
from routelearn.io.tables.frames import is_frame, read_frame
from routelearn.io.tables.margins import with_units_in_header, without_totals
from routelearn.io.tables.numbers import is_number
from routelearn.io.tables.roles import Layout
from routelearn.io.tables.table import Table
from routelearn.io.tables.workbooks import read_sheet
from routelearn.io.wording import listed


class NoRows(InputError):
    """A table has only its header."""


def read_table(source: Any, layout: Layout, reading: Reading) -> Table:
    """Read a table of this `layout`, without the titles, units and totals around it."""
    return table_of(read_grid(source, layout, reading), layout, reading)


def table_of(grid: Grid, layout: Layout, reading: Reading) -> Table:
    """The data in `grid`, without rows of units and totals."""
    table = Table(with_units_in_header(grid), layout, reading)
    roles = next((r for r in map(str.split, layout.needs) if all(map(table.has, r))), [])
    data = without_totals(table.grid, [table.position(role) for role in roles])
    return table if data is table.grid else Table(data, layout, reading)


def read_grid(
    source: Any,
    layout: Layout,
    reading: Reading,
    other_header: IsHeader = lambda _: False,
    other_remedy: str = "",
) -> Grid:
    """The cells under the first row that has the columns of `layout`, or is an `other_header`."""
    tried: list[tuple[Sequence[str], list[str]]] = []

    def is_header(header: Sequence[str]) -> bool:
        tried.append((header, layout.lacks(header, reading)))
        return not tried[-1][1] or other_header(header)

    grid: Grid | None
    if is_frame(source):
        grid = read_frame(source, layout.rows)
        source, grid = grid.source, grid if is_header(grid.header) else None
    elif isinstance(source, str | os.PathLike):
        path, sheet = split_part(os.fspath(source))
        if is_workbook(path):
            grid = read_sheet(reading.file(path), sheet, layout, is_header)
        else:
            grid = read_delimited(path, reading.text(path), layout.rows, is_header)
    else:
        kind = type(source).__name__
        raise InputError(f"Give the {layout.rows} as a file or a DataFrame, not {kind}.")
    if grid is None:
        raise InputError(_no_header(source, layout, tried) + other_remedy)
    if not len(grid):
        raise NoRows(f"{grid.source} has a header but no rows. Export it again.")
    return grid


def _no_header(source: object, layout: Layout, tried: list[tuple[Sequence[str], list[str]]]) -> str:
    """The advice for the row that comes closest to being the header."""
    worded = [
        (names, lacking)
        for header, lacking in tried
        if len(names := list(filter(None, header))) > 1 and not any(map(is_number, names))
    ]
    wanted = f"{source} has no header row with the columns {_joined(layout.needs[0].split())}"
    if not worded:
        return f"{wanted}. Add one, with commas, semicolons or tabs between the names."
    names, lacking = min(worded, key=lambda row: (len(row[1]), -len(row[0])))
    options = " ".join(f"--column {role}=NAME" for role in lacking)
    return f"{wanted}; it has {listed(names, 30)}. Say which is which with {options}."


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
