"""SUMO's trips, vehicles and flows, as trips an hour between the ends of their edges."""

import re
from collections.abc import Hashable
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.network import Network
from routelearn.io.parts import Trips
from routelearn.io.sumo import elements, seconds
from routelearn.io.tables.ids import to_id
from routelearn.io.wording import counted, quoted

_HOUR, _DAY = 3600.0, 86_400.0
_NOT_CARS = re.compile(r"bicycle|pedestrian|bus|coach|tram|rail.*|ship|DEFAULT_(BIKE|PED|RAIL)TYPE")


def read_sumo_trips(path: Path, network: Network) -> Trips:
    """The demand in a file of routes or trips. Departures over a longer time give their mean."""
    routes: dict[str, list[str]] = {}
    kinds: dict[str, str] = {}
    rows, left_out = [], 0
    for element in elements(path):
        for part in element.iter():
            if part.tag == "vType":
                kinds[part.get("id", "")] = part.get("vClass", "")
            elif part.tag == "route" and part.get("edges", "").split():
                for id_ in {part.get("id"), element.get("id") if "route" in element.tag else None}:
                    routes.setdefault(id_ or "", part.attrib["edges"].split())
        if element.tag in ("vehicle", "trip", "flow"):
            kind = element.get("type", "")
            if _NOT_CARS.fullmatch(kinds.get(kind, kind)):
                left_out += 1
                continue
            place = f"{path}, {element.tag} {quoted(element.get('id'))}"
            rows.append((place, *_ends(element, routes, network, place), *_when(element, place)))
    if not rows:
        raise InputError(f"{path} has no trip, vehicle or flow of cars. Give a file of routes.")
    places, origins, destinations, counts, firsts, lasts = zip(*rows, strict=True)
    span = max(lasts) - min(firsts) or _HOUR
    vehicles = non_negative("number of vehicles", counts, places.__getitem__)
    note = (
        f"Trips are per hour: {vehicles.sum():,.7g} vehicles leave within {span:,.7g} seconds. "
        "Each goes from the start of its first edge to the end of its last, by any route."
    )
    notes = [note] + [f"Left out, as they are no cars: {counted(left_out, 'row')}."] * (
        left_out > 0
    )
    volume = vehicles * _HOUR / span
    return Trips(str(path), origins, destinations, volume, places.__getitem__, True, notes)


def _ends(
    element: Element, routes: dict[str, list[str]], network: Network, place: str
) -> list[Hashable]:
    own = [route.get("edges", "").split() for route in element.iter("route")]
    edges = next(filter(None, own), routes.get(element.get("route") or "?", []))
    found = []
    for side, word in enumerate(("from", "to")):
        edge = edges[-side] if edges else element.get(word)
        if edge is None and (junction := element.get(f"{word}Junction")):
            found.append(to_id(junction))
        elif edge is None:
            raise InputError(
                f"{place} names no edge or junction to go {word}. Give the routes that duarouter "
                "makes of this file."
            )
        elif (link := network.link_index.get(to_id(edge))) is None:
            raise InputError(f"{place}: the network has no edge {quoted(edge)}. Correct it.")
        else:
            found.append(network.ends(link)[side])
    return found


def _when(element: Element, place: str) -> tuple[float, float, float]:
    """How many vehicles leave, and from when to when."""
    if element.tag != "flow":
        depart = seconds(element.get("depart")) or 0.0
        return 1.0, depart, depart
    given, begin = element.attrib, seconds(element.get("begin")) or 0.0
    try:
        if "period" in given:
            rate = re.fullmatch(r"exp\((.*)\)", given["period"])
            each_second = float(rate[1]) if rate else 1 / (seconds(given["period"]) or np.nan)
        else:
            hourly = float(given.get("vehsPerHour") or given.get("perHour") or "nan")
            each_second = float(given.get("probability", hourly / _HOUR))
        number, end = float(given.get("number", "nan")), seconds(element.get("end"))
        end = end or begin + (_DAY if np.isnan(number + each_second) else number / each_second)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{place}: its rate or number of vehicles cannot be read.") from None
    return each_second * (end - begin) if np.isnan(number) else number, begin, end
