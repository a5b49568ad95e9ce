"""One simulated day, and what it came to."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from routelearn.equilibrium.gap import gap_of
from routelearn.io.sumo import elements
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.table import RouteTable
from routelearn.sumo.programs import Configuration
from routelearn.sumo.roads import Roads, Times, Trips, durations
from routelearn.sumo.vehicles import Vehicles

_EXIT_TIMES = "exit-times", "write-unfinished", "last-route"
_NOT_WANTED = "vehroute-output.internal", "vehroute-output.dua", "vehroute-output.intended-depart"


class Figures(NamedTuple):
    """Of one day. The mean trip is in seconds, and the last three count vehicles."""

    gap: float
    mean_trip_time: float
    mean_wait: float
    teleported: float
    never_entered: float
    never_arrived: float


class Day(NamedTuple):
    """The `trips` with the departures that they really had, their `routes`, and the `quickest`."""

    figures: Figures
    times: Times
    trips: Trips
    routes: RouteTable
    quickest: RouteTable
    lost: Floats
    """By vehicle, the part of its time that the quickest route would have saved."""


def simulated(
    configuration: Configuration,
    roads: Roads,
    vehicles: Vehicles,
    routes: RouteTable,
    file: Path,
    seed: int,
) -> Day:
    """Write these `routes` to that `file` and run it. SUMO's outputs go beside it."""
    with file.open("w", encoding="utf-8") as text:
        text.writelines(vehicles.lines(routes))
    configuration.simulate(
        file.parent,
        *("--route-files", file.name, "--seed", seed, "--random=false"),
        *("--vehroute-output", "driven.xml", "--statistic-output", "statistics.xml"),
        *(f"--vehroute-output.{option}" for option in _EXIT_TIMES),
        *(f"--{option}=false" for option in (*_NOT_WANTED, "human-readable-time")),
        "--output-suffix=",
    )
    statistics = {part.tag: part.attrib for part in elements(file.with_name("statistics.xml"))}
    end, wanted = float(statistics["performance"]["end"]), vehicles.trips.departure
    place = {id_: position for position, id_ in enumerate(vehicles.ids)}
    entered, arrived = np.full((2, len(place)), np.nan)
    edges, entries, exits = [np.zeros(0, int)], [np.zeros(0)], [np.zeros(0)]
    for vehicle in (one for one in elements(file.with_name("driven.xml")) if one.tag == "vehicle"):
        id_, depart, route = (
            vehicle.attrib["id"],
            float(vehicle.attrib["depart"]),
            vehicle.find("route"),
        )
        if route is None or depart < 0:
            continue
        if id_ in place:
            entered[place[id_]], arrived[place[id_]] = depart, float(vehicle.get("arrival", "nan"))
        elif not vehicles.with_stops.isdisjoint([id_, id_.rpartition(".")[0]]):
            continue
        names, left = route.attrib["edges"].split(), route.get("exitTimes", "").split()
        clock = np.array([depart, *(time for time in left if time[0] != "-")], float)
        # The edge that it was on at the end has taken at least that long.
        clock = np.r_[clock, max(end, clock[-1])] if len(clock) <= len(names) else clock
        edges.append(np.array(roads.positions(names[: len(clock) - 1])))
        entries.append(clock[:-1])
        exits.append(clock[1:])
    times = roads.times(*map(np.concatenate, (edges, entries, exits)))
    trips = vehicles.trips._replace(departure=np.where(np.isnan(entered), wanted, entered))
    quickest = or_else(roads.quickest(trips, times), routes)
    spent, least = (durations(table, trips.departure, times) for table in (routes, quickest))
    begin = float(statistics["performance"]["begin"])
    due = (wanted >= begin) & (wanted < end) | ~np.isnan(entered)
    waits, trip_times = (np.fmin(clock, end)[due] - wanted[due] for clock in (entered, arrived))
    figures = Figures(
        gap_of(spent[due].sum(), np.minimum(least, spent)[due].sum()),
        trip_times.sum() / max(due.sum(), 1),
        waits.sum() / max(due.sum(), 1),
        float(statistics["teleports"]["total"]),
        np.isnan(entered[due]).sum(),
        np.isnan(arrived[due]).sum(),
    )
    return Day(figures, times, trips, routes, quickest, (spent - least).clip(0) / spent.clip(1))


def or_else(routes: RouteTable, others: RouteTable, wanted: np.ndarray | bool = True) -> RouteTable:
    """For each vehicle its one of `routes`, if it has one and that is `wanted`; or of `others`."""
    vehicles = np.arange(len(routes.offsets) - 1)
    both, places = routes.extended(others, vehicles)
    return both.select(places + ~(wanted & (np.diff(routes.start) > 0)), routes.offsets)
