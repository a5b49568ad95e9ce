"""The view of two links, in a real browser."""

import math

import numpy as np
import pytest
from playwright.sync_api import expect

import routelearn as rl


def barrier_threshold(b):
    return 2 * (1 / b**2 + 1 / (1 - b) ** 2)


@pytest.mark.firefox
def test_it_says_what_the_orbit_does_and_which_attractors_coexist(visit):
    tab = visit(formula="log-barrier", a=40)
    tab.says("fate", "The orbit from 0.3 is periodic")
    expect(tab.page.get_by_text("b is the share at which both links cost the same")).to_be_visible()
    tab.type("a", "60")
    tab.says("fate", "The orbit from 0.3 is chaotic")

    tab.choose("regularizer", "perturbed:0.4167")
    tab.type("a", "3.25")
    tab.type("start", "0.05")
    tab.says("orbit-status", "At a = 3.25 the equilibrium, a share of 0.61, attracts")
    tab.says("fate", "The orbit from 0.05 is chaotic")
    tab.says("fate", "2 attractors coexist")
    tab.type("start", "0.6")
    tab.says("fate", "settles at the share 0.61 ← this orbit")


def test_any_value_can_be_typed_and_the_ranges_follow_the_threshold(visit):
    tab = visit(formula="log-barrier")
    tab.says("diagram-status", f"to {8 * barrier_threshold(0.61):.8g}")
    tab.type("a", "200")
    tab.says("orbit-status", "At a = 200 ")
    tab.says("diagram-status", "to 400.")
    tab.slide("a", 0.1)
    tab.says("orbit-status", "At a = 4")
    tab.says("diagram-status", "to 400.")
    tab.type("a", "1000")
    tab.type("b", "0.95")
    tab.says("diagram-status", f"to {8 * barrier_threshold(0.95):.8g}")
    tab.slide("a", 0.01)
    tab.says("fate", "settles at the share 0.95")
    assert 400 < float(tab.field("a").input_value()) < barrier_threshold(0.95)
    assert tab.plotted("orbit", "y")[-1] == pytest.approx(0.95, abs=1e-3)


@pytest.mark.firefox
def test_two_attractors_have_two_colours_and_a_click_chooses_the_start(visit):
    tab = visit(formula="log-barrier", a=94)
    tab.type("a_from", "92")
    tab.type("a_to", "96")
    tab.says("diagram-status", "from 92 to 96")
    tab.says("fate", "2 attractors coexist")
    pixels = tab.model(
        "diagram",
        "[...new Set(it.renderers[0].data_source.data.image[0].filter((_, i) => i % 1000 == 500))]",
    )
    red, _, blue, _ = np.array(pixels, np.uint32).view(np.uint8).reshape(-1, 4).T.astype(int)
    assert (red - blue > 100).any()
    assert (blue - red > 100).any()

    tab.page.mouse.click(*tab.place("diagram", 93, 0.8))
    expect(tab.field("a")).not_to_have_value("94")
    tab.until("orbit", "Math.abs(it.renderers[0].data_source.data.y[0] - 0.8) < 0.01")
    assert float(tab.field("a").input_value()) == pytest.approx(93, abs=0.02)
    tab.page.mouse.click(*tab.place("cobweb", 0.2, 0.5))
    tab.until("orbit", "Math.abs(it.renderers[0].data_source.data.y[0] - 0.2) < 0.01")


@pytest.mark.firefox
def test_zooming_in_and_out(visit):
    tab, whole = visit(), "from 4.2034468 to 67.255149"
    image = "it.renderers[0].data_source.data"
    tab.says("diagram-status", whole)
    tab.drag("diagram", (20, 0.3), (30, 0.7))
    tab.until("diagram", f"Math.abs({image}.dw[0] - 10) < 0.3 && {image}.dh[0] < 0.45")
    tab.page.mouse.dblclick(*tab.place("diagram", 25, 0.5))
    tab.says("diagram-status", whole)
    tab.until("diagram", f"it.x_range.start == {image}.x[0] && it.y_range.end == {image}.dh[0]")

    tab.drag("diagram", (40, 0.5), (60, 0.5))
    tab.until("diagram", f"Math.abs({image}.dw[0] - 20) < 0.3 && {image}.dh[0] == 1")
    tab.button("Reset the zoom").click()
    tab.says("diagram-status", whole)

    tab.page.mouse.move(*tab.place("diagram", 50, 0.5))
    tab.page.keyboard.down("Control")
    for _ in range(3):
        tab.page.mouse.wheel(0, 500)
    tab.says("diagram-status", "from 0 to")
    assert tab.model("diagram", "[it.x_range.start, it.y_range.start, it.y_range.end]") == [0, 0, 1]


