"""The routes and the state with which each member begins."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.member import Member
from routelearn.dynamics.model import Model
from routelearn.dynamics.population import Population, Start, start_shares
from routelearn.dynamics.rests.point import Part, RestPoint
from routelearn.dynamics.rests.solver import RestPoints, checked_start
from routelearn.dynamics.rule import Today
from routelearn.dynamics.starts.continuation import Continuation
from routelearn.equilibrium.choice_sets import ChoiceSets
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.order import INITIAL_PENALTY, Ordering, order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.memo import remembered
from routelearn.runtime.program import zeros

AT_REST = ("equilibrium", "settled", "random")

NUDGE = 1e-4
"""The most by which a start at rest moves a link's score."""

_RANDOM_SPREAD = 2.0
_ANYWHERE = "anywhere"


class Beginning(NamedTuple):
    """One member on day 0. Arrays have a last axis of runs."""

    routes: RouteSet
    state: Floats
    link_cost: Floats
    """The costs that it has been used to."""
    rest_flow: Floats | None
    """The link flows of the rest point that it begins at, if it does."""
    held_back: Bools | bool = False
    """The listed routes that are dearer there."""

    @property
    def at_rest(self) -> bool:
        return self.rest_flow is not None


def start_in(model: Model, population: Population, default: str) -> Start:
    """As `Model.start_of`. Where there may be several equilibria, "random" is tied to none."""
    start = model.start_of(population, default)
    is_random = isinstance(start, str) and start == "random"
    return _ANYWHERE if is_random and not model.tolled.travel_costs.monotone else start


def beginnings(
    rests: RestPoints, rates: Floats, seeds: Sequence[int | None], default: str, by_pair: bool
) -> list[Beginning]:
    """Each member's beginning, in runs at these `rates` whose starts have these `seeds`."""
    model = rests.model
    starts = [start_in(model, member.population, default) for member in model.members]
    # An earlier run's state takes the place of whichever start is quickest to make.
    starts = ["uniform" if isinstance(start, Continuation) else start for start in starts]
    names = [start if isinstance(start, str) else None for start in starts]
    with rests.lock:
        points: list[Any] = [None] * len(rates)
        if set(names) & set(AT_REST):
            for run, rate in enumerate(rates):
                near = points[run - 1] if run and 0.5 <= rate / rates[run - 1] <= 2 else None
                same, begun = near and rate == rates[run - 1], near.solution if near else None
                points[run] = near if same else rests.at(rate, "settled" in names, begun)
        return [
            _beginning(model, index, start, points, rates, seeds, by_pair)
            for index, start in enumerate(starts)
        ]


def _beginning(
    model: Model,
    index: int,
    start: Any,
    points: Sequence[RestPoint],
    rates: Floats,
    seeds: Sequence[int | None],
    by_pair: bool,
) -> Beginning:
    member, at_rest = model.members[index], isinstance(start, str) and start in AT_REST
    game, rule = model.tolled.layers[member.layer], member.population.rule
    part = points[0].parts[index] if at_rest else None
    routes: Any = _routes(model, member, part, len(rates), by_pair)
    states, link_costs, pushes = [], [], {}

    @cache
    def costs_at(point: RestPoint | None) -> Floats:
        return game.costs(point.flow if point else np.zeros(game.network.links))

    for point, rate, seed in zip(
        points, rates * member.population.relative_rate, seeds, strict=True
    ):
        link_costs.append(costs_at(point if at_rest else None))
        cost, nothing = routes.costs(link_costs[-1]), np.zeros(routes.size)
        if start is _ANYWHERE:
            random = np.random.default_rng((seed or 0, 0, member.seed))
            scattered = game.costs.rises * random.uniform(0, 3 * _RANDOM_SPREAD, len(game.costs))
            state = _with_scores(member, routes, routes.costs(scattered), nothing)
        elif (shares := start_shares(start)) is not None:
            state = rule.init(routes, checked_start(routes, shares))
        elif at_rest:
            if (point, seed) not in pushes:
                random = np.random.default_rng((seed or 0, 0, member.seed))
                push = _scattered(point, random) if start == "random" else _nudged(point, random)
                pushes[point, seed] = routes.costs(push) * bool(rate and seed is not None)
            scores = _rested(member, point.parts[index], routes, pushes[point, seed], seed is None)
            state = _with_scores(member, routes, scores, rate * cost)
        elif start == "uniform":
            state = _with_scores(member, routes, nothing, nothing)
        elif member.declared.form:
            scores = rate * (routes.recentred(cost) if isinstance(routes, ListedRoutes) else cost)
            state = _with_scores(member, routes, scores, nothing)
        else:
            today = Today(0, rate, cost, lambda _, cost=cost: cost, (seed or 0, 0, member.seed))  # type: ignore[misc]
            state = rule.step(routes, _with_scores(member, routes, nothing, nothing), today)
        states.append(np.asarray(state, dtype=np.float64))
    state = zeros(*states[0].shape, len(rates))
    state[:] = np.stack(states, axis=-1)
    rest_flow = np.stack([point.flow for point in points], axis=-1) if at_rest else None
    held_back = np.greater(part.detours, 0) if part else False
    return Beginning(routes, state, np.stack(link_costs, axis=-1), rest_flow, held_back)


