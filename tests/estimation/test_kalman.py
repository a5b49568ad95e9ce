import numpy as np
import pytest
from scipy.stats import chi2

from routelearn.estimation.kalman import OUTLIER, WEEK, Kalman
from routelearn.estimation.likelihood import Point, Surface
from routelearn.runtime.program import WIDTH, Program, per_run

INPUTS, COUNTERS, TRENDS = 8, 5, 3
SIZE = INPUTS + WEEK + COUNTERS + TRENDS


@pytest.fixture
def case():
    """A filter with one count missing, and its covariance and observation matrix."""
    random, kalman = np.random.default_rng(0), Kalman(INPUTS, COUNTERS, TRENDS, 0.9)
    root, present = random.normal(size=(SIZE, SIZE)), np.array([1.0, 1, 0, 1, 1])
    seen = np.zeros((COUNTERS, SIZE))
    seen[:, :INPUTS], seen[:, kalman.biases] = random.normal(size=(COUNTERS, INPUTS)), np.eye(5)
    seen *= present[:, None]
    kalman.covariance[:SIZE, :SIZE] = (root @ root.T)[..., None]
    kalman.response[:COUNTERS], kalman.present[:] = seen[:, :INPUTS, None], present[:, None]
    kalman.noise[:], kalman.innovation[:] = 0.5, (present * random.normal(size=COUNTERS))[:, None]
    return kalman, root @ root.T, seen


def test_the_update_is_the_textbook_one(case):
    kalman, prior, seen = case
    innovation, spread = (
        kalman.innovation[:, 0].copy(),
        seen @ prior @ seen.T + 0.5 * np.eye(COUNTERS),
    )
    gain = prior @ seen.T @ np.linalg.inv(spread)
    posterior = prior - gain @ seen @ prior
    Program(kalman.correct + kalman.draw + kalman.condition).run()
    assert kalman.correction[:SIZE, -1] == pytest.approx(gain @ innovation)
    assert kalman.covariance[:SIZE, :SIZE, -1] == pytest.approx(posterior)
    assert kalman.sample[:, 0] == pytest.approx(np.linalg.cholesky(posterior)[:8].sum(axis=1))
    assert kalman.variance[:, 0].prod() == pytest.approx(np.linalg.det(spread))
    squares = np.sum(kalman.innovation**2 / kalman.variance, axis=0)
    assert squares == pytest.approx(innovation @ np.linalg.solve(spread, innovation))


def test_the_wilder_a_count_the_less_it_pulls(case):
    kalman = case[0]
    kalman.innovation[:] = 0.0
    kalman.innovation[-1] = 1e3 * 2.0 ** np.arange(WIDTH)
    Program(kalman.correct).run()
    pull = np.linalg.norm(kalman.correction, axis=0)
    assert pull[:-1] / pull[1:] == pytest.approx(2)
    assert kalman.residual[-1] == pytest.approx(OUTLIER)


def test_the_prediction_is_the_textbook_one(case):
    kalman, prior, _ = case
    moves, shocks, demand = np.eye(SIZE), np.zeros((SIZE, SIZE)), INPUTS - 1
    moves[:demand, :INPUTS] = np.random.default_rng(1).normal(size=(demand, INPUTS))
    kalman.transition[:] = moves[:INPUTS, :INPUTS, None]
    moves[:TRENDS, kalman.trends] = np.eye(TRENDS)
    moves[kalman.trends] *= 0.9
    moves[demand, [demand, INPUTS + 6, INPUTS]] = 0.6, -0.6, 1
    shocks[demand, demand], shocks[kalman.biases, kalman.biases] = 0.2, 0.1 * np.eye(COUNTERS)
    kalman.shocks[0, 0] = shocks[0, 0] = 0.3
    kalman.trend_shocks[0, 0] = shocks[kalman.trends.start, kalman.trends.start] = 0.4
    weekday = kalman.next_weekday(*(per_run(np.array(own), WIDTH) for own in (0.6, 0.2, 0.1)))
    Program([*kalman.predict, weekday]).run(13, 14)
    assert kalman.covariance[:SIZE, :SIZE, 3] == pytest.approx(moves @ prior @ moves.T + shocks)


def test_the_profile_of_a_normal_mean_has_its_closed_form():
    sample = np.random.default_rng(2).normal(3, 2, 12)

    def evaluate(at):
        errors = (sample - at[0]) / np.exp(at[1])
        gradient = np.array([errors.sum() / np.exp(at[1]), errors @ errors - 12])
        information = np.diag([12 / np.exp(2 * at[1]), 24])
        return Point(at, -12 * at[1] - errors @ errors / 2, gradient, information, gradient[None])

    surface = Surface(evaluate, np.full(2, -50.0), np.full(2, 50.0), np.ones(2), 1e-9)
    best = surface.maximum(np.zeros(2))
    assert best.at == pytest.approx([sample.mean(), np.log(sample.std())], abs=1e-4)
    half = sample.std() * np.sqrt(np.expm1(chi2.ppf(0.95, 1) / 12))
    for side in (-1, 1):
        assert surface.interval_end(best, 0, side) - best.at[0] == pytest.approx(side * half, 0.02)


def test_data_that_scatter_more_than_the_model_says_get_their_own_standard_error():
    values = np.random.default_rng(0).normal(0, 3, 50)

    def evaluate(at):
        errors = values - at[0]
        return Point(at, -errors @ errors / 2, errors.sum()[None], np.eye(1) * 50, errors[:, None])

    surface = Surface(evaluate, np.array([-9.0]), np.array([9.0]), np.array([10.0]), 1e-9)
    best = surface.maximum(np.zeros(1))
    half = 1.959964 * values.std() / np.sqrt(50)
    assert surface.interval_end(best, 0, 1) == pytest.approx(values.mean() + half, abs=1e-3)
