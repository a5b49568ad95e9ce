"""The peer's side of ``twolink.py``. It runs in the environment that has pynamicalsys.

Reads one job as JSON on standard input, and prints its best time and its answer.
"""

import json
import sys
import time

import numpy as np
from numba import njit
from pynamicalsys import DiscreteDynamicalSystem


# The maps are given in scores, as ours are: in shares the peer's orbits round to 1 and stay there.
@njit
def shannon(u, p):
    return np.array([u[0] + p[0] * (1 / (1 + np.exp(u[0])) - p[1])])


@njit
def shannon_jacobian(u, p, *_):
    x = 1 / (1 + np.exp(u[0]))
    return np.array([[1 - p[0] * x * (1 - x)]])


@njit
def barrier(u, p):
    return np.array([u[0] + p[0] * (2 / (2 + u[0] + np.sqrt(u[0] ** 2 + 4)) - p[1])])


@njit
def barrier_jacobian(u, p, *_):
    root = np.sqrt(u[0] ** 2 + 4)
    x = 2 / (2 + u[0] + root)
    return np.array([[1 - p[0] * x * (1 - x) / root]])


MAPS = {"shannon": (shannon, shannon_jacobian), "log-barrier": (barrier, barrier_jacobian)}


def main():
    job = json.load(sys.stdin)
    mapping, jacobian = MAPS[job["regularizer"]]
    system = DiscreteDynamicalSystem(
        mapping=mapping, jacobian=jacobian, system_dimension=1, number_of_parameters=2
    )
    start, b = [job["score"]], job["b"]
    steps = {"total_time": job["transient"] + job["counted"], "transient_time": job["transient"]}

    def diagram(a):
        return system.bifurcation_diagram(start, 0, np.array(a), parameters=[b], **steps)[1]

    def exponents(a):
        return np.ravel([system.lyapunov(start, parameters=[value, b], **steps) for value in a])

    work = diagram if job["work"] == "diagram" else exponents
    work(job["a"][:2])
    times = []
    for _ in range(job["repeats"]):
        began = time.perf_counter()
        answer = work(job["a"])
        times.append(time.perf_counter() - began)
    json.dump({"seconds": min(times), "answer": answer.tolist()}, sys.stdout)


if __name__ == "__main__":
    main()
