"""Take a group's routes, and what it has learnt of them, over to the network of a period."""

import numpy as np

from routelearn.dynamics.events.entry import UNUSED_SHARE
from routelearn.dynamics.events.periods import with_all_pairs
from routelearn.dynamics.group import Group
from routelearn.dynamics.model import Model
from routelearn.dynamics.upkeep.lists import current_shares
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.listing import tree_routes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.shortest import ShortestTrees


def reroute(group: Group, base: Model, period: Model, link_cost: Floats) -> Bools | None:
    """Move `group` to that `period`, having paid `link_cost`.

    Returns which of its listed routes are new, or None if none is.
    """
    old, layer = group.routes, group.layer
    game = with_all_pairs(period.tolled.layers[layer], base.tolled.layers[layer])[0]
    if not isinstance(old, Bushes):
        return _reroute_list(group, game, base, period, link_cost)
    if group.forgets:
        memory, tangent = group.memory, group.tangent
        group.adopt(period.choice_sets.efficient(layer, len(group.rate), old.by_pair), memory)
        group.tangent[:] = tangent
        group.routes.lay_out()
    else:
        old.move_to(game)
    return None


def order_around_closures(group: Group, open_game: RoutingGame) -> None:
    """Order bushes that have no penalties anew, by the scores of the links that are open."""
    bushes = group.routes
    # The costs only break the ties of scores that are all 0.
    scores = bushes.absolute(group.memory[0])[:, 0].clip(0) + 1e-9 * bushes.game.costs.free
    order = order_by_distance(open_game, np.where(bushes.game.network.blocked, np.inf, scores), 0)
    bushes.rows.order[:] = order.order


def _reroute_list(
    group: Group, game: RoutingGame, base: Model, period: Model, link_cost: Floats
) -> Bools | None:
    old, layer, sets = group.routes, group.layer, base.choice_sets
    routes, source = old.on(game), np.arange(old.size)
    if isinstance(sets.spec, str) and sets.spec not in ("few", "all"):
        if sets.spec == "growing":
            routes, source = _with_detours(routes, period.tolled.layers[layer], link_cost[:, 0])
        else:
            routes, source = routes.with_routes_of(wanted := period.choice_sets.listed(layer))
            if group.forgets:
                # Every route in the set keeps some flow, so the set must be this period's alone.
                routes = routes.offering(wanted.keys)
    elif not isinstance(sets.spec, str):
        period.choice_sets.listed(layer)  # Refuses a user's list that holds no detour.
    # `source` is each route's place in the old list, or -1 for a new one.
    new, memory, tangent = source < 0, group.memory, group.tangent
    state = memory[..., source, :]
    for run, rate in enumerate(group.rate if new.any() else ()):
        if group.declared.form:
            # A new route has no past, so it is placed by its cost beside the best of its pair.
            best = np.lexsort((old.opened(memory[0, :, run]), old.pair))[old.offsets[:-1]]
            best, cost = best[routes.pair], link_cost[:, run]
            dearer = routes.costs(cost) - old.costs(cost)[best]
            scale = group.declared.logit_scale
            unused = group.declared.form.score_gap(UNUSED_SHARE)
            score_gap = rate * scale * dearer if scale and rate else unused
            state[:, new, run] = memory[:, best[new], run]
            state[0, :, run] += np.where(new, score_gap, 0.0)
        else:
            shares = current_shares(group, run, old.on(base.tolled.layers[layer]))
            shares = np.where(new, UNUSED_SHARE, np.maximum(shares[source], np.finfo(float).tiny))
            afresh = group.rule.init(routes, shares / routes.pair_sum(shares))
            state[..., run] = np.where(routes.pair_sum(1.0 * new) > 0, afresh, state[..., run])
    group.adopt(routes, state)
    group.tangent[:] = tangent[..., source, :] * ~new[:, None]
    return new if new.any() else None


def _with_detours(
    routes: ListedRoutes, game: RoutingGame, cost: Floats
) -> tuple[ListedRoutes, Ints]:
    """As `with_routes_of`, for the cheapest route of each pair of `game` that has none open."""
    trees, pairs = ShortestTrees(game), np.arange(len(game.demand))
    trees.update(cost)
    cheapest = ListedRoutes(game, tree_routes(game, trees.via, pairs), routes.kind)
    stranded = np.isinf(routes.cheapest(cost))[routes.game.demand.volume > 0]
    return routes.with_routes_of(cheapest, stranded)
