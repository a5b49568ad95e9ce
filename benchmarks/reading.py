"""How long reading takes, beside shortest paths and as the trip table grows."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, dijkstra_seconds

from routelearn.io.load import load

_ZONES = 1000
_PAIRS = 80_000


def rows(data: Path) -> list[Row]:
    sweeps = _reading_in_sweeps(data / "tntp" / "Austin-sdb")
    table = [("Read Austin-sdb", f"{sweeps:.2f} SciPy sweeps from all zones")]
    for name, write in (("TNTP", _write_tntp), ("CSV", _write_csv)):
        growth = _growth(write)
        work = f"Read 10 times as many {name} trips"
        table.append((work, f"{growth:.1f} times as long"))
    return table


def _reading_in_sweeps(folder: Path) -> float:
    seconds, game = best_seconds(lambda: load(folder))
    return seconds / dijkstra_seconds(game)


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
            times.append(best_seconds(lambda path=path: load(folder, demand=path))[0])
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
