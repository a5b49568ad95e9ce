import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from routelearn import InputError, TargetMissed, twolink
from routelearn.twolink import TwoLinkMap


@pytest.mark.parametrize("spec", ["shannon", "renyi:0.5", "perturbed:0.4167"])
def test_the_map_follows_the_regularized_leader(spec):
    alpha, beta, demand, rate = 2.0, 3.0, 4.0, 0.2
    f = TwoLinkMap.from_game(spec, alpha, beta, demand, rate)
    shares, lead = [0.5], 0.0
    for _ in range(4):
        lead += rate * demand * (alpha * shares[-1] - beta * (1 - shares[-1]))
        best = minimize_scalar(
            lambda x, lead=lead: lead * x + f.regularizer.r(x),
            bounds=(0, 1),
            options={"xatol": 1e-12},
        )
        shares.append(best.x)
    assert twolink.orbit(f, 0.5, 4).shares == pytest.approx(shares, abs=2e-6)
    critical = TwoLinkMap.from_game(spec, alpha, beta, f.critical_demand(rate, alpha + beta), rate)
    assert critical.derivative(f.b) == pytest.approx(-1)


def test_the_step_is_the_gradient_of_the_potential():
    f, x = TwoLinkMap("shannon", 7, 0.61), np.linspace(0.1, 0.9, 9)
    assert (f.potential(x + 0.01) - f.potential(x - 0.01)) / 0.02 == pytest.approx(7 * (x - 0.61))
    assert f.social_cost(0.61) == pytest.approx(0.61 * 0.39)


def test_the_cobweb_alternates_between_the_graph_and_the_diagonal():
    f = TwoLinkMap("log-barrier", 60, 0.61)
    across, up = twolink.orbit(f, 0.2, 5).cobweb
    assert np.array_equal(across[::2], up[::2])
    assert up[1::2] == pytest.approx(f(across[1::2]))


def test_every_periodic_orbit_is_found():
    # In this period-3 window the map is the golden-mean shift and one attracting 3-cycle, so the
    # points of period dividing n are a Lucas number, and three more each for it and its twin.
    f = TwoLinkMap("shannon", 17.9, 0.3)
    counts = {n: len(twolink.periodic_orbits(f, n)) for n in range(1, 13)}
    points = [sum(d * counts[d] for d in counts if n % d == 0) for n in counts]
    lucas = [1, 3, 4, 7, 11, 18, 29, 47, 76, 123, 199, 322]
    assert points == [count + 3 * (n % 3 == 0) for n, count in enumerate(lucas, start=1)]


def test_orbits_beyond_float64_are_undecided():
    with pytest.raises(TargetMissed, match="undecided"):
        twolink.periodic_orbits(TwoLinkMap("shannon", 40, 0.61), 64)


@pytest.mark.parametrize(
    ("spec", "a", "b"),
    [("shannon", 18.2, 0.61), ("perturbed:0.4167", 1.6, 0.09), ("tsallis:0.3", 90, 0.2)],
)
def test_theorem_5_2_entropy_is_the_growth_rate_of_laps(spec, a, b):
    f = TwoLinkMap(spec, a, b)
    laps, entropy = twolink.lap_numbers(f, 384), twolink.topological_entropy(f)
    growth = (math.log(laps[383]) - math.log(laps[191])) / 192
    # Without entropy, laps still grow like a low power of n.
    assert entropy.value == pytest.approx(growth, abs=1e-4 if entropy.value else 0.02)


def test_orbits_at_the_accumulation_point_are_undecided():
    [attractor] = twolink.attractors(TwoLinkMap("shannon", 18.13825121357259, 0.61), 64)
    assert (attractor.kind, attractor.period) == ("undecided", None)


def test_a_rival_attractor_can_bring_chaos_before_the_cascade_ends():
    assert twolink.period_doubling("shannon", 0.4).accumulation.value > 21.6
    assert {"chaos", "attracting-orbit"} <= set(
        twolink.verify(twolink.prove("shannon", 21.6, 0.4)).claims
    )


def test_a_cycle_that_ends_in_a_fold_gives_no_made_up_limit():
    with pytest.raises(TargetMissed, match=r"period 8 .* past a = 60\.68"):
        twolink.period_doubling("-log(sin(pi*x))", 0.61)


F = TwoLinkMap("shannon", 10, 0.61)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: TwoLinkMap("shannon", 0, 0.5), "a is 0"),
        (lambda: TwoLinkMap("shannon", np.nan, 0.5), "a is nan"),
        (lambda: TwoLinkMap("shannon", 1e13, 0.5), "at most 1e"),
        (lambda: TwoLinkMap("shannon", 1, 1), "b is 1"),
        (lambda: TwoLinkMap("1/(x*(1-x))", 1, 1e-300), "too close"),
        (lambda: TwoLinkMap.from_game("shannon", -1, 2, 1, 1), "alpha is -1"),
        (lambda: F(1.5), "x is 1.5"),
        (lambda: twolink.orbit(F, 0, 5), "start is 0"),
        (lambda: twolink.orbit(F, 0.5, 10**10), "number of steps"),
        (lambda: twolink.periodic_orbits(F, 2.5), "whole number"),
        (lambda: twolink.symmetric_cycles(F), "only at b = 0.5"),
        (lambda: twolink.period_doubling("shannon", 0.5), "Theorem 7.3"),
    ],
)
def test_bad_input(call, reason):
    with pytest.raises(InputError, match=reason):
        call()
