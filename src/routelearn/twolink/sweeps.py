"""Sweeps over the parameters: bifurcation diagrams over one, and planes over two."""

import math
import time
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer
from routelearn.errors import InputError, require_count
from routelearn.numerics.arrays import Floats
from routelearn.twolink.costs import Cost
from routelearn.twolink.grid import Grid
from routelearn.twolink.limits import require_feasible, require_steps
from routelearn.twolink.orbits import start_score
from routelearn.twolink.rest import flip_at, unstable_ranges
from routelearn.twolink.shape import bend_scores, score_scale

NEAR_EQUILIBRIUM = "near b"
_BOOKKEEPING = 20  # values held per orbit beside its kept shares


def bifurcation_diagram(
    regularizer: str | Regularizer,
    b: ArrayLike | None = None,
    a: ArrayLike | None = None,
    *,
    cost1: Cost | None = None,
    cost2: Cost | None = None,
    memory_loss: ArrayLike = 0.0,
    q: ArrayLike | None = None,
    transient: int = 4000,
    keep: int = 200,
    averaged: int | None = None,
    starts: ArrayLike | None = None,
) -> xr.Dataset:
    """Where orbits settle as one parameter varies: the one that is given as a list.

    Parameters
    ----------
    regularizer, cost1, cost2
        As for `TwoLinkMap`.
    a, b, memory_loss
        As for `TwoLinkMap`, or the values to sweep, such as ``np.linspace(10, 190, 2000)``.
    q
        The order, or the orders to sweep, of the regularizer ``"tsallis"`` or ``"renyi"``.
    transient, keep
        The numbers of steps that are dropped, and then kept.
    averaged
        Means are over the kept steps and this many before them. The default is a quarter of the
        transient.
    starts
        Shares to start from. The default is every critical point (``"left"``, ``"right"``,
        ``"left 2"``, …) and a point beside the rest point (``"near b"``), since critical orbits
        can miss an attractor.

    Returns
    -------
    xarray.Dataset
        ``share`` by start, parameter and step. By start and parameter, the means ``lyapunov``,
        ``social_cost``, ``cost_against_optimum`` and ``regret``. All are NaN where that critical
        point does not exist. By parameter, ``rest_point`` and ``rest_multiplier``. The attribute
        ``map_steps`` counts the steps by which orbits advanced in ``seconds``;
        ``computed_steps`` leaves out the skipped repeats of exact cycles.

    Notes
    -----
    The `regret` is the social cost, less the mean cost of the link that is cheaper on average.
    Shannon and the log-barrier have a closed-form Ψ⁻¹, and costs up to degree 4 are evaluated
    directly. Any other formula gets a table of polynomials that is about as accurate as its own
    rounding, so it needs no compiling. A step with a table takes about ten times as long, and each
    q needs its own.

    Examples
    --------
    >>> diagram = bifurcation_diagram("shannon", 0.61, np.linspace(5, 25, 5))
    >>> diagram.lyapunov.sel(start="left").round(1).values
    array([-1.7, -1.8, -1.1,  0.4, -0.8])
    >>> forgetful = bifurcation_diagram("shannon", 0.61, 40, memory_loss=[0.1, 0.9])
    >>> (forgetful.lyapunov.max("start") > 0).values
    array([ True, False])
    """
    grid = Grid.of(regularizer, cost1, cost2, 1, a=a, b=b, memory_loss=memory_loss, q=q)
    transient, keep = require_steps("The transient", transient, 0), require_steps("keep", keep, 1)
    averaged = require_count(
        "averaged", transient // 4 if averaged is None else averaged, 0, transient
    )
    shares = None if starts is None else np.atleast_1d(np.asarray(starts, dtype=float))
    if shares is not None and (shares.ndim > 1 or not shares.size):
        raise InputError("The starts must be a number or a flat list of at least one number.")
    rows = 2 + bend_scores(grid.regularizer, grid.costs).size if shares is None else shares.size
    count = rows * grid.shape[0]
    require_feasible(count * (keep + _BOOKKEEPING), count * (transient + keep))
    return grid.for_each_q(regularizer, partial(_diagram, shares, transient, keep, averaged))


