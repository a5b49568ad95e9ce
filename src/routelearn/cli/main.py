"""The ``routelearn`` command."""

import typer

from routelearn.cli import twolink

app = typer.Typer(
    help="Learning in routing games: will traffic settle, oscillate or turn chaotic?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(twolink.app, name="twolink")
