"""Columns of numbers, written with a decimal point or a decimal comma.

``1,234`` and ``1.234`` mean different things in different countries. Such a value is read only
where other numbers show which mark is the decimal one. Thousands separators are never read.
"""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.io.text import quoted
from routelearn.numerics.arrays import Floats

_FRACTION = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def to_numbers(
    cells: Sequence[str],
    name: str,
    place: Place,
    *,
    blank: float | None = None,
    whole_file: Callable[[], Iterable[str]] = tuple,
    points_are_decimal: bool = True,
) -> Floats:
    """Read `cells`, the column called `name`. An empty cell is `blank`, or else refused.

    `whole_file` gives every cell of the file, for a column that does not show its own decimal
    mark. `points_are_decimal` says that the file's layout already rules out thousands points.
    """
    joined = "".join(cells)
    written = cells
    if "," in joined or ("." in joined and not points_are_decimal):
        mark = _decimal_mark(cells) or _decimal_mark(whole_file())
        for row, cell in enumerate(cells):
            if ("," in cell and mark != ",") or ("." in cell and mark != "."):
                raise _unreadable(cell, name, place(row))
        cells = [cell.replace(",", ".") for cell in cells]
    if blank is not None:
        cells = [cell or repr(blank) for cell in cells]
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        values = np.array([_number_or_nan(cell) for cell in cells])
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if written[row] or blank is None:
            raise _unreadable(written[row], name, place(row))
    return values


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    return not np.isnan(_number_or_nan(cell.replace(",", ".")))


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The one mark that `cells` use in a way that cannot be a thousands separator."""
    fractions = filter(None, map(_FRACTION.fullmatch, cells))
    marks = {match[1] for match in fractions if not _MAYBE_THOUSANDS.fullmatch(match[0])}
    return marks.pop() if len(marks) == 1 else None


def _unreadable(cell: str, name: str, place: str) -> InputError:
    if not cell:
        return InputError(f"{place}: the {name} is empty. Fill it in, or remove the row.")
    if re.fullmatch(r"[-+]?\d[\d.,'\s]*", cell):
        return InputError(
            f"{place}: the {name} is {quoted(cell)}, which is ambiguous: it has a thousands "
            "separator, or it is unclear whether the decimal mark is a comma or a point. Write "
            "numbers without thousands separators and with one decimal mark, as in 1234.5."
        )
    return InputError(f"{place}: the {name} is {quoted(cell)}, which is not a number. Correct it.")
