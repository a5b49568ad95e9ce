import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import routelearn as rl

CRITICAL_RATES = {
    "SiouxFalls": 0.0986164789,
    "Eastern-Massachusetts": 8.12908,
    "Berlin-Friedrichshain": 0.253875,
    "Chicago-Sketch": 0.3137797,
}


def either_side(game, rule=None, days=1000, **options):
    critical = rl.stability(game, rule, **options).critical_rate
    options |= {"start": "equilibrium", "regret_by_pair": False}
    return [rl.simulate(game, rule, rate=m * critical, days=days, **options) for m in (0.95, 1.05)]


@pytest.mark.parametrize("name", CRITICAL_RATES)
def test_published_critical_rates(real, name):
    assert rl.stability(real(name)).critical_rate == pytest.approx(CRITICAL_RATES[name], rel=1e-5)


def test_the_links_and_the_critical_demand_of_sioux_falls(sioux_falls):
    found = rl.stability(sioux_falls, rate=0.05)
    assert [(link.from_node, link.to_node, round(link.weight, 3)) for link in found.links[:4]] == [
        (15, 14, 0.222),
        (14, 15, 0.198),
        (14, 11, 0.131),
        (11, 14, 0.121),
    ]
    assert found.stable
    assert found.critical_demand_scale == pytest.approx(1.19413, rel=1e-5)
    for scale, rate in ((0.8, 0.227209), (1.5, 0.0203239)):
        scaled = sioux_falls.with_demand_scale(scale)
        assert rl.stability(scaled).critical_rate == pytest.approx(rate, rel=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "SiouxFalls",
        "Anaheim",
        "Winnipeg",
        "Barcelona",
        "Berlin-Friedrichshain",
        "Chicago-Sketch",
        "Berlin-Center",
    ],
)
def test_simulation_confirms_the_threshold(real, name):
    below, above = either_side(real(name))
    assert below.outcome == "converged"
    assert (above.outcome, above.period) == ("periodic", 2)


@pytest.mark.parametrize(
    "rule",
    [
        rl.FoReL("tsallis:0.5"),
        rl.FoReL("renyi:0.5"),
        rl.FoReL("log-barrier"),
        rl.Hedge(memory_loss=0.1),
        rl.Hedge(optimism=1),
        rl.FoReL("tsallis:0.5", memory_loss=0.2, optimism=0.5),
        [rl.Population(0.3, relative_rate=3), rl.Population(0.7)],
        [rl.Population(0.3, rl.FoReL("log-barrier"), 3), rl.Population(0.7)],
        [rl.Population(0.3, rl.Hedge(memory_loss=0.1), 3), rl.Population(0.7)],
    ],
    ids=lambda rule: repr(rule)[:60],
)
def test_simulation_confirms_the_threshold_of_each_rule(sioux_falls, rule):
    below, above = either_side(sioux_falls, rule, days=2000)
    assert np.abs(np.diff(below.flows, axis=0)).max() < 1e-3
    assert below.outcome in ("converged", "stationary", "settling")
    assert (above.outcome, above.period) == ("periodic", 2)


def test_simulation_confirms_the_threshold_of_rep(sioux_falls):
    # Oscillating moves REP to other route flows of the same equilibrium, where it may rest again.
    below, above = either_side(sioux_falls, rl.REP())
    assert below.outcome == "converged"
    assert below.checks.relative_gap.max() < 1e-4
    assert above.checks.relative_gap.max() > 5e-3


@given(st.integers(0, 10**6))
def test_the_matrix_free_rate_is_the_dense_eigenvalue(random_game, seed):
    game = random_game(seed, cycles=True)
    found = rl.route_flows(game)
    routes = found.routes
    incidence = np.column_stack([routes.costs(unit) for unit in np.eye(game.network.links)])
    mean = np.column_stack([routes.pair_sum(found.flow * c) / routes.trips for c in incidence.T])
    covariance = (incidence - mean).T @ (found.flow[:, None] * (incidence - mean))
    slope = game.costs.with_slope(rl.user_equilibrium(game).flow)[1]
    largest = np.linalg.eigvals(slope[:, None] * covariance).real.max()
    assert 2 / (rl.stability(game).critical_rate or np.inf) == pytest.approx(
        largest, rel=1e-4, abs=1e-5
    )


