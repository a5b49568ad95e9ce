"""The page about the days of an assignment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from routelearn.plots.pages import embedded, write_page
from routelearn.plots.style import BLUE, GREEN, RED, new_figure
from routelearn.sumo.day import Figures


def write_days(path: Path, name: str, lines: list[str], days: Sequence[Figures], best: int) -> None:
    """Write these `lines`, and the figures of the `days`, of which the `best` gave the routes."""
    figure, (gaps, trips, *_) = new_figure(7, 4.5), np.transpose(days)
    above, below = figure.subplots(2, sharex=True)
    for axes, values, colour in ((above, 100 * gaps, RED), (below, trips, BLUE)):
        axes.plot(values, ".-", color=colour)
        axes.axvline(best, color=GREEN, linestyle="--")
    above.set(ylabel="gap (%)", ylim=(0, None))
    below.set(xlabel="day", ylabel="mean trip (s)")
    below.locator_params("x", integer=True)
    write_page(
        "sumo.html", path, name=name, lines=lines, days=days, best=best, picture=embedded(figure)
    )
