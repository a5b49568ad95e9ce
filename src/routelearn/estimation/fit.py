"""Estimate Hedge's learning rate from daily link counts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from routelearn.dynamics.model import Model
from routelearn.dynamics.rest import RestPoints
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.errors import InputError
from routelearn.estimation.fit_search import FIRST_LENGTH, search
from routelearn.estimation.shooting import Segment
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import stability
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.interrupts import interruptible

if TYPE_CHECKING:
    import pandas as pd

FEWEST_DAYS = 6
MOST_LINKS = 1500

_WIDEST_INTERVAL = 2.0
# Counts that scatter more than this are fitted even if they show no pattern: it may be chaos.
_MOST_NOISE = 0.25
# So many unknown scores fit some of the noise, which biases the estimate. In simulations that
# reached about this part of the noise, so it is counted as a further standard error.
_BIAS = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` found.

    Attributes
    ----------
    rate, interval, reason
        The estimate per unit of cost, and its 95% interval; or None for both, and why.
    memory_loss, memory_loss_interval
        The same for the memory loss, if that was asked for.
    critical_rate
        The network's, at the estimated memory loss.
    noise
        The relative standard deviation of the counts around the fit.
    days, links, counts, fitted
        The days with counts, the positions of the counted links, and both flows by (day, link).
    """

    game: RoutingGame
    days: Ints
    links: Ints
    counts: Floats
    fitted: Floats
    noise: float
    critical_rate: float | None
    rate: float | None = None
    interval: tuple[float, float] | None = None
    memory_loss: float | None = None
    memory_loss_interval: tuple[float, float] | None = None
    reason: str | None = None

    def __repr__(self) -> str:
        return self.verdict()

    def verdict(self) -> str:
        """The findings in plain words."""
        if self.rate is None or self.interval is None:
            return f"These counts do not identify the learning rate. {self.reason}"
        low, high = self.interval
        lines = [
            f"The learning rate is {self.rate:.4g} per {self.game.cost_unit} "
            f"(95% interval {low:.4g} to {high:.4g})."
        ]
        if self.memory_loss_interval:
            least, most = self.memory_loss_interval
            lines.append(f"The memory loss is {self.memory_loss:.3g} ({least:.3g} to {most:.3g}).")
        if critical := self.critical_rate:
            side = (
                "below it" if high < critical else "above it" if low > critical else "on both sides"
            )
            lines.append(
                f"That is {self.rate / critical:.3g} times the critical rate of {critical:.4g}, "
                f"and the interval lies {side}."
            )
        lines.append(f"The counts scatter by {self.noise:.1%} around the fit.")
        return "\n".join(lines)


@interruptible()
def fit(game: RoutingGame, counts: "pd.DataFrame", *, memory_loss: bool = False) -> Fit:
    """Estimate the rate at which travellers run Hedge, and optionally their memory loss.

    Parameters
    ----------
    counts
        The columns ``day``, ``link_id`` and ``flow``, as `read_counts` checks and returns them.
        Links and days may be missing. Errors are taken to be independent and relative.
    """
    days, links, table = _tabulated(game, counts)
    critical = stability(game).critical_rate
    cost = user_equilibrium(game).total_cost / game.demand.total
    scale = critical or 1 / (cost or 1.0)
    # Counts are compared as logarithms, so that errors are relative except on empty links.
    floor = 0.05 * float(np.nanmean(table)) or 1.0
    logs = np.log(table + floor)
    scatter = float(np.nanstd(logs - np.nanmean(logs, axis=0)))
    moves = _moves(logs)
    if scatter < _MOST_NOISE and not moves:
        level = np.broadcast_to(np.nanmean(table, axis=0), table.shape)
        reason = "The flows are at rest, or move no more than their noise."
        return Fit(game, days, links, table, level, scatter, critical, reason=reason)

    segments = _segments(game, scale, floor, days, links, table)
    parameters, covariance, variance, freedom, segments = search(segments, scale, 1 + memory_loss)
    rows = np.concatenate([own.first_day + np.arange(len(own.counts)) for own in segments])
    fitted = np.vstack([own.track(parameters).flows for own in segments])[np.isin(rows, days)]
    found = Fit(game, days, links, table, fitted, float(np.sqrt(variance)), critical)
    if freedom < 3:
        return replace(found, reason="There are too few counts for the unknown first state.")
    if variance >= scatter**2 * (1 if moves else 0.25):
        return replace(found, reason="Learning explains little of how the counts vary.")
    errors = stdtrit(freedom, 0.975) * np.sqrt(np.diag(covariance) + _BIAS**2 * variance)
    if not errors[0] < np.log(_WIDEST_INTERVAL) / 2:
        return replace(found, reason="Rates that differ by a factor of 2 fit about equally well.")
    rate, low, high = np.exp(parameters[0] + np.array([0, -1, 1]) * errors[0]).tolist()
    found = replace(found, rate=rate, interval=(low, high))
    if not memory_loss:
        return found
    loss, least, most = np.clip(parameters[1] + np.array([0, -1, 1]) * errors[1], 0, 1).tolist()
    critical = stability(game, Hedge(memory_loss=loss)).critical_rate
    return replace(
        found, memory_loss=loss, memory_loss_interval=(least, most), critical_rate=critical
    )


