"""The user equilibrium and the system optimum."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from routelearn.equilibrium.assignment import EPSILON, Assignment, Start
from routelearn.equilibrium.strategies import solve_strategies
from routelearn.errors import InputError, TargetMissed, require_positive
from routelearn.game.classes import ClassResult
from routelearn.game.game import RoutingGame, require_game
from routelearn.numerics.arrays import Floats, frozen
from routelearn.routes.shortest import known_orders
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.memo import remembered

DEFAULT_GAP = 1e-12

ROUGHEST_GAP = 1e-6
"""At a larger gap not even the first digit of a critical rate holds."""


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """Link flows at which nobody gains by changing route.

    Attributes
    ----------
    flow, cost
        One value per link, in input order. The cost includes the game's fixed tolls, and is
        infinite on a blocked link. With user classes the flow is in car equivalents, and each class
        has its own costs: ``game.layers[n].costs(flow)``.
    relative_gap
        1 - (demand × shortest cost) / (flow × cost); in marginal costs for a system optimum.
    potential, total_cost
        Beckmann's potential, which is NaN if links delay each other; and Σ flow × travel cost,
        with the penalties of turns.
    solve_seconds
        How long the solver took.
    classes, class_flows
        A `ClassResult` by name for each user class, and their flows as rows of car equivalents.
    route_set
        The routes that it is true of, in words.
    unique
        Whether it is sure that no equilibrium has other costs. If not, see `attractors`.
    """

    flow: Floats = field(repr=False)
    cost: Floats = field(repr=False)
    relative_gap: float
    potential: float
    total_cost: float
    solve_seconds: float
    classes: dict[str, ClassResult] = field(repr=False)
    class_flows: Floats = field(repr=False)
    route_set: str = field(default="route-free", repr=False)
    unique: bool = field(default=True, repr=False)
    _on_arcs: "Equilibrium | None" = field(default=None, repr=False)

    @property
    def compiled(self) -> "Equilibrium":
        """For the engine: the same with the flows on the arcs of turns and strategies."""
        return self._on_arcs or self

    def cost_in(self, game: RoutingGame) -> float:
        """The total travel cost of these flows in `game`, which may differ in its tolls."""
        return game.compiled.total_cost(self.compiled.class_flows)

    def shown_in(self, game: RoutingGame) -> "Equilibrium":
        """For the engine: that of the compiled `game`, on the user's own links."""
        if (roads := game.network.roads) == len(self.flow):
            return self
        return replace(
            self,
            flow=self.flow[:roads],
            cost=self.cost[:roads],
            class_flows=self.class_flows[:, :roads],
            classes={name: part.on_first(roads) for name, part in self.classes.items()},
            _on_arcs=self,
        )


def user_equilibrium(game: RoutingGame, gap: float = DEFAULT_GAP) -> Equilibrium:
    """The Wardrop equilibrium, to a relative gap of `gap`.

    Parameters
    ----------
    game
        From `load`.
    gap
        The relative gap to reach.

    Returns
    -------
    Equilibrium

    Raises
    ------
    TargetMissed
        If the gap stops falling first. The message says how far it got.

    Notes
    -----
    The solver shifts flow between pairs of alternative segments. Where single shifts crawl, one
    damped Newton step moves all pairs together, by conjugate gradients.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.user_equilibrium(rl.load("braess")).flow.round(6)
    array([3000., 1000., 1000., 3000., 2000.])
    """
    require_positive("The gap", gap)
    return best_equilibrium(game, gap)


