import re

import numpy as np
import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.io.load import load

LINK, NODE, CONFIG, DEMAND = "link.csv", "node.csv", "config.csv", "demand.csv"


def street(folder_of, length, config=None):
    """Thirty links of 500 m due north, driven at a speed of 30."""
    files = {
        LINK: "link_id,from_node_id,to_node_id,length,free_speed,capacity,lanes\n"
        + "".join(f"{n},{n},{n + 1},{length},30,900,1\n" for n in range(30)),
        NODE: "node_id,x_coord,y_coord\n"
        + "".join(f"{n},8.54,{47.3 + n * 500 / 111195}\n" for n in range(31)),
        DEMAND: "o_zone_id,d_zone_id,volume\n0,30,1\n",
    }
    return folder_of(files | ({CONFIG: f"long_length,speed\n{config}\n"} if config else {}))


def test_summary_states_units(town):
    summary = load(town("gmns")).summary()
    assert "Unit of length: mile (as the network states). Unit of speed: mph." in summary
    assert "Capacity is per lane" in summary


def test_units_from_config_and_options(town):
    folder = town("gmns", (CONFIG, "mile,mph", "km,mph"))
    assert load(folder).costs.free[0] == pytest.approx(1.5 / 1.609344)
    assert load(folder, speed_unit="kph").costs.free[0] == pytest.approx(1.5)
    in_seconds = load(folder, length_unit="miles", time_unit="s")
    assert (in_seconds.costs.free[0], in_seconds.cost_unit) == (pytest.approx(90), "second")


@pytest.mark.parametrize(
    ("length", "unit", "minutes"),
    [(500, "metre", 1), (0.5, "kilometre", 1), (1640.42, "foot", 1 / 1.609344)],
)
def test_unstated_unit_is_measured_from_the_coordinates(folder_of, length, unit, minutes):
    game = load(street(folder_of, length))
    assert f"{unit} (which fits the coordinates)" in game.summary()
    assert game.costs.free[0] == pytest.approx(minutes, rel=1e-6)


@pytest.mark.parametrize(
    ("length", "config", "unit"),
    [(500, "km,kph", "metre"), (0.5, "mile,mph", "kilometre"), (1640, "meter,kph", "foot")],
)
def test_plainly_wrong_unit_is_refused(folder_of, length, config, unit):
    with pytest.raises(InputError, match=f"coordinates.*--length-unit {unit}"):
        load(street(folder_of, length, config))


def test_long_links_without_unit_or_coordinates_are_refused(folder_of):
    folder = street(folder_of, 500)
    (folder / NODE).unlink()
    with pytest.raises(InputError, match=r"no unit is stated.*--length-unit"):
        load(folder)


def test_lima(data):
    with pytest.raises(InputError, match=r"is the mile.*coordinates.*--length-unit foot"):
        load(data / "gmns/Lima")
    game = load(data / "gmns/Lima", length_unit="foot")
    assert (game.network.links, game.network.link_ids[0]) == (6095, "1 100002")
    assert game.costs.free[0] == pytest.approx(277 / 5280 / 25 * 60)
    assert (473, 23) in game.pair_ids()
    assert game.demand.total + game.demand.within_zones == 32041
    assert game.network.crs == "EPSG:3735"


def test_undirected_link_runs_both_ways(town):
    game = load(town("gmns", (LINK, "2,2,3,true", "2,2,3,FALSE")))
    assert game.network.link_ids == (1, 2, "2:reverse", 3, 4, 5)
    assert (game.network.ends(2), game.costs.scale[2]) == ((3, 2), 1500)


def test_dir_flag_is_geometry_unless_it_is_in_doubt(folder_of):
    header = "link_id,from_node_id,to_node_id,dir_flag,vdf_fftt,capacity\n"
    demand = {(1, 2): 1}
    assert load(folder_of({LINK: f"{header}1,1,2,-1,1,9"}), demand=demand).network.ends(0) == (1, 2)
    with pytest.raises(InputError, match=r"line 2: dir_flag is 0.*'directed'"):
        load(folder_of({LINK: f"{header}1,1,2,0,1,9"}), demand=demand)


