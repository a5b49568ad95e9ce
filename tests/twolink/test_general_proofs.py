"""Proofs for any two costs and memory loss."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

import routelearn as rl
from routelearn import InputError, TargetMissed, twolink
from routelearn.symbolic.balls import precision
from routelearn.twolink import Certificate, Claim, TwoLinkMap, prove, verify
from routelearn.twolink.proofs.enclosure import BallMap
from routelearn.twolink.proofs.premises import ExactMap, checked_difference, checked_regularizer

STORED = Path(__file__).with_name("stored")
SQUARES = {"cost1": "x^2", "cost2": "3*x^2"}
QUARTICS = {"cost1": "x^4", "cost2": "4*x^4"}
FORGETFUL = {"b": 0.61, "memory_loss": 0.1}
SHANNON = "x*log(x) + (1-x)*log(1-x)"


@pytest.mark.parametrize(("a", "given"), [(6, SQUARES), (8, QUARTICS), (40, FORGETFUL)])
def test_chaos_is_proved_with_nearly_all_of_its_entropy(a, given, tmp_path):
    rl.save_certificate(certificate := prove("shannon", a, **given), tmp_path / "proof.json")
    theorem = verify(rl.load_certificate(tmp_path / "proof.json"))
    assert theorem.certificate == certificate
    assert theorem.claims == ["equilibrium-repels", "periodic-orbit", "chaos", "entropy"]
    f = TwoLinkMap("shannon", a, **given)
    entropy = twolink.topological_entropy(f).value
    assert entropy - 1e-4 < certificate.claims[-1].bound <= entropy
    low, high = theorem.rest_point
    assert low < f.rest_point < high < low + 2e-12


@settings(max_examples=120)
@given(
    st.sampled_from(["shannon", "log-barrier"]),
    st.sampled_from(["x", "x^2", "x^4", "sqrt(x)"]),
    st.sampled_from(["0.5", "x", "3*x^2", "4*x^4"]),
    st.sampled_from([0, 0.05, 0.3, 1]),
    st.floats(0.9, 6),
)
def test_chaos_is_never_claimed_where_the_entropy_is_zero(spec, cost1, cost2, memory_loss, ratio):
    given = {"cost1": cost1, "cost2": cost2, "memory_loss": memory_loss}
    f = TwoLinkMap(spec, 1, **given)
    f = f.with_a(ratio * f.threshold)
    try:
        prove(spec, f.a, **given, claim="chaos")
    except TargetMissed:
        assert twolink.topological_entropy(f).value < 0.05
    else:
        assert twolink.topological_entropy(f).value > 0


@given(st.floats(1, 12), st.floats(-15, 15), st.floats(-9, -1), st.floats(0, 1), st.floats(-1, 1))
def test_enclosures_contain_the_true_orbits(a, y, log_width, along_a, along_y):
    width = 10**log_width
    a_range = Fraction(a), Fraction(a) + Fraction(width)
    g = checked_difference(Certificate("shannon", a_range, None, (), (), ("sqrt(x)", "3*x^2")))
    with precision(192), mp.workdps(90):
        f = BallMap(ExactMap(checked_regularizer("shannon"), g, Fraction(1, 4)), a_range)
        orbit, multiplier = f.iterate(arb(y, width), 6)
        a, y, product = a + mp.mpf(width) * along_a, y + mp.mpf(width) * along_y, 1
        for enclosure in orbit[1:]:
            x = 1 / (1 + mp.exp(y))
            product *= 0.75 - a * x * (1 - x) * (0.5 / mp.sqrt(x) + 6 * (1 - x))
            y = 0.75 * y + a * (mp.sqrt(x) - 3 * (1 - x) ** 2)
            assert enclosure.contains(arb(str(y)))
        assert multiplier.overlaps(arb(str(product)))


# Quartic costs have a 2-cycle from a = 4.172519 on, although the rest point is still stable.
@pytest.mark.parametrize(
    ("given", "holds", "fails"),
    [(QUARTICS, "4.172", "4.1726"), (FORGETFUL, "7.947", "7.9483"), (SQUARES, "2.487", "2.4881")],
)
def test_global_convergence_is_proved_up_to_the_first_two_cycle(given, holds, fails):
    certificate = prove("shannon", holds, **given, claim="global-convergence")
    assert verify(certificate).claims == ["global-convergence"]
    beyond = (Fraction(fails),) * 2
    for method in ("second-iterate", "third-derivative", "no-2-cycle", "first-link-dearer"):
        claim = Claim("global-convergence", beyond, method=method)
        with pytest.raises(TargetMissed, match="claim 1"):
            verify(replace(certificate, a=beyond, claims=(claim,)))


@pytest.mark.parametrize(
    ("a", "options"),
    [
        ((0.1, 7), {"claim": "global-convergence"}),
        ((0.1, 7.9), {"claim": "equilibrium-attracts"}),
        ((8, 60), {"claim": "equilibrium-repels"}),
        ((9, 13), {"claim": "attracting-orbit", "period": 2}),
        ((31, 45), {"claim": "chaos"}),
    ],
)
def test_each_claim_on_a_range(a, options):
    theorem = verify(prove("shannon", a, **FORGETFUL, **options))
    assert theorem.claims == [options["claim"]]
    for end in a if theorem.rest_point else ():
        low, high = theorem.rest_point
        assert low < TwoLinkMap("shannon", end, **FORGETFUL).rest_point < high


def test_the_rest_point_is_judged_to_the_last_digits():
    # With costs x² and ½ the threshold is 4 + 2√2 = 6.82842712474619009760…
    for a, claim in (("6.8284271247461900976", "attracts"), ("6.8284271247461900977", "repels")):
        theorem = verify(prove("shannon", a, cost1="x^2", cost2=0.5))
        assert theorem.claims[0] == f"equilibrium-{claim}"


def test_a_link_that_is_always_dearer():
    certificate = prove("shannon", (1, 1000), cost1="x", cost2=1, claim="global-convergence")
    assert "converges to 1, because the second link is dearer" in str(verify(certificate))
    for change in ({"costs": ("1.001*x", "1")}, {"costs": ("1", "1")}, {"memory_loss": 0.5}):
        change = {key: Fraction(v) if key == "memory_loss" else v for key, v in change.items()}
        with pytest.raises(TargetMissed, match="always dearer"):
            verify(replace(certificate, **change))
    with pytest.raises(TargetMissed, match="Link 2 is dearer at every split"):
        prove("shannon", 9, cost1="x", cost2=1, claim="chaos")


@pytest.mark.parametrize(
    ("change", "step"),
    [
        ({"cost1": "3*x^2"}, "claim 1"),
        ({"cost2": "x^2"}, "claim 1"),
        ({"cost1": "3*x^2", "cost2": "x^2"}, "claim 1"),
        ({"memory_loss": "0.8"}, "claim 1"),
        ({"memory_loss": "-1e-9"}, "the parameters"),
        ({"memory_loss": 0}, "reading"),
        ({"b": "0.61"}, "reading"),
        ({"cost2": 3}, "reading"),
        ({"format_version": 1}, "reading"),
        ({"cost1": "x^2 - 1e-40*x"}, "the costs.*slope above 0"),
        ({"cost1": "x^2 + 1e-40*log(x)"}, "the costs.*defined"),
        ({"cost1": "x^2 + 1e-40/(1 - x)"}, "the costs.*defined"),
        ({"cost1": "x^2 + 0*log(-1)"}, "the costs.*defined"),
        ({"cost1": "x^3/x"}, "the costs.*defined"),
        ({"cost1": "x^2 + 0*sqrt(x - 1e-99)"}, "the costs.*defined"),
        ({"cost1": "exit(1)"}, "the costs.*not allowed"),
    ],
)
def test_a_certificate_with_other_costs_or_memory_loss_is_rejected(change, step, tmp_path):
    path = tmp_path / "proof.json"
    rl.save_certificate(prove("shannon", 6, **SQUARES, claim="chaos"), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(TargetMissed, match=f"Rejected at {step}"):
        verify(rl.load_certificate(path))


@pytest.mark.parametrize(
    "spec",
    [
        f"{SHANNON} + {part}"
        for part in (
            "0*log(-1)",
            "0/0",
            "0*(1/(x - x))",
            "log(x - 2) - log(x - 2)",
            "0*sqrt(x - 1e-200)",
            "0*log(1 - 1e-200 - x)",
            "(x - 0.3)/(x - 0.3)",
            "0*(x - 0.3)^-2",
            "0*log((x - 0.7)^2)",
            "sqrt(-1)^2",
            "log(-x)^0",
            "0*(-2)^x",
        )
    ]
    + ["arimoto:-x*log(x) + 0*log(0.9 - x)"],
)
def test_a_regularizer_with_an_undefined_part_that_cancels_is_none(spec):
    with pytest.raises(TargetMissed, match=r"Rejected at the regularizer.*is defined on \(0, 1\)"):
        verify(replace(prove("shannon", 1, 0.61), regularizer=spec))
    with pytest.raises(InputError, match=r"(undefined or not smooth|no finite value) at x = "):
        TwoLinkMap(spec, 1, 0.61)


def test_parts_that_cancel_and_are_defined_do_no_harm():
    spec = f"{SHANNON} + 0*log(x) + x/x + 0/(x - 2) + sqrt(0)"
    assert "global-convergence" in verify(prove(spec, 8, 0.61)).claims


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("chaos", "because f^2 has an orbit of period 3. 3. The topological entropy of f is at"),
        ("orbits", "3. f has an attracting orbit of least period 8."),
        ("range", "For every a in [2, 2.738037109375]: 1. Every start in (0, 1) converges to b"),
    ],
)
def test_certificates_of_format_1_still_verify(name, statement):
    path = STORED / f"certificate-1-{name}.json"
    assert json.loads(path.read_text())["format_version"] == 1
    assert statement in " ".join(str(verify(rl.load_certificate(path))).split())


def test_a_certificate_is_not_written_over_another_kind_of_file(tmp_path):
    (table := tmp_path / "links.csv").write_text("from,to\n")
    with pytest.raises(InputError, match=r"must end in \.json"):
        rl.save_certificate(prove("shannon", 1, 0.61), table)
    assert table.read_text() == "from,to\n"


@pytest.mark.parametrize(
    ("spec", "given", "expected"),
    [
        ("shannon", FORGETFUL, r"$m = 0.1$, and let $f(x) = \Psi^{-1}\left((1 - m) \Psi(x) + a (x"),
        ("tsallis:1/3", SQUARES, r"$c_1(x) = x^{2}$ and $c_2(x) = 3 x^{2}$"),
        ("arimoto:sqrt(x)", {"b": "5/12"}, r"$\eta(x) = \sqrt{x}$"),
        ("-sqrt(x*(1-x))", {"b": "5/12"}, r"$b = \frac{5}{12}$"),
    ],
)
def test_a_theorem_as_latex(spec, given, expected):
    text = " ".join(verify(prove(spec, 1, **given)).latex().split())
    assert text.isascii()
    assert expected in text
    assert re.findall(r"\\(?:begin|end)\{(\w+)", text) == ["theorem", *["enumerate"] * 2, "theorem"]
    for formula in re.findall(r"\$.*?\$", text):
        MathTextParser("path").parse(formula)


@pytest.mark.parametrize(
    "spec", ["shannon", "log-barrier", "tsallis:1/3", "renyi:0.5", "perturbed:-2"]
)
def test_the_formula_that_latex_shows_is_the_named_regularizer(spec):
    from routelearn.choice import parse_regularizer
    from routelearn.twolink.proofs.wording import NAMED_FORMULAS

    family, _, parameter = spec.partition(":")
    shown = parse_regularizer(NAMED_FORMULAS[family].format(parameter))
    assert shown.r([0.1, 0.4]) == pytest.approx(parse_regularizer(spec).r([0.1, 0.4]), rel=1e-13)
