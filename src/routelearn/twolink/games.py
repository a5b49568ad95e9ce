"""The cost formulas of a game that has one pair with two routes."""

from collections import defaultdict

import numpy as np

from routelearn.equilibrium.choice_sets import few_routes, list_routes
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame, require_game
from routelearn.symbolic.floats import float_function
from routelearn.symbolic.formula import parse_formula


def route_formulas(game: RoutingGame) -> tuple[str, str]:
    """The cost of each of the two routes, tolls included, as a formula in its own share x."""
    require_game(game)
    if len(game.layers) > 1:
        raise InputError("The map has one class of travellers; give a game without user classes.")
    [game] = game.layers
    if len(game.demand) != 1:
        raise InputError(f"The game has {len(game.demand):,} pairs; give one with a single pair.")
    if (count := few_routes(game, 2).size) != 2:
        found = "only one route" if count == 1 else "more than two routes"
        raise InputError(f"The game's pair has {found}; give a game with exactly two.")
    game, routes = game.compiled, list_routes(game, "all")
    uses = np.array([routes.arc_flow(shares) > 0 for shares in np.eye(2)])
    first, second = (_formula(game, used, used & other) for used, other in (uses, uses[::-1]))
    for x in (0.0, 0.3, 0.8, 1.0):
        costs = uses @ game.costs(game.demand.total * (np.array([x, 1 - x]) @ uses))
        values = [_value(first, x), _value(second, 1 - x)]
        if not np.allclose(values, costs, rtol=1e-10, atol=0):
            raise InputError(
                "The game's costs are not sums of powers of the flow. Give them as formulas, "
                "with cost1 and cost2."
            )
    return first, second


def _formula(game: RoutingGame, used: np.ndarray, shared: np.ndarray) -> str:
    """A link that both routes share always carries all trips, so its cost is a constant."""
    free, scale, weight, power = game.costs.table[:4]
    terms: dict[float, float] = defaultdict(float, {0.0: float(free[used].sum())})
    for link in np.flatnonzero(used):
        at_full = weight[link] * (game.demand.total / scale[link]) ** power[link]
        for exponent, value in zip(power[link].tolist(), at_full.tolist(), strict=True):
            terms[0.0 if shared[link] else exponent] += value
    parts = [_term(value, exponent) for exponent, value in sorted(terms.items()) if value]
    return " + ".join(parts) or "0"


def _term(coefficient: float, exponent: float) -> str:
    power = "" if exponent == 0 else "*x" if exponent == 1 else f"*x^{exponent:.15g}"
    return f"{coefficient:.15g}{power}".removeprefix("1*")


def _value(formula: str, x: float) -> float:
    return float(float_function(parse_formula(formula).expression)(x))
