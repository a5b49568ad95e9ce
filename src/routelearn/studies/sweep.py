"""Many runs over a range of rates, of demands, or both."""

from collections.abc import Hashable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.equilibrium.solve import user_equilibrium
from routelearn.errors import require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.linear.stability import find_threshold
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.executors import Failure, results
from routelearn.runtime.progress import report_progress
from routelearn.simulation.datasets import labelled, link_coordinates, provenance
from routelearn.simulation.keeper import Arrays, Keeper
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.simulate import MOST_DAYS, play, require_days

if TYPE_CHECKING:
    import xarray as xr

MOST_POINTS = 1_000_000

_OUTCOMES = (*Outcome, "failed")
_TO_DO, _FAILED = -1, len(_OUTCOMES) - 1
_FIGURES = ("period", "lyapunov", "lyapunov_error", "relative_gap", "cost_ratio", "critical_rate")
# Above this many origins × links a run keeps the cores busy itself, and a copy per core is big.
_THREADED_RUNS = 5_000_000


def sweep(
    game: RoutingGame,
    rule: Learners = None,
    *,
    rate: ArrayLike,
    demand_scale: ArrayLike = 1.0,
    days: int = 2000,
    keep: int = 64,
    links: Sequence[Hashable] | None = None,
    client: Any = None,
    checkpoint: Keeper | None = None,
    **options: Unpack[Options],
) -> "xr.Dataset":
    """Simulate at every combination of `rate` and `demand_scale`, each a number or a list.

    Parameters
    ----------
    keep, links
        Keep the flows of the last `keep` days on these links; by default the 3 most unstable.
    client
        A Dask client, to run on its cluster rather than on the local cores.
    checkpoint
        A `Checkpoint`, to store finished points as they come and to resume from.
    **options
        See `Options`. The start is "equilibrium" by default.

    Returns
    -------
    xarray.Dataset
        Over the dimensions ``demand_scale`` and ``rate``: ``outcome``, ``period``, ``lyapunov``,
        ``lyapunov_error``, ``relative_gap``, ``cost_ratio`` (mean total cost over the
        equilibrium's), ``critical_rate`` and ``flow``. A point that fails has the outcome
        "failed", with its ``reason``. If all fail, the first one's error is raised.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.sweep(rl.load("two-links"), rate=[7, 10], days=500).outcome.values.tolist()
    [['converged', 'periodic']]
    """
    model = Model.of(game, rule, "equilibrium", **options)
    chosen = None if links is None else game.network.find_links(links)
    return sweep_model(model, rate, demand_scale, days, keep, chosen, client, checkpoint)


def sweep_model(
    model: Model,
    rate: ArrayLike,
    demand_scale: ArrayLike,
    days: int,
    keep: int,
    links: Ints | None = None,
    client: Any = None,
    checkpoint: Keeper | None = None,
) -> "xr.Dataset":
    """`sweep`, for a model that is already built."""
    require_days(days)
    rates, scales = _axis("learning rate", rate), _axis("demand scale", demand_scale)
    points = len(rates) * len(scales)
    require_points(points)
    keep = min(require_count("keep", keep, 1, MOST_DAYS), days)
    require_within_limit(
        "kept flows",
        points * keep * (3 if links is None else len(links)),
        "Keep fewer days or links.",
    )
    links = telling_links(model, 3) if links is None else links
    settings = model.settings() | {"days": days, "keep": keep, "links": links}
    source = provenance(model.game, settings | {"rate": rates, "demand_scale": scales})
    stored = checkpoint.begin(source) if checkpoint else None
    state = stored or {
        "outcome": np.full(points, _TO_DO, np.int8),
        "figures": np.full((points, len(_FIGURES)), np.nan),
        "flow": np.full((points, keep, len(links)), np.nan),
    }
    to_do = np.flatnonzero(np.isin(state["outcome"], (_TO_DO, _FAILED))).tolist()
    job, failures = _Points(model, rates, scales, days, keep, links), {}
    try:
        with closing(results(job, to_do, client, suits_processes(model.game))) as finished:
            for done, (point, result) in enumerate(finished, start=1):
                if isinstance(result, Failure):
                    state["outcome"][point], failures[point] = _FAILED, result
                else:
                    state["figures"][point], state["flow"][point], state["outcome"][point] = result
                report_progress("Sweep", done, len(to_do))
                if checkpoint and len(failures) < done:
                    checkpoint.offer(lambda: state)
    finally:
        if checkpoint and not np.isin(state["outcome"], (_TO_DO, _FAILED)).all():
            checkpoint.offer(lambda: state, urgent=True)
    if len(failures) == points:
        raise failures[0].as_error()
    reasons = {point: failure.reason for point, failure in failures.items()}
    return _dataset(job, state, reasons, source)


