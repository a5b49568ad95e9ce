"""How long reading takes, beside shortest paths and as the trip table grows.

Run alone with ``python benchmarks/reading.py DATA``, where DATA holds the real networks.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from routelearn.formats.load import load

_ZONES = 1000
_PAIRS = 80_000


def rows(data: Path) -> list[tuple[str, str, str, bool]]:
    """(work, measured ratio, target, whether it is met) for each measurement."""
    sweeps = _reading_in_sweeps(data / "tntp" / "Austin-sdb")
    table = [
        ("Read Austin-sdb", f"{sweeps:.2f} SciPy sweeps from all zones", "under 2", sweeps < 2)
    ]
    for name, write in (("TNTP", _write_tntp), ("CSV", _write_csv)):
        growth = _growth(write)
        work = f"Read 10 times as many {name} trips"
        table.append((work, f"{growth:.1f} times as long", "about 10 (at most 13)", growth <= 13))
    return table


def _seconds(work: Callable[[], object]) -> float:
    """The least processor time of three runs, which leaves out compiling."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _reading_in_sweeps(folder: Path) -> float:
    game = load(folder)
    graph, nodes = game.network.graph, game.network.nodes
    matrix = csr_array((game.costs.free, (graph.tail, graph.head)), shape=(nodes, nodes))
    sweep = _seconds(lambda: dijkstra(matrix, indices=game.demand.pairs.origins))
    return _seconds(lambda: load(folder)) / sweep


def _growth(write: Callable[[Path, list[tuple[int, int, float]]], Path]) -> float:
    """The time for a tenfold trip table over that for the plain one, on a star of links."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spokes = "".join(f"0,{zone},1,1\n{zone},0,1,1\n" for zone in range(1, _ZONES + 1))
        (folder / "links.csv").write_text("from,to,constant,slope\n" + spokes)
        times = []
        for pairs in (_PAIRS, 10 * _PAIRS):
            origin, destination = np.divmod(np.sort(random.permutation(_ZONES**2)[:pairs]), _ZONES)
            volume = random.uniform(1, 99, pairs).round(2)
            trips = zip(
                (origin + 1).tolist(), (destination + 1).tolist(), volume.tolist(), strict=True
            )
            path = write(folder, list(trips))
            times.append(_seconds(lambda path=path: load(folder, demand=path)))
    return times[1] / times[0]


def _write_tntp(folder: Path, trips: list[tuple[int, int, float]]) -> Path:
    lines, last = ["<END OF METADATA>"], None
    for origin, destination, volume in trips:
        if origin != last:
            lines.append(f"Origin {origin}")
        lines.append(f"{destination} : {volume};")
        last = origin
    (folder / "trips.tntp").write_text("\n".join(lines))
    return folder / "trips.tntp"


def _write_csv(folder: Path, trips: list[tuple[int, int, float]]) -> Path:
    lines = ["origin,destination,trips", *(",".join(map(str, row)) for row in trips)]
    (folder / "trips.csv").write_text("\n".join(lines))
    return folder / "trips.csv"


if __name__ == "__main__":
    for row in rows(Path(sys.argv[1])):
        print(*row, sep=" | ")
