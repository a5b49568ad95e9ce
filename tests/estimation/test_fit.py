import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import routelearn as rl

CRITICAL = 0.0986164789
NOISY = {"noise": 0.05, "demand_noise": 0.05, "start": "equilibrium"}


def counted(game, flows, noise=0.02, part=1.0, seed=0):
    random, ids = np.random.default_rng(seed), np.array(game.network.link_ids)
    links = random.choice(len(ids), int(part * len(ids)), replace=False)
    table = pd.DataFrame(flows[:, links] * random.normal(1, noise, (len(flows), len(links))))
    table.columns = ids[links]
    return table.stack().rename_axis(["day", "link_id"]).reset_index(name="flow")


def flows_of(game, rule=None, *, rate, days=200, before=100, **options):
    return rl.simulate(game, rule, rate=rate, days=before + days, keep=days, **options).flows


def covers(interval, value):
    return interval[0] <= value <= interval[1]


@pytest.mark.parametrize(("multiple", "error"), [(0.5, 0.15), (2, 0.02)])
def test_the_rate_and_the_noises_are_recovered_on_sioux_falls(sioux_falls, multiple, error):
    rate = multiple * CRITICAL
    flows = flows_of(sioux_falls, rate=rate, days=120, **NOISY)
    found = rl.fit(sioux_falls, counted(sioux_falls, flows, part=0.5))
    assert found.rate == pytest.approx(rate, rel=error)
    noises = found.noise, found.demand_noise, found.cost_noise
    assert noises == pytest.approx((0.02, 0.05, 0.05), rel=0.2)
    assert ("below it" if multiple < 1 else "above it") in found.verdict()


def test_the_interval_covers_the_truth_in_most_trials(river_town):
    runs = (flows_of(river_town, rate=0.06, days=100, seed=seed, **NOISY) for seed in range(20))
    counts = (counted(river_town, own, seed=seed) for seed, own in enumerate(runs))
    fits = [rl.fit(river_town, own, habit=False, memory_loss=False) for own in counts]
    assert sum(covers(own.interval, 0.06) for own in fits) >= 17
    # Intervals that are neither too narrow nor too wide are about 4 standard deviations long.
    widths, rates = np.transpose([(np.ptp(own.interval), own.rate) for own in fits])
    assert widths.mean() / rates.std() == pytest.approx(3.92, rel=0.4)


def test_memory_loss_and_habit_are_recovered_with_days_missing(river_town):
    flows = flows_of(river_town, rl.Hedge(memory_loss=0.2, habit=0.4), rate=0.15, days=300, **NOISY)
    counts = counted(river_town, flows, noise=0.01)
    found = rl.fit(river_town, counts[counts.day % 7 < 5], memory_loss=True, habit=True)
    assert covers(found.interval, 0.15)
    assert covers(found.memory_loss_interval, 0.2)
    assert covers(found.habit_interval, 0.4)
    assert (found.memory_loss, found.habit) == pytest.approx((0.2, 0.4), abs=0.08)
    rule = rl.Hedge(memory_loss=found.memory_loss, habit=found.habit)
    assert found.critical_rate == pytest.approx(
        rl.stability(river_town, rule).critical_rate, rel=1e-3
    )
    assert found.fitted.shape == found.counts.shape == (215, 6)


def test_the_scale_of_logit_is_recovered(river_town):
    rule = rl.Logit(0.3, habit=0.3)
    found = rl.fit(
        river_town, counted(river_town, flows_of(river_town, rule, rate=0.4, **NOISY)), rule
    )
    assert found.rate == pytest.approx(0.4, rel=0.1)
    assert found.cost_noise == pytest.approx(0.05, rel=0.25)


def test_biased_counters_wild_counts_and_another_demand_do_no_harm(river_town):
    random = np.random.default_rng(1)
    flows = flows_of(river_town.with_demand_scale(1.15), rate=0.04, days=300, **NOISY)
    counts = counted(river_town, flows * random.normal(1, 0.02, 6))
    wild = random.random(len(counts)) < 0.01
    counts.loc[wild, "flow"] *= random.choice([0, 3], wild.sum())
    found = rl.fit(river_town, counts)
    assert covers(found.interval, 0.04)
    assert found.demand_level == pytest.approx(1.15, abs=0.04)
    scaled = river_town.with_demand_scale(found.demand_level)
    assert found.critical_rate == pytest.approx(rl.stability(scaled).critical_rate)


