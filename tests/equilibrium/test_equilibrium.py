import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent import checked_gap

import routelearn as rl

POTENTIALS = {
    "Braess-Example": 386.00000008,
    "SiouxFalls": 4231335.28710744,
    "Eastern-Massachusetts": 26160.3459229,
    "Berlin-Friedrichshain": 618038.880728,
    "Anaheim": 1286032.171096,
    "Barcelona": 1265654.92203176,
    "Winnipeg": 827911.494629963,
    "Chicago-Sketch": 17313018.7387477,
    "Berlin-Center": 20817213.19861,
    "Austin-sdb": None,
}


@pytest.mark.parametrize("name", POTENTIALS)
def test_written_flows_pass_an_independent_check(cli_json, data, real, tmp_path, name):
    gap = 1e-8 if name == "Austin-sdb" else 1e-12
    path = tmp_path / "flows.csv"
    result = cli_json("equilibrium", data / "tntp" / name, "--gap", gap, "--flows", path)
    flow = pd.read_csv(path)["flow"].to_numpy()
    assert result["relative_gap"] <= gap
    assert abs(checked_gap(real(name), flow)) <= max(gap, 1e-11)
    if POTENTIALS[name]:
        assert result["potential"] == pytest.approx(POTENTIALS[name], rel=1e-9)


@given(st.integers(0, 10**6))
def test_random_games_with_free_cycles_reach_the_gap(random_game, seed):
    game = random_game(seed, cycles=True)
    assert abs(checked_gap(game, rl.user_equilibrium(game).flow)) < 1e-11
    assert abs(checked_gap(game.marginal(), rl.system_optimum(game).flow)) < 1e-11


@pytest.mark.parametrize("network", ["city", "tntp/Anaheim"])
def test_an_impossible_gap_ends_with_the_gap_reached(cli, request, network):
    where = network if network == "city" else request.getfixturevalue("data") / network
    result = cli("equilibrium", where, "--gap", 1e-30, status=1)
    assert "stopped falling at" in result.stderr


def test_a_toll_moves_flow_but_is_no_travel_cost():
    found = rl.user_equilibrium(rl.load("pigou").with_tolls({1: 0.5}))
    assert found.flow == pytest.approx([0.5, 0.5])
    assert found.total_cost == pytest.approx(0.75)


def test_the_users_own_ids_come_back(tmp_path):
    big = 10_000_000_000
    links = [(7, 900, 0), (900, big, rl.polynomial(1, 1)), (900, big, 2)]
    game = rl.RoutingGame.from_links(links, {(7, big): 3})
    rl.write_links(game, tmp_path / "f.csv", flow=rl.user_equilibrium(game).flow)
    table = pd.read_csv(tmp_path / "f.csv")
    assert table["to_node"].tolist() == [900, big, big]
    assert table["flow"].tolist() == pytest.approx([3, 1, 2])


def test_no_state_leaks_between_calls():
    first, second = rl.load("city"), rl.load("city")
    flow = np.full(first.network.links, 5000.0)
    gap, solved = rl.relative_gap(first, flow), rl.user_equilibrium(first)
    assert np.array_equal(rl.user_equilibrium(second).flow, solved.flow)
    assert rl.relative_gap(second, flow) == gap


def test_a_rewritten_demand_file_is_read_afresh(tmp_path):
    path = tmp_path / "demand.csv"
    for trips in (1000, 2000):
        path.write_text(f"origin,destination,trips\n1,4,{trips}\n")
        assert rl.user_equilibrium(rl.load("braess", demand=path)).flow[0] == pytest.approx(trips)


def test_maximum_entropy_makes_successive_choices_independent():
    stage = [rl.polynomial(0, 1), rl.polynomial(0, 3)]
    links = [(node, node + 1, cost) for node in (1, 2) for cost in stage]
    found = rl.route_flows(rl.RoutingGame.from_links(links, {(1, 3): 16}))
    assert sorted(found.flow) == pytest.approx([1, 3, 3, 9], rel=1e-6)


def test_published_route_counts_and_entropy(real):
    found = rl.route_flows(real("SiouxFalls"))
    assert found.routes.size == 770
    assert found.entropy == pytest.approx(59235.0988, rel=1e-6)
    assert rl.list_routes(real("Chicago-Sketch"), "equilibrium").size == 126_870
