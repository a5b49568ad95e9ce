import pickle

import mpmath as mp
import numpy as np
import pytest

from routelearn import InputError
from routelearn.choice import parse_regularizer

# Each R on a whole simplex, written again for mpmath.
ENTROPIES = {
    "shannon": lambda m: sum(x * mp.log(x) for x in m),
    "log-barrier": lambda m: -sum(map(mp.log, m)),
    "tsallis:0.75": lambda m: 4 * (1 - sum(x**0.75 for x in m)),
    "renyi:0.25": lambda m: mp.log(sum(x**0.25 for x in m)) / -0.75,
    "renyi:0.875": lambda m: mp.log(sum(x**0.875 for x in m)) / -0.125,
    "arimoto:sqrt(x) - x*log(x)": lambda m: sum(x * mp.log(x) - mp.sqrt(x) for x in m),
}
OFFSETS = np.array([0, 1, 3, 8, 208])
PAIRS = np.repeat(np.arange(4), np.diff(OFFSETS))
SCORES, DIRECTION, OTHER = np.random.default_rng(0).normal(scale=3, size=(3, OFFSETS[-1]))


@pytest.fixture(params=ENTROPIES)
def spec(request):
    return request.param


@pytest.fixture
def form(spec):
    return pickle.loads(pickle.dumps(parse_regularizer(spec).on_simplex()))


def test_shares_meet_the_optimality_condition_even_where_they_are_tiny(spec, form):
    scores = np.array([0.5, -1.0, 2.0, 30.0, 150.0 if spec == "shannon" else 1e9])
    shares = form.shares(scores, np.array([0, 5]))
    assert shares.sum() == pytest.approx(1, abs=4e-16)
    with mp.workdps(150):
        gradient = [
            float(mp.diff(lambda *m: ENTROPIES[spec](m), shares.tolist(), unit.tolist()))
            for unit in np.eye(5, dtype=int)
        ]
    assert gradient[1] - np.array(gradient) == pytest.approx(scores - scores[1], rel=2e-14)


def test_scores_invert_shares_and_an_offset_changes_nothing(form):
    scores = SCORES.round(0)
    shares = form.shares(scores, OFFSETS)
    assert np.bincount(PAIRS, shares) == pytest.approx(1, abs=1e-14)
    assert np.array_equal(form.shares(scores + 1e15 * (PAIRS - 1), OFFSETS), shares)
    again = form.shares(form.scores(shares, OFFSETS), OFFSETS)
    assert again == pytest.approx(shares, rel=1e-13, abs=0)


def test_the_response_is_the_symmetric_positive_derivative_of_the_shares(form):
    response = form.response(SCORES, OFFSETS, DIRECTION)
    before, after = (form.shares(SCORES + h * DIRECTION, OFFSETS) for h in (-1e-6, 1e-6))
    assert response == pytest.approx((before - after) / 2e-6, abs=2e-9)
    assert OTHER @ response == pytest.approx(DIRECTION @ form.response(SCORES, OFFSETS, OTHER))
    assert DIRECTION @ response > 0


@pytest.mark.parametrize("y", [0.0, 0.7, -3.0, 40.0, 200.0])
def test_two_routes_are_the_interval_map(spec, form, y):
    r, offsets = parse_regularizer(spec), np.array([0, 2])
    shares = form.shares(np.array([y, 0.0]), offsets)
    assert shares == pytest.approx(r.share([y, -y]), rel=1e-13, abs=0)
    response = form.response(np.array([y, 0.0]), offsets, np.array([1.0, 0.0]))
    assert response == pytest.approx(r.share_slope(y) * np.array([-1, 1]), rel=1e-12, abs=0)


def test_a_route_without_share_stays_out(form):
    shares, offsets = np.array([0.25, 0.0, 0.75]), np.array([0, 3])
    assert form.shares(form.scores(shares, offsets), offsets) == pytest.approx(shares, abs=1e-15)
    response = form.response(form.scores(shares, offsets), offsets, np.array([1.0, 9.0, 0.0]))
    without = form.response(
        form.scores(shares, offsets)[::2], np.array([0, 2]), np.array([1.0, 0.0])
    )
    assert response == pytest.approx([without[0], 0, without[1]], rel=1e-14, abs=0)


@pytest.mark.parametrize("spec", ["perturbed:0.4167", "-log(x*(1-x))"])
def test_a_regularizer_of_two_links_says_so(spec):
    with pytest.raises(InputError, match="two links only"):
        parse_regularizer(spec).on_simplex()
