"""Cycles by Newton's method, against reference values, closed forms and long runs."""

import numpy as np
import pandas as pd
import pytest

import routelearn as rl


def test_the_towns_cycle_turns_into_a_torus(river_town):
    found = rl.orbit(river_town, rl.Logit(0.5), rate=0.22, to=0.26)
    assert (found.period, found.stable) == (2, True)
    assert sorted(found.flows[:, 2]) == pytest.approx([1035.3679, 2740.2193], abs=1e-4)
    assert found.multipliers[:2] == pytest.approx(
        [0.363001 + 0.530816j, 0.363001 - 0.530816j], 1e-5
    )
    assert found.bifurcations == [(pytest.approx(0.2479051509, rel=1e-8), "neimark-sacker")]
    assert found.branch.rates[-1] == pytest.approx(0.26)
    assert list(found.branch.stable) == list(found.branch.rates < 0.2479)


def test_a_cycle_is_born_at_the_critical_rate(river_town):
    for rule in (rl.Logit(0.5), rl.Logit(0.7, habit=0.2)):
        critical = rl.stability(river_town, rule).critical_rate
        for period, rate, to in ((2, 1.05, 0.8), (1, 0.8, 1.2)):
            found = rl.orbit(
                river_town, rule, rate=rate * critical, period=period, to=to * critical
            )
            assert found.bifurcations[-1] == (pytest.approx(critical, rel=1e-5), "flip")


def test_on_two_links_the_flips_and_the_fold_are_those_of_the_map():
    def game(power, slopes):
        costs = [rl.polynomial(0, *np.eye(power)[-1] * slope) for slope in slopes]
        return rl.RoutingGame.from_links([(1, 2, cost) for cost in costs], {(1, 2): 1})

    flips = rl.twolink.period_doubling("shannon", b=0.7).flips
    found = rl.orbit(game(1, (0.3, 0.7)), rate=1.05 * flips[1], to=1.05 * flips[2])
    assert found.bifurcations == [(pytest.approx(flips[2], rel=1e-7), "flip")]
    unstable = rl.orbit(game(1, (0.3, 0.7)), rate=1.01 * flips[2], period=2)
    rate, shares = unstable.rate, unstable.flows[:, 0]
    assert unstable.multipliers == pytest.approx([np.prod(1 - rate * shares * (1 - shares))])
    assert not unstable.stable

    fold = rl.twolink.period_doubling("shannon", cost1="x^6", cost2="4*x^6").fold
    found = rl.orbit(game(6, (1, 4)), rate=5.55, period=2, to=5, start=[0.95, 0.05])
    assert found.bifurcations == [(pytest.approx(fold, rel=1e-7), "fold")]


@pytest.mark.parametrize(
    "rule",
    [rl.Hedge(optimism=0.2), rl.FoReL("tsallis:0.5"), rl.Hedge(memory_loss=0.2, habit=0.1)],
    ids=repr,
)
def test_a_stable_cycle_is_where_a_long_run_ends(town, rule):
    rate = 1.05 * rl.stability(town, rule).critical_rate
    found, run = (
        rl.orbit(town, rule, rate=rate),
        rl.simulate(town, rule, rate=rate, days=20_000, start="equilibrium"),
    )
    assert (found.period, found.stable) == (run.period, True)
    assert np.sort(found.flows, 0) == pytest.approx(
        np.sort(run.flows[-found.period :], 0), abs=1e-5
    )
    assert np.log(abs(found.multipliers[0])) / found.period == pytest.approx(run.lyapunov, abs=0.01)


def test_a_cycle_of_a_city_is_found_route_free(real):
    game = real("Anaheim")
    rate = 1.1 * rl.stability(game).critical_rate
    found, run = rl.orbit(game, rate=rate), rl.simulate(game, rate=rate, start="equilibrium")
    assert (found.period, found.route_set, found.error < 1e-11) == (2, "route-free", True)
    assert np.ptp(found.flows, axis=0) == pytest.approx(np.ptp(run.flows[-2:], axis=0), abs=1)


def test_the_commands(cli, cli_json, tmp_path):
    found = cli_json("orbit", "two-links", "--rate", 10, "--to", 7, "--flows", tmp_path / "f.csv")
    assert (found["period"], found["bifurcations"][0]["kind"]) == (2, "flip")
    assert len(pd.read_csv(tmp_path / "f.csv")) == 4
    assert (
        "No cycle of 3 days"
        in cli("orbit", "two-links", "--rate", 1, "--period", 3, status=1).stderr
    )
    assert "chance" in cli("orbit", "two-links", "--rate", 1, "--noise", 0.1, status=2).stderr


def test_unstable_branches_are_dashed():
    game = rl.load("two-links")
    sweep, rest = rl.sweep(game, rate=[6, 9, 12], days=100), rl.orbit(game, rate=6, to=12)
    lines = rl.plots.sweep_figure(sweep, cycles=[rest]).axes[0].lines
    drawn = {
        line.get_linestyle(): line.get_xdata() for line in lines if line.get_color() == "black"
    }
    assert drawn["-"].min() == pytest.approx(6)
    assert drawn["--"].min() > rl.stability(game).critical_rate