def test_optional_fields_take_stated_defaults(folder_of):
    links = (
        "link_id,from_node_id,to_node_id,length,free_speed,lanes,capacity,facility_type,"
        "allowed_uses,toll\n"
        'a,1,2,11,,NaN,,freeway,"auto,bus",NaN\nb,1,2,1,,,,,"walk, bike",\nc,1,2,1,9,0,900,,,2\n'
    )
    game = load(folder_of({LINK: links}), demand={(1, 2): 1}, length_unit="km")
    assert (game.costs.free[0], game.costs.scale[0]) == (pytest.approx(6), 4000)
    assert game.network.blocked.tolist() == [False, True, True]
    for note in ("(km/h) on 1 link: motorway 110", "lane on 1 link: motorway 2000", "not counted"):
        assert note in game.summary()


def test_centroids_carry_no_through_traffic(town):
    only_some_have_zones = town("gmns", (NODE, "2,14", "2,"), (DEMAND, "13,12", "13,11"))
    assert load(only_some_have_zones).network.graph.through.tolist() == [0, 0, 0, 1]
    nodes = pd.DataFrame(
        {
            "node_id": [1, 2, 3, 4],
            "zone_id": [7, 8, 8, 7],
            "node_type": ["", "", "Centroid", "centroid"],
        }
    )
    game = load(town("gmns"), nodes=nodes, demand={(7, 8): 5})
    assert game.pair_ids() == [(4, 3)]
    assert game.network.graph.through.tolist() == [1, 1, 0, 0]


def test_zone_ids_are_not_mistaken_for_node_ids(town):
    swapped = [(NODE, ",11", ",2"), (NODE, ",12", ",1")]
    assert load(town("gmns", *swapped), demand={(1, 2): 5}).pair_ids() == [(2, 1)]
    by_node = pd.DataFrame({"o_node_id": [1], "d_node_id": [2], "volume": [5]})
    assert load(town("gmns", *swapped), demand=by_node).pair_ids() == [(1, 2)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((DEMAND, "13,12", "13,4"), "demand.csv, line 4: zone '4' is the zone_id of no node"),
        ((NODE, "4,1.5,2,14\n", ""), "link.csv, line 4: node '4' is not in"),
        ((NODE, "4,1.5", "3,1.5"), "node.csv, line 5: a duplicate of the node '3'"),
        ((LINK, "5,3,1", "4,3,1"), "link.csv, line 6: a duplicate of the link id '4'"),
        ((LINK, "true", "maybe"), "line 2: directed is 'maybe'"),
        ((LINK, "60,2,600", "-60,2,600"), "line 2: the speed is -60"),
        ((LINK, "60,2,600", "60,-2,-600"), "line 2: the number of lanes is -2"),
        ((LINK, "600", "many"), "line 2: the value in column 'capacity' is 'many'"),
        ((CONFIG, "mile", "furlong"), "config.csv, line 2: 'furlong' is not a known unit"),
    ],
)
def test_bad_input_names_place_and_cause(town, edit, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(town("gmns", edit))


def test_anaheim_has_the_zones_of_its_tntp_twin(data):
    gmns, tntp = load(data / "gmns/Anaheim-gmnsplus"), load(data / "tntp/Anaheim")
    assert np.array_equal(gmns.network.graph.through, tntp.network.graph.through)
    assert gmns.network.crs == "EPSG:4326"


def test_the_summary_names_tables_that_are_not_read(town):
    folder = town("gmns")
    assert "Not read" not in load(folder).summary()
    (folder / "Segment.csv").write_text("segment_id,link_id\n1,2\n")
    assert "Not read: 'Segment.csv'." in load(folder).summary()
