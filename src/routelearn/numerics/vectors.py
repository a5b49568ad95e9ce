"""A Numba type for one value of each of several runs, held in a SIMD register.

A kernel is written for one run, with `where` in place of a branch on its values. The same source
then compiles for floats and for vectors, and every lane gets the very bits of the scalar result.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

Lanes = Any
"""Inside a kernel: a float, or a vector with a float for each run."""


class Vector(types.Type):
    """`width` floats. A number that meets one is repeated in every lane."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"vector{width}")

    def unify(self, _context: Any, other: Any) -> "Vector | None":
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


class Mask(types.Type):
    """The result of comparing vectors."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"mask{width}")

    def unify(self, _context: Any, other: Any) -> "Mask | None":
        # Type inference may first take a sum that begins at 0.0 for a float.
        return self if other == types.boolean else None


@register_model(Vector)
@register_model(Mask)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = ir.DoubleType() if isinstance(kind, Vector) else ir.IntType(1)
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


@lower_cast(types.Number, Vector)
def _repeat(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    empty, index = ir.Constant(context.get_value_type(target), None), ir.IntType(32)
    value = context.cast(builder, value, source, types.float64)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, target.width)(None))


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), types.float64)


def _llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, values)

    return call


def _define(function: Any, family: type, emit: Callable[..., Any], compares: bool = False) -> None:
    """Let `function` of one or two arguments take a `family` of ours, by the code of `emit`."""
    unary = function in (operator.neg, abs, math.sqrt, math.log)

    def typed(*kinds: Any) -> Any:
        vector: Any = next((kind for kind in kinds if isinstance(kind, family)), None)
        return vector and (Mask(vector.width) if compares else vector)(*[vector] * len(kinds))

    typer = (lambda value: typed(value)) if unary else (lambda left, right: typed(left, right))
    type_callable(function)(lambda _context: typer)
    lower_builtin(function, *[family] * (1 if unary else 2))(
        lambda _context, builder, _signature, values: emit(builder, *values)
    )


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), Vector, getattr(ir.IRBuilder, _instruction))
    _define(getattr(operator, f"i{_name}"), Vector, getattr(ir.IRBuilder, _instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), Vector, _comparison(_sign), compares=True)
_define(operator.neg, Vector, ir.IRBuilder.fneg)
_define(operator.pow, Vector, _llvm("pow"))
_define(abs, Vector, _llvm("fabs"))
_define(math.sqrt, Vector, _llvm("sqrt"))
_define(math.log, Vector, _llvm("log"))
_define(operator.and_, Mask, ir.IRBuilder.and_)
_define(operator.or_, Mask, ir.IRBuilder.or_)


def _operation(kind: Any, count: int, emit: Callable[..., Any]) -> Any:
    return kind(*[kind] * count), lambda _context, builder, _, values: emit(builder, *values)


def _choosing(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


@intrinsic
def minimum(_context: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane, or `b` if either is NaN."""
    return _operation(_common(a, b), 2, _choosing("<"))


@intrinsic
def maximum(_context: Any, a: Any, b: Any) -> Any:
    """The larger in each lane, or `b` if either is NaN."""
    return _operation(_common(a, b), 2, _choosing(">"))


@intrinsic
def muladd(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the processor can, in every lane alike."""
    return _operation(_common(a, b, c), 3, _llvm("fmuladd"))


@intrinsic
def rounded(_context: Any, value: Any) -> Any:
    """The nearest whole number."""
    return _operation(_common(value), 1, _llvm("rint"))


@intrinsic
def power_of_two(_context: Any, exponent: Any) -> Any:
    """2^exponent, for a whole exponent up to 1023. It is 0 from -1023 down, and for NaN."""

    def emit(builder: Any, value: Any) -> Any:
        kind, bits = value.type, ir.IntType(64)
        if isinstance(kind, ir.VectorType):
            bits = ir.VectorType(bits, kind.count)
        # Adding 2^52 leaves the biased exponent in the lowest bits.
        value = builder.fadd(_choosing(">")(builder, value, kind(-1023.0)), kind(2.0**52 + 1023))
        return builder.bitcast(builder.shl(builder.bitcast(value, bits), bits(52)), kind)

    return _operation(_common(exponent), 1, emit)


@intrinsic
def where(_context: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `condition` holds, and `b` in the others."""
    kind = Vector(condition.width) if isinstance(condition, Mask) else _common(a, b)
    return kind(condition, kind, kind), lambda _c, builder, _s, values: builder.select(*values)


@intrinsic
def lanes_where(_context: Any, condition: Any) -> Any:
    """A whole number with a bit for each lane in which `condition` holds: 0 if in none."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(getattr(condition, "width", 1)))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(condition), generate
