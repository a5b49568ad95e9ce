import io

import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.io.load import load


def links_of(game):
    network = game.network
    return [
        (network.link_ids[n], *network.ends(n), game.costs.free[n], game.costs.scale[n])
        for n in range(network.links)
    ]


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        ("capacity_ab,capacity_ba,travel_time_ab,travel_time_ba", None),
        ("AB_Capacity,BA_Capacity,AB_Time,BA_Time", None),
        ("cap_ab,cap_ba,tt_ab,tt_ba", {"free_flow_time": "tt"}),
        ("cap_ab,cap_ba,tt_ab,tt_ba", {"free_flow_time": "tt_ab"}),
    ],
)
def test_each_direction_has_its_own_values(read, names, columns):
    text = f"link_id,a_node,b_node,direction,{names}\n7,1,2,0,900,600,1,2\n8,3,2,-1,,500,,3\n"
    expected = [(7, 1, 2, 1, 900), ("7:reverse", 2, 1, 2, 600), (8, 2, 3, 3, 500)]
    frame = pd.read_csv(io.StringIO(text))
    for game in (read(text, columns=columns), load(frame, demand={(1, 2): 1}, columns=columns)):
        assert links_of(game) == expected
        assert "not used" not in game.summary()


def test_points_of_the_compass_are_no_direction_codes(read):
    game = read("from,to,time,capacity,direction\n1,2,1,9,NB\n2,1,1,9,SB")
    assert (game.network.links, "not used: 'direction'" in game.summary()) == (2, True)


@pytest.mark.parametrize(
    ("columns", "rows", "message", "remedy", "links"),
    [
        ("direction", "1,2,1,9,90", "direction is '90'", {"direction": ""}, 1),
        ("directed,direction", "1,2,1,9,yes,0", "disagree", {"directed": ""}, 2),
        ("dir_flag", "1,2,1,9,0", "dir_flag is 0", {"direction": "dir_flag"}, 2),
        ("link_id", "1,2,1,9,5\n1,3,1,9,5", "duplicate of the link id", {"link_id": ""}, 2),
        ("link_id", "1,2,1,9,5\n2,1,1,9,5\n2,1,1,9,5", "line 4: a dupl", {"link_id": ""}, 3),
        ("two_way", "1,2,1,9,yes\n2,1,1,9,yes", "has a twin", {"two_way": ""}, 2),
    ],
)
def test_a_doubtful_direction_is_refused_with_its_remedy(
    read, columns, rows, message, remedy, links
):
    text = f"from,to,time,capacity,{columns}\n{rows}"
    ((ours, theirs),) = remedy.items()
    with pytest.raises(InputError, match=f"{message}.*--column {ours}={theirs}"):
        read(text)
    assert read(text, columns=remedy).network.links == links
