"""Conventions of other tools that change a result, each against a value worked out by hand."""

import math
import re
import zipfile

import numpy as np
import openpyxl
import pytest

import routelearn as rl

GMNS = "link_id,from_node_id,to_node_id,directed,vdf_fftt,capacity,lanes"
TRIPS = "o_zone_id,d_zone_id,volume\n1,2,500\n"
FLEET = [rl.UserClass("auto", share=0.8), rl.UserClass("truck", share=0.2, pce=2)]


def bpr(time, capacity, flow):
    return time * (1 + 0.15 * (flow / capacity) ** 4)


def class_flows(game):
    return {name: own.flow.tolist() for name, own in rl.user_equilibrium(game).classes.items()}


@pytest.mark.parametrize(
    ("uses", "trucks"),
    [
        (["auto", '"auto,truck"', "truck"], [0, 0, 100]),
        (["auto", "all", "walk"], [100, 0, 0]),  # Nothing names trucks, so they go where cars do.
        (["auto", "all", "Trucks"], [0, 0, 100]),
        (["c", "cT", "c"], [100, 0, 0]),
    ],
)
def test_allowed_uses_hold_for_each_class(read, uses, trucks):
    rows = (
        f"{n},1,2,true,{t},1000,1,{u}"
        for n, t, u in zip((1, 2, 3), (10, 20, 12), uses, strict=True)
    )
    game = read("\n".join([f"{GMNS},allowed_uses", *rows]), TRIPS, classes=FLEET)
    assert class_flows(game) == {"auto": [400, 0, 0], "truck": trucks}


def test_a_turn_for_only_some_classes_is_refused(read):
    links = f"{GMNS}\n1,1,3,true,1,900,1\n2,3,2,true,1,900,1"
    turns = "ib_link_id,ob_link_id,allowed_uses\n1,2,truck\n"
    with pytest.raises(rl.InputError, match="only some of the classes"):
        read(links, TRIPS, {"movement.csv": turns}, classes=FLEET)


@pytest.mark.parametrize(("ban", "flow"), [("town", [0, 0, 9, 9]), ("town:reverse", [9, 0, 0, 9])])
def test_a_ban_on_a_two_way_row_holds_both_ways(read, ban, flow):
    links = "link_id,from,to,time,capacity,two_way\ntown,1,2,10,900,yes\nbypass,1,2,20,900,yes"
    truck = rl.UserClass("truck", banned=[ban])
    assert class_flows(read(links, "o,d,trips\n1,2,9\n2,1,9", classes=[truck])) == {"truck": flow}


SETTINGS = "demand_period_starting_hours,demand_period_ending_hours\n7,9\n"


def test_taplite_spreads_demand_over_its_period(read):
    game = read(f"{GMNS},VDF_plf\n1,1,2,true,10,100,2,0.8", TRIPS, {"settings.csv": SETTINGS})
    assert game.costs([500.0]) == pytest.approx(bpr(10, 100, 500 / 2 / 2 / 0.8))
    game = read(f"{GMNS}\n1,1,2,true,10,100,2", TRIPS, {"settings.csv": "a,b\n1,2\n"})
    assert game.costs([500.0]) == pytest.approx(bpr(10, 200, 500))
    with pytest.raises(rl.InputError, match="no column 'demand_period_ending_hours'"):
        read(f"{GMNS}\n1,1,2,true,10,100,2", TRIPS, {"settings.csv": SETTINGS.replace("end", "")})
    with pytest.raises(rl.InputError, match="ends after it starts"):
        read(f"{GMNS}\n1,1,2,true,10,100,2", TRIPS, {"settings.csv": SETTINGS.replace("9", "6")})


def test_taplite_modes_are_classes_with_their_own_tolls(read):
    modes = "mode_type,vot,pce,demand_file\nsov,10,1,demand.csv\ntruck,20,2,lorries.csv\n"
    files = {"mode_type.csv": modes, "lorries.csv": TRIPS.replace("500", "30")}
    links = f"{GMNS},toll_sov,toll_truck\n1,1,2,true,10,inf,1,0.5,2\n2,1,2,true,14,inf,1,0,0"
    # The tolls are worth 3 minutes to cars, and 6 to trucks.
    assert class_flows(read(links, TRIPS, files)) == {"sov": [500, 0], "truck": [0, 30]}


def test_a_trips_file_can_state_its_weights(town):
    tags = "<DISTANCE FACTOR> 2\n<DEMAND MULTIPLIER> 3\n<END OF"
    folder, plain = town("tntp", ("town_trips.tntp", "<END OF", tags)), town("tntp")
    game, zero = rl.load(folder), np.zeros(5)
    assert game.costs(zero) == pytest.approx(3 * rl.load(plain).costs(zero))
    assert game.demand.total == 3 * 3070.75
    assert rl.load(folder, distance_weight=0).costs(zero)[0] == 1.5
    assert rl.load(folder, classes=[rl.UserClass("a")]).layers[0].costs(zero)[0] == 4.5


def test_periods_of_demand_are_not_added_up_unasked(read):
    links, trips = "from,to,time,capacity\n1,2,1,9", "o,d,period,trips\n1,2,AM,4\n1,2,PM,5"
    with pytest.raises(rl.InputError, match=r"periods .*AM.*PM"):
        read(links, trips)
    assert read(links, trips, columns={"period": None}).demand.total == 9
    assert read(links, trips.replace("PM", "AM")).demand.total == 9


