"""A table with named columns, from a CSV file or a DataFrame, that knows where each row is."""

import csv
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.game.limits import require_within_limit
from routelearn.io.decimals import to_numbers
from routelearn.io.ids import to_ids
from routelearn.io.text import listed, quoted, read_text
from routelearn.numerics.arrays import Floats

Names = Sequence[str]
"""The spellings of one column's name, the preferred one first."""

TOTALS = ("total", "totals", "sum", "all", "grand total")
"""What spreadsheets call a row or column of sums, in lower case."""

_SEPARATORS = ",;\t"
_LINES_ABOVE_HEADER = 50
_UNIT_SUFFIXES = "s|sec|seconds|min|minutes|h|hours|m|km|ft|mi|miles|mph|kph|kmh"
_UNIT_IN_HEADING = re.compile(
    rf"([^(\[]{{1,60}}?)(?: ?[(\[](.*)[)\]]|[_ ]({_UNIT_SUFFIXES}))", re.I
)
_FLAGS = {"": np.nan} | dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), 0.0)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as stripped text, by column. Names match whatever their case and punctuation."""

    source: str
    header: Sequence[str]
    columns: Sequence[list[str]]
    place: Place
    points_are_decimal: bool = True
    _used: set[int] = field(default_factory=set, init=False)

    def __len__(self) -> int:
        return len(self.columns[0])

    def has(self, names: Names) -> bool:
        """Whether there is a column with one of `names`."""
        return bool(_matches(self.header, names))

    def heading(self, names: Names) -> str:
        """The column's name as the table spells it."""
        return self.header[self._position(names)]

    def unit(self, names: Names) -> str | None:
        """The unit in a heading such as "length (km)" or "length_km"."""
        parts = _UNIT_IN_HEADING.fullmatch(self.heading(names)) if self.has(names) else None
        return parts and (parts[2] or parts[3])

    def cells(self, names: Names) -> list[str]:
        """A column's text; empty cells if there is no such column."""
        return self.columns[self._position(names)] if self.has(names) else [""] * len(self)

    def ids(self, names: Names) -> list[Hashable]:
        """A column of ids, none of which may be empty."""
        return to_ids(self.cells(names), f"id in column {quoted(self.heading(names))}", self.place)

    def numbers(self, names: Names, blank: float | None = None) -> Floats:
        """A column of numbers. With `blank`, it may have empty cells or be missing."""
        if blank is not None and not self.has(names):
            return np.full(len(self), blank)
        name = f"value in column {quoted(self.heading(names))}"
        return self.parse(self.cells(names), name, self.place, blank)

    def parse(self, cells: Sequence[str], name: str, place: Place, blank: float | None) -> Floats:
        """Any of this table's `cells` as numbers."""
        return to_numbers(
            cells,
            name,
            place,
            blank=blank,
            whole_file=lambda: chain.from_iterable(self.columns),
            points_are_decimal=self.points_are_decimal,
        )

    def flags(self, names: Names) -> Floats:
        """A column of yes and no as 1 and 0, with NaN where it is empty or missing."""
        cells = self.cells(names)
        for row, cell in enumerate(cells):
            if cell.lower() not in _FLAGS:
                raise InputError(
                    f"{self.place(row)}: {self.heading(names)} is {quoted(cell)}. "
                    "Write true or false."
                )
        return np.array([_FLAGS[cell.lower()] for cell in cells])

    def with_empty(self, word: str, but: Sequence[Names] = ()) -> "Table":
        """This table with `word` as an empty cell, except in the columns `but`."""
        kept = {n for names in but for n in _matches(self.header, names)}
        columns = [
            ["" if cell == word else cell for cell in cells]
            if n not in kept and word in cells
            else cells
            for n, cells in enumerate(self.columns)
        ]
        return replace(self, columns=columns)

    def unused(self) -> list[str]:
        """The headings of the columns that hold something, and that nobody has asked for."""
        others = sorted(set(range(len(self.header))) - self._used)
        return [self.header[n] for n in others if self.header[n] and any(self.columns[n])]

    def _position(self, names: Names) -> int:
        found = _matches(self.header, names)
        if not found:
            raise InputError(
                f"{self.source} has no column {quoted(names[0])}; its columns are "
                f"{listed(self.header)}. Add or rename one."
            )
        if len(found) > 1:
            raise InputError(
                f"{self.source} has the columns {listed(self.header[n] for n in found)}, which "
                "mean the same. Keep one."
            )
        self._used.add(found[0])
        return found[0]


def has_columns(header: Sequence[str], *columns: Names) -> bool:
    """Whether `header` names each of `columns`."""
    return all(_matches(header, names) for names in columns)


