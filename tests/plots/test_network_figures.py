import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import routelearn as rl
from routelearn import plots


@pytest.fixture(scope="module")
def run():
    game = rl.RoutingGame.from_links([(1, 2, rl.polynomial(0, s)) for s in (1, 2, 3)], {(1, 2): 1})
    mix = [rl.Population(0.5, rl.Hedge()), rl.Population(0.5, rl.Hedge(), 2)]
    return rl.simulate(game, mix, rate=6, days=300, shares=True)


DRAWINGS = {
    "run": plots.run_figure,
    "phase": plots.phase_figure,
    "simplex": plots.simplex_figure,
    "shares": plots.shares_figure,
    "map": lambda run, **ax: plots.map_figure(run.game, run.flow, rl.stability(run.game), **ax),
    "region": lambda run, **ax: plots.region_figure(rl.logit_region(run.game, 9), rl.Logit(), **ax),
    "diagram": lambda run, **ax: plots.sweep_figure(rl.sweep(run.game, rate=[1, 9], days=40), **ax),
    "phases": lambda run, **ax: plots.sweep_figure(
        rl.sweep(run.game, rate=[1, 9], demand_scale=[1, 2], days=40), **ax
    ),
    "tolls": lambda run, **ax: plots.tolls_figure(rl.compare_tolls(run.game, rate=5, days=9), **ax),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_figure_draws_on_given_axes_and_its_legends_cover_nothing(run, name):
    mine, other = Figure().subplots(2)
    assert DRAWINGS[name](run, ax=mine) is mine.figure
    assert (mine.has_data(), other.has_data(), mine.figure.texts) == (True, False, [])
    figure = DRAWINGS[name](run)
    figure.draw_without_rendering()
    for legend in filter(None, (ax.get_legend() for ax in figure.axes)):
        assert not legend.get_window_extent().count_overlaps([ax.bbox for ax in figure.axes])


def test_parallel_links_have_distinct_labels(run):
    legend = plots.run_figure(run).axes[0].get_legend()
    names = [text.get_text().split(",")[0] for text in legend.get_texts()]
    assert names == [f"1 → 2 [link {link}]" for link in (1, 2, 3)]
    assert len({own.rpartition(" ")[0] for own in rl.stability(run.game).named_links}) == 3


def test_the_simplex_shows_the_shares_of_routes_that_overlap():
    run = rl.simulate(rl.load("braess"), rate=0.5, days=50)
    (points,) = plots.simplex_figure(run).axes[0].lines
    # The routes are links 1, 3; links 1, 5, 4; and links 2, 4, and each has a link of its own.
    shares = dict(zip(("1, 3", "1, 5, 4", "2, 4"), run.flows[:, [2, 4, 1]].T / 4000, strict=True))
    expected = sum(
        np.outer(shares[label.get_text().removeprefix("all on links ")], label.xy)
        for label in points.axes.texts
    )
    assert points.get_xydata() == pytest.approx(expected, abs=1e-9)


def test_the_portrait_of_two_links_is_their_map():
    run = rl.simulate(rl.load("two-links"), rate=30, days=50)
    today, tomorrow = plots.phase_figure(run, [1]).axes[0].lines[0].get_data()
    assert tomorrow == pytest.approx(today / (today + (1 - today) * np.exp(30 * (today - 0.61))))
    assert "next day" in plots.phase_figure(run).axes[0].get_ylabel()


def test_figures_refuse_runs_that_cannot_fill_them(town):
    run = rl.simulate(town, rate=1, days=9, links=[1, 2])
    for draw, cause in [
        (lambda: plots.simplex_figure(run), "one pair"),
        (lambda: plots.simplex_figure(rl.simulate(rl.load("pigou"), rate=1, days=9)), "not 2"),
        (lambda: plots.shares_figure(run), "shares=True"),
        (lambda: plots.phase_figure(run, [1, 3]), "did not keep link 3"),
        (lambda: plots.phase_figure(rl.simulate(town, rate=1, days=9, keep=0)), "Keep more"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            draw()


def test_day_plots_zoom_on_thirty_days_and_on_what_moves():
    for rate, first_day in ((0.18, 0), (0.202, 1970)):
        run = rl.simulate(rl.load("braess"), rate=rate, days=2000, keep="all", start="equilibrium")
        axes = plots.run_figure(run).axes[0]
        days, flows = axes.lines[0].get_data()
        assert days.tolist() == list(range(first_day, first_day + 30))
        assert np.ptp(flows) > 0.5 * np.ptp(axes.get_ylim())


def test_labels_on_the_map_hide_no_link():
    game = rl.load("city")
    figure = plots.map_figure(game, rl.user_equilibrium(game).flow, rl.stability(game))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    boxes = [Text.get_window_extent(label) for label in axes.texts]
    assert [box.count_overlaps([axes.bbox, *boxes]) for box in boxes] == [1] * 4
