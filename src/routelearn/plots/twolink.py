"""Pictures of one two-link map: its potential and its cobweb."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from routelearn.errors import InputError
from routelearn.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    GivenAxes,
    legend_below,
    literal,
    panels,
)
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Orbit

COLOURS = (RED, BLUE, ORANGE, "#2aa7b8", "#8a5a2b", "#c457a0")
SHARE_LABEL = "share $x$ of the first link"


def cobweb_figure(*orbits: Orbit, ax: GivenAxes = None) -> Figure:
    """The potential and the cobweb diagram of one or more `orbits` of the same map.

    Parameters
    ----------
    *orbits
        From `routelearn.twolink.orbit`.
    ax
        Two axes to draw on, or one for the cobweb alone. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the axes.

    Examples
    --------
    >>> from routelearn.twolink import orbit
    >>> len(cobweb_figure(orbit(TwoLinkMap("shannon", 10, 0.61), start=0.5, steps=40)).axes)
    2
    """
    if len({run.map for run in orbits}) != 1:
        raise InputError("A cobweb diagram needs one or more orbits of the same map.")
    f = orbits[0].map
    figure, axes = panels(ax, (9, 4.5), columns=2)
    if len(axes) == 2:
        draw_potential(axes[0], f, orbits)
    draw_cobweb(axes[-1], f, orbits)
    (figure.suptitle if ax is None else axes[-1].set_title)(map_title(f))
    return figure


def map_title(f: TwoLinkMap) -> str:
    """The regularizer and the parameters of `f`."""
    given = {"regularizer": f.regularizer.spec, "a": f.a, "memory_loss": f.memory_loss}
    return title(given | f.costs.parameters)


def draw_potential(axes: Axes, f: TwoLinkMap, orbits: Sequence[Orbit]) -> None:
    """Draw the potential, with each orbit's hops across it."""
    x = np.linspace(0, 1, 400)
    axes.plot(x, f.potential(x), color="black", linewidth=1.4)
    for run, colour in zip(orbits, cycle(COLOURS)):
        shares = run.shares
        axes.plot(shares, f.potential(shares), ".-", color=colour, linewidth=0.4, markersize=4)
    axes.plot(f.rest_point, f.potential(f.rest_point), "o", color=GREEN)
    axes.set(xlim=(0, 1), xlabel=SHARE_LABEL, ylabel=r"potential $\Phi(x)$")


def draw_cobweb(axes: Axes, f: TwoLinkMap, orbits: Sequence[Orbit]) -> None:
    """Draw the graph of `f`, the diagonal, and each orbit's staircase between them."""
    # The graph climbs steeply in the tails, so those get points of their own.
    tail = np.geomspace(1e-15, 0.01, 400)
    x = np.unique(np.concatenate([np.linspace(0, 1, 2000), tail, 1 - tail]))
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for run, colour in zip(orbits, cycle(COLOURS)):
        axes.plot(*run.cobweb, color=colour, linewidth=0.5, label=f"from {run.shares[0]:.4g}")
    axes.plot(x, f(x), color="black", linewidth=1.4)
    rest = "rest point" if f.memory_loss else "equilibrium $b$"
    axes.plot(f.rest_point, f.rest_point, "o", color=GREEN, label=rest)
    axes.set(
        xlim=(0, 1), ylim=(0, 1), xlabel=SHARE_LABEL, ylabel="next share $f(x)$", aspect="equal"
    )
    legend_below(axes, ncols=3)


def title(given: Mapping[Any, Any]) -> str:
    """The regularizer, and those parameters that are `given`."""
    parts = [_name(given["regularizer"])]
    if "cost1" in given:
        parts.append(f"costs {_name(given['cost1'], 30)} and {_name(given['cost2'], 30)}")
    symbols = {"a": "a", "b": "b", "memory_loss": "m"}
    parts += [f"${sign}$ = {given[name]:g}" for name, sign in symbols.items() if given.get(name)]
    return ",  ".join(parts)


def _name(text: str, longest: int = 70) -> str:
    return literal(text if len(text) <= longest else f"{text[: longest - 1]}…")
