"""Who may use a link, by GMNS's ``allowed_uses`` and the tables that define them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.io.files.folders import table_beside
from routelearn.io.files.reading import Reading
from routelearn.io.networks.road_classes import NOT_ROADS
from routelearn.io.tables.read import read_table
from routelearn.io.tables.roles import Layout, Roles
from routelearn.io.tables.table import Table
from routelearn.io.wording import counted, listed
from routelearn.numerics.arrays import Bools

ClassNames = tuple[str | None, ...]

_CARS = re.compile(
    r"all|any|autos?|automobiles?|cars?|sov|da|drive|driving|passenger|p|pc|vehicles?|motor"
    r"|motor_?vehicles?|motorcar|motori[sz]ed|(?:passenger|private)_?cars?"
)
_ALL_VEHICLES = re.compile(r"all|any|vehicles?|motor|motor_?vehicles?|motori[sz]ed")
_KINDS_OF_CAR = re.compile(r"hov\d?\+?|taxis?")
_OTHERS = re.compile(
    r"walk|pedestrian|ped|foot|bike|bicycle|cycle|bus|coach|transit|rail|railway|tram|ferry|none"
    r"|trucks?|hgv|hov\d?\+?|taxi|emergency|parking|shoulder|aeroway"
)
# What every AequilibraE project starts with.
_USUAL_MODES = {"c": "car", "t": "transit", "w": "walk", "b": "bicycle"}
_GROUPS = Layout("links", [Roles("use_group"), Roles("uses")], needs=["use_group uses"])
_DEFINITIONS = Layout("links", [Roles("use"), Roles("mode_id")], needs=["use"])


@dataclass(frozen=True)
class Uses:
    """The uses that files define: each group's members, and the use for each letter of a mode.

    `classes` are the names of the user classes that travel, or None for everybody in cars.
    """

    groups: dict[str, list[str]] = field(default_factory=dict)
    defined: frozenset[str] = frozenset()
    modes: dict[str, str] = field(default_factory=_USUAL_MODES.copy)
    classes: ClassNames = (None,)

    def named_by(self, cell: str, are_letters: bool) -> set[str]:
        """All the uses and groups that a cell stands for, in lower case."""
        waiting, found = _words(cell), set()
        while waiting:
            word = waiting.pop()
            name = word.lower()
            if name in found:
                continue
            letters = [self.modes.get(c) or self.modes.get(c.lower()) for c in word]
            if not self.knows(name) and (are_letters or all(letters)):
                waiting += [use for use in letters if use and use != name]
                continue
            found.add(name)
            waiting += self.groups.get(name, [])
        return found

    def knows(self, name: str) -> bool:
        """Whether `name` is a use or a group, and so no string of modes."""
        is_usual = len(name) > 2 and (_CARS.fullmatch(name) or _OTHERS.fullmatch(name))
        named = self.groups, self.defined, [_name(own) for own in self.classes if own]
        return bool(is_usual) or any(name in names for names in named)


def uses_beside(network: Path, reading: Reading) -> Uses:
    """Read ``use_group.csv`` and ``use_definition.csv``, where they exist."""
    groups, defined, modes = {}, [], _USUAL_MODES
    if path := table_beside(network, "use[-_ ]?groups?"):
        table = read_table(path, _GROUPS, reading)
        rows = zip(table.texts("use_group"), table.texts("uses"), strict=True)
        groups = {_name(group): _words(uses) for group, uses in rows}
    if path := table_beside(network, "use[-_ ]?definitions?"):
        table = read_table(path, _DEFINITIONS, reading)
        defined = list(map(_name, table.texts("use")))
        if table.has("mode_id"):
            modes = dict(zip(table.texts("mode_id"), defined, strict=True))
    return Uses(groups, frozenset(defined), modes)


def closed_to_classes(table: Table, uses: Uses, kinds: list[str], notes: list[str]) -> Bools:
    """By (class, row): whether the row's uses leave the class out.

    A row that names none is open, unless it is of no `kinds` of road.
    """
    if not table.has("allowed_uses"):
        no_road = [kind in NOT_ROADS for kind in kinds] if kinds else np.zeros(len(table), bool)
        return np.tile(no_road, (len(uses.classes), 1))
    cells = table.texts("allowed_uses")
    are_letters = table.is_called("allowed_uses", "modes")
    named = {c: uses.named_by(c, are_letters) for c in set(cells) if c.lower() not in ("", "nan")}
    strange = {
        cell
        for cell, names in named.items()
        if not any(map(_is_car, names)) and not all(map(uses.knows, names))
    }
    if strange:
        notes.append(
            f"Closed to cars, as nothing says that the uses {listed(sorted(strange))} include "
            f"them: {counted(sum(map(strange.__contains__, cells)), 'link')}. A use_group.csv can."
        )
    rows = list(zip(cells, kinds or [""] * len(cells), strict=True))
    by_class = (_closed_cells(name, named) for name in uses.classes)
    return np.array([[own.get(cell, kind in NOT_ROADS) for cell, kind in rows] for own in by_class])


def closed_to_all(table: Table, uses: Uses) -> Bools:
    """The turns whose uses leave the classes out. It must be all or none of them."""
    closed = closed_to_classes(table, uses, [], [])
    for row in np.flatnonzero(closed.any(axis=0) != closed.all(axis=0))[:1]:
        raise InputError(
            f"{table.place(row)}: this holds for only some of the classes, but turns are the same "
            "for all. Name all classes or none, or ban a link instead."
        )
    return closed[0]


def _closed_cells(user_class: str | None, named: dict[str, set[str]]) -> dict[str, bool]:
    """A class that no cell names goes where cars do. A kind of car goes there too."""
    name = _name(user_class or "")
    spellings = {name, f"{name}s", name.removesuffix("s")}
    has_own = {cell: bool(spellings & names) for cell, names in named.items()}
    as_cars = not any(has_own.values()) or _is_car(name) or _KINDS_OF_CAR.fullmatch(name)
    includes = _is_car if as_cars else _ALL_VEHICLES.fullmatch
    return {cell: not (has_own[cell] or any(map(includes, names))) for cell, names in named.items()}


def _is_car(name: str) -> bool:
    first, *others = name.split("_")
    # Such as car_commute and auto_low_income, but not auto_hov2.
    is_kind_of_car = first in ("car", "cars", "auto", "sov") and not any(map(_OTHERS.match, others))
    return is_kind_of_car or _CARS.fullmatch(name) is not None


def _words(cell: str) -> list[str]:
    cell = re.sub(r"\b(non?|motor|passenger|private)[- ](?=\w)", r"\1_", cell, flags=re.I)
    return re.findall(r"\w+\+?", cell)


def _name(text: str) -> str:
    return "_".join(_words(text)).lower()