def best_equilibrium(
    game: RoutingGame, gap: float | None = None, near: RoutingGame | None = None
) -> Equilibrium:
    """The equilibrium to that `gap`, or if none is given, as far as the solver gets.

    The search begins from the equilibrium of `near`, if that has the same links, origins and
    classes. Its costs, closures and trips may differ.
    """
    require_game(game)
    if gap is not None:
        require_positive("The gap", gap)
    if game.compiled is not game:
        return best_equilibrium(game.compiled, gap, near and near.compiled).shown_in(game)
    target = gap or DEFAULT_GAP
    if near is None or near is game or not _has_same_layout(game, near):
        found, _ = _solved(game, target)
    else:
        found = _solved_from(game, target, near)
    if gap is None and game.costs.separable:
        return found
    return _vouched(found, gap or ROUGHEST_GAP)


def system_optimum(game: RoutingGame, gap: float = DEFAULT_GAP) -> Equilibrium:
    """The flow of least total travel cost: the equilibrium under marginal costs.

    Parameters
    ----------
    game, gap
        As for `user_equilibrium`. With user classes, the cost of each car equivalent counts.

    Returns
    -------
    Equilibrium

    Raises
    ------
    InputError
        If links delay each other so that total cost may have several minima.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.system_optimum(rl.load("pigou")).total_cost
    0.75
    """
    require_game(game)
    optimum = user_equilibrium(game_of_optimum(game.compiled), gap)
    found = optimum.class_flows, optimum.relative_gap, optimum.solve_seconds
    return equilibrium_at(game.compiled, *found).shown_in(game)


class NoOptimum(InputError):
    """The least total cost cannot be vouched for."""


def game_of_optimum(game: RoutingGame) -> RoutingGame:
    """The game whose equilibrium is sure to be the system optimum of this one."""
    if not game.travel_costs.monotone:
        raise NoOptimum(
            "There is no system optimum to give: these links delay each other, so total cost need "
            "not be convex, and flows that no small change improves need not be the best. Marginal "
            "tolls, or the equilibrium of game.marginal(), lead to such flows."
        )
    return game.marginal()


def _vouched(found: Equilibrium, gap: float) -> Equilibrium:
    if (reached := max(found.relative_gap, EPSILON)) > gap:
        raise TargetMissed(
            f"The relative gap stopped falling at {reached:.2g}, short of {gap:g}. Ask for a "
            "larger gap (--gap)."
        )
    return found


def _has_same_layout(game: RoutingGame, other: RoutingGame) -> bool:
    def layout(version: RoutingGame) -> list[np.ndarray]:
        graph = version.network.graph
        origins = (layer.demand.pairs.origins for layer in version.layers)
        return [graph.tail, graph.head, graph.through, *origins]

    ours, theirs = layout(game), layout(other)
    return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))


@remembered
def _solved(game: RoutingGame, target: float) -> tuple[Equilibrium, Start]:
    found, start = _solve(game, target, None)
    known_orders.update(zip(game.layers, (order for _, order in start), strict=False))
    return found, start


@remembered
def _solved_from(game: RoutingGame, target: float, near: RoutingGame) -> Equilibrium:
    return _solve(game, target, _solved(near, target)[1])[0]


@interruptible()
def _solve(game: RoutingGame, target: float, start: Start | None) -> tuple[Equilibrium, Start]:
    started = time.perf_counter()
    if game.network.strategies:
        flows, gap = solve_strategies(game, target)
        return equilibrium_at(game, flows, gap, time.perf_counter() - started), ()
    assignment = Assignment(game, start)
    gap, start = assignment.finish(assignment.solve(target))
    return equilibrium_at(game, assignment.class_flows, gap, time.perf_counter() - started), start


def equilibrium_at(
    game: RoutingGame, class_flows: Floats, gap: float, seconds: float
) -> Equilibrium:
    """The result for these flows, with a row for each class, which have that `gap`."""
    flow = frozen(class_flows.sum(axis=0))
    cost = frozen(np.where(game.network.blocked, np.inf, game.costs(flow)))
    totals = game.potential(class_flows), game.total_cost(class_flows)
    by_class = game.class_results(class_flows), frozen(class_flows)
    return Equilibrium(
        flow, cost, gap, *totals, seconds, *by_class, unique=game.travel_costs.monotone
    )
