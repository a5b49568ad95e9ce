"""The logit stochastic user equilibrium."""

import time
from dataclasses import replace

import numpy as np

from routelearn.equilibrium.choice_sets import ChoiceSets, RouteSpec
from routelearn.equilibrium.dual import ChoiceModel
from routelearn.equilibrium.solve import Equilibrium, equilibrium_at
from routelearn.equilibrium.stochastic import logit_residual, stochastic_rest
from routelearn.errors import TargetMissed, require_positive
from routelearn.game.game import RoutingGame, require_game
from routelearn.routes.loading import loader_for
from routelearn.runtime.interrupts import interruptible


@interruptible()
def logit_equilibrium(
    game: RoutingGame, theta: float, gap: float = 1e-10, routes: RouteSpec = "auto"
) -> Equilibrium:
    """The flows at which each pair splits over its routes in proportion to exp(-θ × cost).

    `Logit` travellers rest there, whatever their smoothing and habit.

    Parameters
    ----------
    game
        From `load`.
    theta
        The logit scale θ, per unit of cost.
    gap
        The residual to reach: Σ |flow - the flow that is chosen at its costs| / Σ flow.
    routes
        The choice set, as for `simulate`. By default it is all routes up to 10,000, and otherwise
        the efficient ones at the Wardrop equilibrium.

    Returns
    -------
    Equilibrium
        Its ``relative_gap`` is the residual.

    Raises
    ------
    TargetMissed
        If the residual stops falling first.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.logit_equilibrium(rl.load("braess"), theta=0.1).flow.round(1)
    array([2771.7, 1228.3, 1228.3, 2771.7, 1543.4])
    """
    require_game(game)
    game = game.compiled
    started, nothing = time.perf_counter(), np.zeros(game.network.links)
    theta, gap = require_positive("The logit scale θ", theta), require_positive("The gap", gap)
    sets = ChoiceSets(game, routes, needs_list=False, forgets=True)
    models = [
        ChoiceModel(loader_for(routes), 1.0, theta, np.zeros(routes.size))
        for routes in map(sets.fixed, range(len(game.layers)))
    ]
    wardrop, solution, residual = sets.equilibrium, None, np.inf
    # A change of flow comes back magnified by θ, so the flows must be finer than the residual.
    for tolerance in np.geomspace(max(gap / 10, 1e-15), 1e-15, 4):
        solution = stochastic_rest(game, models, wardrop.flow, nothing, solution, tolerance)
        flows = np.array([model.loader.flow[:, 0] for model in models])
        if (residual := logit_residual(game, models, flows.sum(axis=0))) <= gap:
            found = equilibrium_at(game, flows, residual, time.perf_counter() - started)
            return replace(found, route_set=sets.description).shown_in(game)
    raise TargetMissed(
        f"The residual stopped falling at {residual:.2g}, short of {gap:g}. Ask for a larger gap."
    )
