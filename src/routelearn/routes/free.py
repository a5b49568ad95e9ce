"""All routes without listing them: one acyclic subgraph per origin, and a score per link."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.numerics.threads import split_over_threads
from routelearn.routes.base import Loading, RouteSet
from routelearn.routes.bush import Bushes, joined, lay_out
from routelearn.routes.logit import (
    LN2,
    Weights,
    link_weights,
    load,
    load_changes,
    load_with_change,
    summarise,
)
from routelearn.routes.order import component_ranks, holding_margin, reorder
from routelearn.routes.shortest import THREADED_WORK, shortest_costs

EVERY_ROUTE = 1e300
"""A margin that leaves out nothing."""

# A route this far behind weighs 2e-22, which no sum of float64 can see.
_INVISIBLE = 50.0
_MOST_DAYS = 128
_CHEAP_ORDER = 20_000
_MOST_SPANS = 64


class RouteFree(RouteSet):
    """Every route that goes forward in its origin's order of the nodes.

    Parameters
    ----------
    order
        The order to begin with (see `routelearn.routes.order`).
    adapts
        Whether the order follows the distances under the scores. With memory loss it must not.
    settled
        Whether the first scores are those of a long run, so that the order changes only slowly.
    by_pair
        Whether regret is wanted per pair, which is slower, or only as a mean.
    """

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
        self._adapts, self._by_pair = adapts, by_pair
        self._order = order.copy() if adapts else order
        # The bulk of each score, in units of ln 2. Whole numbers add up without rounding.
        self._halvings = np.zeros(game.network.links)
        self._anchor = np.zeros(game.network.links)
        self._margin = EVERY_ROUTE
        self._day = self._due = 2 * _MOST_DAYS if settled else 0
        self._entry_cost = np.zeros(len(game.demand) if by_pair else 1)
        self._laid_out: Bushes | None = None

    @property
    def bushes(self) -> Bushes:
        """The routes in play, once `anchored` or `keep_up` has been given scores."""
        assert self._laid_out is not None
        return self._laid_out

    @property
    def size(self) -> int:
        return self.game.network.links

    def costs(self, link_cost: Floats) -> Floats:
        return link_cost

    def logit(self, scores: Floats, direction: Floats | None = None) -> Loading:
        weights = self._weights = link_weights(self._halvings, scores)
        bushes, spans = self.bushes, self._spans
        flow = np.zeros((len(spans), self.size))
        flow[0] = bushes.fixed_flow
        if direction is None:
            _on_threads(lambda n: load(bushes, weights, *spans[n], flow[n]), len(spans))
            return Loading(_added(flow))
        change = np.zeros_like(flow)
        _on_threads(
            lambda n: load_with_change(bushes, weights, direction, *spans[n], flow[n], change[n]),
            len(spans),
        )
        return Loading(_added(flow), _added(change))

    def changes(self, scores: Floats, directions: Floats) -> Floats:
        """The derivative of the link flows along each column of `directions`."""
        return load_changes(self.bushes, link_weights(self._halvings, scores), directions)

    def cheapest(self, link_cost: Floats) -> Floats:
        return shortest_costs(self.game, link_cost)

    def mean_and_spread(self, loading: Loading, link_cost: Floats) -> tuple[Floats, Floats]:
        if self._by_pair:
            _, mean, lowest, highest = self._summary(self._weights, link_cost)
            return mean, highest - lowest
        spent = np.sum(loading.flow * link_cost, keepdims=True)
        return spent / self.game.demand.total, np.array([self._dearest_route(link_cost)])

    def head_start(self, first: Loading, scores: Floats, losses: Floats, best: Floats) -> Floats:
        # Hedge's proof telescopes -ln Σ weight, so each change of the set adds its jump in that.
        least = self._soft_and_hard_minimum(scores)[1]
        return self._entry_cost + least - best + 1e-14 * np.abs(least)

    def anchored(self, scores: Floats, margin: float) -> Floats:
        self._halvings = np.rint(scores / LN2)
        self._anchor, self._margin = scores - self._halvings * LN2, margin
        self._lay_out()
        return self._anchor.copy()

    def absolute(self, scores: Floats) -> Floats:
        return self._halvings * LN2 + scores

    def keep_up(self, state: Floats, link_cost: Floats, rate: float) -> None:
        scores = state[0]
        self._day += 1
        running = self._laid_out is not None
        if running and not (self._adapts and self._is_stale(scores)):
            return
        if running:
            self._entry_cost += self._soft_and_hard_minimum(scores)[0]
        # The order changes fastest early on. Where it is cheap, follow it closely then.
        eager = self._order.size <= _CHEAP_ORDER and self._day < _MOST_DAYS
        if self._adapts:
            days = 1 + self._day // 32 if eager else min(max(self._day // 2, 4), _MOST_DAYS)
            self._due = self._day + days
            self._margin = _INVISIBLE + 2 * days * rate * self._dearest_route(link_cost)
            whole = np.rint(scores / LN2)
            self._halvings = self._halvings + whole
            scores -= whole * LN2
            self._anchor = scores.copy()
        self._lay_out(passes=(3 if eager else 1) if running else 0)
        self._entry_cost -= self._soft_and_hard_minimum(scores)[0]

    def restore(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        super().restore(arrays, prefix)
        self._lay_out()

    def _is_stale(self, scores: Floats) -> bool:
        """Whether it is time to reorder, or a route that was left out might have caught up."""
        moved = scores - self._anchor
        closed = self._dearest_route(np.abs(moved)) - np.minimum(moved, 0).sum()
        return self._day >= self._due or closed > self._margin - _INVISIBLE

    def _dearest_route(self, link_cost: Floats) -> float:
        """An upper bound on the cost of any route in the bushes."""
        # Before there are bushes this only sizes the first margin, so a guess does.
        depth = self.bushes.depth if self._laid_out else min(self.size, 2 + int(self.size**0.5))
        return float(np.partition(link_cost, -depth)[-depth:].sum())

    def _lay_out(self, passes: int = 0) -> None:
        """Improve the order that many times, and lay out the bushes afresh."""
        graph, rank = self.game.network.graph, component_ranks(self.game)
        scores = self.absolute(self._anchor)
        inputs, held = (graph, self.game.demand.pairs, self._order, scores), holding_margin(scores)
        spans = _even_spans(np.arange(len(self._order) + 1) * self.size, 2 * THREADED_WORK)
        parts = {}

        def lay(n: int) -> None:
            for _ in range(passes):
                _reorder(graph, rank, scores, held, self._order, *spans[n])
            parts[n] = lay_out(*inputs, self._margin, not self._by_pair, *spans[n])

        self._laid_out = None
        _on_threads(lay, len(spans))
        self._laid_out = joined([parts[n] for n in range(len(spans))])
        # Each span adds into its own row of flows, which has to be worth clearing and summing.
        self._spans = _even_spans(self.bushes.entry_start, THREADED_WORK + 8 * self.size)

    def _soft_and_hard_minimum(self, scores: Floats) -> tuple[Floats, Floats]:
        weights = link_weights(self._halvings, scores)
        soft, _, hard, _ = self._summary(weights, self.absolute(scores))
        return soft, hard

    def _summary(self, weights: Weights, link_cost: Floats) -> Floats:
        """`summarise` with a column per pair, or one column for the mean over trips."""
        bushes = self.bushes
        by_node = summarise(bushes, weights, link_cost)
        if self._by_pair:
            first_node = np.repeat(bushes.node_start[:-1], np.diff(bushes.pair_start))
            return by_node[:, first_node + bushes.sink]
        spent = np.einsum("rn,n->r", by_node, bushes.volume) + np.sum(bushes.fixed_flow * link_cost)
        return spent[:, None] / self.game.demand.total


def _even_spans(work_before: Ints, least_work: int) -> list[tuple[int, int]]:
    """Ranges of origins with equal work. They ignore the thread count, and so do the sums."""
    count = 1
    while 2 * count <= min(_MOST_SPANS, work_before[-1] // least_work):
        count *= 2
    cuts = np.searchsorted(work_before, np.arange(count) * work_before[-1] // count)
    return list(pairwise(np.unique(np.r_[cuts, len(work_before) - 1]).tolist()))


def _on_threads(work: Callable[[int], object], count: int) -> None:
    split_over_threads(lambda first, stop: [work(n) for n in range(first, stop)], count)


def _added(by_span: Floats) -> Floats:
    total = by_span[0] if len(by_span) == 1 else by_span.sum(axis=0)
    if not np.isfinite(total.sum()):
        raise InputError(
            "The route weights overflow: a pair has over 1e300 routes in use, or rate × cost "
            "exceeds that. Use a lower rate, or list the routes (--routes shortest:K)."
        )
    return total


@kernel
def _reorder(
    graph: Graph, rank: Ints, scores: Floats, held: float, order: Ints, first: int, stop: int
) -> None:
    for origin in range(first, stop):
        reorder(graph, rank, scores, held, order[origin])
