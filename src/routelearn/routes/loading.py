"""The loader for either kind of route set."""

from typing import Any

from routelearn.choice.simplex import SHANNON, SimplexForm
from routelearn.routes.bushes.loader import DialLoader
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.loader import ListedLoader


def loader_for(
    routes: Any, form: SimplexForm | None = None, width: int = 1, keep: bool = True
) -> Any:
    """A `Loader` for `width` runs, by default of logit choice. It may `keep` its latest loading."""
    if isinstance(routes, Bushes):
        return DialLoader(routes, keep)
    return ListedLoader(routes, form or SHANNON, width)
