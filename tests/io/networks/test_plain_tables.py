import re

import numpy as np
import pandas as pd
import pytest

from routelearn.errors import InputError
from routelearn.game.limits import LIMITS
from routelearn.io.load import load

LINKS, DEMAND = "links.csv", "demand.csv"


def from_text(folder_of, links, demand="from,to,trips\nA,B,10\n", **options):
    return load(folder_of({LINKS: links, DEMAND: demand}), **options)


def test_data_frames(town, assert_is_town):
    folder = town("plain")
    links, long = pd.read_csv(folder / LINKS), pd.read_csv(folder / DEMAND)
    wide = long.pivot(index="origin", columns="destination", values="trips")
    indexed = long.set_index(["origin", "destination"])
    unnamed = wide.rename_axis(index=None, columns=None)
    for demand in (long, long.astype(float), indexed, wide, unnamed, wide.reset_index()):
        assert_is_town(load(links, demand=demand))
    assert_is_town(load(links, demand=indexed.trips.to_dict()))


def test_data_frame_faults_name_the_row(town):
    links = pd.read_csv(town("plain") / LINKS)
    with pytest.raises(InputError, match="row numbers as its index"):
        load(links, demand=pd.DataFrame(np.tril(np.ones((3, 3)), -1), columns=[1, 2, 3]))
    with pytest.raises(InputError, match="holds no trips"):
        load(links)
    links.loc[3, "capacity"] = np.nan
    with pytest.raises(InputError, match="row 3: the value in column 'capacity' is empty"):
        load(links, demand={(1, 2): 1})


def test_affine_costs_and_tolls(folder_of):
    game = from_text(folder_of, "from,to,constant,slope,toll\nA,B,0,1,0.5\nA,B,1,0,\n")
    assert game.costs(np.array([0.5, 0.5])).tolist() == [1, 1]
    assert game.cost_unit == "cost unit"


def test_defaults_and_unused_columns_are_stated(folder_of):
    game = from_text(folder_of, "From Node,To Node,Time,Capacity,powr\nA,B,10,1000,2\n")
    assert game.costs(np.array([2000.0])).tolist() == [34]
    for note in ("B is 0.15 by default", "power is 4 by default", "not used: 'powr'", "in minutes"):
        assert note in game.summary()


@pytest.mark.parametrize(
    ("header", "row", "cost", "unit"),
    [
        ("length (m),speed [km/h]", "500,30", 1, "minute"),
        ("length_mi,speed_mph", "2,60", 2, "minute"),
        ("length,speed", "2,60", 2, "minute"),
        ("time (h),name", "0.5,x", 0.5, "hour"),
    ],
)
def test_units_in_the_header(folder_of, header, row, cost, unit):
    game = from_text(folder_of, f"from,to,capacity,{header}\nA,B,inf,{row}\n")
    assert (game.costs(np.array([9e9]))[0], game.cost_unit) == (pytest.approx(cost), unit)


def test_two_way_rows_and_lanes(folder_of):
    links = "id,from,to,time,capacity per lane,lanes,two-way\nm,A,B,1,900,2,yes\nn,B,C,1,700,1,\n"
    game = from_text(folder_of, links)
    assert game.network.link_ids == ("m", "m:reverse", "n")
    assert game.network.ends(1) == ("B", "A")
    assert game.costs.scale.tolist() == [1800, 1800, 700]


def test_ids_keep_their_spelling(folder_of):
    links = "from,to,time,capacity\n007,7,1,9\n7,NA,1,9\nNA,Zürich,1,9\n"
    game = from_text(folder_of, links, "o,d,trips\n007,ZU\u0308RICH,1\n7.0,NA,2\n")
    assert game.pair_ids() == [(7, "NA"), ("007", "Zürich")]


def test_totals_of_a_matrix_are_not_trips(town, assert_is_town):
    folder = town("matrix")
    text = "from/to,2,3,Total\n1,1250,1800.5,3050.5\n3,20.25,,20.25\nTotal,1270.25,1800.5,3070.75\n"
    (folder / DEMAND).write_text(text)
    assert_is_town(load(folder))


