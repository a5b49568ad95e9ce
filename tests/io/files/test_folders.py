import pytest

from routelearn.errors import InputError
from routelearn.io.load import load


def test_a_lone_network_goes_with_the_only_demand(town_files, folder_of, assert_is_town):
    links, demand = town_files["plain"].values()
    game = load(folder_of({"network.csv": links, "Town_od.csv": demand}))
    assert_is_town(game)
    assert "Demand is from Town_od.csv." in game.notes
    with pytest.raises(InputError, match="no trips or demand file"):
        load(folder_of({"north_links.csv": links, "south_od.csv": demand}))


def test_workbooks_beside_their_exports_are_left_alone(town_files, folder_of, assert_is_town):
    originals = dict.fromkeys(["links.xlsx", "demand.xlsx", "nodes.xlsx", "~$links.xlsx"], "?")
    assert_is_town(load(folder_of(town_files["plain"] | originals)))
