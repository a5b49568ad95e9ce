"""The one rule by which columns get their roles.

Roles that belong together, such as a link's two ends, are settled together. What the user names
comes first. After that a more definite name beats a looser one, and where two readings fit equally
well, the table is refused.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from routelearn.errors import InputError
from routelearn.io.files.reading import Reading
from routelearn.io.wording import quoted

_UNIT_SUFFIXES = "s|sec|seconds|min|minutes|h|hours|m|km|ft|mi|miles|mph|kph|kmh"
_UNIT_IN_HEADING = re.compile(
    rf"([^(\[]{{1,60}}?)(?: ?[(\[](.*)[)\]]|[_ ]({_UNIT_SUFFIXES}))", re.I
)
BOTH_DIRECTIONS = "_ab/_ba"
"""Ends the heading of a column that was made from one for each direction."""
_Fit = tuple[int | None, ...]
"""The position of a column for each role of a group."""


class Heading(NamedTuple):
    """A column's name without case and punctuation, also without its unit; and that unit."""

    key: str
    stem: str
    unit: str | None

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(text: str) -> "Heading":
        """Take apart a name such as "Length (km)" or "length_km"."""
        text = " ".join(text.split()).removesuffix(BOTH_DIRECTIONS)
        parts = _UNIT_IN_HEADING.fullmatch(text)
        stem, unit = (parts[1], parts[2] or parts[3]) if parts else (text, None)
        key, stem = (re.sub(r"[\W_]+", "", name.casefold()) for name in (text, stem))
        return Heading(key, stem, unit)


class Roles:
    """Roles that are settled together, and the names under which they come.

    Parameters
    ----------
    names
        Our names, such as "b power".
    *ranks
        The readings, with the most definite first. Within a rank they are separated by commas.
        A reading has a word for each role, with ``|`` between spellings: "b power, alpha beta".
        By default our own names are the only reading.
    alone
        A reading whose columns also count singly, if no whole reading fits.
    """

    def __init__(self, names: str, *ranks: str, alone: str | None = None) -> None:
        self.names = tuple(names.split())
        self._ranks = [list(map(_spellings, rank.split(","))) for rank in ranks or [names]]
        self._alone = _spellings(alone) if alone else [set() for _ in self.names]
        readings = [reading for rank in self._ranks for reading in rank]
        self._called = [set().union(*(r[n] for r in readings)) for n in range(len(self.names))]
        self._known = set().union(*self._called)

    def called(self, key: str) -> list[str]:
        """The roles of which `key` is a name."""
        return [role for role, keys in zip(self.names, self._called, strict=True) if key in keys]

    def fits(
        self, free: Mapping[int, Heading], named: Mapping[str, int | None]
    ) -> Iterator[list[_Fit]]:
        """The ways to fill these roles from the `free` columns, rank by rank."""
        # Beside "length", "length_km" is only the same again.
        plain = {heading.key for heading in free.values()}
        names = {
            n: heading.key if heading.key in self._known or heading.stem in plain else heading.stem
            for n, heading in free.items()
        }

        def ways(reading: list[set[str]], missing: Sequence[None] = ()) -> list[_Fit]:
            options: list[Sequence[int | None]] = [
                [named[role]]
                if role in named
                else [n for n, name in names.items() if name in keys] or missing
                for role, keys in zip(self.names, reading, strict=True)
            ]
            return list(product(*options))

        for rank in self._ranks:
            yield list(dict.fromkeys(fit for reading in rank for fit in ways(reading)))
        yield ways(self._alone, [None])


