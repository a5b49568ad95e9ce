"""A checked certificate in plain words, and in LaTeX."""

from collections.abc import Iterable
from dataclasses import dataclass

from routelearn.symbolic.statements import theorem_latex, theorem_text
from routelearn.twolink.proofs.certificate import Certificate, Claim, Interval
from routelearn.twolink.proofs.wording import LATEX, PLAIN, Wording


@dataclass(frozen=True, repr=False)
class Theorem:
    """What `verify` has established. ``str`` states it, and `latex` does so for a paper.

    Attributes
    ----------
    certificate : Certificate
        The map, the claims and their witnesses.
    rest_point : tuple of Fraction, or None
        Bounds on the share of the rest point, for every a of the claims about it. None if no
        claim needs it.

    Examples
    --------
    >>> from routelearn.twolink import prove, verify
    >>> verify(prove("shannon", a=6, cost1="x^2", cost2="3*x^2", claim="chaos"))
    <Theorem: chaos, for a = 6>
    """

    certificate: Certificate
    rest_point: Interval | None

    @property
    def claims(self) -> list[str]:
        """The names of the claims that hold for the whole range of a."""
        names = dict.fromkeys(claim.name for claim in self.certificate.claims)
        return [] if self.certificate.open else list(names)

    @property
    def proved(self) -> list[Interval]:
        """The parts of the range of a on which the claims hold."""
        return merged(claim.a for claim in self.certificate.claims)

    def latex(self) -> str:
        """The statement as a ``theorem`` environment, which the paper must define."""
        return theorem_latex(*self._parts(LATEX))

    def __str__(self) -> str:
        return theorem_text(*self._parts(PLAIN))

    def __repr__(self) -> str:
        return f"<Theorem: {self.certificate.summary}>"

    def _parts(self, wording: Wording) -> tuple[str, str, list[str], str]:
        certificate = self.certificate
        groups: dict[object, list[Claim]] = {}
        for claim in certificate.claims:
            groups.setdefault(claim.assertion, []).append(claim)
        items = wording.rest_point(certificate, self.rest_point)
        items += [wording.sentence(certificate, pieces) for pieces in groups.values()]
        remark = wording.left_open(certificate.open) if certificate.open else ""
        return wording.opening(certificate), wording.values(self.proved), items, remark


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """The union of closed intervals, as few as possible."""
    union: list[Interval] = []
    for low, high in sorted(intervals):
        if union and low <= union[-1][1]:
            union[-1] = union[-1][0], max(high, union[-1][1])
        else:
            union.append((low, high))
    return union
