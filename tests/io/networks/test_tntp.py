import json
import re

import numpy as np
import pytest

from routelearn.errors import InputError
from routelearn.io.catalogue import recognise
from routelearn.io.flows import read_flows
from routelearn.io.load import load

NET, TRIPS = "town_net.tntp", "town_trips.tntp"


@pytest.mark.parametrize(
    ("name", "potential"),
    [
        ("SiouxFalls", 4231335.28710744),
        ("Anaheim", 1286032.171096),
        ("Barcelona", 1265654.92203176),
        ("Winnipeg", 827911.494629963),
        ("Chicago-Sketch", 17313018.7387477),
    ],
)
def test_published_flows_have_the_published_potential(data, name, potential):
    game = load(data / "tntp" / name)
    flow = read_flows(game, next((data / "tntp" / name).glob("*_flow.tntp")))
    assert game.potential(flow) == pytest.approx(potential, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "links", "trips", "closed", "placed", "unit"),
    [
        ("Anaheim", 914, 104694.4, 38, True, "minute"),
        ("Austin-sdb", 18710, 695013, 1117, False, "minute"),
        ("Berlin-Center", 28376, 168222.302, 865, True, "minute"),
        ("Berlin-Friedrichshain", 523, 11205.1, 23, True, "minute"),
        ("Braess-Example", 5, 6, 0, False, "minute"),
        ("Eastern-Massachusetts", 258, 65576.375431, 0, False, "hour"),
    ],
)
def test_public_networks(data, name, links, trips, closed, placed, unit):
    game = load(data / "tntp" / name)
    assert game.network.links == links
    assert game.demand.total + game.demand.within_zones == pytest.approx(trips)
    assert np.count_nonzero(~game.network.graph.through) == closed
    assert (game.network.coordinates is not None) == placed
    assert game.cost_unit == unit


def test_published_weights_follow_a_copy_and_yield_to_options(data, tmp_path):
    folder = data / "tntp" / "Chicago-Sketch"
    text = (folder / "ChicagoSketch_net.tntp").read_text().replace("49500", "40000")
    (tmp_path / "copy.tntp").write_text(text, newline="\r\n")
    trips = {(1, 2): 1}
    copy = load(tmp_path / "copy.tntp", demand=trips)
    assert copy.costs.free[0] == pytest.approx(0.04 * 0.86267)
    assert "Chicago-Sketch" in copy.summary()
    assert load(folder, demand=trips, distance_weight=0).costs.free[0] == 0


def test_weights_in_tags_and_tolls_outside_total_cost(town):
    tags = "<TOLL FACTOR> 0.1\n<DISTANCE FACTOR> 2\n<END"
    folder = town("tntp", (NET, "<END", tags), (NET, "60\t0", "60\t50"))
    game = load(folder)
    assert (game.travel_costs.free[0], game.tolls[0]) == (1.5 + 2 * 1.5, 5)
    untolled = load(folder, toll_weight=0)
    assert untolled.tolls[0] == 0
    assert "tolls on 1 link are not counted" in untolled.summary()


@pytest.mark.parametrize(
    "edit",
    [
        (NET, "<FIRST THRU NODE> 1\n", "<SOMETHING NEW>\t\tx\t\n"),
        (NET, "<END OF METADATA>", "<END OF METADATA> by the city\nTail Head Capacity"),
        (NET, "1\t;\n", "1;\n"),
        (NET, "1\t;\n", "1\n~ a comment\n"),
        (NET, "4\t60\t0\t1", "4\t\t0\t1"),
        (NET, "60\t0\t1\t;", "60\t0\t\t;"),
        (NET, "<NUMBER OF NODES> 4", "<NUMBER OF NODES> 1000000000000000"),
        (TRIPS, "Origin 3", "~ Origin 2\nOrigin 2\n\nOrigin\t3"),
        (NET, "1200", "1,200"),
        (NET, "~ init_node", "~\xa0init_node"),
        (TRIPS, "1250;", "1250"),
        (TRIPS, "3070.75", "3071"),
        (TRIPS, "3070.75", "3.07e+003"),
        (TRIPS, "3070.75", "3070.77"),
    ],
)
def test_quirks_change_nothing(town, assert_is_town, edit):
    assert_is_town(load(town("tntp", edit)))


