"""Estimate Hedge's learning rate from daily link counts."""

import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from routelearn.analysis.shooting import Segment
from routelearn.analysis.stability import find_threshold
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.learning.model import Model
from routelearn.learning.rest import rest_point
from routelearn.learning.rules.hedge import Hedge
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.progress import report_progress
from routelearn.routes.free import EVERY_ROUTE, RouteFree
from routelearn.routes.order import free_flow_order

if TYPE_CHECKING:
    import pandas as pd

FEWEST_DAYS = 6
MOST_LINKS = 1500

_HORIZONS = (3, 4, 6, 8, 10)
_FIRST_MULTIPLES = (0.1, 0.35, 0.7, 1.2, 2.0, 3.5)
_WIDEST_INTERVAL = 4.0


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


def fit(game: RoutingGame, counts: "pd.DataFrame", *, memory_loss: bool = False) -> Fit:
    """Estimate the rate at which travellers run Hedge, and optionally their memory loss.

    Parameters
    ----------
    counts
        The columns ``day``, ``link_id`` and ``flow``, as `read_counts` checks and returns them.
        Links and days may be missing. Errors are taken to be independent and relative.
    """
    days, links, table = _tabulated(game, counts)
    critical = find_threshold(Model.of(game)).critical_rate
    cost = user_equilibrium(game).total_cost / game.demand.total
    scale = critical or 1 / (cost or 1.0)
    segments, spans = _segments(game, scale, days, links, table)
    segments, parameters = _first_guess(segments, scale, 1 + memory_loss)
    for done, horizon in enumerate(_HORIZONS, start=1):
        if horizon in _HORIZONS[1::3]:
            parameters = _settle(segments, parameters, horizon, 2)
            _try_other_starts(segments, parameters, horizon)
        parameters = _settle(segments, parameters, horizon, 12 if done == len(_HORIZONS) else 2)
        report_progress("Fit", done, len(_HORIZONS))

    tracks = [own.track(parameters, _HORIZONS[-1], own.scores, False) for own in segments]
    fitted = np.concatenate([track.flows[span] for track, span in zip(tracks, spans, strict=True)])
    parts = [own.reduced(parameters, _HORIZONS[-1], damped=False) for own in segments]
    misfits = np.array([track.residuals @ track.residuals for track in tracks])
    left = np.array([len(t.residuals) - p.freedom for t, p in zip(tracks, parts, strict=True)])
    freedom = left.sum() - len(parameters)
    variance = max(misfits.sum() / max(freedom, 1.0), 1e-12)
    found = Fit(game, days, links, table, fitted, float(np.sqrt(variance)), critical)
    if freedom < 3:
        return replace(found, reason="There are too few counts for the unknown first state.")
    logs = np.log(table + segments[0].floor)
    explained = np.nansum((logs - np.nanmean(logs, axis=0)) ** 2) - misfits.sum()
    spent = max(np.isfinite(table).sum() - freedom - len(links), 1.0)
    if explained < variance * (spent + 6 * np.sqrt(2 * spent)) * (1 + 6 / freedom):
        return replace(found, reason="The flows are at rest, or move no more than their noise.")

    weights = _weights(misfits, left)
    information = sum(w * part.information for w, part in zip(weights, parts, strict=True))
    errors = ndtri(0.975) * _standard_errors(information, weights, parts)
    if not errors[0] < np.log(_WIDEST_INTERVAL) / 2:
        return replace(found, reason="Rates that differ by a factor of 4 fit about equally well.")
    rate, low, high = np.exp(parameters[0] + np.array([0, -1, 1]) * errors[0]).tolist()
    found = replace(found, rate=rate, interval=(low, high))
    if not memory_loss:
        return found
    loss, least, most = np.clip(parameters[1] + np.array([0, -1, 1]) * errors[1], 0, 1).tolist()
    critical = find_threshold(Model.of(game, Hedge(memory_loss=loss))).critical_rate
    return replace(
        found, memory_loss=loss, memory_loss_interval=(least, most), critical_rate=critical
    )


def _tabulated(game: RoutingGame, counts: "pd.DataFrame") -> tuple[Ints, Ints, Floats]:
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


