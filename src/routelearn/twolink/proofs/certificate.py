"""What a certificate holds. Every number in it is exact."""

from dataclasses import dataclass
from fractions import Fraction

from routelearn.symbolic.formula import number_text

Interval = tuple[Fraction, Fraction]

# The fields of `Claim` that each kind of claim uses as its witness.
WITNESSES = {
    "equilibrium-attracts": (),
    "equilibrium-repels": (),
    "global-convergence": ("method",),
    "periodic-orbit": ("period", "scores"),
    "attracting-orbit": ("period", "scores"),
    "chaos": ("power", "period", "scores"),
    "entropy": ("bound", "scores", "weights"),
}
# The methods of global convergence by which a link is abandoned, and the first link's last share.
LIMITS_BY_DOMINANCE = {"first-link-dearer": 0, "second-link-dearer": 1}


@dataclass(frozen=True, repr=False)
class Claim:
    """One statement for every a in the interval `a`, with the witness that makes it checkable.

    Attributes
    ----------
    name : str
        The kind of claim, such as ``"chaos"``. It decides which of the other fields are used.
    a : tuple of Fraction
        The least and the greatest a.
    method : str
        The argument for global convergence.
    power, period : int
        The iterate F^power has an orbit of this period. An orbit's claim has only a period.
    bound : Fraction
        The lower bound of the entropy.
    scores : tuple of Fraction
        A point for chaos, an interval for an orbit, and the ends of intervals for the entropy.
    weights : tuple of int
        One for each of the entropy's intervals.
    """

    name: str
    a: Interval
    method: str = ""
    power: int = 0
    period: int = 0
    bound: Fraction = Fraction(0)
    scores: tuple[Fraction, ...] = ()
    weights: tuple[int, ...] = ()

    @property
    def assertion(self) -> tuple[str, int, Fraction]:
        """What is claimed, whatever the range and the witness."""
        return self.name, 0 if self.name == "chaos" else self.period, self.bound

    def __repr__(self) -> str:
        figure = self.assertion[1] or float(self.bound) or ""
        return f"<Claim: {f'{self.name} {figure}'.strip()}, for {_values_of_a(self.a)}>"


@dataclass(frozen=True, repr=False)
class Certificate:
    """Claims about a map, for all of `a` but its `open` parts. `prove` makes one.

    It is only evidence until `verify` has checked it.

    Attributes
    ----------
    regularizer : str
        Its name or formula.
    a : tuple of Fraction
        The least and the greatest a, which may be equal.
    b : Fraction or None
        It stands for the costs (1 - b)x and bx. None if `costs` are given.
    claims : tuple of Claim
        Over a range, one for each piece of it.
    open : tuple of pairs of Fraction
        The parts of the range for which nothing is claimed.
    costs : tuple of str, or None
        The formulas of both links' costs.
    memory_loss : Fraction
        From 0 to 1.
    """

    regularizer: str
    a: Interval
    b: Fraction | None
    claims: tuple[Claim, ...]
    open: tuple[Interval, ...] = ()
    costs: tuple[str, str] | None = None
    memory_loss: Fraction = Fraction(0)

    @property
    def summary(self) -> str:
        """The kinds of claim and their range, in a line."""
        names = ", ".join(dict.fromkeys(claim.name for claim in self.claims))
        return f"{names}, for {_values_of_a(self.a)}" + ", partly open" * bool(self.open)

    def __repr__(self) -> str:
        return f"<Certificate: {self.summary}>"


def _values_of_a(a: Interval) -> str:
    low, high = map(number_text, a)
    return f"a = {low}" if low == high else f"a in [{low}, {high}]"
