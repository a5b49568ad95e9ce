"""The view of two links, in a real browser."""

import math

import numpy as np
import pytest
from playwright.sync_api import expect

import routelearn as rl


def barrier_threshold(b):
    return 2 * (1 / b**2 + 1 / (1 - b) ** 2)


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
