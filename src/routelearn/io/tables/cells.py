"""A column as its source gives it: text, values of any type, or an array of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routelearn.game.checks import Place
from routelearn.game.shapes import Shapes
from routelearn.numerics.arrays import Ints

Cells = list[Any] | np.ndarray
"""An empty cell is "" in a list, and NaN in an array."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells under a header, before any column has a role.

    Attributes
    ----------
    place
        Says where each row came from.
    points_are_decimal
        Whether the source's layout speaks for decimal points, as commas between fields do.
    notes
        What was left out on the way.
    shapes
        Each row's geometry, if the source is a layer.
    """

    source: str
    header: Sequence[str]
    columns: Sequence[Cells]
    place: Place
    points_are_decimal: bool = True
    notes: Sequence[str] = field(default_factory=tuple)
    shapes: Shapes | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row(self, row: int) -> list[str]:
        """The text of one row."""
        return [text_of(cells[row]) for cells in self.columns]


def cell_of(value: Any) -> Any:
    """A Python value as a cell, with None and NaN as the empty one."""
    return "" if value is None or (isinstance(value, float) and value != value) else value


def text_of(cell: Any) -> str:
    """The text in a cell. Whole numbers have no decimals, as a spreadsheet shows them."""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return str(cell).strip()


def texts_of(cells: Cells) -> list[str]:
    """The text in each cell."""
    try:
        return list(map(str.strip, cells))
    except TypeError:
        return list(map(text_of, cells.tolist() if isinstance(cells, np.ndarray) else cells))


def is_empty(cells: Cells) -> bool:
    """Whether no cell holds anything."""
    if isinstance(cells, np.ndarray):
        return bool(np.isnan(cells).all())
    return not any(text_of(cell) for cell in cells if not isinstance(cell, str) or cell)


def are_equal(one: Cells, other: Cells) -> bool:
    """Whether two columns hold the same."""
    return texts_of(one) == texts_of(other)


def taken(cells: Cells, rows: Ints) -> Cells:
    """The cells in these `rows`."""
    if isinstance(cells, np.ndarray):
        return cells[rows]
    return list(map(cells.__getitem__, rows.tolist()))


def each_distinct(convert: Callable[[str], Any], texts: Sequence[str]) -> list[Any]:
    """``convert(text)`` for each text, worked out once for texts that repeat."""
    converted = {text: convert(text) for text in dict.fromkeys(texts)}
    return list(map(converted.__getitem__, texts))
