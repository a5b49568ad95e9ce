"""What every reader returns: the roads of a network file, and the trips of a demand file."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from routelearn.game.checks import Place
from routelearn.game.costs import LinkCosts
from routelearn.game.coupling import Interactions
from routelearn.game.delay_functions import bpr
from routelearn.game.network import Network, Turns
from routelearn.io.networks.uses import Uses
from routelearn.numerics.arrays import Bools, Floats

Coordinates = dict[Hashable, tuple[float, float]]

LONGITUDE_LATITUDE = "EPSG:4326"
DEFAULT_B = 0.15
DEFAULT_POWER = 4.0


@dataclass(frozen=True, eq=False)
class Roads:
    """A network as its file gives it, before weights and demand make it a game.

    Attributes
    ----------
    costs
        Travel time alone.
    length, toll
        Per link, in the file's own units; NaN for a length that it does not give, and None if
        it has no tolls.
    toll_weight, distance_weight
        What a unit of each costs, unless the user says otherwise.
    zones
        The nodes that stand for each zone. None if demand is given between nodes.
    uses, movements
        What GMNS's tables say of the names of uses, and its table of turns, if there is one.
    turns, interactions
        Those that were read for these links.
    closed_to, tolls_of
        By the name of a class: the links that it may not use, and the tolls that only it pays.
    """

    name: str
    network: Network
    costs: LinkCosts
    cost_unit: str
    place: Place
    length: Floats
    toll: Floats | None
    toll_weight: float = 0.0
    distance_weight: float = 0.0
    zones: Mapping[Hashable, Sequence[Hashable]] | None = None
    notes: Sequence[str] = ()
    uses: Uses = field(default_factory=Uses)
    movements: Path | str | None = None
    turns: Turns | None = None
    interactions: Interactions | None = None
    closed_to: Mapping[str | None, Bools] = field(default_factory=dict)
    tolls_of: Mapping[str | None, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Trips:
    """Rows of demand, in the ids of their file: those of zones, unless `between_nodes`.

    `zones` are the ids that the file has even without trips. The weights are those that it states.
    """

    source: str
    origins: Sequence[Hashable]
    destinations: Sequence[Hashable]
    volume: Floats
    place: Place
    between_nodes: bool = False
    notes: Sequence[str] = ()
    zones: Sequence[Hashable] = ()
    toll_weight: float | None = None
    distance_weight: float | None = None

    def pair(self, row: int) -> tuple[Hashable, Hashable]:
        """The origin and destination of a row."""
        return self.origins[row], self.destinations[row]


def bpr_or_blocked(
    time: Floats, capacity: Floats, b: ArrayLike, power: ArrayLike, place: Place
) -> tuple[LinkCosts, Bools]:
    """BPR costs, and the links that files mark as closed: by infinite time or no capacity.

    A link of infinite capacity never congests.
    """
    congestible = (np.asarray(b) > 0) & (np.asarray(power) > 0)
    blocked = np.isposinf(time) | (congestible & (capacity == 0))
    costs = bpr(
        np.where(np.isposinf(time), 0.0, time),
        np.where(np.isposinf(capacity), 1.0, capacity),
        np.where(congestible & (blocked | np.isposinf(capacity)), 0.0, b),
        power,
        place=place,
    )
    return replace(costs, capacity=np.where(np.isposinf(capacity), np.nan, costs.capacity)), blocked
