"""Tolls that are fixed, or a function of the day's flow."""

import hashlib
from collections.abc import Mapping
from typing import Any

from routelearn.dynamics.tolls import TollScheme
from routelearn.equilibrium.solve import best_equilibrium, game_of_optimum
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.runtime.memo import remembered


class FixedTolls(TollScheme):
    """Your own tolls, on top of any that the network has.

    Parameters
    ----------
    tolls
        ``{link id: toll}``, in the unit of cost.
    """

    name = "fixed"

    def __init__(self, tolls: Mapping[Any, float]) -> None:
        if not isinstance(tolls, Mapping):
            raise InputError("Give fixed tolls as a dictionary, {link id: toll}.")
        self.tolls = {link: float(toll) for link, toll in tolls.items()}

    def __repr__(self) -> str:
        charged = sorted((str(link), toll) for link, toll in self.tolls.items() if toll)
        return f"fixed:{hashlib.sha256(repr(charged).encode()).hexdigest()[:16]}"

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return game.with_tolls(self.tolls)


class OptimalTolls(TollScheme):
    """The fixed tolls x c'(x), taken at the system optimum, which make that an equilibrium.

    They replace any tolls that the network has.
    """

    name = "optimal"

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return _optimally_tolled(game)


class MarginalTolls(TollScheme):
    """Tolls x c'(x) on the flow of the day that travellers learn from.

    They need no knowledge of the demand, but they steepen the costs and so lower the critical
    rate. They replace any tolls that the network has.
    """

    name = "marginal"

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return game.marginal()


@remembered
def _optimally_tolled(game: RoutingGame) -> RoutingGame:
    flow = best_equilibrium(game_of_optimum(game)).flow
    return game.with_only_tolls(game.travel_costs.external(flow))
