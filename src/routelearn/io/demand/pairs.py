"""Demand as a row per pair, or as a dictionary."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.io.parts import Trips
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.wording import counted, listed, quoted

_ORIGIN_NODE = ("o_node_id", "origin_node", "from_node_id", "from_node", "init_node", "a_node")
_DESTINATION_NODE = (
    *("d_node_id", "destination_node", "to_node_id", "to_node", "term_node", "b_node"),
)
PAIRS = Layout(
    "pairs",
    [
        Roles(
            "origin destination",
            "o_zone_id d_zone_id",
            "origin|orig|o destination|dest|d, origin_zone destination_zone|dest_zone, "
            "origin_id|o_id destination_id|dest_id|d_id, orig_taz|o_taz dest_taz|d_taz, "
            "o_zone d_zone, from_zone_id|from_zone to_zone_id|to_zone, from to, "
            "source|src target|destination|dest|dst, "
            f"{'|'.join(_ORIGIN_NODE)} {'|'.join(_DESTINATION_NODE)}",
            "start end",
        ),
        Roles("trips", "trips|volume|demand|flow|od_number", "total|value|count"),
        Roles("period", "period|time_period|demand_period|time_of_day|tod|hour"),
    ],
    needs=["origin destination"],
    sheet="(demand|trips?|od)([-_ ]?matrix)?|matrix",
)


def read_pairs(table: Table) -> Trips:
    """The trips in a table of `PAIRS`."""
    origins, destinations = table.ids("origin"), table.ids("destination")
    # An unknown number of trips is not none, but GMNS writes NaN for an empty cell.
    missing = ("", "nan") if table.is_called("origin", "o_zone_id") else ("",)
    volume = table.numbers_at(table.position("trips"), np.nan, frozenset(missing))
    if len(periods := dict.fromkeys(filter(None, table.texts("period")))) > 1:
        raise InputError(
            f"{table.source} has trips for the periods {listed(periods)}, and capacities are for "
            "one. Keep the rows of one period; or to add them all up, give --column period=."
        )
    notes = []
    if (empty := np.isnan(volume)).any():
        notes.append(f"No trips, as the cell is empty: {counted(int(empty.sum()), 'pair')}.")
    volume = non_negative("number of trips", np.where(empty, 0.0, volume), table.place)
    if repeated := len(table) - len(set(zip(origins, destinations, strict=True))):
        notes.append(f"Added to an earlier row of the same pair: {counted(repeated, 'row')}.")
    if table.unused():
        notes.append(f"Trips are the column {table.heading('trips')}.")
    notes += table.notes("demand")
    between_nodes = table.is_called("origin", *_ORIGIN_NODE)
    return Trips(table.source, origins, destinations, volume, table.place, between_nodes, notes)


def read_mapping(demand: Mapping[Any, float]) -> Trips:
    """Read ``{(origin, destination): trips}``."""
    pairs = list(demand)
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise InputError(f"The demand has the key {quoted(pair)}; give (origin, destination).")

    def place(row: int) -> str:
        return f"The demand, pair {pairs[row]}"

    volume = non_negative("number of trips", list(demand.values()), place)
    return Trips(
        "The demand", [pair[0] for pair in pairs], [pair[1] for pair in pairs], volume, place
    )
