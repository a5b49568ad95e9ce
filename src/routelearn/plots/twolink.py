"""Pictures of the two-link map: cobwebs, bifurcation diagrams and the (a, b) plane."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, TwoSlopeNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.plots.style import BLUE, GREEN, GREY, ORANGE, RED, literal, new_figure
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Orbit
from routelearn.twolink.sweeps import NEAR_EQUILIBRIUM

_COLOURS = (RED, BLUE, ORANGE, "#2aa7b8", "#8a5a2b", "#c457a0")
_SHARE = "share $x$ of the first link"
_LEGEND: dict[str, Any] = {"ncols": 4, "frameon": False, "fontsize": 9, "columnspacing": 1.2}
_COLUMNS, _ROWS = 1400, 760
_LONGEST_COLOURED_PERIOD = 12


def cobweb_figure(*orbits: Orbit) -> Figure:
    """The potential and the cobweb diagram of one or more `orbits` of the same map.

    Examples
    --------
    >>> from routelearn.twolink import orbit
    >>> len(cobweb_figure(orbit(TwoLinkMap("shannon", 10, 0.61), start=0.5, steps=40)).axes)
    2
    """
    if len({run.map for run in orbits}) != 1:
        raise InputError("A cobweb diagram needs one or more orbits of the same map.")
    figure, f = new_figure(9, 4.5), orbits[0].map
    left, right = figure.subplots(1, 2)
    draw_potential(left, f, orbits)
    draw_cobweb(right, f, orbits)
    figure.suptitle(f"{_name(f.regularizer.spec)},  $a$ = {f.a:g},  $b$ = {f.b:g}")
    return figure


def draw_potential(axes: Axes, f: TwoLinkMap, orbits: Sequence[Orbit]) -> None:
    """Draw the potential, with each orbit's hops across it."""
    x = np.linspace(0, 1, 400)
    axes.plot(x, f.potential(x), color="black", linewidth=1.4)
    for run, colour in zip(orbits, cycle(_COLOURS)):
        shares = run.shares
        axes.plot(shares, f.potential(shares), ".-", color=colour, linewidth=0.4, markersize=4)
    axes.plot(f.b, f.potential(f.b), "o", color=GREEN)
    axes.set(xlim=(0, 1), xlabel=_SHARE, ylabel=r"potential $\Phi(x)$")


def draw_cobweb(axes: Axes, f: TwoLinkMap, orbits: Sequence[Orbit]) -> None:
    """Draw the graph of `f`, the diagonal, and each orbit's staircase between them."""
    # The graph climbs steeply in the tails, so those get points of their own.
    tail = np.geomspace(1e-15, 0.01, 400)
    x = np.unique(np.concatenate([np.linspace(0, 1, 2000), tail, 1 - tail]))
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for run, colour in zip(orbits, cycle(_COLOURS)):
        axes.plot(*run.cobweb, color=colour, linewidth=0.5, label=f"from {run.shares[0]:.4g}")
    axes.plot(x, f(x), color="black", linewidth=1.4)
    axes.plot(f.b, f.b, "o", color=GREEN, label="equilibrium $b$")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=_SHARE, ylabel="next share $f(x)$", aspect="equal")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), **_LEGEND)


def bifurcation_figure(diagram: xr.Dataset, shares: tuple[float, float] = (0, 1)) -> Figure:
    """A bifurcation `diagram` within a window of `shares`, above its Lyapunov exponents.

    Each start has its colour, and the colours mix where orbits share an attractor.

    Examples
    --------
    >>> from routelearn.twolink import bifurcation_diagram
    >>> diagram = bifurcation_diagram("shannon", 0.61, np.linspace(5, 30, 200))
    >>> bifurcation_figure(diagram, shares=(0.5, 1)).axes[0].get_ylabel()
    'share $x$ of the first link'
    """
    if not 0 <= shares[0] < shares[1] <= 1:
        raise InputError(f"The window of shares is {shares}; give a rising pair within [0, 1].")
    diagram = diagram.sortby("a")
    a, b = diagram.a.values, diagram.attrs["b"]
    span = (a[0], a[-1]) if a[0] < a[-1] else (0.99 * a[0], 1.01 * a[0])
    figure = new_figure(8, 6)
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=[3.2, 1])

    layers, legend = [], []
    for start, colour in zip(_own_starts(diagram), cycle(_COLOURS)):
        orbits = diagram.sel(start=start)
        layers.append((_opacity(a, orbits.share.values, span, shares), colour))
        bottom.plot(a, orbits.lyapunov, color=colour, linewidth=0.5, alpha=0.8)
        legend.append(Patch(color=colour, label=f"from {_start_name(start)}"))
    if len(layers) == 2:
        mixed = np.mean([to_rgb(colour) for _, colour in layers], axis=0) * 0.8
        legend.append(Patch(color=tuple(mixed), label="both"))
    top.imshow(_blend(layers), origin="lower", extent=(*span, *shares), aspect="auto")
    if (stable := a < diagram.attrs["threshold"]).any():
        top.plot(a[stable], np.full(stable.sum(), b), color=GREEN, linewidth=1.6)
        legend.append(Patch(color=GREEN, label="stable equilibrium"))
        if NEAR_EQUILIBRIUM in diagram.start:
            exponents = diagram.lyapunov.sel(start=NEAR_EQUILIBRIUM).values
            bottom.plot(a[stable], exponents[stable], color=GREEN, linewidth=0.9)

    finite = diagram.lyapunov.values[np.isfinite(diagram.lyapunov.values)]
    low, high = np.quantile(np.append(finite, 0), [0.02, 1])
    bottom.axhline(0, color="black", linewidth=0.6)
    bottom.set(xlim=span, xlabel="$a$ = demand × rate", ylabel="Lyapunov\nexponent")
    bottom.set_ylim(1.1 * min(low, -0.01), max(1.15 * high, -0.15 * low, 0.01))
    bottom.ticklabel_format(axis="x", useOffset=False)
    top.set(ylim=shares, ylabel=_SHARE)
    top.set_title(f"{_name(diagram.attrs['regularizer'])},  $b$ = {b:g}")
    figure.legend(handles=legend[:8], loc="outside lower center", **_LEGEND)
    return figure