def require_points(points: int) -> None:
    """Refuse a sweep with no points or too many."""
    require_count("The number of points", points, 1, MOST_POINTS)


def suits_processes(game: RoutingGame) -> bool:
    """Whether runs on this game are best spread over processes, rather than each over threads."""
    return game.work <= _THREADED_RUNS


def telling_links(model: Model, count: int, weights: Floats | None = None) -> Ints:
    """The heaviest links by `weights`, else by Hedge's first mode, else by flow × slope."""
    if weights is None:
        weights = find_threshold(model.as_hedge()).weights
    if weights is None:
        flow = user_equilibrium(model.tolled).flow
        weights = flow * model.tolled.costs.with_slope(flow)[1]
    return np.argsort(-weights, kind="stable")[:count]


class _Points:
    """The job that runs one point of a sweep."""

    def __init__(
        self, model: Model, rates: Floats, scales: Floats, days: int, keep: int, links: Ints
    ) -> None:
        self.model, self.rates, self.scales = model, rates, scales
        self.days, self.keep, self.links = days, keep, links
        # Points come in order of demand, so one scaled model at a time is worth keeping.
        self._latest = 1.0, model

    def __call__(self, point: int) -> tuple[list[float], Floats, int]:
        scale, rate = self.scales[point // len(self.rates)], self.rates[point % len(self.rates)]
        latest, model = self._latest
        if scale != latest:
            model = self.model.with_demand_scale(scale)
            self._latest = scale, model
        run = play(model, rate, self.days, keep=self.keep, links=self.links, checks=1)
        cost_ratio = run.late_total_cost / (user_equilibrium(model.tolled).total_cost or 1.0)
        figures = [run.period or 0, run.lyapunov, run.lyapunov_error, run.relative_gap, cost_ratio]
        figures.append(find_threshold(model, rate).critical_rate)
        return (
            [np.nan if x is None else x for x in figures],
            run.flows,
            _OUTCOMES.index(run.outcome),
        )


def _axis(name: str, values: ArrayLike) -> Floats:
    axis = np.array(values, dtype=np.float64).ravel()
    for value in axis[~(np.isfinite(axis) & (axis > 0))][:1]:
        require_positive(f"A {name}", value)
    return axis


def _dataset(
    job: _Points, state: Arrays, reasons: dict[int, str], source: dict[str, str]
) -> "xr.Dataset":
    import xarray as xr

    game, grid = job.model.game, ("demand_scale", "rate")
    shape, per_cost = (len(job.scales), len(job.rates)), f"1/{game.cost_unit}"
    period, *figures = state["figures"].T.reshape(-1, *shape)
    labels = [
        labelled("Lyapunov exponent", "1/day"),
        labelled("standard error of the exponent", "1/day"),
        labelled("relative gap on the last day"),
        labelled("mean total travel cost over the equilibrium's"),
        labelled("predicted critical rate", per_cost),
    ]
    reason = np.full(period.size, "", object)
    reason[list(reasons)] = list(reasons.values())
    flow = state["flow"].reshape(*shape, job.keep, -1)
    variables = {
        "outcome": (
            grid,
            np.array([str(o) for o in _OUTCOMES], object)[state["outcome"]].reshape(shape),
        ),
        "reason": (grid, reason.reshape(shape), labelled("why the point failed")),
        "period": (grid, np.nan_to_num(period).astype(np.int32), labelled("period, or 0", "day")),
        **{name: (grid, *rest) for name, *rest in zip(_FIGURES[1:], figures, labels, strict=True)},
        "flow": ((*grid, "day", "link"), flow, labelled("link flow", "trip")),
    }
    coordinates = link_coordinates(game, job.links) | {
        "rate": ("rate", job.rates, labelled("learning rate", per_cost)),
        "demand_scale": ("demand_scale", job.scales, labelled("factor on all trips")),
        "day": np.arange(job.days - job.keep, job.days),
    }
    return xr.Dataset(variables, coordinates, source | {"kind": "sweep"})
