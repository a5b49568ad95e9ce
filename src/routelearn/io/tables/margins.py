"""The rows that people keep around the data: units below the header, and totals at the end."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from routelearn.errors import InputError
from routelearn.io.tables.cells import Cells, Grid, text_of, texts_of
from routelearn.io.tables.numbers import is_number, to_numbers, values_of
from routelearn.io.tables.roles import Heading
from routelearn.io.tables.units import is_unit

_TOTALS = re.compile(
    r"(?:(?:grand|row|column) )?(?:totals?|sum|all|summe|gesamt(?:ergebnis)?|totaal|totale|somme"
    r"|suma|итого|合计|合計|σ):?"
)
# A total may have been rounded for display, or be the sum of values that were.
_ROUNDING = 1e-3


def is_total(text: str) -> bool:
    """Whether `text` is what spreadsheets call a row or column of sums."""
    return _TOTALS.fullmatch(text.lower()) is not None


def with_units_in_header(grid: Grid) -> Grid:
    """`grid` with a first row such as ``,,min,veh/h`` made part of the headings."""
    if len(grid) < 2 or any(map(is_number, grid.row(0))):
        return grid
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", text).strip("-") for text in grid.row(0)]
    above_numbers = [u for u, text in zip(units, grid.row(1), strict=True) if is_number(text)]
    if any(units) and not any(map(is_unit, above_numbers)):
        return grid
    header = [
        f"{text} ({unit})" if unit and not Heading.of(text).unit else text
        for text, unit in zip(grid.header, units, strict=True)
    ]
    columns = [cells[1:] for cells in grid.columns]
    return replace(grid, header=header, columns=columns, place=lambda row: grid.place(row + 1))


def without_totals(grid: Grid, needed: Collection[int]) -> Grid:
    """`grid` without a last row of totals. A row of data fills the columns `needed`.

    Such a row shows two of three signs: a label, sums, and a gap where data must be.
    """
    if len(grid) < 2:
        return grid
    last = grid.row(-1)
    labels = [text for text in last if is_total(text)]
    has_gap = not all(last[n] for n in needed)
    if not (labels or has_gap):
        return grid
    if labels and any(labels[0] in texts_of(grid.columns[n][:-1]) for n in needed):
        return grid  # the word is an id
    sums = [_adds_up(grid.columns[n]) for n, text in enumerate(last) if values_of(text) - {0}]
    if bool(labels) + has_gap + (2 * sum(sums) > len(sums)) < 2:
        return grid
    note = f"{grid.place(len(grid) - 1)}: a row of totals, which is left out."
    return replace(grid, columns=[c[:-1] for c in grid.columns], notes=[*grid.notes, note])


def _adds_up(cells: Cells) -> bool:
    try:
        total = to_numbers(cells[:-1], "", str, blank=0.0, marks_elsewhere=lambda: {"."})
    except InputError:
        return False
    with np.errstate(all="ignore"):
        stated = np.array(list(values_of(text_of(cells[-1]))))
        return bool((abs(stated - total.sum()) <= _ROUNDING * abs(stated)).any())
