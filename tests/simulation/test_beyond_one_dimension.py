import numpy as np
import pytest
from scipy.special import softmax

import routelearn as rl

SLOPES = np.array([1.0, 1.7, 2.9])


def three_links():
    return rl.RoutingGame.from_links([(1, 2, rl.polynomial(0, s)) for s in SLOPES], {(1, 2): 1})


def along_the_orbit(shares, rate):
    """Exponents by QR, and the mean log determinant, of Hedge's map of two score differences."""
    basis, growth, volume = np.eye(2), [], []
    for x in shares:
        full = np.eye(3) - rate * SLOPES[:, None] * (np.diag(x) - np.outer(x, x))
        jacobian = (full[:2] - full[2])[:, :2]
        basis, triangle = np.linalg.qr(jacobian @ basis)
        growth.append(np.log(np.abs(np.diag(triangle))))
        volume.append(np.log(abs(np.linalg.det(jacobian))))
    return np.mean(growth[500:], axis=0), np.mean(volume[500:])


@pytest.mark.parametrize(
    ("rate", "error"), [(2, 1e-4), (4.5, 1e-4), (6, 0.02), (7, 0.02), (9, 0.02), (14, 0.02)]
)
def test_the_spectrum_of_three_links_is_that_of_a_qr_computation(rate, error):
    run = rl.simulate(three_links(), rate=rate, days=30_000, keep=12_000, spectrum=2)
    exponents, volume = along_the_orbit(run.flows, rate)
    # In chaos, means over slightly different days differ by a standard error, of up to 0.015.
    assert (run.lyapunov_spectrum_error < error).all()
    assert run.lyapunov_spectrum == pytest.approx(exponents, abs=error)
    assert run.lyapunov_spectrum.sum() == pytest.approx(volume, abs=error)
    first, second = exponents
    dimension = 0 if first < 0 else 1 - first / second if first + second < 0 else None
    assert run.kaplan_yorke_dimension == pytest.approx(dimension, abs=0.03)


def test_an_exponent_that_scores_per_link_lose_sight_of_has_an_honest_error():
    run = rl.simulate(
        three_links(), rate=7, days=40_000, keep=4000, spectrum=2, routes="route-free"
    )
    exponents, _ = along_the_orbit(run.flows, 7)
    assert abs(run.lyapunov_spectrum[1] - exponents[1]) < 3 * run.lyapunov_spectrum_error[1]
    assert run.kaplan_yorke_dimension is None


def test_each_population_has_the_shares_of_its_own_rule_and_they_are_stored(tmp_path):
    mix = [rl.Population(0.3, rl.Hedge(), 2), rl.Population(0.7, rl.Hedge(habit=0.4))]
    run = rl.simulate(three_links(), mix, rate=4, days=20, start="uniform", shares=True, spectrum=2)
    scores, slow = np.zeros(3), np.full(3, 1 / 3)
    for shares in run.link_shares:
        quick, slow = softmax(-2 * scores), 0.4 * slow + 0.6 * softmax(-scores)
        assert shares == pytest.approx(np.array([quick, slow]))
        scores += 4 * SLOPES * (0.3 * quick + 0.7 * slow)
    rl.save(run, tmp_path / "run.nc")
    stored = rl.open_dataset(tmp_path / "run.nc")
    assert stored.link_share.sel(population="population 2").values[-1] == pytest.approx(slow)
    dimension = run.kaplan_yorke_dimension
    assert stored.kaplan_yorke_dimension.item() == pytest.approx(
        np.nan if dimension is None else dimension, nan_ok=True
    )


def test_shares_stay_shares_when_the_demand_changes():
    busy = [rl.Change("demand", value=2, first_day=3, last_day=6)]
    run = rl.simulate(three_links(), rate=1, days=10, changes=busy, shares=True)
    assert np.ptp(run.flows.sum(axis=1)) == pytest.approx(1)
    assert run.link_shares[:, 0] == pytest.approx(run.flows / run.flows.sum(axis=1, keepdims=True))
