"""A directed multigraph that keeps the user's own ids."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit
from routelearn.game.shapes import Rows, Shapes
from routelearn.numerics.arrays import Bools, Floats, Ints, frozen


class Graph(NamedTuple):
    """The network as kernels read it, with nodes and links numbered from 0.

    The open links out of node n are ``out_link[out_start[n]:out_start[n + 1]]``, and likewise
    the links into it. `through` is False for a zone that routes may start or end at only.
    """

    tail: Ints
    head: Ints
    out_start: Ints
    out_link: Ints
    in_start: Ints
    in_link: Ints
    through: Bools

    @classmethod
    def of(cls, tail: Ints, head: Ints, through: Bools, blocked: Bools) -> "Graph":
        """The graph of these links, with read-only arrays."""
        usable = np.flatnonzero(~blocked & (tail != head))
        stars = *_star(tail, usable, len(through)), *_star(head, usable, len(through))
        return cls._make(map(frozen, (tail, head, *stars, through)))


class Turns(NamedTuple):
    """The penalties for going from one link into the next, by position. A ban is infinite.

    A turn that is not listed is free. With `everywhere`, even free turns get arcs of their own.
    """

    from_link: Ints
    to_link: Ints
    penalty: Floats
    everywhere: bool = False


class Strategies(NamedTuple):
    """Strategy s leads from the node ``origin[s]``, and uses ``links[start[s]:start[s + 1]]``."""

    origin: Ints
    links: Ints
    start: Ints


class Compilation(NamedTuple):
    """How a network with further arcs came from the one that is `shown` to the user."""

    shown: "Network"
    junction: Ints
    """For each node, the user's node that it is a part of."""
    turns: Turns
    """One for each further arc. It has the link -1 at an end that is a zone."""


