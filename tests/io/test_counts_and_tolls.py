import re

import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.io.counts import read_counts
from routelearn.io.load import load
from routelearn.io.tolls import read_tolls

COUNTS = {"day": [0, 0, 3], "link_id": [1, 5, 1], "flow": [10.5, 0, 12]}


@pytest.fixture
def read(tmp_path):
    def read_text(reader, text, **options):
        (tmp_path / "table.csv").write_text(text)
        return reader(load("braess"), tmp_path / "table.csv", **options)

    return read_text


@pytest.mark.parametrize(
    ("first", "later"),
    [("7", "10"), ("07", "10.0"), ("2024-02-27", "2024-03-01"), ("20240227", "20240301")],
)
def test_days_count_from_the_first(read, first, later):
    text = f"day,link_id,flow\n{later},1,12\n{first},5,0\n{first},1,10.5\n{later},5,\n"
    assert read(read_counts, text).to_dict("list") == COUNTS


def test_counts_as_a_spreadsheet_saves_them(read):
    text = "Spring counts\n\nDate;From;To;Count\n2024-03-01;1;2;10,5\n2024-03-01;2;3;0\n;;;\n"
    assert read(read_counts, text + "2024-03-04;1;2;12\n").to_dict("list") == COUNTS


def test_counts_from_a_data_frame():
    frame = pd.DataFrame(COUNTS)
    frame["day"] = pd.Timestamp("2024-12-30") + pd.to_timedelta(frame.day, "D")
    assert read_counts(load("braess"), frame).to_dict("list") == COUNTS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,9,1", "line 3: the network has no link '9'"),
        ("1,1.0,7", "line 3: a duplicate of"),
        ("2,1,-4", "line 3: the count is -4"),
        ("2,1,#REF!", "line 3: the value in column 'flow' is '#REF!'"),
        ("1,2,5", "too few days"),
        ("2.5,1,1", "line 3: the day is '2.5'"),
        ("2024-01-02,1,1", "line 3: the day is '2024-01-02'"),
        ("01/02/2024,1,1", "line 3: the day is '01/02/2024'"),
        ("1" + "0" * 30 + ",1,1", "line 3: the day is '1000"),
    ],
)
def test_bad_counts_name_row_and_cause(read, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(read_counts, f"day,link_id,flow\n1,1,10\n{row}\n")


def test_tolls_by_id_by_ends_and_by_column(read):
    assert read(read_tolls, "Link ID;Toll\n5;0,5\n") == {5: 0.5}
    assert read(read_tolls, "from,to,optimal\n2,3,4\n", column="optimal") == {5: 4}
    frame = pd.DataFrame({"link_id": [2], "toll": [1.5]})
    assert read_tolls(load("braess"), frame) == {2: 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("link_id,toll\n9,1", "line 2: the network has no link '9'"),
        ("link_id,toll\n1,1\n1,2", "line 3: a duplicate of the toll on link '1'"),
        ("link_id,toll\n1,-1", "line 2: the toll is -1"),
        ("link_id,price\n1,1", "no header row with the columns link_id and toll"),
        ("link_id,from_node,to_node,toll\n1,2,3,1", "line 2: the ends are not those of link 1"),
        ("from_node,to_node,toll\n4,1,1", "line 2: 0 links lead from 4 to 1"),
    ],
)
def test_bad_tolls_name_row_and_cause(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(read_tolls, text)
