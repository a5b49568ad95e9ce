"""Apply the rule of entry to one group's routes, whether they are bushes or a list."""

from collections.abc import Iterable, Mapping

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.events import entry
from routelearn.dynamics.events.entry import UNUSED_LAG, UNUSED_SHARE, EntryState
from routelearn.dynamics.group import Group
from routelearn.dynamics.rules.scores import accumulate
from routelearn.dynamics.upkeep.base import NEVER, Upkeep
from routelearn.dynamics.upkeep.lists import current_shares
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Bools, Floats
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.ways import order_by_score
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.state import Arrays, Stateful, required

# The days between two reviews are this part of those since the event.
_SPACING = 1 / 4
# The score that keeps a route waiting on a list: no run lasts long enough to make it up.
_OUT_OF_REACH = 1e12
# The former penalty of a route whose state the rule of entry has not yet set.
_UNPLACED = np.nan
# Beside the closed routes, the share of a detour under a rule whose shares are not exp(-score).
_DETOUR_SHARE = 1e-7


class Admission(Stateful):
    """Has no state, and does nothing, until it is told of the first `event`.

    `game` is the group's, with none of the events. It follows the first of several runs.
    """

    def __init__(self, game: RoutingGame, group: Group, upkeep: Upkeep) -> None:
        self._game, self._group, self._upkeep = game, group, upkeep
        self._entry: EntryState | None = None
        self.clock = np.array([0, NEVER])
        """The day of the latest event, and the day before which the next review is due."""
        self._link_scores = zeros(2, *group.flow.shape)
        """A list has scores by route only, so these follow what Hedge's would be."""

    @property
    def has_begun(self) -> bool:
        return self._entry is not None

    def event(
        self, day: int, usual_cost: Floats, closed_before: Bools, new: Bools | None = None
    ) -> None:
        """The network has changed, and a list may have gained `new` routes."""
        is_first, routes = not self.has_begun, self._group.routes
        usual_cost = self._game.network.along_arcs(usual_cost)
        self._entry = entry_state = self._entry or self._first_entry_state(usual_cost, new)
        before = self._route_penalties()
        if is_first:
            before[np.isinf(before)] = _UNPLACED
        if new is not None:
            before[new] = _UNPLACED
            origins, links = routes.origins_and_links()
            unknown = np.isinf(entry_state.penalty[origins, links])
            entry_state.penalty[origins[unknown], links[unknown]] = 0.0
        closed = routes.game.network.blocked
        entry.displace(self._game, entry_state, self._scores(), usual_cost, closed_before, closed)
        self.clock[:] = day, day + 1 if self._group.population.relative_rate else NEVER
        self._apply(range(len(entry_state.waiting)), before, usual_cost, closed_before)

    def review(self, day: int, cost: Floats) -> bool:
        """Before that `day`, by the `cost` of the day before. Returns whether any link entered."""
        assert self._entry is not None
        self.clock[1] = day + 1 + int(_SPACING * (day - self.clock[0]))
        before, closed = self._route_penalties(), self._group.routes.game.network.blocked
        scores, rate, cost = (
            self._scores(),
            self._group.rate[0],
            self._game.network.along_arcs(cost),
        )
        if rows := entry.let_in(self._game, self._entry, scores, cost, rate, closed):
            self._apply(rows, before, cost, closed)
        return bool(rows)

    def watching(self) -> list[Stage]:
        """The stages to run at the end of each day."""
        group = self._group
        if not self.has_begun or isinstance(group.routes, Bushes):
            return []
        return [accumulate(self._link_scores, group.seen, group.rate, 1.0, 1.0, self._optimism)]

    def parts(self) -> Mapping[str, np.ndarray]:
        if self._entry is None:
            return {}
        return self._entry._asdict() | {"clock": self.clock, "link_scores": self._link_scores}

    def restore(self, arrays: Arrays) -> None:
        tables = (np.empty_like(required(arrays, name)) for name in EntryState._fields)
        self._entry = EntryState(*tables) if arrays else None
        super().restore(arrays)

    @property
    def _optimism(self) -> float:
        response = self._group.declared.response
        return response.optimism if response else 0.0

    def _scores(self) -> Floats:
        group = self._group
        if isinstance(group.routes, Bushes):
            return group.routes.absolute(group.memory[0])[:, 0]
        return self._game.network.along_arcs(self._link_scores[0, :, 0])

    def _first_entry_state(self, cost: Floats, new: Bools | None) -> EntryState:
        group = self._group
        if isinstance(routes := group.routes, Bushes):
            penalty = routes.penalties()
            in_use = np.ones(penalty.shape, bool)
            return entry.first_entry_state(self._game, self._scores(), penalty, in_use)
        self._link_scores[1] = cost[:, None] * group.rate
        lag = self._route_lags(new)
        used = lag <= UNUSED_LAG if self._upkeep.holds_back else np.isfinite(lag)
        penalty, in_use = _link_lags(routes, np.where(used, lag, np.inf))
        usual = np.where(in_use, penalty, np.inf)
        return EntryState(penalty, ~in_use, usual)

    def _route_lags(self, new: Bools | None) -> Floats:
        """The logarithm of how much less each route was used than its pair's first."""
        group, routes = self._group, self._group.routes
        unbarred = routes.on(self._game)
        if group.declared.form is SHANNON:
            lag = group.memory[0, :, 0]
        else:
            lag = -np.log(np.maximum(current_shares(group, 0, unbarred), np.finfo(float).tiny))
        return routes.recentred(lag if new is None else np.where(new, np.inf, lag))

    def _route_penalties(self) -> Floats:
        """The sum along each listed route, which is infinite while any of its links waits."""
        assert self._entry is not None
        if isinstance(routes := self._group.routes, Bushes):
            return np.zeros(0)
        cells = routes.origins_and_links()
        penalties = np.where(self._entry.waiting[cells], np.inf, self._entry.penalty[cells])
        return np.add.reduceat(penalties, routes.steps.start[:-1])

    def _apply(
        self, rows: Iterable[int], before: Floats, cost: Floats, closed_before: Bools
    ) -> None:
        """Give the routes the new standing of those `rows`. `before` is as for `_place`."""
        assert self._entry is not None
        if not isinstance(bushes := self._group.routes, Bushes):
            self._place(before, cost, closed_before)
            return
        penalty, waiting, _ = self._entry
        bushes.set_penalties(penalty, waiting)
        arcs, scores, closed = bushes.arcs, self._scores(), bushes.game.network.blocked
        for row in rows:
            score = arcs.of_links(np.where(waiting[row] | closed, np.inf, scores + penalty[row]))
            order_by_score(arcs.graph, arcs.pairs.origins[row], score, bushes.rows.order[row])
        self._upkeep.lay_out_again()

    def _place(self, before: Floats, cost: Floats, closed_before: Bools) -> None:
        """Set the state of the listed routes whose penalty is no longer what it was `before`."""
        group, routes, penalty = self._group, self._group.routes, self._route_penalties()
        summed, price = routes.costs(self._scores()), routes.opened(routes.costs(cost))
        # A pair that was cut off may have had no route at all.
        known = np.isfinite(before)
        best_before = routes.pair_min(np.where(known, summed + before, np.inf))
        best_before[np.isinf(best_before)] = 0.0
        # A short list may lack the detour that its links add up to.
        stranded = np.isinf(routes.pair_min(routes.opened(penalty)))
        fallback = stranded & (price == routes.pair_min(price))
        score = np.where(fallback, best_before + UNUSED_LAG, summed + penalty)
        moved = (penalty != before) | fallback
        stayed_open = np.isfinite(price) & (routes.costs(closed_before) == 0)
        for run in range(len(group.rate)):
            state = group.memory[..., run]
            if group.declared.form is SHANNON:
                level = routes.pair_min(np.where(known, state[0], np.inf))
                placed = score - best_before + np.where(np.isinf(level), 0.0, level)
                state[0, moved] = np.minimum(placed, _OUT_OF_REACH)[moved]
            elif not group.declared.innovative:
                self._raise(run, moved & stayed_open, routes.opened(score))
        # The rule of entry goes by links, and does not see the routes that a list has grown since.
        self._upkeep.hold_back(np.isinf(score) & group.takes_any_route, int(self.clock[0]))

    def _raise(self, run: int, moved: Bools, score: Floats) -> None:
        """For a rule whose shares are not exp(-score): raise the `moved` routes to that weight."""
        group, routes, tiny = self._group, self._group.routes, np.finfo(float).tiny
        state, form = group.memory[..., run], group.declared.form
        lag = routes.recentred(np.minimum(score, _OUT_OF_REACH))
        weight, rivals = np.maximum(np.exp(-lag), UNUSED_SHARE), np.isfinite(score) & ~moved
        displaced = (routes.pair_sum(1.0 * rivals) == 0) & (routes.pair_sum(1.0 * moved) > 0)
        replaced, entering = displaced & (routes.opened(lag) < np.inf), moved & np.isfinite(score)
        if form:
            lead = routes.pair_min(np.where(rivals, state[0], np.inf))
            # Detours are far behind the closed routes, so that all go back when those reopen.
            lead = np.where(
                displaced, routes.pair_min(state[0]) + form.score_gap(_DETOUR_SHARE), lead
            )
            beside_lead = np.column_stack([weight, np.ones_like(weight)]) / (1 + weight[:, None])
            scores = form.scores(beside_lead.ravel(), np.arange(0, 2 * routes.size + 1, 2))
            placed = lead + scores[::2] - scores[1::2]
            state[0] = np.where(replaced | (entering & (placed < state[0])), placed, state[0])
        else:
            shares = current_shares(group, run, routes.on(self._game))
            lead = np.where(displaced, _DETOUR_SHARE, -routes.pair_min(-shares * rivals))
            raised = replaced | (entering & (lead * weight > shares))
            weights = np.maximum(np.where(raised, lead * weight, shares), tiny)
            afresh = group.rule.init(routes, weights / routes.pair_sum(weights))
            state[...] = np.where(routes.pair_sum(1.0 * raised) > 0, afresh, state)


def _link_lags(routes: ListedRoutes, lag: Floats) -> tuple[Floats, Bools]:
    """Penalties by (origin, link) that add up to each route's finite `lag`, and which those use.

    A link's is how far the best route over it is behind the best of that pair through its head.
    """
    network, (origins, links) = routes.game.network, routes.origins_and_links()
    penalty = np.full((origins[-1] + 1, network.links), np.inf)
    penalty[origins, links] = 0.0
    route = np.repeat(np.arange(routes.size), np.diff(routes.steps.start))
    used = np.isfinite(lag[route])
    route, origins, links = route[used], origins[used], links[used]
    visits = routes.pair[route] * network.nodes + network.graph.head[links]
    _, visit = np.unique(visits, return_inverse=True)
    through_head = np.full(visit.max() + 1, np.inf)
    np.minimum.at(through_head, visit, lag[route])
    behind = np.full(penalty.shape, np.inf)
    np.minimum.at(behind, (origins, links), lag[route] - through_head[visit])
    in_use = np.isfinite(behind)
    return np.where(in_use, behind, penalty), in_use
