"""Dial's loading: each pair splits over the routes of its bush in proportion to exp(-score).

A weight is a mantissa and a whole number of halvings. Those add up without rounding, so the
loading is exact however large the scores are.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.simd import LN2, halved
from routelearn.numerics.vectors import maximum, minimum, muladd, power_of_two
from routelearn.routes.bushes.arcs import NO_LINK
from routelearn.routes.bushes.flat import ARC, HEAD, SLOT, TAIL, Layout
from routelearn.routes.bushes.order import INITIAL_PENALTY
from routelearn.runtime.steps import Runs, step


class Weights(NamedTuple):
    """An entry weighs ``mantissa[slot] · 2^-halvings[slot]``."""

    mantissa: Runs
    halvings: Runs


class Splits(NamedTuple):
    """A loading: each entry's part of the flow into its head, and the flow through each node.

    Unless it is `kept`, each row overwrites the one before.
    """

    split: Runs
    through: Runs
    kept: int
    scratch: Runs


@step
def weigh_arcs(link: Ints, scores: Runs, halvings: Runs, weights: Weights) -> None:
    """The `weights` of the arcs, whose links weigh ``2^-halvings · exp(-scores)``."""
    for arc in range(len(link)):
        mantissa, whole = 1.0, 0.0
        if link[arc] != NO_LINK:
            mantissa, whole = halved(scores[link[arc]])
            whole += halvings[link[arc]]
        weights.mantissa[arc], weights.halvings[arc] = mantissa, whole
        if len(weights.halvings) > len(link):
            weights.mantissa[len(link) + arc] = mantissa
            weights.halvings[len(link) + arc] = whole + INITIAL_PENALTY


@step
def weigh_penalised(
    links: Ints, penalties: Floats, scores: Runs, halvings: Runs, individual: Weights
) -> None:
    """The weights of the arcs along these `links` that have `penalties` of their own."""
    for index in range(len(links)):
        mantissa, whole = halved(scores[links[index]] + penalties[index])
        individual.mantissa[index], individual.halvings[index] = (
            mantissa,
            whole + halvings[links[index]],
        )


@step
def to_arcs(link: Ints, of_links: Runs, of_arcs: Runs) -> None:
    """Give each arc the value of its link."""
    for arc in range(len(link)):
        of_arcs[arc] = 0.0 if link[arc] == NO_LINK else of_links[link[arc]]


@step
def to_links(link: Ints, sums: Runs, row: int, of_links: Runs) -> None:
    """Add up ``sums[part, row, arc]`` by link, always in the same order."""
    for link_index in range(len(of_links)):
        of_links[link_index] = 0.0
    for arc in range(len(link)):
        if link[arc] != NO_LINK:
            total = of_links[link[arc]]
            for part in range(len(sums)):
                total += sums[part, row, arc]
            of_links[link[arc]] = total


@step
def load(
    layout: Layout,
    weights: Weights,
    afresh: int,
    directions: Runs,
    tangents: int,
    splits: Splits,
    sums: Runs,
) -> None:
    """Fill ``sums[0]`` with the arcs' flows, and ``sums[1 + k]`` with their k-th derivative.

    Unless `afresh`, the splits that were kept are only differentiated.
    """
    entries, split, through, flow = layout.entries, splits.split, splits.through, sums[0]
    inverse, mean, onward = splits.scratch[1], splits.scratch[0], splits.scratch[1]
    for row in range(1 - afresh, 1 + tangents):
        for arc in range(len(flow)):
            sums[row, arc] = 0.0 if row else layout.fixed_flow[arc]
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        start = layout.node_start[row]
        nodes = layout.node_start[row + 1] - start
        shift, base = (0, start) if splits.kept else (first, 0)
        if afresh:
            _weigh(entries, first, stop, nodes, weights, splits, shift)
            for node in range(nodes):
                inverse[node] = 1.0 / inverse[node]
                through[base + node] = layout.volume[start + node] * layout.serves[row]
            for entry in range(stop - 1, first - 1, -1):
                tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
                part = split[entry - shift] * inverse[head]
                passed = part * through[base + head]
                split[entry - shift] = part
                through[base + tail] += passed
                flow[arc] += passed
        for k in range(tangents):
            direction, change = directions[k], sums[1 + k]
            for node in range(nodes):
                mean[node] = onward[node] = 0.0
            for entry in range(first, stop):
                tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
                mean[head] = muladd(split[entry - shift], mean[tail] + direction[arc], mean[head])
            for entry in range(stop - 1, first - 1, -1):
                tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
                gain = mean[head] - (mean[tail] + direction[arc])
                passed = split[entry - shift] * muladd(gain, through[base + head], onward[head])
                onward[tail] += passed
                change[arc] += passed


@inlined
def _weigh(
    entries: Ints, first: int, stop: int, nodes: int, weights: Weights, splits: Splits, shift: int
) -> None:
    """Leave in the scratch each node's halvings and total, and in the splits each entry's part."""
    split, exponent, total = splits.split, splits.scratch[0], splits.scratch[1]
    for node in range(nodes):
        exponent[node], total[node] = np.inf, 0.0
    exponent[0], total[0] = 0.0, 1.0
    for entry in range(first, stop):
        head = entries[entry, HEAD]
        term = exponent[entries[entry, TAIL]] + weights.halvings[entries[entry, SLOT]]
        split[entry - shift], exponent[head] = term, minimum(exponent[head], term)
    for entry in range(first, stop):
        tail, head, slot = entries[entry, TAIL], entries[entry, HEAD], entries[entry, SLOT]
        scale = weights.mantissa[slot] * power_of_two(exponent[head] - split[entry - shift])
        term = total[tail] * scale
        split[entry - shift] = term
        total[head] += term


@step
def summarise(layout: Layout, splits: Splits, cost: Runs, means: Runs, spreads: Runs) -> None:
    """For the kept splits: each pair's mean cost, and its dearest route's less its cheapest's."""
    entries, split = layout.entries, splits.split
    mean, low, high = splits.scratch[0], splits.scratch[1], splits.scratch[2]
    for row in range(len(layout.serves)):
        for node in range(layout.node_start[row + 1] - layout.node_start[row]):
            mean[node], low[node], high[node] = 0.0, np.inf, -np.inf
        low[0] = high[0] = 0.0
        for entry in range(layout.entry_start[row], layout.entry_start[row + 1]):
            tail, head, arc_cost = (
                entries[entry, TAIL],
                entries[entry, HEAD],
                cost[entries[entry, ARC]],
            )
            mean[head] = muladd(split[entry], mean[tail] + arc_cost, mean[head])
            low[head] = minimum(low[head], low[tail] + arc_cost)
            high[head] = maximum(high[head], high[tail] + arc_cost)
        for pair in range(layout.pair_start[row, 0], layout.pair_start[row, 1]):
            sink = layout.sink[pair]
            means[pair], spreads[pair] = mean[sink], high[sink] - low[sink]


