"""DataFrames, whose columns of numbers stay arrays."""

from typing import Any

import numpy as np

from routelearn.game.limits import require_within_limit
from routelearn.io.tables.cells import Cells, Grid, taken, text_of
from routelearn.numerics.arrays import Bools


def is_frame(source: object) -> bool:
    """Whether `source` is a DataFrame; pandas is not imported for those who bring none."""
    return hasattr(source, "iloc") and hasattr(source, "columns")


def read_frame(frame: Any, what: str) -> Grid:
    """The rows of `frame` that hold something. A named index counts as columns."""
    source = f"The DataFrame of {what}"
    require_within_limit(what, len(frame), "Use a part of it.", source)
    labels = frame.index
    named = [name for name in labels.names if name is not None and name not in frame.columns]
    columns = [*map(labels.get_level_values, named), *(column for _, column in frame.items())]
    filled = [np.asarray(column.notna()) for column in columns]
    rows = np.flatnonzero(np.any(filled, axis=0))
    cells = list(map(_cells, columns, filled))
    return Grid(
        source,
        list(map(text_of, [*named, *frame.columns])),
        cells if len(rows) == len(frame) else [taken(column, rows) for column in cells],
        lambda row: f"{source}, row {labels[rows[row]]}",
    )


def _cells(column: Any, filled: Bools) -> Cells:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    return np.where(filled, column.to_numpy(object), "").tolist()
