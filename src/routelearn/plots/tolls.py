"""The comparison of toll schemes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from routelearn.plots.style import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    GivenAxes,
    legend_below,
    literal,
    panels,
)
from routelearn.tolls.compare import TollComparison


def tolls_figure(comparison: TollComparison, ax: GivenAxes = None) -> Figure:
    """Each scheme's excess travel cost, critical rate and revenue.

    Parameters
    ----------
    comparison
        From `compare_tolls`.
    ax
        One Matplotlib Axes for the cost, or three for all. By default a new figure.

    Returns
    -------
    Figure
    """
    unit, schemes = literal(comparison.game.cost_unit), comparison.schemes.values()
    figure, row = panels(ax, (10, 3.6), columns=3, sharey=True)
    figures: dict[str, Any] = {
        "travel cost above the optimum (%)": [
            100 * max(s.price_of_anarchy - 1, 0) for s in schemes
        ],
        f"critical rate (per {unit})": np.array([s.critical_rate for s in schemes], float),
        f"revenue ({unit}s a day)": [s.revenue for s in schemes],
    }
    for axes, (label, values), colour in zip(
        row, figures.items(), (ORANGE, BLUE, GREEN), strict=False
    ):
        bars = axes.barh(list(comparison.schemes), np.nan_to_num(values), color=colour)
        axes.bar_label(
            bars, ["none" if np.isnan(v) else f"{round(v, 9):.3g}" for v in values], padding=3
        )
        axes.set_xlabel(label)
        axes.margins(x=0.4)
        axes.yaxis.set_inverted(True)
    if comparison.rate and len(row) > 1:
        row[1].axvline(comparison.rate, color=RED, linestyle="--", label="the rate tuned for")
        legend_below(row[1])
    if ax is None:
        figure.suptitle(literal(comparison.game.name))
    return figure
