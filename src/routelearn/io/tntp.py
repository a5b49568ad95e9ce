"""TNTP net and node files, and the metadata that every TNTP file starts with."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative
from routelearn.game.limits import require_within_limit
from routelearn.game.network import Network
from routelearn.io.catalogue import links_checksum, recognise
from routelearn.io.decimals import is_number, to_numbers
from routelearn.io.folders import TNTP_ENDING, beside, network_name
from routelearn.io.geojson import read_points
from routelearn.io.ids import to_ids
from routelearn.io.parts import Coordinates, Roads, bpr_or_blocked
from routelearn.io.text import quoted, read_text
from routelearn.numerics.arrays import Floats

_END_OF_METADATA = re.compile(r"<\s*END\s+OF\s+METADATA\s*>.*", re.I)

_FIELDS = ("init_node", "term_node", "capacity", "length", "free_flow_time", "b", "power")
_USUAL_FIELDS = (*_FIELDS, "speed", "toll", "link_type")


@dataclass(frozen=True)
class TntpFile:
    """A file's tags, and the text after them, which starts on line `first_line`."""

    path: Path
    tags: dict[str, str]
    body: str
    first_line: int

    @classmethod
    def read(cls, path: Path) -> "TntpFile":
        """Split the file at ``<END OF METADATA>``."""
        text = read_text(path)
        end = _END_OF_METADATA.search(text)
        if end is None:
            raise InputError(
                f"{path} has no <END OF METADATA> line, so it is cut off or is not a TNTP net "
                "or trips file. Check that it is the right file, and whole."
            )
        head = text[: end.start()]
        found = re.findall(r"<([^<>\n]*)>([^~<\n]*)", re.sub("~.*", "", head))
        tags = {
            " ".join(tag.upper().split()): value.strip().strip(";").strip() for tag, value in found
        }
        return cls(path, tags, text[end.end() :], head.count("\n") + 1)

    def number(self, tag: str) -> float | None:
        """The value of `tag`, if the file has it."""
        if tag not in self.tags:
            return None

        def place(_row: int) -> str:
            return f"{self.path}, <{tag}>"

        value = to_numbers([self.tags[tag]], "value", place, whole_file=self.cells)
        return float(non_negative("value", value, place)[0])

    def number_or(self, tag: str, default: float) -> float:
        """The value of `tag`, or `default` if the file does not have it."""
        value = self.number(tag)
        return default if value is None else value

    def cells(self) -> list[str]:
        """Every value after the metadata."""
        return re.split(r"[\s;:]+", re.sub("~.*", "", self.body))


def is_tntp(path: Path) -> bool:
    """Whether `path` ends in .tntp or, without ending like a table, has TNTP's tags."""
    suffix = path.suffix.lower()
    if suffix in (".tntp", ".csv", ".tsv"):
        return suffix == ".tntp"
    return re.search(r"<\s*(NUMBER|END|TOTAL)\s+O[FD]\s", read_text(path), re.I) is not None


def read_net(path: Path, time_unit: str | None) -> Roads:
    """Read a net file, with the coordinates that lie beside it."""
    file = TntpFile.read(path)
    columns, place = _link_columns(file)
    points_are_decimal = not any("," in "".join(column) for column in columns.values())

    def numbers(field: str, blank: float | None = None) -> Floats:
        return to_numbers(
            columns.get(field, [""] * len(columns["b"])),
            "B" if field == "b" else field.replace("_", " "),
            place,
            blank=blank,
            whole_file=file.cells,
            points_are_decimal=points_are_decimal,
        )

    tails, heads = (node_numbers(columns[end], end.replace("_", " "), place) for end in _FIELDS[:2])
    time, length = numbers("free_flow_time"), numbers("length", np.nan)
    costs, blocked = bpr_or_blocked(
        time, numbers("capacity"), numbers("b"), numbers("power"), place
    )
    nodes = require_declared_count(file, "NODES", tails, heads, place)
    public = recognise(links_checksum(tails, heads, length, time))
    coordinates, crs = _coordinates_beside(path)
    first_through = file.number_or("FIRST THRU NODE", 0)
    network = Network(
        tails,
        heads,
        closed_zones=[node for node in nodes if node < first_through],
        blocked=blocked,
        coordinates=coordinates,
        crs=crs or public.crs,
    )
    return Roads(
        name=network_name(path),
        network=network,
        costs=costs,
        cost_unit=time_unit or public.cost_unit,
        place=place,
        length=length,
        toll=numbers("toll", 0.0),
        toll_weight=file.number_or("TOLL FACTOR", public.toll_weight),
        distance_weight=file.number_or("DISTANCE FACTOR", public.distance_weight),
        notes=public.notes(),
    )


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
    numbers, lines = _without_heading(*numbered_rows(text))
    rows = [line.replace(":", " ").split() for line in lines]

    def place(row: int) -> str:
        return f"{path}, line {numbers[row]}"

    for row, cells in enumerate(rows):
        if len(cells) < len(names):
            raise InputError(f"{place(row)}: expected {', '.join(names)}. Complete the line.")
    return [[cells[column] for cells in rows] for column in range(len(names))], place


