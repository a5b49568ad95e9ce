"""The solver where it is hard: overloaded links, sharp delays, free cycles and warm starts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent import checked_gap
from scipy.optimize import brentq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import routelearn as rl
from routelearn.equilibrium.solve import best_equilibrium


@pytest.mark.parametrize(
    ("name", "scale"), [("city", 20), ("Anaheim", 10), ("Winnipeg", 3), ("Terrassa-Asymmetric", 1)]
)
def test_overloaded_networks_reach_the_gap(request, name, scale):
    game = rl.load(name) if name == "city" else request.getfixturevalue("real")(name)
    game = game.with_demand_scale(scale)
    assert abs(checked_gap(game, rl.user_equilibrium(game, 1e-10).flow)) <= 1e-10


@pytest.mark.parametrize("capacity", [50, 10, 3])
def test_a_link_that_nobody_can_avoid_costs_the_others_no_accuracy(capacity):
    def city_behind(connector):
        city = rl.load("city")
        links = [(*city.network.ends(n), city.costs.of_links([n])) for n in range(len(city.tolls))]
        trips = dict(zip(city.pair_ids(), city.demand.volume, strict=True))
        (origin, destination), *_ = trips
        trips["zone", destination] = 4200
        return rl.RoutingGame.from_links([*links, ("zone", origin, connector)], trips)

    found = rl.user_equilibrium(city_behind(rl.bpr(1, capacity)))
    assert found.cost[-1] > 1e6
    assert found.flow == pytest.approx(rl.user_equilibrium(city_behind(1)).flow, abs=1e-4)


@pytest.mark.parametrize("trips", [900, 2050, 5000])
@pytest.mark.parametrize("delay", [rl.conical(1, 1000, 200), rl.akcelik(1, 1000, 1e-4)])
def test_newton_steps_do_not_swing_across_a_sharp_bend(delay, trips):
    game = rl.RoutingGame.from_links([(1, 2, delay), (1, 2, delay.plus(1e-4))], {(1, 2): trips})

    def excess(x):
        return np.subtract(*game.costs([x, trips - x]))

    expected = brentq(excess, 0, trips, xtol=1e-12) if excess(trips) > 0 else trips
    assert rl.user_equilibrium(game).flow[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("delay", ["conical", "akcelik"])
def test_other_delays_reach_the_gap_on_a_real_network(data, delay, scale):
    game = rl.load(data / "tntp/Anaheim", delay=delay, demand_scale=scale)
    assert abs(checked_gap(game, rl.user_equilibrium(game).flow)) < 1e-11
    assert abs(checked_gap(game.marginal(), rl.system_optimum(game).flow)) < 1e-11


def test_a_tie_with_a_steep_empty_link_does_not_hold_up_the_flow():
    line = rl.polynomial
    links = [(1, 2, line(2, 0, 0, 0, 1)), (1, 2, line(2, 3)), (1, 3, 1), (3, 2, 1), (4, 3, 0)]
    game = rl.RoutingGame.from_links(links, {(1, 2): 1, (4, 2): 1})
    assert abs(checked_gap(game, rl.user_equilibrium(game, 1e-14).flow)) <= 1e-14


@given(st.integers(0, 10**6))
def test_no_flow_goes_round_in_circles(random_game, seed):
    game = random_game(seed, cycles=True)
    origin = game.pair_ids()[0][0]
    game = rl.load(game, demand={pair: 3 for pair in game.pair_ids() if pair[0] == origin})
    used, graph = rl.user_equilibrium(game).flow > 0, game.network.graph
    links = coo_array((used[used], (graph.tail[used], graph.head[used])), (len(graph.through),) * 2)
    assert connected_components(links, connection="strong")[0] == game.network.nodes


def test_a_blocked_link_costs_infinitely_much():
    game = rl.load("braess")
    game = replace(game, network=game.network.with_blocked(np.arange(5) == 4))
    for found in (rl.user_equilibrium(game), rl.system_optimum(game)):
        assert found.cost.tolist() == pytest.approx([20, 45, 45, 20, np.inf])


@pytest.mark.parametrize("name", ["Winnipeg", "Chicago-Sketch"])
def test_the_bits_do_not_depend_on_the_threads(real, name):
    flows = []
    for count in (1, 3):
        with rl.threads(count):
            flows.append(rl.user_equilibrium(replace(real(name))).flow)
    assert np.array_equal(*flows)


def scenarios(game, link):
    one = np.arange(game.network.links) == link
    yield replace(game, travel_costs=game.travel_costs.scaled(1.0 + one, 1 - 0.5 * one))
    yield game.with_tolls(5.0 * one)
    yield game.with_demand_scale(1.3)
    closed = game.network.with_blocked(one)
    if (served := game.demand.connected(closed)).any():
        yield replace(game, network=closed, demand=game.demand.only(served))


@given(st.integers(0, 10**6))
def test_a_start_from_another_game_ends_at_the_equilibrium(random_game, seed):
    game = random_game(seed, cycles=True)
    for scenario in scenarios(game, rl.user_equilibrium(game).flow.argmax()):
        for start, end in ((game, scenario), (scenario, game)):
            assert abs(checked_gap(end, best_equilibrium(end, near=start).flow)) < 1e-11


def test_a_start_from_another_game_begins_near_and_leaves_no_trace():
    game = rl.load("city")
    for scenario in scenarios(game, np.argsort(rl.user_equilibrium(game).flow)[300]):
        gaps = []
        with rl.progress(lambda _, done, __, gaps=gaps: gaps.append(np.exp(-done))):
            warm = best_equilibrium(scenario, near=game)
        cold = best_equilibrium(scenario)
        assert gaps[0] < 0.2
        assert warm.flow == pytest.approx(cold.flow, abs=1e-4)
        assert np.array_equal(cold.flow, best_equilibrium(replace(scenario)).flow)


def test_a_game_with_other_links_is_no_start():
    assert best_equilibrium(rl.load("pigou"), near=rl.load("braess")).flow == pytest.approx([1, 0])
