"""`diagnose`: whether a folder of iterations has settled, and if not, where and when it swings."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from scipy.sparse import csr_array

from routelearn.errors import InputError
from routelearn.io.sumo import elements, seconds
from routelearn.runtime.progress import report_progress
from routelearn.simulation.crowds import FEWEST_DAYS, judge_counts
from routelearn.simulation.outcome import Outcome
from routelearn.sumo.day import Day, simulated
from routelearn.sumo.programs import Configuration
from routelearn.sumo.roads import Roads
from routelearn.sumo.vehicles import Vehicles

# Vehicles are counted by edge and by the time of their departure, in windows of this many seconds.
_WINDOW = 600
_MOST_DAYS, _MOST_EDGES, _NAMED_EDGES = 40, 20, 3
# Above this gap, routes that have stopped moving are stuck, and not settled.
_LARGE_GAP = 0.08
# An edge swings within the day if a window's vehicles lose this part of their time by taking it,
# and another's by avoiding it. Each window needs this many vehicles.
_LARGE_LOSS, _FEWEST_VEHICLES = 0.1, 30
_WITHIN_DAY = (
    "The routes oscillate within the day: vehicles crowd onto one route, and later ones onto "
    "another. Mean times over long intervals hide that."
)
_FINDINGS = {
    Outcome.STATIONARY: "The routes are stuck, far from an equilibrium.",
    Outcome.CONVERGED: "The routes have settled: no vehicle changes its route any more.",
    Outcome.FLUCTUATING: "The routes have settled but for noise: vehicles change route one by one, "
    "and not together.",
    Outcome.SETTLING: "The routes still drift: vehicles move together, in one direction.",
    Outcome.UNDECIDED: f"It takes {2 * FEWEST_DAYS - 1} iterations to tell.",
}


class EdgeSwing(NamedTuple):
    """An edge on which vehicles move together.

    Attributes
    ----------
    edge_id, begin, end
        The edge, and the departure times in seconds of the vehicles that swing most on it.
    vehicles, swing
        Of those, the mean number that take the edge, and its standard deviation over the
        iterations. For a swing within the day, the deviation is over the windows of departure.
    total_swing
        That of the edge's count over the whole day, which can hide the others.
    """

    edge_id: str
    begin: float
    end: float
    vehicles: float
    swing: float
    total_swing: float


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found, in the second half of the iterations.

    Attributes
    ----------
    outcome, period
        "converged", "fluctuating" (noise), "settling" (a drift), "oscillating", "periodic",
        "stationary" (stuck at a large gap) or "undecided"; and the iterations after which an
        oscillation repeats, if it does.
    edges
        Up to 20, the most swinging first: see `EdgeSwing`.
    iterations, changing
        Their number, and the part of the vehicles that change route from one to the next.
    gap, within_day
        The last iteration's relative gap, by one more simulation of it; and whether it is within
        that day that vehicles swing between routes, though one iteration may be like the next.
    advice, command
        What to change, and the command that does it, if there is one.
    """

    outcome: Outcome
    period: int | None
    edges: list[EdgeSwing]
    iterations: int
    changing: float
    gap: float | None = None
    within_day: bool = False
    advice: str = ""
    command: str | None = None

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def findings(self) -> list[str]:
        """What happens, and where."""
        rhythm = f", with a period of {self.period} iterations" if self.period else ""
        swinging = f"The routes oscillate{rhythm}: vehicles move together, to and fro."
        lines = [_WITHIN_DAY if self.within_day else _FINDINGS.get(self.outcome, swinging)]
        if self.changing:
            lines[0] += f" {self.changing:.1%} change route from one iteration to the next."
        if self.gap is not None:
            lines[0] += f" The last one has a gap of {self.gap:.1%}."
        return lines + [
            f"  On {edge.edge_id}, {edge.vehicles:,.0f} ± {edge.swing:,.0f} of the vehicles that "
            f"leave from {edge.begin:,.0f} to {edge.end:,.0f} s."
            + f" Its total for the day moves by ± {edge.total_swing:,.0f}."
            * (not self.within_day)
            for edge in self.edges[:_NAMED_EDGES]
        ]

    def sentences(self) -> list[str]:
        """The findings and the advice, in plain words."""
        return [*self.findings(), *filter(None, [self.advice, self.command])]