def _tabulated(game: RoutingGame, counts: "pd.DataFrame") -> tuple[Ints, Ints, Floats]:
    if not {"day", "link_id", "flow"} <= set(getattr(counts, "columns", ())):
        raise InputError(
            "The counts must be a DataFrame with day, link_id and flow. Get one from a file with "
            "read_counts(game, path)."
        )
    if game.network.links > MOST_LINKS:
        raise InputError(
            f"A fit takes networks of up to {MOST_LINKS:,} links, and this has "
            f"{game.network.links:,}. Cut out the part around the counted links."
        )
    days, row = np.unique(counts["day"].to_numpy(np.int64), return_inverse=True)
    links, column = np.unique(game.network.find_links(counts["link_id"]), return_inverse=True)
    if len(days) < FEWEST_DAYS:
        raise InputError(f"The counts cover {len(days)} days; a fit needs {FEWEST_DAYS} or more.")
    table = np.full((len(days), len(links)), np.nan)
    table[row, column] = counts["flow"].to_numpy(np.float64)
    if np.count_nonzero(table >= 0) != len(counts):
        raise InputError("A count is negative, missing or given twice; read_counts names its row.")
    return days, links, table


def _moves(logs: Floats) -> bool:
    """Whether a count's deviation from its link's mean says anything about other counts."""
    counted = np.isfinite(logs)
    number = counted.sum(axis=0)
    # Normal scores of the ranks keep a few wild days from drowning out the rest.
    ranks = rankdata(logs.round(6), axis=0, nan_policy="omit")
    deviation = np.nan_to_num(ndtri(ranks / (number + 1)))
    deviation -= counted * deviation.sum(axis=0) / number
    # Taking off the mean alone makes any two deviations slightly opposed.
    opposed = np.sum(deviation**2, axis=0) / np.maximum(number * (number - 1), 1)
    for lag in (1, 2):
        products = (deviation[lag:] * deviation[:-lag] + opposed)[counted[lag:] & counted[:-lag]]
        if abs(products.sum()) > 4 * np.sqrt(np.sum(products**2)) + 1e-9:
            return True
    # Chaos can hide any link between days, but it moves different links together.
    squares = (deviation**2).T @ counted
    shared = counted.T.astype(float) @ counted
    pairs = np.triu((squares * squares.T > 0) & (shared > 2), 1)
    chi = ((deviation.T @ deviation) ** 2 * (shared - 1))[pairs] / (squares * squares.T)[pairs]
    return bool(chi.sum() - chi.size > 8 * np.sqrt(2 * chi.size))


def _segments(
    game: RoutingGame, scale: float, floor: float, days: Ints, links: Ints, table: Floats
) -> list[Segment]:
    """Segments of the first length, each of which begins on a day with counts."""
    # A blunt choice leaves every route some flow, so that the counts can pull on all scores.
    blunt = RestPoints(Model(game, Hedge(memory_loss=1), routes="route-free")).at(10 * scale)
    scores = blunt.parts[0].scores
    segments, first = [], 0
    while first < len(days):
        stop = int(np.searchsorted(days, days[first] + FIRST_LENGTH))
        rows = days[first:stop] - days[first]
        counts = np.full((rows[-1] + 1, len(links)), np.nan)
        counts[rows] = table[first:stop]
        segments.append(Segment(game, links, floor, int(days[first]), counts, scores))
        first = stop
    return segments
