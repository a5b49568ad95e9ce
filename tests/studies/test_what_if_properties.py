"""What should not matter to a scenario's figures does not, on seeded random networks."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import routelearn as rl
from routelearn import Change

quick = settings(max_examples=20)


class Case(NamedTuple):
    game: rl.RoutingGame
    closure: Change
    rule: rl.Rule
    rate: float
    chance: dict

    def run(self, changes, game=None, days=150, **options):
        options = {"start": "equilibrium", "keep": "all"} | self.chance | options
        return rl.simulate(
            game or self.game, self.rule, rate=self.rate, days=days, changes=changes, **options
        )


def network(seed, cycles, classes, more=()):
    """Its last link leads nowhere, and any `more` come after that."""
    random = np.random.default_rng(seed)
    nodes = int(random.integers(4, 8))
    ends = [(node, node + 1) for node in range(nodes - 1)]
    for _ in range(2 * nodes):
        pair = random.choice(nodes, 2, replace=False).tolist()
        ends.append(tuple(pair if cycles else sorted(pair)))
    links = [(*own, rl.bpr(*random.uniform([2, 500], [12, 2000]))) for own in [*ends, (0, "end")]]
    pairs = (tuple(sorted(random.choice(nodes, 2, replace=False).tolist())) for _ in range(4))
    trips = {pair: random.uniform(500, 2500) for pair in pairs}
    game = rl.RoutingGame.from_links([*links, *((*own, 1.0) for own in more)], trips)
    trucks = rl.UserClass("truck", share=0.1, pce=2, banned=[len(ends)])
    return rl.load(game, classes=[rl.UserClass("car", share=0.8), trucks]) if classes else game


@st.composite
def cases(draw, noisy=True):
    """A used link closes for a time, at a rate that is stable with it and without it."""
    recipe = draw(st.integers(0, 10**6)), draw(st.booleans()), draw(st.booleans())
    game, habit = network(*recipe), draw(st.sampled_from([0.0, 0.6]))
    rule = draw(st.sampled_from([rl.Hedge(habit=habit), rl.Logit(0.3, habit=habit)]))
    link = int(draw(st.sampled_from(np.flatnonzero(rl.user_equilibrium(game).flow > 100)))) + 1
    try:
        closed = game.with_changes(Change("close", link))
    except rl.InputError:
        assume(False)
    rate = 0.4 * min(rl.stability(own, rule).critical_rate or 1 for own in (game, closed))
    chances = [{}, {"noise": 0.02}, {"demand_noise": 0.02}][: 3 if noisy else 1]
    closure = Change("close", link, None, 10, draw(st.integers(10, 40)))
    return recipe, Case(game, closure, rule, min(rate, 0.2), draw(st.sampled_from(chances)))


@quick
@given(cases(), st.sampled_from([("close", None), ("capacity", 0.5), ("toll", 3)]))
def test_a_change_that_touches_no_used_link_changes_nothing(drawn, what):
    case = drawn[1]
    idle = Change(what[0], case.game.network.links, what[1], 12, 45)
    for others in [], [case.closure]:
        assert case.run([idle, *others]).flows == pytest.approx(case.run(others).flows, abs=1e-6)
    assert case.run(idle).disruption.extra_cost == pytest.approx(0, abs=1e-3)


@quick
@given(cases(), st.sampled_from(["capacity", "time"]))
def test_a_tiny_change_has_a_tiny_effect(drawn, kind):
    case = drawn[1]
    run, usual = case.run(Change(kind, case.closure.link, 1 + 1e-6, 10, 40)), case.run(None)
    assert np.abs(run.flows - usual.flows).max() < 1e-4 * usual.flows.max()
    assert abs(run.disruption.extra_cost) < 1e-3 * run.disruption.rest_total_cost
    assert run.disruption.recovery_days == 0


@quick
@given(cases())
def test_a_link_on_no_route_changes_nothing(drawn):
    recipe, case = drawn
    other = network(*recipe, more=[("end", 0)])
    usual, found = (case.run(case.closure, game).disruption for game in (case.game, other))
    assert found.extra_cost == pytest.approx(usual.extra_cost, rel=1e-3, abs=1)


@quick
@given(cases())
def test_listed_routes_and_bushes_agree_under_closures(drawn):
    case = drawn[1]
    same_routes = "efficient" if isinstance(case.rule, rl.Logit) else "all"
    listed, free = (case.run(case.closure, routes=own) for own in (same_routes, "route-free"))
    assert (np.abs(listed.flows - free.flows).sum(axis=1) <= 0.01 * free.flows.sum(axis=1)).all()
    assert listed.disruption.extra_cost == pytest.approx(free.disruption.extra_cost, 0.01, abs=1)


@quick
@given(cases())
def test_a_longer_run_gives_the_same_recovery(drawn):
    case = drawn[1]
    short, long = (case.run(case.closure, days=own).disruption for own in (400, 1200))
    assume(short.recovery_days is not None and short.recovery_days < 200)
    assert long.recovery_days == short.recovery_days


@quick
@given(cases(noisy=False))
def test_an_event_for_good_ends_where_the_edited_network_rests(drawn):
    case = drawn[1]
    edited = case.game.with_changes(Change("close", case.closure.link))
    logit = isinstance(case.rule, rl.Logit)
    rest = rl.logit_equilibrium(edited, case.rate) if logit else rl.user_equilibrium(edited)
    days = int(min(300 / case.rate, 200_000))
    run = case.run(Change("close", case.closure.link, first_day=10), days=days, keep=1)
    assert np.abs(run.flow - rest.flow).sum() < (1e-6 if logit else 0.01) * rest.flow.sum()
