"""What a toll scheme is. The schemes themselves are in `routelearn.tolls`."""

from routelearn.game.game import RoutingGame


class TollScheme:
    """The base of all toll schemes, which itself charges nothing.

    A scheme changes the costs that travellers feel at rest, reacts to the days so far, or both.

    Attributes
    ----------
    name
        As `compare_tolls` and the command line call it.
    reacts
        Whether it reacts to the days so far.
    """

    name = "none"
    reacts = False

    def __repr__(self) -> str:
        return self.name

    def tolled(self, game: RoutingGame) -> RoutingGame:
        """The game whose costs travellers feel at rest, in place of `game`."""
        return game

    def for_rate(self, rate: float | None) -> "TollScheme":
        """This scheme with its tuning fixed, for `rate` unless it was fixed before."""
        return self
