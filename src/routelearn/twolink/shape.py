"""The shape of the map for any a: where its slope is extreme, and where it turns.

F'(y) = 1 - m - a·g'(x)/|Ψ'(x)|, so F turns where the level log(|Ψ'|/g') equals log(a/(1 - m)).
Shares are written x = 1/(1 + e^z), in which the level is almost linear towards both ends.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer
from routelearn.numerics.arrays import Floats, frozen
from routelearn.twolink.costs import Costs, from_nearer_end
from routelearn.twolink.curves import Sides
from routelearn.twolink.limits import SMALLEST_SHARE

_SHARES = np.concatenate(
    [
        np.geomspace(SMALLEST_SHARE, 1e-30, 200, endpoint=False),
        np.geomspace(1e-30, 0.01, 4000, endpoint=False),
        np.linspace(0.01, 0.5, 8000, endpoint=False),
    ]
)
_HALF_GRID = np.log1p((1 - 2 * _SHARES) / _SHARES)
_GRID = np.concatenate([-_HALF_GRID, _HALF_GRID[::-1]])
# No a reaches a level this far above the least, and there the costs' slope may be mere rounding.
_LEVEL_RANGE = np.log(1e30)
_NEWTON_STEPS = 60


@lru_cache(maxsize=64)
def score_scale(regularizer: Regularizer) -> float:
    """A typical size of a score, against which differences of scores are judged."""
    return float(regularizer.psi(0.25))


def bend_scores(regularizer: Regularizer, costs: Costs) -> Floats:
    """The scores between which F' is monotone, ascending."""
    return _shape(regularizer, costs.slopes).bend_scores


def monotone_limit(regularizer: Regularizer, costs: Costs) -> float:
    """min(|Ψ'|/g'): up to 1 - m times this a the map is a homeomorphism."""
    stretches = _shape(regularizer, costs.slopes).stretches
    return float(np.exp(min((level[0] for _, level in stretches), default=np.inf)))


def has_negative_third_derivative(regularizer: Regularizer) -> bool:
    """Whether Ψ''' < 0 on a fine grid, which is the hypothesis of Theorem 6.2."""
    values = regularizer.psi(np.append(_SHARES[_SHARES >= 1e-30], 0.5), 3)
    return bool(np.all(values[np.isfinite(values)] < 0))


def turning_scores(
    regularizer: Regularizer, costs: Costs, a: ArrayLike, retained: ArrayLike
) -> Floats:
    """The scores where F' = 0 with `retained` = 1 - m: a row for each stretch between bends.

    The rows ascend, and hold NaN for parameters without a turn on that stretch.
    """
    shape = _shape(regularizer, costs.slopes)
    with np.errstate(divide="ignore"):
        target = np.log(np.divide(a, retained))
    rows = np.full((len(shape.stretches), *target.shape), np.nan)
    for row, (z, level) in enumerate(shape.stretches):
        if costs.slopes[0] == costs.slopes[1] and 2 * row >= len(rows):
            rows[row] = -rows[-1 - row]
        elif (exists := (level[0] < target) & (target < level[-1])).any():
            wanted = target[exists]
            cell = np.searchsorted(level, wanted).clip(1, level.size - 1)
            roots = shape.polish(wanted, np.interp(wanted, level, z), z[cell - 1], z[cell])
            rows[row, ...][exists] = shape.score(roots)
    return rows


class _Shape:
    """The bends, and between them grids of z with their levels, ascending in the latter."""

    def __init__(self, regularizer: Regularizer, slopes: Sides) -> None:
        self._regularizer, self._slopes = regularizer, slopes
        level, slope = self._level(_GRID)
        known = np.isfinite(level) & np.isfinite(slope) & (slope != 0)
        known &= level < level[known].min(initial=np.inf) + _LEVEL_RANGE
        z, level, rises = _GRID[known], level[known], slope[known] > 0
        changes = np.flatnonzero(rises[1:] != rises[:-1])
        bends = self._bends(z[changes], z[changes + 1])
        self.bend_scores = frozen(self.score(bends))
        z = np.insert(z, changes + 1, bends)
        level = np.insert(level, changes + 1, np.nan_to_num(self._level(bends)[0], nan=700))
        cuts = [0, *(changes + 1 + np.arange(changes.size)), z.size - 1] if z.size else []
        parts = [(z[low : high + 1], level[low : high + 1]) for low, high in pairwise(cuts)]
        self.stretches = [(u, v) if v[0] < v[-1] else (u[::-1], v[::-1]) for u, v in parts]

    def score(self, z: Floats) -> Floats:
        return np.sign(z) * self._regularizer.psi(1 / (1 + np.exp(np.abs(z))))

    def polish(self, target: Floats, z: Floats, below: Floats, above: Floats) -> Floats:
        """Newton's method inside brackets whose ends have levels `below` and `above` the target."""
        for _ in range(_NEWTON_STEPS):
            level, slope = self._level(z)
            below, above = np.where(level < target, z, below), np.where(level < target, above, z)
            with np.errstate(all="ignore"):
                change = (target - level) / slope
                inside = (z + change - below) * (z + change - above) <= 0
            z = np.where(inside, z + change, (below + above) / 2)
            if np.all(np.where(inside, np.abs(change) < 1e-9, np.abs(above - below) < 1e-13)):
                break
        return z

    def _bends(self, low: Floats, high: Floats) -> Floats:
        if np.array_equal(low, -high) and self._slopes[0] == self._slopes[1]:
            return np.zeros(low.size)
        from scipy.optimize.elementwise import find_root

        # Where g' touches 0 the level has a pole, at which its slope changes sign all the same.
        return find_root(lambda z: np.arctan(np.nan_to_num(self._level(z)[1])), (low, high)).x

    def _level(self, z: Floats) -> tuple[Floats, Floats]:
        """The level, and its derivative in z."""
        small = 1 / (1 + np.exp(np.abs(z)))
        first, second = (self._regularizer.psi(small, order) for order in (1, 2))
        rise, bend = (from_nearer_end(self._slopes, small, z < 0, order) for order in (0, 1))
        with np.errstate(all="ignore"):
            slope = (bend / rise - second / first) * small * (1 - small) * np.sign(z)
            return np.log(-first / rise), slope


_shape = lru_cache(maxsize=64)(_Shape)
