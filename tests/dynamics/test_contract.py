"""What every rule must do."""

import numpy as np
import pytest

import routelearn as rl


class Proportional(rl.Rule):
    """A user's rule that keeps shares, and happens to be Hedge."""

    def init(self, routes, shares):
        return shares

    def shares(self, routes, state):
        return state / routes.pair_sum(state)

    def step(self, routes, state, today):
        weights = state * np.exp(-today.rate * (today.cost - routes.pair_min(today.cost)))
        return weights / routes.pair_sum(weights)


RULES = [
    rl.Hedge(),
    rl.Hedge(memory_loss=0.2, optimism=0.5),
    *map(rl.FoReL, ["shannon", "tsallis:0.5", "renyi:0.5", "log-barrier", "arimoto:sqrt(x)"]),
    rl.FoReL("log-barrier", memory_loss=0.1, optimism=1),
    rl.REP(),
    rl.REP(0.3),
    rl.Greedy(),
    rl.Replicator(),
    Proportional(),
    [rl.Population(0.4, rl.REP(), 0.5, "uniform"), rl.Population(0.6, rl.FoReL("tsallis:0.3"))],
]
CHANCE = [{}, {"noise": 0.1}, {"travellers": 200}]


@pytest.mark.parametrize("chance", CHANCE, ids=str)
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: repr(rule)[:40])
def test_contract(town, rule, chance):
    def run(game, seed=1):
        return rl.simulate(game, rule, rate=0.04, days=5, routes="all", seed=seed, **chance)

    first = run(town)
    routes = first.routes[0]
    for shares in first.shares:
        assert shares.min() >= 0
        assert routes.pair_sum(shares) == pytest.approx(1, abs=1e-12)
    assert first.flows[:, [0, 1, 9]].sum(axis=1) == pytest.approx(3)
    assert first.flows[:, [7, 8, 9]].sum(axis=1) == pytest.approx(2.5)
    if len(first.shares) == 1 and "travellers" not in chance:
        assert routes.link_flow(first.shares[0]) == pytest.approx(first.flow)

    assert np.array_equal(run(town).flows, first.flows)
    if chance and not isinstance(rule, rl.Greedy):
        assert not np.array_equal(run(town, seed=2).flows, first.flows)
    if "noise" not in chance:
        # Every route leaves its origin once, so this adds 1000 to each. Noise is relative.
        dearer = town.with_tolls(dict.fromkeys([1, 2, 3, 4, 10], 1000))
        assert run(dearer).flows == pytest.approx(first.flows, abs=1e-9)


@pytest.mark.parametrize(
    "spec", ["shannon", "tsallis:0.5", "renyi:0.5", "log-barrier", "arimoto:sqrt(x)"]
)
def test_on_two_links_each_regularizer_is_the_interval_map(spec):
    game, rule = rl.load("two-links"), rl.FoReL(spec)
    threshold = rl.twolink.TwoLinkMap(spec, 1, 0.61).threshold
    assert rl.stability(game, rule).critical_rate == pytest.approx(threshold, rel=1e-7)
    f = rl.twolink.TwoLinkMap(spec, 1.2 * threshold, 0.61)
    run = rl.simulate(game, rule, rate=f.a, days=200, start=[0.3, 0.7])
    assert run.flows[:, 0] == pytest.approx(rl.twolink.orbit(f, 0.3, 199).shares, abs=1e-10)


def test_a_users_rule_gets_the_critical_rate_and_the_exponent(town):
    critical = rl.stability(town).critical_rate
    assert rl.stability(town, Proportional()).critical_rate == pytest.approx(critical, rel=1e-4)
    own, hedge = (
        rl.simulate(rl.load("two-links"), rule, rate=10, days=300)
        for rule in (Proportional(), None)
    )
    assert own.lyapunov == pytest.approx(hedge.lyapunov, abs=1e-3)


def test_a_users_rule_is_linearised_where_it_rests(town):
    class Forgetful(rl.Rule):
        def init(self, routes, shares):
            return -np.log(shares)

        def shares(self, routes, state):
            weights = np.exp(routes.pair_min(state) - state)
            return weights / routes.pair_sum(weights)

        def step(self, routes, state, today):
            return 0.7 * state + today.rate * today.cost

    expected = rl.stability(town, rl.Hedge(memory_loss=0.3)).critical_rate
    assert rl.stability(town, Forgetful()).critical_rate == pytest.approx(expected, rel=1e-4)


def test_greedy_is_the_limit_of_a_hedge_step(town):
    start = rl.list_routes(town).pair_sum(np.ones(10)) ** -1
    greedy, hedge = (
        rl.simulate(town, rule, rate=1e6, days=2, start=start) for rule in (rl.Greedy(), rl.Hedge())
    )
    assert greedy.flow == pytest.approx(hedge.flow)


def test_schedules_say_whether_they_meet_the_theorems():
    verdicts = {"constant": False, "harmonic": True, "power:0.3": True, "power:1.5": False}
    assert {spec: rl.Schedule.of(spec).no_regret for spec in verdicts} == verdicts
    assert not rl.Schedule.of("power:0.5").square_summable
    assert rl.Schedule.of(lambda day: 1).no_regret is None


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (rl.FoReL("tsallis:0.5"), {"routes": "route-free"}, "needs listed routes"),
        (None, {"routes": "route-free", "travellers": 10}, "needs listed routes"),
        (rl.REP(), {"rate": 50, "start": [0.9, 0.1]}, "negative. Use a rate below"),
        ([rl.Population(0.5), rl.Population(0.6)], {}, "add up to 1.1"),
        (rl.FoReL("log-barrier"), {"start": [0, 1]}, "would never leave"),
        (None, {"start": [0.5, 0.6]}, "add up to 1"),
        (None, {"start": [1]}, "2 routes"),
        (None, {"start": "rest"}, "free-flow"),
        (None, {"rate": 0}, "rate is 0"),
        (None, {"rate": float("nan")}, "rate is nan"),
        (None, {"days": 0}, "days is 0"),
        (None, {"days": 10**9, "keep": "all"}, "limit"),
        (None, {"schedule": "power:x"}, "harmonic"),
        (None, {"schedule": lambda day: -1}, "factor on day 0"),
        (None, {"routes": "some"}, "shortest:K"),
        (rl.REP(lambda day, shares: shares), {}, "sum 0"),
    ],
)
def test_nonsense_is_refused_with_its_remedy(twins, rule, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.simulate(twins, rule, **{"rate": 1, "days": 10} | options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game: rl.simulate("braess", rate=1), "load"),
        (lambda game: rl.simulate(game, [rl.Hedge(), rl.REP()], rate=1), "Population"),
        (lambda game: rl.simulate(game, rate=1, memory_loss=0.1), "go in the rule"),
        (lambda game: rl.simulate(game, rate=[1, 2]), "one number"),
        (lambda game: rl.simulate(game, rate=1, links=1), "list of ids"),
        (lambda game: rl.fit(game, "counts.csv"), "read_counts"),
        (lambda game: rl.relative_gap(game, [0, 0]), "cannot carry the demand"),
    ],
)
def test_a_mistaken_call_says_what_to_do(twins, call, message):
    with pytest.raises(rl.InputError, match=message):
        call(twins)


def test_the_replicator_takes_long_days(town):
    run = rl.simulate(town, rl.Replicator(), rate=1e6, days=3, start="uniform")
    assert run.flow == pytest.approx(rl.user_equilibrium(town).flow, abs=1e-8)
