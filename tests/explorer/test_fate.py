"""What the explorer says of an orbit, against a plain iteration of Hedge."""

import math

import pytest

from routelearn.explorer.fate import fate_in_words
from routelearn.twolink import TwoLinkMap


@pytest.mark.parametrize("start", [0.05, 0.3, 0.9])
@pytest.mark.parametrize("a", [5, 10, 17, 20, 25, 40])
def test_the_words_fit_the_orbit(a, start):
    score, scores, growth = math.log(1 / start - 1), [], 0.0
    for _ in range(20_000):
        share = 1 / (1 + math.exp(score))
        growth += math.log(abs(1 - a * share * (1 - share)))
        score += a * (share - 0.61)
        scores.append(score)
    said = fate_in_words(TwoLinkMap("shannon", a, 0.61), start).splitlines()[0]
    if growth > 0:
        assert "is chaotic" in said
    else:
        period = next(n for n in range(1, 100) if abs(scores[-1 - n] - score) < 1e-8)
        assert ("settles at the share 0.61" if period == 1 else f"period {period},") in said


def test_a_start_on_a_repelling_rest_point_is_not_said_to_settle():
    assert "stays exactly" in fate_in_words(TwoLinkMap("shannon", 20, 0.5), 0.5)


@pytest.mark.parametrize(("a", "b", "period"), [(60, 0.5, 2), (300, 0.75, 4), (3000, 0.61, 100)])
def test_an_orbit_that_creeps_is_told_where_to(a, b, period):
    """At a large a the score all but rotates by b, so the period is b's denominator."""
    assert f"creeps towards a cycle of period {period}," in fate_in_words(
        TwoLinkMap("shannon", a, b), 0.3
    )
