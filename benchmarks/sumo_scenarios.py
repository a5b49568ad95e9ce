"""Write the two SUMO scenarios that the defaults were not tuned on.

Usage: python benchmarks/sumo_scenarios.py FOLDER
"""

import random
import subprocess
import sys
from pathlib import Path

import sumo
import sumolib

SCENARIOS = {
    "spider": (
        "--spider --spider.arm-number 8 --spider.circle-number 4 --spider.space-radius 250",
        4000,
        1500,
    ),
    "signals-micro": (
        "--grid --grid.number 4 --grid.length 250 --default-junction-type traffic_light",
        1200,
        900,
    ),
}


def write(folder: Path, options: str, vehicles: int, seconds: int) -> None:
    """Trips from the western third of the network to the eastern."""
    folder.mkdir(parents=True, exist_ok=True)
    command = [Path(sumo.SUMO_HOME, "bin/netgenerate"), *options.split(), "--no-turnarounds"]
    subprocess.run([*command, "-o", folder / "net.net.xml"], check=True, capture_output=True)
    edges = sumolib.net.readNet(str(folder / "net.net.xml")).getEdges()
    edges = sorted(edges, key=lambda edge: sum(x for x, _ in edge.getRawShape()))
    west, east, draw = (
        edges[: len(edges) // 3],
        edges[-(len(edges) // 3) :],
        random.Random(7).choice,
    )
    rows = (
        f'<trip id="{n}" depart="{n * seconds / vehicles:.2f}" from="{draw(west).getID()}" '
        f'to="{draw(east).getID()}" departLane="best"/>\n'
        for n in range(vehicles)
    )
    (folder / "trips.xml").write_text(f"<routes>\n{''.join(rows)}</routes>\n")


if __name__ == "__main__":
    for name, scenario in SCENARIOS.items():
        write(Path(sys.argv[1]) / name, *scenario)
