"""Topological entropy from the orbits of the critical points."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from routelearn.errors import require_count
from routelearn.numerics.arrays import Floats
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Estimate
from routelearn.twolink.scalar import trace

_TERMS = 8192
_TRIAL_ENTROPIES = 600


def topological_entropy(f: TwoLinkMap) -> Estimate:
    """The topological entropy in nats, by Milnor and Thurston's kneading theory.

    It is -log t for the smallest zero t of the kneading determinant.

    Parameters
    ----------
    f
        The map.

    Returns
    -------
    Estimate
        The error is how far truncation and rounding can move that zero. An entropy too small to
        detect is given as 0, with the smallest detectable one as its error.

    Examples
    --------
    >>> round(topological_entropy(TwoLinkMap("shannon", a=25, b=0.3)).value, 6)  # golden mean
    0.481212
    """
    turns = f.critical_scores.size
    if f.abandoned_link or not turns:
        return Estimate(0.0, 0.0)
    matrix = _kneading_matrix(f)

    def determinant(h: float) -> float:
        return float(np.linalg.det(matrix @ np.exp(-h * np.arange(_TERMS))))

    def noise(h: float) -> float:
        """Each entry's error, times a bound on the cofactors."""
        entries = matrix @ np.exp(-h * np.arange(_TERMS))
        entry_error = (2 * np.exp(-h * _TERMS) + 1e-15) / -np.expm1(-h)
        return float(turns**2 * entry_error * np.linalg.norm(entries, 2) ** (turns - 1))

    trials = np.geomspace(np.log(turns + 1) + 0.05, 20 / _TERMS, _TRIAL_ENTROPIES)
    values = [determinant(trials[0])] * 2
    for k in range(1, trials.size):
        h, above, two_above = trials[k], trials[k - 1], trials[max(k - 2, 0)]
        values.append(determinant(h))
        if values[-3] > values[-2] < values[-1]:
            # Two zeros close together, or a double one, leave only a dip between the trials.
            dip = minimize_scalar(determinant, bounds=(h, two_above), options={"xatol": 1e-12})
            if abs(dip.fun) <= noise(dip.x):
                return Estimate(float(dip.x), 1e-6)
            if dip.fun < 0:
                h, above, values[-1] = dip.x, two_above, dip.fun
        if values[-1] < 0:
            zero = brentq(determinant, h, above, xtol=1e-15)
            slope = (determinant(above) - values[-1]) / (above - h)
            return Estimate(zero, float(min(noise(zero) / slope, above)))
        if values[-1] <= noise(h) and determinant(0.99 * h) >= -noise(h):
            return Estimate(0.0, float(above))
    return Estimate(0.0, float(trials[-1]))


def lap_numbers(f: TwoLinkMap, count: int) -> list[int]:
    """The numbers of monotone pieces of f, f², …, whose growth rate is the entropy (Theorem 5.2).

    Parameters
    ----------
    f
        The map.
    count
        The last iterate, at most 1000.

    Returns
    -------
    list of int
        One count for each iterate, from the critical orbits.

    Examples
    --------
    >>> lap_numbers(TwoLinkMap("shannon", a=20, b=0.61), 5)
    [3, 9, 21, 41, 73]
    """
    count = require_count("The number of iterates", count, 1, 1000)
    successor = {-np.inf: -np.inf, np.inf: np.inf}
    for turn in f.critical_scores:
        successor |= dict(pairwise(trace(f.compiled, turn, count).tolist()))
    # The image of a lap ends on orbits of critical points, so few different images occur.
    images, laps, turns = Counter({(-np.inf, np.inf): 1}), [], f.critical_scores.tolist()
    for _ in range(count):
        previous, images = images, Counter()
        for (start, end), copies in previous.items():
            low, high = sorted((start, end))
            cuts = [start, *sorted((t for t in turns if low < t < high), reverse=end < start), end]
            for left, right in pairwise(cuts):
                images[successor[left], successor[right]] += copies
        laps.append(images.total())
    return laps


def _kneading_matrix(f: TwoLinkMap) -> Floats:
    """Power series coefficients, by turning point, lap and power, without the first lap."""
    turns = f.critical_scores
    matrix = np.zeros((turns.size, turns.size + 1, _TERMS))
    for i, turn in enumerate(turns):
        laps = np.searchsorted(turns, trace(f.compiled, turn, _TERMS - 1))
        laps[0] = i + 1  # just to the right of the turning point
        orientation = np.cumprod(1 - 2 * (laps % 2))  # F increases on the even laps
        matrix[i, laps[1:], np.arange(1, _TERMS)] = 2 * orientation[:-1]
        matrix[i, i : i + 2, 0] = -1, 1
    return np.ascontiguousarray(matrix[:, 1:])