def test_named_fields_may_come_in_another_order(town):
    game = load(town("tntp", (NET, "capacity length", "length capacity")))
    assert game.costs.scale.tolist() == [1.5, 2.25, 3, 2.5, 4]


@pytest.mark.parametrize("closed", ["0\t1.5\t1.5", "0\t1.5\t0", "1200\t1.5\tinf"])
def test_no_capacity_or_infinite_time_blocks_a_link(town, closed):
    folder = town("tntp", (NET, "1200\t1.5\t1.5", closed))
    with pytest.raises(InputError, match=r"line 6: no route leads from 1 to 2.*Blocked"):
        load(folder)
    game = load(folder, drop_unreachable=True)
    assert game.network.blocked.tolist() == [True, False, False, False, False]
    assert game.demand.unreachable == 1270.25


def test_constant_cost_needs_no_capacity(town):
    game = load(town("tntp", (NET, "1200\t1.5\t1.5\t0.15\t4", "0\t1.5\t1.5\t0\t0")))
    cost, slope = game.costs.with_slope(np.full(5, 10.0))
    assert (cost[0], slope[0], game.network.blocked.any()) == (1.5, 0, False)


def test_first_through_node_closes_zones_unless_overruled(town):
    folder = town("tntp", (NET, "NODE> 1", "NODE> 4"), (TRIPS, "  2 : 20.25", "  1 : 20.25"))
    assert load(folder).network.graph.through.tolist() == [False, False, False, True]
    assert load(folder, through_zones=True).network.graph.through.all()


def test_huge_ids_are_kept(folder_of):
    links = "7 900 1 0 0 0 0 0 0 1\n900 10000000000 9 1 1 0.15 4 0 0 1\n"
    files = {
        "net.txt": f"<NUMBER OF NODES> 3\n<END OF METADATA>\n{links}",
        "trips.txt": "<NUMBER OF ZONES> 2\n<END OF METADATA>\nOrigin 7\n10000000000 : 5;",
    }
    assert load(folder_of(files)).pair_ids() == [(7, 10_000_000_000)]


