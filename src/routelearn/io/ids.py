"""The user's ids of nodes, zones and links, on their way from a file and into one."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.io.text import quoted

# Not 1.000, which may be a thousand.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,39})(?:[.,](?!000$)0+)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
# With the apostrophes, so that an id that already starts with one survives the round trip.
_FORMULA = re.compile(r"'*\s*[-=+@]")


def to_id(cell: Any) -> Hashable:
    """The id that `cell` stands for: ``12`` and ``12.0`` are the integer, ``012`` is text."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        cell = str(int(cell)) if cell.is_integer() else str(cell)
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFC", cell.strip())
    if text.startswith("'") and _FORMULA.match(text):
        text = text[1:]
    whole = _WHOLE.fullmatch(text)
    return int(whole[1]) if whole else text


def to_ids(cells: Sequence[Any], name: str, place: Place) -> list[Hashable]:
    """Read `cells`, the column of ids called `name`."""
    ids = {cell: to_id(cell) for cell in dict.fromkeys(cells)}
    for cell, id_ in ids.items():
        if id_ == "":
            raise InputError(
                f"{place(cells.index(cell))}: the {name} is empty. Fill it in, or remove the row."
            )
        if isinstance(id_, str) and _ROUNDED.fullmatch(id_):
            raise InputError(
                f"{place(cells.index(cell))}: the {name} is {quoted(id_)}, in the exponent form "
                "to which spreadsheets round long ids. Export the ids again, as text."
            )
    return list(map(ids.__getitem__, cells))


def require_unique(keys: Sequence[Hashable], name: str, place: Place) -> None:
    """Refuse the first of `keys`, one for each row, that is repeated."""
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


class KnownIds:
    """Finds the id that another file means, however that file had to spell it."""

    def __init__(self, ids: Iterable[Hashable]) -> None:
        self._ids = {id_: id_ for id_ in ids}

    def find(self, id_: Hashable) -> Hashable | None:
        """The known id that equals `id_`, or else the only one that is written like it."""
        if id_ in self._ids:
            return self._ids[id_]
        alike = self._by_spelling.get(str(id_).casefold(), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_spelling(self) -> dict[str, list[Hashable]]:
        spellings: dict[str, list[Hashable]] = {}
        for id_ in self._ids:
            spelling = str(to_id(as_spreadsheet_text(id_))).casefold()
            spellings.setdefault(spelling, []).append(id_)
        return spellings
