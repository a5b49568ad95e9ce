import csv
import json
import re

import numpy as np
import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.io.counts import read_counts, write_daily_flows
from routelearn.io.flows import read_flows
from routelearn.io.links import check_links_path, write_links
from routelearn.io.load import load
from routelearn.io.tolls import read_tolls

FLOW = np.array([1 / 3, 1e-300, 0, 12345.678901234567, 2])
AWKWARD_IDS = ["=1+1", "+41", "-a", "@b", -5, "'=c", 'a,"b"', "100%d", "7", "007", (1, 2), "é\nè"]


@pytest.fixture
def awkward():
    return RoutingGame.from_links(dict.fromkeys(AWKWARD_IDS, ("=A1", "@B", 1)), {("=A1", "@B"): 1})


def test_csv_keeps_order_and_precision(tmp_path):
    write_links(load("braess"), tmp_path / "out.CSV", flow=FLOW, cost=2 * FLOW)
    table = pd.read_csv(tmp_path / "out.CSV", converters={"flow": float})
    assert list(table) == ["link_id", "from_node", "to_node", "flow", "cost"]
    assert table.from_node.tolist() == [1, 1, 2, 3, 2]
    assert table.flow.tolist() == FLOW.tolist()


def test_flow_file_reads_back(tmp_path):
    game = load("braess")
    write_links(game, tmp_path / "flow.tntp", flow=FLOW)
    assert read_flows(game, tmp_path / "flow.tntp").tolist() == FLOW.tolist()
    assert (
        np.loadtxt(tmp_path / "flow.tntp", skiprows=1)[:, 3].tolist() == game.costs(FLOW).tolist()
    )


def test_table_of_flows_reads_back(awkward, tmp_path):
    flow = np.arange(len(AWKWARD_IDS)) / 3
    write_links(awkward, tmp_path / "flows.csv", cost=flow + 1, flow=flow)
    assert read_flows(awkward, tmp_path / "flows.csv").tolist() == flow.tolist()


def test_table_of_flows_names_the_columns_that_are_not_used(tmp_path, caplog):
    rows = "".join(f"{link},1,2\n" for link in range(1, 6))
    (tmp_path / "flows.csv").write_text(f"link_id,flow,flow_pm\n{rows}")
    assert read_flows(load("braess"), tmp_path / "flows.csv").tolist() == [1] * 5
    assert "flow_pm" in caplog.text


@pytest.mark.parametrize("name", ["flows.csv", "flow.tntp"])
@pytest.mark.parametrize(("between", "mark"), [(",", "."), (", ", "."), (";", ","), ("\t", ",")])
def test_flows_between_any_separators(tmp_path, name, between, mark):
    text = "From|To|Volume\n2|3|0.25\n1|2|1\n1|3|2.5\n2|4|3\n3|4|4\n"
    (tmp_path / name).write_text(text.replace(".", mark).replace("|", between))
    assert read_flows(load("braess"), tmp_path / name).tolist() == [1, 2.5, 3, 4, 0.25]


@pytest.mark.parametrize(
    ("last", "cause"), [("", "no flow for link 5"), ("4,7", "line 6: a duplicate of the flow")]
)
def test_table_of_flows_lists_each_link_once(tmp_path, last, cause):
    (tmp_path / "flows.csv").write_text(f"link_id,Kfz\n1,1\n2,2\n3,3\n4,4\n{last}")
    with pytest.raises(InputError, match=cause):
        read_flows(load("braess"), tmp_path / "flows.csv", columns={"flow": "Kfz"})


def test_geojson(town, tmp_path):
    edits = ("config.csv", "speed\nTown,mile,mph", "speed,crs\nTown,mile,mph,4326")
    game = load(town("gmns", edits, ("node.csv", "4,1.5,2", "4,,")))
    write_links(game, tmp_path / "out.geojson", flow=FLOW, weight=np.full(5, np.nan))
    written = json.loads((tmp_path / "out.geojson").read_text())
    capacity = game.costs.scale[0]
    assert written["features"][0] == {
        "type": "Feature",
        "properties": {"link_id": 1, "from_node": 1, "to_node": 2, "flow": 1 / 3, "weight": None}
        | {"capacity": capacity, "volume_over_capacity": pytest.approx(1 / 3 / capacity)},
        "geometry": {"type": "LineString", "coordinates": [[0, 0], [1.5, 0]]},
    }
    assert written["features"][2]["geometry"] is None


def test_geojson_fields_have_one_type(town, tmp_path):
    write_links(load(town("gmns", ("link.csv", "true", "false"))), tmp_path / "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["properties"]["link_id"] for feature in features[:2]] == ["1", "1:reverse"]


def test_a_blocked_link_does_not_look_free(town, tmp_path):
    game = load(town("plain", ("links.csv", "1,4,3", "1,4,inf")))
    write_links(game, tmp_path / "out.csv", cost=game.costs(np.zeros(5)))
    assert pd.read_csv(tmp_path / "out.csv").cost.tolist() == [1.5, 2.25, np.inf, 2.5, 4]


def test_text_stays_text_and_reads_back(awkward, tmp_path):
    tolls = np.arange(len(AWKWARD_IDS)) / 7
    write_links(awkward, tmp_path / "tolls.csv", toll=tolls, name=["=name"] * len(tolls))
    with write_daily_flows(awkward, tmp_path / "days.csv") as write:
        write(5, tolls)
        write(6, 2 * tolls)
    for name in ("tolls.csv", "days.csv"):
        with (tmp_path / name).open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]
    assert read_tolls(awkward, tmp_path / "tolls.csv") == dict(zip(AWKWARD_IDS, tolls, strict=True))
    counts = read_counts(awkward, tmp_path / "days.csv")
    assert counts.link_id.tolist() == 2 * AWKWARD_IDS
    assert counts.flow.tolist() == [*tolls, *(2 * tolls)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.xlsx", "ends in .csv, .gpkg, .geojson or .tntp"),
        ("out.geojson", "needs coordinates"),
        ("out.tntp", "whole numbers as node ids"),
        ("file/out.csv", "Cannot write"),
    ],
)
def test_bad_target_is_refused_beforehand(awkward, tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=re.escape(message)):
        check_links_path(awkward, tmp_path / name)


def test_checks_and_failures_leave_the_old_file(tmp_path):
    game, path = load("braess"), tmp_path / "out.csv"
    path.write_text("old")
    check_links_path(game, path)
    with pytest.raises(InputError, match="give one flow for each"):
        write_links(game, path, flow=[1, 2])

    def interrupted_run():
        with write_daily_flows(game, path) as write:
            write(0, FLOW)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted_run()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.parametrize("name", ["link.csv", "node.csv", "config.csv", "demand.csv"])
def test_input_files_are_never_overwritten(town, name):
    folder = town("gmns")
    game = load(folder, demand_scale=2)
    with pytest.raises(InputError, match="was read from"):
        write_links(game, folder / name, flow=FLOW)
    with pytest.raises(InputError, match="was read from"), write_daily_flows(game, folder / name):
        pass
