"""A user's rule is judged by its own day, and by nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq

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


class TwiceSmoothed(Softmin):
    def __init__(self, weight):
        self._weight = weight

    def init(self, routes, shares):
        return np.stack([-np.log(shares), 0 * shares, 0 * shares])

    def step(self, routes, state, today):
        once = state[1] + self._weight * (today.cost - routes.pair_min(today.cost) - state[1])
        twice = state[2] + self._weight * (once - state[2])
        return np.stack([state[0] + today.rate * twice, once, twice])


class LongDelayed(Softmin):
    def init(self, routes, shares):
        return np.vstack([-np.log(shares), np.zeros((20, len(shares)))])

    def step(self, routes, state, today):
        cost = today.cost - routes.pair_min(today.cost)
        return np.vstack([state[0] + today.rate * state[-1], cost, state[1:-1]])


class LateLogit(Softmin):
    """Stands still for twenty days, wherever it begins."""

    def init(self, routes, shares):
        return np.stack([-np.log(shares)] * 20)

    def step(self, routes, state, today):
        return np.vstack([state[1:], today.rate * today.cost])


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


@pytest.mark.parametrize(("name", "weight"), [("two-links", 0.003), ("grid:3", 0.01)])
def test_a_slow_wave_begins_where_its_root_leaves_the_unit_circle(name, weight):
    game, z = rl.load(name), np.polynomial.Polynomial([0, 1])

    def outside(gain):
        return abs(((z - 1) * (z - 1 + weight) ** 2 + gain * weight**2 * z**2).roots()).max() - 1

    expected = rl.stability(game).critical_rate * brentq(outside, weight, 4 * weight) / 2
    found = rl.stability(game, TwiceSmoothed(weight))
    assert found.unstable_ranges == [(pytest.approx(expected, rel=1e-4), None)]


def test_a_wave_that_is_too_slow_to_see_gets_no_answer(twins, monkeypatch):
    # A wider blur stands in for a slower rule, which would take a long time.
    monkeypatch.setattr("routelearn.numerics.arnoldi.NEUTRAL_RADIUS", 0.05)
    monkeypatch.setattr("routelearn.linear.scan.NEUTRAL_RADIUS", 0.05)
    found = rl.stability(twins, TwiceSmoothed(0.03), rate=0.15)
    assert (found.critical_rate, found.stable) == (None, None)
    assert "could not be decided" in found.reason


def test_herding_tips_the_rest_point_over_without_a_wave(twins):
    class Herding(Softmin):
        def step(self, routes, state, today):
            felt = today.cost - 3 * self.shares(routes, state)
            return np.stack([0.5 * state[0] + today.rate * felt, state[1]])

    # The multiplier is 0.5 + rate.
    assert rl.stability(twins, Herding()).critical_rate == pytest.approx(0.5, rel=1e-3)


def test_a_long_delay_has_its_closed_form():
    # After Levin and May, A note on difference-delay equations.
    game = rl.load("grid:3")
    expected = rl.stability(game).critical_rate * np.cos(20 * np.pi / 41)
    assert rl.stability(game, LongDelayed()).critical_rate == pytest.approx(expected, rel=1e-4)


def test_standing_still_for_a_while_is_not_rest():
    # The multipliers are the twentieth roots of those without the delay.
    game = rl.load("two-links")
    expected = rl.stability(game, rl.Logit(1)).critical_rate
    assert rl.stability(game, LateLogit()).critical_rate == pytest.approx(expected, rel=1e-3)


def test_a_search_that_is_cut_short_gets_no_answer(twins):
    class Tiring(Softmin):
        """Stable at four times Hedge's threshold, and then without a rest point."""

        def step(self, routes, state, today):
            if today.rate < 16:
                return np.stack([today.cost, state[1]])
            return np.stack([np.sin(state[1] + [0, 1]), state[1] + 1])

    assert "could not be decided. Below the rate 1" in rl.stability(twins, Tiring()).reason


def test_a_rule_is_not_taken_for_the_one_whose_name_it_has(twins):
    class Hedge(Smoothed):
        def __init__(self):
            super().__init__(0.5)

    assert rl.stability(twins, Hedge()).critical_rate == pytest.approx(12, rel=1e-3)


@pytest.mark.parametrize("rule", [rl.Hedge(), Imagining(False)], ids=["built-in", "own"])
def test_the_critical_demand_is_that_of_the_toll_s_present_gains(twins, rule):
    # Tuned for the rate 8, travellers feel 0.3 of a quick change, and the mean has the speed 0.05.
    felt = 1 - 0.7 * 2 / (2 - 0.05)
    found = rl.stability(twins, rule, rate=8, tolls=rl.StabilizingTolls())
    assert found.critical_demand_scale == pytest.approx(4 / (8 * felt), rel=1e-4)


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


class FiveTimes(Softmin):
    def step(self, routes, state, today):
        return state + 5 * today.rate * today.cost


def test_a_stabilising_toll_is_tuned_for_the_users_own_rule():
    found = rl.compare_tolls(rl.load("braess"), FiveTimes(), rate=0.1).schemes
    assert (found["none"].run.outcome, found["stabilizing"].run.outcome) == ("chaotic", "converged")
    assert found["stabilizing"].gain.max() == pytest.approx(1 - 0.6 * 0.04 / 0.1, rel=1e-3)


def test_stability_says_how_rest_is_lost():
    game = rl.load("two-links")
    flip, wave = rl.stability(game), rl.stability(game, Delayed())
    assert (flip.bifurcation, flip.period) == ("flip", 2)
    # At the threshold the multiplier solves z² - z + 1 = 0.
    assert (wave.bifurcation, wave.period) == ("neimark-sacker", pytest.approx(6, rel=1e-3))
    assert (
        "wave of 5.99" in wave.sentences("minute")[1] or "wave of 6" in wave.sentences("minute")[1]
    )


class Herding(Softmin):
    """Forgets all, and likes company."""

    def step(self, routes, state, today):
        return np.stack([today.rate * (today.cost - 2 * self.shares(routes, state)), state[1]])


def test_a_fold_is_told_from_an_oscillation(twins):
    found = rl.stability(twins, Herding())
    assert (found.bifurcation, found.period) == ("fold", None)
    assert found.critical_rate == pytest.approx(2, rel=1e-3)
