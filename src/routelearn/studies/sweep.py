"""Many runs over a range of rates, of demands, or of any other parameter."""

import math
import threading
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.parameters import parameter_name, varied
from routelearn.errors import InputError, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Floats, Ints
from routelearn.runtime.executors import Failure, results
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.runtime.state import Arrays, CheckpointStore, Stateful
from routelearn.simulation.datasets import labelled, link_coordinates, provenance
from routelearn.simulation.outcome import STORED_OUTCOMES
from routelearn.simulation.run import Run
from routelearn.simulation.runner import MOST_DAYS, Plan, require_days, run_together
from routelearn.simulation.simulate import plan_for
from routelearn.studies.batches import require_points, spread_for, unstable_links, width_for

if TYPE_CHECKING:
    import xarray as xr

_TO_DO, _FAILED = -1, STORED_OUTCOMES.index("failed")
_FIGURES = {
    "period": ("period, or 0", "day"),
    "lyapunov": ("Lyapunov exponent", "1/day"),
    "lyapunov_error": ("standard error of the exponent", "1/day"),
    "relative_gap": ("relative gap on the last day", "1"),
    "cost_ratio": ("mean total travel cost over that at rest", "1"),
    "critical_rate": ("predicted critical rate", "1/{unit}"),
    "regret": ("discounted regret per day", "{unit}"),
}
_OF_EVENTS = {
    "extra_cost": ("extra cost of the events", "trip {unit}"),
    "recovery_days": ("days until the flows have recovered", "day"),
}


def sweep(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: ArrayLike,
    demand_scale: ArrayLike = 1.0,
    over: Mapping[str, ArrayLike] | None = None,
    days: int = 2000,
    keep: int = 64,
    links: Sequence[Hashable] | None = None,
    client: Any = None,
    checkpoint: CheckpointStore | None = None,
    **options: Unpack[Options],
) -> "xr.Dataset":
    """Simulate at every combination of `rate`, `demand_scale` and any further parameters.

    Parameters
    ----------
    game, rule, days
        As for `simulate`.
    rate, demand_scale
        Each a number or a list.
    over
        Lists for further parameters, by name: any number that a rule has, such as "habit" or one of
        your own; "noise", "demand_noise", "travellers" or "seed"; the first population's "share" or
        "relative_rate"; "toll_cap" and the like; or a change to a link, such as "capacity:LINK".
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
        Over the dimensions of `over`, ``demand_scale`` and ``rate``: ``outcome``, ``period``,
        ``lyapunov``, ``lyapunov_error``, ``relative_gap``, ``cost_ratio`` (mean total cost over
        that at rest), ``critical_rate``, ``regret`` and ``flow``; and with events, ``extra_cost``
        and ``recovery_days``. A point that fails has the outcome "failed", with its ``reason``. If
        all fail, the first one's error is raised.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.sweep(rl.load("two-links"), rate=[7, 10], days=500).outcome.values.tolist()
    [['converged', 'periodic']]
    """
    model = Model.with_events(game, rule, **options)
    axes = {
        parameter_name(name): np.ravel(values).astype(float)
        for name, values in (over or {}).items()
    }
    if "demand_scale" in axes:
        raise InputError("Give the demand's factors as demand_scale=, and not in over=.")
    for name in axes.keys() & {
        *_FIGURES,
        *_OF_EVENTS,
        "rate",
        "outcome",
        "reason",
        "flow",
        "day",
        "link",
    }:
        raise InputError(f"A sweep has a {name} of its own. Give that setting another name.")
    axes |= {
        "demand_scale": _axis("demand scale", demand_scale),
        "rate": _axis("learning rate", rate),
    }
    chosen = None if links is None else model.game.network.find_links(links)
    return sweep_over(
        linearised(model, None), axes, days, keep, chosen, "equilibrium", client, checkpoint
    )


