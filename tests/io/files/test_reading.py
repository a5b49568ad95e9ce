import pytest

from routelearn.errors import InputError
from routelearn.io.counts import read_counts
from routelearn.io.links import require_not_an_input
from routelearn.io.load import load
from routelearn.io.tolls import read_tolls

LINKS = "id,from,to,time,capacity\nBrücke,Köln,Bonn,1,9\nFähre,Köln,Bonn,2,9\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "UTF8"])
def test_the_encoding_reaches_every_table(folder_of, encoding):
    texts = {
        "links.csv": LINKS,
        "demand.csv": "from,to,trips\nKöln,Bonn,20",
        "tolls.csv": "link_id,Gebühr\nFähre,2",
        "counts.csv": "Tag,link_id,flow\n1,Brücke,4\n2,Brücke,NA\n3,Brücke,5",
    }
    folder = folder_of({name: text.encode(encoding) for name, text in texts.items()})
    game = load(folder, encoding=encoding)
    tolls = read_tolls(game, folder / "tolls.csv", columns={"toll": "Gebühr"}, encoding=encoding)
    counts = read_counts(game, folder / "counts.csv", columns={"day": "Tag"}, encoding=encoding)
    assert (game.pair_ids(), tolls) == ([("Köln", "Bonn")], {"Fähre": 2})
    assert counts.values.tolist() == [[0, "Brücke", 4], [2, "Brücke", 5]]


def test_a_command_passes_its_options_to_counts_and_tolls(folder_of, cli, cli_json):
    days = "".join(f"{day};5;{1000 + day % 3}\n" for day in range(1, 30))
    texts = {"tolls.csv": "Straße;Gebühr\n5;100", "counts.csv": f"day;Straße;Kfz\n{days}"}
    folder = folder_of({name: text.encode("cp1252") for name, text in texts.items()})
    options = ["--encoding", "cp1252", "--column", "link_id=Straße", "--column"]
    tolled = ["braess", "--tolls", folder / "tolls.csv", "--rate", 0.001, "--days", 3, *options]
    assert cli_json("simulate", *tolled, "toll=Gebühr")["revenue"] > 0
    assert (
        "no table that takes toll"
        in cli("simulate", *tolled, "toll=Gebühr", "--column", "toll=Maut", status=2).stderr
    )
    assert "rate" in cli_json("fit", "braess", folder / "counts.csv", *options, "flow=Kfz")
    assert "OURS=THEIRS" in cli("equilibrium", "braess", "--column", "toll", status=2).stderr


def test_unused_columns_of_counts_and_tolls_are_logged(folder_of, caplog):
    read_tolls(load("braess"), folder_of({"t.csv": "link_id,toll,peak\n5,1,2"}) / "t.csv")
    assert caplog.messages == ["Columns of the tolls not used: 'peak'."]


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(town, encoding):
    with pytest.raises(InputError, match="not a known encoding"):
        load(town("plain"), encoding=encoding)


@pytest.mark.parametrize("kind", ["tntp", "plain", "gmns"])
def test_every_file_that_is_read_is_protected(town_files, folder_of, kind):
    files = dict(town_files[kind])
    if kind == "gmns":
        files["link.csv"] = files["link.csv"].replace("\n", ",c\n").replace(",c\n", ",modes\n", 1)
        files |= {"use_group.csv": "use_group,uses\na,b", "use_definition.csv": "use\ncar"}
    folder = folder_of(files)
    game = load(load(folder), through_zones=True)
    assert set(game.network.sources) == set(folder.iterdir())
    for name in files:
        with pytest.raises(InputError, match="was read from"):
            require_not_an_input(game, folder / name)