def test_a_named_function_congests_whatever_bprs_columns_hold(read):
    head = "from,to,free_flow_time,capacity,delay_function,b,power,akcelik_j,conical_alpha\n"
    rows = "1,3,10,1000,bpr,0.15,4,0,0\n3,4,10,1000,akcelik,0,0,0.4,0\n4,2,10,1000,conical,0,0,0,4"
    assert read(head + rows).costs([1500.0] * 3) == pytest.approx(
        [17.594, 25.072, 51.487], abs=1e-3
    )


@pytest.mark.parametrize(
    ("links", "files", "flow", "hours"),
    [
        ("from,to,time,capacity (veh/h),akcelik_period\n1,2,10,800,15", {}, 900, 0.25),
        (f"{GMNS},akcelik_period\n1,1,2,true,10,400,2,120", {}, 900, 2),
        (f"{GMNS}\n1,1,2,true,10,400,2", {"settings.csv": SETTINGS}, 1800, 2),
        ("from,to,time,capacity,akcelik_period\n1,2,10,1600,120", {}, 1800, 2),
    ],
)
def test_akcelik_is_as_published_for_any_period(read, links, files, flow, hours):
    x = 900 / 800
    published = 0.25 * hours * (x - 1 + math.sqrt((x - 1) ** 2 + 8 * 0.1 * x / (800 * hours)))
    game = read(links, TRIPS, files, delay="akcelik")
    assert game.costs([float(flow)]) == pytest.approx(10 + 60 * published)


def test_aequilibraes_tau_is_not_passed_over(read):
    with pytest.raises(rl.InputError, match="tau / 8"):
        read("a_node,b_node,time,capacity,alpha,tau\n1,2,10,1000,0.25,6.4", delay="akcelik")


def test_columns_that_do_no_harm(read):
    assert read("from,to,capacity,length,ftime,speed\n1,2,9,1,0.5,30").costs([0.0]) == 0.5
    assert read("from,to,length,length,time,capacity\n1,2,1,1609,10,9").costs([0.0]) == 10
    with pytest.raises(rl.InputError, match="twice"):
        read("from,to,length,length,speed,capacity\n1,2,1,1609,10,9")


def test_a_zone_without_links_can_be_dropped(read):
    files = "from,to,time,capacity\n1,2,5,100", "o,d,trips\n1,2,10\n1,3,4"
    game = read(*files, drop_unreachable=True)
    assert (game.demand.total, game.demand.unreachable) == (10, 4)
    assert rl.skims(game).cost[:, 2].tolist() == [np.inf, np.inf, 0]
    with pytest.raises(rl.InputError, match="--drop-unreachable"):
        read(*files)


@pytest.mark.parametrize(
    "trips", ["o,d,trips\n1,2,10\n3,1,0\n4,4,9", ",1,2,3,4\n1,,10,,\n2,,,,\n3,,,,\n4,,,,"]
)
def test_skims_have_the_zones_without_trips(read, trips):
    skims = rl.skims(
        read("from,to,time,capacity\n1,2,1,inf\n2,3,2,inf\n3,4,4,inf\n4,5,1,inf", trips)
    )
    assert (skims.zones, skims.cost[0].tolist()) == ([1, 2, 3, 4], [0, 1, 3, 7])


def test_a_row_of_units_in_choices(tmp_path):
    path = tmp_path / "choices.csv"
    path.write_text("day,traveller,route,cost_A,cost_B\n,,,min,min\n1,7,A,3,4\n2,7,B,5,2\n")
    assert rl.read_choices(path).cost_B.tolist() == [4, 2]
    path.write_text(path.read_text().replace("min,min", "min,s"))
    with pytest.raises(rl.InputError, match="one unit"):
        rl.read_choices(path)


def test_an_emme_file_is_named(read):
    with pytest.raises(rl.InputError, match="EMME"):
        read("c Emme Modeller - Base Network\nt nodes\na* 1 0 0 0 0 0 1\nt links\na 1 2 1 c 1 1 1")


def workbook(path, edit):
    book = openpyxl.Workbook()
    book.active.title = "roads"
    for row in [[], ["from", "to", "time", "capacity", "toll"], [1, 3, 1, 9, 2], [3, 2, 1, 9]]:
        book.active.append([None, *row])
    demand = book.create_sheet("demand")
    demand.append(["origin", "destination", "trips"])
    demand.append([1, 2, 5])
    edit(book)
    book.save(path := path / "model.xlsx")
    return path


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    path = workbook(tmp_path, lambda book: book.active.merge_cells("F3:F4"))
    assert rl.load(path).tolls.tolist() == [2, 2]


def test_a_hidden_sheet_counts_only_by_name(tmp_path):
    def hide(book):
        old = book.copy_worksheet(book.active)
        old.title, old.sheet_state, old["F3"] = "links", "hidden", 7

    path = workbook(tmp_path, hide)
    assert (rl.load(path).tolls[0], rl.load(f"{path}#links").tolls[0]) == (2, 7)
    path = workbook(tmp_path, lambda book: setattr(book["demand"], "sheet_state", "hidden"))
    with pytest.raises(rl.InputError, match="is hidden"):
        rl.load(path)


@pytest.mark.parametrize("saved", [b"<v/>", b"<v>0</v>", b"<v>6</v>"])
def test_a_formula_needs_a_value(tmp_path, saved):
    path = workbook(tmp_path, lambda book: book.active.cell(4, 6, "=2*3"))
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", saved, content))
    if b"6" in saved:
        assert rl.load(path).tolls.tolist() == [2, 6]
    else:
        with pytest.raises(rl.InputError, match="cell F4: this formula was never calculated"):
            rl.load(path)
