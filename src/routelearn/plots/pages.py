"""Pages of HTML that need no other file."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from routelearn.runtime.atomic import written_whole


def write_page(template: str, path: str | Path, **values: Any) -> None:
    """Fill that `template` with these `values`. Text in them stays text."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("routelearn.plots", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template(template).render(**values)
    with written_whole(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def embedded(figure: Figure) -> str:
    """The `figure` as the source of an image."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
