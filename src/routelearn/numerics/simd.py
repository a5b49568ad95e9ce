"""Branch-free arithmetic that the compiler can spread over vector lanes."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from routelearn.numerics.compiled import bits_from_float, float_from_bits, inlined

_LN2 = 0.6931471805599453
# Adding this rounds to a whole k and leaves the biased exponent of 2^k in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# The [6/6] Padé approximant e^r ≈ (E + rO)/(E - rO), with E and O polynomials in r².
# Its error is 2e-19 on |r| ≤ ln(2)/2. A power of two scales its integers exactly.
_E0, _E1, _E2, _E3 = (n / 2**20 for n in (665280, 75600, 840, 1))
_O0, _O1, _O2 = (n / 2**20 for n in (332640, 10080, 42))
# Subtracting a float's bits from this gives its reciprocal to 5%.
_RECIPROCAL_BITS = 0x7FDE623822FC16E6


@intrinsic
def muladd(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    """a·b + c, fused where the processor can, in every lane alike. For use inside kernels."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 3)
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [double], kind)
        return builder.call(fused, arguments)

    return numba.float64(numba.float64, numba.float64, numba.float64), generate


@inlined
def split_exponential(y: float) -> tuple[float, float]:
    """(r, s) with e^y = s·e^r, a power of two s and |r| ≤ ln(2)/2. From 710 on, s is ∞."""
    y = y if y > -700.0 else -700.0
    y = y if y < 710.0 else 710.0
    rounded = muladd(y, 1 / _LN2, _ROUNDER)
    return muladd(rounded - _ROUNDER, -_LN2, y), float_from_bits(bits_from_float(rounded) << 52)


@inlined
def logistic(r: float, s: float) -> float:
    """1 / (1 + s·e^r) with one division, accurate relative to its value until that underflows."""
    square = r * r
    even = muladd(muladd(muladd(_E3, square, _E2), square, _E1), square, _E0)
    odd = muladd(muladd(_O2, square, _O1), square, _O0)
    above, below = muladd(r, odd, even), muladd(-r, odd, even)
    return below / muladd(s, above, below)


@inlined
def reciprocal(d: float) -> float:
    """1/d for 0 < d < 1e307, without the divider, which is then free for a square root."""
    guess = float_from_bits(_RECIPROCAL_BITS - bits_from_float(d))
    error = muladd(-d, guess, 1.0)
    for _ in range(3):
        guess, error = muladd(guess, error, guess), error * error
    return muladd(guess, muladd(-d, guess, 1.0), guess)
