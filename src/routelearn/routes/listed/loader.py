"""The steps that load listed routes."""

from collections.abc import Sequence

import numpy as np

from routelearn.choice.simplex import SimplexForm
from routelearn.numerics.arrays import Bools, Ints
from routelearn.numerics.vectors import maximum, minimum
from routelearn.routes.base import Loader, Tangent
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.listed.tree import link_flows, route_costs
from routelearn.runtime.program import Stage, add, per_run, zeros
from routelearn.runtime.steps import Runs, Step, step


class ListedLoader(Loader):
    """Beside the link flows it holds the `shares`, chosen by `form`. Its `trips` may be changed."""

    routes: ListedRoutes

    def __init__(self, routes: ListedRoutes, form: SimplexForm, width: int) -> None:
        super().__init__(routes, width)
        self.shares, self._weights = zeros(2, routes.size, width)
        self.driven = self.shares
        """The shares behind the `flow`, which differ where travellers draw their routes."""
        self.trips, self.form = routes.trips, form
        self._scratch = zeros(len(routes.tree.link), width)

    def loading(self, scores: Runs, tangents: Sequence[Tangent] = ()) -> list[Stage]:
        stages: list[Stage] = [*self.choosing(scores), self.driving(self.shares, self.flow)]
        return stages + [stage for tangent in tangents for stage in self.differentiating(tangent)]

    def choosing(self, scores: Runs) -> list[Stage]:
        """The stages that fill the `shares`."""
        stages, scores = self.barring(scores)
        return [
            *stages,
            self.form.choosing(scores, self.routes.offsets, self.shares, self._weights),
        ]

    def barring(self, values: Runs) -> tuple[list[Stage], Runs]:
        """The stages that make `values` infinite for the barred routes, and their array."""
        if self.routes.barred is None:
            return [], values
        raised = zeros(*values.shape)
        return [add(values, per_run(self.routes.barred, values.shape[-1]), raised)], raised

    def driving(self, shares: Runs, flow: Runs) -> Step:
        """The step that gives the link `flow` of `shares`."""
        return link_flows(self.routes.tree, self.trips, shares, self._scratch, flow)

    def differentiating(self, tangent: Tangent) -> list[Stage]:
        (direction, change), moved = tangent, zeros(*self.shares.shape)
        arrays = self.shares, self._weights, self.routes.offsets, direction, moved
        return [self.form.differentiating(*arrays), self.driving(moved, change)]

    def costing(self, link_cost: Runs) -> tuple[list[Stage], Runs]:
        cost = zeros(*self.shares.shape)
        return [route_costs(self.routes.tree, link_cost, self._scratch, cost)], cost

    def summarising(self, cost: Runs, mean: Runs, spread: Runs) -> list[Stage]:
        return [_summarise(self.routes.offsets, self.shares, cost, mean, spread)]

    def passing(self, links: Bools, trips: Runs) -> tuple[Runs, Runs]:
        routes, flow, used = self.routes, zeros(*self.flow.shape), zeros(*self.shares.shape)
        shares = self.driven * (routes.costs(links) > 0)[:, None]
        used[:] = shares * trips[routes.pair]
        link_flows(routes.tree, np.ones(routes.size), used, self._scratch, flow)()
        return flow, np.add.reduceat(shares, routes.offsets[:-1])


@step
def _summarise(offsets: Ints, shares: Runs, cost: Runs, mean: Runs, spread: Runs) -> None:
    for pair in range(len(mean)):
        total, low, high = 0.0, cost[offsets[pair]], cost[offsets[pair]]
        for route in range(offsets[pair], offsets[pair + 1]):
            total += shares[route] * cost[route]
            low, high = minimum(low, cost[route]), maximum(high, cost[route])
        mean[pair], spread[pair] = total, high - low
