"""The look that all figures share, and how they are saved."""

from pathlib import Path

from matplotlib.figure import Figure

from routelearn.errors import InputError
from routelearn.runtime.atomic import written_whole

BLUE = "#1f5fa8"
RED = "#c8322b"
GREEN = "#2a8a5b"
ORANGE = "#e08a1e"
GREY = "#8a9099"

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of that size in inches, independent of pyplot's global state."""
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: object) -> str:
    """A user's text, safe from being read as a formula by Matplotlib."""
    return str(text).replace("$", r"\$")


def require_figure_name(path: str | Path) -> None:
    """Refuse a name whose ending is no format of figure."""
    if Path(path).suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"{path}: a figure's name must end in {', '.join(FIGURE_SUFFIXES)}.")


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write `figure`, whole or not at all, in the format that the file's ending names."""
    require_figure_name(path)
    with written_whole(path) as scratch:
        figure.savefig(scratch, dpi=200)
