import numpy as np
import pytest
from scipy.integrate import quad

import routelearn as rl


def test_a_constant_bpr_cost_has_slope_zero():
    cost, slope = rl.bpr(3, 100, b=0, power=0).with_slope(np.array([0.0]))
    assert (cost[0], slope[0]) == (3, 0)


@pytest.mark.parametrize(
    "cost",
    [rl.bpr(2, 3), rl.bpr(2, 3, 0.5, 0.5), rl.bpr(1, 2, 1, 16.83), rl.polynomial(1, 2, 0, 4)],
)
def test_slope_potential_and_marginal_cost_agree_with_calculus(cost):
    game = rl.RoutingGame.from_links([(1, 2, cost)], {(1, 2): 2.5})
    flow, h = np.array([2.5]), 1e-6
    slope = (cost(flow + h) - cost(flow - h)) / (2 * h)
    assert cost.with_slope(flow)[1] == pytest.approx(slope)
    assert cost.marginal()(flow) == pytest.approx(cost(flow) + flow * slope)
    assert game.potential(flow) == pytest.approx(quad(lambda x: cost([x])[0], 0, 2.5)[0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rl.polynomial(1, -1), "may not fall"),
        (lambda: rl.bpr(np.nan, 1), "free-flow time is nan"),
        (lambda: rl.RoutingGame.from_links([(1, 2, -1)], {(1, 2): 1}), r"link 1 \(1 → 2\)"),
        (lambda: rl.RoutingGame.from_links([(1, 2, 1)], {(1, 9): 1}), "zone 9"),
        (lambda: rl.RoutingGame.from_links([(1, 2, 1)], {(1, 2): -1}), "trips is -1"),
        (lambda: rl.load("grid:100000"), "from 2 to"),
    ],
)
def test_bad_input_names_its_place_and_cause(build, message):
    with pytest.raises(rl.InputError, match=message):
        build()


def test_an_unreachable_pair_is_refused_or_dropped_on_request():
    links, demand = [(1, 2, 1), (3, 2, 1)], {(1, 2): 5, (1, 3): 10}
    with pytest.raises(rl.InputError, match="from 1 to 3, which has 10 trips"):
        rl.RoutingGame.from_links(links, demand)
    game = rl.RoutingGame.from_links(links, demand, drop_unreachable=True)
    assert game.demand.total == 5
    assert "10 trips have no route" in game.summary()


def test_the_fingerprint_follows_the_content():
    game = rl.load("braess")
    assert game.fingerprint == rl.load("braess").fingerprint
    others = game.with_demand_scale(2), game.with_tolls({5: 1}), game.marginal()
    assert len({own.fingerprint for own in (game, *others)}) == 4
