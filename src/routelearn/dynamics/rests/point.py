"""A rest point of a model, and how the flows there answer a change of the costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.equilibrium.dual import Solution
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import Loader
from routelearn.routes.bushes.routes import Bushes


class Part(NamedTuple):
    """One member at rest. Its loader holds that loading."""

    loader: Loader
    scores: Floats
    """Without the penalty of the routes that are dearer at rest."""
    detours: Floats | float = 0.0
    """How many penalties each listed route has. Bushes keep theirs by arc."""

    def load(self, link_scores: Floats) -> None:
        """Make its loader hold the loading at rest, moved by these `link_scores`."""
        routes = self.loader.routes
        anchor = (
            routes.absolute(0 * link_scores[:, None])[:, 0] if isinstance(routes, Bushes) else 0
        )
        moved = self.scores - anchor + routes.costs(link_scores)
        self.loader.load(np.where(self.detours, np.inf, moved))


@dataclass(frozen=True, eq=False)
class RestPoint:
    """Each member's scores at rest, and the link flows and slopes there."""

    model: Model
    parts: list[Part]
    flow: Floats
    class_flows: Floats
    slope: Floats
    exact_flow: Floats
    """The Wardrop equilibrium's if they rest there, as it is more exact; or else `flow`."""
    solution: Solution | None
    """With memory loss, a start for the search at a nearby rate."""

    def covariance(self, link_scores: Floats, weights: Iterable[float]) -> Floats:
        """Σ · `link_scores`: minus the flow that they move, with these `weights` on the members."""
        terms = zip(weights, self.parts, strict=True)
        moved = (-weight * part.loader.change(link_scores) for weight, part in terms if weight)
        return sum(moved, np.zeros_like(link_scores))

    def response(self, link_cost: Floats) -> Floats:
        """The same under one day of that `link_cost`, per unit of rate, were all scores Hedge's."""
        populations = (member.population for member in self.model.members)
        return self.covariance(link_cost, (one.share * one.relative_rate for one in populations))
