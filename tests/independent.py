"""A check of link flows that shares no code with the solver."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra


def checked_gap(game, flow):
    """The relative gap by SciPy's shortest paths, once the flow is seen to carry the demand."""
    spent, least = spent_and_least(game, flow, game.costs(flow), game.network.blocked)
    return 1 - least / spent if spent else 0.0


def spent_and_least(game, flow, cost, closed, share=1.0):
    """What `flow`, which carries that `share` of the trips, costs; and what it would at best."""
    graph, demand, nodes = game.network.graph, game.demand, game.network.nodes
    trips = share * demand.volume
    entering, leaving = (np.bincount(end, flow, nodes) for end in (graph.head, graph.tail))
    arriving, starting = (
        np.bincount(end, trips, nodes) for end in (demand.destination, demand.origin)
    )
    tolerance = 1e-10 * demand.total
    assert flow.min() >= 0
    assert not flow[closed].any()
    assert entering - leaving == pytest.approx(arriving - starting, abs=tolerance)
    assert entering[~graph.through] == pytest.approx(arriving[~graph.through], abs=tolerance)

    # Routes leave a closed zone from a copy of it, which nothing enters.
    source = np.arange(nodes) + nodes * ~graph.through
    links = pd.DataFrame({"tail": source[graph.tail], "head": graph.head, "cost": cost + 1e-300})
    best = links[~closed].groupby(["tail", "head"], as_index=False).min()
    matrix = coo_array((best["cost"], (best["tail"], best["head"])), shape=(2 * nodes,) * 2)
    origins, row = np.unique(demand.origin, return_inverse=True)
    cheapest = dijkstra(matrix.tocsr(), indices=source[origins])[row, demand.destination]
    return flow @ cost, trips @ cheapest
