"""The table of user classes."""

import pandas as pd
import pytest

import routelearn as rl

LINKS = "link_id,from,to,free_flow_time,capacity,length\na,1,2,5,9,1\nb c,1,2,6,9,2\n7,2,3,1,9,3\n"
TRUCKS = "origin,destination,trips\n2,3,4\n1,3,1\n"


@pytest.fixture
def with_classes(folder_of):
    def game(table, **options):
        files = {"links.csv": LINKS, "demand.csv": "origin,destination,trips\n1,2,10\n"}
        folder = folder_of(files | {"heavy.csv": TRUCKS, "classes.csv": table})
        return rl.load(folder, classes=folder / "classes.csv", **options)

    return game


@pytest.mark.parametrize(
    "table",
    [
        "class,demand,share,pce,distance_weight,banned\n"
        'car,,0.5,,,\ntruck,heavy.csv,,2.5,3,"""b c"""\n',
        "Our classes\n\nPCU;Class;Share;Demand;Distance weight;Banned\n"
        '1;car;0,5;NA;;-\n2,5;truck;1;heavy.csv;3;"""B C"""\n',
    ],
)
def test_a_table_gives_each_class_its_demand_weights_and_bans(with_classes, table):
    game = with_classes(table, demand_scale=2)
    car, truck = game.layers
    assert game.class_names == ("car", "truck")
    assert (car.pair_ids(), car.demand.volume.tolist()) == ([(1, 2)], [10])
    assert (truck.pair_ids(), truck.demand.volume.tolist()) == ([(1, 3), (2, 3)], [5, 20])
    assert (truck.costs.free - car.costs.free).tolist() == [3, 6, 9]
    assert truck.network.blocked.tolist() == [False, True, False]
    assert "Class truck: 10 trips" in game.summary()
    assert {"classes.csv", "heavy.csv"} < {path.name for path in game.network.sources}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("class,banned\ncar,a 9\n", "line 2, class car: the network has no link '?9"),
        (
            "class,demand,banned\nvan,heavy.csv,7\n",
            "class van cannot make all its trips.*from 1 to 3",
        ),
        ("class,pce\ncar,1\nCar,2\n", "line 3: a duplicate of the class"),
        ("class,pce\ncar,0\n", "class car: the pce is 0"),
        ("class,share\ncar,-1\n", "the share is -1"),
        ("class,toll_weight\ncar,-1\n", "the toll_weight is -1"),
        ("class,demand\ncar,none.csv\n", "Cannot read .*none.csv"),
        ("kind,pce\ncar,1\n", "class"),
    ],
)
def test_bad_classes_are_refused_with_the_cause(with_classes, table, message):
    with pytest.raises(rl.InputError, match=message):
        with_classes(table)


def test_trips_that_a_ban_cuts_off_can_be_left_out(folder_of):
    folder = folder_of({"links.csv": LINKS, "demand.csv": TRUCKS + "1,2,6\n"})
    classes = [rl.UserClass("car"), rl.UserClass("van", banned=[7])]
    game = rl.load(folder, classes=classes, drop_unreachable=True)
    assert [own.demand.total for own in game.layers] == [11, 6]
    assert game.demand.unreachable == 5


def test_options_without_effect_are_refused(with_classes):
    with pytest.raises(rl.InputError, match="every class has its own"):
        with_classes("class,demand\nvan,heavy.csv\n", demand={(1, 2): 1})
    with pytest.raises(rl.InputError, match="has user classes already"):
        rl.load(with_classes("class\ncar\n"), demand={(1, 2): 1})
    with pytest.raises(rl.InputError, match="has no length"):
        rl.load("braess", classes=[rl.UserClass("van", distance_weight=1)])


def test_classes_take_their_matrices_from_one_omx_file(data):
    import h5py

    path = data / "omx/SiouxFalls_demand_mc.omx"
    with h5py.File(path) as file:
        totals = {name: own[()].sum() - own[()].trace() for name, own in file["data"].items()}
    table = pd.DataFrame({"class": list(totals), "demand": [f"{path}#{name}" for name in totals]})
    game = rl.load(data / "tntp/SiouxFalls", classes=table)
    assert [own.demand.total for own in game.layers] == pytest.approx(list(totals.values()))
    with pytest.raises(rl.InputError, match="bus"):
        rl.load(data / "tntp/SiouxFalls", classes=[rl.UserClass("bus", f"{path}#bus")])
