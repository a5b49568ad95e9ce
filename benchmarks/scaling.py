"""How time and memory grow with the network, the days and the points of a sweep."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, peak_bytes, require_agreement

import routelearn as rl

# The second has 10.07 times the origins × links of the first.
GRIDS = ("grid:40", "grid:86")
# A new process is charged with its parent's memory, so a small parent stands in between.
_PEAK_OF_COMMAND = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def rows(data: Path) -> list[Row]:
    sioux_falls = rl.load(data / "tntp" / "SiouxFalls")
    with rl.threads(1):
        table = [*_grids(), *_longer_sweeps(sioux_falls)]
    memory = [_analyze_memory(data / "tntp" / name) for name in ("Berlin-Center", "Austin-sdb")]
    return [*table, _two_cores(sioux_falls), *memory]


def _grids() -> list[Row]:
    figures = []
    for name in GRIDS:
        game = rl.load(name)

        def run(game: rl.RoutingGame = game) -> rl.Run:
            return rl.simulate(replace(game), rate=0.02, days=300, keep=2)

        figures.append((best_seconds(run, 2)[0], peak_bytes(run)[0]))
    work = "A grid with 10 times the origins × links"
    return [
        (work, f"{ratio:.1f} × the {what}")
        for what, ratio in zip(("time", "memory"), np.divide(*figures[::-1]), strict=True)
    ]


def _sweep(game: rl.RoutingGame, points: int, days: int) -> object:
    return rl.sweep(game, rate=np.linspace(0.05, 0.5, points), days=days)


def _longer_sweeps(game: rl.RoutingGame) -> list[Row]:
    short = partial(_sweep, game, 8, 1000)
    seconds, table = best_seconds(short)[0], []
    for what, size in {"days": (8, 10_000), "points": (80, 1000)}.items():
        ratio = best_seconds(partial(_sweep, game, *size), 2)[0] / seconds
        work = f"A sweep with 10 times the {what}"
        table.append((work, f"{ratio:.1f} × the time"))
    return table + _sweep_memory(game)


def _sweep_memory(game: rl.RoutingGame) -> list[Row]:
    sizes = {
        "8 to 80 points": ((8, 1000), (80, 1000)),
        "1,000 to 10,000 days": ((8, 1000), (8, 10_000)),
        "40,000 to 400,000 days": ((1, 40_000), (1, 400_000)),
    }
    _sweep(game, 1, 100)
    table = []
    for what, both in sizes.items():
        small, large = (peak_bytes(partial(_sweep, game, *size)) for size in both)
        extra = large[0] - small[0] - (large[1].nbytes - small[1].nbytes)
        measured = f"{max(extra, 0) / 1e6:.2f} MB more, beside its output"
        table.append((f"A sweep's memory, {what}", measured))
    return table


def _two_cores(game: rl.RoutingGame) -> Row:
    timed = []
    for count in (1, 2):
        with rl.threads(count):
            timed.append(best_seconds(partial(_sweep, game, 200, 2000)))
    (one, expected), (two, result) = timed
    require_agreement(result.identical(expected), "two cores change the sweep")
    work = "Two cores on a sweep of Sioux Falls"
    return work, f"{one / two:.2f} × one core"


def _analyze_memory(network: Path) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "routelearn", "analyze", network, "--out", folder]
        peak = int(subprocess.check_output([sys.executable, "-c", _PEAK_OF_COMMAND, *command]))
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"`analyze` on {network.name}", f"{gigabytes:.2f} GB at its peak"
