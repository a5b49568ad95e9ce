"""How time and memory grow with the network, the days and the points of a sweep."""

import os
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
# A run's own record stops growing at this size, which it reaches after 40,000 days.
RECORD_BYTES = 1_000_000


def rows(data: Path) -> list[Row]:
    """(work, measured ratio, target, met) for each target."""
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
        (work, f"{ratio:.1f} × the {what}", "12 ×", ratio <= 12)
        for what, ratio in zip(("time", "memory"), np.divide(*figures[::-1]), strict=True)
    ]


def _sweep(game: rl.RoutingGame, points: int, days: int) -> object:
    return rl.sweep(game, rate=np.linspace(0.05, 0.5, points), days=days)


def _longer_sweeps(game: rl.RoutingGame) -> list[Row]:
    short = partial(_sweep, game, 8, 1000)
    seconds, (memory, kept) = best_seconds(short)[0], peak_bytes(short)
    table = []
    for what, size in {"days": (8, 10_000), "points": (80, 1000)}.items():
        long = partial(_sweep, game, *size)
        ratio, (peak, result) = best_seconds(long, 2)[0] / seconds, peak_bytes(long)
        extra, work = (
            peak - memory - (result.nbytes - kept.nbytes),
            f"A sweep with 10 times the {what}",
        )
        table.append((work, f"{ratio:.1f} × the time", "11 ×", ratio <= 11))
        measured = f"{max(extra, 0) / 1e6:.2f} MB more, beside its output"
        table.append((work, measured, "1 MB, however long", extra <= RECORD_BYTES))
    return table


def _two_cores(game: rl.RoutingGame) -> Row:
    timed = []
    for count in (1, 2):
        with rl.threads(count):
            timed.append(best_seconds(partial(_sweep, game, 200, 2000), 1))
    (one, expected), (two, result) = timed
    require_agreement(result.identical(expected), "two cores change the sweep")
    work = "Two cores on a sweep of Sioux Falls"
    return work, f"{one / two:.2f} × one core", "1.7 ×", one >= 1.7 * two


def _analyze_memory(network: Path) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "routelearn", "analyze", network, "--out", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
    require_agreement(status == 0, f"analyze failed on {network.name}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"`analyze` on {network.name}", f"{gigabytes:.2f} GB at its peak", "2 GB", gigabytes < 2
