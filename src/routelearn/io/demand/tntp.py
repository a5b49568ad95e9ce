"""TNTP trips files: blocks of ``destination : trips;`` under ``Origin n``."""

import re
from bisect import bisect_right
from itertools import islice
from operator import ne
from pathlib import Path

import numpy as np

from routelearn.errors import InputError
from routelearn.game.checks import non_negative
from routelearn.game.limits import require_within_limit
from routelearn.io.files.reading import Reading
from routelearn.io.parts import Trips
from routelearn.io.tables.numbers import to_numbers
from routelearn.io.tables.tntp import TntpFile, node_numbers, require_declared_count
from routelearn.io.wording import quoted
from routelearn.numerics.arrays import Bools, Floats

_ENTRY = re.compile(r"[\s;]*[^\s:;]+\s*:\s*[^\s:;]+")


def read_trips(path: Path, reading: Reading) -> Trips:
    """Read a trips file, and check it against its own total."""
    file = TntpFile.read(path, reading)
    body = re.sub("~.*", "", file.body).lower()
    require_within_limit("pairs", body.count(":"), "Merge zones.", path)
    blocks = list(re.finditer(r"origin\b[^\S\n]*([^\s;:]*):?", body))

    def at(offset: int) -> str:
        line = file.first_line + body.count("\n", 0, offset)
        return f"{path}, line {line}"

    if not blocks:
        raise InputError(f"{path} has no 'Origin' line. Give a whole trips file as the demand.")
    if stray := re.search(r"^[^\S\n]*\d+\s*:\s*\d", body[: blocks[0].start()], re.M):
        raise InputError(f"{at(stray.start())}: these trips have no 'Origin' line above. Add it.")
    zones = node_numbers([block[1] for block in blocks], "origin", lambda n: at(blocks[n].start()))

    origins: list[int] = []
    first_rows: list[int] = []
    ends: list[str] = []
    volumes: list[str] = []
    stops = [*(block.start() for block in blocks[1:]), len(body)]
    for zone, block, stop in zip(zones, blocks, stops, strict=True):
        words = body[block.end() : stop].replace(";", " ").replace(":", " : ").split()
        entries = words.count(":")
        if len(words) != 3 * entries or words[1::3].count(":") != entries:
            offset, found = _first_malformed(body, block.end(), stop)
            raise InputError(
                f"{at(offset)}: expected 'destination : trips;' but found {quoted(found)}. "
                "The line is cut off or malformed; correct it."
            )
        first_rows.append(len(origins))
        origins += [zone] * entries
        ends += words[0::3]
        volumes += words[2::3]

    def place(row: int) -> str:
        index = bisect_right(first_rows, row) - 1
        colons = re.compile(":").finditer(body, blocks[index].end())
        return at(next(islice(colons, row - first_rows[index], None)).start())

    destinations = node_numbers(ends, "destination", place)
    volume = non_negative("number of trips", to_numbers(volumes, "number of trips", place), place)
    require_declared_count(file, "ZONES", origins, destinations, place)
    _require_declared_total(file, volume, np.fromiter(map(ne, origins, destinations), bool))
    weights = file.number("TOLL FACTOR"), file.number("DISTANCE FACTOR")
    volume = volume * file.number_or("DEMAND MULTIPLIER", 1.0)
    # A count may be huge, and zones need not be numbered from 1.
    declared, named = file.number_or("NUMBER OF ZONES", 0), {*zones, *destinations}
    if min(named) >= 1 and max(named) <= declared < 2 * len(named):
        zones = list(range(1, int(declared) + 1))
    notes = file.notes("demand")
    return Trips(str(path), origins, destinations, volume, place, False, notes, zones, *weights)


def _first_malformed(body: str, start: int, stop: int) -> tuple[int, str]:
    """Where the entries that begin at `start` stop making sense, and the rest of that line."""
    while entry := _ENTRY.match(body, start, stop):
        start = entry.end()
    rest = body[start:stop].lstrip("; \t\n")
    return stop - len(rest), rest.partition("\n")[0].strip()


def _require_declared_total(file: TntpFile, volume: Floats, between_zones: Bools) -> None:
    """Refuse trips that miss ``<TOTAL OD FLOW>`` by more than rounding explains."""
    declared = file.number("TOTAL OD FLOW")
    if declared is None:
        return
    digits, e, exponent = file.tags["TOTAL OD FLOW"].replace(",", ".").lower().partition("e")
    last_digit = float(re.sub(r"\d", "0", digits)[:-1] + "1" + e + exponent)
    # Under half of the smallest entry, so that a single lost entry shows.
    entry_rounding = min(1e-3 * declared, volume[volume > 0].min(initial=np.inf) / 2)
    allowed = max(last_digit / 2, entry_rounding, 1e-6 * declared)
    with np.errstate(over="ignore"):
        total, without_diagonal = volume.sum(), volume[between_zones].sum()
    if min(abs(total - declared), abs(without_diagonal - declared)) > allowed:
        cause = "is cut off" if total < declared else "has entries too many"
        raise InputError(
            f"{file.path} has {total:,.10g} trips, but <TOTAL OD FLOW> says {declared:,.10g}. "
            f"The file {cause}, or the tag is out of date; restore the file or correct the tag."
        )
