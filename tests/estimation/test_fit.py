import numpy as np
import pandas as pd
import pytest

import routelearn as rl

CRITICAL = 0.0986164789


def counted(run, noise=0.02, part=0.5, seed=0):
    """The last 60 days on some of the links, with noise."""
    random, ids = np.random.default_rng(seed), np.array(run.game.network.link_ids)
    links = random.choice(len(ids), int(part * len(ids)), replace=False)
    flows = run.flows[-60:, links] * random.normal(1, noise, (60, len(links)))
    columns = np.repeat(np.arange(60), len(links)), np.tile(ids[links], 60), flows.ravel()
    return pd.DataFrame(dict(zip(("day", "link_id", "flow"), columns, strict=True)))


@pytest.mark.parametrize(("multiple", "days"), [(0.5, 60), (1.3, 300), (2, 300)])
def test_the_rate_is_recovered_in_each_regime(sioux_falls, multiple, days):
    rate = multiple * CRITICAL
    found = rl.fit(sioux_falls, counted(rl.simulate(sioux_falls, rate=rate, days=days)))
    assert found.rate == pytest.approx(rate, rel=0.05)
    assert found.noise == pytest.approx(0.02, rel=0.2)
    assert ("below it" if multiple < 1 else "above it") in found.verdict()


def test_memory_loss_is_recovered_with_days_missing(town):
    run = rl.simulate(town, rl.Hedge(memory_loss=0.1), rate=2.5, days=200)
    counts = counted(run, noise=0.01, part=0.8)
    found = rl.fit(town, counts[counts.day % 7 < 5], memory_loss=True)
    assert found.rate == pytest.approx(2.5, rel=0.05)
    assert found.memory_loss == pytest.approx(0.1, abs=0.03)
    assert found.fitted.shape == found.counts.shape == (44, 8)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("seed", range(3))
def test_flows_at_rest_give_no_number(town, noise, seed):
    found = rl.fit(town, counted(rl.simulate(town, rate=0.3, days=3000), noise, seed=seed))
    assert (found.rate, found.interval) == (None, None)
    assert "at rest" in found.verdict()


def test_too_few_days_are_refused(town):
    counts = counted(rl.simulate(town, rate=1, days=60))
    with pytest.raises(rl.InputError, match="cover 3 days"):
        rl.fit(town, counts[counts.day < 3])


def test_the_interval_covers_the_truth_in_most_trials(town):
    rate = 1.3 * rl.stability(town).critical_rate
    run = rl.simulate(town, rate=rate, days=200)
    intervals = [rl.fit(town, counted(run, part=0.8, seed=seed)).interval for seed in range(20)]
    assert sum(low < rate < high for low, high in intervals) >= 17
    assert max(high / low for low, high in intervals) < 1.1


def test_a_short_chaotic_series_is_not_taken_for_rest():
    game = rl.load("two-links")
    counts = counted(rl.simulate(game, rate=19, days=100), noise=0.002, part=1)
    assert rl.fit(game, counts[counts.day < 20]).rate == pytest.approx(19, rel=0.01)
