"""The few directions of the scores that a filter follows, and the scores that it begins with."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space

from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoint, RestPoints
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.game.network import Network
from routelearn.numerics.arrays import Floats
from routelearn.routes.base import RouteSet
from routelearn.routes.listed.routes import ListedRoutes

MOST_MODES = 39
"""With the demand that is ten tiles, and all but one of the modes of Sioux Falls at rest."""

LARGE = 20_000
"""From this many origins × links on, the routes that are far behind take most of a day's time."""

# Each mode costs a loading a day. From this many origins × links on, this many are followed, and
# the counters' drift takes up the others. With 11, Chicago-Sketch's rate can be a fifth too low.
HUGE, _FEWER_MODES = 250_000, 27
# Traffic at rest is taken to have the scores of many days at the typical rate. After few, routes
# that are a little dearer still have flow, so they have modes, and the counts can bring them in.
_FEW_DAYS, _MANY_DAYS, _LIMIT_DAYS = 15.0, 100.0, 3000.0
# Up to this many independent cycles, a filter can afford to follow them all.
_MOST_CYCLES = 63
# A link of constant cost has no mode of its own, but noise on its cost moves flow.
_LEAST_ELASTICITY = 0.05
_NO_MODE = 1e-9
_SUBSPACE_ROUNDS = 3
_MOST_PAIR_EFFECTS = 8


class Modes(NamedTuple):
    """The leading eigenvectors of the day's linear response, as rows over the links.

    A row of `flows` is the pattern of flow that the same row of `scores` moves, scaled so that
    ``flows @ scores.T`` is the identity: each gives the coordinates along the other.
    """

    scores: Floats
    flows: Floats

    def on(self, route_sets: list[Any]) -> tuple[Floats, Floats]:
        """The same two, over the options of each class's routes in turn."""
        if not isinstance(route_sets[0], ListedRoutes):
            return np.tile(self.scores, len(route_sets)), np.tile(
                self.flows / len(route_sets), len(route_sets)
            )
        centred, moved = [], []
        for routes in route_sets:
            sizes, scores = routes.pair_sum(np.ones(routes.size)), map(routes.costs, self.scores)
            centred.append(np.array([row - routes.pair_sum(row) / sizes for row in scores]))
            moved.append(centred[-1] * routes.trips / sizes)
        along, flows = np.hstack(centred), np.hstack(moved)
        return along, np.linalg.solve(flows @ along.T, flows)


class Rest(NamedTuple):
    """A logit equilibrium: its scale, link flows and costs, routes by class, and its modes.

    Each row of `pair_effects` is the relative change of the link flows under an independent shock
    of size 1, when every pair's trips vary on their own. Among many pairs that averages out, and
    there are no rows.
    """

    logit_scale: float
    flow: Floats
    cost: Floats
    routes: list[RouteSet]
    modes: Modes
    pair_effects: Floats
    class_parts: Floats
    """Each class's part of each link's flow."""
    holds_back: bool = False
    """Whether dearer routes are out of sight, so that an event brings the rule of entry."""

    @property
    def is_listed(self) -> bool:
        return isinstance(self.routes[0], ListedRoutes)

    def option_costs(self, flow: Floats) -> Floats:
        """At that `flow`, class after class."""
        return np.concatenate([routes.costs(routes.game.costs(flow)) for routes in self.routes])


class Rests(NamedTuple):
    """Where traffic is after few days, with more modes; after many; and after countless.

    `reach` says for each link how far the modes move its flow.
    """

    early: Rest
    usual: Rest
    tied: Rest
    reach: Floats


