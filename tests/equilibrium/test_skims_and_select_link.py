"""Skims against SciPy's Dijkstra, and select-link flows against listed routes."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import routelearn as rl


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim", "Chicago-Sketch"])
def test_skims_agree_with_dijkstra(real, name):
    found = rl.skims(game := real(name))
    graph, nodes = game.network.graph, game.network.nodes
    # A closed zone is left from a copy of itself, which nothing leads to.
    leaving = np.arange(nodes) + nodes * ~graph.through
    ends, zones = (leaving[graph.tail], graph.head), game.network.find_nodes(found.zones)
    costs = csr_array((rl.user_equilibrium(game).cost, ends), shape=(2 * nodes,) * 2)
    expected = dijkstra(costs, indices=leaving[zones])[:, zones]
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(found.cost, expected, rtol=1e-12)


def test_skims_are_written_so_that_they_read_back(tmp_path):
    found = rl.skims(game := rl.load("grid:3"))
    for name in ("skims.csv", "skims.omx"):
        rl.write_skims(found, tmp_path / name)
    table = pd.read_csv(tmp_path / "skims.csv").pivot(index="origin", columns="destination")
    assert table.index.tolist() == found.zones
    assert table.to_numpy() == pytest.approx(found.cost)
    again = rl.load(game, demand=tmp_path / "skims.omx")
    assert again.pair_ids() == game.pair_ids()
    assert again.demand.volume.tolist() == found.cost[found.cost > 0].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_select_link_flows_are_those_of_the_most_likely_routes(random_game, seed):
    game = random_game(seed, cycles=seed % 2)
    listed, ids = rl.route_flows(game), game.network.link_ids
    routes = [(pair, own) for pair, some in listed.routes.by_pair().items() for own in some]
    for link in ids:
        flows, pairs = np.zeros(len(ids)), dict.fromkeys(game.pair_ids(), 0.0)
        for (pair, route), flow in zip(routes, listed.flow, strict=True):
            flows[game.network.find_links(route)] += flow * (link in route)
            pairs[pair] += flow * (link in route)
        found = rl.select_link(game, link)
        assert found.link_flows == pytest.approx(flows, abs=1e-9)
        traced = dict.fromkeys(pairs, 0.0) | {own[:2]: own.flow for own in found.pairs}
        assert traced == pytest.approx(pairs, abs=1e-9)


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim", "Chicago-Sketch"])
def test_select_link_flows_add_up_to_the_links_flow(real, name):
    flow = rl.user_equilibrium(game := real(name)).flow
    link = np.argsort(flow)[-10]
    found = rl.select_link(game, game.network.link_ids[link])
    assert sum(own.flow for own in found.pairs) == pytest.approx(flow[link], rel=1e-6)
    assert found.link_flows.max() == pytest.approx(found.flow)
