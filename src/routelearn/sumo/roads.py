"""A SUMO network's edges, their travel times by the minute, and the quickest routes under those."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from routelearn.errors import InputError
from routelearn.io.sumo import read_net
from routelearn.numerics.arrays import Bools, Floats, Ints, whole
from routelearn.numerics.compiled import inlined, kernel
from routelearn.numerics.heap import heap_drop_first, heap_push
from routelearn.numerics.random import hashed, uniform
from routelearn.routes.listed.table import RouteTable
from routelearn.runtime.progress import report_progress
from routelearn.runtime.threads import on_threads

MINUTE = 60.0
# A longer delay, in seconds, is a queue and no mere red light. Vehicles that leave one at longer
# intervals than the second figure were too few to show its capacity.
_QUEUED, _LONGEST_HEADWAY = 30.0, 6.0
_MOST_CELLS = 500_000_000
# Searches go to the threads in blocks of about this many vehicles × edges.
_BLOCK_WORK = 5_000_000


class Trips(NamedTuple):
    """By vehicle: when it leaves, the edges that it must pass, and its row of `allowed` turns."""

    departure: Floats
    waypoints: RouteTable
    kind: Ints
    allowed: Bools


class Times(NamedTuple):
    """By (edge, minute from `begin`), how many seconds it takes those who enter then."""

    begin: float
    seconds: np.ndarray
    free: Floats
    headway: Floats
    """By edge, the seconds between two vehicles that leave its queue."""


class Roads:
    """The edges in the file at `path`, by their `ids`, with their `free` times in seconds."""

    def __init__(self, path: Path) -> None:
        self._edges = edges = read_net(path).getEdges()
        self.ids: list[str] = [edge.getID() for edge in edges]
        self.index = {id_: position for position, id_ in enumerate(self.ids)}
        self.free = np.array([edge.getLength() / max(edge.getSpeed(), 0.1) for edge in edges])
        onward = [self.positions(to.getID() for to in edge.getOutgoing()) for edge in edges]
        self._turns = RouteTable.of(onward)

    def positions(self, ids: Iterable[str]) -> list[int]:
        """Those of the edges with these `ids`."""
        try:
            return [self.index[id_] for id_ in ids]
        except KeyError as error:
            raise InputError(f"The network has no edge {error} that a route can use.") from None

    def open_to(self, classes: Sequence[frozenset[str]]) -> tuple[Ints, Bools]:
        """Each vehicle's row in a table of the turns that all its possible `classes` may take."""
        rows = {kinds: row for row, kinds in enumerate(dict.fromkeys(classes))}
        allowed = [
            [
                all(to in edge.getAllowedOutgoing(kind) for kind in kinds)
                for edge in self._edges
                for to in edge.getOutgoing()
            ]
            for kinds in rows
        ]
        return np.array([rows[kinds] for kinds in classes]), np.array(allowed, bool)

    def times(self, edges: Ints, entries: Floats, exits: Floats) -> Times:
        """The mean times of these passages.

        In a minute without one, the queue of the minute before has had that long to clear.
        """
        begin = MINUTE * (entries.min() // MINUTE) if len(entries) else 0.0
        minutes = ((entries - begin) // MINUTE).astype(np.int64)
        shape = len(self.ids), int((exits.max(initial=begin) - begin) // MINUTE) + 2
        if shape[0] * shape[1] > _MOST_CELLS:
            raise InputError(
                f"{shape[0]:,} edges × {shape[1]:,} minutes are more than the limit of "
                f"{_MOST_CELLS:,}. Simulate a shorter time."
            )
        cells, same = np.unique(np.ravel_multi_index((edges, minutes), shape), return_inverse=True)
        table = np.full(shape, np.nan, np.float32)
        table.flat[cells] = np.bincount(same, exits - entries) / np.bincount(same)
        earlier = self.free
        for column in table.T:
            cleared = np.maximum(earlier - MINUTE, self.free)
            earlier = column[:] = np.where(np.isnan(column), cleared, column)
        queued = exits - entries - self.free[edges] > 1.5 * _QUEUED
        busy = np.unique(edges[queued] * shape[1] + ((exits[queued] - begin) // MINUTE).astype(int))
        spans, served = (
            np.bincount(of, minlength=shape[0]) for of in (busy // shape[1], edges[queued])
        )
        headway = np.minimum(MINUTE * spans / np.maximum(served, 1), _LONGEST_HEADWAY)
        return Times(begin, table, self.free, headway)

    def quickest(self, trips: Trips, times: Times, noise: float = 0.0, key: int = 0) -> RouteTable:
        """A route for each trip, or none. Each misjudges each edge by up to that part, `noise`."""
        count, size = len(trips.kind), max(_BLOCK_WORK // len(self.ids), 1)

        def search(first: int) -> tuple[Ints, Ints]:
            report_progress("Routes", first, count)
            return _search(self._turns, trips, times, noise, key, first, min(first + size, count))

        edges, lengths = map(
            np.concatenate, zip(*on_threads(search, range(0, count, size)), strict=True)
        )
        report_progress("Routes", count, count)
        return RouteTable(edges, np.r_[0, np.cumsum(lengths)], np.arange(count + 1))


@kernel
def durations(routes: RouteTable, departure: Floats, times: Times) -> Floats:
    """How long each of the `routes` takes from its vehicle's `departure`."""
    found = np.empty(len(routes.start) - 1)
    for vehicle in range(len(departure)):
        for route in range(routes.offsets[vehicle], routes.offsets[vehicle + 1]):
            now = departure[vehicle]
            for slot in range(routes.start[route], routes.start[route + 1]):
                now += _passage(times, routes.links[slot], now)
            found[route] = now - departure[vehicle]
    return found


@kernel
def knock_on(routes: RouteTable, departure: Floats, times: Times, added: Floats) -> Floats:
    """How much longer each route takes, with that many vehicles `added` ahead on each edge.

    They count for as long as the edge has a queue. One queue may fill several edges of a route.
    """
    found = np.empty(len(routes.start) - 1)
    for vehicle in range(len(departure)):
        for route in range(routes.offsets[vehicle], routes.offsets[vehicle + 1]):
            now, longer, shorter = departure[vehicle], 0.0, 0.0
            for slot in range(routes.start[route], routes.start[route + 1]):
                edge = routes.links[slot]
                passage = _passage(times, edge, now)
                now, delay = now + passage, passage - times.free[edge]
                if delay < _QUEUED:
                    added[edge] = 0.0
                else:
                    change = max(added[edge] * times.headway[edge], -delay)
                    longer, shorter = max(longer, change), min(shorter, change)
            found[route] = longer + shorter
    return found


@inlined
def _passage(times: Times, edge: int, entry: float) -> float:
    """Interpolated between the middles of the minutes."""
    last = times.seconds.shape[1] - 1
    place = min(max((entry - times.begin) / MINUTE - 0.5, 0.0), last)
    minute = min(int(place), last - 1)
    before, after = times.seconds[edge, minute], times.seconds[edge, minute + 1]
    return before + (place - minute) * (after - before)


@kernel
def _search(
    turns: RouteTable, trips: Trips, times: Times, noise: float, key: int, first: int, stop: int
) -> tuple[Ints, Ints]:
    """Dijkstra's method from edge to edge, by the time at which each is entered."""
    count, waypoints = len(turns.start) - 1, trips.waypoints
    entered, searched, before = (
        np.empty(count),
        np.zeros(count, np.int64),
        np.empty(count, np.int32),
    )
    keys, heap = np.empty(len(turns.links) + 2), np.empty(len(turns.links) + 2, np.int32)
    found, lengths = np.empty(2 * count, np.int32), np.zeros(stop - first, np.int64)
    filled = search = 0
    for vehicle in range(first, stop):
        allowed, now, begun = trips.allowed[trips.kind[vehicle]], trips.departure[vehicle], filled
        for leg in range(waypoints.start[vehicle], waypoints.start[vehicle + 1]):
            if filled + count + 1 > len(found):
                found = np.concatenate((found, found))
            end = waypoints.links[leg]
            if filled == begun:
                found[filled], filled = end, filled + 1
            source, search = found[filled - 1], search + 1
            entered[source], searched[source] = now, search
            size = heap_push(keys, heap, whole(0), now, source)
            while size and heap[0] != end:
                entry, edge = keys[0], heap[0]
                size = heap_drop_first(keys, heap, size)
                if entry > entered[edge]:
                    continue
                error = noise * (2 * uniform(hashed(key, vehicle), edge) - 1) if noise else 0.0
                exit_ = entry + (1 + error) * _passage(times, edge, entry)
                for turn in range(turns.start[edge], turns.start[edge + 1]):
                    to = turns.links[turn]
                    if allowed[turn] and (searched[to] != search or exit_ < entered[to]):
                        entered[to], searched[to], before[to] = exit_, search, edge
                        size = heap_push(keys, heap, size, exit_, to)
            if not size:
                filled = begun
                break
            now, edge, steps = entered[end], end, 0
            while edge != source:
                heap[steps], edge, steps = edge, before[edge], steps + 1
            for step in range(steps):
                found[filled + step] = heap[steps - 1 - step]
            filled += steps
        lengths[vehicle - first] = filled - begun
    return found[:filled], lengths
