"""Who travels: trips between pairs of nodes that a route connects."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError, require_positive
from routelearn.game.checks import Place, non_negative
from routelearn.game.junctions import compiled_network
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Graph, Network, Turns
from routelearn.numerics.arrays import Bools, Floats, Ints, frozen
from routelearn.runtime.steps import step


class Unreachable(InputError):
    """Some trips have no route."""


def loss_advice(lost: float, kept: float) -> list[str]:
    """What it suggests that `lost` trips have no route, if they are most of all trips."""
    if lost <= kept:
        return []
    return [
        f"{lost / (lost + kept):.0%} of the trips have no route, which suggests a fault in the "
        "network: two-way roads that are listed in one direction, zones closed to through traffic "
        "that must be passed (--through-zones), or zone ids that belong to another network."
    ]


class Pairs(NamedTuple):
    """The demand as kernels read it: origin o has the pairs ``start[o]:start[o + 1]``."""

    origins: Ints
    start: Ints
    destination: Ints
    volume: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Demand:
    """The pairs with trips, sorted by origin, and the trips that load no link.

    Attributes
    ----------
    origin, destination, volume
        For each pair: its ends, as positions in `Network.node_ids`, and its trips.
    total
        The sum of `volume`.
    within_zones, unreachable
        The trips that were left out, since they stay in one zone or have no route.
    """

    pairs: Pairs
    within_zones: float
    unreachable: float

    @classmethod
    def between(
        cls,
        network: Network,
        origins: Iterable[Hashable],
        destinations: Iterable[Hashable],
        trips: ArrayLike,
        *,
        drop_unreachable: bool = False,
        place: Place = lambda row: f"Pair {row + 1}",
        source: str = "The demand",
    ) -> "Demand":
        """Check `trips` from `origins` to `destinations`, by node ids. Repeated pairs add up.

        A pair that `network` does not connect is refused, or left out with `drop_unreachable`.
        `place` names a row by its position, and `source` all of them, for error messages.
        """
        volume = non_negative("number of trips", trips, place)
        require_within_limit("pairs", len(volume), "Merge zones.", source)
        ids = [o.tolist() if hasattr(o, "tolist") else list(o) for o in (origins, destinations)]
        if not len(ids[0]) == len(ids[1]) == len(volume):
            raise InputError("Origins, destinations and trips must be lists of one length.")
        origin, destination = network.find_nodes(ids[0]), network.find_nodes(ids[1])
        is_known = (origin >= 0) & (destination >= 0)
        unknown = np.flatnonzero(~is_known & (volume > 0))
        if unknown.size and not drop_unreachable:
            row = int(unknown[0])
            raise InputError(
                f"{place(row)}: zone {ids[int(origin[row] >= 0)][row]!r} is not an end of any "
                "link. Check that the demand belongs to this network."
            )
        rows = np.flatnonzero((volume > 0) & (origin != destination) & is_known)
        rows = rows[np.lexsort((destination[rows], origin[rows]))]
        work = len(np.unique(origin[rows])) * network.links
        require_within_limit("origins × links", work, "Merge zones or use a part of the network.")
        reached = _reached(network, origin[rows], destination[rows])
        lost = rows[~reached]
        rows = rows[reached]
        if lost.size and not (drop_unreachable and rows.size):
            row = int(lost[0])
            remedies = loss_advice(float(volume[lost].sum()), float(volume[rows].sum()))
            remedies += _ban_to_blame(network, origin[lost[:1]], destination[lost[:1]])
            if rows.size:
                remedies.append(
                    "Add the missing links, or leave these trips out with --drop-unreachable "
                    "(drop_unreachable=True)."
                )
            raise Unreachable(
                f"{place(row)}: no route leads from {ids[0][row]} to {ids[1][row]}, which has "
                f"{volume[row]:g} trips ({lost.size} such pairs in all). {' '.join(remedies)}"
            )
        if not rows.size:
            raise InputError(f"{source} has no trips between two different zones. Add some.")
        return cls(
            _grouped(origin[rows], destination[rows], volume[rows]),
            within_zones=float(volume[(origin == destination) & is_known].sum()),
            unreachable=float(volume[lost].sum() + volume[unknown].sum()),
        )

    @classmethod
    def joined(cls, parts: Sequence["Demand"]) -> "Demand":
        """The trips of all `parts` together."""
        origin, destination, volume = map(
            np.concatenate, zip(*((d.origin, d.destination, d.volume) for d in parts), strict=True)
        )
        rows = np.lexsort((destination, origin))
        return cls(
            _grouped(origin[rows], destination[rows], volume[rows]),
            within_zones=sum(part.within_zones for part in parts),
            unreachable=sum(part.unreachable for part in parts),
        )

    def __post_init__(self) -> None:
        for array in self.pairs:
            frozen(array)

    def __repr__(self) -> str:
        return f"<Demand: {len(self):,} pairs, {self.total:,.7g} trips>"

    def __len__(self) -> int:
        return len(self.volume)

    @property
    def origin(self) -> Ints:
        """Each pair's origin, as a node position."""
        return frozen(np.repeat(self.pairs.origins, np.diff(self.pairs.start)))

    @property
    def destination(self) -> Ints:
        """Each pair's destination, as a node position."""
        return self.pairs.destination

    @property
    def volume(self) -> Floats:
        """Each pair's trips."""
        return self.pairs.volume

    @cached_property
    def total(self) -> float:
        """The trips that use the network."""
        return float(self.volume.sum())

    def connected(self, network: Network) -> Bools:
        """Whether each pair has a route in `network`, which has the same nodes."""
        return _reached(network, self.origin, self.destination)

    def only(self, kept: Bools) -> "Demand":
        """This demand with only the pairs that are `kept`. The others count as unreachable."""
        if kept.all():
            return self
        pairs = _grouped(self.origin[kept], self.destination[kept], self.volume[kept])
        lost = float(self.volume[~kept].sum())
        return replace(self, pairs=pairs, unreachable=self.unreachable + lost)

    def scaled(self, factor: float) -> "Demand":
        """This demand with all trips multiplied by `factor`."""
        require_positive("The demand scale", factor)
        return replace(
            self,
            pairs=self.pairs._replace(volume=self.volume * factor),
            within_zones=self.within_zones * factor,
            unreachable=self.unreachable * factor,
        )


