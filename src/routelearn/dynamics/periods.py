"""The periods between a run's events. Each has a model of its own, in which nothing changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.tolls import TollScheme
from routelearn.errors import InputError
from routelearn.game.changes import Change, in_force
from routelearn.game.editing import edited
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools
from routelearn.routes.listed.routes import ListedRoutes


class Period(NamedTuple):
    """From its `first_day`, counted from the run's, these `changes` hold."""

    first_day: int
    changes: tuple[Change, ...]
    model: Model


def periods_of(model: Model) -> list[Period]:
    """All periods, beginning on day 0. Those with the same changes share one model."""
    models: dict[tuple[Change, ...], Model] = {(): model}
    periods = []
    for day, changes in in_force(model.changes).items():
        if changes not in models:
            models[changes] = _under(model, changes)
        periods.append(Period(day, changes, models[changes]))
    return periods


def with_all_pairs(game: RoutingGame, base: RoutingGame) -> tuple[RoutingGame, Bools]:
    """`game` with those pairs of `base` that it has dropped, at no trips; and which it kept."""
    if len(game.demand) == len(base.demand):
        return game, np.ones(len(base.demand), bool)
    kept, volume = base.demand.connected(game.network), np.zeros(len(base.demand))
    volume[kept] = game.demand.volume
    demand = replace(game.demand, pairs=base.demand.pairs._replace(volume=volume))
    return replace(game, demand=demand), kept


class _AsDesigned(TollScheme):
    """A scheme's tolls as they were designed on the network without the changes."""

    def __init__(self, tolled: RoutingGame) -> None:
        self._tolled = tolled

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return self._tolled


def _under(model: Model, changes: tuple[Change, ...]) -> Model:
    game, tolled = (
        edited(own, changes, model.drop_unreachable) for own in (model.game, model.tolled)
    )
    spec: Any = model.choice_sets.spec
    if isinstance(spec, ListedRoutes | Mapping):
        spec = _open_routes(
            game, spec.by_pair() if isinstance(spec, ListedRoutes) else spec, changes
        )
    return model.replace(
        game,
        [replace(population, start=None) for population in model.populations],
        start=None,
        routes="all" if spec == "few" else spec,
        tolls=_AsDesigned(tolled),
        changes=None,
    )


def _open_routes(game: RoutingGame, routes: Mapping, changes: tuple[Change, ...]) -> Mapping:
    """The user's own `routes`, without those that are closed."""
    closed = {change.link: change for change in changes if change.kind == "close"}
    kept = {pair: [own for own in routes[pair] if closed.keys().isdisjoint(own)] for pair in routes}
    for pair in (pair for pair in game.pair_ids() if routes.get(pair) and not kept[pair]):
        culprit = next(closed[link] for link in routes[pair][0] if link in closed)
        raise InputError(
            f"{culprit.where}: every route that you list for the pair {pair} is then closed. "
            "List a detour, or use the route set auto."
        )
    return kept
