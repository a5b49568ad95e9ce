"""Where links lie on the ground, and which rows of the user's table they came from."""

from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Bools, Floats, Ints


class Shapes(NamedTuple):
    """Shape s has the ``points[start[s]:start[s + 1]]``, which may be none."""

    points: Floats
    start: Ints
    crs: str | None

    @property
    def ends(self) -> Floats:
        """By (shape, end, axis): each one's first and last point, or NaN."""
        ends = np.stack([self.start[:-1], self.start[1:] - 1], axis=1)
        ends[np.diff(self.start) == 0] = len(self.points)
        return np.r_[self.points, [[np.nan, np.nan]]][ends]

    def filled(self, straight: Floats) -> "Shapes":
        """A line for each pair of `straight` ends: its own where it has one, and else that."""
        sizes = np.zeros(len(straight), np.int64)
        sizes[: len(self.start) - 1] = np.diff(self.start)
        has_line = sizes > 1
        start = np.r_[0, np.cumsum(np.where(has_line, sizes, 2))]
        points, is_own = np.empty((start[-1], 2)), np.repeat(has_line, np.diff(start))
        points[is_own] = self.points[np.repeat(has_line, sizes)]
        points[~is_own] = straight[~has_line].reshape(-1, 2)
        return Shapes(points, start, self.crs)


class Rows(NamedTuple):
    """For each link, its row and whether it runs against that; and the rows' shapes, if known.

    Links that were added to the table's own come after these.
    """

    row: Ints
    is_back: Bools
    shapes: Shapes | None = None
