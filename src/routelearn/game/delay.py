"""The delay functions: each one's cost, two derivatives and integral, in one place."""

import math
from typing import NamedTuple

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import inlined
from routelearn.numerics.vectors import Lanes, maximum, where
from routelearn.runtime.steps import step

HYPERBOLA = 4
"""The columns of a hyperbola: its weight, a, b, and whether its marginal cost is meant."""

# A concave term is infinitely steep at no flow; its slope is taken at this load instead.
_SMALLEST_LOAD = 1e-12

Terms = tuple[Lanes, Lanes, Lanes, Lanes]


class CostTable(NamedTuple):
    """The arrays of `LinkCosts`."""

    free: Floats
    scale: Floats
    weight: Floats
    power: Floats
    hyperbola: Floats


@inlined
def link_cost(table: CostTable, link: int, flow: Lanes) -> Terms:
    """The cost, slope, curvature and integral. A caller pays only for those that it uses."""
    free, scale, weight, power, hyperbola = table
    inverse = 1.0 / scale[link]
    load = maximum(flow, 0.0) / scale[link]
    cost, slope, curvature, integral = free[link], 0.0, 0.0, free[link] * load
    for term in range(weight.shape[1]):
        factor, exponent = weight[link, term], power[link, term]
        if factor == 0.0:
            continue
        if exponent == 4.0:
            lower, mean = load * load * load, 0.2
        elif exponent == 1.0:
            lower, mean = 1.0, 0.5
        else:
            mean = 1.0 / (exponent + 1.0)
            lower = maximum(load, _SMALLEST_LOAD if exponent < 1.0 else 0.0) ** (exponent - 1.0)
        delay = factor * (load**exponent if exponent < 1.0 else lower * load)
        cost += delay
        slope += factor * exponent * lower
        curvature += factor * exponent * (exponent - 1.0) * lower / maximum(load, _SMALLEST_LOAD)
        integral += delay * load * mean
    if hyperbola.shape[1] and hyperbola[link, 0] > 0.0:
        factor = hyperbola[link, 0]
        terms = _hyperbola(load, hyperbola[link, 1], hyperbola[link, 2], hyperbola[link, 3] > 0.0)
        cost += factor * terms[0]
        slope += factor * terms[1]
        curvature += factor * terms[2]
        integral += factor * terms[3]
    return cost, slope * inverse, curvature * inverse * inverse, integral * scale[link]


@inlined
def _hyperbola(load: Lanes, a: float, b: float, marginal: bool) -> Terms:
    """v + √((v - 1)² + a v + b), less its value at v = 0: the conical and Akçelik's function."""
    first, start = 0.5 * a - 1.0, math.sqrt(1.0 + b)
    shifted, spare = load + first, a + b - 0.25 * a * a
    root = math.sqrt((load - 1.0) * (load - 1.0) + a * load + b)
    # shifted + root, in the form that does not cancel.
    rise = where(shifted < 0.0, spare / (root - shifted), shifted + root)
    at_zero = spare / (start - first) if first < 0.0 else first + start
    cost, slope, curvature = rise - at_zero, rise / root, spare / (root * root * root)
    if marginal:
        third = -3.0 * curvature * shifted / (root * root)
        twice = 3.0 * curvature + load * third
        return cost + load * slope, 2.0 * slope + load * curvature, twice, load * cost
    area = 0.25 * (rise * rise - at_zero * at_zero) + 0.5 * spare * math.log(rise / at_zero)
    return cost, slope, curvature, area - at_zero * load


@step
def evaluate(table: CostTable, flow: Floats, values: Floats) -> None:
    """Fill the four rows of `values` with what `link_cost` gives."""
    for link in range(len(flow)):
        cost, slope, curvature, integral = link_cost(table, link, flow[link])
        values[0, link], values[1, link] = cost, slope
        values[2, link], values[3, link] = curvature, integral
