"""Tables of changes, as people save them."""

import pytest

import routelearn as rl
from routelearn import Change

HEADER = "link_id,change,value,first_day,last_day\n"
CHANGES = [
    Change("close", "north-bridge", None, 30, 89),
    Change("capacity", "lane", 1.5),
    Change("demand", None, 0.9, 40),
]


@pytest.fixture
def read(river_town, tmp_path):
    def read_text(text, **options):
        (tmp_path / "changes.csv").write_text(text, encoding="utf-8")
        return rl.read_changes(river_town, tmp_path / "changes.csv", **options)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "north-bridge,close,,30,89\nlane,capacity,1.5,,\n,demand,0.9,40,\n",
        "Roadworks\n\nLink ID;Change;Value;First day;Last day\r\n"
        "North-Bridge;Closed;;30;89\r\nlane; CAPACITY ;1,5;;\r\n\r\n;demand;0,9;40;\r\n",
        "from,to,type,factor,start_day,end_day\n"
        "North,East,close,,30.0,89.0\nNorth,South,capacity,1.5,,\n,,demand,0.9,40,\n",
    ],
)
def test_every_spelling_gives_the_same_changes(read, text):
    assert read(text) == CHANGES


def test_columns_that_no_row_needs_may_be_left_out(read):
    assert read("link_id,change\nlane,close\n") == [Change("close", "lane")]
    assert read("change,value\ndemand,2\n") == [Change("demand", value=2)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (",demand,2,,\nferry,close,,,", "line 3: the network has no link 'ferry'"),
        ("lane,close,,9,5", "line 2: the last day, 5, is before the first, 9"),
        ("lane,toll,1,,\nlane,toll,2,,", r"line 3 contradicts .* in .*line 2"),
        ("lane,capacity,wide,,", "line 2"),
        ("lane,close,,2024-03-01,", "line 2"),
        (",close,,,", "line 2: the change 'close' needs one link"),
    ],
)
def test_a_bad_row_is_named(read, rows, message):
    with pytest.raises(rl.InputError, match=message):
        read(HEADER + rows + "\n")


def test_days_under_an_unknown_name_do_not_become_a_change_for_good(read):
    text = "link_id,change,begins,until\nlane,close,3,9\n"
    with pytest.raises(rl.InputError, match="--column first_day=NAME"):
        read(text)
    columns = {"first_day": "begins", "last_day": "until"}
    assert read(text, columns=columns) == [Change("close", "lane", None, 3, 9)]
