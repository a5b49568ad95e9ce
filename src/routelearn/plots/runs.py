"""Runs over the days."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from routelearn.game.labels import link_label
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
    new_figure,
    panels,
)
from routelearn.plots.whatif import disruption_figure
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.run import Run

_LINK_COLOURS = (BLUE, ORANGE, GREEN)
# Below this a gap is rounding, and a logarithmic axis has no place for 0.
_SMALLEST_SHOWN = 1e-16
# More days than this, and single days can no longer be told apart on a phone.
_SHOWN_DAYS = 30
# Mild chaos passes for a cycle in fewer days than this.
_CHAOTIC_DAYS = 300
# The axis spans at least this part of the flow, or rounding at rest would look like chaos.
_LEAST_RANGE = 1e-6


def run_figure(run: Run, ax: GivenAxes = None) -> Figure:
    """The liveliest links' flows over 30 days; and the gap, the total cost and the regret.

    Parameters
    ----------
    run
        From `simulate`. For a run with events this is the `disruption_figure`.
    ax
        One Matplotlib Axes for the flows, or four for all. By default a new figure.

    Returns
    -------
    Figure
    """
    if run.disruption:
        return disruption_figure(run, ax)
    figure, row = panels(ax, (9, 7), 2, 2)
    if ax is None:
        figure.suptitle(f"{literal(run.game.name)} at rate {run.rate:.4g}: {run.verdict()}")
    for axes, draw in zip(row, (_draw_flows, _draw_gap, _draw_cost, _draw_regret), strict=False):
        draw(axes, run)
    return figure


def flows_and_gap_figure(run: Run) -> Figure:
    """The flows above the gap, narrow enough to stand beside another run's."""
    figure = new_figure(4.2, 4.9)
    # Fixed margins line the runs up, and take half the time of a fitted layout.
    figure.set_layout_engine(None)
    margins = {"left": 0.25, "right": 0.96, "top": 0.95, "bottom": 0.1, "hspace": 0.85}
    flows, gap = figure.subplots(2, height_ratios=(2, 1), gridspec_kw=margins)
    _draw_flows(flows, run, with_first=True)
    _draw_gap(gap, run)
    return figure


def shown_days(run: Run) -> slice:
    """The last kept days; or the first, if those show how the run came to rest."""
    if run.outcome == Outcome.CHAOTIC:
        return slice(-_CHAOTIC_DAYS, None)
    approach = run.outcome.settles and len(run.flows) == run.days
    return slice(_SHOWN_DAYS) if approach else slice(-_SHOWN_DAYS, None)


def _draw_flows(axes: Axes, run: Run, with_first: bool = False) -> None:
    axes.set(xlabel="day", ylabel="trips above or below\nthe link's mean")
    if not run.flows.size:
        return
    rows = shown_days(run)
    flows, days = run.flows[rows], run.kept_days[rows]
    mean, columns = run.flows[len(run.flows) // 2 :].mean(axis=0), np.arange(len(run.links))
    if len(columns) > len(_LINK_COLOURS):
        size = np.where(with_first & (columns == 0), np.inf, flows.std(axis=0))
        columns = np.argsort(-size, kind="stable")[: len(_LINK_COLOURS)]
    # Links in a row have the same flow, so each is drawn thinner than the one below it.
    for column, colour, width in zip(columns, _LINK_COLOURS, (2.0, 1.2, 0.6), strict=False):
        name = link_label(run.game.network, run.links[column])
        name = name if len(name) <= 36 else f"{name[:18]}…{name[-17:]}"
        label = f"{literal(name)}, mean {plain(mean[column], 3)}"
        _draw_days(axes, days, flows[:, column] - mean[column], width, color=colour, label=label)
    least, (low, high) = _LEAST_RANGE * (mean[columns].max() or 1.0), axes.get_ylim()
    if np.abs(flows - mean)[:, columns].max() < least:
        low, high = -least, least
    axes.set_ylim(low, high)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_below(axes, ncols=1, labelspacing=0.2)


def _draw_gap(axes: Axes, run: Run) -> None:
    gap = np.maximum(run.checks.relative_gap, _SMALLEST_SHOWN)
    axes.semilogy(run.checks.day, gap, ".", color=RED, markersize=4)
    axes.set(xlabel="day", ylabel="relative gap", ylim=(min(gap.min() / 3, 1e-9), 1))
    axes.yaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())


def _draw_cost(axes: Axes, run: Run) -> None:
    history = run.history
    _draw_days(axes, history.day, history.total_cost, color=BLUE, label="total travel cost")
    if not np.isnan(history.potential).all():
        _draw_days(axes, history.day, history.potential, color=GREY, label="potential")
    axes.set(xlabel="day", ylabel=f"trip-{literal(run.game.cost_unit)}s")
    legend_below(axes, markerscale=3)


def _draw_regret(axes: Axes, run: Run) -> None:
    axes.plot(run.checks.day, run.checks.regret, ".-", color=BLUE, label="discounted regret")
    if run.regret_bound is not None:
        axes.plot(run.checks.day, run.checks.regret_bound, "--", color=RED, label="its bound")
    axes.set(xlabel="day", ylabel=f"{literal(run.game.cost_unit)}s per day")
    axes.set_yscale("symlog", linthresh=max(abs(run.regret or 0.0), 1e-12))
    legend_below(axes)


def _draw_days(
    axes: Axes, days: np.ndarray, values: np.ndarray, width: float = 1.0, **style: Any
) -> None:
    # Lines through hundreds of alternating days would be a solid block.
    few = len(days) <= 100
    axes.plot(
        days,
        values,
        ".-" if few else ".",
        markersize=width * (4 if few else 1.8),
        linewidth=0.8 * width,
        **style,
    )
