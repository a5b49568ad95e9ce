"""Each delay function against its published formula, and its four quantities against calculus."""

import numpy as np
import pytest
from scipy.integrate import quad

import routelearn as rl
from routelearn.twolink.games import route_formulas


def conical(x, alpha):
    beta, slack = (2 * alpha - 1) / (2 * alpha - 2), alpha * (1 - x / 3)
    return 2 * (2 + np.sqrt(slack**2 + beta**2) - slack - beta)


def akcelik(x, j):
    return 2 + 60 / 4 * (x / 3 - 1 + np.sqrt((x / 3 - 1) ** 2 + 8 * j * (x / 3) / 3))


FORMULAS = {
    "bpr": (rl.bpr(2, 3), lambda x: 2 + 0.3 * (x / 3) ** 4),
    "concave": (rl.bpr(2, 3, 0.5, 0.5), lambda x: 2 + (x / 3) ** 0.5),
    "steep": (rl.bpr(1, 2, 1, 16.83), lambda x: 1 + (x / 2) ** 16.83),
    "polynomial": (rl.polynomial(1, 2, 0, 4), lambda x: 1 + 2 * x + 4 * x**3),
    "conical": (rl.conical(2, 3), lambda x: conical(x, 4)),
    "blunt conical": (rl.conical(2, 3, 1.1), lambda x: conical(x, 1.1)),
    "akcelik": (rl.akcelik(2, 3, 0.1), lambda x: akcelik(x, 0.1)),
    "concave akcelik": (rl.akcelik(2, 3, 2), lambda x: akcelik(x, 2)),
}


def derivative(function, x):
    """By a complex step, which is exact to rounding."""
    return function(x + 1e-30j).imag / 1e-30


@pytest.mark.parametrize("x", [1.5, 3.0, 7.5])
@pytest.mark.parametrize("marginal", [False, True])
@pytest.mark.parametrize("name", FORMULAS)
def test_cost_slope_curvature_and_integral_agree_with_calculus(name, marginal, x):
    costs, formula = FORMULAS[name]
    costs = costs.marginal() if marginal else costs

    def cost(x):
        return formula(x) + marginal * x * derivative(formula, x)

    h = 1e-5
    slopes = [costs.with_slope([x + step])[1][0] for step in (-h, 0, h)]
    assert costs([x])[0] == pytest.approx(cost(x), rel=1e-12)
    assert slopes[1] == pytest.approx((cost(x + h) - cost(x - h)) / (2 * h), rel=1e-7)
    assert costs.curvature([x])[0] == pytest.approx((slopes[2] - slopes[0]) / (2 * h), rel=1e-6)
    assert costs.integral([x])[0] == pytest.approx(quad(cost, 0, x)[0], rel=1e-8)


@pytest.mark.parametrize("costs", [rl.conical(2, 3), rl.akcelik(2, 3)])
def test_an_empty_link_costs_its_free_flow_time(costs):
    assert costs([0.0])[0] == pytest.approx(2, rel=1e-15)
    assert costs.integral([0.0])[0] == pytest.approx(0, abs=1e-15)


def test_the_two_link_map_refuses_what_it_has_no_formula_for():
    game = rl.RoutingGame.from_links([(1, 2, rl.conical(1, 1)), (1, 2, 2)], {(1, 2): 1})
    with pytest.raises(rl.InputError, match="Give them as formulas"):
        route_formulas(game)
