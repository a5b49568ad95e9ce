import pickle
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest

from routelearn import InputError
from routelearn.choice import parse_regularizer

Q = mp.mpf(0.25)
# Each r, written again for mpmath.
CLOSED_FORMS = {
    "shannon": lambda x: x * mp.log(x) + (1 - x) * mp.log(1 - x),
    "log-barrier": lambda x: -mp.log(x) - mp.log(1 - x),
    "tsallis:0.25": lambda x: (1 - x**Q - (1 - x) ** Q) / (1 - Q),
    "renyi:0.25": lambda x: mp.log(x**Q + (1 - x) ** Q) / (Q - 1),
    "perturbed:5/12": lambda x: (
        x * mp.log(x) + (1 - x) * mp.log(1 - x) + 5 * mp.log(x - x * x + mp.mpf("0.11")) / 12
    ),
    "arimoto:sqrt(x) - x^2": lambda x: x**2 + (1 - x) ** 2 - mp.sqrt(x) - mp.sqrt(1 - x),
    "-sqrt(1/4 - (x - 1/2)^2)": lambda x: -mp.sqrt(x * (1 - x)),
    "-log2(sin(pi*x)) + cos(2*pi*x)/50": lambda x: (
        -mp.log(mp.sin(mp.pi * x), 2) + mp.cos(2 * mp.pi * x) / 50
    ),
    "x**x + (1-x)**(1-x) + e^(x*(x-1))": lambda x: x**x + (1 - x) ** (1 - x) + mp.exp(x * (x - 1)),
}


@pytest.mark.parametrize("spec", CLOSED_FORMS)
def test_r_and_its_four_derivatives_match_numerical_differentiation(spec):
    r = parse_regularizer(spec)
    for x in (1e-9, 0.03, 0.4, 0.61, 1 - 2**-30):
        with mp.workdps(80):
            expected = [float(value) for value in mp.diffs(CLOSED_FORMS[spec], mp.mpf(x), 4)]
        found = [r.r(x), *(-r.psi(x, order) for order in range(4))]
        assert found == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("spec", CLOSED_FORMS)
def test_the_inverse_is_accurate_to_its_condition_number_in_both_tails(spec):
    r = parse_regularizer(spec)
    x = np.concatenate([np.geomspace(1e-140, 0.01, 5000), np.linspace(0.01, 0.5, 5000)])
    y, slope = r.psi(x), r.psi(x, 1)
    condition = 1 + (y + 10 * r.psi(0.25)) / np.abs(x * slope)
    assert np.all(np.abs(r.share(y) / x - 1) < 1e-15 * condition)
    assert np.all(np.abs(r.share(-y) - (1 - x)) < 1e-15 * (1 + x * condition))
    assert r.share_slope(y) * slope == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("spec", ["shannon", "log-barrier", "tsallis:0.25"])
def test_extreme_scores(spec):
    r = parse_regularizer(spec)
    assert r.share(r.psi(1e-290)) == pytest.approx(1e-290, rel=2e-13, abs=0)
    assert r.share([np.inf, 1e308, -np.inf]).tolist() == [0, 0, 1]
    assert np.isnan(r.share(np.nan))


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        (" Shannon ", "shannon"),
        ("tsallis:1", "shannon"),
        ("renyi: 5e-1", "renyi:0.5"),
        ("perturbed:10/24", "perturbed:5/12"),
        ("-log(x)\t- log(1-x)", "-log(x) - log(1-x)"),
    ],
)
def test_the_canonical_text_survives_pickling(typed, canonical):
    r = parse_regularizer(typed)
    assert r.spec == canonical
    assert pickle.loads(pickle.dumps(r)) == r == parse_regularizer(canonical)


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("x^2 + (1-x)^2", r"not steep: r'\(x\) tends to -2 as x → 0"),
        ("x^1.001 + (1-x)^1.001", "not steep"),
        ("arimoto:-x^2", "not steep"),
        ("tsallis:2", "not steep"),
        ("renyi:0", "not strictly convex"),
        ("tsallis:nan", "q is 'nan'"),
        ("tsallis:1/0", "q is '1/0'"),
        ("tsallis", "not a regularizer"),
        ("", "not a regularizer"),
        ("x*log(x)", r"not symmetric: r\(0\.\d+\) = "),
        ("perturbed:0.5", r"not strictly convex: r''\(0\.\d+\) = -"),
        ("log(x) + log(1-x)", r"not strictly convex: r''\(0\.5\) = -8"),
        ("-log(x*(1-x)) + 1e-30*((x-0.30007)^-2 + (0.69993-x)^-2)", r"next to x = 0\.30007"),
        ("1/(x-0.30007)^2 + 1/(x-0.69993)^2", "r' falls next to x = 0.3"),
        ("log(x - 1/2)", "no finite value at x = 0.5"),
        ("1/0", "no finite value"),
        ("x log(x)", "does not parse"),
        ("y*log(y)", "'y', which is not allowed"),
        ("x.real", "not allowed"),
        ("x if x else 1", "not allowed"),
        ("0x10*x", "not allowed"),
        ("x // 2", "not allowed"),
        ("exit(1)", "not allowed"),
        ("__import__('os')", "holds '_'"),
        ("9^9^9^9", "exponent is larger"),
        ("(9^999)^999", "too large"),
        ("((((x+log(x)+sin(x))^6)^6)^6)^6", "too large"),
        ("log(" * 9 + "x" + ")" * 9, "nests more"),
        ("-" * 397 + "x*x", "not symmetric"),
        ("x+" * 300 + "x", "the limit is 400"),
    ],
)
def test_what_is_no_regularizer_is_refused_with_the_reason(spec, reason):
    with pytest.raises(InputError, match=reason):
        parse_regularizer(spec)


def test_a_root_of_a_square_is_not_simplified_to_a_negative_number():
    r = parse_regularizer("((x*x - x)^-2)^(1/2)")
    assert r.r(0.25) == pytest.approx(16 / 3)


def test_built_in_regularizers_load_no_symbolic_or_ball_library():
    code = (
        "import sys, routelearn.twolink, routelearn.choice as r;"
        "[r.parse_regularizer(s).on_simplex() for s in ('shannon', 'renyi:0.5', 'tsallis:0.5')];"
        "assert not {'sympy', 'flint', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
