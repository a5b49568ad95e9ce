"""The samplers against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from routelearn.numerics.arrays import Floats
from routelearn.numerics.random import binomial, hashed, lognormal, random_key, uniform
from routelearn.runtime.steps import step

DRAWS, KEY, UNLIKELY = 200_000, random_key(7), 1e-4


@step
def _sample(key: int, deviation: float, trials: float, chance: float, draws: Floats) -> None:
    for index in range(draws.shape[1]):
        draws[0, index] = uniform(key, index)
        draws[1, index] = lognormal(key, index, deviation)
        draws[2, index] = binomial(hashed(key, index), trials, chance)
        draws[3, index] = uniform(hashed(key, index), 0)


def sample(deviation=1.0, trials=1, chance=0.5):
    draws = np.empty((4, DRAWS))
    _sample(KEY, deviation, trials, chance, draws)()
    return draws


@pytest.mark.parametrize("row", [0, 3], ids=["within a day", "across days"])
def test_uniform_numbers_are_uniform_and_independent(row):
    draws = sample()[row]
    assert stats.kstest(draws, "uniform").pvalue > UNLIKELY
    cells = np.histogram2d(draws[::2], draws[1::2], 20, [[0, 1]] * 2)[0]
    assert stats.chisquare(cells.ravel()).pvalue > UNLIKELY


@pytest.mark.parametrize("deviation", [1e-4, 0.3, 5])
def test_lognormal_has_mean_one_and_that_deviation(deviation):
    law = stats.lognorm(np.sqrt(np.log1p(deviation**2)), scale=(1 + deviation**2) ** -0.5)
    assert (law.mean(), law.std()) == pytest.approx((1, deviation))
    assert stats.kstest(sample(deviation)[1], law.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("trials", "chance"),
    [
        *[(1, 0.3), (19, 0.5), (20, 0.5), (40, 0.9), (1000, 0.0101), (1000, 0.7)],
        *[(10**12, 3e-12), (10**12, 2e-11), (3 * 10**6, 0.4), (10**12, 0.3)],
    ],
)
def test_binomial(trials, chance):
    draws, law = sample(trials=trials, chance=chance)[2], stats.binom(trials, chance)
    assert 0 <= draws.min() <= draws.max() <= trials
    ends = np.unique(np.floor(law.mean() + law.std() * np.linspace(-3, 3, 25)).clip(0, trials - 1))
    counts = np.bincount(np.searchsorted(ends, draws), minlength=len(ends) + 1)
    expected = DRAWS * np.diff(np.r_[0, law.cdf(ends), 1])
    assert stats.chisquare(counts, expected).pvalue > UNLIKELY


@pytest.mark.parametrize("chance", [0, 1])
def test_a_certain_binomial(chance):
    assert (sample(trials=50, chance=chance)[2] == 50 * chance).all()
