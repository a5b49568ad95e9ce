"""Days of Hedge beside the loop that a student would write in NumPy."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, require_agreement

import routelearn as rl

# The plain loop costs the same on each day, so it is timed on fewer.
PLAIN_DAYS = 5000
SWEEP_RATES, SWEEP_DAYS = 256, 1000


def rows(data: Path) -> list[Row]:
    """Single runs at twice the critical rate, where no day repeats for free, and a sweep."""
    sioux_falls = rl.load(data / "tntp" / "SiouxFalls")
    work = [(rl.load("two-links"), 200_000), (rl.load("braess"), 200_000), (sioux_falls, 20_000)]
    with rl.threads(1):
        return [*(_run(game, days) for game, days in work), _sweep(sioux_falls)]


class Plain:
    """Hedge on the equilibrium's routes, with a dense matrix, and with no figures but the flows."""

    def __init__(self, game: rl.RoutingGame) -> None:
        self.game, self.routes = game, rl.list_routes(game)
        self._links = np.array([self.routes.costs(own) for own in np.eye(game.network.links)])

    def flow(self, rate: float, days: int) -> np.ndarray:
        """The link flows of the last day, from equal shares."""
        links, costs, routes = self._links, self.game.costs, self.routes
        free, weight, scale, power = costs.free, costs.weight[:, 0], costs.scale, costs.power[:, 0]
        first, pair, scores = routes.offsets[:-1], routes.pair, np.zeros(routes.size)
        for _ in range(days):
            weights = np.exp(np.minimum.reduceat(scores, first)[pair] - scores)
            flow = links @ (routes.trips * weights / np.add.reduceat(weights, first)[pair])
            scores += rate * ((free + weight * (flow / scale) ** power) @ links)
        return flow

    def seconds_a_day(self, rate: float) -> float:
        """Its time, once it has been seen to give our flows."""
        ours = rl.simulate(self.game, rate=rate, days=8, routes=self.routes, start="uniform")
        require_agreement(np.allclose(self.flow(rate, 8), ours.flow), "the plain loop's flows")
        return best_seconds(lambda: self.flow(rate, PLAIN_DAYS))[0] / PLAIN_DAYS


def _run(game: rl.RoutingGame, days: int) -> Row:
    rate = 2 * rl.stability(game).critical_rate
    ours = best_seconds(lambda: rl.simulate(replace(game), rate=rate, days=days))[0] / days
    return _row(f"A day of Hedge, {game.name}", ours, Plain(game).seconds_a_day(rate))


def _sweep(game: rl.RoutingGame) -> Row:
    rates = rl.stability(game).critical_rate * np.linspace(0.5, 3, SWEEP_RATES)
    ours = best_seconds(lambda: rl.sweep(replace(game), rate=rates, days=SWEEP_DAYS))[0]
    work = f"A day in a sweep of {SWEEP_RATES} rates, {game.name}"
    return _row(work, ours / SWEEP_RATES / SWEEP_DAYS, Plain(game).seconds_a_day(rates[0]))


def _row(work: str, ours: float, plain: float) -> Row:
    return (
        work,
        f"{plain / ours:.1f} × a plain NumPy loop ({1e6 * ours:.2f} µs, {1e6 * plain:.1f} µs)",
    )
