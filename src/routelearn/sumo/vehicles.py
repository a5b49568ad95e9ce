"""A scenario's demand: the vehicles that choose their routes, and all that passes through."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring
from xml.sax.saxutils import escape

import numpy as np

from routelearn.errors import InputError
from routelearn.io.sumo import elements, seconds
from routelearn.routes.listed.table import RouteTable
from routelearn.sumo.programs import Configuration, run
from routelearn.sumo.roads import Roads, Trips

_DEFINITIONS = "vType", "vTypeDistribution", "route", "routeDistribution"
_ON_A_TIMETABLE = {"bus", "coach", "tram", "rail", "rail_urban", "rail_electric", "rail_fast"}
_BUILT_IN_TYPES = {"DEFAULT_BIKETYPE": "bicycle", "DEFAULT_TAXITYPE": "taxi"}
_BUILT_IN_TYPES |= {"DEFAULT_RAILTYPE": "rail", "DEFAULT_PEDTYPE": "pedestrian"}
# What says where a trip goes, or when a flow's vehicles leave. A vehicle has its route instead.
_OF_ENDS = {
    end + kind for end in ("from", "to", "via") for kind in ("", "XY", "LonLat", "Junction")
}
_OF_FLOWS = {"begin", "end", "number", "period", "vehsPerHour", "perHour", "probability"}
_REPLACED = _OF_ENDS | _OF_FLOWS | {"viaJunctions", "route"}
_FIXING_THE_ROUTE = {"line", "departEdge", "arrivalEdge"}


class Traveller(NamedTuple):
    """A vehicle's element, as the text before its route's edges and the text after them."""

    before: str
    after: str


class Vehicles:
    """Those of a `configuration`. The `folder` is for scratch files.

    Attributes
    ----------
    ids, trips
        The travellers, in the order of their departures.
    routes, is_given
        A first route for each, and whether it is the user's.
    others
        The number of vehicles, flows and persons that pass through unchanged.
    with_stops
        The ids of the vehicles and flows among those whose times say nothing of the traffic.
    """

    def __init__(self, configuration: Configuration, roads: Roads, seed: int, folder: Path) -> None:
        self._names = [escape(edge, {'"': "&quot;"}) for edge in roads.ids]
        self._classes: dict[str, frozenset[str]] = {}
        self._fixed_routes: set[str] = set()
        self._rows: list[tuple[float, str | int]] = []
        self.with_stops: set[str] = set()
        self.others = 0
        for path in configuration.files("additional-files"):
            for element in elements(path):
                self._define(element)
        choosing = folder / "choosing.rou.xml"
        with choosing.open("w", encoding="utf-8") as file:
            file.write("<routes>\n")
            file.writelines(self._sort_out(configuration.files("route-files")))
            file.write("</routes>\n")
        self._take(_routed(configuration, choosing, seed), choosing, roads)

    def lines(self, routes: RouteTable) -> Iterator[str]:
        """A route file in which each traveller has that one of the `routes`."""
        names, start = np.array(self._names, object)[routes.links].tolist(), routes.start.tolist()
        yield '<?xml version="1.0" encoding="UTF-8"?>\n<routes>\n'
        for _, row in self._rows:
            if isinstance(row, str):
                yield row
            else:
                before, after = self._travellers[row]
                yield before + " ".join(names[start[row] : start[row + 1]]) + after
        yield "</routes>\n"

    def _define(self, element: Element) -> None:
        if element.tag.startswith("vType"):
            for member in element.iter("vType"):
                kinds = frozenset([member.get("vClass", "passenger")])
                self._classes[member.get("id", "")] = self._classes.get(
                    member.get("refId", ""), kinds
                )
            members = [member.get("id", "") for member in element.iter("vType")]
            members += element.get("vTypes", "").split()
            self._classes[element.get("id", "")] = frozenset().union(
                *map(self._classes_of, members)
            )
        elif element.tag.startswith("route") and self._is_fixed(element):
            self._fixed_routes.update(route.get("id", "") for route in element.iter())
            self._fixed_routes.discard("")

    def _classes_of(self, type_id: str) -> frozenset[str]:
        return self._classes.get(type_id) or frozenset([_BUILT_IN_TYPES.get(type_id, "passenger")])

    def _is_fixed(self, element: Element) -> bool:
        """Whether it stops on its way, or repeats it."""
        return any(
            part.tag == "stop"
            or "repeat" in part.attrib
            or not self._fixed_routes.isdisjoint([part.get("route"), part.get("refId")])
            for part in element.iter()
        )

    def _sort_out(self, paths: Iterable[Path]) -> Iterator[str]:
        """Keep what passes through, and yield the others with the definitions that they need."""
        for path in paths:
            latest = 0.0
            for element in elements(path):
                text = f"    {tostring(element, 'unicode')}\n"
                if element.tag in _DEFINITIONS:
                    self._define(element)
                    self._rows.append((-np.inf, text))
                    yield text
                    continue
                departure = seconds(element.get("depart", element.get("begin", "0")))
                latest = latest if departure is None else departure
                if (
                    element.tag in ("vehicle", "trip", "flow")
                    and departure is not None
                    and _FIXING_THE_ROUTE.isdisjoint(element.attrib)
                    and _ON_A_TIMETABLE.isdisjoint(self._classes_of(element.get("type", "")))
                    and not self._is_fixed(element)
                ):
                    yield text
                    continue
                self._rows.append((latest, text))
                self.others += 1
                if self._is_fixed(element):
                    self.with_stops.add(element.get("id", ""))

    def _take(self, routed: Path, given: Path, roads: Roads) -> None:
        """Each `routed` vehicle has the attributes of the element that was `given` for it."""
        sources = {
            (element.tag == "flow", element.get("id")): element
            for element in elements(given)
            if element.tag not in _DEFINITIONS
        }
        self.ids, self._travellers = list[str](), list[Traveller]()
        departures, classes, routes, waypoints, is_given = [], [], [], [], []
        for vehicle in (element for element in elements(routed) if element.tag == "vehicle"):
            id_, depart = vehicle.attrib["id"], vehicle.attrib["depart"]
            source = sources.pop((False, id_), None)
            source = sources[True, id_.rpartition(".")[0]] if source is None else source
            edges = roads.positions(vehicle.findall("route")[0].attrib["edges"].split())
            via = roads.positions(vehicle.get("via", "").split())
            # A round trip has no other purpose that we could know of.
            waypoints.append(edges if edges[0] == edges[-1] else [edges[0], *via, edges[-1]])
            routes.append(edges)
            classes.append(self._classes_of(source.get("type", "")))
            is_given.append("route" in source.attrib or source.find(".//route") is not None)
            depart = source.attrib.get("depart", depart)
            departures.append(seconds(depart) or 0.0)
            self._rows.append((departures[-1], len(self.ids)))
            self._travellers.append(_as_vehicle(source, id_, depart))
            self.ids.append(id_)
        for is_flow, left_out in sources:
            if not is_flow:
                raise InputError(f"SUMO's router left out the vehicle {left_out!r}. Is it valid?")
        if not self.ids:
            raise InputError(
                "No vehicle can choose its route: buses, persons and those with stops keep theirs."
            )
        self._rows.sort(key=lambda row: row[0])
        self.routes, self.is_given = RouteTable.of(routes), np.array(is_given)
        self.trips = Trips(np.array(departures), RouteTable.of(waypoints), *roads.open_to(classes))


def _routed(configuration: Configuration, trips: Path, seed: int) -> Path:
    """SUMO's router turns flows into vehicles, and zones and places into edges."""
    options = {name: configuration.files(name) for name in ("net-file", "additional-files")}
    files = [f"--{name}={','.join(map(str, paths))}" for name, paths in options.items() if paths]
    run(
        "duarouter",
        *files,
        *("--route-files", trips.name, "--output-file", "routed.rou.xml", "--seed", seed),
        *("--alternatives-output", "NUL", "--skip-new-routes", "--unsorted-input"),
        *("--junction-taz", "--no-step-log", "--no-warnings"),
        folder=trips.parent,
    )
    return trips.with_name("routed.rou.xml")


def _as_vehicle(source: Element, id_: str, depart: str) -> Traveller:
    kept = {name: value for name, value in source.attrib.items() if name not in _REPLACED}
    kept |= {"via": source.attrib["via"]} if "via" in source.attrib else {}
    vehicle = Element("vehicle", kept | {"id": id_, "depart": depart})
    vehicle.append(Element("route", edges="\0"))
    vehicle.extend(child for child in source if not child.tag.startswith("route"))
    before, after = tostring(vehicle, "unicode").split("\0")
    return Traveller(f"    {before}", f"{after}\n")
