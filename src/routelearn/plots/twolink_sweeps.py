"""Pictures of two-link sweeps: bifurcation diagrams and planes of parameters."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Literal, get_args

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, TwoSlopeNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from routelearn.errors import InputError
from routelearn.numerics.arrays import Bools, Floats
from routelearn.plots.style import GREEN, GivenAxes, legend_below, panels
from routelearn.plots.twolink import COLOURS, SHARE_LABEL, title
from routelearn.twolink.grid import PARAMETERS
from routelearn.twolink.sweeps import NEAR_EQUILIBRIUM

_LABELS = {
    "a": "$a$ = demand × rate",
    "b": "equilibrium share $b$",
    "memory_loss": "memory loss $m$",
    "q": "order $q$",
    "lyapunov": "Lyapunov exponent",
    "social_cost": "social cost",
    "cost_against_optimum": "cost ÷ optimum",
    "regret": "regret",
}
Mean = Literal["lyapunov", "social_cost", "cost_against_optimum", "regret"]
_MEANS = get_args(Mean)
_COLUMNS, _ROWS = 1400, 760
_LONGEST_COLOURED_PERIOD = 12


def bifurcation_figure(
    diagram: xr.Dataset,
    shares: tuple[float, float] = (0, 1),
    *,
    beneath: Mean = "lyapunov",
    ax: GivenAxes = None,
) -> Figure:
    """A bifurcation diagram, above its Lyapunov exponents or another mean.

    Each start has its colour, and the colours mix where orbits share an attractor.

    Parameters
    ----------
    diagram
        From `routelearn.twolink.bifurcation_diagram`, or stored by the command line.
    shares
        The window of shares to show.
    beneath
        ``"lyapunov"``, ``"social_cost"``, ``"cost_against_optimum"`` or ``"regret"``.
    ax
        Two axes to draw on, or one for the diagram alone. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the axes.

    Examples
    --------
    >>> from routelearn.twolink import bifurcation_diagram
    >>> diagram = bifurcation_diagram("shannon", 0.61, np.linspace(5, 30, 200))
    >>> bifurcation_figure(diagram, shares=(0.5, 1)).axes[0].get_ylabel()
    'share $x$ of the first link'
    """
    require_window(shares)
    _require_variable("beneath", beneath, _MEANS, diagram)
    [name] = _swept(diagram, 1)
    diagram = diagram.sortby(name)
    values = diagram[name].values
    pad = 0 if values[0] < values[-1] else 0.01 * (values[0] or 1)
    span = values[0] - pad, values[-1] + pad
    figure, axes = panels(ax, (8, 6), rows=2, sharex=True, height_ratios=[3.2, 1])
    top, layers, legend = axes[0], [], []
    rest = _stable_rest_points(diagram)
    stable = ~np.isnan(rest)
    shown = _shown_orbits(diagram, stable)
    for start, colour in zip(shown, cycle(COLOURS)):
        points = diagram.share.sel(start=start).values
        points = np.where(shown[start][:, None], points, np.nan)
        layers.append((_opacity(values, points, span, shares), colour))
        legend.append(Patch(color=colour, label=f"from {_start_name(start)}"))
    if len(layers) == 2:
        mixed = np.mean([to_rgb(colour) for _, colour in layers], axis=0) * 0.8
        legend.append(Patch(color=tuple(mixed), label="both"))
    top.imshow(_blend(layers), origin="lower", extent=(*span, *shares), aspect="auto")
    if stable.any():
        top.plot(values, rest, color=GREEN, linewidth=1.6)
        legend.append(Patch(color=GREEN, label="stable rest point"))
    top.set(xlim=span, ylim=shares, ylabel=SHARE_LABEL, title=title(diagram.attrs))
    if len(axes) == 2:
        _draw_means(axes[1], diagram[beneath], shown, stable)
    axes[-1].set(xlim=span, xlabel=_label(name, diagram))
    axes[-1].ticklabel_format(axis="x", useOffset=False)
    legend_below(axes[-1], handles=legend[:8])
    return figure


def require_window(shares: tuple[float, float]) -> None:
    """Refuse what is not a window of shares."""
    if not 0 <= shares[0] < shares[1] <= 1:
        raise InputError(f"The window of shares is {shares}; give a rising pair within [0, 1].")


def plane_figure(
    plane: xr.Dataset, colour: Literal["period"] | Mean = "period", *, ax: GivenAxes = None
) -> Figure:
    """A plane of two parameters, with a dashed line where the rest point loses its stability.

    Parameters
    ----------
    plane
        From `routelearn.twolink.parameter_plane`, or stored by the command line.
    colour
        ``"period"``, ``"lyapunov"``, ``"social_cost"``, ``"cost_against_optimum"`` or
        ``"regret"``.
    ax
        The axes to draw on. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the axes.

    Examples
    --------
    >>> from routelearn.twolink import parameter_plane
    >>> plane = parameter_plane("shannon", np.linspace(2, 50, 40), np.linspace(0.1, 0.9, 30))
    >>> plane_figure(plane, "lyapunov").axes[1].get_ylabel()
    'Lyapunov exponent'
    """
    _require_variable("The colour", colour, ("period", *_MEANS), plane)
    across, up = _swept(plane, 2)
    plane = plane.sortby([across, up]).transpose(up, across)
    figure, [axes] = panels(ax, (8, 5.5))
    paint = partial(axes.pcolormesh, plane[across], plane[up], rasterized=True)
    scale = partial(axes.figure.colorbar, ax=axes, label=_LABELS.get(colour, colour))
    if colour == "period":
        longer = _LONGEST_COLOURED_PERIOD + 1
        # No period and a negative exponent means a long cycle or a slow approach, not chaos.
        unrepeated = np.where(plane.lyapunov > 0.01, longer + 1, longer)
        values = np.where(plane.period > 0, plane.period.clip(max=longer), unrepeated)
        palette = ListedColormap([*colormaps["Paired"](range(longer - 1)), "#d9d9d9", "#20222a"])
        mesh = paint(
            values, cmap=palette, norm=BoundaryNorm(np.arange(0.5, longer + 2), longer + 1)
        )
        labels = [*map(str, range(1, longer)), "longer or\nundecided", "chaotic"]
        scale(mesh).set_ticks(range(1, longer + 2), labels=labels)
    elif colour == "lyapunov":
        values = plane.lyapunov.values.clip(min=-1)
        diverging = TwoSlopeNorm(0, -1, max(values.max(), 0.1))
        scale(paint(values, cmap="RdBu_r", norm=diverging), extend="min")
    else:
        scale(paint(plane[colour], cmap="YlOrRd"))
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim(), title=title(plane.attrs))
    if "threshold" in plane.coords:
        axes.plot(plane.threshold, plane.b, color="black", linewidth=0.8, linestyle="--")
    elif min(plane.period.shape) > 1:
        grid = plane[across], plane[up], plane.rest_multiplier
        axes.contour(*grid, levels=[-1], colors="black", linewidths=0.8, linestyles="--")
    axes.set(xlabel=_label(across, plane), ylabel=_label(up, plane))
    return figure


def _draw_means(axes: Axes, means: xr.DataArray, shown: dict[str, Bools], stable: Bools) -> None:
    values = means[means.dims[1]]
    for start, colour in zip(shown, cycle(COLOURS)):
        shown_means = np.where(shown[start], means.sel(start=start), np.nan)
        axes.plot(values, shown_means, color=colour, linewidth=0.5, alpha=0.8)
    if NEAR_EQUILIBRIUM in means.start:
        at_rest = np.where(stable, means.sel(start=NEAR_EQUILIBRIUM), np.nan)
        axes.plot(values, at_rest, color=GREEN, linewidth=0.9)
    axes.set_ylabel(_LABELS[str(means.name)].replace("Lyapunov ", "Lyapunov\n"))
    if means.name == "lyapunov":
        low, high = np.quantile(np.append(means.values[np.isfinite(means.values)], 0), [0.02, 1])
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_ylim(1.1 * min(low, -0.01), max(1.15 * high, -0.15 * low, 0.01))


def _stable_rest_points(diagram: xr.Dataset) -> Floats:
    """The share of each rest point that attracts, and NaN for the others."""
    if "rest_point" in diagram:
        return np.where(diagram.rest_multiplier > -1, diagram.rest_point, np.nan)
    # The first stored diagrams were all of the paper's map, and hold only b and the threshold.
    return np.where(diagram.a < diagram.attrs["threshold"], diagram.attrs["b"], np.nan)


def _swept(result: xr.Dataset, count: int) -> list[str]:
    names = [name for name in PARAMETERS if name in result.dims]
    if len(names) != count:
        raise InputError(f"This figure needs a sweep over {count} parameter(s), not {len(names)}.")
    return names


def _require_variable(option: str, name: str, known: Sequence[str], result: xr.Dataset) -> None:
    if name not in (held := [one for one in known if one in result]):
        raise InputError(f"{option} is {name!r}; this result has {', '.join(held) or 'none'}.")


def _label(name: str, result: xr.Dataset) -> str:
    return "rate $a$" if name == "a" and "cost1" in result.attrs else _LABELS[name]


def _shown_orbits(diagram: xr.Dataset, stable: Bools) -> dict[str, Bools]:
    """Where each start is drawn. The one beside the rest point only stands in for missing ones."""
    exists = ~np.isnan(diagram.share.values[..., 0])
    shown = dict(zip(map(str, diagram.start.values), exists, strict=True))
    if shown.pop(NEAR_EQUILIBRIUM, None) is not None:
        alone = ~stable & (exists.sum(axis=0) == 1)
        shown |= {NEAR_EQUILIBRIUM: alone} if alone.any() else {}
    return shown


def _start_name(start: str) -> str:
    if start == NEAR_EQUILIBRIUM:
        return "beside the rest point"
    side, _, rank = start.partition(" ")
    return f"the {side} critical point {rank}" if side in ("left", "right") else start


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
