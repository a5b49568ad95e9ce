"""Every rule through every study: each answer agrees with runs or with differences."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import routelearn as rl


class Forgetful(rl.Rule):
    """As a user would write it: Hedge that learns five times as fast, and forgets."""

    def __init__(self, speed=5.0):
        self.speed, self._gain = speed, 1.0 * speed

    def init(self, routes, shares):
        return -np.log(shares)

    def shares(self, routes, state):
        weights = np.exp(routes.pair_min(state) - state)
        return weights / routes.pair_sum(weights)

    def step(self, routes, state, today):
        return 0.9 * state + self._gain * today.rate * today.cost


class Swapping(rl.Rule):
    """As a user would write it: Smith's rule, which has a kink at rest."""

    def init(self, routes, shares):
        return shares.copy()

    def shares(self, routes, state):
        return state

    def step(self, routes, state, today):
        moving = np.minimum(today.rate * np.maximum(today.cost[:, None] - today.cost, 0), 0.45)
        return state + state @ moving - state * moving.sum(axis=1)


RULES = {
    "Hedge": rl.Hedge(),
    "Logit": rl.Logit(0.4, habit=0.2),
    "FoReL": rl.FoReL("tsallis:0.5"),
    "MWU": rl.MWU(),
    "REP": rl.REP(),
    "Smith": rl.Smith(),
    "BNN": rl.BNN(),
    "Projection": rl.Projection(),
    "Gawron": rl.Gawron(),
    "your own": Forgetful(),
    "your own, with a kink": Swapping(),
    "Replicator": rl.Replicator(),
    "Greedy": rl.Greedy(),
    "Exp3": rl.Exp3(),
}
NO_THRESHOLD = {"Replicator": "continuous time", "Greedy": "has no rate", "Exp3": "never comes"}
NO_FIT = {"FoReL", "Smith", "BNN", "Projection", "your own", "your own, with a kink", *NO_THRESHOLD}
ROADS = [(1, 2, rl.polynomial(a, 0, 0, b)) for a, b in ((0.02, 1), (0.05, 2), (0.08, 5))]
GAME = rl.RoutingGame.from_links(ROADS, {(1, 2): 1})


@pytest.fixture(scope="module", params=RULES)
def case(request):
    """The rule's name, its model, and its critical rate or some other."""
    name = request.param
    model = rl.Model(GAME, RULES[name], travellers=500 if name == "Exp3" else None)
    return name, model, rl.stability(model).critical_rate or 0.5


def settles(model, rate, **options):
    """Whether a run that begins near rest stays there. One that fails has left it."""
    try:
        run = rl.simulate(model, rate=rate, days=1500, start="equilibrium", **options)
    except rl.InputError:
        return False
    return np.ptp(run.flows[-20:], axis=0).max() < 1e-4


def bnn_growth(game, rate, days=2000):
    """The largest exponent of BNN's piecewise linear day at rest, over starts all round."""
    rest, angle = rl.user_equilibrium(game).flow, np.linspace(0, 2 * np.pi, 60)[:, None]
    slope = (game.costs(rest + 1e-6) - game.costs(rest - 1e-6)) / 2e-6
    offset, logs = np.cos(angle) * [1, -1, 0] + np.sin(angle) * [1, 1, -2], 0
    for _ in range(days):
        excess = np.maximum((offset * slope @ rest)[:, None] - offset * slope, 0)
        offset += rate * (excess - rest * excess.sum(axis=1, keepdims=True))
        offset -= offset.mean(axis=1, keepdims=True)
        size = np.linalg.norm(offset, axis=1, keepdims=True)
        offset, logs = offset / size, logs + np.log(size)
    return logs.max() / days


def resting_cost(model, rate):
    return rl.simulate(model, rate=rate, days=3000, start="equilibrium").late_total_cost


def test_stability(case):
    name, model, critical = case
    if name in NO_THRESHOLD:
        assert NO_THRESHOLD[name] in rl.stability(model).reason
        assert settles(model, 50) == (name == "Replicator")
    else:
        assert settles(model, 0.95 * critical)
        assert not settles(model, 1.05 * critical)


def test_compare_and_sensitivity(case):
    name, model, critical = case
    # With 2% more, BNN gains a narrow range of unstable rates, so its threshold jumps.
    rate, factor = critical / 2, 1.01 if name == "BNN" else 1.02
    wider = model.replace(GAME.with_changes(rl.Change("capacity", 1, factor)))
    found = rl.compare(model, wider.game, rate=rate)
    local = rl.sensitivity(model, rate=rate)
    if name not in ("Greedy", "Exp3"):
        assert found.base.total_cost == pytest.approx(resting_cost(model, rate), rel=1e-4)
        assert found.scenario.total_cost == pytest.approx(resting_cost(wider, rate), rel=1e-4)
    by_cost = np.log(found.scenario.total_cost / found.base.total_cost) / np.log(factor)
    assert local.total_cost_elasticity[0] == pytest.approx(by_cost, rel=0.02)
    if name in NO_THRESHOLD:
        assert NO_THRESHOLD[name] in local.reason
    else:
        assert settles(wider, 0.95 * found.scenario.critical_rate)
        if name == "BNN":
            # Only a tiny swing grows in its first unstable range, and a run's nudge is larger.
            growth = [
                bnn_growth(wider.game, m * found.scenario.critical_rate) for m in (0.99, 1.01)
            ]
            assert growth[0] < 0 < growth[1]
        else:
            assert not settles(wider, 1.02 * found.scenario.critical_rate)
        by_rate = np.log(found.scenario.critical_rate / critical) / np.log(factor)
        unsure = 2 * 10.0**-found.base.stability.digits / 0.01
        assert local.critical_rate_elasticity[0] == pytest.approx(by_rate, rel=0.03, abs=unsure)


