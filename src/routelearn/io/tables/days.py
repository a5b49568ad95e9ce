"""A column of days: whole numbers, or dates in any spelling that can mean only one thing."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.io.tables.numbers import values_of
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Ints

_LATEST_DAY = 10**9
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_NO_PART_OF_THE_DATE = re.compile(
    r"[t\s,]+\d{1,2}:\d\d.*|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b"
)
_ORDERS = ("ymd", "dmy", "mdy")


def to_days(texts: Sequence[str], place: Place) -> Ints:
    """The day of each row, from an arbitrary origin. One reading must fit the whole column."""
    distinct = list(dict.fromkeys(texts))
    parts = list(map(_date_parts, distinct))
    readings: list[list[int | None]]
    if parts[0]:
        readings = [[part and _ordinal(part, order) for part in parts] for order in _ORDERS]
    else:
        readings = [[None if p else _whole(text) for p, text in zip(parts, distinct, strict=True)]]
    whole = [np.array(days, np.int64) for days in readings if None not in days]
    if not whole:
        text = distinct[max(days.index(None) for days in readings)]
        raise InputError(
            f"{place(texts.index(text))}: the day is {quoted(text)}. Write all days as whole "
            "numbers, or all as dates in one order, such as 2024-03-31."
        )
    # With two digits for the year, days can pass for years. That spreads them over years more.
    tightest = min(map(np.ptp, whole))
    days, *others = (days for days in whole if np.ptp(days) < tightest + 365)
    for other in others:
        if np.ptp(days - other):
            n = int(np.flatnonzero(days != other)[0])
            raise InputError(
                f"{place(texts.index(distinct[n]))}: the day is {quoted(distinct[n])}, which is "
                f"ambiguous: it may be {date.fromordinal(days[n])} or "
                f"{date.fromordinal(other[n])}. Write the dates as year-month-day."
            )
    day_of = dict(zip(distinct, days.tolist(), strict=True))
    return np.fromiter(map(day_of.__getitem__, texts), np.int64, len(texts))


def _whole(text: str) -> int | None:
    values = [v for v in values_of(text) if abs(v) <= _LATEST_DAY and v.is_integer()]
    return int(values[0]) if len(values) == 1 else None


def _date_parts(text: str) -> tuple[list[str], bool] | None:
    """The three parts of a date, and whether points separate them."""
    text = _NO_PART_OF_THE_DATE.sub("", text.lower()).strip()
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0+)?", text):
        return list(compact.groups()), False
    parts = re.findall(r"[0-9]+|[a-z]+", text)
    if len(parts) != 3 or max(map(len, parts)) > len("september") or values_of(text):
        return None
    return parts, text.count(".") >= 2


def _ordinal(written: tuple[list[str], bool], order: str) -> int | None:
    parts, has_points = written
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif has_points and order == "mdy" and parts[0].isdigit():
        return None  # wherever dates are written with points, the month does not come first
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    named = [n + 1 for n, name in enumerate(_MONTHS) if len(month) > 2 and name.startswith(month)]
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 2000 if len(year) == 2 else 0
        return date(century + int(year), named[0] if named else int(month), int(day)).toordinal()
    except ValueError:
        return None
