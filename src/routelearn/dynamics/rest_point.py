"""A rest point of a model, and how the flows there answer a change of the costs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from routelearn.dynamics.declaration import Response
from routelearn.dynamics.model import Model
from routelearn.equilibrium.dual import Solution
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import Loader


class Part(NamedTuple):
    """One member at rest. Its loader holds that loading."""

    loader: Loader
    scores: Floats
    """Without the handicap of the routes that are dearer at rest."""
    detours: Floats | float = 0.0
    """How many handicaps each listed route has. Bushes keep theirs by arc."""


@dataclass(frozen=True, eq=False)
class RestPoint:
    """Each member's scores at rest, and the link flows and slopes there."""

    model: Model
    parts: list[Part]
    flow: Floats
    class_flows: Floats
    slope: Floats
    equilibrium_flow: Floats
    solution: Solution | None
    """With memory loss, a start for the search at a nearby rate."""

    def flip_response(self, rate: float = 0.0) -> "FlipResponse":
        """How the flows answer a cost that alternates by the day, when learning at `rate`."""
        terms = []
        for (population, declared, *_), part in zip(self.model.members, self.parts, strict=True):
            response, habit, loader = (
                declared.response or Response(),
                population.rule.habit,
                part.loader,
            )
            if response.route_gain:
                routes: Any = loader.routes
                cost = routes.costs(routes.game.costs(self.flow))
                own: Any = routes.loader(declared.form, 1, True)
                factor = response.route_gain(rate * population.relative_rate, cost)
                own.trips = routes.trips * factor
                own.load(np.where(part.detours, np.inf, part.scores))
                loader = own
            gain = response.flip_gain * (1 - habit) / (1 + habit)
            terms.append((population.share * population.relative_rate * gain, loader))
        return FlipResponse(terms)


class FlipResponse(NamedTuple):
    """The swing of the flows per unit of rate, with its sign turned: for Hedge it is Σ/2."""

    terms: list[tuple[float, Loader]]

    def __call__(self, cost_swing: Floats) -> Floats:
        changes = (-gain * loader.change(cost_swing) for gain, loader in self.terms if gain)
        return sum(changes, np.zeros_like(cost_swing))