def _routes(model: Model, member: Member, part: Part | None, width: int, by_pair: bool) -> RouteSet:
    sets, game = model.choice_sets, model.tolled.layers[member.layer]
    if sets.spec == "growing":
        first = ChoiceSets(model.tolled, "shortest:1", gap=model.gap)
        listed: Any = part.loader.routes if part else first.listed(member.layer)
        return ListedRoutes(game, listed.table, "routes found as the run goes")
    if not sets.route_free:
        return sets.listed(member.layer)
    if member.forgets:
        # No link's weight ever becomes negligible, so none may be turned.
        return sets.efficient(member.layer, width, by_pair)
    rested: Any = part and part.loader.routes
    ordering = Ordering(rested.rows.order, rested.status) if rested else _free_flow_order(game)
    return Bushes(game, ordering, width=width, by_pair=by_pair)


@remembered
def _free_flow_order(game: RoutingGame) -> Ordering:
    return order_by_distance(game, game.costs(np.zeros(game.network.links)), 0.0)


def _rested(member: Member, part: Part, routes: Any, push: Floats, exact: bool) -> Floats:
    """The scores at rest. Dearer routes are only just out of sight, unless it is to be `exact`."""
    scores, dear = part.scores + push, np.greater(part.detours, 0)
    if not dear.any():
        return scores
    if member.declared.innovative:
        return np.where(dear, np.inf, scores)
    lead = routes.pair_min(np.where(dear, np.inf, scores)) - scores
    # Even their traces of flow would choose the side of a kink.
    halvings = INITIAL_PENALTY * (3 if exact and not member.declared.form else 1)
    lag = (member.declared.form or SHANNON).score_gap(2.0**-halvings)
    return routes.recentred(scores + part.detours * (lag + max(lead[dear].max(), 0.0)))


def _with_scores(member: Member, routes: Any, scores: Floats, last_step: Floats) -> Floats:
    if member.declared.form:
        return member.declared.from_scores(scores, last_step)
    # A rule may take logarithms, and these shares are 0 only because they underflow.
    shares = np.maximum(SHANNON.shares(scores, routes.offsets), np.finfo(float).tiny)
    return member.population.rule.init(routes, shares)


def _nudged(rest: RestPoint, random: np.random.Generator) -> Floats:
    """The cost of a small random shift of flow, which leaves the slowest modes nearly alone."""
    push = rest.slope * rest.response(random.normal(size=len(rest.flow)))
    return NUDGE * push / (np.abs(push).max() or 1.0)


def _scattered(rest: RestPoint, random: np.random.Generator) -> Floats:
    """A large random change. Scores on links of constant cost would never be unlearnt."""
    return (rest.slope > 0) * random.normal(0, _RANDOM_SPREAD, len(rest.flow))