def test_a_rewritten_demand_file_is_read_again(town):
    folder = town("tntp")
    assert load(folder).demand.total == 3070.75
    (folder / TRIPS).write_text("<END OF METADATA>\nOrigin 1\n2 : 7;")
    assert load(folder).demand.total == 7


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((NET, "1200", "-1200"), "net.tntp, line 8: the capacity is -1200"),
        ((NET, "1500", "nan"), "net.tntp, line 9: the value in column 'capacity' is 'nan'"),
        ((NET, "0.5", "-0.5"), "line 10: the factor B (costs may not fall with flow)"),
        (
            (NET, "1200\t1.5\t1.5", "1200\t1.5\t"),
            "line 8: the value in column 'free_flow_time' is empty",
        ),
        ((NET, "\t2\t3\t", "\t2\tx\t"), "line 9: the term node is 'x'"),
        ((NET, "\t2\t3\t", "\t2\t33\t"), "line 9: with node 33 the file has 5 nodes"),
        ((NET, "4\t4\t0.15\t4\t60\t0\t1\t;\n", "4\t4\t0.15\t4"), "line 12: there are 7 values"),
        ((NET, "LINKS> 5", "LINKS> 999999999999"), "links are more than the limit"),
        ((TRIPS, "1250", "-1250"), "trips.tntp, line 6: the number of trips is -1250"),
        ((TRIPS, "2 : 20.25", "9 : 20.25"), "trips.tntp, line 8: with zone 9"),
        ((TRIPS, "2 : 20.25;", "2 :"), "line 8: expected 'destination : trips;' but found '2 :'"),
        ((TRIPS, "Origin 1\n", ""), "line 5: these trips have no 'Origin' line"),
        ((TRIPS, "1250", "1350"), "has 3,170.75 trips, but <TOTAL OD FLOW> says 3,070.75"),
        (("town_node.tntp", "3.5\t0", "3.5"), "node.tntp, line 4: expected node, X, Y"),
    ],
)
def test_bad_input_names_place_and_cause(town, edit, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(town("tntp", edit))


@pytest.mark.parametrize("name", ["SiouxFalls_net.tntp", "SiouxFalls_trips.tntp"])
def test_a_real_file_cut_at_any_line_end_is_caught(data, folder_of, name):
    folder = folder_of({p.name: p.read_bytes() for p in (data / "tntp/SiouxFalls").iterdir()})
    lines = (folder / name).read_text().rstrip().splitlines(keepends=True)
    for kept in range(len(lines)):
        (folder / name).write_text("".join(lines[:kept]))
        with pytest.raises(InputError, match=name):
            load(folder)


def test_coordinates_from_geojson(town_files, folder_of):
    point = {"type": "Point", "coordinates": [8.5, 47.4]}
    points = {"features": [{"type": "Feature", "properties": {"ID": 2}, "geometry": point}]}
    files = {name: town_files["tntp"][name] for name in (NET, TRIPS)}
    network = load(folder_of(files | {"Town_Nodes.geojson": json.dumps(points)})).network
    assert (network.coordinates[1].tolist(), network.crs) == ([8.5, 47.4], "EPSG:4326")
    with pytest.raises(InputError, match="is not a GeoJSON collection of points"):
        load(folder_of(files | {"town_nodes.geojson": "[]"}))


def test_node_file_with_commas(town_files, folder_of):
    nodes = "Node,X,Y\n1,0,0\n2,1.5,0\n3,3,0\n4,1.5,-2\n"
    network = load(folder_of(town_files["tntp"] | {"town_node.tntp": nodes})).network
    assert network.coordinates[network.node_ids.index(4)].tolist() == [1.5, -2]


def test_flow_file_must_match_the_network(town, tmp_path):
    game, path = load(town("tntp")), tmp_path / "flow.tntp"
    path.write_text("From To Volume Cost\n3 1 5 0\n1 2 1 0\n2 3 2 0\n1 4 3 0\n4 3 4 0\n")
    assert read_flows(game, path).tolist() == [1, 2, 3, 4, 5]
    path.write_text("From To Volume Cost\n1 2 1 0\n")
    with pytest.raises(InputError, match="no flow for link 2"):
        read_flows(game, path)
    path.write_text("1 2 1 0\n2 1 1 0\n")
    with pytest.raises(InputError, match="line 2: town has no link from 2 to 1"):
        read_flows(game, path)


@pytest.mark.parametrize("ending", ["tntp", "txt"])
@pytest.mark.parametrize("heading", ["~ init_node", "init_node", None])
def test_files_without_tags(town_files, folder_of, assert_is_town, ending, heading):
    net, trips = (town_files["tntp"][name].partition("\n\n")[2] for name in (NET, TRIPS))
    net = net.replace("~ init_node", heading) if heading else net.partition("\n")[2]
    game = load(folder_of({f"net.{ending}": net, f"trips.{ending}": trips}))
    assert_is_town(game)
    assert "has no tags" in game.summary()


def test_fields_in_another_order_and_under_other_names(folder_of):
    folder = folder_of({"a.tntp": "From\tTo\tLength\tCap\tZeit\tB\tPower\n1\t2\t3\t900\t5\t1\t2\n"})
    with pytest.raises(InputError, match=r"not in TNTP's order.*--column free_flow_time=NAME"):
        load(folder, demand={(1, 2): 1})
    costs = load(folder, demand={(1, 2): 1}, columns={"free_flow_time": "Zeit"}).costs
    assert (costs.free[0], costs.scale[0]) == (5, 900)


def test_unused_tags_are_listed(town):
    game = load(town("tntp", (NET, "<END", "<TOL FACTOR> 2\n<END")))
    assert "Tags of the links not used: '<TOL FACTOR>'." in game.notes


def test_the_published_weights_of_chicago_regional(data):
    folder, trips = data / "tntp/Chicago-Regional", {(1, 2): 1}
    published = load(folder, demand=trips, toll_weight=0.1, distance_weight=0.25)
    assert load(folder, demand=trips).fingerprint == published.fingerprint


def test_philadelphia_is_known_by_its_outline():
    tails, heads, ones = [13_389] * 40_003, [3834] * 40_003, np.ones(40_003)
    assert recognise(tails, heads, 0.18 * ones, 0.32 * ones).toll_weight == 0.055
    assert recognise(tails, heads, ones, ones).toll_weight == 0
