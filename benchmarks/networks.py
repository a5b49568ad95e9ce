"""Equilibria beside AequilibraE, days beside SciPy's Dijkstra, and the critical rate."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, dijkstra_seconds, peer_equilibrium, require_agreement

import routelearn as rl

NETWORKS = ("Chicago-Sketch", "Winnipeg", "Berlin-Center")
# Rates of a third to a half of the critical one.
RATES = {"Chicago-Sketch": 0.1, "Berlin-Center": 0.03}
DAYS = 1000


def rows(data: Path, peer_python: str) -> list[Row]:
    table = []
    for name in NETWORKS:
        game = rl.load(data / "tntp" / name)
        with rl.threads(1):
            # A copy of the game remembers no earlier result.
            seconds, found = best_seconds(lambda game=game: rl.user_equilibrium(replace(game)))
            peer, _ = peer_equilibrium(peer_python, game, found.potential)
            measured = f"{seconds / peer:.3f} of AequilibraE's time to 1e-6"
            measured += f" ({seconds:.2f} s, {peer:.1f} s)"
            work = f"Equilibrium to 1e-12, {name}"
            table.append((work, measured))
            if name in RATES:
                table.append(_critical_rate(name, game, seconds))
        if name in RATES:
            table += _days(name, game)
    return table


def _critical_rate(name: str, game: rl.RoutingGame, equilibrium_seconds: float) -> Row:
    rl.user_equilibrium(game)
    ratio = best_seconds(partial(rl.stability, game))[0] / equilibrium_seconds
    return f"Critical rate, {name}", f"{ratio:.2f} of the equilibrium's time"


def _days(name: str, game: rl.RoutingGame) -> list[Row]:
    timed, repeats = [], 3 if game.work < 10**7 else 1
    for count in (1, 2):
        with rl.threads(count):
            timed.append(
                best_seconds(
                    lambda: rl.simulate(replace(game), rate=RATES[name], days=DAYS), repeats
                )
            )
    (one, expected), (two, run) = timed
    require_agreement(np.array_equal(run.flows, expected.flows), "two threads change the flows")
    ratio = one / DAYS / dijkstra_seconds(game)
    measured = f"{ratio:.3f} of SciPy's Dijkstra ({1000 * one / DAYS:.1f} ms)"
    return [
        (f"A day of Hedge, {name}", measured),
        (
            f"Two threads on days, {name}",
            f"{one / two:.2f} × one thread",
        ),
    ]
