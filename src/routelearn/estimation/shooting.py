"""Short segments of Hedge, each with its own unknown first scores, matched to counts.

One long orbit cannot be fitted to chaotic data, since any error in its start grows. Over a few
days it stays small. The segments share only the parameters: ln(rate), and perhaps memory loss.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from routelearn.choice.simplex import SHANNON
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loader
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes

# Scores that move no flow are not in the data. Solves treat them as known this loosely.
_RIDGE = 1e-8
_FRESH_DAMPING = 1e-2
# No score is taken to move further than this to make up for a change of the parameters.
_RADIUS = 100.0


class Track(NamedTuple):
    """A segment as the model plays it."""

    flows: Floats
    """A row per day, on the counted links."""
    residuals: Floats
    jacobian: Floats
    """Of the fitted values, by the first scores and then the parameters. It may be empty."""
    last_scores: Floats

    @property
    def misfit(self) -> float:
        """The sum of squared residuals."""
        return float(self.residuals @ self.residuals)


class Reduced(NamedTuple):
    """What a segment says about the parameters once its scores have adjusted to them."""

    information: Floats
    gradient: Floats
    adjustment: Floats
    """The change of its scores per unit of each parameter."""
    misfit: float
    freedom: float
    """Its number of counts, less the effective number of scores that it fitted."""


@dataclass(frozen=True, eq=False)
class Segment:
    """`counts` has a row per day and a column for each of `links`, with NaN where it is missing.

    Counts are compared as ln(count + `floor`), so errors are relative except on empty links.
    """

    game: RoutingGame
    links: Ints
    floor: float
    first_day: int
    counts: Floats
    scores: Floats
    routes: tuple[Loader, ...] = field(default=(), repr=False)
    """The subgraphs of each day that is fitted so far."""
    damping: float = _FRESH_DAMPING
    misfit: float = np.inf

    def track(self, parameters: Floats, derive: bool = False) -> Track:
        """Play the days that are fitted so far."""
        rate, kept = np.exp(parameters[0]), 1 - parameters[1:].sum()
        scores, size, counts = self.scores, len(self.scores), self.counts[: len(self.routes)]
        sensitivity = np.eye(size, size + len(parameters)) if derive else None
        flows, rows = [], []
        for seen, routes in zip(counts, self.routes, strict=True):
            flow = routes.load(scores)
            cost, slope = self.game.costs.with_slope(flow)
            flows.append(flow[self.links])
            if sensitivity is not None:
                change = np.column_stack([routes.change(own) for own in sensitivity.T])
                counted = self.links[~np.isnan(seen)]
                rows.append(change[counted] / (flow[counted, None] + self.floor))
                sensitivity = kept * sensitivity + rate * slope[:, None] * change
                sensitivity[:, size] += rate * cost
                sensitivity[:, size + 1 :] -= scores[:, None]
            scores = kept * scores + rate * cost
        residuals = np.log((counts + self.floor) / (np.array(flows) + self.floor))
        jacobian = np.concatenate(rows) if rows else np.empty((0, 0))
        return Track(np.array(flows), residuals[~np.isnan(counts)], jacobian, scores)

    def restarted(self, scores: Floats) -> "Segment":
        """These counts with another guess of the first scores."""
        return replace(self, scores=scores, routes=(), damping=_FRESH_DAMPING)

    def joined(self, later: "Segment") -> "Segment":
        """This segment with the counts of a later one, which are yet to be fitted."""
        between = later.first_day - self.first_day - len(self.counts)
        missing = np.full((between, len(self.links)), np.nan)
        return replace(self, counts=np.vstack([self.counts, missing, later.counts]))

    def improved(self, parameters: Floats, steps: int, days: int | None = None) -> "Segment":
        """After Levenberg-Marquardt steps on the first scores, over the first `days` days."""
        best, size = self._rerouted(parameters, days or len(self.counts)), len(self.scores)
        for _ in range(steps):
            track, damping = best.track(parameters, derive=True), best.damping
            jacobian = track.jacobian[:, :size]
            normal, gradient = jacobian.T @ jacobian, jacobian.T @ track.residuals
            for _ in range(10):
                scores = best.scores + _solved(normal, damping, gradient)
                trial = replace(best, scores=scores, damping=damping / 5)._measured(parameters)
                if trial.misfit < best.misfit:
                    best = trial
                    break
                damping = 8 * damping + _RIDGE
            if best.misfit > track.misfit * (1 - 0.1 / (len(track.residuals) + 1)):
                break
        return best

    def reduced(self, parameters: Floats) -> Reduced:
        """Eliminate the scores from the normal equations."""
        size, track = len(self.scores), self.track(parameters, derive=True)
        by_scores, by_parameters = track.jacobian[:, :size], track.jacobian[:, size:]
        normal = by_scores.T @ by_scores
        ridge = track.misfit / len(track.residuals) / _RADIUS**2
        adjustment = -_solved(normal, ridge, by_scores.T @ by_parameters)
        left = by_parameters + by_scores @ adjustment
        freedom = len(track.residuals) - float(np.trace(_solved(normal, ridge, normal)))
        information, gradient = left.T @ by_parameters, left.T @ track.residuals
        return Reduced(information, gradient, adjustment, track.misfit, freedom)

    def _measured(self, parameters: Floats) -> "Segment":
        return replace(self, misfit=self.track(parameters).misfit)

    def _rerouted(self, parameters: Floats, days: int) -> "Segment":
        """With the subgraphs that each day's scores call for, unless its own fit better."""
        rate, kept = np.exp(parameters[0]), 1 - parameters[1:].sum()
        scores, routes = self.scores, []
        for _ in self.counts[:days]:
            order = order_by_distance(self.game, scores.clip(0), 0.0)
            routes.append(Bushes(self.game, order).lay_out().loader(SHANNON, 1, True))
            scores = kept * scores + rate * self.game.costs(routes[-1].load(scores))
        fresh = replace(self, routes=tuple(routes))._measured(parameters)
        if not self.routes:
            return fresh
        longer = (*self.routes, *routes[len(self.routes) :])[: len(routes)]
        present = replace(self, routes=longer)._measured(parameters)
        return fresh if fresh.misfit < 1.2 * present.misfit else present


def _solved(normal: Floats, ridge: float, target: Floats) -> Floats:
    # The last term keeps the matrix definite where chaos has made it huge.
    diagonal = ridge + _RIDGE + 1e-13 * np.trace(normal)
    return cho_solve(cho_factor(normal + diagonal * np.eye(len(normal))), target)
