"""Exact expressions in one variable 0 < x < 1, and their derivatives.

An expression is a sum of terms ``coefficient · Π atom^exponent`` with rational coefficients and
exponents, in sorted tuples, so that equal forms compare equal. Collecting terms cancels what
floats and intervals cannot: the derivative of x log x is log x + 1, not log x + x/x.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache, reduce
from typing import TypeAlias

from routelearn.errors import InputError

# An atom is x, π, a bracket, or log, exp, sin or cos of its argument.
Atom: TypeAlias = tuple[str, "Expression"]
Monomial: TypeAlias = tuple[tuple[Atom, Fraction], ...]
Expression: TypeAlias = tuple[tuple[Monomial, Fraction], ...]

MAX_TERMS = 1500
MAX_BITS = 2048
MAX_EXPONENT = 1000
_LARGEST_EXPANDED_POWER = 6
_TOO_LARGE = "The formula or its derivatives grow too large to handle; give a simpler one."


def constant(value: Fraction | int) -> Expression:
    """A rational number."""
    return _collect([((), Fraction(value))])


def call(name: str, argument: Expression = (), exponent: Fraction | int = 1) -> Expression:
    """A single atom, raised to a nonzero `exponent`."""
    return (((((name, argument), Fraction(exponent)),), Fraction(1)),)


def add(*summands: Expression) -> Expression:
    """The sum."""
    return _collect(term for summand in summands for term in summand)


def multiply(*factors: Expression) -> Expression:
    """The product, multiplied out."""
    return reduce(_multiply_two, factors, constant(1))


def negate(expression: Expression) -> Expression:
    """The negative."""
    return tuple((monomial, -coefficient) for monomial, coefficient in expression)


def power(base: Expression, exponent: Fraction) -> Expression:
    """`base` to a rational power."""
    if abs(exponent) > MAX_EXPONENT:
        raise InputError(f"An exponent is larger than {MAX_EXPONENT}; give a smaller one.")
    whole = exponent.denominator == 1
    if whole and 0 <= exponent <= _LARGEST_EXPANDED_POWER:
        return multiply(*[base] * int(exponent))
    if not base and exponent > 0:
        return base
    if len(base) == 1:
        [(monomial, coefficient)] = base
        # (uᵖ)^q = u^(pq) needs a whole q or a positive u, and only x is known to be positive.
        if whole or (coefficient == 1 and all(name == "x" for (name, _), _ in monomial)):
            raised = tuple((atom, inner * exponent) for atom, inner in monomial)
            return _collect([(raised, coefficient ** int(exponent))])
    return call("bracket", base, exponent)


def as_number(expression: Expression) -> Fraction | None:
    """The value of a rational constant, and None for anything else."""
    if any(monomial for monomial, _ in expression):
        return None
    return expression[0][1] if expression else Fraction(0)


@lru_cache(maxsize=1024)
def derivative(expression: Expression, order: int = 1) -> Expression:
    """The derivative with respect to x, by the product and chain rules."""
    if order != 1:
        return derivative(derivative(expression, order - 1)) if order else expression
    return _collect(
        (_merge(monomial, ((atom, Fraction(-1)),), inner), coefficient * exponent * factor)
        for monomial, coefficient in expression
        for atom, exponent in monomial
        for inner, factor in _derivative_of_atom(*atom)
    )


def mirror(expression: Expression) -> Expression:
    """`expression` with 1 - x in place of x."""
    return add(
        *(
            multiply(constant(coefficient), *(power(_mirror_atom(*a), p) for a, p in monomial))
            for monomial, coefficient in expression
        )
    )


def is_symmetric(expression: Expression) -> bool:
    """Whether it is unchanged by x → 1 - x, term by term. False does not show that it changes."""
    mirrored = mirror(expression)  # this writes x·√x and (1 - x)·√(1 - x) in like forms
    return mirror(mirrored) == mirrored


def _derivative_of_atom(name: str, argument: Expression) -> Expression:
    if name == "x":
        return constant(1)
    inner = derivative(argument)
    match name:
        case "log":
            return multiply(inner, power(argument, Fraction(-1)))
        case "exp":
            return multiply(inner, call("exp", argument))
        case "sin":
            return multiply(inner, call("cos", argument))
        case "cos":
            return negate(multiply(inner, call("sin", argument)))
    return inner


def _mirror_atom(name: str, argument: Expression) -> Expression:
    if name == "x":
        return add(constant(1), negate(X))
    mirrored = mirror(argument)
    if name in ("sin", "cos") and add(argument, mirrored) == call("pi"):
        return call(name, argument) if name == "sin" else negate(call(name, argument))
    return mirrored if name == "bracket" else call(name, mirrored)


def _multiply_two(left: Expression, right: Expression) -> Expression:
    return _collect((_merge(m, n), c * d) for m, c in left for n, d in right)


def _merge(*monomials: Monomial) -> Monomial:
    exponents: dict[Atom, Fraction] = defaultdict(Fraction)
    for monomial in monomials:
        for atom, exponent in monomial:
            exponents[atom] += exponent
    return tuple(sorted(factor for factor in exponents.items() if factor[1]))


def _collect(terms: Iterable[tuple[Monomial, Fraction]]) -> Expression:
    sums: dict[Monomial, Fraction] = defaultdict(Fraction)
    for count, (monomial, coefficient) in enumerate(terms):
        bits = coefficient.numerator.bit_length() + coefficient.denominator.bit_length()
        if count >= MAX_TERMS or bits > MAX_BITS or any(abs(p) > MAX_BITS for _, p in monomial):
            raise InputError(_TOO_LARGE)
        sums[monomial] += coefficient
    return tuple(sorted(term for term in sums.items() if term[1]))


X = call("x")