@interruptible()
def sweep_over(
    linear: Linearisation,
    axes: dict[str, Floats],
    days: int,
    keep: int,
    links: Ints | None,
    start: str,
    client: Any = None,
    checkpoint: CheckpointStore | None = None,
) -> "xr.Dataset":
    """`sweep`, from a solver that is already there. The last of the `axes` is the rate."""
    model, points = linear.model, require_points(math.prod(map(len, axes.values())))
    keep = min(require_count("keep", keep, 1, MOST_DAYS), require_days(days))
    kept = points * keep * (3 if links is None else len(links))
    require_within_limit("kept flows", kept, "Keep fewer days or links.")
    for name, values in list(axes.items())[:-1]:
        for value in {values.min(), values.max()}:
            varied(model, name, value)
    links = unstable_links(linear, 3) if links is None else links
    settings = model.settings(start) | {"days": days, "keep": keep, "links": links}
    source, table = (
        provenance(model.game, settings | axes),
        _Table(points, keep, len(links), len(_labels(model))),
    )
    if checkpoint:
        checkpoint.begin(source, table)
    job = _Batches(linear, axes, plan_for(model, days, keep, links, start))
    to_do, failures, done = table.to_do(), {}, 0
    tasks = np.unique(job.batch_of(np.flatnonzero(to_do))).tolist()
    try:
        with closing(results(job, tasks, client, spread_for(model))) as finished:
            for batch, found in finished:
                for index, point in enumerate(job.points(batch)):
                    result = found if isinstance(found, Failure) else found[index]
                    if to_do[point] and isinstance(result, Failure):
                        table.outcome[point], failures[point] = _FAILED, result
                    elif to_do[point]:
                        table.figures[point], table.flow[point], table.outcome[point] = result
                    done += int(to_do[point])
                report_progress("Sweep", done, int(to_do.sum()))
                if checkpoint and len(failures) < done:
                    checkpoint.offer(table.state)
    finally:
        if checkpoint and not table.to_do().all():
            checkpoint.offer(table.state, urgent=True)
    # An error inside a rule is a fault of its code, and no property of a point.
    for failure in [
        failure for failure in failures.values() if failure.trace or len(failures) == points
    ][:1]:
        raise (failure if failure.trace else failures[0]).as_error()
    return _dataset(job, table.state(), failures, source)


class _Table(Stateful):
    """The results so far, by point."""

    def __init__(self, points: int, keep: int, links: int, figures: int) -> None:
        self.outcome = np.full(points, _TO_DO, np.int8)
        self.figures = np.full((points, figures), np.nan)
        self.flow = np.full((points, keep, links), np.nan)

    def to_do(self) -> np.ndarray:
        return np.isin(self.outcome, (_TO_DO, _FAILED))

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"outcome": self.outcome, "figures": self.figures, "flow": self.flow}


