"""The statements of Krichene, Drighes and Bayen, on a network with three pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import rel_entr

import routelearn as rl
from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.feedback import Feedback, ReactingTolls


def today(day, rate, cost):
    return rl.Today(day, rate, cost, None, (0,))


class Adversary(ReactingTolls, Feedback):
    """Puts costs of its own choosing in place of the links'."""

    name, tangent = "adversary", np.zeros((1, 1, 1))

    def __init__(self, choose):
        self.choose = choose

    def feedback(self, rests, rates, tangents):
        return self

    held = flip_gain = None

    def charging(self, cost, paid):
        def strike(day):
            paid[:, 0] = self.choose(day, cost[:, 0])

        return [strike]

    def varying(self, cost, vector, change, paid):
        return []


def uniform(routes):
    return 1 / routes.pair_sum(np.ones(routes.size))


@pytest.mark.parametrize("routes", ["all", "route-free"])
@pytest.mark.parametrize("schedule", ["constant", "harmonic", "power:0.5"])
@pytest.mark.parametrize("rate", [0.05, 3])
def test_hedge_obeys_its_regret_bound(town, routes, schedule, rate):
    run = rl.simulate(town, rate=rate, days=300, schedule=schedule, routes=routes)
    assert (run.regrets.discounted <= run.regrets.bound).all()
    assert (run.checks.regret <= run.checks.regret_bound).all()


@pytest.mark.parametrize("by_pair", [True, False])
def test_the_bound_holds_while_the_subgraphs_change(by_pair):
    run = rl.simulate(rl.load("grid:5"), rate=0.5, days=200, regret_by_pair=by_pair)
    assert (run.regrets.discounted <= run.regrets.bound).all()
    assert (run.checks.regret <= run.checks.regret_bound).all()


def test_regret_and_its_bound_match_their_definitions(town):
    run = rl.simulate(town, rate=0.3, days=40, schedule="harmonic", start="uniform", routes="all")
    routes, rates = run.routes[0], run.history.rate
    losses = np.array([routes.costs(town.costs(flow)) for flow in run.flows])
    scores = np.cumsum(rates[:, None] * losses, axis=0) - rates[:, None] * losses
    for pair in range(3):
        loss, weights = losses[:, routes.pair == pair], np.exp(-scores[:, routes.pair == pair])
        paid = np.average(loss, axis=1, weights=weights)
        bound = np.log(loss.shape[1]) + np.sum((rates * np.ptp(loss, axis=1)) ** 2) / 8
        assert run.regrets.plain[pair] == pytest.approx(paid.mean() - loss.mean(axis=0).min())
        discounted = rates @ paid - (rates @ loss).min()
        assert run.regrets.discounted[pair] == pytest.approx(discounted / rates.sum())
        assert run.regrets.bound[pair] == pytest.approx(bound / rates.sum())
    mean_only = rl.simulate(
        town, rate=0.3, days=40, schedule="harmonic", start="uniform", regret_by_pair=False
    )
    assert mean_only.regret == pytest.approx(run.regret)


@pytest.mark.parametrize(
    ("rule", "rate"), [(rl.Hedge(), 0.1), (rl.Hedge(), 1e-3), (rl.REP(), 1e-3)]
)
@given(seed=st.integers(0, 1000))
def test_the_bounds_hold_against_an_adversary(town, rule, rate, seed):
    routes, random = rl.list_routes(town), np.random.default_rng(seed)
    start = SHANNON.shares(random.normal(size=routes.size), routes.offsets)
    # The adversary strikes the links that are dearest just now, and so most used.
    tolls = Adversary(lambda _, cost: 100.0 * (cost + random.normal(0, 0.3, 10) > np.median(cost)))
    regret = rl.simulate(town, rule, rate=rate, days=60, start=start, tolls=tolls).regrets
    assert (regret.discounted <= regret.bound).all()


def test_the_printed_bound_fails_for_losses_that_are_not_divided_by_their_range(twins):
    rate, days, tolls = 0.1, 1000, Adversary(lambda day, _: np.roll([100.0, 0.0], day))
    regret = rl.simulate(twins, rate=rate, days=days, start="uniform", tolls=tolls).regrets
    assert regret.plain[0] == pytest.approx(25, abs=0.01)
    assert 100 * np.log(2) / (days * rate) + 100 * rate < regret.plain[0] < regret.bound[0]


@pytest.mark.parametrize("rate", [0.1, 1, 5])
@pytest.mark.parametrize("schedule", ["constant", "power:0.5"])
def test_the_average_is_an_epsilon_equilibrium(town, rate, schedule):
    run = rl.simulate(town, rate=rate, days=500, schedule=schedule)
    least, trips = rl.user_equilibrium(town).potential, town.demand.volume
    assert town.potential(run.mean_flow) - least <= trips @ run.regrets.plain
    mean_potential = np.average(run.history.potential, weights=run.history.rate)
    assert town.potential(run.discounted_mean_flow) <= mean_potential
    assert mean_potential - least <= trips @ run.regrets.discounted


