"""Work that is done once for many origins, routes or runs gives what it would give for each."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import routelearn as rl
from routelearn.choice.simplex import SHANNON
from routelearn.equilibrium.ties import tied_bushes
from routelearn.routes.bushes import routes as bush_routes
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.loading import loader_for
from routelearn.routes.shortest import known_orders, shortest_costs
from routelearn.runtime.program import Program, zeros


def entries(bushes):
    return sum(len(own.entries) for own in bushes.layouts)


@pytest.mark.parametrize("work_of_a_part", [10**9, 1000])
def test_shared_bushes_load_as_the_listed_ties_do(monkeypatch, work_of_a_part):
    monkeypatch.setattr(bush_routes, "_SHARED_WORK", work_of_a_part)
    game, random = rl.load("city"), np.random.default_rng(0)
    bushes = tied_bushes(game, rl.user_equilibrium(game).flow, 1e-7)
    assert (len(bushes.layouts) > 1) == (work_of_a_part < game.work)
    free, listed = (loader_for(own) for own in (bushes, rl.list_routes(game)))
    scores, direction = random.normal(size=(2, game.network.links))
    assert free.load(scores) == pytest.approx(listed.load(listed.routes.costs(scores)), abs=1e-8)
    assert free.change(direction) == pytest.approx(listed.change(direction), abs=1e-8)
    shared, bushes.shares = entries(bushes), False
    assert shared < entries(bushes.lay_out())


@pytest.mark.parametrize("shares", [False, True])
def test_runs_that_need_other_orders_each_take_their_own_shortest_routes(shares):
    game = rl.load("grid:6")
    costs = np.random.default_rng(0).uniform(1, 9, (game.network.links, 8))
    bushes = Bushes(game, order_by_distance(game, costs[:, 0], 0.0), width=8)
    bushes.shares, scores = shares, zeros(*costs.shape)
    bushes.outlook.scores[:] = scores[:] = 1e6 * costs
    for _ in range(3):
        bushes.lay_out(passes=20)
    loader = loader_for(bushes, SHANNON, 8, False)
    Program(loader.loading(scores)).run()
    least = [game.demand.volume @ shortest_costs(game, own) for own in costs.T.copy()]
    assert (loader.flow * costs).sum(axis=0) == pytest.approx(least, rel=1e-9)


@given(st.integers(0, 10**6))
def test_the_equilibriums_order_changes_no_later_search(random_game, seed):
    game = random_game(seed, cycles=True)
    cost = np.random.default_rng(seed).integers(1, 4, game.network.links).astype(float)

    def searched():
        return shortest_costs(game, cost), *order_by_distance(game, cost, 1e-9, ties=True)

    afresh = searched()
    rl.user_equilibrium(game)
    assert game in known_orders
    assert all(map(np.array_equal, afresh, searched()))


@given(st.integers(0, 10**6))
def test_the_tree_of_routes_gives_the_sums_over_each_route(random_game, seed):
    game, random = random_game(seed, cycles=True), np.random.default_rng(seed)
    routes = rl.list_routes(game, "all")
    uses = np.zeros((routes.size, game.network.links))
    for row, route in enumerate(own for pair in routes.by_pair().values() for own in pair):
        uses[row, game.network.find_links(route)] = 1
    cost, shares = random.random(game.network.links), random.random(routes.size)
    assert routes.costs(cost) == pytest.approx(uses @ cost)
    assert routes.link_flow(shares) == pytest.approx((routes.trips * shares) @ uses)
