"""Smith, Brown-von Neumann-Nash, projection and Gawron, and rules that have a kink at rest."""

from itertools import combinations, permutations

import numpy as np
import pytest

import routelearn as rl


def parallel(*slopes):
    return rl.RoutingGame.from_links([(1, 2, rl.polynomial(0, a)) for a in slopes], {(1, 2): 1})


def smith(shares, cost, rate):
    saving = np.maximum(cost[:, None] - cost, 0)
    return shares + rate * (shares @ saving - shares * saving.sum(axis=1))


def bnn(shares, cost, rate):
    excess = np.maximum(shares @ cost - cost, 0)
    return shares + rate * (excess - shares * excess.sum())


def projection(shares, cost, rate):
    target = shares - rate * cost
    levels = (np.cumsum(np.sort(target)[::-1]) - 1) / np.arange(1, len(target) + 1)
    return np.maximum(target - levels.max(), 0)


def gawron(shares, cost, rate):
    shares = shares.copy()
    for one, other in combinations(range(len(shares)), 2):
        delta = (cost[other] - cost[one]) / (cost[other] + cost[one])
        odds = shares[one] / shares[other] * np.exp(rate * delta / (1 - delta**2))
        shares[[one, other]] = shares[[one, other]].sum() * np.array([odds, 1]) / (1 + odds)
    return shares


class UsersSmith(rl.Rule):
    def init(self, routes, shares):
        return shares.copy()

    def shares(self, routes, state):
        return state

    def step(self, routes, state, today):
        return smith(state, today.cost, today.rate)


@pytest.mark.parametrize(
    ("rule", "formula", "rate"),
    [
        (rl.Smith(), smith, 0.2),
        (rl.BNN(), bnn, 0.8),
        (rl.Projection(), projection, 0.7),
        (rl.Gawron(), gawron, 0.9),
    ],
)
def test_a_rule_follows_its_formula(rule, formula, rate):
    slopes, shares = np.array([1, 2, 5]), np.array([0.2, 0.5, 0.3])
    run = rl.simulate(parallel(*slopes), rule, rate=rate, days=20, start=shares, routes="all")
    for flow in run.flows:
        assert flow == pytest.approx(shares, abs=1e-12)
        shares = formula(shares, slopes * shares, rate)


@pytest.mark.parametrize("rule", [rl.Smith(), rl.BNN(), rl.Projection(), rl.Gawron()])
def test_shares_stay_shares_at_any_rate(town, rule):
    run = rl.simulate(town, rule, rate=1e4, days=50)
    assert run.shares[0].min() >= 0
    assert run.routes[0].pair_sum(run.shares[0]) == pytest.approx(1)


@pytest.mark.parametrize("slopes", [(1, 9), (9, 1), (0.2, 0.8), (0.8, 0.2), (1, 1)])
def test_thresholds_on_two_links_have_closed_forms_in_either_order(slopes):
    game, k = parallel(*slopes), sum(slopes)
    p, q = slopes[1] / k, slopes[0] / k
    expected = [
        (rl.Smith(), 1 / (k * p * q)),
        (UsersSmith(), 1 / (k * p * q)),
        (rl.BNN(), (p**2 + q**2) / (k * p**2 * q**2)),
        (rl.Projection(), 4 / k),
        (rl.Gawron(), 2 * slopes[0] * p * rl.stability(game).critical_rate),
    ]
    for rule, rate in expected:
        found = rl.stability(game, rule)
        assert found.critical_rate == pytest.approx(rate, rel=1e-4), rule
        assert (found.bifurcation, found.period) == ("flip", 2)
        assert found.digits <= 4


@pytest.mark.parametrize("rule", [rl.Smith(), UsersSmith()])
def test_the_exponent_at_a_kink_takes_both_sides_in_turn(rule):
    # A change is multiplied by 1 - 9 rate on one day, and by 1 - rate on the next.
    run = rl.simulate(parallel(1, 9), rule, rate=1.05, start="equilibrium", days=400)
    assert run.lyapunov == pytest.approx(np.log((9 * 1.05 - 1) * 0.05) / 2, abs=0.01)


@pytest.mark.parametrize(("rule", "formula"), [(UsersSmith(), smith), (rl.BNN(), bnn)])
def test_on_three_links_the_threshold_is_where_small_swings_begin_to_grow(rule, formula):
    slopes = np.array([1.0, 2, 5])
    rest = 1 / slopes / (1 / slopes).sum()
    rates = [rl.stability(parallel(*order), rule).critical_rate for order in permutations(slopes)]
    assert rates == pytest.approx([rates[0]] * 6, rel=2e-3)
    for factor, grows in ((0.98, False), (1.02, True)):
        shares, furthest = rest + 1e-9 * np.array([1, -3, 2]), 0
        for _ in range(3000):
            shares = formula(shares, slopes * shares, factor * rates[0])
            if (furthest := np.abs(shares - rest).max()) > 1e-3:
                break
        assert (furthest > 1e-6) == grows


def test_smith_takes_up_a_reopened_road_by_its_formula_alone():
    slopes, closure = np.array([1, 2, 5]), rl.Change("close", 1, first_day=2, last_day=6)
    run = rl.simulate(parallel(*slopes), rl.Smith(), rate=0.1, days=12, changes=closure)
    assert not run.flows[2:8, 0].any()
    for today, tomorrow in zip(run.flows[7:], run.flows[8:], strict=False):
        assert tomorrow == pytest.approx(smith(today, slopes * today, 0.1), abs=1e-12)


def test_the_command_line_has_them_and_says_how_rest_is_lost(cli_json):
    for name in ("smith", "bnn", "projection", "gawron"):
        found = cli_json("stability", "braess", "--rule", name, "--habit", 0.2)
        assert found["critical_rate"] > 0
        assert found["bifurcation"] in ("flip", "neimark-sacker")
