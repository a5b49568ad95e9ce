"""All routes without listing them: one acyclic subgraph per origin, and a score per link."""

from collections.abc import Mapping

import numpy as np

from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.krylov import dot
from routelearn.routes.base import Loading, RouteSet
from routelearn.routes.bushes.bush import Bushes, joined, lay_out
from routelearn.routes.bushes.dial import LN2
from routelearn.routes.bushes.loader import Loader, even_spans, on_threads
from routelearn.routes.bushes.order import component_ranks, holding_margin, reorder
from routelearn.routes.shortest import THREADED_WORK, shortest_costs

EVERY_ROUTE = 1e300
"""A margin that leaves out nothing."""

# A route this far behind weighs 2e-22, which no sum of float64 can see.
_INVISIBLE = 50.0
_MOST_DAYS_BETWEEN_ORDERS = 256
# The order changes fastest early on. Where it has this few entries, it is followed closely then.
_CHEAP_ORDER, _EARLY_DAYS = 20_000, 128


class RouteFree(RouteSet):
    """Every route that goes forward in its origin's order of the nodes.

    It is ready to load once `anchored` or `keep_up` has been given scores.

    Parameters
    ----------
    order
        The order to begin with (see `routelearn.routes.bushes.order`).
    adapts
        Whether the order follows the distances under the scores. With memory loss it must not.
    settled
        Whether the first scores are those of a long run, so that the order changes only slowly.
    by_pair
        Whether regret is wanted per pair, which is slower, or only as a mean.
    """

    _loader: Loader
    holds_equilibrium = True
    changing = ("_order", "_halvings", "_anchor", "_margin", "_day", "_due", "_entry_cost")

    def __init__(
        self,
        game: RoutingGame,
        order: Ints,
        *,
        adapts: bool = True,
        settled: bool = False,
        by_pair: bool = False,
    ) -> None:
        self.game = game
        self.description = "route-free" if adapts else "route-free, on fixed subgraphs"
        self._adapts, self._by_pair, self._running = adapts, by_pair, False
        self._order = order.copy() if adapts else order
        # The bulk of each score, in units of ln 2. Whole numbers add up without rounding.
        self._halvings = np.zeros(game.network.links)
        self._anchor = np.zeros(game.network.links)
        self._margin = EVERY_ROUTE
        self._day = self._due = 2 * _MOST_DAYS_BETWEEN_ORDERS if settled else 0
        self._entry_cost = np.zeros(len(game.demand) if by_pair else 1)

    @property
    def bushes(self) -> Bushes:
        """The routes in play."""
        return self._loader.bushes

    @property
    def size(self) -> int:
        return len(self._anchor)

    def costs(self, link_cost: Floats) -> Floats:
        return link_cost

    def logit(self, scores: Floats, direction: Floats | None = None) -> Loading:
        return self._loader.load(scores, direction)

    def changes(self, directions: Floats) -> Floats:
        """For the latest loading, the derivative of the link flows along each column."""
        return self._loader.changes(directions)

    def cheapest(self, link_cost: Floats) -> Floats:
        return shortest_costs(self.game, link_cost)

    def mean_and_spread(self, loading: Loading, link_cost: Floats) -> tuple[Floats, Floats]:
        if self._by_pair:
            mean, lowest, highest = self._loader.summarise(link_cost)[:, self._sinks]
            return mean, highest - lowest
        spent = dot(loading.flow, link_cost) / self.game.demand.total
        return np.array([spent]), np.array([self._dearest_route(link_cost)])

    def head_start(self, first: Loading, scores: Floats, losses: Floats, best: Floats) -> Floats:
        # Hedge's proof telescopes -ln Σ weight, so each change of the set adds its jump in that.
        absolute = self.absolute(scores)
        least = self._per_pair(self._loader.summarise(absolute)[1], absolute)
        return self._entry_cost + least - best + 1e-14 * np.abs(least)

    def anchored(self, scores: Floats, margin: float) -> Floats:
        self._halvings = np.rint(scores / LN2)
        self._anchor, self._margin = scores - self._halvings * LN2, margin
        self._lay_out()
        return self._anchor.copy()

    def absolute(self, scores: Floats) -> Floats:
        return self._halvings * LN2 + scores

    def keep_up(self, state: Floats, link_cost: Floats, rate: float) -> None:
        scores, running = state[0], self._running
        self._day += 1
        if running and not (self._adapts and self._is_stale(scores)):
            return
        if running:
            self._entry_cost += self._soft_minimum(scores)
        eager = self._order.size <= _CHEAP_ORDER and self._day < _EARLY_DAYS
        if self._adapts:
            days = 1 + self._day // 32 if eager else max(self._day // 2, 4)
            days = min(days, _MOST_DAYS_BETWEEN_ORDERS)
            self._due = self._day + days
            self._margin = _INVISIBLE + 2 * days * rate * self._dearest_route(link_cost)
            whole = np.rint(scores / LN2)
            self._halvings = self._halvings + whole
            scores -= whole * LN2
            self._anchor = scores.copy()
        self._lay_out(passes=running * (3 if eager else 1))
        self._entry_cost -= self._soft_minimum(scores)

    def snapshot(self, prefix: str = "") -> dict[str, np.ndarray]:
        own = {"weighed_at": self._loader.weighed_at, "worn": np.array(self._loader.worn)}
        return super().snapshot(prefix) | {prefix + name: array for name, array in own.items()}

    def restore(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        super().restore(arrays, prefix)
        self._lay_out()
        self._loader.weigh(arrays[prefix + "weighed_at"])
        self._loader.worn = bool(arrays[prefix + "worn"])

    def _is_stale(self, scores: Floats) -> bool:
        """Whether it is time to reorder, or a route that was left out might have caught up."""
        moved = scores - self._anchor
        closed = self._dearest_route(np.abs(moved))
        if moved.min() < 0:
            closed -= moved[moved < 0].sum()
        return self._day >= self._due or closed > self._margin - _INVISIBLE

    def _dearest_route(self, link_cost: Floats) -> float:
        """An upper bound on the cost of any route in the bushes."""
        # Before there are bushes this only sizes the first margin, so a guess does.
        depth = self.bushes.depth if self._running else min(self.size, 2 + int(self.size**0.5))
        return float(np.partition(link_cost, -depth)[-depth:].sum())

    def _lay_out(self, passes: int = 0) -> None:
        """Improve the order that many times, and lay out the bushes afresh."""
        graph, pairs, scores = (
            self.game.network.graph,
            self.game.demand.pairs,
            self.absolute(self._anchor),
        )
        spans = even_spans(np.arange(len(self._order) + 1) * self.size, 2 * THREADED_WORK)
        rank, held = component_ranks(self.game), holding_margin(scores) if passes else 0.0
        parts = {}

        def lay(n: int) -> None:
            for _ in range(passes):
                reorder(graph, rank, scores, held, self._order[slice(*spans[n])])
            parts[n] = lay_out(
                graph, pairs, self._order, scores, self._margin, not self._by_pair, *spans[n]
            )

        if self._running:
            del self._loader  # The old bushes and the new need not fit in memory together.
        on_threads(lay, len(spans))
        bushes = joined([parts.pop(n) for n in range(len(spans))])
        self._loader, self._running = Loader(bushes, self._halvings), True
        if self._by_pair:
            self._sinks = (
                np.repeat(bushes.node_start[:-1], np.diff(bushes.pair_start)) + bushes.sink
            )

    def _soft_minimum(self, scores: Floats) -> Floats:
        return self._per_pair(self._loader.weigh(scores), self.absolute(scores))

    def _per_pair(self, by_node: Floats, link_values: Floats) -> Floats:
        """From sums of `link_values` up to each node to a value per pair, or the mean per trip."""
        if self._by_pair:
            return by_node[self._sinks]
        total = dot(by_node, self.bushes.volume) + dot(self.bushes.fixed_flow, link_values)
        return np.array([total / self.game.demand.total])
