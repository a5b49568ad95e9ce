"""The sentences of a theorem. Each is written once, and its mathematics is set as text or LaTeX."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from routelearn.choice.definitions import define
from routelearn.symbolic.formula import number_text
from routelearn.symbolic.latex import formula_latex, number_latex
from routelearn.symbolic.statements import sentence_of, set_as_latex, set_as_text
from routelearn.twolink.proofs.certificate import LIMITS_BY_DOMINANCE, Certificate, Claim, Interval

_REASONS = {
    "third-derivative": "$Ψ''' < 0$ on $(0, 1)$, and $a$ is at most {threshold}",
    "no-2-cycle": "$f$ has no orbit of period 2",
    "second-iterate": "$f$ has no orbit of period 2",
    "first-link-dearer": "the first link is dearer at every split",
    "second-link-dearer": "the second link is dearer at every split",
}
NAMED_FORMULAS = {
    "shannon": "x*log(x) + (1-x)*log(1-x)",
    "log-barrier": "-log(x) - log(1-x)",
    "tsallis": "(1 - x^({0}) - (1-x)^({0})) / (1 - {0})",
    "renyi": "log(x^({0}) + (1-x)^({0})) / ({0} - 1)",
    "perturbed": "x*log(x) + (1-x)*log(1-x) + ({0})*log(0.11 + x - x^2)",
}


@dataclass(frozen=True)
class Wording:
    """Sentences in which mathematics stands between dollar signs, until `finish` sets it."""

    number: Callable[[Fraction], str]
    define_map: Callable[[Certificate], str]
    finish: Callable[[str], str]

    def opening(self, certificate: Certificate) -> str:
        """The map."""
        return self.finish(self.define_map(certificate))

    def rest_point(self, certificate: Certificate, rest: Interval | None) -> list[str]:
        """Where the rest point is, if the claims call it p."""
        if not rest or _is_papers(certificate) or _abandons(certificate.claims):
            return []
        where = self._spans([rest])
        return [self.finish(f"$f$ has one rest point $p$ in $(0, 1)$, and it lies in ${where}$.")]

    def values(self, proved: list[Interval]) -> str:
        """The values of a for which the claims hold."""
        if proved[0][0] == proved[-1][1]:
            return self.finish(f"For $a = {self.number(proved[0][0])}$:")
        return self.finish(f"For every $a$ in ${self._spans(proved)}$:")

    def left_open(self, parts: Iterable[Interval]) -> str:
        """The values of a for which nothing is claimed."""
        return self.finish(f"Not proved for $a$ in ${self._spans(parts)}$.")

    def sentence(self, certificate: Certificate, pieces: list[Claim]) -> str:
        """One claim, whose `pieces` cover the range."""
        return self.finish(self._sentence(_is_papers(certificate), pieces))

    def _sentence(self, papers: bool, pieces: list[Claim]) -> str:
        claim, rest = pieces[0], "equilibrium $b$" if papers else "rest point $p$"
        if claim.name == "global-convergence":
            limit = LIMITS_BY_DOMINANCE.get(claim.method, "b" if papers else "p")
            reasons = ", or ".join(sorted({_REASONS[piece.method] for piece in pieces}))
            reasons = reasons.format(threshold="$-2Ψ'(b)$" if papers else "the threshold")
            return f"Every start in $(0, 1)$ converges to ${limit}$, because {reasons}."
        sentence = sentence_of(claim.name, rest, claim.period, self.number(claim.bound))
        if claim.name != "chaos":
            return sentence
        if len({(piece.power, piece.period) for piece in pieces}) > 1:
            reason = "$f$ has an orbit whose period is not a power of 2"
        else:
            iterate = "f" if claim.power == 1 else f"f^{{{claim.power}}}"
            reason = f"${iterate}$ has an orbit of period {claim.period}"
        return f"{sentence}, because {reason}."

    def _spans(self, intervals: Iterable[Interval]) -> str:
        return " ∪ ".join(f"[{self.number(low)}, {self.number(high)}]" for low, high in intervals)


def _is_papers(certificate: Certificate) -> bool:
    return certificate.b is not None and not certificate.memory_loss


def _abandons(claims: Iterable[Claim]) -> bool:
    return any(claim.method in LIMITS_BY_DOMINANCE for claim in claims)


def _plain_map(certificate: Certificate) -> str:
    b, m = certificate.b, certificate.memory_loss
    formulas = (" ".join(cost.split()) for cost in certificate.costs or ())
    costs = "the costs " + " and ".join(formulas) if b is None else f"b = {number_text(b)}"
    memory = f"{',' * (b is None)} and memory loss {number_text(m)}" if m else ""
    name = " ".join(certificate.regularizer.split())
    return f"Let f be the two-link map of the regularizer {name} with {costs}{memory}."


def _latex_map(certificate: Certificate) -> str:
    """The map in full, since a reader of the paper does not know our names."""
    definition, m = define(certificate.regularizer), certificate.memory_loss
    if definition.family == "arimoto":
        eta = formula_latex(definition.spec.partition(":")[2])
        given = [rf"$\eta(x) = {eta}$", r"$r(x) = -\eta(x) - \eta(1 - x)$"]
    else:
        text = NAMED_FORMULAS.get(definition.family, definition.spec)
        parameter = number_text(definition.parameter or Fraction(0))
        given = [f"$r(x) = {formula_latex(text.format(parameter))}$"]
    given.append("$Ψ = -r'$")
    if certificate.b is not None:
        given.append(f"$b = {number_latex(certificate.b)}$")
    for link, cost in enumerate(certificate.costs or (), start=1):
        given.append(f"$c_{link}(x) = {formula_latex(cost)}$")
    given += [f"$m = {number_latex(m)}$"] * bool(m)
    difference = "c_1(x) - c_2(1 - x)" if certificate.b is None else "x - b"
    score = f"{'(1 - m) ' * bool(m)}Ψ(x) + a ({difference})"
    return (
        f"Let {', '.join(given[:-1])} and {given[-1]}, and let "
        rf"$f(x) = Ψ^{{-1}}\left({score}\right)$."
    )


PLAIN = Wording(number_text, _plain_map, set_as_text)
LATEX = Wording(number_latex, _latex_map, set_as_latex)
