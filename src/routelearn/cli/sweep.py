"""The ``sweep`` and ``attractors`` commands."""

import math
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby, product
from typing import TYPE_CHECKING, Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import DayCount, KnownRate, Rate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show
from routelearn.cli.simulate import FigurePath, Out, Resume, check_figure, checkpoint_for
from routelearn.errors import InputError, TargetMissed, require_extra
from routelearn.numerics.digits import plain

if TYPE_CHECKING:
    import xarray as xr

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
]


def sweep(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    span: Annotated[
        tuple[float, float],
        typer.Option(
            "--range", metavar="LO HI", help="The rates, or the values of what --over names."
        ),
    ],
    over: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="What varies: rate, demand, both, or any other number, such as habit, noise, "
            "share (of the first population), toll-cap or capacity:LINK (a factor).",
        ),
    ] = "rate",
    steps: Annotated[int, typer.Option(metavar="N", help="Points along each range.")] = 50,
    demand_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LO HI", help="The demand scales, with --over both."),
    ] = None,
    relative: Annotated[
        bool, typer.Option("--relative", help="Rates are multiples of the critical rate.")
    ] = False,
    rate: KnownRate = None,
    days: DayCount = 2000,
    keep: Annotated[int, typer.Option(metavar="N", help="Last days whose flows are kept.")] = 64,
    link: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A link to keep.", show_default="the 3 most unstable"),
    ] = None,
    out: Out = None,
    resume: Resume = False,
    figure: FigurePath = None,
    cycle: Annotated[
        list[int] | None,
        typer.Option(metavar="P", help="Draw the cycle of this period too, dashed where unstable."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Simulate over a range of any parameter, for a bifurcation diagram or a phase map."""
    from routelearn.game.labels import link_id_of, route_set_label

    rates, along, values = _axes(over, span, demand_range, steps, rate)
    with source.reading():
        game, events = source.load_with_events()
        arguments = learning.arguments(tolls=tolling.scheme(game))
    check_figure(figure)
    if cycle and not (figure and over == "rate"):
        raise InputError("--cycle goes with --figure, in a sweep over the rate.")
    model, arguments = rl.Model(game, **arguments), arguments | events
    if relative:
        found = rl.stability(model)
        if not found.critical_rate:
            raise InputError(f"--relative needs a critical rate. {found.reason}")
        rates = rates * found.critical_rate
    links = [link_id_of(game.network, text) for text in link] if link else None
    with checkpoint_for(out, resume) as checkpoint, _cluster(scheduler) as client:
        arguments |= {"links": links, "client": client, "checkpoint": checkpoint}
        arguments |= {along: values} if along == "demand_scale" else {"over": {along: values}}
        result = rl.sweep(game, rate=rates, days=days, keep=keep, **arguments)
        if out:
            rl.save(result, out)
    if figure:
        cycles = [found for period in cycle or () for found in _branches(model, result, period)]
        rl.plots.save_figure(rl.plots.sweep_figure(result, cycles=cycles), figure)
    name = "rate" if over in ("rate", "both") else along.partition(":")[0]
    points = _points(result, name, over == "both")
    fields, lines = {"points": points}, _stretches(points, name, over == "both")
    fields["route_set"] = result.route_set
    lines += [_after_events(point, name) for point in points if events["changes"]]
    lines.append(f"Route set: {route_set_label(result.route_set)}.")
    if name != "rate":
        fields["critical_values"], more = _critical(model, rates[0], along, values)
        lines += more
    show(game_fields(game) | fields, "\n".join([game.summary(), "", *lines]), as_json)


def attractors(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    starts: Annotated[int, typer.Option(metavar="N", help="The number of random starts.")] = 20,
    days: DayCount = 2000,
    figure: FigurePath = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Run from many random starts, and group the runs by where they end."""
    game, scheme = tolling.with_game(source)
    arguments = learning.arguments(tolls=scheme)
    check_figure(figure)
    with _cluster(scheduler) as client:
        found = rl.attractors(game, rate=rate, starts=starts, days=days, client=client, **arguments)
    if figure:
        rl.plots.save_figure(rl.plots.basins_figure(found), figure)
    groups = [picked(group, "share outcome period lyapunov starts") for group in found]
    lines = [f"{group['share']:4.0%} of {starts} starts: {_label(group)}" for group in groups]
    text = "\n".join([game.summary(), "", *lines])
    show(game_fields(game) | {"attractors": groups}, text, as_json)


def _branches(model: "rl.Model", sweep: "xr.Dataset", period: int) -> "list[rl.Orbit]":
    """The cycle of that `period`, both ways from a rate at which the `sweep` has it, if any."""
    rates = sweep.rate.values
    seen = rates[:1] if period == 1 else rates[sweep.period.values.ravel() == period]
    rate = float(seen[len(seen) // 2] if len(seen) else rates[-1])
    return [rl.orbit(model, rate=rate, period=period, to=end) for end in (rates[0], rates[-1])]


def _axes(
    over: str,
    span: tuple[float, float],
    demand_range: tuple[float, float] | None,
    steps: int,
    rate: float | None,
) -> tuple[Any, str, Any]:
    """The rates, and the name and the values of the other parameter."""
    import numpy as np

    from routelearn.dynamics.parameters import parameter_name
    from routelearn.studies.batches import require_points

    of_rates = over in ("rate", "both")
    along = "demand_scale" if of_rates else parameter_name(over)
    if of_rates == (rate is not None):
        raise InputError(
            "--over rate and both take their rates from --range; the others need --rate."
        )
    if (over == "both") != (demand_range is not None):
        raise InputError("--over both and --demand-range go together.")
    require_points(steps)
    for low, high in filter(None, (span, demand_range)):
        may_be_zero = along != "demand_scale"
        if not (0 <= low <= high < np.inf and (low or may_be_zero)):
            raise InputError(
                f"The range is {low:g} to {high:g}; give 0 {'≤' if may_be_zero else '<'} LO ≤ HI."
            )
    values = np.linspace(*span, steps)
    if not of_rates:
        return np.array([rate]), along, values
    return values, along, np.linspace(*demand_range, steps) if demand_range else 1.0


def _critical(model: "rl.Model", rate: float, along: str, values: Any) -> tuple[Any, list[str]]:
    """The critical values among these `values`, or None if that is undecided, and in words."""
    if values[0] == values[-1]:
        return [], []
    try:
        found = rl.critical_values(model, rate=rate, parameter=along, values=values)
    except (TargetMissed, InputError) as error:
        return None, [f"The critical values are undecided. {error}"]
    kind, _, link = along.partition(":")
    words = (
        f"{'a factor on ' * (kind in ('capacity', 'time'))}link {link}'s {kind} of"
        if link
        else kind.replace("_", " ")
    )
    return found, [f"The rate {rate:.4g} is critical at {words} {value:.6g}." for value in found]


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    require_extra("distributed", "cluster")
    import distributed

    try:
        return distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with: dask scheduler"
        ) from error


def _points(result: "xr.Dataset", along: str, both: bool) -> list[dict[str, Any]]:
    names, axes = [str(name) for name in result.data_vars if name != "flow"], result.outcome.dims
    columns = zip(*(result[name].values.ravel().tolist() for name in names), strict=True)
    points = []
    for place, values in zip(
        product(*(result[axis].values.tolist() for axis in axes)), columns, strict=True
    ):
        point: dict[Any, Any] = dict(zip((*axes, *names), (*place, *values), strict=True))
        value = [point["rate"], point["demand_scale"]] if both else point[along]
        points.append(
            {"value": value} | point | {name: point[name] or None for name in ("period", "reason")}
        )
    return points


def _stretches(points: list[dict[str, Any]], along: str, both: bool) -> list[str]:
    """A line for each stretch of neighbouring points with the same outcome."""
    lines = []
    for (where, label), stretch in groupby(
        points, lambda point: (both * point["demand_scale"], _label(point))
    ):
        first, *others = stretch
        line = f"{along.replace('_', ' ')} {first[along]:.4g}"
        line += f" to {others[-1][along]:.4g}" if others else ""
        line = f"demand scale {where:.4g}, {line}" if both else line
        lines.append(f"{line}: {label}" + (f" ({first['reason']})" if first["reason"] else ""))
    return lines


def _after_events(point: dict[str, Any], along: str) -> str:
    cost, days = point["extra_cost"], point["recovery_days"]
    figures = "no figures" if math.isnan(cost) else f"extra cost {plain(cost)}"
    figures += "" if math.isnan(days) else f", recovery in {days:.0f} days"
    return f"{along.replace('_', ' ')} {point[along]:.4g}: {figures}"


def _label(point: dict[str, Any]) -> str:
    return f"period {point['period']}" if point["period"] else str(point["outcome"])
