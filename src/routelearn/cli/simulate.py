"""The ``simulate`` command."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import routelearn as rl
from routelearn.cli.fields import class_lines, game_fields, picked, run_fields
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import DayCount, Rate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show
from routelearn.errors import InputError
from routelearn.numerics.digits import plain
from routelearn.runtime.atomic import require_writable

Out = Annotated[
    Path | None,
    typer.Option(metavar="F.nc", help="Store the result as NetCDF, with checkpoints on the way."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Finish an interrupted --out.")]
FigurePath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the result as .png, .svg or .pdf.")
]

_NEAR = 1e-4


def simulate(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    days: DayCount = 1000,
    flows: Annotated[
        Path | None, typer.Option(metavar="F.csv|F.gpkg", help="Write every day's link flows.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="F.html", help="Write a report of what the events do.")
    ] = None,
    losses: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write what the events cost each pair.")
    ] = None,
    keep: Annotated[
        int | None,
        typer.Option(metavar="N", help="Last days whose flows go in --out.", show_default="200"),
    ] = None,
    details: Annotated[
        bool,
        typer.Option(
            "--details",
            help="On a large network too: keep regret per pair, and compare with the equilibrium "
            "and the optimum.",
        ),
    ] = False,
    spectrum: Annotated[
        int, typer.Option(metavar="K", help="Estimate the K leading Lyapunov exponents.")
    ] = 1,
    shares: Annotated[
        bool, typer.Option("--shares", help="Keep each population's shares in --out too.")
    ] = False,
    out: Out = None,
    resume: Resume = False,
    figure: FigurePath = None,
    draw: Annotated[
        Literal["run", "phase", "simplex", "shares"], typer.Option(help="What --figure shows.")
    ] = "run",
    as_json: AsJson = False,
) -> None:
    """Let the travellers learn, and say what it comes to."""
    from routelearn.io.counts import write_daily_flows
    from routelearn.io.links import require_own_files
    from routelearn.io.pairs import write_pairs
    from routelearn.runtime.atomic import require_writable
    from routelearn.simulation.simulate import is_small

    with source.reading():
        game, events = source.load_with_events()
        scheme = tolling.scheme(game)
    if details and events["changes"]:
        raise InputError("--details compares with one equilibrium, and events have several.")
    if (report or losses) and not events["changes"]:
        raise InputError("--report and --losses are about events. Give --changes that have days.")
    require_own_files(game, flows, report, losses)
    if report:
        require_writable(report, ".html", ".htm")
    if losses:
        require_writable(losses, ".csv")
    details = details or (is_small(game) and not events["changes"])
    arguments = learning.arguments(tolls=scheme, regret_by_pair=details or None, spectrum=spectrum)
    arguments |= events | {"shares": shares or draw in ("simplex", "shares")}
    check_figure(figure)
    if draw != "run" and not figure:
        raise InputError("--draw says what --figure shows; give that too.")
    if draw == "simplex":
        from routelearn.plots.portraits import three_routes

        three_routes(rl.Model.with_events(game, **learning.arguments()))
    with ExitStack() as outputs:
        checkpoint = outputs.enter_context(checkpoint_for(out, resume))
        write = outputs.enter_context(write_daily_flows(game, flows)) if flows else None
        # A stream of days would be lost with the process, so a run that can resume keeps them.
        streams = write is not None and out is None
        arguments |= {"keep": "all"} if flows and out else {"keep": keep}
        run = rl.simulate(
            game,
            rate=rate,
            days=days,
            checkpoint=checkpoint,
            on_day=write if streams else None,
            **arguments,
        )
        if out:
            rl.save(run, out)
        if write and not streams:
            for day, flow in enumerate(run.flows):
                write(day, flow)
    if figure:
        rl.plots.save_figure(getattr(rl.plots, f"{draw}_figure")(run), figure)
    if report:
        rl.write_disruption(run, report)
    if losses and run.disruption:
        if not (columns := run.disruption.losses):
            raise InputError(f"There are no losses to write. {run.disruption.reason}")
        names = [name for name in columns if name != "user_class" or game.class_names[0]]
        write_pairs(losses, names, zip(*(columns[name].tolist() for name in names), strict=True))
    fields = game_fields(game) | run_fields(run) | _comparisons(run, details)
    schedule = rl.Schedule.of(learning.schedule)
    fields["no_regret_schedule"] = None if schedule.constant else schedule.no_regret
    if run.disruption:
        fields |= _disruption_fields(run.disruption)
    if spectrum > 1:
        fields |= picked(run, "lyapunov_spectrum lyapunov_spectrum_error kaplan_yorke_dimension")
    show(fields, f"{game.summary()}\n\n{_text(run, fields)}", as_json)


def checkpoint_for(out: Path | None, resume: bool) -> AbstractContextManager[Any]:
    """The checkpoint that goes with --out, if that is given."""
    if resume and not out:
        raise InputError("--resume finishes the file named by --out; give that too.")
    return rl.Checkpoint(out, resume) if out else nullcontext()


def check_figure(path: Path | None) -> None:
    """Refuse a figure that could not be saved, before the work is done."""
    if path:
        from routelearn.plots.style import FIGURE_SUFFIXES

        require_writable(path, *FIGURE_SUFFIXES)


def _comparisons(run: "rl.Run", wanted: bool) -> dict[str, float | None]:
    has_potential = wanted and run.model.tolled.costs.separable
    has_optimum = wanted and run.game.travel_costs.monotone
    return {
        "potential_gap": run.potential_gap()[-1] if has_potential else None,
        "density_near_equilibrium": run.density_within(_NEAR) if has_potential else None,
        "cost_against_optimum": run.cost_against_optimum() if has_optimum else None,
    }


def _disruption_fields(found: "rl.Disruption") -> dict[str, Any]:
    of_periods = (
        "first_day last_day changes outcome period relative_gap mean_total_cost peak_total_cost "
        "peak_day baseline_total_cost rest_total_cost settling_days dropped_trips"
    )
    return picked(
        found,
        "rest_total_cost peak_day peak_total_cost extra_cost overshoot overshoot_day "
        "recovery_days link_recovery_days slowest_link dropped_trips reason",
    ) | {
        "periods": [picked(period, of_periods) for period in found.periods],
        "pairs": [pair._asdict() for pair in found.pairs],
        "populations": [population._asdict() for population in found.populations],
    }


def _text(run: "rl.Run", fields: dict[str, Any]) -> str:
    from routelearn.game.labels import route_set_label

    unit = run.game.cost_unit
    lines = [
        f"After {run.days:,} days at rate {run.rate:.4g} per {unit}: {run.verdict()}.",
        f"Route set: {route_set_label(run.route_set)}.",
        f"Relative gap on the last day: {run.relative_gap:.2e}"
        + (f" ({run.gap_within_routes:.2e} within the listed routes)." if run.routes else "."),
        *class_lines(run.classes, unit),
    ]
    if run.disruption:
        lines += run.disruption.sentences(unit)
    if run.regret is not None:
        bound = "" if run.regret_bound is None else f" (bound {run.regret_bound:.3g})"
        lines.append(f"Discounted regret: {run.regret:.3g} {unit}s a day{bound}.")
    if fields["no_regret_schedule"] is not None:
        meets = "meets" if fields["no_regret_schedule"] else "does not meet"
        lines.append(f"The schedule {meets} the conditions of the convergence theorems.")
    if fields["cost_against_optimum"] is not None:
        lines.append(
            f"Total travel cost in the second half: {fields['cost_against_optimum']:.5g} times "
            "the optimum's."
        )
    if fields["density_near_equilibrium"] is not None:
        lines.append(
            f"Days with the potential within {_NEAR:g} of its minimum: "
            f"{fields['density_near_equilibrium']:.1%}, weighted by rate."
        )
    if "lyapunov_spectrum" in fields:
        dimension = run.kaplan_yorke_dimension
        exponents = (f"{x.value:.4f} ± {x.error:.4f}" if x else "none" for x in run.exponents)
        lines.append(
            f"Lyapunov exponents per day: {', '.join(exponents)}."
            + ("" if dimension is None else f" Kaplan-Yorke dimension: {dimension:.3g}.")
        )
    if run.peak_toll:
        lines.append(
            f"Largest toll: {run.peak_toll:.3g} {unit}s, and {run.max_toll:.3g} on the last day. "
            f"Net revenue: {plain(run.revenue, 6)} {unit}s."
        )
    return "\n".join(lines)
