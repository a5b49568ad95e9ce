"""The ``compare`` and ``sensitivity`` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import KnownRate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show
from routelearn.cli.simulate import FigurePath, check_figure
from routelearn.errors import InputError
from routelearn.runtime.atomic import require_writable

_MOST_LISTED, _MOST_SHOWN = 100, 10


def compare(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="The scenario, as another network.")
    ] = None,
    rate: KnownRate = None,
    flows: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write both flows per link, as .csv, .gpkg or .geojson."),
    ] = None,
    figure: FigurePath = None,
    report: Annotated[
        Path | None, typer.Option("--report", "--out", metavar="F.html", help="Write a report.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare a scenario with its base: another network, --changes, or those changes to that."""
    from routelearn.io.links import check_table_path, write_link_table

    if other is None and source.changes is None:
        raise InputError("Give the scenario: --changes FILE, another network, or both.")
    with source.reading():
        base = replace(source, changes=None).load()
        scenario = base if other is None else replace(source, network=other, changes=None).load()
        if source.changes:
            changes = rl.read_changes(scenario, source.changes)
            scenario = scenario.with_changes(changes, source.drop_unreachable)
        arguments = learning.arguments(tolls=tolling.scheme(base))
    check_figure(figure)
    if flows:
        check_table_path(scenario.network, flows, scenario.name)
    if report:
        require_writable(report, ".html", ".htm")
    found = rl.compare(base, scenario, rate=rate, **arguments)
    if flows:
        write_link_table(found.network, flows, found.columns)
    if figure:
        rl.plots.save_figure(rl.plots.comparison_figure(found), figure)
    if report:
        rl.write_comparison(found, report)
    fields = {
        "base": _side_fields(found.base),
        "scenario": _side_fields(found.scenario),
        "links": [link._asdict() for link in found.links(_MOST_LISTED)],
        "losers": [pair._asdict() for pair in found.losers],
        "winners": [pair._asdict() for pair in found.winners],
        "route_set": found.scenario.equilibrium.route_set,
        "rate": found.rate,
        "report": report,
    }
    lines = [base.summary(), "", *found.scenario_lines(), "", *found.sentences()]
    lines += [f"\nReport: {report}"] if report else []
    show(game_fields(base) | fields, "\n".join(lines), as_json)


def sensitivity(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: KnownRate = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="F.csv", help="Write all links, as .csv, .gpkg or .geojson."),
    ] = None,
    figure: FigurePath = None,
    as_json: AsJson = False,
) -> None:
    """Find the links whose capacity matters most, to the critical rate and to total cost."""
    from routelearn.io.links import check_table_path

    game, scheme = tolling.with_game(source)
    check_figure(figure)
    if out:
        check_table_path(game.network, out, game.name)
    found = rl.sensitivity(game, rate=rate, **learning.arguments(tolls=scheme))
    if out:
        rl.write_links(game, out, **picked(found, " ".join(rl.LinkElasticity._fields[3:])))
    if figure:
        rl.plots.save_figure(rl.plots.sensitivity_figure(found), figure)
    fields = picked(found, "critical_rate total_cost rate route_set reason") | {
        "links": [link._asdict() for link in found.links(_MOST_LISTED)],
        "steadying": [
            widening.link._asdict() | {"change": widening.change} for widening in found.steadying()
        ],
        "cheapening": [
            widening.link._asdict() | {"change": widening.change} for widening in found.cheapening()
        ],
        "braess_links": [link._asdict() for link in found.braess_links()],
    }
    show(game_fields(game) | fields, f"{game.summary()}\n\n{_text(found)}", as_json)


def _side_fields(side: "rl.Side") -> dict[str, Any]:
    figures = {"trips": side.game.demand.total, "relative_gap": side.equilibrium.relative_gap}
    figures |= picked(side.equilibrium, "route_set")
    return picked(side, "total_cost critical_rate") | figures | game_fields(side.game)


def _text(found: "rl.Sensitivity") -> str:
    import pandas as pd

    table = pd.DataFrame([link[:5] for link in found.links(_MOST_SHOWN)])
    table.columns = ["link", "from", "to", "critical rate", "total cost"]
    lines = [
        "Elasticities to capacity, which hold while the same routes stay in use:",
        table.to_string(index=False, float_format="{:+.4f}".format, na_rep="none"),
        *([found.reason] if found.reason else []),
        *found.sentences(),
    ]
    if unsettling := int((found.critical_rate_elasticity < 0).sum()):
        lines.append(
            f"On {unsettling:,} of {len(found.braess):,} links the critical rate's is negative."
        )
    braess = found.braess_links()
    named = ", ".join(
        f"{link.from_node} → {link.to_node} (link {link.link_id})" for link in braess[:5]
    )
    more = f" and {len(braess) - 5:,} more" if len(braess) > 5 else ""
    lines.append(
        f"Braess links, where a wider or faster road raises total cost: {named or 'none'}{more}."
    )
    return "\n".join(lines)
