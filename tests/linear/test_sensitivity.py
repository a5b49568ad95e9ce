"""The adjoint's elasticities, against published values and differences of whole solves."""

import numpy as np
import pytest

import routelearn as rl
from routelearn.linear.elasticities import by_adjoint, by_differences, has_adjoint
from routelearn.linear.stability import linearised


def differences(game, link, kind="capacity", step=2e-3):
    """For the critical rate and total cost: the elasticity by central differences."""
    games = [game.with_changes(rl.Change(kind, link, np.exp(h))) for h in (-step, step)]
    figures = [
        (rl.stability(g).critical_rate or 1, rl.user_equilibrium(g).total_cost) for g in games
    ]
    return np.diff(np.log(figures), axis=0)[0] / (2 * step)


def test_sioux_falls_has_its_reference_values(sioux_falls):
    found = rl.sensitivity(sioux_falls)
    by_ends = {own[1:3]: own for own in found.links()}
    for ends, of_rate, of_cost in [
        ((22, 23), 0.4636, -0.032732),
        ((15, 10), 0.4178, -0.111497),
        ((15, 14), 0.1659, -0.030818),
        ((14, 11), -0.1344, -0.047291),
    ]:
        assert by_ends[ends].critical_rate_elasticity == pytest.approx(of_rate, abs=1e-4)
        assert by_ends[ends].total_cost_elasticity == pytest.approx(of_cost, abs=2e-6)
    assert next(iter(by_ends)) == (22, 23)
    assert (found.critical_rate_elasticity < 0).sum() == 20


@pytest.mark.parametrize("seed", range(8))
def test_random_games_with_tolls_and_free_links_agree_with_differences(random_game, seed):
    game = random_game(seed, cycles=seed % 2)
    game = game.with_tolls(np.random.default_rng(seed).uniform(0, 0.3, game.network.links))
    found = rl.sensitivity(game)
    for link in found.links():
        of_rate, of_cost = differences(game, link.link_id)
        if found.critical_rate:
            assert link.critical_rate_elasticity == pytest.approx(of_rate, abs=1e-3)
        assert link.total_cost_elasticity == pytest.approx(of_cost, abs=1e-5)
        of_time = differences(game, link.link_id, "time")[1]
        assert link.total_cost_time_elasticity == pytest.approx(of_time, abs=1e-5)
        assert link.braess == (of_time < -1e-7)


def test_anaheim_agrees_with_differences(real):
    found = rl.sensitivity(game := real("Anaheim"))
    for link in found.links(8) + found.links()[-4:] + found.cheapening_links(8):
        of_rate, of_cost = differences(game, link.link_id)
        assert link.critical_rate_elasticity == pytest.approx(of_rate, abs=1e-3)
        assert link.total_cost_elasticity == pytest.approx(of_cost, rel=1e-3, abs=1e-7)


def test_widening_all_links_is_having_fewer_trips(real):
    found = rl.sensitivity(game := real("Chicago-Sketch"))
    # With K times the capacity and the trips, total cost is K times as much.
    less, more = (rl.user_equilibrium(game.with_demand_scale(1 + h)) for h in (-1e-5, 1e-5))
    of_demand = np.log(more.total_cost / less.total_cost) / 2e-5
    assert found.total_cost_elasticity.sum() == pytest.approx(1 - of_demand, abs=1e-5)


def test_the_shortcut_is_the_braess_link():
    (shortcut,) = rl.sensitivity(rl.load("braess")).braess_links()
    # A trip costs 90 less the shortcut's time of 15.
    assert (shortcut.link_id, shortcut.total_cost_time_elasticity) == (5, pytest.approx(-15 / 75))


def test_without_a_single_leading_mode_there_is_no_elasticity():
    line = rl.polynomial(1, 1)
    twice = rl.RoutingGame.from_links([(1, 2, line), (3, 4, line)] * 2, {(1, 2): 1, (3, 4): 1})
    alone = rl.RoutingGame.from_links([(1, 2, line)], {(1, 2): 1})
    for game, words, of_cost in ((twice, "Several", -1 / 12), (alone, "no pair has", -1 / 2)):
        found = rl.sensitivity(game)
        assert words in found.reason
        assert np.isnan(found.critical_rate_elasticity).all()
        assert found.total_cost_elasticity == pytest.approx(of_cost)


def test_analyze_names_the_best_links():
    game = rl.load("city")
    analysis, best = rl.analyze(game, days=20), rl.sensitivity(game).links(3)
    assert [own[:4] for own in analysis.best_links] == [
        (*own[:3], pytest.approx(own[3], abs=1e-2)) for own in best
    ]
    assert f"link {best[0].link_id}," in analysis.verdict()


def test_logit_travellers_on_the_town_have_their_reference_values(river_town):
    found = rl.sensitivity(river_town, rl.Logit(0.5), rate=0.3)
    links = river_town.network.find_links(["north-road", "north-bridge", "south-bridge", "lane"])
    of_rate, of_cost = (
        [-0.11882, 1.12488, 1.19336, 0.18384],
        [-0.080062, -0.338768, -0.429043, -0.005682],
    )
    assert found.critical_rate_elasticity[links] == pytest.approx(of_rate, abs=2e-5)
    assert found.total_cost_elasticity[links] == pytest.approx(of_cost, abs=2e-6)
    both = rl.compare(
        river_town, rl.Change("capacity", "south-bridge", 1.5), rl.Logit(0.5), rate=0.3
    )
    costs = both.base.total_cost, both.scenario.total_cost
    assert costs == pytest.approx((78_338.837, 67_875.545), abs=0.01)
    assert both.scenario.critical_rate == pytest.approx(0.3257977, rel=1e-6)


@pytest.mark.parametrize(
    ("rule", "tolls"),
    [
        (rl.FoReL("tsallis:0.5", memory_loss=0.1, habit=0.3), None),
        (rl.FoReL("log-barrier"), None),
        (rl.Hedge(), rl.MarginalTolls()),
        (rl.Logit(), rl.MarginalTolls()),
        (rl.Hedge(), rl.StabilizingTolls(links=2)),
        ([rl.Population(0.5, rl.Logit()), rl.Population(0.5, rl.Logit(0.2), 2)], None),
    ],
)
def test_the_adjoint_agrees_with_solving_each_link(river_town, rule, tolls):
    linear = linearised(rl.Model(river_town, rule, tolls=tolls), 0.3)
    assert has_adjoint(linear)
    by_link = np.array(by_differences(linear, 0.3)[:3])
    assert np.array(by_adjoint(linear, 0.3)[:3]) == pytest.approx(by_link, abs=1e-3)