def is_frame(source: object) -> bool:
    """Whether `source` is a DataFrame; pandas is not imported for those who bring none."""
    return hasattr(source, "iloc") and hasattr(source, "columns")


def read_table(
    source: Any, what: str, is_header: Callable[[Sequence[str]], bool], expected: str
) -> Table:
    """Read a CSV file or a DataFrame whose rows are `what`, a key of `LIMITS`.

    A file's header is its first line that satisfies `is_header`, split at commas, semicolons or
    tabs. `expected` describes such a header.
    """
    if is_frame(source):
        table = _from_frame(source, what)
        if not is_header(table.header):
            raise InputError(f"{table.source} has {listed(table.header)}, but needs {expected}.")
    elif isinstance(source, str | Path):
        table = _from_file(Path(source), what, is_header, expected)
    else:
        raise InputError(f"Give the {what} as a file or a DataFrame, not {type(source).__name__}.")
    if not len(table):
        raise InputError(f"{table.source} has a header but no rows. Export it again.")
    return table


def table_of(source: str, columns: Mapping[str, Iterable[Any]], place: Place) -> Table:
    """A table of Python values, with None and NaN as empty cells."""
    return Table(source, list(columns), [_as_cells(values) for values in columns.values()], place)


def _as_cells(values: Iterable[Any]) -> list[str]:
    texts = ("" if value is None else str(value).strip() for value in values)
    return ["" if text in ("nan", "<NA>", "NaT") else text for text in texts]


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _matches(header: Sequence[str], names: Names) -> list[int]:
    """The columns with the first of `names` that any has, as it stands or before a unit."""
    keys = [_key(heading) for heading in header]
    bare = [parts and _key(parts[1]) for parts in map(_UNIT_IN_HEADING.fullmatch, header)]
    for name in map(_key, names):
        for spellings in (keys, bare):
            if name in spellings:
                return [n for n, spelling in enumerate(spellings) if spelling == name]
    return []


def _from_frame(frame: Any, what: str) -> Table:
    source = f"The DataFrame of {what}"
    require_within_limit(what, len(frame), "Use a part of it.", source)
    labels = frame.index
    named = [name for name in labels.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=named) if named else frame
    rows = np.flatnonzero(frame.notna().any(axis=1))
    return Table(
        source,
        [str(name).strip() for name in frame.columns],
        [_as_cells(frame.iloc[rows, n].tolist()) for n in range(frame.shape[1])],
        lambda row: f"{source}, row {labels[rows[row]]}",
    )


def _from_file(
    path: Path, what: str, is_header: Callable[[Sequence[str]], bool], expected: str
) -> Table:
    text = read_text(path)
    # Room for the header, titles and a last line end, so that a table at the limit is read.
    at_least = text.count("\n") - _LINES_ABOVE_HEADER - 1
    require_within_limit(what, at_least, "Use a part of the file.", path)
    lines = (line[0] for line in re.finditer(r".+\n?|\n", text))
    try:
        for above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                header = [cell.strip() for cell in next(_reader([line], separator), [])]
                while header and not header[-1]:
                    header.pop()
                if is_header(header):
                    return _rows_below(path, header, above + 1, lines, separator)
    except csv.Error as error:
        raise InputError(f"{path}: {error}. Look for a quote that is never closed.") from None
    first = text.lstrip().partition("\n")[0]
    raise InputError(
        f"{path} has no header row with {expected}, separated by commas, semicolons or tabs. "
        f"Add one or rename the columns; the file starts with {quoted(first)}."
    )


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows_below(
    path: Path, header: list[str], header_line: int, lines: Iterable[str], separator: str
) -> Table:
    # Not pandas.read_csv, which pads a short row: one that was cut off would go unnoticed.
    reader = _reader(lines, separator)
    width = len(header)
    cells: list[str] = []
    numbers: list[int] = []
    end = header_line
    for written in reader:
        line, end = end + 1, header_line + reader.line_num
        row = list(map(intern, map(str.strip, written)))
        if not any(row):
            continue
        if end > line and any(
            cell.partition("\n")[2].count(separator) >= width - 1 for cell in row
        ):
            raise InputError(f"{path}, line {line}: a quote is never closed. Close or remove it.")
        if len(row) < width or any(row[width:]):
            remedy = (
                "Complete the row, or remove it if it is no data."
                if len(row) < width
                else "Remove the extra values; a decimal comma needs semicolons between the fields."
            )
            raise InputError(
                f"{path}, line {line}: the header has {width} fields, this row {len(row)}. {remedy}"
            )
        cells += row[:width]
        numbers.append(line)
    return Table(
        str(path),
        header,
        [cells[n::width] for n in range(width)],
        lambda row: f"{path}, line {numbers[row]}",
        points_are_decimal=separator == ",",
    )
