"""Tables of turns, movements and interactions, on small files and on real networks."""

import numpy as np
import pandas as pd
import pytest
from independent import checked_gap
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import routelearn as rl

CROSSING = {
    "link.csv": "link_id,from_node_id,to_node_id,directed,vdf_fftt,capacity\n"
    "w,1,5,false,1,100\ne,5,2,false,1,100\nn,3,5,false,1,100\nby,1,3,true,9,100\n",
    "demand.csv": "o_zone_id,d_zone_id,volume\n1,2,1\n1,3,1\n3,1,1\n",
}
MOVEMENTS = "mvmt_id,node_id,ib_link_id,ob_link_id,penalty,allowed_uses\n"


def turns_of(game):
    ids = game.network.link_ids
    return {(ids[a], ids[b]): p for a, b, p in zip(*game.network.turns[:3], strict=True)}


def test_movements_are_read_as_gmns_means_them(folder_of):
    rows = "1,5,w,e,90,\n2,5,w,e,30,\n3,5,n,w,,\n4,5,w,n,,bus\n"
    game = rl.load(folder_of(CROSSING | {"movement.csv": MOVEMENTS + rows}))
    allowed = {turn: penalty for turn, penalty in turns_of(game).items() if penalty < np.inf}
    assert allowed == {("w", "e"): 0.5, ("n", "w:reverse"): 0}
    assert rl.user_equilibrium(game).total_cost == pytest.approx(2.5 + 9 + 2)
    assert "Turns: 7 banned, and 1 with a penalty." in game.summary()


def test_a_table_of_movements_without_rows_bans_nothing(folder_of):
    assert rl.load(folder_of(CROSSING | {"movement.csv": MOVEMENTS})).network.turns is None


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("turns", "from_link,to_link,penalty\nw,x,1", "line 2: the network has no link 'x'"),
        ("turns", "from_link,to_link,penalty\nw,n,1", "line 2: link w .* does not end where"),
        (
            "turns",
            "from_link,to_link,penalty\nw,e,1\nw,e,2",
            "line 3: the same turn as in .*line 2",
        ),
        ("turns", "from_link,to_link,penalty\nw,e,-1", "line 2: the penalty of the turn is -1"),
        ("turns", "from_link,to_link,penalty\nw,e,", "line 2"),
        ("turns", "from_link,to_link,penalty\nn,w:reverse,inf\nn,e,inf", "ban on the turn from"),
        ("turns", MOVEMENTS + "1,5,by,e,,", "line 2: link by .* does not end at node 5"),
        ("interactions", "link_id,other_link_id,weight\nw,x,1", "line 2: .* no link 'x'"),
        ("interactions", "link_id,other_link_id,weight\nw,e,1\nw,e,1", "line 3: the same pair"),
        ("interactions", "link_id,other_link_id,weight\nw,e,inf", "line 2: the weight is inf"),
    ],
)
def test_a_bad_table_names_its_row(folder_of, option, text, cause):
    folder = folder_of(CROSSING | {"given.csv": text})
    with pytest.raises(rl.InputError, match=cause):
        rl.load(folder, **{option: folder / "given.csv"})


def test_a_unit_in_the_heading_counts(folder_of):
    turns = pd.DataFrame({"From Link": ["w"], "To Link": ["e"], "Penalty (s)": [15]})
    assert turns_of(rl.load(folder_of(CROSSING), turns=turns)) == {("w", "e"): 0.25}


def test_a_run_with_turns_resumes_only_on_the_same_turns(bridges, tmp_path, monkeypatch):
    for name in ("_LEAST_SECONDS", "_WORK_PER_WRITE"):
        monkeypatch.setattr(f"routelearn.storage.checkpoint.{name}", 0)
    games = [bridges(turns={("north-road", "lane"): penalty}) for penalty in (1, 2)]

    def stop(day, flow):
        if day == 30:
            raise KeyboardInterrupt

    def run(game, resume, **more):
        with rl.Checkpoint(tmp_path / "run.nc", resume) as checkpoint:
            return rl.simulate(game, rate=0.05, days=60, checkpoint=checkpoint, **more)

    with pytest.raises(KeyboardInterrupt):
        run(games[0], False, on_day=stop)
    with pytest.raises(rl.InputError, match=r"fingerprint|network"):
        run(games[1], True)
    assert np.array_equal(
        run(games[0], True).flows, rl.simulate(games[0], rate=0.05, days=60).flows
    )


