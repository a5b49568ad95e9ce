"""From rows to directed links: two-way rows, shared ids, and values per direction."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from routelearn.errors import InputError
from routelearn.io.tables.cells import Cells, cell_of, is_empty, taken
from routelearn.io.tables.numbers import MISSING, is_number
from routelearn.io.tables.roles import BOTH_DIRECTIONS, Heading, column_option
from routelearn.io.tables.table import Table
from routelearn.io.wording import counted, quoted
from routelearn.numerics.arrays import Bools, Floats, Ints

Ids = Sequence[Hashable]

# AequilibraE's and TransCAD's codes.
BOTH, FORWARD, BACKWARD = 0, 1, -1
_IN_WORDS = dict.fromkeys(("both", "twoway", "bidirectional", "abba"), BOTH)
_IN_WORDS |= dict.fromkeys(("oneway", "forward", "ab"), FORWARD)
_IN_WORDS |= dict.fromkeys(("backward", "reverse", "ba"), BACKWARD)
_PER_DIRECTION = re.compile(r"(ab|ba)[_ ](.+)|(.+)[_ ](ab|ba)", re.I)


@dataclass(frozen=True, eq=False)
class Links:
    """The directed links of a table: each one's row, and whether it runs against that row."""

    ids: Ids
    tails: Ids
    heads: Ids
    rows: Ints
    is_back: Bools
    notes: list[str]


def directions_of(table: Table, tails: Ids, heads: Ids) -> Floats:
    """`BOTH`, `FORWARD` or `BACKWARD` for each row, from the columns that can say so."""
    stated = {
        "directed": table.flags("directed"),
        "two_way": 1 - table.flags("two_way"),
        "direction": _direction_codes(table),
    }
    direction = np.full(len(table), np.nan)
    for role, codes in stated.items():
        for row in np.flatnonzero(abs(codes - direction) > 0)[:1]:
            other = next(other for other in stated if not np.isnan(stated[other][row]))
            raise InputError(
                f"{table.place(row)}: {table.heading(other)} and {table.heading(role)} disagree "
                f"on the link's direction. Set one aside, with {column_option(other, '')} or "
                f"{column_option(role, '')}."
            )
        direction = np.where(np.isnan(direction), codes, direction)
    # GMNS's dir_flag is about geometry, but some tools mark a two-way link with 0 or 2 there.
    flag = table.numbers("dir_flag", np.nan)
    doubtful = np.flatnonzero(np.isnan(direction) & ((flag == 0) | (flag == 2)))
    listed_ends = set(zip(tails, heads, strict=True)) if doubtful.size else set()
    for row in doubtful.tolist():
        if (heads[row], tails[row]) not in listed_ends:
            as_direction = column_option("direction", table.heading("dir_flag"))
            raise InputError(
                f"{table.place(row)}: dir_flag is {flag[row]:g}, which may or may not mean a "
                f"two-way link. If 0 does, give {as_direction}; if all are one-way, "
                "--column dir_flag=; or add a column 'directed'."
            )
    return np.where(np.isnan(direction), FORWARD, direction)


def directed_links(table: Table, tails: Ids, heads: Ids, direction: Floats) -> Links:
    """A two-way row gives a second link, right after the first, unless that has its own row."""
    ids = list(table.ids("link_id") if table.has("link_id") else range(1, len(table) + 1))
    direction, notes = direction.copy(), []
    if shared := _sharing_an_id(table, ids, tails, heads, direction):
        for first, second in shared:
            ids[second] = f"{ids[first]}:reverse"
        rows = np.ravel(shared)
        direction[rows] = np.where(direction[rows] == BOTH, FORWARD, direction[rows])
        notes.append(
            f"Both directions share an id on {counted(len(shared), 'road')}. Each row gives one "
            "link, and the second is called ID:reverse."
        )
    two_way = direction == BOTH
    if (direction == FORWARD).all():
        return Links(ids, tails, heads, np.arange(len(ids)), two_way, notes)
    if two_way.any():
        _require_listed_once(table, tails, heads, np.flatnonzero(two_way).tolist())
        notes.append(
            f"Two-way: {counted(int(two_way.sum()), 'row')}. Each gives a link in both "
            "directions, and its capacity holds for each."
        )
    rows = np.repeat(np.arange(len(table)), 1 + two_way)
    is_second = np.r_[False, np.diff(rows) == 0]
    is_back = is_second | (direction[rows] == BACKWARD)
    links = [
        (f"{ids[row]}:reverse" if second else ids[row], *(tails[row], heads[row])[:: 1 - 2 * back])
        for row, second, back in zip(*(a.tolist() for a in (rows, is_second, is_back)), strict=True)
    ]
    link_ids, from_node, to_node = zip(*links, strict=True)
    return Links(link_ids, from_node, to_node, rows, is_back, notes)


