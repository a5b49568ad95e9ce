"""What TAPLite keeps beside a GMNS network: the hours of the period, and the modes."""

from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.classes import UserClass
from routelearn.io.files.folders import table_beside
from routelearn.io.files.reading import Reading
from routelearn.io.tables.read import NoHeader, read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table

_HOURS = "demand_period_starting_hours", "demand_period_ending_hours"
_SETTINGS = Layout("links", list(map(Roles, _HOURS)), needs=_HOURS)
_MODES = Layout(
    "classes",
    list(map(Roles, ("mode_type", "demand_file", "pce", "vot"))),
    needs=["mode_type demand_file"],
)
_MINUTES_AN_HOUR = 60


def period_hours(network: Path, reading: Reading) -> float | None:
    """How long the demand lasts, if a settings.csv says so."""
    if (table := _beside(network, "settings", _SETTINGS, reading)) is None:
        return None
    first, last = map(table.numbers, _HOURS)
    if len(table) > 1 or not 0 < last[0] - first[0] < np.inf:
        raise InputError(
            f"{table.source} must have one period, which ends after it starts. For a night, "
            "count on past midnight, as from 21 to 30."
        )
    return float(last[0] - first[0])


def modes_beside(network: Path, reading: Reading) -> list[UserClass]:
    """A class for each row of a mode_type.csv. Its value of time is in money an hour."""
    if (table := _beside(network, "mode[-_ ]?types?", _MODES, reading)) is None:
        return []
    files, value = table.texts("demand_file"), table.numbers("vot", np.nan)
    table.require_filled("demand_file", np.equal(files, ""))
    rows = zip(table.texts("mode_type"), files, table.numbers("pce", 1.0), value, strict=True)
    return [
        UserClass(
            name,
            network.parent / file,
            pce=pce,
            toll_weight=_MINUTES_AN_HOUR / vot if vot > 0 else None,
            place=table.place(row),
        )
        for row, (name, file, pce, vot) in enumerate(rows)
    ]


def _beside(network: Path, stem: str, layout: Layout, reading: Reading) -> Table | None:
    """Other tools have files of these names too, with other columns."""
    try:
        path = table_beside(network, stem)
        return read_table(path, layout, reading) if path else None
    except NoHeader:
        return None