@pytest.mark.parametrize(
    ("rule", "divergence"),
    [(rl.Hedge(), rel_entr), (rl.REP(), lambda x, y: y * (x / y - 1) ** 2 / 2)],
)
def test_a_step_solves_its_regularized_problem(town, rule, divergence):
    routes, rate = rl.list_routes(town), 0.08
    before = SHANNON.shares(np.linspace(0, 2, routes.size), routes.offsets)
    cost = routes.costs(town.costs(routes.link_flow(before)))
    after = rule.shares(routes, rule.step(routes, rule.init(routes, before), today(0, rate, cost)))
    best = minimize(
        lambda x: rate * x @ cost + divergence(x, before).sum(),
        before,
        method="SLSQP",
        bounds=[(1e-9, 1)] * routes.size,
        constraints={"type": "eq", "fun": lambda x: np.bincount(routes.pair, x) - 1},
        tol=1e-14,
    )
    assert after == pytest.approx(best.x, abs=1e-6)


def test_discounted_hedge_converges_from_a_rate_that_would_not(town):
    rate = 8 * rl.stability(town).critical_rate
    assert rl.simulate(town, rate=rate, days=2000).relative_gap > 1e-2
    short, long = (rl.simulate(town, rate=rate, days=n, schedule="power:0.5") for n in (500, 8000))
    assert long.relative_gap < 1e-6
    assert short.density_within(1e-3) < long.density_within(1e-3)
    assert long.density_within(1e-3) > 0.8
    assert long.regret < short.regret / 2


def wobble(day, shares):
    push = np.zeros_like(shares)
    push[[0, 1]] = np.array([1, -1]) * (-1) ** day * shares[:2].min()
    return push


@pytest.mark.parametrize("perturbation", [0.0, 0.5, wobble])
def test_rep_converges_with_and_without_perturbation(town, perturbation):
    run = rl.simulate(town, rl.REP(perturbation), rate=0.15, days=8000, schedule="power:0.3")
    assert run.potential_gap()[-500:].max() < (1e-3 if perturbation else 1e-6)
    assert run.potential_gap()[-500:].mean() < run.potential_gap()[500:1000].mean()


def test_discounted_hedge_is_rep_with_a_vanishing_perturbation(town):
    routes = rl.list_routes(town)
    start = uniform(routes)

    def perturbation(rate):
        hedge, rep = (
            rl.simulate(town, rule, rate=rate, days=2, start=start).shares[0]
            for rule in (rl.Hedge(), rl.REP())
        )
        return np.abs(hedge - rep).max() / rate

    assert perturbation(1e-3) / perturbation(1e-4) == pytest.approx(10, rel=0.02)


def test_the_potential_is_a_lyapunov_function_of_the_replicator(town):
    run = rl.simulate(town, rl.Replicator(), rate=2, days=150, start="uniform")
    assert np.diff(run.history.potential).max() < 1e-9
    assert run.flow == pytest.approx(rl.user_equilibrium(town).flow, abs=1e-6)


def test_the_replicator_matches_the_logistic_curve():
    game = rl.RoutingGame.from_links([(1, 2, 1), (1, 2, 2)], {(1, 2): 1})
    run = rl.simulate(game, rl.Replicator(), rate=0.5, days=10, start="uniform")
    assert run.flows[:, 0] == pytest.approx(1 / (1 + np.exp(-0.5 * np.arange(10))), abs=1e-10)


def test_hedge_tends_to_the_replicator_at_first_order(town):
    exact = rl.simulate(town, rl.Replicator(), rate=1, days=2, start="uniform").flow
    errors = [
        np.abs(rl.simulate(town, rate=1 / n, days=n + 1, start="uniform").flow - exact).max()
        for n in (100, 1000)
    ]
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)


def test_restricted_equilibria_are_nash_or_unstable(town):
    routes = rl.list_routes(town, "shortest:2")
    points = rl.restricted_equilibria(town, routes)
    assert {point.nash for point in points} == {True, False}
    best = min(town.potential(point.flow) for point in points)
    for point in points:
        cost = routes.costs(town.costs(point.flow))
        assert point.shares * (cost - routes.pair_sum(point.shares * cost)) == pytest.approx(
            0, abs=1e-5
        )
        assert point.nash == (town.potential(point.flow) < best + 1e-6)
        if not point.nash:
            start = (1 - 1e-9) * point.shares + 1e-9 * uniform(routes)
            run = rl.simulate(town, rl.Replicator(), rate=1, days=3, start=start, routes=routes)
            growth = np.log(run.shares[0] / start)[point.shares == 0].max() / 2
            assert growth == pytest.approx(point.advantage, rel=1e-3)


def test_finite_populations_tend_to_the_continuum(town):
    continuum = rl.simulate(town, rate=0.1, days=200, routes="all").flows
    errors = [
        np.std(rl.simulate(town, rate=0.1, days=200, travellers=count).flows - continuum)
        for count in (10**3, 10**7)
    ]
    assert errors[0] / errors[1] == pytest.approx(100, rel=0.25)


def test_noise_averages_out_under_a_falling_rate(town):
    run = rl.simulate(town, rate=0.5, days=5000, schedule="power:0.6", noise=0.1)
    assert run.potential_gap()[-100:].max() < 1e-3
    assert not run.unstable
