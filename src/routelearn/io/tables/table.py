"""A table whose columns are asked for by role, and that knows which ones nobody asked for."""

from collections.abc import Hashable
from functools import cached_property
from itertools import chain

import numpy as np

from routelearn.errors import InputError
from routelearn.io.files.reading import Reading
from routelearn.io.tables.cells import Cells, Grid, are_equal, each_distinct, is_empty, texts_of
from routelearn.io.tables.days import to_days
from routelearn.io.tables.flags import to_flag
from routelearn.io.tables.ids import to_ids
from routelearn.io.tables.numbers import MISSING, decimal_marks, to_numbers
from routelearn.io.tables.roles import Heading, Layout
from routelearn.io.wording import listed, quoted
from routelearn.numerics.arrays import Bools, Floats, Ints


class Table:
    """The cells of `grid`, with the roles of `layout` settled.

    `place` names a row for messages. `used` holds the positions of the columns asked for.
    """

    def __init__(self, grid: Grid, layout: Layout, reading: Reading) -> None:
        self.grid, self.layout, self.reading = grid, layout, reading
        self.source, self.header, self.place = grid.source, grid.header, grid.place
        self.positions, self._refusals = layout.settle(
            grid.source,
            grid.header,
            reading,
            lambda n: is_empty(grid.columns[n]),
            lambda n, m: are_equal(grid.columns[n], grid.columns[m]),
        )
        self.used: set[int] = set()
        self._of_ids: set[int] = set()

    def __len__(self) -> int:
        return len(self.grid)

    def has(self, role: str) -> bool:
        """Whether a column has this role, or may have."""
        return role in self.positions or role in self._refusals

    def is_ambiguous(self, role: str) -> bool:
        """Whether several columns may have this role, so that asking for it is refused."""
        return role in self._refusals

    def is_named(self, role: str) -> bool:
        """Whether the user has said which column has this role."""
        return role in self.layout.named(self.header, self.reading)

    def has_heading(self, *names: str) -> bool:
        """Whether a column has one of these names, whatever its role."""
        keys = {Heading.of(name).key for name in names}
        return any(Heading.of(text).key in keys for text in self.header)

    def is_called(self, role: str, *names: str) -> bool:
        """Whether the column with this role has one of these names."""
        keys = {Heading.of(name).key for name in names}
        return self.has(role) and Heading.of(self.heading(role)).stem in keys

    def position(self, role: str) -> int:
        """Where the column with this role is. There must be one, and only one."""
        if role in self._refusals:
            raise self._refusals[role]
        if not self.has(role):
            raise InputError(
                f"{self.source} has no column {quoted(role)}; its columns are "
                f"{listed(filter(None, self.header), 30)}. Add it, or say which it is with "
                f"--column {role}=NAME."
            )
        return self.positions[role]

    def heading(self, role: str) -> str:
        """The column's name as the table spells it."""
        return self.header[self.position(role)]

    def unit(self, role: str) -> str | None:
        """The unit in a heading such as "length (km)" or "length_km"."""
        return Heading.of(self.heading(role)).unit if self.has(role) else None

    def cells(self, role: str) -> Cells:
        """A column as its source gives it."""
        self.used.add(self.position(role))
        return self.grid.columns[self.position(role)]

    def texts(self, role: str) -> list[str]:
        """A column's text; empty cells if there is no such column."""
        return texts_of(self.cells(role)) if self.has(role) else [""] * len(self)

    def ids(self, role: str) -> list[Hashable]:
        """A column of ids, none of which may be empty."""
        cells = self.cells(role)
        self._of_ids.add(self.positions[role])
        return to_ids(cells, f"id in column {quoted(self.heading(role))}", self.place)

    def numbers(
        self, role: str, blank: float | None = None, missing: frozenset[str] = MISSING
    ) -> Floats:
        """A column of numbers. With `blank`, it may be absent, or have cells that are `missing`."""
        if blank is not None and not self.has(role):
            return np.full(len(self), blank)
        return self.numbers_at(self.position(role), blank, missing)

    def numbers_at(self, position: int, blank: float | None, missing: frozenset[str]) -> Floats:
        """The numbers in any column, in which the words `missing` stand for `blank`."""
        self.used.add(position)
        return to_numbers(
            self.grid.columns[position],
            f"value in column {quoted(self.header[position])}",
            self.place,
            blank=blank,
            missing=missing,
            marks_elsewhere=lambda: self._decimal_marks,
            points_are_decimal=self.grid.points_are_decimal,
        )

    def require_filled(self, role: str, missing: Bools) -> None:
        """Refuse the first of the rows that are `missing` a value which they need."""
        for row in np.flatnonzero(missing)[:1]:
            text = self.texts(role)[row]
            raise InputError(
                f"{self.place(row)}: the value in column {quoted(self.heading(role))} is "
                f"{quoted(text) if text else 'empty'}. Fill it in, or remove the row."
            )

    def flags(self, role: str) -> Floats:
        """A column of yes and no as 1 and 0, with NaN where it is empty or absent."""
        if not self.has(role):
            return np.full(len(self), np.nan)
        texts = self.texts(role)
        flags = each_distinct(to_flag, texts)
        if None in flags:
            row = flags.index(None)
            raise InputError(
                f"{self.place(row)}: {self.heading(role)} is {quoted(texts[row])}. "
                "Write true or false."
            )
        return np.array(flags)

    def days(self, role: str) -> Ints:
        """A column of whole numbers or of dates, as days from an arbitrary origin."""
        return to_days(texts_of(self.cells(role)), self.place)

    def disuse(self, role: str) -> None:
        """Count a column as not used, because it turned out to hold something else."""
        self.used.discard(self.positions.pop(role, -1))

    def unused(self) -> list[str]:
        """The headings of the columns that hold something, and that nobody has asked for."""
        others = (n for n in range(len(self.header)) if n not in self.used)
        named = (n for n in others if Heading.of(self.header[n]).key)
        return [self.header[n] for n in named if not is_empty(self.grid.columns[n])]

    def notes(self, of: str) -> list[str]:
        """What was left out of this table `of` something. Ask once the columns have been read."""
        unused = self.unused()
        note = f"Columns of the {of} not used: {listed(unused, 50)}."
        return [*self.grid.notes, *([note] if unused else [])]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        # Ids such as 3.1 say nothing about how numbers are written.
        columns = (c for n, c in enumerate(self.grid.columns) if n not in self._of_ids)
        return decimal_marks(chain.from_iterable(c for c in columns if isinstance(c, list)))
