"""The table of user classes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from routelearn.errors import InputError
from routelearn.game.classes import UserClass
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Network
from routelearn.io.files.kinds import split_part
from routelearn.io.files.reading import Reading
from routelearn.io.tables.frames import is_frame
from routelearn.io.tables.ids import KnownIds, require_unique, spelling_of, to_id
from routelearn.io.tables.numbers import MISSING
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Bools

_CLASSES = Layout(
    "classes",
    [
        Roles("class", "class|user_class|class_name", "name"),
        Roles("demand", "demand|demand_file"),
        Roles("share"),
        Roles("pce", "pce|pcu"),
        Roles("toll_weight"),
        Roles("distance_weight"),
        Roles("banned", "banned|banned_links"),
    ],
    needs=["class"],
    sheet="(user.?)?class(es)?",
)
# These cells ask for the default. "n/a" does not: an unknown share is not 1.
_LEFT_OUT = frozenset(("", "nan"))
# An id that holds a space is put in quotes.
_LINK = re.compile(r'"[^"]+"|\S+')


def read_classes(source: Any, reading: Reading) -> tuple[list[UserClass], list[str]]:
    """The classes of a list or a table, and notes on what was left out."""
    if isinstance(source, str | os.PathLike) or is_frame(source):
        classes, notes = _of_table(source, reading)
    elif isinstance(source, Sequence) and all(isinstance(item, UserClass) for item in source):
        classes, notes = list(source), []
    else:
        raise InputError("Give the classes as a list of UserClass, a DataFrame or a file's name.")
    if not classes:
        raise InputError("The list of classes is empty. Add one, or leave it out.")
    require_within_limit("classes", len(classes), "Merge some.")
    names = [spelling_of(part.name) for part in classes]
    require_unique(names, "class", lambda row: classes[row].place or f"Class {row + 1}")
    return classes, notes


def banned_links(user_class: UserClass, network: Network) -> Bools:
    """Whether the class is banned from each link."""
    known, banned = KnownIds(network.link_ids), np.zeros(network.links, bool)
    rows = network.all_rows().row
    for given in user_class.banned:
        if (link := known.find(given)) is None:
            raise InputError(
                f"{user_class.where}: the network has no link {quoted(given)}; its ids look like "
                f"{quoted(network.link_ids[0])}. Give link ids, separated by spaces."
            )
        position = network.link_index[link]
        banned[position] = True
        # The id of a two-way row names the road, and ID:reverse only its second direction.
        if position + 1 < network.links and rows[position + 1] == rows[position]:
            banned[position + 1] = True
    return banned


def _of_table(source: Any, reading: Reading) -> tuple[list[UserClass], list[str]]:
    table = read_table(source, _CLASSES, reading)
    folder = Path() if is_frame(source) else split_part(os.fspath(source))[0].parent
    names = table.ids("class")
    demands, bans = (
        ["" if text.casefold() in MISSING else text for text in table.texts(role)]
        for role in ("demand", "banned")
    )
    shares, pces = (table.numbers(role, 1.0, _LEFT_OUT).tolist() for role in ("share", "pce"))
    toll_weights, distance_weights = (
        [
            None if np.isnan(value) else value
            for value in table.numbers(role, np.nan, _LEFT_OUT).tolist()
        ]
        for role in ("toll_weight", "distance_weight")
    )
    classes = [
        UserClass(
            str(names[row]),
            folder / demands[row] if demands[row] else None,
            shares[row],
            pces[row],
            toll_weights[row],
            distance_weights[row],
            [to_id(word.strip('"')) for word in _LINK.findall(bans[row])],
            table.place(row),
        )
        for row in range(len(table))
    ]
    return classes, table.notes("classes")
