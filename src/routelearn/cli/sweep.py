"""The ``sweep`` and ``attractors`` commands."""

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
from routelearn.errors import InputError, require_extra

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
        typer.Option("--range", metavar="LO HI", help="Rates, or with --over demand its scales."),
    ],
    over: Annotated[str, typer.Option(metavar="rate|demand|both", help="What varies.")] = "rate",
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
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Simulate over a range of rates or demands, for a bifurcation diagram or a phase map."""
    rates, scales = _axes(over, span, demand_range, steps, rate)
    with source.reading():
        game = source.load()
        scheme = tolling.scheme(game)
    arguments = learning.arguments(tolls=scheme)
    check_figure(figure)
    if relative:
        found = rl.stability(game, **arguments)
        if found.critical_rate is None:
            raise InputError(f"--relative needs a critical rate. {found.reason}")
        rates = rates * found.critical_rate
    ids = {str(id_): id_ for id_ in game.network.link_ids}
    links = [ids.get(text, text) for text in link] if link else None
    with checkpoint_for(out, resume) as checkpoint, _cluster(scheduler) as client:
        arguments |= {"links": links, "client": client, "checkpoint": checkpoint}
        result = rl.sweep(game, rate=rates, demand_scale=scales, days=days, keep=keep, **arguments)
        if out:
            rl.save(result, out)
    if figure:
        rl.plots.save_figure(rl.plots.sweep_figure(result), figure)
    points = _points(result, over)
    text = "\n".join([game.summary(), "", *_stretches(points, over)])
    show(game_fields(game) | {"points": points}, text, as_json)


def attractors(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    starts: Annotated[int, typer.Option(metavar="N", help="The number of random starts.")] = 20,
    days: DayCount = 2000,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Run from many random starts, and group the runs by where they end."""
    with source.reading():
        game = source.load()
        scheme = tolling.scheme(game)
    arguments = learning.arguments(tolls=scheme)
    with _cluster(scheduler) as client:
        found = rl.attractors(game, rate=rate, starts=starts, days=days, client=client, **arguments)
    groups = [picked(group, "share outcome period lyapunov") for group in found]
    lines = [f"{group['share']:4.0%} of {starts} starts: {_label(group)}" for group in groups]
    text = "\n".join([game.summary(), "", *lines])
    show(game_fields(game) | {"attractors": groups}, text, as_json)


def _axes(
    over: str,
    span: tuple[float, float],
    demand_range: tuple[float, float] | None,
    steps: int,
    rate: float | None,
) -> tuple[Any, Any]:
    """The rates and the demand scales."""
    import numpy as np

    from routelearn.studies.sweep import require_points

    if over not in ("rate", "demand", "both"):
        raise InputError(f"--over is {over!r}; give rate, demand or both.")
    if (over == "demand") != (rate is not None):
        raise InputError(
            "--over demand needs --rate, and the others take their rates from --range."
        )
    if (over == "both") != (demand_range is not None):
        raise InputError("--over both and --demand-range go together.")
    require_points(steps)
    for low, high in filter(None, (span, demand_range)):
        if not 0 < low <= high < np.inf:
            raise InputError(f"The range is {low:g} to {high:g}; give 0 < LO ≤ HI.")
    values = np.linspace(*span, steps)
    if over == "demand":
        return np.array([rate]), values
    return values, np.linspace(*demand_range, steps) if demand_range else 1.0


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


def _points(result: "xr.Dataset", over: str) -> list[dict[str, Any]]:
    names = [str(name) for name in result.data_vars if name != "flow"]
    columns = zip(*(result[name].values.ravel().tolist() for name in names), strict=True)
    places = product(result.demand_scale.values.tolist(), result.rate.values.tolist())
    points = []
    for (scale, rate), values in zip(places, columns, strict=True):
        value = {"rate": rate, "demand": scale, "both": [rate, scale]}[over]
        point = {"value": value, "rate": rate, "demand_scale": scale}
        point |= dict(zip(names, values, strict=True))
        points.append(point | {name: point[name] or None for name in ("period", "reason")})
    return points


def _stretches(points: list[dict[str, Any]], over: str) -> list[str]:
    """A line for each stretch of neighbouring points with the same outcome."""
    along, fixed = ("demand_scale", "rate") if over == "demand" else ("rate", "demand_scale")
    lines = []
    for (where, label), stretch in groupby(points, lambda point: (point[fixed], _label(point))):
        first, *others = stretch
        line = f"{along.replace('_', ' ')} {first[along]:.4g}"
        line += f" to {others[-1][along]:.4g}" if others else ""
        line = f"demand scale {where:.4g}, {line}" if over == "both" else line
        lines.append(f"{line}: {label}" + (f" ({first['reason']})" if first["reason"] else ""))
    return lines


def _label(point: dict[str, Any]) -> str:
    return f"period {point['period']}" if point["period"] else str(point["outcome"])
