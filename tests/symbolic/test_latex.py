import pytest

from routelearn.symbolic.latex import formula_latex


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("3*x**2 - (1 - x)", r"3 x^{2} - \left(1 - x\right)"),
        ("x*2*3", r"x \cdot 2 \cdot 3"),
        ("2*(1/2)", r"2 \cdot \frac{1}{2}"),
        ("x*-x", r"x \left(-x\right)"),
        ("1 - -x*x", r"1 - \left(-x x\right)"),
        ("-x^2", "-x^{2}"),
        ("(-x)^2", r"\left(-x\right)^{2}"),
        ("(x^2)^3", r"\left(x^{2}\right)^{3}"),
        ("(x/2)^(1/3)", r"\left(\frac{x}{2}\right)^{\frac{1}{3}}"),
        ("2.5E-3^x", r"\left(2.5 \cdot 10^{-3}\right)^{x}"),
        ("log2(pi*x)^2", r"\left(\log_2\left(\pi x\right)\right)^{2}"),
        ("sqrt(e + x)", r"\sqrt{e + x}"),
    ],
)
def test_brackets_keep_the_meaning(formula, latex):
    assert formula_latex(formula) == latex
