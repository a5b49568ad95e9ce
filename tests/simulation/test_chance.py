"""Runs with chance in every day."""

import numpy as np
import pytest

import routelearn as rl

CHANCE = [{"demand_noise": 0.01}, {"noise": 0.01}, {"travellers": 100_000}]


@pytest.mark.parametrize("chance", CHANCE, ids=str)
@pytest.mark.parametrize("rule", [rl.Hedge(), rl.Logit(0.5, habit=0.3)], ids=repr)
def test_the_threshold_parts_fluctuation_from_oscillation(river_town, rule, chance):
    critical = rl.stability(river_town, rule).critical_rate
    outcomes = [
        rl.simulate(river_town, rule, rate=factor * critical, days=2000, **chance).outcome
        for factor in (0.3, 0.9, 1.2, 2, 5)
    ]
    assert outcomes == ["fluctuating"] * 2 + ["oscillating"] * 3


@pytest.mark.parametrize("rate", [10, 20, 30, 40, 54])
def test_cycles_and_chaos_oscillate_under_noise_too(rate):
    run = rl.simulate(rl.load("two-links"), rate=rate, days=2000, noise=1e-3)
    assert run.outcome == "oscillating"


def test_after_an_event_the_changed_networks_rest_point_counts(river_town):
    rule, quieter = rl.Logit(0.5, habit=0.3), rl.Change("demand", None, 0.3, first_day=1000)
    run = rl.simulate(river_town, rule, rate=0.67, days=2000, demand_noise=0.01, changes=[quieter])
    assert [own.outcome for own in run.disruption.periods] == ["oscillating", "fluctuating"]


def test_a_short_run_is_undecided(twins):
    assert rl.simulate(twins, rate=1, days=100, noise=0.1).outcome == "undecided"


def test_demand_noise_is_one_factor_on_all_trips(town):
    flows = rl.simulate(town, rate=0.05, days=10_000, keep="all", demand_noise=0.1).flows
    level = flows[:, [0, 1, 9]].sum(axis=1) / 3
    assert flows[:, [2, 3]].sum(axis=1) == pytest.approx(1.5 * level)
    assert (level.mean(), level.std()) == pytest.approx((1, 0.1), abs=3e-3)
    assert abs(np.corrcoef(level[1:], level[:-1])[0, 1]) < 0.03


def test_the_flow_deviation_is_that_of_the_second_half(town):
    run = rl.simulate(town, rate=0.05, days=1000, keep="all", demand_noise=0.1)
    assert run.flow_deviation == pytest.approx(run.flows[500:].std(axis=0), rel=1e-6, abs=1e-9)
