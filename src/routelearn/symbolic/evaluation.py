"""Evaluate an exact expression in any arithmetic: floats, balls, or orders of growth."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial, reduce
from typing import Any, Protocol

from routelearn.symbolic.expression import Atom, Expression, add, constant


class Arithmetic(Protocol):
    """What an expression needs of its values, beside their own ``+`` and ``*``."""

    def number(self, value: Fraction) -> Any:
        """A rational constant."""

    def power(self, exponent: Fraction) -> Callable[[Any], Any]:
        """The function that raises a value to `exponent`."""

    def function(self, name: str) -> Callable[[Any], Any]:
        """log, log1p, exp, sin, cos, or pi, which ignores its argument."""


def evaluator(expression: Expression, arithmetic: Arithmetic) -> Callable[[Any], Any]:
    """`expression` as a function of x that computes each shared part once."""
    # Slot 0 holds x. A step fills one more slot from one or two earlier ones.
    slots: list[Any] = [None]
    steps: list[tuple[int, Callable[..., Any], int, int | None]] = []

    def store(value: Any) -> int:
        slots.append(value)
        return len(slots) - 1

    def step(operation: Callable[..., Any], first: int, second: int | None = None) -> int:
        steps.append((store(None), operation, first, second))
        return len(slots) - 1

    @cache
    def factor(atom: Atom, exponent: Fraction | int) -> int:
        name, argument = atom
        if exponent != 1:
            return step(arithmetic.power(Fraction(exponent)), factor(atom, 1))
        if name == "x":
            return 0
        if name == "log" and ((), 1) in argument:
            name, argument = "log1p", add(argument, constant(-1))
        inner = total(argument)
        return inner if name == "bracket" else step(arithmetic.function(name), inner)

    @cache
    def total(terms: Expression) -> int:
        products = []
        for monomial, coefficient in terms or (((), Fraction(0)),):
            factors = [factor(*item) for item in monomial]
            if coefficient != 1 or not factors:
                factors.append(store(arithmetic.number(coefficient)))
            products.append(reduce(partial(step, operator.mul), factors))
        return reduce(partial(step, operator.add), products)

    result = total(expression)

    def evaluate(x: Any) -> Any:
        values = [x, *slots[1:]]
        for slot, operation, first, second in steps:
            if second is None:
                values[slot] = operation(values[first])
            else:
                values[slot] = operation(values[first], values[second])
        return values[result]

    return evaluate