def test_repeated_pairs_add_up_with_a_note(town):
    game = load(town("plain", (DEMAND, "3,2,20.25", "1,2,50")))
    assert game.demand.volume.tolist() == [1300, 1800.5]
    assert "same pair: 1 row" in game.summary()


def test_zones_can_be_closed_to_through_traffic(town):
    game = load(town("plain"), demand={(1, 3): 1, (1, 2): 1}, through_zones=False)
    assert game.network.graph.through.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        ("A;B;1,5;1200\nA;B;2,125;900", [1.5, 2.125]),
        ("A;B;1,125;1200,5\nA;B;2;900", [1.125, 2]),
        ("A;B;1.125;1200.5\nA;B;2;900", [1.125, 2]),
        ("A;B;1,125;1200\nA;B;2;900", "'1,125', which is ambiguous"),
        ("A;B;1;1.200\nA;B;2;900", "'1.200', which is ambiguous"),
        ("A;B;1.200;9,5\nA;B;2;900", [1200, 2]),
        ("A;B;1,5;1200\nA;B;2.5;900", "'1,5', which is ambiguous"),
    ],
)
def test_decimal_mark_is_read_only_where_it_is_certain(folder_of, rows, outcome):
    links = f"from;to;time;capacity\n{rows}\n"
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=f"line 2: .*{outcome}"):
            from_text(folder_of, links)
    else:
        assert from_text(folder_of, links).costs.free.tolist() == outcome


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        ("plain", (LINKS, "1.5,", "1,5,"), "line 2: the header has 6 fields, this row 7"),
        ("plain", (LINKS, "900,0.15,4\n", "90"), "line 6: the header has 6 fields, this row 4"),
        ("plain", (LINKS, "0.15,4\n", '0.15,"4\n'), "line 2: a quote is never closed"),
        ("plain", (LINKS, "3,1,4,", "Total,13,4,"), "line 6: this looks like a row of totals"),
        ("plain", (LINKS, "capacity", "kapazitaet"), "has no column 'capacity'"),
        ("plain", (LINKS, ",b,", ",Capacity,"), "capacity may be 'capacity', or 'Capacity'"),
        ("plain", (LINKS, "from,to", "von,nach"), "no header row with the columns from_node"),
        ("plain", (LINKS, "2,3,2.25", "2,3,"), "line 3: the link has no free_flow_time"),
        ("plain", (LINKS, "1,4,3", "1,4,-3"), "line 4: the free-flow time is -3"),
        ("plain", (LINKS, "1,4,3", "1,1.2E+11,3"), "line 4: the id in column 'to' is '1.2E+11'"),
        ("plain", (LINKS, "2,3,2.25", "a,A,2.25"), "differ only in letter case"),
        ("plain", (DEMAND, "3,2,", "3,9,"), "demand.csv, line 4: zone '9' is not an end"),
        ("plain", (DEMAND, "1250", "NaN"), "line 2: the value in column 'trips' is 'NaN'"),
        ("plain", (DEMAND, "origin,destination,trips\n", ""), "has no header row"),
        ("matrix", (DEMAND, "20.25", "-2"), "line 4, column '2': the number of trips is -2"),
        ("matrix", (DEMAND, "\n3,0", "\n1,0"), "line 4: a duplicate of the origin '1'"),
        ("matrix", (DEMAND, ",1,2,3", ",1,2,9"), "line 2, column '9': zone '9' is not an end"),
    ],
)
def test_bad_input_names_place_and_cause(town, kind, edit, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(town(kind, edit))


def test_other_encodings_are_named(folder_of):
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        from_text(folder_of, "from,to,time,capacity\nA,Zürich,1,1\n".encode("cp1252"))


@pytest.mark.parametrize("what", ["links", "pairs", "nodes", "bytes of text"])
def test_limits(town, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 2)
    with pytest.raises(InputError, match=f"{what} are more than the limit of 2"):
        load(town("plain"))


def test_a_table_past_the_limit_is_refused_before_it_is_parsed(folder_of, monkeypatch):
    monkeypatch.setitem(LIMITS, "links", 100)
    with pytest.raises(InputError, match="links are more than the limit of 100"):
        from_text(folder_of, "not even a table\n" * 1000)
