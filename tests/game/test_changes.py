"""Changes that edit a game, and those that are refused."""

import numpy as np
import pytest

import routelearn as rl
from routelearn import Change


@pytest.mark.parametrize("delay", [rl.bpr, rl.conical, rl.akcelik])
def test_a_factor_on_capacity_gives_the_road_of_that_capacity(delay):
    game = rl.RoutingGame.from_links([(1, 2, delay(10, 800))], {(1, 2): 900})
    wider = game.with_changes(Change("capacity", 1, 1.5))
    assert wider.costs([1100.0]) == pytest.approx(delay(10, 1200)([1100.0]), rel=1e-14)
    assert (game.costs.capacity, wider.costs.capacity) == (800, 1200)


def test_each_change_edits_what_it_names(river_town):
    changes = [
        Change("close", "lane"),
        Change("time", "ring-road", 0.5),
        Change("toll", "north-road", 3),
        Change("demand", value=2),
    ]
    game, flow = river_town.with_changes(changes), np.full(6, 1000.0)
    assert game.network.blocked.tolist() == [0, 0, 0, 0, 1, 0]
    assert game.travel_costs(flow) == pytest.approx(river_town.costs(flow) * [1, 1, 1, 1, 1, 0.5])
    assert game.tolls.tolist() == [3, 0, 0, 0, 0, 0]
    assert game.demand.total == 9800
    assert "link lane closed" in game.summary()
    assert not river_town.network.blocked.any()


def test_a_factor_on_time_leaves_the_cost_of_distance(tmp_path):
    (tmp_path / "links.csv").write_text("from,to,free_flow_time,capacity,length\n1,2,10,100,5\n")
    game = rl.load(tmp_path / "links.csv", demand={(1, 2): 100}, distance_weight=2)
    assert game.with_changes(Change("time", 1, 2)).costs([100.0]) == pytest.approx(2 * 11.5 + 10)


def test_a_pair_that_is_cut_off_is_refused_or_dropped(river_town):
    closures = [Change("close", link) for link in ("ring-road", "lane", "north-bridge")]
    with pytest.raises(
        rl.InputError, match=r"north-bridge closed.* from North to East.* 700 trips"
    ):
        river_town.with_changes(closures)
    game = river_town.with_changes(closures, drop_unreachable=True)
    assert (game.pair_ids(), game.demand.unreachable) == ([("West", "East")], 700)
    with pytest.raises(rl.InputError, match="No trips would be left"):
        river_town.with_changes([*closures, Change("close", "south-bridge")], True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("widen", "lane", 2)], "give one of close, capacity"),
        ([("close", "ferry")], "no link 'ferry'"),
        ([("close",)], "needs one link"),
        ([("close", "lane", 0.5)], "has no value"),
        ([("capacity", "lane")], "needs a finite value"),
        ([("capacity", "lane", 0)], "Give the change 'close'"),
        ([("time", "lane", -1)], "above 0"),
        ([("toll", "lane", -1)], "make it negative"),
        ([("demand", "lane", 2)], "Leave its link empty"),
        ([("close", "lane", None, 9, 5)], "last day, 5, is before the first, 9"),
        ([("close", "lane", None, 1.5)], "whole number"),
        ([("close", "lane", None, -1)], "whole number"),
        ([("toll", "lane", 1), ("toll", "lane", 2)], "both set the toll"),
        ([("demand", None, 2, 5, 9), ("demand", None, 3, 9)], "both set the demand"),
        ([("time", "lane", 2, 5, 6), ("close", "lane", None, 5, 9)], "closed on all the days"),
        ([("close", "lane"), ("capacity", "lane", 2)], "closed on all the days"),
        ([("close", "lane", None, 3, 9), ("close", "north-bridge", None, 7)], "East on day 7"),
    ],
)
def test_bad_changes_are_refused(river_town, rows, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Model(river_town, changes=[Change(*row) for row in rows])


def test_an_event_comes_on_top_of_an_edit(river_town):
    changes = [Change("capacity", "lane", 2), Change("capacity", "lane", 0.5, 5, 9)]
    model = rl.Model(river_town, changes=changes).replace(seed=1)
    assert model.game.costs.capacity[4] == 1600
    assert model.changes == (changes[1],)


def test_nothing_ignores_events(river_town):
    events = [Change("close", "lane", first_day=5)]
    for call in (
        lambda: river_town.with_changes(events),
        lambda: rl.compare(river_town, events),
        lambda: rl.stability(river_town, changes=events),
        lambda: rl.analyze(rl.Model(river_town, changes=events)),
        lambda: rl.attractors(river_town, rate=0.1, changes=events),
        lambda: rl.compare_tolls(river_town, changes=events),
    ):
        with pytest.raises(rl.InputError, match="has days"):
            call()
    with pytest.raises(rl.InputError, match="begins on day 5, but the run's last day is 4"):
        rl.simulate(river_town, rate=0.1, days=5, changes=events)
