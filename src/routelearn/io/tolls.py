"""Toll files: a fixed toll for each of some links."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import pandas as pd

from routelearn.game.checks import non_negative
from routelearn.game.game import RoutingGame
from routelearn.io.ids import require_unique
from routelearn.io.link_rows import link_positions, names_links
from routelearn.io.table import has_columns, read_table


def read_tolls(
    game: RoutingGame, source: str | Path | pd.DataFrame, column: str = "toll"
) -> dict[Hashable, float]:
    """Read ``{link id: toll}``, as `RoutingGame.with_tolls` takes it.

    Parameters
    ----------
    source
        A CSV file or a DataFrame with ``link_id`` (or ``from_node`` and ``to_node``) and `column`.
    column
        The column of tolls, in the game's unit of cost.
    """

    def is_header(header: Sequence[str]) -> bool:
        return names_links(header) and has_columns(header, [column])

    table = read_table(source, "links", is_header, f"the columns link_id and {column}")
    links = [game.network.link_ids[link] for link in link_positions(game.network, table)]
    require_unique(links, "toll on link", table.place)
    tolls = non_negative("toll", table.numbers([column]), table.place)
    return dict(zip(links, tolls.tolist(), strict=True))
