"""The view of a network, in a real browser."""

from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import routelearn as rl
from routelearn.explorer.network_runs import Runs, Source

CITY = rl.load("city")
CRITICAL = "Critical rate: 1.106"


def middle(link):
    return rl.plots.link_paths(CITY.network)[link, 1:3].mean(axis=0)


@pytest.mark.firefox
def test_it_names_the_most_unstable_link_and_any_that_is_pointed_at(visit):
    tab = visit(view=1)
    tab.says("run-status", "periodic, with period 2")
    tab.says("run-status", f"The most unstable link is {rl.stability(CITY).links[0].link_id} (")
    tab.says("link-name", "53 → 62), the most unstable")
    before, name = tab.plotted("history", "y"), CITY.network.describe_link(40)
    tab.page.mouse.move(*tab.place("map", *middle(40)), steps=2)
    expect(tab.page.locator(".bk-tooltip-content")).to_contain_text(name)
    tab.page.mouse.click(*tab.place("map", *middle(40)))
    tab.says("link-name", name)
    assert tab.plotted("history", "y") != before

    tab.button("Play").click()
    expect(tab.page.locator(".day")).not_to_contain_text("300")
    tab.button("Pause").click()
    expect(tab.button("Play")).to_be_visible()


def test_the_rate_s_range_follows_the_demand_and_a_reload_keeps_all(visit):
    tab = visit()
    tab.page.get_by_text("Network", exact=True).click()
    tab.says("run-status", CRITICAL)
    tab.choose("tolls", "stabilizing")
    tab.says("run-status", "converged")
    tab.choose("tolls", "none")
    tab.type("demand", "0.5")
    critical = rl.stability(CITY.with_demand_scale(0.5)).critical_rate
    assert critical > 4 * 1.107  # out of the first range
    tab.says("run-status", f"Critical rate: {critical:.6g}")
    tab.slide("rate", 0.5)
    expect(tab.field("rate")).not_to_have_value("1.44")
    rate = tab.field("rate").input_value()
    assert float(rate) == pytest.approx(2 * critical, rel=0.05)

    tab.page.wait_for_url(f"**rate={rate}*")
    tab.page.reload()
    tab.says("run-status", f"At rate {rate}:")
    tab.says("run-status", f"Critical rate: {critical:.6g}")
    expect(tab.page.locator(".map")).to_be_visible()


def test_an_error_takes_the_traffic_off(visit):
    tab = visit(view=1, rate=5)
    tab.says("run-status", CRITICAL)
    tab.choose("rule", "REP")
    tab.says("run-status", "Use a rate below")
    assert tab.plotted("history", "y") == []
    assert set(tab.plotted("map", "swing")) == {0}
    tab.choose("rule", "Hedge")
    tab.says("run-status", CRITICAL)
    assert len(tab.plotted("history", "y")) == 600


@pytest.mark.firefox
def test_logit_with_habit_recovers_from_a_click_that_closes_a_link(visit):
    tab = visit(view=1, rate=0.5)
    tab.choose("rule", "Logit")
    tab.type("smoothing", "0.3")
    tab.type("habit", "0.5")
    rule = rl.Logit(0.3, habit=0.5)
    tab.says("run-status", f"{rl.stability(CITY, rule).critical_rate:.6g}")

    link = int(rl.stability(CITY).weights.argmax())
    tab.choose("click", "closes it")
    tab.page.mouse.click(*tab.place("map", *middle(link)))
    closure = rl.Change("close", CITY.network.link_ids[link], first_day=10, last_day=39)
    run = rl.simulate(CITY, rule, rate=0.5, days=600, changes=[closure])
    tab.says("run-status", f"{CITY.network.describe_link(link)} closed on days 10 to 39")
    tab.says("run-status", f"after {run.disruption.recovery_days} days")
    flow = np.array(tab.plotted("history", "y"))
    assert np.flatnonzero(flow == 0).tolist() == list(range(10, 40))
    expect(tab.button("Pause")).to_be_visible()
    tab.until("closed", "it.data_source.data.x.length > 0")

    tab.button("Reopen the link").click()
    tab.says("run-status", "At rate 0.5: converged")
    assert min(tab.plotted("history", "y")) > 0


@pytest.mark.parametrize("view", [0, 1])
@pytest.mark.firefox
def test_both_views_fit_a_phone(visit, view):
    tab = visit(view=view)
    tab.page.set_viewport_size({"width": 375, "height": 700})
    tab.says(*[("diagram-status", "1000 values"), ("run-status", CRITICAL)][view])
    tab.page.wait_for_function("document.documentElement.scrollWidth <= 375")
    assert tab.page.locator([".diagram", ".map"][view]).bounding_box()["width"] > 300


@pytest.mark.firefox
def test_a_slider_acts_when_it_returns_to_an_earlier_value(visit):
    tab, with_habit = visit(view=1), rl.stability(CITY, rl.Hedge(habit=0.5)).critical_rate
    tab.says("run-status", CRITICAL)
    for _ in range(2):
        tab.type("habit", "0.5")
        tab.says("run-status", f"Critical rate: {with_habit:.6g}")
        tab.slide("habit", 0.005)
        tab.says("run-status", CRITICAL)


def test_a_mistyped_closure_changes_nothing_and_the_program_gives_the_same_days(visit):
    tab, names = visit(view=1, rule="Logit", rate=0.5, closed=41, link=40, tolls="optimal"), {}
    tab.says("run-status", "Route set: the efficient routes")
    tab.type("closed", "4l")
    tab.says("link-name", "Nothing was changed. No link has the id '4l'")
    expect(tab.field("closed")).to_have_value("41")
    exec(tab.page.locator(".flow-program .bk-clearfix").inner_text(), names)
    assert tab.plotted("history", "y") == pytest.approx(names["flows"][:, 39])
    assert tab.model("node-names", "it.data.text") == list(map(str, CITY.network.node_ids))


def test_the_classical_rules_and_the_kind_of_bifurcation(visit):
    tab = visit(view=1, rule="Gawron")
    tab.says(
        "run-status", f"Critical rate: {rl.stability(CITY, rl.Gawron()).critical_rate:.3g}"[:-1]
    )
    tab.says("run-status", "alternates by the day (a flip)")


def test_a_closure_may_cut_trips_off_if_that_was_asked_for():
    game = rl.RoutingGame.from_links(
        [(tail, 2, rl.polynomial(1, 1)) for tail in (1, 3)], {(1, 2): 1, (3, 2): 5}
    )
    settings = {"demand": "1", "rule": "Hedge", "habit": "0", "tolls": "none"}
    found = Runs(Source(game, "", True)).result(settings | {"closed": "2", "rate": "1"})
    assert found.run.disruption.dropped_trips == 5 * 30


def test_a_page_says_that_its_server_has_stopped_and_returns_with_it(window, serving):
    page = window.new_page()
    with serving() as address:
        page.goto(f"{address}?view=1&rate=0.7")
        expect(page.locator(".run-status")).to_contain_text("At rate 0.7:")
    expect(page.get_by_text("The explorer has stopped")).to_be_visible()
    with serving("--port", str(urlsplit(address).port)):
        expect(page.locator(".run-status")).to_contain_text("At rate 0.7:")
        page.locator(".rate input").fill("0.8")
        page.locator(".rate input").press("Enter")
        expect(page.locator(".run-status")).to_contain_text("At rate 0.8:")
        page.close()
