"""The cost columns of a table of links, under their plain and their GMNS names."""

import re
from dataclasses import dataclass, replace

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.costs import LinkCosts, polynomial
from routelearn.io.lengths import UnitClues, settle_units
from routelearn.io.parts import DEFAULT_B, DEFAULT_POWER, bpr_or_blocked
from routelearn.io.road_classes import road_class, with_defaults
from routelearn.io.table import Names, Table
from routelearn.io.text import counted, listed
from routelearn.io.units import SIZE, Quantity, Units, unit_named
from routelearn.numerics.arrays import Bools, Floats

LENGTH = ("length", "distance")
TIME = ("vdf_fftt", "vdf_fftt1", "free_flow_time", "fftt", "fft", "t0", "time", "travel_time")
SPEED = ("free_speed", "free_flow_speed", "speed", "speed_limit")
CAPACITY = ("capacity", "cap")
_LANE_CAPACITY = ("capacity_per_lane", "lane_capacity")
_LINK_CAPACITY = ("vdf_cap", "vdf_cap1", "link_capacity")
_LANES = ("lanes", "number_of_lanes")
_B = ("vdf_alpha", "vdf_alpha1", "bpr_alpha", "alpha", "b")
_POWER = ("vdf_beta", "vdf_beta1", "bpr_beta", "power", "beta")
_SLOPE = ("slope",)
_CONSTANT = ("constant", "intercept", *TIME)
_NOT_CARS = frozenset(
    (
        "walk",
        "pedestrian",
        "ped",
        "foot",
        "bike",
        "bicycle",
        "bus",
        "transit",
        "rail",
        "railway",
        "none",
    )
)


@dataclass(frozen=True, eq=False)
class TableCosts:
    """Each row's cost, whether it is closed to cars, and what had to be assumed."""

    costs: LinkCosts
    blocked: Bools
    cost_unit: str
    notes: list[str]


def read_costs(table: Table, clues: UnitClues, *, gmns: bool) -> TableCosts:
    """Affine costs if there is a slope column, and BPR costs otherwise.

    Under `gmns`, capacity is per lane, and the road class fills in what the format leaves
    optional.
    """
    blocked = np.array([_bars_cars(cell) for cell in table.cells(["allowed_uses"])])
    time_unit = clues.chosen.time or _heading_unit(table, TIME, "time")
    if table.has(_SLOPE):
        if table.has(CAPACITY):
            raise InputError(f"{table.source} has both a slope and a capacity column. Keep one.")
        costs = polynomial(table.numbers(_CONSTANT), table.numbers(_SLOPE), place=table.place)
        note = "Link cost is constant + slope × flow."
        return TableCosts(costs, blocked, time_unit or "cost unit", [note])

    time_unit = time_unit or "minute"
    notes: list[str] = []
    classes = (
        list(map(road_class, table.cells(["facility_type", "link_type_name"]))) if gmns else []
    )
    capacity, no_lanes = _capacities(table, classes, ~blocked, notes)
    blocked |= no_lanes
    time = table.numbers(TIME, np.nan)
    if not np.isnan(time).all():
        notes.append(f"Free-flow times are the column {table.heading(TIME)}, in {time_unit}s.")
    if (untimed := np.isnan(time) & ~blocked).any():
        seconds = _driving_seconds(table, untimed, classes, clues, notes)
        time[untimed] = seconds / SIZE[time_unit]
    b, b_origin = _or_default(table, _B, DEFAULT_B)
    power, power_origin = _or_default(table, _POWER, DEFAULT_POWER)
    notes.append(f"BPR costs: B is {b_origin}; the power is {power_origin}.")
    costs, blocked = bpr_or_blocked(
        np.where(blocked, np.inf, time), capacity, b, power, table.place
    )
    return TableCosts(costs, blocked, time_unit, notes)


def _bars_cars(allowed_uses: str) -> bool:
    uses = set(re.findall(r"\w+", allowed_uses.lower()))
    return bool(uses) and uses <= _NOT_CARS


def _heading_unit(table: Table, names: Names, quantity: Quantity) -> str | None:
    return unit_named(quantity, table.unit(names), f"{table.source}, the header")


