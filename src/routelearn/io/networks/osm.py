"""Edges with OpenStreetMap's tags, as OSMnx keeps them in a graph or in its table of edges.

Where OSMnx has merged ways, a tag is a list of their values, or the text of such a list.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from routelearn.io.files.reading import Reading
from routelearn.io.networks.columns import (
    CAPACITY,
    DEFINITE_TIMES,
    DELAY_PARAMETERS,
    LENGTH,
    LINKS,
    TOLL,
)
from routelearn.io.networks.directions import BACKWARD, BOTH, FORWARD, Ids
from routelearn.io.networks.road_classes import NOT_ROADS
from routelearn.io.options import Chosen
from routelearn.io.tables.cells import Cells, Grid, each_distinct
from routelearn.io.tables.flags import to_flag
from routelearn.io.tables.link_rows import ENDS
from routelearn.io.tables.roles import Heading, Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import SIZE
from routelearn.io.wording import counted, listed
from routelearn.numerics.arrays import Bools, Floats

# From the most specific, which overrides the others.
_ACCESS = ("motorcar", "motor_vehicle", "vehicle", "access")
_TAGS = (
    *("highway", "railway", "service", "area", "oneway", "reversed", *_ACCESS),
    *("travel_time", "speed_kph", "maxspeed", "maxspeed:forward", "maxspeed:backward"),
    *("lanes", "lanes:forward", "lanes:backward", "lanes:both_ways"),
)
_AS_GIVEN = (LENGTH, CAPACITY, *DELAY_PARAMETERS)
_ROLES = (*map(Roles, _TAGS), *_AS_GIVEN, TOLL)
# In a graph, "time" is often left over from OSMnx's isochrones.
OSM_EDGES = Layout("links", [*_ROLES, Roles("free_flow_time", *DEFINITE_TIMES)], needs=[""])
OSM_TABLE = Layout(
    "links",
    [ENDS, Roles("link_id"), *_ROLES, Roles("free_flow_time", *DEFINITE_TIMES, "time")],
    needs=LINKS.needs,
)

# With `NOT_ROADS`, the ways that OSMnx's filter "drive" drops.
_NOT_FOR_DRIVING = NOT_ROADS | {"service", "services", "rest_area", "track"}
_SERVICES = {"alley", "driveway", "emergency_access", "parking", "parking_aisle", "private"}
_BARRING = {
    *("no", "private", "permit", "agricultural", "forestry", "delivery", "emergency"),
    *("military", "official", "bus", "psv", "false"),
}
_LIMIT = re.compile(r"(\d+(?:[.,]\d+)?)\s*(mph|knot)?")


def has_osm_tags(header: Sequence[str], are_edges: bool) -> bool:
    """Whether these are a graph's attributes (`are_edges`), or a table's columns, from OSMnx."""
    keys = {Heading.of(text).key for text in header}
    if are_edges:
        return bool(keys & {"highway", "osmid", "maxspeed", "speedkph"}) or keys == {"length"}
    signs = len(keys & {"highway", "osmid", "maxspeed"}) + ({"u", "v"} <= keys)
    return signs > 1 and "fromnodeid" not in keys


def one_way_streets(table: Table, default: bool) -> Bools:
    """The edges that are tagged as one-way. `default` holds for those without the tag."""

    def is_one_way(tag: str) -> bool:
        return (to_flag(tag) == 1 or tag in ("-1", "reverse")) if tag else default

    return np.array(_of_tag(table, "oneway", is_one_way))


def table_directions(table: Table, tails: Ids, heads: Ids) -> Floats:
    """OSMnx lists each direction of a street. A table that never does lists the streets."""
    one_way = one_way_streets(table, default=not table.has("oneway"))
    rows = np.flatnonzero(~one_way).tolist()
    streets = {(tails[n], heads[n]) for n in rows if tails[n] != heads[n]}
    if not streets or any((head, tail) in streets for tail, head in streets):
        return np.full(len(table), float(FORWARD))
    against = _of_tag(table, "oneway", lambda tag: tag in ("-1", "reverse"))
    return np.where(against, BACKWARD, np.where(one_way, FORWARD, BOTH)).astype(float)


def closed_ways(table: Table) -> Bools:
    """The edges of which some part is no road for cars, or is closed to them."""

    def tagged(tag: str, values: set[str] | frozenset[str]) -> Bools:
        return np.array(_of_tag(table, tag, lambda text: not values.isdisjoint(_words(text))))

    def present(tag: str) -> Bools:
        return np.array(_of_tag(table, tag, bool))

    barred = np.zeros(len(table), bool)
    for tag in reversed(_ACCESS):
        barred = np.where(present(tag), tagged(tag, _BARRING), barred)
    no_road = tagged("highway", _NOT_FOR_DRIVING) | (present("railway") & ~present("highway"))
    return barred | no_road | tagged("service", _SERVICES) | tagged("area", {"yes", "true"})


def as_link_table(
    table: Table, is_back: Bools | None, is_open: Bools, chosen: Chosen, notes: list[str]
) -> Table:
    """What the tags say, as the columns of a table of links.

    `is_back` marks the links that run against their edge; None if edges have no orientation.
    """
    forward, backward = _orientation(table, is_back)
    time = table.numbers("free_flow_time", np.nan)
    seconds = table.numbers("travel_time", np.nan)
    if (np.isnan(time) & ~np.isnan(seconds)).any():
        notes.append("OSMnx's travel_time, converted from seconds, serves as free_flow_time.")
    time = np.where(np.isnan(time), seconds / SIZE[chosen.take("time_unit") or "minute"], time)
    limit = _by_direction(table, "maxspeed", _km_per_hour, forward, backward)
    speed = _or_else(table.numbers("speed_kph", np.nan), limit)
    speed = _or_else(speed, np.array(_of_tag(table, "maxspeed", _km_per_hour)))
    tags = table.texts("maxspeed")
    codes = [tags[n] for n in np.flatnonzero(np.isnan(speed) & np.isnan(time) & is_open)]
    if codes := list(filter(None, codes)):
        notes.append(
            f"The road class's speed stands in for the maxspeed {listed(dict.fromkeys(codes))} "
            f"on {counted(len(codes), 'link')}."
        )
    columns: dict[str, Cells] = {
        "facility_type": _of_tag(table, "highway", lambda tag: min(_words(tag), default="")),
        "free_flow_time": time,
        "free_speed (km/h)": speed,
        "lanes": _lanes(table, forward, backward, default_one_way=is_back is not None),
    }
    for role in filter(table.has, (role for roles in _AS_GIVEN for role in roles.names)):
        unit = f" ({table.unit(role)})" if table.unit(role) else ""
        is_text = role == "delay_function"
        columns[role + unit] = table.cells(role) if is_text else table.numbers(role, np.nan)
    grid = Grid(table.source, list(columns), list(columns.values()), table.place)
    return Table(grid, LINKS, Reading())


def _orientation(table: Table, is_back: Bools | None) -> tuple[Bools, Bools]:
    """The links that run along their way, and those that run against it. Merged ones do both."""
    if is_back is None:
        return np.zeros(len(table), bool), np.zeros(len(table), bool)
    flags = _of_tag(table, "reversed", lambda tag: set(map(to_flag, _words(tag))))
    along, against = (np.array([value in found for found in flags]) for value in (0, 1))
    along |= ~against & (one_way_streets(table, default=True) | is_back.any())
    return np.where(is_back, against, along), np.where(is_back, along, against)


def _by_direction(
    table: Table, tag: str, value: Callable[[str], float], forward: Bools, backward: Bools
) -> Floats:
    """The value of ``tag:forward`` or ``tag:backward``: the lesser where both hold, or NaN."""
    ahead, back = (_of_tag(table, f"{tag}:{side}", value) for side in ("forward", "backward"))
    return np.fmin(np.where(forward, ahead, np.nan), np.where(backward, back, np.nan))


def _lanes(table: Table, forward: Bools, backward: Bools, default_one_way: bool) -> Floats:
    """The lanes in each link's own direction. The tag ``lanes`` counts both directions."""
    by_direction = _by_direction(table, "lanes", _least, forward, backward)
    opposite = _by_direction(table, "lanes", _least, backward, forward)
    turning = np.nan_to_num(_of_tag(table, "lanes:both_ways", _least))
    total = np.array(_of_tag(table, "lanes", _least))
    rest = np.maximum(_or_else(total - turning - opposite, (total - turning) / 2), 1.0)
    is_whole = one_way_streets(table, default_one_way) | (total == 0)
    return _or_else(by_direction, np.where(is_whole, total, rest))


def _of_tag(table: Table, tag: str, meaning: Callable[[str], Any]) -> list[Any]:
    def of(text: str) -> Any:
        return meaning("" if text.lower() == "nan" else text.lower())

    return each_distinct(of, table.texts(tag)) if table.has(tag) else [of("")] * len(table)


def _or_else(values: Floats, others: Floats) -> Floats:
    return np.where(np.isnan(values), others, values)


def _words(tag: str) -> list[str]:
    return re.findall(r"\w+", tag)


def _least(tag: str) -> float:
    return min((float(n.replace(",", ".")) for n, _ in _LIMIT.findall(tag)), default=np.nan)


def _km_per_hour(tag: str) -> float:
    """The mean of the limits in a tag such as "50", "30 mph", "DE:zone30" or ['50', '60']."""
    usual = "mph" if re.search(r"\b(gb|uk|us):", tag) else "km/h"
    limits = [
        float(number.replace(",", ".")) * (SIZE[unit or usual] / SIZE["km/h"])
        for number, unit in _LIMIT.findall(tag)
    ]
    limits = [limit for limit in limits if limit > 0]
    return float(np.mean(limits)) if limits else np.nan
