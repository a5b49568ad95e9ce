"""All routes without listing them: one acyclic subgraph per origin, and a score per link."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.simd import LN2
from routelearn.routes.base import RouteSet
from routelearn.routes.bushes.arcs import Arcs, arcs_of
from routelearn.routes.bushes.flat import Layout, interleaved, joined
from routelearn.routes.bushes.layout import Rows, lay_out
from routelearn.routes.bushes.order import ABSENT, FIRST_PENALISED, INITIAL_PENALTY, TIED, Ordering
from routelearn.routes.bushes.review import Outlook
from routelearn.routes.bushes.sharing import in_parts, merged
from routelearn.routes.shortest import THREADED_WORK
from routelearn.runtime.program import zeros
from routelearn.runtime.state import Arrays, Stateful, required
from routelearn.runtime.threads import on_threads

EVERY_ROUTE = 1e300
"""A margin that leaves out nothing."""

# Each part adds into its own flows, which have to be worth clearing and summing.
_ORIGINS_PER_PART, _MOST_PARTS = 40, 64
_SHARED_WORK = 16_000_000


class Bushes(RouteSet, Stateful):
    """Every route that goes forward in its origin's order of the nodes, for `width` runs.

    The runs share a bush wherever one order suits them all. It is ready to load after `lay_out`.
    A `fixed` set is on those arcs and never changes, so it has no state to store.

    Attributes
    ----------
    halvings
        The bulk of each link's score, in units of ln 2. The scores that are loaded add to it.
    outlook
        By link, what the next `lay_out` goes by. Its scores include the `halvings`.
    penalised_arcs
        The arcs that have a penalty of their own, from the status `FIRST_PENALISED` on.
    """

    def __init__(
        self,
        game: RoutingGame,
        ordering: Ordering,
        description: str = "route-free",
        width: int = 1,
        by_pair: bool = False,
        fixed: Arcs | None = None,
    ) -> None:
        self.game, self.arcs, self._description = game, fixed or arcs_of(game), description
        self._fixed, self.penalised_arcs = fixed is not None, np.zeros(0, np.int32)
        origins, links = len(ordering.order), game.network.links
        lanes = np.full(origins, 2**width - 1)
        self.rows = Rows(np.arange(origins), lanes, ordering.order.copy())
        self.status = ordering.status.copy()
        self.halvings = zeros(links, width)
        self.outlook = Outlook(
            zeros(links, width),
            zeros(links, width),
            np.full(width, EVERY_ROUTE),
            np.zeros(width),
            LN2 * np.array([0.0, INITIAL_PENALTY, INITIAL_PENALTY]),
        )
        self.layouts: list[Layout] = []
        self.version = 0
        """It counts the layouts."""
        self.depth = 0
        """The most arcs that any route has."""
        self.divides = width > 1
        """Whether runs that need another order get a row of their own."""
        self.shares = bool(self.status.size) and not (by_pair or self._fixed)
        """Whether to seek the pieces that origins share, which pays near the ties."""
        self._sink = np.zeros(len(game.demand) * by_pair, np.uint32)
        # The parts ignore the thread count, and so do their sums.
        most = min(origins // (_ORIGINS_PER_PART * min(width, 2)), game.work // THREADED_WORK)
        count = _parts(most)
        self._cuts = np.arange(count + 1) * origins // count
        self._further: list[list[Rows]] = [[] for _ in range(count)]
        """By part, the rows of runs that have left their origin's first. They are never stored."""

    @property
    def description(self) -> str:
        return self._description

    @property
    def size(self) -> int:
        return len(self.halvings)

    @property
    def by_pair(self) -> bool:
        """Whether bridges are kept, so that there are figures per pair."""
        return len(self._sink) > 0

    def costs(self, link_cost: Floats) -> Floats:
        return link_cost

    def anchor(self, scores: Floats) -> None:
        """Move the bulk of `scores` into the halvings, in place, so that both stay precise."""
        whole = np.rint(scores / LN2)
        self.halvings += whole
        scores -= whole * LN2

    def absolute(self, scores: Floats) -> Floats:
        """What `scores` stand for, with the halvings."""
        return self.halvings * LN2 + scores

    def move_to(self, game: RoutingGame) -> None:
        """Serve that `game`: the same links and pairs, with other closures, costs and trips."""
        pairs = self.arcs.pairs._replace(volume=game.demand.volume)
        self.game, self.arcs = game, self.arcs._replace(pairs=pairs)

    def penalties(self) -> Floats:
        """By (origin, link), what is added to the link's score."""
        table = np.full((len(self.status), self.size + 1), np.inf)
        for row, status in zip(table, self.status, strict=True):
            np.minimum.at(row, self.arcs.link, self.outlook.penalties[status])
        return np.where(np.isinf(table), LN2 * INITIAL_PENALTY, table)[:, :-1]

    def set_penalties(self, penalties: Floats, absent: Bools) -> None:
        """By (origin, link). No review lets in a link that is `absent`."""
        penalties, absent = (self.arcs.of_links(table.T).T for table in (penalties, absent))
        individual = (penalties != 0) & ~absent
        self.status = np.where(absent, ABSENT, TIED).astype(np.int32, order="C")
        self.status[individual] = FIRST_PENALISED + np.arange(np.count_nonzero(individual))
        self.penalised_arcs = np.nonzero(individual)[1].astype(np.int32)
        by_status = np.r_[0.0, LN2 * INITIAL_PENALTY, np.inf, penalties[individual]]
        self.outlook = self.outlook._replace(penalties=by_status)

    def lay_out(self, passes: int = 0) -> "Bushes":
        """Improve the order up to that many times, and lay out the bushes for the `outlook`."""
        scores, drift, *rest = self.outlook
        scores = scores + np.where(self.game.network.blocked, np.inf, 0.0)[:, None]
        outlook = Outlook(self.arcs.of_links(scores), self.arcs.of_links(drift), *rest)
        self.layouts = []  # The old bushes and the new need not fit in memory together.
        parts = on_threads(partial(self._part, outlook, passes), range(len(self._further)))
        self.layouts, self.depth = [layout for layout, _ in parts], max(depth for _, depth in parts)
        if self.shares:
            count = _parts(self.game.work // _SHARED_WORK)
            self.layouts = in_parts(merged(self.layouts), self.arcs.graph.tail, count)
        self.version += 1
        return self

    def parts(self) -> Mapping[str, np.ndarray]:
        arrays = {
            "status": self.status,
            "halvings": self.halvings,
            "penalised_arcs": self.penalised_arcs,
        }
        return {} if self._fixed else self.rows._asdict() | self.outlook._asdict() | arrays

    def restore(self, arrays: Arrays) -> None:
        if self._fixed:
            return
        self.rows = Rows(*(np.empty_like(required(arrays, name)) for name in Rows._fields))
        self.status, self.penalised_arcs, penalties = (
            np.empty_like(required(arrays, name))
            for name in ("status", "penalised_arcs", "penalties")
        )
        self.outlook = self.outlook._replace(penalties=penalties)
        super().restore(arrays)
        self.lay_out()

    def _part(self, outlook: Outlook, passes: int, part: int) -> tuple[Layout, int]:
        """That part's layout, and its longest route. Runs that a row fails get one of their own."""
        span, further = slice(*self._cuts[part : part + 2]), self._further[part]
        waiting = [(more, np.arange(len(more.origin))) for more in further]
        waiting.append((Rows(*(row[span] for row in self.rows)), np.arange(span.stop - span.start)))
        pieces, depth = [], 0
        while waiting:
            rows, chosen = waiting.pop()
            arguments = self.status, outlook, passes, self.divides, self._sink
            piece, failed, longest = lay_out(self.arcs, rows, chosen, *arguments)
            pieces.append(piece)
            depth, chosen, failed = max(depth, longest), chosen[failed > 0], failed[failed > 0]
            if len(chosen):
                leaving = np.where(failed == rows.lanes[chosen], failed & -failed, failed)
                rows.lanes[chosen] -= leaving
                further.append(Rows(rows.origin[chosen], leaving, rows.order[chosen]))
                waiting += [(further[-1], np.arange(len(chosen))), (rows, chosen)]
        layout = joined(pieces)
        return merged([layout]) if self.shares else interleaved(layout), depth


def _parts(most: int) -> int:
    return 2 ** int(np.log2(np.clip(most, 1, _MOST_PARTS)))
