"""Kernels of the logit loading: each pair splits over its routes in proportion to exp(-score).

`weigh` does the careful work, now and then: it gives each entry of the bushes its part of the
weight that reaches its head, however large the scores are. In between, an entry weighs that
times its link's `factor`, exp(-change of score), and a day takes only products and sums.
"""

import math
from typing import Any

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import bits_from_float, float_from_bits, inlined, kernel
from routelearn.routes.bushes.bush import Bushes

LN2 = math.log(2)


@kernel
def in_powers_of_two(halvings: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """``2^-halvings · exp(-scores)`` as ``mantissa · 2^-exponent``, with whole exponents."""
    mantissa, exponent = np.empty(scores.size), np.empty(scores.size)
    for link in range(scores.size):
        whole = np.rint(scores[link] / LN2)
        mantissa[link] = math.exp(min(max(whole * LN2 - scores[link], -1.0), 1.0))
        exponent[link] = halvings[link] + whole
    return mantissa, exponent


@kernel
def factors(then: Floats, now: Floats) -> tuple[Floats, float]:
    """Each link's exp(-change of score), and the largest of them."""
    factor, largest = np.empty(now.size), 0.0
    for link in range(now.size):
        factor[link] = math.exp(then[link] - now[link])
        largest = max(largest, factor[link])
    return factor, largest


@kernel
def weigh(
    bushes: Bushes,
    link_weights: tuple[Floats, Floats],
    span: tuple[int, int],
    parts: Floats,
    soft: Floats,
) -> None:
    """For a `span` of origins fill each entry's `parts`, and each node's `soft`: -ln Σ weight."""
    mantissa, halvings = link_weights
    totals = np.empty(_most_nodes(bushes))
    for origin in range(span[0], span[1]):
        tail, head, link, part, _ = _one_origin(bushes, parts, origin)
        exponent = soft[bushes.node_start[origin] : bushes.node_start[origin + 1]]
        for node in range(exponent.size):
            exponent[node], totals[node] = np.inf, 0.0
        exponent[0], totals[0] = 0.0, 1.0
        for entry in range(tail.size):
            part[entry] = exponent[tail[entry]] + halvings[link[entry]]
            exponent[head[entry]] = min(exponent[head[entry]], part[entry])
        for entry in range(tail.size):
            behind = np.int64(min(part[entry] - exponent[head[entry]], 1023.0))
            scale = float_from_bits((1023 - behind) << 52)
            part[entry] = totals[tail[entry]] * mantissa[link[entry]] * scale
            totals[head[entry]] += part[entry]
        for entry in range(tail.size):
            part[entry] /= totals[head[entry]]
        for node in range(exponent.size):
            exponent[node] = exponent[node] * LN2 - math.log(totals[node])


@kernel
def load(
    bushes: Bushes, parts: Floats, factor: Floats, span: tuple[int, int], flow: Floats
) -> float:
    """Add the link flows of a `span` of origins to `flow`, but for the fixed flow.

    Returns the most by which the weight into any node has shrunk: see `_shrinkage`.
    """
    total, onward = np.empty(_most_nodes(bushes)), np.empty(_most_nodes(bushes))
    shrunk = 0.0
    for origin in range(span[0], span[1]):
        tail, head, link, part, volume = _one_origin(bushes, parts, origin)
        _clear(total, volume.size, 1.0)
        for entry in range(tail.size):
            total[head[entry]] += total[tail[entry]] * (part[entry] * factor[link[entry]])
        for node in range(volume.size):
            onward[node] = volume[node] / total[node]
        shrunk = max(shrunk, _shrinkage(total, volume.size))
        for back in range(tail.size):
            entry = _from_end(tail.size, back)
            start, own = tail[entry], link[entry]
            passed = part[entry] * factor[own] * onward[head[entry]]
            onward[start] += passed
            flow[own] += total[start] * passed
    return shrunk


@kernel
def load_with_change(
    bushes: Bushes,
    parts: Floats,
    factor: Floats,
    span: tuple[int, int],
    direction: Floats,
    flow: Floats,
    change: Floats,
) -> float:
    """As `load`, and add to `change` the flows' derivative along a `direction` of scores."""
    total, onward = np.empty(_most_nodes(bushes)), np.empty(_most_nodes(bushes))
    d_total, d_onward = np.empty(total.size), np.empty(total.size)
    shrunk = 0.0
    for origin in range(span[0], span[1]):
        tail, head, link, part, volume = _one_origin(bushes, parts, origin)
        _forward(tail, head, link, part, factor, direction, volume.size, total, d_total)
        for node in range(volume.size):
            inverse = 1.0 / total[node]
            onward[node] = volume[node] * inverse
            d_onward[node] = onward[node] * (d_total[node] * inverse)
        shrunk = max(shrunk, _shrinkage(total, volume.size))
        for back in range(tail.size):
            entry = _from_end(tail.size, back)
            start, end, own = tail[entry], head[entry], link[entry]
            weight = part[entry] * factor[own]
            passed = weight * onward[end]
            d_passed = weight * d_onward[end] - direction[own] * passed
            onward[start] += passed
            d_onward[start] += d_passed
            flow[own] += total[start] * passed
            change[own] += total[start] * d_passed - d_total[start] * passed
    return shrunk


@kernel
def load_changes(bushes: Bushes, parts: Floats, factor: Floats, directions: Floats) -> Floats:
    """The derivative as in `load_with_change`, along each column of `directions` at once."""
    columns, changes = directions.shape[1], np.zeros_like(directions)
    total, onward = np.empty(_most_nodes(bushes)), np.empty(_most_nodes(bushes))
    d_total, d_onward = np.empty((total.size, columns)), np.empty((total.size, columns))
    for origin in range(bushes.entry_start.size - 1):
        tail, head, link, part, volume = _one_origin(bushes, parts, origin)
        _clear(total, volume.size, 1.0)
        d_total[: volume.size] = 0.0
        for entry in range(tail.size):
            start, end, own = tail[entry], head[entry], link[entry]
            weight, before = part[entry] * factor[own], total[start]
            total[end] += weight * before
            for n in range(columns):
                d_total[end, n] += weight * (d_total[start, n] + before * directions[own, n])
        for node in range(volume.size):
            inverse = 1.0 / total[node]
            here = onward[node] = volume[node] * inverse
            for n in range(columns):
                d_onward[node, n] = here * (d_total[node, n] * inverse)
        for entry in range(tail.size - 1, -1, -1):
            start, end, own = tail[entry], head[entry], link[entry]
            weight, before = part[entry] * factor[own], total[start]
            passed = weight * onward[end]
            onward[start] += passed
            for n in range(columns):
                d_passed = weight * d_onward[end, n] - directions[own, n] * passed
                d_onward[start, n] += d_passed
                changes[own, n] += before * d_passed - d_total[start, n] * passed
    return changes


@kernel
def summarise(bushes: Bushes, parts: Floats, factor: Floats, cost: Floats) -> Floats:
    """The mean, lowest and highest `cost` of the routes into each node, as three rows."""
    summary, total = np.empty((3, bushes.volume.size)), np.empty(_most_nodes(bushes))
    for origin in range(bushes.entry_start.size - 1):
        tail, head, link, part, volume = _one_origin(bushes, parts, origin)
        own = slice(bushes.node_start[origin], bushes.node_start[origin + 1])
        mean, low, high = summary[0, own], summary[1, own], summary[2, own]
        _forward(tail, head, link, part, factor, cost, volume.size, total, mean)
        for node in range(volume.size):
            mean[node] /= total[node]
            low[node], high[node] = np.inf, -np.inf
        low[0] = high[0] = 0.0
        for entry in range(tail.size):
            low[head[entry]] = min(low[head[entry]], low[tail[entry]] + cost[link[entry]])
            high[head[entry]] = max(high[head[entry]], high[tail[entry]] + cost[link[entry]])
    return summary


@inlined
def _forward(
    tail: np.ndarray,
    head: np.ndarray,
    link: np.ndarray,
    part: Floats,
    factor: Floats,
    values: Floats,
    nodes: int,
    total: Floats,
    sums: Floats,
) -> None:
    """Fill each node's `total` of route weights, and `sums` of weight × the route's `values`."""
    _clear(total, nodes, 1.0)
    _clear(sums, nodes, 0.0)
    for entry in range(tail.size):
        start, end, own = tail[entry], head[entry], link[entry]
        weight, before = part[entry] * factor[own], total[start]
        total[end] += weight * before
        sums[end] += weight * (sums[start] + before * values[own])


@inlined
def _shrinkage(total: Floats, nodes: int) -> float:
    """The most halvings by which a total lies below 1, with each doubling counted as ten.

    Growth counts for more since it could bring back an entry whose part had underflowed.
    """
    worst = 0
    for node in range(nodes):
        below = 1023 - (bits_from_float(total[node]) >> 52)
        worst = max(worst, max(below, -10 * below))
    return float(worst)


@inlined
def _from_end(size: int, back: int) -> Any:
    # An unsigned index spares Numba's check for negative ones.
    return np.uint64(size - 1 - back)


@inlined
def _clear(values: Floats, nodes: int, at_source: float) -> None:
    for node in range(nodes):
        values[node] = 0.0
    values[0] = at_source


@inlined
def _one_origin(bushes: Bushes, parts: Floats, origin: int) -> tuple[np.ndarray, ...]:
    own = slice(bushes.entry_start[origin], bushes.entry_start[origin + 1])
    volume = bushes.volume[bushes.node_start[origin] : bushes.node_start[origin + 1]]
    return bushes.tail[own], bushes.head[own], bushes.link[own], parts[own], volume


@inlined
def _most_nodes(bushes: Bushes) -> int:
    most = 0
    for origin in range(bushes.node_start.size - 1):
        most = max(most, bushes.node_start[origin + 1] - bushes.node_start[origin])
    return most
