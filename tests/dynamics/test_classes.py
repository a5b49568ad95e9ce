"""Learning with user classes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import routelearn as rl
from routelearn import UserClass
from routelearn.simulation import runner
from routelearn.storage import checkpoint

ROADS = pd.DataFrame(
    {"from": 1, "to": 2, "constant": 10, "slope": 0.1, "length": [8, 4], "toll": [0, 2]}
)
TRUCKS = UserClass("truck", share=0.1, pce=2, toll_weight=0.5, distance_weight=1)
RULES = [rl.Hedge(), rl.Logit(smoothing=0.5, habit=0.3), rl.FoReL("tsallis:0.5")]


@pytest.fixture(scope="module")
def mixed():
    return rl.load(ROADS, demand={(1, 2): 100}, classes=[UserClass("car"), TRUCKS])


@pytest.fixture(scope="module")
def one_and_two():
    halves = [UserClass("a", share=0.3), UserClass("b", share=0.35, pce=2)]
    return rl.load("grid:3"), rl.load("grid:3", classes=halves)


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_a_run_follows_the_formulas(mixed, routes):
    rate, days, trips = 0.3, 20, np.array([[100], [20]])
    travel, tolls, added = (
        np.array([[0, 0], [8, 4]]),
        np.array([[0, 2], [0, 1]]),
        [[1, 0], [0.5, 0]],
    )
    scores, flows, costs, potentials = np.zeros((2, 2)), [], [], []
    for _ in range(days):
        flows.append(trips * np.exp(-scores) / np.exp(-scores).sum(axis=1, keepdims=True))
        total = flows[-1].sum(axis=0)
        costs.append((flows[-1] * (10 + total / 10 + travel)).sum(axis=1))
        fixed = travel + tolls + added
        potentials.append(np.sum(10 * total + total**2 / 20) + np.sum(flows[-1] * fixed))
        scores += rate * (total / 10 + fixed)
    scheme = rl.FixedTolls({1: 1})
    run = rl.simulate(mixed, rate=rate, days=days, start="uniform", routes=routes, tolls=scheme)
    assert run.flows == pytest.approx(np.sum(flows, axis=1))
    assert run.history.total_cost == pytest.approx(np.sum(costs, axis=1))
    assert run.history.potential == pytest.approx(potentials)
    assert run.revenue == pytest.approx(np.sum(np.array(flows) * added))
    assert run.classes["truck"].flow == pytest.approx(np.mean(flows[10:], axis=0)[1] / 2)
    assert run.classes["truck"].total_cost == pytest.approx(np.mean(costs[10:], axis=0)[1] / 2)
    assert 0 < run.regret <= run.regret_bound


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_two_equal_classes_learn_as_one(one_and_two, rule):
    critical = [rl.stability(game, rule).critical_rate for game in one_and_two]
    assert critical[1] == pytest.approx(critical[0], rel=1e-5)
    one, two = (rl.simulate(game, rule, rate=critical[0] / 2, days=60) for game in one_and_two)
    assert two.flows == pytest.approx(one.flows, rel=1e-7, abs=1e-6)
    for name in ("late_total_cost", "relative_gap", "regret"):
        assert getattr(two, name) == pytest.approx(getattr(one, name), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_simulation_confirms_the_threshold(data, rule):
    trucks = UserClass("truck", share=0.1, pce=2.5, distance_weight=0.5, banned=[29, 48])
    game = rl.load(data / "tntp/SiouxFalls", classes=[UserClass("car", share=0.8), trucks])
    critical = rl.stability(game, rule).critical_rate
    below, above = (
        rl.simulate(game, rule, rate=factor * critical, days=3000, start="equilibrium")
        for factor in (0.95, 1.05)
    )
    assert below.flow_deviation.max() < 1e-2
    assert (above.outcome, above.period) == ("periodic", 2)
    assert not above.classes["truck"].flow[[28, 47]].any()


def test_only_the_class_with_a_choice_sets_the_threshold(mixed):
    # The cars split 70 to 30, so the rate is 2 / (100 × 0.7 × 0.3 × (0.1 + 0.1)).
    assert rl.stability(mixed).critical_rate == pytest.approx(2 / 4.2)
    faster = [
        rl.Population(1, relative_rate=2, user_class="car"),
        rl.Population(1, user_class="truck"),
    ]
    assert rl.stability(mixed, faster).critical_rate == pytest.approx(1 / 4.2)
    with pytest.raises(rl.InputError, match="no class 'bus'; they are car, truck"):
        rl.stability(mixed, [rl.Population(1, user_class="bus")])


def test_a_single_class_is_the_game_with_its_weights():
    own = rl.load(ROADS, demand={(1, 2): 500}, classes=[TRUCKS])
    plain = rl.load(ROADS, demand={(1, 2): 100}, toll_weight=0.5, distance_weight=1)
    one, other = (rl.simulate(game, rate=0.6, days=30) for game in (own, plain))
    assert one.flows == pytest.approx(other.flows)
    assert one.history.potential == pytest.approx(other.history.potential)
    assert rl.user_equilibrium(own).total_cost == pytest.approx(
        rl.user_equilibrium(plain).total_cost
    )
    assert rl.stability(own).critical_rate == pytest.approx(rl.stability(plain).critical_rate)


@pytest.mark.parametrize("rule", RULES[:2], ids=repr)
def test_studies_measure_cost_against_the_classes_at_rest(mixed, rule, tmp_path):
    analysis = rl.analyze(mixed, rule, days=600)
    assert [run.outcome for run in analysis.runs[:2]] == ["converged", "periodic"]
    assert analysis.extra_cost(analysis.runs[0]) == pytest.approx(0, abs=1e-8)
    rl.write_report(analysis, tmp_path / "report.html")
    critical = analysis.stability.critical_rate
    swept = rl.sweep(mixed, rule, rate=critical * np.linspace(0.3, 0.8, 8), days=600)
    assert swept["cost_ratio"].values.ravel() == pytest.approx(np.ones(8))
    [found] = rl.attractors(mixed, rule, rate=1.1 * critical, starts=4, days=1000)
    assert found.period == 2


def test_tolls_steady_the_classes_and_reach_their_optimum(mixed):
    run = rl.simulate(mixed, rate=1, days=3000, tolls=rl.StabilizingTolls(base=rl.OptimalTolls()))
    assert run.outcome == "converged"
    assert run.cost_against_optimum() == pytest.approx(1)
    assert run.potential_gap()[-1] == pytest.approx(0, abs=1e-9)


def test_a_resumed_run_equals_an_unbroken_one(mixed, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_BLOCK_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_WORK_PER_WRITE", 0)
    path, played = tmp_path / "run.nc", []

    def stop(task, done, _):
        if task == "Days" and done >= 26:
            raise TimeoutError

    with pytest.raises(TimeoutError), rl.progress(stop), rl.Checkpoint(path) as kept:
        rl.simulate(mixed, rate=1, days=36, checkpoint=kept)
    with rl.Checkpoint(path, resume=True) as kept:
        resumed = rl.simulate(
            mixed, rate=1, days=36, checkpoint=kept, on_day=lambda day, _: played.append(day)
        )
    assert played[0] == 26
    xr.testing.assert_identical(
        resumed.to_xarray(), rl.simulate(mixed, rate=1, days=36).to_xarray()
    )
    rl.save(resumed, path)
    stored = rl.open_dataset(path)
    assert stored["class_flow"].sel(user_class="truck").sum() == pytest.approx(10)
    assert stored["pair_class"].values.tolist() == ["car", "truck"]
