"""Matrices of floats with a radius that encloses every rounding error.

A sum of n products, in any order, is off by at most 2 n u times the sum of their absolute values,
with u = 2⁻⁵³, as long as n u < ½: see Higham, *Accuracy and stability of numerical algorithms*.
That is all that is assumed of NumPy. What overflows becomes infinite or NaN, and fails every test.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb

# Eight times u, which leaves room for the roundings in the radii themselves.
_ROUNDING = 2.0**-50
# More than all that one operation can lose by underflow, yet its square does not underflow.
_UNDERFLOW = 1e-150
_SQUARINGS = 6


@dataclass(frozen=True)
class Balls:
    """All matrices whose entries are within `radius` of those of `middle`."""

    middle: np.ndarray
    radius: np.ndarray

    @classmethod
    def exactly(cls, values: np.ndarray) -> "Balls":
        """Just these floats."""
        return cls(np.asarray(values, np.float64), np.zeros(np.shape(values)))

    @classmethod
    def around(cls, values: Sequence[arb], columns: int = 1) -> "Balls":
        """Arb's `values`, row by row."""
        middle = np.array([float(value.mid()) for value in values]).reshape(-1, columns)
        radius = np.array([float(value.rad()) for value in values]).reshape(-1, columns)
        return _rounded(middle, radius, abs(middle), 1)

    @property
    def size(self) -> np.ndarray:
        """The absolute values are at most these, but for one rounding."""
        return abs(self.middle) + self.radius

    @property
    def T(self) -> "Balls":
        return Balls(self.middle.T, self.radius.T)

    def __getitem__(self, block: tuple[slice, slice]) -> "Balls":
        return Balls(self.middle[block], self.radius[block])

    def __neg__(self) -> "Balls":
        return Balls(-self.middle, self.radius)

    def __add__(self, other: "Balls") -> "Balls":
        middle = self.middle + other.middle
        return _rounded(middle, self.radius + other.radius, abs(middle), 1)

    def __mul__(self, other: "Balls") -> "Balls":
        """Entry by entry."""
        radius = abs(self.middle) * other.radius + self.radius * other.size
        middle = self.middle * other.middle
        return _rounded(middle, radius, abs(middle), 1)

    def __matmul__(self, other: "Balls") -> "Balls":
        terms, first = len(other.middle), abs(self.middle)
        radius = first @ (other.radius + terms * _ROUNDING * abs(other.middle) + _UNDERFLOW)
        if self.radius.any():
            radius += self.radius @ other.size
        return _rounded(self.middle @ other.middle, radius, 0.0, terms)

    def sums(self, firsts: Sequence[int]) -> "Balls":
        """Those of the rows from each of the rising `firsts` up to the next."""
        middle, radius, size = (
            np.add.reduceat(values, firsts) for values in (self.middle, self.radius, self.size)
        )
        return _rounded(middle, radius, size, len(self.middle))

    def inverse(self) -> "Balls":
        """With E = I - R M for any R, that is (I - E)⁻¹ R, and (I - E)⁻¹ is within 2 ‖E‖ of I."""
        identity = np.eye(len(self.middle))
        try:
            guess = Balls.exactly(np.linalg.inv(self.middle))
        except np.linalg.LinAlgError:
            guess = Balls.exactly(identity)
        error = (Balls.exactly(identity) + -(guess @ self)).frobenius()
        return (
            Balls(identity, np.full(identity.shape, 2 * error if error < 0.5 else np.inf)) @ guess
        )

    def frobenius(self) -> float:
        """A bound on the root of the sum of squares."""
        return float(np.sqrt(np.sum(self.size**2)) * (1 + (self.size.size + 4) * _ROUNDING))

    def norm(self) -> arb:
        """A bound on the spectral norm, whose square is that of MᵀM."""
        power = Balls.exactly(self.middle)
        for _ in range(_SQUARINGS if min(self.middle.shape) > 1 else 0):
            power = power.T @ power
        bound = arb(power.frobenius())
        for _ in range(_SQUARINGS if min(self.middle.shape) > 1 else 0):
            bound = bound.sqrt()
        return bound + Balls.exactly(self.radius).frobenius() + _UNDERFLOW


def _rounded(middle: np.ndarray, radius: np.ndarray, size: np.ndarray | float, terms: int) -> Balls:
    """Widen the `radius` by its own error, and that of a sum of such `terms` and `size`."""
    error = (terms + 4) * _ROUNDING
    return Balls(middle, (radius + error * size) * (1 + error) + _UNDERFLOW)
