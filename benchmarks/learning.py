"""Logit choice beside Hedge and Wardrop, and travellers under bandit feedback."""

from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
from measure import Row, best_seconds, require_agreement

import routelearn as rl

TRAVELLERS, THETA = 10_000, 0.5


def rows(data: Path) -> list[Row]:
    with rl.threads(1):
        sioux, chicago = (rl.load(data / "tntp" / own) for own in ("SiouxFalls", "Chicago-Sketch"))
        return [_logit_day(sioux), _logit_equilibrium(chicago), _bandits()]


def _seconds(*works) -> np.ndarray:
    """The least processor time of each, taken in turns. The first round compiles."""
    turns = [[best_seconds(work, 1, process_time)[0] for work in works] for _ in range(4)]
    return np.min(turns, axis=0)


def _logit_day(game: rl.RoutingGame) -> Row:
    routes, short, long = rl.list_routes(game, "efficient"), 2000, 22_000

    def run(rule: rl.Rule, days: int):
        return lambda: rl.simulate(game, rule, rate=0.02, days=days, routes=routes)

    # The difference of two lengths leaves out the set-up.
    rules = rl.Logit(0.5, habit=0.5), rl.Hedge()
    seconds = _seconds(*(run(rule, days) for rule in rules for days in (short, long)))
    logit, hedge = (seconds[1::2] - seconds[::2]) / (long - short)
    measured = f"{logit / hedge:.2f} of Hedge's ({logit * 1e6:.1f} µs, {hedge * 1e6:.1f} µs)"
    work = f"A day of Logit with habit, {game.name}, {routes.size:,} routes"
    return work, measured


def _logit_equilibrium(game: rl.RoutingGame) -> Row:
    # A copy of the game remembers no earlier result, so the Wardrop start is part of the time.
    logit, wardrop = _seconds(
        lambda: rl.logit_equilibrium(replace(game), THETA),
        lambda: rl.user_equilibrium(replace(game)),
    )
    measured = (
        f"{logit / wardrop:.1f} times the Wardrop equilibrium ({logit:.2g} s, {wardrop:.2g} s)"
    )
    work = f"Logit equilibrium to 1e-10, θ = {THETA}, {game.name}"
    return work, measured


def _bandits() -> Row:
    game, days = rl.load("braess"), 2000

    def run() -> None:
        found = rl.simulate(game, rl.Exp3(), rate=1e-3, days=days, travellers=TRAVELLERS)
        require_agreement(found.regret < found.regret_bound, "the regret is above its bound")

    each = 1e9 * _seconds(run)[0] / (days * TRAVELLERS)
    work = f"{TRAVELLERS:,} travellers under Exp3, braess"
    return work, f"{each:.0f} ns a traveller and day"
