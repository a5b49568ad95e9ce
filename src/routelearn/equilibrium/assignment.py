"""The rounds of the equilibrium solver: shortest trees, then shifts of flow onto them."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from routelearn.equilibrium.gap import gap_of
from routelearn.equilibrium.joint_step import joint_step
from routelearn.equilibrium.origin_flows import OriginFlows, Splits
from routelearn.equilibrium.segments import PAIRS, SKIPPED, USERS, Loads, SegmentPairs
from routelearn.equilibrium.tapas import (
    OriginSearch,
    Travellers,
    balance,
    find_origins,
    shift_detours,
)
from routelearn.game.delay import CostTable, evaluate
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.fixed_point import Mixer
from routelearn.numerics.krylov import dot
from routelearn.routes.shortest import THREADED_WORK
from routelearn.runtime.progress import report_progress
from routelearn.runtime.steps import Packed
from routelearn.runtime.threads import split_over_threads

EPSILON = float(np.finfo(float).eps)
"""The gap is a difference of rounded sums, so a smaller one could not be vouched for."""

_ROUNDS_TO_HALVE_THE_GAP, _ROUNDS_TO_LEAN = 40, 4
# Below this part of all cost, the links that can be avoided are held to the gap on their own.
_AVOIDABLE = 1e-3
_MOST_POLISHING_ROUNDS = 20
# Origins go in blocks, each with trees for the costs that the blocks before it have left.
_MOST_BLOCKS, _LEAST_BLOCK_WORK = 8, 60_000
# The gap is measured, not estimated, once it is expected within this factor of the target.
_WITHIN_REACH = 100.0
# Below these gaps the pairs of segments are worth a joint step, and worth keeping.
_JOINT_BELOW, _KEPT_BELOW = 1e-2, 1e-3
# A cycle is some sweeps over the busy pairs and a joint step. Few pairs get more sweeps, since the
# step has a fixed cost. Now and then a cycle looks at all pairs.
_CYCLE_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 30_000, 4, 100
_CYCLES_PER_LOOK, _MOST_CYCLES = 3, 10
# Sweeps alone solve most small games in this many rounds, and then the rest is never compiled.
_PLAIN_WORK, _PLAIN_ROUNDS = 30_000, 10
# With links that delay each other: a gap that is not worth mixing for, and how long to mix.
_ROUNDING, _MIXES_TO_HALVE_THE_GAP = 1e-14, 130

Start = tuple[tuple[Splits, Ints], ...]
"""What another solve can begin from: each class's splits, and its trees' order."""


class Assignment:
    """The flows of all classes, on their way to the equilibrium.

    `class_flows` has a row per class, as of the last time that the gap was measured. Where links
    delay each other, the shifts go by separable costs that are held at the latest flows.
    """

    def __init__(self, game: RoutingGame, start: Start | None = None) -> None:
        self._game, links = game, game.network.links
        rows = self._rows = np.cumsum(
            [0, *(len(layer.demand.pairs.origins) for layer in game.layers)]
        )
        values, by_origin = np.empty((4, links)), np.zeros((rows[-1], links))
        # What a class pays on top of the shared costs is never negative, so nothing cancels.
        table = game.costs.table._replace(
            free=np.min([layer.costs.free for layer in game.layers], 0)
        )
        self._table, self._coupling, self._follows = table, game.costs.coupling, True
        self._background, self._is_altered = np.zeros(links), False
        held = CostTable(*map(np.copy, table)) if self._coupling else table
        self._loads = Loads(held, by_origin, np.zeros(links), *values[:2])
        self._evaluate = evaluate(held, self._loads.flow, values)
        self._marks = np.empty((3, game.network.nodes), np.int64)
        self._clear_pairs(1 << max(links.bit_length(), 10))
        self._avoidable, self._caution, self._rounds = np.zeros(links, bool), 1.0, 0
        self._classes: dict[OriginFlows, Packed[Travellers]] = {}
        for index, layer in enumerate(game.layers):
            splits, order = start[index] if start else (None, None)
            flows = OriginFlows(layer, by_origin[rows[index] : rows[index + 1]], order)
            extra = layer.costs.free - table.free
            self._classes[flows] = Packed(
                Travellers(layer.network.graph, flows.trees.via, extra, rows[index])
            )
            if splits:
                flows.load(flows.origins, self._loads.flow, splits)
        for flows, origins in self._blocks():
            if flows.has_left(origins):
                self._price()
                self._search(flows, origins)
                flows.load(origins, self._loads.flow)
        # Roughly what the classes pay on top of the shared costs: it only sets a scale.
        extras = ((flows, travellers.value.extra) for flows, travellers in self._classes.items())
        self._spent_extra = sum(dot(flows.by_origin.sum(0), e) for flows, e in extras if e.any())

    def solve(self, target: float) -> float:
        """Go on until the relative gap is below `target` or stops falling, and return it."""
        gap = self._descend(target)
        is_short = gap > max(target, _ROUNDING) and not self._game.costs.separable
        return self._mix(gap, target) if is_short else gap

    def _mix(self, gap: float, target: float) -> float:
        """Where costs that follow the flows overshoot or circle, hold them at mixed guesses.

        They are made as steep as all flows together make them, so that the next guess is near.
        """
        assert self._coupling
        stiffness = self._coupling.stiffness(len(self._background))
        mixer, guess, best, stalled = Mixer(), self.class_flows.sum(axis=0), math.inf, 0
        while gap > target and stalled < _MIXES_TO_HALVE_THE_GAP:
            self._follows = False
            self._hold(guess, self._loads.flow - self._background, stiffness)
            self._descend(max(1e-4 * gap, _ROUNDING / 10))
            self._follows = True
            gap = self._measure()
            guess = mixer.next(guess, self.class_flows.sum(axis=0))
            best, stalled = (gap, 0) if gap < best / 2 else (best, stalled + 1)
        return gap

    def _hold(self, at: Floats, flow: Floats, stiffness: Floats | None = None) -> None:
        """Go by separable costs that are the true ones `at` those flows."""
        assert self._coupling
        table, self._background = self._coupling.held(self._table, at)
        if stiffness is not None:
            table = table._replace(scale=table.scale / stiffness)
            self._background = (at + self._background) / stiffness - at
        if table is not self._table or self._is_altered:
            self._is_altered = table is not self._table
            for held, values in zip(self._loads.table, table, strict=True):
                held[:] = values
        self._loads.flow[:] = flow + self._background

    def _price(self) -> None:
        if self._coupling and self._follows:
            flow = (self._loads.flow - self._background).clip(0)
            self._hold(flow, flow)
        self._evaluate()

    def _descend(self, target: float) -> float:
        goal, gap, before, best, stalled = max(target, EPSILON), 1.0, 1.0, math.inf, 0
        while True:
            expected = gap * min(gap / before, 1.0)
            if stalled % _ROUNDS_TO_LEAN == _ROUNDS_TO_LEAN - 1:
                # Trees that break a tie towards a steep, empty link let flow through drop by drop.
                self._shift_in_blocks(lean=gap * self._game.demand.total)
            measured = expected < _WITHIN_REACH * goal or stalled >= _ROUNDS_TO_HALVE_THE_GAP
            found = self._measure() if measured else self._shift_in_blocks()
            before, gap = gap, min(max(found, EPSILON), 1.0)
            report_progress("Equilibrium", -math.log(gap), -math.log(goal))
            if measured and gap <= goal:
                return self._polish(found, goal)
            if measured and stalled >= _ROUNDS_TO_HALVE_THE_GAP:
                return found
            best, stalled = (gap, 0) if gap < best / 2 else (best, stalled + 1)
            if measured:
                for flows in self._classes:
                    self._shift(flows, flows.origins)
            self._balance(gap, goal, self._spent(), stalled)

    def finish(self, gap: float) -> tuple[float, Start]:
        """Remove flow that goes round in circles. Returns the `gap` after that, and a start."""
        while True:
            finished = [(*flows.finish(), flows.trees.order) for flows in self._classes]
            if not any(circled for _, circled, _ in finished):
                return gap, tuple((splits, order) for splits, _, order in finished)
            gap = self._measure()

    def _polish(self, gap: float, goal: float) -> float:
        """A link that is overloaded but cannot be avoided hides the others' part in the gap."""
        for round_ in range(_MOST_POLISHING_ROUNDS):
            avoidable = dot(self._loads.flow * self._avoidable, self._loads.cost)
            if avoidable >= _AVOIDABLE * self._spent():
                break
            lost = sum(self._shift(flows, flows.origins) for flows in self._classes)
            if round_ or lost:
                self._balance(goal, goal, avoidable)
            gap = self._measure()
            if lost <= goal * avoidable and gap <= goal:
                break
        return gap

    def _blocks(self) -> Iterator[tuple[OriginFlows, range]]:
        count = min(self._loads.by_origin.size // _LEAST_BLOCK_WORK + 1, _MOST_BLOCKS)
        for block in range(count):
            for flows in self._classes:
                first, stop = (len(flows.origins) * part // count for part in (block, block + 1))
                if stop > first:
                    yield flows, range(first, stop)

    def _spent(self) -> float:
        spent = dot(self._loads.flow, self._loads.cost) + self._spent_extra
        return max(spent, sys.float_info.min)

    def _measure(self) -> float:
        """Add up the flows afresh, make all trees shortest, and return the gap."""
        self.class_flows = np.array([flows.by_origin.sum(axis=0) for flows in self._classes])
        self._loads.flow[:] = self.class_flows.sum(axis=0) + self._background
        self._price()
        spent = least = 0.0
        for flows, flow in zip(self._classes, self.class_flows, strict=True):
            spent += (flow * self._search(flows, flows.origins)).sum()
            least += (flows.layer.demand.volume * flows.trees.cheapest).sum()
        return gap_of(spent, least)

    def _search(self, flows: OriginFlows, origins: range, lean: float = 0.0) -> Floats:
        """Make these trees shortest at the flow plus `lean`, and return the class's link costs."""
        cost = self._loads.cost + self._classes[flows].value.extra
        flows.trees.update(cost + lean * self._loads.slope if lean else cost, origins)
        return cost

    def _shift_in_blocks(self, lean: float = 0.0) -> float:
        """Move flow onto fresh trees, and return an estimate of the gap before that."""
        lost = 0.0
        for block, (flows, origins) in enumerate(self._blocks()):
            if self._coupling or not block:  # Shifts keep separable costs up to date.
                self._price()
            self._search(flows, origins, lean)
            lost += self._shift(flows, origins)
        return lost / max(self._spent(), lost)

    def _shift(self, flows: OriginFlows, origins: range) -> float:
        """Move flow onto the trees, and return about how much the detours had cost."""
        lost, travellers = np.zeros(1), self._classes[flows]
        shift_detours(*self._state, travellers, self._marks, lost, origins.start, origins.stop)()
        return float(lost[0])

    def _balance(self, gap: float, goal: float, spent: float, stalled: int = 3) -> None:
        """Level the listed pairs, far below the `gap` as a part of what is `spent`."""
        loads, segments, pairs = self._loads, self._segments, self._segments.counts[PAIRS]
        listed = int(segments.cuts[2 * pairs])
        self._avoidable[segments.links[:listed]] = True
        enough = max(0.01 * gap, 0.1 * goal, EPSILON) * spent / self._game.demand.total
        sweeps = min(max(_CYCLE_WORK // (listed + 1), _FEWEST_SWEEPS), _MOST_SWEEPS)
        self._rounds += 1
        plain = loads.by_origin.size < _PLAIN_WORK and self._rounds <= _PLAIN_ROUNDS
        busy, count = np.arange(pairs), 0
        for cycle in range(_MOST_CYCLES if gap < _JOINT_BELOW else _CYCLES_PER_LOOK):
            self._price()
            if count and gap < _JOINT_BELOW and not plain:
                self._caution = joint_step(
                    *self._state, busy[:count], enough, self._caution, stalled
                )
            if look := not count or cycle % _CYCLES_PER_LOOK == 0:
                if cycle and gap < _KEPT_BELOW and not plain:
                    self._find_origins(enough)
                busy, count = np.arange(pairs), pairs
            count = balance(*self._state, busy[:count], sweeps, enough)()
            if cycle and look and not count:
                break
        if gap > _KEPT_BELOW or segments.counts[SKIPPED]:
            self._clear_pairs(len(segments.offset) * (2 if gap <= _KEPT_BELOW else 1))

    def _find_origins(self, enough: float) -> None:
        counts = self._segments.counts
        free = counts[USERS] + np.arange(2)

        def search(first: int, stop: int) -> None:
            scratch, halves = OriginSearch.among(counts[PAIRS]), 2**stop - 2**first
            find_origins(*self._state, scratch, enough, self._rows, free, halves)()

        if self._loads.by_origin.size < THREADED_WORK:
            search(0, 2)
        else:
            split_over_threads(search, 2)
        counts[USERS] = min(free.max(), len(self._segments.row) - 1)

    def _clear_pairs(self, room: int) -> None:
        self._segments = SegmentPairs.with_room(room, self._game.network.nodes)
        self._state = Packed(self._loads), Packed(self._segments)
