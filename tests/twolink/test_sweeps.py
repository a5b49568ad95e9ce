import numpy as np
import pytest

import routelearn as rl
from routelearn import InputError, twolink
from routelearn.plots import bifurcation_figure, cobweb_figure, plane_figure
from routelearn.twolink import TwoLinkMap, bifurcation_diagram, parameter_plane


@pytest.mark.parametrize(
    ("spec", "top"), [("shannon", 900), ("log-barrier", 190), ("renyi:0.5", 40)]
)
def test_lanes_and_skipped_cycles_change_no_bit_of_an_orbit(spec, top):
    a = np.geomspace(1, top, 301)
    diagram = bifurcation_diagram(spec, 0.61, a, transient=1501, keep=7, averaged=999, starts=[0.3])
    assert diagram.computed_steps < 0.8 * diagram.map_steps
    for k, value in enumerate(a):
        f = TwoLinkMap(spec, value, 0.61)
        run = twolink.orbit(f, 0.3, 1507)
        assert np.array_equal(diagram.share.values[0, k], run.shares[1501:])
        exponent = np.log(np.abs(f.slope(run.scores[502:]))).mean()
        assert diagram.lyapunov.values[0, k] == pytest.approx(exponent, abs=1e-8)


def test_threads_change_nothing():
    results = []
    for count in (1, 3):
        with rl.threads(count):
            results.append(
                bifurcation_diagram("tsallis:0.5", 0.61, np.linspace(1, 46, 999), keep=9)
            )
    assert results[0].equals(results[1])


def test_every_critical_point_that_exists_is_followed():
    diagram = bifurcation_diagram("perturbed:0.4167", 0.61, [0.2, 1, 3.25], transient=0, keep=1)
    starts = diagram.share.drop_sel(start="near b").values[..., 0].T
    for a, row in zip(diagram.a.values, starts, strict=True):
        expected = TwoLinkMap("perturbed:0.4167", a, 0.61).critical_points
        assert np.sort(row[~np.isnan(row)]) == pytest.approx(expected)
    assert diagram.map_steps == 1 + 5 + 3


def test_the_start_near_b_finds_what_the_critical_orbits_miss():
    exponents = bifurcation_diagram("perturbed:0.4167", 0.61, 3.25).lyapunov.squeeze()
    assert exponents.sel(start="near b") == pytest.approx(np.log(2 * 3.25 / 3.2825965211 - 1))
    assert exponents.sel(start=["left", "right"]).min() > 0.15


def test_a_superstable_orbit_has_exponent_minus_infinity():
    assert bifurcation_diagram("shannon", 0.5, 4, starts=[0.5]).lyapunov.item() == -np.inf


@pytest.mark.parametrize(
    ("spec", "low", "high", "margin"),
    [
        ("log-barrier", 146.9725, 146.994, 0.001),
        ("log-barrier", 154.94, 155.04, 0.02),
        ("log-barrier", 92.6, 95.2, 0.1),
        ("tsallis:0.5", 22.42, 24.43, 0.02),
        ("tsallis:0.5", 39.917, 39.929, 0.001),
    ],
    ids=["figure 4", "figure 5", "figure 6", "figure 7", "figure 8"],
)
def test_the_figures_show_two_attractors_where_they_should(spec, low, high, margin):
    a = [low - margin, low + margin, high - margin, high + margin]
    counts = [len(twolink.attractors(TwoLinkMap(spec, value, 0.61), 64)) for value in a]
    assert counts == [1, 2, 2, 1]


def test_the_plane_has_period_one_below_the_threshold_and_no_chaos_at_one_half():
    plane = parameter_plane("log-barrier", np.linspace(2, 200, 60), [0.3, 0.5, 0.61])
    assert ((plane.period == 1) == (plane.a < plane.threshold)).all()
    assert plane.period.sel(b=0.5).max() == 2
    assert plane.lyapunov.sel(b=0.5).max() < 0 < plane.lyapunov.sel(b=0.61).max()
    assert plane.period.where(plane.lyapunov > 0.01).max() == 0


@pytest.mark.parametrize("colour", ["period", "lyapunov"])
def test_the_picture_of_the_plane_spans_its_grid(colour):
    plane = parameter_plane("shannon", [10, 20, 30], [0.4, 0.6])
    axes = plane_figure(plane, colour).axes[0]
    assert [*axes.get_xlim(), *axes.get_ylim()] == pytest.approx([5, 35, 0.3, 0.7])


def test_the_picture_of_a_diagram_has_ink_where_the_orbits_are():
    diagram = bifurcation_diagram("shannon", 0.61, [10, 10.00001])
    image = bifurcation_figure(diagram, (0.2, 1)).axes[0].images[0].get_array()
    inked = 0.2 + 0.8 * np.flatnonzero(image[:, 0].sum(axis=1) < 2.5) / (len(image) - 1)
    assert sorted(set(inked.round(2))) == [0.33, 0.89]


def test_a_cobweb_shows_one_map():
    orbits = [twolink.orbit(TwoLinkMap("shannon", a, 0.61), 0.3, 9) for a in (5, 6)]
    with pytest.raises(InputError, match="same map"):
        cobweb_figure(*orbits)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"a": []}, "at least one"),
        ({"a": [1, np.nan]}, "a is nan"),
        ({"a": [-1, 5]}, "a is -1"),
        ({"starts": [0.5, 1]}, "start is 1"),
        ({"keep": 0}, "keep is 0"),
        ({"averaged": 5000}, "from 0 to 4,000"),
        ({"keep": 10**8}, "GB of memory"),
        ({"a": np.ones(10**5), "transient": 10**8}, "steps of the map"),
    ],
)
def test_bad_sweeps(options, reason):
    with pytest.raises(InputError, match=reason):
        bifurcation_diagram("shannon", 0.61, **({"a": [10]} | options))


