"""Periodic orbits: all of a given period, and the symmetric 2-cycles of equal links."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from routelearn.errors import InputError, TargetMissed, require_count
from routelearn.numerics.arrays import Floats
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.scalar import excess, fill_excess_roots
from routelearn.twolink.shape import bend_scores, turning_scores

MAX_PERIOD = 64
_MAX_WORK = 20_000_000  # boxes times period: a few seconds


@dataclass(frozen=True, eq=False, repr=False)
class Cycle:
    """A periodic orbit, in order of time from its smallest share.

    Attributes
    ----------
    scores, shares : ndarray
        Its points. Without memory loss both links have the same mean cost on it, and for affine
        costs its mean share is therefore b (Corollary 4.3).
    multiplier : float
        The derivative of f to the power `period` at any of them.
    log_multiplier : float
        log|multiplier|, which still has a sign where the multiplier rounds to 1.
    """

    scores: Floats
    shares: Floats
    multiplier: float
    log_multiplier: float

    @property
    def period(self) -> int:
        """The least period."""
        return self.scores.size

    @property
    def attracting(self) -> bool:
        """Whether nearby orbits converge to it."""
        return self.log_multiplier <= 0 and self.multiplier != -1

    def __repr__(self) -> str:
        return (
            f"<Cycle of period {self.period} from the share {self.shares[0]:.6g}, with multiplier "
            f"{self.multiplier:.4g}>"
        )


def cycle_through(f: TwoLinkMap, scores: Floats) -> Cycle:
    """The cycle of `f` with these `scores`, given in order of time."""
    scores = np.roll(scores, -int(np.argmax(scores)))
    pull = f.a * f.difference_slope(scores)
    change, slopes = pull - f.memory_loss, (1 - f.memory_loss) + pull
    with np.errstate(all="ignore"):
        logs = np.where(change > -0.5, np.log1p(change), np.log(np.abs(slopes)))
        multiplier = float(np.prod(slopes))
    return Cycle(scores, f.regularizer.share(scores), multiplier, float(logs.sum()))


def equilibrium_cycle(f: TwoLinkMap) -> Cycle:
    """The rest point."""
    cycle = cycle_through(f, np.array([f.rest_score]))
    return Cycle(cycle.scores, np.array([f.rest_point]), cycle.multiplier, cycle.log_multiplier)


def periodic_orbits(f: TwoLinkMap, period: int) -> list[Cycle]:
    """Every orbit in (0, 1) with this least `period`, stable or not, by smallest share.

    A branch-and-bound search covers the whole absorbing interval, so no starting guess is
    involved. It runs in floats; `prove` gives certainty.

    Parameters
    ----------
    f
        The map.
    period
        From 1 to 64.

    Returns
    -------
    list of Cycle
        Each orbit once, with its multiplier.

    Raises
    ------
    TargetMissed
        If the orbits are too many, or too close together for float64.

    Examples
    --------
    >>> [cycle] = periodic_orbits(TwoLinkMap("shannon", a=10, b=0.61), 2)
    >>> cycle.shares.round(4), round(cycle.multiplier, 4)
    (array([0.3298, 0.8902]), -0.0276)
    """
    period = require_count("The period", period, 1, MAX_PERIOD)
    if f.abandoned_link:
        return []
    if period == 1:
        return [equilibrium_cycle(f)]
    points = periodic_scores(f, period)
    # Every point was solved for by itself, so none inherits the error of a chaotic iteration.
    successor = np.searchsorted((points[1:] + points[:-1]) / 2, f.step(points))
    if np.unique(successor).size != points.size:
        raise _unresolved(f, period)
    cycles, seen = [], np.zeros(points.size, bool)
    for first in range(points.size - 1, -1, -1):
        members, index = [], first
        while not seen[index]:
            seen[index] = True
            members.append(index)
            index = successor[index]
        if members and period % len(members):
            raise _unresolved(f, period)
        if len(members) == period:
            cycles.append(cycle_through(f, points[members]))
    return cycles


def periodic_scores(f: TwoLinkMap, steps: int) -> Floats:
    """The scores of all points in (0, 1) that are back after `steps` steps, ascending."""
    compiled, room = f.compiled, np.empty(_MAX_WORK // steps)
    bends = bend_scores(f.regularizer, f.costs)
    low, high = f.absorbing_scores
    margin = 0.01 * f.score_scale + 1e-9 * (high - low)
    count = fill_excess_roots(
        compiled, f.critical_scores, bends, low - margin, high + margin, steps, room
    )
    if count < 1:
        raise _unresolved(f, steps)
    roots = room[:count]
    # At a bifurcation the excess is flat, and rounding makes many sign changes of one root.
    middles = (excess(compiled, (left + right) / 2, steps) for left, right in pairwise(roots))
    apart = np.array([True, *(abs(value) > noise for value, _, noise in middles)])
    firsts = np.flatnonzero(apart)
    return (roots[firsts] + roots[np.append(firsts[1:], roots.size) - 1]) / 2


def two_cycles(f: TwoLinkMap) -> list[Cycle] | None:
    """All 2-cycles, or None if that is undecided. With none, every orbit converges."""
    try:
        # Memory loss can break the symmetry of a cycle.
        symmetric = f.costs.symmetric and not f.memory_loss
        return symmetric_cycles(f) if symmetric else periodic_orbits(f, 2)
    except TargetMissed:
        return None


def symmetric_cycles(f: TwoLinkMap) -> list[Cycle]:
    """For equal links, as at b = ½, every 2-cycle {σ, 1 - σ} of Theorem 7.3.

    Parameters
    ----------
    f
        A map whose costs satisfy g(1 - x) = -g(x).

    Returns
    -------
    list of Cycle
        By σ, which is ``cycle.shares[0]``. Without memory loss there are no other 2-cycles.

    Examples
    --------
    >>> cycles = symmetric_cycles(TwoLinkMap("perturbed:0.4167", a=3, b=0.5))
    >>> [(round(float(cycle.shares[0]), 4), cycle.attracting) for cycle in cycles]
    [(0.0254, True), (0.178, False)]
    """
    from scipy.optimize import brentq

    if not f.costs.symmetric:
        raise InputError(
            f"Cycles are symmetric only at b = 0.5 or for equal links, not for {f.costs}; use "
            "periodic_orbits."
        )
    doubled, reach = 2 - f.memory_loss, f.a * f.costs.size

    def gap(y: float) -> float:
        return float(doubled * y / f.a + f.costs.difference(f.regularizer.share(y)))

    # The gap is (y + F(y))/a, which turns where F' = -1, and is positive from `reach` on.
    turns = turning_scores(f.regularizer, f.costs, f.a, doubled)
    ends = [*turns[(turns > 0) & (turns < reach)], reach]
    brackets = [(low, high) for low, high in pairwise(ends) if (gap(low) < 0) != (gap(high) < 0)]
    scores = [brentq(gap, *bracket, xtol=1e-300, rtol=1e-15) for bracket in reversed(brackets)]
    return [cycle_through(f, np.array([y, -y])) for y in scores]


def _unresolved(f: TwoLinkMap, period: int) -> TargetMissed:
    return TargetMissed(
        f"The orbits of period {period} at a = {f.a:g} are undecided: they are too many, or too "
        "close together for float64. Try a shorter period or another a."
    )
