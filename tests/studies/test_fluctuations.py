"""Predicted standard deviations, against closed forms and against simulation."""

import numpy as np
import pandas as pd
import pytest

import routelearn as rl


@pytest.mark.parametrize("rate", [0.1, 2, 3.9])
def test_two_equal_links_have_a_closed_form(twins, rate):
    # The difference of the scores is an autoregression with the multiplier 1 - rate / 2.
    gathered = 1 / (1 - (1 - rate / 2) ** 2)
    drawn = rl.fluctuations(twins, rate=rate, travellers=10_000)
    assert drawn.direct == pytest.approx(0.005)
    assert drawn.deviation == pytest.approx(0.005 * np.sqrt(1 + (rate / 2) ** 2 * gathered))
    misread = rl.fluctuations(twins, rate=rate, noise=0.001)
    assert misread.deviation == pytest.approx(rate * 0.0015 * np.sqrt(2 * gathered) / 4)
    assert rl.fluctuations(twins, rate=rate, demand_noise=0.01).deviation == pytest.approx(0.005)


MODELS = {
    "logit": {"rule": rl.Logit(0.4, habit=0.5)},
    "optimism": {"rule": rl.Hedge(memory_loss=0.1, optimism=0.5, habit=0.2)},
    "log-barrier": {"rule": rl.FoReL("log-barrier", memory_loss=0.1)},
    "mix": {"rule": [rl.Population(0.3, rl.Hedge(), 3), rl.Population(0.7, rl.Hedge(), 0)]},
    "toll": {"rule": rl.Logit(0.5), "tolls": rl.StabilizingTolls(rate=0.5)},
}


@pytest.mark.parametrize(
    "chance", [{"demand_noise": 1e-4}, {"noise": 1e-4}, {"travellers": 10**8}], ids=str
)
@pytest.mark.parametrize("name", MODELS)
def test_each_kind_of_chance_agrees_with_simulation(river_town, name, chance):
    quiet = rl.Model(river_town, **MODELS[name], start="equilibrium")
    rate, model = 0.8 * rl.stability(quiet).critical_rate, quiet.replace(**chance)
    run = rl.simulate(model, rate=rate, days=40_000)
    predicted = rl.fluctuations(model, rate=rate).deviation
    assert predicted == pytest.approx(run.flow_deviation, rel=0.05, abs=1e-3 * predicted.max())


@pytest.mark.parametrize(
    "chance", [{"demand_noise": 1e-4}, {"noise": 1e-4}, {"travellers": 10**8}], ids=str
)
@pytest.mark.parametrize(
    "rule",
    [
        rl.Hedge(),
        rl.Logit(0.4, habit=0.5),
        [
            rl.Population(1, rl.Logit(0.5), user_class="car"),
            rl.Population(0.4, rl.Hedge(memory_loss=0.2), 2, user_class="truck"),
            rl.Population(0.6, rl.Hedge(), 0, user_class="truck"),
        ],
    ],
    ids=["hedge", "logit", "by class"],
)
def test_user_classes_agree_with_simulation(rule, chance):
    roads = {"from": 1, "to": 2, "constant": [10, 11, 12], "slope": 0.1, "length": [8, 4, 4]}
    classes = [
        rl.UserClass("car", banned=[3]),
        rl.UserClass("truck", share=0.3, pce=2, distance_weight=3),
    ]
    game = rl.load(pd.DataFrame(roads), demand={(1, 2): 100}, classes=classes)
    quiet = rl.Model(game, rule, start="equilibrium")
    rate, model = 0.8 * rl.stability(quiet).critical_rate, quiet.replace(**chance)
    run = rl.simulate(model, rate=rate, days=40_000)
    predicted = rl.fluctuations(model, rate=rate)
    assert predicted.flow == pytest.approx(run.late_mean_flow, rel=1e-3)
    assert predicted.deviation == pytest.approx(run.flow_deviation, rel=0.05)


