"""Columns of numbers, with a decimal point or comma, and with or without thousands separators.

``1,234`` and ``1.234`` mean different things in different countries. Such a value is read only
where other numbers show which mark is the decimal one.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from math import isnan
from unicodedata import normalize

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.io.tables.cells import Cells, text_of
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Floats

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "–", "—"))
"""What R, pandas, databases and people write for a missing value, in lower case."""

_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Thousands come in threes, or in India in twos before the last three.
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}([{other} '’])(?:(?:\d{{3}}\1)*|(?:\d\d\1)+)\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def to_numbers(
    cells: Cells,
    name: str,
    place: Place,
    *,
    blank: float | None = None,
    missing: frozenset[str] = MISSING,
    marks_elsewhere: Callable[[], set[str]] = set,
    points_are_decimal: bool = True,
) -> Floats:
    """Read `cells`, the column called `name`. One that is `missing` is `blank`, or else refused.

    `marks_elsewhere` gives the decimal marks of the whole file, for a column that does not show
    its own. Where nothing does, `points_are_decimal` lets ``1.234`` pass as a little over 1.
    """
    if isinstance(cells, np.ndarray):
        values = cells.astype(np.float64)
    else:
        values = _parsed(cells, name, place, marks_elsewhere, points_are_decimal)
    gaps = np.flatnonzero(np.isnan(values))
    if not gaps.size:
        return values
    rows = gaps.tolist()
    if isinstance(cells, np.ndarray) or cells.count("") == len(rows):
        rows = rows[:1]
    for row in rows:
        text = text_of(cells[row])
        if blank is None or text.lower() not in missing:
            problem = f"{quoted(text)}, which is not a number. Correct it."
            raise InputError(
                f"{place(row)}: the {name} is "
                f"{problem if text else 'empty. Fill it in, or remove the row.'}"
            )
    values[gaps] = blank
    return values


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return bool(values_of(text))


def values_of(text: str) -> set[float]:
    """What `text` may mean, under either decimal mark."""
    marks = ".," if "." in text or "," in text else "."
    return {value for mark in marks if not isnan(value := _value(text, mark))}


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """The marks that some of `cells` can only be read with."""
    texts = {cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)}
    return {mark for mark in map(_mark_shown, texts) if mark}


def _parsed(
    cells: Sequence[object],
    name: str,
    place: Place,
    marks_elsewhere: Callable[[], set[str]],
    points_are_decimal: bool,
) -> Floats:
    """Each cell's value, with NaN for what is no number."""
    try:
        texts: Sequence[str] = cells  # type: ignore[assignment]
        joined = "".join(texts)
    except TypeError:
        texts = [cell for cell in cells if isinstance(cell, str)]
        joined = "".join(texts)
    mark = "."
    if "," in joined or ("." in joined and "." not in map(_mark_shown, texts)):
        marks = decimal_marks(texts)
        if not marks and (doubtful := [t for t in texts if _EITHER_WAY.fullmatch(_plain(t))]):
            marks = marks_elsewhere()
            if points_are_decimal and "," not in joined:
                marks = {"."} if marks != {","} else set()
            if len(marks) != 1:
                raise _ambiguous(doubtful[0], name, place(cells.index(doubtful[0])))
        if len(marks) > 1:
            odd = next(text for text in texts if _mark_shown(text) == ",")
            raise _ambiguous(odd, name, place(cells.index(odd)))
        mark = min(marks, default=".")
    if mark == "." and "_" not in joined:
        try:
            has_gaps = not all(texts)
            filled = [cell if cell != "" else np.nan for cell in cells] if has_gaps else cells
            return np.fromiter(map(float, filled), np.float64, len(cells))  # type: ignore[arg-type]
        except (ValueError, TypeError, OverflowError):
            pass
    values = {text: _value(text, mark) for text in set(texts)}
    return np.array([values[c] if isinstance(c, str) else _value(str(c), ".") for c in cells])


def _plain(text: str) -> str:
    """`text` with the usual spaces, digits and minus sign, and without a currency's sign."""
    if not text.isascii():
        text = normalize("NFKC", text).replace("−", "-") if "²" not in text else text
    return text.strip().strip("$€£¥ ")


def _value(text: str, mark: str) -> float:
    if text.isdecimal():
        return float(text)
    text = _plain(text)
    if _WRITTEN_WITH[mark].fullmatch(text):
        text = re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", ".")
    elif not text.lstrip("+-").isalpha():
        return np.nan
    try:
        return float(text)
    except ValueError:
        return np.nan


def _mark_shown(text: str) -> str | None:
    if "." not in text and "," not in text:
        return None
    text = _plain(text)
    marks = [mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(text)]
    return marks[0] if len(marks) == 1 and len(text) > 1 else None


def _ambiguous(text: str, name: str, place: str) -> InputError:
    return InputError(
        f"{place}: the {name} is {quoted(text.strip())}, which is ambiguous: the other numbers do "
        "not show whether the decimal mark is a comma or a point. Write all numbers with one "
        "decimal mark and without thousands separators, as in 1234.5."
    )
