"""Timing and memory, and how peers are asked."""

import json
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import routelearn as rl

Row = tuple[str, str, str, bool]
"""The work, what was measured, the target, and whether it is met."""


def best_seconds(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The least wall time of some runs, which leaves out compiling, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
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


def require_agreement(agrees: bool, complaint: str) -> None:
    """A time means nothing if the answer is another."""
    if not agrees:
        raise RuntimeError(f"The answers disagree: {complaint}.")
