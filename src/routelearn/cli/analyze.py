"""The ``analyze``, ``equilibrium`` and ``stability`` commands."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import (
    class_columns,
    class_lines,
    equilibrium_fields,
    game_fields,
    picked,
    run_fields,
    stability_fields,
)
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.outputs import EquilibriumOutputs
from routelearn.cli.rule_options import DayCount, KnownRate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show
from routelearn.cli.simulate import check_figure
from routelearn.errors import InputError

_OF_BEST_LINKS = "link_id from_node to_node critical_rate_elasticity total_cost_elasticity"


def analyze(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: KnownRate = None,
    days: DayCount = 1000,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The report's folder.", show_default="NETWORK-report"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Will this network settle? Print a verdict and write a report."""
    from routelearn.io.links import check_links_path

    game, scheme = tolling.with_game(source)
    folder = out or Path(re.sub(r"[^\w.-]+", "-", game.name).strip(".-") + "-report")
    table, report = folder / "link-results.csv", folder / "report.html"
    arguments = learning.arguments(tolls=scheme)
    check_links_path(game, table)
    analysis = rl.analyze(game, rate=rate, days=days, **arguments)
    rl.write_report(analysis, report)
    found, weights = analysis.equilibrium, analysis.stability.weights
    weight = 0 * found.flow if weights is None else weights
    rl.write_links(
        game, table, flow=found.flow, cost=found.cost, weight=weight, **class_columns(found)
    )
    fields = game_fields(game) | {
        "equilibrium": equilibrium_fields(found),
        "stability": stability_fields(analysis.stability),
        "runs": [run_fields(run) | {"swing": _swing(analysis.swing(run))} for run in analysis.runs],
        "logit": _logit(analysis.logit),
        "best_links": [picked(link, _OF_BEST_LINKS) for link in analysis.best_links],
        "report": report,
    }
    show(fields, f"{game.summary()}\n\n{analysis.verdict()}\n\nReport: {report}", as_json)


def _swing(swing: "rl.Swing | None") -> dict[str, Any] | None:
    return swing and swing._asdict() | {"links": [link._asdict() for link in swing.links]}


def _logit(found: "rl.LogitThreshold | None") -> dict[str, Any] | None:
    return found and picked(found.rule, "smoothing habit") | picked(found, "critical_scale reason")


def equilibrium(
    source: NetworkOptions,
    outputs: EquilibriumOutputs,
    gap: Annotated[
        float | None,
        typer.Option(metavar="G", help="The gap to reach.", show_default="1e-12; logit 1e-10"),
    ] = None,
    logit: Annotated[
        float | None, typer.Option(metavar="THETA", help="The logit equilibrium at this scale.")
    ] = None,
    objective: Annotated[
        str, typer.Option(metavar="user|system", help="The equilibrium, or the optimum.")
    ] = "user",
    as_json: AsJson = False,
) -> None:
    """Solve for the user equilibrium or the system optimum."""
    from routelearn.game.labels import route_set_label

    if objective not in ("user", "system"):
        raise InputError(f"The objective is {objective!r}; give user or system.")
    if logit is not None and objective != "user":
        raise InputError("--logit gives an equilibrium, so it does not go with --objective system.")
    game = source.load()
    outputs.check(game, logit is not None)
    accuracy = () if gap is None else (gap,)
    if logit is not None:
        found, name = rl.logit_equilibrium(game, logit, *accuracy), "Logit equilibrium"
    elif objective == "user":
        found, name = rl.user_equilibrium(game, *accuracy), "User equilibrium"
    else:
        found, name = rl.system_optimum(game, *accuracy), "System optimum"
    solved = game if objective == "user" else game.marginal()
    fields, more = outputs.write(game, found, solved, gap, logit)
    text = (
        f"{game.summary()}\n\n{name} "
        f"at relative gap {found.relative_gap:.2g}, in {found.solve_seconds:.2g} s.\n"
        f"Total travel cost: {found.total_cost:,.12g} trip-{game.cost_unit}s."
    )
    text += f" Potential: {found.potential:,.12g}." * game.costs.separable
    text = "\n".join([text, *class_lines(found.classes, game.cost_unit)])
    if logit is not None:
        text += f"\nRoute set: {route_set_label(found.route_set)}."
        fields["route_set"] = found.route_set
    show(game_fields(game) | equilibrium_fields(found) | fields, text + more, as_json)


def stability(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: KnownRate = None,
    figure: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="For --rule logit at --rate: draw the smoothing and habit at which it settles.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the critical learning rate, and the links that oscillate first."""
    from routelearn.game.labels import route_set_label

    game, scheme = tolling.with_game(source)
    arguments = learning.arguments(tolls=scheme)
    rule = arguments.pop("rule")
    if figure:
        check_figure(figure)
        if rate is None or not isinstance(rule, rl.Logit):
            raise InputError("--figure needs --rule logit, its --rate, and no --population.")
        region = rl.logit_region(game, rate, **arguments)
        rl.plots.save_figure(rl.plots.region_figure(region, rule), figure)
    found = rl.stability(game, rule, rate=rate, **arguments)
    lines = [game.summary(), "", *found.sentences(game.cost_unit)]
    if found.route_set:
        lines.append(f"Route set: {route_set_label(found.route_set)}.")
    show(game_fields(game) | stability_fields(found), "\n".join(lines), as_json)
