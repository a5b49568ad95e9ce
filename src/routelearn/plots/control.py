"""The comparison of toll schemes."""

import numpy as np
from matplotlib.figure import Figure

from routelearn.plots.style import BLUE, GREEN, ORANGE, RED, literal, new_figure
from routelearn.tolls.compare import TollComparison


def tolls_figure(comparison: TollComparison) -> Figure:
    """Each scheme's excess travel cost, critical rate and revenue."""
    unit, schemes = literal(comparison.game.cost_unit), comparison.schemes.values()
    figure = new_figure(10, 3.4)
    panels = {
        "travel cost above the optimum (%)": [
            100 * max(s.price_of_anarchy - 1, 0) for s in schemes
        ],
        f"critical rate (per {unit})": [s.critical_rate or np.nan for s in schemes],
        f"revenue ({unit}s a day)": [s.revenue for s in schemes],
    }
    row = figure.subplots(1, 3, sharey=True)
    for axes, (label, values), colour in zip(
        row, panels.items(), (ORANGE, BLUE, GREEN), strict=True
    ):
        bars = axes.barh(list(comparison.schemes), np.nan_to_num(values), color=colour)
        axes.bar_label(
            bars, ["none" if np.isnan(v) else f"{round(v, 9):.3g}" for v in values], padding=3
        )
        axes.set_xlabel(label)
        axes.margins(x=0.4)
    if comparison.rate:
        row[1].axvline(comparison.rate, color=RED, linestyle="--", label="the rate tuned for")
        row[1].legend(frameon=False, fontsize="small", loc="upper right")
    row[0].invert_yaxis()
    figure.suptitle(literal(comparison.game.name))
    return figure
