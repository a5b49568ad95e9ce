"""The ``tolls`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked, run_fields
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import DayCount, KnownRate, RuleOptions, TollCap, TollLinks
from routelearn.cli.shell import AsJson, show
from routelearn.cli.simulate import FigurePath, check_figure
from routelearn.numerics.digits import plain


def tolls(
    source: NetworkOptions,
    learning: RuleOptions,
    rate: KnownRate = None,
    days: DayCount = 2000,
    fixed: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Your own tolls, as link_id,toll.")
    ] = None,
    toll_links: TollLinks = None,
    toll_cap: TollCap = None,
    out: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write the tolls per link.")
    ] = None,
    figure: FigurePath = None,
    as_json: AsJson = False,
) -> None:
    """Compare toll schemes: total travel cost, critical rate and revenue."""
    from routelearn.io.links import check_links_path

    with source.reading():
        game = source.load()
        given = rl.read_tolls(game, fixed) if fixed else None
    check_figure(figure)
    if out:
        check_links_path(game, out)
    found = rl.compare_tolls(
        game,
        rate=rate,
        days=days,
        fixed=given,
        links=toll_links,
        cap=toll_cap,
        **learning.arguments(),
    )
    if out:
        stabilizing = found.schemes.get("stabilizing", found.schemes["none"]).gain
        optimal = {"toll": found.schemes["optimal"].tolls} if "optimal" in found.schemes else {}
        rl.write_links(game, out, **optimal, stabilizing_gain=stabilizing)
    if figure:
        rl.plots.save_figure(rl.plots.tolls_figure(found), figure)
    schemes = {
        name: picked(scheme, "critical_rate total_cost price_of_anarchy revenue")
        | {"max_toll": abs(scheme.tolls).max(), "run": scheme.run and run_fields(scheme.run)}
        for name, scheme in found.schemes.items()
    }
    fields = picked(found, "price_of_anarchy rate route_set refused") | {"schemes": schemes}
    show(game_fields(game) | fields, f"{game.summary()}\n\n{_table(found, schemes)}", as_json)


def _table(found: "rl.TollComparison", schemes: dict[str, dict[str, Any]]) -> str:
    import pandas as pd

    from routelearn.game.labels import route_set_label

    unit, rows, has_optimum = found.game.cost_unit, {}, "optimal" in schemes
    for name, scheme in schemes.items():
        critical, run = scheme["critical_rate"], scheme["run"]
        rows[name] = {
            "total cost": plain(scheme["total_cost"]),
            "× optimum": f"{scheme['price_of_anarchy']:.4f}" if has_optimum else "unknown",
            "critical rate": f"{critical:.4g}" if critical else "none",
            "revenue/day": plain(scheme["revenue"]),
        }
        if run:
            rows[name] |= {"outcome": run["outcome"], "peak toll": plain(run["peak_toll"], 3)}
            rows[name]["run's revenue"] = plain(run["revenue"], 3)
    lines = [
        *[f"Price of anarchy: {found.price_of_anarchy:.5g}."] * has_optimum,
        pd.DataFrame.from_dict(rows, orient="index").to_string(),
        f"Costs and revenue are in {unit}s where the travellers rest. Costs omit tolls.",
        f"Route set: {route_set_label(found.route_set)}.",
        *dict.fromkeys(found.refused.values()),
    ]
    if found.rate:
        rate = f"{found.rate:.4g} per {unit}"
        lines.append(f"The rest points and the stabilising tolls are for the rate {rate}.")
    return "\n".join(lines)
