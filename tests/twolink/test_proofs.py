import copy
import json
import math
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from functools import cache

import mpmath as mp
import pytest
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from routelearn import InputError, TargetMissed
from routelearn.storage.certificate import load_certificate, save_certificate
from routelearn.symbolic.balls import precision
from routelearn.twolink import (
    Certificate,
    first_period_three,
    period_doubling,
    prove,
    verify,
)
from routelearn.twolink.proofs.certificate import Claim
from routelearn.twolink.proofs.enclosure import BallMap
from routelearn.twolink.proofs.premises import ExactMap, checked_difference, checked_regularizer

FORMULA = "-sqrt(x*(1-x)) + x*log(x) + (1-x)*log(1-x)"
BUILT_IN = ["shannon", "log-barrier", "tsallis:0.5", "renyi:0.5", "perturbed:0.4167"]


@pytest.mark.parametrize("c", ["0.4167", "5/12"])
def test_proposition_6_4(c):
    theorem = verify(prove(f"perturbed:{c}", 3.25, 0.61))
    assert theorem.claims == ["equilibrium-attracts", "chaos", "entropy"]
    assert "because f^2 has an orbit of period 3" in " ".join(str(theorem).split())


@pytest.mark.parametrize(
    ("spec", "b"), [(FORMULA, 0.61), ("arimoto:sqrt(x) + log(x)", 0.3), ("-log(sin(pi*x))", 0.3)]
)
def test_chaos_and_period_three_for_a_typed_formula(spec, b):
    limit, (third, _) = period_doubling(spec, b).accumulation, first_period_three(spec, b)
    assert verify(prove(spec, 1.02 * limit.value, b, claim="chaos")).claims == ["chaos"]
    assert "periodic-orbit" in verify(prove(spec, 1.001 * third, b, period=3)).claims


def test_shannon_with_shares_far_below_the_smallest_float():
    certificate = prove("shannon", 2000, 0.61)
    assert {"chaos", "periodic-orbit", "entropy"} <= set(verify(certificate).claims)
    assert 0.69 < certificate.claims[-1].bound < math.log(2)


@pytest.mark.parametrize(
    ("spec", "a", "b", "method"),
    [
        ("shannon", 8, 0.5, "third-derivative"),
        ("tsallis:0.5", 6.2, 0.61, "third-derivative"),
        ("renyi:0.5", 4.46, 0.61, "third-derivative"),
        ("perturbed:0.4167", 2.738, 0.61, "no-2-cycle"),
    ],
)
def test_theorem_6_2_global_convergence_up_to_its_very_end(spec, a, b, method):
    certificate = prove(spec, a, b, claim="global-convergence")
    assert certificate.claims[0].method == method
    beyond = (Fraction(a) + Fraction(1, 100),) * 2
    for either in ("third-derivative", "no-2-cycle"):
        claim = Claim("global-convergence", beyond, method=either)
        with pytest.raises(TargetMissed, match="claim 1"):
            verify(replace(certificate, a=beyond, claims=(claim,)))


@given(st.sampled_from([*BUILT_IN, FORMULA]), st.floats(0, 3.3))
def test_chaos_is_never_proved_for_equal_links(spec, exponent):
    with pytest.raises(TargetMissed, match="Not proved"):
        prove(spec, 10**exponent, 0.5, claim="chaos")


@given(
    st.sampled_from([("18.13", "0.61"), ("14.2", "0.3"), ("30", "0.5"), ("300", "0.5")]),
    st.fractions(-12, 12, max_denominator=1000),
    st.sampled_from([1, 2, 4, 8]),
    st.sampled_from([3, 5]),
)
def test_the_checker_accepts_no_witness_where_there_is_no_chaos(parameters, score, power, period):
    a, b = map(Fraction, parameters)
    claim = Claim("chaos", (a, a), power=power, period=period, scores=(score,))
    with pytest.raises(TargetMissed, match="lies between"):
        verify(Certificate("shannon", (a, a), b, (claim,)))