class Network:
    """Nodes and directed links. Parallel links and self-loops are allowed.

    Parameters
    ----------
    from_node, to_node
        The ids of each link's ends: integers or text.
    link_ids
        One id per link. By default the links are numbered from 1.
    closed_zones
        Nodes that start and end trips but carry no through traffic.
    blocked
        For each link, whether it is closed to all traffic.
    coordinates
        ``{node: (x, y)}``, for maps.
    crs
        The coordinate reference system, such as "EPSG:4326", where it is known.

    Attributes
    ----------
    node_ids, link_ids
        The ids, in the order of all arrays over nodes and over links.
    node_index, link_index
        ``{id: position}``.
    blocked, coordinates, crs
        As given, with a row per link or node. `coordinates` is None if there are none.
    sources
        The files that the network and its demand were read from.
    graph
        The links' ends as positions, in read-only arrays.
    zone_ids
        The nodes that the demand names, with trips or without.
    rows
        For the engine: the rows of the table that the links came from, and their geometry.
    turns, strategies
        The penalties and bans of turns; and in a game given by strategies, those. Or None.
    compilation
        For the engine: None, unless this is the graph that kernels see, with an arc for each turn
        or strategy after the user's links.
    """

    zone_ids: tuple[Hashable, ...] = ()
    rows: Rows | None = None
    turns: Turns | None = None
    strategies: Strategies | None = None
    compilation: Compilation | None = None

    def __init__(
        self,
        from_node: Iterable[Hashable],
        to_node: Iterable[Hashable],
        *,
        link_ids: Iterable[Hashable] | None = None,
        closed_zones: Iterable[Hashable] = (),
        blocked: Sequence[bool] | Bools | None = None,
        coordinates: Mapping[Any, tuple[float, float]] | None = None,
        crs: str | None = None,
    ) -> None:
        tails, heads = _as_ids(from_node), _as_ids(to_node)
        if not tails or len(tails) != len(heads):
            raise InputError("A network needs at least one link, and two ends for each link.")
        require_within_limit("links", len(tails), "Use a part of the network.")
        self.node_ids = in_natural_order({*tails, *heads})
        require_within_limit("nodes", len(self.node_ids), "Use a part of the network.")
        self.node_index = {node: index for index, node in enumerate(self.node_ids)}
        self.link_ids = _as_ids(range(1, len(tails) + 1) if link_ids is None else link_ids)
        self.link_index = _index_links(self.link_ids, len(tails))
        self.blocked: Bools = frozen(
            np.zeros(len(tails), bool) if blocked is None else np.array(blocked, bool)
        )
        self.crs = crs
        self.sources: tuple[Path, ...] = ()
        self.coordinates = self._placed(coordinates or {})
        ends = self.find_nodes(tails), self.find_nodes(heads)
        self.graph = Graph.of(*ends, self._open_except(closed_zones), self.blocked)

    def __repr__(self) -> str:
        return f"<Network: {self.nodes:,} nodes, {self.links:,} links>"

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.node_ids)

    @property
    def links(self) -> int:
        """The number of links."""
        return len(self.link_ids)

    @property
    def roads(self) -> int:
        """For the engine: how many of the links are the user's own. They come first."""
        return self.compilation.shown.links if self.compilation else self.links

    @property
    def places(self) -> Floats:
        """The `coordinates`, which are NaN if there are none."""
        return np.full((self.nodes, 2), np.nan) if self.coordinates is None else self.coordinates

    def all_rows(self) -> Rows:
        """For the engine: the `rows`, and one more for each link that came from none."""
        row, is_back, shapes = self.rows or Rows(np.zeros(0, np.int64), np.zeros(0, bool))
        added = row.max(initial=-1) + 1 + np.arange(self.links - len(row))
        return Rows(np.r_[row, added], np.r_[is_back, np.zeros(len(added), bool)], shapes)

    def lines(self) -> Shapes:
        """For the engine: the line of each of `all_rows`, which is straight where it has none."""
        row, is_back, shapes = self.all_rows()
        ends = self.places[np.stack(self.graph[:2], axis=1)]
        straight = np.empty((row[-1] + 1, 2, 2))
        straight[row] = np.where(is_back[:, None, None], ends[:, ::-1], ends)
        own = shapes or Shapes(np.zeros((0, 2)), np.zeros(1, int), None)
        return own.filled(straight)._replace(crs=self.crs)

    def along_arcs(self, values: np.ndarray) -> np.ndarray:
        """For the engine: `values` by link, with each strategy's sum moved onto its own arc."""
        if not (self.strategies and self.compilation):
            return values
        _, links, start = self.strategies
        strategy = np.repeat(np.arange(len(start) - 1), np.diff(start))
        sums = np.bincount(strategy, values[links], len(start) - 1)
        return np.r_[np.zeros(self.roads), values[self.roads :] + sums]

    def find_nodes(self, ids: Iterable[Hashable]) -> Ints:
        """The position of each node of these `ids`, or -1 for one that no link has."""
        return np.array([self.node_index.get(node, -1) for node in _as_ids(ids)], np.int32)

    def find_links(self, ids: Iterable[Hashable]) -> Ints:
        """The position of each link of these `ids`. An unknown id is refused."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise InputError(f"Give links as a list of ids, such as [{ids!r}].")
        try:
            return np.array([self.link_index[link] for link in ids], np.int32)
        except KeyError as error:
            raise InputError(
                f"The network has no link {error.args[0]!r}; its ids look like "
                f"{self.link_ids[0]!r}."
            ) from None

    def ends(self, link: int) -> tuple[Hashable, Hashable]:
        """The ids of the two nodes of the link at that position."""
        return self.node_ids[self.graph.tail[link]], self.node_ids[self.graph.head[link]]

    def describe_link(self, link: int) -> str:
        """The link at that position, in the user's ids."""
        start, end = self.ends(link)
        return f"link {self.link_ids[link]} ({start} → {end})"

    def with_closed_zones(self, zones: Iterable[Hashable]) -> "Network":
        """This network with `zones`, and no other nodes, closed to through traffic."""
        network = copy(self)
        network.graph = self.graph._replace(through=self._open_except(zones))
        return network

    def with_blocked(self, blocked: Bools) -> "Network":
        """This network with further links closed to all traffic: those where `blocked` holds."""
        network, graph = copy(self), self.graph
        network.blocked = frozen(self.blocked | blocked | (self.along_arcs(blocked) > 0))
        network.graph = Graph.of(graph.tail, graph.head, graph.through, network.blocked)
        return network

    def with_turns(self, turns: Turns | None) -> "Network":
        """For the engine: this network with those checked `turns`, in place of its own."""
        network = copy(self)
        network.turns = turns
        return network

    def placed_by(self, ends: Floats) -> "Network":
        """For the engine: this network with its nodes at those `ends`, by (link, end, axis)."""
        network, places = copy(self), np.full((self.nodes, 2), np.nan)
        known = np.isfinite(ends[..., 0] + ends[..., 1])
        places[np.stack(self.graph[:2], axis=1)[known]] = ends[known]
        network.coordinates = frozen(places) if known.any() else None
        return network

    def with_rows(self, rows: Rows | None) -> "Network":
        """For the engine: this network, whose first links came from those `rows`."""
        network = copy(self)
        network.rows = rows
        return network

    def with_zones(self, ids: Iterable[Hashable]) -> "Network":
        """For the engine: this network with those `zone_ids`."""
        network = copy(self)
        network.zone_ids = in_natural_order(set(ids))
        return network

    def with_sources(self, files: Iterable[Path]) -> "Network":
        """This network, remembering the `files` that it and its demand were read from."""
        network = copy(self)
        network.sources = (*self.sources, *(file.resolve() for file in files))
        return network

    def _open_except(self, zones: Iterable[Hashable]) -> Bools:
        zones = _as_ids(zones)
        closed = self.find_nodes(zones)
        for row in np.flatnonzero(closed < 0)[:1]:
            raise InputError(
                f"The closed zone {zones[row]!r} is not an end of any link; the nodes' ids look "
                f"like {self.node_ids[0]!r}."
            )
        through = np.ones(self.nodes, bool)
        through[closed] = False
        return frozen(through)

    def _placed(self, coordinates: Mapping[Any, tuple[float, float]]) -> Floats | None:
        """One (x, y) row per node, NaN where it is not known; None if none is."""
        if not coordinates:
            return None
        rows = [coordinates.get(node, (np.nan, np.nan)) for node in self.node_ids]
        placed = np.array(rows, dtype=np.float64)
        placed[~np.isfinite(placed).all(axis=1)] = np.nan
        return None if np.isnan(placed).all() else frozen(placed)


def _as_ids(ids: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(ids.tolist() if hasattr(ids, "tolist") else ids)


def in_natural_order(ids: set[Any]) -> tuple[Hashable, ...]:
    """The whole numbers by size, and then the others as text."""
    if set(map(type, ids)) == {int}:
        return tuple(sorted(ids))
    return tuple(sorted(ids, key=lambda id_: (0, id_) if isinstance(id_, int) else (1, str(id_))))


def _index_links(ids: Sequence[Hashable], links: int) -> dict[Hashable, int]:
    if len(ids) != links:
        raise InputError(f"There are {links} links but {len(ids)} link ids.")
    index = dict(zip(ids, range(links), strict=True))
    for position, link in enumerate(ids if len(index) < links else ()):
        if index[link] != position:
            raise InputError(f"Two links have the id {link!r}; give each link its own.")
    return index


def _star(end: Ints, usable: Ints, nodes: int) -> tuple[Ints, Ints]:
    links = usable[np.argsort(end[usable], kind="stable")].astype(np.int32)
    return np.searchsorted(end[links], np.arange(nodes + 1)).astype(np.int32), links
