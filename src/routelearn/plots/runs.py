"""Runs over the days."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from routelearn.plots.style import BLUE, GREEN, GREY, ORANGE, RED, literal, new_figure
from routelearn.plots.whatif import disruption_figure
from routelearn.simulation.run import Run

_LINK_COLOURS = (BLUE, ORANGE, GREEN)
# Below this a gap is rounding, and a logarithmic axis has no place for 0.
_SMALLEST_SHOWN = 1e-16


def run_figure(run: Run) -> Figure:
    """The liveliest links' flows, the gap, the total cost and the regret.

    For a run with events it is the `disruption_figure`.
    """
    if run.disruption:
        return disruption_figure(run)
    figure, unit = new_figure(9, 6), literal(run.game.cost_unit)
    (flows, gap), (cost, regret) = figure.subplots(2, 2)
    figure.suptitle(f"{literal(run.game.name)} at rate {run.rate:.4g}: {run.verdict()}")
    _draw_flows(flows, run)
    _draw_gap(gap, run)
    _draw_days(cost, run.history.day, run.history.total_cost, color=BLUE, label="total travel cost")
    _draw_days(cost, run.history.day, run.history.potential, color=GREY, label="potential")
    cost.set(xlabel="day", ylabel=f"trip-{unit}s")
    regret.plot(run.checks.day, run.checks.regret, ".-", color=BLUE, label="discounted regret")
    if run.regret_bound is not None:
        regret.plot(run.checks.day, run.checks.regret_bound, "--", color=RED, label="its bound")
    regret.set(xlabel="day", ylabel=f"{unit}s per day")
    regret.set_yscale("symlog", linthresh=max(abs(run.regret or 0.0), 1e-12))
    for axes in (cost, regret):
        axes.legend(frameon=False, markerscale=3)
    return figure


def flows_and_gap_figure(run: Run) -> Figure:
    """The flows above the gap, narrow enough to stand beside another run's."""
    figure = new_figure(4.6, 4.4)
    flows, gap = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    _draw_flows(flows, run)
    _draw_gap(gap, run)
    flows.set_xlabel("")
    return figure


def _draw_flows(axes: Axes, run: Run) -> None:
    network, columns = run.game.network, np.arange(len(run.links))
    if len(columns) > len(_LINK_COLOURS) and len(run.flows):
        columns = np.argsort(-run.flows.std(axis=0), kind="stable")
    for column, colour in zip(columns, _LINK_COLOURS, strict=False):
        label = literal(network.describe_link(run.links[column]))[:48]
        _draw_days(axes, run.kept_days, run.flows[:, column], color=colour, label=label)
    axes.set(
        xlabel="day",
        ylabel="flow (trips)",
        ylim=(0, 1.45 * run.flows[:, columns[:3]].max(initial=1e-9)),
    )
    axes.legend(frameon=False, fontsize="small", loc="upper left", markerscale=3, labelspacing=0.2)


def _draw_gap(axes: Axes, run: Run) -> None:
    gap = np.maximum(run.checks.relative_gap, _SMALLEST_SHOWN)
    axes.semilogy(run.checks.day, gap, ".", color=RED, markersize=4)
    axes.set(xlabel="day", ylabel="relative gap", ylim=(min(gap.min() / 3, 1e-9), 1))


def _draw_days(axes: Axes, days: np.ndarray, values: np.ndarray, **style: Any) -> None:
    # Lines through hundreds of alternating days would be a solid block.
    few = len(days) <= 100
    axes.plot(
        days, values, ".-" if few else ".", markersize=3 if few else 1.8, linewidth=0.7, **style
    )