def test_the_tutorials_chaos_from_an_empty_network_is_recovered(river_town):
    counts = counted(river_town, flows_of(river_town, rate=0.3, before=0), noise=0)
    assert rl.fit(river_town, counts).rate == pytest.approx(0.3, rel=1e-3)


@pytest.mark.parametrize("before", [20, 57, 300])
def test_violent_chaos_is_recovered_from_an_unknown_state(river_town, before):
    counts = counted(river_town, flows_of(river_town, rate=0.3, days=60, before=before))
    assert rl.fit(river_town, counts).rate == pytest.approx(0.3, rel=0.02)


def test_a_short_chaotic_series_is_not_taken_for_rest():
    game = rl.load("two-links")
    counts = counted(game, flows_of(game, rate=19, days=20, before=40), noise=0.002)
    assert rl.fit(game, counts).rate == pytest.approx(19, rel=0.01)


@pytest.mark.parametrize("kind", ["weather", "weekdays", "drift", "wavering", "counters"])
@pytest.mark.parametrize("seed", range(3))
def test_traffic_that_does_not_learn_gets_no_rate(river_town, kind, seed):
    random, rest = np.random.default_rng(seed), rl.user_equilibrium(river_town).flow
    factor = np.exp(np.convolve(random.normal(0, 0.03, 92), np.ones(3), "valid"))[:, None]
    flows = {
        "weather": factor * rest,
        "weekdays": factor * np.resize([1, 1, 1, 1, 1.1, 0.8, 0.6], 90)[:, None] * rest,
        "drift": factor * rest * np.exp(random.normal(0, 0.01, (90, 6)).cumsum(axis=0)),
        "wavering": factor * (rest + np.outer(random.normal(0, 80, 90), [1, -1, 1, -1, 0, 0])),
        "counters": np.tile(rest, (90, 1)),
    }[kind]
    found = rl.fit(river_town, counted(river_town, flows, seed=seed))
    assert (found.rate, found.interval, found.cost_noise) == (None, None, None)
    assert found.reason in found.verdict()


def test_slow_learning_gets_an_upper_bound_that_holds(river_town):
    counts = counted(river_town, flows_of(river_town, rate=0.01, days=40, **NOISY))
    found = rl.fit(river_town, counts, habit=False)
    assert found.rate is None
    assert 0.01 < found.upper_bound < found.critical_rate
    assert rl.fit(river_town, counts).upper_bound > found.upper_bound
    assert "their rate is below" in found.verdict()


def test_counts_that_cannot_be_fitted_get_the_reason(river_town):
    flows = flows_of(river_town, rate=0.05, days=30, **NOISY)
    assert "--demand-scale" in rl.fit(river_town, counted(river_town, 12 * flows)).reason
    assert "at rest" in rl.fit(river_town, counted(river_town, flows[[0] * 9], noise=0)).reason
    one_road = rl.RoutingGame.from_links([(1, 2, rl.polynomial(1, 1))], {(1, 2): 1})
    assert "choice" in rl.fit(one_road, counted(one_road, np.ones((9, 1)))).reason


