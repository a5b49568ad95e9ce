"""What chance adds: travellers who draw their routes, and costs that are seen with noise."""

import math

import numpy as np

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import kernel
from routelearn.routes.listed.routes import ListedRoutes


def drawn_shares(
    routes: ListedRoutes, shares: Floats, travellers: float, random: np.random.Generator
) -> Floats:
    """The shares that come about when each traveller draws a route.

    The travellers are divided among the pairs by their trips, at least one to each.
    """
    demand = routes.game.demand
    counts = np.maximum(np.rint(travellers * demand.volume / demand.total), 1).astype(np.int64)
    return _multinomial(random, counts, shares, routes.offsets) / counts[routes.pair]


def seen_costs(cost: Floats, noise: float, random: np.random.Generator) -> Floats:
    """`cost` times log-normal factors with mean 1 and standard deviation `noise`."""
    variance = math.log1p(noise**2)
    return cost * random.lognormal(-variance / 2, math.sqrt(variance), len(cost))


@kernel
def _multinomial(random: np.random.Generator, counts: Ints, shares: Floats, offsets: Ints) -> Ints:
    drawn = np.zeros(shares.size, np.int64)
    for pair in range(counts.size):
        own = shares[offsets[pair] : offsets[pair + 1]]
        left, so_far = counts[pair], np.cumsum(own)
        for route in range(own.size - 1, -1, -1):
            if left and own[route] > 0:
                taken = random.binomial(left, own[route] / so_far[route])
                drawn[offsets[pair] + route] = taken
                left -= taken
    return drawn
