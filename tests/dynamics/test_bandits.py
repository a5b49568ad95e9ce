"""Exp3: each traveller sees only the cost of the route that they drove."""

import numpy as np
import pytest

import routelearn as rl

BRAESS = rl.load("braess")


def constant(*costs):
    return rl.RoutingGame.from_links([(1, 2, rl.polynomial(own)) for own in costs], {(1, 2): 1})


def test_the_second_day_has_the_shares_that_one_draw_each_leads_to():
    cost, first, rate, count = np.array([1.0, 2, 4]), np.array([0.5, 0.3, 0.2]), 0.4, 400_000
    weights = first * np.exp(-np.diag(rate * cost / first))
    second = first @ (weights / weights.sum(axis=1, keepdims=True))
    run = rl.simulate(constant(*cost), rl.Exp3(), rate=rate, days=2, travellers=count, start=first)
    assert run.flows == pytest.approx(np.array([first, second]), abs=2 / np.sqrt(count))


def test_at_a_small_rate_a_crowd_follows_hedge(town):
    options = {"rate": 2e-4, "days": 1500, "routes": "all", "start": "uniform"}
    crowd = rl.simulate(town, rl.Exp3(), travellers=2000, **options)
    hedge = rl.simulate(town, **options)
    assert np.abs(hedge.mean_flow - rl.simulate(town, **options | {"days": 1}).flow).max() > 0.1
    assert crowd.mean_flow == pytest.approx(hedge.mean_flow, abs=0.01)


def test_the_bound_on_constant_costs_is_the_textbook_one():
    rate, days = 0.02, 1000
    options = {"rate": rate, "days": days, "start": "uniform", "travellers": 500}
    run = rl.simulate(constant(1, 0.5, 0.8), rl.Exp3(), **options)
    assert run.regret_bound == pytest.approx(np.log(3) / (rate * days) + rate / 2 * 1.89)
    assert run.regret == pytest.approx(run.mean_flow @ [1, 0.5, 0.8] - 0.5)
    assert 0.5 * run.regret_bound < run.regret < run.regret_bound


def test_the_bound_counts_a_travellers_own_weight(twins):
    # A lone traveller always finds the other link empty.
    run = rl.simulate(twins, rl.Exp3(), rate=0.01, days=20_000, travellers=1)
    assert 0.45 < run.regret < run.regret_bound < 1.1


@pytest.mark.parametrize("options", [{}, {"schedule": "power:0.5"}, {"noise": 0.3}], ids=str)
def test_regret_is_within_the_bound_for_every_pair(town, options):
    run = rl.simulate(town, rl.Exp3(), rate=0.01, travellers=600, **options)
    assert (run.regrets.discounted < run.regrets.bound).all()


@pytest.mark.parametrize("rate", [1, 1e3, 1e25])
def test_no_rate_loses_a_traveller(rate):
    run = rl.simulate(BRAESS, rl.Exp3(), rate=rate, days=300, travellers=40)
    assert run.flows[:, :2].sum(axis=1) == pytest.approx(4000)
    assert run.flows / 100 == pytest.approx(np.rint(run.flows / 100))


def test_a_stored_run_goes_on_as_if_unbroken(tmp_path):
    mix = [rl.Population(0.5, rl.Exp3()), rl.Population(0.5)]

    def run(days, **options):
        return rl.simulate(BRAESS, mix, rate=0.05, days=days, travellers=200, **options)

    rl.save(run(150), tmp_path / "first.nc")
    later = run(50, start=rl.open_dataset(tmp_path / "first.nc"))
    assert np.array_equal(later.flows, run(200).flows[150:])
    assert not np.array_equal(run(200, seed=1).flows[150:], later.flows)


def test_an_interrupted_run_resumes():
    class Store:
        kept = None

        def begin(self, provenance, work):
            if self.kept:
                work.restore(self.kept)

        def offer(self, state, urgent=False):
            self.kept = {name: own.copy() for name, own in state().items()}

    store, options = Store(), {"rate": 0.01, "days": 300, "travellers": 100}
    whole = rl.simulate(BRAESS, rl.Exp3(), checkpoint=store, **options)
    assert 0 < store.kept["days.day"][0] < 300
    resumed = rl.simulate(BRAESS, rl.Exp3(), checkpoint=store, **options)
    assert np.array_equal(resumed.flows, whole.flows)
    assert (resumed.regret, resumed.regret_bound) == (whole.regret, whole.regret_bound)


def test_the_commands(cli, cli_json, tmp_path):
    rule = "braess", "--rule", "exp3", "--travellers", 300, "--threads", 1
    found = cli_json("stability", *rule)
    assert found["critical_rate"] is None
    assert "never comes to rest" in found["reason"]
    points = cli_json("sweep", *rule, "--range", 1e-4, 1e-3, "--steps", 2)["points"]
    alone = rl.simulate(
        BRAESS, rl.Exp3(), rate=1e-3, days=2000, travellers=300, start="equilibrium"
    )
    assert points[1]["regret"] == pytest.approx(alone.regret)
    assert points[1]["outcome"] == alone.outcome == "fluctuating"
    groups = cli_json("attractors", *rule, "--rate", 1e-3, "--starts", 2)["attractors"]
    assert sum(group["share"] for group in groups) == pytest.approx(1)
    runs = cli_json("analyze", *rule, "--rate", 1e-3, "--out", tmp_path)["runs"]
    assert [own["outcome"] for own in runs if own["rate"] == 1e-3] == ["fluctuating"]


def test_tolls_move_a_crowd():
    options = {"rate": 1e-3, "days": 3000, "travellers": 400}
    free = rl.simulate(BRAESS, rl.Exp3(), **options)
    tolled = rl.simulate(BRAESS, rl.Exp3(), tolls=rl.FixedTolls({5: 30}), **options)
    dearer = rl.simulate(BRAESS.with_tolls({5: 30}), rl.Exp3(), **options)
    assert np.array_equal(tolled.flows, dearer.flows)
    assert tolled.flows[:, 4].mean() < 0.5 * free.flows[:, 4].mean()


def test_a_large_network_keeps_its_list(sioux_falls):
    options = {"rate": 1e-3, "days": 100, "travellers": 5000, "routes": "auto"}
    run = rl.simulate(sioux_falls, rl.Exp3(), **options)
    assert run.routes[0].size == rl.list_routes(sioux_falls).size
    assert run.regret < run.regret_bound


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"travellers": None}, "give their number"),
        ({"travellers": 10**12}, "limit"),
        ({"routes": "growing"}, "fixed list"),
        ({"routes": "route-free"}, "needs listed routes"),
        ({"changes": [rl.Change("close", 5, first_day=3)]}, "fixed list"),
    ],
)
def test_nonsense_is_refused(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.simulate(BRAESS, rl.Exp3(), rate=0.01, **{"travellers": 10} | options)