def test_closed_forms_on_two_links(twins):
    assert rl.stability(twins).critical_rate == pytest.approx(4)
    assert rl.stability(twins, rl.Hedge(memory_loss=0.5)).critical_rate == pytest.approx(3)
    assert rl.stability(twins, rl.Hedge(optimism=1)).critical_rate == pytest.approx(4 / 3)
    found = rl.stability(twins, rate=10)
    assert (found.stable, found.critical_demand_scale) == (False, pytest.approx(0.4))


@pytest.mark.parametrize(
    "links", [[(1, 2, rl.polynomial(1, 1))], [(1, 2, 1), (1, 2, 1)], [(1, 2, 0), (1, 2, 0)]]
)
def test_without_choice_or_congestion_every_rate_is_stable(links):
    found = rl.stability(rl.RoutingGame.from_links(links, {(1, 2): 1}), rate=100)
    assert (found.critical_rate, found.stable, found.critical_demand_scale) == (None, True, None)
    assert "no pair has a choice" in found.reason


@pytest.mark.parametrize(
    ("rule", "options", "reason"),
    [
        (rl.Greedy(), {}, "no rate"),
        (rl.Replicator(), {}, "continuous time"),
        (rl.REP(0.1), {}, "never comes to rest"),
        (None, {"noise": 0.1}, "chance"),
        (None, {"schedule": "harmonic"}, "constant schedule"),
        (None, {"routes": "growing"}, "growing"),
    ],
)
def test_where_there_is_no_such_number_it_says_why(twins, rule, options, reason):
    found = rl.stability(twins, rule, rate=1, **options)
    assert (found.critical_rate, found.stable) == (None, None)
    assert reason in found.reason


@pytest.mark.parametrize("rule", [rl.Hedge(), rl.FoReL("log-barrier"), rl.FoReL("tsallis:0.3")])
@pytest.mark.parametrize(
    "costs",
    [
        (rl.polynomial(0, 1), 1),
        (rl.polynomial(1, 1), 1),
        (rl.polynomial(0, 1), 0),
        (rl.bpr(1, 9), 1),
    ],
)
def test_a_tie_that_nobody_takes_up_is_no_choice(rule, costs):
    game = rl.RoutingGame.from_links([(1, 2, cost) for cost in costs], {(1, 2): 1})
    assert rl.stability(game, rule).critical_rate is None


def test_a_free_two_way_link_is_used_both_ways():
    roads = [(a, b, rl.polynomial(1, 1)) for a, b in ("Ax", "Ay", "xB", "yB")]
    game = rl.RoutingGame.from_links([*roads, ("x", "y", 0), ("y", "x", 0)], {("A", "B"): 1})
    assert rl.stability(game).critical_rate == pytest.approx(4)
    assert rl.route_flows(game).flow == pytest.approx([0.25] * 4)


def test_a_small_share_under_heavy_tails_has_its_threshold():
    game = rl.RoutingGame.from_links([(1, 2, rl.polynomial(0, 1)), (1, 2, 0.999)], {(1, 2): 1})
    expected = 2 * (1 / 0.999**2 + 1 / 0.001**2)
    assert rl.stability(game, rl.FoReL("log-barrier")).critical_rate == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize("capacity", [50, 10])
@pytest.mark.parametrize("routes", ["auto", "all"])
def test_an_overloaded_link_that_offers_no_choice_changes_nothing(bridges, capacity, routes):
    found = rl.analyze(bridges(rl.bpr(1, capacity)), routes=routes)
    assert found.stability.critical_rate == pytest.approx(0.105698, rel=1e-5)
    assert [run.outcome for run in found.runs] == ["converged", "chaotic", "chaotic"]


