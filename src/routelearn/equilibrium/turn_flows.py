"""The flow of each turn at an equilibrium."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from routelearn.equilibrium.logit import logit_equilibrium
from routelearn.equilibrium.route_flows import maximum_entropy
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame, require_game
from routelearn.game.network import Turns
from routelearn.runtime.interrupts import interruptible


class TurnFlow(NamedTuple):
    """One turn that is allowed.

    Attributes
    ----------
    node, from_link, to_link
        The turn, in your ids.
    flow, penalty
        Its flow in car equivalents, and what it costs.
    """

    node: Hashable
    from_link: Hashable
    to_link: Hashable
    flow: float
    penalty: float


@interruptible()
def turn_flows(game: RoutingGame, theta: float | None = None) -> list[TurnFlow]:
    """The flow of every turn that is allowed, at every node that routes may pass.

    Link flows do not fix those of the turns, so they are the most likely ones.

    Parameters
    ----------
    game
        From `load`. It need have no turns of its own.
    theta
        The scale of a logit equilibrium, in place of Wardrop's.

    Returns
    -------
    list of TurnFlow

    Examples
    --------
    >>> import routelearn as rl
    >>> [(t.from_link, t.to_link, round(t.flow)) for t in rl.turn_flows(rl.load("braess"))]
    [(1, 3, 1000), (1, 5, 2000), (2, 4, 1000), (5, 4, 2000)]
    """
    require_game(game)
    if game.network.strategies:
        raise InputError("A game that is given by strategies has no turns.")
    split = _split_everywhere(game.shown).compiled
    if theta is None:
        flow = maximum_entropy(split, best_equilibrium(split))[1].flow
    else:
        flow = logit_equilibrium(split, theta).compiled.flow
    if (compilation := split.network.compilation) is None:
        return []
    network, (before, after, penalty, _) = compilation.shown, compilation.turns
    flow, ids = flow[network.links :], network.link_ids
    return [
        TurnFlow(
            network.ends(before[arc])[1],
            ids[before[arc]],
            ids[after[arc]],
            float(flow[arc]),
            float(penalty[arc]),
        )
        for arc in np.flatnonzero((before >= 0) & (after >= 0))
    ]


def _split_everywhere(game: RoutingGame) -> RoutingGame:
    no_links = np.zeros(0, np.int32)
    turns = (game.network.turns or Turns(no_links, no_links, np.zeros(0)))._replace(everywhere=True)
    base = game.base and _split_everywhere(game.base)
    return replace(game, network=game.network.with_turns(turns), base=base)
