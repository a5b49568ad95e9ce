"""Read a typed formula as mathematics. Python's parser finds its shape, and nothing is run."""

import ast
import re
from fractions import Fraction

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


def parse_formula(text: str) -> Expression:
    """The exact expression that `text` spells, with ``^`` or ``**`` for powers."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula has {len(text)} characters; the limit is {MAX_LENGTH}.")
    source = " ".join(text.replace("^", "**").split())
    if stray := re.search(r"[^A-Za-z0-9+\-*/(). ]", source):
        raise InputError(f"The formula {text!r} holds {stray[0]!r}. {_ALLOWED}")
    try:
        tree = ast.parse(source, mode="eval")
    except (SyntaxError, MemoryError, RecursionError):
        raise InputError(
            f"The formula {text!r} does not parse. Close every bracket and write every *."
        ) from None
    expression = _read(tree.body, source)
    if _nesting(expression) > MAX_NESTING:
        raise InputError(f"The formula nests more than {MAX_NESTING} functions; simplify it.")
    return expression


def _read(node: ast.expr, source: str) -> Expression:
    spelling = source[node.col_offset : node.end_col_offset]
    match node:
        case ast.Constant() if _NUMBER.fullmatch(spelling):
            return constant(Fraction(spelling))
        case ast.Name(id=name) if name in _NAMES:
            return _NAMES[name]
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
            operand = _read(node.operand, source)
            return negate(operand) if isinstance(node.op, ast.USub) else operand
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
            return _combine(node.op, _read(node.left, source), _read(node.right, source))
        case ast.Call(func=ast.Name(id=name), args=[inner], keywords=[]) if name in _FUNCTIONS:
            return _apply(name, _read(inner, source))
    raise InputError(f"The formula holds {spelling!r}, which is not allowed. {_ALLOWED}")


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
