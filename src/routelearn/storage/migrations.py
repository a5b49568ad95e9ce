"""Checkpoints of earlier format versions. Stored runs and sweeps of those open as they are."""

import math
from typing import Any

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.group import Group
from routelearn.dynamics.starts.state_versions import from_version_2
from routelearn.dynamics.upkeep.base import Upkeep
from routelearn.equilibrium.choice_sets import ChoiceSets
from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import EVERY_ROUTE, Bushes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.listed.table import RouteTable
from routelearn.runtime.state import Arrays, Stateful, misfit, required, within
from routelearn.simulation import record as rows
from routelearn.simulation.density import bin_ends
from routelearn.simulation.runner import WatchedDays

LN2 = math.log(2)


def settings(stored: dict[str, Any], wanted: dict[str, Any], version: int) -> dict[str, Any]:
    """The `stored` settings as this version would have written them."""
    if version > 1:
        return stored
    added = {"demand_noise": 0.0, "gap": None, "spectrum": 1, "changes": None}
    # Version 1 did not note a rule's private settings, so they cannot be compared.
    added["private"] = wanted.get("private")
    return {name: value for name, value in added.items() if name in wanted} | stored


def restore(work: Stateful, arrays: Arrays, version: int) -> None:
    """Put fresh `work` into the state of a checkpoint of that `version`."""
    if version > 2:
        work.restore(arrays)
    elif version == 2:
        if not (isinstance(work, WatchedDays) and _followed_other_rules(work.days, arrays)):
            work.restore(from_version_2(arrays))
    elif isinstance(work, WatchedDays):
        try:
            _run_from_version_1(work, arrays)
        except (KeyError, ValueError) as error:
            raise misfit(f"version 1 has no such run ({error})") from error
    else:
        # Version 2 added the regret of a sweep's points. It stays unknown for those that are done.
        figures = np.pad(required(arrays, "figures"), ((0, 0), (0, 1)), constant_values=np.nan)
        work.restore({**arrays, "figures": figures})


def _followed_other_rules(days: Days, stored: Arrays) -> bool:
    """Whether a run of version 2 must begin again from day 0, for its result to be right.

    Its events were followed without a baseline, or its scenario had a choice set of its own.
    """
    model, was_listed = days.model, "days.group0.table.links" in stored
    other_set = model.forgets or was_listed == model.choice_sets.route_free
    return bool(model.changes or (model.tolled.base and other_set))


def _run_from_version_1(work: WatchedDays, old: Arrays) -> None:
    days, day = work.days, int(old["days.number"])
    live = days.state()
    live["day"][:] = day
    if "supply.toll.mean" in live:
        live["supply.toll.mean"][:, 0] = old["days.toll_state"]
    if "days.toll_direction" in old and "toll" in days.tangent_parts():
        days.tangent_parts()["toll"][0, :, 0] = old["days.toll_direction"]
    for index, (group, upkeep) in enumerate(zip(days.groups, days.upkeeps, strict=True)):
        learner = within(old, f"days.learners{index}")
        _group(days, group, upkeep, learner, day)
        if work.regret:
            _regret(work.regret.sums[group].parts(), within(learner, "ledger"), learner)
    _record(work, within(old, "record"), day)
    work.gaps.figures[..., 0] = old["record.checked"]
    if work.lyapunov and "stretch._logs" in old:
        flow, state = old["stretch._logs"]
        seen = np.isfinite(state)
        state = np.where(seen, state, 0.0)
        work.lyapunov.sizes[..., 0, 0] = np.column_stack(
            [np.exp(2 * (flow - state)), seen, state / LN2]
        )
        work.lyapunov.parts()["halvings"][:] = old["stretch._log_scale"] / LN2


