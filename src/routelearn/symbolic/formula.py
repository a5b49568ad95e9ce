"""Read a typed formula as mathematics. Python's parser finds its shape, and nothing is run."""

import ast
import re
from fractions import Fraction
from typing import Literal, NamedTuple

from routelearn.errors import InputError
from routelearn.symbolic.expression import (
    Expression,
    X,
    add,
    as_number,
    call,
    constant,
    multiply,
    negate,
    power,
)

MAX_LENGTH = 400
MAX_NESTING = 5

_NUMBER = re.compile(r"[+-]?(\d{1,80}(\.\d{0,80})?|\.\d{1,80})([eE][+-]?\d{1,3})?", re.ASCII)
_NAMES = {"x": X, "pi": call("pi"), "e": call("exp", constant(1))}
_FUNCTIONS = ("log", "ln", "log2", "log10", "exp", "sqrt", "sin", "cos")
_ALLOWED = f"Use numbers, x, pi, e, + - * / ^, round brackets and {', '.join(_FUNCTIONS)}."


class Condition(NamedTuple):
    """What the `part` of a formula needs of its `operand`, in order to be defined and smooth.

    The operand of a logarithm is above 0, and a divisor is not 0. That of a root is above 0, but
    may vanish at the ends of the interval.
    """

    kind: Literal["logarithm", "divisor", "root"]
    operand: Expression
    part: str


class Formula(NamedTuple):
    """An `expression`, which equals the typed formula wherever all its `conditions` hold."""

    expression: Expression
    conditions: tuple[Condition, ...]


def parse_number(name: str, text: str) -> Fraction:
    """The exact value of a decimal such as ``0.61`` or a quotient such as ``5/12``."""
    parts = [part.strip() for part in text.split("/")]
    if len(parts) <= 2 and all(_NUMBER.fullmatch(part) for part in parts):
        divisor = Fraction(parts[1]) if len(parts) == 2 else 1
        if divisor:
            return Fraction(parts[0]) / divisor
    raise InputError(f"{name} is {text[:40]!r}; give a number such as 0.61 or 5/12.")


def number_text(value: Fraction) -> str:
    """`value` as a decimal if it has a short one, and as a quotient otherwise."""
    for places in range(81):
        scaled = abs(value) * 10**places
        if scaled.denominator == 1:
            digits = str(scaled).zfill(places + 1)
            return "-" * (value < 0) + (
                f"{digits[:-places]}.{digits[-places:]}" if places else digits
            )
    return str(value)


def parse_formula(text: str) -> Formula:
    """The exact formula that `text` spells, with ``^`` or ``**`` for powers."""
    found: list[Condition] = []
    expression = _read(*syntax_tree(text), found)
    if max(map(_nesting, [expression, *(one.operand for one in found)])) > MAX_NESTING:
        raise InputError(f"The formula nests more than {MAX_NESTING} functions; simplify it.")
    return Formula(expression, tuple(dict.fromkeys(found)))


def syntax_tree(text: str) -> tuple[ast.expr, str]:
    """The shape of `text`, and the source that its positions refer to."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula has {len(text)} characters; the limit is {MAX_LENGTH}.")
    source = " ".join(text.replace("^", "**").split())
    if stray := re.search(r"[^A-Za-z0-9+\-*/(). ]", source):
        raise InputError(f"The formula {text!r} holds {stray[0]!r}. {_ALLOWED}")
    try:
        return ast.parse(source, mode="eval").body, source
    except (SyntaxError, MemoryError, RecursionError):
        raise InputError(
            f"The formula {text!r} does not parse. Close every bracket and write every *."
        ) from None


def _read(node: ast.expr, source: str, found: list[Condition]) -> Expression:
    """The expression of `node`. Its conditions are added to `found`, the innermost first."""
    spelling = source[node.col_offset : node.end_col_offset]
    part = spelling.replace("**", "^")
    match node:
        case ast.Constant() if _NUMBER.fullmatch(spelling):
            return constant(Fraction(spelling))
        case ast.Name(id=name) if name in _NAMES:
            return _NAMES[name]
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
            operand = _read(node.operand, source, found)
            return negate(operand) if isinstance(node.op, ast.USub) else operand
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
            left, right = _read(node.left, source, found), _read(node.right, source, found)
            if isinstance(node.op, ast.Div):
                found.append(Condition("divisor", right, part))
            elif isinstance(node.op, ast.Pow):
                found += _power_conditions(left, as_number(right), part)
            return _combine(node.op, left, right)
        case ast.Call(func=ast.Name(id=name), args=[inner], keywords=[]) if name in _FUNCTIONS:
            argument = _read(inner, source, found)
            if name == "sqrt":
                found += _power_conditions(argument, Fraction(1, 2), part)
            elif name in ("log", "ln", "log2", "log10"):
                found.append(Condition("logarithm", argument, part))
            return _apply(name, argument)
    raise InputError(f"The formula holds {spelling!r}, which is not allowed. {_ALLOWED}")


def _power_conditions(base: Expression, exponent: Fraction | None, part: str) -> list[Condition]:
    if exponent is not None and exponent.denominator == 1:
        return [Condition("divisor", base, part)] if exponent < 0 else []
    if exponent is not None and exponent > 0:
        return [Condition("root", base, part)] if base else []
    return [Condition("logarithm", base, part)]


def _combine(operator: ast.operator, left: Expression, right: Expression) -> Expression:
    match operator:
        case ast.Add():
            return add(left, right)
        case ast.Sub():
            return add(left, negate(right))
        case ast.Mult():
            return multiply(left, right)
        case ast.Div():
            return multiply(left, power(right, Fraction(-1)))
    exponent = as_number(right)
    if exponent is None:
        return call("exp", multiply(right, call("log", left)))
    return power(left, exponent)


def _apply(name: str, argument: Expression) -> Expression:
    match name:
        case "sqrt":
            return power(argument, Fraction(1, 2))
        case "ln":
            return call("log", argument)
        case "log2" | "log10":
            return multiply(call("log", argument), call("log", constant(int(name[3:])), -1))
    return call(name, argument)


def _nesting(expression: Expression) -> int:
    inner = {argument for monomial, _ in expression for (_, argument), _ in monomial if argument}
    return max((1 + _nesting(argument) for argument in inner), default=0)
