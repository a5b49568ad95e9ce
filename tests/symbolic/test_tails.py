import pytest
from flint import arb

from routelearn.symbolic.balls import ball, ball_function, precision
from routelearn.symbolic.expression import derivative
from routelearn.symbolic.formula import parse_formula
from routelearn.symbolic.signs import holds_on_left_half
from routelearn.symbolic.tails import growth_near_zero


@pytest.mark.parametrize(
    "formula",
    [
        "x*log(x) + (1-x)*log(1-x)",
        "log(x^0.3 + (1-x)^0.3)",
        "-log(sin(pi*x)) + cos(x)",
        "x^x - 3*x*log(x)^2",
        "log(-x*log(x)) / (1 - log(x))",
    ],
)
@pytest.mark.parametrize("order", range(4))
def test_the_growth_encloses_the_function_all_along_the_tail(formula, order):
    expression = derivative(parse_formula(formula).expression, order)
    with precision(256):
        growth = growth_near_zero(expression, 12)
        assert growth.factor.is_finite()
        for depth in map(arb, (12, 13, 50, 10**4, 10**12)):
            x = (-depth).exp()
            value = ball_function(expression)(x)
            assert growth.factor.overlaps(value / x ** ball(growth.p) / depth ** ball(growth.m))


@pytest.mark.parametrize(
    ("formula", "positive"),
    [
        ("1/x - 1.99", True),
        ("1/x - 2", False),
        ("1/x - 1e-300/x^2", False),
        ("1e6 + log(x)", False),
        ("(x - 0.3)^2 + 1e-3", True),
        ("(x - 0.3)^2 - 1e-30", False),
        ("1 + sqrt(x - 1e-200)", False),
    ],
)
def test_a_sign_is_proved_only_if_it_holds_everywhere(formula, positive):
    with precision(128):
        assert (
            holds_on_left_half(parse_formula(formula).expression, lambda value: value > 0)
            == positive
        )
