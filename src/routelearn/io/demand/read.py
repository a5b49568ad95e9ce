"""Any source of demand, by its kind."""

import os
from collections.abc import Mapping
from typing import Any

from routelearn.errors import InputError
from routelearn.io.demand.matrix import heads_matrix, is_zone, read_matrix, with_index_as_column
from routelearn.io.demand.pairs import PAIRS, read_mapping, read_pairs
from routelearn.io.demand.sumo import read_sumo_trips
from routelearn.io.demand.tntp import read_trips
from routelearn.io.files.kinds import OMX_SUFFIXES, is_sumo, split_part
from routelearn.io.files.reading import Reading
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads, Trips
from routelearn.io.tables.cells import text_of
from routelearn.io.tables.frames import is_frame
from routelearn.io.tables.ids import KnownIds
from routelearn.io.tables.read import read_grid, table_of
from routelearn.io.tables.tntp import is_tntp


def read_demand(source: Any, roads: Roads, reading: Reading, chosen: Chosen) -> Trips:
    """Read a TNTP, OMX or SUMO file, a table or a dictionary of trips on `roads`."""
    if isinstance(source, Mapping):
        return read_mapping(source)
    if isinstance(source, str | os.PathLike):
        path, part = split_part(os.fspath(source))
        if path.suffix.lower() in OMX_SUFFIXES:
            from routelearn.io.demand.omx import read_omx  # h5py takes a while to import

            matrix = chosen.take("matrix")
            if part and matrix:
                raise InputError(f"{source} names its matrix already. Leave out --matrix.")
            return read_omx(reading.file(path), part or matrix, chosen.take("lookup"))
        if is_sumo(path):
            return read_sumo_trips(reading.file(path), roads.network)
        if is_tntp(path, reading):
            return read_trips(path, reading)
    zones = KnownIds(roads.zones or roads.network.node_ids)
    if is_frame(source) and source.shape[1] and is_zone(zones, text_of(source.columns[0])):
        source = with_index_as_column(source)
    grid = read_grid(
        source,
        PAIRS,
        reading,
        lambda header: heads_matrix(header, zones),
        " A matrix needs this network's zones along its top.",
    )
    if PAIRS.lacks(grid.header, reading):
        return read_matrix(grid, zones, reading)
    return read_pairs(table_of(grid, PAIRS, reading))
