"""A checked certificate about a network, in plain words and in LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from routelearn.orbits.proofs.certificate import NetworkCertificate
from routelearn.symbolic.formula import number_text
from routelearn.symbolic.latex import number_latex
from routelearn.symbolic.statements import (
    sentence_of,
    set_as_latex,
    set_as_text,
    theorem_latex,
    theorem_text,
)


@dataclass(frozen=True, repr=False)
class NetworkTheorem:
    """What `verify` has established. ``str`` states it, and `latex` does so for a paper.

    Attributes
    ----------
    certificate
        The game, the claims and their witnesses.
    """

    certificate: NetworkCertificate

    def __repr__(self) -> str:
        return f"<Theorem: {', '.join(self.claims)}>"

    def __str__(self) -> str:
        return theorem_text(*self._parts(number_text, set_as_text))

    def latex(self) -> str:
        """The statement as a ``theorem`` environment, which the paper must define."""
        return theorem_latex(*self._parts(number_latex, set_as_latex))

    @property
    def claims(self) -> list[str]:
        """The names of the claims that hold."""
        names = [loop.name for loop in self.certificate.claims]
        return list(dict.fromkeys(names + ["entropy"] * ("chaos" in names)))

    @property
    def entropy(self) -> float | None:
        """The lower bound of the topological entropy per day, if chaos was proved."""
        bounds = (loop.bound for loop in self.certificate.claims if loop.name == "chaos")
        return max(map(float, bounds), default=None)

    def _parts(
        self, number: Callable[[Fraction], str], finish: Callable[[str], str]
    ) -> tuple[str, str, list[str], str]:
        found, loss = self.certificate, number(self.certificate.memory_loss)
        rule = f"Hedge with memory loss ${loss}$" if found.memory_loss else "Hedge"
        rule = f"logit choice with smoothing ${loss}$" if found.rule == "logit" else rule
        # Without memory loss, other shares differ from these by quantities that never change.
        of = "of" if found.memory_loss else "that scores on the links give to"
        opening = (
            f"Let $f$ be the day of {rule}, on the shares {of} the {found.routes:,} routes that "
            f"the certificate lists, with its {len(found.links):,} links and their costs. It calls "
            f"the game {_label(found.network)}, and the routes {_label(found.route_set)}."
        )
        items = []
        for loop in found.claims:
            sentence = sentence_of(loop.name, "rest point", loop.period, "")
            if loop.name == "chaos":
                items.append(f"{sentence}, because an iterate of $f$ has a horseshoe.")
                sentence = sentence_of("entropy", "", 0, number(loop.bound))
            elif loop.name == "equilibrium-repels" and loop.unstable < loop.centres.shape[1]:
                sentence = "The rest point is unstable: it is a saddle."
            items.append(sentence)
        remarks = ["A horseshoe need not attract."] * ("chaos" in self.claims)
        remarks += ["Any other route has the share 0, and keeps it."] * (not found.memory_loss)
        values = f"At the rate ${number(found.rate)}$:"
        return finish(opening), finish(values), list(map(finish, items)), " ".join(remarks)


def _label(name: str) -> str:
    """A name that is no part of what was proved, and cannot pass for a command or a sentence."""
    return "(" + " ".join(re.sub(r"[^\w '-]|_", " ", name)[:80].split()) + ")"
