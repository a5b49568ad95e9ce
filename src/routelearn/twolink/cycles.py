"""Periodic orbits: all of a given period, and the symmetric 2-cycles at b = ½."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from routelearn.errors import InputError, TargetMissed, require_count
from routelearn.numerics.arrays import Floats
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.scalar import excess, excess_roots, for_kernels
from routelearn.twolink.shape import inflections

MAX_PERIOD = 64
_MAX_WORK = 20_000_000  # boxes times period: a few seconds


@dataclass(frozen=True, eq=False)
class Cycle:
    """A periodic orbit, in order of time from its smallest share.

    Attributes
    ----------
    scores, shares : ndarray
        Its points. The mean of the shares is b (Corollary 4.3).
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


def cycle_through(f: TwoLinkMap, scores: Floats) -> Cycle:
    """The cycle of `f` with these `scores`, given in order of time."""
    scores = np.roll(scores, -int(np.argmax(scores)))
    change = f.a * f.regularizer.share_slope(scores)
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log1p(np.where(change > -1, change, -2 - change))
        multiplier = float(np.prod(1 + change))
    return Cycle(scores, f.regularizer.share(scores), multiplier, float(logs.sum()))


def equilibrium_cycle(f: TwoLinkMap) -> Cycle:
    """The fixed point b."""
    cycle = cycle_through(f, f.regularizer.psi([f.b]))
    return Cycle(cycle.scores, np.array([f.b]), cycle.multiplier, cycle.log_multiplier)


def periodic_orbits(f: TwoLinkMap, period: int) -> list[Cycle]:
    """Every orbit in (0, 1) with this least `period`, stable or not, by smallest share.

    A branch-and-bound search covers the whole absorbing interval, so no starting guess is
    involved. It runs in floats; `prove` gives certainty.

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
    if require_count("The period", period, 1, MAX_PERIOD) == 1:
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
    compiled = for_kernels(f)
    bends = f.regularizer.psi(inflections(f.regularizer))
    low, high = f.absorbing_scores
    margin = 0.01 * f.score_scale + 1e-9 * (high - low)
    roots, complete = excess_roots(
        compiled,
        f.critical_scores,
        np.concatenate([bends, -bends]),
        low - margin,
        high + margin,
        steps,
        _MAX_WORK // steps,
    )
    if not complete:
        raise _unresolved(f, steps)
    # At a bifurcation the excess is flat, and rounding makes many sign changes of one root.
    middles = (excess(compiled, (left + right) / 2, steps) for left, right in pairwise(roots))
    apart = np.array([True, *(abs(value) > noise for value, _, noise in middles)])
    firsts = np.flatnonzero(apart)
    return (roots[firsts] + roots[np.append(firsts[1:], roots.size) - 1]) / 2


def two_cycles(f: TwoLinkMap) -> list[Cycle] | None:
    """All 2-cycles, or None if that is undecided. With none, every orbit converges to b."""
    try:
        return symmetric_cycles(f) if f.b == 0.5 else periodic_orbits(f, 2)
    except TargetMissed:
        return None


def symmetric_cycles(f: TwoLinkMap) -> list[Cycle]:
    """At b = ½, every 2-cycle {σ, 1 - σ} of Theorem 7.3, by σ, which is ``cycle.shares[0]``.

    Examples
    --------
    >>> cycles = symmetric_cycles(TwoLinkMap("perturbed:0.4167", a=3, b=0.5))
    >>> [(round(float(cycle.shares[0]), 4), cycle.attracting) for cycle in cycles]
    [(0.0254, True), (0.178, False)]
    """
    from scipy.optimize import brentq

    if f.b != 0.5:
        raise InputError(f"Cycles are symmetric only at b = 0.5, not {f.b:g}; use periodic_orbits.")

    def gap(y: float) -> float:
        return float(2 * y / f.a - 0.5 + f.regularizer.share(y))

    # The gap turns where Ψ' = -a/2, and is positive from a/4 on.
    turns = TwoLinkMap(f.regularizer, f.a / 2, f.b).critical_scores
    ends = [*turns[(turns > 0) & (turns < f.a)], f.a]
    brackets = [(low, high) for low, high in pairwise(ends) if (gap(low) < 0) != (gap(high) < 0)]
    scores = [brentq(gap, *bracket, xtol=1e-300, rtol=1e-15) for bracket in reversed(brackets)]
    return [cycle_through(f, np.array([y, -y])) for y in scores]


def _unresolved(f: TwoLinkMap, period: int) -> TargetMissed:
    return TargetMissed(
        f"The orbits of period {period} at a = {f.a:g} are undecided: they are too many, or too "
        "close together for float64. Try a shorter period or another a."
    )