def table_per_link(table: Table, links: Links, is_oriented: bool) -> Table:
    """`table` with a row for each link, and each pair of ``_ab`` and ``_ba`` columns as one."""
    grid = table.grid
    pairs: dict[str, dict[str, int]] = {}
    for n, heading in enumerate(grid.header):
        if parts := _PER_DIRECTION.fullmatch(heading):
            side = (parts[1] or parts[4]).lower()
            pairs.setdefault(Heading.of(parts[2] or parts[3]).key, {})[side] = n
    if pairs and not is_oriented:
        raise InputError(
            f"{table.source} is undirected, so its _ab and _ba values have lost their direction. "
            "Give the directed graph."
        )
    if not pairs and len(links.rows) == len(table):
        return table
    header, columns = list(grid.header), [taken(cells, links.rows) for cells in grid.columns]
    named = set(table.layout.named(header, table.reading).values())
    merged = set()
    for pair in pairs.values():
        if "ab" not in pair:
            continue
        forward = pair["ab"]
        if "ba" not in pair and forward in named:
            continue
        back = columns[pair["ba"]] if "ba" in pair else [""] * len(links.rows)
        columns[forward] = _where(links.is_back, back, columns[forward])
        merged.add(pair.get("ba", -1))
        if forward not in named:
            header[forward] = _PER_DIRECTION.sub(r"\2\3", header[forward]) + BOTH_DIRECTIONS
    per_link = Table(
        replace(grid, header=header, columns=columns, place=lambda n: grid.place(links.rows[n])),
        table.layout,
        table.reading,
    )
    per_link.used |= table.used | merged
    return per_link


def _where(is_back: Bools, back: Cells, forward: Cells) -> Cells:
    if isinstance(back, np.ndarray) and isinstance(forward, np.ndarray):
        return np.where(is_back, back, forward)
    sides = zip(is_back.tolist(), back, forward, strict=True)
    return [cell_of(one if against else other) for against, one, other in sides]


def _direction_codes(table: Table) -> Floats:
    """The column ``direction``, unless it holds something else, such as points of the compass."""
    if not table.has("direction") or is_empty(table.cells("direction")):
        return np.full(len(table), np.nan)
    texts = table.texts("direction")
    codes = {text: _IN_WORDS.get(Heading.of(text).key) for text in set(texts)}
    if any(map(is_number, codes)):
        direction = table.numbers("direction", np.nan)
    elif any(code is not None for code in codes.values()):
        unknown = {text: np.nan if text.lower() in MISSING else np.inf for text in codes}
        direction = np.array([unknown[t] if codes[t] is None else codes[t] for t in texts], float)
    else:
        table.disuse("direction")
        return np.full(len(table), np.nan)
    for row in np.flatnonzero(~np.isnan(direction) & ~np.isin(direction, (-1, 0, 1)))[:1]:
        raise InputError(
            f"{table.place(row)}: {table.heading('direction')} is {quoted(texts[row])}. Write 0 "
            "for two-way, 1 for one-way and -1 for one-way backwards; or if the column means "
            "something else, set it aside with --column direction=."
        )
    return direction


def _sharing_an_id(
    table: Table, ids: Ids, tails: Ids, heads: Ids, direction: Floats
) -> list[tuple[int, int]]:
    """The pairs of rows that are the two directions of one road. No others may share an id."""
    if len(set(ids)) == len(ids):
        return []
    first_rows: dict[Hashable, int] = {}
    second_rows: dict[int, int] = {}

    def ends(row: int) -> tuple[Hashable, ...]:
        return (tails[row], heads[row])[:: -1 if direction[row] == BACKWARD else 1]

    for row, id_ in enumerate(ids):
        first = first_rows.setdefault(id_, row)
        if first == row:
            continue
        if ends(row) != ends(first)[::-1] or second_rows.setdefault(first, row) != row:
            raise InputError(
                f"{table.place(row)}: a duplicate of the link id {quoted(id_)} in "
                f"{table.place(first)}, and not just its other direction. Give each link its own "
                "id, or have the rows numbered with --column link_id=."
            )
    return list(second_rows.items())


def _require_listed_once(table: Table, tails: Ids, heads: Ids, two_way: list[int]) -> None:
    """Refuse a table in which every two-way road seems to have a row for each direction."""
    if not _all_mirrored(tails, heads, two_way):
        return
    measures = [table.texts(r) for r in ("free_flow_time", "length") if table.has(r)]
    if not _all_mirrored(tails, heads, two_way, *measures):
        return
    role = next((r for r in ("directed", "two_way", "direction") if table.has(r)), "directed")
    raise InputError(
        f"{table.place(two_way[0])}: this two-way row, like every other, has a twin that runs the "
        f"other way. If each row is one direction, give {column_option(role, '')}. If the twins "
        "are separate roads, list their ends in the same order."
    )


def _all_mirrored(tails: Ids, heads: Ids, rows: list[int], *alike: Ids) -> bool:
    roads = {(tails[n], heads[n], *(c[n] for c in alike)) for n in rows if tails[n] != heads[n]}
    return bool(roads) and all((head, tail, *rest) in roads for tail, head, *rest in roads)
