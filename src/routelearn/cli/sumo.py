"""The ``sumo`` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import picked
from routelearn.cli.groups import Command, command
from routelearn.cli.rule_options import RuleOptions
from routelearn.cli.shell import AsJson, show
from routelearn.errors import InputError

app = typer.Typer(help="Make SUMO's routes settle, or see why they do not.", no_args_is_help=True)


@app.command(cls=Command)
@command
def assign(
    net: Annotated[Path, typer.Argument(metavar="NET", help="A network, or a .sumocfg.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for routes and report.")],
    learning: RuleOptions,
    trips: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TRIPS]... [-- SUMO'S OPTIONS]", help="Trips, flows or vehicles."),
    ] = None,
    days: Annotated[int, typer.Option(metavar="N", help="The number of simulations.")] = 30,
    meso: Annotated[bool, typer.Option("--meso", help="Use the mesoscopic model.")] = False,
    rate: Annotated[
        float | None, typer.Option(metavar="R", help="Per second.", show_default="automatic")
    ] = None,
    resume: Annotated[bool, typer.Option(help="Go on from the days that are in --out.")] = True,
    as_json: AsJson = False,
) -> None:
    """Let SUMO's vehicles learn their routes. The rule is projection, unless you name another."""
    if not (learning.rule or learning.regularizer):
        has_scores = learning.memory_loss or learning.optimism
        learning = replace(learning, rule="hedge" if has_scores else "projection")
    for name in ("routes", "start", "noise", "demand_noise", "travellers", "gap"):
        if getattr(learning, name) != getattr(RuleOptions, name):
            raise InputError(f"--{name.replace('_', '-')} has no effect in SUMO. Leave it out.")
    given, words = learning.arguments(), trips or []
    cut = next((n for n, word in enumerate(words) if word.startswith("-")), len(words))
    found = rl.sumo.assign(
        net,
        [name for word in words[:cut] for name in word.split(",")],
        out=out,
        days=days,
        meso=meso,
        rate=rate,
        options=words[cut:],
        resume=resume,
        **{name: given[name] for name in ("rule", "schedule", "seed")},
    )
    fields = picked(found, "gaps mean_trip_times mean_waits teleported never_entered never_arrived")
    fields |= picked(found, "routes day report vehicles unchanged") | _fields(found.diagnosis)
    show(fields, f"{found}\nRoutes: {found.routes}\nReport: {found.report}", as_json)


@app.command(cls=Command)
@command
def diagnose(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where duaIterate.py ran.")],
    as_json: AsJson = False,
) -> None:
    """Say whether iterations have settled, where they swing, and what to change."""
    found = rl.sumo.diagnose(folder)
    show(_fields(found) | picked(found, "gap within_day advice command"), repr(found), as_json)


def _fields(found: Any) -> dict[str, Any]:
    edges = [edge._asdict() for edge in found.edges]
    return picked(found, "outcome period iterations changing") | {"edges": edges}
