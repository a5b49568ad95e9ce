"""From a table of links, whatever its source and dialect, to roads."""

from dataclasses import dataclass, field

import numpy as np

from routelearn.errors import InputError
from routelearn.game.shapes import Rows
from routelearn.io.networks import osm
from routelearn.io.networks.delays import read_costs
from routelearn.io.networks.dialects import OPENSTREETMAP, Dialect
from routelearn.io.networks.directions import Links, table_per_link
from routelearn.io.networks.lengths import UnitClues, Units
from routelearn.io.networks.nodes import Nodes
from routelearn.io.networks.uses import Uses, closed_to_classes
from routelearn.io.options import Chosen
from routelearn.io.parts import Roads
from routelearn.io.tables.cells import each_distinct
from routelearn.io.tables.flags import to_flag
from routelearn.io.tables.numbers import MISSING, is_number
from routelearn.io.tables.roles import columns_called
from routelearn.io.tables.table import Table
from routelearn.numerics.arrays import Floats


@dataclass(frozen=True)
class Setting:
    """What is known beyond the table: from its name, its tool and the files beside it."""

    name: str
    dialect: Dialect
    nodes: Nodes
    units: Units = field(default_factory=Units)
    uses: Uses = field(default_factory=Uses)
    is_oriented: bool = True
    hours: float | None = None


def roads_of(table: Table, links: Links, setting: Setting, chosen: Chosen) -> Roads:
    """The roads of the `links` that the rows of `table` give."""
    dialect, nodes, units = setting.dialect, setting.nodes, setting.units
    shapes = table.grid.shapes
    table = costs_table = table_per_link(table, links, setting.is_oriented)
    notes: list[str] = []
    closed_to = {}
    if dialect is OPENSTREETMAP:
        if chosen.take("speed_unit") not in (None, "km/h"):
            raise InputError(
                f"--speed-unit has no effect on {table.source}: OpenStreetMap's speeds are in "
                "km/h unless they name a unit. Leave it out."
            )
        closed = osm.closed_ways(table)
        is_back = links.is_back if setting.is_oriented else None
        costs_table = osm.as_link_table(table, is_back, ~closed, chosen, notes)
        units = Units(length="metre")
    else:
        kinds = table.texts("facility_type") if dialect.has_road_classes else []
        by_class = closed_to_classes(table, setting.uses, each_distinct(str.lower, kinds), notes)
        closed = np.logical_and.reduce(by_class)
        closed_to = dict(zip(setting.uses.classes, by_class & ~closed, strict=True))
        if table.has("free_speed_raw"):
            units = units._replace(speed=units.speed or "km/h")

    if shapes and len(shapes.points):
        ends = shapes.ends[links.rows]
        ends[links.is_back] = ends[links.is_back, ::-1]
    else:
        ends = np.stack([nodes.places(links.tails), nodes.places(links.heads)], axis=1)
    ends[np.r_[False, np.diff(links.rows) == 0]] = np.nan  # a road is one clue, not two
    clues = UnitClues(units, dialect.length_unit, ends, nodes.crs)
    read = read_costs(costs_table, dialect, closed, clues, setting.hours, chosen)
    if not costs_table.has("delay_function"):
        table.disuse("delay_function")  # It held numbers, which name no function.
    # If no time was worked out from it, only a distance weight would miss the length.
    unclear = table.is_ambiguous("length")
    length = np.full(len(table), np.nan) if unclear else table.numbers("length", np.nan)
    toll, tolls_of = _tolls(table), _class_tolls(table, setting.uses)
    network = nodes.network(links.tails, links.heads, read.blocked, links.ids)
    if shapes and network.coordinates is None:
        network = network.placed_by(ends)
    return Roads(
        name=setting.name,
        network=network.with_rows(Rows(links.rows, links.is_back, shapes)),
        costs=read.costs,
        cost_unit=read.cost_unit,
        place=table.place,
        length=length,
        toll=toll,
        toll_weight=dialect.toll_weight,
        zones=nodes.zones,
        notes=[*read.notes, *notes, *links.notes, *table.notes("links"), *nodes.notes],
        uses=setting.uses,
        closed_to=closed_to,
        tolls_of=tolls_of,
    )


def _class_tolls(table: Table, uses: Uses) -> dict[str | None, Floats]:
    """From columns such as toll_truck."""
    return {
        name: table.numbers_at(position, 0.0, MISSING)
        for name in filter(None, uses.classes)
        for position in columns_called(table.header, f"toll_{name}")
    }


def _tolls(table: Table) -> Floats | None:
    """The amounts, if there are any. OpenStreetMap's tag says only whether there is a toll."""
    is_text = table.has("toll") and isinstance(table.cells("toll"), list)
    words = set(filter(None, table.texts("toll") if is_text else ()))
    if words and all(to_flag(word) in (0, 1) and not is_number(word) for word in words):
        table.disuse("toll")
    return table.numbers("toll", 0.0) if table.has("toll") else None
