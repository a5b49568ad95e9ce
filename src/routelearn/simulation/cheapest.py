"""Shortest paths for the observers of a run, each search beginning from the last one's trees."""

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.routes.shortest import ShortestTrees


class Cheapest:
    """Call it with a game and link costs, for the cost of each pair's cheapest route.

    Costs of one `kind` resemble each other, so each kind has its own trees.
    """

    def __init__(self) -> None:
        self._trees: dict[tuple[RoutingGame, str], ShortestTrees] = {}

    def __call__(self, game: RoutingGame, link_cost: Floats, kind: str = "day") -> Floats:
        if (game, kind) not in self._trees:
            earlier = self._trees.get((game, "day"))
            self._trees[game, kind] = ShortestTrees(game)
            if earlier:
                self._trees[game, kind].via[:] = earlier.via
        return self._trees[game, kind].update(link_cost)
