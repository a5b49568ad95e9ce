"""A scenario against its base."""

import numpy as np
import pytest

import routelearn as rl


def test_closing_the_shortcut_saves_everybody_ten_minutes():
    found = rl.compare(rl.load("braess"), [rl.Change("close", 5)])
    assert (found.base.total_cost, found.scenario.total_cost) == pytest.approx((300_000, 260_000))
    assert (found.base.critical_rate, found.scenario.critical_rate) == pytest.approx((0.2, 0.1))
    assert found.columns["flow_change"] == pytest.approx([-1000, 1000, 1000, -1000, -2000])
    assert found.links(1)[0][:3] == (5, 2, 3)
    assert found.links(1)[0].scenario_cost == np.inf
    assert found.losers == []
    assert found.winners[0][3:] == pytest.approx((4000, 75, 65, -40_000))


def test_another_networks_links_are_matched_by_their_ends():
    base, narrow = rl.load("braess"), rl.polynomial(0, 0.01)
    links = [(0, 1, 1), (3, 4, narrow), (2, 4, 45), (1, 3, 45), (1, 2, narrow)]
    other = rl.RoutingGame.from_links(links, {(1, 4): 4000, (0, 1): 5}, cost_unit="minute")
    found = rl.compare(base, other)
    changes = {own[1:3]: own.flow_change for own in found.links()}
    expected = {(2, 3): -2000, (1, 2): -1000, (3, 4): -1000, (1, 3): 1000, (2, 4): 1000, (0, 1): 5}
    assert changes == pytest.approx(expected)
    assert found.links(1)[0].link_id == "5 (base)"
    assert [own[:2] for own in found.winners] == [(1, 4)]
    assert "The trips differ" in repr(found)
    with pytest.raises(rl.InputError, match="one unit"):
        rl.compare(base, rl.load("pigou"))


def test_no_change_changes_nothing():
    found = rl.compare(city := rl.load("city"), [rl.Change("capacity", 1, 1.0)])
    assert (found.links(), found.losers, found.winners) == ([], [], [])
    assert found.scenario.total_cost == pytest.approx(rl.user_equilibrium(city).total_cost)
