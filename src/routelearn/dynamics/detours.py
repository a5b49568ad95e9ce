"""Take a group's routes, and what it has learnt of them, over to a changed network.

A start at rest puts each route that is dearer there a fixed handicap behind, however much dearer
it is. So after a closure the handicaps are dealt out again, and those who are displaced begin on
the detour that is cheapest at the costs that they know.
"""

from typing import TYPE_CHECKING

import numpy as np

from routelearn.dynamics.group import Group
from routelearn.dynamics.model import Model
from routelearn.dynamics.newcomers import UNUSED, current_shares
from routelearn.dynamics.periods import with_all_pairs
from routelearn.dynamics.rest import GAP_WHEN_SHARP
from routelearn.dynamics.upkeep import Upkeep
from routelearn.equilibrium.ties import tie_tolerance
from routelearn.game.game import RoutingGame
from routelearn.game.limits import require_within_limit
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.routes.bushes.arcs import arcs_of
from routelearn.routes.bushes.order import ABSENT, DETOUR, HANDICAP, Ordering, order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.listing import FEWER_ROUTES, tree_routes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.shortest import ShortestTrees

if TYPE_CHECKING:
    from routelearn.dynamics.days import Days

# Detours whose costs differ by less than this part share the displaced trips.
_TIED = 1e-6


def rerouted_bushes(days: "Days", group: Group, model: Model) -> Bushes:
    """The group's bushes in the network of a period's `model`, not yet laid out."""
    old, game = group.routes, model.tolled.layers[group.layer]
    if group.forgets:
        ordering = model.choice_sets.efficient_order(group.layer)
    elif _same_arcs(old, game):
        ordering = Ordering(old.rows.order, old.status)
    elif old.status.size:
        ordering = _with_handicaps(days, group, game)
    else:
        # The costs only break the ties of scores that are all 0.
        scores = old.absolute(group.memory[0])[:, 0].clip(0) + 1e-9 * game.costs.free
        ordering = order_by_distance(game, scores, 0.0)
    bushes = Bushes(game, ordering, old.description, len(group.rate), old.by_pair)
    bushes.halvings[:] = old.halvings
    return bushes


def rerouted_list(base: Model, group: Group, model: Model) -> tuple[ListedRoutes, Ints]:
    """The group's list under a period's `model`, and where each route was before, or -1."""
    old, layer, sets = group.routes, group.layer, model.choice_sets
    proper = model.tolled.layers[layer]
    game, kept = with_all_pairs(proper, base.tolled.layers[layer])
    table, source, offered = old.table, np.arange(old.size), None
    if base.choice_sets.spec == "growing":
        trees, pairs = ShortestTrees(proper), np.arange(len(proper.demand))
        trees.update(proper.costs(np.zeros(proper.network.links)))
        wanted = ListedRoutes(proper, tree_routes(proper, trees.via, pairs), old.kind)
    elif base.choice_sets.spec in ("few", "all"):
        return old.on(game), source
    else:
        wanted = sets.listed(layer)
        if group.forgets:
            # Every route in the set keeps some flow, so the set must be this network's own.
            offered = wanted.keys
            stays = np.isin(old.keys, np.r_[offered, base.choice_sets.listed(layer).keys])
            source = np.flatnonzero(stays)
            table = table.select(source, np.searchsorted(source, old.offsets))
    lacking = np.flatnonzero(~np.isin(wanted.keys, old.keys))
    require_within_limit("listed routes", len(source) + len(lacking), FEWER_ROUTES)
    pair = np.flatnonzero(kept)[wanted.pair[lacking]]
    table, places = table.extended(wanted.table.select(lacking, table.offsets), pair)
    before = np.full(len(table.start) - 1, -1)
    before[places] = source
    return ListedRoutes(game, table, old.kind, old.holds_equilibrium, offered), before


def restated(
    group: Group, routes: ListedRoutes, source: Ints, upkeep: Upkeep, link_cost: Floats
) -> tuple[Floats, Bools]:
    """The group's state on the new `routes`, and those that wait to be let in, for each run.

    `source` is as `rerouted_list` gives it, and `link_cost` is what the group paid the day before.
    """
    old, new, form = group.routes, source < 0, group.declared.form
    state, waiting = group.memory[..., source, :], np.zeros((routes.size, len(group.rate)), bool)
    for run, rate in enumerate(group.rate):
        price, memory = link_cost[:, run], group.memory[..., run]
        cost = routes.costs(price)
        if form:
            # A new route has no past, so it is placed beside the best of its pair.
            order = np.lexsort((old.opened(memory[0]), old.pair))
            best = order[old.offsets[:-1]][routes.pair]
            state[:, new, run] = memory[:, best[new]]
        if group.forgets:
            dearer = cost - old.costs(price)[best]
            state[0, new, run] += rate * (group.declared.logit_scale or 0.0) * dearer[new]
            continue
        shares = np.where(new, 0.0, current_shares(group, run)[source])
        is_open = routes.opened(np.zeros(routes.size)) == 0
        behind = upkeep.waiting(run) if rate else True
        idle = is_open & (new | ((behind & (current_shares(group, run) < UNUSED))[source]))
        stranded = routes.pair_sum(1.0 * (is_open & ~idle)) == 0
        least = routes.pair_min(routes.opened(cost))
        leads = stranded & idle & (cost <= least * (1 + _TIED))
        placed, waiting[:, run] = new | (stranded & idle), idle & ~leads
        if form:
            scores, lag = state[0, :, run], form.lag(2.0**-HANDICAP)
            level = routes.pair_min(np.where(is_open & ~new, scores, np.inf))
            level = np.where(np.isinf(level), routes.pair_min(scores) + lag, level)
            ranked = level + ~leads * (lag + rate * (cost - least).clip(0))
            state[0, :, run] = np.where(placed, ranked, scores)
        elif placed.any():
            small = np.where(stranded & ~leads, 4.0**-HANDICAP, 2.0**-HANDICAP)
            weights = np.maximum(np.where(placed, small, shares), np.finfo(float).tiny)
            afresh = group.rule.init(routes, weights / routes.pair_sum(weights))
            state[..., run] = np.where(routes.pair_sum(1.0 * placed) > 0, afresh, state[..., run])
    return state, waiting


def _same_arcs(bushes: Bushes, game: RoutingGame) -> bool:
    old, new = (
        (own.link, *own.graph[:2], own.pairs.origins) for own in (bushes.arcs, arcs_of(game))
    )
    return all(map(np.array_equal, old, new))


def _with_handicaps(days: "Days", group: Group, game: RoutingGame) -> Ordering:
    """The ties in `game` at the costs of the rest that the run began at."""
    old, base, found = group.routes, days.model.tolled, days.rests.equilibrium
    flow, gap = found.flow, found.relative_gap
    if days.model.forgets and days.rest_flow is not None:
        flow, gap = days.rest_flow[:, 0], GAP_WHEN_SHARP
    cost, tolerance = base.layers[group.layer].costs(flow), tie_tolerance(base, flow, gap)
    order, status = order_by_distance(game, cost, tolerance, ties=True)
    # A link that was in an origin's bush may carry flow, so it stays in.
    before = np.full((len(status), game.network.links + 1), ABSENT, np.uint8)
    origins, earlier = game.demand.pairs.origins, old.game.demand.pairs.origins
    _, rows, old_rows = np.intersect1d(origins, earlier, return_indices=True)
    for row, old_row in zip(rows, old_rows, strict=True):
        np.minimum.at(before[row], old.arcs.link, np.maximum(old.status[old_row], DETOUR))
    return Ordering(order, np.where(status == ABSENT, before[:, arcs_of(game).link], status))
