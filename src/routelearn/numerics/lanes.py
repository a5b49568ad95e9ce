"""Branch-free arithmetic that the compiler can spread over vector lanes."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from routelearn.numerics.compiled import bits_from_float, float_from_bits, kernel

_LN2 = 0.6931471805599453
# Adding this rounds to a whole k and leaves the biased exponent of 2^k in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# The [6/6] Padé approximant e^r ≈ (E + rO)/(E - rO), with E and O polynomials in r².
# Its error is 2e-19 on |r| ≤ ln(2)/2. A power of two scales its integers exactly.
_E0, _E1, _E2, _E3 = (n / 2**20 for n in (665280, 75600, 840, 1))
_O0, _O1, _O2 = (n / 2**20 for n in (332640, 10080, 42))
# Halving a float's bits and subtracting them from this gives 1/√w to 3.5%.
_RECIPROCAL_ROOT_BITS = 0x5FE6EB50C7B537A9


@intrinsic
def muladd(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    """a·b + c, fused where the processor can, in every lane alike. For use inside kernels."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 3)
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [double], kind)
        return builder.call(fused, arguments)

    return numba.float64(numba.float64, numba.float64, numba.float64), generate


@kernel
def split_exponential(y: float) -> tuple[float, float]:
    """(r, s) with e^y = s·e^r, a power of two s and |r| ≤ ln(2)/2. From 710 on, s is ∞."""
    y = y if y > -700.0 else -700.0
    y = y if y < 710.0 else 710.0
    rounded = muladd(y, 1 / _LN2, _ROUNDER)
    return muladd(rounded - _ROUNDER, -_LN2, y), float_from_bits(bits_from_float(rounded) << 52)


@kernel
def logistic(r: float, s: float) -> float:
    """1 / (1 + s·e^r) with one division, accurate relative to its value until that underflows."""
    square = r * r
    even = muladd(muladd(muladd(_E3, square, _E2), square, _E1), square, _E0)
    odd = muladd(muladd(_O2, square, _O1), square, _O0)
    above, below = muladd(r, odd, even), muladd(-r, odd, even)
    return below / muladd(s, above, below)


@kernel
def rough_reciprocal_root(w: float) -> float:
    """1/√w to 7e-6, by multiplications alone: the divider is what limits a sweep."""
    guess = float_from_bits(_RECIPROCAL_ROOT_BITS - (bits_from_float(w) >> 1))
    return refined_roots(w, guess)[1]


@kernel
def refined_roots(w: float, guess: float) -> tuple[float, float]:
    """√w and 1/√w, with four times the digits of a `guess` at the latter."""
    root = w * guess
    error = muladd(-root, guess, 1.0)
    correction = error * muladd(error, muladd(error, 5 / 16, 3 / 8), 1 / 2)  # (1 - error)^-½ - 1
    return muladd(root, correction, root), muladd(guess, correction, guess)
