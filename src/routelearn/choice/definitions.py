"""What each regularizer's name means, as exact formulas. Everything else is derived from these."""

from dataclasses import dataclass
from fractions import Fraction

from routelearn.errors import InputError
from routelearn.symbolic.expression import Expression, add, mirror, negate
from routelearn.symbolic.formula import Condition, number_text, parse_formula, parse_number

CHOICES = "shannon, tsallis:Q, renyi:Q, log-barrier, perturbed:C, arimoto:ETA or a formula in x"


@dataclass(frozen=True)
class Definition:
    """A regularizer as written, before any check that it is steep, symmetric and convex."""

    spec: str
    family: str
    r: Expression
    eta: Expression | None = None  # if r(x) = -η(x) - η(1 - x)
    parameter: Fraction | None = None
    conditions: tuple[Condition, ...] = ()  # under which the text is defined


def define(spec: str) -> Definition:
    """The definition that `spec` names or spells."""
    text = " ".join(spec.split())
    family, colon, argument = (part.strip() for part in text.partition(":"))
    match family.lower(), bool(colon):
        case "shannon", False:
            return _arimoto("shannon", "-x*log(x)")
        case "log-barrier", False:
            return _arimoto("log-barrier", "log(x)")
        case ((("tsallis" | "renyi") as name), True):
            return _of_order(name, parse_number("q", argument))
        case "perturbed", True:
            # c log(-x² + x + 0.11) = c log(x + 0.1) + c log(1 - x + 0.1)
            c = parse_number("c", argument)
            return _arimoto(f"perturbed:{number_text(c)}", f"-x*log(x) - ({c})*log(x + 0.1)", c)
        case "arimoto", True:
            return _arimoto(f"arimoto:{argument}", argument)
    if colon or not text or (text != "x" and text.replace("-", "").replace("_", "").isalpha()):
        raise InputError(f"{text[:60]!r} is not a regularizer. Give {CHOICES}.")
    r, conditions = parse_formula(text)
    return Definition(text, "formula", r, conditions=conditions)


def _of_order(family: str, q: Fraction) -> Definition:
    if q == 1:
        return define("shannon")
    spec = f"{family}:{number_text(q)}"
    if q > 1:
        raise InputError(
            f"{spec} is not steep: r'(x) stays finite as x → 0, where it must tend to -∞. "
            "Give 0 < q ≤ 1."
        )
    if q <= 0:
        raise InputError(f"{spec} is not strictly convex at x = 0.5. Give 0 < q ≤ 1.")
    if family == "tsallis":
        return _arimoto(spec, f"(x^({q}) - 1/2) / (1 - {q})", q)
    r, conditions = parse_formula(f"log(x^({q}) + (1 - x)^({q})) / ({q} - 1)")
    return Definition(spec, family, r, parameter=q, conditions=conditions)


def _arimoto(spec: str, formula: str, parameter: Fraction | None = None) -> Definition:
    eta, conditions = parse_formula(formula)
    r = negate(add(eta, mirror(eta)))
    return Definition(spec, spec.partition(":")[0], r, eta, parameter, conditions)
