"""`read_table`: from a text file, a workbook, a layer or a DataFrame to a `Table`.

A new kind of table needs only a `Layout`, and a function that asks the table for its columns.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from routelearn.errors import InputError
from routelearn.io.files.kinds import has_layers, is_workbook, split_part
from routelearn.io.files.reading import Reading
from routelearn.io.tables.cells import Grid
from routelearn.io.tables.delimited import IsHeader, read_delimited
from routelearn.io.tables.frames import is_frame, read_frame
from routelearn.io.tables.layers import layer_names, read_layer
from routelearn.io.tables.margins import with_units_in_header, without_totals
from routelearn.io.tables.numbers import is_number
from routelearn.io.tables.roles import Layout
from routelearn.io.tables.table import Table
from routelearn.io.tables.workbooks import read_sheet, sheet_names
from routelearn.io.wording import listed, quoted


class NoHeader(InputError):
    """A file has no table of the kind that is wanted."""


class NoRows(InputError):
    """A table has only its header."""


def read_table(source: Any, layout: Layout, reading: Reading) -> Table:
    """Read a table of this `layout`, without the titles, units and totals around it."""
    return table_of(read_grid(source, layout, reading), layout, reading)


def table_of(grid: Grid, layout: Layout, reading: Reading) -> Table:
    """The data in `grid`, without rows of units and totals."""
    if grid.shapes:
        return Table(grid, layout, reading)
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
        if is_workbook(path) or has_layers(path):
            grid = _read_part(reading.file(path), sheet, layout, is_header)
        else:
            grid = read_delimited(path, reading.text(path), layout.rows, is_header)
    else:
        kind = type(source).__name__
        raise InputError(f"Give the {layout.rows} as a file or a DataFrame, not {kind}.")
    if grid is None:
        raise NoHeader(_no_header(source, layout, tried) + other_remedy)
    if not len(grid):
        raise NoRows(f"{grid.source} has a header but no rows. Export it again.")
    return grid


def part_named(path: Path, pattern: str) -> str | None:
    """``FILE#PART`` for the only sheet or layer whose name matches, if the file has one."""
    is_hidden = _parts(path) if is_workbook(path) or has_layers(path) else {}
    names = _matching(is_hidden, pattern)
    if names and all(map(is_hidden.get, names)):
        raise InputError(
            f"{path}: the sheet {quoted(names[0])} is hidden, so it may be out of date. Show or "
            "delete it."
        )
    names = [name for name in names if not is_hidden[name]]
    return f"{path}#{names[0]}" if len(names) == 1 else None


def _read_part(path: Path, wanted: str | None, layout: Layout, is_header: IsHeader) -> Grid | None:
    """The sheet or layer `wanted`, or else the only one in sight that has such a header."""
    is_hidden = _parts(path)
    kind, read = ("layer", read_layer) if has_layers(path) else ("sheet", read_sheet)
    shown = [name for name, hidden in is_hidden.items() if not hidden]
    names = _matching(is_hidden, re.escape(wanted)) if wanted else shown
    if wanted and not names:
        raise InputError(f"{path} has no {kind} {quoted(wanted)}; it has {listed(is_hidden)}.")
    usual, others = _matching(names, layout.sheet), _matching(names, layout.other_sheets)
    for tried in usual, [name for name in names if name not in usual + others], others:
        grids = {name: read(path, name, layout.rows, is_header) for name in tried}
        if len(found := [name for name, grid in grids.items() if grid is not None]) > 1:
            raise InputError(
                f"{path} has such a table on each of the {kind}s {listed(found)}. Choose one, as "
                f"in {quoted(f'{path.name}#{found[0]}')}."
            )
        if found:
            return grids[found[0]]
    return None


def _parts(path: Path) -> dict[str, bool]:
    """The name of each sheet or layer, and whether it is hidden."""
    return dict.fromkeys(layer_names(path), False) if has_layers(path) else sheet_names(path)


def _matching(names: Iterable[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name.strip(), re.I)]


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
