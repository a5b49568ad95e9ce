import pytest

from routelearn.errors import InputError

LINKS = "id,from,to,time,capacity\na,1,2,30,900\nb,2,1,90,600\n"


@pytest.mark.parametrize(
    "row", ["Total,,,120,1500", "SUMME,3,3,120,1500", ",,,120,1500", "Sum,,,,"]
)
def test_a_row_of_totals_is_left_out(read, row):
    game = read(LINKS + row, "from,to,trips\n1,2,4\n2,1,6\nGrand Total,,10")
    assert (game.network.link_ids, game.demand.total) == (("a", "b"), 10)
    assert "links.csv, line 4: a row of totals" in game.summary()


def test_data_is_not_taken_for_totals(read):
    links = "name,from,to,time,capacity,toll\nx,1,All,1,900,0\nTotal,All,2,5,700,0\n"
    assert read(links, "from,to,trips\n1,All,4\nAll,2,4").demand.total == 8
    with pytest.raises(InputError, match="line 4: the id in column 'to' is empty"):
        read(LINKS, "from,to,trips\n1,2,4\n2,1,6\n1,,7")


def test_a_row_of_units_gives_the_units(read):
    game = read(LINKS.replace("\n", "\n,-,-,[s],veh/h\n", 1))
    assert (game.costs.free.tolist(), game.cost_unit) == ([30, 90], "second")


@pytest.mark.parametrize("separator", ["|", "   "])
def test_bars_and_spaces_between_fields(read, separator):
    assert read(LINKS.replace(",", separator) + "# checked\n").costs.scale.tolist() == [900, 600]
