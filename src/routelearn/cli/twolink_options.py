"""Options that the ``twolink`` commands share."""

from typing import Annotated

import typer

B_HELP = "The first link's share at the equilibrium."

Spec = Annotated[
    str,
    typer.Option(
        metavar="SPEC",
        help="shannon, tsallis:Q, renyi:Q, log-barrier, perturbed:C, arimoto:ETA, "
        "or a formula for r(x).",
    ),
]
