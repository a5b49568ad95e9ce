"""Every public function on a network, beside a floor, and how its time grows with the network.

Usage: python benchmarks/survey.py DATA [WORK ...]

The floor of a computation is SciPy's Dijkstra from all origins, once for each pass over origins ×
links that the plain method needs. That of a table is pandas, and that of a page or figure is as
many empty Matplotlib figures.
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fit_accuracy import counted
from matplotlib.figure import Figure
from measure import best_seconds, dijkstra_seconds

import routelearn as rl

NETWORKS = ("Eastern-Massachusetts", "Barcelona")
# The second has 10.2 times the origins × links of the first.
GRIDS = ("grid:14", "grid:30")
DAYS = 300
# The passes that an equilibrium takes at best; and those of a rest point with its eigenvalue.
SOLVE, THRESHOLD = 10, 60

Work = tuple[str, Callable[[], Any], Callable[[], float]]
"""A name, what is timed, and the seconds of its floor."""


class Survey:
    """The work on one game. Each computation gets a copy, which remembers no earlier result."""

    def __init__(self, game: rl.RoutingGame, folder: Path) -> None:
        self.game, self.folder, self.found = game, folder, rl.user_equilibrium(game)
        self.critical, self.sweep = rl.stability(game).critical_rate, dijkstra_seconds(game)
        self.busiest = game.network.link_ids[self.found.flow.argmax()]
        self.narrowed = rl.Change("capacity", self.busiest, 0.5)

    def __iter__(self) -> Iterator[Work]:
        for name, passes, work in self.computations():
            yield name, lambda f=work: f(replace(self.game)), lambda n=passes: n * self.sweep
        yield from self.files()
        for name, count, draw in self.figures():
            yield name, draw, lambda n=count: n * best_seconds(_empty_figure)[0]

    def computations(self) -> Iterator[tuple[str, int, Callable[[rl.RoutingGame], Any]]]:
        calm, wild, flow = 0.8 * self.critical, 2 * self.critical, self.found.flow
        noisy = {"noise": 0.01, "demand_noise": 0.02}
        event = [replace(self.narrowed, first_day=50, last_day=80)]
        rates = self.critical * np.linspace(0.5, 2, 8)
        run, theta = {"rate": wild, "days": DAYS}, 10 * self.critical
        yield "relative_gap", 1, lambda g: rl.relative_gap(g, flow)
        yield "skims", 1, lambda g: rl.skims(g, flow)
        yield "user_equilibrium", SOLVE, rl.user_equilibrium
        yield "system_optimum", SOLVE, rl.system_optimum
        yield "logit_equilibrium", THRESHOLD, lambda g: rl.logit_equilibrium(g, theta)
        yield "list_routes", SOLVE, lambda g: rl.list_routes(g, "equilibrium")
        yield "route_flows", THRESHOLD, rl.route_flows
        yield "select_link", THRESHOLD, lambda g: rl.select_link(g, self.busiest)
        yield "stability", THRESHOLD, rl.stability
        yield "stability, at a rate", 6 * THRESHOLD, lambda g: rl.stability(g, rate=wild)
        yield "stability, Logit", 10 * THRESHOLD, lambda g: rl.stability(g, rl.Logit(0.5))
        yield "stability, REP", THRESHOLD, lambda g: rl.stability(g, rl.REP())
        yield "sensitivity", 3 * THRESHOLD, rl.sensitivity
        yield "sensitivity, Logit", 12 * THRESHOLD, lambda g: rl.sensitivity(g, rl.Logit(0.5))
        yield "compare", 2 * THRESHOLD, lambda g: rl.compare(g, g.with_changes([self.narrowed]))
        yield "logit_region", THRESHOLD, lambda g: rl.logit_region(g, theta)
        scales = {"rate": wild, "parameter": "demand_scale", "values": [0.5, 1]}
        yield "critical_values", 6 * THRESHOLD, lambda g: rl.critical_values(g, **scales)
        yield "fluctuations", len(flow), lambda g: rl.fluctuations(g, rate=calm, **noisy)
        yield "simulate", DAYS, lambda g: rl.simulate(g, rate=calm, days=DAYS)
        yield "simulate, Logit", DAYS, lambda g: rl.simulate(g, rl.Logit(0.5), **run)
        yield "simulate, tsallis", DAYS, lambda g: rl.simulate(g, rl.FoReL("tsallis:0.5"), **run)
        yield "simulate, an event", DAYS, lambda g: rl.simulate(g, changes=event, **run)
        yield "sweep", 8 * DAYS, lambda g: rl.sweep(g, rate=rates, days=DAYS)
        yield "attractors", 8 * DAYS, lambda g: rl.attractors(g, starts=8, **run)
        yield "orbit", 2000, lambda g: rl.orbit(g, rate=1.1 * self.critical, period=2)
        yield "compare_tolls", 4 * DAYS, lambda g: rl.compare_tolls(g, **run)
        yield "analyze", 10 * DAYS, lambda g: rl.analyze(g, days=DAYS)
        # A filter follows some 40 directions through 20 passes.
        yield "fit", 60 * 40 * 20, lambda g: rl.fit(g, self.counts)

    def files(self) -> Iterator[Work]:
        game, path, ids = self.game, self.folder / "table.csv", self.game.network.link_ids
        columns = {"flow": self.found.flow, "cost": self.found.cost}
        links = pd.DataFrame({"link_id": ids} | columns)
        ends = pd.DataFrame(map(game.network.ends, range(len(ids))), columns=["From", "To"])

        def writing(table: pd.DataFrame) -> float:
            return best_seconds(lambda: table.to_csv(self.folder / "plain.csv", index=False))[0]

        def reading(name: str, read: Callable[..., Any], table: pd.DataFrame) -> Work:
            table.to_csv(own := self.folder / f"{name}.txt", sep="\t", index=False)
            plain = partial(pd.read_table, own)
            return name, lambda: read(game, own), lambda: best_seconds(plain)[0]

        yield "write_links", lambda: rl.write_links(game, path, **columns), lambda: writing(links)
        skims = rl.skims(game)
        pairs = pd.DataFrame(skims.cost).stack().reset_index()
        yield "write_skims", lambda: rl.write_skims(skims, path), lambda: writing(pairs)
        yield reading("read_flows", rl.read_flows, ends.assign(Volume=links.flow))
        yield reading("read_tolls", rl.read_tolls, links[["link_id"]].assign(toll=links.cost))
        yield reading("read_counts", rl.read_counts, self.counts)
        flows, stored = pd.DataFrame(self.run.flows), self.folder / "run.nc"
        yield "save", lambda: rl.save(self.run, stored), lambda: writing(flows)
        rl.save(self.run, stored)
        yield "open_dataset", lambda: rl.open_dataset(stored), lambda: writing(flows)

    def figures(self) -> Iterator[tuple[str, int, Callable[[], Any]]]:
        page, picture, plots = self.folder / "page.html", self.folder / "figure.png", rl.plots
        analysis = rl.analyze(self.game, days=DAYS)
        comparison = rl.compare(self.game, self.game.with_changes([self.narrowed]))
        yield "write_report", 5, lambda: rl.write_report(analysis, page)
        yield "write_comparison", 1, lambda: rl.write_comparison(comparison, page)
        event = [replace(self.narrowed, first_day=50, last_day=80)]
        disrupted = rl.simulate(self.game, rate=0.8 * self.critical, days=DAYS, changes=event)
        yield "write_disruption", 3, lambda: rl.write_disruption(disrupted, page)
        for draw, count, *shown in [
            (plots.map_figure, 1, self.game, self.found.flow, analysis.stability),
            (plots.run_figure, 4, self.run),
            (plots.phase_figure, 1, self.run),
            (plots.sweep_figure, 2, analysis.sweep),
            (plots.sensitivity_figure, 2, analysis.widening),
        ]:
            yield draw.__name__, count, lambda f=draw, a=shown: plots.save_figure(f(*a), picture)

    @cached_property
    def run(self) -> rl.Run:
        options = {"noise": 0.01, "demand_noise": 0.02, "start": "equilibrium"}
        return rl.simulate(self.game, rate=0.8 * self.critical, days=160, keep=60, **options)

    @cached_property
    def counts(self) -> pd.DataFrame:
        counters = min(self.game.network.links // 2, 200)
        return counted(self.game, self.run.flows, np.random.default_rng(0), counters)


def _empty_figure() -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=200)


def _seconds(work: Callable[[], Any]) -> float:
    """NaN if the work is refused. Only what is quick is worth a second try."""
    try:
        first = best_seconds(work, 1, time.process_time)[0]
        return first if first > 10 else min(first, best_seconds(work, 1, time.process_time)[0])
    except (rl.InputError, rl.TargetMissed):
        return np.nan


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sources = [*(Path(sys.argv[1]) / "tntp" / name for name in NETWORKS), *GRIDS]
    print(f"| Work | {' | '.join(NETWORKS)} | {GRIDS[1]} | Growth from {GRIDS[0]} |")
    print("|---|---|---|---|---|")
    with rl.threads(1), tempfile.TemporaryDirectory() as folder:
        surveys = [Survey(rl.load(own), Path(tempfile.mkdtemp(dir=folder))) for own in sources]
        for row in zip(*surveys, strict=True):
            if row[0][0].startswith(tuple(sys.argv[2:]) or ""):
                seconds, floors = [_seconds(own[1]) for own in row], [own[2]() for own in row]
                cells = [f"{seconds[n] / floors[n]:.2g} ({seconds[n]:.2g} s)" for n in (0, 1, 3)]
                growth = seconds[3] / seconds[2]
                print(f"| {row[0][0]} | {' | '.join(cells)} | {growth:.1f} |", flush=True)


if __name__ == "__main__":
    main()
