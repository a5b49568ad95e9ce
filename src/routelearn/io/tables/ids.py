"""The user's ids of nodes, zones and links, on their way from a file and into one."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.io.tables.cells import Cells, texts_of
from routelearn.io.wording import quoted

# Not 1.000, which may be a thousand.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(?:[.,](?!000$)0+)?")
_WITH_EXPONENT = re.compile(r"(\d)(?:[.,](\d+))?[eE]\+(\d{1,3})")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_EXACT_IN_A_FLOAT = 2**53
# With the apostrophes, so that an id that already starts with one survives the round trip.
_FORMULA = re.compile(r"'*\s*[-=+@]")


def to_id(cell: Any) -> Hashable:
    """The id that `cell` stands for: ``12`` and ``12.0`` are the integer, ``012`` is text."""
    if (
        type(cell) is str
        and cell.isascii()
        and cell.isdigit()
        and cell[0] != "0"
        and len(cell) < 19
    ):
        return int(cell)
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        cell = str(int(cell)) if cell.is_integer() else str(cell)
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFC", cell.strip())
    if text.startswith("'") and _FORMULA.match(text):
        text = text[1:]
    # As NumPy's savetxt writes it: with an exponent, but with all its digits.
    exact = _WITH_EXPONENT.fullmatch(text)
    if exact:
        decimals, shift = exact[2] or "", int(exact[3])
        if len(decimals.rstrip("0")) <= shift <= len(decimals):
            return int(exact[1] + decimals[:shift])
    whole = _WHOLE.fullmatch(text)
    return int(whole[1]) if whole else text


def to_ids(cells: Cells, name: str, place: Place) -> list[Hashable]:
    """Read `cells`, the column of ids called `name`."""
    if isinstance(cells, np.ndarray) and (
        cells.dtype.kind in "iu"
        or ((abs(cells) <= _EXACT_IN_A_FLOAT) & (cells == cells.round())).all()
    ):
        return (cells.astype(np.int64) if cells.dtype.kind == "f" else cells).tolist()
    texts = texts_of(cells)
    ids = {text: to_id(text) for text in dict.fromkeys(texts)}
    for text, id_ in ids.items():
        if not isinstance(id_, str):
            continue
        if not id_:
            raise InputError(
                f"{place(texts.index(text))}: the {name} is empty. Fill it in, or remove the row."
            )
        if _WITH_EXPONENT.fullmatch(id_):
            raise InputError(
                f"{place(texts.index(text))}: the {name} is {quoted(id_)}, in the exponent form "
                "to which spreadsheets round long ids. Export the ids again, as text."
            )
        if _SPREADSHEET_ERROR.fullmatch(id_):
            raise InputError(
                f"{place(texts.index(text))}: the {name} is the error {quoted(id_)}. Correct it."
            )
    return list(map(ids.__getitem__, texts))


def require_unique(keys: Sequence[Hashable], name: str, place: Place) -> None:
    """Refuse the first of `keys`, one for each row, that is repeated."""
    if len(set(keys)) == len(keys):
        return
    first: dict[Hashable, int] = {}
    for row, key in enumerate(keys):
        if first.setdefault(key, row) != row:
            raise InputError(
                f"{place(row)}: a duplicate of the {name} {quoted(key)} in {place(first[key])}. "
                "Remove or correct one of the two rows."
            )


def as_spreadsheet_text(id_: Hashable) -> str:
    """`id_` as a cell that no spreadsheet takes for a formula. `to_id` undoes this."""
    text = str(id_)
    return f"'{text}" if _FORMULA.match(text) else text


def spelling_of(id_: Hashable) -> str:
    """What is left of an id without letter case, and the width of its letters and spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(id_)).casefold().split())


class KnownIds:
    """Finds the id that another file means, however that file had to spell it."""

    def __init__(self, ids: Iterable[Hashable]) -> None:
        self._ids = {id_: id_ for id_ in ids}

    def __len__(self) -> int:
        return len(self._ids)

    def find(self, id_: Hashable) -> Hashable | None:
        """The known id that equals `id_`, or else the only one that is written like it."""
        if id_ in self._ids:
            return self._ids[id_]
        alike = self._by_spelling.get(spelling_of(id_), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_spelling(self) -> dict[str, list[Hashable]]:
        spellings: dict[str, list[Hashable]] = {}
        for id_ in self._ids:
            spelling = spelling_of(to_id(as_spreadsheet_text(id_)))
            spellings.setdefault(spelling, []).append(id_)
        return spellings
