"""Who loses by the events of a run, counted in vehicles."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats

_COLUMNS = "origin", "destination", "user_class", "trips", "extra_cost", "extra_per_trip"


class PairLoss(NamedTuple):
    """What the events cost one pair, by its cheapest route at each period's mean link costs.

    Attributes
    ----------
    origin, destination, user_class
        The pair, in your ids, and its class if the game has several.
    extra_cost
        Vehicles × the cost beyond that without the events, over all days. Tolls count.
    extra_per_trip
        That cost for one trip, in the period in which it was highest.
    """

    origin: Hashable
    destination: Hashable
    user_class: str | None
    extra_cost: float
    extra_per_trip: float


class PopulationLoss(NamedTuple):
    """What the events cost one population of one class, on the routes that it took.

    Attributes
    ----------
    population, user_class
        Its position among the model's populations, and the class if the game has several.
    trips
        Its vehicles on a day.
    extra_cost
        What they paid beyond that without the events, over all days. Tolls count.
    """

    population: int
    user_class: str | None
    trips: float
    extra_cost: float


def pair_losses(game: RoutingGame, by_class: Sequence[Floats]) -> dict[str, np.ndarray]:
    """Columns with a row for each class and pair, from its extra cost and that of one trip."""
    ids, parts = np.fromiter(game.network.node_ids, object), []
    for layer, (name, (lost, most)) in enumerate(zip(game.class_names, by_class, strict=True)):
        demand, pce = game.layers[layer].demand, game.class_pces[layer]
        who = ids[demand.origin], ids[demand.destination], np.full(len(demand), name, object)
        parts.append((*who, demand.volume / pce, lost / pce, most))
    return dict(zip(_COLUMNS, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def population_losses(model: Model, spent: Floats) -> list[PopulationLoss]:
    """From what each member has `spent` beyond the usual, in car equivalents."""
    game = model.game
    return [
        PopulationLoss(
            model.populations.index(population),
            game.class_names[layer],
            population.share * game.layers[layer].demand.total / game.class_pces[layer],
            extra / game.class_pces[layer],
        )
        for (population, _, layer, _), extra in zip(model.members, spent.tolist(), strict=True)
    ]
