"""GIS layers in and out. What we write is checked through GDAL itself."""

import json
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pyogrio
import pytest

import routelearn as rl

UTM = "EPSG:32633"
A, B, C = (500_000, 0), (503_000, 0), (503_000, 4000)
LINES = [[A, (501_000, 900), B], [C, B], [A, C]]
FIELDS = {
    "link_id": [7, 8, 9],
    "a_node": [1, 3, 1],
    "b_node": [2, 2, 3],
    "direction": [0, -1, 1],
    "time_ab": [3, np.nan, 9],
    "time_ba": [4, 5, np.nan],
    "capacity_ab": [900, np.nan, 600],
    "capacity_ba": [800, 700, np.nan],
}
TRIPS = {(1, 3): 1500, (2, 1): 200}


def line(points):
    return struct.pack(f"<BII{2 * len(points)}d", 1, 2, len(points), *np.ravel(points))


def write(path, fields=FIELDS, geometry=None, kind="LineString", **options):
    geometry = np.array(geometry or list(map(line, LINES)), object)
    columns = [np.array(c, object if isinstance(c[0], str) else None) for c in fields.values()]
    pyogrio.raw.write(path, geometry, columns, list(fields), geometry_type=kind, crs=UTM, **options)
    return path


def layer(path):
    meta, _, geometry, columns = pyogrio.raw.read(path, layer="links")
    return dict(zip(meta["fields"], columns, strict=True)), geometry.tolist(), meta["crs"]


@pytest.fixture
def game(tmp_path):
    return rl.load(write(tmp_path / "roads.gpkg"), demand=TRIPS)


