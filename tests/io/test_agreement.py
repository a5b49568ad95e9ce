"""The same network gives the same verdict in every format."""

import csv

import numpy as np
import pandas as pd
import pytest

import routelearn as rl
from routelearn.io.load import load

SIOUX_FALLS = (4231335.28710744, 0.0986164789)


def verdict(game):
    return rl.user_equilibrium(game).potential, rl.stability(game).critical_rate


@pytest.fixture(scope="module")
def sioux_falls_tables(data, tmp_path_factory):
    """Plain tables, made from the TNTP net file and the GMNS demand without our readers."""
    folder = tmp_path_factory.mktemp("plain")
    values = np.loadtxt(data / "tntp/SiouxFalls/SiouxFalls_net.tntp", skiprows=9, usecols=range(7))
    names = ["From", "To", "Capacity", "Length", "Free flow time", "B", "Power"]
    pd.DataFrame(values, columns=names).to_csv(folder / "links.csv", index=False)
    trips = pd.read_csv(data / "gmns/SiouxFalls-path4gmns/demand.csv")
    trips.columns = ["origin", "destination", "trips"]
    trips.to_csv(folder / "demand.csv", index=False)
    trips.pivot(index="origin", columns="destination", values="trips").to_csv(folder / "wide.csv")
    return folder


@pytest.mark.parametrize("way", ["tntp", "gmns", "plain", "matrix", "omx", "gmns with omx"])
def test_sioux_falls(data, sioux_falls_tables, way):
    tntp, gmns = data / "tntp/SiouxFalls", data / "gmns/SiouxFalls-path4gmns"
    network, demand = {
        "tntp": (tntp, None),
        "gmns": (gmns, None),
        "plain": (sioux_falls_tables, None),
        "matrix": (sioux_falls_tables, sioux_falls_tables / "wide.csv"),
        "omx": (tntp, data / "omx/SiouxFalls_demand.omx"),
        "gmns with omx": (gmns, data / "omx/SiouxFalls_demand.omx"),
    }[way]
    assert verdict(load(network, demand=demand)) == pytest.approx(SIOUX_FALLS, rel=1e-6)


def test_anaheim(data):
    gmns, tntp = load(data / "gmns/Anaheim-gmnsplus"), load(data / "tntp/Anaheim")
    assert verdict(gmns) == pytest.approx(verdict(tntp), rel=1e-4)


def test_anaheim_times_follow_from_unstated_metres(data):
    folder = data / "gmns/Anaheim-gmnsplus"
    links = pd.read_csv(folder / "link.csv").drop(columns="vdf_fftt")
    game = load(links, nodes=folder / "node.csv", demand=folder / "demand.csv")
    assert game.costs.free == pytest.approx(load(folder).costs.free, rel=1e-6)


@pytest.mark.parametrize("name", ["Anaheim-gmnsplus", "Lima", "SiouxFalls-path4gmns"])
def test_gmns_resaved_by_a_german_spreadsheet(data, tmp_path, name):
    for path in (data / "gmns" / name).iterdir():
        rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
        with (tmp_path / path.name).open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows(
                [["Netz 2024"], [], *([cell.replace(".", ",") for cell in row] for row in rows)]
            )
    copy, original = (load(f, length_unit="foot") for f in (tmp_path, data / "gmns" / name))
    assert copy.fingerprint == original.fingerprint
    assert np.array_equal(copy.network.coordinates, original.network.coordinates)


def test_lima_goes_through_analyze_once_its_unit_is_given(data, cli, cli_json, tmp_path):
    command = ("analyze", data / "gmns/Lima", "--out", tmp_path)
    assert "--length-unit foot" in cli(*command, status=2).stderr
    result = cli_json(*command, "--length-unit", "foot", "--days", 60)
    assert result["equilibrium"]["relative_gap"] < 1e-8
    assert result["stability"]["critical_rate"] > 0


@pytest.mark.parametrize("name", ["SiouxFalls-dat", "SiouxFalls-untagged", "SiouxFalls-xlsx"])
def test_sioux_falls_as_people_keep_it(data, name):
    demand = data / "omx/SiouxFalls_demand.omx" if name.endswith("xlsx") else None
    game = load(data / "tables" / name, demand=demand)
    assert rl.user_equilibrium(game).potential == pytest.approx(SIOUX_FALLS[0], rel=1e-9)


def test_fingerprints_are_those_that_stored_checkpoints_hold(town):
    released = {
        "tntp": "bd47c48532aca055",
        "plain": "bd47c48532aca055",
        "gmns": "0bb27586ebcf16df",
        "matrix": "bd47c48532aca055",
    }
    assert {kind: load(town(kind)).fingerprint[:16] for kind in released} == released
