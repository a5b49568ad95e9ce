"""The comparison of toll schemes, and a fit beside its data."""

import numpy as np
from matplotlib.figure import Figure

from routelearn.estimation.fit import Fit
from routelearn.plots.style import BLUE, GREEN, ORANGE, RED, literal, new_figure
from routelearn.tolls.compare import TollComparison

_SHOWN_LINKS = 4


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


def fit_figure(fit: Fit) -> Figure:
    """The counts and the fitted flows on the links that vary most, and all against each other."""
    figure = new_figure(10, 5.5)
    left, right = np.ravel(figure.subfigures(1, 2, width_ratios=(2, 1), squeeze=False))
    variation = np.nanstd(fit.counts, axis=0) / np.sqrt(np.nanmean(fit.counts, axis=0) + 1e-9)
    columns = np.argsort(-variation, kind="stable")[:_SHOWN_LINKS]
    stack = left.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
    for axes, column in zip(stack, columns, strict=True):
        axes.plot(fit.days, fit.fitted[:, column], color=BLUE, linewidth=1, label="fit")
        axes.plot(fit.days, fit.counts[:, column], ".", color=RED, markersize=4, label="counts")
        name = literal(fit.game.network.describe_link(fit.links[column]))[:60]
        axes.set_title(name, fontsize="small", loc="left")
        axes.set_ylabel("trips")
    stack[0].legend(
        fontsize="small", ncols=2, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.95)
    )
    stack[-1].set_xlabel("day")
    scatter = right.subplots()
    scatter.plot(fit.fitted.ravel(), fit.counts.ravel(), ".", color=BLUE, markersize=2, alpha=0.5)
    scatter.axline((0, 0), slope=1, color=RED, linewidth=0.8)
    scatter.set(xlabel="fitted flow (trips)", ylabel="count (trips)")
    found = f"rate {fit.rate:.4g}" if fit.rate else "rate not identified"
    figure.suptitle(f"{literal(fit.game.name)}: {found}")
    return figure
