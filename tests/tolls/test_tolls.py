import numpy as np
import pytest

import routelearn as rl


def test_pigou():
    found = rl.compare_tolls(rl.load("pigou"))
    assert found.price_of_anarchy == pytest.approx(4 / 3)
    assert found.schemes["optimal"].tolls == pytest.approx([0.5, 0])
    assert found.schemes["optimal"].revenue == pytest.approx(0.25)


def test_optimal_tolls_remove_the_paradox_of_braess():
    game = rl.load("braess")
    closed = rl.user_equilibrium(game.with_tolls({5: 1e6})).total_cost
    schemes = rl.compare_tolls(game).schemes
    assert schemes["none"].total_cost == pytest.approx(75 * 4000)
    assert closed == pytest.approx(65 * 4000)
    assert schemes["optimal"].total_cost == pytest.approx(closed)


def test_with_affine_costs_marginal_tolls_halve_the_critical_rate():
    schemes = rl.compare_tolls(rl.load("two-links")).schemes
    assert schemes["marginal"].critical_rate == pytest.approx(schemes["optimal"].critical_rate / 2)


def test_learning_under_optimal_tolls_reaches_the_optimum(sioux_falls):
    tolls = rl.OptimalTolls()
    rate = 0.5 * rl.stability(sioux_falls, tolls=tolls).critical_rate
    run = rl.simulate(sioux_falls, rate=rate, days=20_000, tolls=tolls, regret_by_pair=False)
    least = rl.system_optimum(sioux_falls).total_cost
    assert sioux_falls.total_cost(run.flow) == pytest.approx(least, rel=1e-6)


def test_the_stabilising_toll_holds_ten_times_the_critical_rate(sioux_falls):
    tolls = rl.StabilizingTolls()
    run = rl.simulate(sioux_falls, rate=0.986164789, days=20_000, tolls=tolls, regret_by_pair=False)
    assert run.outcome == "converged"
    assert run.max_toll < 1e-6 < 1 < run.peak_toll


@pytest.mark.parametrize("name", ["Anaheim", "Chicago-Sketch"])
def test_the_stabilising_toll_holds_larger_networks(real, name):
    rate = 4 * rl.stability(real(name)).critical_rate
    options = {"start": "equilibrium", "tolls": rl.StabilizingTolls(), "regret_by_pair": False}
    run = rl.simulate(real(name), rate=rate, days=2000, **options)
    assert run.outcome == "converged"
    assert run.max_toll < 1e-6


@pytest.mark.parametrize(
    "tolls",
    [
        rl.FixedTolls({44: 3, 41: 2}),
        rl.OptimalTolls(),
        rl.MarginalTolls(),
        rl.StabilizingTolls(rate=0.3),
        rl.StabilizingTolls(links=12, rate=0.2),
        rl.StabilizingTolls(base=rl.OptimalTolls(), rate=0.3),
    ],
    ids=repr,
)
def test_simulation_confirms_each_schemes_critical_rate(sioux_falls, tolls):
    critical = rl.stability(sioux_falls, tolls=tolls).critical_rate
    options = {"days": 3000, "start": "equilibrium", "tolls": tolls, "regret_by_pair": False}
    below, above = (rl.simulate(sioux_falls, rate=m * critical, **options) for m in (0.95, 1.05))
    assert below.outcome == "converged"
    assert (above.outcome, above.period) == ("periodic", 2)


def test_the_toll_keeps_to_its_links_and_its_cap():
    game = rl.load("city")
    found = rl.compare_tolls(game, rate=1.6, days=500, links=8, cap=0.25).schemes
    charged = np.flatnonzero(found["stabilizing"].gain)
    assert len(charged) == 8
    assert rl.stability(game).weights.argmax() in charged
    assert found["stabilizing"].run.peak_toll == pytest.approx(0.25)
    assert found["none"].critical_rate < 1.6 < found["stabilizing"].critical_rate


def test_the_exponent_under_a_toll_is_the_slowest_root(twins):
    # At rate 6 the toll's gains are κ = 0.6 and β = 1/15, and the loop gain is 3.
    gain, speed = 0.6, 1 / 15
    day_map = [[1 - 3 * (1 - gain), 6 * gain], [-speed / 2, 1 - speed]]
    run = rl.simulate(twins, rate=6, days=400, start="equilibrium", tolls=rl.StabilizingTolls())
    assert run.lyapunov == pytest.approx(np.log(np.abs(np.linalg.eigvals(day_map)).max()), abs=1e-4)
