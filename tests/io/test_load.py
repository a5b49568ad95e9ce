import dataclasses
import inspect

import networkx as nx
import pytest

from routelearn.cli.network_options import NetworkOptions
from routelearn.errors import InputError
from routelearn.io.load import load


def test_examples_take_other_demand():
    assert load("braess", demand_scale=2).demand.total == 8000
    assert load("braess", demand={(1, 3): 7}).pair_ids() == [(1, 3)]
    with pytest.raises(InputError, match="has no lengths"):
        load("braess", distance_weight=1)


def test_a_results_folder_hides_no_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "braess").mkdir()
    (tmp_path / "braess" / "report.html").touch()
    assert load("braess").network.links == 5


def test_any_demand_goes_with_any_network(town, assert_is_town):
    assert_is_town(load(town("plain"), demand=town("tntp") / "town_trips.tntp"))
    assert_is_town(load(town("tntp") / "town_net.tntp", demand=town("matrix") / "demand.csv"))


def test_each_network_in_a_folder_finds_its_own_demand(town_files, folder_of, assert_is_town):
    other = {"other_net.tntp": "?", "other_trips.tntp": "?", "other_node.tntp": "?"}
    folder = folder_of(town_files["tntp"] | other)
    assert_is_town(load(folder / "town_net.tntp"))
    with pytest.raises(InputError, match=r"several networks: 'other_net\.tntp', 'town_net\.tntp'"):
        load(folder)


def test_demand_is_never_guessed(town):
    folder = town("plain")
    (folder / "trips.csv").touch()
    with pytest.raises(InputError, match=r"are 'demand\.csv', 'trips\.csv'.*--demand"):
        load(folder)
    for name in ("trips.csv", "demand.csv"):
        (folder / name).unlink()
    with pytest.raises(InputError, match=r"no trips or demand file.*--demand"):
        load(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"demand_scale": 0}, "demand scale is 0"),
        ({"toll_weight": -1}, "--toll-weight: the weight is -1"),
        ({"distance_weight": float("nan")}, "--distance-weight: the weight is nan"),
        ({"length_unit": "league"}, "'league' is not a known unit of length"),
        ({"matrix": "car"}, "within an OMX file"),
        ({"demand": "nowhere.csv"}, r"Cannot read nowhere\.csv"),
        ({"demand": "."}, "not a regular file"),
        ({"demand": [1, 2]}, "as a file or a DataFrame, not list"),
        ({"demand": {1: 2}}, r"give \(origin, destination\)"),
        ({"demand": {(1, 1): 2}}, "no trips between two different"),
    ],
)
def test_bad_options(town, options, message):
    with pytest.raises(InputError, match=message):
        load(town("tntp"), **options)


@pytest.mark.parametrize("name", ["nowhere", "", "x" * 5000, "a\0b"])
def test_unknown_name_lists_the_examples(name):
    with pytest.raises(InputError, match=r"does not exist.*braess"):
        load(name)


def test_wrong_kind_of_file(town, folder_of):
    with pytest.raises(InputError, match="holds no links"):
        load(town("tntp") / "town_trips.tntp")
    with pytest.raises(InputError, match="damaged or is no workbook"):
        load(folder_of({"links.xlsx": "PK"}) / "links.xlsx")
    with pytest.raises(InputError, match="holds no network"):
        load(folder_of({}))


def test_command_line_options_mirror_load(town):
    defaults = {name: p.default for name, p in inspect.signature(load).parameters.items()}
    for option in dataclasses.fields(NetworkOptions)[1:]:
        assert option.default == (defaults | {"no_turns": False})[option.name]
    assert NetworkOptions(str(town("gmns")), demand_scale=2).load().demand.total == 6141.5


def test_a_toll_weight_acts_on_a_game():
    tolled = load("braess").with_tolls({5: 8})
    assert [load(tolled, toll_weight=weight).tolls[4] for weight in (0, 0.5, None)] == [0, 4, 8]


NO_USE = {
    "length_unit": ("foot", "game tntp plain"),
    "speed_unit": ("mph", "game tntp plain osm"),
    "time_unit": ("hour", "game"),
    "capacity_per": ("link", "game tntp osm"),
    "nodes": ("nodes.csv", "game"),
    "matrix": ("car", "game tntp plain osm"),
    "lookup": ("taz", "game tntp plain osm"),
    "toll_weight": (2, "game plain osm"),
    "distance_weight": (0, "game"),
    "encoding": ("cp1252", "game osm"),
    "columns": ({"toll": "price"}, "game tntp plain osm"),
}


@pytest.mark.parametrize(
    ("option", "kind"), [(name, kind) for name in NO_USE for kind in NO_USE[name][1].split()]
)
def test_an_option_that_has_no_effect_is_refused(town, option, kind):
    streets = nx.DiGraph([(1, 2, {"highway": "primary", "length": 90})])
    network = {"game": "braess", "osm": streets}.get(kind) or town(kind)
    demand = {(1, 2): 1} if kind == "osm" else None
    with pytest.raises(InputError, match=f"--{option.replace('_', '-').removesuffix('s')}"):
        load(network, demand=demand, **{option: NO_USE[option][0]})


def test_nodes_go_with_any_network(town, folder_of, cli):
    nodes = folder_of({"n.csv": "id,x,y\n1,7,8\n2,0,0\n3,0,0\n4,0,0"}) / "n.csv"
    graph = nx.DiGraph([(1, 2, {"time": 1, "capacity": 9})])
    for network in (town("tntp"), town("plain"), graph):
        game = load(network, nodes=nodes, demand={(1, 2): 1})
        assert game.network.coordinates[0].tolist() == [7, 8]
    cli("equilibrium", town("plain"), "--nodes", nodes, "--flows", nodes.with_suffix(".geojson"))
    assert "[[7.0, 8.0], [0.0, 0.0]]" in nodes.with_suffix(".geojson").read_text()
