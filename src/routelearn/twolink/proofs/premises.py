"""What every claim rests on: that the regularizer and the costs are what the theory asks for."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from routelearn.choice.definitions import define
from routelearn.symbolic.balls import precision
from routelearn.symbolic.domain import unproved_condition
from routelearn.symbolic.expression import (
    Expression,
    X,
    add,
    constant,
    derivative,
    is_symmetric,
    mirror,
    negate,
)
from routelearn.symbolic.formula import Condition, parse_formula
from routelearn.symbolic.signs import holds_on_left_half, is_positive
from routelearn.symbolic.statements import Rejected
from routelearn.symbolic.tails import growth_near_zero
from routelearn.twolink.proofs.certificate import Certificate

BITS = 192


class ExactMap(NamedTuple):
    """F(y) = (1 - m)y + a·g(Ψ⁻¹(y)) for any a, with Ψ = -r' and g(x) = c₁(x) - c₂(1 - x).

    g is continuous on [0, 1]. It is analytic inside and never falls, so it is constant or rises
    strictly.
    """

    r: Expression
    g: Expression
    memory_loss: Fraction


@lru_cache(maxsize=16)
def checked_regularizer(spec: str) -> Expression:
    """r, once it is proved to be defined, symmetric, convex and steep on (0, 1).

    Then Ψ = -r' is an odd, decreasing homeomorphism onto the line (Proposition 3.1).
    """
    definition = define(spec)
    r = definition.r
    with precision(BITS):
        _require_defined(definition.conditions, closed=False)
        require(is_symmetric(r), "r(1 - x) = r(x), by collecting terms")
        require(holds_on_left_half(derivative(r, 2), is_positive), "r'' > 0 on (0, ½]")
        psi = growth_near_zero(negate(derivative(r)), 2**60)
        require(psi.unbounded and psi.factor > 0, "r'(x) → -∞ as x → 0")
    return r


def checked_difference(certificate: Certificate) -> Expression:
    """g, once both costs are proved to be defined on [0, 1], and constant or rising."""
    b, costs = certificate.b, certificate.costs
    if costs is not None and b is None:
        return add(_checked_cost(costs[0]), negate(mirror(_checked_cost(costs[1]))))
    if costs is None and b is not None and 0 < b < 1:
        return add(X, constant(-b))
    raise Rejected("it is not certain that there are either two costs, or a b with 0 < b < 1")


def require(holds: bool, statement: str) -> None:
    """Reject the certificate unless the `statement` certainly `holds`."""
    if not holds:
        raise Rejected(f"it is not certain that {statement}")


@lru_cache(maxsize=16)
def _checked_cost(text: str) -> Expression:
    cost, conditions = parse_formula(text)
    slope = derivative(cost)
    with precision(BITS):
        _require_defined(conditions, closed=True)
        rises = (holds_on_left_half(half, is_positive) for half in (slope, mirror(slope)))
        require(not slope or all(rises), f"{text} is constant or has a slope above 0 on (0, 1)")
    return cost


def _require_defined(conditions: tuple[Condition, ...], closed: bool) -> None:
    if doubt := unproved_condition(conditions, closed=closed):
        require(False, f"{doubt.part} is defined on {'[0, 1]' if closed else '(0, 1)'}")
