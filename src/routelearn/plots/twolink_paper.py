"""Figures 1 to 8 of "Follow-the-Regularized-Leader routes to chaos in routing games"."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from routelearn.errors import InputError
from routelearn.plots.style import GREEN, ORANGE, GivenAxes, panels
from routelearn.plots.twolink import draw_cobweb, draw_potential, map_title
from routelearn.plots.twolink_sweeps import bifurcation_figure
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import orbit
from routelearn.twolink.sweeps import bifurcation_diagram

FIGURE_NUMBERS = range(1, 9)
_B = 0.61
_VALUES_OF_A = 5600


class _Window(NamedTuple):
    regularizer: str
    a: tuple[float, float]
    shares: tuple[float, float]


_DIAGRAMS = {
    2: _Window("perturbed:0.4167", (2.6, 3.4), (0, 1)),
    4: _Window("log-barrier", (146.97, 147), (0.27, 0.34)),
    5: _Window("log-barrier", (153, 156.5), (0.03, 0.13)),
    6: _Window("log-barrier", (10, 190), (0, 1)),
    7: _Window("tsallis:0.5", (4, 46), (0, 1)),
    8: _Window("tsallis:0.5", (39.75, 40), (0.65, 0.8)),
}


def paper_figure(number: int, *, ax: GivenAxes = None) -> Figure:
    """The paper's figure with this `number`, with its parameters and window.

    Parameters
    ----------
    number
        From 1 to 8.
    ax
        Axes to draw on: four for Figure 1, one for Figure 3, and one or two for the others. The
        default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the axes.

    Examples
    --------
    >>> paper_figure(3).axes[0].get_title()
    'perturbed:0.4167,  $a$ = 3.25,  $b$ = 0.61'
    """
    if number not in FIGURE_NUMBERS:
        raise InputError(f"The paper has no Figure {number}; give a number from 1 to 8.")
    if number not in _DIAGRAMS:
        return _coexistence(ax) if number == 1 else _graph(ax)
    regularizer, a, shares = _DIAGRAMS[number]
    diagram = bifurcation_diagram(regularizer, _B, np.linspace(*a, _VALUES_OF_A), averaged=3000)
    return bifurcation_figure(diagram, shares, ax=ax)


def _coexistence(ax: GivenAxes) -> Figure:
    """The caption gives no a. These two lie on either side of the cascade of Figure 2."""
    figure, axes = panels(ax, (9, 9), rows=2, columns=2)
    if len(axes) < 4:
        raise InputError("Figure 1 has four panels; give four axes.")
    starts = (np.arange(2000) + 0.5) / 2000
    for (left, right), a, rival in ((axes[:2], 2.9, "a 2-cycle"), (axes[2:], 3.2, "chaos")):
        f = TwoLinkMap("perturbed:5/12", a, _B)
        orbits = [orbit(f, start, 150) for start in f.critical_points]
        draw_potential(left, f, orbits)
        draw_cobweb(right, f, orbits)
        ends = bifurcation_diagram(f.regularizer, _B, a, keep=1, starts=starts).share.values
        strip = right.inset_axes((0, 1.015, 1, 0.035))
        converged = np.abs(ends.reshape(1, -1) - _B) < 1e-6
        strip.imshow(converged, cmap=ListedColormap([ORANGE, GREEN]), aspect="auto")
        strip.set_axis_off()
        strip.set_title(f"starts that reach $b$ (green) or {rival} (orange)", fontsize="small")
        left.set_title(f"{map_title(f)}:\nthe equilibrium beside {rival}")
    return figure


def _graph(ax: GivenAxes) -> Figure:
    """With the six steps from the right critical point that prove Proposition 6.4."""
    figure, [axes] = panels(ax, (5.5, 5.5))
    f = TwoLinkMap("perturbed:0.4167", 3.25, _B)
    draw_cobweb(axes, f, [orbit(f, 0.956, 6)])
    axes.set_title(map_title(f))
    return figure
