"""Habit, logit choice, linear weights and the Euclidean regularizer."""

import numpy as np
import pytest

import routelearn as rl

TOWN_AT_0_3 = [2410.512, 1533.962, 2047.715, 2596.758, 1062.796, 255.527]


def test_the_towns_logit_equilibrium(river_town):
    found = rl.logit_equilibrium(river_town, 0.3)
    assert found.flow == pytest.approx(TOWN_AT_0_3, abs=5e-4)
    assert found.relative_gap <= 1e-10


@pytest.mark.parametrize(("smoothing", "habit"), [(0.2, 0), (0.5, 0.5), (1, 0.9)])
def test_logit_rests_there_whatever_its_smoothing_and_habit(river_town, smoothing, habit):
    run = rl.simulate(river_town, rl.Logit(smoothing, habit=habit), rate=0.3)
    assert run.outcome == "converged"
    assert run.flow == pytest.approx(TOWN_AT_0_3, abs=5e-4)


@pytest.mark.parametrize(
    ("smoothing", "habit", "theta"),
    [(0.5, 0, 0.204778), (0.5, 0.5, 0.500651), (0.2, 0.5, 1.399448)],
)
def test_the_towns_critical_scale(river_town, smoothing, habit, theta):
    found = rl.stability(river_town, rl.Logit(smoothing, habit=habit))
    assert found.critical_rate == pytest.approx(theta, abs=5e-7)


def test_the_values_of_tabenchmark():
    links = [(1, 2, rl.polynomial(2, 1)), (1, 2, rl.polynomial(1.5, 2))]
    game = rl.RoutingGame.from_links(links, {(1, 2): 4})
    assert rl.logit_equilibrium(game, 0.5).flow[0] == pytest.approx(2.29910, abs=5e-6)
    found = rl.critical_values(game, rl.Logit(), rate=0.5, parameter="smoothing", values=[0.1, 1])
    assert found == pytest.approx([0.81088], abs=5e-6)
    outcomes = [rl.simulate(game, rl.Logit(own), rate=0.5).outcome for own in (0.79, 0.83)]
    assert outcomes == ["converged", "periodic"]


def test_logit_is_cantarella_and_cascettas_recursion(twins):
    theta, smoothing, habit, share = 9, 0.6, 0.3, 0.8
    lead, flow, flows = -np.log(share / (1 - share)) / theta, share, []
    for _ in range(30):
        flow = habit * flow + (1 - habit) / (1 + np.exp(theta * lead))
        lead += smoothing * (2 * flow - 1 - lead)
        flows.append(flow)
    run = rl.simulate(
        twins, rl.Logit(smoothing, habit=habit), rate=theta, days=30, start=[0.8, 0.2]
    )
    assert run.flows[:, 0] == pytest.approx(flows, abs=1e-12)


def test_linear_weights_and_the_euclidean_regularizer_on_two_links():
    game = rl.load("two-links")
    assert rl.stability(game, rl.MWU()).critical_rate == pytest.approx(2.802298, abs=5e-7)
    assert rl.stability(game, rl.FoReL("euclidean")).critical_rate == pytest.approx(8)
    share = np.array([0.3, 0.7])
    weights = share * (1 - 2 * share * [0.39, 0.61])
    run = rl.simulate(game, rl.MWU(), rate=2, days=2, start=share)
    assert run.flow == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("habit", [0.2, 0.9])
@pytest.mark.parametrize("loss", [0, 0.3])
def test_the_threshold_with_habit_has_its_closed_form(twins, habit, loss):
    found = rl.stability(twins, rl.Hedge(memory_loss=loss, habit=habit))
    assert found.critical_rate == pytest.approx(2 * (2 - loss) * (1 + habit) / (1 - habit))


@pytest.mark.parametrize(
    "rule",
    [rl.Hedge(habit=0.4), rl.Logit(0.5), rl.Logit(0.3, habit=0.5), rl.FoReL("euclidean")],
    ids=repr,
)
def test_simulation_confirms_the_threshold_on_sioux_falls(sioux_falls, rule):
    found = rl.stability(sioux_falls, rule)
    below, above = (
        rl.simulate(sioux_falls, rule, rate=own * found.critical_rate, start="equilibrium")
        for own in (0.95, 1.05)
    )
    assert (below.outcome, above.period) == ("converged", 2)
    swings = [np.abs(np.diff(run.flows[-3:], 2, axis=0)).max() for run in (below, above)]
    assert swings[0] < 1e-3
    assert swings[1] > 10


def test_linear_weights_flip_on_sioux_falls_just_before_their_step_fails(sioux_falls):
    model = rl.Model(sioux_falls, rl.MWU(), start="equilibrium")
    critical = rl.stability(model).critical_rate
    assert rl.simulate(model, rate=0.95 * critical).outcome == "converged"
    for factor, grows in [(0.995, False), (1.005, True)]:
        flows = rl.simulate(model, rate=factor * critical, days=30).flows
        swings = np.abs(np.diff(flows, 2, axis=0)).max(axis=1)
        assert (swings[-1] > swings[10]) == grows
    with pytest.raises(rl.InputError, match="negative"):
        rl.simulate(model, rate=1.05 * critical, days=10)
