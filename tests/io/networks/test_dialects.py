"""Capacities, speeds and uses, as each tool that writes GMNS means them."""

import pytest

import routelearn as rl
from routelearn.errors import InputError

GMNS = "from_node_id,to_node_id,vdf_fftt,lanes,capacity"


@pytest.mark.parametrize(
    ("text", "per", "capacities"),
    [
        (f"{GMNS}\n1,2,1,3,1800", None, [5400]),
        (f"{GMNS}\n1,2,1,3,1800", "link", [1800]),
        (f"{GMNS}\n1,2,1,3,5400", "lane", [16200]),
        (f"{GMNS}\n1,2,1,1,9000\n1,2,1,2,9999", None, [9000, 19998]),
        (f"{GMNS},osm_way_id\n1,2,1,3,5400,7\n1,2,1,2,,8", None, [5400, 1800]),
        (f"{GMNS},osm_way_id,from_biway,VDF_cap1\n1,2,1,3,1800,7,1,1800", None, [5400]),
        (
            f"{GMNS},osm_way_id,facility_type\n1,2,1,1,1800,7,primary\n1,2,1,2,1800,8,primary",
            None,
            [1800, 3600],
        ),
        ("from,to,time,lanes,capacity\n1,2,1,3,1800", None, [1800]),
        ("from,to,time,lanes,capacity\n1,2,1,3,1800", "lane", [5400]),
    ],
)
def test_capacity_per_link_or_lane(read, text, per, capacities):
    assert read(text, capacity_per=per).costs.scale.tolist() == capacities


@pytest.mark.parametrize("text", [f"{GMNS}\n1,2,1,3,5400", f"{GMNS},osm_way_id\n1,2,1,4,1800,7"])
def test_an_implausible_capacity_is_refused(folder_of, cli, cli_json, text):
    folder = folder_of({"link.csv": text, "demand.csv": "o,d,trips\n1,2,5400"})
    assert "--capacity-per link" in cli("equilibrium", folder, status=2).stderr
    load = 5400 / (5400 if "5400" in text else 1800)
    result = cli_json("equilibrium", folder, "--capacity-per", "link")
    assert result["total_cost"] == pytest.approx(5400 * (1 + 0.15 * load**4))


def test_a_speed_that_was_converted_is_not_converted_again(read):
    header = "from_node_id,to_node_id,length,free_speed,free_speed_raw,toll\n"
    game = read(header + "1,2,1609.344,30,30 mph,yes\n1,2,1609.344,48.28032,30 mph,")
    assert game.costs.free == pytest.approx([2, 2])
    assert "not used: 'toll'" in game.summary()


def test_dtalite_s_own_lengths_and_speeds(read):
    header = "from_node_id,to_node_id,vdf_length_mi,vdf_free_speed_mph,allowed_use\n"
    game = read(header + "1,2,2,30,sov;hov2\n1,2,1,30,truck")
    assert (game.costs.free[0], game.network.blocked.tolist()) == (pytest.approx(4), [False, True])


@pytest.mark.parametrize(
    ("uses", "kind", "is_open"),
    [
        ("AUTO;bike", "", True),
        ("passenger car", "", True),
        ("tcw", "", True),
        ("", "primary", True),
        ("auto", "footway", True),
        ("", "light_rail", False),
        ("wb", "", False),
        ("cycle", "", False),
        ("hov2;bus", "", False),
        ("non-car", "", False),
        ("scooter", "", False),
    ],
)
def test_a_link_is_open_only_if_its_uses_say_so(read, uses, kind, is_open):
    game = read(f"{GMNS},allowed_uses,facility_type\n1,2,1,1,9,,\n1,2,1,1,9,{uses},{kind}")
    assert game.network.blocked.tolist() == [False, not is_open]
    assert ("nothing says" in game.summary()) == (uses in ("scooter", "non-car"))


def test_groups_that_hold_each_other_end(read):
    groups = {"use_group.csv": 'use_group,uses\nxx,"yy, walk"\nyy,xx\n'}
    with pytest.raises(InputError, match=r"no route.*Blocked"):
        read(f"{GMNS},allowed_uses\n1,2,1,1,9,xx", files=groups)


def test_asu_as_osm2gmns_wrote_it(data):
    game = rl.load(data / "gmns/ASU-osm2gmns", drop_unreachable=True)
    assert "mph on the 659 links" in game.summary()
    assert game.total_cost(rl.user_equilibrium(game).flow) == pytest.approx(53725, abs=1)


def test_in_san_francisco_b_is_the_power(data):
    costs = rl.load(data / "tables/San-Francisco").costs
    assert set(costs.power.ravel()) == {1.8}
    assert costs.weight.ravel() == pytest.approx(0.5 * costs.free)
