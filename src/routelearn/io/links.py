"""Results per link, as CSV, GeoPackage, GeoJSON or a TNTP flow file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError, require_extra
from routelearn.game.game import RoutingGame
from routelearn.game.network import Network
from routelearn.io.flows import flow_file
from routelearn.io.geopackage import in_degrees, write_geopackage
from routelearn.io.networks.geojson import link_collection
from routelearn.io.parts import LONGITUDE_LATITUDE
from routelearn.io.tables.ids import as_spreadsheet_text
from routelearn.io.tables.writing import write_csv
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Floats
from routelearn.runtime.atomic import require_writable, written_whole


def require_not_an_input(game: RoutingGame, path: str | Path) -> None:
    """Refuse to write over a file that `game` was read from."""
    if Path(path).resolve() in game.network.sources:
        raise InputError(
            f"{path} is one of the files that {game.name} was read from. Choose another name."
        )


def require_own_files(game: RoutingGame, *paths: Path | None) -> None:
    """Refuse outputs that would overwrite an input of `game`, or each other."""
    files = [path.resolve() for path in paths if path]
    for file in files:
        require_not_an_input(game, file)
    if len(set(files)) < len(files):
        raise InputError("Two outputs have the same file. Give each its own name.")


def check_links_path(game: RoutingGame, path: str | Path) -> None:
    """Refuse a `path` that `write_links` could not write, before the results are worked out."""
    suffix = Path(path).suffix.lower()
    require_not_an_input(game, path)
    if suffix == ".tntp":
        if len(game.classes) > 1:
            raise InputError(f"{path}: a TNTP flow file has no user classes. Write a .csv file.")
        for node in game.network.node_ids:
            if not isinstance(node, int):
                raise InputError(
                    f"{path}: TNTP needs whole numbers as node ids, and {game.name} has "
                    f"{quoted(node)}. Write a .csv file."
                )
    check_table_path(game.network, path, game.name, ".tntp")


def check_table_path(network: Network, path: str | Path, name: str, *others: str) -> None:
    """Refuse a `path` for the links of the `network` of that `name`, or with `others` endings."""
    *suffixes, last = ".csv", ".gpkg", ".geojson", *others
    if (suffix := Path(path).suffix.lower()) not in (*suffixes, last):
        raise InputError(f"{path}: give a name that ends in {', '.join(suffixes)} or {last}.")
    if suffix == ".geojson" and network.coordinates is None:
        raise InputError(
            f"{path}: GeoJSON needs coordinates, and {name} has none. Put a node file "
            "beside the network, or write a .csv file."
        )
    if suffix == ".geojson" and not network.crs and (abs(network.places) > (180, 90)).any():
        raise InputError(
            f"{path}: GeoJSON holds degrees, but the coordinates of {name} are none, and their "
            "reference system is not known. Write a .gpkg file, and set the system in your GIS."
        )
    if suffix == ".gpkg" or (suffix == ".geojson" and _is_projected(network)):
        require_extra("pyogrio", "gis")
    require_writable(path)


def write_links(game: RoutingGame, path: str | Path, **columns: ArrayLike) -> None:
    """Write results per link, in the links' input order and at full precision.

    Parameters
    ----------
    game
        Whose links they are.
    path
        A ``.csv`` file starts with ``link_id,from_node,to_node``. A ``.geojson`` file has the
        same as properties of lines. A ``.gpkg`` file has them on the rows of the user's table, and
        holds the game too. A ``.tntp`` flow file holds `flow` and `cost` only.
    **columns
        One value per link under each name. The `cost` of a blocked link is written as infinite.
        With a `flow`, the last columns are ``capacity`` and ``volume_over_capacity``, if any link
        has a capacity.
    """
    check_links_path(game, path)
    network = game.network
    results = {name: np.asarray(values).tolist() for name, values in columns.items()}
    for name, values in results.items():
        if np.shape(values) != (network.links,):
            raise InputError(f"There are {network.links} links; give one {name} for each.")
    suffix = Path(path).suffix.lower()
    if suffix == ".tntp":
        if "flow" not in results:
            raise InputError(f"{path}: a TNTP flow file holds flows only. Write a .csv file.")
        results.setdefault("cost", game.costs(np.array(results["flow"], float)).tolist())
    if "cost" in results:
        results["cost"] = np.where(network.blocked, np.inf, results["cost"]).tolist()
    capacity = game.travel_costs.capacity
    if "flow" in results and not np.isnan(capacity).all():
        capacity = np.where(network.blocked, np.nan, capacity)
        results.setdefault("capacity", capacity.tolist())
        results.setdefault("volume_over_capacity", (results["flow"] / capacity).tolist())
    write_link_table(network, path, results, game)


def write_link_table(
    network: Network,
    path: str | Path,
    columns: Mapping[str, ArrayLike],
    game: RoutingGame | None = None,
) -> None:
    """Write `columns` for the links of a `network`, to a `path` that has been checked."""
    if (suffix := Path(path).suffix.lower()) == ".gpkg":
        write_geopackage(network, path, columns, game)
        return
    results = {name: np.asarray(values).tolist() for name, values in columns.items()}
    tails, heads = ([network.node_ids[n] for n in end.tolist()] for end in network.graph[:2])
    ids = {"link_id": list(network.link_ids), "from_node": tails, "to_node": heads}
    if suffix == ".csv":
        cells = [map(as_spreadsheet_text, values) for values in ids.values()]
        cells += [map(_cell, values) for values in results.values()]
        write_csv(path, [*ids, *results], zip(*cells, strict=True))
        return
    with written_whole(path) as scratch:
        if suffix == ".geojson":
            text = link_collection(_link_lines(network, scratch), ids | results)
        else:
            text = flow_file(tails, heads, results["flow"], results["cost"])
        scratch.write_text(text, encoding="utf-8", newline="")


def _is_projected(network: Network) -> bool:
    return network.crs not in (None, LONGITUDE_LATITUDE)


def _link_lines(network: Network, scratch: Path) -> list[Floats]:
    """Each link's points in its own direction, as longitude and latitude."""
    points, start, crs = network.lines()
    if _is_projected(network):
        known = np.isfinite(points[:, 0])
        points[known] = in_degrees(points[known], crs, scratch)
    rows = zip(*network.all_rows()[:2], strict=True)
    return [points[start[row] : start[row + 1]][:: -1 if back else 1] for row, back in rows]


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_spreadsheet_text(value)
    return "" if value != value else value