def test_fluctuations(case):
    name, model, critical = case
    noisy = model.replace(noise=0.005)
    if name in NO_THRESHOLD:
        with pytest.raises(rl.InputError, match=NO_THRESHOLD[name]):
            rl.fluctuations(noisy, rate=critical)
    else:
        found = rl.fluctuations(noisy, rate=critical / 2)
        run = rl.simulate(noisy, rate=critical / 2, days=20_000, start="equilibrium", seed=7)
        assert found.deviation == pytest.approx(run.flow_deviation, rel=0.06)


def test_a_stabilising_toll(case):
    name, model, critical = case
    if name in NO_THRESHOLD:
        found = rl.compare_tolls(model, rate=critical, days=10)
        assert NO_THRESHOLD[name] in found.refused["stabilizing"]
        assert list(found.schemes) == ["none", "optimal", "marginal"]
    else:
        assert not settles(model, 1.2 * critical)
        assert settles(model, 1.2 * critical, tolls=rl.StabilizingTolls())


def test_sweep_and_attractors_repeat_single_runs(case):
    _, model, critical = case
    rate, closure = critical / 8, rl.Change("close", 3, first_day=5, last_day=9)
    events = {} if model.travellers else {"changes": closure}
    swept = rl.sweep(model, rate=rate, over={"noise": [0, 0.01]}, days=200, links=[1], **events)
    run = rl.simulate(model, rate=rate, noise=0.01, days=200, start="equilibrium", **events)
    assert swept.flow.values[1, 0, 0, -1] == pytest.approx(run.flow[:1], rel=1e-9)
    if events:
        extra = np.nan if run.disruption.extra_cost is None else run.disruption.extra_cost
        assert swept.extra_cost.values[1].item() == pytest.approx(extra, nan_ok=True)
    found = rl.attractors(model, rate=rate, starts=3, days=200)
    assert sorted(seed for group in found for seed in group.starts) == [0, 1, 2]
    again = rl.simulate(model, rate=rate, days=200, start="random", seed=found[0].starts[0])
    assert again.flows[0, found[0].links] == pytest.approx(found[0].first_flows[0])


def test_the_advice_of_analyze(case):
    name, model, critical = case
    widening = rl.analyze(model, days=20).widening
    assert bool(widening.steadying()) == (name not in NO_THRESHOLD)
    for link, change in widening.steadying(1):
        wider = model.replace(GAME.with_changes(rl.Change("capacity", link.link_id, 1.01)))
        found = rl.stability(wider)
        unsure = 2 * 10.0**-found.digits
        assert found.critical_rate / critical - 1 == pytest.approx(change / 100, abs=unsure)


def test_fit(case):
    name, model, critical = case
    rate = 0.05 if name in NO_THRESHOLD else 0.7 * critical
    run = rl.simulate(model, rate=rate, days=200, noise=0.03, start="equilibrium")
    counts = pd.DataFrame(run.flows, columns=[1, 2, 3]).stack()
    counts = counts.rename_axis(["day", "link_id"]).reset_index(name="flow")
    if name in NO_FIT:
        with pytest.raises(rl.InputError, match="one logit score for each route"):
            rl.fit(model, counts)
    else:
        assert rl.fit(model, counts, habit=False, memory_loss=False).rate == pytest.approx(
            rate, 0.15
        )


def test_the_manual_shows_this_table():
    text = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
    rows = text.partition("## Every rule in every study")[2].split("\n\n")[2].splitlines()[2:]
    shown = {}
    for names, *cells in (row.strip("| ").split(" | ") for row in rows):
        for name in re.findall(r"`(\w+)`", names) or [names]:
            shown[name] = [cell == "no" for cell in cells]
    none = {name: name in NO_THRESHOLD for name in RULES}
    assert shown == {name: [False, *[none[name]] * 3, name in NO_FIT] for name in RULES}


def test_a_sweep_goes_over_a_setting_of_your_own_and_what_follows_from_it():
    swept = rl.sweep(GAME, Forgetful(), rate=0.1, over={"speed": [1, 4]}, days=20)
    slow, fast = swept.critical_rate.values.ravel()
    assert slow == pytest.approx(4 * fast, rel=1e-3)
    assert slow == pytest.approx(rl.stability(GAME, rl.Hedge(memory_loss=0.1)).critical_rate, 1e-3)
