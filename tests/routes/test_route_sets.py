import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import routelearn as rl
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.loading import loader_for
from routelearn.routes.shortest import ShortestTrees

seeds = st.integers(0, 10**6)


def loaders(game, by_pair=False):
    """Those of the bushes and of all simple routes."""
    ordering = order_by_distance(game, game.costs(np.zeros(game.network.links)), 0.0)
    sets = Bushes(game, ordering, by_pair=by_pair).lay_out(), rl.list_routes(game)
    return [loader_for(routes) for routes in sets]


def as_networkx(game, cost):
    graph = nx.MultiDiGraph()
    for link, id_ in enumerate(game.network.link_ids):
        graph.add_edge(*game.network.ends(link), key=id_, weight=cost[link])
    return graph


@given(seeds)
def test_repaired_trees_are_shortest(random_game, seed):
    game, random = random_game(seed, cycles=True), np.random.default_rng(seed)
    trees = ShortestTrees(game)
    for _ in range(3):
        cost = random.uniform(-0.3, 1, game.network.links).clip(0)
        graph = as_networkx(game, cost)
        expected = [nx.dijkstra_path_length(graph, *pair) for pair in game.pair_ids()]
        assert trees.update(cost) == pytest.approx(expected)


@given(seeds)
def test_all_and_k_shortest_routes_match_networkx(random_game, seed):
    game = random_game(seed, cycles=True)
    cost = game.costs(np.zeros(game.network.links))
    graph = as_networkx(game, cost)
    every, best = (rl.list_routes(game, kind).by_pair() for kind in ("all", "shortest:4"))

    def price(route):
        return cost[game.network.find_links(route)].sum()

    for pair in game.pair_ids():
        simple = sorted(
            [key for *_, key in path] for path in nx.all_simple_edge_paths(graph, *pair)
        )
        assert sorted(every[pair]) == simple
        assert len({tuple(route) for route in best[pair]}) == len(best[pair])
        assert all(route in simple for route in best[pair])
        assert [*map(price, best[pair])] == pytest.approx(sorted(map(price, simple))[:4])


@given(seeds, st.booleans(), st.sampled_from([0.1, 5, 1e4]))
def test_the_route_free_loading_and_its_derivative_match_listed_routes(
    random_game, seed, by_pair, size
):
    game, random = random_game(seed), np.random.default_rng(seed)
    scores, direction = random.normal(size=(2, game.network.links)) * [[size], [1]]
    free, listed = loaders(game, by_pair)
    assert free.load(scores) == pytest.approx(listed.load(listed.routes.costs(scores)), abs=1e-10)
    assert free.change(direction) == pytest.approx(listed.change(direction), abs=1e-10)


@given(seeds, st.sampled_from([0.05, 0.4]), st.sampled_from(["uniform", "free-flow"]))
def test_route_free_hedge_equals_hedge_on_all_routes(random_game, seed, rate, start):
    game = random_game(seed)
    rate *= min(rl.stability(game).critical_rate or 1, 10)
    free, listed = (
        rl.simulate(game, rate=rate, days=300, start=start, routes=routes, keep="all")
        for routes in ("route-free", "all")
    )
    assert np.abs(free.flows - listed.flows).max() < 1e-10
    assert free.regrets.discounted == pytest.approx(listed.regrets.discounted, abs=1e-9)


def test_no_route_passes_a_closed_zone():
    links = [(1, 2, 1), (2, 3, 1), (1, 4, rl.polynomial(5, 1)), (4, 3, 5)]
    game = rl.RoutingGame.from_links(links, {(1, 3): 1}, closed_zones=[1, 2, 3])
    assert rl.user_equilibrium(game).flow.tolist() == [0, 0, 1, 1]
    for routes in ("route-free", "all", "shortest:3", "growing"):
        assert rl.simulate(game, rate=0.1, days=15, routes=routes).flow == pytest.approx(
            [0, 0, 1, 1]
        )


def test_listing_that_would_explode_is_refused_with_the_alternative():
    with pytest.raises(rl.InputError, match=r"too many simple routes.*shortest:K"):
        rl.list_routes(rl.load("grid:12"), "all")
    with pytest.raises(rl.InputError, match="limit"):
        rl.list_routes(rl.load("city"), "shortest:1000000")


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ([], "no route"),
        ([[1, 4]], "not a chain"),
        ([[1, 3], [1, 3]], "twice"),
        ([[9]], "no link 9"),
    ],
)
def test_own_routes_are_checked(routes, message):
    with pytest.raises(rl.InputError, match=message):
        rl.list_routes(rl.load("braess"), {(1, 4): routes})


def test_too_few_routes_do_not_pass_for_convergence():
    run = rl.simulate(rl.load("braess"), rate=0.05, days=300, routes={(1, 4): [[1, 3], [2, 4]]})
    assert run.outcome == "stationary"
    assert run.gap_within_routes == pytest.approx(0, abs=1e-14)
    assert run.relative_gap == pytest.approx(1 - 55 / 65)


@pytest.mark.parametrize("rule", [rl.Hedge(), rl.REP(), rl.FoReL("tsallis:0.9")], ids=repr)
def test_a_growing_set_finds_the_equilibrium(town, rule):
    run = rl.simulate(town, rule, rate=0.08, days=4000, routes="growing")
    assert run.routes[0].size > len(town.demand)
    assert run.flow == pytest.approx(rl.user_equilibrium(town).flow, abs=1e-3)


def test_results_do_not_depend_on_the_threads():
    runs = []
    for count in (1, 3):
        with rl.threads(count):
            runs.append(rl.simulate(rl.load("grid:30"), rate=0.05, days=12))
    assert np.array_equal(runs[0].flows, runs[1].flows)
    assert runs[0].relative_gap == runs[1].relative_gap


@given(seeds, st.sampled_from([1, 30, 300, 3000]))
def test_the_loading_stays_exact_as_the_scores_wander(random_game, seed, stride):
    game, random = random_game(seed), np.random.default_rng(seed)
    (free, listed), scores = loaders(game), np.zeros(game.network.links)
    for _ in range(30):
        scores = scores + stride * random.uniform(-0.2, 1, len(scores))
        expected = listed.load(listed.routes.costs(scores))
        assert free.load(scores) == pytest.approx(expected, abs=1e-10)
