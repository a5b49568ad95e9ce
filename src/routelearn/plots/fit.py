"""A fit beside its counts."""

import numpy as np
from matplotlib.figure import Figure

from routelearn.estimation.result import Fit
from routelearn.plots.style import BLUE, RED, GivenAxes, literal, panels

_SHOWN_LINKS = 3


def fit_figure(fit: Fit, *, ax: GivenAxes = None) -> Figure:
    """The counts and the fitted flows on the links that vary most, and all against each other.

    Parameters
    ----------
    fit
        From `routelearn.fit`.
    ax
        Axes to draw on: one for the link that varies most, or one for each panel. There is a panel
        for each of up to three links, and a last one for all counts.

    Returns
    -------
    matplotlib.figure.Figure
    """
    variation = np.nanstd(fit.counts, axis=0) / np.sqrt(np.nanmean(fit.counts, axis=0) + 1e-9)
    columns = np.argsort(-variation, kind="stable")[:_SHOWN_LINKS]
    count = len(columns) + 1
    figure, axes = panels(ax, (10, 6), *((2, 2) if count == 4 else (count, 1)))
    for panel, column in zip(axes, columns, strict=False):
        panel.plot(fit.days, fit.fitted[:, column], color=BLUE, linewidth=1, label="fit")
        panel.plot(fit.days, fit.counts[:, column], ".", color=RED, markersize=4, label="counts")
        name = literal(fit.game.network.describe_link(fit.links[column]))[:50]
        panel.set_title(name, fontsize="small", loc="left")
        panel.set(xlabel="day", ylabel="trips")
    axes[0].legend(
        fontsize="small", ncols=2, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97)
    )
    for panel in axes[len(columns) :]:
        panel.plot(fit.fitted.ravel(), fit.counts.ravel(), ".", color=BLUE, markersize=2, alpha=0.5)
        panel.axline((float(np.nanmean(fit.counts)),) * 2, slope=1, color=RED, linewidth=0.8)
        panel.set(xlabel="fitted flow (trips)", ylabel="count (trips)")
    if ax is None:
        found = f"rate {fit.rate:.4g}" if fit.rate else "rate not identified"
        figure.suptitle(f"{literal(fit.game.name)}: {found}")
    return figure
