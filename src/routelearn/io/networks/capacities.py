"""Each link's whole capacity, from one that may be given per lane."""

import re

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.io.networks.dialects import OLD_OSM2GMNS, OSM2GMNS, Dialect
from routelearn.io.networks.road_classes import with_defaults
from routelearn.io.options import Chosen
from routelearn.io.tables.table import Table
from routelearn.io.wording import counted, listed
from routelearn.numerics.arrays import Bools, Floats

# A motorway's lane carries at most about 2,400 vehicles an hour.
_MOST_PER_LANE = 3000.0
# Under osm2gmns's smallest preset, which is 800.
_LEAST_PER_LANE = 700.0
# A few odd links, such as connectors, say nothing about the column.
_TELLING_SHARE = 0.1
# From here on, and at 9,999, a capacity stands for "never congests".
_BOUNDLESS = 49_000.0
_PER_HOUR = re.compile(r"/ ?h|per hour|vph", re.I)


def link_capacities(
    table: Table,
    dialect: Dialect,
    classes: list[str],
    is_open: Bools,
    chosen: Chosen,
    notes: list[str],
) -> tuple[Floats, Bools]:
    """Each link's whole capacity, and the links that have no lane.

    `classes` has each link's road class, or is empty where the dialect has none.
    """
    whole = table.numbers("link_capacity", np.nan)
    if dialect is OLD_OSM2GMNS:
        # It copies its capacity per lane into VDF_cap1.
        whole[whole == table.numbers("capacity", np.nan)] = np.nan
    no_lanes = np.zeros(len(table), bool)
    if not np.isnan(whole).any():
        return whole, no_lanes
    role = "capacity_per_lane" if table.has("capacity_per_lane") else "capacity"
    if not (classes or table.has(role) or table.has("link_capacity")):
        raise InputError(
            f"{table.source} has no column 'capacity' (for BPR costs) or 'slope' (for affine "
            f"costs); its columns are {listed(table.header, 30)}. Add one, or say which it is "
            "with --column capacity=NAME."
        )
    needed = is_open & np.isnan(whole)
    each = table.numbers(role, np.nan)
    if not classes:
        table.require_filled(role, needed & np.isnan(each))
    per = "lane" if role != "capacity" else _per(table, dialect, classes, needed, chosen)
    if per == "link" and not classes:
        return np.where(np.isnan(whole), np.nan_to_num(each, nan=0, posinf=np.inf), whole), no_lanes

    lanes = table.numbers("lanes", np.nan)
    no_lanes = lanes == 0
    needed &= ~no_lanes
    if not classes:
        table.require_filled("lanes", needed & np.isnan(lanes))
    non_negative("number of lanes", np.where(np.isnan(lanes), 1, lanes), table.place)
    given = ~np.isnan(each)
    if per == "link":
        lanes = np.where(given, 1.0, lanes)
        if given.any():
            notes.append("Capacity is that of the whole link.")
    elif count := int((np.isnan(lanes) & given & needed).sum()):
        # A capacity without a number of lanes is the whole link's, not that of an assumed width.
        notes.append(f"Default lanes on {counted(count, 'link')} with a capacity: 1.")
    lanes = np.where(np.isnan(lanes) & given, 1.0, lanes)
    if classes:
        lanes = with_defaults(lanes, classes, "lanes", needed, notes)
        each = with_defaults(each, classes, "lane_capacity", needed, notes)
    if per == "lane" or not given.all():
        default = "Capacity" if per == "lane" else "A default capacity"
        notes.append(f"{default} is per lane, and is multiplied by the lanes.")
    with np.errstate(over="ignore"):
        capacity = np.where(np.isnan(whole), each * np.where(no_lanes, 1, lanes), whole)
    return np.where(np.isnan(capacity), 0.0, capacity), no_lanes


def over_period(table: Table, capacity: Floats, hours: float | None, notes: list[str]) -> Floats:
    """Hourly capacities for a demand of that many `hours`, less what its peak takes of them."""
    factor = table.numbers("peak_load_factor", 1.0)
    for row in np.flatnonzero(~((factor > 0) & np.isfinite(factor)))[:1]:
        raise InputError(f"{table.place(row)}: the peak load factor must be above 0. Correct it.")
    by = [f"the {hours:g} hours of the period in the settings"] if hours else []
    by += [table.heading("peak_load_factor")] if (factor != 1).any() else []
    notes += [f"Hourly capacity is multiplied by {' and by '.join(by)}."] * bool(by)
    # DTALite's VDF_cap is that of the period already.
    hourly = np.isnan(table.numbers("link_capacity", np.nan))
    hourly |= not table.is_called("link_capacity", "vdf_cap", "vdf_cap1")
    with np.errstate(over="ignore"):
        return np.where(hourly, capacity * factor * (hours or 1.0), capacity)


def is_hourly(table: Table, dialect: Dialect) -> bool:
    """Whether the capacities are known to be per hour."""
    units = (table.unit(role) or "" for role in ("capacity", "capacity_per_lane"))
    return dialect.has_road_classes or any(map(_PER_HOUR.search, units))


def _per(table: Table, dialect: Dialect, classes: list[str], needed: Bools, chosen: Chosen) -> str:
    """What the column ``capacity`` is given for. A dialect's word is checked against the values."""
    if not table.has("capacity"):
        return dialect.capacity_per
    if per := chosen.take("capacity_per"):
        return per
    if any(word in (table.unit("capacity") or "").lower() for word in ("lane", "/ln", "vphpl")):
        return "lane"
    if dialect.capacity_per == "link" and dialect is not OSM2GMNS:
        return "link"
    capacity, lanes = table.numbers("capacity", np.nan), table.numbers("lanes", np.nan)
    real = needed & (capacity > 0) & (capacity < _BOUNDLESS) & (capacity != 9999) & (lanes > 0)
    wide = real & (lanes > 1)
    if dialect is OSM2GMNS:
        if _follows_class_alone(capacity[real], lanes[real], np.array(classes)[real]):
            return "lane"
        odd = wide & (capacity < _LEAST_PER_LANE * lanes)
        doubt = f"too little for all of them, though {dialect.name} gives the whole link's"
    else:
        odd = wide & (capacity > _MOST_PER_LANE)
        doubt = f"more than one lane carries in an hour, though {dialect.name} gives it per lane"
    if odd.sum() > _TELLING_SHARE * wide.sum():
        row = int(np.argmax(odd))
        raise InputError(
            f"{table.place(row)}: the capacity is {capacity[row]:g} with {lanes[row]:g} lanes, "
            f"which is {doubt} ({counted(int(odd.sum()), 'such link')}). Say which it is, with "
            "--capacity-per link or --capacity-per lane."
        )
    return dialect.capacity_per


def _follows_class_alone(capacity: Floats, lanes: Floats, classes: np.ndarray) -> bool:
    """Whether roads of a class have one capacity whatever their lanes, as those per lane do."""
    groups = [classes == name for name in np.unique(classes) if name not in ("other", "ramp")]
    varied = [group for group in groups if np.ptp(lanes[group])]
    return bool(varied) and all(not np.ptp(capacity[group]) for group in varied)
