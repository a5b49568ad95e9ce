"""Scenarios whose figures are easy to get wrong, each with its right value."""

import numpy as np
import pandas as pd
import pytest

import routelearn as rl
from routelearn import Change

SOUTH = Change("close", "south-bridge", first_day=30, last_day=59)
NORTH = Change("close", "north-bridge", first_day=30, last_day=89)


def with_link(game, *ends):
    """`game` with one more link, called "extra"."""
    network = game.network
    links = {
        link: (*network.ends(n), game.travel_costs.of_links([n]))
        for n, link in enumerate(network.link_ids)
    }
    trips = dict(zip(game.pair_ids(), game.demand.volume, strict=True))
    return rl.RoutingGame.from_links(links | {"extra": (*ends, rl.bpr(5, 1000))}, trips)


def test_a_small_widening_on_sioux_falls_saves_a_little(sioux_falls):
    wider = sioux_falls.with_changes(Change("capacity", 72, 1.01))
    before, after = (rl.logit_equilibrium(game, 0.3) for game in (sioux_falls, wider))
    assert before.total_cost - after.total_cost == pytest.approx(2533, abs=0.5)
    assert "of the base network" in after.route_set


def test_a_capacity_cut_on_anaheim_costs_time(real):
    works, rule = Change("capacity", 223, 0.9, 10, 51), rl.Logit(0.3, habit=0.6)
    run = rl.simulate(real("Anaheim"), rule, rate=0.5, days=80, changes=works)
    assert run.disruption.extra_cost == pytest.approx(50_469, rel=1e-3)


def test_a_closure_does_not_change_the_kind_of_choice_set():
    random, side = np.random.default_rng(0), range(5)
    streets = [((x, y), (x + a, y + b)) for x in side for y in side for a, b in ((1, 0), (0, 1))]
    ends = [(str(a), str(b)) for a, b in streets if max(b) < 5]
    links = [
        (*pair, rl.bpr(random.uniform(1, 3), 900)) for one in ends for pair in (one, one[::-1])
    ]
    game = rl.RoutingGame.from_links(links, {("(0, 0)", "(4, 4)"): 2000, ("(2, 1)", "(2, 2)"): 800})
    usual = rl.logit_equilibrium(game, 0.3)
    closures = [Change("close", int(link) + 1) for link in np.flatnonzero(usual.flow == 0)[:12]]
    closed = game.with_changes(closures)
    assert rl.list_routes(closed, "all").size < 10_000 < rl.list_routes(game, "all").size
    assert rl.logit_equilibrium(closed, 0.3).flow == pytest.approx(usual.flow)
    events = [Change("close", own.link, first_day=10) for own in closures]
    run = rl.simulate(game, rl.Logit(0.2), rate=0.3, days=300, changes=events)
    assert run.flow == pytest.approx(usual.flow, abs=1e-6)


@pytest.mark.parametrize("link", [10, 29, 72])
def test_a_scenario_keeps_the_open_routes_and_tends_to_its_equilibrium(sioux_falls, link):
    closed = sioux_falls.with_changes(Change("close", link))
    base, cheapest, found = (
        {tuple(route) for routes in rl.list_routes(*own).by_pair().values() for route in routes}
        for own in ((sioux_falls, "efficient"), (closed, "equilibrium"), (closed, "efficient"))
    )
    ties = rl.list_routes(sioux_falls, "equilibrium").by_pair().values()
    assert cheapest - base
    assert found == {route for route in base if link not in route} | cheapest
    assert {tuple(route) for routes in ties for route in routes} <= base
    listed, free = (rl.logit_equilibrium(closed, 0.3, routes=own) for own in ("efficient", "auto"))
    assert listed.flow == pytest.approx(free.flow)
    assert rl.relative_gap(closed, rl.logit_equilibrium(closed, 100, 1e-7).flow) < 1e-4


