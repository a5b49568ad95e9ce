"""Changes, elasticities, skims and select-link flows where there are several user classes."""

import numpy as np
import pytest

import routelearn as rl
from routelearn import Change

LINKS = """link_id,from,to,free_flow_time,capacity,length,toll
north-road,West,North,4,2000,3,0
south-road,West,South,6,2500,6,0
north-bridge,North,East,7,1500,4,1
south-bridge,South,East,6,1800,5,0
lane,North,South,2,800,1,0
ring-road,West,East,22,3000,20,0
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    (path := tmp_path_factory.mktemp("town") / "links.csv").write_text(LINKS)
    trucks = rl.UserClass("truck", None, 0.1, 2, 0.3, 0.4, banned=["lane"])
    trips = {("West", "East"): 4200, ("North", "East"): 700}
    return rl.load(path, demand=trips, classes=[rl.UserClass("car", share=0.8), trucks])


def test_one_class_alone_can_be_cut_off(mixed):
    closure = Change("close", "north-bridge")
    with pytest.raises(rl.InputError, match=r"north-bridge.* North to East for the class truck"):
        mixed.with_changes(closure)
    game = mixed.with_changes(closure, drop_unreachable=True)
    assert [own.demand.volume.tolist() for own in game.layers] == [[560, 3360], [840]]
    assert game.demand.unreachable == pytest.approx(140)


@pytest.mark.parametrize("routes", ["route-free", "all", "equilibrium"])
@pytest.mark.parametrize("rule", [rl.Hedge(), rl.Logit(0.2, habit=0.5)], ids=repr)
def test_a_run_ends_where_the_edited_network_rests(mixed, rule, routes):
    edits = [Change("close", "north-bridge"), Change("toll", "south-bridge", 2)]
    events = [Change(own.kind, own.link, own.value, 10) for own in edits]
    options = {"rate": 0.03, "routes": routes, "days": 4000}
    run = rl.simulate(mixed, rule, changes=events, drop_unreachable=True, **options)
    rested = rl.simulate(mixed.with_changes(edits, True), rule, start="equilibrium", **options)
    assert run.flow == pytest.approx(rested.flow, abs=0.1)
    before, after = run.disruption.periods
    assert before.mean_total_cost == pytest.approx(run.disruption.rest_total_cost, rel=1e-4)
    assert after.rest_total_cost == pytest.approx(run.late_total_cost, rel=1e-4)
    assert after.dropped_trips == pytest.approx(140)
    assert {own.user_class for own in run.disruption.pairs} == {"car", "truck"}


def test_elasticities_agree_with_scenarios(mixed):
    for link in rl.sensitivity(mixed).links():
        sides = [
            rl.compare(mixed, Change("capacity", link.link_id, np.exp(h))).scenario
            for h in (-1e-3, 1e-3)
        ]
        figures = np.log([(own.critical_rate, own.total_cost) for own in sides])
        of_rate, of_cost = (figures[1] - figures[0]) / 2e-3
        assert link.critical_rate_elasticity == pytest.approx(of_rate, abs=1e-3)
        assert link.total_cost_elasticity == pytest.approx(of_cost, abs=1e-5)


def test_each_class_has_its_skim_and_its_part_in_a_link(mixed):
    found, skims = rl.user_equilibrium(mixed), rl.skims(mixed)
    north, east = map(skims.zones.index, ("North", "East"))
    bridge = mixed.travel_costs(found.flow)[2]
    assert skims.by_class["car"][north, east] == pytest.approx(bridge + 1)
    assert skims.by_class["truck"][north, east] == pytest.approx(bridge + 0.3 + 0.4 * 4)
    pairs = rl.select_link(mixed, "north-bridge").pairs
    assert sum(own.flow for own in pairs) == pytest.approx(found.flow[2])
    assert ("North", "East", "truck", pytest.approx(140), pytest.approx(1)) in pairs
