import numpy as np
import pytest

import routelearn as rl


def test_a_constant_bpr_cost_has_slope_zero():
    cost, slope = rl.bpr(3, 100, b=0, power=0).with_slope(np.array([0.0]))
    assert (cost[0], slope[0]) == (3, 0)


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
