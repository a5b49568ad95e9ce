import pytest

import routelearn as rl
from routelearn.errors import InputError

# A street 1 - 2 - 3 - 4 - 5, of which zone B holds 2 and 4.
STREET = "from,to,time,capacity,two_way\n1,2,1,inf,1\n2,3,10,inf,1\n3,4,10,inf,1\n4,5,2,inf,1\n"
NODES = "node_id,zone_id,x,y\n1,A,0,0\n2,B,1,0\n3,,2,0\n4,B,3,0\n5,C,4,0\n6,B,9,9\n"
TRIPS = "origin,destination,trips\nA,B,1\nB,C,1\nA,C,1\nB,B,7\n"


@pytest.mark.parametrize("through_zones", [None, True, False])
def test_trips_use_the_nearest_node_of_a_zone_and_none_jumps_across(read, through_zones):
    game = read(STREET, TRIPS, {"nodes.csv": NODES}, through_zones=through_zones)
    for each in (game, rl.load(game, through_zones=True)):
        assert each.total_cost(rl.user_equilibrium(each).flow) == 1 + 2 + 23
        assert each.demand.within_zones == 7
    assert game.network.link_ids[8:] == ("zone:B>2", "2>zone:B", "zone:B>4", "4>zone:B")
    assert game.network.coordinates[-1].tolist() == [2, 0]


def test_a_zone_with_two_centroids_is_refused(read):
    nodes = "node_id,zone_id,is_centroid\n1,A,1\n2,B,1\n3,,0\n4,B,1\n5,C,1\n"
    with pytest.raises(InputError, match="line 2: zone 'B' has the centroids '2', '4'"):
        read(STREET, TRIPS, {"nodes.csv": nodes})


def test_losing_most_trips_points_at_the_network(read):
    links = "from,to,time,capacity\n1,2,1,9\n"
    most, few = (f"from,to,trips\n1,2,10\n2,1,{lost}" for lost in (90, 1))
    advice = "90% of the trips have no route, which suggests"
    with pytest.raises(InputError, match=advice):
        read(links, most)
    assert advice in read(links, most, drop_unreachable=True).summary()
    assert "suggests" not in read(links, few, drop_unreachable=True).summary()
    with pytest.raises(InputError, match="100% of the trips") as refusal:
        read(links, "from,to,trips\n2,1,5", drop_unreachable=True)
    assert "--drop-unreachable" not in str(refusal.value)
