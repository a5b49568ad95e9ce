"""Every long-run figure holds against all routes of the network."""

import numpy as np
import pytest

import routelearn as rl
from routelearn.routes.shortest import shortest_costs

# By plain NumPy over all six routes: the rate, the cost over the equilibrium's, the mean flow on
# the ring road, which is unused at rest, and the exponent.
TOWN = [(0.1163, 1.624, 76, 0.133), (0.2114, 2.117, 1204, 0.424), (0.3, 2.650, 1781, 0.470)]


def standing_advantage(run):
    """The most that any pair could save under the mean costs of the kept days, as a part."""
    game = run.game
    cost = np.mean([game.costs(flow) for flow in run.flows], axis=0)
    return 1 - game.demand.volume @ shortest_costs(game, cost) / (run.flows.mean(axis=0) @ cost)


@pytest.mark.parametrize("routes", ["auto", "all"])
@pytest.mark.parametrize("start", ["equilibrium", "random", "free-flow"])
@pytest.mark.parametrize(("rate", "cost", "ring_road", "exponent"), TOWN)
def test_a_route_that_is_dear_at_rest_comes_back(
    bridges, routes, start, rate, cost, ring_road, exponent
):
    game = bridges()
    run = rl.simulate(game, rate=rate, days=40_000, keep=20_000, start=start, routes=routes)
    assert run.outcome == "chaotic"
    assert run.late_total_cost / rl.user_equilibrium(game).total_cost == pytest.approx(
        cost, rel=0.02
    )
    assert run.flows[:, 5].mean() == pytest.approx(ring_road, rel=0.05)
    assert run.lyapunov == pytest.approx(exponent, abs=0.015)


def test_the_studies_see_the_whole_town(bridges):
    found = rl.analyze(bridges())
    assert [found.extra_cost(run) for run in found.runs] == pytest.approx([0, 0.62, 1.12], abs=0.06)
    line = rl.sweep(bridges(), rate=[own[0] for own in TOWN], days=8000).squeeze()
    assert line.cost_ratio.values == pytest.approx([own[1] for own in TOWN], rel=0.03)
    assert [own.outcome for own in rl.attractors(bridges(), rate=0.104, starts=60)] == ["converged"]
    untolled = rl.compare_tolls(bridges(), rate=0.3).schemes["none"]
    assert untolled.run.late_total_cost / untolled.total_cost == pytest.approx(2.65, rel=0.05)


@pytest.mark.parametrize(
    "rule",
    [rl.Hedge(), rl.FoReL("tsallis:0.5"), rl.FoReL("euclidean"), rl.Hedge(habit=0.3)],
    ids=repr,
)
@pytest.mark.parametrize("name", ["town", "city", "SiouxFalls"])
def test_no_route_is_cheaper_on_average_than_those_in_use(request, bridges, name, rule):
    game = (
        bridges()
        if name == "town"
        else rl.load(name)
        if name == "city"
        else request.getfixturevalue("sioux_falls")
    )
    rate = 3 * rl.stability(game, rule).critical_rate
    options = {"rate": rate, "days": 4000, "keep": 2000, "start": "equilibrium"}
    run, locked = (
        rl.simulate(game, rule, routes=own, **options) for own in ("auto", "equilibrium")
    )
    assert standing_advantage(run) < max(standing_advantage(locked) / 10, 2e-4)


def test_with_memory_loss_the_extra_cost_is_against_the_rules_own_rest_point(bridges):
    found = rl.analyze(bridges(), rl.Hedge(memory_loss=0.3))
    assert found.runs[0].outcome == "stationary"
    assert found.extra_cost(found.runs[0]) == pytest.approx(0, abs=1e-6)
    assert found.sweep.cost_ratio.values[0, :10] == pytest.approx(1)


def test_runs_side_by_side_are_the_runs_alone():
    game = rl.load("city")
    rates = np.linspace(0.8, 3, 8)
    line = rl.sweep(game, rate=rates, days=100, keep=100).squeeze()
    links = line.link.values.tolist()
    for rate, flow in zip(rates, line.flow.values, strict=True):
        alone = rl.simulate(game, rate=rate, days=100, start="equilibrium", links=links)
        assert flow[:30] == pytest.approx(alone.flows[:30], rel=1e-4)


@pytest.mark.parametrize("days", [10_000, 20_000, 30_000])
def test_no_statistic_depends_on_the_thinning(days):
    game = rl.load("two-links")
    run = rl.simulate(game, rate=26, days=days, keep="all")
    assert run.cost_against_optimum() == pytest.approx(1.7409, abs=1e-4)
    least = rl.user_equilibrium(game).potential
    gaps = (run.flows**2 @ [0.39, 0.61] / 2 - least) / least
    for epsilon in (1e-4, 0.05, 0.5, 1.23):
        assert run.density_within(epsilon) == pytest.approx(np.mean(gaps <= epsilon))
