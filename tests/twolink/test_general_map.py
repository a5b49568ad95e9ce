"""Any two costs and memory loss, against closed forms, plain loops and the network engine."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import fsolve

import routelearn as rl
from routelearn import InputError, TargetMissed, twolink
from routelearn.twolink import TwoLinkMap

SQUARES = {"cost1": "x^2", "cost2": "3*x^2"}
QUARTICS = {"cost1": "x^4", "cost2": "4*x^4"}
BYPASS = {"cost1": "x^2", "cost2": 0.5}
FORGETFUL = {"b": 0.61, "memory_loss": 0.1}
TABULATED = {"cost1": "sqrt(x)", "cost2": "0.2 + x^4.5"}
MAPS = [SQUARES, QUARTICS, BYPASS, FORGETFUL, TABULATED, TABULATED | {"memory_loss": 0.3}]
REGULARIZERS = st.sampled_from(["shannon", "log-barrier", "tsallis:0.5", "perturbed:0.4167"])


# Computed independently, from the score 0.1 over two million steps.
@pytest.mark.parametrize(
    ("given", "threshold", "a", "exponent", "mean"),
    [
        (SQUARES, 2.4880338717, 6, 0.466, 0.7025),
        (SQUARES, 2.4880338717, 8, -0.6204, 0.7430),
        (QUARTICS, 4.2463203436, 8, 0.488, 0.7238),
        (QUARTICS, 4.2463203436, 10, -0.5450, 0.7970),
        (BYPASS, 6.8284271247, 15, -0.2652, 0.5497),
        (FORGETFUL, 7.9482111464, 30, -0.9223, 0.5967),
        (FORGETFUL, 7.9482111464, 40, 0.444, 0.5982),
    ],
)
def test_reference_values(given, threshold, a, exponent, mean):
    f, start = TwoLinkMap("shannon", a, **given), 1 / (1 + math.exp(0.1))
    assert f.threshold == pytest.approx(threshold, abs=1e-9)
    assert twolink.lyapunov_exponent(f, start).value == pytest.approx(exponent, abs=2e-3)
    assert twolink.orbit(f, start, 10**6).means[-1] == pytest.approx(mean, abs=5e-4)


@pytest.mark.parametrize(
    ("cost1", "cost2", "difference"),
    [
        ("x^4", "4*x^4", lambda x: x**4 - 4 * (1 - x) ** 4),
        ("x^0.1", "0.2 + x^4.5", lambda x: x**0.1 - 0.2 - (1 - x) ** 4.5),
        ("1/(1.001 - x)", "exp(3*x)", lambda x: 1 / (mp.mpf("1.001") - x) - mp.exp(3 - 3 * x)),
        ("1 - sqrt(1 - x)", "sin(pi*x/2)", lambda x: 1 - mp.sqrt(1 - x) - mp.cos(mp.pi * x / 2)),
        ("1/(1 + exp(90 - 300*x))", "x^9", lambda x: 1 / (1 + mp.exp(90 - 300 * x)) - (1 - x) ** 9),
    ],
)
def test_a_step_has_all_its_digits(cost1, cost2, difference):
    f = TwoLinkMap("shannon", 2, cost1=cost1, cost2=cost2, memory_loss=1)
    scores = np.concatenate([np.linspace(-9, 9, 145), [-300, -60, -20, 20, 60, 300, 800]])
    with mp.workdps(200):
        expected = [float(2 * difference(1 / (1 + mp.exp(y)))) for y in scores.tolist()]
    assert f.step(scores) == pytest.approx(expected, abs=1e-14 * f.costs.size, rel=1e-13)


@given(REGULARIZERS, st.sampled_from(MAPS), st.floats(1, 200))
def test_derivatives_turning_points_and_the_absorbing_interval(spec, given, a):
    f, x, h = TwoLinkMap(spec, a, **given), np.linspace(0.02, 0.98, 49), 1e-7
    assert f.derivative(x) == pytest.approx((f(x + h) - f(x - h)) / (2 * h), rel=1e-4, abs=1e-6)
    y = f.regularizer.psi(x)
    gradient = (f.potential(x + 1e-5) - f.potential(x - 1e-5)) / 2e-5
    assert gradient == pytest.approx(f.step(y) - y, abs=1e-5 * a)
    assert f.step(f.rest_score) == pytest.approx(f.rest_score, abs=1e-12 * a)
    scores = np.sinh(np.linspace(-14, 14, 40_001))
    turns = scores[1:-1][np.diff(np.diff(f.step(scores)) > 0)]
    assert f.critical_scores == pytest.approx(turns, rel=2e-3, abs=2e-3)
    low, high = f.absorbing_scores
    images = f.step(np.linspace(low, high, 2001))
    assert low - 1e-9 * a <= images.min() <= images.max() <= high + 1e-9 * a


def test_the_schwarzian_derivative():
    def f(x):
        return 1 / (1 + ((1 - x) / x) ** 0.75 * mp.exp(6 * (x**2 - 3 * (1 - x) ** 2)))

    with mp.workdps(40):
        _, first, second, third = mp.diffs(f, mp.mpf(0.7), 3)
    found = TwoLinkMap("shannon", 6, **SQUARES, memory_loss=0.25).schwarzian(0.7)
    assert found == pytest.approx(float(third / first - 1.5 * (second / first) ** 2), rel=1e-10)


@given(REGULARIZERS, st.sampled_from(MAPS), st.floats(1, 500), st.floats(0.01, 0.99))
def test_it_is_the_mean_costs_that_agree(spec, given, a, start):
    run = twolink.orbit(f := TwoLinkMap(spec, a, **given), start, 5000)
    first, second = run.mean_costs
    forgotten = f.memory_loss / a * np.cumsum(run.scores) / np.arange(1, 5002)
    assert np.all(np.abs(first - second - forgotten) <= run.mean_cost_bounds + 1e-7)
    with pytest.raises(InputError, match="mean_cost_bounds"):
        _ = run.mean_bounds


def test_linear_formulas_are_the_papers_map():
    paper, typed = TwoLinkMap("shannon", 25, 0.61), {"cost1": "1 + 0.78*x", "cost2": "1 + 1.22*x"}
    f = TwoLinkMap("shannon", 12.5, **typed)
    assert [f.b, 2 * f.threshold] == pytest.approx([0.61, paper.threshold], rel=1e-14)
    ours, theirs = twolink.orbit(f, 0.3, 12), twolink.orbit(paper, 0.3, 12)
    assert ours.scores == pytest.approx(theirs.scores, rel=1e-9)
    assert ours.mean_bounds == pytest.approx(theirs.mean_bounds)
    limit = twolink.period_doubling("shannon", **typed).accumulation.value
    assert 2 * limit == pytest.approx(18.138251213573, abs=1e-6)


@pytest.mark.parametrize(
    ("given", "difference"),
    [(QUARTICS, lambda x: x**4 - 4 * (1 - x) ** 4), (FORGETFUL, lambda x: x - 0.61)],
)
def test_the_cascade_and_period_three_solve_their_equations(given, difference):
    def orbit(y, a, period):
        start, multiplier, retained = y, 1, 1 - given.get("memory_loss", 0)
        for _ in range(period):
            y = complex(y, 1e-30)
            y = retained * y + a * difference(1 / (1 + np.exp(y)))
            y, multiplier = y.real, multiplier * y.imag * 1e30
        return np.array([y - start, multiplier])

    cascade = twolink.period_doubling("shannon", **given)
    third, cycle = twolink.first_period_three("shannon", **given)
    assert orbit(cycle.scores[0], third, 3) == pytest.approx([0, 1], abs=1e-7)
    for period in (2, 4, 8):
        before = TwoLinkMap("shannon", cascade.flips[period] * (1 - 1e-5), **given)
        y = max(twolink.periodic_orbits(before, period), key=lambda c: c.attracting).scores[0]
        _, a = fsolve(lambda u, n=period: orbit(*u, n) - [0, -1], [y, before.a], xtol=1e-12)
        assert cascade.flips[period] == pytest.approx(a, rel=1e-9)
    limit = cascade.accumulation.value
    before, after = (TwoLinkMap("shannon", limit * k, **given) for k in (0.999, 1.001))
    assert twolink.topological_entropy(before).value == 0 < twolink.topological_entropy(after).value


@pytest.mark.parametrize(("given", "a"), [(SQUARES, 6), (FORGETFUL, 40), (TABULATED, 20)])
def test_entropy_and_periodic_points_against_a_fine_grid(given, a):
    f = TwoLinkMap("shannon", a, **given)
    laps = twolink.lap_numbers(f, 384)
    growth = (math.log(laps[383]) - math.log(laps[191])) / 192
    assert twolink.topological_entropy(f).value == pytest.approx(growth, abs=1e-4)
    y = image = np.linspace(*f.absorbing_scores, 400_001)
    for _ in range(6):
        image = f.step(image)
    points = sum(n * len(twolink.periodic_orbits(f, n)) for n in (1, 2, 3, 6))
    assert points == np.diff(image > y).sum()


def test_quartic_costs_give_hedge_a_two_cycle_beside_a_stable_equilibrium():
    found = twolink.describe(TwoLinkMap("shannon", 4.2, **QUARTICS))
    y = -np.log(1 / ((np.arange(4096) + 0.5) / 4096) - 1)
    for _ in range(3000):
        x = 1 / (1 + np.exp(y))
        y += 4.2 * (x**4 - 4 * (1 - x) ** 4)
    calm = np.mean(np.abs(x - (2 - 2**0.5)) < 1e-6)
    assert {one.period: one.basin for one in found.attractors} == pytest.approx(
        {1: calm, 2: 1 - calm}, abs=1e-3
    )
    assert found.converges_globally is False
    assert "the mean costs are equal" in str(found)


def test_cost_and_regret_of_a_cycle_between_the_ends():
    # All trips take one link and then the other: each pays 1, a link costs ½, and the best is 1/16.
    [cycle] = twolink.attractors(TwoLinkMap("shannon", 400, cost1="x^4", cost2="x^4"), 64)
    assert (cycle.period, cycle.cost_against_optimum, cycle.regret) == pytest.approx((2, 16, 0.5))
    assert twolink.orbit(TwoLinkMap("shannon", 400, 0.5), 0.001, 999).regrets[-1] == pytest.approx(
        0.25, abs=1e-3
    )


def test_symmetric_cycles_with_memory_loss():
    f = TwoLinkMap("shannon", 30, cost1="x^4", cost2="x^4", memory_loss=0.2)
    [cycle] = twolink.symmetric_cycles(f)
    assert f.step(cycle.scores) == pytest.approx(-cycle.scores)


def test_a_link_that_is_always_dearer_gets_a_plain_answer():
    f = TwoLinkMap("shannon", 50, cost1="x", cost2=1)
    found = twolink.describe(f)
    assert str(found).startswith("Link 2 is dearer at every split")
    assert (f.rest_point, f.threshold, found.converges_globally) == (1, math.inf, True)
    assert [(one.mean, one.basin) for one in found.attractors] == [(1, 1)]
    assert found.attractors[0].cost_against_optimum == pytest.approx(4 / 3)
    assert twolink.orbit(f, 0.1, 1000).shares[-1] == pytest.approx(1)
    with pytest.raises(InputError, match="Link 1 is dearer"):
        twolink.period_doubling("shannon", cost1="2 + x", cost2="x^2")
    # Memory loss keeps some trips on it: 5(x - 1) = 0.5 log((1 - x)/x).
    x = TwoLinkMap("shannon", 5, cost1="x", cost2=1, memory_loss=0.5).rest_point
    assert 5 * (x - 1) == pytest.approx(0.5 * math.log((1 - x) / x), rel=1e-12)


def test_a_cycle_that_never_doubles_gives_no_cascade():
    with pytest.raises(TargetMissed, match="No cascade"):
        twolink.period_doubling("shannon", **BYPASS)


DETOUR = rl.RoutingGame.from_links(
    [
        (0, 1, rl.bpr(2, 3000)),
        (1, 3, rl.bpr(8, 1500)),
        (1, 2, rl.bpr(4, 900, power=2.5)),
        (2, 3, rl.polynomial(5, 0.001)),
    ],
    {(0, 3): 4000},
).with_tolls({2: 1.5})


@pytest.mark.parametrize("spec", ["shannon", "tsallis:0.5"])
@pytest.mark.parametrize("memory_loss", [0, 0.2])
def test_the_map_agrees_with_the_network_engine(spec, memory_loss):
    rule = rl.FoReL(spec, memory_loss=memory_loss)
    f = TwoLinkMap.from_network(spec, DETOUR, 1, memory_loss=memory_loss)
    assert f.threshold == pytest.approx(rl.stability(DETOUR, rule).critical_rate, rel=1e-6)
    f = f.with_a(1.2 * f.threshold)
    run = rl.simulate(DETOUR, rule, rate=f.a, days=40, start="uniform", keep="all")
    [[first, _]] = rl.list_routes(DETOUR).by_pair().values()
    shares = run.flows[:, first[-1] - 1] / 4000
    assert twolink.orbit(f, 0.5, 39).shares == pytest.approx(shares, abs=1e-9)


def test_with_memory_loss_the_rest_point_can_turn_stable_again():
    links = [(1, 2, rl.bpr(8, 4000)), (1, 2, rl.bpr(15, 200))]
    game = rl.RoutingGame.from_links(links, {(1, 2): 4000})
    f = TwoLinkMap.from_network("shannon", game, 0.1, memory_loss=0.3)
    assert f.unstable_ranges == (pytest.approx((0.00265444, 0.0530334), rel=2e-6),)
    assert f.with_a(0.01).rest_multiplier < -1 < f.rest_multiplier
    assert [one.period for one in twolink.attractors(f, 64)].count(1) == 1


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (rl.load("braess"), "more than two routes"),
        (rl.RoutingGame.from_links([(1, 2, 1)], {(1, 2): 1}), "only one route"),
        (rl.RoutingGame.from_links([(1, 2, 1), (2, 3, 1)], {(1, 2): 1, (1, 3): 1}), "2 pairs"),
        ("pigou", "not a game"),
    ],
)
def test_other_games_are_refused(game, reason):
    with pytest.raises(InputError, match=reason):
        TwoLinkMap.from_network("shannon", game, 1)


@pytest.mark.parametrize(
    ("cost", "reason"),
    [
        ("1 - x", "falls at x = 0.5"),
        ("x - 0.6*x^2", r"falls at x = 0\.8[3-9]"),
        ("x^2 - 1e-30*x", r"falls at x = \d\.\d+e-"),
        ("x + 1e-4*exp(-1e10*(x - 0.30001)^2)", r"falls at x = 0\.3"),
        ("log(x)", "undefined .* at x = 0, because of log"),
        ("1/(1 - x)", "undefined .* at x = 1,"),
        ("1/(0.3 - x)^2", r"undefined .* at x = 0\.3,"),
        ("sqrt(x - 0.1)", "undefined .* at x = 0,"),
        ("x + 0*log(-1)", r"because of log\(-1\)"),
        ("x^2/x", "undefined .* at x = 0,"),
        ("x + sqrt(0.9 - x) - sqrt(0.9 - x)", "undefined .* at x = 1,"),
        ("x + sqrt((x - 0.3)^2)", r"not smooth at x = 0\.3,"),
        ("x^0.01", "too steeply at x = 0"),
        ("exp(1000*x)", "no value below"),
        ("3x", "cost1: .* does not parse"),
        ("", "does not parse"),
        ("y", "not allowed"),
        ("exit(1)", "not allowed"),
        (math.nan, "not allowed"),
        (math.sqrt, "give a formula"),
    ],
)
def test_a_bad_cost_is_refused_with_a_point_where_it_fails(cost, reason):
    with pytest.raises(InputError, match=reason):
        TwoLinkMap("shannon", 1, cost1=cost, cost2="x")


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({}, "either b, or both"),
        ({"cost1": "x"}, "either b, or both"),
        ({"b": 0.5, **SQUARES}, "either b, or both"),
        ({"b": "half"}, "give one number"),
        ({"cost1": 1, "cost2": "1"}, "same at every split"),
        ({"cost1": "1e20*x", "cost2": "x"}, "at most 1e-08"),
        ({"b": 0.5, "memory_loss": 1.5}, "from 0 to 1"),
        ({"b": 0.5, "memory_loss": math.nan}, "from 0 to 1"),
    ],
)
def test_bad_parameters(given, reason):
    with pytest.raises(InputError, match=reason):
        TwoLinkMap("shannon", 1, **given)