def test_memory_loss_can_be_unstable_on_a_window_only():
    links = [("A", "B", rl.bpr(8, 4000)), ("A", "B", rl.bpr(15, 200))]
    game, rule = rl.RoutingGame.from_links(links, {("A", "B"): 4000}), rl.Hedge(memory_loss=0.3)
    assert rl.stability(game, rule).unstable_ranges == [
        pytest.approx((0.00265444, 0.0530334), rel=1e-5)
    ]
    for rate, stable in ((0.002, True), (0.01, False), (0.06, True)):
        assert rl.stability(game, rule, rate=rate).stable is stable
        assert (rl.simulate(game, rule, rate=rate, start="equilibrium").period is None) is stable


def test_all_rules_with_memory_loss_share_one_named_choice_set(sioux_falls):
    rules = rl.Hedge(memory_loss=0.3), rl.FoReL("shannon", memory_loss=0.3)
    hedge, shannon = (rl.stability(sioux_falls, rule) for rule in rules)
    listed = rl.stability(sioux_falls, rules[0], routes="efficient")
    tsallis = rl.stability(sioux_falls, rl.FoReL("tsallis:0.5", memory_loss=0.3))
    assert (
        hedge.critical_rate
        == shannon.critical_rate
        == pytest.approx(listed.critical_rate, rel=1e-6)
    )
    assert tsallis.route_set == listed.route_set
    assert "efficient routes" in " ".join(hedge.sentences("minute"))


def test_a_free_cycle_is_exact_beside_too_many_routes_to_list():
    roads = [(a, b, rl.bpr(10, 1000)) for a, b in ("Oa", "Ob", "aD", "bD")]
    roads += [("a", "b", 0), ("b", "a", 0)] + [(n, n + 1, own) for n in range(14) for own in (1, 2)]
    found = rl.stability(rl.RoutingGame.from_links(roads, {("O", "D"): 3000, (0, 14): 1}))
    assert (found.route_set, found.critical_rate) == (
        "route-free",
        pytest.approx(0.0658436, rel=1e-5),
    )


def test_a_mix_is_judged_at_the_lower_of_its_rest_points(sioux_falls):
    mix = [rl.Population(0.3, relative_rate=10), rl.Population(0.7)]
    for start, rate in ((None, 0.026653), ("equilibrium", 0.026653), ("free-flow", 0.0422229)):
        assert rl.stability(sioux_falls, mix, start=start).critical_rate == pytest.approx(
            rate, rel=1e-4
        )
    assert rl.stability(sioux_falls, mix, rate=0.035).stable is False
    assert rl.simulate(sioux_falls, mix, rate=0.035, start="equilibrium").period == 2
    assert rl.simulate(sioux_falls, mix, rate=0.035, start="settled").outcome == "converged"


def test_the_start_equilibrium_gives_every_regularizer_the_same_shares(town):
    mix = [rl.Population(0.3, rl.FoReL("log-barrier"), 4), rl.Population(0.7)]
    first, second = rl.simulate(town, mix, rate=0.01, days=1, start="equilibrium").shares
    assert first == pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim", "Winnipeg", "Chicago-Sketch"])
@pytest.mark.parametrize("gap", [1e-5, 1e-8])
def test_a_rough_equilibrium_gives_only_the_digits_that_hold(real, name, gap):
    rough, fine = rl.stability(real(name), gap=gap), rl.stability(real(name))
    assert rough.critical_rate == pytest.approx(fine.critical_rate, rel=5 * 10.0**-rough.digits)
    assert (f"hold to {rough.digits} digit" in " ".join(rough.sentences("minute"))) == (
        rough.digits < 6
    )


def test_rep_on_a_long_list_of_tied_routes_has_the_critical_rate_of_hedge():
    game = rl.load("grid:24")
    found = rl.stability(game, rl.REP())
    assert "344,438 listed" in found.route_set
    assert found.critical_rate == pytest.approx(rl.stability(game).critical_rate, rel=1e-6)
