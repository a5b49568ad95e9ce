"""Runs with events, against a plain computation, the edited network's rest, and themselves."""

import numpy as np
import pytest
import xarray as xr

import routelearn as rl
from routelearn import Change

BRIDGE = Change("close", "north-bridge", first_day=30, last_day=89)
LOGIT = rl.Logit(0.2, habit=0.5)


class OwnHedge(rl.Rule):
    def init(self, routes, shares):
        return shares

    def shares(self, routes, state):
        return state / routes.pair_sum(state)

    def step(self, routes, state, today):
        weights = state * np.exp(-today.rate * routes.recentred(today.cost))
        return weights / routes.pair_sum(weights)


class Store:
    """Keeps the state of every block of days, or puts a run into one of them."""

    def __init__(self, start=None):
        self.start, self.states = start, []

    def begin(self, provenance, work):
        if self.start:
            work.restore(self.start)

    def offer(self, state, urgent=False):
        self.states.append({name: own.copy() for name, own in state().items()})


MODELS = {
    "route-free": {},
    "from free flow": {"start": "free-flow"},
    "habit": {"rule": rl.Hedge(habit=0.4, optimism=0.3)},
    "logit": {"rule": LOGIT},
    "logit, listed": {"rule": LOGIT, "routes": "efficient"},
    "the equilibrium's": {"routes": "equilibrium"},
    "growing": {"routes": "growing"},
    "shortest": {"routes": "shortest:2"},
    "euclidean": {"rule": rl.FoReL("euclidean")},
    "log-barrier": {"rule": rl.FoReL("log-barrier")},
    "rep": {"rule": rl.REP()},
    "greedy": {"rule": rl.Greedy()},
    "replicator": {"rule": rl.Replicator()},
    "own rule": {"rule": OwnHedge()},
    "chance": {"travellers": 5000, "noise": 0.05},
    "tolls": {"tolls": rl.StabilizingTolls(base=rl.OptimalTolls())},
    "some never learn": {"rule": [rl.Population(0.7, rl.Hedge()), rl.Population(0.3, LOGIT, 0)]},
}


@pytest.fixture(scope="module")
def grid():
    return rl.load("grid:5")


@pytest.fixture(scope="module")
def upheaval(grid):
    """Overlapping events of every kind, one of which cuts a zone off."""
    graph, ids = grid.network.graph, grid.network.link_ids
    exits = np.flatnonzero(graph.tail == grid.demand.origin[0])
    busy = [own for own in np.argsort(-rl.user_equilibrium(grid).flow) if own not in exits]
    return [
        Change("close", ids[busy[0]], None, 0, 24),
        Change("capacity", ids[busy[1]], 0.4, 8),
        Change("demand", None, 1.2, 12, 30),
        Change("toll", ids[busy[2]], 2, 20, 20),
        *(Change("close", ids[link], None, 16, 35) for link in exits),
    ]


