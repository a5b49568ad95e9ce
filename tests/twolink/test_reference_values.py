"""Values computed independently at 320 bits, and what the proofs make of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routelearn import TargetMissed, twolink
from routelearn.choice import parse_regularizer
from routelearn.twolink import TwoLinkMap

# regularizer, x, Ψ(x), Ψ'(x)
PSI = [
    ("shannon", 1e-12, 27.631021115928, -1000000000001.0),
    ("shannon", 0.9, -2.1972245773362, -11.111111111111),
    ("tsallis:0.5", 1e-12, 999999.0, -5e17),
    ("tsallis:0.5", 0.9, -2.1081851067789, -16.396995274947),
    ("renyi:0.5", 1e-12, 999998.0000025, -4.9999999999875e17),
    ("renyi:0.5", 0.9, -1.6666666666667, -14.351851851852),
    ("log-barrier", 1e-12, 999999999999.0, -1e24),
    ("log-barrier", 0.9, -8.8888888888889, -101.23456790123),
    ("perturbed:0.4167", 1e-12, 23.842839297788, -999999999958.99),
    ("perturbed:0.4167", 0.9, -0.53042457733622, -0.27691111111111),
]
# regularizer, a, x, f(x), 1 - f(x), f'(x) at b = 0.61
STEPS = [
    ("shannon", 10, 1e-12, 4.4585776987972e-10, 0.99999999955414, 445.85776967691),
    ("shannon", 25, 0.95, 0.0038510113900772, 0.99614898860992, -0.015142820136911),
    ("tsallis:0.5", 8, 0.5, 0.75715142666322, 0.24284857333678, -1.047533862349),
    ("tsallis:0.5", 40, 0.1, 0.9973134605105, 0.0026865394894975, -0.0065724367739162),
    ("renyi:0.5", 15, 1e-12, 1.0000183002512e-12, 0.999999999999, 1.0000274505023),
    ("renyi:0.5", 40, 0.95, 0.0063512991417442, 0.99364870085826, 0.0019548907061032),
    ("log-barrier", 25, 0.5, 0.75461229585161, 0.24538770414839, -0.92576279530899),
    ("log-barrier", 147, 0.1, 0.98509603531309, 0.014903964686913, -0.010163464957962),
    ("perturbed:0.4167", 3.25, 1e-12, 7.2608724969097e-12, 0.99999999999274, 7.2608724987506),
    ("perturbed:0.4167", 10, 0.95, 0.0014044731266369, 0.99859552687336, -0.011672107317538),
]
# regularizer, -2Ψ'(0.61)
THRESHOLDS = [
    ("shannon", 8.4068936527953),
    ("tsallis:0.5", 6.2048153423679),
    ("renyi:0.5", 4.4667209310392),
    ("log-barrier", 18.524143139114),
    ("perturbed:0.4167", 3.2825965210953),
]
# regularizer, a, critical points below ½
CRITICAL = [
    ("shannon", 3, []),
    ("shannon", 200, [0.0050252531694167]),
    ("tsallis:0.5", 23, [0.079196726837017]),
    ("renyi:0.5", 15, [0.097178718886516]),
    ("log-barrier", 9, [0.40127347545893]),
    ("perturbed:0.4167", 1, [0.060951033956779, 0.18437817137279]),
    ("perturbed:0.4167", 3.25, [0.044230346705084]),
]
# regularizer, a, b, (smaller share, multiplier) of each
TWO_CYCLES = [
    ("shannon", 10, 0.61, [(0.32977380110634, -0.027550729566208)]),
    ("shannon", 200, 0.61, [(0.22, -33.32)]),
    ("shannon", 200, 0.3, [(1.3134766144045e-26, -47.0)]),
    ("tsallis:0.5", 23, 0.61, [(0.233071745165, -3.1975869209187)]),
    ("renyi:0.5", 6, 0.3, [(0.23694314257019, 0.78447698621063)]),
    ("log-barrier", 9, 0.61, []),
    ("log-barrier", 147, 0.61, [(0.23897931168517, -6.2902071259964)]),
    (
        "perturbed:0.4167",
        2.9,
        0.61,
        [(0.25203177575504, -0.71829510948409), (0.33447910939151, 5.6389392219751)],
    ),
]
# regularizer, a, (σ, multiplier) of each
SIGMA = [
    ("shannon", 7, []),
    ("shannon", 10, [(0.14479410825606, 0.056781049276099)]),
    ("shannon", 200, [(1.9287498479639e-22, 1.0)]),
    ("shannon", 2000, [(7.1245764067413e-218, 1.0)]),
    ("tsallis:0.5", 2000, [(3.9841112062213e-06, 0.99993638196447)]),
    ("renyi:0.5", 6, [(0.1740504617742, 0.00078832060399359)]),
    ("log-barrier", 100, [(0.041742430504416, 0.68241965973535)]),
    (
        "perturbed:0.4167",
        3,
        [(0.025415268313788, 0.60542824379453), (0.17802144908894, 4.6179936987015)],
    ),
]
# regularizer, b, flip of period 2, flip of period 64, accumulation point
CASCADES = [
    ("shannon", 0.61, 13.24570264004, 18.137157190376, 18.138251213573),
    ("shannon", 0.3, 12.906015253166, 14.219134500213, 14.21972740616),
    ("tsallis:0.5", 0.61, 10.63496573795, 16.50547757351, 16.506064618473),
    ("tsallis:0.5", 0.3, 10.589374743624, 11.695723486838, 11.696224832555),
    ("renyi:0.5", 0.61, 7.7625392216271, 12.375025438331, 12.375499662864),
    ("renyi:0.5", 0.3, 7.8787256250583, 8.6831899193269, 8.6835572616793),
    ("log-barrier", 0.61, 31.154736423136, 49.321782415127, 49.323114149573),
    ("log-barrier", 0.3, 34.910165760416, 38.176723741183, 38.178230576235),
    ("perturbed:0.4167", 0.61, 3.0632407180954, 3.1475482119983, 3.1475733984632),
    ("perturbed:0.4167", 0.3, 3.5661254881307, 3.7412290445595, 3.741277289611),
]
# regularizer, b, first a, smallest share of the orbit
PERIOD_THREE = [
    ("shannon", 0.61, 24.72828478391, 0.05572527043904),
    ("shannon", 0.3, 17.896088908103, 0.00049888807048728),
    ("tsallis:0.5", 0.61, 22.422858442073, 0.095114847450073),
    ("tsallis:0.5", 0.3, 14.900150455654, 0.022029014745978),
    ("renyi:0.5", 0.61, 16.968065089563, 0.10479593074053),
    ("renyi:0.5", 0.3, 11.07231780222, 0.029818639108477),
    ("log-barrier", 0.61, 71.686941500776, 0.13634927603675),
    ("log-barrier", 0.3, 48.015747105098, 0.057895168328477),
    ("perturbed:0.4167", 0.61, 5.7558142603831, 0.039441984166857),
    ("perturbed:0.4167", 0.3, 4.2459276225814, 0.004256430734533),
]
# regularizer, a, b, (exponent, period) from the left and from the right critical point
EXPONENTS = [
    ("shannon", 20, 0.61, (0.3552, None), (0.355, None)),
    ("shannon", 25, 0.61, (-0.7741, 3), (-0.1263, 8)),
    ("tsallis:0.5", 23, 0.61, (-0.3528, 3), (-0.0208, 4)),
    ("renyi:0.5", 22, 0.61, (0.397, None), (0.3967, None)),
    ("log-barrier", 94, 0.61, (0.1163, None), (-0.1991, 4)),
    ("log-barrier", 150, 0.3, (-0.152, 12), (-0.152, 12)),
    ("perturbed:0.4167", 3.2, 0.61, (-0.0516, 1), (0.2525, None)),
]
# regularizer, a, b, entropy to six places, laps of the 12th iterate
ENTROPIES = [
    ("shannon", 10, 0.61, 0.0, 189),
    ("shannon", 20, 0.61, 0.463931, 2339),
    ("shannon", 25, 0.61, 0.577536, 5947),
    ("shannon", 30, 0.61, 0.615547, 7043),
    ("shannon", 25, 0.3, 0.481212, 4307),
    ("tsallis:0.5", 19, 0.61, 0.516049, 3307),
    ("renyi:0.5", 30, 0.61, 0.651767, 8463),
    ("log-barrier", 25, 0.61, 0.0, 175),
    ("log-barrier", 60, 0.61, 0.506222, 3191),
    ("log-barrier", 160, 0.61, 0.652437, 11463),
    ("perturbed:0.4167", 3.2, 0.61, 0.298127, 563),
    ("perturbed:0.4167", 3.25, 0.61, 0.346533, 607),
    ("perturbed:0.4167", 4, 0.61, 0.376442, 1647),
]


def exactly(expected):
    return pytest.approx(np.array(expected), rel=1e-10, abs=0)


@pytest.mark.parametrize(("spec", "x", "psi", "slope"), PSI)
def test_psi(spec, x, psi, slope):
    r = parse_regularizer(spec)
    assert [r.psi(x), r.psi(x, 1), r.share(psi)] == exactly([psi, slope, x])


@pytest.mark.parametrize(("spec", "a", "x", "image", "complement", "slope"), STEPS)
def test_one_step(spec, a, x, image, complement, slope):
    f = TwoLinkMap(spec, a, 0.61)
    found = [f(x), twolink.orbit(f, x, 1).complements[1], f.derivative(x)]
    assert found == exactly([image, complement, slope])


@pytest.mark.parametrize(("spec", "threshold"), THRESHOLDS)
def test_threshold(spec, threshold):
    assert TwoLinkMap(spec, 1, 0.61).threshold == exactly(threshold)


@pytest.mark.parametrize(("spec", "a", "left"), CRITICAL)
def test_critical_points(spec, a, left):
    expected = [*left, *(1 - x for x in reversed(left))]
    assert TwoLinkMap(spec, a, 0.61).critical_points == exactly(expected)


@pytest.mark.parametrize(("spec", "a", "b", "expected"), TWO_CYCLES)
def test_two_cycles(spec, a, b, expected):
    cycles = twolink.periodic_orbits(TwoLinkMap(spec, a, b), 2)
    assert np.array([(c.shares[0], c.multiplier) for c in cycles]) == exactly(expected)


@pytest.mark.parametrize(("spec", "a", "expected"), SIGMA)
def test_symmetric_cycles(spec, a, expected):
    cycles = twolink.symmetric_cycles(TwoLinkMap(spec, a, 0.5))
    assert np.array([(c.shares[0], c.multiplier) for c in cycles]) == exactly(expected)


@pytest.mark.parametrize(("spec", "b", "second", "last", "limit"), CASCADES)
def test_period_doubling(spec, b, second, last, limit):
    cascade = twolink.period_doubling(spec, b)
    assert [cascade.flips[2], cascade.flips[64]] == exactly([second, last])
    assert abs(cascade.accumulation.value - limit) < cascade.accumulation.error < 1e-6
    assert (cascade.fold is not None) == spec.startswith("perturbed")


def test_the_perturbed_two_cycle_is_born_in_a_fold_before_the_equilibrium_flips():
    cascade = twolink.period_doubling("perturbed:0.4167", 0.61)
    assert [cascade.fold, cascade.flips[1]] == exactly([2.738129979048014, 3.282596521095307])


@pytest.mark.parametrize(("spec", "b", "a", "smallest"), PERIOD_THREE)
def test_first_period_three(spec, b, a, smallest):
    first, cycle = twolink.first_period_three(spec, b)
    assert [first, cycle.shares[0]] == exactly([a, smallest])


@pytest.mark.parametrize(("spec", "a", "b", "left", "right"), EXPONENTS)
def test_exponents_and_attractors(spec, a, b, left, right):
    f = TwoLinkMap(spec, a, b)
    found = {one.period: one.lyapunov for one in twolink.attractors(f, 256)}
    assert found == pytest.approx(
        {period: exponent for exponent, period in (left, right)}, abs=2e-3
    )
    for start, (exponent, _) in zip(f.critical_points, (left, right), strict=True):
        assert twolink.lyapunov_exponent(f, start).value == pytest.approx(exponent, abs=2e-3)


@pytest.mark.parametrize(("spec", "a", "b", "entropy", "laps"), ENTROPIES)
def test_entropy(spec, a, b, entropy, laps):
    f = TwoLinkMap(spec, a, b)
    assert twolink.topological_entropy(f).value == pytest.approx(entropy, abs=1e-6)
    assert twolink.lap_numbers(f, 12)[-1] == laps


def test_an_orbit_that_shares_alone_would_lose():
    f = TwoLinkMap("shannon", 200, 0.61)
    first, second = twolink.orbit(f, 0.3, 1), twolink.orbit(f, 0.9, 1000)
    assert first.shares[1] == 1
    assert first.complements[1] == exactly(2.765151349879289e-27)
    assert [second.scores[1000], second.means[999]] == exactly([-37.69404638068, 0.60982251589098])


@pytest.mark.parametrize(("spec", "a", "b", "entropy", "_laps"), ENTROPIES)
def test_proved_entropy_is_below_the_true_one_and_close_to_it(spec, a, b, entropy, _laps):
    if entropy == 0:
        with pytest.raises(TargetMissed, match="Not proved"):
            twolink.prove(spec, a, b, claim="entropy")
    else:
        [claim] = twolink.prove(spec, a, b, claim="entropy").claims
        assert 0.9 * entropy <= float(claim.bound) <= entropy


@pytest.mark.parametrize(("spec", "b", "_second", "_last", "limit"), CASCADES)
def test_chaos_is_proved_just_past_the_accumulation_point(spec, b, _second, _last, limit):
    assert "chaos" in twolink.verify(twolink.prove(spec, 1.02 * limit, b, claim="chaos")).claims


@pytest.mark.parametrize(("spec", "b", "a", "_smallest"), PERIOD_THREE)
def test_period_three_is_proved_just_after_its_birth_and_not_before(spec, b, a, _smallest):
    certificate = twolink.prove(spec, 1.001 * a, b, claim="periodic-orbit", period=3)
    assert "least period 3" in str(twolink.verify(certificate))
    with pytest.raises(TargetMissed):
        twolink.prove(spec, 0.999 * a, b, period=3)


@settings(max_examples=40)
@given(st.sampled_from(CASCADES), st.floats(-7, -0.1))
def test_chaos_is_never_proved_before_the_accumulation_point(cascade, log_distance):
    spec, b, *_, limit = cascade
    with pytest.raises(TargetMissed, match="Not proved"):
        twolink.prove(spec, limit * (1 - 10**log_distance), b, claim="chaos")
