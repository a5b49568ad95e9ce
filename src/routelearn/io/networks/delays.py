"""A table's delay functions: how each link's cost grows with its flow.

Their parameters are the columns `DELAY_PARAMETERS`. A function of time and capacity takes those
two from `read_costs`, as `_bpr` does.
"""

from dataclasses import dataclass

import numpy as np

from routelearn.errors import InputError
from routelearn.game.costs import LinkCosts, polynomial
from routelearn.io.networks.capacities import link_capacities
from routelearn.io.networks.dialects import Dialect
from routelearn.io.networks.lengths import UnitClues
from routelearn.io.networks.road_classes import road_class
from routelearn.io.networks.times import free_flow_times, time_unit_of
from routelearn.io.options import Chosen
from routelearn.io.parts import DEFAULT_B, DEFAULT_POWER, bpr_or_blocked
from routelearn.io.tables.cells import each_distinct
from routelearn.io.tables.table import Table
from routelearn.io.wording import counted
from routelearn.numerics.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class TableCosts:
    """Each link's cost, whether it is blocked, and what had to be assumed."""

    costs: LinkCosts
    blocked: Bools
    cost_unit: str
    notes: list[str]


def read_costs(
    table: Table, dialect: Dialect, closed: Bools, clues: UnitClues, chosen: Chosen
) -> TableCosts:
    """Affine costs if there is a slope column, and BPR costs otherwise."""
    unit = time_unit_of(table, chosen)
    if table.has("slope"):
        note = "Link cost is constant + slope × flow."
        return TableCosts(_affine(table), closed, unit or "cost unit", [note])
    unit = unit or "minute"
    notes: list[str] = []
    classes = (
        each_distinct(road_class, table.texts("facility_type")) if dialect.has_road_classes else []
    )
    capacity, no_lanes = link_capacities(table, dialect, classes, ~closed, chosen, notes)
    closed = closed | no_lanes
    time = free_flow_times(table, unit, classes, ~closed, clues, chosen, notes)
    costs, blocked = _bpr(table, np.where(closed, np.inf, time), capacity, notes)
    return TableCosts(costs, blocked, unit, notes)


def _affine(table: Table) -> LinkCosts:
    if table.has("capacity"):
        raise InputError(
            f"{table.source} has both a slope (for affine costs) and a capacity (for BPR costs). "
            "Set one aside, with --column slope= or --column capacity=."
        )
    is_timed = table.has("free_flow_time") and not table.has("constant")
    constant = table.numbers("free_flow_time" if is_timed else "constant")
    return polynomial(constant, table.numbers("slope"), place=table.place)


def _bpr(table: Table, time: Floats, capacity: Floats, notes: list[str]) -> tuple[LinkCosts, Bools]:
    b, b_origin = _or_default(table, "b", DEFAULT_B)
    power, power_origin = _or_default(table, "power", DEFAULT_POWER)
    only_by_letter = table.is_called("b", "a") and not table.is_named("b")
    if only_by_letter and np.median(b) >= np.median(power):
        a, other = table.heading("b"), table.heading("power")
        raise InputError(
            f"{table.source}: {a} and {other} may be BPR's factor and power, but {a} is not the "
            f"smaller. Say so with --column b={a} --column power={other}, or make {other} the "
            f"factor with --column b={other}."
        )
    notes.append(f"BPR costs: B is {b_origin}; the power is {power_origin}.")
    return bpr_or_blocked(time, capacity, b, power, table.place)


def _or_default(table: Table, role: str, default: float) -> tuple[Floats, str]:
    """A column with `default` in its gaps, and a few words on where the values came from."""
    values = table.numbers(role, np.nan)
    missing = np.isnan(values)
    origin = f"{default:g} by default" if missing.all() else f"the column {table.heading(role)}"
    if missing.any() and not missing.all():
        origin += f", and {default:g} by default on {counted(int(missing.sum()), 'link')}"
    return np.where(missing, default, values), origin
