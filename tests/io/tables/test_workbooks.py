from datetime import date

import openpyxl
import pytest

from routelearn.errors import InputError
from routelearn.io.counts import read_counts
from routelearn.io.load import load

LINKS = [["from", "to", "time", "capacity", "two_way"], [1, 2, 1.125, "1.200,5", True]]
TRIPS = [["origin", "destination", "trips"], [2, 1, 10]]


@pytest.fixture
def book(tmp_path):
    def write(name="model.xlsx", **sheets):
        workbook = openpyxl.Workbook()
        workbook.active.append(["Notes on the model"])
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in [[], [None, "Base year"], *([None, *row] for row in rows)]:
                sheet.append(row)
        workbook.save(tmp_path / name)
        return tmp_path / name

    return write


def test_one_workbook_holds_a_whole_model(book):
    path = book(Demand=TRIPS, Links=LINKS, Nodes=[["node", "x", "y"], [1, 0, 0], [2, 3, 4]])
    game = load(path.parent)
    assert (game.costs.free.tolist(), game.costs.scale[0]) == ([1.125, 1.125], 1200.5)
    assert (game.pair_ids(), game.network.coordinates[1].tolist()) == ([(2, 1)], [3, 4])
    assert game.network.sources == (path,)


def test_a_matrix_and_dates_keep_their_types(book):
    game = load(book(Links=LINKS, OD=[[None, 1, 2], [1, None, 2.125], [2, 7, None]]))
    assert game.demand.volume.tolist() == [2.125, 7]
    rows = [["date", "link_id", "count"], [date(2024, 2, 1), 1, 5], [date(2024, 2, 3), 1, 6]]
    assert read_counts(game, book("counts.xlsx", Street=rows)).day.tolist() == [0, 2]


def test_several_sheets_need_a_choice(book):
    path = book(Today=LINKS, Later=[LINKS[0], [2, 1, 9, 5, False]], Trips=TRIPS)
    with pytest.raises(InputError, match=r"'Today', 'Later'.*model\.xlsx#Today"):
        load(path)
    with pytest.raises(InputError, match="no sheet 'Never'"):
        load(f"{path}#Never")
    assert load(f"{path}#later").costs.free.tolist() == [9]


def test_an_error_in_a_cell_is_not_an_empty_cell(book):
    with pytest.raises(InputError, match=r"sheet 'Trips', row 5: .* is '#DIV/0!'"):
        load(book(Links=LINKS, Trips=[*TRIPS, [1, 2, "#DIV/0!"]]))


def test_a_workbook_that_is_cut_off_is_refused(book):
    path = book(Links=LINKS, Trips=TRIPS)
    whole = path.read_bytes()
    for size in range(1, len(whole) - 30, 397):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged or is no workbook"):
            load(path)
