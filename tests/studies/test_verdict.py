import re

import numpy as np
import pytest

import routelearn as rl
from routelearn.studies.reaction import moved_by
from routelearn.studies.swing import swing_of


def two_roads(unit="minute", minutes=1.0, lanes=0):
    """Two roads whose critical rate is 0.2 per minute, and so many `lanes` with no choice."""
    links = [(1, 2, rl.polynomial(10 / minutes, 0.02 / minutes))] * 2
    links += [(node, node + 1, 1) for node in range(2, 2 + lanes)]
    return rl.RoutingGame.from_links(links, {(1, 2 + lanes): 1000}, cost_unit=unit)


@pytest.mark.parametrize(
    "rule",
    [
        rl.Hedge(),
        rl.Logit(0.4, habit=0.3),
        rl.FoReL("log-barrier", optimism=1),
        [rl.Population(0.3, rl.Hedge(), 2), rl.Population(0.7, rl.Hedge(habit=0.5))],
    ],
    ids=["hedge", "logit", "forel", "mix"],
)
def test_the_drivers_that_a_delay_moves_are_those_of_a_simulated_day(rule):
    game = rl.RoutingGame.from_links([(1, 2, 11), (1, 2, 10)], {(1, 2): 200})
    before, after = rl.simulate(game, rule, rate=0.7, days=2, start="uniform").flows[:, 0]
    assert moved_by(rl.Model(game, rule), 0.7, 1, 10) == pytest.approx(1 - after / before)


@pytest.mark.parametrize(("unit", "minutes"), [("minute", 1), ("hour", 60), ("second", 1 / 60)])
def test_the_rate_is_explained_per_minute_in_any_unit_of_time(unit, minutes):
    verdict = rl.analyze(two_roads(unit, minutes), days=20).verdict()
    assert "0.2 per minute" in verdict
    assert "a delay of one minute on one of two equally used routes moves 10% of its" in verdict
    # Equal roads rest at equal shares: 0.2 × (2 - β)(1 + h) / (2β (1 - h)).
    assert "the critical logit scale is 0.9 per minute" in verdict


@pytest.mark.parametrize(
    ("minutes", "words"), [(60, "and one second 10%."), (6000, "Even one second moves nearly all")]
)
def test_a_rate_at_which_a_minute_moves_all_is_explained_by_a_second(minutes, words):
    assert words in rl.analyze(two_roads("minute", minutes), days=20).verdict()


def test_the_logit_threshold_is_that_of_their_own_equilibrium(bridges):
    assert rl.analyze(bridges(), days=20).logit.critical_scale == pytest.approx(0.500651, abs=1e-6)
    assert rl.analyze(bridges(), rl.Logit(), days=20).logit is None


@pytest.mark.parametrize(("rate", "margin"), [(0.16, "rise by 25%"), (0.25, "fall by 20%")])
def test_the_margin(rate, margin):
    assert margin in rl.analyze(two_roads(), rate=rate, days=20).verdict()


@pytest.mark.parametrize(("lanes", "local"), [(0, False), (30, True)])
def test_the_swing_is_that_of_the_daily_flows(lanes, local):
    found = rl.analyze(two_roads(lanes=lanes))
    calm, run, _ = found.runs
    swing, trips = found.swing(run), np.ptp(run.flows[-2:, 0]) / 2
    assert found.swing(calm) is None
    assert (swing.local, swing.moving_links, swing.used_links) == (local, 2, 2 + lanes)
    assert swing.links[0][3:] == pytest.approx((trips, trips / 500), rel=1e-3)
    assert swing.extra_cost == pytest.approx(0.04 * trips**2 / (20_000 + 1000 * lanes), rel=1e-3)
    assert f"±{trips:.0f} trips (±{trips / 500:.0%}) on 1 → 2 [link 1]" in found.verdict()


