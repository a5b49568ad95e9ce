"""The compiled day, and the same rule called from Python day by day, are one thing."""

import numpy as np
import pytest

import routelearn as rl

RULES = [
    rl.Hedge(),
    rl.Hedge(memory_loss=0.2, optimism=0.5),
    rl.Hedge(habit=0.4),
    rl.Logit(0.3, habit=0.5),
    *map(rl.FoReL, ["tsallis:0.5", "renyi:0.5", "log-barrier", "arimoto:sqrt(x)", "euclidean"]),
    rl.FoReL("log-barrier", memory_loss=0.1, optimism=1),
    rl.REP(),
    rl.REP(0.3),
    rl.MWU(),
    rl.Greedy(),
    rl.Replicator(),
]


class ByDay(rl.Rule):
    """Another rule's Python methods, with nothing declared."""

    def __init__(self, rule):
        self.rule, self.habit = rule, rule.habit

    def init(self, routes, shares):
        return self.rule.init(routes, shares)

    def shares(self, routes, state):
        return self.rule.shares(routes, state)

    def step(self, routes, state, today):
        return self.rule.step(routes, state, today)


@pytest.mark.parametrize("options", [{}, {"schedule": "power:0.5", "noise": 0.1}], ids=str)
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_both_paths_agree(town, rule, options):
    routes = rl.list_routes(town, "all")
    weights = np.linspace(1, 2, routes.size)
    options = options | {"routes": routes, "start": weights / routes.pair_sum(weights)}
    compiled, by_day = (
        rl.simulate(town, own, rate=0.03, days=30, **options) for own in (rule, ByDay(rule))
    )
    assert np.ptp(compiled.flows, axis=0).max() > 0.01
    assert by_day.flows == pytest.approx(compiled.flows, abs=1e-9)


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (None, {}),
        (None, {"tolls": rl.StabilizingTolls(rate=1)}),
        (rl.Logit(0.3, habit=0.5), {"noise": 0.05}),
        (rl.FoReL("tsallis:0.5", optimism=1), {"schedule": "harmonic"}),
        (rl.FoReL("log-barrier"), {"routes": "growing"}),
        ([rl.Population(0.3, relative_rate=3), rl.Population(0.7, rl.Hedge(habit=0.2))], {}),
    ],
)
@pytest.mark.parametrize("stored", [False, True])
def test_a_continued_run_is_the_rest_of_a_longer_one(tmp_path, rule, options, stored):
    def run(days, **more):
        return rl.simulate(rl.load("city"), rule, rate=0.4, days=days, **options, **more)

    first = run(40)
    if stored:
        rl.save(first, tmp_path / "first.nc")
        first = rl.open_dataset(tmp_path / "first.nc")
    assert run(30, start=first).flows == pytest.approx(run(70).flows[40:], abs=1e-6)


def test_a_run_goes_on_at_another_rate(twins):
    first = rl.simulate(twins, rate=3, days=5, start=[0.1, 0.9])
    share = first.flow[0]
    expected = []
    for rate in (3, 5, 5):
        share = 1 / (1 + (1 / share - 1) * np.exp(rate * (2 * share - 1)))
        expected.append(share)
    assert rl.simulate(twins, rate=5, days=3, start=first).flows[:, 0] == pytest.approx(expected)
