"""One step of the score map F(y) = (1 - m)y + a·g(Ψ⁻¹(y)), for every kernel that takes one.

Numba compiles a kernel anew for each type of curve, so the paper's map, whose curve is None, pays
nothing for the others.
"""

from typing import NamedTuple

from routelearn.choice.inverse import Inverse, share_and_slope
from routelearn.numerics.compiled import inlined
from routelearn.numerics.simd import muladd
from routelearn.twolink.curves import Curve, change


class CompiledCosts(NamedTuple):
    """The cost difference g, up to its value at 0, and the second link's cost."""

    difference: Curve  # None for g = x - b without memory loss
    span: float  # g(1) - g(0)
    second: Curve
    second_full: float  # c₂(1)
    second_empty: float  # c₂(0)


class ScoreMap(NamedTuple):
    """A `TwoLinkMap` in the form that kernels take."""

    inverse: Inverse
    costs: CompiledCosts
    a: float
    lowest: float  # g(0), which is -b in the paper
    memory_loss: float
    scale: float  # a typical size of a score


@inlined
def inverted_at(curve: Curve, y: float) -> float:
    """The score whose share `complete_step` takes: a curve wants the smaller share."""
    return y if curve is None else abs(y)


@inlined
def complete_step(
    curve: Curve,
    span: float,
    lowest: float,
    a: float,
    retained: float,
    y: float,
    share: float,
    share_slope: float,
) -> tuple[float, float, float, float]:
    """F(y), F'(y), x and g(x), given Ψ⁻¹ and its slope at `inverted_at`. `retained` is 1 - m."""
    if curve is None:
        return muladd(a, share + lowest, y), muladd(a, share_slope, 1.0), share, share + lowest
    far = y < 0
    moved, steepness = change(curve, share, far)
    difference = (lowest + span if far else lowest) + moved
    slope = muladd(a, abs(steepness) * share_slope, retained)
    return muladd(a, difference, retained * y), slope, 1.0 - share if far else share, difference


@inlined
def step(f: ScoreMap, y: float) -> tuple[float, float]:
    """F(y) and F'(y)."""
    curve = f.costs.difference
    share, share_slope = share_and_slope(f.inverse, inverted_at(curve, y))
    return complete_step(
        curve, f.costs.span, f.lowest, f.a, 1.0 - f.memory_loss, y, share, share_slope
    )[:2]


@inlined
def split_difference(f: ScoreMap, y: float) -> tuple[float, float]:
    """g less its value at the nearer end, and dg/dy. Both keep their digits in the tails."""
    small, share_slope = share_and_slope(f.inverse, abs(y))
    moved, steepness = change(f.costs.difference, small, y < 0)
    return moved, abs(steepness) * share_slope


@inlined
def end_difference(f: ScoreMap, y: float) -> float:
    """g at the end of [0, 1] that is nearer to the share of `y`."""
    return f.lowest + f.costs.span if y < 0 else f.lowest
