"""How large a run's trouble is: on which links, how far it reaches, and what it costs."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from routelearn.simulation.run import Run

# An extra cost below this is far within the error of any demand matrix.
NEGLIGIBLE_COST = 1e-3
# A link takes part in a swing if it moves by this part of the worst link's trips.
_TAKES_PART = 0.1
# A swing is local if at most this part of the links in use take part.
_LOCAL = 0.1
_WORST_LINKS = 3
# A link with less than this part of the busiest link's flow has only a trace left by learning.
_IN_USE = 1e-6


class LinkSwing(NamedTuple):
    """How far a link's flow moves from day to day.

    Attributes
    ----------
    link_id, from_node, to_node
        The link, in your ids.
    trips, fraction
        The standard deviation of its flow, which for alternating days is the distance of each from
        the mean; and that as a part of its mean flow.
    """

    link_id: Hashable
    from_node: Hashable
    to_node: Hashable
    trips: float
    fraction: float


class Swing(NamedTuple):
    """The size of an oscillation, over the second half of its run.

    Attributes
    ----------
    links
        The three links that swing by most trips: see `LinkSwing`.
    moving_links, used_links, local
        How many links swing by a tenth of the worst or more, how many carry traffic, and whether
        the first are at most a tenth of the second.
    extra_cost, negligible
        How much more travel costs than at rest, as a fraction, and whether that is within 0.1%.
    """

    links: list[LinkSwing]
    moving_links: int
    used_links: int
    local: bool
    extra_cost: float
    negligible: bool


def swing_of(run: Run, extra_cost: float) -> Swing | None:
    """The swing of `run`; None if its traffic settles or does not move."""
    network, size, mean = run.game.network, run.flow_deviation, run.late_mean_flow
    if run.outcome.settles or not size.any():
        return None
    moving = size >= _TAKES_PART * size.max()
    count, used = int(moving.sum()), int((moving | (mean > _IN_USE * mean.max())).sum())
    # Links in a row swing alike but for rounding, which is not to decide their order.
    order = np.argsort(-np.round(size / size.max(), 6), kind="stable")[: min(_WORST_LINKS, count)]
    links = [
        LinkSwing(network.link_ids[n], *network.ends(n), float(size[n]), float(size[n] / mean[n]))
        for n in order
    ]
    negligible = abs(extra_cost) < NEGLIGIBLE_COST
    return Swing(links, count, used, count <= _LOCAL * used, extra_cost, negligible)
