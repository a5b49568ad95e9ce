"""Branch-free arithmetic that the compiler can spread over vector lanes."""

import math

from routelearn.numerics.compiled import bits_from_float, float_from_bits, inlined
from routelearn.numerics.vectors import Lanes, maximum, muladd, power_of_two, rounded, where

LN2 = 0.6931471805599453
# Adding this rounds to a whole k and leaves the biased exponent of 2^k in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# The [6/6] Padé approximant e^r ≈ (E + rO)/(E - rO), with E and O polynomials in r².
# Its error is 2e-19 on |r| ≤ ln(2)/2. A power of two scales its integers exactly.
_E0, _E1, _E2, _E3 = (n / 2**20 for n in (665280, 75600, 840, 1))
_O0, _O1, _O2 = (n / 2**20 for n in (332640, 10080, 42))
# Subtracting a float's bits from this gives its reciprocal to 5%.
_RECIPROCAL_BITS = 0x7FDE623822FC16E6


@inlined
def split_exponential(y: float) -> tuple[float, float]:
    """(r, s) with e^y = s·e^r, a power of two s and |r| ≤ ln(2)/2. From 710 on, s is ∞."""
    y = y if y > -700.0 else -700.0
    y = y if y < 710.0 else 710.0
    shifted = muladd(y, 1 / LN2, _ROUNDER)
    return muladd(shifted - _ROUNDER, -LN2, y), float_from_bits(bits_from_float(shifted) << 52)


@inlined
def logistic(r: float, s: float) -> float:
    """1 / (1 + s·e^r) with one division, accurate relative to its value until that underflows."""
    above, below = _pade(r)
    return below / muladd(s, above, below)


@inlined
def halved(y: Lanes) -> tuple[Lanes, Lanes]:
    """(m, k) with e^-y = m·2^-k, a whole k, and m within a factor √2 of 1."""
    whole = rounded(y * (1 / LN2))
    # Beyond 1e15 the remainder is only rounding, and must not make m negative.
    remainder = muladd(whole, LN2, -y)
    above, below = _pade(where(abs(remainder) < 1.0, remainder, 0.0))
    return above / below, whole


@inlined
def exp_minus(y: Lanes) -> Lanes:
    """e^-y, which is 0 from y = 709 on."""
    mantissa, halvings = halved(y)
    return mantissa * power_of_two(-halvings)


@inlined
def log1p(x: Lanes) -> Lanes:
    """ln(1 + x), accurate relative to its value."""
    total = 1.0 + x
    return math.log(total) - (total - 1.0 - x) / maximum(total, 1e-300)


@inlined
def _pade(r: Lanes) -> tuple[Lanes, Lanes]:
    """The numerator and denominator of e^r, for a small r."""
    square = r * r
    even = muladd(muladd(muladd(_E3, square, _E2), square, _E1), square, _E0)
    odd = muladd(muladd(_O2, square, _O1), square, _O0)
    return muladd(r, odd, even), muladd(-r, odd, even)


@inlined
def reciprocal(d: float) -> float:
    """1/d for 0 < d < 1e307, without the divider, which is then free for a square root."""
    guess = float_from_bits(_RECIPROCAL_BITS - bits_from_float(d))
    error = muladd(-d, guess, 1.0)
    for _ in range(3):
        guess, error = muladd(guess, error, guess), error * error
    return muladd(guess, muladd(-d, guess, 1.0), guess)
