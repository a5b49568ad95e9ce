import numpy as np
import pandas as pd
import pytest

import routelearn as rl


def played(rate, memory_loss=0.0, habit=0.0, groups=10, people=15, days=25, seed=0, herd=0.0):
    """Choices among three routes with random costs. With `herd`, a group shares its whims."""
    random, rows = np.random.default_rng(seed), []
    for group in range(groups):
        scores, routes = np.array([0.0, 0.3, -0.2]), None
        for day in range(days):
            weights = np.exp(-scores + herd * random.normal(size=3))
            fresh = random.choice(3, people, p=weights / weights.sum())
            routes = np.where(random.random(people) < habit, routes, fresh) if day else fresh
            cost = random.uniform(10, 14, 3)
            rows += [(group, day, who, "abc"[own], *cost) for who, own in enumerate(routes)]
            scores = (1 - memory_loss) * scores + rate * (cost - 12)
    columns = ["group", "day", "traveller", "route", "cost_a", "cost_b", "cost_c"]
    return pd.DataFrame(rows, columns=columns)


def test_the_experiment_gives_the_figures_of_an_independent_fit(data, cli_json):
    folder = data / "lab" / "wijayaratna-2017"
    found = cli_json("fit-choices", folder / "choices.csv", "--network", folder / "links.csv")
    models = found["models"]
    assert [own["log_likelihood"] for own in models[:4]] == pytest.approx(
        [-2754.289, -2638.450, -2714.567, -2604.040], abs=1e-3
    )
    assert (models[1]["habit"], models[2]["rate"]) == pytest.approx((0.2073, 0.0207), abs=1e-4)
    assert models[3]["standard_errors"] == pytest.approx({"rate": 0.0031, "habit": 0.015}, abs=1e-4)
    assert models[5]["memory_loss"] == pytest.approx(0, abs=1e-9)
    assert (found["model"], found["choices"], found["memory_loss"]) == ("Hedge with habit", 2736, 0)
    assert (found["rate"], found["habit"]) == pytest.approx((0.02407, 0.2013), rel=3e-4)
    assert found["critical_rate"] == pytest.approx(0.501, abs=1e-3)


def test_all_three_settings_are_recovered_in_any_order_of_the_rows():
    found = rl.fit_choices(played(0.4, 0.3, 0.25).sample(frac=1, random_state=0))
    assert found.best.name == "Hedge with memory loss and habit"
    for name, truth in {"rate": 0.4, "memory_loss": 0.3, "habit": 0.25}.items():
        low, high = found.best.intervals[name]
        assert truth - 0.15 < low < truth < high < truth + 0.15


@pytest.mark.parametrize("habit", [0, 0.4])
def test_people_who_ignore_costs_get_no_rate(habit):
    found = rl.fit_choices(played(0, habit=habit))
    assert (found.rate, found.best.name) == (None, "habit only" if habit else "no learning")
    assert found.reason in found.verdict()


def test_the_interval_allows_for_what_a_group_shares():
    fits = [rl.fit_choices(played(0.1, people=30, days=12, herd=1.5, seed=s)) for s in range(3)]
    for hedge in (own.models[2] for own in fits):
        assert np.ptp(hedge.intervals["rate"]) > 1.3 * 2 * 2.262 * hedge.standard_errors["rate"]


def test_a_route_that_nobody_takes_and_costs_that_never_differ_do_no_harm():
    choices = played(0.3, groups=3)
    assert rl.fit_choices(choices.assign(cost_d=12)).rate == pytest.approx(0.3, rel=0.2)
    assert rl.fit_choices(choices.assign(cost_a=1, cost_b=1, cost_c=1)).rate is None


def test_what_is_no_panel_is_refused():
    choices = played(0.1, groups=1, people=3, days=4)
    for own, cause in [
        ("choices.csv", "read_choices"),
        (choices[choices.day < 2], "too few days"),
        (pd.concat([choices, choices[:1]]), "given twice"),
        (choices.assign(route="z"), "lacks its route"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            rl.fit_choices(own)
