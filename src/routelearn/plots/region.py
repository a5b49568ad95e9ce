"""The region of smoothing and habit in which `Logit` travellers settle."""

import numpy as np
from matplotlib.figure import Figure

from routelearn.dynamics.rules.logit import Logit
from routelearn.linear.logit_region import LogitRegion
from routelearn.plots.style import GREEN, RED, GivenAxes, legend_below, literal, panels


def region_figure(region: LogitRegion, rule: Logit | None = None, ax: GivenAxes = None) -> Figure:
    """Where the logit equilibrium attracts, over smoothing and habit.

    Parameters
    ----------
    region
        From `logit_region`.
    rule
        Travellers to mark in it.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    figure, (axes,) = panels(ax, (5.6, 5.2))
    # Points even in the smoothing alone would miss the steep part of the boundary.
    even = np.linspace(0, 1, 201)
    smoothing = np.union1d(even, np.minimum(region.critical_smoothing(even), 1))
    habit = region.critical_habit(smoothing)
    edge = np.maximum(habit, 0)
    axes.fill_between(smoothing, edge, 1, color=GREEN, alpha=0.25, linewidth=0, label="settles")
    if edge.any():
        axes.fill_between(smoothing, 0, edge, color=RED, alpha=0.25, linewidth=0, label="flips")
        axes.plot(smoothing, habit, color=RED, label="threshold")
    if rule is not None:
        axes.plot(rule.smoothing, rule.habit, "ko", clip_on=False, label="these travellers")
    game = region.game
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="smoothing (the weight of the latest day)")
    axes.set_ylabel("habit (the part who keep yesterday's route)")
    axes.set_title(literal(f"{game.name}: logit choice, θ = {region.theta:g} per {game.cost_unit}"))
    legend_below(axes)
    return figure
