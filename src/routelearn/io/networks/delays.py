"""A table's delay functions: how each link's cost grows with its flow.

Their parameters are the columns `DELAY_PARAMETERS`. A function of time and capacity is an entry of
`_OTHER_FUNCTIONS`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from routelearn.errors import InputError
from routelearn.game.costs import LinkCosts
from routelearn.game.delay_functions import akcelik, conical, polynomial
from routelearn.io.networks.capacities import is_hourly, link_capacities, over_period
from routelearn.io.networks.dialects import Dialect
from routelearn.io.networks.lengths import UnitClues
from routelearn.io.networks.road_classes import road_class
from routelearn.io.networks.times import free_flow_times, time_unit_of
from routelearn.io.options import Chosen
from routelearn.io.parts import DEFAULT_B, DEFAULT_POWER, bpr_or_blocked
from routelearn.io.tables.cells import each_distinct
from routelearn.io.tables.numbers import MISSING, is_number
from routelearn.io.tables.table import Table
from routelearn.io.tables.units import SIZE
from routelearn.io.wording import counted, quoted
from routelearn.numerics.arrays import Bools, Floats, Ints

_NAMES = {name: name for name in ("bpr", "conical", "akcelik")} | {"akçelik": "akcelik"}
_DEFAULT_J = 0.1
# A conical β that is written with two decimals is this close to the true one.
_ROUNDED = 0.01


class Link(NamedTuple):
    """What every link has, whatever its function."""

    time: Floats
    capacity: Floats
    b: Floats
    power: Floats
    hours: Floats
    """The time in which `capacity` vehicles can pass; NaN if that is the whole period."""


@dataclass(frozen=True, eq=False)
class TableCosts:
    """Each link's cost, whether it is blocked, and what had to be assumed."""

    costs: LinkCosts
    blocked: Bools
    cost_unit: str
    notes: list[str]


def read_costs(
    table: Table,
    dialect: Dialect,
    closed: Bools,
    clues: UnitClues,
    hours: float | None,
    chosen: Chosen,
) -> TableCosts:
    """Affine costs if there is a slope column, and functions of time and capacity otherwise."""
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
    capacity, closed = over_period(table, capacity, hours, notes), closed | no_lanes
    time = free_flow_times(table, unit, classes, ~closed, clues, chosen, notes)
    time = np.where(closed, np.inf, time)
    functions = link_functions(table, chosen)
    b, power = _bpr_parameters(table, functions == "bpr", notes)
    is_other = functions != "bpr"
    if is_other.any() and table.has("delay_function"):
        # In a row that names another function, 0 only says that BPR is not meant.
        is_other &= np.array([text.casefold() in _NAMES for text in table.texts("delay_function")])
        b = np.where(is_other & (b == 0), DEFAULT_B, b)
        power = np.where(is_other & (power == 0), DEFAULT_POWER, power)
    hours = hours or (
        1.0 if (functions == "akcelik").any() and is_hourly(table, dialect) else np.nan
    )
    link = Link(time, capacity, b, power, np.full(len(table), hours))
    costs, blocked = delay_costs(table, functions, link, unit, notes)
    return TableCosts(costs, blocked, unit, notes)


def function_named(name: object, place: str) -> str:
    """Our name for a delay function."""
    if (known := _NAMES.get(str(name).strip().casefold())) is None:
        raise InputError(
            f"{place}: {quoted(name)} is no delay function that is known. Give bpr, conical or "
            "akcelik."
        )
    return known


def link_functions(table: Table, chosen: Chosen) -> np.ndarray:
    """Each link's function: the one that the table names, or else the user's, or else BPR."""
    if not table.has("delay_function"):
        return np.full(len(table), chosen.take("delay") or "bpr")
    texts = table.texts("delay_function")
    words = {text for text in texts if text.casefold() not in MISSING} - {""}
    if words and all(map(is_number, words)) and not table.is_named("delay_function"):
        table.disuse("delay_function")  # Numbers stand for functions that only their tool knows.
        words = set()
    names = {
        text: function_named(text, table.place(texts.index(text)))
        if text in words
        else chosen.take("delay") or "bpr"
        for text in dict.fromkeys(texts)
    }
    return np.array([names[text] for text in texts])


def delay_costs(
    table: Table, functions: np.ndarray, link: Link, unit: str, notes: list[str]
) -> tuple[LinkCosts, Bools]:
    """Each link's cost under its function, and the links that are blocked.

    A link whose BPR cost would be constant keeps that, as connectors do.
    """
    costs, blocked = bpr_or_blocked(*link[:4], table.place)
    congests = ~blocked & np.isfinite(link.capacity) & (link.b > 0) & (link.power > 0)
    parts, positions = [costs], np.arange(len(costs))
    for name, read in _OTHER_FUNCTIONS.items():
        if (rows := np.flatnonzero(congests & (functions == name))).size:
            positions[rows] = sum(map(len, parts)) + np.arange(len(rows))
            parts.append(read(table, rows, Link(*(column[rows] for column in link)), unit, notes))
    return LinkCosts.joined(parts).of_links(positions), blocked