def _segments(
    game: RoutingGame, scale: float, days: Ints, links: Ints, table: Floats
) -> tuple[list[Segment], list[Ints]]:
    """The segments, and for each which of its days have counts."""
    # A blunt choice leaves every route some flow, so that the counts can pull on all scores.
    blunt = rest_point(Model.of(game, Hedge(memory_loss=1)), 10 * scale)
    scores = blunt.choosers[0].routes.absolute(blunt.scores[0])
    routes = _fixed_routes(game, user_equilibrium(game).order)
    floor = 0.05 * np.nanmean(table) or 1e-3 * game.demand.total
    segments, spans, first = [], [], 0
    while first < len(days):
        stop = np.searchsorted(days, days[first] + _HORIZONS[-1])
        spans.append(days[first:stop] - days[first])
        counts = np.full((spans[-1][-1] + 1, len(links)), np.nan)
        counts[spans[-1]] = table[first:stop]
        segments.append(Segment(routes, scores, links, counts, floor))
        first = int(stop)
    return segments, spans


def _fixed_routes(game: RoutingGame, order: Ints) -> RouteFree:
    routes = RouteFree(game, order, adapts=False)
    routes.anchored(np.zeros(game.network.links), EVERY_ROUTE)
    return routes


def _first_guess(segments: list[Segment], scale: float, count: int) -> tuple[list[Segment], Floats]:
    """The best of a few rates on the shortest horizon."""
    for segment in segments:
        segment.improve(np.zeros(count), 1, 6)
    trials = []
    for multiple in _FIRST_MULTIPLES:
        parameters = np.r_[np.log(multiple * scale), np.zeros(count - 1)]
        own = [copy.copy(segment) for segment in segments]
        misfit = sum(np.log(s.improve(parameters, _HORIZONS[0], 5) + 1e-12) for s in own)
        trials.append((misfit, own, parameters))
    return min(trials, key=lambda trial: trial[0])[1:]


def _settle(segments: list[Segment], parameters: Floats, horizon: int, rounds: int) -> Floats:
    """Gauss-Newton steps on the parameters, with each segment's scores following them."""
    for _ in range(rounds):
        misfits = np.array([segment.improve(parameters, horizon, 4) for segment in segments])
        sizes = np.array([np.isfinite(segment.counts[:horizon]).sum() for segment in segments])
        weights = _weights(misfits, sizes)
        parts = [segment.reduced(parameters, horizon, damped=True) for segment in segments]
        information = sum(w * part.information for w, part in zip(weights, parts, strict=True))
        gradient = sum(w * part.gradient for w, part in zip(weights, parts, strict=True))
        step = np.linalg.lstsq(information, gradient)[0]
        step /= max(np.abs(step).max() / 0.2, 1.0)
        if len(step) > 1 and not 0 <= parameters[1] + step[1] <= 1:
            step[1] = np.clip(parameters[1] + step[1], 0, 1) - parameters[1]
            step[0] = np.clip(
                (gradient[0] - information[0, 1] * step[1]) / information[0, 0], -0.2, 0.2
            )
        parameters = parameters + step
        for segment, part in zip(segments, parts, strict=True):
            segment.scores = segment.scores + part.adjustment @ step
        if step @ information @ step < 0.01:
            break
    for segment in segments:
        segment.improve(parameters, horizon, 2)
    return parameters


def _try_other_starts(segments: list[Segment], parameters: Floats, horizon: int) -> None:
    """Let each segment begin where the last one ended, or on the empty network's routes."""
    game = segments[0].routes.game
    early = _fixed_routes(game, free_flow_order(game))
    for index, segment in enumerate(segments):
        others = [replace(segment, routes=early, damping=1e-2)]
        if index:
            before = segments[index - 1]
            scores = before.track(parameters, _HORIZONS[-1], before.scores, False).last_scores
            others.append(replace(segment, routes=before.routes, scores=scores, damping=1e-2))
        else:
            empty = np.exp(parameters[0]) * game.costs(np.zeros(game.network.links))
            others.append(replace(segment, routes=early, scores=empty, damping=1e-2))
        for other in others:
            other.improve(parameters, 1, 3)
            other.improve(parameters, min(horizon, 3), 3)
        segments[index] = min([segment, *others], key=lambda s: s.improve(parameters, horizon, 6))


def _weights(misfits: Floats, sizes: Floats) -> Floats:
    """One over each segment's variance, so that one which the model cannot follow counts less."""
    typical = np.median(misfits / np.maximum(sizes, 1.0))
    return 1 / np.maximum((misfits + 10 * typical) / (sizes + 10), max(typical, 1e-12))


def _standard_errors(information: Floats, weights: Floats, parts: list) -> Floats:
    """From the curvature, or from the segments' disagreement if that gives more."""
    if np.linalg.eigvalsh(information)[0] <= 0:
        return np.full(len(information), np.inf)
    inverse = np.linalg.inv(information)
    pulls = np.array([inverse @ (w * p.gradient) for w, p in zip(weights, parts, strict=True)])
    return np.sqrt(np.maximum(np.diag(inverse), len(parts) * pulls.var(axis=0)))
