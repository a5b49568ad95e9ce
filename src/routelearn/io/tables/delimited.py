"""Text files with commas, semicolons, tabs, bars or spaces between their fields."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from sys import intern
from typing import Any

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit
from routelearn.io.tables.cells import Grid

IsHeader = Callable[[Sequence[str]], bool]

ROWS_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_COMMENT = re.compile(r"#(?!\S)|```")
_CHARACTERS_AT_ONCE = 1 << 20


def read_delimited(path: Path, text: str, rows: str, is_header: IsHeader) -> Grid | None:
    """The table under the first line that `is_header`, if any does. Its rows are `rows`."""
    # Room for the header, titles and a last line end, so that a table at the limit is read.
    at_least = text.count("\n") - ROWS_ABOVE_HEADER - 1
    require_within_limit(rows, at_least, "Use a part of the file.", path)
    try:
        # Spaces come last, because any title has them.
        for separators in (_SEPARATORS, " "):
            lines = _lines(text)
            for above, line in enumerate(islice(lines, ROWS_ABOVE_HEADER)):
                for separator in sorted(separators, key=line.count, reverse=True):
                    if separator == " " and any(other in line for other in _SEPARATORS):
                        continue
                    header = [cell.strip() for cell in next(_reader([line], separator), [])]
                    while header and not header[-1]:
                        header.pop()
                    if header and is_header(header):
                        return _rows_below(path, header, above + 1, lines, separator)
    except csv.Error as error:
        raise InputError(f"{path}: {error}. Look for a quote that is never closed.") from None
    return None


def _lines(text: str) -> Iterator[str]:
    """The lines with their ends, split a block at a time to spare memory."""
    start = 0
    while start < len(text):
        stop = text.find("\n", start + _CHARACTERS_AT_ONCE) + 1 or len(text)
        yield from re.findall(r".*\n|.+", text[start:stop])
        start = stop


def _reader(lines: Iterable[str], separator: str) -> Any:
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows_below(
    path: Path, header: list[str], header_line: int, lines: Iterable[str], separator: str
) -> Grid:
    # Not pandas.read_csv, which pads a short row: one that was cut off would go unnoticed.
    reader = _reader(lines, separator)
    width = len(header)
    cells: list[str] = []
    numbers: list[int] = []
    end = header_line
    for row in reader:
        line, end = end + 1, header_line + reader.line_num
        if len(row) != width or end > line or not row[0].strip():
            if not "".join(row).strip() or (len(row) != width and _COMMENT.match(row[0])):
                continue
            _require_whole(f"{path}, line {line}", row, width, separator)
            del row[width:]
        cells += map(intern, row)
        numbers.append(line)
    return Grid(
        str(path),
        header,
        [cells[n::width] for n in range(width)],
        lambda row: f"{path}, line {numbers[row]}",
        points_are_decimal=separator in ", ",
    )


def _require_whole(place: str, row: list[str], width: int, separator: str) -> None:
    if any(cell.partition("\n")[2].count(separator) >= max(width - 1, 1) for cell in row):
        raise InputError(f"{place}: a quote is never closed. Close or remove it.")
    if len(row) < width or "".join(row[width:]).strip():
        remedy = (
            "Complete the row, or remove it if it is no data."
            if len(row) < width
            else "Remove the extra values; a decimal comma needs semicolons between the fields."
        )
        raise InputError(f"{place}: the header has {width} fields, this row {len(row)}. {remedy}")
