"""Each link's free-flow time: as given, or its length over its speed."""

import re
from dataclasses import replace

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.io.networks.lengths import UnitClues, Units, settle_units
from routelearn.io.networks.road_classes import with_defaults
from routelearn.io.options import Chosen
from routelearn.io.tables.cells import each_distinct
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import SIZE, Quantity, unit_named
from routelearn.io.wording import counted, listed
from routelearn.numerics.arrays import Bools, Floats


def time_unit_of(table: Table, chosen: Chosen) -> str | None:
    """The unit of the times, if the user or the heading states one."""
    return chosen.take("time_unit") or _heading_unit(table, "free_flow_time", "time")


def free_flow_times(
    table: Table,
    unit: str,
    classes: list[str],
    is_open: Bools,
    clues: UnitClues,
    chosen: Chosen,
    notes: list[str],
) -> Floats:
    """The times in `unit`. Those of links that are not open may be NaN."""
    time = table.numbers("free_flow_time", np.nan)
    if not np.isnan(time).all():
        notes.append(
            f"Free-flow times are the column {table.heading('free_flow_time')}, in {unit}s."
        )
    given = Units(*(chosen.take(f"{q}_unit") if table.has(q) else None for q in Units._fields))
    if (untimed := np.isnan(time) & is_open).any():
        time[untimed] = _driving_seconds(table, untimed, classes, given, clues, notes) / SIZE[unit]
    elif any(given):
        notes.append("Every link has a time, so the units of length and speed are not needed.")
    return time


def _heading_unit(table: Table, role: str, quantity: Quantity) -> str | None:
    return unit_named(quantity, table.unit(role), f"{table.source}, the header")


def _driving_seconds(
    table: Table, rows: Bools, classes: list[str], given: Units, clues: UnitClues, notes: list[str]
) -> Floats:
    """Length over speed, for the `rows` that give no time."""
    length, speed = table.numbers("length", np.nan), table.numbers("speed", np.nan)
    # A table that gives times and no speeds has lost a time; a default speed would hide that.
    may_assume = bool(classes) and (table.has("speed") or not table.has("free_flow_time"))
    for row in np.flatnonzero(rows & (np.isnan(length) | (np.isnan(speed) & (not may_assume))))[:1]:
        raise InputError(
            f"{table.place(row)}: the link has no free_flow_time, nor both a length and a speed. "
            "Fill in one or the other, or say which column it is with --column "
            f"free_flow_time=NAME; the columns are {listed(table.header, 30)}."
        )
    length = non_negative("length", np.where(rows, length, 0.0), table.place)[rows]
    non_negative("speed", np.where(rows & ~np.isnan(speed), speed, 0.0), table.place)
    stated = Units(
        length=_heading_unit(table, "length", "length") or clues.stated.length,
        speed=_heading_unit(table, "speed", "speed") or clues.stated.speed,
    )
    length_unit, speed_unit, origin = settle_units(
        table.source,
        length,
        speed[rows],
        given,
        replace(clues, stated=stated, ends=clues.ends[rows]),
    )
    size = np.full(len(table), SIZE[speed_unit])
    if table.has("free_speed_raw") and not given.speed:
        for unit in ("mph", "knot"):
            tagged = rows & _copied_from_tag(table, speed, unit)
            size[tagged] = SIZE[unit]
            if tagged.any():
                speed_unit += f", but {unit} on the {counted(int(tagged.sum()), 'link')} whose "
                speed_unit += f"{table.heading('free_speed_raw')} says so"
    notes.append(
        f"Free-flow time is length over speed on {counted(len(length), 'link')}. "
        f"Unit of length: {length_unit} ({origin}). Unit of speed: {speed_unit}."
    )
    with np.errstate(all="ignore"):
        km_per_hour = speed * (size / SIZE["km/h"])
        if classes:
            km_per_hour = with_defaults(km_per_hour, classes, "speed", rows, notes)
        seconds = length * SIZE[length_unit] / (km_per_hour[rows] * SIZE["km/h"])
    return np.where(length == 0, 0.0, seconds)


def _copied_from_tag(table: Table, speed: Floats, unit: str) -> Bools:
    """The speeds that are the bare number of a tag such as "35 mph", as osm2gmns writes them."""

    def number(tag: str) -> float:
        found = re.match(r"\d+(?:\.\d+)?", tag)
        return float(found[0]) if found and unit in tag.lower() else np.nan

    return abs(speed - each_distinct(number, table.texts("free_speed_raw"))) < 1
