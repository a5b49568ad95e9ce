"""The stages that load one layout of the bushes, part by part."""

from collections.abc import Callable, Sequence

import numpy as np

from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.krylov import dot
from routelearn.routes.base import Loader, Tangent
from routelearn.routes.bushes import dial
from routelearn.routes.bushes.flat import Layout
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.bushes.select import select
from routelearn.runtime.program import Parallel, Program, Stage, zeros
from routelearn.runtime.steps import Runs, Step

_Bind = Callable[[int, Layout, dial.Splits], Step]


class DialLoader(Loader):
    """After a new layout of the bushes, a program with its stages has to be linked again."""

    routes: Bushes

    def __init__(self, routes: Bushes, keep: bool) -> None:
        self._width, self._link, self._keep = routes.halvings.shape[1], routes.arcs.link, keep
        super().__init__(routes, self._width)
        self._splits: dict[tuple[int, bool], list[dial.Splits]] = {}

    def loading(self, scores: Runs, tangents: Sequence[Tangent] = ()) -> list[Stage]:
        weights = self._weights()
        return [*self._weighing(scores, weights), *self._stages(weights, tangents, afresh=True)]

    def differentiating(self, tangent: Tangent) -> list[Stage]:
        return self._stages(self._weights(), [tangent], afresh=False)

    def costing(self, link_cost: Runs) -> tuple[list[Stage], Runs]:
        return [], link_cost

    def summarising(self, cost: Runs, mean: Runs, spread: Runs) -> list[Stage]:
        of_arcs = zeros(len(self._link), self._width)
        return [
            dial.to_arcs(self._link, cost, of_arcs),
            self._by_part(
                lambda _, *part: dial.summarise(*part, of_arcs, mean, spread), self._keep
            ),
        ]

    def passing(self, links: Bools, trips: Runs) -> tuple[Runs, Runs]:
        marked = self.routes.arcs.of_links(links.astype(float))
        of_arcs = zeros(1, 1, len(marked), self._width)
        flow, shares = zeros(*self.flow.shape), zeros(*trips.shape)
        for step in self._bound(
            lambda _, *part: select(*part, marked, trips, of_arcs[0, 0], shares)
        ):
            step()
        dial.to_links(self._link, of_arcs, 0, flow)()
        return flow, shares

    def minima(self, scores: Runs) -> Callable[[], Floats]:
        """A function for -ln Σ exp(-score) and the least of one run's `scores`, as they are then.

        Those are per pair, or means over trips.
        """
        routes, weights, of_arcs = self.routes, self._weights(), np.zeros(len(self._link))
        found = zeros(len(routes.layouts), 2, len(routes.layouts[0].sink) or 1, 1)
        weigh = Program(self._weighing(scores, weights)).run
        search = self._by_part(
            lambda n, layout, splits: dial.minima(layout, weights, of_arcs, splits, found[n]), False
        )

        def minima() -> Floats:
            of_arcs[:], found[:] = routes.arcs.of_links(routes.absolute(scores)[:, 0]), 0.0
            weigh()
            search()
            total = found.sum(axis=0)[..., 0]
            if routes.by_pair:
                return total
            bridges = sum(dot(layout.fixed_flow[:, 0], of_arcs) for layout in routes.layouts)
            return (total + bridges) / routes.game.demand.total

        return minima

    def _weights(self) -> dial.Weights:
        slots = len(self._link) + self.routes.status.shape[1] + len(self.routes.penalised_arcs)
        return dial.Weights(zeros(slots, self._width), zeros(slots, self._width))

    def _weighing(self, scores: Runs, weights: dial.Weights) -> list[Stage]:
        routes = self.routes
        stages: list[Stage] = [dial.weigh_arcs(self._link, scores, routes.halvings, weights)]
        if count := len(routes.penalised_arcs):
            individual = dial.Weights(*(array[-count:] for array in weights))
            links, penalties = self._link[routes.penalised_arcs], routes.outlook.penalties[-count:]
            stages.append(
                dial.weigh_penalised(links, penalties, scores, routes.halvings, individual)
            )
        return stages

    def _by_part(self, bind: _Bind, keep: bool) -> Parallel:
        return Parallel(lambda: self._bound(bind, keep), lambda: self.routes.version)

    def _bound(self, bind: _Bind, keep: bool = True) -> list[Step]:
        routes = self.routes
        if (key := (routes.version, keep)) not in self._splits:
            self._splits = {known: old for known, old in self._splits.items() if known[0] == key[0]}
            self._splits[key] = [self._new_splits(layout, keep) for layout in routes.layouts]
        parts = zip(routes.layouts, self._splits[key], strict=True)
        return [bind(index, *part) for index, part in enumerate(parts)]

    def _new_splits(self, layout: Layout, keep: bool) -> dial.Splits:
        entries, nodes = layout.longest_row
        sizes = (len(layout.entries), len(layout.volume)) if keep else (entries, nodes)
        split, through = (zeros(size, self._width) for size in sizes)
        return dial.Splits(split, through, keep, zeros(3, nodes, self._width))

    def _stages(
        self, weights: dial.Weights, tangents: Sequence[Tangent], afresh: bool
    ) -> list[Stage]:
        link, count = self._link, len(tangents)
        directions = zeros(count, len(link), self._width)
        sums = zeros(len(self.routes.layouts), 1 + count, len(link), self._width)

        def load(part: int, layout: Layout, splits: dial.Splits) -> Step:
            return dial.load(layout, weights, afresh, directions, count, splits, sums[part])

        results = [self.flow, *(change for _, change in tangents)]
        return [
            *(dial.to_arcs(link, tangent[0], directions[k]) for k, tangent in enumerate(tangents)),
            self._by_part(load, self._keep),
            *(dial.to_links(link, sums, row, results[row]) for row in range(not afresh, 1 + count)),
        ]