def test_an_error_clears_the_plots_and_the_dropdown_tells_the_truth(visit):
    tab = visit()
    tab.says("diagram-status", "1000 values")
    tab.type("formula", "<b>x</b>")
    with pytest.raises(rl.InputError) as refusal:
        rl.twolink.TwoLinkMap("<b>x</b>", 1, 0.61)
    tab.says("orbit-status", str(refusal.value))
    assert tab.page.locator(".orbit-status b").count() == 0
    assert [tab.plotted(name, "x") for name in ("orbit", "cobweb", "diagram")] == [[], [], []]
    expect(tab.page.locator(".fate")).to_have_text("")

    tab.type("formula", "-log(x) - log(1 - x)")
    tab.says("orbit-status", f"above {barrier_threshold(0.61):.5g}")
    expect(tab.field("regularizer")).to_have_value("as typed")
    tab.choose("regularizer", "shannon")
    tab.says("orbit-status", f"above {2 / (0.61 * 0.39):.5g}")
    expect(tab.field("formula")).to_have_value("shannon")
    tab.type("a", "1,5")
    tab.says("orbit-status", "a is '1,5'; give a number")


def test_own_costs_and_memory_loss_survive_a_reload(visit):
    tab = visit(a=2)
    tab.choose("costs", "your own")
    # x² = 3(1 - x)², and Shannon's threshold is 2 / (b(1 - b)g'(b)).
    b = math.sqrt(3) / (1 + math.sqrt(3))
    tab.says("orbit-status", f"above {2 / (b * (1 - b) * (6 - 4 * b)):.5g}")
    tab.type("cost2", "2 + x")
    tab.says("fate", "Everybody leaves link 2")
    tab.type("memory_loss", "1")
    tab.type("a_to", "12")
    tab.says("diagram-status", "to 12.")
    tab.page.wait_for_url("**a_to=12*")

    tab.page.reload()
    tab.says("diagram-status", "to 12.")
    tab.says("fate", "settles")
    x = tab.plotted("orbit", "y")[-1]
    assert x == pytest.approx(1 / (1 + math.exp(2 * (x**2 - (3 - x)))))
    expect(tab.field("b")).to_be_hidden()


def test_shares_at_the_edge_are_drawn_and_colours_are_named(visit):
    tab = visit(costs="your own", cost1="x", cost2="1", a=5)
    tab.says("diagram-status", "1000 values")
    column = tab.model("diagram", "[...it.renderers[0].data_source.data.image[0]]")[500::1000]
    assert np.flatnonzero(np.array(column) != 0xFFFFFFFF).tolist() == [356, 357]
    expect(tab.page.locator(".legend").nth(1)).to_contain_text("right turning point")


def test_later_days_can_be_seen_where_the_first_differ(visit):
    tab = visit(a=8.4, start=0.3)  # The threshold is 8.407.
    tab.says("fate", "still on the way")
    tab.type("first_day", "20000")
    tab.until("orbit", "it.renderers[0].data_source.data.x[0] == 20000")
    assert tab.plotted("orbit", "y") == pytest.approx([0.61] * 81, abs=1e-6)
    tab.type("a_from", "8.39")
    tab.type("a_to", "8.42")
    tab.says("diagram-status", "after the first 40,000")


def test_the_controls_do_only_what_is_meant(visit):
    tab = visit()
    tab.says("diagram-status", "to 67.255149")
    tab.page.mouse.dblclick(*tab.place("diagram", 50, 0.8))
    tab.page.mouse.wheel(0, 100)
    tab.type("a_to", "40")
    tab.says("diagram-status", "from 4.2034468 to 40.")
    assert [tab.field(name).input_value() for name in ("a", "start")] == ["30", "0.3"]
    tab.type("a_from", "100")
    tab.says("diagram-status", "from 100 to 200.")

    tab.button("Reset the zoom").click()
    tab.type("a", "5000")
    tab.says("diagram-status", "to 10000.")
    tab.type("a", "20")
    tab.says("diagram-status", "to 67.255149")

    tab.type("formula", "x^2 - log(x) - log(1 - x) - x")
    expect(tab.field("regularizer")).to_have_value("as typed")
    tab.choose("regularizer", "shannon")
    expect(tab.field("formula")).to_have_value("shannon")
    tab.choose("regularizer", "as typed")
    expect(tab.field("formula")).to_have_value("x^2 - log(x) - log(1 - x) - x")


def test_the_numbers_and_the_program_can_be_taken_away(visit):
    tab, names = visit(a=12, memory_loss=0.1), {}
    tab.says("share-program", "shares =")
    exec(tab.page.locator(".share-program .bk-clearfix").inner_text(), names)
    with tab.page.expect_download() as download:
        tab.button("Download each day's share").click()
    saved = np.loadtxt(download.value.path(), delimiter=",", skiprows=1)
    assert saved[:, 1].tolist() == names["shares"].tolist()
