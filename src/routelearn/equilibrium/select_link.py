"""Select-link analysis: where the trips on one link come from, and where they go."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from routelearn.equilibrium.route_flows import maximum_entropy
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.program import per_run


class PairFlow(NamedTuple):
    """One pair's flow on the selected link.

    Attributes
    ----------
    origin, destination, user_class
        The pair, in your ids, and its class if the game has several.
    flow, share
        Its flow on the link, and that as a part of all its trips.
    """

    origin: Hashable
    destination: Hashable
    user_class: str | None
    flow: float
    share: float


@dataclass(frozen=True, eq=False)
class SelectLink:
    """What `select_link` found.

    Attributes
    ----------
    link_id, flow
        The link, and its flow, which those of the `pairs` add up to.
    link_flows
        On every link, the flow of the trips that use the selected one.
    pairs
        The pairs that use it, those with the most flow first: see `PairFlow`.
    """

    link_id: Hashable
    flow: float
    link_flows: Floats = field(repr=False)
    pairs: list[PairFlow] = field(repr=False)


@interruptible()
def select_link(game: RoutingGame, link: Hashable, gap: float | None = None) -> SelectLink:
    """The trips that use one link at the equilibrium, by pair and on every other link.

    Link flows do not fix route flows, so these are the most likely ones: those of maximum entropy.
    No route is listed.

    Parameters
    ----------
    game
        From `load`.
    link
        The link's id.
    gap
        The relative gap that the equilibrium must reach, as in `Options`.

    Returns
    -------
    SelectLink

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.select_link(rl.load("braess"), 1).link_flows.round(1)
    array([3000.,    0., 1000., 2000., 2000.])
    """
    require_game(game)
    game = game.compiled
    (position,), ids = game.network.find_links([link]), game.network.node_ids
    loaders, _ = maximum_entropy(game, best_equilibrium(game, gap), by_pair=True)
    link_flows, pairs = np.zeros(game.network.links), []
    for name, layer, loader in zip(game.class_names, game.layers, loaders, strict=True):
        demand, selected = layer.demand, np.arange(len(link_flows)) == position
        flow, shares = (
            array[:, 0] for array in loader.passing(selected, per_run(demand.volume, 1))
        )
        link_flows += flow
        using = np.flatnonzero(shares)
        columns = demand.origin, demand.destination, shares * demand.volume, shares
        pairs += [
            PairFlow(ids[origin], ids[destination], name, flow, share)
            for origin, destination, flow, share in zip(
                *(column[using].tolist() for column in columns), strict=True
            )
        ]
    pairs.sort(key=lambda pair: -pair.flow)
    return SelectLink(link, float(link_flows[position]), link_flows[: game.network.roads], pairs)