def test_lima_with_its_movements(data):
    path = data / "gmns" / "Lima-turns" / "movement.csv"
    game = rl.load(data / "gmns" / "Lima", length_unit="foot", turns=path, drop_unreachable=True)
    analysis = rl.analyze(game, days=300)
    assert [run.outcome.settles for run in analysis.runs] == [True, False, False]

    # Shortest paths from link to link, over the rows of the table.
    network, graph, demand = game.network, game.network.graph, game.demand
    rows = pd.read_csv(path).drop_duplicates(["ib_link_id", "ob_link_id"])
    before, after = (network.find_links(rows[name]) for name in ("ib_link_id", "ob_link_id"))
    free = np.argwhere(
        (graph.head[:, None] == graph.tail) & ~np.isin(graph.tail, graph.head[before])
    )
    before, after = np.r_[before, free[:, 0]], np.r_[after, free[:, 1]]
    before, after = (links[graph.through[graph.head[before]]] for links in (before, after))
    flow, cost = analysis.equilibrium.flow, game.costs(analysis.equilibrium.flow) + 1e-300
    links, nodes = np.arange(network.links), network.nodes
    starts = np.r_[before, network.links + graph.tail, links]
    ends = np.r_[after, links, network.links + nodes + graph.head]
    weights = np.r_[cost[after], cost, 0 * cost + 1e-300]
    matrix = coo_array((weights, (starts, ends)), shape=(network.links + 2 * nodes,) * 2)
    origins, row = np.unique(demand.origin, return_inverse=True)
    least = dijkstra(matrix.tocsr(), indices=network.links + origins)
    cheapest = demand.volume @ least[row, network.links + nodes + demand.destination]
    assert cheapest == pytest.approx(flow @ cost, rel=1e-11)


def opposite_flows(game):
    graph = game.network.graph
    pairs = np.argwhere((graph.head[:, None] == graph.tail) & (graph.tail[:, None] == graph.head))
    return pd.DataFrame(pairs + 1, columns=["link_id", "other_link_id"]).assign(weight=0.5)


def priority_junctions(folder):
    """A link of type 0 yields to those of type 1 that end at its node."""
    lines = next(folder.glob("*_net.tntp")).read_text().replace(";", " ").splitlines()
    rows = [row for row in map(str.split, lines) if row and row[0].isdigit()]
    links = pd.DataFrame(rows)[[1, 2, 9]].set_axis(["node", "capacity", "type"], axis=1)
    links = links.astype(float).assign(link_id=links.index + 1)
    both = links[links.type == 0].merge(links[links.type == 1], on="node", suffixes=("", "_2"))
    both = both.assign(other_link_id=both.link_id_2, weight=both.capacity / both.capacity_2)
    return both[["link_id", "other_link_id", "weight"]]


@pytest.mark.parametrize("name", ["SiouxFalls", "Terrassa-Asymmetric"])
def test_real_networks_with_interactions(data, real, name):
    if name == "SiouxFalls":
        game = rl.load(real(name), interactions=opposite_flows(real(name)))
    else:
        folder = data / "tntp" / name
        game = rl.load(folder, demand_scale=0.2, interactions=priority_junctions(folder))
        assert "not its published model" in game.summary()
        assert rl.user_equilibrium(game).total_cost == pytest.approx(2.214e8, rel=1e-3)
    assert checked_gap(game, rl.user_equilibrium(game).flow) < 1e-10
    critical = rl.stability(game).critical_rate
    runs = [
        rl.simulate(game, rate=m * critical, start="equilibrium", days=2000) for m in (0.95, 1.05)
    ]
    assert [run.outcome for run in runs] == ["converged", "periodic"]
