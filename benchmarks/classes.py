"""The equilibrium solver: user classes and conical delays beside AequilibraE, and warm starts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, peer_equilibrium, require_agreement

import routelearn as rl
from routelearn.equilibrium.solve import best_equilibrium

# The trucks' distance weight, and the links that they may not use.
TRUCKS = {
    "SiouxFalls": (0.5, [29, 48]),
    "Anaheim": (1e-4, [300, 301]),
    "Chicago-Sketch": (0.5, [600, 900]),
}
# The links that are widened, by their rank in flow.
WIDENED = (20, 100, 200, 300, 400)


def rows(data: Path, peer_python: str) -> list[Row]:
    table = []
    with rl.threads(1):
        for name, (weight, banned) in TRUCKS.items():
            trucks = rl.UserClass("truck", None, 0.1, 2.5, distance_weight=weight, banned=banned)
            game = rl.load(data / "tntp" / name, classes=[rl.UserClass("car", share=0.8), trucks])
            table.append(_beside_peer(f"Two classes to 1e-10, {name}", game, peer_python))
        for name in ("SiouxFalls", "Anaheim"):
            game = rl.load(data / "tntp" / name, delay="conical")
            table.append(_beside_peer(f"Conical delays to 1e-10, {name}", game, peer_python, 4.0))
        table.append(_warm_start(rl.load(data / "tntp" / "Chicago-Sketch")))
    return table


def _beside_peer(work: str, game: rl.RoutingGame, peer: str, conical: float | None = None) -> Row:
    # A copy of the game remembers no earlier result.
    seconds, found = best_seconds(lambda: rl.user_equilibrium(replace(game), 1e-10))
    theirs, flows = peer_equilibrium(peer, game, found.potential, conical)
    apart = np.abs(flows.sum(axis=0) - found.flow).sum() / found.flow.sum()
    require_agreement(apart < 1e-2, f"the flows are {apart:.2g} apart")
    measured = f"{seconds / theirs:.3f} of AequilibraE's time to 1e-6 ({seconds:.2g} s, "
    return (
        work,
        f"{measured}{theirs:.1f} s); flows {apart:.0e} apart",
    )


def _warm_start(game: rl.RoutingGame) -> Row:
    flow, cold, warm = rl.user_equilibrium(game).flow, 0.0, 0.0
    for link in np.argsort(-flow)[list(WIDENED)]:
        capacity = 1 + 0.5 * (np.arange(len(flow)) == link)
        wider = replace(game, travel_costs=game.travel_costs.scaled(capacity**0, capacity))
        cold += best_seconds(lambda wider=wider: best_equilibrium(replace(wider)))[0]
        seconds, found = best_seconds(lambda new=wider: best_equilibrium(replace(new), near=game))
        require_agreement(found.relative_gap <= 1e-12, "the warm start misses the gap")
        warm += seconds
    measured = f"{warm / cold:.2f} of a cold solve"
    return f"One link widened, {game.name}", measured
