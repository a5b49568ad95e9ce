"""How far a flow is from equilibrium."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.interrupts import interruptible


@interruptible()
def relative_gap(game: RoutingGame, flow: ArrayLike | Mapping[str, ArrayLike]) -> float:
    """1 - (demand × shortest cost) / (flow × cost), over the whole network.

    Parameters
    ----------
    game
        From `load`.
    flow
        One value per link. With several user classes, ``{name: its vehicles on each link}``, or a
        row of car equivalents for each.

    Returns
    -------
    float

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.relative_gap(rl.load("pigou"), [0.5, 0.5])
    0.33333333333333337
    """
    require_game(game)
    game, rows = game.compiled, game.with_arcs(_class_flows(game, flow))
    spent = least = 0.0
    for layer, class_flow in zip(game.layers, rows, strict=True):
        cost = layer.costs(rows.sum(axis=0))
        for link in np.flatnonzero(layer.network.blocked & (class_flow > 0))[:1]:
            raise InputError(f"These flows use {game.network.describe_link(link)}, closed to them.")
        paid, cheapest = (
            np.sum(class_flow * cost),
            np.sum(layer.demand.volume * shortest_costs(layer, cost)),
        )
        if paid < 0.999 * cheapest:
            raise InputError(
                "These flows cannot carry the demand: they cost less than its cheapest routes."
            )
        spent, least = spent + paid, least + cheapest
    return gap_of(spent, least)


def gap_of(spent: float, least: float) -> float:
    """The relative gap of trips that cost `spent`, and at best would cost `least`."""
    return max(0.0, float(1 - least / spent)) if spent else 0.0


def _class_flows(game: RoutingGame, flow: ArrayLike | Mapping[str, ArrayLike]) -> Floats:
    rows: list[Floats] = []
    if not isinstance(flow, Mapping):
        rows = list(np.array(flow, dtype=np.float64, ndmin=2))
    elif sorted(map(game.class_index, flow)) == list(range(len(game.classes))):
        rows = [part.pce * np.asarray(flow[part.name], dtype=np.float64) for part in game.classes]
    if len(rows) != len(game.layers):
        each = "the flows of each class, as {name: vehicles on each link}"
        raise InputError(f"Give {each if game.classes else 'one flow for each link'}.")
    for row in (row for row in rows if row.shape != (game.network.links,)):
        raise InputError(f"There are {game.network.links} links but {row.size} flows.")
    return np.array(rows)
