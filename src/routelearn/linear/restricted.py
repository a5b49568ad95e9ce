"""The rest points of the replicator dynamics."""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.equilibrium.choice_sets import RouteSpec, list_routes
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.progress import report_progress

_MOST_SUPPORTS = 1024
# Shares and relative cost differences below this count as 0.
_RESOLUTION = 1e-5


@dataclass(frozen=True, eq=False)
class RestrictedEquilibrium:
    """Shares at which all used routes of a pair cost the same.

    Attributes
    ----------
    shares, flow
        Per listed route, and per link.
    advantage
        How much cheaper the best unused route is: the rate at which its share would grow.
    nash
        Whether no unused route is cheaper. If one is, the point is unstable.
    """

    shares: Floats
    flow: Floats
    advantage: float
    nash: bool


def restricted_equilibria(
    game: RoutingGame, routes: RouteSpec = "all"
) -> list[RestrictedEquilibrium]:
    """One rest point for each set of used routes that has any, the one of maximum entropy.

    All sets are tried, so this is for small games: at most 1,024 sets.

    Parameters
    ----------
    game, routes
        As for `list_routes`.

    Returns
    -------
    list of RestrictedEquilibrium

    Examples
    --------
    >>> import routelearn as rl
    >>> [point.nash for point in rl.restricted_equilibria(rl.load("two-links"))]
    [False, False, True]
    """
    listed = list_routes(game, routes)
    if np.log2(2.0 ** np.minimum(np.diff(listed.offsets), 64) - 1).sum() > math.log2(
        _MOST_SUPPORTS
    ):
        raise InputError(
            f"The {listed.size:,} routes can be used in over {_MOST_SUPPORTS:,} combinations. "
            "Give fewer routes."
        )
    by_pair = [
        [
            used
            for size in range(1, stop - first + 1)
            for used in combinations(range(first, stop), size)
        ]
        for first, stop in pairwise(listed.offsets)
    ]
    supports = list(product(*by_pair))
    found = []
    for done, support in enumerate(supports, start=1):
        offsets = np.r_[0, np.cumsum([len(used) for used in support])]
        found += _on_support(listed, np.concatenate(support), offsets)
        report_progress("Restricted equilibria", done, len(supports))
    return found


def _on_support(listed: ListedRoutes, used: Ints, offsets: Ints) -> list[RestrictedEquilibrium]:
    fewer = ListedRoutes(listed.game, listed.table.select(used, offsets), "a support")
    rest = RestPoints(Model(listed.game, routes=fewer)).at(1.0)
    shares = np.zeros(listed.size)
    _, scores, detours = rest.parts[0]
    shares[used] = SHANNON.shares(np.where(detours, np.inf, scores), fewer.offsets)
    if shares[used].min() < _RESOLUTION:
        return []
    cost = listed.costs(listed.game.costs(rest.flow))
    advantage = float(np.max((listed.pair_sum(shares * cost) - cost)[shares == 0], initial=0.0))
    nash = advantage <= _RESOLUTION * np.ptp(np.r_[cost, 0.0])
    return [RestrictedEquilibrium(shares, rest.flow, advantage, bool(nash))]
