"""The shape of Ψ, and the turning points of the map that follow from it for any a."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from routelearn.choice import Regularizer
from routelearn.numerics.arrays import Floats, frozen

_SHARES = np.concatenate(
    [np.geomspace(1e-30, 0.01, 4000, endpoint=False), np.linspace(0.01, 0.5, 8000, endpoint=False)]
)
_NEWTON_STEPS = 60


@lru_cache(maxsize=64)
def inflections(regularizer: Regularizer) -> Floats:
    """The shares in (0, ½] at which Ψ'' changes sign, ascending. The last one is ½."""
    sign = np.sign(regularizer.psi(_SHARES, 2))
    known = np.abs(sign) == 1
    x, sign = _SHARES[known], sign[known]
    changes = np.flatnonzero(sign[1:] != sign[:-1])
    if not changes.size:
        return frozen(np.array([0.5]))
    from scipy.optimize.elementwise import find_root

    roots = find_root(lambda x: regularizer.psi(x, 2), (x[changes], x[changes + 1])).x
    return frozen(np.append(roots, 0.5))


def monotone_limit(regularizer: Regularizer) -> float:
    """min(-Ψ'): up to this a the map is a homeomorphism."""
    return float(-regularizer.psi(inflections(regularizer), 1).max())


def has_negative_third_derivative(regularizer: Regularizer) -> bool:
    """Whether Ψ''' < 0 on a fine grid, which is the hypothesis of Theorem 6.2."""
    values = regularizer.psi(np.append(_SHARES, 0.5), 3)
    return bool(np.all(values[np.isfinite(values)] < 0))


def turning_shares(regularizer: Regularizer, a: Floats) -> Floats:
    """The roots of Ψ'(x) + a in (0, ½), one row for each stretch on which Ψ' is monotone.

    The rows ascend in x, and hold NaN for a value of `a` without a root on that stretch.
    """
    rows = []
    for x, level in _stretches(regularizer):
        # On logarithmic scales -Ψ' is almost linear between neighbours of the grid.
        target = np.log(a)
        cell = np.searchsorted(level, target).clip(1, level.size - 1)
        exists = (level[0] < target) & (target < level[-1])
        guess = np.exp(np.interp(target, level, np.log(x)))
        row = np.full(a.shape, np.nan)
        cell = cell[exists]
        row[exists] = _polish(regularizer, a[exists], guess[exists], x[cell - 1], x[cell])
        rows.append(row)
    return np.array(rows)


@lru_cache(maxsize=64)
def _stretches(regularizer: Regularizer) -> list[tuple[Floats, Floats]]:
    """For each monotone stretch, a grid of shares and log(-Ψ') on it, ascending in the latter."""
    stretches = []
    for low, high in pairwise([1e-31, *inflections(regularizer)]):
        x = np.concatenate([[low], _SHARES[(low < _SHARES) & (high > _SHARES)], [high]])
        level = np.log(-regularizer.psi(x, 1))
        x, level = x[np.isfinite(level)], level[np.isfinite(level)]
        stretches.append((x, level) if level[0] < level[-1] else (x[::-1], level[::-1]))
    return stretches


def _polish(regularizer: Regularizer, a: Floats, x: Floats, flat: Floats, steep: Floats) -> Floats:
    """Newton's method inside brackets whose ends have -Ψ' below a (`flat`) and above it."""
    for _ in range(_NEWTON_STEPS):
        residual = regularizer.psi(x, 1) + a
        flat, steep = np.where(residual > 0, x, flat), np.where(residual > 0, steep, x)
        with np.errstate(all="ignore"):
            proposal = x - residual / regularizer.psi(x, 2)
            inside = (proposal - flat) * (proposal - steep) <= 0
        x = np.where(inside, proposal, (flat + steep) / 2)
        if np.all(np.abs(residual) < 1e-13 * a):
            break
    return x
