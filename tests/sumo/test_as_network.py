"""SUMO's networks and trips as a routing game."""

import pytest

import routelearn as rl
from routelearn.sumo.programs import run

NODES = """<nodes><node id="w" x="0" y="0"/><node id="m" x="600" y="0" type="traffic_light"/>
<node id="e" x="1200" y="0"/><node id="n" x="600" y="600"/></nodes>"""
EDGES = """<edges><edge id="wm" from="w" to="m" numLanes="2" speed="10" length="600"/>
<edge id="me" from="m" to="e" speed="10" length="600"/>
<edge id="mn" from="m" to="n" speed="10" length="600"/>
<edge id="ne" from="n" to="e" speed="10" length="900"/>
<edge id="path" from="w" to="e" allow="bicycle"/></edges>"""
CONNECTIONS = """<connections><connection from="wm" to="mn" fromLane="0" toLane="0"/>
<connection from="wm" to="mn" fromLane="1" toLane="0"/></connections>"""
SIGNALS = """<tlLogics><tlLogic id="m" type="static" programID="0" offset="0">
<phase duration="20" state="GG"/><phase duration="60" state="rr"/></tlLogic></tlLogics>"""
TRIPS = """<routes><vType id="bike" vClass="bicycle"/><route id="r" edges="wm mn ne"/>
<trip id="a" depart="0" from="wm" to="ne"/><vehicle id="b" depart="5" route="r"/>
<trip id="c" depart="9" type="bike" from="path" to="path"/>
<flow id="d" begin="0" end="1800" vehsPerHour="16" fromJunction="w" toJunction="e"/>
<flow id="f" begin="0" end="900" period="100" from="mn" to="mn"/></routes>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("sumo"), []
    files = {"node": NODES, "edge": EDGES, "connection": CONNECTIONS, "tllogic": SIGNALS}
    for kind, text in files.items():
        (folder / f"{kind}.xml").write_text(text)
        options += [f"--{kind}-files", f"{kind}.xml"]
    run("netconvert", *options, "--output-file", "town.net.xml", folder=folder)
    (folder / "town.rou.xml").write_text(TRIPS)
    return folder


def test_edges_signals_connections_and_trips(folder):
    game = rl.load(folder)
    links = game.network.link_index
    assert dict(zip(game.pair_ids(), game.demand.volume, strict=True)) == pytest.approx(
        {("w", "e"): 2 * (1 + 1 + 8), ("m", "n"): 2 * 9}
    )
    assert game.travel_costs.capacity[[links["wm"], links["ne"]]].tolist() == [2 * 1800 / 4, 1800]
    assert game.network.blocked[links["path"]]
    # Straight on is shorter, but has no connection.
    found = rl.user_equilibrium(game)
    assert found.flow[links["me"]] == 0
    assert found.total_cost == pytest.approx(20 * 3.5 + 18, rel=1e-6)
    assert "Capacity is assumed" in game.summary()


@pytest.mark.parametrize(
    ("trip", "cause"),
    [
        ('<trip id="a" depart="0" from="wm" to="x"/>', "no edge 'x'"),
        ('<trip id="a" depart="0" fromTaz="1" toTaz="2"/>', "duarouter"),
        ('<flow id="a" from="wm" to="ne" vehsPerHour="many"/>', "cannot be read"),
        ("", "no trip"),
    ],
)
def test_bad_trips_are_refused(folder, tmp_path, trip, cause):
    (tmp_path / "trips.xml").write_text(f"<routes>{trip}</routes>")
    with pytest.raises(rl.InputError, match=cause):
        rl.load(folder, demand=tmp_path / "trips.xml")