class _Batches:
    """The job that runs one batch of neighbouring rates."""

    def __init__(self, linear: Linearisation, axes: dict[str, Floats], plan: Plan) -> None:
        self.linear, self.axes, self.plan, self._rates = linear, axes, plan, axes["rate"]
        corners = [
            varied(linear.model, name, values.max()) for name, values in list(axes.items())[:-1]
        ]
        self._width = min(width_for(corner, plan.start, len(self._rates)) for corner in corners)
        self._per_line = -(-len(self._rates) // self._width)
        # Batches come in order, so each thread's latest model is the one worth keeping.
        self._latest = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.linear.model, self.axes, self.plan)

    def batch_of(self, points: Ints) -> Ints:
        line, place = np.divmod(points, len(self._rates))
        return line * self._per_line + place // self._width

    def points(self, batch: int) -> range:
        line, place = divmod(batch, self._per_line)
        first, count = place * self._width, len(self._rates)
        return range(line * count + first, line * count + min(first + self._width, count))

    def __call__(self, batch: int) -> list[Any]:
        linear = self._solver(batch // self._per_line)
        rates = [self._rates[point % len(self._rates)] for point in self.points(batch)]
        width = min(self._width, width_for(linear.model, self.plan.start, len(self._rates)))
        runs = [
            run
            for first in range(0, len(rates), width)
            for run in run_together(linear.rests, rates[first : first + width], self.plan, width)
        ]
        return [_figures(linear, run) if isinstance(run, Run) else Failure.of(run) for run in runs]

    def _solver(self, line: int) -> Linearisation:
        if getattr(self._latest, "line", None) != line:
            *outer, _ = self.axes.items()
            model, places = (
                self.linear.model,
                np.unravel_index(line, [len(values) for _, values in outer]),
            )
            for (name, values), place in zip(outer, places, strict=True):
                model = varied(model, name, values[place])
            solver = self.linear if model is self.linear.model else linearised(model, None)
            self._latest.line, self._latest.solver = line, solver
        return self._latest.solver


def _rebuilt(model: Model, axes: dict[str, Floats], plan: Plan) -> _Batches:
    return _Batches(linearised(model, None), axes, plan)


def _figures(linear: Linearisation, run: Run) -> tuple[list[float], Floats, int]:
    critical, events = linear.tuned_for(run.rate).threshold.critical_rate, run.disruption
    at_rest = (
        events.periods[-1].rest_total_cost
        if events
        else linear.cost_at_rest(run.rate, run.rest_flow)
    )
    cost_ratio = run.late_total_cost / (at_rest or 1.0)
    figures = [run.period or 0, run.lyapunov, run.lyapunov_error, run.relative_gap, cost_ratio]
    figures += [critical, run.regret, *(getattr(events, name) for name in _OF_EVENTS if events)]
    return (
        [np.nan if x is None else x for x in figures],
        run.flows,
        STORED_OUTCOMES.index(run.outcome),
    )


def _labels(model: Model) -> dict[str, tuple[str, str]]:
    return _FIGURES | _OF_EVENTS if model.changes else _FIGURES


def _axis(name: str, values: ArrayLike) -> Floats:
    axis = np.array(values, dtype=np.float64).ravel()
    for value in axis[~(np.isfinite(axis) & (axis > 0))][:1]:
        require_positive(f"A {name}", value)
    return axis


def _dataset(
    job: _Batches, table: Arrays, failures: dict[int, Failure], source: dict[str, str]
) -> "xr.Dataset":
    import xarray as xr

    game, plan = job.linear.model.game, job.plan
    kinds = [name.partition(":")[0] for name in job.axes]
    # Further capacities are capacity_2 and so on, since a link's id may be no name in a file.
    grid = tuple(
        f"{kind}_{kinds[:index].count(kind) + 1}" if kind in kinds[:index] else kind
        for index, kind in enumerate(kinds)
    )
    shape, unit = [len(values) for values in job.axes.values()], game.cost_unit
    figures = dict(
        zip(
            labels := _labels(job.linear.model), table["figures"].T.reshape(-1, *shape), strict=True
        )
    )
    figures["period"] = np.nan_to_num(figures["period"]).astype(np.int32)
    reason = np.full(len(table["outcome"]), "", object)
    reason[list(failures)] = [failure.reason for failure in failures.values()]
    variables = {
        "outcome": (grid, np.array(STORED_OUTCOMES, object)[table["outcome"]].reshape(shape)),
        "reason": (grid, reason.reshape(shape), labelled("why the point failed")),
        **{
            name: (grid, figures[name], labelled(label, units.format(unit=unit)))
            for name, (label, units) in labels.items()
        },
        "flow": (
            (*grid, "day", "link"),
            table["flow"].reshape(*shape, plan.keep, -1),
            labelled("link flow", "trip"),
        ),
    }
    axis_labels = {
        "rate": labelled("learning rate", f"1/{unit}"),
        "demand_scale": labelled("factor on all trips"),
    }
    coordinates = link_coordinates(game, plan.links) | {
        "day": np.arange(plan.days - plan.keep, plan.days)
    }
    for dimension, (name, values) in zip(grid, job.axes.items(), strict=True):
        kind, _, link = name.partition(":")
        of_link = f"{'factor on the ' * (kind in ('capacity', 'time'))}{kind} of link {link}"
        label = labelled(of_link if link else name.replace("_", " "))
        coordinates[dimension] = dimension, values, axis_labels.get(name, label)
    route_set = job.linear.model.choice_sets.description
    return xr.Dataset(variables, coordinates, source | {"kind": "sweep", "route_set": route_set})