def busiest_with_a_detour(game):
    for link in np.argsort(-rl.user_equilibrium(game).flow):
        try:
            change = Change("close", game.network.link_ids[link])
            return change.link, game.with_changes(change)
        except rl.InputError:
            continue


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_the_towns_closure_has_its_reference_values(river_town, routes):
    run = rl.simulate(river_town, LOGIT, rate=0.3, days=160, changes=[BRIDGE], routes=routes)
    costs = [78338.8, 243554.7, 138836.8, 109602.0, 74661.7, 103515.0, 78338.8]
    assert run.history.total_cost[[29, 30, 31, 89, 90, 91, 159]] == pytest.approx(costs, rel=2e-6)
    found = run.disruption
    assert (found.peak_day, found.overshoot_day, found.recovery_days) == (30, 91, 10)
    assert found.peak_total_cost == pytest.approx(243554.7, rel=1e-6)
    assert found.extra_cost == pytest.approx(2_044_772, rel=1e-6)
    assert found.overshoot == pytest.approx(103515.0 / 78338.8 - 1, rel=1e-5)
    assert [(own.last_day, own.outcome) for own in found.periods[1:]] == [
        (89, "converged"),
        (159, "converged"),
    ]
    assert found.periods[1].rest_total_cost == pytest.approx(109602.0, rel=1e-6)
    assert found.periods[1].mean_flow == pytest.approx(run.flows[30:90].mean(axis=0))
    assert run.regret is None


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_every_kind_of_event_agrees_with_plain_numpy(river_town, routes):
    changes = [
        Change("close", "north-bridge", None, 5, 19),
        Change("capacity", "south-bridge", 0.7, 10, 29),
        Change("time", "ring-road", 0.8, 12),
        Change("toll", "south-road", 3, 0, 24),
        Change("demand", None, 1.1, 15, 34),
    ]
    options = {"changes": changes, "routes": routes, "start": "uniform"}
    run = rl.simulate(river_town, LOGIT, rate=0.3, days=40, **options)
    paths, pair = [[0, 2], [0, 4, 3], [1, 3], [5], [2], [4, 3]], np.array([0, 0, 0, 0, 1, 1])
    uses = np.array([np.isin(range(6), path) for path in paths], float)
    perceived, cost, shares, paid = np.zeros(6), np.zeros(6), None, []
    for day in range(40):
        closed = (np.arange(6) == 2) & (5 <= day <= 19)
        weight = np.exp(-0.3 * uses @ perceived) * (uses @ closed == 0)
        chosen = weight / np.bincount(pair, weight)[pair]
        shares = chosen if day == 0 else shares * (uses @ closed == 0)
        shares = shares / 2 + chosen * (1 - np.bincount(pair, shares)[pair] / 2)
        flow = (1.1 if 15 <= day <= 34 else 1) * np.array([4200, 700])[pair] * shares @ uses
        room = [2000, 2500, 1500, 1800 * (0.7 if 10 <= day <= 29 else 1), 800, 3000]
        time = [4, 6, 7, 6, 2, 22 * (0.8 if day >= 12 else 1)] * (1 + 0.15 * (flow / room) ** 4)
        cost = np.where(closed, cost, time + 3 * (np.arange(6) == 1) * (day <= 24))
        perceived += 0.2 * (cost - perceived)
        paid.append(cost)
        assert run.flows[day] == pytest.approx(flow, abs=1e-7)
        assert run.history.total_cost[day] == pytest.approx(flow @ time)
    plain = rl.simulate(river_town, LOGIT, rate=0.3, days=40, **options | {"changes": None})
    assert run.disruption.extra_cost == pytest.approx(
        (run.history.total_cost - plain.history.total_cost).sum()
    )
    lost = 0.0
    for period in run.disruption.periods:
        first, stop = period.first_day, period.last_day + 1
        mean = uses @ np.mean(paid[first:stop], axis=0) + 1e9 * uses[:, 2] * (5 <= first <= 19)
        trips = 4200 * (1.1 if 15 <= first <= 34 else 1) * (stop - first)
        usual = uses @ np.mean([river_town.costs(own) for own in plain.flows[first:stop]], axis=0)
        lost += trips * (mean[:4].min() - usual[:4].min())
    assert run.disruption.pairs[0][:4] == ("West", "East", None, pytest.approx(lost, rel=1e-5))


@pytest.mark.parametrize("name", MODELS)
def test_all_trips_are_served_on_open_links_and_a_run_resumes(grid, upheaval, name):
    def run(store):
        options = {"changes": upheaval, "drop_unreachable": True} | MODELS[name]
        return rl.simulate(grid, rate=0.02, days=50, checkpoint=store, **options)

    whole, (tail, head, *_) = run(store := Store()), grid.network.graph
    for period in whole.disruption.periods:
        undated = [Change(own.kind, own.link, own.value) for own in period.changes]
        game = grid.with_changes(undated, drop_unreachable=True)
        demand, count = game.demand, grid.network.nodes
        ending = np.bincount(demand.destination, demand.volume, count)
        ending -= np.bincount(demand.origin, demand.volume, count)
        assert period.dropped_trips == pytest.approx(demand.unreachable)
        assert (period.dropped_trips > 0) == (16 <= period.first_day <= 35)
        assert np.isfinite(period.relative_gap)
        for flow in whole.flows[period.first_day : period.last_day + 1]:
            assert not flow[game.network.blocked].any()
            arriving = np.bincount(head, flow, count) - np.bincount(tail, flow, count)
            assert arriving == pytest.approx(ending, abs=1e-7)
    by_day = {int(own["days.day"][0]): own for own in store.states}
    for day in (8, 18, 25, 40):
        xr.testing.assert_identical(run(Store(by_day[day])).to_xarray(), whole.to_xarray())


@pytest.mark.parametrize("name", ["route-free", "from free flow", "habit", "the equilibrium's"])
def test_closing_a_link_that_nobody_uses_moves_nobody(river_town, name):
    options = {"rate": 0.05, "days": 400, "start": "equilibrium", "keep": 30} | MODELS[name]
    closure = Change("close", "ring-road", first_day=380, last_day=390)
    closed, usual = (rl.simulate(river_town, changes=own, **options) for own in (closure, None))
    assert closed.flows == pytest.approx(usual.flows, rel=1e-5, abs=1e-6)
    assert (closed.disruption.recovery_days, closed.disruption.pairs) == (0, [])


@pytest.mark.parametrize("first_day", [0, 500])
@pytest.mark.parametrize(
    "options",
    [{}, {"routes": "all"}, {"routes": "equilibrium"}, {"rule": OwnHedge()}, {"rule": rl.REP()}],
    ids=str,
)
def test_detours_are_ranked_by_cost_and_open_as_they_are_needed(options, first_day):
    roads = [(1, 2, rl.polynomial(time, 1)) for time in (1, 30, 13, 15)]
    game = rl.RoutingGame.from_links(roads, {(1, 2): 10})
    closure = Change("close", 1, first_day=first_day)
    options = options | {"days": first_day + 1000, "keep": 1000}
    run = rl.simulate(game, rate=0.02, changes=closure, **options)
    assert run.flows[0] == pytest.approx([0, 0, 10, 0], abs=1e-6)
    assert run.flows[40, 3] > 1
    assert run.flow == pytest.approx([0, 0, 6, 4], abs=1e-4)
    assert run.disruption.recovery_days is None
    assert run.disruption.periods[-1].settling_days < 100


