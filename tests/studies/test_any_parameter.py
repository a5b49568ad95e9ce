"""Sweeps over any parameter, and its critical values."""

import numpy as np
import pytest

import routelearn as rl

APPS = "--population", "0.5,rate=5", "--population", "0.5"


def test_the_share_of_app_users_at_which_a_network_flips(cli_json):
    options = "--over", "share", "--range", 0, 1, "--steps", 6, "--rate", 0.1, "--threads", 1
    found = cli_json("sweep", "braess", *APPS, *options)
    # The mean rate is 0.1 (1 + 4 share), and Hedge flips at 0.2.
    assert found["critical_values"] == pytest.approx([0.25])
    shares = np.array([point["value"] for point in found["points"]])
    critical = [point["critical_rate"] for point in found["points"]]
    assert critical == pytest.approx(0.2 / (1 + 4 * shares))
    assert [point["outcome"] == "converged" for point in found["points"]] == list(shares < 0.25)


@pytest.mark.parametrize(
    ("over", "options", "value"),
    [
        ("habit", "--range 0 0.9 --rate 0.6", 0.5),
        ("demand", "--range 1 1.4 --rate 0.19", None),
        ("memory-loss", "--range 0 0.9 --rate 0.19", None),
        ("smoothing", "--range 0.1 1 --rate 0.3 --rule logit", None),
        ("capacity:1", "--range 0.5 1.2 --rate 0.2", 1),
    ],
)
def test_a_critical_value_makes_the_rate_critical(cli_json, over, options, value):
    words = options.split()
    found = cli_json("sweep", "braess", "--over", over, "--steps", 3, "--threads", 1, *words)
    assert found["critical_values"]
    game = rl.load("braess")
    for own in found["critical_values"]:
        model = {
            "habit": lambda x: rl.Model(game, rl.Hedge(habit=x)),
            "demand": lambda x: rl.Model(game.with_demand_scale(x)),
            "memory-loss": lambda x: rl.Model(game, rl.Hedge(memory_loss=x)),
            "smoothing": lambda x: rl.Model(game, rl.Logit(x)),
            "capacity:1": lambda x: rl.Model(game, changes=[rl.Change("capacity", 1, x)]),
        }[over](own)
        assert rl.stability(model).critical_rate == pytest.approx(float(words[4]), rel=1e-5)
    assert value is None or pytest.approx(value) in found["critical_values"]


def test_each_point_is_the_run_with_those_settings(town, tmp_path):
    over = {"habit": [0, 0.5], "noise": [0, 0.1]}
    with rl.threads(1):
        rl.save(rl.sweep(town, rate=[0.1, 0.3], over=over, days=500, links=[1]), tmp_path / "s.nc")
    result = rl.open_dataset(tmp_path / "s.nc")
    assert result.outcome.dims == ("habit", "noise", "demand_scale", "rate")
    for habit, noise in [(0.5, 0), (0, 0.1)]:
        point = result.sel(habit=habit, noise=noise, rate=0.3, demand_scale=1)
        options = {"rate": 0.3, "days": 500, "noise": noise, "start": "equilibrium"}
        run = rl.simulate(town, rl.Hedge(habit=habit), **options)
        assert point.flow.values[:, 0] == pytest.approx(run.flows[-64:, 0])
        assert point.regret.item() == pytest.approx(run.regret, abs=1e-9)
        assert point.outcome.item() == run.outcome


def test_two_capacities_are_two_axes(town):
    over = {"capacity:1": [1, 2], "capacity:2": [0.5, 1, 2]}
    with rl.threads(1):
        result = rl.sweep(town, rate=0.1, over=over, days=20)
    assert result.outcome.shape == (2, 3, 1, 1)
    assert len(set(result.outcome.dims)) == 4
    changes = [rl.Change("capacity", 1, 2), rl.Change("capacity", 2, 0.5)]
    expected = rl.stability(town, changes=changes).critical_rate
    assert result.critical_rate.values[1, 0].item() == pytest.approx(expected)


@pytest.mark.parametrize("values", [[], [0.2], [0, np.nan]])
def test_critical_values_need_a_range(twins, values):
    with pytest.raises(rl.InputError, match="two"):
        rl.critical_values(twins, rate=5, parameter="habit", values=values)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("simulate --habit 1", "habit is 1"),
        ("simulate --habit -0.1", "habit is -0.1"),
        ("simulate --rule logit --smoothing 0", "smoothing is 0"),
        ("simulate --smoothing 0.5", "goes with --rule logit"),
        ("simulate --smoothing 0", "goes with --rule logit"),
        ("simulate --rule logit --memory-loss 0.1", "has no --memory-loss"),
        ("simulate --rule greedy --habit 0.5", "has no --habit"),
        ("simulate --rule exp3 --travellers 9 --habit 0.5", "has no --habit"),
        ("simulate --rule exp3", "--travellers"),
        ("simulate --rule mwu", "share negative"),
        ("simulate --rule mwu --routes route-free", "needs listed routes"),
        ("simulate --demand-noise -1", "demand noise"),
        ("simulate --population 1,class=bus", "bus"),
        ("sweep --over habit --range 0 1", "habit is 1"),
        ("sweep --over smoothing --range 0.1 1", "no parameter"),
        ("sweep --over share --range 0 1", "at least two"),
        ("sweep --over share --range 0 2 --population 0.5 --population 0.5", "share"),
        ("sweep --over capacity:99 --range 1 2", "99"),
        ("sweep --over capacity:1 --range 0 2", "capacity"),
        ("sweep --over weather --range 0 1", "no parameter"),
    ],
)
def test_bad_input_names_its_cause(cli, command, message):
    name, *options = command.split()
    assert message in cli(name, "braess", "--rate", 0.1, *options, status=2).output
