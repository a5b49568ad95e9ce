from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import routelearn as rl
from routelearn import plots, twolink

STORED = Path(__file__).parents[1] / "twolink" / "stored"
SQUARES = {"cost1": "x^2", "cost2": "3*x^2"}


def diagram():
    return twolink.bifurcation_diagram("shannon", a=np.linspace(1, 9, 30), **SQUARES)


def orbit():
    return twolink.orbit(twolink.TwoLinkMap("shannon", 6, **SQUARES, memory_loss=0.1), 0.3, 20)


def plane():
    return twolink.parameter_plane("shannon", [1, 3, 9], **SQUARES, memory_loss=[0, 0.1, 0.2])


DRAWINGS = {
    "diagram": lambda **options: plots.bifurcation_figure(diagram(), beneath="regret", **options),
    "cobweb": lambda **options: plots.cobweb_figure(orbit(), **options),
    "plane": lambda **options: plots.plane_figure(plane(), "cost_against_optimum", **options),
    "paper": lambda **options: plots.paper_figure(3, **options),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_goes_on_the_axes_given(name):
    figure = Figure()
    other, own = (part.subplots() for part in figure.subfigures(1, 2))
    assert DRAWINGS[name](ax=own) is figure
    assert own.has_data()
    assert not other.has_data()
    with pytest.raises(rl.InputError, match="ax must be one"):
        DRAWINGS[name](ax=[own] * 3)


@pytest.mark.parametrize("name", ["diagram", "cobweb"])
def test_the_legend_covers_no_axes_and_is_not_cut_off(name):
    figure = DRAWINGS[name]()
    figure.draw_without_rendering()
    [box] = [ax.get_legend().get_window_extent() for ax in figure.axes if ax.get_legend()]
    taken = [part.get_window_extent() for ax in figure.axes for part in (ax, ax.xaxis.label)]
    assert not any(box.overlaps(part) for part in taken)
    assert figure.bbox.contains(*box.min)
    assert figure.bbox.contains(*box.max)


def test_a_figure_shows_in_jupyter_and_embeds_truetype(tmp_path):
    figure, foreign = plots.cobweb_figure(orbit()), Figure()
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.savefig(tmp_path / "ours.pdf")
    plots.cobweb_figure(orbit(), ax=foreign.subplots())
    plots.save_figure(foreign, tmp_path / "theirs.pdf")
    for content in map(Path.read_bytes, tmp_path.iterdir()):
        assert b"/FontFile2" in content
        assert b"/Type3" not in content


def test_a_map_without_critical_points_still_shows_its_cycle():
    result = twolink.bifurcation_diagram("shannon", 0.5, [8, 8.00001], memory_loss=1)
    image = plots.bifurcation_figure(result).axes[0].images[0].get_array()
    inked = np.flatnonzero(image[:, 0].sum(axis=1) < 2.5) / (len(image) - 1)
    assert sorted(set(inked.round(2))) == [0.02, 0.98]


def test_diagrams_and_planes_of_format_1_open_and_are_drawn():
    old, old_plane = (rl.open_dataset(STORED / f"{name}-1.nc") for name in ("diagram", "plane"))
    assert old.share.sel(start="left", a=5).values == pytest.approx([0.61] * 4)
    [rest] = plots.bifurcation_figure(old).axes[0].lines
    assert rest.get_ydata() == pytest.approx([0.61, *[np.nan] * 5], nan_ok=True)
    [threshold] = plots.plane_figure(old_plane).axes[0].lines
    assert threshold.get_xdata() == pytest.approx((2 / old_plane.b / (1 - old_plane.b)).values)
    with pytest.raises(rl.InputError, match="this result has period, lyapunov"):
        plots.plane_figure(old_plane, "regret")
