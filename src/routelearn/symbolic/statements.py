"""What the theorems about two links and about networks share: their layout and their sentences."""

import re
import textwrap
from collections.abc import Sequence

from routelearn.errors import TargetMissed


class Rejected(TargetMissed):
    """A certificate does not prove what it claims. The message names the step that fails."""


def sentence_of(claim: str, rest: str, period: int, bound: str) -> str:
    """That `claim` about a map f, with mathematics between dollar signs."""
    return {
        "equilibrium-attracts": f"The {rest} attracts all starts near it.",
        "equilibrium-repels": f"The {rest} repels.",
        "periodic-orbit": f"$f$ has an orbit of least period {period}.",
        "attracting-orbit": f"$f$ has an attracting orbit of least period {period}.",
        "entropy": f"The topological entropy of $f$ is at least ${bound}$.",
        "chaos": "$f$ is Li-Yorke chaotic and has positive topological entropy",
    }[claim]


def set_as_text(sentence: str) -> str:
    """A `sentence` for a terminal."""
    return re.sub(r"[${}]", "", sentence)


def set_as_latex(sentence: str) -> str:
    """A `sentence` for a paper."""
    return sentence.replace("Ψ", r"\Psi").replace("∪", r"\cup").replace("Li-Yorke", "Li--Yorke")


def theorem_text(opening: str, values: str, items: Sequence[str], remark: str) -> str:
    """The `opening`, for which `values` the numbered `items` hold, and any `remark`."""
    lines = [_filled(f"Theorem. {opening}"), _filled(values)]
    lines += [_filled(item, f"  {n}. ", "     ") for n, item in enumerate(items, start=1)]
    return "\n".join([*lines, _filled(remark)] if remark else lines)


def theorem_latex(opening: str, values: str, items: Sequence[str], remark: str) -> str:
    """The same as a ``theorem`` environment."""
    lines = [r"\begin{theorem}", opening, values, r"\begin{enumerate}"]
    lines += [rf"\item {item}" for item in items]
    lines += [r"\end{enumerate}", r"\end{theorem}", remark]
    return "\n".join(_filled(line) for line in lines if line)


def _filled(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        text,
        88,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
