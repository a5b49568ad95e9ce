"""A typed formula as LaTeX, in the order in which it was written."""

import ast
from fractions import Fraction

from routelearn.symbolic.formula import number_text, parse_formula, syntax_tree

# How tightly each form binds. A part that binds less than its place asks for gets brackets.
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_FUNCTIONS = {"log2": r"\log_2", "log10": r"\log_{10}"}


def formula_latex(text: str) -> str:
    """The formula `text` for LaTeX's math mode."""
    parse_formula(text)
    return _part(*syntax_tree(text), _SUM)


def number_latex(value: Fraction) -> str:
    """`value` as a decimal if it has a short one, and as a fraction otherwise."""
    above, _, below = number_text(value).partition("/")
    return rf"\frac{{{above}}}{{{below}}}" if below else above


def _part(node: ast.expr, source: str, least: int) -> str:
    text, binding = _written(node, source)
    return text if binding >= least else rf"\left({text}\right)"


def _written(node: ast.expr, source: str) -> tuple[str, int]:
    def part(inner: ast.expr, least: int = _SUM) -> str:
        return _part(inner, source, least)

    match node:
        case ast.UnaryOp(op=sign, operand=inner):
            return "-" * isinstance(sign, ast.USub) + part(inner, _PRODUCT), _SUM
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as sign, right=right):
            between = "+" if isinstance(sign, ast.Add) else "-"
            return f"{part(left)} {between} {part(right, _PRODUCT)}", _SUM
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            signed, second = isinstance(left, ast.UnaryOp), part(right, _PRODUCT)
            between = r" \cdot " if second.startswith((*".0123456789", r"\frac")) else " "
            first = part(left, _SUM if signed else _PRODUCT)
            return first + between + second, _SUM if first.startswith("-") else _PRODUCT
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return rf"\frac{{{part(left)}}}{{{part(right)}}}", _PRODUCT
        case ast.BinOp(left=left, right=right):
            return f"{part(left, _ATOM)}^{{{part(right)}}}", _POWER
        case ast.Call(func=ast.Name(id="sqrt"), args=[inner]):
            return rf"\sqrt{{{part(inner)}}}", _POWER
        case ast.Call(func=ast.Name(id=name), args=[inner]):
            function = _FUNCTIONS.get(name, "\\" + name)
            return rf"{function}\left({part(inner)}\right)", _POWER
        case ast.Name(id=name):
            return (r"\pi" if name == "pi" else name), _ATOM
    digits, _, exponent = source[node.col_offset : node.end_col_offset].lower().partition("e")
    return (rf"{digits} \cdot 10^{{{int(exponent)}}}", _PRODUCT) if exponent else (digits, _ATOM)
