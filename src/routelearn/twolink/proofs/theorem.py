"""A checked certificate in plain words."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from routelearn.symbolic.formula import number_text
from routelearn.twolink.proofs.certificate import Certificate, Claim, Interval

_CONVERGENCE = {
    "third-derivative": "Ψ''' < 0 on (0, 1), and a is at most -2Ψ'(b)",
    "no-2-cycle": "f has no orbit of period 2",
}


@dataclass(frozen=True)
class Theorem:
    """What `verify` has established about a `certificate`. ``str`` states it."""

    certificate: Certificate

    @property
    def claims(self) -> list[str]:
        """The names of the claims that hold for the whole range of a."""
        names = dict.fromkeys(claim.name for claim in self.certificate.claims)
        return [] if self.certificate.open else list(names)

    @property
    def proved(self) -> list[Interval]:
        """The parts of the range of a on which the claims hold."""
        return merged(claim.a for claim in self.certificate.claims)

    def __str__(self) -> str:
        certificate = self.certificate
        low, high = certificate.a
        values = f"a = {number_text(low)}" if low == high else f"every a in {_spans(self.proved)}"
        opening = (
            f"Theorem. Let f be the two-link map of the regularizer {certificate.regularizer} "
            f"with b = {number_text(certificate.b)}."
        )
        groups: dict[object, list[Claim]] = {}
        for claim in certificate.claims:
            groups.setdefault(claim.assertion, []).append(claim)
        lines = [_filled(opening, "", ""), _filled(f"For {values}:", "", "")]
        for number, pieces in enumerate(groups.values(), start=1):
            lines.append(_filled(_sentence(pieces), f"  {number}. ", "     "))
        if certificate.open:
            lines.append(_filled(f"Not proved for a in {_spans(certificate.open)}.", "", ""))
        return "\n".join(lines)


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """The union of closed intervals, as few as possible."""
    union: list[Interval] = []
    for low, high in sorted(intervals):
        if union and low <= union[-1][1]:
            union[-1] = union[-1][0], max(high, union[-1][1])
        else:
            union.append((low, high))
    return union


def _sentence(pieces: list[Claim]) -> str:
    claim = pieces[0]
    match claim.name:
        case "equilibrium-attracts":
            return "The equilibrium b attracts all starts near it."
        case "equilibrium-repels":
            return "The equilibrium b repels."
        case "global-convergence":
            reasons = ", or ".join(sorted({_CONVERGENCE[piece.method] for piece in pieces}))
            return f"Every start in (0, 1) converges to b, because {reasons}."
        case "periodic-orbit":
            return f"f has an orbit of least period {claim.period}."
        case "attracting-orbit":
            return f"f has an attracting orbit of least period {claim.period}."
        case "entropy":
            return f"The topological entropy of f is at least {number_text(claim.bound)}."
    if len({(piece.power, piece.period) for piece in pieces}) > 1:
        reason = "f has an orbit whose period is not a power of 2"
    else:
        iterate = "f" if claim.power == 1 else f"f^{claim.power}"
        reason = f"{iterate} has an orbit of period {claim.period}"
    return f"f is Li-Yorke chaotic and has positive topological entropy, because {reason}."


def _spans(intervals: Iterable[Interval]) -> str:
    return " ∪ ".join(f"[{number_text(low)}, {number_text(high)}]" for low, high in intervals)


def _filled(text: str, first: str, later: str) -> str:
    return textwrap.fill(
        text,
        88,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
