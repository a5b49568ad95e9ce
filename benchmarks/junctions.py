"""What turns and interactions cost, beside the same networks without them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Row, best_seconds, peak_bytes

import routelearn as rl

DAYS = 300


def rows(data: Path) -> Iterator[Row]:
    with rl.threads(1):
        for name in ("SiouxFalls", "Anaheim", "Chicago-Sketch"):
            yield _interactions(rl.load(data / "tntp" / name))
        yield _movements(data / "gmns")


def _seconds(game: rl.RoutingGame) -> np.ndarray:
    """Those of the equilibrium, and of a run below the critical rate."""
    rate = 0.9 * rl.stability(game).critical_rate
    solving = best_seconds(lambda: rl.user_equilibrium(replace(game)))[0]
    return np.array([solving, best_seconds(lambda: rl.simulate(game, rate=rate, days=DAYS))[0]])


def _interactions(game: rl.RoutingGame) -> Row:
    graph = game.network.graph
    pairs = np.argwhere((graph.head[:, None] == graph.tail) & (graph.tail[:, None] == graph.head))
    table = pd.DataFrame(pairs + 1, columns=["link_id", "other_link_id"]).assign(weight=0.5)
    solving, day = _seconds(rl.load(game, interactions=table)) / _seconds(game)
    work = f"Each link delayed by half of the opposite flow, {game.name}"
    return work, f"a day {day:.2f} ×, and the equilibrium {solving:.1f} × the time without"


def _movements(folder: Path) -> Row:
    options = {"length_unit": "foot", "drop_unreachable": True}
    games = [
        rl.load(folder / "Lima", turns=turns, **options)
        for turns in (None, folder / "Lima-turns" / "movement.csv")
    ]
    turns = games[1].network.turns
    arcs = 1 + np.isfinite(turns.penalty).sum() / games[0].network.links
    solving, day = _seconds(games[1]) / _seconds(games[0])
    before, after = (peak_bytes(lambda game=game: rl.stability(replace(game)))[0] for game in games)
    return (
        f"Lima with its movements: links and turns are {arcs:.1f} × its links",
        f"a day {day:.1f} ×, the equilibrium {solving:.1f} ×, and memory {after / before:.1f} ×",
    )