@given(st.floats(1, 60), st.floats(-15, 15), st.floats(-9, 0), st.floats(0, 1), st.floats(-1, 1))
def test_enclosures_contain_the_true_orbits(a, y, log_width, along_a, along_y):
    width = 10**log_width
    with precision(192), mp.workdps(60):
        a_range = Fraction(a), Fraction(a) + Fraction(width)
        g = checked_difference(Certificate("shannon", a_range, Fraction(61, 100), ()))
        f = BallMap(ExactMap(checked_regularizer("shannon"), g, Fraction(0)), a_range)
        orbit, multiplier = f.iterate(arb(y, width), 6)
        a, y, product = a + mp.mpf(width) * along_a, y + mp.mpf(width) * along_y, 1
        for enclosure in orbit[1:]:
            x = 1 / (1 + mp.exp(y))
            y, product = y + a * (x - mp.mpf("0.61")), product * (1 - a * x * (1 - x))
            assert enclosure.contains(arb(str(y)))
        assert multiplier.overlaps(arb(str(product)))


@pytest.mark.parametrize("y", ["0", "1e-9", "-0.7", "40", "-3e7"])
def test_a_step_from_a_point_is_enclosed_tightly_however_steep_the_regularizer(y):
    with precision(192), mp.workdps(90):
        a_range = Fraction(3), Fraction(3)
        g = checked_difference(Certificate("log-barrier", a_range, Fraction(61, 100), ()))
        f = BallMap(ExactMap(checked_regularizer("log-barrier"), g, Fraction(0)), a_range)
        image = f.iterate(arb(y), 1)[0][1]
        score = mp.mpf(y)
        x = 2 / (2 + score + mp.sqrt(4 + score**2))  # The root of 1/x - 1/(1 - x) = score.
        assert image.overlaps(arb(str(score + 3 * (x - mp.mpf("0.61")))))
        assert image.rad() < 1e-40


def test_a_whole_range():
    theorem = verify(prove("shannon", (25, 60), 0.61))
    assert (theorem.claims, theorem.proved) == (["chaos"], [(25, 60)])
    assert "every a in [25, 60]" in " ".join(str(theorem).split())


@pytest.mark.parametrize(
    ("options", "boundary"),
    [
        ({"claim": "chaos"}, 18.13825),
        ({"period": 3}, 24.72828),
        ({"claim": "equilibrium-repels"}, 8.40689),
    ],
)
def test_a_range_lists_what_stays_open(options, boundary):
    certificate = prove("shannon", (5, 26), 0.61, **options)
    [(low, high)] = certificate.open
    assert low == 5
    assert boundary < high < boundary + 0.05
    assert (verify(certificate).claims, verify(certificate).proved) == ([], [(high, 26)])


@pytest.mark.parametrize(
    ("spec", "step"),
    [
        ("x^2 + (1-x)^2", "-∞"),
        ("x^1.0001 + (1-x)^1.0001", "-∞"),
        ("x*log(x) + (1-x)*log(1-x) + 1e-40*x", r"r\(1 - x\) = r\(x\)"),
        ("x*log(x) + (1-x)*log(1-x) + 1e-300*log(x*(1-x))", "r'' > 0"),
        ("-log(-x) - log(x-1)", "defined"),
        ("perturbed:0.5", "r'' > 0"),
        ("open('x','w')", "holds"),
    ],
)
def test_the_checker_proves_that_the_formula_is_a_regularizer(spec, step):
    certificate = replace(prove("shannon", 1, 0.61), regularizer=spec)
    with pytest.raises(TargetMissed, match=f"Rejected at the regularizer.*{step}"):
        verify(certificate)


@cache
def _certificate(kind):
    return {
        "one": lambda: prove("shannon", 26, 0.61, claim="chaos"),
        "all": lambda: prove("tsallis:0.5", 22.7, 0.61),
        "orbit": lambda: prove("shannon", 30, 0.61, claim="periodic-orbit", period=6),
        "calm": lambda: prove("shannon", 8, 0.61),
        "range": lambda: prove("shannon", (8, 9), 0.61, claim="equilibrium-repels"),
    }[kind]()


@pytest.fixture
def stored(tmp_path):
    """The JSON of a valid certificate, and a check of any JSON."""
    path = tmp_path / "proof.json"

    def check(fields):
        path.write_text(fields if isinstance(fields, str) else json.dumps(fields))
        return verify(load_certificate(path))

    def make(kind):
        save_certificate(_certificate(kind), path)
        fields = json.loads(path.read_text())
        assert check(fields).certificate == _certificate(kind)
        return fields, check

    return make