def _or_default(table: Table, names: Names, default: float) -> tuple[Floats, str]:
    """A column with `default` in its gaps, and a few words on where the values came from."""
    values = table.numbers(names, np.nan)
    missing = np.isnan(values)
    origin = f"{default:g} by default" if missing.all() else f"the column {table.heading(names)}"
    if missing.any() and not missing.all():
        origin += f", and {default:g} by default on {counted(int(missing.sum()), 'link')}"
    return np.where(missing, default, values), origin


def _capacities(
    table: Table, classes: list[str], is_open: Bools, notes: list[str]
) -> tuple[Floats, Bools]:
    """Each link's whole capacity, and the links that have no lane."""
    whole = table.numbers(_LINK_CAPACITY, np.nan)
    if not np.isnan(whole).any():
        return whole, np.zeros(len(table), bool)
    per_lane = (
        classes or table.has(_LANE_CAPACITY) or "lane" in (table.unit(CAPACITY) or "").lower()
    )
    if not per_lane:
        if not table.has(CAPACITY):
            raise InputError(
                f"{table.source} has no column 'capacity' (for BPR costs) or 'slope' (for affine "
                f"costs); its columns are {listed(table.header)}. Add or rename one."
            )
        return np.where(np.isnan(whole), table.numbers(CAPACITY), whole), np.zeros(len(table), bool)
    blank = np.nan if classes else None
    each = table.numbers((*_LANE_CAPACITY, *CAPACITY), blank)
    lanes = table.numbers(_LANES, blank)
    needed = is_open & np.isnan(whole) & (lanes != 0)
    if classes:
        # A capacity without a number of lanes is the whole link's, not that of an assumed width.
        unstated = np.isnan(lanes) & ~np.isnan(each)
        if count := int((unstated & needed).sum()):
            notes.append(f"Default lanes on {counted(count, 'link')} with a capacity: 1.")
        lanes = with_defaults(np.where(unstated, 1.0, lanes), classes, "lanes", needed, notes)
        each = with_defaults(each, classes, "lane_capacity", needed, notes)
    non_negative("number of lanes", lanes, table.place)
    notes.append("Capacity is per lane, and is multiplied by the lanes.")
    with np.errstate(over="ignore"):
        capacity = np.where(np.isnan(whole), each * np.where(lanes == 0, 1, lanes), whole)
    return capacity, lanes == 0


def _driving_seconds(
    table: Table, rows: Bools, classes: list[str], clues: UnitClues, notes: list[str]
) -> Floats:
    """Length over speed, for the `rows` that give no time."""
    length, speed = table.numbers(LENGTH, np.nan), table.numbers(SPEED, np.nan)
    # A table that gives times and no speeds has lost a time; a default speed would hide that.
    may_assume = bool(classes) and (table.has(SPEED) or not table.has(TIME))
    for row in np.flatnonzero(rows & (np.isnan(length) | (np.isnan(speed) & (not may_assume))))[:1]:
        raise InputError(
            f"{table.place(row)}: the link has no free_flow_time, nor both a length and a speed. "
            f"Fill in one or the other; the columns are {listed(table.header)}."
        )
    length = non_negative("length", np.where(rows, length, 0.0), table.place)[rows]
    non_negative("speed", np.where(rows & ~np.isnan(speed), speed, 0.0), table.place)
    stated = Units(
        length=_heading_unit(table, LENGTH, "length") or clues.stated.length,
        speed=_heading_unit(table, SPEED, "speed") or clues.stated.speed,
    )
    length_unit, speed_unit, origin = settle_units(
        table.source, length, speed[rows], replace(clues, stated=stated, ends=clues.ends[rows])
    )
    notes.append(
        f"Free-flow time is length over speed on {counted(len(length), 'link')}. "
        f"Unit of length: {length_unit} ({origin}). Unit of speed: {speed_unit}."
    )
    with np.errstate(all="ignore"):
        km_per_hour = speed * (SIZE[speed_unit] / SIZE["km/h"])
        if classes:
            km_per_hour = with_defaults(km_per_hour, classes, "speed", rows, notes)
        seconds = length * SIZE[length_unit] / (km_per_hour[rows] * SIZE["km/h"])
    return np.where(length == 0, 0.0, seconds)