SQUARES = {"cost1": "x^2", "cost2": "3*x^2"}


@pytest.mark.parametrize(
    ("spec", "given", "name", "values"),
    [
        ("shannon", {"b": 0.61}, "a", (2, 60)),
        ("shannon", SQUARES, "a", (1, 12)),
        ("log-barrier", {"cost1": "sqrt(x)", "cost2": "0.2 + x^4.5"}, "a", (2, 90)),
        ("shannon", {"a": 30}, "b", (0.1, 0.9)),
        ("renyi:0.5", {"a": 30, "memory_loss": 0.1}, "b", (0.1, 0.9)),
        ("shannon", {"a": 200, "b": 0.3}, "memory_loss", (0.01, 1)),
        ("tsallis", {"a": 9, **SQUARES}, "q", (0.2, 1)),
    ],
)
def test_a_diagram_over_any_parameter_is_its_maps_one_by_one(spec, given, name, values):
    values = np.linspace(*values, 5)
    options = {"transient": 700, "keep": 7, "averaged": 600, "starts": [0.3]}
    diagram = bifurcation_diagram(spec, **given, **{name: values}, **options).isel(start=0)
    assert diagram.share.dims == (name, "step")
    for value in values:
        one = diagram.sel({name: value})
        if name == "q":
            f = TwoLinkMap(f"{spec}:{value:.15g}", **given)
        else:
            f = TwoLinkMap(spec, **given, **{name: value})
        run = twolink.orbit(f, 0.3, 706)
        x, costs = run.shares[100:], f.costs(run.shares[100:])
        paid = np.mean(x * costs[0] + (1 - x) * costs[1])
        optimum = f.social_cost(np.linspace(0, 1, 100_001)).min()
        assert one.share.values == pytest.approx(x[-7:], abs=1e-15)
        assert one.lyapunov == pytest.approx(np.log(np.abs(f.slope(run.scores[100:]))).mean())
        assert one.social_cost == pytest.approx(paid)
        assert one.cost_against_optimum == pytest.approx(paid / optimum)
        assert one.regret == pytest.approx(paid - costs.mean(axis=1).min(), abs=1e-9)
        assert f(one.rest_point) == pytest.approx(float(one.rest_point))
        assert one.rest_multiplier == pytest.approx(f.derivative(one.rest_point.item()))


def test_unequal_critical_points_keep_their_names():
    diagram = bifurcation_diagram("shannon", a=[0.5, 2, 6], **SQUARES, transient=0, keep=1)
    left, right = diagram.share.sel(start=["left", "right"]).values[..., 0]
    assert np.isnan([left[0], right[0]]).all()
    for a, x in zip([2, 6] * 2, [*left[1:], *right[1:]], strict=True):
        assert a * x * (1 - x) * (2 * x + 6 * (1 - x)) == pytest.approx(1)
    assert (left[1:] < right[1:]).all()


def test_a_plane_over_any_two_parameters():
    plane = parameter_plane("shannon", [5, 30, 40], 0.61, memory_loss=[0, 0.1, 1])
    assert plane.period.dims == ("memory_loss", "a")
    assert plane.period.values[1:].tolist() == [[1, 3, 0], [2, 2, 2]]
    assert ((plane.period == 1) == (plane.rest_multiplier > -1)).all()
    assert plane.cost_against_optimum.sel(a=5, memory_loss=0) == pytest.approx(1)
    orders = parameter_plane("tsallis", 23, [0.3, 0.61], q=[0.5, 1])
    assert (orders.period.dims, orders.period.sel(q=0.5, b=0.61)) == (("q", "b"), 3)
    pigou = parameter_plane("shannon", [1, 9], cost1="x", cost2=1, memory_loss=[0, 0.5])
    assert (pigou.period == 1).all()
    assert pigou.cost_against_optimum.sel(memory_loss=0).values == pytest.approx(4 / 3, abs=1e-3)


@pytest.mark.parametrize(
    ("spec", "given", "reason"),
    [
        ("shannon", {"a": [1, 2], "b": [0.3, 0.4]}, "for 1 of a, b, memory_loss, q, not 2"),
        ("shannon", {"b": [0.3, 0.4]}, "a is missing"),
        ("shannon", {"a": 1, "b": [0.3, 0.4], **SQUARES}, "either b, or both"),
        ("shannon", {"a": 1, "b": 0.3, "memory_loss": [0, 2]}, "memory loss is 2"),
        ("shannon", {"a": 1, "b": 0.3, "q": [0.3, 0.4]}, "tsallis or renyi"),
        ("tsallis", {"a": 1, "b": 0.3, "q": [0.5, 1.5]}, "not steep"),
        ("tsallis", {"a": 1, "b": 0.3, "q": np.linspace(0.1, 1, 9999)}, "the limit is 2,000"),
        ("shannon", {"a": ["many"], "b": 0.3}, "must be a number"),
    ],
)
def test_bad_choices_of_what_varies(spec, given, reason):
    with pytest.raises(InputError, match=reason):
        bifurcation_diagram(spec, **given)
