"""Short segments of Hedge, each with its own unknown first scores, matched to counts.

One long orbit cannot be fitted to chaotic data, since any error in its start grows. Over a few
days it stays small. The segments share only the parameters: ln(rate), and the memory loss.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.free import RouteFree

# Scores that move no flow are not in the data. This weak pull to the first guess fixes them.
_RIDGE = 1e-7


class Track(NamedTuple):
    """A segment as the model plays it."""

    flows: Floats
    """A row per day, on the counted links."""
    residuals: Floats
    jacobian: Floats
    """Of the fitted values, by the first scores and then the parameters. It may be empty."""
    last_scores: Floats


class Reduced(NamedTuple):
    """What a segment says about the parameters once its scores have adjusted to them."""

    information: Floats
    gradient: Floats
    adjustment: Floats
    """The change of its scores per unit of each parameter."""
    freedom: float
    """The effective number of scores that it fitted."""


@dataclass
class Segment:
    """`counts` has a row per day and a column for each of `links`, with NaN where it is missing.

    Counts are compared as ln(count + `floor`), so errors are relative except on empty links.
    """

    routes: RouteFree
    scores: Floats
    links: Ints
    counts: Floats
    floor: float
    damping: float = 1e-2

    def __post_init__(self) -> None:
        self._guess = self.scores

    def track(self, parameters: Floats, days: int, scores: Floats, derive: bool) -> Track:
        """Play up to `days` days from `scores`."""
        rate, kept = np.exp(parameters[0]), 1 - parameters[1:].sum()
        size, costs, counts = len(scores), self.routes.game.costs, self.counts[:days]
        sensitivity = np.eye(size, size + len(parameters)) if derive else None
        flows, rows = [], []
        for seen in counts:
            flow = self.routes.logit(scores).flow
            cost, slope = costs.with_slope(flow)
            flows.append(flow[self.links])
            if sensitivity is not None:
                change = self.routes.changes(scores, sensitivity)
                counted = self.links[~np.isnan(seen)]
                rows.append(change[counted] / (flow[counted, None] + self.floor))
                sensitivity = kept * sensitivity + rate * slope[:, None] * change
                sensitivity[:, size] += rate * cost
                sensitivity[:, size + 1 :] -= scores[:, None]
            scores = kept * scores + rate * cost
        residuals = np.log((counts + self.floor) / (np.array(flows) + self.floor))
        jacobian = np.concatenate(rows) if rows else np.empty((0, 0))
        return Track(np.array(flows), residuals[~np.isnan(counts)], jacobian, scores)

    def misfit(self, parameters: Floats, days: int, scores: Floats | None = None) -> float:
        """The sum of squared residuals, with the pull to the first guess."""
        scores = self.scores if scores is None else scores
        residuals = self.track(parameters, days, scores, False).residuals
        return float(residuals @ residuals + _RIDGE * np.sum((scores - self._guess) ** 2))

    def improve(self, parameters: Floats, days: int, steps: int) -> float:
        """Levenberg-Marquardt steps on the first scores. Returns the misfit."""
        size, misfit = len(self.scores), self.misfit(parameters, days)
        for _ in range(steps):
            track = self.track(parameters, days, self.scores, True)
            jacobian = track.jacobian[:, :size]
            normal = jacobian.T @ jacobian
            gradient = jacobian.T @ track.residuals - _RIDGE * (self.scores - self._guess)
            before = misfit
            for _ in range(12):
                trial = self.scores + _solved(normal, self.damping + _RIDGE, gradient)
                if (tried := self.misfit(parameters, days, trial)) < misfit:
                    self.scores, misfit, self.damping = trial, tried, self.damping / 5
                    break
                self.damping = min(6 * self.damping + _RIDGE, 1e6)
            if misfit > 0.998 * before:
                break
        return misfit

    def reduced(self, parameters: Floats, days: int, damped: bool) -> Reduced:
        """Eliminate the scores from the normal equations."""
        size, track = len(self.scores), self.track(parameters, days, self.scores, True)
        by_scores, by_parameters = track.jacobian[:, :size], track.jacobian[:, size:]
        normal, ridge = by_scores.T @ by_scores, _RIDGE + damped * self.damping
        adjustment = -_solved(normal, ridge, by_scores.T @ by_parameters)
        left = by_parameters + by_scores @ adjustment
        gradient = left.T @ track.residuals - _RIDGE * adjustment.T @ (self.scores - self._guess)
        freedom = float(np.trace(_solved(normal, ridge, normal)))
        return Reduced(left.T @ by_parameters, gradient, adjustment, freedom)


def _solved(normal: Floats, ridge: float, target: Floats) -> Floats:
    # The second term keeps the matrix definite where chaos has made it huge.
    diagonal = ridge + 1e-13 * np.trace(normal)
    return cho_solve(cho_factor(normal + diagonal * np.eye(len(normal))), target)