def parameter_plane(
    regularizer: str | Regularizer,
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    cost1: Cost | None = None,
    cost2: Cost | None = None,
    memory_loss: ArrayLike = 0.0,
    q: ArrayLike | None = None,
    transient: int = 2000,
    averaged: int = 1000,
    longest_period: int = 32,
) -> xr.Dataset:
    """The period, exponent, cost and regret as two parameters vary: those given as lists.

    Each orbit starts at the outermost left critical point, or beside the rest point where there
    is none, so where attractors coexist this shows one of them.

    Parameters
    ----------
    regularizer, a, b, cost1, cost2, memory_loss, q
        As for `bifurcation_diagram`.
    transient, averaged
        The numbers of steps that are dropped, and then averaged over.
    longest_period
        The number of further steps in which an orbit may repeat.

    Returns
    -------
    xarray.Dataset
        By both parameters: ``period``, which is 0 if the orbit did not repeat, ``lyapunov``,
        ``social_cost``, ``cost_against_optimum``, ``regret``, ``rest_point`` and
        ``rest_multiplier``. The (a, b) plane without memory loss also has ``threshold`` by b.

    Examples
    --------
    >>> parameter_plane("shannon", a=[5, 10, 20, 25], b=[0.61]).period.values
    array([[1, 2, 0, 3]])
    """
    grid = Grid.of(regularizer, cost1, cost2, 2, a=a, b=b, memory_loss=memory_loss, q=q)
    steps = require_steps("The transient", transient, 0) + require_steps("averaged", averaged, 1)
    steps += require_steps("The longest period", longest_period, 1)
    require_feasible(math.prod(grid.shape) * _BOOKKEEPING, math.prod(grid.shape) * steps)
    return grid.for_each_q(regularizer, partial(_plane, transient, averaged, longest_period))


def _diagram(
    shares: Floats | None, transient: int, keep: int, averaged: int, grid: Grid
) -> xr.Dataset:
    if shares is None:
        named = _default_starts(grid)
    else:
        named = {str(x): np.asarray(start_score(grid.regularizer, x)) for x in shares}
    starts = np.array([np.broadcast_to(scores, grid.shape) for scores in named.values()])
    orbits, missing = grid.orbits(starts), np.isnan(starts)
    orbits.load_kernels()
    began = time.perf_counter()
    orbits.advance(transient - averaged)
    orbits.advance(averaged, measure=True)
    kept = orbits.record(keep).T.reshape(*starts.shape, keep)
    kept[missing] = np.nan
    means = grid.means(orbits, starts, averaged + keep)
    attrs = {
        "map_steps": int((~missing).sum()) * (transient + keep),
        "computed_steps": orbits.computed_steps,
        "seconds": time.perf_counter() - began,
    }
    if grid.dims == ("a",):
        ranges = unstable_ranges(grid.regularizer, grid.costs, float(grid.values["memory_loss"]))
        attrs["threshold"] = ranges[0][0] if ranges else np.inf
    dims = ("start", *grid.dims)
    variables = {"share": ((*dims, "step"), kept)} | {n: (dims, v) for n, v in means.items()}
    coords = {"start": list(named), "step": np.arange(transient, transient + keep)}
    return grid.dataset(variables, coords, attrs)


def _plane(transient: int, averaged: int, longest_period: int, grid: Grid) -> xr.Dataset:
    critical = np.fmax.reduce(grid.turning_scores(), initial=np.nan)
    starts = np.where(np.isnan(critical), grid.near_rest(), critical)
    orbits = grid.orbits(starts)
    orbits.advance(transient)
    orbits.advance(averaged, measure=True)
    returns = orbits.first_returns(longest_period, 1e-8, score_scale(grid.regularizer))
    # Where a link is abandoned the share comes to rest, although its score never does.
    periods = np.where(np.isinf(grid.rest[0]), 1, returns.reshape(starts.shape))
    results = {"period": periods} | grid.means(orbits, starts, averaged)
    coords = {}
    if grid.dims == ("b", "a") and not grid.values["memory_loss"]:
        coords["threshold"] = "b", flip_at(grid.regularizer, grid.costs, grid.values["b"])
    return grid.dataset({name: (grid.dims, v) for name, v in results.items()}, coords, {})


def _default_starts(grid: Grid) -> dict[str, Floats]:
    turns = grid.turning_scores()
    starts: dict[str, Floats] = {}
    for rank in range(-(-len(turns) // 2)):
        suffix = f" {rank + 1}" if rank else ""
        starts |= {f"left{suffix}": turns[-1 - rank], f"right{suffix}": turns[rank]}
    present = {name: scores for name, scores in starts.items() if not np.isnan(scores).all()}
    return present | {NEAR_EQUILIBRIUM: grid.near_rest()}
