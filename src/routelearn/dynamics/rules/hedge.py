"""Hedge, or multiplicative weights."""

from routelearn.dynamics.scores import CumulativeRule
from routelearn.numerics.arrays import Floats


class Hedge(CumulativeRule):
    """Each day, multiply every route's weight by exp(-rate × its cost).

    A route's score is a sum over its links, so Hedge can run on all routes without listing them.

    Parameters
    ----------
    memory_loss
        The part of each score that is forgotten each day, from 0 to 1.
    optimism
        How many times more the latest day counts, for one day. 1 is the optimistic method.
    """

    route_free = True

    def regret_term(self, step: Floats) -> Floats | None:
        return None if self.memory_loss or self.optimism else step**2 / 8
