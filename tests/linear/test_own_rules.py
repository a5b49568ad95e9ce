"""A user's rule is judged by its own day, and by nothing else."""

from dataclasses import replace

import numpy as np
import pytest

import routelearn as rl


class Softmin(rl.Rule):
    def init(self, routes, shares):
        return np.stack([-np.log(shares), np.zeros_like(shares)])

    def shares(self, routes, state):
        weights = np.exp(routes.pair_min(state[0]) - state[0])
        return weights / routes.pair_sum(weights)


class Smoothed(Softmin):
    def __init__(self, weight):
        self._weight = weight

    def step(self, routes, state, today):
        cost = today.cost - routes.pair_min(today.cost)
        smoothed = (1 - self._weight) * state[1] + self._weight * cost
        return np.stack([state[0] + today.rate * smoothed, smoothed])


class Delayed(Softmin):
    def step(self, routes, state, today):
        return np.stack(
            [state[0] + today.rate * state[1], today.cost - routes.pair_min(today.cost)]
        )


class HandWrittenLogit(Softmin):
    def step(self, routes, state, today):
        return np.stack([today.rate * today.cost, state[1]])


class Imagining(Softmin):
    """Asks what the routes would cost, and ignores what they did."""

    def __init__(self, ahead):
        self.ahead = ahead

    def step(self, routes, state, today):
        def stepped(at):
            return np.stack(
                [state[0] + today.rate * today.cost_at(self.shares(routes, at)), state[1]]
            )

        return stepped(stepped(state) if self.ahead else state)


class Doubled(rl.Hedge):
    def step(self, routes, state, today):
        return super().step(routes, state, replace(today, rate=2 * today.rate))


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("city", 0.1),
        ("city", 0.3),
        ("braess", 0.5),
        ("two-links", 0.05),
        ("grid:3", 0.5),
        ("grid:5", 0.5),
    ],
)
def test_smoothing_raises_the_threshold_by_its_closed_form(name, weight):
    game = rl.load(name)
    expected = (2 - weight) / weight * rl.stability(game).critical_rate
    assert rl.stability(game, Smoothed(weight)).critical_rate == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_cost_does_not_matter(unit):
    game = rl.RoutingGame.from_links([(1, 2, rl.polynomial(unit, unit))] * 2, {(1, 2): 1})
    assert rl.stability(game, Smoothed(0.5)).critical_rate * unit == pytest.approx(12, rel=1e-3)


def test_a_delay_starts_a_wave_at_half_the_rate():
    game = rl.load("city")
    found = rl.stability(game, Delayed())
    assert found.critical_rate == pytest.approx(rl.stability(game).critical_rate / 2, rel=1e-3)
    run = rl.simulate(
        game, Delayed(), rate=1.1 * found.critical_rate, start="equilibrium", days=2000
    )
    assert np.ptp(run.flows, axis=0).max() > 400
    assert run.outcome == "quasi-periodic"


def test_a_rule_is_linearised_where_it_rests_itself():
    game = rl.load("pigou")
    found = rl.stability(game, HandWrittenLogit(), rate=20)
    assert found.stable is False
    assert found.critical_rate == pytest.approx(
        rl.stability(game, rl.Logit(1)).critical_rate, rel=1e-3
    )
    assert rl.simulate(game, HandWrittenLogit(), rate=20).period == 2


def test_the_links_are_those_of_the_rules_own_mode(bridges):
    own, logit, hedge = (
        rl.stability(bridges(), r) for r in (HandWrittenLogit(), rl.Logit(1), None)
    )
    assert own.weights == pytest.approx(logit.weights, abs=1e-3)
    assert np.abs(own.weights - hedge.weights).max() > 0.02


def test_overriding_a_method_withdraws_what_was_declared(twins):
    assert rl.stability(twins, Doubled()).critical_rate == pytest.approx(2, rel=1e-3)
    assert rl.simulate(twins, Doubled(), rate=2.2, start=[0.4, 0.6]).period == 2


def test_what_the_routes_would_have_cost_is_differentiated(twins):
    assert rl.stability(twins, Imagining(False)).critical_rate == pytest.approx(4, rel=1e-3)
    # The extragradient step has the multiplier 1 - g + g², with g = rate / 2.
    assert rl.stability(twins, Imagining(True)).critical_rate == pytest.approx(2, rel=1e-3)
    run = rl.simulate(twins, Imagining(True), rate=1, start="equilibrium", days=40)
    assert run.lyapunov == pytest.approx(np.log(0.75), abs=1e-4)


@pytest.mark.parametrize(
    "verb", [rl.stability, rl.analyze, lambda *args: rl.sweep(*args, rate=[1, 2], days=20)]
)
@pytest.mark.parametrize("error", [ZeroDivisionError, rl.InputError])
def test_an_error_inside_a_rule_comes_out(twins, verb, error):
    class Broken(Softmin):
        def step(self, routes, state, today):
            raise error("my own mistake")

    with pytest.raises((error, RuntimeError), match="my own mistake"):
        verb(twins, Broken())


def test_a_worker_s_failure_keeps_its_traceback(twins):
    class Broken(Softmin):
        def step(self, routes, state, today):
            return state / (today.day - 3)[0]

    with pytest.raises(RuntimeError, match=r"(?s)TypeError.*test_own_rules.py.*in step"):
        rl.attractors(twins, Broken(), rate=1, starts=2)


def test_a_rule_that_never_rests_gets_no_answer(twins):
    class Restless(Softmin):
        def step(self, routes, state, today):
            turned = np.sin(state[1] + [0, 1])
            return np.stack([turned, state[1] + 1])

    found = rl.stability(twins, Restless(), rate=1)
    assert (found.critical_rate, found.stable) == (None, None)
    assert "could not be decided" in found.reason
