"""Daily counts as a table, checked and on the scale on which they are compared."""

from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from routelearn.errors import InputError
from routelearn.estimation.kalman import WEEK
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats

if TYPE_CHECKING:
    import pandas as pd

FEWEST_DAYS = 6
LONGEST_SPAN = 3660
MOST_USED = 80
"""The filter's time grows with the cube of the counters, and what they add soon dwindles."""

# Errors are relative, but on flows below this part of the mean count they stop shrinking.
_FLOOR = 0.1


class Series:
    """The `counts` of a game, from the first day that has one to the last.

    Attributes
    ----------
    days, counted, table
        The days with counts, the positions of the counted links, and the counts by both.
    first
        If there are `dated` changes: the first day with counts, as those changes number the days.
    used, links
        Which of them are used, and their positions. A count that never changes is of an empty link,
        or its counter is stuck.
    present, compressed
        By (day of the span, one of `links`): 1 if there is a count; and asinh(count / `floor`).
    """

    def __init__(self, game: RoutingGame, counts: "pd.DataFrame", dated: bool) -> None:
        if not {"day", "link_id", "flow"} <= set(getattr(counts, "columns", ())):
            raise InputError(
                "The counts must be a DataFrame with day, link_id and flow. Get one from a file "
                "with read_counts(game, path)."
            )
        self.days, row = np.unique(counts["day"].to_numpy(np.int64), return_inverse=True)
        found = game.network.find_links(counts["link_id"])
        self.counted, column = np.unique(found, return_inverse=True)
        self._check_size()
        self.table = np.full((len(self.days), len(self.counted)), np.nan)
        self.table[row, column] = counts["flow"].to_numpy(np.float64)
        if np.count_nonzero((self.table >= 0) & np.isfinite(self.table)) != len(counts):
            raise InputError(
                "A count is negative, missing or given twice; read_counts names its row."
            )
        self.rows = self.days - self.days[0]
        self.first = (int(self.days[0]) + counts.attrs.get("first_day", 0)) * dated
        if self.first < 0:
            raise InputError("With dated changes, the days of the counts must be 0 or more.")
        self.span = int(self.rows[-1]) + 1
        # A few wild counts would carry a plain mean away.
        self.typical = np.nanmean(
            np.minimum(self.table, np.nanquantile(self.table, 0.9, axis=0)), axis=0
        )
        self.floor = _FLOOR * float(self.typical.mean() or np.nanmean(self.table) or 1.0)
        self._use(np.nanmax(self.table, axis=0) > np.nanmin(self.table, axis=0))

    def most_informative(self, reach: Floats) -> "Series":
        """With the counters that say most, if learning moves each link's flow by its `reach`."""
        days = np.isfinite(self.table).sum(axis=0)
        signal = reach[self.counted] / np.hypot(self.typical, self.floor) * np.sqrt(days)
        best = np.argsort(np.where(self.used, -signal, np.inf), kind="stable")[:MOST_USED]
        twin = copy(self)
        twin._use(self.used & np.isin(np.arange(len(signal)), best))
        return twin

    @cached_property
    def trend(self) -> Floats:
        """By day, a first guess at how far the logarithm of the demand is from its usual value."""
        usual = np.arcsinh(self.typical[self.used] / self.floor)
        excess = np.where(self.present > 0, self.compressed - usual, np.nan)
        trend, counted = np.zeros(self.span), self.present.any(axis=1)
        trend[counted] = np.nanmedian(excess[counted], axis=1)
        return trend

    @cached_property
    def scatter(self) -> float:
        """A first guess at the counts' relative noise, from the counters that move least."""
        detrended = np.where(self.present > 0, self.compressed - self.trend[:, None], np.nan)
        series = (column[np.isfinite(column)] for column in detrended.T)
        # Over two days, a flip of period 2 drops out.
        steps = [np.median(abs(column[2:] - column[:-2])) for column in series if len(column) > 2]
        return float(np.quantile(steps or [0.0], 0.25))

    @cached_property
    def swing(self) -> float:
        """The typical relative change of a count over time, beyond what demand explains."""
        detrended = np.where(self.present > 0, self.compressed - self.trend[:, None], np.nan)
        return float(np.nanstd(detrended, axis=0).mean())

    @cached_property
    def weekdays(self) -> Floats:
        """The part of the counted days that falls on each weekday, from the first day's on."""
        return np.bincount(self.rows % WEEK, minlength=WEEK) / len(self.rows)

    def persistence(self, demand: Floats) -> float:
        """The correlation of the `demand` on successive days, beyond its weekly pattern."""
        weekday, known = self.rows % WEEK, np.nan_to_num(demand[self.rows])
        means = np.bincount(weekday, known) / np.maximum(np.bincount(weekday), 1)
        unusual = np.zeros(self.span)
        unusual[self.rows] = known - means[weekday]
        successive = np.count_nonzero(np.diff(self.rows) == 1) / len(self.rows)
        correlation = unusual[1:] @ unusual[:-1] / (successive * unusual @ unusual or 1.0)
        return float(np.clip(correlation, 0.0, 0.98))

    def _use(self, used: Bools) -> None:
        self.used, self.links = used, self.counted[used]
        full = np.full((self.span, len(self.links)), np.nan)
        full[self.rows] = self.table[:, used]
        self.present = np.isfinite(full).astype(float)
        self.compressed = np.arcsinh(np.nan_to_num(full) / self.floor)

    def _check_size(self) -> None:
        if len(self.days) < FEWEST_DAYS:
            raise InputError(
                f"The counts cover {len(self.days)} days; a fit needs {FEWEST_DAYS} or more."
            )
        if (span := int(self.days[-1]) - int(self.days[0]) + 1) > LONGEST_SPAN:
            raise InputError(
                f"The counts span {span:,} days, and a fit takes up to {LONGEST_SPAN:,}. Look for "
                "a mistyped day, or fit a part."
            )
