"""The reports of `analyze` and `compare`: each one HTML file that needs nothing else."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.game.labels import route_set_label
from routelearn.numerics.digits import percent, plain
from routelearn.plots.layout import is_placed
from routelearn.plots.network import map_figure
from routelearn.plots.pages import embedded, write_page
from routelearn.plots.runs import flows_and_gap_figure
from routelearn.plots.sweeps import sweep_figure
from routelearn.plots.whatif import comparison_figure
from routelearn.studies.scenarios import Comparison
from routelearn.studies.verdict import Analysis, sections

_MOST_ROWS = 1000
_COMMAND = re.compile("`((?:routelearn|--tolls) [^`]*)`")
_STARTS = {
    "equilibrium": "next to the rest point",
    "settled": "next to the rest point that learning reaches from the empty network",
    "free-flow": "from the empty network",
    "uniform": "with all routes equally used",
    "random": "from random shares",
}
_TOLLS = {
    "fixed": "your fixed tolls",
    "optimal": "fixed tolls that make the least total cost an equilibrium",
    "marginal": "each day's tolls for the delay that a trip causes others",
    "stabilizing": "a stabilising toll, which offsets quick changes of cost",
}


def write_report(analysis: Analysis, path: str | Path) -> None:
    """Write the verdict, a map, the runs, the sweep and the table of links as one page."""
    game = analysis.game
    swinging = next((run for run in analysis.runs[::-1] if run.outcome.swings), None)
    swing = swinging.flow_deviation if swinging else None
    write_page(
        "report.html",
        path,
        analysis=analysis,
        game=game,
        sections=sections(analysis),
        setting=_setting(analysis),
        command=_COMMAND,
        percent=percent,
        plain=plain,
        critical=analysis.stability.critical_rate,
        placed=is_placed(game.network),
        map=embedded(map_figure(game, analysis.equilibrium.flow, analysis.stability, swing=swing)),
        swinging=swinging,
        runs=[(run, embedded(flows_and_gap_figure(run))) for run in analysis.runs],
        sweep=None if analysis.sweep is None else embedded(sweep_figure(analysis.sweep)),
        rows=_rows(analysis),
    )


def write_comparison(comparison: Comparison, path: str | Path) -> None:
    """Write the totals, the map of differences, and the links and pairs that change most.

    Parameters
    ----------
    comparison
        From `compare`.
    path
        The page, which needs no other file.
    """
    sides, unit = (comparison.base, comparison.scenario), comparison.base.game.cost_unit
    # Each row begins with its digits, which are those of the verdict.
    totals: dict[str, list[Any]] = {
        f"Total travel cost (trip-{unit}s)": [7, *(side.total_cost for side in sides)],
        "Trips": [7, *(side.game.demand.total for side in sides)],
        f"Mean trip ({unit}s)": [4, *(side.total_cost / side.game.demand.total for side in sides)],
        f"Critical rate (per {unit})": [4, *(side.critical_rate for side in sides)],
    }
    write_page(
        "comparison.html",
        path,
        comparison=comparison,
        base=sides[0],
        scenario=sides[1],
        totals=[(name, *values) for name, values in totals.items()],
        links=comparison.links(_MOST_ROWS // 10),
        placed=is_placed(comparison.network),
        map=embedded(comparison_figure(comparison)),
        infinity=np.inf,
        plain=plain,
    )


def _setting(analysis: Analysis) -> str:
    """Where the runs begin, on which routes, and under what, without the options' names."""
    model, run = analysis.model, analysis.runs[0]
    starts = (
        _STARTS.get(population["start"], "from your start")
        for population in run.settings["populations"]
    )
    routes = route_set_label(run.route_set)
    lines = [f"The runs begin {' or '.join(dict.fromkeys(starts))}. Route set: {routes}."]
    if not model.schedule.constant:
        lines.append(f"The rate changes over the days (the schedule {model.schedule}).")
    if model.tolls.name != "none":
        tolls = (_TOLLS.get(name, "tolls of your own") for name in model.tolls.name.split("+"))
        lines.append(f"Travellers pay {', and '.join(tolls)}.")
    return " ".join(lines)


def _rows(analysis: Analysis) -> list[tuple[Any, ...]]:
    network, flow, cost = (
        analysis.game.network,
        analysis.equilibrium.flow,
        analysis.equilibrium.cost,
    )
    weights = 0 * flow if analysis.stability.weights is None else analysis.stability.weights
    return [
        (network.link_ids[link], *network.ends(link), flow[link], cost[link], weights[link])
        for link in np.lexsort((-flow, -weights.round(4)))[:_MOST_ROWS]
    ]
