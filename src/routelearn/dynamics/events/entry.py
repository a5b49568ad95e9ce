"""The rule of entry: which links an origin's travellers take up after an event, and when.

A start at rest leaves the links that are dearer there unused, and learning alone would take weeks
to find them. So from the first event that moves traffic, those links wait, and:

- trips that lose all their routes take the detour that is cheapest at the costs they are used to;
- while some cheapest route has a waiting link, any waiting link enters after a day on which it was
  on a cheaper way to its head than the one in use. It is as if it had had 1% of that way's weight
  on that day, but it gets no more than that way;
- no origin's links may form a cycle. A link waits on while it would close one with links that
  carry over 0.1%, and otherwise those wait in its place.

The rule goes by (origin, link), so listed routes and bushes follow it alike. A link's score for an
origin is its score for all, plus that origin's penalty.
"""

import math
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.rule import NEWCOMER_SHARE
from routelearn.game.demand import Pairs
from routelearn.game.game import RoutingGame
from routelearn.game.network import Graph
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.routes.bushes.order import INITIAL_PENALTY
from routelearn.routes.shortest import in_blocks, known_orders, trees_from
from routelearn.routes.ways import best_ways, links_towards, lower_labels, order_by_score

UNUSED_LAG = 16.0
"""A way whose score is further behind the best has a weight below 1e-7, and is not in use."""

UNUSED_SHARE = 2.0**-INITIAL_PENALTY
"""The share of a waiting route, under a rule that has no way to keep it out."""

_ENTRY_LAG = -math.log(NEWCOMER_SHARE)
# A link with a weight below 0.1% does not count as the way that the traffic takes.
_SLIGHT_LAG = -math.log(1e-3)
# A detour is as far behind the closed way as a dear route at rest, so all go back when it reopens.
_DETOUR_LAG = INITIAL_PENALTY * math.log(2)
# To enter, a link must save this part of the cost of the way to its head.
_LEAST_SAVING = 1e-4
# Detours whose costs differ by less than this part share the displaced trips.
_TIED = 1e-6


class EntryState(NamedTuple):
    """By (origin, link)."""

    penalty: Floats
    """It is infinite for a link that no route of that origin has."""
    waiting: Bools
    usual: Floats
    """The penalty of a link that was in use at the first event, and infinite for the others."""


def first_entry_state(
    game: RoutingGame, scores: Floats, penalty: Floats, in_use: Bools
) -> EntryState:
    """Only those links do not wait that are `in_use`, and on a route that has some weight."""
    graph, usual = game.network.graph, np.full(penalty.shape, np.inf)
    for row, origin in enumerate(game.demand.pairs.origins):
        score, destinations = scores + penalty[row], _destinations(game, row)
        near = in_use[row] & ~_far_behind(graph, origin, score, in_use[row])
        used = links_towards(graph, origin, near, destinations, np.zeros_like(destinations))
        usual[row, used] = penalty[row, used]
    return EntryState(penalty, np.isinf(usual), usual)


def displace(
    game: RoutingGame,
    entry_state: EntryState,
    scores: Floats,
    usual_cost: Floats,
    closed_before: Bools,
    closed: Bools,
) -> None:
    """Bring the `entry_state` up to date on the day of an event. `game` has all links open."""
    graph = game.network.graph
    for row, origin in enumerate(game.demand.pairs.origins):
        penalty, waiting, usual = (table[row] for table in entry_state)
        is_usual, usable = np.isfinite(usual), np.isfinite(penalty) & ~closed
        # What entered after an earlier event must enter again, once it is given up or closed.
        given_up = _far_behind(graph, origin, scores + penalty, ~waiting & ~closed_before)
        waiting |= (given_up | closed) & ~is_usual
        # Beyond a link that has reopened, all is as it was before the closure.
        reached = np.isfinite(best_ways(graph, origin, usual_cost, is_usual & ~closed)[0])
        restored = is_usual & reached[graph.tail]
        penalty[restored], waiting[restored] = usual[restored], False

        least = best_ways(graph, origin, scores + penalty, ~waiting & ~closed)[0]
        connected, level = np.isfinite(least), _levels(graph, origin, scores + usual, least)
        distance = best_ways(graph, origin, usual_cost, usable)[0]
        start, end = distance[graph.tail], distance[graph.head]
        cheapest = usable & np.isfinite(start) & (start + usual_cost <= end * (1 + _TIED))
        stranded = _destinations(game, row) & ~connected
        detour = links_towards(graph, origin, cheapest, stranded, connected)
        placed = level[graph.head] - level[graph.tail] - scores
        penalty[detour] = np.where(is_usual & ~connected[graph.tail], usual, placed)[detour]
        waiting[:] = (waiting | ~connected[graph.tail]) & ~detour
        waiting |= _closing_cycles(game, origin, scores + penalty, ~waiting & ~closed)


