"""Timing and memory, and how peers are asked."""

import json
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import routelearn as rl

Row = tuple[str, str]
"""The work, and what was measured."""


def best_seconds(
    work: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The least time of some runs, which leaves out compiling, and the last result."""
    times = []
    for _ in range(repeats):
        began = clock()
        result = work()
        times.append(clock() - began)
    return min(times), result


def peak_bytes(work: Callable[[], Any]) -> tuple[int, Any]:
    """The most memory that `work` holds at once, and its result."""
    tracemalloc.start()
    try:
        result = work()
        return tracemalloc.get_traced_memory()[1], result
    finally:
        tracemalloc.stop()


def dijkstra_seconds(game: rl.RoutingGame) -> float:
    """The time that SciPy takes for shortest paths from all origins."""
    graph, nodes = game.network.graph, game.network.nodes
    matrix = csr_array((game.costs.free, (graph.tail, graph.head)), shape=(nodes, nodes))
    return best_seconds(lambda: dijkstra(matrix, indices=game.demand.pairs.origins))[0]


def ask_peer(peer_python: str, script: str, job: dict[str, Any]) -> dict[str, Any]:
    """Run one of the peers' scripts in their environment, with JSON in and out."""
    command = [peer_python, Path(__file__).with_name(script)]
    text = json.dumps(job, default=lambda array: array.tolist())
    finished = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(f"{script} failed:\n{finished.stderr[-2000:]}")
    return json.loads(finished.stdout.splitlines()[-1])


def peer_equilibrium(
    peer_python: str, game: rl.RoutingGame, potential: float, conical: float | None = None
) -> tuple[float, np.ndarray]:
    """AequilibraE's seconds to a gap of 1e-6, and its car equivalents by class.

    Its flows must give that `potential`. The delays are BPR's, or else `conical` with that α.
    """
    graph, demand, costs = game.network.graph, game.demand, game.costs
    # AequilibraE refuses a time of 0 and a power below 1, which links of constant cost have.
    time = np.maximum(costs.free, 1e-9)
    links = {"a_node": graph.tail + 1, "b_node": graph.head + 1, "time": time}
    links |= {"capacity": costs.scale, "alpha": costs.weight[:, 0] / time}
    links["beta"] = np.maximum(costs.power[:, 0], 1)
    if conical:
        links |= {"alpha": conical, "beta": (2 * conical - 1) / (2 * conical - 2)}
    pces = game.class_pces
    classes = [
        {"origin": own.demand.origin + 1, "destination": own.demand.destination + 1}
        | {"trips": own.demand.volume / pce, "pce": pce, "banned": own.network.blocked}
        | {"fixed": own.costs.free - costs.free}
        for own, pce in zip(game.layers, pces, strict=True)
    ]
    zones = np.unique(np.r_[demand.origin, demand.destination, np.flatnonzero(~graph.through)])
    job = {"links": links, "zones": zones + 1, "closed_zones": not graph.through.all()}
    job |= {"classes": classes, "delay": "conical" if conical else "bpr"}
    reply = ask_peer(peer_python, "equilibrium_peer.py", job)
    flows = np.array(reply["flows"]) * np.array(pces)[:, None]
    theirs = game.potential(flows)
    require_agreement(abs(theirs / potential - 1) < 1e-5, f"potentials {potential} and {theirs}")
    return reply["seconds"], flows


def require_agreement(agrees: bool, complaint: str) -> None:
    """A time means nothing if the answer is another."""
    if not agrees:
        raise RuntimeError(f"The answers disagree: {complaint}.")
