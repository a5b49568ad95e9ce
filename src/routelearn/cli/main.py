"""The ``routelearn`` command."""

from typing import Annotated

import typer

from routelearn.cli import sumo, twolink
from routelearn.cli.analyze import analyze, equilibrium, stability
from routelearn.cli.explore import explore
from routelearn.cli.fetch import fetch
from routelearn.cli.fit import fit, fit_choices
from routelearn.cli.fluctuations import fluctuations
from routelearn.cli.groups import Command, command
from routelearn.cli.orbits import orbit, prove, verify
from routelearn.cli.shell import prepare_process
from routelearn.cli.simulate import simulate
from routelearn.cli.sweep import attractors, sweep
from routelearn.cli.tolls import tolls
from routelearn.cli.whatif import compare, sensitivity

app = typer.Typer(
    help="Learning in routing games: will traffic settle, oscillate or turn chaotic?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for body in (
    analyze,
    equilibrium,
    stability,
    fluctuations,
    simulate,
    compare,
    sensitivity,
    sweep,
    attractors,
    orbit,
    prove,
    verify,
    tolls,
    fit,
    fit_choices,
    explore,
    fetch,
):
    app.command(cls=Command)(command(body))
app.add_typer(sumo.app, name="sumo")
app.add_typer(twolink.app, name="twolink")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("routelearn", version("routelearn"))
        raise typer.Exit


@app.callback()
def _before(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Name the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line as a process of its own."""
    prepare_process()
    app(prog_name="routelearn")