def test_linear_weights_agree_with_simulation():
    model = rl.Model(rl.load("two-links"), rl.MWU(), noise=1e-3, start="equilibrium")
    run = rl.simulate(model, rate=2.5, days=40_000)
    assert rl.fluctuations(model, rate=2.5).deviation == pytest.approx(run.flow_deviation, rel=0.05)


@pytest.mark.parametrize("chance", [{"demand_noise": 1e-3}, {"noise": 1e-3}], ids=str)
@pytest.mark.parametrize("factor", [0.5, 0.9])
def test_the_ten_most_variable_links_of_sioux_falls(sioux_falls, factor, chance):
    rate = factor * rl.stability(sioux_falls).critical_rate
    run = rl.simulate(sioux_falls, rate=rate, days=20_000, start="equilibrium", **chance)
    predicted = rl.fluctuations(sioux_falls, rate=rate, **chance).deviation
    top = np.argsort(-run.flow_deviation)[:10]
    assert predicted[top] == pytest.approx(run.flow_deviation[top], rel=0.1)
    assert run.outcome == "fluctuating"


def test_flow_that_nothing_holds_has_no_bound():
    links = [(1, 2, rl.polynomial(1)), (1, 2, rl.polynomial(1))] + [(2, 3, rl.polynomial(1, 1))] * 2
    game = rl.RoutingGame.from_links(links, {(1, 3): 1})
    deviation = rl.fluctuations(game, rate=1, noise=0.01).deviation
    assert np.isinf(deviation).tolist() == [True, True, False, False]
    assert rl.fluctuations(game, rate=1, demand_noise=0.01).deviation == pytest.approx(0.005)


def test_a_network_without_choice_only_passes_the_noise_on():
    game = rl.RoutingGame.from_links([(1, 2, rl.polynomial(1, 1))], {(1, 2): 3})
    assert rl.fluctuations(game, rate=1, demand_noise=0.1, noise=0.1).deviation == pytest.approx(
        0.3
    )


def test_the_command(cli_json, tmp_path):
    options = "--rate", 0.15, "--demand-noise", 0.01, "--out", tmp_path / "f.csv"
    links = cli_json("fluctuations", "braess", *options)["links"]
    found = rl.fluctuations(rl.load("braess"), rate=0.15, demand_noise=0.01)
    assert [own["deviation"] for own in links] == pytest.approx(sorted(found.deviation)[::-1])
    table = np.genfromtxt(tmp_path / "f.csv", delimiter=",", names=True)
    assert table["deviation"] == pytest.approx(found.deviation)
    assert table["direct"] == pytest.approx(0.01 * table["flow"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rate 0.1", "Nothing is random"),
        ("--rate 0.3 --noise 0.1", "repels"),
        ("--rate 0.1 --noise 0.1 --schedule harmonic", "constant schedule"),
        ("--rate 0.1 --rule exp3 --travellers 9", "never comes to rest"),
    ],
)
def test_what_cannot_be_predicted_is_refused(cli, options, message):
    assert message in cli("fluctuations", "braess", *options.split(), status=2).output


def test_anaheims_flat_links_get_no_figure_and_the_others_are_right(real):
    game, options = real("Anaheim"), {"rate": 5, "noise": 0.01}
    found = rl.fluctuations(game, **options)
    run = rl.simulate(game, days=20_000, start="equilibrium", seed=7, **options)
    assert (found.method, np.isnan(found.deviation[703])) == ("simulation", True)
    assert np.isfinite(found.deviation).mean() > 0.5
    top = np.argsort(-np.nan_to_num(found.deviation))[:10]
    assert found.deviation[top] == pytest.approx(run.flow_deviation[top], rel=0.25)


def test_noise_too_large_for_the_first_order_is_simulated(twins):
    random, lead, shares = np.random.default_rng(0), 0.0, []
    for error in np.exp(random.normal(-0.5 * np.log(1.25), np.log(1.25) ** 0.5, (100_000, 2))):
        shares.append(share := 1 / (1 + np.exp(lead)))
        lead += 3 * ((1 + share) * error[0] - (2 - share) * error[1])
    found = rl.fluctuations(twins, rate=3, noise=0.5)
    assert found.deviation == pytest.approx(np.std(shares), rel=0.03)
