"""Every attractor that orbits reach, with the share of starts that it takes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from routelearn.errors import require_count
from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.exponent import Exponent
from routelearn.twolink.costs import against_optimum
from routelearn.twolink.cycles import Cycle, cycle_through, equilibrium_cycle, two_cycles
from routelearn.twolink.ensemble import Ensemble
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Orbit, exponent_along
from routelearn.twolink.scalar import excess, fill_drift_limits, trace

_STEPS_PER_ROUND = 12_000
_LONGEST_PERIOD = 1024
_ROUNDS = 16
_SAMPLE = 2**17
_EXPONENT_STEPS = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Attractor:
    """Where some orbits end up. This is numerical evidence; `prove` gives certainty.

    Attributes
    ----------
    kind : str
        ``"periodic"``, ``"chaotic"``, or ``"undecided"`` for orbits that neither repeated nor
        showed a clearly positive exponent.
    period : int or None
        The least period; 1 is the rest point.
    lyapunov, lyapunov_error : float
        The exponent in nats per step, and its standard error.
    mean : float
        The mean share of the first link, which is b for affine costs without memory loss.
    basin : float
        The fraction of evenly spread starts in (0, 1) that reach it.
    shares : ndarray
        The cycle's points, or else a long stretch of one orbit.
    cycle : Cycle or None
        The cycle, with its scores and multiplier.
    cost_against_optimum : float
        The mean social cost over the least possible one. NaN unless that is above 0.
    regret : float
        The mean social cost, less the mean cost of the link that is cheaper on average.
    """

    kind: Literal["periodic", "chaotic", "undecided"]
    period: int | None
    lyapunov: float
    lyapunov_error: float
    mean: float
    basin: float
    shares: Floats
    cycle: Cycle | None
    cost_against_optimum: float
    regret: float

    def __repr__(self) -> str:
        name = f"period {self.period}" if self.period else self.kind
        return f"<Attractor: {name}, exponent {self.lyapunov:.3f}, {self.basin:.1%} of starts>"


def attractors(f: TwoLinkMap, starts: int = 4096) -> list[Attractor]:
    """The attractors reached from a grid of `starts`, the critical points and near the rest point.

    Parameters
    ----------
    f
        The map.
    starts
        The number of evenly spread shares. A basin that lies between them can be missed.

    Returns
    -------
    list of Attractor
        By falling basin. The basins add up to less than 1 if some starts never settled.

    Examples
    --------
    >>> found = attractors(TwoLinkMap("perturbed:0.4167", a=3.25, b=0.61))
    >>> [(one.kind, one.period, round(one.basin, 1)) for one in found]
    [('chaotic', None, 0.8), ('periodic', 1, 0.2)]
    """
    starts = require_count("The number of starts", starts, 1, 10**6)
    if f.rest_multiplier >= -1 and two_cycles(f) == []:
        return [replace(_periodic(f, equilibrium_cycle(f)), basin=1.0)]
    grid = f.regularizer.psi((np.arange(starts) + 0.5) / starts)
    near = f.rest_score + f.score_scale * np.array([-1e-7, 1e-7])
    # The nudge keeps symmetric and critical starts from landing exactly on a repelling cycle.
    scores = np.concatenate([grid, f.critical_scores, near]) + 1e-10 * f.score_scale
    weights = (np.arange(scores.size) < starts) / starts
    found: list[tuple[Attractor, Floats]] = []  # each with its scores, sorted
    basins: list[float] = []

    def claim(index: int, members: Bools) -> None:
        nonlocal scores, weights
        basins[index] += weights[members].sum()
        scores, weights = scores[~members], weights[~members]

    def add(attractor: Attractor, points: Floats) -> None:
        found.append((attractor, np.sort(points)))
        basins.append(0.0)

    for round_ in range(_ROUNDS):
        orbits = Ensemble.of(f.compiled, scores)
        orbits.advance(_STEPS_PER_ROUND)
        scores = orbits.scores
        limits = _periodic_limits(f, orbits)
        for cycle, members in _distinct_cycles(f, *limits):
            if not any(_near(f, cycle.scores[:1], known, 1e-7)[0] for _, known in found):
                add(_periodic(f, cycle), cycle.scores)
            scores[members] = cycle.scores[0]
        for index, (attractor, points) in enumerate(found):
            if attractor.period:
                claim(index, _near(f, scores, points, 1e-7))
            else:
                claim(index, _visits(f, scores, points))
        if scores.size and round_ and (new := _aperiodic(f, scores[scores.size // 2], found)):
            if new[0].kind == "undecided" and any(one.kind == "undecided" for one, _ in found):
                break  # these orbits move too slowly for more rounds to help
            add(*new)
            claim(len(found) - 1, _visits(f, scores, found[-1][1]))
        if not scores.size:
            break
    results = [replace(one, basin=float(b)) for (one, _), b in zip(found, basins, strict=True)]
    results = [one for one in results if one.basin or one.kind != "undecided"]
    return sorted(results, key=lambda one: -one.basin)


def limit_cycle(f: TwoLinkMap, score: float) -> Cycle | None:
    """The attracting cycle that the orbit of `score` creeps to, if it almost repeats already."""
    cycles = _distinct_cycles(f, *_periodic_limits(f, Ensemble.of(f.compiled, score)))
    return cycles[0][0] if cycles else None


def _periodic_limits(f: TwoLinkMap, orbits: Ensemble) -> tuple[Floats, np.ndarray]:
    """For each orbit a periodic point that it converges to, or NaN, and a period of that point."""
    periods = orbits.first_returns(_LONGEST_PERIOD, 1e-5, f.score_scale)
    limits = np.full(periods.size, np.nan)
    # Most orbits have reached the very same floats, which need solving only once.
    scores, first, copies = np.unique(
        orbits.scores[periods > 0], return_index=True, return_inverse=True
    )
    found = np.empty(scores.size)
    fill_drift_limits(f.compiled, scores, periods[periods > 0][first], found)
    limits[periods > 0] = found[copies]
    return limits, 2 * periods


def _distinct_cycles(
    f: TwoLinkMap, limits: Floats, periods: np.ndarray
) -> list[tuple[Cycle, Bools]]:
    """The attracting cycles through these points, each with the mask of the points on it."""
    cycles: list[tuple[Cycle, Bools]] = []
    left = ~np.isnan(limits)
    while left.any() and len(cycles) < 256:
        first = int(left.argmax())
        y, steps = limits[first], int(periods[first])
        _, multiplier, noise = excess(f.compiled, y, steps)
        # Next to a bifurcation the excess is flat, so its root is known less well.
        blur = 16 * f.a * noise / max(abs(1 - multiplier), 1e-300) / (abs(y) + f.score_scale)
        tolerance = min(max(blur, 1e-9), 1e-4)
        scores = trace(f.compiled, y, steps)
        back = _near(f, scores[1:], scores[:1], tolerance)
        period = int(back.argmax()) + 1 if back.any() else steps
        cycle = equilibrium_cycle(f) if period == 1 else cycle_through(f, scores[:period])
        members = left & _near(f, limits, np.sort(scores), tolerance)
        left &= ~members
        if cycle.log_multiplier < 1e-8:
            cycles.append((cycle, members))
    return cycles


def _periodic(f: TwoLinkMap, cycle: Cycle) -> Attractor:
    exponent, shares = cycle.log_multiplier / cycle.period, cycle.shares
    mean, costs = float(shares.mean()), _cost_and_regret(f, shares)
    return Attractor("periodic", cycle.period, exponent, 0.0, mean, 0.0, shares, cycle, *costs)


def _cost_and_regret(f: TwoLinkMap, shares: Floats) -> tuple[float, float]:
    paid = f.social_cost(shares).mean()
    regret = paid - f.costs(shares).mean(axis=1).min()
    return float(against_optimum(paid, f.costs.optimum)), float(regret)


def _aperiodic(
    f: TwoLinkMap, y: float, known: list[tuple[Attractor, Floats]]
) -> tuple[Attractor, Floats] | None:
    """The attractor of the score `y` with a sample of it, unless `y` was only on its way."""
    run = trace(f.compiled, y, _EXPONENT_STEPS)
    if limit_cycle(f, run[-1]) or any(_visits(f, run[-1:], points)[0] for _, points in known):
        return None
    sample = Orbit(f, run[-_SAMPLE:])
    exponent, error = exponent_along(f, sample, _EXPONENT_STEPS)
    chaotic = Exponent(exponent, error, _EXPONENT_STEPS).positive
    mean, shares = float(sample.means[-1]), sample.shares[-4096:].copy()
    kind: Literal["chaotic", "undecided"] = "chaotic" if chaotic else "undecided"
    costs = _cost_and_regret(f, sample.shares)
    return Attractor(kind, None, exponent, error, mean, 0.0, shares, None, *costs), sample.scores


def _visits(f: TwoLinkMap, scores: Floats, sample: Floats) -> Bools:
    """Which orbits are on the attractor with this sorted `sample`: they keep meeting its points."""
    meetings = np.zeros(scores.size)
    for _ in range(32):
        meetings += _near(f, scores, sample, 3e-5)
        scores = f.step(scores)
    return meetings >= 8


def _near(f: TwoLinkMap, scores: Floats, points: Floats, tolerance: float) -> Bools:
    """Which `scores` lie within the relative `tolerance` of one of the sorted `points`."""
    after = np.searchsorted(points, scores)
    left, right = points.take(after - 1, mode="clip"), points.take(after, mode="clip")
    distance = np.minimum(np.abs(scores - left), np.abs(scores - right))
    return distance <= tolerance * (np.abs(scores) + f.score_scale)
