import math
import tracemalloc

import numpy as np
import pytest

import routelearn as rl
from routelearn.simulation.outcome import STORED_OUTCOMES, Outcome


@pytest.mark.parametrize(
    ("rate", "outcome", "period"), [(3.9, "converged", None), (4.1, "periodic", 2)]
)
def test_either_side_of_the_threshold(twins, rate, outcome, period):
    run = rl.simulate(twins, rate=rate, days=1000, start=[0.4, 0.6])
    assert (run.outcome, run.period) == (outcome, period)


@pytest.mark.parametrize("rate", [3.99, 3.9999, 4])
@pytest.mark.parametrize("start", [[0.4, 0.6], "equilibrium"])
def test_a_slow_decay_is_no_cycle(twins, rate, start):
    assert rl.simulate(twins, rate=rate, start=start).outcome in (
        "settling",
        "undecided",
        "converged",
    )


def test_a_growing_oscillation_is_neither_converged_nor_chaotic(twins):
    run = rl.simulate(twins, rate=4.1, days=100, start=[0.5 + 1e-11, 0.5 - 1e-11])
    assert run.relative_gap < 1e-8
    assert run.outcome == "undecided"


@pytest.mark.parametrize("routes", ["all", "route-free"])
def test_large_costs_do_not_overflow(routes):
    game = rl.load("two-links")
    runs = [
        rl.simulate(own, rate=10, days=3000, routes=routes, start="uniform", keep="all")
        for own in (game, game.with_tolls([1000, 1000]))
    ]
    assert runs[1].flows == pytest.approx(runs[0].flows, abs=1e-9)


@pytest.mark.parametrize("days", [20, 2000])
@pytest.mark.parametrize("start", ["equilibrium", "uniform", [0.5, 0.5]])
def test_the_exponent_at_rest_is_the_multipliers(twins, days, start):
    run = rl.simulate(twins, rate=1, days=days, start=start)
    assert run.lyapunov == pytest.approx(math.log(0.5), abs=1e-6)


def test_every_outcome_has_the_number_that_stored_files_know_it_by():
    assert sorted(STORED_OUTCOMES) == sorted([*Outcome, "failed"])
    assert " ".join(STORED_OUTCOMES).startswith(
        "converged stationary settling periodic chaotic undecided failed "
        "quasi-periodic fluctuating oscillating"
    )


def test_a_slow_passage_is_not_rest(twins):
    def run(days):
        return rl.simulate(twins, rate=1, days=days, start=[1e-300, 1], keep="all")

    assert {run(days).outcome for days in (10, 300, 680)} <= {"undecided", "settling"}
    escaped = run(900)
    assert escaped.outcome == "converged"
    assert np.argmax(escaped.flows[:, 0] > 0.1) == pytest.approx(690, abs=2)


@pytest.mark.parametrize("a", [10, 15, 30, 200])
def test_exponents_and_periods_match_the_interval_map(a):
    run = rl.simulate(rl.load("two-links"), rate=a, days=20_000, start=[0.3, 0.7])
    expected = rl.twolink.lyapunov_exponent(rl.twolink.TwoLinkMap("shannon", a, 0.61), 0.3)
    assert run.lyapunov == pytest.approx(expected.value, abs=max(4 * run.lyapunov_error, 1e-3))
    assert run.outcome == ("chaotic" if expected.value > 0 else "periodic")
    assert run.mean_flow[0] == pytest.approx(0.61, abs=1e-3)


def test_memory_loss_rests_at_the_logit_equilibrium(town):
    run = rl.simulate(town, rl.Hedge(memory_loss=0.2), rate=0.1, days=400, routes="all")
    routes = run.routes[0]
    weights = np.exp(-0.1 / 0.2 * routes.costs(town.costs(run.flow)))
    assert run.outcome == "stationary"
    assert run.shares[0] == pytest.approx(weights / routes.pair_sum(weights))


def test_memory_is_flat_in_the_days(twins):
    def peak(days):
        tracemalloc.start()
        rl.simulate(twins, rl.Greedy(), rate=1, days=days)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10_001)
    assert peak(300_000) < 1.1 * peak(30_000)


@pytest.mark.parametrize(("multiple", "exponent"), [(2, 0.248), (3, 0.417)])
def test_sioux_falls_is_chaotic(sioux_falls, multiple, exponent):
    run = rl.simulate(sioux_falls, rate=multiple * 0.0986164789, days=12_000, regret_by_pair=False)
    assert run.outcome == "chaotic"
    assert run.lyapunov == pytest.approx(exponent, abs=0.02)


@pytest.mark.parametrize(
    ("name", "rate", "days"),
    [("SiouxFalls", 0.02, 20_000), ("Berlin-Friedrichshain", 0.15, 10_000)],
)
def test_the_subgraphs_come_to_hold_the_equilibrium(real, name, rate, days):
    assert (
        rl.simulate(real(name), rate=rate, days=days, regret_by_pair=False).outcome == "converged"
    )


def test_a_symmetric_start_does_not_hide_instability(twins):
    balanced = rl.simulate(twins, rate=40)
    assert (balanced.outcome, balanced.relative_gap) == ("undecided", 0)
    assert f"unstable (exponent {math.log(19):.3f})" in balanced.verdict()
    # Only on listed routes does rounding treat the two outer routes alike.
    cycle = rl.simulate(rl.load("braess"), rate=100, routes="all")
    assert (cycle.outcome, cycle.period) == ("periodic", 2)
    assert "unstable" in cycle.verdict()


def test_learning_that_only_creeps_has_not_stopped(twins):
    assert rl.simulate(twins, rate=1e-12, start=[0.4, 0.6]).outcome in ("undecided", "settling")


@pytest.mark.parametrize("costs", [[1], [1, 2]])
def test_where_no_flow_can_move_there_is_no_exponent(costs):
    game = rl.RoutingGame.from_links([(1, 2, cost) for cost in costs], {(1, 2): 1})
    assert rl.simulate(game, rate=0.5, days=400).lyapunov is None


def test_a_lull_in_a_short_chaotic_run_is_not_called_settling():
    game = rl.load("city")
    rates = rl.stability(game).critical_rate * np.linspace(1.5, 4, 100)
    assert "settling" not in rl.sweep(game, rate=rates, days=40).outcome
