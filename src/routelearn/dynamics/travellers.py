"""Travellers who draw their routes, in place of a continuum."""

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.random import binomial, hashed
from routelearn.runtime.steps import Runs, step


@step
def draw_routes(
    day: int, key: int, counts: Floats, offsets: Ints, shares: Runs, drawn: Runs
) -> None:
    """The shares that come about when each traveller draws a route."""
    today = hashed(key, day)
    for pair in range(len(counts)):
        first, stop, left, so_far = offsets[pair], offsets[pair + 1], counts[pair], 0.0
        for route in range(first, stop):
            so_far += shares[route]
            drawn[route] = so_far
        for route in range(stop - 1, first - 1, -1):
            taken = 0.0
            if left and shares[route] > 0.0:
                taken = binomial(hashed(today, route), left, shares[route] / drawn[route])
            drawn[route] = taken / counts[pair]
            left -= taken
