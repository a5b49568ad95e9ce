"""The peer's side of the equilibria: AequilibraE's bi-conjugate Frank-Wolfe, on one core."""

import json
import sys
import time

import numpy as np
import pandas as pd
from aequilibrae.matrix import AequilibraeMatrix
from aequilibrae.routing import Network
from aequilibrae.traffic import TrafficAssignment, TrafficClass
from aequilibrae.traffic.vdf import builtin_vdfs


def traffic_class(mode, own, zones, closed_zones):
    trips = np.zeros((len(zones), len(zones)))
    trips[zones.searchsorted(own["origin"]), zones.searchsorted(own["destination"])] = own["trips"]
    demand = AequilibraeMatrix(index=zones)
    demand[f"class_{mode}"] = trips
    return TrafficClass(
        mode=mode,
        cost="time",
        demand=demand,
        pce=own["pce"],
        fixed_cost_field=f"fixed_{mode}" if any(own["fixed"]) else None,
        graph_options={"block_centroid_flows": closed_zones},
    )


def main():
    job = json.load(sys.stdin)
    links = pd.DataFrame(job["links"]).assign(direction=1, modes="")
    links["link_id"] = links.index + 1
    zones, classes = np.array(job["zones"]), dict(zip("abcdefgh", job["classes"], strict=False))
    for mode, own in classes.items():
        links["modes"] += np.where(own["banned"], "", mode)
        links[f"fixed_{mode}"] = own["fixed"]
    assignment = TrafficAssignment(
        network=Network(links, centroids=zones),
        classes=[traffic_class(*own, zones, job["closed_zones"]) for own in classes.items()],
        time_field="time",
        capacity_field="capacity",
        vdf=builtin_vdfs()[job["delay"]],
        name_mapping={"alpha": "alpha", "beta": "beta"},
        algorithm="bfw",
    )
    began = time.perf_counter()
    results = assignment.execute(max_iterations=100_000, rgap=1e-6, cores=1, elementwise_cores=1)
    seconds = time.perf_counter() - began
    results = results.reindex(links["link_id"]).fillna(0)
    flows = [results[f"class_{mode}_tot"].tolist() for mode in classes]
    print(json.dumps({"seconds": seconds, "flows": flows}))


if __name__ == "__main__":
    main()
