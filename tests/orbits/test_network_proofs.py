"""Proofs on networks: what must be proved is, and no false claim gets through."""

import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
from flint import arb

import routelearn as rl
from routelearn.orbits.proofs.day import ExactDay
from routelearn.orbits.proofs.matrices import Balls
from routelearn.symbolic.balls import precision


def parallel(*slopes):
    return rl.RoutingGame.from_links([(1, 2, rl.polynomial(0, s)) for s in slopes], {(1, 2): 1})


@pytest.fixture(scope="module")
def proof(river_town):
    return rl.prove(river_town, rl.Logit(0.5), rate=0.3)


def test_the_town_is_chaotic(proof, tmp_path):
    rl.save_certificate(proof, tmp_path / "proof.json")
    theorem = rl.verify(rl.load_certificate(tmp_path / "proof.json"))
    assert theorem.claims == ["equilibrium-repels", "periodic-orbit", "chaos", "entropy"]
    assert 0 < theorem.entropy < 0.27
    assert "all simple routes" in " ".join(str(theorem).split())
    assert theorem.latex().startswith(r"\begin{theorem}")


def test_a_stored_certificate_still_verifies():
    path = Path(__file__).with_name("stored") / "three-links-3.json"
    assert "chaos" in rl.verify(rl.load_certificate(path)).claims


@pytest.mark.parametrize("rate", [8, 10, 14])
def test_hedge_is_chaotic_on_three_links(rate):
    theorem = rl.verify(rl.prove(parallel(1, 2, 5), rate=rate))
    assert {"chaos", "equilibrium-repels"} <= set(theorem.claims)


def test_sioux_falls_is_chaotic(sioux_falls, tmp_path):
    certificate = rl.prove(sioux_falls, rl.Logit(0.5), rate=0.06, claim="chaos")
    rl.save_certificate(certificate, tmp_path / "proof.json")
    assert certificate.routes == 2247
    assert (tmp_path / "proof.json").stat().st_size < 6e6


def test_the_rest_point_changes_at_the_critical_rate(river_town, town):
    for game, rule in (
        (river_town, rl.Logit(0.5)),
        (town, rl.Hedge()),
        (town, rl.Hedge(memory_loss=0.2)),
    ):
        critical = rl.stability(game, rule).critical_rate
        for claim, factor in (("equilibrium-attracts", 0.999), ("equilibrium-repels", 1.001)):
            found = rl.prove(game, rule, rate=factor * critical, claim=claim)
            assert rl.verify(found).claims == [claim]
            with pytest.raises(rl.TargetMissed, match="Not proved"):
                rl.prove(game, rule, rate=(2 - factor) * critical, claim=claim)


@pytest.mark.parametrize("a", [5, 8, 12, 20, 26, 35, 50])
def test_on_two_links_the_bound_is_below_the_entropy(a):
    theorem = rl.verify(rl.prove(parallel(0.39, 0.61), rate=a))
    entropy = rl.twolink.topological_entropy(rl.twolink.TwoLinkMap("shannon", a=a, b=0.61))
    assert (theorem.entropy or 0) <= getattr(entropy, "value", entropy)
    assert ("equilibrium-attracts" in theorem.claims) == (a < 2 / (0.61 * 0.39))
    assert "chaos" in theorem.claims or a != 35


def edits(certificate, random):
    """One with another rate, cost, route, centre or claim."""
    loop, factor = (
        certificate.claims[0],
        1 + Fraction(int(random.choice([-1, 1])), 10 ** int(random.integers(1, 7))),
    )
    link = int(random.integers(len(certificate.links)))
    old, pair = certificate.links[link], certificate.pairs[0]
    centres = loop.centres.copy()
    centres[random.integers(len(centres)), random.integers(centres.shape[1])] += float(factor - 1)
    dearer = old._replace(terms=tuple((weight * factor, power) for weight, power in old.terms))
    rerouted = pair._replace(routes=(tuple({*pair.routes[0]} ^ {link}), *pair.routes[1:]))
    others = [{"centres": centres}, {"unstable": loop.unstable + int(random.choice([-1, 1]))}]
    others += [
        {"period": loop.period + 1},
        {"name": "attracting-orbit"},
        {"name": "equilibrium-attracts"},
    ]
    others += [{"name": "chaos", "bound": Fraction(694, 1000 * len(centres))}]
    twice = {name: np.concatenate([getattr(loop, name)] * 2) for name in ("centres", "frames")}
    if loop.name != "chaos":
        others += [twice | {"name": "periodic-orbit", "period": 2 * loop.period}]
        others += [twice | {"name": "chaos", "bound": Fraction(1, 1000)}]
    yield replace(certificate, rate=certificate.rate * factor)
    yield replace(
        certificate, links=(*certificate.links[:link], dearer, *certificate.links[link + 1 :])
    )
    yield replace(certificate, pairs=(rerouted, *certificate.pairs[1:]))
    yield from (replace(certificate, claims=(replace(loop, **fields),)) for fields in others)


