"""Shortest paths for the observers of a run, each search beginning from the last one's order."""

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.routes.shortest import ShortestTrees


class Cheapest:
    """Call it with a game and link costs, for the cost of each pair's cheapest route."""

    def __init__(self) -> None:
        self._trees: dict[RoutingGame, ShortestTrees] = {}

    def __call__(self, game: RoutingGame, link_cost: Floats) -> Floats:
        if game not in self._trees:
            self._trees[game] = ShortestTrees(game, routes=False)
        return self._trees[game].update(link_cost).copy()
