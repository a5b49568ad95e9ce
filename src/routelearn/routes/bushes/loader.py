"""The stages that load one layout of the bushes, part by part."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.routes.base import Loader, Tangent
from routelearn.routes.bushes import dial
from routelearn.routes.bushes.layout import Layout
from routelearn.routes.bushes.select import select
from routelearn.runtime.program import Parallel, Stage, zeros
from routelearn.runtime.steps import Runs

if TYPE_CHECKING:
    from routelearn.routes.bushes.routes import Bushes


class DialLoader(Loader):
    """Its stages hold for the layout that the bushes had when they were asked for."""

    routes: "Bushes"

    def __init__(self, routes: "Bushes", keep: bool) -> None:
        self._width, self._link, self._keep = routes.halvings.shape[1], routes.arcs.link, keep
        super().__init__(routes, self._width)
        self._laid_out: tuple[list[Layout], list[dial.Splits]] = [], []

    def loading(self, scores: Runs, tangents: Sequence[Tangent] = ()) -> list[Stage]:
        weights = self._weights()
        weigh = dial.weigh_arcs(self._link, scores, self.routes.halvings, weights)
        return [weigh, *self._stages(weights, tangents, afresh=True)]

    def differentiating(self, tangent: Tangent) -> list[Stage]:
        return self._stages(self._weights(), [tangent], afresh=False)

    def costing(self, link_cost: Runs) -> tuple[list[Stage], Runs]:
        return [], link_cost

    def summarising(self, cost: Runs, mean: Runs, spread: Runs) -> list[Stage]:
        of_arcs = zeros(len(self._link), self._width)
        steps = [dial.summarise(*part, of_arcs, mean, spread) for part in self._parts()]
        return [dial.to_arcs(self._link, cost, of_arcs), Parallel(steps)]

    def selecting(self, link: int) -> tuple[Floats, Floats]:
        """Of one run's kept loading: the link flows, and each pair's share, over that `link`."""
        flow, shares = np.zeros(len(self._link)), np.zeros(len(self.routes.game.demand))
        for layout, splits in self._parts():
            select(layout, splits, self._link, int(link), flow, shares)()
        return np.bincount(self._link + 1, flow, len(self.flow) + 1)[1:].astype(float), shares

    def minima(self, scores: Runs) -> Floats:
        """-ln Σ exp(-score) and the least score of one run: per pair, or as means over trips."""
        routes, weights = self.routes, self._weights()
        dial.weigh_arcs(self._link, scores, routes.halvings, weights)()
        of_arcs = routes.arcs.of_links(routes.absolute(scores)[:, 0])
        found = zeros(len(routes.layouts), 2, len(routes.layouts[0].sink) or 1, 1)
        steps = [
            dial.minima(layout, weights, of_arcs, self._splits(layout, keep=False), own)
            for layout, own in zip(routes.layouts, found, strict=True)
        ]
        Parallel(steps)()
        total = found.sum(axis=0)[..., 0]
        if routes.by_pair:
            return total
        bridges = sum(np.sum(layout.fixed_flow[:, 0] * of_arcs) for layout in routes.layouts)
        return (total + bridges) / routes.game.demand.total

    def _weights(self) -> dial.Weights:
        arcs, slots = len(self._link), len(self._link) + 2 * self.routes.status.shape[1]
        return dial.Weights(zeros(arcs, self._width), zeros(slots, self._width))

    def _parts(self) -> list[tuple[Layout, dial.Splits]]:
        layouts = self.routes.layouts
        if self._laid_out[0] is not layouts:
            self._laid_out = layouts, [self._splits(layout, self._keep) for layout in layouts]
        return list(zip(*self._laid_out, strict=True))

    def _splits(self, layout: Layout, keep: bool) -> dial.Splits:
        nodes = len(self.routes.arcs.rank)
        sizes = (len(layout.entries), len(layout.volume)) if keep else (len(self._link), nodes)
        split, through = (zeros(size, self._width) for size in sizes)
        return dial.Splits(split, through, keep, zeros(3, nodes, self._width))

    def _stages(
        self, weights: dial.Weights, tangents: Sequence[Tangent], afresh: bool
    ) -> list[Stage]:
        link, parts, count = self._link, self._parts(), len(tangents)
        directions = zeros(count, len(link), self._width)
        sums = zeros(len(parts), 1 + count, len(link), self._width)
        loads = [
            dial.load(layout, weights, afresh, directions, count, splits, own)
            for (layout, splits), own in zip(parts, sums, strict=True)
        ]
        results = [self.flow, *(change for _, change in tangents)]
        return [
            *(dial.to_arcs(link, own[0], directions[k]) for k, own in enumerate(tangents)),
            Parallel(loads),
            *(dial.to_links(link, sums, row, results[row]) for row in range(not afresh, 1 + count)),
        ]
