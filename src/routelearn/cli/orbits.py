"""The commands ``orbit``, ``prove`` and ``verify``."""

from pathlib import Path
from typing import Annotated

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import Rate, RuleOptions, TollOptions
from routelearn.cli.shell import AsJson, show
from routelearn.cli.twolink_proofs import AsLatex, no_claims_on_failure, show_theorem
from routelearn.runtime.atomic import require_writable

_CLAIM_HELP = (
    "Prove only this, or else exit 1: chaos, entropy, equilibrium-attracts, equilibrium-repels, "
    "periodic-orbit or attracting-orbit."
)


def orbit(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    period: Annotated[int | None, typer.Option(metavar="P", show_default="the attractor's")] = None,
    to: Annotated[
        float | None, typer.Option(metavar="R", help="Follow the cycle to this rate.")
    ] = None,
    flows: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write day,link_id,flow for the cycle.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a cycle of the days to rounding, stable or not, and follow it along the rate."""
    from contextlib import nullcontext

    from routelearn.game.labels import route_set_label
    from routelearn.io.counts import write_daily_flows

    game, scheme = tolling.with_game(source)
    with write_daily_flows(game, flows) if flows else nullcontext() as write:
        found = rl.orbit(game, rate=rate, period=period, to=to, **learning.arguments(tolls=scheme))
        for day, flow in enumerate(found.flows) if write else ():
            write(day, flow)  # type: ignore[misc]
    fields = picked(found, "rate period stable error route_set") | {
        "multipliers": [[value.real, value.imag] for value in found.multipliers.tolist()],
        "bifurcations": [one._asdict() for one in found.bifurcations],
        "followed_to": found.branch.rates[-1],
    }
    text = f"{game.summary()}\n\n{found}\nRoute set: {route_set_label(found.route_set)}."
    show(game_fields(game) | fields, text, as_json)


def prove(
    source: NetworkOptions,
    learning: RuleOptions,
    tolling: TollOptions,
    rate: Rate,
    claim: Annotated[str | None, typer.Option(help=_CLAIM_HELP, show_default="all")] = None,
    period: Annotated[int | None, typer.Option(help="Prove an orbit of this period.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="F.json", help="Write the certificate here.")
    ] = None,
    latex: AsLatex = False,
    as_json: AsJson = False,
) -> None:
    """Prove chaos, a cycle, or the rest point's stability on a network."""

    game, scheme = tolling.with_game(source)
    if out:
        require_writable(out, ".json")
    with no_claims_on_failure(as_json):
        arguments = learning.arguments(tolls=scheme)
        certificate = rl.prove(game, rate=rate, claim=claim, period=period, **arguments)
    if out:
        rl.save_certificate(certificate, out)
    # The search has passed each of its claims through the checker.
    _show(rl.NetworkTheorem(certificate), latex, as_json)


def verify(
    file: Annotated[Path, typer.Argument(help="A certificate from prove, or twolink prove.")],
    latex: AsLatex = False,
    as_json: AsJson = False,
) -> None:
    """Check a certificate from its exact contents alone, and state its theorem."""
    with no_claims_on_failure(as_json):
        certificate = rl.load_certificate(file)
        if isinstance(certificate, rl.NetworkCertificate):
            _show(rl.verify(certificate), latex, as_json)
        else:
            show_theorem(rl.twolink.verify(certificate), "", latex, as_json)


def _show(theorem: "rl.NetworkTheorem", latex: bool, as_json: bool) -> None:
    loops = theorem.certificate.claims
    fields = picked(theorem, "claims entropy") | {
        "entropy_bound": theorem.entropy,
        "periods": [loop.period for loop in loops if loop.name.endswith("orbit")],
        "attracting_periods": [loop.period for loop in loops if loop.name == "attracting-orbit"],
        "route_set": theorem.certificate.route_set,
        "theorem": str(theorem),
        "latex": theorem.latex(),
    }
    show(fields, theorem.latex() if latex else str(theorem), as_json)
