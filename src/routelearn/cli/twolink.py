"""The ``twolink`` commands."""

import typer

app = typer.Typer(help="The interval map of two parallel links.", no_args_is_help=True)
