"""The installed command, with the options that the manual names outside its examples."""

import json
import os
import signal
import subprocess
import sysconfig
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import LocalCluster

import routelearn as rl


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ask(installed):
    return lambda text, **more: json.loads(installed(*text.split(), "--json", **more).stdout)


def test_help(installed):
    assert "sensitivity" in installed("--help").stdout


def test_the_options_of_a_network(ask):
    Path("links.csv").write_text(
        "from,to,length,speed,capacity,lanes,toll\n1,2,2,60,50,2,1\n2,3,3,30,100,1,0\n"
    )
    Path("places.csv").write_text("node_id,x,y\n1,0,0\n2,1,0\n3,2,0\n")
    with h5py.File("trips.omx", "w") as file:
        file.attrs["OMX_VERSION"], file.attrs["SHAPE"] = np.bytes_("0.2"), [2, 2]
        file["data/am"], file["data/pm"] = [[0, 50.0], [7, 0]], np.zeros((2, 2))
        file["lookup/taz"], file["lookup/other"] = [1, 3], [8, 9]
    found = ask(
        "equilibrium links.csv --demand trips.omx --matrix am --lookup taz --demand-scale 2 "
        "--drop-unreachable --nodes places.csv --capacity-per lane --length-unit mile "
        "--speed-unit mph --time-unit minute --toll-weight 3 --distance-weight 0.5 "
        "--no-through-zones --threads 1 --gap 1e-8"
    )
    assert found["total_cost"] == pytest.approx(100 * (1.15 * (2 + 6) + 0.5 * 5))
    assert found["trips_unreachable"] == 14


def test_movements_can_be_set_aside(ask):
    Path("link.csv").write_text(
        "link_id,from_node_id,to_node_id,vdf_fftt,capacity,vdf_alpha\na,1,2,1,9,0\nb,2,3,1,9,0\n"
    )
    Path("demand.csv").write_text("o_zone_id,d_zone_id,volume\n1,3,10\n")
    Path("movement.csv").write_text("mvmt_id,node_id,ib_link_id,ob_link_id,penalty\n1,2,a,b,30\n")
    assert ask("equilibrium .")["total_cost"] == pytest.approx(25)
    assert ask("equilibrium . --no-turns")["total_cost"] == pytest.approx(20)


def test_the_options_of_sumo(ask, installed, data):
    scenario = data / "sumo" / "bologna-joined" / "run.sumocfg"
    command = f"sumo assign {scenario} --out days --meso --days 1 --no-resume --json --"
    ended = installed(*command.split(), "--time-to-teleport", "1", "--end", "300")
    assert json.loads(ended.stdout)["teleported"][0] > 0


def test_zones_may_be_passed_through(ask, data):
    closed, opened = (
        ask(f"equilibrium {data}/tntp/Anaheim {more}") for more in ("", "--through-zones")
    )
    assert opened["potential"] < closed["potential"]


def test_the_options_of_learning(ask):
    options = "--rule rep --perturbation 0.1 --schedule harmonic --start uniform --routes all"
    found = ask(f"simulate two-links --rate 1 --days 50 {options} --keep 3 --details --out run.nc")
    rule, game = rl.REP(0.1), rl.load("two-links")
    run = rl.simulate(game, rule, rate=1, days=50, schedule="harmonic", start="uniform")
    assert np.array_equal(rl.open_dataset("run.nc").flow, run.flows[-3:])
    assert found["cost_against_optimum"] >= 1


def test_the_options_of_chance(ask):
    options = "--noise 0.01 --demand-noise 0.01 --travellers 500 --seed 3 --optimism 0.5"
    found = ask(f"simulate braess --rate 0.02 --days 600 {options} --out run.nc --resume")
    chance = {"noise": 0.01, "demand_noise": 0.01, "travellers": 500, "seed": 3}
    run = rl.simulate(rl.load("braess"), rl.Hedge(optimism=0.5), rate=0.02, days=600, **chance)
    assert np.array_equal(rl.open_dataset("run.nc").flow, run.flows)
    assert found["outcome"] == "fluctuating"


def test_a_stored_run_is_a_start(ask):
    ask("simulate braess --rate 0.25 --days 30 --out first.nc")
    ask("simulate braess --rate 0.25 --days 20 --start first.nc --out second.nc")
    whole = rl.simulate(rl.load("braess"), rate=0.25, days=50)
    assert rl.open_dataset("second.nc").flow.values == pytest.approx(whole.flows[30:], rel=1e-9)