def diagnose(folder: str | Path) -> Diagnosis:
    """Say whether the routes in a folder of iterations have settled.

    Parameters
    ----------
    folder
        One that SUMO's ``duaIterate.py`` or `assign` has worked in.

    Returns
    -------
    Diagnosis
    """
    folder = Path(folder)
    numbered = [path for path in folder.glob("[0-9][0-9][0-9]*/") if path.name.isdigit()]
    numbered.sort(key=lambda path: int(path.name))
    days = [files for path in numbered if (files := sorted(_route_files(path)))]
    if any(folder.glob("*/*.sumocfg")):
        # An iteration that was stopped before its simulation may have only half its routes.
        days = [files for files in days if any(files[0].parent.glob("*.sumocfg"))]
    if not days:
        raise InputError(f"{folder} holds no iterations: no routes in folders 000, 001 and so on.")
    found = diagnosed(days)
    configurations = sorted(days[-1][0].parent.glob("*.sumocfg"))
    if configurations:
        try:
            found = _measured(found, configurations[0])
        except InputError as error:
            return replace(found, advice=f"The gap could not be measured. {error}")
    if found.outcome.swings:
        advice = "They react too strongly, and more iterations at this rate will not help."
    elif found.outcome in (Outcome.SETTLING, Outcome.UNDECIDED):
        advice = "More iterations are needed, and a drift may yet turn into a slow wave."
    elif found.outcome == Outcome.STATIONARY:
        advice = "More iterations of this kind will not help."
    else:
        return found
    if not configurations:
        return replace(found, advice=advice + " Leave out --rate." * found.outcome.swings)
    advice += " This goes on from the last routes, with times by the minute and a rate that falls:"
    return replace(found, advice=advice, command=_command(configurations[0], days[-1], folder))