def _without_heading(numbers: list[int], lines: list[str]) -> tuple[list[int], list[str]]:
    """Drop the titles and column names on top: the lines that are mostly not numbers."""

    def is_data(line: str) -> bool:
        cells = line.split()
        return "<" not in line and 2 * sum(map(is_number, cells)) > len(cells)

    first = next((index for index, line in enumerate(lines) if is_data(line)), len(lines))
    return numbers[first:], lines[first:]


def _link_columns(file: TntpFile) -> tuple[dict[str, list[str]], Place]:
    """The cells of each field, after checking that no link is missing or incomplete."""
    declared = file.number("NUMBER OF LINKS")
    require_within_limit("links", declared or 0, "Use a part of the network.", file.path)
    numbers, lines = _without_heading(*numbered_rows(file.body, file.first_line))
    require_within_limit("links", len(lines), "Use a part of the network.", file.path)

    def place(row: int) -> str:
        return f"{file.path}, line {numbers[row]}"

    if not lines or "TOTAL OD FLOW" in file.tags:
        raise InputError(
            f"{file.path} holds no links, as lines of numbers between tabs or spaces. "
            "Give the whole net file as the network."
        )
    fields = _field_names(file.body)
    rows = [_fields_of(line, len(fields)) for line in lines]
    width = max(Counter(map(len, rows)).most_common(1)[0][0], len(_FIELDS))
    for row, cells in enumerate(rows):
        if len(cells) != width:
            raise InputError(
                f"{place(row)}: there are {len(cells)} values where a link needs {width} "
                f"({', '.join(fields[:width])}). The line is cut off or malformed; correct it."
            )
    if declared is not None and declared != len(rows):
        cause = "is cut off" if len(rows) < declared else "has lines too many"
        raise InputError(
            f"{file.path} has {len(rows):,} links, but <NUMBER OF LINKS> says {declared:,.0f}. "
            f"The file {cause}, or the tag is out of date; restore the file or correct the tag."
        )
    cells = list(chain.from_iterable(rows))
    return {field: cells[index::width] for index, field in enumerate(fields[:width])}, place


def _field_names(body: str) -> Sequence[str]:
    """The usual order of fields, unless a comment gives their usual names in another."""
    for comment in re.findall("~(.*)", body):
        names = comment.lower().replace(";", " ").split()
        if set(names) >= set(_FIELDS):
            return names
    return _USUAL_FIELDS


def _fields_of(line: str, expected: int) -> list[str]:
    """The values on a link's line. Between tabs, a value may be empty."""
    values = line.split()
    if len(values) < expected:
        tabbed = [cell.strip() for cell in line.lstrip().split("\t")][:expected]
        if len(tabbed) == expected and [cell for cell in tabbed if cell] == values:
            return tabbed
    return values


def _read_nodes(path: Path) -> Coordinates:
    (ids, *axes), place = leading_columns(path, read_text(path), ("node", "X", "Y"))
    x, y = (
        to_numbers(axis, "coordinate", place, whole_file=lambda: chain(*axes)).tolist()
        for axis in axes
    )
    return dict(zip(node_numbers(ids, "node", place), zip(x, y, strict=True), strict=True))


def _coordinates_beside(net: Path) -> tuple[Coordinates, str | None]:
    for path in beside(net, f"nodes?{TNTP_ENDING}"):
        return _read_nodes(path), None
    for path in beside(net, r"nodes?\.geojson"):
        return read_points(path)
    return {}, None
