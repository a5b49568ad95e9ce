"""Kernels of the logit loading: each pair splits over its routes in proportion to exp(-score).

A link's weight is held as ``mantissa · 2^-exponent``. That cannot overflow however large the
scores grow, and it takes one exp per link and day rather than one per origin, link and day.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.compiled import float_from_bits, inlined, kernel
from routelearn.routes.bush import Bushes

LN2 = math.log(2)


class Weights(NamedTuple):
    """Each link's weight, ``mantissa · 2^-exponent``. The exponents are whole numbers."""

    mantissa: Floats
    exponent: Floats


class _Scratch(NamedTuple):
    """Per node, the routes into it weigh ``total · 2^-exponent``. `weight` is per entry."""

    exponent: Floats
    total: Floats
    weight: Floats


@kernel
def link_weights(halvings: Floats, scores: Floats) -> Weights:
    """The weights ``2^-halvings · exp(-scores)``."""
    mantissa, exponent = np.empty(scores.size), np.empty(scores.size)
    for link in range(scores.size):
        whole = np.rint(scores[link] / LN2)
        mantissa[link] = math.exp(min(max(whole * LN2 - scores[link], -1.0), 1.0))
        exponent[link] = halvings[link] + whole
    return Weights(mantissa, exponent)


@kernel
def load(bushes: Bushes, weights: Weights, first: int, stop: int, flow: Floats) -> None:
    """Add the link flows of the origins ``first:stop`` to `flow`, but for the fixed flow."""
    scratch = _new_scratch(bushes)
    total, weight = scratch.total, scratch.weight
    onward = np.empty(total.size)
    for origin in range(first, stop):
        tail, head, link, volume = _one_origin(bushes, origin)
        _weigh(tail, head, link, volume.size, weights, scratch)
        for node in range(volume.size):
            onward[node] = volume[node] / total[node]
        for back in range(tail.size):
            entry = np.uint64(tail.size - 1 - back)
            passed = weight[entry] * onward[head[entry]]
            onward[tail[entry]] += passed
            flow[link[entry]] += total[tail[entry]] * passed


@kernel
def load_with_change(
    bushes: Bushes,
    weights: Weights,
    direction: Floats,
    first: int,
    stop: int,
    flow: Floats,
    change: Floats,
) -> None:
    """As `load`, and add to `change` the flows' derivative along a `direction` of scores."""
    scratch = _new_scratch(bushes)
    total, weight = scratch.total, scratch.weight
    onward, d_total, d_onward = np.empty(total.size), np.empty(total.size), np.empty(total.size)
    for origin in range(first, stop):
        tail, head, link, volume = _one_origin(bushes, origin)
        _weigh(tail, head, link, volume.size, weights, scratch)
        _accumulate(tail, head, link, volume.size, scratch, direction, d_total)
        for node in range(volume.size):
            inverse = 1.0 / total[node]
            onward[node] = volume[node] * inverse
            d_onward[node] = onward[node] * (d_total[node] * inverse)
        for back in range(tail.size):
            entry = np.uint64(tail.size - 1 - back)
            start, end, own = tail[entry], head[entry], link[entry]
            passed = weight[entry] * onward[end]
            d_passed = weight[entry] * d_onward[end] - direction[own] * passed
            onward[start] += passed
            d_onward[start] += d_passed
            flow[own] += total[start] * passed
            change[own] += total[start] * d_passed - d_total[start] * passed


@kernel
def load_changes(bushes: Bushes, weights: Weights, directions: Floats) -> Floats:
    """The derivative as in `load_with_change`, along each column of `directions` at once."""
    scratch = _new_scratch(bushes)
    total, weight = scratch.total, scratch.weight
    columns, changes = directions.shape[1], np.zeros_like(directions)
    onward = np.empty(total.size)
    d_total, d_onward = np.empty((total.size, columns)), np.empty((total.size, columns))
    for origin in range(bushes.entry_start.size - 1):
        tail, head, link, volume = _one_origin(bushes, origin)
        _weigh(tail, head, link, volume.size, weights, scratch)
        d_total[: volume.size] = 0.0
        for entry in range(tail.size):
            start, end, own = tail[entry], head[entry], link[entry]
            factor, before = weight[entry], total[start]
            for n in range(columns):
                d_total[end, n] += factor * (d_total[start, n] + before * directions[own, n])
        for node in range(volume.size):
            onward[node] = volume[node] / total[node]
            factor = onward[node] / total[node]
            for n in range(columns):
                d_onward[node, n] = factor * d_total[node, n]
        for entry in range(tail.size - 1, -1, -1):
            start, end, own = tail[entry], head[entry], link[entry]
            factor, before, passed = weight[entry], total[start], weight[entry] * onward[end]
            onward[start] += passed
            for n in range(columns):
                d_passed = factor * d_onward[end, n] - directions[own, n] * passed
                d_onward[start, n] += d_passed
                changes[own, n] += before * d_passed - d_total[start, n] * passed
    return changes