def diagnosed(days: Sequence[Sequence[Path]]) -> Diagnosis:
    """From the route files of each of the `days`."""
    late = days[len(days) // 2 :][-_MOST_DAYS:]
    vehicles: dict[str, int] = {}
    places: dict[tuple[str, int], int] = {}
    counts, earlier, changes, times_there = [], dict[str, int](), [], csr_array((0, 0))
    for done, files in enumerate(late):
        report_progress("Iterations", done, len(late))
        routes, rows, columns = {}, [], []
        for id_, departure, edges in (row for file in files for row in _routes(file)):
            routes[id_], window, passed = hash(edges), int(departure // _WINDOW), set(edges.split())
            rows += [vehicles.setdefault(id_, len(vehicles))] * len(passed)
            columns += [places.setdefault((edge, window), len(places)) for edge in sorted(passed)]
        there = csr_array((np.ones(len(rows)), (rows, columns)), (len(vehicles), len(places)))
        times_there.resize(there.shape)
        times_there = times_there + there
        counts.append(there.sum(axis=0))
        changes += [route != earlier[id_] for id_, route in routes.items() if id_ in earlier]
        earlier = routes
    report_progress("Iterations", 1, 1)
    table = np.array([np.pad(row, (0, len(places) - len(row))) for row in counts])
    chance = times_there / len(late)
    independent = (chance - chance.multiply(chance)).sum(axis=0).round(9)
    outcome, period, swing = judge_counts(table, independent)

    ids, edge_of = np.unique([edge for edge, _ in places], return_inverse=True)
    windows, by_edge = [window for _, window in places], np.bincount(edge_of, swing**2)
    swings = []
    for edge in np.argsort(-by_edge.round(6), kind="stable")[:_MOST_EDGES]:
        if by_edge[edge]:
            worst = int(np.argmax(swing * (edge_of == edge)))
            span = _WINDOW * float(windows[worst]), _WINDOW * (windows[worst] + 1.0)
            total = float(table[:, edge_of == edge].sum(axis=1).std())
            figures = float(table[:, worst].mean()), float(swing[worst]), total
            swings.append(EdgeSwing(str(ids[edge]), *span, *figures))
    return Diagnosis(outcome, period, swings, len(days), sum(changes) / max(len(changes), 1))


def _measured(found: Diagnosis, iteration: Path) -> Diagnosis:
    """With what a simulation of that `iteration` shows. Its own outputs are too coarse."""
    with TemporaryDirectory(prefix="routelearn-") as name:
        scratch = Path(name).resolve()
        configuration = Configuration(["-c", iteration.resolve()], scratch / "scenario.sumocfg")
        roads = Roads(configuration.files("net-file")[0])
        vehicles = Vehicles(configuration, roads, 0, scratch)
        day = simulated(configuration, roads, vehicles, vehicles.routes, scratch / "day.rou.xml", 0)
    found = replace(found, gap=day.figures.gap)
    if day.figures.gap < _LARGE_GAP or found.outcome.swings:
        return found
    if edges := _swings_within(day, roads):
        return replace(found, outcome=Outcome.OSCILLATING, within_day=True, edges=edges)
    at_rest = found.outcome in (Outcome.CONVERGED, Outcome.FLUCTUATING)
    return replace(found, outcome=Outcome.STATIONARY) if at_rest else found


def _swings_within(day: Day, roads: Roads) -> list[EdgeSwing]:
    """The edges that too many take at some times of the `day`, and too few at others."""
    windows, window = np.unique(day.trips.departure // _WINDOW, return_inverse=True)
    shape = len(window), len(roads.ids)
    taken, better = (
        csr_array((np.ones(len(routes.links)), routes.links, routes.start), shape)
        for routes in (day.routes, day.quickest)
    )
    leaving = csr_array((np.ones(len(window)), (window, np.arange(len(window)))))
    count, concerned = ((leaving @ uses).toarray() for uses in (taken, taken.maximum(better)))
    lost = (leaving.multiply(day.lost) @ (taken - better)).toarray()
    lost *= (concerned >= _FEWEST_VEHICLES) / concerned.clip(1)
    both_ways = np.minimum(lost.max(axis=0), -lost.min(axis=0))
    swings = []
    for edge in np.argsort(-both_ways.round(6), kind="stable")[:_MOST_EDGES]:
        if both_ways[edge] >= _LARGE_LOSS:
            worst, used = lost[:, edge].argmax(), concerned[:, edge] >= _FEWEST_VEHICLES
            span = _WINDOW * float(windows[worst]), _WINDOW * (float(windows[worst]) + 1)
            figures = float(count[worst, edge]), float(count[used, edge].std()), 0.0
            swings.append(EdgeSwing(roads.ids[edge], *span, *figures))
    return swings


def _route_files(iteration: Path) -> list[Path]:
    return [*iteration.glob("*.rou.xml"), *iteration.glob("*.rou.xml.gz")]


def _routes(file: Path) -> list[tuple[str, float, str]]:
    """Each vehicle's id, departure and edges."""
    named, found = {}, []
    for element in elements(file):
        if element.tag == "route":
            named[element.get("id")] = element.get("edges", "")
        elif element.tag == "vehicle":
            route = element.find("route")
            edges = named.get(element.get("route"), "") if route is None else route.get("edges", "")
            found.append((element.get("id", ""), seconds(element.get("depart")) or 0.0, edges))
    return found


def _command(configuration: Path, routes: Sequence[Path], folder: Path) -> str:
    """`assign` on the network, the additional files and the model of an iteration."""
    options = {one.tag: one.get("value", "") for group in elements(configuration) for one in group}
    net, more = (
        [
            str((configuration.parent / unquote(name)).resolve())
            for name in options.get(option, "").split(",")
            if name and not name.endswith("edgedata.add.xml")
        ]
        for option in ("net-file", "additional-files")
    )
    words = [
        "routelearn",
        "sumo",
        "assign",
        *net,
        *map(str, routes),
        "--out",
        str(folder / "settled"),
    ]
    words += ["--meso"] * (options.get("mesosim") == "true")
    kept = [
        f"--{name}={value}"
        for name, value in options.items()
        if name.startswith(("meso-", "time-to-teleport")) or name in ("begin", "end")
    ]
    kept += [f"--additional-files={','.join(more)}"] * bool(more)
    return shlex.join(words + ["--"] * bool(kept) + kept)
