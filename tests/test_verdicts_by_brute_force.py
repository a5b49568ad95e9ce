"""Default verdicts on random small networks, against Hedge on all their simple routes."""

import numpy as np
import pytest
from brute_force import Reference, as_game, random_case

import routelearn as rl

AT_REST = ("converged", "stationary", "settling")


def case(seed):
    links, trips = random_case(seed)
    return as_game(links, trips), Reference(links, trips)


def about(rate):
    return rate and pytest.approx(rate, rel=1e-3, abs=0)


def swing(run):
    return np.abs(np.diff(run.flows[-40:], axis=0)).max()


@pytest.mark.parametrize("seed", range(200))
def test_without_memory_loss(seed):
    game, reference = case(seed)
    expected, found = reference.critical_rate(), rl.stability(game)
    assert found.critical_rate == about(expected)
    rate = 0.4 * min(expected or np.inf, 1 / reference.unit)
    run = rl.simulate(game, rate=rate, days=12, keep="all")
    assert run.flows == pytest.approx(reference.days(rate, 12), abs=1e-6)
    if expected is None:
        assert rl.simulate(game, rate=100 * rate, start="equilibrium").outcome in AT_REST
        return
    assert found.unstable_ranges == [(found.critical_rate, None)]
    below = rl.simulate(game, rate=0.9 * expected, start="equilibrium")
    assert below.outcome in AT_REST
    assert swing(below) < 1e-6
    above = rl.simulate(game, rate=1.5 * expected, start="equilibrium", days=4000, keep=2000)
    assert above.outcome not in AT_REST
    if above.outcome != "undecided":
        assert swing(above) > 1e-5
        assert reference.standing_advantage(above.flows) < 0.02


@pytest.mark.parametrize("seed", range(200, 320))
def test_with_memory_loss(seed):
    (game, reference), loss = case(seed), (0.05, 0.3, 1.0)[seed % 3]
    rule, highest = rl.Hedge(memory_loss=loss), 1e4 * loss / reference.unit
    found = rl.stability(game, rule)
    assert "decided" not in (found.reason or "")
    ends = [end for own in found.unstable_ranges for end in own if end and end < highest]
    assert ends == pytest.approx(reference.unstable_ranges(loss, highest), rel=1e-3)
    rate = 0.4 * min([*ends, 1 / reference.unit])
    run = rl.simulate(game, rule, rate=rate, days=12, keep="all")
    assert run.flows == pytest.approx(reference.days(rate, 12, loss), abs=1e-6)
    for rate in [factor * end for end in ends for factor in (0.9, 1.1)]:
        unstable = any(low < rate < (high or np.inf) for low, high in found.unstable_ranges)
        run = rl.simulate(game, rule, rate=rate, start="equilibrium", days=3000)
        assert (run.outcome not in AT_REST) == unstable


@pytest.mark.parametrize("seed", range(320, 380))
def test_analyze(seed):
    (game, reference), loss = case(seed), 0.2 * (seed % 2)
    found = rl.analyze(game, rl.Hedge(memory_loss=loss), rate=1 / reference.unit, days=600)
    ranges = found.stability.unstable_ranges
    if not loss:
        assert found.stability.critical_rate == about(reference.critical_rate())
    for run in found.runs:
        unstable = any(low < run.rate < (high or np.inf) for low, high in ranges)
        if run.outcome != "undecided":
            assert (run.outcome not in AT_REST) == unstable
        if run.outcome in ("converged", "stationary"):
            assert found.extra_cost(run) == pytest.approx(0, abs=1e-5)
    assert found.stability.stable == (not unstable)
