import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.io.load import load

LINKS = "from,to,time,capacity\n1,2,1,9\n2,1,1,9\n"


@pytest.mark.parametrize(
    ("corner", "pair"),
    [
        ("", (1, 2)),
        ("O\\D", (1, 2)),
        ("origin", (1, 2)),
        ("D/O", (2, 1)),
        ("Destinations \\ Origins", (2, 1)),
        ("To → / From ↓", (1, 2)),
    ],
)
def test_the_corner_says_which_way_trips_go(read, corner, pair):
    assert read(LINKS, f"{corner},1,2\n1,0,5\n2,0,0").pair_ids() == [pair]


def test_a_corner_that_may_label_either_side_is_refused(read):
    matrix = "destination,1,2\n1,0,5\n2,0,0"
    with pytest.raises(InputError, match="--column origin=destination"):
        read(LINKS, matrix)
    assert read(LINKS, matrix, columns={"origin": "destination"}).pair_ids() == [(1, 2)]
    assert read(LINKS, matrix, columns={"destination": "destination"}).pair_ids() == [(2, 1)]


def test_a_frame_s_axes_say_which_way_trips_go(folder_of):
    long = pd.DataFrame({"origin": [1], "destination": [2], "trips": [5]})
    wide = long.pivot(index="destination", columns="origin", values="trips")
    assert load(folder_of({"links.csv": LINKS}), demand=wide).pair_ids() == [(1, 2)]


def test_names_remarks_and_totals_beside_a_matrix(read):
    game = read(LINKS, "zone,1,Name,2,Remarks,Sum\n1,-,West,5,2019,5\n2,3,East,-,guessed,3\n")
    assert game.demand.volume.tolist() == [5, 3]
    assert "not used: 'Name', 'Remarks', 'Sum'" in game.summary()


def test_a_misspelt_zone_is_no_remark(read):
    with pytest.raises(InputError, match="zone '2x' is not an end"):
        read(LINKS, ",1,2x\n1,0,5\n2,3,0")
