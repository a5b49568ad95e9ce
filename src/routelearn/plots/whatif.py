"""Figures of changes: a disruption over the days, a scenario against its base, elasticities."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from routelearn.errors import InputError
from routelearn.game.changes import in_words
from routelearn.game.network import Network
from routelearn.linear.sensitivity import Sensitivity
from routelearn.plots.signed_map import draw_signed_map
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
from routelearn.simulation.disruption import Disruption
from routelearn.simulation.run import Run
from routelearn.studies.scenarios import Comparison

_SHADES = (ORANGE, GREEN, "#7b5aa6")


def disruption_figure(run: Run, ax: GivenAxes = None) -> Figure:
    """Total cost over the days with the events marked, and a map of where the traffic went.

    Parameters
    ----------
    run
        From `simulate`, with changes that have days.
    ax
        One Matplotlib Axes for the cost, or two for both. By default a new figure.

    Returns
    -------
    Figure
    """
    if (found := run.disruption) is None:
        raise InputError("This run has no events. Give simulate changes that have days.")
    figure, (cost, *maps) = panels(ax, (11.5, 5.2), columns=2, width_ratios=(6, 5))
    _draw_cost(cost, run, found)
    for axes in maps:
        draw_diversion(axes, run.game.network, found)
    return figure


def draw_diversion(axes: Axes, network: Network, found: Disruption) -> None:
    """The map of the period in which most traffic was elsewhere."""
    period = found.worst_period
    closed = network.find_links(
        [change.link for change in period.changes if change.kind == "close"]
    )
    change = period.mean_flow - found.rest_flow
    draw_signed_map(axes, network, change, ("more trips", "fewer trips"), closed)
    axes.set_title(f"Mean flow on days {period.first_day} to {period.last_day}, against rest")


def comparison_figure(comparison: Comparison, ax: GivenAxes = None) -> Figure:
    """A map of the flow that each link gains or loses in the scenario.

    Parameters
    ----------
    comparison
        From `compare`.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    figure, (axes,) = panels(ax, (7, 6.6))
    columns = comparison.columns
    changed = comparison.changed
    mark = "closed" if np.isinf(columns["scenario_cost"][changed]).all() else "changed"
    words = "more trips", "fewer trips"
    draw_signed_map(axes, comparison.network, columns["flow_change"], words, changed, mark)
    axes.set_title(f"{literal(comparison.base.game.name)}: flow in the scenario, against the base")
    return figure


def sensitivity_figure(sensitivity: Sensitivity, ax: GivenAxes = None) -> Figure:
    """Maps of what each link's capacity does to the critical rate, and to total cost.

    Parameters
    ----------
    sensitivity
        From `sensitivity`.
    ax
        One Matplotlib Axes for the critical rate, or two for both. By default a new figure.

    Returns
    -------
    Figure
    """
    figure, (rate, *others) = panels(ax, (11.5, 6), columns=2)
    network, gain = sensitivity.game.network, np.nan_to_num(sensitivity.critical_rate_elasticity)
    draw_signed_map(rate, network, -gain, ("% lower", "% higher"))
    rate.set_title(
        "The critical rate has no elasticities"
        if sensitivity.reason
        else "The critical rate, with 1% more capacity on a link"
    )
    for cost in others:
        change, braess = sensitivity.total_cost_elasticity, np.flatnonzero(sensitivity.braess)
        draw_signed_map(cost, network, change, ("% higher", "% lower"), braess, "Braess link")
        cost.set_title("Total cost, with 1% more capacity on a link")
    return figure


def _draw_cost(axes: Axes, run: Run, found: Disruption) -> None:
    days, total = run.history.day, run.history.total_cost
    # Lines through hundreds of alternating days would be a solid block.
    alternates = np.abs(np.diff(total)).sum() > 40 * np.ptp(total)
    axes.plot(days, total, "." if alternates else "-", color=BLUE, linewidth=1.2, markersize=2)
    axes.axhline(found.rest_total_cost, color=GREY, linestyle="--", linewidth=1, label="at rest")
    kinds = list(dict.fromkeys(period.changes for period in found.periods if period.changes))
    labelled = set()
    for period in (period for period in found.periods if period.changes):
        few = len(kinds) <= len(_SHADES)
        shade = _SHADES[kinds.index(period.changes) % len(_SHADES)] if few else ORANGE
        label = fill(literal(in_words(period.changes))[:90], 45) if few else "changes hold"
        span = period.first_day - 0.5, period.last_day + 0.5
        shown = None if label in labelled else label
        axes.axvspan(*span, color=shade, alpha=0.16, linewidth=0, label=shown)
        labelled.add(label)
    peak = f"peak, day {found.peak_day}"
    axes.plot(found.peak_day, found.peak_total_cost, "o", color=RED, markersize=5, label=peak)
    if (last := found.periods[-1]).settling_days is not None:
        day = last.first_day + last.settling_days
        label = f"flows {'settled' if last.changes else 'recovered'}, day {day}"
        axes.axvline(day, color=GREEN, linestyle=":", label=label)
    unit = literal(run.game.cost_unit)
    axes.set(xlabel="day", ylabel=f"total travel cost (trip-{unit}s)", xlim=(-0.5, run.days - 0.5))
    axes.set_title(f"{literal(run.game.name)} at rate {run.rate:.4g}")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    legend_below(axes, ncols=2)
