"""What is assumed about a road of which only the class is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from routelearn.io.wording import counted
from routelearn.numerics.arrays import Bools, Floats


class RoadClass(NamedTuple):
    """Speed in km/h, lanes in each direction, and vehicles per hour and lane."""

    speed: float
    lanes: float
    lane_capacity: float


ROAD_CLASSES = {
    "motorway": RoadClass(110, 2, 2000),
    "trunk": RoadClass(80, 2, 1800),
    "ramp": RoadClass(50, 1, 1500),
    "primary": RoadClass(60, 1, 1500),
    "secondary": RoadClass(50, 1, 1200),
    "tertiary": RoadClass(40, 1, 900),
    "residential": RoadClass(30, 1, 600),
    "service": RoadClass(15, 1, 300),
    "other": RoadClass(40, 1, 900),
}
_SAME_AS = {
    "freeway": "motorway",
    "highway": "trunk",
    "expressway": "trunk",
    "arterial": "primary",
    "collector": "tertiary",
    "local": "residential",
    "living_street": "service",
}
NOT_ROADS = frozenset(
    (
        *("footway", "path", "cycleway", "pedestrian", "steps", "bridleway", "corridor"),
        *("elevator", "escalator", "platform", "busway", "bus_guideway", "raceway"),
        *("construction", "planned", "proposed", "abandoned", "razed", "no"),
        *("sidewalk", "crosswalk", "bikeway", "rail", "railway", "light_rail", "tram", "subway"),
    )
)
"""The highway tags and facility types of ways that are not built for cars, or not built."""


def road_class(name: str) -> str:
    """The key of `ROAD_CLASSES` for an OpenStreetMap highway tag or a GMNS facility type."""
    name = name.strip().lower()
    if name.endswith(("_link", "ramp")):
        return "ramp"
    return name if name in ROAD_CLASSES else _SAME_AS.get(name, "other")


def with_defaults(
    values: Floats, classes: Sequence[str], field: str, needed: Bools, notes: list[str]
) -> Floats:
    """`values` with each NaN replaced by that `field` of its class, and a note that says so."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    of_class = {name: getattr(road, field) for name, road in ROAD_CLASSES.items()}
    defaults = np.fromiter(map(of_class.__getitem__, classes), np.float64)
    if (rows := np.flatnonzero(missing & needed)).size:
        used = {classes[row] for row in rows.tolist()}
        label = {"speed": "speed (km/h)", "lanes": "lanes", "lane_capacity": "capacity per lane"}
        each = (
            f"{name} {getattr(ROAD_CLASSES[name], field):g}"
            for name in ROAD_CLASSES
            if name in used
        )
        notes.append(f"Default {label[field]} on {counted(rows.size, 'link')}: {', '.join(each)}.")
    return np.where(missing, defaults, values)
