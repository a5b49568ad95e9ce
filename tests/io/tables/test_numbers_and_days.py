from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routelearn.errors import InputError
from routelearn.io.tables.days import to_days
from routelearn.io.tables.ids import to_ids
from routelearn.io.tables.numbers import to_numbers


def numbers(*cells):
    return to_numbers(list(cells), "value", str, blank=-1, points_are_decimal=False).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "4,200.5",
        "4.200,5",
        "4 200,5",
        "4\u202f200.5",
        "4'200.5",
        "4200,5",
        "4.2005E+03",
        "$4,200.50",
    ],
)
def test_one_number_in_many_spellings(text):
    assert numbers(text, " NA ", "") == [4200.5, -1, -1]


@pytest.mark.parametrize("text", ["1,200", "1.200", "12,34.5", "1 2", "1_000", "1.2.3", "5%", "e"])
def test_what_is_ambiguous_or_no_number_is_refused(text):
    with pytest.raises(InputError, match=r"ambiguous|not a number"):
        numbers(text, "7")


@settings(max_examples=300)
@given(
    values=st.lists(st.integers(0, 10**10).map(lambda n: n / 1000), min_size=1, max_size=3),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    grouped=st.booleans(),
    decimals=st.integers(0, 3),
)
def test_no_spelling_of_a_number_is_misread(values, marks, grouped, decimals):
    texts = [f"{value:{',' * grouped}.{decimals}f}" for value in values]
    try:
        read = numbers(*(text.translate(str.maketrans(",.", marks)) for text in texts))
    except InputError:
        assert decimals in (0, 3)
    else:
        assert read == [round(value, decimals) for value in values]


def test_ids_with_an_exponent_must_have_all_their_digits():
    assert to_ids(["1.300000e+01", "1.3E+01", "13"], "id", str) == [13, 13, 13]
    with pytest.raises(InputError, match="exponent form"):
        to_ids(["1.3E+09"], "id", str)


FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%a, %d %b %Y"),
    *("%Y-%m-%dT07:30:00+01:00", "%d/%m/%Y", "%m/%d/%Y 0:00", "%d-%b-%y", "%y/%m/%d", "%d.%m.%y"),
]


@settings(max_examples=400)
@given(
    first=st.dates(date(2001, 1, 1), date(2040, 1, 1)),
    later=st.sets(st.integers(1, 60), min_size=1, max_size=4),
    form=st.sampled_from(FORMS),
)
def test_no_spelling_of_dates_is_misread(first, later, form):
    offsets = [0, *later]
    try:
        days = to_days([(first + timedelta(n)).strftime(form) for n in offsets], str)
    except InputError:
        assert form in FORMS[8:]
    else:
        assert (days - days[0]).tolist() == offsets


def test_one_date_settles_the_order_for_all():
    with pytest.raises(InputError, match="may be 2024-02-01 or 2024-01-02"):
        to_days(["01/02/2024", "02/02/2024"], str)
    days = to_days(["01/02/2024", "02/02/2024", "13/02/2024"], str)
    assert (days - days[0]).tolist() == [0, 1, 12]
