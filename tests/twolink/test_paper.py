"""The paper's results, for any regularizer and parameters."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from routelearn import twolink
from routelearn.choice import parse_regularizer
from routelearn.twolink import TwoLinkMap

ORDERS = st.sampled_from([0.1, 0.3, 0.5, 0.9])
CONCAVE = st.sampled_from(["shannon", "log-barrier"]) | ORDERS.map("tsallis:{}".format)
REGULARIZERS = (
    CONCAVE
    | ORDERS.map("renyi:{}".format)
    | st.sampled_from(["perturbed:0.4167", "arimoto:sqrt(x) + log(x)", "-sqrt(x*(1-x))"])
)
A = st.floats(-1, np.log10(2000)).map(lambda exponent: 10**exponent)
SHARES = st.integers(20, 980).map(lambda k: k / 1000)
GRID = np.arange(1, 1024) / 1024


@given(REGULARIZERS)
def test_proposition_3_1_psi_is_an_odd_homeomorphism(spec):
    r = parse_regularizer(spec)
    assert r.psi(GRID) == pytest.approx(-r.psi(1 - GRID), rel=1e-14)
    # That holds by construction, so check against r itself as well.
    assert r.psi(GRID) == pytest.approx(
        (r.r(GRID - 1e-7) - r.r(GRID + 1e-7)) / 2e-7, rel=1e-6, abs=1e-7
    )
    assert np.all(np.diff(r.psi(GRID)) < 0)
    assert r.psi(1e-300) > 600
    assert r.share(r.psi(GRID)) == pytest.approx(GRID, rel=1e-12)


@given(REGULARIZERS, A, SHARES)
def test_lemma_3_2_direction_and_mirror_image(spec, a, b):
    f, x = TwoLinkMap(spec, a, b), GRID[b != GRID]
    assert np.array_equal(f(x) > x, x < b)
    assert 1 - f(x) == pytest.approx(TwoLinkMap(spec, a, 1 - b)(1 - x), abs=1e-11)
    assert f([0, 1]).tolist() == [0, 1]


@given(REGULARIZERS, A, SHARES, SHARES)
def test_lemma_3_2_the_absorbing_interval_is_invariant_and_attracts(spec, a, b, start):
    f = TwoLinkMap(spec, a, b)
    low, high = f.absorbing_scores
    slack = 1e-9 * (a + f.score_scale)
    images = f.step(np.linspace(low, high, 2001))
    assert low - slack <= images.min() <= images.max() <= high + slack
    assert low - slack <= twolink.orbit(f, start, 10**6).scores[-1] <= high + slack


@given(REGULARIZERS, A, SHARES, SHARES | st.just(1e-6))
@example("shannon", 2000, 0.61, 0.3)
@example("perturbed:0.4167", 2000, 0.3, 0.9)
@example("log-barrier", 2000, 0.61, 0.3)
def test_theorem_4_2_means_converge_within_the_bound(spec, a, b, start):
    run = twolink.orbit(TwoLinkMap(spec, a, b), start, 20_000)
    assert np.all(np.abs(run.means - b) <= run.mean_bounds + 1e-12)
    assert (
        run.mean_bounds[-1] <= (abs(run.scores[0]) + abs(run.map.regularizer.psi(b)) + a) / a / 2e4
    )


@given(REGULARIZERS, st.floats(1.1, 8), SHARES, st.integers(2, 7))
def test_corollary_4_3_every_cycle_has_mean_b(spec, ratio, b, period):
    f = TwoLinkMap(spec, ratio * TwoLinkMap(spec, 1, b).threshold, b)
    cycles = twolink.periodic_orbits(f, period)
    assert cycles or period > 2
    for cycle in cycles:
        assert cycle.shares.mean() == pytest.approx(b, abs=1e-12)
        assert f.step(cycle.scores) == pytest.approx(np.roll(cycle.scores, -1), abs=1e-10 * f.a)


def test_corollary_4_4_a_chaotic_attractor_has_mean_b():
    [attractor] = twolink.attractors(TwoLinkMap("renyi:0.5", 22, 0.61), 64)
    assert attractor.kind == "chaotic"
    assert attractor.mean == pytest.approx(0.61, abs=1e-5)


@given(CONCAVE, st.floats(0.05, 0.99), st.floats(1.01, 5), SHARES, SHARES)
def test_corollary_6_3_the_threshold_is_global(spec, below, above, b, start):
    threshold = TwoLinkMap(spec, 1, b).threshold
    stable, unstable = (TwoLinkMap(spec, ratio * threshold, b) for ratio in (below, above))
    assert twolink.orbit(stable, start, 10**5).shares[-1] == pytest.approx(b, abs=1e-12)
    found = twolink.describe(stable)
    assert found.negative_third_derivative
    assert found.converges_globally
    assert np.ptp(twolink.orbit(unstable, start + 1e-4, 10**4).shares[-100:]) > 1e-3


def test_corollary_6_3_holds_at_the_threshold_with_error_like_one_over_root_n():
    f = TwoLinkMap("shannon", 8, 0.5)
    error = np.abs(twolink.orbit(f, 0.3, 400_000).shares - 0.5)
    assert error[100_000] / error[400_000] == pytest.approx(2, rel=1e-3)
    assert twolink.describe(f).converges_globally


@pytest.mark.parametrize(
    "spec", ["perturbed:0.4167", "x*log(x) + (1-x)*log(1-x) + 0.4167*log(-x^2 + x + 0.11)"]
)
def test_corollary_6_5_the_equilibrium_attracts_beside_chaos(spec):
    found = twolink.describe(TwoLinkMap(spec, 3.25, 0.61))
    chaos, equilibrium = found.attractors
    assert (chaos.kind, equilibrium.period) == ("chaotic", 1)
    assert chaos.lyapunov == pytest.approx(0.218, abs=2e-3)
    assert (chaos.basin, equilibrium.basin) == pytest.approx((0.805, 0.195), abs=0.003)
    assert found.topological_entropy.value == pytest.approx(0.346533, abs=1e-6)
    assert not found.negative_third_derivative
    assert found.converges_globally is False
    counts = [len(twolink.periodic_orbits(found.map, period)) for period in range(2, 9)]
    assert [count > 0 for count in counts] == [period % 2 == 0 for period in range(2, 9)]


@given(REGULARIZERS, SHARES.filter(lambda b: 0.05 < abs(b - 0.5) < 0.4))
def test_theorem_7_1_and_corollary_7_2_a_large_a_brings_every_period(spec, b):
    first, _ = twolink.first_period_three(spec, b)
    assert not twolink.periodic_orbits(TwoLinkMap(spec, first * (1 - 1e-8), b), 3)
    f = TwoLinkMap(spec, 1.5 * first, b)
    assert all(twolink.periodic_orbits(f, period) for period in range(1, 7))
    assert twolink.topological_entropy(f).value > np.log((1 + 5**0.5) / 2) - 1e-9


@given(REGULARIZERS, A)
@example("shannon", 2000)
@example("shannon", 5000)
@example("perturbed:0.4167", 3)
def test_theorem_7_3_equal_links_settle_on_a_symmetric_cycle(spec, a):
    f = TwoLinkMap(spec, a, 0.5)
    expected = [cycle.scores for cycle in twolink.symmetric_cycles(f) if cycle.attracting]
    expected += [[0.0]] * (a < f.threshold)
    found = twolink.attractors(f, 128)
    assert sum(one.basin for one in found) == pytest.approx(1)
    assert sorted(one.cycle.scores[0] for one in found) == pytest.approx(
        sorted(y[0] for y in expected)
    )
    assert twolink.topological_entropy(f).value == 0


def test_appendix_b_the_log_barrier_schwarzian():
    f, x = TwoLinkMap("log-barrier", 30, 0.61), GRID
    inner = (
        6 * (1 - 30 * (x**4 + (1 - x) ** 4)) / (x**2 + (1 - x) ** 2 - 30 * (x - x * x) ** 2) ** 2
    )
    outer = 6 / (f(x) ** 2 + (1 - f(x)) ** 2) ** 2
    assert f.schwarzian(x) == pytest.approx(inner - f.derivative(x) ** 2 * outer, rel=1e-6)
    assert twolink.describe(f).negative_schwarzian


def test_appendix_b_does_not_extend_to_tsallis_or_up_to_minus_psi_prime_of_b():
    assert twolink.describe(TwoLinkMap("tsallis:0.5", 100, 0.61)).negative_schwarzian is False
    f = TwoLinkMap("log-barrier", 9, 0.61)
    assert f.a < f.threshold / 2
    assert f.critical_points.size == 2