@step
def minima(layout: Layout, weights: Weights, scores: Floats, splits: Splits, found: Runs) -> None:
    """Add -ln Σ exp(-score) to ``found[0]``, and the least score to ``found[1]``.

    That is for each pair if bridges are kept, and otherwise summed over trips but for the bridges.
    """
    entries = layout.entries
    exponent, total, low = splits.scratch[0], splits.scratch[1], splits.scratch[2]
    for row in range(len(layout.serves)):
        first, stop = layout.entry_start[row], layout.entry_start[row + 1]
        start = layout.node_start[row]
        nodes = layout.node_start[row + 1] - start
        _weigh(entries, first, stop, nodes, weights, splits, first)
        for node in range(nodes):
            low[node] = np.inf
        low[0] = 0.0
        for entry in range(first, stop):
            tail, head, arc = entries[entry, TAIL], entries[entry, HEAD], entries[entry, ARC]
            score = scores[arc] + (entries[entry, SLOT] != arc) * (INITIAL_PENALTY * LN2)
            low[head] = minimum(low[head], low[tail] + score)
        by_pair = len(layout.sink) > 0
        for item in range(
            layout.pair_start[row, 1] - layout.pair_start[row, 0] if by_pair else nodes
        ):
            pair = layout.pair_start[row, 0] + item if by_pair else 0
            node = int(layout.sink[pair]) if by_pair else item
            trips = 1.0 if by_pair else layout.volume[start + node]
            if trips:
                found[0, pair] += trips * (exponent[node] * LN2 - math.log(total[node]))
                found[1, pair] += trips * low[node]
