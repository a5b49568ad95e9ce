import networkx as nx
import numpy as np
import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.io.load import load


@pytest.fixture
def streets():
    """A graph with the attributes that OSMnx gives."""
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_node(2**33, x=8.54, y=47.37)
    graph.add_node(2, x=8.55, y=47.38)
    for tags in (
        {"highway": "primary", "maxspeed": "30 mph", "lanes": "4", "oneway": False},
        {"highway": ["tertiary", "residential"], "maxspeed": ["40", "60"], "lanes": ["2", "3"]},
        {"highway": "motorway_link", "maxspeed": "signals", "oneway": True},
        {"highway": "residential", "speed_kph": 20.0, "travel_time": 90.0, "oneway": True},
        {"highway": "footway", "oneway": False},
    ):
        graph.add_edge(2**33, 2, osmid=1, length=1000.0, **tags)
    return graph


def assert_is_streets(game):
    assert game.costs.free[:4] == pytest.approx([2 / 1.609344, 1.2, 1.2, 1.5])
    assert game.costs.scale[:4].tolist() == [2 * 1500, 2 * 600, 1500, 600]
    assert game.network.blocked.tolist() == [False, False, False, False, True]
    assert game.pair_ids() == [(2**33, 2)]
    assert (game.network.coordinates[0].tolist(), game.network.crs) == ([8.55, 47.38], "EPSG:4326")


def test_openstreetmap_tags_and_their_defaults(streets):
    game = load(streets, demand={(2**33, 2): 100})
    assert_is_streets(game)
    assert "Default speed (km/h) on 1 link: ramp 50." in game.notes
    assert "Default lanes on 2 links: ramp 1, residential 1." in game.notes


def test_one_way_streets_need_a_directed_graph(streets):
    with pytest.raises(InputError, match="lost their direction"):
        load(streets.to_undirected(), demand={(2**33, 2): 100})
    per_direction = nx.Graph([(1, 2, {"time": 1, "capacity_ab": 9, "capacity_ba": 5})])
    with pytest.raises(InputError, match="lost their direction"):
        load(per_direction, demand={(1, 2): 1})


def test_graphml_as_osmnx_saves_it(streets, tmp_path):
    for *_, tags in streets.edges(data=True):
        tags.update({name: str(value) for name, value in tags.items()})
    nx.write_graphml(streets, tmp_path / "streets.graphml")
    (tmp_path / "demand.csv").write_text(f"origin,destination,trips\n{2**33},2,100\n")
    assert_is_streets(load(tmp_path))
    (tmp_path / "streets.graphml").write_text("<graphml><graph>")
    with pytest.raises(InputError, match="damaged or is not GraphML"):
        load(tmp_path)


def test_plain_attributes_and_any_node_ids():
    graph = nx.grid_2d_graph(2, 2)
    nx.set_edge_attributes(graph, 10, "free_flow_time")
    nx.set_edge_attributes(graph, 1000, "capacity")
    nx.set_node_attributes(graph, {node: node for node in graph}, "pos")
    frame = pd.DataFrame({"origin": [(1, 1)], "destination": [(0, 0)], "trips": [5]})
    for demand in ({((1, 1), (0, 0)): 5}, frame):
        game = load(graph, demand=demand)
        assert game.pair_ids() == [((1, 1), (0, 0))]
    assert game.costs(np.full(8, 2000.0)).tolist() == [34] * 8
    assert game.network.coordinates.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([], "has no edges"),
        ([(1, 2)], "have no attributes"),
        ([(1, 2, {"weight": 3})], "has no column 'capacity'"),
        ([(1, 2, {"time": -1, "capacity": 9})], "edge 1 → 2: the free-flow time is -1"),
        ([(1, 2, {"highway": "primary"})], "edge 1 → 2: the link has no free_flow_time"),
    ],
)
def test_bad_input_names_place_and_cause(edges, message):
    with pytest.raises(InputError, match=message):
        load(nx.DiGraph(edges), demand={(1, 2): 1})
