"""The ``fetch`` command."""

from typing import Annotated

import typer

from routelearn.cli.shell import AsJson, show


def fetch(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="Such as SiouxFalls. Leave it out for the list."),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A copy of the collection to use instead of GitHub."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download a public network, so that every command knows it by name."""
    from routelearn.io import fetch as cache
    from routelearn.io.catalogue import CATALOGUE, TERMS

    if name is None:
        fetched = {entry.name: cache.is_fetched(entry) for entry in CATALOGUE}
        lines = [f"{key} (fetched)" if there else key for key, there in fetched.items()]
        networks = [{"name": key, "fetched": there} for key, there in fetched.items()]
        show({"networks": networks, "terms": TERMS}, "\n".join([*lines, "", TERMS]), as_json)
        return
    folder = cache.fetch(name, mirror=mirror)
    entry = next(entry for entry in CATALOGUE if entry.name == folder.name)
    fields = {
        "name": entry.name,
        "folder": folder,
        "toll_weight": entry.toll_weight,
        "distance_weight": entry.distance_weight,
        "cost_unit": entry.cost_unit,
        "terms": TERMS,
    }
    lines = [f"{entry.name} is in {folder}.", *entry.notes(), TERMS]
    show(fields, "\n".join([*lines, f"Next: routelearn analyze {entry.name}"]), as_json)