def rests(model: Model, rate: float, forgets: bool) -> Rests:
    """At about that `rate`. Travellers who forget never get as far as the ties."""
    solver, work = RestPoints(model.replace(rule=Hedge(memory_loss=1))), model.game.work
    point = solver.at(_FEW_DAYS * rate)
    (modes, reach), usual = _modes(point), None
    more = point.model.choice_sets.route_free and _cycles(model.game.network)
    early = _rest(point, _FEW_DAYS * rate, more or modes)
    if forgets or work < HUGE:
        usual = _rest(solver.at(_MANY_DAYS * rate, near=point.solution), _MANY_DAYS * rate, modes)
        if forgets:
            return Rests(early, usual, usual, reach)
    point = solver.at(_LIMIT_DAYS * rate)
    if work >= LARGE:
        # There are more modes than can be followed, so none is spent on routes that are not in use.
        modes, reach = _modes(point)
    # On the largest networks only the ties let origins share enough of their bushes.
    tied = _rest(point, _LIMIT_DAYS * rate, modes)._replace(holds_back=True)
    return Rests(early, usual or tied, tied, reach)


def _rest(point: RestPoint, logit_scale: float, modes: Modes) -> Rest:
    routes, cost = (
        [part.loader.routes for part in point.parts],
        point.model.tolled.costs(point.flow),
    )
    flows = point.class_flows + np.finfo(float).tiny
    parts = flows / flows.sum(axis=0)
    return Rest(logit_scale, point.flow, cost, routes, modes, _pair_effects(point), parts)


def _pair_effects(rest: RestPoint) -> Floats:
    everywhere = np.ones(len(rest.flow), bool)
    if rest.model.choice_sets.route_free or len(rest.model.game.demand) == 1:
        return np.zeros((0, len(rest.flow)))
    for part in rest.parts:
        part.load(0 * rest.flow)
    flows = np.array(
        [
            loader.passing(everywhere, trips)[0][:, 0]
            for loader, *_ in rest.parts
            for trips in np.diag(loader.routes.game.demand.volume)[..., None]
        ]
    )
    mixes = np.linalg.svd(flows, full_matrices=False)[0].T[:_MOST_PAIR_EFFECTS]
    return mixes @ flows / np.where(rest.flow > 0, rest.flow, 1.0)


def _cycles(network: Network) -> Modes | None:
    """Every direction in which two routes could differ, if there are few."""
    if network.links - network.nodes >= _MOST_CYCLES or network.links > 10 * _MOST_CYCLES:
        return None
    incidence, links = np.zeros((network.nodes, network.links)), np.arange(network.links)
    incidence[network.graph.tail, links] += 1
    incidence[network.graph.head, links] -= 1
    cycles = null_space(incidence).T
    return Modes(cycles, cycles) if len(cycles) <= _MOST_CYCLES else None


def _modes(rest: RestPoint) -> tuple[Modes, Floats]:
    cost = rest.model.tolled.costs(rest.flow)
    for loader, *_ in () if rest.model.choice_sets.route_free else rest.parts:
        # Among few routes, any may come into use.
        loader.load(np.zeros(loader.routes.size))
    most = MOST_MODES if rest.model.game.work < HUGE else _FEWER_MODES
    busy = np.maximum(rest.flow, rest.flow.mean())
    root = np.sqrt(rest.slope + _LEAST_ELASTICITY * np.maximum(cost, 0.1 * cost.mean()) / busy)

    def moved(vectors: Floats) -> Floats:
        return np.array([rest.response(root * vector) for vector in vectors])

    image = np.random.default_rng(0).normal(size=(min(2 * most, len(cost)), len(cost)))
    for _ in range(_SUBSPACE_ROUNDS):
        basis = np.linalg.qr(image.T)[0].T
        flows = moved(basis)
        image = root * flows
    values, mixes = np.linalg.eigh(basis @ image.T)
    kept = np.flatnonzero(values > _NO_MODE * values[-1])[::-1][:most]
    scores, flows = (mixes[:, kept].T @ rows for rows in (root * basis, flows))
    length = np.linalg.norm(scores, axis=1, keepdims=True)
    return Modes(scores / length, flows * length / values[kept, None]), np.linalg.norm(
        flows, axis=0
    )
