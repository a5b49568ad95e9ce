"""`load`: from whatever the user has to a routing game."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError, require_positive
from routelearn.game.coupling import CostFunction
from routelearn.game.examples import EXAMPLES, example
from routelearn.game.game import RoutingGame
from routelearn.io.assembly import assemble
from routelearn.io.catalogue import public_network
from routelearn.io.changes import read_changes
from routelearn.io.classes import read_classes
from routelearn.io.demand.pairs import PAIRS
from routelearn.io.demand.read import read_demand
from routelearn.io.fetch import cache_folder, is_fetched
from routelearn.io.files.folders import demand_beside, network_file_in
from routelearn.io.files.kinds import OMX_SUFFIXES, is_sumo, split_part
from routelearn.io.files.reading import ColumnNames, Reading, reading
from routelearn.io.junctions import read_interactions, read_turns
from routelearn.io.networks.delays import function_named
from routelearn.io.networks.graphs import is_graph, read_graph, read_graphml
from routelearn.io.networks.link_table import read_link_table
from routelearn.io.networks.sumo import read_sumo_net
from routelearn.io.networks.tntp import read_net
from routelearn.io.networks.uses import ClassNames
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.tables.read import NoRows, part_named
from routelearn.io.tables.tntp import is_tntp
from routelearn.io.tables.units import unit_named
from routelearn.io.taplite import modes_beside
from routelearn.io.wording import quoted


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
    columns: ColumnNames | None = None,
    capacity_per: str | None = None,
    delay: str | None = None,
    classes: Any = None,
    encoding: str | None = None,
    turns: Any = None,
    interactions: Any = None,
    changes: Any = None,
) -> RoutingGame:
    """Read a network and its demand. The game's `summary` says what had to be assumed.

    Parameters
    ----------
    network
        A TNTP net file, a table of links (plain, GMNS or OSMnx's) as text or in a workbook, a
        GeoPackage or a shapefile, an AequilibraE project, a SUMO network, a GraphML file, or a
        folder that holds one; a DataFrame of links; a NetworkX or OSMnx graph; a game; or the
        name of a fetched network or of a built-in example.
    demand
        A TNTP, OMX or SUMO file, a table (a row per pair, or a matrix) in a file or a DataFrame,
        or ``{(origin, destination): trips}``. By default, the one beside the network.
    demand_scale
        Multiplies all trips.
    toll_weight, distance_weight
        A link costs ``time + toll_weight * toll + distance_weight * length``. By default the
        weights are those that the file states or that were published with it. Of a game,
        `toll_weight` multiplies the tolls.
    drop_unreachable
        Leave out the pairs that no route connects, instead of refusing them.
    through_zones
        Whether routes may pass through zones. By default the files decide.
    nodes
        A table of nodes, a TNTP node file or GeoJSON points. By default, those beside the network.
    length_unit, speed_unit, time_unit
        The units of the network's columns, such as "foot", "mph" and "minute". They override
        what the files state. Costs are in `time_unit`.
    matrix, lookup
        The matrix and the zone lookup to use, where an OMX file has several.
    columns
        ``{ours: theirs}``, such as ``{"capacity": "CAP_AM"}``, for every table that is read.
        With None for theirs, no column gets that role.
    capacity_per
        "link" or "lane": what the column of capacities is given for. By default the table's
        dialect decides.
    delay
        "bpr", "conical" or "akcelik": the delay function of the links whose table names none.
    classes
        A list of `UserClass`, or a table of them in a file or a DataFrame.
    encoding
        That of the text files, if it is not UTF-8.
    turns
        A table of ``from_link,to_link,penalty``, or GMNS's movements, in a file or a DataFrame. By
        default, the movements beside a GMNS network. With False, all turns are free.
    interactions
        A table of ``link_id,other_link_id,weight``: a link's delay is taken at its own flow plus
        the weighted flows of the others.
    changes
        A table of changes without days, as `read_changes` takes it, to edit the network by.

    Returns
    -------
    RoutingGame
        The game. Its ``network.sources`` are all the files that were read.

    Raises
    ------
    InputError
        With the file and line, the cause and the remedy. Also for an option that has no effect
        on this kind of source.

    Examples
    --------
    >>> load("braess", demand_scale=0.5)
    <RoutingGame braess: 4 nodes, 5 links, 1 pairs, 2,000 trips>
    """
    if changes is not None:
        others = {name: value for name, value in locals().items() if name != "changes"}
        with reading(columns, encoding):
            game = load(**others)
            return game.with_changes(read_changes(game, changes), drop_unreachable)
    require_positive("The demand scale", demand_scale)
    if capacity_per not in (None, "link", "lane"):
        raise InputError(f"--capacity-per is {quoted(capacity_per)}; give link or lane.")
    chosen = Chosen(
        time_unit=unit_named("time", time_unit, "--time-unit"),
        length_unit=unit_named("length", length_unit, "--length-unit"),
        speed_unit=unit_named("speed", speed_unit, "--speed-unit"),
        capacity_per=capacity_per,
        delay=None if delay is None else function_named(delay, "--delay"),
        nodes=nodes,
        matrix=matrix,
        lookup=lookup,
    )
    if isinstance(network, str | os.PathLike):
        network = _located(os.fspath(network))
    own_demand = None
    with reading(columns, encoding) as files:
        listed, notes = ([], []) if classes is None else read_classes(classes, files)
        are_modes = classes is None and demand is None and isinstance(network, Path)
        if are_modes and (listed := modes_beside(split_part(network)[0], files)):
            notes.append("The classes and their demand are from the table of mode types.")
        if isinstance(network, RoutingGame):
            if distance_weight is not None:
                raise InputError(
                    f"--distance-weight has no effect on {network.name}: a game has no lengths, "
                    "only costs. Leave it out, or give it with the network's file."
                )
            edits = demand, through_zones, toll_weight, classes, turns, interactions
            if all(option is None for option in edits):
                chosen.require_taken(network.name)
                return _scaled(network, demand_scale)
            roads = _roads_of_game(network)
            if demand is None:
                own_demand = network.demand
                demand = dict(zip(network.pair_ids(), own_demand.volume, strict=True))
        else:
            roads = _read_roads(
                network, files, chosen, tuple(own.name for own in listed) or (None,)
            )
        tolls: list[Any] = [*roads.tolls_of.values(), roads.toll]
        if are_modes and (toll_weight is not None or not any(map(np.any, tolls))):
            listed = [replace(own, toll_weight=None) for own in listed]
        roads = _with_junctions(roads, turns, interactions, files)
        sources = [user_class.demand for user_class in listed] or [None]
        if any(source is None for source in sources):
            if demand is None:
                demand = _demand_with(network)
                notes.append(f"Demand is from {Path(demand).name}.")
            usual = read_demand(demand, roads, files, chosen)
        elif demand is not None and own_demand is None:
            raise InputError("--demand has no effect: every class has its own. Leave it out.")
        trips = [
            usual if source is None else read_demand(source, roads, files, chosen)
            for source in sources
        ]
        chosen.require_taken(roads.name)
    game = assemble(
        replace(
            roads, network=roads.network.with_sources(files.files), notes=[*roads.notes, *notes]
        ),
        trips,
        listed,
        toll_weight=toll_weight,
        distance_weight=distance_weight,
        through_zones=through_zones,
        drop_unreachable=drop_unreachable,
    )
    if own_demand is not None:
        # The trips that load no link are not among the pairs that were passed on.
        factor = (
            sum(
                user_class.share * user_class.pce
                for user_class in listed
                if user_class.demand is None
            )
            if listed
            else 1
        )
        within = factor * own_demand.within_zones + game.demand.within_zones
        lost = factor * own_demand.unreachable + game.demand.unreachable
        kept = replace(game.demand, within_zones=within, unreachable=lost)
        game = replace(game, demand=kept)
    return _scaled(game, demand_scale)


def _with_junctions(roads: Roads, turns: Any, interactions: Any, files: Reading) -> Roads:
    if turns is False:
        roads = replace(roads, turns=None)
    elif turns is not None or roads.movements:
        try:
            found, notes = read_turns(roads.movements if turns is None else turns, roads, files)
            roads = replace(roads, turns=found, notes=[*roads.notes, *notes])
        except InputError as error:
            if turns is not None:
                raise
            if not isinstance(error, NoRows):
                raise InputError(f"{error} With --no-turns, this table is not read.") from None
    if interactions is None:
        return roads
    if isinstance(roads.costs.coupling, CostFunction):
        raise InputError(f"{roads.name} has a cost function; put the interactions into that.")
    coupling, notes = read_interactions(interactions, roads.network, files)
    costs = replace(roads.costs, coupling=None)
    return replace(roads, costs=costs, interactions=coupling, notes=[*roads.notes, *notes])


def _scaled(game: RoutingGame, factor: float) -> RoutingGame:
    """As if the file had held these trips, so it is no scenario of the file's."""
    return game if factor == 1 else replace(game, demand=game.demand.scaled(factor))


def _located(name: str) -> Path | RoutingGame:
    """The network's file, or the example. A folder without a network hides no name."""
    path = Path(name)
    # os.path answers False for a name that is too long or unreadable, where Path raises.
    is_folder = os.path.isdir(name)  # noqa: PTH112
    if is_folder and (file := network_file_in(path)):
        return file
    if name and not is_folder and os.path.exists(split_part(name)[0]):  # noqa: PTH110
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


def _read_roads(network: Any, files: Reading, chosen: Chosen, classes: ClassNames) -> Roads:
    if is_graph(network):
        return read_graph(network, files, chosen, classes)
    if isinstance(network, Path):
        path = split_part(network)[0]
        if path.suffix.lower() == ".graphml":
            return read_graphml(path, files, chosen, classes)
        if path.suffix.lower() in OMX_SUFFIXES:
            raise InputError(f"{network} holds demand, not a network. Give it with --demand.")
        if is_sumo(path, ".net"):
            return read_sumo_net(path, files, chosen)
        if is_tntp(path, files):
            return read_net(path, files, chosen)
    return read_link_table(network, files, chosen, classes)


def _demand_with(network: Any) -> str | Path:
    """The sheet or layer of demand in the network's file, or else the file beside the network."""
    if not isinstance(network, Path):
        raise InputError("A DataFrame or a graph holds no trips. Give them with demand=.")
    path = split_part(network)[0]
    return part_named(path, PAIRS.sheet) or demand_beside(path)


def _roads_of_game(game: RoutingGame) -> Roads:
    if game.classes:
        raise InputError(
            f"{game.name} has user classes already, so only demand_scale can change it. Give the "
            "other options with the network's file."
        )
    return Roads(
        name=game.name,
        network=game.network,
        costs=game.travel_costs,
        cost_unit=game.cost_unit,
        place=lambda link: f"{game.name}: {game.network.describe_link(link)}",
        length=np.full(game.network.links, np.nan),
        toll=game.tolls if game.tolls.any() else None,
        toll_weight=1.0,
        turns=game.network.turns,
    )