def _grouped(origin: Ints, destination: Ints, volume: Floats) -> Pairs:
    """Sorted rows as `Pairs`, with the rows of one pair added up."""
    first = np.flatnonzero(np.r_[True, (np.diff(origin) != 0) | (np.diff(destination) != 0)])
    origins, start = np.unique(origin[first], return_index=True)
    return Pairs(
        origins, np.r_[start, len(first)], destination[first], np.add.reduceat(volume, first)
    )


def _reached(network: Network, origin: Ints, destination: Ints) -> Bools:
    compiled = compiled_network(network, np.r_[origin, destination])
    connected, scratch = np.empty(len(origin), bool), np.full((2, compiled.nodes), -1, np.int32)
    pairs = (np.ascontiguousarray(ends, np.int32) for ends in (origin, destination))
    _connect(compiled.graph, *pairs, *scratch, connected)()
    return connected


def _ban_to_blame(network: Network, origin: Ints, destination: Ints) -> list[str]:
    """The first ban by which the one pair that is given has no route left, if it is a ban."""
    if (turns := network.turns) is None:
        return []

    def is_cut_off(count: int) -> bool:
        fewer = Turns(turns.from_link[:count], turns.to_link[:count], turns.penalty[:count])
        return not _reached(network.with_turns(fewer), origin, destination)[0]

    if not (count := bisect_left(range(len(turns.penalty)), True, key=is_cut_off)):
        return []
    before, after = (network.describe_link(links[count - 1]) for links in turns[:2])
    return [f"The ban on the turn from {before} into {after} cuts it off."]


@step
def _connect(
    graph: Graph, origin: Ints, destination: Ints, seen_from: Ints, stack: Ints, connected: Bools
) -> None:
    """Whether a route joins each pair. The pairs are sorted by origin."""
    for pair in range(len(origin)):
        source = origin[pair]
        size = int(seen_from[source] != source)
        seen_from[source] = stack[0] = source
        while size:
            size -= 1
            node = stack[size]
            for slot in range(graph.out_start[node], graph.out_start[node + 1]):
                head = graph.head[graph.out_link[slot]]
                if seen_from[head] != source:
                    seen_from[head] = source
                    if graph.through[head]:
                        stack[size] = head
                        size += 1
        connected[pair] = seen_from[destination[pair]] == source
