"""`analyze` gives a verdict on every real network, and on overloaded ones."""

import pytest

import routelearn as rl

# Runs of this many days show the side of the threshold, and keep the large networks quick.
DAYS = 60


def test_every_network_with_trips_gets_a_verdict(data, real):
    names = sorted({path.parent.name for path in (data / "tntp").glob("*/*trips*")})
    assert "Terrassa-Asymmetric" in names
    for name in names:
        found = rl.analyze(real(name), days=DAYS)
        assert found.equilibrium.relative_gap <= 1e-10, name
        assert found.stability.critical_rate or found.stability.reason, name


@pytest.mark.parametrize("gap", [[], ["--gap", 1e-6]])
def test_an_overloaded_city_gets_a_verdict(cli_json, tmp_path, gap):
    found = cli_json("analyze", "city", "--demand-scale", 20, *gap, "--out", tmp_path)
    below, above = (run["outcome"] for run in found["runs"][:2])
    assert below in ("converged", "settling")
    assert above not in ("converged", "settling", "stationary")