@pytest.mark.parametrize("routes", ["auto", "efficient"])
@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim"])
def test_logit_ends_at_the_edited_networks_equilibrium(real, name, routes):
    link, edited = busiest_with_a_detour(game := real(name))
    closure, rule = Change("close", link, first_day=10), rl.Logit(0.1, habit=0.5)
    run = rl.simulate(game, rule, rate=0.5, days=400, changes=closure, routes=routes)
    assert run.outcome == "converged"
    assert run.flow == pytest.approx(rl.logit_equilibrium(edited, 0.5).flow, abs=1e-4)


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim"])
def test_slow_hedge_nears_the_edited_networks_equilibrium(real, name):
    link, edited = busiest_with_a_detour(game := real(name))
    rate = 0.3 * rl.stability(edited).critical_rate
    run = rl.simulate(game, rate=rate, days=2000, changes=Change("close", link, first_day=10))
    assert run.relative_gap == pytest.approx(rl.relative_gap(edited, run.flow), abs=1e-12)
    assert run.relative_gap < 1e-3
    assert abs(run.potential_gap()[[0, -1]]).max() < 1e-4


def test_a_users_rule_does_not_underflow_in_a_long_closure():
    roads = [(1, 2, rl.polynomial(time, 0.1)) for time in (1, 100, 100.2)]
    game, closure = rl.RoutingGame.from_links(roads, {(1, 2): 10}), Change("close", 1, first_day=1)
    run = rl.simulate(game, OwnHedge(), rate=0.5, days=200, changes=closure)
    assert run.flow == pytest.approx([0, 6, 4], abs=1e-6)


def test_each_period_has_its_own_outcome():
    game = rl.load("two-links")
    surge = Change("demand", None, 2, first_day=300, last_day=899)
    run = rl.simulate(game, rate=5, days=1500, changes=surge)
    outcomes = [(own.outcome, own.period) for own in run.disruption.periods]
    assert outcomes == [("converged", None), ("periodic", 2), ("converged", None)]
    assert run.disruption.periods[1].settling_days is None
    assert run.lyapunov == pytest.approx(np.log(abs(1 - 5 * 0.61 * 0.39)), abs=1e-3)


def test_a_schemes_tolls_stay_as_they_were_designed(river_town):
    closure, tolls = Change("close", "north-bridge", first_day=5), rl.OptimalTolls()
    run = rl.simulate(river_town, rate=0.02, days=30_000, changes=closure, tolls=tolls)
    designed = tolls.tolled(river_town).with_changes(Change("close", "north-bridge"))
    assert run.flow == pytest.approx(rl.user_equilibrium(designed).flow, abs=1e-3)


def test_own_routes_need_a_detour(river_town):
    routes = {("West", "East"): [["ring-road"]], ("North", "East"): [["north-bridge"]]}
    with pytest.raises(rl.InputError, match=r"every route .*\('North', 'East'\)"):
        rl.simulate(river_town, rate=0.1, days=100, changes=BRIDGE, routes=routes)
    routes["North", "East"].append(["lane", "south-bridge"])
    run = rl.simulate(river_town, rate=0.1, days=50, changes=BRIDGE, routes=routes)
    assert run.flow == pytest.approx([0, 0, 0, 700, 700, 4200])


def test_events_count_from_the_first_day_of_a_run_that_goes_on(river_town):
    def run(days, start, changes):
        return rl.simulate(river_town, LOGIT, rate=0.3, days=days, start=start, changes=changes)

    whole, early = run(160, "uniform", BRIDGE), run(20, "uniform", None)
    middle = run(75, early, Change("close", "north-bridge", None, 10, 69))
    assert run(65, middle, None).flows == pytest.approx(whole.flows[95:], abs=1e-8)
    with pytest.raises(rl.InputError, match="ended while changes were in force"):
        run(10, run(50, "uniform", BRIDGE), None)


def test_a_checkpoint_is_not_resumed_under_other_events(river_town, tmp_path):
    with rl.Checkpoint(out := tmp_path / "run.nc") as checkpoint:
        rl.save(rl.simulate(river_town, rate=0.1, changes=BRIDGE, checkpoint=checkpoint), out)
    assert rl.open_dataset(out).period_last_day.values.tolist() == [29, 89, 999]
    other = Change("close", "north-bridge", None, 30, 90)
    with rl.Checkpoint(out, resume=True) as again, pytest.raises(rl.InputError, match="changes"):
        rl.simulate(river_town, rate=0.1, changes=other, checkpoint=again)
