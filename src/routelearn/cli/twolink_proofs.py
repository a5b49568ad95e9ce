"""The commands ``twolink prove`` and ``twolink verify``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from routelearn.cli.shell import AsJson, show
from routelearn.cli.twolink_options import A_HELP, MapOptions
from routelearn.errors import InputError, TargetMissed

if TYPE_CHECKING:
    from routelearn.twolink import Theorem

_CLAIM_HELP = (
    "Prove only this, or else exit 1: chaos, entropy, equilibrium-attracts, equilibrium-repels, "
    "global-convergence, periodic-orbit or attracting-orbit."
)
AsLatex = Annotated[bool, typer.Option("--latex", help="Print the theorem as LaTeX.")]


def prove(
    options: MapOptions,
    a: Annotated[str | None, typer.Option("-a", metavar="NUMBER", help=A_HELP)] = None,
    a_range: Annotated[
        tuple[str, str] | None,
        typer.Option("--range", metavar="LO HI", help="Every a in this range, in place of -a."),
    ] = None,
    claim: Annotated[
        str | None, typer.Option(help=_CLAIM_HELP, show_default="all; chaos for a range")
    ] = None,
    period: Annotated[int | None, typer.Option(help="Prove an orbit of this period.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the certificate here (.json).")] = None,
    latex: AsLatex = False,
    as_json: AsJson = False,
) -> None:
    """Prove chaos, convergence, cycles and entropy bounds, in ball arithmetic."""
    from routelearn import twolink
    from routelearn.runtime.atomic import require_writable
    from routelearn.storage.certificate import save_certificate

    values = a_range if a is None else a
    if values is None or (a is not None and a_range is not None):
        raise InputError("Give either -a A or --range LO HI.")
    if out is not None:
        require_writable(out, ".json")
    with no_claims_on_failure(as_json):
        certificate = twolink.prove(a=values, claim=claim, period=period, **options.exact())
        theorem = twolink.verify(certificate)
    if out is not None:
        save_certificate(certificate, out)
    settled = claim or period or a_range or {"chaos", "global-convergence"} & {*theorem.claims}
    show_theorem(
        theorem, "" if settled else "\nNot proved: chaos, global convergence.", latex, as_json
    )
    if certificate.open:
        raise TargetMissed("Not proved for the whole range. That does not show it to be false.")


def verify(
    file: Annotated[Path, typer.Argument(help="A certificate from twolink prove.")],
    latex: AsLatex = False,
    as_json: AsJson = False,
) -> None:
    """Check a certificate from its exact contents alone, and state its theorem."""
    with no_claims_on_failure(as_json):
        from routelearn import twolink
        from routelearn.storage.certificate import load_certificate

        if not isinstance(certificate := load_certificate(file), twolink.Certificate):
            raise InputError(f"{file} is about a network. Check it with: routelearn verify FILE")
        show_theorem(twolink.verify(certificate), "", latex, as_json)


@contextmanager
def no_claims_on_failure(as_json: bool) -> Iterator[None]:
    """If nothing is proved within the block, JSON says so too."""
    try:
        yield
    except TargetMissed as failure:
        if as_json:
            show({"claims": [], "reason": str(failure)}, "", as_json)
        raise


def show_theorem(theorem: "Theorem", remark: str, latex: bool, as_json: bool) -> None:
    """Print a `theorem` about two links."""
    certificate = theorem.certificate

    def periods(*names: str) -> list[int]:
        return sorted({claim.period for claim in certificate.claims if claim.name in names})

    bounds = [float(claim.bound) for claim in certificate.claims if claim.name == "entropy"]
    fields = {
        "claims": theorem.claims,
        "periods": periods("periodic-orbit", "attracting-orbit"),
        "attracting_periods": periods("attracting-orbit"),
        "entropy_bound": max(bounds, default=None),
        "proved": [list(map(float, part)) for part in theorem.proved],
        "open": [list(map(float, part)) for part in certificate.open],
        "rest_point": theorem.rest_point and list(map(float, theorem.rest_point)),
        "theorem": str(theorem),
        "latex": theorem.latex(),
    }
    show(fields, theorem.latex() if latex else f"{theorem}{remark}", as_json)