def plane_figure(plane: xr.Dataset, colour: Literal["period", "lyapunov"] = "period") -> Figure:
    """The (a, b) `plane`, coloured by period or by Lyapunov exponent, with the threshold.

    Examples
    --------
    >>> from routelearn.twolink import parameter_plane
    >>> plane = parameter_plane("shannon", np.linspace(2, 50, 40), np.linspace(0.1, 0.9, 30))
    >>> plane_figure(plane, "lyapunov").axes[1].get_ylabel()
    'Lyapunov exponent'
    """
    if colour not in ("period", "lyapunov"):
        raise InputError(f"The colour is {colour!r}; give 'period' or 'lyapunov'.")
    figure, plane = new_figure(8, 5.5), plane.sortby(["a", "b"])
    axes = figure.subplots()
    if colour == "period":
        longer = _LONGEST_COLOURED_PERIOD + 1
        # No period and a negative exponent means a long cycle or a slow approach, not chaos.
        unrepeated = np.where(plane.lyapunov > 0.01, longer + 1, longer)
        values = np.where(plane.period > 0, plane.period.clip(max=longer), unrepeated)
        palette = ListedColormap([*colormaps["Paired"](range(longer - 1)), "#d9d9d9", "#20222a"])
        norm = BoundaryNorm(np.arange(0.5, longer + 2), longer + 1)
        mesh = axes.pcolormesh(plane.a, plane.b, values, cmap=palette, norm=norm, rasterized=True)
        labels = [*map(str, range(1, longer)), "longer or\nundecided", "chaotic"]
        figure.colorbar(mesh, label="period").set_ticks(range(1, longer + 2), labels=labels)
    else:
        values = plane.lyapunov.values.clip(min=-1)
        diverging = TwoSlopeNorm(0, -1, max(values.max(), 0.1))
        mesh = axes.pcolormesh(
            plane.a, plane.b, values, cmap="RdBu_r", norm=diverging, rasterized=True
        )
        figure.colorbar(mesh, label="Lyapunov exponent", extend="min")
    axes.set_xlim(axes.get_xlim())
    axes.plot(plane.threshold, plane.b, color="black", linewidth=0.8, linestyle="--")
    axes.set(xlabel="$a$ = demand × rate", ylabel="equilibrium share $b$")
    axes.set_title(_name(plane.attrs["regularizer"]))
    return figure


def _own_starts(diagram: xr.Dataset) -> list[str]:
    return [str(start) for start in diagram.start.values if start != NEAR_EQUILIBRIUM]


def _start_name(start: str) -> str:
    side, _, rank = start.partition(" ")
    return f"the {side} critical point {rank}" if side in ("left", "right") else start


def _name(spec: str) -> str:
    return literal(spec if len(spec) <= 70 else f"{spec[:69]}…")


def _opacity(
    a: Floats, shares: Floats, span: tuple[float, float], window: tuple[float, float]
) -> Floats:
    """How dark each pixel is, from the points in it. An image stays small, unlike a scatter."""
    columns = min(_COLUMNS, a.size)
    column = ((a - span[0]) / (span[1] - span[0]) * columns).astype(int).clip(max=columns - 1)
    row = (shares - window[0]) / (window[1] - window[0]) * (_ROWS - 1)
    inside = (row >= 0) & (row <= _ROWS - 1)
    pixel = row[inside].round().astype(int) * columns + column[np.nonzero(inside)[0]]
    counts = np.bincount(pixel, minlength=_ROWS * columns).reshape(_ROWS, columns).astype(float)
    # A cycle's points fill single pixels. Spilling a little over makes them lines that print.
    counts[1:-1] += 0.06 * (counts[2:] + counts[:-2])
    return -np.expm1(-counts * (_ROWS * columns) / (2.2 * max(pixel.size, 1)))


def _blend(layers: list[tuple[Floats, str]]) -> Floats:
    """The layers on white, in no order, so that none hides another."""
    if not layers:
        return np.ones((1, 1, 3))
    opacity = np.stack([alpha for alpha, _ in layers], axis=-1)
    total = opacity.sum(axis=-1, keepdims=True)
    ink = opacity @ [to_rgb(colour) for _, colour in layers] / np.maximum(total, 1e-300)
    cover = 1 - np.prod(1 - opacity, axis=-1, keepdims=True)
    overlap = total - opacity.max(axis=-1, keepdims=True)
    return (1 - cover + cover * ink * (1 - 0.2 * overlap.clip(max=1))).clip(0, 1)
