"""The figures and the report of changes."""

import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import routelearn as rl
from routelearn.plots.style import BLUE, RED


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_disruption_shows_its_events_and_where_the_traffic_went(river_town):
    closure, rule = rl.Change("close", "north-bridge", None, 30, 89), rl.Logit(0.2, habit=0.5)
    run = rl.simulate(river_town, rule, rate=0.3, days=160, changes=closure)
    cost, places = rl.plots.run_figure(run).axes
    assert cost.lines[0].get_ydata().tolist() == run.history.total_cost.tolist()
    assert {"link north-bridge closed", "flows recovered, day 100"} < set(legend_of(cost))
    assert {"2,000 fewer trips", "closed"} < set(legend_of(places))
    given = Figure().subplots()
    assert rl.plots.disruption_figure(run, ax=given).axes == [given]
    with pytest.raises(rl.InputError, match="no events"):
        rl.plots.disruption_figure(rl.simulate(river_town, rate=0.1, days=5))


def test_the_map_of_differences_is_signed():
    game, axes = rl.load("braess"), Figure().subplots()
    rl.plots.comparison_figure(rl.compare(game, rl.Change("close", 5)), ax=axes)
    colours = [tuple(own[:3]) for own in axes.collections[1].get_colors()]
    assert sorted(colours) == sorted([to_rgb(BLUE)] * 3 + [to_rgb(RED)] * 2)
    assert "Braess link" in legend_of(rl.plots.sensitivity_figure(rl.sensitivity(game)).axes[1])


def test_names_stay_text_in_the_report(tmp_path):
    line, name = rl.polynomial(1, 1), "<script>$\\x$"
    links = {name: (name, "b", line), "other": (name, "b", line)}
    game = rl.RoutingGame.from_links(links, {(name, "b"): 2}, name=name)
    rl.write_comparison(rl.compare(game, rl.Change("close", name)), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "+50.00%" in page
    assert "data:image/png" in page


def test_a_comparison_names_the_changed_link_and_counts_the_pairs():
    found = rl.compare(rl.load("braess"), rl.Change("delay", 5, 30))
    assert (found.changed.tolist(), found.losing, found.gaining) == ([4], 0, 1)
    assert found.sentences()[0] == "The scenario changes link 5 (2 → 3)."
