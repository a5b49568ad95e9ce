"""The periods between a run's events. Each has a model of its own, in which nothing changes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.tolls import TollScheme
from routelearn.game.changes import Change, in_force
from routelearn.game.editing import edited
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools
from routelearn.runtime.memo import remembered


class Period(NamedTuple):
    """From its `first_day`, counted from the run's, these `changes` hold."""

    first_day: int
    changes: tuple[Change, ...]
    model: Model


@remembered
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
        edited(game, changes, model.drop_unreachable) for game in (model.game, model.tolled)
    )
    return model.replace(
        game,
        [replace(population, start=None) for population in model.populations],
        start=None,
        routes="all" if model.choice_sets.spec == "few" else model.choice_sets.spec,
        tolls=_AsDesigned(tolled),
        changes=None,
    )
