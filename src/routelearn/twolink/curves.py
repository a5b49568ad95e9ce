"""A function of the share as data for kernels, so that a new cost needs no compiling.

A curve holds how far the function has moved from its value at the nearer end of [0, 1], as a
function of the smaller share s. The near side is x = s, and the far side is x = 1 - s. This keeps
its digits however small s is. A curve is a quartic for each side, or a table, or None for x itself.
"""

from collections.abc import Callable
from typing import TypeAlias

import numba
import numpy as np
from numba.extending import overload
from numpy.polynomial import chebyshev, polynomial

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import bits_from_float, inlined
from routelearn.numerics.simd import muladd
from routelearn.symbolic.expression import Expression, call, derivative
from routelearn.symbolic.floats import float_function

# A table is one flat array. It begins with two numbers for each side and float exponent: the pieces
# per unit of s, and an offset, which together name the piece. Each piece has 8 coefficients.
Curve: TypeAlias = tuple[float, ...] | Floats | None
Sides: TypeAlias = tuple[Expression, Expression]

_DEGREE = 4
_OCTAVES, _EXPONENTS, _TERMS = 990, 1024, 8
_STARTS, _LARGEST = 2.0 ** np.arange(-_OCTAVES, -1), float(np.nextafter(0.5, 0))
_NODES = chebyshev.chebpts1(9)
_FIT = np.linalg.pinv(polynomial.polyvander(_NODES, 6))
_FIRST_LEVEL, _LAST_LEVEL = 5, 14
# Of the function's size: a few roundings of a formula that cancels a little.
_TOLERANCE = 1e-14


def change(curve: Curve, small: float, far: bool) -> tuple[float, float]:
    """How far the function has moved from the nearer end, and the derivative in s. For kernels."""
    raise NotImplementedError


@overload(change, jit_options={"forceinline": True, "error_model": "numpy"})
def _change_by_type(curve, small, far):  # type: ignore[no-untyped-def]
    def identity(curve, small, far):  # type: ignore[no-untyped-def]
        return (-small, -1.0) if far else (small, 1.0)

    def quartic(curve, small, far):  # type: ignore[no-untyped-def]
        slope = curve[7] if far else curve[3]
        value = muladd(slope, small, curve[6] if far else curve[2])
        slope = muladd(slope, small, value)
        value = muladd(value, small, curve[5] if far else curve[1])
        slope = muladd(slope, small, value)
        value = muladd(value, small, curve[4] if far else curve[0])
        return value * small, muladd(slope, small, value)

    def tabulated(curve, small, far):  # type: ignore[no-untyped-def]
        small = small if small < _LARGEST else _LARGEST
        octave = np.uint64(2 * ((bits_from_float(small) >> 52) + _EXPONENTS * far))
        density = curve[octave]
        piece = np.floor(small * density)
        t = 2 * (small * density - piece) - 1
        row = _TERMS * np.int32(piece + curve[octave + np.uint64(1)])
        value, slope = curve[np.uint64(row + _TERMS - 1)], 0.0
        for term in range(_TERMS - 2, -1, -1):
            slope = muladd(slope, t, value)
            value = muladd(value, t, curve[np.uint64(row + term)])
        return value, 2 * density * slope

    if isinstance(curve, numba.types.NoneType):
        return identity
    return quartic if isinstance(curve, numba.types.UniTuple) else tabulated


@inlined
def is_table(curve: Curve) -> bool:
    """Whether `change` has to look it up. For kernels."""
    return False if curve is None else len(curve) > 2 * _DEGREE


def curve_of(sides: Sides, size: float) -> Curve:
    """The curve of a function of about that `size`, from its formulas in s on both `sides`."""
    powers = [call("x", exponent=degree)[0][0] for degree in range(1, _DEGREE + 1)]
    if all(not monomial or monomial in powers for side in sides for monomial, _ in side):
        return tuple(float(dict(side).get(power, 0)) for side in sides for power in powers)
    # Every s below the first octave is sent to a piece of zeros, where nothing has changed yet.
    header = np.tile([0.0, 4 * _EXPONENTS // _TERMS], (2, _EXPONENTS, 1))
    blocks = [header.reshape(-1, _TERMS), np.zeros((1, _TERMS))]
    for far, side in enumerate(sides):
        rows, counts = _tabulate(side, size, bool(far))
        firsts = sum(map(len, blocks)) + np.cumsum(counts) - counts
        header[far, _STARTS.view(np.int64) >> 52] = np.c_[counts / _STARTS, firsts - counts]
        blocks.append(rows)
    return np.concatenate(blocks).ravel()


def _tabulate(side: Expression, size: float, far: bool) -> tuple[Floats, Ints]:
    """Polynomials on equal pieces of each octave of s, halved until they fit, and their numbers.

    They integrate the derivative, in which the value at the end does not have to cancel.
    """
    function, slope = float_function(side), float_function(derivative(side))
    waiting, levels, blocks = np.arange(_STARTS.size), np.zeros(_STARTS.size, np.int64), []
    for level in range(_FIRST_LEVEL, _LAST_LEVEL + 1):
        half = np.repeat(_STARTS[waiting] / 2 ** (level + 1), 2**level)
        centre = half * (np.tile(2 * np.arange(2**level) + 1, waiting.size) + 2 ** (level + 1))
        rows, errors = _fit(function, slope, centre, half)
        done = errors.reshape(waiting.size, -1).max(axis=1) <= _TOLERANCE * size
        blocks.append(rows[np.repeat(done, 2**level)])
        levels[waiting], waiting = level, waiting[~done]
        if not 0 < waiting.size * 2**level <= 2**17:
            break
    if waiting.size:
        worst = centre[errors.argmax()]
        raise InputError(
            f"The costs cannot be evaluated to full accuracy next to x = "
            f"{1 - worst if far else worst:.6g}: one of them bends too sharply there, or its "
            "formula cancels in floating point. Change or rewrite it."
        )
    rows = np.concatenate(blocks)
    rows = rows[rows[:, 0].argsort(), 1:]
    steps = 2 * rows[:, 1::2].sum(axis=1)
    rows[:, 0] += (np.cumsum(steps, dtype=np.longdouble) - steps).astype(float)
    return rows, 2**levels


def _fit(
    function: Callable, slope: Callable, centre: Floats, half: Floats
) -> tuple[Floats, Floats]:
    """Each piece's centre and its change from the left end as a polynomial; and their errors."""
    with np.errstate(all="ignore"):
        samples = slope(centre[:, None] + half[:, None] * _NODES) * half[:, None]
        middle = samples[:, _NODES.size // 2, None]
        fitted = (samples - middle) @ _FIT.T
        fitted[:, :1] += middle
        rises = polynomial.polyint(fitted, lbnd=-1, axis=1)
        misfit = np.abs(polynomial.polyval(_NODES, fitted.T) - samples).max(axis=1)
        # A steep step between the nodes shows only in the function's own values.
        whole = function(centre + half) - function(centre - half)
        missed = 2 * rises[:, 1::2].sum(axis=1) - whole
        errors = np.nan_to_num(np.maximum(16 * misfit, np.abs(missed) / 100), nan=np.inf)
    return np.column_stack([centre, rises]), errors
