"""`sumo assign` beside duaIterate.py, each with 30 simulations, judged on seeds that neither had.

Usage: python benchmarks/sumo_iterations.py WORK SCENARIO [METHOD ...]

SCENARIO is a folder with net.net.xml and trips.xml. It is mesoscopic unless its name ends in
"micro". A METHOD is routelearn, default, weight-memory or convergence-steps. The judge shares no
code with the package.
"""

import heapq
import resource
import subprocess
import sys
import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path

import numpy as np
import sumo
import sumolib

DAYS, NEW_SEEDS, JUDGED = 30, (1001, 1002, 1003), 1000
HOME = Path(sumo.SUMO_HOME)
PEER = {
    "default": [],
    "weight-memory": ["--weight-memory"],
    "convergence-steps": ["--logit", "--convergence-steps", str(DAYS)],
}


def routes_of(method: str, scenario: Path, meso: bool, work: Path) -> tuple[Path, float]:
    """The method's final routes, and the processor seconds that it took."""
    net, trips = scenario / "net.net.xml", scenario / "trips.xml"
    if method == "routelearn":
        command = ["-m", "routelearn", "sumo", "assign", net, trips, "--out", work, "--no-resume"]
        command, routes = command + ["--meso"] * meso, work / "routes.rou.xml"
    else:
        command = [HOME / "tools/assign/duaIterate.py", "-n", net, "-t", trips, "-l", str(DAYS)]
        command += ["-m"] * meso + PEER[method]
        routes = work / f"{DAYS - 1:03}" / f"trips_{DAYS - 1:03}.rou.xml.gz"
    work.mkdir(parents=True, exist_ok=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *command], cwd=work, check=True, capture_output=True)
    return routes, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def judged(net_file: Path, routes: Path, meso: bool, seed: int) -> tuple[float, float]:
    """The gap, on an even sample of the vehicles, and the mean trip with its wait to enter."""
    driven = routes.with_name("judged.xml")
    command = [HOME / "bin/sumo", "-n", net_file, "-r", routes, "--seed", str(seed)]
    command += ["--vehroute-output", driven, "--vehroute-output.exit-times", *["--mesosim"] * meso]
    subprocess.run(command, check=True, capture_output=True)
    net, passages, vehicles = sumolib.net.readNet(str(net_file)), defaultdict(list), []
    planned = {v.id: float(v.depart) for v in sumolib.xml.parse(str(routes), "vehicle")}
    for vehicle in ET.parse(driven).iter("vehicle"):
        edges = vehicle.find("route").get("edges").split()
        clock = [vehicle.get("depart"), *vehicle.find("route").get("exitTimes").split()]
        clock = list(map(float, clock))
        vehicles.append((clock[0], edges, clock[-1] - planned[vehicle.get("id")]))
        for edge, entry, exit_ in zip(edges, clock, clock[1:], strict=False):
            passages[edge, int(entry // 60)].append(exit_ - entry)
    minutes, table = max(minute for _, minute in passages) + 2, {}
    for edge in net.getEdges():
        free = edge.getLength() / edge.getSpeed()
        row = table[edge.getID()] = []
        for minute in range(minutes):
            seen = passages.get((edge.getID(), minute))
            row.append(sum(seen) / len(seen) if seen else max((row or [0])[-1] - 60, free))
    onward = {
        edge.getID(): [to.getID() for to in edge.getAllowedOutgoing("passenger")]
        for edge in net.getEdges()
    }

    def leaving(edge: str, entry: float) -> float:
        place = min(max(entry / 60 - 0.5, 0), minutes - 1.000001)
        before, after = table[edge][int(place) : int(place) + 2]
        return entry + before + place % 1 * (after - before)

    spent = least = 0.0
    for departure, edges, _ in sorted(vehicles)[:: max(len(vehicles) // JUDGED, 1)]:
        now, heap, done = departure, [(leaving(edges[0], departure), edges[0])], set()
        for edge in edges:
            now = leaving(edge, now)
        while (best := heapq.heappop(heap))[1] != edges[-1]:
            if best[1] not in done:
                done.add(best[1])
                for edge in onward[best[1]]:
                    heapq.heappush(heap, (leaving(edge, best[0]), edge))
        spent, least = spent + now - departure, least + min(best[0], now) - departure
    return 1 - least / spent, np.mean([trip for *_, trip in vehicles])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    work, scenario = (Path(name).resolve() for name in sys.argv[1:3])
    meso = not scenario.name.endswith("micro")
    for method in sys.argv[3:] or ["routelearn", *PEER]:
        routes, seconds = routes_of(method, scenario, meso, work / scenario.name / method)
        days = [judged(scenario / "net.net.xml", routes, meso, seed) for seed in NEW_SEEDS]
        gap, trip = np.mean(days, axis=0)
        print(
            f"| {scenario.name} | {method} | {gap:.2%} | {trip:.0f} | {seconds:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
