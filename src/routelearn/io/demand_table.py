"""Demand as a table: a row per pair, or a matrix with the zones along its top and left."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.io.decimals import is_number
from routelearn.io.ids import KnownIds, require_unique, to_id, to_ids
from routelearn.io.parts import Trips
from routelearn.io.table import TOTALS, Table, has_columns, is_frame, read_table
from routelearn.io.text import counted, listed, quoted

_ORIGIN_NODE = ("o_node_id", "origin_node", "from_node_id", "from_node")
_ORIGIN = (
    *("o_zone_id", "origin", "origin_zone", "origin_id", "orig_taz", "o_taz", "o_zone"),
    *("from_zone_id", "from_zone", "orig", "from", "source", "o", *_ORIGIN_NODE),
)
_DESTINATION = (
    *("d_zone_id", "destination", "destination_zone", "destination_id", "dest_taz", "d_taz"),
    *("d_zone", "to_zone_id", "to_zone", "dest", "to", "target", "d"),
    *("d_node_id", "destination_node", "to_node_id", "to_node"),
)
_TRIPS = ("trips", "volume", "demand", "flow", "total", "value", "count")


def read_demand_table(source: Any, zones: KnownIds) -> Trips:
    """Read a CSV file or a DataFrame of trips between `zones`."""

    def is_long(header: Sequence[str]) -> bool:
        return has_columns(header, _ORIGIN, _DESTINATION)

    def is_zone(cell: Any) -> bool:
        return zones.find(to_id(cell)) is not None

    def is_matrix(header: Sequence[str]) -> bool:
        # A number or a zone in the corner is a row of data whose header is missing.
        if len(header) < 2 or is_number(header[0]) or is_zone(header[0]):
            return False
        return 2 * sum(map(is_zone, header[1:])) >= len(header) - 1

    if is_frame(source) and source.shape[1] and is_zone(str(source.columns[0])):
        source = _with_origins_named(source)
    table = read_table(
        source,
        "pairs",
        lambda header: is_long(header) or is_matrix(header),
        "the columns origin, destination and trips, or with this network's zones as the "
        "columns of a matrix",
    )
    return _long(table) if is_long(table.header) else _matrix(table, zones)


def read_demand_mapping(demand: Mapping[Any, float]) -> Trips:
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


def _with_origins_named(matrix: Any) -> Any:
    """A DataFrame whose index holds the origins, with a name that makes it the first column."""
    rows = list(matrix.index)
    if rows == list(range(len(rows))) and not set(rows) <= set(map(to_id, matrix.columns)):
        raise InputError(
            "The DataFrame of demand has zones as its columns, but row numbers as its index. "
            "Set the index to the origin zones."
        )
    return matrix.set_axis(list(map(str, rows))).rename_axis(index="origin zone")


def _long(table: Table) -> Trips:
    origins, destinations = table.ids(_ORIGIN), table.ids(_DESTINATION)
    volume = non_negative("number of trips", table.numbers(_TRIPS), table.place)
    notes = []
    if repeated := len(table) - len(set(zip(origins, destinations, strict=True))):
        notes.append(f"Added to an earlier row of the same pair: {counted(repeated, 'row')}.")
    between_nodes = has_columns([table.heading(_ORIGIN)], _ORIGIN_NODE)
    if unused := table.unused():
        notes.append(f"Trips are the column {table.heading(_TRIPS)}; not used: {listed(unused)}.")
    return Trips(table.source, origins, destinations, volume, table.place, between_nodes, notes)


def _matrix(table: Table, zones: KnownIds) -> Trips:
    def without_totals(ids: Sequence[Hashable]) -> list[int]:
        is_total = [str(id_).lower() in TOTALS and zones.find(id_) is None for id_ in ids]
        return [n for n, total in enumerate(is_total) if not total]

    def in_header(column: int) -> str:
        return f"{table.source}, column {column + 2} of the header"

    origins = to_ids(table.columns[0], "origin", table.place)
    destinations = to_ids(table.header[1:], "destination", in_header)
    require_unique(origins, "origin", table.place)
    require_unique(destinations, "destination", in_header)
    rows, columns = without_totals(origins), without_totals(destinations)

    def place(cell: int) -> str:
        column, row = divmod(cell, len(rows))
        return f"{table.place(rows[row])}, column {quoted(destinations[columns[column]])}"

    cells = list(chain.from_iterable(map(table.columns[1 + n].__getitem__, rows) for n in columns))
    volume = non_negative(
        "number of trips", table.parse(cells, "number of trips", place, 0.0), place
    )
    filled = np.flatnonzero(volume).tolist()
    return Trips(
        table.source,
        [origins[rows[cell % len(rows)]] for cell in filled],
        [destinations[columns[cell // len(rows)]] for cell in filled],
        volume[filled],
        lambda n: place(filled[n]),
        notes=[
            f"Demand is a matrix of {len(rows):,} origins (rows) by {len(columns):,} destinations."
        ],
    )
