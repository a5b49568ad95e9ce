"""The look that all figures share, and how they are saved."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from routelearn.errors import InputError
from routelearn.runtime.atomic import require_ending, written_whole

BLUE = "#1f5fa8"
RED = "#c8322b"
GREEN = "#2a8a5b"
ORANGE = "#e08a1e"
GREY = "#8a9099"

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
# Publishers refuse the Type 3 fonts that Matplotlib embeds by default. Type 42 is TrueType.
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}

GivenAxes: TypeAlias = Axes | Sequence[Axes] | np.ndarray | None


class _Figure(Figure):
    """A figure that shows in Jupyter without pyplot, and embeds TrueType fonts."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context(_TRUETYPE):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of that size in inches, independent of pyplot's global state."""
    return _Figure(figsize=(width, height), layout="constrained")


def panels(
    ax: GivenAxes, size: tuple[float, float], rows: int = 1, columns: int = 1, **grid: Any
) -> tuple[Figure, list[Axes]]:
    """The figure and axes to draw on: the caller's `ax`, or else a new grid of that `size`.

    The caller may give axes for every panel, or just one for the main panel.
    """
    if ax is None:
        figure = new_figure(*size)
        return figure, list(figure.subplots(rows, columns, squeeze=False, **grid).flat)
    given, count = list(np.ravel(np.asarray(ax, dtype=object))), rows * columns
    if len(given) not in (1, count) or not all(isinstance(one, Axes) for one in given):
        raise InputError("ax must be one Matplotlib Axes" + f", or {count}" * (count > 1) + ".")
    return given[0].figure.figure, given  # the second step leaves a subfigure


def legend_below(ax: Axes, **options: Any) -> None:
    """Put a legend under the label of the x axis, where it covers no data."""
    look = {"ncols": 4, "frameon": False, "fontsize": 9, "columnspacing": 1.2, "borderaxespad": 4}
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), **look | options)


def literal(text: object) -> str:
    """A user's text, safe from being read as a formula by Matplotlib."""
    return str(text).replace("$", r"\$")


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write `figure`, whole or not at all. A PDF embeds TrueType fonts.

    Parameters
    ----------
    figure
        Any Matplotlib figure.
    path
        Its ending names the format: ``.png``, ``.svg`` or ``.pdf``.
    """
    require_ending(path, *FIGURE_SUFFIXES)
    with written_whole(path) as scratch, rc_context(_TRUETYPE):
        figure.savefig(scratch, dpi=200)
