"""`load`: from whatever the user has to a routing game."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError, require_positive
from routelearn.game.examples import EXAMPLES, example
from routelearn.game.game import RoutingGame
from routelearn.io.assembly import assemble
from routelearn.io.catalogue import public_network
from routelearn.io.demand_table import read_demand_mapping, read_demand_table
from routelearn.io.fetch import cache_folder, is_fetched
from routelearn.io.folders import beside, demand_beside, network_file_in
from routelearn.io.graphs import is_graph, read_graph, read_graphml
from routelearn.io.ids import KnownIds
from routelearn.io.link_table import read_link_table
from routelearn.io.parts import Roads, Trips
from routelearn.io.text import quoted
from routelearn.io.tntp import is_tntp, read_net
from routelearn.io.tntp_trips import read_trips
from routelearn.io.units import Units, unit_named


def load(
    network: Any,
    *,
    demand: Any = None,
    demand_scale: float = 1.0,
    toll_weight: float | None = None,
    distance_weight: float | None = None,
    drop_unreachable: bool = False,
    through_zones: bool | None = None,
    nodes: Any = None,
    length_unit: str | None = None,
    speed_unit: str | None = None,
    time_unit: str | None = None,
    matrix: str | None = None,
    lookup: str | None = None,
) -> RoutingGame:
    """Read a network and its demand. The game's `summary` says what had to be assumed.

    Parameters
    ----------
    network
        A TNTP net file, a CSV file of links (plain or GMNS), a GraphML file, or a folder that
        holds one; a DataFrame of links; a NetworkX or OSMnx graph; or the name of a fetched
        network or of a built-in example.
    demand
        A TNTP trips file, an OMX file, a CSV file or DataFrame (a row per pair, or a matrix), or
        ``{(origin, destination): trips}``. By default, the file beside the network.
    demand_scale
        Multiplies all trips.
    toll_weight, distance_weight
        A link costs ``time + toll_weight * toll + distance_weight * length``. By default the
        weights are those that the file states or that were published with it.
    drop_unreachable
        Leave out the pairs that no route connects, instead of refusing them.
    through_zones
        Whether routes may pass through zones. By default the files decide.
    nodes
        A CSV file or DataFrame of nodes for a table of links. By default, the file beside it.
    length_unit, speed_unit, time_unit
        The units of the network's columns, such as "foot", "mph" and "minute". They override
        what the files state. Costs are in `time_unit`.
    matrix, lookup
        The matrix and the zone lookup to use, where an OMX file has several.

    Raises
    ------
    InputError
        With the file and line, the cause and the remedy.

    Examples
    --------
    >>> load("braess", demand_scale=0.5)
    <RoutingGame braess: 4 nodes, 5 links, 1 pairs, 2,000 trips>
    """
    require_positive("The demand scale", demand_scale)
    units = Units(
        unit_named("time", time_unit, "--time-unit"),
        unit_named("length", length_unit, "--length-unit"),
        unit_named("speed", speed_unit, "--speed-unit"),
    )
    if isinstance(network, str | os.PathLike):
        network = _located(os.fspath(network))
    if isinstance(network, RoutingGame):
        if demand is None and through_zones is None and not (toll_weight or distance_weight):
            return network.with_demand_scale(demand_scale)
        roads = _roads_of_game(network)
        if demand is None:
            demand = dict(zip(network.pair_ids(), network.demand.volume, strict=True))
    else:
        roads = _read_roads(network, nodes, units)
    if demand is None:
        if not isinstance(network, Path):
            raise InputError("A DataFrame or a graph holds no trips. Give them with demand=.")
        demand = demand_beside(network)
    trips = _read_demand(demand, roads, matrix, lookup)
    files = [
        Path(source) for source in (network, demand, nodes) if isinstance(source, str | os.PathLike)
    ]
    files += beside(network, r"(nodes?|config)\.\w+") if isinstance(network, Path) else []
    return assemble(
        replace(roads, network=roads.network.with_sources(files)),
        trips,
        toll_weight=toll_weight,
        distance_weight=distance_weight,
        through_zones=through_zones,
        drop_unreachable=drop_unreachable,
    ).with_demand_scale(demand_scale)


def _located(name: str) -> Path | RoutingGame:
    """The network's file, or the example. A folder without a network hides no name."""
    path = Path(name)
    # os.path answers False for a name that is too long or unreadable, where Path raises.
    is_folder = os.path.isdir(name)  # noqa: PTH112
    if is_folder and (file := network_file_in(path)):
        return file
    if not is_folder and os.path.exists(name):  # noqa: PTH110
        return path
    if game := example(name):
        return game
    if entry := public_network(name):
        if is_fetched(entry) and (file := network_file_in(cache_folder(entry))):
            return file
        raise InputError(
            f"{entry.name} is not on this computer yet. Get it with: routelearn fetch {entry.name}"
        )
    if is_folder:
        raise InputError(
            f"{name} holds no network: no *_net.tntp, link.csv or links.csv. Give the network's "
            "file instead of the folder."
        )
    raise InputError(
        f"{name or quoted(name)} does not exist as a file or folder, and is no public network (see "
        f"routelearn fetch) or example ({', '.join(EXAMPLES)}, grid:N). Check the name."
    )


def _read_roads(network: Any, nodes: Any, units: Units) -> Roads:
    if is_graph(network):
        return read_graph(network, units)
    if isinstance(network, Path):
        if network.suffix.lower() == ".graphml":
            return read_graphml(network, units)
        if network.suffix.lower() == ".omx":
            raise InputError(f"{network} holds demand, not a network. Give it with --demand.")
        if is_tntp(network):
            return read_net(network, units.time)
    return read_link_table(network, nodes, units)


def _roads_of_game(game: RoutingGame) -> Roads:
    return Roads(
        name=game.name,
        network=game.network,
        costs=game.travel_costs,
        cost_unit=game.cost_unit,
        place=lambda link: f"{game.name}: {game.network.describe_link(link)}",
        length=np.full(game.network.links, np.nan),
        toll=game.tolls,
        toll_weight=1.0,
    )


def _read_demand(demand: Any, roads: Roads, matrix: str | None, lookup: str | None) -> Trips:
    path = Path(demand) if isinstance(demand, str | os.PathLike) else None
    if path and path.suffix.lower() in (".omx", ".h5", ".hdf5"):
        from routelearn.io.omx import read_omx  # h5py takes a while to import

        return read_omx(path, matrix, lookup)
    if matrix is not None or lookup is not None:
        raise InputError("--matrix and --lookup choose within an OMX file. Give one with --demand.")
    if path and is_tntp(path):
        return read_trips(path)
    if isinstance(demand, Mapping):
        return read_demand_mapping(demand)
    return read_demand_table(path or demand, KnownIds(roads.zones or roads.network.node_ids))
