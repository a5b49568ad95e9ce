"""Guess witnesses in floats. Nothing here is trusted: the checker has the last word."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from math import floor, log

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components

from routelearn.errors import TargetMissed
from routelearn.numerics.arrays import Floats
from routelearn.twolink.cycles import Cycle, periodic_scores
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.proofs.certificate import Claim, Interval
from routelearn.twolink.scalar import excess, trace

# (power, odd period), shortest first. High powers serve just past the accumulation point.
_ODD_PATTERNS = sorted(
    [(1, 7), (1, 9), (2, 7), *((2**k, n) for k in range(9) for n in (3, 5))],
    key=lambda pattern: pattern[0] * pattern[1],
)
_MAX_PARTITION_POINTS = 600


def chaos_witnesses(maps: list[TwoLinkMap], a: Interval, longest: int) -> Iterator[Claim]:
    """Scores that satisfy an odd-period inequality of at most `longest` steps for all `maps`."""
    middle = maps[len(maps) // 2]
    if middle.abandoned_link or not middle.critical_scores.size:
        return
    starts = _likely_scores(middle, longest)
    orbits = [np.tile(starts, (len(maps), 1))]
    for power, period in _ODD_PATTERNS:
        if power * period > longest:
            return
        while len(orbits) <= power * period:
            orbits.append(np.array([f.step(y) for f, y in zip(maps, orbits[-1], strict=True)]))
        once, last = orbits[power] - starts, orbits[power * period] - starts
        margin = np.maximum(np.minimum(once, -last).min(0), np.minimum(-once, last).min(0))
        # What varies much with a will have a wide enclosure.
        worth = margin / (np.abs(starts) + middle.score_scale) / (1 + np.ptp(last, axis=0))
        best = worth.argmax()
        if margin[best] > 1e-9 * (abs(starts[best]) + middle.score_scale):
            yield Claim("chaos", a, power=power, period=period, scores=_exact([starts[best]]))


def orbit_witnesses(
    name: str, maps: list[TwoLinkMap], a: Interval, cycle: Cycle
) -> Iterator[Claim]:
    """Intervals of scores that should hold a point of `cycle`, a cycle of the middle map."""
    middle, n = maps[len(maps) // 2], cycle.period
    with np.errstate(divide="ignore"):
        stretch = np.cumsum(np.log(np.abs(middle.slope(cycle.scores[:-1]))))
    # Starting where errors are largest, the interval's images stay small.
    y = cycle.scores[np.argmax(np.append(0.0, stretch))]
    shift = 0.0
    for f in maps if len(maps) > 1 else []:
        value, multiplier, _ = excess(f.compiled, y, n)
        shift = max(shift, abs(f.a * value) / max(abs(1 - multiplier), 1e-300))
    for width in (1e-9, 1e-6, 1e-12):
        radius = min(
            width * (abs(y) + middle.score_scale) + 3 * shift, middle.a * middle.costs.size
        )
        yield Claim(name, a, period=n, scores=_exact([y - radius, y + radius]))


def entropy_witnesses(f: TwoLinkMap, a: Interval) -> Iterator[Claim]:
    """Intervals whose covering relations should show nearly all of the entropy of `f`."""
    for slack in (1e-14, 1e-11):
        ends = _markov_intervals(f, slack * (f.a * f.costs.size + f.score_scale))
        images = np.sort(f.step(ends), axis=1)
        covers = (images[:, :1] < ends[:, 0]) & (ends[:, 1] < images[:, 1:])
        _, labels = connected_components(covers, connection="strong")
        parts = [np.flatnonzero(labels == k) for k in np.flatnonzero(np.bincount(labels) > 1)]
        weighted = [(*_perron_weights(covers[np.ix_(part, part)]), part) for part in parts]
        if weighted:
            growth, weights, part = max(weighted, key=lambda entry: entry[0])
            bound = Fraction(floor(1e6 * log(growth) - 1e-6), 10**6)
            yield Claim("entropy", a, bound=bound, scores=_exact(ends[part]), weights=weights)


def _likely_scores(f: TwoLinkMap, longest: int) -> Floats:
    """A grid, the critical orbits, and the gaps between the points of period 3."""
    shares = np.linspace(*f.absorbing_interval, 514)[1:-1].clip(1e-12, 1 - 1e-12)
    scores = [np.linspace(*f.absorbing_scores, 512), f.regularizer.psi(shares)]
    scores += [trace(f.compiled, turn, min(longest, 256)) for turn in f.critical_scores]
    with suppress(TargetMissed):
        thirds = periodic_scores(f, 3)
        scores.append((thirds[1:] + thirds[:-1]) / 2)
    return np.concatenate(scores).round(9 - floor(np.log10(f.score_scale)))


def _markov_intervals(f: TwoLinkMap, slack: float) -> Floats:
    """The intervals, as rows, that are left after cutting small gaps around the critical orbits.

    Cut at the points themselves, images would end exactly on cuts, which balls cannot confirm.
    So each gap is made to contain the image of the gap before it.
    """
    widen = np.array([-slack, slack])
    gaps = [turn + widen for turn in f.critical_scores]
    for index in range(f.critical_scores.size):
        start, steps = _closing_orbit(f, index)
        gap = start + widen
        for _ in range(steps + 1):
            gaps.append(gap)
            gap = np.sort(f.step(gap)) + widen
    lefts, rights = np.array(sorted(gaps, key=lambda gap: gap[0])).T
    ends = np.column_stack([np.maximum.accumulate(rights)[:-1], lefts[1:]])
    return ends[ends[:, 1] - ends[:, 0] > slack]


def _closing_orbit(f: TwoLinkMap, index: int) -> tuple[float, int]:
    """A score just short of a critical value whose orbit ends on a critical point, and when.

    A chaotic critical orbit never closes up, and cutting it off anywhere would lose much entropy.
    One that settles on a cycle closes by itself, and is returned as it is.
    """
    compiled, turns = f.compiled, f.critical_scores
    length = _MAX_PARTITION_POINTS // turns.size
    value = float(f.step(turns[index]))
    inwards = f.score_scale * (1 if index % 2 else -1)  # the turns begin with a maximum
    # Any nearer to the critical value, and the image of a critical point's gap would not pass it.
    for near, far in pairwise(value + inwards * np.geomspace(1e-7, 1e-3, 5)):
        laps, others = (np.searchsorted(turns, trace(compiled, y, length)) for y in (near, far))
        if (laps != others).any():
            break
    else:
        return value, length
    steps = int((laps != others).argmax())
    turn = turns[min(laps[steps], others[steps])]
    return brentq(lambda y: trace(compiled, y, steps)[-1] - turn, near, far, xtol=1e-16), steps


def _perron_weights(covers: np.ndarray) -> tuple[float, tuple[int, ...]]:
    """Whole weights near the Perron vector of an irreducible matrix, and the growth they show."""
    power = covers + np.eye(len(covers))
    for _ in range(16):
        power = power @ power
        power /= power.max()
    vector = power.sum(axis=1)
    weights = np.rint(1e8 * vector / vector.min())
    return float((covers @ weights / weights).min()), tuple(map(int, weights))


def _exact(scores: Floats | list) -> tuple[Fraction, ...]:
    return tuple(Fraction(repr(score)) for score in np.ravel(scores).tolist())
