"""Demand as a matrix, with the zones along its top and down its left."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.io.demand.pairs import PAIRS
from routelearn.io.files.reading import Reading
from routelearn.io.parts import Trips
from routelearn.io.tables.cells import Grid, is_empty, taken, text_of, texts_of
from routelearn.io.tables.ids import KnownIds, require_unique, to_id, to_ids
from routelearn.io.tables.margins import is_total, with_units_in_header
from routelearn.io.tables.numbers import is_number
from routelearn.io.tables.roles import Layout, column_option
from routelearn.io.tables.table import Table
from routelearn.io.wording import quoted

_ORIGIN = re.compile(r"o|orig(?:in)?s?|from|source|von|productions?")
_DESTINATION = re.compile(r"d|dest(?:ination)?s?|to|target|nach|attractions?")
_NO_TRIPS = frozenset(("", "-", "–", "—"))


def is_zone(zones: KnownIds, text: str) -> bool:
    """Whether a cell's `text` is one of `zones`."""
    return zones.find(to_id(text)) is not None


def heads_matrix(header: Sequence[str], zones: KnownIds) -> bool:
    """Whether `header` is a corner and then mostly zones."""
    # A number or a zone in the corner is a row of data whose header is missing.
    if len(header) < 2 or is_number(header[0]) or is_zone(zones, header[0]):
        return False
    filled = [text for text in header[1:] if text]
    found = [text for text in filled if is_zone(zones, text)]
    # Among numbered zones, words are remarks.
    are_all_numbers = len(found) > 1 and found == list(filter(is_number, filled))
    return are_all_numbers or 2 * len(found) >= len(filled) > 0


def with_index_as_column(matrix: Any) -> Any:
    """A DataFrame whose index holds zones, with a name that makes it the first column."""
    rows = list(matrix.index)
    if rows == list(range(len(rows))) and not set(rows) <= set(map(to_id, matrix.columns)):
        raise InputError(
            "The DataFrame of demand has zones as its columns, but row numbers as its index. "
            "Set the index to the origin zones."
        )
    down, along = (_sides(str(axis.name or ""))[:1] for axis in (matrix.index, matrix.columns))
    is_transposed = down == ["destination"] or along == ["origin"]
    corner = "destination\\origin" if is_transposed else "origin\\destination"
    return matrix.set_axis(list(map(text_of, rows))).rename_axis(index=corner)


def read_matrix(grid: Grid, zones: KnownIds, reading: Reading) -> Trips:
    """The trips in a matrix. Totals and columns of remarks are left out."""
    grid = replace(with_units_in_header(grid), header=grid.header)
    first = next((n for n, cells in enumerate(grid.columns) if not is_empty(cells)), 0)
    if is_zone(zones, grid.header[first]):
        raise InputError(f"{grid.source}: no zones stand down the left of the matrix. Add them.")
    is_transposed = _has_destinations_as_rows(grid, first, reading)
    down, along = ("destination", "origin") if is_transposed else ("origin", "destination")

    def is_margin(text: str) -> bool:
        return is_total(text) and not is_zone(zones, text)

    labels = texts_of(grid.columns[first])
    rows = np.array([n for n, text in enumerate(labels) if not is_margin(text)], int)
    if len(rows) < len(grid):
        whole, kept = grid, [taken(cells, rows) for cells in grid.columns]
        grid = replace(grid, columns=kept, place=lambda row: whole.place(rows[row]))
    table = Table(grid, Layout("pairs", [], [""]), reading)
    table.used.add(first)
    row_ids = to_ids(grid.columns[first], down, grid.place)
    # Numbers under another name may be the trips of a zone that is misspelt, and are then refused.
    is_complete = set(map(zones.find, row_ids)) <= {zones.find(to_id(t)) for t in grid.header}
    is_complete &= len(row_ids) == len(zones) or all(isinstance(id_, int) for id_ in row_ids)

    def holds_trips(n: int) -> bool:
        text = grid.header[n]
        if is_zone(zones, text) or is_number(text):
            return True
        if is_margin(text) or is_complete:
            return False
        filled = list(filter(None, texts_of(grid.columns[n])))
        return 2 * sum(map(is_number, filled)) > len(filled)

    columns = [n for n in range(first + 1, len(grid.header)) if holds_trips(n)]

    def in_header(n: int) -> str:
        return f"{grid.source}, column {columns[n] + 1} of the header"

    column_ids = to_ids([grid.header[n] for n in columns], along, in_header)
    require_unique(row_ids, down, grid.place)
    require_unique(column_ids, along, in_header)

    def place(cell: int) -> str:
        column, row = divmod(cell, len(rows))
        return f"{grid.place(row)}, column {quoted(column_ids[column])}"

    cells = np.ravel([table.numbers_at(n, 0.0, _NO_TRIPS) for n in columns])
    filled = np.flatnonzero(non_negative("number of trips", cells, place))
    column, row = np.divmod(filled, len(rows))
    ends = {down: taken(row_ids, row), along: taken(column_ids, column)}
    note = f"Demand is a matrix of {len(rows):,} {down}s (rows) by {len(columns):,} {along}s."
    return Trips(
        grid.source,
        list(ends["origin"]),
        list(ends["destination"]),
        cells[filled],
        lambda n: place(filled[n]),
        notes=[note, *table.notes("demand")],
        zones=[*row_ids, *column_ids],
    )


def _sides(corner: str) -> list[str]:
    """The ends of a trip that `corner` names, in its order."""
    words = re.findall(r"[^\W_]+", corner.lower())
    kinds = {"origin": _ORIGIN, "destination": _DESTINATION}
    return list({end: None for word in words for end in kinds if kinds[end].fullmatch(word)})


def _has_destinations_as_rows(grid: Grid, first: int, reading: Reading) -> bool:
    """What the corner says: in ``destination\\origin``, the first word is for the rows."""
    corner = grid.header[first]
    table = Table(replace(grid, header=[corner], columns=[grid.columns[first]]), PAIRS, reading)
    if table.has("origin") or table.has("destination"):
        return table.has("destination")
    sides = _sides(corner)
    rows_said = re.search(r"([^\W\d]+)[^\w]*(?:\(?(?:in )?rows?|↓)", corner.lower())
    if rows_said and _sides(rows_said[1]):
        return _sides(rows_said[1]) == ["destination"]
    if sides == ["destination"]:
        raise InputError(
            f"{grid.source}: the corner says {quoted(corner)}, which may label the rows or the "
            f"columns. If the rows are origins, give {column_option('origin', corner)}; if they "
            f"are destinations, {column_option('destination', corner)}."
        )
    return sides[:1] == ["destination"]