def test_the_towns_closure_costs_the_same_however_routes_are_stored(river_town):
    """Plain Hedge, in which the ring road has 1% of the best route's weight on the first day."""
    uses = np.array([[1, 0, 1, 0, 0, 0], [1, 0, 0, 1, 1, 0], [0, 1, 0, 1, 0, 0], [0] * 5 + [1]])
    uses, pair = (
        np.vstack([uses, [0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0]]),
        np.repeat([0, 1], [4, 2]),
    )
    at_rest, found = rl.user_equilibrium(river_town), rl.route_flows(river_town)
    flows = {tuple(own): flow for own, flow in zip(
        np.array([found.routes.costs(row) for row in np.eye(6)]).T, found.flow, strict=True
    )}  # fmt: skip
    scores = -np.log([flows.get(tuple(route), 1e-100) for route in uses])
    cost, extra = at_rest.cost, 0.0
    for day in range(30, 400):
        closed = (np.arange(6) == 3) & (day < 60)
        weight = np.exp(np.minimum.reduceat(scores, [0, 4])[pair] - scores) * (uses @ closed == 0)
        flow = (np.array([4200, 700])[pair] * weight / np.bincount(pair, weight)[pair]) @ uses
        if day == 30:
            scores[3] = scores[0] - np.log(0.01)
        cost = np.where(closed, cost, river_town.costs(flow))
        scores, extra = scores + 0.02 * uses @ cost, extra + flow @ cost - at_rest.total_cost
    for game, routes in (
        (river_town, "auto"),
        (river_town, "all"),
        (with_link(river_town, "East", "West"), "auto"),
    ):
        run = rl.simulate(game, rate=0.02, days=400, changes=SOUTH, routes=routes)
        assert run.disruption.extra_cost == pytest.approx(extra, rel=1e-5)
        assert run.disruption.recovery_days == 25


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_a_closure_elsewhere_leaves_habit_alone(river_town, routes):
    game, rule = with_link(river_town, "Far", "Away"), rl.Logit(0.2, habit=0.9)
    elsewhere = Change("close", "extra", first_day=91, last_day=91)
    usual, closed = (
        rl.simulate(game, rule, rate=0.3, days=100, changes=changes, routes=routes)
        for changes in ([NORTH], [NORTH, elsewhere])
    )
    assert closed.flows == pytest.approx(usual.flows)
    assert closed.flows[91, 2] < 0.19 * 4900  # Two days of a tenth who choose afresh.


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_only_the_displaced_choose_afresh_at_overlapping_closures(river_town, routes):
    days = {2: (3, 12), 4: (6, 8), 1: (10, 20), 5: (13, 14)}
    changes = [
        Change("close", river_town.network.link_ids[n], None, *own) for n, own in days.items()
    ]
    options = {"changes": changes, "routes": routes, "start": "uniform", "drop_unreachable": True}
    run = rl.simulate(river_town, rl.Hedge(habit=0.8), rate=0.01, days=25, **options)
    paths, pair = [[0, 2], [0, 4, 3], [1, 3], [5], [2], [4, 3]], np.array([0, 0, 0, 0, 1, 1])
    uses = np.array([np.isin(range(6), path) for path in paths], float)
    scores, cost, shares = np.zeros(6), np.zeros(6), np.zeros(6)
    for day in range(25):
        closed = np.isin(range(6), [n for n, (first, last) in days.items() if first <= day <= last])
        weight = np.exp(-scores) * (uses @ closed == 0)
        chosen = weight / np.maximum(np.bincount(pair, weight), 1e-300)[pair]
        kept = 0.8 * shares * (uses @ closed == 0)
        shares = kept + chosen * (1 - np.bincount(pair, kept)[pair])
        flow = np.array([4200, 700])[pair] * shares @ uses
        assert run.flows[day] == pytest.approx(flow, abs=1e-7)
        cost = np.where(closed, cost, river_town.costs(flow))
        scores += 0.01 * uses @ cost


def test_an_event_is_not_charged_with_an_oscillation(river_town):
    idle = Change("capacity", "ring-road", 1.01, 10, 11)
    found = rl.simulate(river_town, rate=0.14, days=600, changes=idle).disruption
    assert (found.extra_cost, found.pairs) == (0, [])
    found = rl.simulate(river_town, rate=0.14, days=600, changes=SOUTH).disruption
    assert (found.extra_cost, found.recovery_days, found.pairs) == (None, None, [])
    assert "does not settle without the events" in " ".join(found.sentences("minute"))
    plain = rl.simulate(river_town, rate=0.14, days=600, start="equilibrium").history.total_cost
    assert found.periods[1].baseline_total_cost == pytest.approx(plain[30:60].mean())


@pytest.mark.parametrize("days", [160, 400, 1000])
def test_an_event_is_not_charged_with_noise(river_town, days):
    model = rl.Model(river_town, rl.Logit(0.2, habit=0.5), demand_noise=0.03, start="equilibrium")
    run, plain = (
        rl.simulate(model, rate=0.3, days=days, keep="all", changes=own) for own in (NORTH, None)
    )
    apart = np.abs(run.flows - plain.flows).sum(axis=1) / plain.flows.sum(axis=1)
    assert run.disruption.recovery_days == np.flatnonzero(apart > 0.01)[-1] + 1 - 90 == 10
    extra = run.history.total_cost - plain.history.total_cost
    assert run.disruption.extra_cost == pytest.approx(extra.sum())


def test_a_period_that_swings_on_few_links_is_not_settled():
    links = [(1, 2, rl.polynomial(1, 1))] * 2 + [(3, 4, 1)]
    game = rl.RoutingGame.from_links(links, {(1, 2): 1, (3, 4): 1000})
    run = rl.simulate(game, rate=3.8, days=600, changes=Change("capacity", 1, 0.5, 10))
    assert np.ptp(run.flows[-2:, 0]) > 0.3
    assert run.disruption.periods[-1].settling_days is None


