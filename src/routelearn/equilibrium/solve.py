"""The user equilibrium and the system optimum."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from routelearn.equilibrium.gap import gap_against
from routelearn.equilibrium.tapas import Loads, balance, load_trees, shift_detours
from routelearn.errors import TargetMissed, require_positive
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats, frozen
from routelearn.routes.shortest import ShortestTrees
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.memo import remembered
from routelearn.runtime.progress import report_progress

DEFAULT_GAP = 1e-12

_EPSILON = float(np.finfo(float).eps)
_SWEEPS_PER_ROUND = 80
_ROUNDS_TO_HALVE_THE_GAP = 40


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """Link flows at which nobody gains by changing route.

    Attributes
    ----------
    flow, cost
        One value per link, in input order. The cost includes the game's fixed tolls.
    relative_gap
        1 - (demand × shortest cost) / (flow × cost); in marginal costs for a system optimum.
    potential, total_cost
        Beckmann's potential, and Σ flow × travel cost.
    """

    flow: Floats = field(repr=False)
    cost: Floats = field(repr=False)
    relative_gap: float
    potential: float
    total_cost: float
    solve_seconds: float

    def cost_in(self, game: RoutingGame) -> float:
        """The total travel cost of these flows in `game`, which may differ in its tolls."""
        return game.total_cost(self.flow)


def user_equilibrium(game: RoutingGame, gap: float = DEFAULT_GAP) -> Equilibrium:
    """The Wardrop equilibrium, to a relative gap of `gap`.

    Raises
    ------
    TargetMissed
        If the gap stops falling first. The message says how far it got.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.user_equilibrium(rl.load("braess")).flow.round(6)
    array([3000., 1000., 1000., 3000., 2000.])
    """
    require_game(game)
    require_positive("The gap", gap)
    found = _solve(game, gap)
    # The gap is a difference of rounded sums, so a smaller one could not be vouched for.
    if (reached := max(found.relative_gap, _EPSILON)) > gap:
        raise TargetMissed(
            f"The relative gap stopped falling at {reached:.2g}, short of {gap:g}. Ask for a "
            "larger gap (--gap)."
        )
    return found


def best_equilibrium(game: RoutingGame, gap: float | None = None) -> Equilibrium:
    """The equilibrium to that `gap`, or if none is given, as far as the solver gets."""
    return _solve(game, DEFAULT_GAP) if gap is None else user_equilibrium(game, gap)


def system_optimum(game: RoutingGame, gap: float = DEFAULT_GAP) -> Equilibrium:
    """The flow of least total travel cost: the equilibrium under marginal costs.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.system_optimum(rl.load("pigou")).total_cost
    0.75
    """
    require_game(game)
    optimum = user_equilibrium(game.marginal(), gap)
    return replace(
        optimum,
        cost=frozen(game.costs(optimum.flow)),
        potential=game.potential(optimum.flow),
        total_cost=game.total_cost(optimum.flow),
    )


@remembered
@interruptible()
def _solve(game: RoutingGame, target: float) -> Equilibrium:
    started = time.perf_counter()
    graph, table, links = game.network.graph, game.costs.table, game.network.links
    link_keys = np.random.default_rng(0).integers(0, 2**44, links)
    trees = ShortestTrees(game)
    trees.update(game.costs(np.zeros(links)))
    by_origin = load_trees(graph, game.demand.pairs, trees.via)
    best, stalled, polish = math.inf, 0, 8
    avoidable = np.zeros(links, bool)
    while True:
        flow = by_origin.sum(axis=0)
        loads = Loads(by_origin, flow, *game.costs.with_slope(flow))
        gap = gap_against(game, loads.flow, loads.cost, trees.update(loads.cost))
        shown = max(gap, _EPSILON)
        report_progress("Equilibrium", -math.log(shown), -math.log(target))
        spent = loads.flow * loads.cost
        if shown <= target:
            polish -= 1
            if polish == 0 or spent[avoidable].sum() >= 1e-3 * spent.sum():
                break
            gap = target * spent[avoidable].sum() / spent.sum()
        else:
            best, stalled = (shown, 0) if shown < best / 2 else (best, stalled + 1)
            if stalled >= _ROUNDS_TO_HALVE_THE_GAP or gap < shown:
                break
        mean_cost = float(np.sum(loads.flow * loads.cost)) / game.demand.total
        segments = shift_detours(graph, table, trees.via, loads, link_keys)
        avoidable[segments.links] = True
        balance(table, loads, segments, _SWEEPS_PER_ROUND, 0.01 * gap * mean_cost)
    return Equilibrium(
        frozen(loads.flow),
        frozen(np.where(game.network.blocked, np.inf, loads.cost)),
        gap,
        game.potential(loads.flow),
        game.total_cost(loads.flow),
        time.perf_counter() - started,
    )