def _affine(table: Table) -> LinkCosts:
    if table.has("capacity"):
        raise InputError(
            f"{table.source} has both a slope (for affine costs) and a capacity (for BPR costs). "
            "Set one aside, with --column slope= or --column capacity=."
        )
    is_timed = table.has("free_flow_time") and not table.has("constant")
    constant = table.numbers("free_flow_time" if is_timed else "constant")
    return polynomial(constant, table.numbers("slope"), place=table.place)


def _bpr_parameters(table: Table, is_bpr: Bools, notes: list[str]) -> tuple[Floats, Floats]:
    b, b_origin = _or_default(table, "b", DEFAULT_B)
    power, power_origin = _or_default(table, "power", DEFAULT_POWER)
    only_by_letter = table.is_called("b", "a") and not table.is_named("b")
    if only_by_letter and is_bpr.any() and np.median(b[is_bpr]) >= np.median(power[is_bpr]):
        a, other = table.heading("b"), table.heading("power")
        raise InputError(
            f"{table.source}: {a} and {other} may be BPR's factor and power, but {a} is not the "
            f"smaller. Say so with --column b={a} --column power={other}, or make {other} the "
            f"factor with --column b={other}."
        )
    if is_bpr.any():
        notes.append(f"BPR costs: B is {b_origin}; the power is {power_origin}.")
    return b, power


def _conical(table: Table, rows: Ints, link: Link, _unit: str, notes: list[str]) -> LinkCosts:
    """α has its own column, or stands with its β in those of BPR, or else is BPR's power."""
    alpha, beta = (table.numbers(role, np.nan)[rows] for role in ("conical_alpha", "power"))
    is_alpha = np.isnan(alpha) & (link.b > 1)
    implied = (2 * link.b - 1) / np.where(is_alpha, 2 * link.b - 2, 1.0)
    for row in np.flatnonzero(is_alpha & (np.abs(beta - implied) > _ROUNDED * implied))[:1]:
        raise InputError(
            f"{table.place(rows[row])}: a conical α of {link.b[row]:g} goes with a β of "
            f"{implied[row]:.4g}, not {beta[row]:g}. Give α in a column conical_alpha."
        )
    origins = np.where(is_alpha, "b", np.where(np.isnan(alpha), "power", "conical_alpha"))
    alpha = np.where(is_alpha, link.b, np.where(np.isnan(alpha), link.power, alpha))
    words = (
        f"the column {table.heading(role)}" if table.has(role) else f"{DEFAULT_POWER:g} by default"
        for role in np.unique(origins).tolist()
    )
    notes.append(f"Conical costs on {counted(len(rows), 'link')}: α is {', or '.join(words)}.")
    return conical(link.time, link.capacity, alpha, place=lambda row: table.place(rows[row]))


def _akcelik(table: Table, rows: Ints, link: Link, unit: str, notes: list[str]) -> LinkCosts:
    hour = SIZE["hour"] / SIZE.get(unit, np.nan)
    if table.has_heading("tau") and not table.has("akcelik_j"):
        raise InputError(
            f"{table.source} has AequilibraE's tau, which is 8 times Akçelik's J for a flow that "
            "lasts an hour. Add a column akcelik_j with tau / 8."
        )
    j, j_origin = _or_default(table, "akcelik_j", _DEFAULT_J, rows)
    usual = hour * np.nan_to_num(link.hours[0], nan=1.0)
    period, period_origin = _or_default(table, "akcelik_period", usual, rows)
    if np.isnan(period).any():
        raise InputError(
            f"{table.source}: Akçelik's delay lasts an hour, but the unit of the times is not "
            "known. Give it with --time-unit."
        )
    notes.append(
        f"Akçelik's costs on {counted(len(rows), 'link')}: J is {j_origin}; the period in "
        f"{unit}s is {period_origin}."
    )
    # His queue term divides J by the vehicles that can pass in the whole period.
    with np.errstate(all="ignore"):
        j = j * np.nan_to_num(link.hours * hour / period, nan=1.0, posinf=1.0)
    return akcelik(link.time, link.capacity, j, period, place=lambda row: table.place(rows[row]))


_OTHER_FUNCTIONS = {"conical": _conical, "akcelik": _akcelik}


def _or_default(
    table: Table, role: str, default: float, rows: Ints | slice = slice(None)
) -> tuple[Floats, str]:
    """A column with `default` in its gaps, and a few words on where the values came from."""
    values = table.numbers(role, np.nan)[rows]
    missing = np.isnan(values)
    origin = f"{default:g} by default" if missing.all() else f"the column {table.heading(role)}"
    if missing.any() and not missing.all():
        origin += f", and {default:g} by default on {counted(int(missing.sum()), 'link')}"
    return np.where(missing, default, values), origin
