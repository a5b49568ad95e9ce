"""With the real SUMO: routes settle, scenarios pass through whole, and iterations are judged."""

import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import psutil
import pytest

import routelearn as rl
from routelearn.simulation.crowds import judge_counts

NODES = {"o": (-1000, 0), "a": (0, 0), "n": (3000, 300), "s": (3000, -1500)}
NODES |= {"z": (3500, 0), "d": (4000, 0)}
EDGES = {"in": ("oa", 4, 20), "n1": ("an", 3, 20), "n2": ("nz", 1, 14), "s1": ("as", 3, 20)}
EDGES |= {"s2": ("sz", 1, 14), "out": ("zd", 4, 20)}


@pytest.fixture(scope="module")
def home(unavailable):
    try:
        import sumo
    except ImportError:
        unavailable("SUMO is not installed")
    return Path(sumo.SUMO_HOME)


@pytest.fixture(scope="module")
def net(home, tmp_path_factory):
    """Two roads with a bottleneck each. Trucks may not take the southern one."""
    folder = tmp_path_factory.mktemp("two roads; $HOME")
    nodes = (f'<node id="{n}" x="{x}" y="{y}" type="unregulated"/>' for n, (x, y) in NODES.items())
    edges = (
        f'<edge id="{id_}" from="{a}" to="{b}" numLanes="{lanes}" speed="{speed}" '
        + 'disallow="truck"' * (id_ == "s2")
        + "/>"
        for id_, ((a, b), lanes, speed) in EDGES.items()
    )
    (folder / "n.xml").write_text(f"<nodes>{''.join(nodes)}</nodes>")
    (folder / "e.xml").write_text(f"<edges>{''.join(edges)}</edges>")
    command = [home / "bin/netconvert", "-n", "n.xml", "-e", "e.xml", "-o", "net.net.xml.gz"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "net.net.xml.gz"


def demand(folder, *rows):
    (folder / "trips.xml").write_text(f"<routes>{''.join(rows)}</routes>", encoding="utf-8")
    return folder / "trips.xml"


def rush(number=3000):
    start = 'departLane="free" departSpeed="max"'
    return f'<flow id="f" from="in" to="out" begin="0" end="3600" number="{number}" {start}/>'


def test_the_default_settles_and_resumes_to_the_same_routes(net, tmp_path):
    trips = demand(tmp_path, rush())
    whole = rl.sumo.assign(net, trips, out=tmp_path / "whole", days=14, meso=True)
    assert whole.gaps[0] > 0.25
    assert whole.gaps[whole.day] < 0.04
    assert whole.mean_trip_times[whole.day] < 0.6 * whole.mean_trip_times[0]
    assert not whole.outcome.swings
    assert rl.sumo.diagnose(tmp_path / "whole").outcome == whole.outcome
    assert "Never arrived" in whole.report.read_text(encoding="utf-8")
    for days in (3, 6):
        parts = rl.sumo.assign(net, trips, out=tmp_path / "parts", days=days, meso=True)
    assert np.array_equal(parts.gaps, whole.gaps[:6])
    with pytest.raises(rl.InputError, match="other input or settings"):
        rl.sumo.assign(net, trips, out=tmp_path / "parts", meso=True, seed=1)


def test_a_scenario_passes_through_whole(net, home, tmp_path, cli_json):
    kept = [
        '<vehicle id="bus" type="bus" depart="5"><route edges="in n1 n2 out" /></vehicle>',
        '<trip id="van" depart="7" from="in" to="out"><stop edge="n1" duration="900" /></trip>',
        '<person id="p" depart="9"><walk edges="out" /></person>',
    ]
    types = '<vType id="bus" vClass="bus"/><vType id="lorry" vClass="truck"/>'
    (tmp_path / "types.add.xml").write_text(
        f'<additional>{types}<edgeData id="d" file="mine.xml"/></additional>'
    )
    trips = demand(
        tmp_path,
        '<route id="north" edges="in n1 n2 out"/>',
        rush(2600),
        '<interval begin="0" end="1000">',
        '<flow id="t" type="lorry" route="north" period="20"/></interval>',
        *kept,
        '<trip id="straße" depart="0:10:00" fromJunction="o" toJunction="d" color="red">',
        '<param key="k" value="v"/></trip>',
        '<trip id="via" depart="700" from="in" via="n2" to="out"/>',
    )
    (tmp_path / "trips.xml.gz").write_bytes(gzip.compress(trips.read_bytes()))
    (tmp_path / "run.sumocfg").write_text(
        f'<configuration><net-file value="{net}"/><route-files value="trips.xml.gz"/>'
        '<additional-files value="types.add.xml"/>'
        '<tripinfo-output value="info.xml"/></configuration>'
    )
    before = set(tmp_path.iterdir())
    arguments = "sumo", "assign", tmp_path / "run.sumocfg", "--out", tmp_path / "out", "--days", 4
    found = cli_json(*arguments, "--meso")
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}
    assert (found["vehicles"], found["unchanged"], len(found["gaps"])) == (2652, 3, 4)
    text = Path(found["routes"]).read_text(encoding="utf-8")
    assert all(row in text for row in kept)
    vehicles = {one.get("id"): one for one in ET.fromstring(text).iter("vehicle")}
    south = {id_ for id_, one in vehicles.items() if "s2" in one.find("route").get("edges")}
    assert len(south) > 100
    assert not any(id_.startswith(("t.", "via")) for id_ in south)
    assert vehicles["straße"].attrib == {"id": "straße", "depart": "0:10:00", "color": "red"}
    assert vehicles["straße"].find("param").get("value") == "v"
    command = [home / "bin/sumo", "-c", "run.sumocfg", "-r", found["routes"], "--mesosim"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert len(ET.parse(tmp_path / "info.xml").findall("tripinfo")) == 2654


def test_vehicles_that_never_arrive_count(net, tmp_path):
    trips, options = demand(tmp_path, rush(7500)), ["--end", "600"]
    found = rl.sumo.assign(net, trips, out=tmp_path, days=1, meso=True, options=options)
    assert found.never_arrived[0] > 900
    assert 200 < found.mean_trip_times[0] < 300  # With nobody arriving, it would be 300.


@pytest.mark.parametrize(
    ("trip", "more", "cause"),
    [
        ('<trip id="x" depart="0" from="in" to="nowhere"/>', [], "'nowhere'"),
        ('<trip id="x" depart="0" from="out" to="in"/>', [], "No connection between"),
        ('<trip id="x"', [], "Cannot read"),
        (rush(5), ["--", "--no-such-option"], "no-such-option"),
        (rush(5).replace("max", "99"), [], "sumo failed: .*speed"),
        (rush(5), ["--rule", "logit"], "cannot find its own rate"),
        (rush(5), ["--noise", "0.1"], "--noise has no effect"),
    ],
)
def test_bad_input_gives_one_message(net, tmp_path, cli, trip, more, cause):
    arguments = net, demand(tmp_path, trip), "--out", tmp_path / "out", *more
    assert re.search(f"^Error: .*{cause}", cli("sumo", "assign", *arguments, status=2).stderr, re.M)


def test_a_sumo_of_ones_own_comes_first(net, tmp_path, monkeypatch):
    monkeypatch.setenv("SUMO_HOME", str(tmp_path))
    with pytest.raises(rl.InputError, match="There is no sumo in"):
        rl.sumo.assign(net, demand(tmp_path, rush(5)), out=tmp_path)


def test_ctrl_c_stops_sumo_too(net, tmp_path):
    arguments = "sumo", "assign", net, demand(tmp_path, rush(20_000)), "--out", tmp_path
    with psutil.Popen([sys.executable, "-m", "routelearn", *arguments]) as process:
        while not (
            sumos := [one for one in process.children() if "--output-prefix" in one.cmdline()]
        ):
            assert process.poll() is None
            time.sleep(0.2)
        os.kill(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert not sumos[0].is_running() or sumos[0].status() == psutil.STATUS_ZOMBIE


def test_a_high_rate_of_ones_own_oscillates(net, tmp_path):
    mix = [rl.Population(0.9, rl.Logit(1.0)), rl.Population(0.1, rl.Smith(habit=0.5))]
    found = rl.sumo.assign(
        net, demand(tmp_path, rush(2600)), out=tmp_path, days=12, meso=True, rule=mix, rate=0.1
    )
    assert (found.outcome.swings, found.diagnosis.period) == (True, 2)


@pytest.mark.parametrize(
    ("number", "options"), [(3000, ["--logit"]), (3000, ["--gA", "4"]), (400, [])]
)
def test_sumos_own_iterations(net, home, tmp_path, cli, cli_json, monkeypatch, number, options):
    monkeypatch.chdir(tmp_path)
    Path("net.xml.gz").write_bytes(net.read_bytes())
    command = [
        home / "tools/assign/duaIterate.py",
        "-n",
        "net.xml.gz",
        "-m",
        "-l",
        "16" if options == ["--logit"] else "8",
        *options,
    ]
    command += ["-F", demand(tmp_path, rush(number))]
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    found = cli_json("sumo", "diagnose", ".")
    if not options:
        assert found["outcome"] in ("converged", "fluctuating")
        return
    assert (found["outcome"] in ("periodic", "oscillating"), found["gap"] > 0.05) == (True, True)
    assert found["period"] == 2 if options == ["--logit"] else found["period"] is None
    assert {edge["edge_id"] for edge in found["edges"]} == {"n1", "n2", "s1", "s2"}
    words = shlex.split(found["command"])
    gaps = json.loads(cli(*words[1:3], "--days", 8, "--json", *words[3:]).stdout)["gaps"]
    assert min(gaps) < gaps[0] / 2


def test_bologna_runs_from_its_own_configuration(home, data, tmp_path):
    path = data / "sumo" / "bologna-joined" / "run.sumocfg"
    found = rl.sumo.assign(path, out=tmp_path, days=2, meso=True)
    given = [ET.parse(path.with_name(name)) for name in ("joined.rou.xml", "joined_busses.rou.xml")]
    before = {one.get("id"): one.attrib for tree in given for one in tree.iter("vehicle")}
    assert {one.get("id"): one.attrib for one in ET.parse(found.routes).iter("vehicle")} == before
    assert found.unchanged >= len(given[1].findall("vehicle"))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("wave", "outcome", "period"),
    [
        (lambda day: 0 * day, "fluctuating", None),
        (lambda day: 0.02 * day, "settling", None),
        (lambda day: 0.2 * (-1.0) ** day, "oscillating", 2),
        (lambda day: 0.2 * np.sin(2 * np.pi * day / 5), "oscillating", 5),
    ],
)
def test_counts_are_judged_against_independent_choices(seed, wave, outcome, period):
    chance = 0.4 + wave(np.arange(15))[:, None, None]
    there = np.random.default_rng(seed).random((15, 400, 30)) < chance
    found = judge_counts(there.sum(axis=1), there.var(axis=0).sum(axis=0))
    assert (found.outcome, found.period) == (outcome, period)
