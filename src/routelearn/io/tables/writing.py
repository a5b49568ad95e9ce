"""Results as CSV, written whole or not at all."""

import csv
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

from routelearn.io.tables.ids import as_spreadsheet_text
from routelearn.runtime.atomic import written_whole


def write_csv(path: str | Path, header: Iterable[Hashable], rows: Iterable[Sequence[Any]]) -> None:
    """Write the `rows` under the `header`. Users' text in them has to be spreadsheet text."""
    with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_spreadsheet_text, header))
        writer.writerows(rows)
