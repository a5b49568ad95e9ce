import networkx as nx
import pandas as pd
import pytest

from routelearn.io.load import load

ROAD = {"highway": "primary", "length": 1000.0}


def street(**tags):
    """An open road, and a second one with these tags."""
    tags = {name.replace("__", ":"): value for name, value in tags.items()}
    return load(nx.MultiDiGraph([(1, 2, ROAD), (1, 2, ROAD | tags)]), demand={(1, 2): 1})


# The highway values in the filter "drive" of OSMnx 2.1.
DROPPED = """abandoned bridleway bus_guideway construction corridor cycleway elevator escalator
    footway no path pedestrian planned platform proposed raceway razed rest_area service services
    steps track"""


@pytest.mark.parametrize(
    "tags",
    [
        *({"highway": kind} for kind in DROPPED.split()),
        {"highway": ["residential", "steps"]},
        {"highway": None, "railway": "tram"},
        {"area": "yes"},
        {"service": "driveway"},
        {"vehicle": "no"},
        {"access": "['yes', 'private']"},
        {"access": "yes", "motor_vehicle": "agricultural"},
    ],
)
def test_closed_ways(tags):
    assert street(**tags).network.blocked.tolist() == [False, True]


@pytest.mark.parametrize(
    "tags", [{"access": "destination"}, {"access": "no", "motorcar": "yes"}, {"railway": "tram"}]
)
def test_open_ways(tags):
    assert not street(**tags).network.blocked.any()


@pytest.mark.parametrize(
    ("tags", "lanes"),
    [
        ({"lanes": "4", "lanes__backward": "1", "reversed": False}, 3),
        ({"lanes": "4", "lanes__backward": "1", "reversed": True}, 1),
        ({"lanes__forward": "3", "lanes__backward": "2", "reversed": [False, True]}, 2),
        ({"lanes": "5", "lanes__both_ways": "1"}, 2),
        ({"lanes": "1"}, 1),
    ],
)
def test_lanes_of_a_two_way_street(tags, lanes):
    assert street(oneway=False, **tags).costs.scale[1] == 1500 * lanes


@pytest.mark.parametrize(
    ("tags", "km_per_hour"),
    [
        ({"maxspeed": "DE:zone30"}, 30),
        ({"maxspeed": "GB:zone20"}, 20 * 1.609344),
        ({"maxspeed": "10 knots"}, 18.52),
        ({"maxspeed": "none"}, 60),
        ({"maxspeed": "70", "maxspeed__backward": "40", "reversed": True, "oneway": False}, 40),
    ],
)
def test_speed_limits(tags, km_per_hour):
    assert street(**tags).costs.free[1] == pytest.approx(60 / km_per_hour)


def test_unused_tags_are_listed():
    assert "not used: 'surface', 'toll'" in street(surface="gravel", toll="yes").summary()


def test_the_table_of_edges_is_the_same_game_as_the_graph():
    both = {"oneway": False, "lanes": "3", "lanes:forward": "2", "maxspeed": ["30", "50"]} | ROAD
    edges = [(1, 2, both | {"reversed": False}), (2, 1, both | {"reversed": True})]
    table = pd.DataFrame([{"u": u, "v": v, "key": 0} | tags for u, v, tags in edges])
    streets_only = table.iloc[:1].drop(columns="reversed")
    graph = load(nx.MultiDiGraph(edges), demand={(1, 2): 1})
    assert (
        load(table.set_index(["u", "v", "key"]), demand={(1, 2): 1}).fingerprint
        == graph.fingerprint
    )
    assert load(streets_only, demand={(1, 2): 1}).costs.scale.tolist() == [3000, 1500]
    assert graph.costs.scale.tolist() == [3000, 1500]


def test_a_street_may_name_its_delay_function():
    game = street(delay_function="conical", conical_alpha=6, capacity=1500)
    # At capacity BPR adds 15%, and the conical function doubles the time, with a slope of α.
    cost, slope = game.costs.with_slope([1500, 1500])
    assert cost == pytest.approx([1.15, 2])
    assert slope[1] == pytest.approx(6 / 1500)
    assert "not used: 'vdf'" in street(vdf=3).summary()