def test_edited_certificates_are_rejected(proof):
    random, count = np.random.default_rng(0), 0
    for loop, rounds in zip(proof.claims, (100, 100, 4), strict=True):
        for _ in range(rounds):
            for edited in edits(replace(proof, claims=(loop,)), random):
                count += 1
                with pytest.raises(rl.TargetMissed, match="Rejected"):
                    rl.verify(edited)
    assert count > 2000


def test_the_enclosures_hold_the_day_of_the_game(proof):
    """Against the definition, route by route, in 50 digits."""

    def number(value):
        return mpmath.mpf(value.numerator) / value.denominator

    def route_scores_tomorrow(scores):
        flows, weights = [0] * len(proof.links), iter(mpmath.exp(-score) for score in scores)
        for pair in proof.pairs:
            own = [next(weights) for _ in pair.routes]
            for route, weight in zip(pair.routes, own, strict=True):
                for link in route:
                    flows[link] += number(pair.trips) * weight / sum(own)
        costs = [
            number(constant)
            + sum(number(w) * (flow / number(capacity)) ** number(p) for w, p in terms)
            for flow, (_, constant, capacity, terms) in zip(flows, proof.links, strict=True)
        ]
        paid = [
            sum(costs[link] for link in route) - sum(costs[link] for link in pair.routes[0])
            for pair in proof.pairs
            for route in pair.routes
        ]
        return scores / 2 + mpmath.matrix(paid) * 3 / 20

    with precision(100), mpmath.workdps(50):
        day, random = ExactDay(proof), np.random.default_rng(1)
        scoring = mpmath.matrix(day.scoring.tolist())
        for centre in proof.claims[-1].centres[::25]:
            image, jacobian = day.around(centre, np.full(len(centre), 1e-4))
            expected = route_scores_tomorrow(scoring * mpmath.matrix(centre.tolist()))
            found = scoring * mpmath.matrix([value.mid().str(40, radius=False) for value in image])
            assert mpmath.norm(found - expected) < 1e-20
            point = scoring * mpmath.matrix(
                (centre + random.choice([-1e-4, 1e-4], len(centre))).tolist()
            )
            for column in range(len(centre)):
                moved = route_scores_tomorrow(point + scoring[:, column] / 10**20)
                slope = np.array(((moved - route_scores_tomorrow(point)) * 10**20).tolist(), float)
                slope = np.linalg.lstsq(day.scoring, slope)[0][:, 0]
                assert (abs(slope - jacobian.middle[:, column]) <= jacobian.radius[:, column]).all()


@pytest.mark.parametrize("seed", range(10))
def test_balls_enclose_exact_products_inverses_and_norms(seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(size=(2, 4, 4)) * 10.0 ** random.integers(-4, 4, (2, 4, 1))
    exact = np.vectorize(Fraction, otypes=[object])
    product, inverse = Balls.exactly(first) @ Balls.exactly(second), Balls.exactly(first).inverse()
    assert (
        abs(exact(first) @ exact(second) - exact(product.middle)) <= exact(product.radius)
    ).all()
    with mpmath.workdps(60):
        error = mpmath.matrix(first.tolist()) ** -1 - mpmath.matrix(inverse.middle.tolist())
    assert (abs(np.array(error.tolist(), float)) <= inverse.radius).all()
    small = first / np.linalg.norm(first, 2)
    assert arb(1 - 1e-14) < Balls.exactly(small).norm() < 1.05


@pytest.mark.parametrize(
    "edit",
    [
        lambda fields: fields.update(rate=0.3),
        lambda fields: fields.update(claims=[]),
        lambda fields: fields.update(links=fields["links"] * 100),
        lambda fields: fields["claims"][0].update(frames="AAAA"),
        lambda fields: fields["claims"][0].update(centres="", frames="", period=0),
        lambda fields: fields["claims"][0].update(dimension=10**9),
        lambda fields: fields["pairs"][0]["routes"].append([-1]),
        lambda fields: fields["pairs"][0].update(routes=[[0]] * 600_000),
        lambda fields: fields["links"][0].update(capacity="0"),
        lambda fields: fields["links"][0].update(terms=[["1", "1e99"]]),
    ],
)
def test_a_malformed_certificate_is_refused(proof, tmp_path, cli, edit):
    rl.save_certificate(proof, path := tmp_path / "proof.json")
    edit(fields := json.loads(path.read_text()))
    path.write_text(json.dumps(fields))
    assert "Rejected at" in cli("verify", path, status=1).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--rule smith", "Hedge or Logit"), ("--habit 0.1", "habit"), ("--noise 0.1", "no chance")],
)
def test_what_is_beyond_the_method_is_refused(cli, options, cause):
    assert cause in cli("prove", "braess", "--rate", 1, *options.split(), status=2).stderr


def test_the_limits_are_named(cli):
    assert "up to 150 links" in cli("prove", "grid:14", "--rate", 1, status=2).stderr
    assert (
        "Not proved" in cli("prove", "braess", "--rate", 0.1, "--claim", "chaos", status=1).stderr
    )


def test_the_checker_imports_no_kernel_and_no_search():
    code = "import sys, routelearn.orbits.proofs.checker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "routelearn.orbits.proofs.search", "routelearn.orbits.proofs.floats"} & {
        *loaded
    }
