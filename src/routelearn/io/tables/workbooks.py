"""Sheets of Excel and OpenDocument workbooks, whose cells keep their types."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from routelearn.errors import InputError, require_extra
from routelearn.game.limits import require_within_limit
from routelearn.io.tables.cells import Grid, text_of
from routelearn.io.tables.delimited import ROWS_ABOVE_HEADER, IsHeader
from routelearn.io.tables.roles import Layout
from routelearn.io.wording import listed, quoted


def sheet_named(path: Path, pattern: str) -> str | None:
    """``FILE#SHEET`` for the only sheet whose name matches, if there is one."""
    with _opened(path) as book:
        names = _matching(book.sheet_names, pattern)
    return f"{path}#{names[0]}" if len(names) == 1 else None


def read_sheet(path: Path, wanted: str | None, layout: Layout, is_header: IsHeader) -> Grid | None:
    """The table on the sheet `wanted`, or else on the only sheet that has such a header."""
    with _opened(path) as book:
        names = _matching(book.sheet_names, re.escape(wanted) if wanted else ".*")
        if not names:
            raise InputError(
                f"{path} has no sheet {quoted(wanted)}; it has {listed(book.sheet_names)}."
            )
        grids = {name: _grid(path, book, name, layout.rows, is_header) for name in names}
    found = [name for name, grid in grids.items() if grid is not None]
    found = _matching(found, layout.sheet) or found
    if len(found) > 1:
        raise InputError(
            f"{path} has such a table on each of the sheets {listed(found)}. Choose one, as in "
            f"{quoted(f'{path.name}#{found[0]}')}."
        )
    return grids[found[0]] if found else None


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_extra("python_calamine", "workbooks")
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except PasswordError:
        raise InputError(f"{path} is protected by a password. Save a copy without.") from None
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path} is damaged or is no workbook ({error}). Save it again; if it is text, end "
            "its name in .csv."
        ) from None


def _matching(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name.strip(), re.I)]


def _grid(path: Path, book: Any, name: str, what: str, is_header: IsHeader) -> Grid | None:
    from python_calamine import CellError

    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    source = f"{path}, sheet {quoted(name)}"
    for above, row in enumerate(sheet.to_python(nrows=ROWS_ABOVE_HEADER)):  # noqa: B007
        header = list(map(text_of, row))
        if any(header) and is_header(header):
            break
    else:
        return None
    require_within_limit(what, sheet.height - above - 1, "Use a part of the sheet.", source)
    # An error such as #DIV/0! must not pass for an empty cell.
    rows = sheet.to_python(preserve_errors=True)[above + 1 :]
    kept = [n for n, row in enumerate(rows) if any(map(text_of, row))]
    columns = [
        [cell.value if isinstance(cell, CellError) else cell for cell in cells]
        for cells in zip(*map(rows.__getitem__, kept), strict=True)
    ]
    first = sheet.start[0] + above + 2
    return Grid(source, header, columns, lambda row: f"{source}, row {first + kept[row]}", False)