def test_the_options_of_tolls(ask):
    options = "--tolls stabilizing --toll-links 4 --toll-cap 0.5 --toll-rate 0.3"
    assert 0 < ask(f"simulate braess --rate 0.3 --days 200 {options}")["peak_toll"] <= 0.5


def test_the_logit_equilibrium(ask):
    ask("equilibrium pigou --logit 2 --flows flows.csv")
    first, second = pd.read_csv("flows.csv").flow
    assert np.log(first / second) == pytest.approx(2 * (1 - first))


def test_studies_run_on_a_cluster(ask):
    sweep = "sweep two-links --range 5 30 --steps 20 --days 300 --link 1 --out"
    basins = "attractors two-links --rate 10 --starts 9"
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = f"--scheduler {cluster.scheduler_address}"
        ask(f"{sweep} there.nc {there}")
        assert ask(f"{basins} {there}") == ask(basins)
        assert cluster.scheduler.n_tasks > 0
    ask(f"{sweep} here.nc")
    xr.testing.assert_identical(rl.open_dataset("here.nc"), rl.open_dataset("there.nc"))


def test_the_options_of_two_links(installed, ask):
    few = "--range 5 30 --steps 12 --transient 50"
    installed(*f"twolink bifurcation -b 0.61 {few} --shares 0.2 0.8 --out a.png".split())
    installed(*f"twolink plane {few} --b-range 0.5 0.7 --lyapunov --out b.png".split())
    assert "png" in installed("twolink", "figures", "out", "--format", "gif", status=2).stderr
    assert Path("a.png").read_bytes()[:4] == Path("b.png").read_bytes()[:4] == b"\x89PNG"
    ask("twolink prove -a 10 -b 0.61 --claim periodic-orbit --period 2 --out proof.json")
    assert rl.twolink.verify(rl.load_certificate("proof.json"))


def test_fetch_takes_a_mirror(installed, data, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=data / "tntp")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = "fetch", "SiouxFalls", "--mirror", f"http://127.0.0.1:{server.server_port}"
        installed(*command, ROUTELEARN_CACHE=str(tmp_path), no_proxy="127.0.0.1")
        server.shutdown()
    assert list(tmp_path.rglob("SiouxFalls_net.tntp"))


def test_the_explorer_serves_its_page():
    command = [Path(sysconfig.get_path("scripts")) / "routelearn", "explore", "braess"]
    command += ["--no-browser", "--port", "0"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = next(w for line in server.stdout for w in line.split() if "://" in w)
            assert b"routelearn" in urlopen(address.rstrip(".,"), timeout=300).read()
        finally:
            server.send_signal(signal.SIGINT)


def test_signs_that_the_encoding_lacks_are_spelt_out(installed):
    assert "1 -> 2" in installed("stability", "two-links", encoding="cp1252").stdout


@pytest.mark.parametrize(
    "command",
    [
        "simulate braess --rate 0.1 --days 9 --tolls table.csv --flows table.csv",
        "tolls braess --days 9 --fixed table.csv --out table.csv",
        "twolink prove -a 10 -b 0.61 --out table.csv",
    ],
)
def test_no_output_replaces_a_table(installed, command):
    Path("table.csv").write_text("link_id,toll\n1,2\n")
    assert "table.csv" in installed(*command.split(), status=2).stderr
    assert Path("table.csv").read_text() == "link_id,toll\n1,2\n"


def test_no_output_replaces_the_counts(cli):
    cli("simulate", "braess", "--rate", 0.3, "--days", 30, "--flows", "days.csv")
    before = Path("days.csv").read_bytes()
    Path("fit.png").symlink_to("days.csv")
    assert "input" in cli("fit", "braess", "days.csv", "--figure", "fit.png", status=2).stderr
    assert Path("days.csv").read_bytes() == before


def test_the_version_is_the_one_that_the_changelog_and_the_citation_name(installed):
    version, root = installed("--version").stdout.split()[1], Path(__file__).parents[2]
    assert (root / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1].split()[
        0
    ] == version
    assert f"\nversion: {version}\n" in (root / "CITATION.cff").read_text(encoding="utf-8")
