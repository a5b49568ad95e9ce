"""A sweep as a bifurcation diagram or as a phase map."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from routelearn.errors import InputError
from routelearn.numerics.digits import plain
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

if TYPE_CHECKING:
    from routelearn.orbits.cycles import Orbit

_PHASES = {
    "converged": GREEN,
    "stationary": "#7fbfa0",
    "settling": "#c2e3d2",
    "period 2": BLUE,
    "period 4": "#7ba7d9",
    "longer period": ORANGE,
    "quasi-periodic": "#8e5ba6",
    "chaotic": RED,
    "fluctuating": "#a9cf6b",
    "oscillating": "#e58f8a",
    "undecided": "#d5d8dc",
    "failed": "black",
}


def sweep_figure(
    sweep: xr.Dataset, ax: GivenAxes = None, *, cycles: Sequence["Orbit"] = ()
) -> Figure:
    """The bifurcation diagram of a sweep along one axis, or the phase map of one along both.

    Parameters
    ----------
    sweep
        From `sweep`.
    ax
        One Matplotlib Axes, or two for a diagram and its exponents, or with events its days to
        recover. By default a new figure.
    cycles
        From `orbit` with ``to``, for a diagram along the rate. Their branches are drawn over it,
        dashed where they are unstable.

    Returns
    -------
    Figure
    """
    varying = [str(name) for name in sweep.outcome.dims if sweep.sizes[name] > 1] or ["rate"]
    if len(varying) > 2:
        raise InputError("A figure shows one or two parameters. Choose them with sweep.isel(...).")
    cut = sweep.isel({name: 0 for name in sweep.outcome.dims if name not in varying})
    if cycles and varying != ["rate"]:
        raise InputError("Cycles are followed along the rate, so sweep over that alone.")
    if len(varying) == 2:
        return _phase_map(cut, ax, *varying)
    return _bifurcation_diagram(cut, ax, varying[0], cycles)


def _draw_branch(axes: Axes, cycle: "Orbit", link_id: object) -> None:
    rates, flows, stable = cycle.branch
    link = list(map(str, cycle.game.network.link_ids)).index(str(link_id))
    ends = [0, *(np.flatnonzero(np.diff(stable)) + 1), len(rates)]
    for first, stop in pairwise(ends):
        span, style = slice(first, stop + 1), "-" if stable[first] else "--"
        axes.plot(rates[span], flows[span, :, link], style, color="black", linewidth=0.9)


def _bifurcation_diagram(
    line: xr.Dataset, ax: GivenAxes, parameter: str, cycles: Sequence["Orbit"]
) -> Figure:
    along = line[parameter].values
    link = line.isel(link=0)
    figure, stack = panels(ax, (8, 5.4), 2, sharex=True, height_ratios=(3, 1.2))
    flows = stack[0]
    size = np.clip(40 / np.sqrt(len(along)), 1, 5)
    flows.plot(
        along,
        link.flow.values,
        ".",
        color=BLUE,
        markersize=size,
        markeredgewidth=0,
        alpha=0.6,
        rasterized=True,
    )
    for cycle in cycles:
        _draw_branch(flows, cycle, link.link.item())
    name = literal(f"{link.from_node.item()} → {link.to_node.item()}"[:36])
    ylabel = f"trips on link {literal(str(link.link.item())[:24])}\n({name})"
    flows.set(ylabel=ylabel, title=literal(line.attrs["network"]))
    error = np.nan_to_num(line.lyapunov_error.values, posinf=0.0)
    chaotic = line.outcome.values == "chaotic"
    for recovery in stack[1:] if "recovery_days" in line else ():
        recovery.plot(along, line.recovery_days.values, ".-", color=GREEN)
        recovery.set_ylabel("days to recover")
    for exponents in stack[1:] if "recovery_days" not in line else ():
        exponents.axhline(0, color=GREY, linewidth=0.8)
        for chosen, colour in ((~chaotic, GREY), (chaotic, RED)):
            values = along[chosen], line.lyapunov.values[chosen], error[chosen]
            exponents.errorbar(*values, fmt=".", color=colour, markersize=size + 1, elinewidth=0.6)
        exponents.set_ylabel("Lyapunov exponent\n(per day)")
    stack[-1].set_xlabel(_axis_label(line, parameter))
    excess = np.log(line.rate.values / line.critical_rate.values)
    for index in np.flatnonzero(excess[:-1] * excess[1:] <= 0)[:1]:
        part = excess[index] / (excess[index] - excess[index + 1])
        threshold = along[index] + part * (along[index + 1] - along[index])
        if parameter == "rate":
            threshold = line.critical_rate.values[index]
        for axes in stack:
            label = f"predicted threshold, {plain(threshold, 4)}"
            axes.axvline(threshold, color=RED, linestyle="--", linewidth=1, label=label)
        legend_below(stack[-1])
    return figure


def _phase_map(sweep: xr.Dataset, ax: GivenAxes, upward: str, across: str) -> Figure:
    figure, (axes,) = panels(ax, (7.4, 5.8))
    names, period, phase = list(_PHASES), sweep.period.values, sweep.outcome.values.astype(object)
    phase[period > 0] = "longer period"
    phase[period == 2], phase[period == 4] = "period 2", "period 4"
    code, colours = np.vectorize(names.index)(phase), ListedColormap(list(_PHASES.values()))
    rates, scales = sweep[across].values, sweep[upward].values
    axes.pcolormesh(rates, scales, code, cmap=colours, vmin=-0.5, vmax=len(names) - 0.5)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    handles = [Patch(color=_PHASES[name], label=name) for name in names if (phase == name).any()]
    line = []
    if across == "rate":
        critical = sweep.critical_rate.values[:, 0]
        line = axes.plot(critical, scales, "--", color="black", label="predicted threshold")
    legend_below(axes, handles=[*handles, *line])
    axes.set(xlabel=_axis_label(sweep, across), ylabel=_axis_label(sweep, upward))
    axes.set_title(literal(sweep.attrs["network"]))
    return figure


def _axis_label(sweep: xr.Dataset, name: str) -> str:
    if name == "rate":
        return f"learning rate (per {literal(sweep.attrs['cost_unit'])})"
    return "demand scale" if name == "demand_scale" else literal(sweep[name].long_name)
