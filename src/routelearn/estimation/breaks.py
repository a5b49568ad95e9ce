"""Find the day on which the counts jump, as when a road changes without the model's knowing."""

import warnings
from collections.abc import Collection
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from routelearn.estimation.series import Series

# The means of this many days before and after are compared. It is even, so that a flip drops out.
_WINDOW = 10
# The two counters that jump most must do so by this many standard deviations of such differences.
_CLEAR_JUMP = 4.5
# The least standard deviation that is believed, as for a link that is mostly empty.
_FINEST = 2e-3
# Traffic may take this many days to answer a change that the model knows.
_AFTERMATH = 30
_QUARTILE = NormalDist().inv_cdf(0.75)


class Break(NamedTuple):
    """The first day after a jump, counted from the first count, and the link that jumps most."""

    day: int
    link: int


def find_break(series: Series, known_days: Collection[int]) -> Break | None:
    """The clearest jump in how the traffic is divided, away from the days of known changes."""
    if series.span < 4 * _WINDOW:
        return None
    shares = np.where(series.present > 0, series.compressed - series.trend[:, None], np.nan)
    with warnings.catch_warnings(action="ignore"):  # A window may have no count.
        windows = sliding_window_view(shares, _WINDOW, axis=0)
        # Each mean leaves out its window's highest and lowest count, which may be wild.
        inner = np.nansum(windows, -1) - np.nanmax(windows, -1) - np.nanmin(windows, -1)
        counted = np.isfinite(windows).sum(axis=-1)
        means = np.where(counted > _WINDOW / 2, inner / (counted - 2), np.nan)
        jumps = means[_WINDOW:] - means[:-_WINDOW]
        # Slow swings and the counters' noise both set the usual size of such a difference.
        usual = np.nanmedian(np.abs(jumps - np.nanmedian(jumps, axis=0)), axis=0) / _QUARTILE
        least = np.nanmedian(np.abs(np.diff(shares, axis=0)), axis=0) * np.sqrt(2 / _WINDOW)
        sizes = np.nan_to_num(np.abs(jumps) / np.fmax(usual, least).clip(_FINEST))
    days = np.arange(len(jumps)) + _WINDOW
    for known in known_days:
        sizes[(known - _WINDOW < days) & (days < known + _WINDOW + _AFTERMATH)] = 0.0
    strength = np.sqrt(np.mean(np.sort(sizes, axis=1)[:, -2:] ** 2, axis=1))
    if strength.max() < _CLEAR_JUMP:
        return None
    row = int(strength.argmax())
    return Break(int(days[row]), int(series.links[sizes[row].argmax()]))
