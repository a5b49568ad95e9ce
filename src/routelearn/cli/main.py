"""The ``routelearn`` command."""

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


def main() -> None:
    """Run the command line as a process of its own."""
    prepare_process()
    app(prog_name="routelearn")
