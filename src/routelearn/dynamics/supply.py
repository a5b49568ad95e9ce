"""The second step of the day: from link flows to what travellers pay."""

from collections.abc import Mapping

import numpy as np

from routelearn.dynamics.feedback import Feedback
from routelearn.dynamics.link_state import LinkState
from routelearn.dynamics.model import Model
from routelearn.game.delay import CostTable, link_cost
from routelearn.numerics.arrays import Ints
from routelearn.numerics.random import hashed, lognormal, random_key
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs, step

_DEMAND_NOISE = 4


class Supply(Stateful):
    """The day's link flows and costs.

    Attributes
    ----------
    game, tolled
        The game of the day, without and with the toll scheme.
    today, tangent_states
        The `LinkState` of the day, and that of each tangent vector.
    level
        The day's factor on all trips, in row 0.
    potential
        Beckmann's potential on the day, in row 0. Where there is none, the same sum at the loads.
    perturbation
        What each tangent vector's costs gain on the next day.
    demand_tangent
        By link, each tangent vector's relative change of the trips.
    felt
        If it is set, the part of each link's change of cost that the tangent vectors pass on.
    link_levels
        If it is set, a further factor on each link's flow, as when the pairs' trips vary apart.
    """

    def __init__(self, model: Model, width: int, feedback: Feedback | None, tangents: int) -> None:
        self._model, self.feedback, links = model, feedback, model.game.network.links
        self.game, self.tolled = model.game, model.tolled
        self.today = LinkState(*zeros(3, links, width))
        self.flow_tangent = zeros(tangents, links, width)
        self.tangent_states = [
            LinkState(change, *zeros(2, links, width)) for change in self.flow_tangent
        ]
        self.slope, self.perturbation = zeros(links, width), zeros(tangents, links, width)
        self.level, self.potential = zeros(2, 1, width)
        self.demand_tangent = zeros(tangents, links, width)
        self.link_levels: Runs | None = None
        self.felt: Runs | None = None
        self.level[:] = self.usual_level = 1.0
        self.today.cost[:] = model.tolled.costs(np.zeros(links))[:, None]

    def move_to(self, period: Model) -> None:
        """From now on, the links are those of that `period` between two events."""
        self.game, self.tolled = period.game, period.tolled

    def demanding(self) -> list[Stage]:
        """The stages that set the day's `level`, before anybody travels."""
        self.level[:], noise = self.usual_level, self._model.demand_noise
        key = random_key(self._model.seed, _DEMAND_NOISE)
        return [_draw_level(self.usual_level, noise, key, self.level)] if noise else []

    def pricing(self, tangents: int) -> list[Stage]:
        """The stages that give the day's costs, and those of that many tangent vectors."""
        # A closed link goes on costing what it did on its last open day.
        open_links = np.flatnonzero(~self.tolled.network.blocked)
        self.slope[:] = 0.0
        costs, today = self.tolled.costs, self.today
        stages: list[Stage] = []
        if self.link_levels is not None:
            stages.append(_multiply(self.link_levels, today.flow))
        loading, load = costs.loading(today.flow)
        loaded = today._replace(flow=load)
        stages += [*loading, _price(costs.table, open_links, loaded, self.slope, self.potential)]
        for vector, tangent in enumerate(self.tangent_states[:tangents]):
            if self.demand_tangent[vector].any():
                stages.append(_vary_level(today.flow, self.demand_tangent[vector], tangent.flow))
            loaded = tangent
            if costs.coupling:
                loaded = tangent._replace(flow=zeros(*load.shape))
                stages.append(costs.coupling.varying(today.flow, tangent.flow, loaded.flow))
            stages.append(_vary_prices(self.slope, loaded, self.perturbation[vector]))
            stages += [] if self.felt is None else [_multiply(self.felt, tangent.paid)]
            if self.feedback:
                stages += self.feedback.varying(today.cost, vector, tangent.cost, tangent.paid)
        return stages + (self.feedback.charging(today.cost, today.paid) if self.feedback else [])

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        return {"cost": self.today.cost} | ({"toll": self.feedback} if self.feedback else {})


@step
def _draw_level(day: int, usual: float, noise: float, key: int, level: Runs) -> None:
    level[0] = usual * lognormal(hashed(key, day), 0, noise)


@step
def _price(table: CostTable, links: Ints, state: LinkState, slope: Runs, potential: Runs) -> None:
    total = 0.0
    for index in range(len(links)):
        link = links[index]
        state.cost[link], slope[link], _, integral = link_cost(table, link, state.flow[link])
        total += integral
    potential[0] = total
    for link in range(len(slope)):
        state.paid[link] = state.cost[link]


@step
def _vary_level(flow: Runs, level_change: Runs, change: Runs) -> None:
    for link in range(len(flow)):
        change[link] += level_change[link] * flow[link]


@step
def _multiply(factor: Runs, flow: Runs) -> None:
    for link in range(len(flow)):
        flow[link] *= factor[link]


@step
def _vary_prices(slope: Runs, state: LinkState, perturbation: Runs) -> None:
    for link in range(len(slope)):
        state.cost[link] = slope[link] * state.flow[link]
        state.paid[link], perturbation[link] = state.cost[link] + perturbation[link], 0.0
