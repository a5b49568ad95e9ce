"""User classes: travellers who share the links, but not their demand, weights and bans."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from routelearn.errors import InputError, require_non_negative, require_positive
from routelearn.game.demand import Demand, Unreachable
from routelearn.game.network import Network
from routelearn.numerics.arrays import Bools, Floats, Ints, resized


@dataclass(frozen=True)
class UserClass:
    """One class of travellers, for ``load(..., classes=[...])``.

    Parameters
    ----------
    name
        What results call it.
    demand
        Its trips in vehicles, in any form that `load` takes. By default, the network's.
    share
        A factor on that demand.
    pce
        The passenger-car equivalents of one vehicle: how much it adds to a link's flow.
    toll_weight, distance_weight
        What a unit of toll, and of length, costs this class. By default, the network's weights.
    banned
        The ids of the links that it may not use.
    place
        Where it came from, for error messages.

    Examples
    --------
    >>> import routelearn as rl
    >>> trucks = rl.UserClass("truck", share=0.1, pce=2, banned=[5])
    >>> game = rl.load("braess", classes=[rl.UserClass("car", share=0.8), trucks])
    >>> rl.user_equilibrium(game).classes["truck"].flow[4]
    np.float64(0.0)
    """

    name: str
    demand: Any = None
    share: float = 1.0
    pce: float = 1.0
    toll_weight: float | None = None
    distance_weight: float | None = None
    banned: Iterable[Hashable] = ()
    place: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise InputError(f"A class is called {self.name!r}; give it a name, as text.")
        require_positive(f"{self.where}: the share", self.share)
        require_positive(f"{self.where}: the pce", self.pce)
        for name in ("toll_weight", "distance_weight"):
            if (weight := getattr(self, name)) is not None:
                require_non_negative(f"{self.where}: the {name}", weight)
        if isinstance(self.banned, str) or not isinstance(self.banned, Iterable):
            raise InputError(f"{self.where}: give the bans as a list, such as [{self.banned!r}].")
        object.__setattr__(self, "banned", tuple(self.banned))

    @property
    def where(self) -> str:
        """Its row and name, to begin a message with."""
        return f"{self.place}, class {self.name}" if self.place else f"Class {self.name}"


class ClassPart(NamedTuple):
    """A class as a part of a game, so that it follows any change of the game's demand or costs.

    Attributes
    ----------
    keys, fractions
        Its pairs, and its part in the car equivalents of each.
    banned, distance, tolls
        Per link: whether it is banned, and what it pays on top of the game's travel cost and toll.
    toll_factor
        How much of the game's tolls it feels.
    """

    name: str
    pce: float
    keys: Ints
    fractions: Floats
    banned: Bools
    distance: Floats
    tolls: Floats
    toll_factor: float

    def network_in(self, network: Network) -> Network:
        """The links that it may use."""
        return network.with_blocked(self.banned) if self.banned.any() else network

    def demand_in(self, total: Demand, network: Network) -> Demand:
        """Its part of the `total`, which must have a route in its own `network`."""
        keys = pair_keys(total)
        place = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        ours = self.keys[place] == keys
        if not ours.any():
            raise InputError(f"The class {self.name} has no trips left. Leave it out.")
        pairs = total.only(ours).pairs
        ours_demand = Demand(
            pairs._replace(volume=pairs.volume * self.fractions[place[ours]]), 0.0, 0.0
        )
        for pair in (
            np.flatnonzero(~ours_demand.connected(network))[:1] if self.banned.any() else ()
        ):
            ends = (
                network.node_ids[end[pair]] for end in (ours_demand.origin, ours_demand.destination)
            )
            raise Unreachable(
                f"No route that is open to the class {self.name} leads from "
                f"{' to '.join(map(str, ends))}. Open a way, or lift one of its bans."
            )
        return ours_demand

    def resized(self, links: int) -> "ClassPart":
        """This class on that many links: with further arcs, which are alike for all, or without."""
        banned, distance, tolls = (resized(values, links) for values in self[4:7])
        return self._replace(banned=banned, distance=distance, tolls=tolls)

    def with_common_tolls(self) -> "ClassPart":
        """This class, feeling the game's tolls as they are, and no others."""
        return self._replace(tolls=np.zeros_like(self.tolls), toll_factor=1.0)


@dataclass(frozen=True, eq=False)
class ClassResult:
    """One class's part in an equilibrium or a run, counted in vehicles.

    Attributes
    ----------
    flow
        Its vehicles on each link.
    trips, pce
        Its trips, and the car equivalents of each.
    total_cost, toll_cost
        Σ flow × its travel cost, and Σ flow × what the fixed tolls cost it.
    """

    flow: Floats = field(repr=False)
    trips: float
    pce: float
    total_cost: float
    toll_cost: float

    @property
    def mean_cost(self) -> float:
        """The travel cost of a trip, on average."""
        return self.total_cost / self.trips

    def on_first(self, links: int) -> "ClassResult":
        """For the engine: this result without the arcs that follow the user's `links`."""
        return replace(self, flow=self.flow[:links])


def pair_keys(demand: Demand) -> Ints:
    """A number for each pair, which rises from one pair to the next."""
    return (demand.origin.astype(np.int64) << 32) + demand.destination


def summed(demands: Sequence[Demand]) -> tuple[Demand, list[Floats]]:
    """All `demands` as one, and each one's part in its own pairs."""
    total = Demand.joined(demands)
    keys = pair_keys(total)
    return total, [d.volume / total.volume[np.searchsorted(keys, pair_keys(d))] for d in demands]
