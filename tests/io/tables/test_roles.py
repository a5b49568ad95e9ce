import re

import pytest

from routelearn.errors import InputError
from routelearn.io.files.reading import Reading
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles


def parameters(game):
    """B and the power of a link whose free-flow time is 1."""
    return game.costs.weight[0, 0], game.costs.power[0, 0]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("a,b", (0.5, 2)),
        ("b,power", (0.5, 2)),
        ("Alpha,Beta", (0.5, 2)),
        ("vdf_alpha,beta", (0.5, 2)),
        ("b,x", (0.5, 4)),
        ("x,beta", (0.15, 2)),
        ("a,x", (0.15, 4)),
    ],
)
def test_bpr_parameters_are_settled_as_a_pair(read, header, expected):
    assert parameters(read(f"from,to,time,capacity,{header}\n1,2,1,9,0.5,2")) == expected


@pytest.mark.parametrize(
    ("header", "row", "both", "columns"),
    [
        ("u,v", "2,1", "'from' and 'to', or 'u' and 'v'", {"from_node": "from", "to_node": "to"}),
        ("a,b,power", "1,2,3", "'b' and 'power', or 'a' and 'b'", {"b": "a", "power": "b"}),
        ("alpha,b", "1,2", "'alpha', or 'b'", {"b": "alpha", "power": "b"}),
        ("cap", "7", "'capacity', or 'cap'", {"capacity": "cap"}),
        ("travel_time", "7", "'time', or 'travel_time'", {"free_flow_time": "time"}),
    ],
)
def test_two_readings_are_refused_until_the_user_chooses(read, header, row, both, columns):
    links = f"from,to,time,capacity,{header}\n1,2,1,9,{row}"
    with pytest.raises(InputError, match=f"two ways.*{both}.*--column"):
        read(links)
    assert read(links, columns=columns).network.ends(0) == (1, 2)


def test_a_factor_above_its_power_is_not_taken_on_the_strength_of_a_letter(read):
    links = "from,to,time,capacity,a,b\n1,2,1,9,3,0.5"
    with pytest.raises(InputError, match="--column b=a --column power=b"):
        read(links)
    assert parameters(read(links, columns={"b": "b"})) == (0.5, 4)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("from_node,to_node,start,end,time,capacity", "1,2,7,9,3,9"),
        ("from,to,source,target,time,capacity", "1,2,1,2,3,9"),
        ("from,to,travel_time,free_flow_time,capacity", "1,2,8,3,9"),
        ("from,to,fftt,t0,capacity", "1,2,,3,9"),
        ("from,to,length,length_ft,speed,capacity", "1,2,2,10560,40,9"),
        ("A,B,TIME,CAPACITY", "1,2,3,9"),
    ],
)
def test_what_only_looks_ambiguous_is_read(read, header, row):
    game = read(f"{header}\n{row}")
    assert (game.network.ends(0), game.costs.free[0]) == ((1, 2), pytest.approx(3))
    assert game.costs.weight[0, 0] == pytest.approx(3 * 0.15)


def test_the_options_that_a_refusal_names_settle_it(folder_of, cli, cli_json):
    folder = folder_of(
        {
            "links.csv": "Netz\nvon;nach;Zeit (min);Kapazität\n1;2;3;inf".encode("cp1252"),
            "demand.csv": "Quelle;Ziel;Fahrten\n1;2;10",
        }
    )
    theirs = {
        "from_node": "von",
        "to_node": "NACH",
        "capacity": "Kapazität",
        "free_flow_time": "Zeit",
        "origin": "Quelle",
        "destination": "Ziel",
        "trips": "Fahrten",
    }
    assert "--encoding cp1252" in cli("equilibrium", folder, status=2).stderr
    command = ["equilibrium", folder, "--encoding", "cp1252"]
    while theirs:
        asked = re.findall(r"--column (\w+)=NAME", cli(*command, status=2).stderr)
        assert asked
        command += [word for role in asked for word in ("--column", f"{role}={theirs.pop(role)}")]
    assert cli_json(*command)["total_cost"] == 30


def test_a_column_can_be_set_aside(read):
    game = read("from,to,time,capacity,toll\n1,2,1,9,5", columns={"toll": None})
    assert (game.tolls[0], "not used: 'toll'" in game.summary()) == (0, True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"capacity": "CAP_PM"}, "no table that takes capacity has a column 'CAP_PM'"),
        ({"kapazitaet": "capacity"}, "'kapazitaet' is none of our names"),
        ({"capacity": ["capacity", "time"]}, "gives capacity two columns"),
        (["capacity"], "ours: theirs"),
    ],
)
def test_an_instruction_that_cannot_be_followed_is_refused(read, columns, message):
    with pytest.raises(InputError, match=message):
        read("from,to,time,capacity\n1,2,1,9", columns=columns)


def test_a_new_kind_of_table_needs_only_a_layout(folder_of):
    layout = Layout("links", [Roles("class"), Roles("pce", "pce|pcu"), Roles("share")], ["class"])
    folder = folder_of({"classes.csv": "Fleet\n\nPCU;Class;Note\n1;car;\n2,5;truck;heavy\n"})
    table = read_table(folder / "classes.csv", layout, Reading())
    assert table.ids("class") == ["car", "truck"]
    assert (table.numbers("pce").tolist(), table.numbers("share", 1).tolist()) == ([1, 2.5], [1, 1])
    assert table.notes("classes") == ["Columns of the classes not used: 'Note'."]
