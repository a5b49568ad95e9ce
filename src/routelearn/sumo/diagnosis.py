"""`diagnose`: whether a folder of iterations has settled, and if not, where and when it swings."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from scipy.sparse import csr_array

from routelearn.errors import InputError
from routelearn.io.sumo import elements, seconds
from routelearn.runtime.progress import report_progress
from routelearn.simulation.crowds import FEWEST_DAYS, judge_counts
from routelearn.simulation.outcome import Outcome

# Vehicles are counted by edge and by the time of their departure, in windows of this many seconds.
_WINDOW = 600
_MOST_DAYS, _MOST_EDGES, _NAMED_EDGES = 40, 20, 3
_FINDINGS = {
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
        Of those, the mean number that take the edge, and its standard deviation over the days.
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
        "converged", "fluctuating" (noise), "settling" (a drift), "oscillating", "periodic" or
        "undecided"; and the iterations after which an oscillation repeats, if it does.
    edges
        Up to 20, the most swinging first: see `EdgeSwing`.
    iterations, changing
        Their number, and the part of the vehicles that change route from one to the next.
    advice, command
        What to change, and the command that does it, if there is one.
    """

    outcome: Outcome
    period: int | None
    edges: list[EdgeSwing]
    iterations: int
    changing: float
    advice: str = ""
    command: str | None = None

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def findings(self) -> list[str]:
        """What happens, and where."""
        rhythm = f", with a period of {self.period} iterations" if self.period else ""
        swinging = f"The routes oscillate{rhythm}: vehicles move together, to and fro."
        lines = [_FINDINGS.get(self.outcome, swinging)]
        if self.changing:
            lines[0] += f" {self.changing:.1%} change route from one iteration to the next."
        return lines + [
            f"  On {edge.edge_id}, {edge.vehicles:,.0f} ± {edge.swing:,.0f} of the vehicles that "
            f"leave from {edge.begin:,.0f} to {edge.end:,.0f} s. Its total for the day moves by "
            f"± {edge.total_swing:,.0f}."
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
    if found.outcome.swings:
        advice = "They react too strongly, and more iterations at this rate will not help."
    elif found.outcome in (Outcome.SETTLING, Outcome.UNDECIDED):
        advice = "More iterations are needed, and a drift may yet turn into a slow wave."
    else:
        advice = "That does not show that nobody could do better."
    if not configurations:
        return replace(found, advice=advice + " Leave out --rate." * found.outcome.swings)
    advice += " This goes on from the last routes, with a rate that falls, and measures the gap:"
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
