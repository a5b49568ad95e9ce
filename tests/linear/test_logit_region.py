import pytest

import routelearn as rl


@pytest.mark.parametrize(
    ("theta", "smoothing", "habit"),
    [(0.204778, 0.5, 0), (0.500651, 0.5, 0.5), (1.399448, 0.2, 0.5)],
)
def test_the_boundary_passes_through_the_known_thresholds(bridges, theta, smoothing, habit):
    region = rl.logit_region(bridges(), theta)
    assert region.critical_smoothing(habit) == pytest.approx(smoothing, abs=1e-5)
    assert region.critical_habit(smoothing) == pytest.approx(habit, abs=1e-5)


@pytest.mark.parametrize(("factor", "settles"), [(0.95, True), (1.05, False)])
def test_simulation_confirms_the_boundary(bridges, factor, settles):
    rule = rl.Logit(factor * rl.logit_region(bridges(), 0.3).critical_smoothing(0.2), habit=0.2)
    run = rl.simulate(bridges(), rule, rate=0.3, start="equilibrium")
    assert (run.outcome == "converged") == settles


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--rate 0.3", "--rule logit"),
        ("--rule logit", "--rate"),
        ("--rule logit --rate 0.3 --noise 0.1", "chance"),
        ("--rule logit --rate 0.3 --tolls stabilizing", "stabilising toll"),
    ],
)
def test_the_command_says_why_there_is_no_region(cli, options, cause):
    assert (
        cause in cli("stability", "braess", "--figure", "a.png", *options.split(), status=2).stderr
    )
