"""Settle the units of link lengths and speeds, and check them against the coordinates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from routelearn.errors import InputError
from routelearn.io.parts import LONGITUDE_LATITUDE
from routelearn.io.tables.units import LENGTH_UNITS, SIZE
from routelearn.numerics.arrays import Floats

_METRES_PER_DEGREE = 111_195.0
_SPEED_FOR = {"metre": "km/h", "kilometre": "km/h", "foot": "mph", "mile": "mph"}
_LENGTH_FOR = {
    "km/h": "kilometre",
    "mph": "mile",
    "m/s": "metre",
    "ft/s": "foot",
    "knot": "kilometre",
}
# In kilometres or miles, a typical link is far shorter than this; in metres or feet it is longer.
_LONGEST_TYPICAL_LINK = 30.0
_ABSURD_TYPICAL_LINK_METRES = 500_000.0
# With fewer links, lengths may match the wrong unit by chance.
_ENOUGH_LINKS = 20


def looks_geographic(points: Floats) -> bool:
    """Whether `points`, one per row, pass for a region's longitudes and latitudes."""
    points = points[np.isfinite(points).all(axis=1)]
    return bool(
        points.size
        and (np.abs(points) <= (180, 90)).all()
        and (np.ptp(points, axis=0) < 5).all()
        and (np.abs(points).min(axis=0) > 5).any()
        and (np.round(points, 1) != points).any()
    )


class Units(NamedTuple):
    """The units of a table's lengths and speeds, each None where nobody has stated it."""

    length: str | None = None
    speed: str | None = None


@dataclass(frozen=True, eq=False)
class UnitClues:
    """What tells the units of a table of links.

    What a file has `stated` is checked. The `usual` unit of length is that of the table's tool.
    `ends` has the coordinates of each link's two nodes, with shape (links, 2, 2) and NaN where
    unknown.
    """

    stated: Units
    usual: str | None
    ends: Floats
    crs: str | None


def settle_units(
    source: str, length: Floats, speed: Floats, chosen: Units, clues: UnitClues
) -> tuple[str, str, str]:
    """The unit of length, the unit of speed, and a few words on where the first came from."""
    stated = clues.stated
    speed_unit = chosen.speed or stated.speed
    typical = float(np.median(length))
    fit, is_sharp = _fit_to_coordinates(length, clues.ends, clues.crs)
    if chosen.length:
        unit, origin = chosen.length, "as given"
    elif stated.length:
        unit, origin = stated.length, "as the network states"
        _require_plausible(source, unit, typical, fit, is_sharp)
    elif len(matching := _fitting(fit, is_sharp)) == 1:
        unit, origin = matching[0], "which fits the coordinates"
    elif typical < _LONGEST_TYPICAL_LINK and (speed_unit or not np.isnan(speed).any()):
        unit = _LENGTH_FOR[speed_unit or "km/h"]
        origin = "assumed" if speed_unit else "assumed; miles and mph would give the same times"
    elif typical < _LONGEST_TYPICAL_LINK and np.isnan(speed).all():
        # With default speeds throughout, another unit would scale all times alike.
        unit, origin = "kilometre", "assumed, like the speeds"
    elif clues.usual:
        unit, origin = clues.usual, "as the table's tool writes it"
    else:
        raise InputError(
            f"{source}: no unit is stated for the lengths, and a typical link's is {typical:g}. "
            f"Give it with --length-unit ({', '.join(LENGTH_UNITS)})."
        )
    return unit, speed_unit or _SPEED_FOR[unit], origin


def _fit_to_coordinates(
    length: Floats, ends: Floats, crs: str | None
) -> tuple[dict[str, float], bool]:
    """For each unit, the median of length over the distance between a link's ends.

    That is about 1 for the right unit. The fit is sharp if many links agree closely on it, as
    they do where the coordinates are surveyed and not sketched.
    """
    points = ends.reshape(-1, 2)
    with np.errstate(all="ignore"):
        step = ends[:, 1] - ends[:, 0]
        if crs == LONGITUDE_LATITUDE or looks_geographic(points):
            step[:, 0] *= np.cos(np.radians(ends[:, 0, 1]))
            coordinate_sizes = [_METRES_PER_DEGREE]
        elif (np.abs(points) > 10_000).any():
            coordinate_sizes = [SIZE["metre"], SIZE["foot"]]
        else:
            return {}, False
        ratios = length / np.hypot(*step.T)
    ratios = ratios[(ratios > 1e-100) & (ratios < 1e100)]
    if not ratios.size:
        return {}, False
    low, ratio = np.quantile(ratios, [0.1, 0.5]).tolist()
    fit = {
        unit: min((ratio * SIZE[unit] / size for size in coordinate_sizes), key=_misfit)
        for unit in LENGTH_UNITS
    }
    return fit, ratios.size >= _ENOUGH_LINKS and ratio < 1.15 * low


def _fitting(fit: dict[str, float], is_sharp: bool) -> list[str]:
    """The units that fit. A rough fit tells metres from feet, but not kilometres from miles."""
    return [
        unit
        for unit, ratio in fit.items()
        if (_misfit(ratio) < 1.15 if is_sharp else _misfit(ratio) < 1.5 and SIZE[unit] <= 1)
    ]


def _misfit(ratio: float) -> float:
    return max(ratio, 1 / ratio)


def _require_plausible(
    source: str, unit: str, typical: float, fit: dict[str, float], is_sharp: bool
) -> None:
    better = []
    if fit and _misfit(fit[unit]) > 10:
        better = [other for other in fit if _misfit(fit[other]) < 1.5]
    elif is_sharp and _misfit(fit[unit]) > 1.35:
        better = _fitting(fit, is_sharp)
    if better:
        better.sort(key=lambda other: _SPEED_FOR[other] != _SPEED_FOR[unit])
        times = f"{fit[unit]:,.0f}" if fit[unit] > 10 else f"{fit[unit]:.2g}"
        raise InputError(
            f"{source}: the stated unit of length is the {unit}, which makes the links {times} "
            "times as long as the distance between their nodes' coordinates. The lengths fit the "
            f"{' or the '.join(better)}. Give the true unit with --length-unit, as in "
            f"--length-unit {better[0]}."
        )
    if typical * SIZE[unit] > _ABSURD_TYPICAL_LINK_METRES and not (fit and _misfit(fit[unit]) < 3):
        raise InputError(
            f"{source}: the stated unit of length is the {unit}, which makes a typical link "
            f"{typical * SIZE[unit] / 1000:,.0f} km long. Give the true unit with --length-unit."
        )
