"""Sweeps over the parameters: bifurcation diagrams and the (a, b) plane."""

import time
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer, parse_regularizer
from routelearn.errors import InputError, require_count
from routelearn.numerics.arrays import Floats
from routelearn.runtime.interrupts import interruptible
from routelearn.twolink.ensemble import Ensemble
from routelearn.twolink.limits import require_a, require_feasible, require_share, require_steps
from routelearn.twolink.orbits import start_score
from routelearn.twolink.shape import inflections, turning_shares

NEAR_EQUILIBRIUM = "near b"
_NUDGE = 1e-6
_BOOKKEEPING = 12  # values held per orbit beside its kept shares


@interruptible()
def bifurcation_diagram(
    regularizer: str | Regularizer,
    b: float,
    a: ArrayLike,
    *,
    transient: int = 4000,
    keep: int = 200,
    averaged: int | None = None,
    starts: ArrayLike | None = None,
) -> xr.Dataset:
    """Where orbits settle, for each value of `a`.

    Parameters
    ----------
    regularizer, b
        As for `TwoLinkMap`.
    a
        The values to sweep, such as ``np.linspace(10, 190, 2000)``.
    transient, keep
        The numbers of steps that are dropped, and then kept.
    averaged
        The Lyapunov exponent is the mean over the kept steps and this many before them. The
        default is a quarter of the transient.
    starts
        Shares to start from. The default is every critical point (``"left"``, ``"right"``,
        ``"left 2"``, …) and a point ``"near b"``, since critical orbits can miss an attractor.

    Returns
    -------
    xarray.Dataset
        ``share`` by start, a and step, and ``lyapunov`` by start and a; NaN where that critical
        point does not exist. The attribute ``map_steps`` counts the steps by which orbits
        advanced in ``seconds``; ``computed_steps`` leaves out the skipped repeats of exact cycles.

    Examples
    --------
    >>> diagram = bifurcation_diagram("shannon", 0.61, np.linspace(5, 25, 5))
    >>> diagram.lyapunov.sel(start="left").round(1).values
    array([-1.7, -1.8, -1.1,  0.4, -0.8])
    """
    regularizer, b = parse_regularizer(regularizer), require_share("b", b)
    a = _values("a", a, require_a)
    transient, keep = require_steps("The transient", transient, 0), require_steps("keep", keep, 1)
    averaged = require_count(
        "averaged", transient // 4 if averaged is None else averaged, 0, transient
    )
    rows = 1 + 2 * inflections(regularizer).size if starts is None else np.size(starts)
    require_feasible(rows * a.size * (keep + _BOOKKEEPING), rows * a.size * (transient + keep))

    _warm_up(regularizer)
    began = time.perf_counter()
    if starts is None:
        scores = _default_starts(regularizer, b, a)
    else:
        shares = _values("The start", starts, lambda x: start_score(regularizer, x))
        scores = {str(x): np.full(a.size, regularizer.psi(x)) for x in shares}
    exists = ~np.isnan(list(scores.values()))
    # An orbit that does not exist rests at the equilibrium, where it costs next to nothing.
    orbits = Ensemble(regularizer, a * exists, b, np.where(exists, list(scores.values()), 0.0))
    orbits.advance(transient - averaged)
    orbits.advance(averaged, measure=True)
    kept = orbits.record(keep).T.reshape(*exists.shape, keep)
    kept[~exists] = np.nan
    exponents = np.where(exists, orbits.growth.reshape(exists.shape) / (averaged + keep), np.nan)
    seconds = time.perf_counter() - began
    return xr.Dataset(
        {"share": (("start", "a", "step"), kept), "lyapunov": (("start", "a"), exponents)},
        coords={"start": list(scores), "a": a, "step": np.arange(transient, transient + keep)},
        attrs={
            "regularizer": regularizer.spec,
            "b": b,
            "threshold": float(-2 * regularizer.psi(b, 1)),
            "map_steps": int(exists.sum()) * (transient + keep),
            "computed_steps": orbits.computed_steps,
            "seconds": seconds,
        },
    )


@interruptible()
def parameter_plane(
    regularizer: str | Regularizer,
    a: ArrayLike,
    b: ArrayLike,
    *,
    transient: int = 2000,
    averaged: int = 1000,
    longest_period: int = 32,
) -> xr.Dataset:
    """The period and Lyapunov exponent on a grid of `a` and `b`.

    Each orbit starts at the outermost left critical point, or near b where there is none, so
    where attractors coexist this shows one of them. The exponent is the mean over `averaged`
    steps after the `transient`.

    Returns
    -------
    xarray.Dataset
        ``lyapunov`` and ``period`` by b and a. The period is 0 if the orbit did not repeat
        within `longest_period` steps.

    Examples
    --------
    >>> parameter_plane("shannon", a=[5, 10, 20, 25], b=[0.61]).period.values
    array([[1, 2, 0, 3]])
    """
    regularizer = parse_regularizer(regularizer)
    a, b = _values("a", a, require_a), _values("b", b, lambda x: require_share("b", x))
    steps = require_steps("The transient", transient, 0) + require_steps("averaged", averaged, 1)
    steps += require_steps("The longest period", longest_period, 1)
    require_feasible(a.size * b.size * _BOOKKEEPING, a.size * b.size * steps)

    critical = np.fmin.reduce(turning_shares(regularizer, a))
    starts = np.where(np.isnan(critical), _near(b[:, None]), critical)
    orbits = Ensemble(regularizer, a, b[:, None], regularizer.psi(starts))
    orbits.advance(transient)
    orbits.advance(averaged, measure=True)
    periods = orbits.first_returns(longest_period, 1e-8, float(regularizer.psi(0.25)))
    return xr.Dataset(
        {
            "period": (("b", "a"), periods.reshape(starts.shape)),
            "lyapunov": (("b", "a"), orbits.growth.reshape(starts.shape) / averaged),
        },
        coords={"a": a, "b": b, "threshold": ("b", -2 * regularizer.psi(b, 1))},
        attrs={"regularizer": regularizer.spec},
    )


@lru_cache(maxsize=64)
def _warm_up(regularizer: Regularizer) -> None:
    """Load the kernels and tabulate Ψ, so that the reported time is that of the sweep."""
    turning_shares(regularizer, np.ones(1))
    orbits = Ensemble(regularizer, 1.0, 0.5, 0.0)
    orbits.advance(1)
    orbits.record(1)


def _default_starts(regularizer: Regularizer, b: float, a: Floats) -> dict[str, Floats]:
    scores: dict[str, Floats] = {}
    for rank, shares in enumerate(turning_shares(regularizer, a)):
        if not np.isnan(shares).all():
            suffix, score = f" {rank + 1}" if rank else "", regularizer.psi(shares)
            scores |= {f"left{suffix}": score, f"right{suffix}": -score}
    return scores | {NEAR_EQUILIBRIUM: np.full(a.size, regularizer.psi(_near(b)))}


def _near(b: Floats | float) -> Floats | float:
    return b * (1 - _NUDGE * (1 - b))


def _values(name: str, values: ArrayLike, require: Callable[[float], float]) -> Floats:
    array = np.atleast_1d(np.asarray(values, dtype=float))
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must be a number or a flat list of at least one number.")
    require(array.min())
    require(array.max())
    return array
