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


def test_an_overloaded_city_gets_a_verdict(cli_json, tmp_path):
    command = "analyze", "city", "--demand-scale", 20, "--out", tmp_path
    found, rough = cli_json(*command), cli_json(*command, "--gap", 1e-6, "--days", 20)["stability"]
    assert [run["outcome"] for run in found["runs"][:2]] == ["converged", "periodic"]
    assert rough["digits"] == 2
    assert rough["critical_rate"] == pytest.approx(found["stability"]["critical_rate"], rel=5e-3)
