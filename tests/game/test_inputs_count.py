"""Whatever is given either counts or is refused, and nothing that was checked can be changed."""

import re

import numpy as np
import pandas as pd
import pytest

import routelearn as rl


def test_a_toll_weight_of_zero_takes_the_tolls_off():
    game = rl.load("pigou")
    tolled = game.with_tolls({1: 0.5})
    assert rl.user_equilibrium(tolled).flow == pytest.approx([0.5, 0.5])
    assert rl.user_equilibrium(rl.load(tolled, toll_weight=0)).flow == pytest.approx([1, 0])


def test_comparing_tolls_refuses_a_scheme_of_its_own():
    with pytest.raises(rl.InputError, match="fixed"):
        rl.compare_tolls(rl.load("braess"), tolls=rl.OptimalTolls())


def test_an_unknown_closed_zone_is_refused():
    with pytest.raises(rl.InputError, match="Nowhere"):
        rl.RoutingGame.from_links([(1, 2, 1)], {(1, 2): 1}, closed_zones=["Nowhere"])


def test_no_array_of_a_game_or_a_day_can_be_written(town):
    arrays = [town.demand.origin, town.demand.destination, town.demand.volume, town.costs.free]
    arrays += [*town.network.graph, *town.demand.pairs]
    rl.simulate(town, rate=0.1, days=2, on_day=lambda _, flow: arrays.append(flow))
    assert not any(own.flags.writeable for own in arrays)


def test_a_blocked_link_costs_infinitely_much():
    links = pd.DataFrame({"from": 1, "to": 2, "free_flow_time": [1, 2], "capacity": [0, 1]})
    found = rl.user_equilibrium(rl.load(links, demand={(1, 2): 1}))
    assert found.cost.tolist() == [np.inf, pytest.approx(2.3)]
    assert found.total_cost == pytest.approx(2.3)


@pytest.mark.parametrize("rate", [0.3, 5, 400])
def test_the_rate_that_rep_advises_goes_through(bridges, rate):
    with pytest.raises(rl.InputError, match="Use a rate below") as refusal:
        rl.simulate(bridges(), rl.REP(), rate=rate, start="uniform")
    advised = float(re.search(r"below ([\d.e-]+\d)", str(refusal.value))[1])
    for part in (0.999, 0.7, 0.3):
        assert rl.simulate(bridges(), rl.REP(), rate=part * advised, start="uniform").days == 1000
