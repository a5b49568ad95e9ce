"""Sheets of Excel and OpenDocument workbooks, whose cells keep their types."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from routelearn.errors import InputError, require_extra
from routelearn.game.limits import require_within_limit
from routelearn.io.tables.cells import Grid, text_of
from routelearn.io.tables.delimited import ROWS_ABOVE_HEADER, IsHeader
from routelearn.io.wording import quoted

_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?')
_CALCULATE_ON_OPENING = re.compile(rb'fullCalcOnLoad="(1|true)"')
_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')


def sheet_names(path: Path) -> dict[str, bool]:
    """Each sheet's name, and whether it is hidden."""
    with _opened(path) as book:
        from python_calamine import SheetVisibleEnum

        return {own.name: own.visible != SheetVisibleEnum.Visible for own in book.sheets_metadata}


def read_sheet(path: Path, name: str, what: str, is_header: IsHeader) -> Grid | None:
    """The table on that sheet, if it has such a header."""
    source, suffix = f"{path}, sheet {quoted(name)}", path.suffix.lower()
    with _opened(path) as book:
        from python_calamine import CellError

        sheet = book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods")
        for above, row in enumerate(sheet.to_python(nrows=ROWS_ABOVE_HEADER)):  # noqa: B007
            header = list(map(text_of, row))
            if any(header) and is_header(header):
                break
        else:
            return None
        require_within_limit(what, sheet.height - above - 1, "Use a part of the sheet.", source)
        # An error such as #DIV/0! must not pass for an empty cell.
        rows, first = sheet.to_python(preserve_errors=True)[above + 1 :], sheet.start[0] + above + 1
        if suffix == ".ods":
            _require_unmerged(path)
        else:
            _fill_merged(rows, sheet.merged_cell_ranges, first, sheet.start[1])
        if suffix in (".xlsx", ".xlsm"):
            _require_calculated(path, name, source)
    kept = [n for n, row in enumerate(rows) if any(map(text_of, row))]
    columns = [
        [cell.value if isinstance(cell, CellError) else cell for cell in cells]
        for cells in zip(*map(rows.__getitem__, kept), strict=True)
    ]
    return Grid(
        source, header, columns, lambda row: f"{source}, row {first + kept[row] + 1}", False
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_extra("python_calamine", "workbooks")
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except PasswordError:
        raise InputError(f"{path} is protected by a password. Save a copy without.") from None
    except (CalamineError, OSError, BadZipFile, KeyError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path} is damaged or is no workbook ({error}). Save it again; if it is text, end "
            "its name in .csv."
        ) from None


def _fill_merged(rows: list[list[Any]], merged: Any, first_row: int, first_column: int) -> None:
    """A merged cell holds for all that it covers, though only the first has the value."""
    for (top, left), (bottom, right) in merged:
        top, bottom, left = top - first_row, bottom - first_row, left - first_column
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]):
            for row in rows[top : bottom + 1]:
                span = slice(left, right - first_column + 1)
                row[span] = [rows[top][left]] * len(row[span])


def _require_unmerged(path: Path) -> None:
    """The library does not tell where an OpenDocument file's merged cells are."""
    with ZipFile(path) as archive:
        if _MERGED_ROWS.search(archive.read("content.xml")):
            raise InputError(
                f"{path} has cells merged over rows. Save it as .xlsx, or unmerge them."
            )


def _require_calculated(path: Path, name: str, source: str) -> None:
    """A program that writes formulas leaves their values out, or puts 0 and asks for a pass."""
    with ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
        sheet = next(own.attrib for own in sheets if own.get("name") == name)
        id_ = next(value for key, value in sheet.items() if key.endswith("}id"))
        parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(part.attrib["Target"] for part in parts if part.get("Id") == id_)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    is_stale = _CALCULATE_ON_OPENING.search(book)
    for cell, attributes, value in _FORMULA.findall(content) if b"<f" in content else ():
        if (is_stale and value == b"0") or not (value or b't="str"' in attributes):
            raise InputError(
                f"{source}, cell {cell.decode()}: this formula was never calculated, so it has no "
                "value. Open the workbook in a spreadsheet, calculate it, and save it."
            )