def _unsupported(key, value, fields):
    """Other values for a field, none of which the rest of the certificate supports."""
    match key:
        case "regularizer":
            return ["log-barrier" if fields["a"] != "8" else "renyi:0.5"]
        case "name":
            return [
                "equilibrium-attracts" if value == "equilibrium-repels" else "equilibrium-repels"
            ]
        case "b":
            return ["0.5" if fields["a"] != "8" and not fields["open"] else "1", "-0.61"]
        case "period":
            return [value + 1, 2 * value, 0, -value, 10**30, True]
        case "power":
            return [3 * value, 0, -1, 10**30]
        case "bound":
            return [str(Fraction(value) + Fraction(1, 10**5)), "0"]
        case "scores":
            return [[str(Fraction(score) + 40) for score in value], value[1:], value * 2]
        case "weights":
            return [[2 * value[0], *value[1:]], [0] * len(value), [-w for w in value], value[1:]]
        case "open":
            return [[] if value else [["1", "2"]], [["8", "9"]]]
    return {
        "format": ["other"],
        "format_version": [1, 3, "2", 2.0],
        "memory_loss": ["2", "-0.1", 0],
        "a": ["3", "0", ["3", "99"], 26],
        "claims": [[], [{}]],
        "method": ["trust me"],
    }[key]


@pytest.mark.parametrize("kind", ["one", "all", "orbit", "calm", "range"])
def test_altering_or_removing_any_field_gets_the_certificate_rejected(stored, kind):
    fields, check = stored(kind)
    for index in (None, *range(len(fields["claims"]))):
        for key, value in (fields if index is None else fields["claims"][index]).items():
            for change in (*_unsupported(key, value, fields), None, ...):
                altered = copy.deepcopy(fields)
                target = altered if index is None else altered["claims"][index]
                target[key] = change
                if change is ...:
                    del target[key]
                with pytest.raises(TargetMissed, match="Rejected at"):
                    check(altered)


@pytest.mark.parametrize(
    ("kind", "a"), [("one", "18"), ("all", "16"), ("orbit", "30.1"), ("calm", "9")]
)
def test_no_claim_survives_a_consistent_move_to_where_it_is_false(stored, kind, a):
    fields, check = stored(kind)
    for claim in fields["claims"]:
        if claim["name"] != "equilibrium-repels":
            with pytest.raises(TargetMissed, match=f"claim 1 .{claim['name']}"):
                check(fields | {"a": a, "claims": [claim | {"a": a}]})


def test_a_repelling_orbit_cannot_be_passed_off_as_attracting(stored):
    fields, check = stored("orbit")
    fields["claims"][0]["name"] = "attracting-orbit"
    with pytest.raises(TargetMissed, match="multiplier"):
        check(fields)


def test_a_range_cannot_lose_a_piece(stored):
    fields, check = stored("range")
    del fields["claims"][1]
    with pytest.raises(TargetMissed, match="make up the range"):
        check(fields)


@pytest.mark.parametrize(
    ("damage", "step"),
    [
        (lambda text: text[:-20], "not complete"),
        (lambda text: "", "not complete"),
        (lambda text: "[" * 10**5, "not complete"),
        (lambda text: text + " " * 10**6, "larger than"),
        (lambda text: text.replace('"b":', '"b": "0.5", "b":'), "same key twice"),
        (lambda text: text.replace('"b":', '"note": 1, "b":'), "unknown key 'note'"),
        (lambda text: text.replace('"0.61"', '"1e99999999"'), "give a number"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 7'), "version 7"),
    ],
)
def test_a_damaged_file_is_rejected_with_the_cause(stored, damage, step):
    fields, check = stored("one")
    with pytest.raises(TargetMissed, match=step):
        check(damage(json.dumps(fields)))


def test_checking_loads_neither_the_search_nor_any_float_library(tmp_path):
    save_certificate(_certificate("all"), tmp_path / "proof.json")
    code = (
        "import sys; from routelearn.twolink import verify;"
        "from routelearn.storage.certificate import load_certificate;"
        "assert 'chaos' in verify(load_certificate('proof.json')).claims;"
        "assert not {'numpy', 'numba', 'routelearn.twolink.proofs.search'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    ("a", "options", "reason"),
    [
        ("-1", {}, "a is -1"),
        ("1e999", {}, "a is inf"),
        ("ten", {}, "give a number"),
        ((30, 20), {}, "backwards"),
        (20, {"claim": "order"}, "not a claim"),
        (20, {"claim": "chaos", "period": 3}, "has no period"),
        ((20, 30), {"claim": "entropy"}, "one a at a time"),
        ((20, 30), {"claim": "periodic-orbit"}, "needs a period"),
    ],
)
def test_bad_requests(a, options, reason):
    with pytest.raises(InputError, match=reason):
        prove("shannon", a, 0.61, **options)