@dataclass(frozen=True)
class Layout:
    """A kind of table.

    Attributes
    ----------
    rows
        What its rows are, as a key of `LIMITS`.
    roles
        Its columns. Earlier groups choose first.
    needs
        The sets of roles, such as "day link_id flow", of which a header must have one.
    sheet, other_sheets
        Regular expressions for the name of its sheet or layer, in a file where several would do,
        and for the names of other tables that have such columns too.
    """

    rows: str
    roles: Sequence[Roles]
    needs: Sequence[str]
    sheet: str = ""
    other_sheets: str = ""

    @cached_property
    def names(self) -> dict[str, str]:
        """Our name for each role, by its key."""
        return {Heading.of(role).key: role for group in self.roles for role in group.names}

    def lacks(self, header: Sequence[str], reading: Reading) -> list[str]:
        """The fewest roles that `header` would need to head such a table."""
        named = self.named(header, reading)
        found = {role for role, column in named.items() if column is not None}
        free = _free(header, named.values())
        needed = {role for roles in self.needs for role in roles.split()}
        for group in (group for group in self.roles if needed.intersection(group.names)):
            fit = next(filter(None, group.fits(free, named)))[0]
            found.update(role for role, n in zip(group.names, fit, strict=True) if n is not None)
        return min(([r for r in roles.split() if r not in found] for roles in self.needs), key=len)

    def named(self, header: Sequence[str], reading: Reading) -> dict[str, int | None]:
        """The columns of `header` that the user has named, with None for "there is none"."""
        return {role: n for _, role, n in self._instructions(header, reading)}

    def settle(
        self,
        source: str,
        header: Sequence[str],
        reading: Reading,
        is_empty: Callable[[int], bool],
        are_equal: Callable[[int, int], bool],
    ) -> tuple[dict[str, int], dict[str, InputError]]:
        """The position of each role's column, and the refusals for those that are ambiguous."""
        reading.roles |= dict.fromkeys(self.names.values())
        named: dict[str, int | None] = {}
        for pair, role, n in self._instructions(header, reading):
            reading.followed.add(pair)
            if named.setdefault(role, n) != n:
                raise InputError(f"{source}: --column gives {role} two columns. Leave one to it.")

        def agree(one: _Fit, other: _Fit) -> bool:
            return all(
                a == b or (a is not None and b is not None and are_equal(a, b))
                for a, b in zip(one, other, strict=True)
            )

        free = _free(header, named.values())
        positions: dict[str, int] = {}
        refusals: dict[str, InputError] = {}
        for group in self.roles:
            fits = next(filter(None, group.fits(free, named)))
            if len(fits) > 1:
                # A column that is empty gives way to one that holds something.
                filled = [f for f in fits if any(n is not None and not is_empty(n) for n in f)]
                fits = filled or fits
            first, *others = fits
            for other in [fit for fit in others if not agree(first, fit)][:1]:
                refusal = _two_readings(source, header, group, first, other)
                refusals |= dict.fromkeys(group.names, refusal)
            for role, n in zip(group.names, first, strict=True):
                if n is not None:
                    positions[role] = n
                    free.pop(n, None)
        return positions, refusals

    def _instructions(
        self, header: Sequence[str], reading: Reading
    ) -> Iterator[tuple[tuple[str, str], str, int | None]]:
        for ours, theirs in reading.columns:
            key = Heading.of(ours).key
            others = [role for group in self.roles for role in group.called(key)]
            role = self.names.get(key) or (others[0] if len(others) == 1 else None)
            if role and not theirs:
                yield (ours, theirs), role, None
            elif role:
                yield from (((ours, theirs), role, n) for n in columns_called(header, theirs))


def columns_called(header: Sequence[str], name: str) -> list[int]:
    """The columns with exactly this name, or else with one that is written like it."""
    key = Heading.of(name).key
    return [n for n, text in enumerate(header) if text == name] or [
        n for n, text in enumerate(header) if key and key in Heading.of(text)[:2]
    ]


def column_option(role: str, heading: str) -> str:
    """The option that gives `role` to this column, as one types it."""
    return f"--column {shlex.quote(f'{role}={heading}')}"


def _spellings(reading: str) -> list[set[str]]:
    return [{Heading.of(name).key for name in word.split("|")} for word in reading.split()]


def _free(header: Sequence[str], taken: Collection[int | None]) -> dict[int, Heading]:
    return {n: Heading.of(text) for n, text in enumerate(header) if n not in taken}


def _two_readings(source: str, header: Sequence[str], group: Roles, *fits: _Fit) -> InputError:
    def columns(fit: _Fit) -> str:
        return " and ".join(quoted(header[n]) for n in fit if n is not None)

    def options(fit: _Fit) -> str:
        pairs = ((r, header[n]) for r, n in zip(group.names, fit, strict=True) if n is not None)
        return " ".join(column_option(role, name) for role, name in pairs)

    if columns(fits[0]) == columns(fits[1]):
        return InputError(f"{source} has the column {columns(fits[0])} twice. Rename one.")
    return InputError(
        f"{source} can be read in two ways: {' and '.join(group.names)} may be "
        f"{', or '.join(map(columns, fits))}. Choose with {', or with '.join(map(options, fits))}."
    )
