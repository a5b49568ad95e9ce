"""What a certificate holds. Every number in it is exact."""

from dataclasses import dataclass
from fractions import Fraction

from routelearn.errors import TargetMissed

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


class Rejected(TargetMissed):
    """A certificate does not prove what it claims. The message names the step that fails."""


@dataclass(frozen=True)
class Claim:
    """One statement for every a in the interval `a`, with the witness that makes it checkable."""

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


@dataclass(frozen=True)
class Certificate:
    """Claims about the map of `regularizer` and `b`, for all of `a` but its `open` parts.

    It is only evidence until `verify` has checked it.
    """

    regularizer: str
    a: Interval
    b: Fraction
    claims: tuple[Claim, ...]
    open: tuple[Interval, ...] = ()
