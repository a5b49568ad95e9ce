"""A checked regularizer: r, Ψ = -r', Ψ's derivatives and inverse, and its form on a simplex."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.choice import simplex
from routelearn.choice.conditions import require_concave, require_regularizer
from routelearn.choice.definitions import CHOICES, Definition, define
from routelearn.choice.inverse import LOG_BARRIER, SHANNON, TABULATED, Inverse, fill_shares
from routelearn.choice.simplex import ArimotoForm, RenyiForm, SimplexForm
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.numerics.inverse_table import NO_TABLE, tabulate_inverse
from routelearn.symbolic.expression import X, derivative, multiply, negate
from routelearn.symbolic.floats import float_function


class Regularizer:
    """A steep, symmetric and strictly convex regularizer. `parse_regularizer` makes one.

    Attributes
    ----------
    spec : str
        The canonical text, from which `parse_regularizer` gives an equal regularizer.

    Examples
    --------
    >>> barrier = parse_regularizer("log-barrier")
    >>> float(barrier.psi(0.2)), float(barrier.share(3.75))
    (3.75, 0.2)
    """

    def __init__(self, definition: Definition) -> None:
        require_regularizer(definition)
        self.definition = definition
        self.spec = definition.spec
        self._derivatives: dict[int, Callable[[ArrayLike], Floats]] = {}

    def r(self, x: ArrayLike) -> Floats:
        """r(x) = R(x, 1 - x), for 0 < x < 1."""
        return self._derivative(x, 0)

    def psi(self, x: ArrayLike, order: int = 0) -> Floats:
        """The score Ψ(x) = -r'(x) of a share 0 < x < 1, or its derivative of that `order`."""
        return -self._derivative(x, order + 1)

    def share(self, score: ArrayLike) -> Floats:
        """x = Ψ⁻¹(score), accurate relative to x. For 1 - x, as accurately, negate the score."""
        scores = np.array(score, dtype=float, order="C")
        shares = np.empty_like(scores)
        fill_shares(self.inverse, scores.reshape(-1), shares.reshape(-1))
        return shares[()]

    def share_slope(self, score: ArrayLike) -> Floats:
        """dx/dy = 1/Ψ'(x) at a score y, accurate relative to its value in both tails."""
        small = self.share(np.abs(score))
        with np.errstate(invalid="ignore"):
            return np.where(small == 0, 0.0, small / self._log_slope(small))[()]

    def on_simplex(self) -> SimplexForm:
        """The regularizer for any number of routes, if it has such a form."""
        return self._simplex_form

    @cached_property
    def inverse(self) -> Inverse:
        """Ψ⁻¹ in the form that kernels take."""
        closed = {"shannon": SHANNON, "log-barrier": LOG_BARRIER}.get(self.spec)
        if closed is not None:
            return Inverse(closed, NO_TABLE)
        return Inverse(TABULATED, tabulate_inverse(self.psi, self._log_slope, 0.5))

    @cached_property
    def _log_slope(self) -> Callable[[ArrayLike], Floats]:
        # x·Ψ'(x), multiplied out exactly, stays finite where Ψ' overflows.
        return float_function(negate(multiply(X, derivative(self.definition.r, 2))))

    @cached_property
    def _simplex_form(self) -> SimplexForm:
        definition = self.definition
        if definition.family == "shannon":
            return simplex.SHANNON
        if definition.family == "renyi":
            return RenyiForm(float(definition.parameter or Fraction(1)))
        if definition.eta is None:
            raise InputError(
                f"The formula {self.spec!r} defines r(x) on two links only. For any number of "
                "routes give the term η(x) of an entropy Σ η(share), as in arimoto:sqrt(x)."
            )
        require_concave(definition.eta, self.spec)
        return ArimotoForm(definition.eta)

    def _derivative(self, x: ArrayLike, order: int) -> Floats:
        if order not in self._derivatives:
            self._derivatives[order] = float_function(derivative(self.definition.r, order))
        x = np.asarray(x, dtype=float)
        # The formula is only ever evaluated on (0, ½], where its small quantity is x itself.
        values = self._derivatives[order](np.minimum(x, 1 - x))
        return values * np.sign(0.5 - x) if order % 2 else values[()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Regularizer) and other.spec == self.spec

    def __hash__(self) -> int:
        return hash(self.spec)

    def __repr__(self) -> str:
        return f"Regularizer({self.spec!r})"

    def __str__(self) -> str:
        return self.spec

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_regularizer, (self.spec,)


def parse_regularizer(spec: str | Regularizer) -> Regularizer:
    """The regularizer that `spec` names or spells.

    Parameters
    ----------
    spec
        ``shannon``, ``tsallis:Q`` or ``renyi:Q`` with 0 < Q ≤ 1, ``log-barrier``,
        ``perturbed:C``, ``arimoto:ETA`` with a formula for η(x), or a formula for r(x).

    Raises
    ------
    InputError
        If it does not parse, or is not steep, symmetric and strictly convex.

    Examples
    --------
    >>> parse_regularizer("Tsallis: 1/2")
    Regularizer('tsallis:0.5')
    >>> float(parse_regularizer("-log(x) - log(1 - x)").psi(0.5, order=1))
    -8.0
    """
    if isinstance(spec, Regularizer):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"A regularizer is given as text: {CHOICES}.")
    return _from_text(spec)


@lru_cache(maxsize=64)
def _from_text(spec: str) -> Regularizer:
    definition = define(spec)
    return Regularizer(definition) if definition.spec == spec else _from_text(definition.spec)
