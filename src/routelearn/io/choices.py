"""Choice files: who took which route on which day, and what each route cost."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from routelearn.errors import InputError
from routelearn.io.files.reading import ColumnNames, reading, report
from routelearn.io.tables.ids import KnownIds, require_unique, spelling_of, to_id
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.wording import listed, quoted

_CHOICES = Layout(
    "counts",
    [
        Roles("group", "group", "session"),
        Roles("day", "day|date", "round|period"),
        Roles("traveller", "traveller|traveler", "subject|participant|person|player"),
        Roles("route", "route", "choice"),
    ],
    needs=["day traveller route"],
    sheet="choices?",
)
_COST = re.compile(r"\s*cost[-_.:\s]*([^-_.:\s].*?)\s*", re.IGNORECASE | re.DOTALL)
_WITH_UNIT = re.compile(r"(.+?) ?[(\[](.*)[)\]]")


def read_choices(
    source: str | Path | pd.DataFrame,
    *,
    columns: ColumnNames | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read the route choices of an experiment or a panel.

    Parameters
    ----------
    source
        A CSV file, a workbook or a DataFrame with a row for each choice: ``day`` (whole numbers or
        dates), ``traveller``, ``route``, a column ``cost_ROUTE`` for each route, and optionally
        the ``group`` of people who share the roads. Columns that are not used are logged.
    columns
        ``{ours: theirs}``, for columns under other names.
    encoding
        That of the text file, if it is not UTF-8.

    Returns
    -------
    pandas.DataFrame
        ``group``, ``day`` (from 0), ``traveller``, ``route`` and the costs, as `fit_choices` takes.

    Examples
    --------
    >>> rows = {"round": [1, 2], "subject": 7, "choice": ["a", "b"], "cost a": 3, "cost b": 4}
    >>> read_choices(pd.DataFrame(rows)).columns.tolist()
    ['group', 'day', 'traveller', 'route', 'cost_a', 'cost_b']
    """
    with reading(columns, encoding) as files:
        table = read_table(source, _CHOICES, files)
    day, traveller, chosen = table.days("day"), table.ids("traveller"), table.ids("route")
    group = table.ids("group") if table.has("group") else [1] * len(table)
    matches = {n: _COST.fullmatch(name) for n, name in enumerate(table.header)}
    named = {n: match for n, match in matches.items() if match and n not in table.used}
    routes, units = {n: to_id(match[1]) for n, match in named.items()}, set()
    for n, match in named.items():
        if (parts := _WITH_UNIT.fullmatch(match[1])) and routes[n] not in chosen:
            routes[n] = to_id(parts[1])
            units.add(parts[2])
    if len(units) > 1:
        raise InputError(f"{table.source} has costs in {listed(sorted(units))}. Give one unit.")
    if len(routes) < 2 or len(set(map(spelling_of, routes.values()))) < len(routes):
        raise InputError(
            f"{table.source} needs one column of costs for each route, and at least two, such as "
            f"cost_A and cost_B. Its columns are {listed(filter(None, table.header), 30)}."
        )
    known = KnownIds(routes.values())
    route = {name: known.find(name) for name in dict.fromkeys(chosen)}
    for unknown in (name for name, found in route.items() if found is None):
        raise InputError(
            f"{table.place(chosen.index(unknown))}: the route {quoted(unknown)} has no column of "
            f"costs; those that have are {listed(routes.values(), 30)}. Correct it, or add one."
        )
    keys = [f"{g}, {t}, {d}" for g, t, d in zip(group, traveller, day.tolist(), strict=True)]
    require_unique(keys, "group, traveller and day", table.place)
    costs = {f"cost_{name}": table.numbers_at(n, None, frozenset()) for n, name in routes.items()}
    for row in np.flatnonzero(np.isinf(list(costs.values())).any(axis=0))[:1]:
        raise InputError(f"{table.place(row)}: a cost is infinite. Give a number.")
    if len(np.unique(day)) < 2:
        raise InputError(f"{table.source} has too few days: learning needs at least 2.")
    report(table.notes("choices"))
    who = {"group": group, "day": day - day.min(), "traveller": traveller}
    return pd.DataFrame(who | {"route": [route[name] for name in chosen]} | costs)
