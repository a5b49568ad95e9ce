"""The syntax that TNTP's files share: tags on top, comments after ~, and rows of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative
from routelearn.io.files.kinds import has_layers, is_workbook
from routelearn.io.files.reading import Reading
from routelearn.io.tables.ids import to_ids
from routelearn.io.tables.numbers import decimal_marks, is_number, to_numbers
from routelearn.io.wording import listed, quoted

_TAG = re.compile(r"<\s*(NUMBER|END|TOTAL)\s+O[FD]\s", re.I)
# An origin's block of trips, or a link: seven or more numbers between blanks, and a semicolon.
_UNTAGGED = re.compile(
    r"^[ \t]*(?:origin[ \t]+\d+\s+\d+[ \t]*:|(?:[-+.\deE]+[ \t]+){6,}[-+.\deE]*;[ \t]*$)",
    re.I | re.M,
)
# With nothing else between three or more numbers, a comma is no decimal mark.
_BETWEEN_COMMAS = re.compile(r"^(?: *[-+.\deE]+ *,){2}.*", re.M)
_CHARACTERS_THAT_TELL = 20_000
_END_OF_METADATA = re.compile(r"<\s*END\s+OF\s+METADATA\s*>.*", re.I)


@dataclass(frozen=True)
class TntpFile:
    """A file's tags, and the text after them, which starts on line `first_line`."""

    path: Path
    tags: dict[str, str]
    body: str
    first_line: int
    _asked: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path, reading: Reading) -> "TntpFile":
        """Split the file at ``<END OF METADATA>``. One without any tags is all body."""
        text = reading.text(path)
        end = _END_OF_METADATA.search(text)
        if end is None and not _TAG.search(text):
            return cls(path, {}, text, 1)
        if end is None:
            raise InputError(
                f"{path} has tags but no <END OF METADATA> line, so it may be cut off. Check that "
                "it is whole, and add that line after the tags."
            )
        head = text[: end.start()]
        found = re.findall(r"<([^<>\n]*)>([^~<\n]*)", re.sub("~.*", "", head))
        tags = {
            " ".join(tag.upper().split()): value.strip().strip(";").strip() for tag, value in found
        }
        return cls(path, tags, text[end.end() :], head.count("\n") + 1)

    def number(self, tag: str) -> float | None:
        """The value of `tag`, if the file has it."""
        self._asked.add(tag)
        if tag not in self.tags:
            return None

        def place(_row: int) -> str:
            return f"{self.path}, <{tag}>"

        value = to_numbers([self.tags[tag]], "value", place, marks_elsewhere=self.decimal_marks)
        return float(non_negative("value", value, place)[0])

    def number_or(self, tag: str, default: float) -> float:
        """The value of `tag`, or `default` if the file does not have it."""
        value = self.number(tag)
        return default if value is None else value

    def decimal_marks(self) -> set[str]:
        """The decimal marks that the values after the metadata show."""
        return decimal_marks(re.split(r"[\s;:]+", re.sub("~.*", "", self.body)))

    def notes(self, of: str) -> list[str]:
        """The tags that nobody has asked for, apart from those that only describe the file."""
        known = self._asked | {"NUMBER OF ZONES", "ORIGINAL HEADER"}
        unused = [f"<{tag}>" for tag in self.tags if tag not in known]
        return [f"Tags of the {of} not used: {listed(unused)}."] if unused else []


def is_named_as_table(path: Path) -> bool:
    """Whether `path` has an ending that no TNTP file has."""
    return path.suffix.lower() in (".csv", ".tsv") or is_workbook(path) or has_layers(path)


def is_tntp(path: Path, reading: Reading) -> bool:
    """Whether `path` ends in .tntp or, without ending like a table, reads like TNTP."""
    if path.suffix.lower() == ".tntp":
        return True
    if is_named_as_table(path):
        return False
    head = reading.text(path)[:_CHARACTERS_THAT_TELL]
    return bool(_TAG.search(head) or _UNTAGGED.search(head))


def node_numbers(cells: list[str], name: str, place: Place) -> list[int]:
    """Read a column of node or zone ids, which in TNTP are whole numbers."""
    try:
        return list(map(int, cells))
    except ValueError:
        ids = to_ids(cells, name, place)
    for row, id_ in enumerate(ids):
        if not isinstance(id_, int):
            raise InputError(
                f"{place(row)}: the {name} is {quoted(id_)}, which is not a whole number. "
                "Correct it, or start the line with ~ if it is a comment."
            )
    return cast(list[int], ids)


def require_declared_count(
    file: TntpFile, what: str, starts: list[int], ends: list[int], place: Place
) -> set[int]:
    """The ids in two columns, which may not outnumber the tag ``<NUMBER OF what>``.

    Ids may have gaps and so pass that number; one id too many is how a typing error shows.
    """
    ids = {*starts, *ends}
    declared = file.number_or(f"NUMBER OF {what}", np.inf)
    if len(ids) > declared:
        last = max(ids)
        row = min(column.index(last) for column in (starts, ends) if last in column)
        raise InputError(
            f"{place(row)}: with {what.lower()[:-1]} {last} the file has {len(ids):,} "
            f"{what.lower()}, but <NUMBER OF {what}> says {declared:,.0f}. "
            "Correct the id or the tag."
        )
    return ids


def numbered_rows(text: str, first_line: int = 1) -> tuple[list[int], list[str]]:
    """The lines of `text` that hold more than a comment, with their numbers."""
    lines = re.sub("~.*", "", text).replace(";", "\t").split("\n")
    kept = [index for index, line in enumerate(lines) if line and not line.isspace()]
    return [index + first_line for index in kept], [lines[index] for index in kept]


def leading_columns(path: Path, text: str, names: Sequence[str]) -> tuple[list[list[str]], Place]:
    """The first columns, called `names`, of a node or flow file, below whatever heads it."""
    text = _BETWEEN_COMMAS.sub(lambda line: line[0].replace(",", "\t"), text)
    numbers, lines = without_heading(*numbered_rows(text))
    rows = [line.replace(":", " ").split() for line in lines]

    def place(row: int) -> str:
        return f"{path}, line {numbers[row]}"

    for row, cells in enumerate(rows):
        if len(cells) < len(names):
            raise InputError(f"{place(row)}: expected {', '.join(names)}. Complete the line.")
    return [[cells[column] for cells in rows] for column in range(len(names))], place


def without_heading(numbers: list[int], lines: list[str]) -> tuple[list[int], list[str]]:
    """Drop the titles and column names on top: the lines that are mostly not numbers."""

    def is_data(line: str) -> bool:
        cells = line.split()
        return "<" not in line and 2 * sum(map(is_number, cells)) > len(cells)

    first = next((index for index, line in enumerate(lines) if is_data(line)), len(lines))
    return numbers[first:], lines[first:]
