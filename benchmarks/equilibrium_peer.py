"""The peer's side of ``networks.py``: AequilibraE's bi-conjugate Frank-Wolfe, on one core."""

import json
import sys
import time

import numpy as np
import pandas as pd
from aequilibrae.matrix import AequilibraeMatrix
from aequilibrae.routing import Network
from aequilibrae.traffic import TrafficAssignment, TrafficClass
from aequilibrae.traffic.vdf import bpr


def main():
    job = json.load(sys.stdin)
    links = pd.DataFrame(job["links"]).assign(direction=1, modes="c")
    links["link_id"] = links.index + 1
    zones = np.array(job["zones"])
    trips = np.zeros((len(zones), len(zones)))
    trips[zones.searchsorted(job["origin"]), zones.searchsorted(job["destination"])] = job["trips"]
    demand = AequilibraeMatrix(index=zones)
    demand["car"] = trips
    options = {"block_centroid_flows": job["closed_zones"]}
    assignment = TrafficAssignment(
        network=Network(links, centroids=zones),
        classes=[TrafficClass(mode="c", cost="time", demand=demand, graph_options=options)],
        time_field="time",
        capacity_field="capacity",
        vdf=bpr,
        name_mapping={"alpha": "b", "beta": "power"},
        algorithm="bfw",
    )
    began = time.perf_counter()
    results = assignment.execute(max_iterations=100_000, rgap=1e-6, cores=1, elementwise_cores=1)
    seconds = time.perf_counter() - began
    flow = results["PCE_tot"].reindex(links["link_id"]).fillna(0)
    print(json.dumps({"seconds": seconds, "flow": flow.tolist()}))


if __name__ == "__main__":
    main()