def test_the_slowest_link_is_named(real):
    game, works = real("Anaheim"), Change("close", 223, first_day=10, last_day=51)
    run = rl.simulate(game, rl.Logit(0.1, habit=0.8), rate=0.5, days=200, changes=works)
    found, rest = run.disruption, run.disruption.rest_flow
    near = 0.01 * np.maximum(rest, 0.1 * rest[rest > 0.01].mean())
    away = np.abs(run.flows[52:] - rest) > near
    assert (
        found.recovery_days < found.link_recovery_days == np.flatnonzero(away.any(axis=1))[-1] + 1
    )
    assert away[found.link_recovery_days - 1, game.network.link_index[found.slowest_link]]
    assert "Summed over the links" in " ".join(found.sentences("minute"))


def test_tolls_are_costed_where_the_travellers_rest(real):
    game = real("Anaheim").with_changes(Change("close", 223))
    found = rl.compare_tolls(game, rl.Logit(0.1, habit=0.8), rate=0.5, days=400)
    for scheme in found.schemes.values():
        assert scheme.total_cost == pytest.approx(scheme.run.late_total_cost, rel=1e-6)
    assert found.schemes["none"].total_cost > 1.02 * rl.user_equilibrium(game).total_cost


def test_advice_is_what_a_wider_link_really_does(sioux_falls):
    game = rl.load(sioux_falls, demand_scale=0.5)
    found, before = rl.sensitivity(game), rl.stability(game).critical_rate
    assert 12 in [own.link_id for own in found.links(3)]
    assert "link 12," not in found.sentences()[0]
    for link, change in found.steadying():
        wider = rl.load(game.with_changes(Change("capacity", link.link_id, 1.01)), toll_weight=0)
        assert change == pytest.approx(100 * (rl.stability(wider).critical_rate / before - 1), 1e-3)
        assert change > 0


def test_own_routes_are_set_against_their_own_optimum():
    game = rl.RoutingGame.from_links(
        [(1, 2, rl.polynomial(0, 1)), (1, 2, 1), (1, 2, 0)], {(1, 2): 1}
    )
    run = rl.simulate(game, rate=1, days=20_000, routes={(1, 2): [[1], [2]]})
    assert run.cost_against_optimum() == pytest.approx(4 / 3, rel=1e-3)


def test_a_change_can_hold_for_one_class(river_town):
    classes = [rl.UserClass("car", share=0.8), rl.UserClass("truck", share=0.1, pce=2)]
    game = rl.load(river_town, classes=classes)
    table = pd.DataFrame({"link_id": ["south-bridge"], "change": "close", "class": "Truck"})
    classes[1] = rl.UserClass("truck", share=0.1, pce=2, banned=["south-bridge"])
    banned = rl.user_equilibrium(rl.load(river_town, classes=classes))
    edited = rl.user_equilibrium(game.with_changes(rl.read_changes(game, table)))
    assert edited.flow == pytest.approx(banned.flow)
    assert edited.classes["truck"].flow[3] == 0 < edited.classes["car"].flow[3]
    run = rl.simulate(game, rate=0.05, changes=rl.read_changes(game, table.assign(first_day=5)))
    assert run.flow == pytest.approx(banned.flow, abs=1e-3)
    assert run.classes["truck"].flow[3] == 0
    more = game.with_changes(
        [
            Change("demand", value=2, user_class="truck"),
            Change("delay", "lane", 3, user_class="car"),
        ]
    )
    assert [own.demand.total for own in more.layers] == pytest.approx([3920, 1960])
    assert [own.travel_costs.free[4] for own in more.layers] == [5, 2]
    with pytest.raises(rl.InputError, match="same for all classes"):
        Change("capacity", "lane", 0.5, user_class="truck")
    with pytest.raises(rl.InputError, match="no class 'bus'"):
        rl.read_changes(game, table.assign(**{"class": "bus"}))


def test_an_unknown_share_is_not_1(river_town):
    with pytest.raises(rl.InputError, match="n/a"):
        rl.load(river_town, classes=pd.DataFrame({"class": ["car", "bus"], "share": [0.9, "n/a"]}))


def test_a_second_link_to_select_is_refused(cli):
    result = cli("equilibrium", "braess", "--select-link", 1, "--select-link", 2, status=2)
    assert "more than once" in result.output


def test_travellers_can_go_on_from_a_route_free_run(river_town, tmp_path):
    earlier = rl.simulate(river_town, rl.Hedge(habit=0.5), rate=0.05, days=20, start="random")
    rl.save(earlier, tmp_path / "run.nc")
    options = {"rate": 0.05, "days": 30, "start": rl.open_dataset(tmp_path / "run.nc")}
    free, drawn = (
        rl.simulate(river_town, rl.Hedge(habit=0.5), travellers=own, **options)
        for own in (None, 10**12)
    )
    assert drawn.flows == pytest.approx(free.flows, abs=0.05)
