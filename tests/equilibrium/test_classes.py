"""Equilibria with user classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from independent import spent_and_least

import routelearn as rl
from routelearn import UserClass

# Both roads take 10 + flow / 10. The second is shorter, and has a toll.
ROADS = pd.DataFrame(
    {"from": 1, "to": 2, "constant": 10, "slope": 0.1, "length": [8, 4], "toll": [0, 2]}
)


def two_roads(*classes, **options):
    return rl.load(ROADS, demand={(1, 2): 100}, classes=classes, **options)


@pytest.fixture(scope="module")
def mixed():
    trucks = UserClass("truck", share=0.1, pce=2, toll_weight=0.5, distance_weight=1)
    return two_roads(UserClass("car"), trucks)


def test_each_class_goes_by_its_own_costs(mixed):
    # Cars level x1 / 10 = x2 / 10 + 2 with x1 + x2 = 120. Trucks then save 5 on the second road.
    found = rl.user_equilibrium(mixed)
    car, truck = found.classes.values()
    assert found.flow == pytest.approx([70, 50])
    assert (*car.flow, *truck.flow) == pytest.approx([70, 30, 0, 10])
    assert (car.total_cost, car.toll_cost) == pytest.approx((70 * 17 + 30 * 15, 60))
    assert (truck.trips, truck.mean_cost, truck.toll_cost) == pytest.approx((10, 19, 10))
    assert found.total_cost == pytest.approx(car.total_cost + 2 * truck.total_cost)
    assert found.potential == pytest.approx(1200 + (70**2 + 50**2) / 20 + 30 * 2 + 20 * 5)


def test_the_optimum_counts_each_class_s_distance_and_tolls_reach_it(mixed):
    optimum = rl.system_optimum(mixed)
    assert optimum.class_flows == pytest.approx(np.array([[60, 40], [0, 20]]))
    assert optimum.total_cost == pytest.approx(120 * 16 + 20 * 4)
    schemes = rl.compare_tolls(mixed, fixed={2: 1}).schemes
    assert schemes["optimal"].total_cost == pytest.approx(optimum.total_cost)
    assert schemes["marginal"].total_cost == pytest.approx(optimum.total_cost)
    # 25 cars and 20 car equivalents of trucks stay, and these feel half of the toll.
    assert schemes["fixed"].revenue == pytest.approx(25 + 0.5 * 20)


def test_a_class_counts_the_tolls_that_the_network_ignores():
    classes = UserClass("blind", share=0.2), UserClass("thrifty", toll_weight=2)
    found = rl.user_equilibrium(two_roads(*classes, toll_weight=0))
    assert found.class_flows == pytest.approx(np.array([[0, 20], [80, 20]]))


def test_the_gap_needs_each_class_s_flows(mixed):
    flows = {"truck": [10, 0], "car": [50, 50]}
    assert rl.relative_gap(mixed, flows) == pytest.approx(20 * 5 / (100 * 17 + 20 * 25))
    assert rl.relative_gap(mixed, rl.user_equilibrium(mixed).class_flows) < 1e-12
    for ask in (lambda: rl.relative_gap(mixed, [70, 50]), lambda: mixed.total_cost([70, 50])):
        with pytest.raises(rl.InputError, match="each"):
            ask()
    with pytest.raises(rl.InputError, match="closed to them"):
        rl.relative_gap(two_roads(UserClass("car", banned=[1])), {"car": [50, 50]})


def test_route_flows_come_by_class_in_vehicles(mixed):
    assert rl.route_flows(mixed, "truck").flow == pytest.approx([10])
    assert sorted(rl.route_flows(mixed, "car").flow) == pytest.approx([30, 70])
    with pytest.raises(rl.InputError, match="Name a class; they are car, truck"):
        rl.route_flows(mixed)


def test_each_class_splits_by_logit_on_its_own_costs(mixed):
    found = rl.logit_equilibrium(mixed, theta=0.5)
    difference = (found.flow[0] - found.flow[1]) / 10
    for own, offset in zip(found.classes.values(), (-2, 3), strict=True):
        assert own.flow[1] / own.flow[0] == pytest.approx(np.exp(0.5 * (difference + offset)))


def test_classes_follow_a_change_of_the_game(mixed):
    assert rl.user_equilibrium(mixed.with_demand_scale(2)).classes["truck"].trips == pytest.approx(
        20
    )
    game = two_roads(UserClass("car"), UserClass("truck", banned=[2]))
    with pytest.raises(rl.InputError, match="open to the class truck leads from 1 to 2"):
        replace(game, network=game.network.with_blocked(np.array([True, False])))


def test_the_fingerprint_tells_classes_apart():
    settings = [{}, {"pce": 2, "share": 0.5}, {"banned": [1]}, {"toll_weight": 2}]
    settings += [{"distance_weight": 1}]
    prints = [two_roads(UserClass("a"), UserClass("b", **own)).fingerprint for own in settings]
    assert len(set(prints)) == len(settings)
    assert prints[0] == two_roads(UserClass("a"), UserClass("b")).fingerprint


def test_two_equal_classes_give_the_results_of_one():
    halves = [UserClass("a", share=0.3), UserClass("b", share=0.35, pce=2)]
    for solve in (rl.user_equilibrium, rl.system_optimum):
        one, two = solve(rl.load("city")), solve(rl.load("city", classes=halves))
        assert two.flow == pytest.approx(one.flow, abs=1e-4)
        assert (two.potential, two.total_cost) == pytest.approx((one.potential, one.total_cost))


@pytest.mark.parametrize(
    ("name", "weight", "bans"),
    [
        ("SiouxFalls", 0.5, "29 48"),
        ("Anaheim", 1e-4, "300 301"),
        ("Chicago-Sketch", 0.5, "600 900"),
    ],
)
def test_each_class_s_written_flows_pass_an_independent_check(
    cli_json, data, tmp_path, name, weight, bans
):
    folder, table, path = data / "tntp" / name, tmp_path / "classes.csv", tmp_path / "flows.csv"
    table.write_text(
        f"class,share,pce,distance_weight,banned\ncar,0.8,1,0,\ntruck,0.1,2.5,{weight},{bans}\n"
    )
    result = cli_json("equilibrium", folder, "--classes", table, "--gap", 1e-10, "--flows", path)
    flows, plain = pd.read_csv(path), rl.load(folder, distance_weight=0)
    length = rl.load(folder, distance_weight=1).costs.free - plain.costs.free
    time, banned = plain.costs(flows["flow"]), flows["link_id"].isin(map(int, bans.split())).values
    cars = spent_and_least(plain, flows["flow_car"].values, time, banned & False, 0.8)
    trucks = spent_and_least(plain, flows["flow_truck"].values, time + weight * length, banned, 0.1)
    spent, least = np.array(cars) + 2.5 * np.array(trucks)
    assert flows["flow_car"][banned].any()
    assert flows["flow"].values == pytest.approx(flows["flow_car"] + 2.5 * flows["flow_truck"])
    assert abs(1 - least / spent) <= 1e-10
    assert result["classes"]["truck"]["total_cost"] == pytest.approx(trucks[0])