def test_a_swing_is_a_part_of_the_mean_over_the_same_days():
    links = [(1, 2, rl.polynomial(10, 0.02)), (1, 2, rl.polynomial(15, 0.02))]
    game = rl.RoutingGame.from_links(links, {(1, 2): 1000})
    run = rl.simulate(game, rate=0.3, days=40, start=[1e-60, 1 - 1e-60])
    late, swing = run.flows[20:], swing_of(run, 0.0)
    assert run.mean_flow[0] < 0.7 * late[:, 0].mean()
    fractions = {own.link_id: own.fraction for own in swing.links}
    assert [fractions[1], fractions[2]] == pytest.approx(late.std(axis=0) / late.mean(axis=0))


def test_a_rule_that_rests_again_above_its_threshold_is_not_said_never_to_return():
    found = rl.analyze(rl.load("city"), rl.REP(), days=3000)
    (below, above), verdict = found.runs, found.verdict()
    assert above.flow == pytest.approx(below.flow, abs=1e-3)
    assert np.abs(above.shares[0] - below.shares[0]).max() > 0.01
    assert "it does not" not in verdict
    assert "may drift to those and rest again" in verdict
    (line,) = (own for own in verdict.splitlines() if "has found another rest point" in own)
    assert "(1.1 × critical): converged" in line
    assert "drift" not in rl.analyze(two_roads(), days=20).verdict()


def test_greedy_is_described_by_what_it_does():
    found = rl.analyze(two_roads(), rl.Greedy(), days=20)
    assert "take the route that was cheapest yesterday" in found.verdict()


def test_a_swing_that_costs_next_to_nothing_is_called_negligible():
    long = rl.RoutingGame.from_links([(1, 2, rl.polynomial(1e5, 0.02))] * 2, {(1, 2): 1000})
    assert rl.analyze(long).verdict().count("which is negligible") == 2
    assert "negligible" not in rl.analyze(two_roads()).verdict()


def test_the_toll_that_the_verdict_advises_works(cli_json):
    found = rl.analyze(rl.load("braess"), rate=0.8, days=20)
    assert found.damping == pytest.approx((0.8, 1 - 0.2 / 0.8))
    (options,) = re.findall("`(.+?)`", found.verdict())
    result = cli_json("analyze", "braess", *options.split())
    assert (result["runs"][-1]["outcome"], result["runs"][-1]["swing"]) == ("converged", None)


def test_the_report_rounds_as_the_verdict_does_and_has_no_bare_jargon(bridges, tmp_path):
    found = rl.analyze(bridges())
    rl.write_report(found, tmp_path / "report.html")
    page = re.sub('src="[^"]*"', "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    figures = re.findall(r"costs (\S+%) more", found.verdict())
    figures += re.findall(r"\((\d+%)\)", found.verdict())
    assert len(figures) > 3
    assert [own for own in figures if not re.search(rf"<td>\+?{own}", page)] == []
    assert re.findall(r"Hedge\(\)|route-free|Schedule:", page) == []


@pytest.mark.parametrize("name", ["city", "grid:9", "braess"])
def test_the_quick_search_for_the_logit_threshold_finds_that_of_the_whole_scan(name):
    whole = rl.stability(rl.load(name), rl.Logit(0.5, habit=0.5)).critical_rate
    assert rl.analyze(rl.load(name), days=20).logit.critical_scale == pytest.approx(whole, rel=1e-5)


def test_a_huge_network_is_told_the_command_for_its_logit_threshold(monkeypatch, cli_json):
    monkeypatch.setattr("routelearn.studies.logit_threshold._MOST_WORK", 0)
    command = re.findall("`routelearn (.+?)`", rl.analyze(rl.load("braess"), days=20).verdict())[0]
    expected = rl.stability(rl.load("braess"), rl.Logit(0.5, habit=0.5)).critical_rate
    found = cli_json(*command.replace("NETWORK", "braess").split())
    assert found["critical_rate"] == pytest.approx(expected)


def test_the_verdict_opens_with_the_answer():
    def opening(**options):
        return rl.analyze(two_roads(), **options).verdict().splitlines()[0]

    critical = rl.stability(two_roads()).critical_rate
    assert opening().startswith("It settles after a small upset unless a delay of one minute")
    assert opening(rate=critical / 2).startswith("Yes.")
    assert re.fullmatch(r"No\..* add \S+% to the cost of travel\.", opening(rate=1.5 * critical))