@kernel
def summarise(bushes: Bushes, weights: Weights, cost: Floats) -> Floats:
    """For the routes into each node: -ln Σ weight, and their mean, lowest and highest cost.

    The result has those four rows, and a column for each of `bushes.volume`.
    """
    scratch = _new_scratch(bushes)
    summary = np.empty((4, bushes.volume.size))
    for origin in range(bushes.entry_start.size - 1):
        tail, head, link, volume = _one_origin(bushes, origin)
        own = slice(bushes.node_start[origin], bushes.node_start[origin + 1])
        soft, mean, low, high = summary[0, own], summary[1, own], summary[2, own], summary[3, own]
        _weigh(tail, head, link, volume.size, weights, scratch)
        _accumulate(tail, head, link, volume.size, scratch, cost, mean)
        for node in range(volume.size):
            soft[node] = scratch.exponent[node] * LN2 - math.log(scratch.total[node])
            mean[node] /= scratch.total[node]
            low[node], high[node] = np.inf, -np.inf
        low[0] = high[0] = 0.0
        for entry in range(tail.size):
            low[head[entry]] = min(low[head[entry]], low[tail[entry]] + cost[link[entry]])
            high[head[entry]] = max(high[head[entry]], high[tail[entry]] + cost[link[entry]])
    return summary


@inlined
def _weigh(
    tail: np.ndarray,
    head: np.ndarray,
    link: np.ndarray,
    nodes: int,
    weights: Weights,
    scratch: _Scratch,
) -> None:
    """The forward pass of one origin, which fills `scratch`."""
    exponent, total, weight = scratch
    mantissa, halvings = weights
    for node in range(nodes):
        exponent[node], total[node] = np.inf, 0.0
    exponent[0], total[0] = 0.0, 1.0
    for entry in range(tail.size):
        weight[entry] = exponent[tail[entry]] + halvings[link[entry]]
        exponent[head[entry]] = min(exponent[head[entry]], weight[entry])
    for entry in range(tail.size):
        behind = np.int64(min(weight[entry] - exponent[head[entry]], 1023.0))
        weight[entry] = mantissa[link[entry]] * float_from_bits((1023 - behind) << 52)
        total[head[entry]] += total[tail[entry]] * weight[entry]


@inlined
def _accumulate(
    tail: np.ndarray,
    head: np.ndarray,
    link: np.ndarray,
    nodes: int,
    scratch: _Scratch,
    values: Floats,
    sums: Floats,
) -> None:
    """Fill `sums` with Σ route weight × the route's sum of `values`, for each node."""
    _, total, weight = scratch
    for node in range(nodes):
        sums[node] = 0.0
    for entry in range(tail.size):
        start = tail[entry]
        sums[head[entry]] += weight[entry] * (sums[start] + total[start] * values[link[entry]])


@inlined
def _one_origin(bushes: Bushes, origin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
    own = slice(bushes.entry_start[origin], bushes.entry_start[origin + 1])
    volume = bushes.volume[bushes.node_start[origin] : bushes.node_start[origin + 1]]
    return bushes.tail[own], bushes.head[own], bushes.link[own], volume


@kernel
def _new_scratch(bushes: Bushes) -> _Scratch:
    nodes = entries = 0
    for origin in range(bushes.entry_start.size - 1):
        nodes = max(nodes, bushes.node_start[origin + 1] - bushes.node_start[origin])
        entries = max(entries, bushes.entry_start[origin + 1] - bushes.entry_start[origin])
    return _Scratch(np.empty(nodes), np.empty(nodes), np.empty(entries))
