"""Turns, interactions, cost functions and strategies, against known values."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import routelearn as rl

YIELDING = {("lane", "south-road"): 0.25, ("south-bridge", "north-bridge"): 0.1}
INTO_LANE = "north-road", "lane"


def ring(weight, constants=(0, 0, 0)):
    """Three parallel links, each of which is delayed by the next."""
    links = [(1, 2, rl.polynomial(constant, 1)) for constant in constants]
    interactions = dict.fromkeys([(1, 2), (2, 3), (3, 1)], weight)
    return rl.RoutingGame.from_links(links, {(1, 2): 1}, interactions=interactions)


def watling(jacobian=None):
    game = rl.RoutingGame.from_links([(1, 2, 1)] * 3, {(1, 2): 2})
    return game.with_costs(lambda x: [1 + x[0] + 3 * x[1], 2 + 2 * x[0] + x[1], 6 + x[2]], jacobian)


@pytest.mark.parametrize("kind", ["interactions", "differences", "jacobian"])
def test_rest_is_lost_to_a_wave(kind):
    game, matrix = ring(0.8), np.eye(3) + 0.8 * np.roll(np.eye(3), 1, axis=1)
    if kind != "interactions":
        game = game.with_costs(matrix.dot, (lambda _: matrix) if kind == "jacobian" else None)
    found = rl.stability(game)
    assert found.critical_rate == pytest.approx(30 / 7, rel=1e-6)
    assert (found.bifurcation, found.period) == ("neimark-sacker", pytest.approx(4.401689, 1e-5))
    assert "a wave of 4.402 days" in " ".join(found.sentences("minute"))
    below, above = (rl.simulate(game, rate=m * 30 / 7, start="equilibrium") for m in (0.95, 1.05))
    assert below.outcome == "converged"
    assert above.outcome in ("quasi-periodic", "periodic")
    assert np.isnan(below.history.potential).all()


@pytest.mark.parametrize("weight", [2, 3, 10])
@pytest.mark.parametrize("rule", [rl.Hedge(), rl.MWU()], ids=repr)
def test_some_games_are_unstable_at_every_rate(weight, rule):
    game = ring(weight, (0, 0.1, 0.05))
    assert np.ptp(rl.user_equilibrium(game).cost) < 1e-10
    found = rl.stability(game, rule, rate=0.01)
    assert (found.critical_rate, found.stable) == (0, False)
    assert "unstable at every rate" in found.sentences("minute")[0]


def test_a_threshold_that_is_merely_low_is_found():
    gain = (1 + 1.98 * np.exp(2j * np.pi / 3)) / 3
    expected = 2 * gain.real / abs(gain) ** 2
    assert rl.stability(ring(1.98)).critical_rate == pytest.approx(expected, rel=1e-5)


def test_the_replicator_needs_a_potential_to_be_safe():
    assert rl.stability(ring(3), rl.Replicator()).reason.endswith("unstable at every rate.")


@pytest.mark.parametrize("jacobian", [None, lambda _: [[1, 3, 0], [2, 1, 0], [0, 0, 1]]])
def test_watlings_equilibria_are_all_found(jacobian):
    stable = np.array([[1.751513, 0.151313, 0.097175], [0.225717, 1.588485, 0.185798]])
    game = watling(jacobian)
    found = rl.logit_equilibrium(game, 1.0)
    assert np.abs(stable - found.flow).max(axis=1).min() < 1e-6
    assert not found.unique
    assert "need not be unique" in game.summary()
    groups = rl.attractors(game, rl.Logit(0.3), rate=1.0, starts=16)
    ends = [group.flows[-1][np.argsort(group.links)] for group in groups]
    assert np.array(sorted(map(tuple, ends), reverse=True)) == pytest.approx(stable, abs=1e-6)
    ends = [group.flows[-1][np.argsort(group.links)] for group in rl.attractors(game, rate=0.1)]
    assert np.round(sorted(map(tuple, ends)), 6).tolist() == [[0, 2, 0], [2, 0, 0]]


@pytest.mark.parametrize(
    ("junctions", "flows", "theta"),
    [
        (
            {"interactions": YIELDING},
            [2313.167, 1581.713, 2136.401, 2458.479, 876.766, 305.120],
            0.1875400,
        ),
        (
            {"turns": {INTO_LANE: 3}},
            [2208.024, 1724.673, 2090.361, 2542.336, 817.663, 267.303],
            0.2079176,
        ),
        (
            {"turns": {INTO_LANE: math.inf}},
            [1829.719, 2075.101, 2158.095, 2446.725, 371.624, 295.180],
            0.2045267,
        ),
    ],
)
def test_the_town(bridges, junctions, flows, theta):
    game = bridges(**junctions)
    assert rl.logit_equilibrium(game, 0.3).flow == pytest.approx(flows, abs=1e-3)
    assert rl.stability(game, rl.Logit(0.5)).critical_rate == pytest.approx(theta, rel=1e-5)
    assert game.fingerprint != bridges().fingerprint
    assert pickle.loads(pickle.dumps(game)).fingerprint == bridges(**junctions).fingerprint


def test_a_cost_function_gives_what_the_same_interactions_do(bridges):
    game = bridges(interactions=YIELDING, turns={INTO_LANE: 1})
    same = game.with_costs(game.travel_costs)
    for change in ([], rl.Change("capacity", "ring-road", 0.5), rl.Change("time", "lane", 2)):
        flows = [rl.user_equilibrium(one.with_changes(change)).flow for one in (game, same)]
        assert flows[1] == pytest.approx(flows[0], abs=1e-4)
    rates = [rl.stability(one).critical_rate for one in (game, same)]
    assert rates[1] == pytest.approx(rates[0], rel=1e-5)
    assert same.fingerprint != game.with_costs(lambda x: 1 + game.travel_costs(x)).fingerprint


def test_a_route_goes_round_a_block_to_avoid_a_ban():
    ends = {"in": "ax", "left": "xb", "on": "xy", "round": "yz", "back": "zx"}
    links = {name: (*pair, rl.polynomial(1, 1)) for name, pair in ends.items()}
    game = rl.RoutingGame.from_links(links, {("a", "b"): 1}, turns={("in", "left"): math.inf})
    around = {("a", "b"): [["in", "on", "round", "back", "left"]]}
    assert rl.list_routes(game).by_pair() == rl.route_flows(game).routes.by_pair() == around
    assert rl.list_routes(game, around).size == 1
    assert rl.user_equilibrium(game).total_cost == pytest.approx(10) == game.total_cost(np.ones(5))
    assert rl.skims(game).cost[0, 1] == pytest.approx(10)
    assert rl.simulate(game, rate=1, days=5, routes="route-free").flow.tolist() == [1] * 5
    with pytest.raises(rl.InputError, match="takes a banned turn"):
        rl.list_routes(game, {("a", "b"): [["in", "left"]]})


def test_a_tiny_penalty_has_a_tiny_effect(sioux_falls):
    graph = sioux_falls.network.graph
    turns = pd.DataFrame(np.argwhere(graph.head[:, None] == graph.tail) + 1, columns=["from", "to"])
    dear = rl.load(sioux_falls, turns=turns.assign(penalty=1e-10))
    for rule in (rl.Hedge(), rl.Logit(0.5)):
        before, after = (rl.stability(game, rule).critical_rate for game in (sioux_falls, dear))
        assert after == pytest.approx(before, rel=2e-3)
    before, after = (rl.simulate(game, rate=0.02, days=3000).flow for game in (sioux_falls, dear))
    assert after == pytest.approx(before, rel=2e-3)


def test_turn_flows_add_up_to_link_flows(bridges):
    game = bridges(turns={INTO_LANE: 0.5})
    for theta, found in ((None, rl.user_equilibrium(game)), (0.3, rl.logit_equilibrium(game, 0.3))):
        turns = {(turn.from_link, turn.to_link): turn.flow for turn in rl.turn_flows(game, theta)}
        north, south, *_, lane, _ = found.flow
        assert turns[INTO_LANE] + turns["north-road", "north-bridge"] == pytest.approx(north)
        assert turns["south-road", "south-bridge"] == pytest.approx(south)
        assert turns["lane", "south-bridge"] == pytest.approx(lane, abs=1e-3)
        on_links = found.flow @ game.travel_costs(found.flow)
        assert found.total_cost - on_links == pytest.approx(0.5 * turns[INTO_LANE], abs=1e-2)
    with pytest.raises(rl.InputError, match="how many pay the penalties"):
        rl.relative_gap(game, found.flow)


def test_the_optimum_is_given_only_where_total_cost_is_convex(bridges):
    game = ring(0.8, (0, 0.1, 0.2))
    both = 2 * np.eye(3) + 0.8 * (1 - np.eye(3))
    system = np.block([[both, -np.ones((3, 1))], [np.ones(3), 0]])
    expected = np.linalg.solve(system, [0, -0.1, -0.2, 1])[:3]
    assert rl.system_optimum(game).flow == pytest.approx(expected, abs=1e-9)
    assert rl.user_equilibrium(game).unique
    schemes = rl.compare_tolls(game).schemes
    for name in ("optimal", "marginal"):
        assert schemes[name].tolls == pytest.approx(expected + 0.8 * np.roll(expected, 1))
        assert schemes[name].price_of_anarchy == pytest.approx(1)

    town = bridges(interactions=YIELDING)
    with pytest.raises(rl.InputError, match="need not be convex"):
        rl.system_optimum(town)
    found = rl.compare_tolls(town)
    assert "convex" in found.refused["optimal"]
    flow = rl.user_equilibrium(town.marginal()).flow
    rise = [(town.total_cost(flow + e) - town.total_cost(flow - e)) / 2 for e in np.eye(6)]
    assert found.schemes["marginal"].tolls == pytest.approx(rise - town.costs(flow), abs=1e-4)


def as_strategies(game):
    costs = {id_: game.costs.of_links([n]) for n, id_ in enumerate(game.network.link_ids)}
    masses = dict(zip(game.pair_ids(), game.demand.volume, strict=True))
    return rl.RoutingGame.from_strategies(costs, rl.list_routes(game).by_pair(), masses)


def test_a_network_given_as_strategies_is_the_same_game(town, river_town):
    for game in (town, river_town):
        same, link = as_strategies(game), game.network.link_ids[3]
        for solve in (rl.user_equilibrium, rl.system_optimum):
            assert solve(same).flow == pytest.approx(solve(game).flow, rel=1e-7, abs=1e-7)
        flow = rl.logit_equilibrium(game, 0.3).flow
        assert rl.logit_equilibrium(same, 0.3).flow == pytest.approx(flow)
        assert rl.relative_gap(same, flow) == pytest.approx(rl.relative_gap(game, flow))
        assert rl.route_flows(same).entropy == pytest.approx(rl.route_flows(game).entropy, 1e-5)
        rate = rl.stability(game).critical_rate
        assert rl.stability(same).critical_rate == pytest.approx(rate, rel=1e-5)
        runs = [rl.simulate(one, rate=rate / 2, days=30) for one in (game, same)]
        assert runs[1].flows == pytest.approx(runs[0].flows)
        closed = rl.compare(game, [rl.Change("close", link)]).scenario.equilibrium.flow
        event = rl.Change("close", link, first_day=3)
        run = rl.simulate(same, rate=rate / 10, days=6000, changes=event)
        assert run.flow == pytest.approx(closed, rel=1e-3, abs=1e-3)


def test_strategies_do_not_combine_as_a_networks_routes_would():
    costs = {"a": 1, "b": rl.polynomial(3, 1), "c": rl.polynomial(3, 2), "d": 1}
    game = rl.RoutingGame.from_strategies(costs, {"p": [["a", "c"], ["b", "d"]]}, {"p": 3})
    found = rl.user_equilibrium(game)
    assert found.flow == pytest.approx([1, 2, 1, 2])
    assert found.total_cost == pytest.approx(18)
    assert rl.stability(game).critical_rate == pytest.approx(2 / (3 * 2 / 3))
    assert rl.twolink.TwoLinkMap.from_network("shannon", game, rate=1).rest_point == pytest.approx(
        1 / 3
    )


@pytest.mark.parametrize("kind", ["turns", "interactions", "strategies"])
def test_every_study_speaks_of_the_users_links(bridges, kind, tmp_path):
    junctions = {"turns": {INTO_LANE: 0.5}, "interactions": YIELDING}
    game = bridges(**{kind: junctions[kind]}) if kind in junctions else as_strategies(bridges())
    analysis = rl.analyze(game, days=600)
    assert [run.outcome.settles for run in analysis.runs] == [True, False, False]
    rate = analysis.stability.critical_rate / 2
    event = rl.Change("capacity", "lane", 0.5, 5, 9)
    run = rl.simulate(game, rate=rate, days=80, changes=event, shares=True)
    comparison = rl.compare(game, [rl.Change("close", "lane")])
    arrays = [
        *(analysis.equilibrium.flow, analysis.stability.weights, comparison.columns["base_flow"]),
        *(run.flow, run.flows[0], run.flow_deviation, run.disruption.worst_period.mean_flow),
        rl.sensitivity(game).total_cost_elasticity,
        rl.fluctuations(game, rate=rate, demand_noise=0.01).deviation,
        rl.select_link(game, "north-road").link_flows,
        rl.compare_tolls(game, rate=rate, days=50).schemes["stabilizing"].gain,
    ]
    assert {array.shape for array in arrays} == {(6,)}
    assert run.game.network.link_ids == game.network.link_ids == tuple(run.to_xarray().link.values)
    rl.write_report(analysis, tmp_path / "report.html")
    rl.write_comparison(comparison, tmp_path / "comparison.html")
    noisy = rl.simulate(game, rate=1.8 * rate, days=150, keep=120, demand_noise=0.05, noise=0.02)
    counts = pd.DataFrame(noisy.flows, columns=game.network.link_ids).iloc[:, :4].stack()
    counts *= np.random.default_rng(0).normal(1, 0.01, len(counts))
    counts = counts.rename_axis(["day", "link_id"]).reset_index(name="flow")
    assert rl.fit(game, counts).rate == pytest.approx(1.8 * rate, rel=0.1)


@pytest.mark.parametrize(
    ("junctions", "cause"),
    [
        ({"turns": {("lane", "nowhere"): 1}}, "no link 'nowhere'"),
        ({"turns": {("lane", "north-road"): 1}}, "does not end where"),
        ({"turns": {INTO_LANE: -1}}, "penalty of the turn is -1"),
        ({"turns": {INTO_LANE: math.nan}}, "penalty of the turn is nan"),
        ({"interactions": {("lane", "lane"): 1}}, "both links are the same"),
        ({"interactions": {INTO_LANE: -1}}, "weight is -1"),
    ],
)
def test_bad_junctions_name_their_cause(bridges, junctions, cause):
    with pytest.raises(rl.InputError, match=cause):
        bridges(**junctions)


def test_a_ban_that_cuts_a_pair_off_is_named():
    links, turns = [(1, 2, 1), (2, 3, 1), (2, 4, 1)], {(1, 3): 1, (1, 2): math.inf}
    with pytest.raises(rl.InputError, match=r"ban on the turn from link 1 .* into link 2"):
        rl.RoutingGame.from_links(links, {(1, 3): 1, (1, 4): 1}, turns=turns)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x[:1], "shape"),
        (lambda x: 1.0, "shape"),
        (lambda x: x - 1, "returns is -1"),
        (lambda x: np.where(x > 0.4, np.nan, x), "returns is nan"),
    ],
)
def test_a_bad_cost_function_names_its_cause(twins, function, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.user_equilibrium(twins.with_costs(function))


def test_a_solver_that_fails_says_how_far_it_got(twins):
    game = twins.with_costs(lambda x: [1.0 + 2 * (x[0] > 0.5), 2.0])
    with pytest.raises(rl.TargetMissed, match=r"stopped falling at 0\.\d"):
        rl.user_equilibrium(game)


@pytest.mark.parametrize(
    ("strategies", "cause"),
    [
        ({"p": [["a", "z"]]}, "resource 'z', which has no cost"),
        ({"p": [["a", "a"]]}, "a resource twice"),
        ({"p": [["a", "b"], ["b", "a"]]}, "a strategy twice"),
        ({"p": []}, "no strategy"),
        ({"p": ["ab"]}, "as a list"),
        ({"q": [["a"]]}, "both strategies and a mass"),
    ],
)
def test_bad_strategies_name_their_cause(strategies, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.RoutingGame.from_strategies({"a": 1, "b": 2}, strategies, {"p": 1})
