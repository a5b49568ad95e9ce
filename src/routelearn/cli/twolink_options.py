"""Options that the ``twolink`` commands share."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from routelearn.errors import InputError

A_HELP = "The learning rate per unit of cost; with -b, demand times rate."

_Spec = Annotated[
    str,
    typer.Option(
        metavar="SPEC",
        help="shannon, tsallis:Q, renyi:Q, log-barrier, perturbed:C, arimoto:ETA, "
        "or a formula for r(x).",
    ),
]
_B = Annotated[
    str | None,
    typer.Option("-b", metavar="NUMBER", help="The equilibrium share, for costs (1-b)x and bx."),
]
_Cost = Annotated[
    str | None,
    typer.Option(metavar="FORMULA", help="In place of -b: this link's cost, in its own share x."),
]
_MemoryLoss = Annotated[
    str | None,
    typer.Option(metavar="NUMBER", help="The part of the score lost each day.", show_default="0"),
]


@dataclass(frozen=True)
class MapOptions:
    """A two-link map, apart from its a. Numbers are text, so that a proof can take them exactly."""

    regularizer: _Spec = "shannon"
    b: _B = None
    cost1: _Cost = None
    cost2: _Cost = None
    memory_loss: _MemoryLoss = None

    def exact(self, *, b_varies: bool = False) -> dict[str, Any]:
        """The options that were given, as keywords."""
        formulas = (self.cost1 is not None) + (self.cost2 is not None)
        if formulas != (0 if b_varies or self.b is not None else 2):
            raise InputError("Give either -b (or a range of b), or both --cost1 and --cost2.")
        return {name: value for name, value in asdict(self).items() if value is not None}

    def rounded(self, *, b_varies: bool = False) -> dict[str, Any]:
        """The same, with floats for the numbers."""
        from routelearn.symbolic.formula import parse_number

        given = self.exact(b_varies=b_varies)
        for name in given.keys() & {"b", "memory_loss"}:
            number = parse_number(name.replace("_", " "), given[name])
            given[name] = float(number) if abs(number) < 1e300 else float("inf")
        return given
