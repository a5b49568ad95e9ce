"""What all elasticities and a one-link scenario cost, and how exact the elasticities are."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import Row, best_seconds, require_agreement

import routelearn as rl
from routelearn.equilibrium.solve import best_equilibrium

# The critical rate has six digits, so a shorter step would show its error and not the adjoint's.
_STEP = 2e-3
_LINKS = 20


def rows(data: Path) -> list[Row]:
    games = {name: rl.load(data / "tntp" / name) for name in ("Anaheim", "Chicago-Sketch")}
    with rl.threads(1):
        chicago = games["Chicago-Sketch"]
        return [
            _elasticities(chicago),
            _of_logit(chicago),
            _scenarios(chicago),
            *map(_accuracy, games.items()),
        ]


def _seconds(work: Callable[[rl.RoutingGame], object], game: rl.RoutingGame) -> float:
    """The least processor time of a few runs, each on a copy of which nothing is remembered."""
    return best_seconds(lambda: work(replace(game)), clock=time.process_time)[0]


def _elasticities(game: rl.RoutingGame) -> Row:
    one, every = _seconds(rl.stability, game), _seconds(rl.sensitivity, game)
    measured = f"{every / one:.2f} × one equilibrium and critical rate ({every:.2f} s, {one:.2f} s)"
    return (
        f"All {game.network.links:,} elasticities, Chicago-Sketch",
        measured,
    )


def _of_logit(game: rl.RoutingGame) -> Row:
    one = _seconds(lambda fresh: rl.stability(fresh, rl.Logit()), game)
    every = _seconds(lambda fresh: rl.sensitivity(fresh, rl.Logit(), rate=0.5), game)
    measured = f"{every / one:.2f} × its critical rate ({every:.1f} s, {one:.1f} s)"
    return "The same for Logit", measured


def _scenarios(game: rl.RoutingGame) -> Row:
    """Each of five busy links is closed in one scenario, and made half as wide again in another."""
    flow, warm, cold = rl.user_equilibrium(game).flow, 0.0, 0.0
    from_base = partial(best_equilibrium, near=game)
    rising = np.flatnonzero(game.costs.rises)
    for link in rising[np.argsort(-flow[rising])][10:260:50]:
        for kind, value in (("close", None), ("capacity", 1.5)):
            scenario = game.with_changes(rl.Change(kind, game.network.link_ids[link], value), True)
            warm += _seconds(from_base, scenario)
            cold += _seconds(best_equilibrium, scenario)
            ratio = from_base(scenario).potential / best_equilibrium(scenario).potential
            require_agreement(abs(ratio - 1) < 1e-10, "the potentials of a scenario")
    measured = f"{warm / cold:.2f} of a cold solve ({warm / 10:.3f} s, {cold / 10:.3f} s)"
    return "A one-link scenario, Chicago-Sketch", measured


def _accuracy(named: tuple[str, rl.RoutingGame]) -> Row:
    """On the links that matter most to either figure, among those where no route comes or goes."""
    name, game = named
    found, errors, tried = rl.sensitivity(game), [], 0
    size = np.abs([found.critical_rate_elasticity, found.total_cost_elasticity])
    order = dict.fromkeys(np.argsort(-size, axis=1).T.ravel().tolist())
    routes = np.sort(rl.route_flows(game).routes.keys)
    for link in order:
        changes = (
            rl.Change("capacity", game.network.link_ids[link], np.exp(h)) for h in (-_STEP, _STEP)
        )
        sides, tried = [game.with_changes(own) for own in changes], tried + 1
        if all(np.array_equal(np.sort(rl.route_flows(own).routes.keys), routes) for own in sides):
            figures = [
                (rl.stability(g).critical_rate, rl.user_equilibrium(g).total_cost) for g in sides
            ]
            differences = np.diff(np.log(figures), axis=0)[0] / (2 * _STEP)
            errors.append(
                differences
                - (found.critical_rate_elasticity[link], found.total_cost_elasticity[link])
            )
        if len(errors) == _LINKS:
            break
    of_rate, of_cost = np.abs(errors).max(axis=0)
    work = f"Elasticities against differences, {len(errors)} of the first {tried} links of {name}"
    measured = f"off by {of_rate:.0e} for the critical rate, {of_cost:.0e} for total cost"
    return work, measured