def _group(days: Days, group: Group, upkeep: Upkeep, old: Arrays, day: int) -> None:
    state, direction = old["state"].copy(), old.get("direction")
    routes = group.routes
    if "routes._halvings" in old:
        state[0] += old["routes._halvings"] * LN2
        if isinstance(routes, ListedRoutes):
            # A small network ran route-free, and now runs on all its routes.
            state = np.array([routes.costs(row) for row in state])
            direction = (
                None if direction is None else np.array([routes.costs(row) for row in direction])
            )
    elif "routes.links" in old:
        table = RouteTable(*(old[f"routes.{name}"] for name in RouteTable._fields))
        routes = ListedRoutes(routes.game, table, routes.kind)
    elif isinstance(routes, Bushes) or state.shape[-1] != routes.size:
        # Every rule but Hedge had the equilibrium's routes, also with memory loss.
        routes = ChoiceSets(days.model.tolled, "equilibrium").listed(0)
        if isinstance(group.routes, Bushes):
            state, direction = (_on_links(routes, array) for array in (state, direction))
            routes = group.routes
    group.adopt(routes, state[..., None])
    if direction is not None and len(group.tangent):
        group.tangent[0, ..., 0] = direction
    fresh = {name: array.copy() for name, array in upkeep.state().items()}
    if "course" in fresh:
        _turn_bushes(group.routes, group.memory[0])
        fresh["course"][0], fresh["strayed"][0] = group.memory[0], EVERY_ROUTE
        fresh["clock"][:] = day, day + 1
        fresh["calm"][:] = 0.0
    elif "waiting" in fresh:
        fresh["shares"] = np.zeros((2, routes.size, 1))
        fresh["waiting"] = np.full((routes.size, 1), fresh["waiting"].max())
        fresh["clock"] += day
    elif fresh:
        fresh["clock"][1] = (day // 10 + 1) * 10
    upkeep.restore(fresh)


def _on_links(routes: ListedRoutes, state: Floats | None) -> Any:
    """Link scores that give these route scores, but for a constant per pair."""
    from scipy.sparse import csr_array, hstack
    from scipy.sparse.linalg import lsqr

    if state is None:
        return None
    links, start, _ = routes.table
    by_link = csr_array(
        (np.ones(len(links)), links, start), (routes.size, routes.game.network.links)
    )
    by_pair = csr_array((np.ones(routes.size), routes.pair, np.arange(routes.size + 1)))
    both = hstack([by_link, by_pair])
    return np.array(
        [lsqr(both, row, atol=1e-14, btol=1e-14)[0][: by_link.shape[1]] for row in state]
    )


def _turn_bushes(bushes: Bushes, scores: Floats) -> None:
    """Order the bushes by these scores, with no penalties, as version 1 had them."""
    ordering = order_by_distance(
        bushes.game, scores[:, 0].clip(0), 100.0 * (bushes.status.size > 0)
    )
    bushes.rows.order[:], bushes.status, bushes.halvings[:] = ordering.order, ordering.status, 0.0
    bushes.anchor(scores)
    bushes.outlook.scores[:], bushes.outlook.margin[:] = bushes.absolute(scores), EVERY_ROUTE
    bushes.lay_out()


def _regret(live: Any, old: Arrays, learner: Arrays) -> None:
    count = len(live["weights"])
    live["weights"][:, 0] = [old["_days"], old["_rates"]][:count]
    live["paid"][..., 0], live["link_costs"][..., 0] = (
        old["_paid"][:count],
        old["_link_costs"][:count],
    )
    # Version 1 summed the bound's own terms: an eighth of the squares for Hedge, and all for REP.
    live["squares"][:, 0] = old["_squares"] * (1 if len(live["largest"]) else 8)
    if live["jumps"].any() and "routes._entry_cost" in learner:
        live["jumps"][:] = learner["routes._entry_cost"]
    if "routes.links" in learner:
        live["jumps"][:] = np.nan


def _record(work: WatchedDays, old: Arrays, day: int) -> None:
    """Version 1 kept no sums over the second half, so its samples have to stand for those days."""
    record, sampled = work.record, np.array(work.record.sample_days)
    (rate, potential, cost, _), totals = old["samples"], record.totals[:, 0]
    record.kept[..., 0], record.samples[..., 0] = old["kept"], old["samples"].T
    traced = np.arange(record.calendar.stop - len(record.trace), record.calendar.stop)
    past = sampled < day
    last = np.interp(traced, sampled[past], potential[past]) if past.any() else 0.0 * traced
    record.trace[..., 0] = np.column_stack([old["trace"], last])
    record.last_two[0, :, 0] = old["last_but_one"]
    record.sums.flow[:, 0], record.sums.rated_flow[:, 0] = old["sums"][:, :-1]
    totals[rows.RATES], totals[[rows.PEAK_TOLL, rows.REVENUE]] = old["sums"][1, -1], old["tolls"]
    if record.sample_days.step == 1:
        late = cost[record.calendar.late : day]
        totals[[rows.LATE_DAYS, rows.LATE_COST]] = len(late), late.sum()
        record.opening[: len(late), 0] = late[: len(record.opening)]
    if work.density:
        least = work.days.rests.equilibrium.potential
        bins = np.searchsorted(bin_ends(), (potential[past] - least) / (least or 1.0))
        np.add.at(
            work.density.weights, bins, record.sample_days.step * rate[past] / work.days.rates[0]
        )