@pytest.mark.filterwarnings("ignore:Normalized/laundered")
@pytest.mark.parametrize("name", ["roads.gpkg", "roads.shp"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_a_layer_is_a_table_with_lines(tmp_path, name, in_parts):
    parts = [struct.pack("<BII", 1, 5, 1) + line(points) for points in LINES]
    write(tmp_path / name, FIELDS, *[parts, "MultiLineString"] * in_parts)
    (tmp_path / "demand.csv").write_text("origin,destination,trips\n1,3,10\n")
    game = rl.load(tmp_path)
    network = game.network
    assert list(map(network.ends, range(4))) == [(1, 2), (2, 1), (2, 3), (1, 3)]
    assert game.costs([900.0, 800, 700, 600]) == pytest.approx(1.15 * np.array([3, 4, 5, 9]))
    assert (network.crs, network.coordinates.tolist()) == (UTM, [list(A), list(B), list(C)])
    paths = rl.plots.link_paths(network)
    assert paths[:2, :, 1].max(axis=1) == pytest.approx([900, 900], abs=60)
    assert paths[1, 0] == pytest.approx(B, abs=60)


def test_results_come_back_on_the_users_rows(game, tmp_path):
    flow = rl.user_equilibrium(game).flow
    rl.write_links(game, tmp_path / "out.gpkg", flow=flow)
    columns, geometry, crs = layer(tmp_path / "out.gpkg")
    assert (geometry, crs) == (list(map(line, LINES)), UTM)
    for ours, theirs in {"from_node": "a_node", "direction": "direction"}.items():
        assert columns[ours].tolist() == FIELDS[theirs]
    np.testing.assert_array_equal(columns["flow_ab"], [flow[0], np.nan, flow[3]])
    np.testing.assert_array_equal(columns["flow_ba"], [200, flow[2], np.nan])


MIXED = """link_id,from,to,time (h),capacity,two_way,delay_function,conical_alpha,akcelik_j,toll
=a,1,x,0.1,900,yes,conical,3,,0.02
2,x,2,0.2,800,no,akcelik,,0.4,0
3,1,2,0.4,500,no,bpr,,,0
4,1,2,inf,500,no,bpr,,,0
5,2,x,0,inf,no,bpr,,,0
"""


@pytest.mark.parametrize("kind", ["layer", "mixed", "turns", "braess", "city"])
def test_a_written_layer_loads_back_to_the_same_game(kind, game, read, tmp_path):
    if kind in ("mixed", "turns"):
        (tmp_path / "t.csv").write_text("from_link,to_link,penalty\n=a,2,0.05\n")
        turns = tmp_path / "t.csv" if kind == "turns" else None
        game = read(MIXED, "o,d,trips\n1,2,1500", turns=turns, through_zones=False)
    elif kind != "layer":
        game = rl.load(kind)
    found = rl.user_equilibrium(game)
    rl.write_links(game, tmp_path / "out.gpkg", flow=found.flow, cost=found.cost)
    again = rl.load(tmp_path / "out.gpkg")
    assert (again.network.link_ids, again.pair_ids()) == (game.network.link_ids, game.pair_ids())
    assert again.network.graph.through.tolist() == game.network.graph.through.tolist()
    assert again.network.blocked.tolist() == game.network.blocked.tolist()
    assert again.cost_unit == game.cost_unit or kind == "braess"
    assert rl.user_equilibrium(again).flow == pytest.approx(found.flow, abs=1e-4)
    assert rl.user_equilibrium(again).total_cost == pytest.approx(found.total_cost)


def test_every_study_writes_a_layer(game, tmp_path, installed):
    rl.write_links(game, source := tmp_path / "game.gpkg")
    (changes := tmp_path / "c.csv").write_text("link_id,change,value\n9,capacity,2\n")
    installed("compare", source, "--changes", changes, "--flows", tmp_path / "c.gpkg")
    assert layer(tmp_path / "c.gpkg")[0]["flow_change_ab"][2] > 0
    installed("sensitivity", source, "--out", tmp_path / "s.gpkg")
    assert layer(tmp_path / "s.gpkg")[0]["total_cost_elasticity_ab"][2] < 0
    installed("simulate", source, "--rate", 0.1, "--days", 4, "--flows", tmp_path / "d.gpkg")
    columns, geometry, _ = layer(tmp_path / "d.gpkg")
    assert geometry == 4 * list(map(line, LINES))
    assert str(columns["date"][-1]) == "2000-01-04"
    flows = rl.simulate(game, rate=0.1, days=4).flows
    assert columns["flow_ab"][::3] == pytest.approx(flows[:, 0])


def test_geojson_holds_degrees(game, read, tmp_path):
    rl.write_links(game, tmp_path / "out.geojson", flow=np.zeros(4))
    there, back, *_ = json.loads((tmp_path / "out.geojson").read_text())["features"]
    # The false origin of this zone is on the equator, at 15° east.
    assert there["geometry"]["coordinates"][0] == pytest.approx([15, 0], abs=1e-8)
    assert back["geometry"]["coordinates"] == there["geometry"]["coordinates"][::-1]
    nodes = {"nodes.csv": "node_id,x,y\n1,500000,0\n2,503000,0"}
    with pytest.raises(rl.InputError, match="GeoJSON holds degrees"):
        rl.write_links(read("from,to,time,capacity\n1,2,1,9", files=nodes), tmp_path / "x.geojson")


def test_an_aequilibrae_project(tmp_path):
    path, far = tmp_path / "project_database.sqlite", 10**10
    links = {"link_id": [1, 2, 3], "a_node": [1, far, 1], "b_node": [far, 3, 3]}
    links |= {"direction": [1, 1, 1], "distance": [3000, 4000, 5000], "speed_ab": [60, 60, np.nan]}
    links |= {"modes": ["cT", "cT", "c"], "link_type": ["primary", "primary", "residential"]}
    write(path, links, layer="links", driver="SQLite")
    with closing(sqlite3.connect(path)) as project, project:
        project.executescript(
            f"""create table modes (mode_name text, mode_id text);
            insert into modes values ('car', 'c'), ('trucks', 'T');
            create table turn_restrictions
                (from_node integer, via_node integer, to_node integer, penalty real, modes text);
            insert into turn_restrictions values (1, {far}, 3, 4, 'cT');"""
        )
    classes = [rl.UserClass("car"), rl.UserClass("truck")]
    found = rl.user_equilibrium(rl.load(tmp_path, demand={(1, 3): 1}, classes=classes))
    assert found.classes["car"].mean_cost == pytest.approx(10)
    assert found.classes["truck"].mean_cost == pytest.approx(3 + 4 + 4)


def test_bad_layers_are_refused(tmp_path):
    write(tmp_path / "two.gpkg", layer="a")
    write(tmp_path / "two.gpkg", layer="b")
    write(tmp_path / "bare.gpkg", {"name": ["x", "y", "z"], "kind": ["x", "y", "z"]})
    (tmp_path / "text.gpkg").write_text("<OGRVRTDataSource/>")
    (tmp_path / "cut.gpkg").write_bytes((tmp_path / "two.gpkg").read_bytes()[:200])
    causes = {"two": "each of the layers", "bare": "from_node", "text": "damaged", "cut": "GDAL"}
    for name, cause in causes.items():
        with pytest.raises(rl.InputError, match=cause):
            rl.load(tmp_path / f"{name}.gpkg", demand=TRIPS)
    assert rl.load(tmp_path / "two.gpkg#b", demand=TRIPS).network.links == 4