def test_what_a_fit_cannot_take_is_refused(river_town):
    counts = counted(river_town, flows_of(river_town, rate=0.05, days=30, **NOISY))
    for own, options, cause in [
        (counts[counts.day < 3], {}, "cover 3 days"),
        (counts.assign(day=counts.day * 1000), {}, "span 29,001 days"),
        (pd.concat([counts, counts[:1]]), {}, "given twice"),
        (counts, {"rule": rl.Hedge(optimism=1)}, "without optimism"),
        (counts, {"rule": rl.Greedy()}, "not Greedy"),
        (counts, {"noise": 0.1}, "estimates the noise"),
        (counts, {"schedule": "harmonic"}, "constant rate"),
        (counts, {"tolls": rl.StabilizingTolls(rate=0.3)}, "memory"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            rl.fit(river_town, own, **options)


def test_the_figure_draws_on_given_axes(river_town):
    found = rl.fit(
        river_town, counted(river_town, flows_of(river_town, rate=0.05, days=30, **NOISY))
    )
    assert len(rl.plots.fit_figure(found).axes) == 4
    axes = Figure().subplots()
    assert rl.plots.fit_figure(found, ax=axes) is axes.figure
    assert any(np.array_equal(axes.lines[1].get_ydata(), own) for own in found.counts.T)


@pytest.mark.parametrize("rule", [rl.Hedge(), rl.Logit(0.3, habit=0.4)], ids=repr)
def test_a_known_closure_is_followed_on_the_days_of_the_file(river_town, rule):
    closure, rate = [rl.Change("close", "north-bridge", first_day=130, last_day=137)], 0.03
    rate *= 1 + 9 * isinstance(rule, rl.Logit)
    counts = counted(
        river_town, flows_of(river_town, rule, rate=rate, days=90, changes=closure, **NOISY)
    )
    found = rl.fit(
        river_town,
        rl.read_counts(river_town, counts.eval("day = day + 100")),
        rule,
        changes=closure,
    )
    assert found.rate == pytest.approx(rate, rel=0.1)
    assert found.noise < 0.03
    assert found.memory_loss is None  # The ring road enters by the rule of entry.
    assert found.fitted[30:38, 2] == pytest.approx(0, abs=50)


def test_a_closure_on_sioux_falls_is_followed(sioux_falls, cli_json, data, tmp_path):
    (tmp_path / "changes.csv").write_text("link_id,change,first_day,last_day\n10,close,120,129\n")
    changes, rate = rl.read_changes(sioux_falls, tmp_path / "changes.csv"), 0.5 * CRITICAL
    flows = flows_of(sioux_falls, rate=rate, days=60, changes=changes, **NOISY)
    counts = counted(sioux_falls, flows, part=0.5).eval("day = day + 100")
    counts.to_csv(tmp_path / "counts.csv", index=False)
    files = data / "tntp" / "SiouxFalls", tmp_path / "counts.csv"
    found = cli_json("fit", *files, "--changes", tmp_path / "changes.csv")
    assert found["rate"] == pytest.approx(rate, rel=0.15)


@pytest.mark.parametrize(
    ("multiple", "before", "options", "error"),
    [(1.3, 120, {}, 0.01), (0.5, 150, NOISY | {"start": "free-flow"}, 0.15)],
    ids=["periodic", "noisy"],
)
def test_sioux_falls_is_fitted_while_it_recovers_from_an_empty_network(
    sioux_falls, multiple, before, options, error
):
    rate, days = multiple * CRITICAL, 120 if options else 60
    flows = flows_of(sioux_falls, rate=rate, days=days, before=before, **options)
    found = rl.fit(sioux_falls, counted(sioux_falls, flows, part=0.5))
    assert found.rate == pytest.approx(rate, rel=error)
    assert found.noise == pytest.approx(0.02, rel=0.1)
    assert len(found.days) == days


def test_routes_that_are_still_out_of_use_are_not_taken_for_biased_counters(sioux_falls):
    options = NOISY | {"start": "free-flow", "seed": 1}
    flows = flows_of(sioux_falls, rate=0.5 * CRITICAL, days=60, **options)
    counts = counted(sioux_falls, flows, part=0.5, seed=1)
    found = rl.fit(sioux_falls, counts, habit=False, memory_loss=False)
    assert found.jump_day is None
    assert found.interval == pytest.approx((0.5 * CRITICAL,) * 2, rel=0.15)


def test_chaos_is_fitted_from_the_first_day_and_routes_that_return_are_no_jump(sioux_falls):
    flows = flows_of(sioux_falls, rate=2 * CRITICAL, days=60, before=0)
    first, second = (counted(sioux_falls, flows, part=0.5, seed=seed) for seed in (0, 1))
    fits = [rl.fit(sioux_falls, first, habit=False, memory_loss=False), rl.fit(sioux_falls, second)]
    for found in fits:
        assert found.rate == pytest.approx(2 * CRITICAL, rel=0.05)
        assert (len(found.days), found.jump_day) == (60, None)
    # With the first counters the filter loses some days, which it books as noise.
    assert fits[1].noise == pytest.approx(0.02, rel=0.1)


def test_more_counters_than_the_filter_takes_give_the_rate_and_a_fitted_flow_for_each():
    game = rl.load("city")
    rate, quiet = 0.8 * rl.stability(game).critical_rate, {"noise": 0.01, "demand_noise": 0.02}
    found = rl.fit(game, counted(game, flows_of(game, rate=rate, days=40, **NOISY | quiet)))
    assert covers(found.interval, rate)
    assert found.fitted.shape == (40, game.network.links)
    assert np.abs(found.fitted - found.counts).sum() < 0.04 * found.counts.sum()


def test_logit_travellers_are_not_taken_for_more_demand(river_town):
    options = {"rate": 0.2, "demand_noise": 0.05, "start": "equilibrium"}
    counts = counted(river_town, flows_of(river_town, rl.Logit(0.3), **options))
    found = rl.fit(river_town, counts)
    assert (found.demand_level, found.habit) == (1, None)
    assert covers(found.interval, 0.2 * 0.3)
    assert covers(found.memory_loss_interval, 0.3)
    wrong = rl.fit(river_town, counts, memory_loss=False)
    assert (wrong.rate, wrong.demand_level) == (None, 1)


def test_the_interval_holds_the_rate_of_travellers_with_a_habit(river_town):
    options = {"rate": 0.05, "demand_noise": 0.05, "start": "equilibrium"}
    runs = (flows_of(river_town, rl.Hedge(habit=0.6), seed=seed, **options) for seed in range(6))
    fits = [rl.fit(river_town, counted(river_town, own, seed=n)) for n, own in enumerate(runs)]
    assert sum(covers(own.interval or (0, own.upper_bound), 0.05) for own in fits) >= 5
    assert sum(own.rate is not None for own in fits) >= 3


def test_pairs_whose_trips_vary_on_their_own_do_not_hide_the_rate(river_town):
    paths, pair = [[0, 2], [0, 4, 3], [1, 3], [5], [2], [4, 3]], np.array([0, 0, 0, 0, 1, 1])
    uses = np.array([np.isin(range(6), path) for path in paths], float)
    random, scores, flows = np.random.default_rng(0), np.zeros(6), []
    for _ in range(600):
        weight = np.exp(-(scores - np.array([scores[:4].min(), scores[4:].min()])[pair]))
        trips = (np.array([4200, 700]) * random.lognormal(0, 0.05, 2))[pair]
        flows.append(trips * weight / np.bincount(pair, weight)[pair] @ uses)
        scores += 0.05 * uses @ river_town.costs(flows[-1])
    assert covers(rl.fit(river_town, counted(river_town, np.array(flows[300:]))).interval, 0.05)


def test_a_change_that_the_fit_is_not_told_of_does_not_pass_for_learning(river_town):
    narrower = river_town.with_changes(rl.Change("capacity", "south-bridge", 0.7))
    before, after = (rl.user_equilibrium(own).flow for own in (river_town, narrower))
    weather = np.random.default_rng(0).lognormal(0, 0.05, (160, 1))
    flows = weather * np.where(np.arange(160)[:, None] < 100, before, after)
    found = rl.fit(river_town, counted(river_town, flows))
    assert (found.rate, found.jump_day) == (None, pytest.approx(100, abs=2))
    assert found.days.max() < 100
    assert "--changes" in found.verdict()


@pytest.mark.parametrize("rule", [rl.Hedge(), rl.Logit(0.3, habit=0.3)])
def test_user_classes_are_fitted_together(tmp_path, rule):
    (tmp_path / "links.csv").write_text(
        "link_id,from,to,free_flow_time,capacity\n1,W,N,4,2000\n2,W,S,6,2500\n3,N,E,7,1500\n"
        "4,S,E,6,1800\n5,N,S,2,800\n"
    )
    classes = [rl.UserClass("car", share=0.8), rl.UserClass("truck", share=0.2, pce=2, banned=[5])]
    game = rl.load(
        tmp_path / "links.csv", demand={("W", "E"): 3500, ("N", "E"): 700}, classes=classes
    )
    rate = 0.8 * rl.stability(game, rule).critical_rate
    run = rl.simulate(game, rule, rate=rate, days=300, keep=150, demand_noise=0.05, noise=0.02)
    flows = run.flows * np.random.default_rng(0).normal(1, 0.02, run.flows.shape)
    counts = pd.DataFrame(flows, columns=game.network.link_ids).stack()
    found = rl.fit(game, counts.rename_axis(["day", "link_id"]).reset_index(name="flow"), rule)
    assert found.rate == pytest.approx(rate, rel=0.08)