def let_in(
    game: RoutingGame,
    entry_state: EntryState,
    scores: Floats,
    cost: Floats,
    rate: float,
    closed: Bools,
) -> list[int]:
    """Let in the links that were on a cheaper way at this `cost`. Returns the rows that change."""
    graph, changed = game.network.graph, []
    for row in _origins_with_waiting_links(
        game, entry_state.waiting, np.where(closed, np.inf, cost)
    ):
        origin = game.demand.pairs.origins[row]
        penalty, waiting = entry_state.penalty[row], entry_state.waiting[row]
        score, in_play = scores + penalty, (~waiting & ~closed, _destinations(game, row))
        least, saving, leading = _cheaper(graph, origin, score, waiting, *in_play, cost, closed)
        if not (entering := saving > 0).any():
            continue
        level = _levels(graph, origin, scores + entry_state.usual[row], least)
        lag = entering * np.maximum(_ENTRY_LAG - rate * saving, 0.0)
        placed = level[graph.head] - level[graph.tail] - scores + lag
        placed = np.where(waiting, placed, np.minimum(placed, penalty))
        tried = np.where(entering | leading, placed + entering * (_SLIGHT_LAG - lag), penalty)
        usable = (~waiting & ~closed) | entering | leading
        backward = _closing_cycles(game, origin, scores + tried, usable)
        entering &= ~backward
        # The way to a link that has to wait on would lead nowhere.
        tails = np.isin(np.arange(len(least)), graph.tail[entering])
        new = entering | links_towards(graph, origin, leading, tails, np.zeros_like(tails))
        if new.any():
            penalty[new], waiting[new] = placed[new], False
            changed.append(row)
            waiting |= backward
    return changed


def _origins_with_waiting_links(game: RoutingGame, waiting: Bools, cost: Floats) -> list[int]:
    """The origins that have a waiting link on the cheapest route to some destination."""
    graph, pairs, known = game.network.graph, game.demand.pairs, known_orders.get(game)
    wanting = np.zeros(len(pairs.origins), bool)

    def search(rows: slice) -> None:
        order = None if known is None else known[rows]
        via = trees_from(graph, cost, pairs.origins[rows], order).via
        _find_waiting(graph.tail, pairs, rows.start, via, waiting, wanting)

    in_blocks(search, len(wanting))
    return np.flatnonzero(wanting).tolist()


@kernel
def _find_waiting(
    tail: Ints, pairs: Pairs, first_row: int, via: Ints, waiting: Bools, found: Bools
) -> None:
    """Walk back from the destinations along each tree in `via`, which is used up by that."""
    for index in range(len(via)):
        row = first_row + index
        for pair in range(pairs.start[row], pairs.start[row + 1]):
            node = pairs.destination[pair]
            while via[index, node] >= 0:
                link = via[index, node]
                found[row] |= waiting[row, link]
                via[index, node], node = -1, tail[link]


def _destinations(game: RoutingGame, row: int) -> Bools:
    pairs, found = game.demand.pairs, np.zeros(game.network.nodes, bool)
    found[pairs.destination[pairs.start[row] : pairs.start[row + 1]]] = True
    return found


def _far_behind(graph: Graph, origin: int, score: Floats, usable: Bools) -> Bools:
    """The `usable` links whose best way is far behind the best way to their head."""
    least = best_ways(graph, origin, score, usable)[0]
    return usable & (least[graph.tail] + score > least[graph.head] + UNUSED_LAG)


def _closing_cycles(game: RoutingGame, origin: int, score: Floats, usable: Bools) -> Bools:
    """The `usable` links of least weight, without which the others form no cycle that costs."""
    graph, order = game.network.graph, np.arange(game.network.nodes, dtype=np.int32)
    order_by_score(graph, origin, np.where(usable, score, np.inf), order)
    position, reached = np.argsort(order), np.isfinite(best_ways(graph, origin, score, usable)[0])
    backward = (position[graph.tail] > position[graph.head]) & reached[graph.tail]
    return usable & backward & ((game.costs.free > 0) | game.costs.rises)


def _levels(graph: Graph, origin: int, usual_score: Floats, least: Floats) -> Floats:
    """The score of the way to each node: the `least` in use, or else that which a new way gets."""
    were_all_open = best_ways(graph, origin, usual_score, np.isfinite(usual_score))[0]
    behind_closed = np.where(np.isfinite(were_all_open), were_all_open + _DETOUR_LAG, 0.0)
    return np.where(np.isfinite(least), least, behind_closed)


@kernel
def _cheaper(
    graph: Graph,
    origin: int,
    score: Floats,
    waiting: Bools,
    usable: Bools,
    destinations: Bools,
    cost: Floats,
    closed: Bools,
) -> tuple[Floats, Floats, Bools]:
    """Find the ways with a waiting link that reach a node in use more cheaply than its traffic.

    Returns each node's least score, what the last link of such a way saves, and its other links.
    """
    links, (least, via) = len(score), best_ways(graph, origin, score, usable)
    best, price = np.zeros(links, np.bool_), np.full(links, np.inf)
    for link in range(links):
        lag = least[graph.tail[link]] + score[link] - least[graph.head[link]]
        best[link], usable[link] = via[graph.head[link]] == link, usable[link] and lag < _SLIGHT_LAG
        if not closed[link] and score[link] < np.inf:
            price[link] = cost[link]
    paid, in_use = best_ways(graph, origin, price, best)[0], np.zeros(len(least), np.bool_)
    used = links_towards(graph, origin, usable, destinations, in_use)
    for link in range(links):
        if used[link]:
            in_use[graph.tail[link]] = in_use[graph.head[link]] = True
    for node in range(len(paid)):
        paid[node] = paid[node] if in_use[node] else np.inf
    via = lower_labels(graph, origin, price, paid, in_use)
    saving, leading = np.zeros(links), np.zeros(links, np.bool_)
    for link in range(links):
        tail, head = graph.tail[link], graph.head[link]
        saved = paid[head] - paid[tail] - price[link]
        passable = graph.through[tail] or tail == origin
        if not (in_use[head] and passable and saved > _LEAST_SAVING * paid[head]):
            continue
        node, waits = tail, waiting[link]
        while via[node] >= 0:
            node, waits = graph.tail[via[node]], waits or waiting[via[node]]
        saving[link], node = saved * waits, tail
        while waits and via[node] >= 0:
            leading[via[node]], node = True, graph.tail[via[node]]
    return least, saving, leading
